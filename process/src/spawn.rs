//! Starts a program so that the application never sees it as a child.
//!
//! An ordinary child would raise SIGCHLD and be found by the application's `wait`. So a go-between,
//! cloned without an exit signal, starts the program and ends, and the system adopts the orphan.
//! Where the application itself would adopt it, as a container's first process does, the go-between
//! stays to be its parent. It shares our memory, so no page table is copied and no `pthread_atfork`
//! handler runs.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::net::UnixStream;
use std::ptr;

const STACK_BYTES: usize = 256 << 10;

/// What the go-between reads.
struct Spawn {
    arguments: Vec<*mut c_char>,
    environment: Vec<*mut c_char>,
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
    /// Gets the program's process id, or an error number negated.
    report: RawFd,
    /// The descriptors to close, if it is to stay.
    inherited: Option<Range<RawFd>>,
}

/// A started program. Dropping it may wait for the program's end, so cause that first.
pub struct Detached {
    pub pid: libc::pid_t,
    _parent: Option<GoBetween>,
}

struct GoBetween {
    pid: libc::pid_t,
    _stack: Vec<u128>,
}

impl Drop for GoBetween {
    fn drop(&mut self) {
        // SAFETY: a plain system call. In a forked child it fails at once.
        while unsafe { libc::waitpid(self.pid, ptr::null_mut(), libc::__WALL) } < 0
            && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
        {}
    }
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

extern "C" fn go_between(spawn: *mut c_void) -> c_int {
    // SAFETY: `detached` passes a `Spawn` and keeps it until the report is written. posix_spawn takes
    // no lock and does not allocate. This runs on the starting thread's `errno`, so what follows the
    // report cannot fail, and is a bare system call, which looks at no thread's state.
    unsafe {
        let spawn = &*spawn.cast::<Spawn>();
        let (report, inherited) = (spawn.report, spawn.inherited.clone());
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        let mut pid = 0;
        let error = libc::posix_spawn(
            &raw mut pid,
            spawn.arguments[0],
            &spawn.actions,
            &spawn.attributes,
            spawn.arguments.as_ptr(),
            spawn.environment.as_ptr(),
        );
        for descriptor in inherited.clone().into_iter().flatten().filter(|&open| open != report) {
            libc::syscall(libc::SYS_close, descriptor);
        }
        let outcome = if error == 0 { pid } else { -error };
        libc::syscall(libc::SYS_write, report, &raw const outcome, size_of_val(&outcome));
        if inherited.is_some() && error == 0 {
            libc::syscall(libc::SYS_wait4, pid, 0usize, 0, 0usize);
        }
    }
    0
}

fn environment(passes: fn(&[u8]) -> bool) -> Vec<CString> {
    std::env::vars_os()
        .filter(|(name, _)| passes(name.as_bytes()) && !crate::is_privileged())
        .filter_map(|(name, value)| {
            CString::new([name.into_vec(), b"=".into(), value.into_vec()].concat()).ok()
        })
        .collect()
}

/// A number above every open descriptor, with room for those that other threads are opening.
/// `close_range` needs no such bound, but seccomp filters refuse it or kill for it.
pub fn descriptor_bound() -> RawFd {
    let listed = std::fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let highest =
        listed.filter_map(|entry| entry.file_name().to_str()?.parse::<RawFd>().ok()).max();
    highest.map_or(libc::FD_SETSIZE as RawFd, |highest| highest + 64)
}

fn adopts_orphans() -> bool {
    let mut is_subreaper: c_int = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { libc::prctl(libc::PR_GET_CHILD_SUBREAPER, &raw mut is_subreaper) };
    is_subreaper != 0 || std::process::id() == 1
}

/// Moves a descriptor off 0 to 2, where an application that closed those might still print.
pub fn above_standard(descriptor: OwnedFd) -> io::Result<OwnedFd> {
    if descriptor.as_raw_fd() > libc::STDERR_FILENO {
        return Ok(descriptor);
    }
    // SAFETY: the descriptor is open, and a successful duplicate is new and ours.
    match unsafe { libc::fcntl(descriptor.as_raw_fd(), libc::F_DUPFD_CLOEXEC, 3) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: as above.
        moved => Ok(unsafe { OwnedFd::from_raw_fd(moved) }),
    }
}

/// Runs a program's path and arguments in a session of its own, with the variables whose name
/// `passes`. Gives the socket whose other end is its standard input and error.
pub fn detached(command: &[&OsStr], passes: fn(&[u8]) -> bool) -> io::Result<(OwnedFd, Detached)> {
    let (ours, theirs) = UnixStream::pair()?;
    let (ours, socket) = (above_standard(ours.into())?, above_standard(theirs.into())?);
    let command = command.iter().map(|word| CString::new(word.as_bytes()));
    let (command, environment) = (command.collect::<Result<Vec<_>, _>>()?, environment(passes));
    let pointers = |strings: &[CString]| {
        strings.iter().map(|it| it.as_ptr().cast_mut()).chain([ptr::null_mut()]).collect()
    };
    let (mut reader, writer) = io::pipe()?;
    let mut stack = Vec::<u128>::with_capacity(STACK_BYTES / 16);
    let stays = adopts_orphans();
    // SAFETY: zeroes are valid for the two C structures, which are initialised before use and
    // destroyed after. The strings and `spawn` last until the go-between has reported, and its stack
    // until it has ended. It starts with all signals blocked, so no handler runs on that stack.
    unsafe {
        let mut spawn = Spawn {
            arguments: pointers(&command),
            environment: pointers(&environment),
            actions: MaybeUninit::zeroed().assume_init(),
            attributes: MaybeUninit::zeroed().assume_init(),
            report: writer.as_raw_fd(),
            inherited: stays.then(|| 0..descriptor_bound()),
        };
        libc::posix_spawn_file_actions_init(&mut spawn.actions);
        for standard in [libc::STDIN_FILENO, libc::STDERR_FILENO] {
            libc::posix_spawn_file_actions_adddup2(
                &mut spawn.actions,
                socket.as_raw_fd(),
                standard,
            );
        }
        let mut signals = MaybeUninit::zeroed().assume_init();
        libc::posix_spawnattr_init(&mut spawn.attributes);
        libc::posix_spawnattr_setsigmask(&mut spawn.attributes, &signals);
        libc::sigfillset(&mut signals);
        libc::posix_spawnattr_setsigdefault(&mut spawn.attributes, &signals);
        let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF;
        libc::posix_spawnattr_setflags(
            &mut spawn.attributes,
            flags as i16 | libc::POSIX_SPAWN_SETSID,
        );

        let top = stack.as_mut_ptr().add(stack.capacity()).cast();
        let mut start = |flags| __clone(go_between, top, flags, (&raw mut spawn).cast());
        let passing = libc::CLONE_VM | libc::CLONE_VFORK;
        let mut outcome = [0; size_of::<libc::pid_t>()];
        let (started, reported) = crate::thread::with_signals_blocked(&[], || {
            let mut pid = start(if stays { libc::CLONE_VM } else { passing });
            if pid < 0 && *libc::__errno_location() == libc::EINVAL {
                // qemu-user starts no process that has no exit signal.
                pid = start(passing | libc::SIGCHLD);
            }
            let started = if pid < 0 { Err(io::Error::last_os_error()) } else { Ok(pid) };
            drop(writer);
            (started, reader.read_exact(&mut outcome))
        });
        libc::posix_spawn_file_actions_destroy(&mut spawn.actions);
        libc::posix_spawnattr_destroy(&mut spawn.attributes);

        let parent = GoBetween { pid: started?, _stack: stack };
        reported?;
        match libc::pid_t::from_ne_bytes(outcome) {
            error @ ..0 => Err(io::Error::from_raw_os_error(-error)),
            pid => Ok((ours, Detached { pid, _parent: stays.then_some(parent) })),
        }
    }
}
