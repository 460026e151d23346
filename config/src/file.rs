//! Reading one TOML file into a [`Config`].

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::{Config, Kind, Origin, Sources, schema, value};

/// Far above any real file; it stops a path such as `/dev/zero` from filling memory.
const MAX_FILE_BYTES: u64 = 1 << 20;

impl Config {
    pub(crate) fn read_file(&mut self, path: &Path, sources: &Sources) {
        let text = match read(path) {
            Ok(text) => text,
            Err(error) => {
                let absent = matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory);
                if !absent || sources.named_file() == Some(path) {
                    let origin = Origin::File { path: path.to_owned(), line: None };
                    self.report(origin, format!("cannot be read: {error}"));
                }
                return;
            }
        };
        let file = File { path, text: &text, home: sources.home() };
        match DeTable::parse(&text) {
            Ok(table) => {
                let mut leaves = Vec::new();
                flatten("", table.get_ref(), &mut leaves);
                leaves.sort_by_key(|(_, value)| value.span().start);
                for (key, value) in leaves {
                    self.read_value(&file, &key, value);
                }
            }
            Err(error) => {
                let origin = file.origin(error.span().map_or(0, |span| span.start));
                self.report(origin, format!("{}; the file is ignored", error.message().trim_end()));
            }
        }
    }

    fn read_value(&mut self, file: &File, key: &str, value: &Spanned<DeValue>) {
        let origin = file.origin(value.span().start);
        // A third-party driver gets its keys as they were written.
        let lower = key.to_ascii_lowercase();
        let is_ours = !schema::is_third_party(&lower) || lower.ends_with(".enabled");
        let key = if is_ours { &lower } else { key };
        let kind = match schema::find(key) {
            Some(setting) => setting.kind,
            None => {
                let hint = schema::mistyped_key(key).map(|key| format!("; did you mean `{key}`?"));
                let passed_through = schema::is_third_party(key);
                if !passed_through || hint.is_some() {
                    let message = format!("unknown setting `{key}`{}", hint.unwrap_or_default());
                    self.report(origin.clone(), message);
                }
                match (passed_through, key.split_once('.')) {
                    (false, _) => return,
                    (true, Some((_, "enabled"))) => Kind::Flag,
                    (true, _) => Kind::List,
                }
            }
        };
        match file.canonical(kind, value.get_ref()) {
            Ok(value) => self.set(key, value, origin),
            Err(message) => self.report(origin, format!("`{key}`: {message}")),
        }
    }
}

struct File<'a> {
    path: &'a Path,
    text: &'a str,
    home: Option<&'a Path>,
}

impl File<'_> {
    fn origin(&self, offset: usize) -> Origin {
        let line = 1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Origin::File { path: self.path.to_owned(), line: Some(line) }
    }

    fn canonical(&self, kind: Kind, value: &DeValue) -> Result<String, String> {
        let text = match (kind, value) {
            // A device's name may have a comma.
            (Kind::Names, DeValue::Array(_)) => return self.canonical(Kind::List, value),
            (Kind::List | Kind::Paths | Kind::Choices(_), DeValue::Array(items)) => {
                let items: Result<Vec<_>, _> = items.iter().map(|i| scalar(i.get_ref())).collect();
                items?.join(":")
            }
            (Kind::Path | Kind::Paths, other) if !other.is_str() => {
                return Err(format!("expected a path in quotes, found {}", other.type_str()));
            }
            _ => scalar(value)?,
        };
        match kind {
            Kind::Path => Ok(self.resolve(&text)),
            Kind::Paths => {
                Ok(text.split(':').map(|item| self.resolve(item)).collect::<Vec<_>>().join(":"))
            }
            _ => value::canonical(kind, &text),
        }
    }

    fn resolve(&self, text: &str) -> String {
        let path = match (text.strip_prefix("~/"), self.home, self.path.parent()) {
            (Some(rest), Some(home), _) => home.join(rest),
            (_, _, Some(dir)) if !text.is_empty() => dir.join(text),
            _ => PathBuf::from(text),
        };
        path.to_string_lossy().into_owned()
    }
}

fn scalar(value: &DeValue) -> Result<String, String> {
    match value {
        DeValue::String(text) if text.contains('\0') => Err("holds a NUL character".to_owned()),
        DeValue::String(text) => Ok(text.to_string()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map(|number| number.to_string())
            .map_err(|error| error.to_string()),
        DeValue::Float(number) => Ok(number.as_str().to_owned()),
        DeValue::Boolean(flag) => Ok(flag.to_string()),
        DeValue::Datetime(time) => Ok(time.to_string()),
        other => Err(format!("expected a single value, found {}", other.type_str())),
    }
}

fn flatten<'a, 'i>(
    prefix: &str,
    table: &'a DeTable<'i>,
    leaves: &mut Vec<(String, &'a Spanned<DeValue<'i>>)>,
) {
    for (name, value) in table {
        let key = format!("{prefix}{}", name.get_ref());
        match value.get_ref() {
            DeValue::Table(inner) => flatten(&format!("{key}."), inner, leaves),
            _ => leaves.push((key, value)),
        }
    }
}

/// The file's text, in whichever encoding its editor saved it.
fn read(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut detector = chardetng::EncodingDetector::new();
    detector.feed(&bytes, true);
    // A Western domain has it take a legacy encoding for Latin-1.
    Ok(detector.guess(Some(b"fr"), true).decode(&bytes).0.into_owned())
}
