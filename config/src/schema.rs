//! The settings that Clutch and its own drivers know.

/// What a setting holds, and its canonical form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `true` or `false`. Also written `1`, `0`, `on`, `off`, `yes` and `no`.
    Flag,
    /// A positive decimal number.
    Count,
    /// Bytes, in decimal. Also written with a unit, as in `512M` or `2 GiB`.
    Size,
    /// One of the given words.
    Choice(&'static [&'static str]),
    /// [`Kind::Names`] that are among the given words.
    Choices(&'static [&'static str]),
    Text,
    /// In a file, `~/` is the home directory and a relative path starts at the file's directory.
    Path,
    /// Items joined by colons. In a file, also an array.
    List,
    /// A [`Kind::List`] that commas may join too, outside an array. Spaces around items do not count.
    Names,
    /// A [`Kind::List`] of [`Kind::Path`]s.
    Paths,
}

/// One known setting.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    pub key: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

const fn setting(key: &'static str, kind: Kind, help: &'static str) -> Setting {
    Setting { key, kind, help }
}

/// The values of the setting `checks`. The first is always on.
pub const CHECKS: &[&str] = &["bounds", "races", "uninitialised", "alignment"];

/// Every known setting. Keys are a promise to users: add, but never rename or remove.
pub const SETTINGS: &[Setting] = &[
    setting("log", Kind::Text, "What to log to standard error: error, warn, info, debug or trace"),
    setting("trace", Kind::Path, "File that gets a timeline for Perfetto"),
    setting("check", Kind::Flag, "Compile kernels with checks, and list leaked objects at exit"),
    setting("checks", Kind::Choices(CHECKS), "What `check` looks for; all by default"),
    setting("keep_going", Kind::Flag, "What `check` finds does not fail its launch"),
    setting("findings", Kind::Path, "File that `check` adds its findings to, as lines of JSON"),
    setting("platform.vendor", Kind::Text, "Vendor that the platform reports"),
    setting("drivers.path", Kind::Paths, "Directories searched for libclutch_*.so"),
    setting("drivers.only", Kind::Names, "Load only the drivers of these names"),
    setting(
        "drivers.timeout",
        Kind::Count,
        "Seconds that a new driver may take to list its devices",
    ),
    setting("devices.order", Kind::Names, "Patterns; devices that match come first, in this order"),
    setting("devices.only", Kind::Names, "Patterns; show only the devices that match"),
    setting("devices.hide", Kind::Names, "Patterns; hide the devices that match"),
    setting("devices.as_gpu", Kind::Names, "Patterns; the devices that match call themselves GPUs"),
    setting("cache.dir", Kind::Path, "Directory of the kernel cache"),
    setting("cache.size", Kind::Size, "Most that the kernel cache holds"),
    setting("compiler.path", Kind::Path, "The clutch-compiler program"),
    setting("compiler.timeout", Kind::Count, "Seconds that one build may take"),
    setting("compiler.memory_limit", Kind::Size, "Memory that the compiler may use"),
    setting("cpu.enabled", Kind::Flag, "Load the CPU driver"),
    setting("cpu.threads", Kind::Count, "Threads that run kernels"),
    setting("cpu.executor", Kind::Choice(&["simd", "fibers"]), "How work-items are run"),
    setting("cpu.memory_limit", Kind::Size, "Global memory that the CPU device reports"),
    setting("cpu.isa", Kind::Choice(&["avx512", "avx2", "sse"]), "Widest instructions to use"),
    setting(
        "cpu.autotune",
        Kind::Flag,
        "Time several plans of a busy kernel, and keep the fastest",
    ),
    setting("cpu.optimise_binaries", Kind::Flag, "Put fast machine code in program binaries"),
    setting("cpu.perf_map", Kind::Flag, "Name kernels for perf in /tmp/perf-PID.map"),
    setting("cuda.enabled", Kind::Flag, "Load the CUDA driver"),
    setting("cuda.memory_limit", Kind::Size, "Global memory that each GPU reports"),
    setting("cuda.local_memory", Kind::Size, "Local memory that each GPU reports"),
    setting("icd.enabled", Kind::Flag, "Load the bridge to other vendors' platforms"),
    setting(
        "icd.libraries",
        Kind::List,
        "ICD libraries or .icd files to bridge, \"others\" or \"all\"",
    ),
    setting("icd.share_memory", Kind::Flag, "Let a bridged CPU work on the host's memory"),
];

/// The environment variable for `key`: `cpu.threads` is `CLUTCH_CPU_THREADS`.
pub fn variable_name(key: &str) -> String {
    if key == "drivers.path" {
        return "CLUTCH_DRIVER_PATH".to_owned();
    }
    format!("CLUTCH_{}", key.to_ascii_uppercase().replace(['.', '-'], "_"))
}

pub(crate) fn find(key: &str) -> Option<&'static Setting> {
    SETTINGS.iter().find(|setting| setting.key == key)
}

/// Whether `key` is in a section that is not one of ours.
pub(crate) fn is_third_party(key: &str) -> bool {
    key.split_once('.').is_some_and(|(section, _)| {
        SETTINGS.iter().all(|setting| setting.key.split('.').next() != Some(section))
    })
}

/// The known key that the unknown `key` was probably meant to be.
pub(crate) fn mistyped_key(key: &str) -> Option<&'static str> {
    let keys = || SETTINGS.iter().map(|setting| setting.key);
    if is_third_party(key) {
        // Every driver has `enabled`, so that says nothing about a section's spelling.
        return nearest(key, keys().filter(|known| !known.ends_with(".enabled")), 1);
    }
    let last = |key| str::rsplit(key, '.').next();
    nearest(key, keys(), 2).or_else(|| keys().find(|known| last(known) == last(key)))
}

pub(crate) fn mistyped_variable(name: &str) -> Option<String> {
    let keys = SETTINGS.iter().filter(|setting| !setting.key.ends_with(".enabled"));
    nearest(name, keys.map(|setting| variable_name(setting.key)), 1)
}

fn nearest<T: AsRef<str>>(word: &str, known: impl Iterator<Item = T>, within: usize) -> Option<T> {
    known
        .map(|candidate| (strsim::osa_distance(word, candidate.as_ref()), candidate))
        .filter(|(distance, _)| *distance <= within)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}
