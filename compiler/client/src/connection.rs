//! A socket to a compiler process, which serves one request at a time.

use crate::limits::MESSAGE_BYTES;
use crate::message::{self, Answer, FrameKind, Message};
use crate::{Error, ErrorKind, Result};
use clutch_process::spawn;
use crossbeam_utils::atomic::AtomicCell;
use std::io::{self, Read};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::path::Path;

const IDLE_CONNECTIONS: usize = 8;

/// Idle connections. It has no lock, which a fork could leave held.
#[derive(Default)]
pub struct IdleConnections([AtomicCell<Option<Box<Connection>>>; IDLE_CONNECTIONS]);

const _: () = assert!(AtomicCell::<Option<Box<Connection>>>::is_lock_free());

impl IdleConnections {
    /// An idle compiler that still runs and belongs to this process.
    pub fn take(&self) -> Option<Connection> {
        self.0.iter().filter_map(AtomicCell::take).find(|it| it.is_usable()).map(|it| *it)
    }

    /// Each connection pushes the next along. With no room left, the last is dropped.
    pub fn put(&self, connection: Connection) {
        self.0.iter().try_fold(Box::new(connection), |moved, slot| slot.swap(Some(moved)));
    }
}

pub struct Connection {
    socket: ManuallyDrop<OwnedFd>,
    /// Tells our socket from a file that got its number after the application closed it.
    identity: Option<(u64, u64)>,
    /// The process that started the compiler. A forked child must not talk to it.
    owner: u32,
    pub server: spawn::Detached,
    silent_seconds: u32,
}

fn identity(descriptor: RawFd) -> Option<(u64, u64)> {
    let mut status = MaybeUninit::<libc::stat>::uninit();
    // SAFETY: fstat accepts any number, and fills `status` when it succeeds.
    unsafe {
        (libc::fstat(descriptor, status.as_mut_ptr()) == 0)
            .then(|| (status.assume_init().st_dev, status.assume_init().st_ino))
    }
}

/// What the compiler needs of the environment. The rest, such as `LD_PRELOAD` or `CPATH`, is the
/// application's business, and must not shape a cached result.
fn is_for_compiler(variable: &[u8]) -> bool {
    variable == b"LD_LIBRARY_PATH" || variable.starts_with(b"CLUTCH_")
}

impl Connection {
    pub fn start(executable: &Path, silent_seconds: u32) -> Result<Self> {
        let start = || -> io::Result<Self> {
            let argument = message::serve_argument();
            let (ours, server) =
                spawn::detached(&[executable.as_ref(), argument.as_ref()], is_for_compiler)?;
            let identity = identity(ours.as_raw_fd());
            let owner = std::process::id();
            Ok(Self { socket: ManuallyDrop::new(ours), identity, owner, server, silent_seconds })
        };
        start().map_err(|cause| unavailable(format!("{}: {cause}", executable.display())))
    }

    fn is_usable(&self) -> bool {
        self.owner == std::process::id()
            && identity(self.socket.as_raw_fd()) == self.identity
            && self.poll(libc::POLLIN, 0) == 0
    }

    fn poll(&self, events: i16, milliseconds: i32) -> i32 {
        let mut entry = libc::pollfd { fd: self.socket.as_raw_fd(), events, revents: 0 };
        // SAFETY: one valid entry.
        unsafe { libc::poll(&mut entry, 1, milliseconds) }
    }

