//! What `clutch doctor` is told. Scripts read these fields: add, but never rename or remove.

use std::path::Path;

use serde::Serialize;

#[derive(Default, Serialize)]
pub struct Report {
    pub directories: Vec<DirectoryReport>,
    pub files: Vec<FileReport>,
}

#[derive(Serialize)]
pub struct DirectoryReport {
    pub path: String,
    pub skipped: Option<String>,
}

#[derive(Default, Serialize)]
pub struct FileReport {
    pub path: String,
    pub driver: Option<String>,
    pub status: Status,
    pub reason: Option<String>,
    pub remedy: Option<&'static str>,
    pub devices: Vec<DeviceReport>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Loaded,
    Disabled,
    #[default]
    Skipped,
}

#[derive(Serialize)]
pub struct DeviceReport {
    pub name: String,
    pub shown: bool,
    pub reason: Option<String>,
}

impl FileReport {
    pub fn new(path: &Path) -> Self {
        Self { path: path.display().to_string(), ..Self::default() }
    }
}
