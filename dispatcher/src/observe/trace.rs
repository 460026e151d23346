//! `CLUTCH_TRACE`: a timeline in the Trace Event format, which Perfetto opens.
//!
//! The file is a JSON array with one event a line. Events are written as they end, so memory stays
//! flat, and Perfetto also opens the file of a process that died before the closing bracket.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::Write as _;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clutch_config::Config;
use clutch_driver_api::now;
use clutch_process::fork::ProcessFlag;

use crate::sync::Lock;

const BUFFER_BYTES: usize = 64 << 10;
/// Above every Linux thread id.
const FIRST_DEVICE_TRACK: u32 = 1 << 23;

/// Off in a forked child, which leaves the file to its parent.
static ENABLED: ProcessFlag = ProcessFlag::new();
static OUTPUT: Lock<Option<Output>> = Lock::new(None);

/// How each launch that has ended ran, by its token, until its slice is recorded.
static PLANS: Lock<BTreeMap<u64, String>> = Lock::new(BTreeMap::new());

pub fn note_plan(token: u64, plan: &str) {
    if enabled() {
        PLANS.lock().insert(token, plan.to_owned());
    }
}

pub fn take_plan(token: u64) -> String {
    enabled().then(|| PLANS.lock().remove(&token)).flatten().unwrap_or_default()
}

struct Output {
    file: File,
    buffer: String,
    process: u32,
}

#[derive(Clone, Copy)]
pub enum Category {
    Api,
    Build,
    /// Making a kernel's machine code, and a launch that waits for that.
    Compile,
    Wait,
    Kernel,
    Transfer,
}

/// A row of the timeline: a thread of the application, or a stream of a device.
#[derive(Clone, Copy)]
pub struct Track(u32);

#[inline]
pub fn enabled() -> bool {
    ENABLED.get()
}

pub fn start(config: &Config) {
    let Some(pattern) = config.get("trace") else { return };
    let process = std::process::id();
    let path = pattern.replace("%p", &process.to_string());
    match File::create(&path) {
        Ok(file) => {
            let name = quoted(&std::env::args_os().next().unwrap_or_default().to_string_lossy());
            let buffer = format!(
                r#"[{{"ph":"M","pid":{process},"name":"process_name","args":{{"name":{name}}}}}"#
            );
            *OUTPUT.lock() = Some(Output { file, buffer, process });
            ENABLED.replace(true);
        }
        Err(error) => {
            drop(writeln!(std::io::stderr(), "clutch: cannot write the trace {path}: {error}"))
        }
    }
}

pub fn finish() {
    if ENABLED.replace(false)
        && let Some(mut output) = OUTPUT.lock().take()
    {
        output.buffer += "]\n";
        output.flush();
    }
}

impl Output {
    fn flush(&mut self) {
        if let Err(error) = self.file.write_all(self.buffer.as_bytes()) {
            tracing::error!("the trace ends here: {error}");
            ENABLED.replace(false);
        }
        self.buffer.clear();
    }
}

fn write(track: Track, fields: std::fmt::Arguments) {
    if !enabled() {
        return;
    }
    if let Some(output) = &mut *OUTPUT.lock() {
        let _ =
            write!(output.buffer, ",\n{{\"pid\":{},\"tid\":{},{fields}}}", output.process, track.0);
        if output.buffer.len() >= BUFFER_BYTES {
            output.flush();
        }
    }
}

impl Track {
    pub fn named(name: &str) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(FIRST_DEVICE_TRACK);
        let track = Self(NEXT.fetch_add(1, Relaxed));
        write(
            track,
            format_args!(r#""ph":"M","name":"thread_name","args":{{"name":{}}}"#, quoted(name)),
        );
        track
    }

    pub fn this_thread() -> Self {
        // SAFETY: the call has no preconditions. glibc has a function for it only from 2.30.
        Self(unsafe { libc::syscall(libc::SYS_gettid) } as u32)
    }
}

/// Something that took from `start` to `end`, in nanoseconds of [`now`].
pub struct Slice<'a> {
    pub category: Category,
    pub name: &'a str,
    pub start: u64,
    pub end: u64,
    pub device: Option<&'a str>,
    /// How a kernel runs, or empty.
    pub plan: &'a str,
    pub bytes: Option<u64>,
}

pub fn record(track: Track, slice: &Slice) {
    let category = match slice.category {
        Category::Api => "api",
        Category::Build => "build",
        Category::Compile => "compile",
        Category::Wait => "wait",
        Category::Kernel => "kernel",
        Category::Transfer => "transfer",
    };
    let device = slice.device.map(|device| format!(r#""device":{}"#, quoted(device)));
    let bytes = slice.bytes.map(|bytes| format!(r#""bytes":{bytes}"#));
    let plan = (!slice.plan.is_empty()).then(|| format!(r#""plan":{}"#, quoted(slice.plan)));
    let details = device.into_iter().chain(plan).chain(bytes).collect::<Vec<_>>().join(",");
    let microseconds =
        |nanoseconds: u64| format!("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
    let (start, duration) =
        (microseconds(slice.start), microseconds(slice.end.saturating_sub(slice.start)));
    let name = quoted(slice.name);
    write(
        track,
        format_args!(
            r#""ph":"X","cat":"{category}","name":{name},"ts":{start},"dur":{duration},"args":{{{details}}}"#
        ),
    );
}

/// Records a slice on this thread's track when it is dropped.
pub struct Span<'a>(Slice<'a>);

#[inline]
pub fn span<'a>(category: Category, name: &'a str, device: Option<&'a str>) -> Option<Span<'a>> {
    enabled().then(|| {
        Span(Slice { category, name, start: now(), end: 0, device, plan: "", bytes: None })
    })
}

impl Drop for Span<'_> {
    #[cold]
    fn drop(&mut self) {
        self.0.end = now();
        record(Track::this_thread(), &self.0);
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
