//! Checks a setting's value as the user wrote it, and gives its canonical form.

use crate::Kind;

/// Checks `text`, and gives its canonical form or what is wrong with it.
pub(crate) fn canonical(kind: Kind, text: &str) -> Result<String, String> {
    let word = text.trim();
    let (value, expected) = match kind {
        Kind::Flag => (parse_flag(word).map(|flag| flag.to_string()), "true or false".to_owned()),
        Kind::Count => (
            word.parse::<u32>().ok().filter(|&count| count > 0).map(|count| count.to_string()),
            "a positive whole number".to_owned(),
        ),
        Kind::Size => (
            parse_size(word).map(|bytes| bytes.to_string()),
            "a size such as 512M or 2GiB".to_owned(),
        ),
        Kind::Choice(words) => (
            words
                .iter()
                .find(|known| known.eq_ignore_ascii_case(word))
                .map(|&word| word.to_owned()),
            format!("one of {}", words.join(", ")),
        ),
        Kind::Choices(words) => {
            let items = text.split([':', ',']).map(|item| canonical(Kind::Choice(words), item));
            return Ok(items.collect::<Result<Vec<_>, _>>()?.join(":"));
        }
        Kind::Names => {
            return Ok(text.split([':', ',']).map(str::trim).collect::<Vec<_>>().join(":"));
        }
        Kind::Text | Kind::Path | Kind::List | Kind::Paths => return Ok(text.to_owned()),
    };
    value.ok_or_else(|| format!("expected {expected}, found `{text}`"))
}

pub(crate) fn parse_flag(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "1" | "on" | "yes" => Some(true),
        "false" | "0" | "off" | "no" => Some(false),
        _ => None,
    }
}

/// Units are powers of 1024, however they are spelt.
fn parse_size(text: &str) -> Option<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale: u64 = match unit.to_ascii_lowercase().as_str() {
        "" | "b" => 1,
        "k" | "kb" | "kib" => 1 << 10,
        "m" | "mb" | "mib" => 1 << 20,
        "g" | "gb" | "gib" => 1 << 30,
        "t" | "tb" | "tib" => 1 << 40,
        _ => return None,
    };
    let number = number.trim_end();
    if let Ok(whole) = number.parse::<u64>() {
        return whole.checked_mul(scale);
    }
    let bytes = number.parse::<f64>().ok()? * scale as f64;
    (scale > 1 && (0.0..u64::MAX as f64).contains(&bytes)).then_some(bytes as u64)
}
