//! Turns every way that the process can die into a message for the client.

use clutch_process::spawn::descriptor_bound;
use clutch_protocol::message::{FrameKind, frame_header};
use libc::{STDERR_FILENO, STDIN_FILENO, STDOUT_FILENO, c_int};

/// How much of the end of standard error goes into the message.
const LAST_WORDS: usize = 2048;

/// Lets go of the application's files, keeps what is printed, and installs the handlers.
pub fn prepare_process() {
    // A relative path counts from the application's working directory, which is left below.
    std::sync::LazyLock::force(&crate::prepare::DUMP_DIRECTORY);
    // SAFETY: plain system calls, made before any other thread or file object exists. The handlers
    // are async-signal-safe, and Rust gives each of its threads an alternate stack.
    unsafe {
        for inherited in 3..descriptor_bound() {
            libc::close(inherited);
        }
        // Each further arena would take 64 MiB of what `ulimit -v` allows, and one thread does the work.
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::chdir(c"/".as_ptr());
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        let printed = libc::memfd_create(c"printed".as_ptr(), 0);
        libc::dup2(printed, STDOUT_FILENO);
        libc::dup2(printed, STDERR_FILENO);
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);

        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK;
        for signal in
            [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGABRT]
        {
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
        libc::atexit(on_exit);
    }
    // When memory runs out, the system should pick this process and spare the application.
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
    std::panic::set_hook(Box::new(|panic| end(&format!("the compiler has a fault: {panic}"))));
}

extern "C" fn on_signal(signal: c_int) {
    end(match signal {
        libc::SIGSEGV => "the compiler crashed on this program, which may be nested too deeply",
        _ => "the compiler crashed on this program",
    })
}

/// LLVM calls `exit` after some errors.
extern "C" fn on_exit() {
    end("the compiler gave up on this program")
}

/// Sends the cause with what was last printed, and ends the process. It does not allocate.
pub fn end(cause: &str) -> ! {
    let mut printed = [0; LAST_WORDS];
    // SAFETY: the pointer and length are an array's.
    let length = unsafe {
        let start = (libc::lseek(STDERR_FILENO, 0, libc::SEEK_CUR) - LAST_WORDS as i64).max(0);
        libc::pread(STDERR_FILENO, printed.as_mut_ptr().cast(), LAST_WORDS, start)
    };
    let parts = [cause.as_bytes(), b"\n", &printed[..length.max(0) as usize]];
    let header = frame_header(FrameKind::Fatal, parts.iter().map(|part| part.len()).sum());
    for part in [header.as_slice()].into_iter().chain(parts) {
        // SAFETY: the pointer and length are a slice's.
        unsafe { libc::send(STDIN_FILENO, part.as_ptr().cast(), part.len(), libc::MSG_NOSIGNAL) };
    }
    leave()
}

/// Ends the process without running LLVM's destructors, which a busy thread may still need.
pub fn leave() -> ! {
    // SAFETY: _exit has no preconditions.
    unsafe { libc::_exit(0) }
}
