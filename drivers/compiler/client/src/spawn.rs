//! Starts a process that the application never hears of.
//!
//! An ordinary child would raise SIGCHLD and be found by the application's `wait`. So a go-between,
//! cloned without an exit signal, starts the program and ends, and the system adopts the orphan.
//! Both share our memory until then, so no page table is copied and no `pthread_atfork` handler runs.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr;

const STACK_BYTES: usize = 256 << 10;

/// What the go-between reads and fills in.
struct Plan {
    arguments: [*mut c_char; 3],
    environment: Vec<*mut c_char>,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
    outcome: *mut Outcome,
}

/// It is in a shared mapping, because valgrind turns the clone into a fork.
struct Outcome {
    pid: libc::pid_t,
    error: c_int,
}

unsafe extern "C" {
    /// glibc's other name for `clone`. ThreadSanitizer takes a call of the first for a fork, and dies.
    fn __clone(
        body: extern "C" fn(*mut c_void) -> c_int,
        stack: *mut c_void,
        flags: c_int,
        argument: *mut c_void,
        ...
    ) -> c_int;
}

extern "C" fn go_between(plan: *mut c_void) -> c_int {
    // SAFETY: `detached` passes its plan and is suspended until this process ends. posix_spawn
    // takes no lock and does not allocate.
    unsafe {
        let plan = &mut *plan.cast::<Plan>();
        (*plan.outcome).error = libc::posix_spawn(
            &raw mut (*plan.outcome).pid,
            plan.arguments[0],
            &plan.actions,
            &plan.attributes,
            plan.arguments.as_ptr(),
            plan.environment.as_ptr(),
        );
    }
    0
}

/// What the compiler needs of the environment. The rest, such as `LD_PRELOAD` or `CPATH`, is the
/// application's business, and must not shape a cached result.
fn environment() -> Vec<CString> {
    // SAFETY: getauxval has no preconditions.
    if unsafe { libc::getauxval(libc::AT_SECURE) } != 0 {
        return Vec::new();
    }
    std::env::vars_os()
        .filter(|(name, _)| name == "LD_LIBRARY_PATH" || name.as_bytes().starts_with(b"CLUTCH_"))
        .filter_map(|(name, value)| {
            CString::new([name.into_vec(), b"=".into(), value.into_vec()].concat()).ok()
        })
        .collect()
}

/// Runs `program argument` in a session of its own, with `socket` as its standard input and error.
pub fn detached(program: &Path, argument: &str, socket: BorrowedFd) -> io::Result<libc::pid_t> {
    let program = CString::new(program.as_os_str().as_bytes())?;
    let argument = CString::new(argument)?;
    let environment = environment();
    let pointers = environment.iter().map(|entry| entry.as_ptr().cast_mut());
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16);

    // SAFETY: zeroes are valid for the two C structures, which are initialised before use and
    // destroyed after. The strings, plan and stack outlive the go-between, which has ended when
    // `clone` returns. Signals are blocked meanwhile, so no handler runs on the borrowed stack.
    unsafe {
        let (access, sharing) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        let mapping = libc::mmap(ptr::null_mut(), size_of::<Outcome>(), access, sharing, -1, 0);
        if mapping == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let outcome = mapping.cast::<Outcome>();
        outcome.write(Outcome { pid: 0, error: libc::ECHILD });
        let mut plan = Plan {
            arguments: [program.as_ptr().cast_mut(), argument.as_ptr().cast_mut(), ptr::null_mut()],
            environment: pointers.chain([ptr::null_mut()]).collect(),
            actions: MaybeUninit::zeroed().assume_init(),
            attributes: MaybeUninit::zeroed().assume_init(),
            outcome,
        };
        libc::posix_spawn_file_actions_init(&mut plan.actions);
        for standard in [libc::STDIN_FILENO, libc::STDERR_FILENO] {
            libc::posix_spawn_file_actions_adddup2(&mut plan.actions, socket.as_raw_fd(), standard);
        }
        let mut signals = MaybeUninit::zeroed().assume_init();
        libc::posix_spawnattr_init(&mut plan.attributes);
        libc::posix_spawnattr_setsigmask(&mut plan.attributes, &signals);
        libc::sigfillset(&mut signals);
        libc::posix_spawnattr_setsigdefault(&mut plan.attributes, &signals);
        let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        libc::posix_spawnattr_setflags(
            &mut plan.attributes,
            flags as i16 | libc::POSIX_SPAWN_SETSID,
        );

        let mut mask = MaybeUninit::zeroed().assume_init();
        libc::pthread_sigmask(libc::SIG_SETMASK, &signals, &mut mask);
        let top = stack.as_mut_ptr().add(stack.capacity()).cast();
        let flags = libc::CLONE_VM | libc::CLONE_VFORK;
        let child = __clone(go_between, top, flags, (&raw mut plan).cast());
        if child < 0 {
            (*outcome).error = *libc::__errno_location();
        } else {
            libc::waitpid(child, ptr::null_mut(), libc::__WALL);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        libc::posix_spawn_file_actions_destroy(&mut plan.actions);
        libc::posix_spawnattr_destroy(&mut plan.attributes);
        let Outcome { pid, error } = outcome.read();
        libc::munmap(mapping, size_of::<Outcome>());
        match error {
            0 => Ok(pid),
            code => Err(io::Error::from_raw_os_error(code)),
        }
    }
}
