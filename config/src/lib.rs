//! Clutch's settings: the system's file, then the user's, then the environment, each overriding the
//! one before.
//!
//! A setting is named by a dotted key, such as `cpu.threads`, and its value is text in a canonical
//! form (see [`Kind`]), so that it can be handed to a driver as it is. The settings of Clutch and
//! its own drivers are listed in [`SETTINGS`] and are checked. Any other section belongs to a
//! third-party driver and is passed through.
//!
//! Loading never fails. A mistake becomes a [`Problem`], and the setting keeps the value that it
//! would have had without that line.

mod file;
mod load;
mod schema;
mod sources;
mod value;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

pub use schema::{CHECKS, Kind, SETTINGS, Setting, variable_name};
pub use sources::{SYSTEM_FILE, Sources};

/// Where a value, or a mistake, stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    Default,
    File { path: PathBuf, line: Option<usize> },
    Variable(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::File { path, line: Some(line) } => write!(f, "{}:{line}", path.display()),
            Self::File { path, line: None } => write!(f, "{}", path.display()),
            Self::Variable(name) => f.write_str(name),
        }
    }
}

/// A mistake in a file or a variable. Displays as `FILE:LINE: message`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub origin: Origin,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.origin, self.message)
    }
}

/// A setting's value, in canonical form, and where it was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub value: String,
    pub origin: Origin,
}

/// The settings in force.
#[derive(Clone, Debug, Default)]
pub struct Config {
    entries: BTreeMap<String, Entry>,
    /// `CLUTCH_*` variables that are none of [`SETTINGS`], and so may be a third-party driver's.
    other_variables: BTreeMap<String, String>,
    problems: Vec<Problem>,
}

impl Config {
    /// The value of `key` in canonical form, or `None` where it is unset and the caller's default
    /// applies. Only `cache.dir` has its default filled in here, as that rests on the environment.
    pub fn get(&self, key: &str) -> Option<&str> {
        let variable = self.other_variables.get(&variable_name(key));
        let entry = self.entries.get(key).or_else(|| self.entries.get(&key.to_ascii_lowercase()));
        variable.or_else(|| Some(&entry?.value)).map(String::as_str)
    }

    /// A [`Kind::Flag`].
    pub fn flag(&self, key: &str) -> Option<bool> {
        value::parse_flag(self.get(key)?)
    }

    /// A [`Kind::Count`], or a [`Kind::Size`] in bytes.
    pub fn number(&self, key: &str) -> Option<u64> {
        self.get(key)?.parse().ok()
    }

    /// A [`Kind::Path`].
    pub fn path(&self, key: &str) -> Option<&Path> {
        self.get(key).map(Path::new)
    }

    /// The items of a [`Kind::List`], [`Kind::Names`] or [`Kind::Paths`]; none where it is unset.
    pub fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).unwrap_or_default().split(':').filter(|item| !item.is_empty()).collect()
    }

    /// Whether the driver in `libclutch_NAME.so` is to be loaded: `NAME.enabled` decides, and where
    /// that is unset, `drivers.only`.
    pub fn driver_enabled(&self, name: &str) -> bool {
        self.flag(&format!("{name}.enabled")).unwrap_or_else(|| {
            let only = self.list("drivers.only");
            only.is_empty() || only.iter().any(|it| it.eq_ignore_ascii_case(name))
        })
    }

    /// The seconds that a driver's trial may take.
    pub fn driver_timeout(&self) -> u64 {
        self.number("drivers.timeout").unwrap_or(10)
    }

    /// The directory that holds the verdicts of those trials.
    pub fn verdict_dir(&self) -> Option<PathBuf> {
        Some(self.path("cache.dir")?.join("clutch-verdicts"))
    }

    /// Every setting that has a value, by key. A third-party driver's variables are not among them,
    /// since a variable's name does not tell its key.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.entries.iter().map(|(key, entry)| (key.as_str(), entry))
    }

    /// The mistakes found, in the order of reading.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    fn set(&mut self, key: &str, value: String, origin: Origin) {
        if value.is_empty() {
            self.entries.remove(key);
        } else {
            self.entries.insert(key.to_owned(), Entry { value, origin });
        }
    }

    fn report(&mut self, origin: Origin, message: String) {
        self.problems.push(Problem { origin, message });
    }
}

#[cfg(test)]
mod tests;
