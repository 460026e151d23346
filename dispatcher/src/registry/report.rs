//! The report on the search for drivers, for `clutch doctor`. Scripts read these fields: only add.

use std::path::Path;

use serde::Serialize;

#[derive(Serialize)]
pub struct Report<'a> {
    pub directories: &'a [DirectoryReport],
    pub files: Vec<FileReport>,
}

#[derive(Serialize)]
pub struct DirectoryReport {
    pub path: String,
    pub skipped: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct FileReport {
    pub path: String,
    pub driver: Option<String>,
    pub status: Status,
    pub reason: Option<String>,
    pub remedy: Option<&'static str>,
    pub devices: Vec<DeviceReport>,
    /// What the driver has logged as a warning or an error.
    pub warnings: Vec<String>,
}

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Loaded,
    Disabled,
    #[default]
    Skipped,
}

#[derive(Clone, Serialize)]
pub struct DeviceReport {
    pub name: String,
    pub shown: bool,
    /// Those of the `devices.*` settings that match it.
    pub patterns: Vec<String>,
    pub reason: Option<String>,
}

impl FileReport {
    pub fn new(path: &Path) -> Self {
        Self { path: path.display().to_string(), ..Self::default() }
    }

    /// Records why the file gives no driver, and what the user can do about it.
    pub fn skip<T>(&mut self, reason: String, remedy: &'static str) -> Option<T> {
        match self.status {
            Status::Disabled => tracing::debug!("left out {}: {reason}", self.path),
            _ => tracing::warn!("skipped {}: {reason}", self.path),
        }
        (self.reason, self.remedy) = (Some(reason), Some(remedy));
        None
    }
}