    /// Repeats `transfer` until it does not block. Time is counted in short steps and a long step
    /// counts as a short one, so that being stopped along with the compiler is not taken for a hang.
    fn patiently(&self, events: i16, mut transfer: impl FnMut() -> isize) -> io::Result<usize> {
        const STEP_MILLISECONDS: u128 = 250;
        let mut waited = 0;
        while waited < u128::from(self.silent_seconds) * 1_000_000 {
            if let Ok(bytes) = usize::try_from(transfer()) {
                return Ok(bytes);
            }
            let error = io::Error::last_os_error();
            if !matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) {
                return Err(error);
            }
            let start = std::time::Instant::now();
            self.poll(events, STEP_MILLISECONDS as i32);
            waited += start.elapsed().as_micros().min(STEP_MILLISECONDS * 1000);
        }
        // SAFETY: a plain system call. The number is still the compiler's, as its socket is open.
        unsafe { libc::kill(self.server.pid, libc::SIGKILL) };
        Err(io::ErrorKind::TimedOut.into())
    }

    pub fn send(&self, request: &Message) -> io::Result<()> {
        let payload = message::encode(request);
        if payload.len() > MESSAGE_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let frame = message::frame(FrameKind::Message, &payload);
        let mut rest = frame.as_slice();
        while !rest.is_empty() {
            let flags = libc::MSG_NOSIGNAL | libc::MSG_DONTWAIT;
            // SAFETY: the pointer and length are a slice's.
            let sent = self.patiently(libc::POLLOUT, || unsafe {
                libc::send(self.socket.as_raw_fd(), rest.as_ptr().cast(), rest.len(), flags)
            })?;
            rest = &rest[sent..];
        }
        Ok(())
    }

    /// The outer error means that the compiler is lost; the inner one is its verdict.
    pub fn ask(&mut self, request: &Message) -> Result<Result<Answer>> {
        // A compiler that has gone may have left its reason, so only other errors end this early.
        let gone = [io::ErrorKind::BrokenPipe, io::ErrorKind::ConnectionReset];
        match self.send(request) {
            Err(error) if !gone.contains(&error.kind()) => return Err(self.lost(&error)),
            _ => {}
        }
        loop {
            let mut first = [0];
            self.read_exact(&mut first).map_err(|error| self.lost(&error))?;
            if !first[0].is_ascii_control() {
                // Text in place of a frame is from the dynamic loader.
                let mut text = first.to_vec();
                let _ = self.take(4096).read_to_end(&mut text);
                return Err(unavailable(String::from_utf8_lossy(&text).trim_end().to_owned()));
            }
            let frame = message::read_frame(&mut first.chain(&mut *self));
            match frame.map_err(|error| self.lost(&error))? {
                (FrameKind::Alive, _) => {}
                (FrameKind::Fatal, text) => {
                    return Err(Error::failed(String::from_utf8_lossy(&text).trim_end()));
                }
                (FrameKind::Message, payload) => {
                    return message::decode(&payload)
                        .ok_or_else(|| self.lost(&io::ErrorKind::InvalidData.into()));
                }
            }
        }
    }

    fn lost(&self, error: &io::Error) -> Error {
        Error::failed(match error.kind() {
            io::ErrorKind::TimedOut => {
                format!("the compiler hung: it gave no sign for {} s", self.silent_seconds)
            }
            io::ErrorKind::InvalidData => "the compiler's answer cannot be read".to_owned(),
            io::ErrorKind::FileTooLarge => {
                format!("the program is above the limit of {} MiB", MESSAGE_BYTES >> 20)
            }
            _ => "the compiler was killed, perhaps by the system for want of memory".to_owned(),
        })
    }
}

fn unavailable(cause: String) -> Error {
    Error::new(ErrorKind::Unavailable, format!("error: cannot start the compiler: {cause}\n"))
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let socket = self.socket.as_raw_fd();
        // SAFETY: the pointer and length are a slice's.
        self.patiently(libc::POLLIN, || unsafe {
            libc::recv(socket, buffer.as_mut_ptr().cast(), buffer.len(), libc::MSG_DONTWAIT)
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if identity(self.socket.as_raw_fd()) == self.identity {
            if self.owner == std::process::id() {
                // SAFETY: a plain system call. It ends the compiler even if a forked child has the socket.
                unsafe { libc::shutdown(self.socket.as_raw_fd(), libc::SHUT_RDWR) };
            }
            // SAFETY: dropped only here.
            unsafe { ManuallyDrop::drop(&mut self.socket) };
        }
    }
}
