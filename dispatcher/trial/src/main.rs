//! `clutch-trial DRIVER SECONDS` has the `libclutch.so` beside it load a driver, start it and list
//! its devices, in a child process.
//!
//! It writes one line to standard error: `passed` if the child came through, whatever the driver
//! answered, or `failed: ` and what became of the child. Anything else means that there was no trial.

use std::error::Error;
use std::ffi::{CString, c_char, c_int};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

/// `clutch_try_driver`. It writes a line to `steps` before each step, and an empty one at the end.
type TryDriver = unsafe extern "C" fn(driver: *const c_char, steps: c_int);

fn main() -> ExitCode {
    match trial() {
        Ok(None) => eprintln!("passed"),
        Ok(Some(fault)) => eprintln!("failed: {fault}"),
        Err(error) => {
            eprintln!("clutch-trial: {error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

fn trial() -> Result<Option<String>, Box<dyn Error>> {
    let [_, driver, seconds] = std::env::args_os()
        .collect::<Vec<_>>()
        .try_into()
        .map_err(|_| "usage: clutch-trial DRIVER SECONDS")?;
    let (driver, seconds) = (CString::new(driver.into_vec())?, seconds.to_string_lossy().parse()?);
    // SAFETY: the library is ours, and its function has this type.
    let platform = unsafe {
        libloading::Library::new(std::env::current_exe()?.with_file_name("libclutch.so"))
    }?;
    // SAFETY: as above.
    let try_driver = *unsafe { platform.get::<TryDriver>(b"clutch_try_driver\0") }?;
    let (mut steps, writer) = io::pipe()?;
    let nowhere = File::options().read(true).write(true).open("/dev/null")?;
    // SAFETY: this process has one thread.
    let child = match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error().into()),
        0 => run_child(try_driver, &driver, writer.as_raw_fd(), nowhere.as_raw_fd()),
        child => child,
    };
    drop(writer);
    let status = wait(child, Duration::from_secs(seconds));

    // A daemon that the driver started may keep the pipe open, so take only what is there.
    // SAFETY: a plain system call on our own descriptor.
    unsafe { libc::fcntl(steps.as_raw_fd(), libc::F_SETFL, libc::O_NONBLOCK) };
    let mut lines = Vec::new();
    let _ = steps.read_to_end(&mut lines);
    let lines = String::from_utf8(lines)?;
    let step = lines.lines().last().ok_or("the child process did not start")?;
    Ok((!step.is_empty()).then(|| format!("it {} while {step}", fate(status, seconds))))
}

fn run_child(try_driver: TryDriver, driver: &CString, steps: RawFd, nowhere: RawFd) -> ! {
    // SAFETY: plain system calls, and the arguments that the function wants.
    unsafe {
        libc::setpgid(0, 0);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        // Rust's own handlers would let a driver that raises one of these go on.
        for signal in [libc::SIGSEGV, libc::SIGBUS] {
            libc::signal(signal, libc::SIG_DFL);
        }
        (0..=2).for_each(|standard| _ = libc::dup2(nowhere, standard));
        try_driver(driver.as_ptr(), steps);
        libc::_exit(0)
    }
}

/// How the child ended, unless it had to be killed. One that is stuck in the kernel is left behind.
fn wait(child: libc::pid_t, limit: Duration) -> Option<ExitStatus> {
    let (sender, ended) = mpsc::channel();
    std::thread::spawn(move || {
        let mut status = 0;
        // SAFETY: the pointer is to a live integer.
        unsafe { libc::waitpid(child, &mut status, 0) };
        sender.send(ExitStatus::from_raw(status))
    });
    // SAFETY: the child has not been reaped, so the group of that number is its own.
    ended.recv_timeout(limit).map_err(|_| unsafe { libc::killpg(child, libc::SIGKILL) }).ok()
}

fn fate(status: Option<ExitStatus>, seconds: u64) -> String {
    let Some(status) = status else { return format!("hung for {seconds} s") };
    match status.signal().map(|number| (signal_hook::low_level::signal_name(number), number)) {
        Some((Some(name), _)) => format!("died of {name}"),
        Some((None, number)) => format!("died of signal {number}"),
        None => format!("exited with status {}", status.code().unwrap_or_default()),
    }
}
