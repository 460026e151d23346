//! `CLUTCH_LOG`: messages on standard error.

use std::collections::BTreeSet;
use std::io::Write;

use clutch_config::Config;
use tracing::level_filters::LevelFilter;

use crate::sync::Lock;

pub fn start(config: &Config) {
    // A mistake in the configuration is told even with no log: it may be what keeps the log off.
    for problem in config.problems() {
        let _ = writeln!(std::io::stderr(), "clutch: {problem}");
    }
    let Some(setting) = config.get("log") else { return };
    let level = match setting {
        "1" | "true" | "on" => LevelFilter::INFO,
        word => word.parse().unwrap_or(LevelFilter::INFO),
    };
    let subscriber =
        tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).without_time();
    // Fails only in a program that links us statically and has a subscriber already, which then serves.
    let _ = tracing::subscriber::set_global_default(subscriber.log_internal_errors(false).finish());
}

/// Sends the message of a panic to the log. The hook belongs to this library's own copy of `std`.
pub fn capture_panics() {
    static CAPTURED: std::sync::Once = std::sync::Once::new();
    CAPTURED.call_once(|| std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}"))));
}

/// Whoever asks for checks wants to see what they find, with or without a log, and once.
pub fn failure_in_checked_mode(reason: &str) {
    let logged = LevelFilter::current() >= LevelFilter::WARN;
    if !logged && crate::settings::config().flag("check") == Some(true) {
        static TOLD: Lock<BTreeSet<String>> = Lock::new(BTreeSet::new());
        for line in reason.lines() {
            // Repeats differ in their work-items, offsets and counts.
            let (place, rest) = line.split_once(", work-").unwrap_or((line, ""));
            let what =
                rest.split(" (and ").take(1).flat_map(str::chars).filter(|it| it.is_alphabetic());
            if TOLD.lock().insert(place.chars().chain(what).collect()) {
                let _ = std::io::stderr().write_all(format!("clutch: {line}\n").as_bytes());
            }
        }
    }
}
