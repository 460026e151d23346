//! The processor's speed.

/// The highest clock frequency in MHz, or 0 if the system does not say.
pub fn clock_frequency() -> u32 {
    let read = |path| std::fs::read_to_string(path).ok();
    let governed = || {
        let kilohertz = read("/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq")?;
        Some(kilohertz.trim().parse::<u32>().ok()? / 1000)
    };
    let current = || {
        let listing = read("/proc/cpuinfo")?;
        let line = listing.lines().find(|line| line.starts_with("cpu MHz"))?;
        line.split_once(':')?.1.trim().split('.').next()?.parse().ok()
    };
    governed().or_else(current).unwrap_or(0)
}
