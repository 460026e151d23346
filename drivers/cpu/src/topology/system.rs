//! The sizes of memory and caches and the clock frequency, from Linux's `/sys` and `/proc`.

use std::path::Path;

/// A file's text, or nothing if it cannot be read.
pub fn read(directory: &str, file: &str) -> String {
    std::fs::read_to_string(Path::new(directory).join(file)).unwrap_or_default()
}

/// The first number after `key`, without its fraction or unit.
fn number_after(key: &str, text: &str) -> Option<u64> {
    let mut numbers = text.split_once(key)?.1.split(|c: char| !c.is_ascii_digit());
    numbers.find(|digits| !digits.is_empty())?.parse().ok()
}

/// The numbers of the bits that are set in a mask such as `00ff,00000003`.
pub fn members(mask: &str) -> Vec<u32> {
    let digits = (0..).zip(mask.chars().rev().filter_map(|digit| digit.to_digit(16)));
    let set = |(place, digit): (u32, u32)| {
        (0..4).filter(move |bit| digit >> bit & 1 == 1).map(move |bit| 4 * place + bit)
    };
    digits.flat_map(set).collect()
}

/// The directories of the NUMA nodes whose memory the process may use.
pub fn nodes() -> impl Iterator<Item = String> {
    let status = read("/proc/self", "status");
    let mask = status.lines().find_map(|line| line.strip_prefix("Mems_allowed:")).unwrap_or("");
    members(mask).into_iter().map(|node| format!("/sys/devices/system/node/node{node}"))
}

/// The directories of a processor's data caches.
pub fn caches(processor: u32) -> impl Iterator<Item = String> {
    let all =
        (0..).map(move |at| format!("/sys/devices/system/cpu/cpu{processor}/cache/index{at}"));
    let present = all.take_while(|cache| Path::new(cache).exists());
    present.filter(|cache| read(cache, "type").trim() != "Instruction")
}

/// The bytes of memory that the process may use.
pub fn memory() -> u64 {
    let sizes = nodes().filter_map(|node| number_after("MemTotal:", &read(&node, "meminfo")));
    match sizes.sum::<u64>() {
        0 => rustix::system::sysinfo().totalram,
        kibibytes => kibibytes << 10,
    }
}

/// The greatest value of a property among the caches of these processors.
pub fn greatest_of_caches(processors: &[u32], property: &str) -> u64 {
    let all = processors.iter().flat_map(|&processor| caches(processor));
    all.filter_map(|cache| number_after("", &read(&cache, property))).max().unwrap_or(0)
}

/// The highest clock frequency in MHz, or 0 if the system does not say.
pub fn clock_frequency() -> u32 {
    // Where cores differ, the first is a little one.
    let policies =
        std::fs::read_dir("/sys/devices/system/cpu/cpufreq").into_iter().flatten().flatten();
    let limits = policies.map(|it| read(&it.path().to_string_lossy(), "cpuinfo_max_freq"));
    let kilohertz = limits.filter_map(|text| number_after("", &text)).max();
    let current = || number_after("cpu MHz", &read("/proc", "cpuinfo"));
    kilohertz.map(|it| it / 1000).or_else(current).unwrap_or(0) as u32
}
