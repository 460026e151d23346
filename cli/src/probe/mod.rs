//! Uses an OpenCL platform in a process of its own, through the system's ICD loader.
//!
//! The command can then report a platform that crashes or hangs, and time two without loading both.

mod opencl;
mod protocol;
mod server;

use std::io::{self, ErrorKind, Read};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use clutch_compiler_client::Input;
use serde::de::DeserializeOwned;
use wait_timeout::ChildExt;

pub use opencl::text;
pub use protocol::{Argument, Device, Launch, Platform, Script, Step};
use protocol::{Binary, Built, Request};
pub use server::serve;

/// The hidden subcommand that runs [`serve`].
pub const SUBCOMMAND: &str = "internal-probe";
const LOADER_VARIABLE: &str = "OPENCL_DYLIB_PATH";
const TIME_LIMIT: Duration = Duration::from_secs(120);
const TIME_TO_EXIT: Duration = Duration::from_secs(5);

pub struct Probe {
    process: Child,
    socket: UnixStream,
}

impl Probe {
    /// Starts a process that sees only the platform of this ICD library.
    pub fn start(library: &Path, variables: &[(&str, &str)]) -> Result<Self> {
        Self::spawn(|command| {
            // With this variable `opencl3` would open some other loader than the system's.
            command.env_remove(LOADER_VARIABLE).envs(variables.iter().copied());
            crate::loader::select(command, library);
        })
    }

    /// Starts a process that sees what a program with this ICD loader sees.
    pub fn through(loader: &Path) -> Result<Self> {
        Self::spawn(|command| _ = command.env(LOADER_VARIABLE, loader))
    }

    fn spawn(prepare: impl FnOnce(&mut Command)) -> Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(TIME_LIMIT))?;
        let mut command = Command::new(std::env::current_exe()?);
        prepare(command.arg(SUBCOMMAND).stdin(OwnedFd::from(theirs)).stdout(io::stderr()));
        Ok(Self { process: command.spawn().context("cannot start a second clutch")?, socket })
    }

    /// Gives each answer this long, in place of the usual two minutes.
    pub fn within(self, limit: Duration) -> Result<Self> {
        self.socket.set_read_timeout(Some(limit))?;
        Ok(self)
    }

    pub fn platform_names(&mut self) -> Result<Vec<String>> {
        self.ask(&Request::PlatformNames)
    }

    pub fn platform(&mut self) -> Result<Platform> {
        self.ask(&Request::Platform)
    }

    /// Builds a script for the device with this number, ready for `time` and `results`.
    pub fn prepare(&mut self, device: usize, script: &Script) -> Result<()> {
        self.ask(&Request::Prepare { device, script: script.clone() })
    }

    /// The median seconds of one run, over at least `seconds`.
    pub fn time(&mut self, seconds: f64) -> Result<f64> {
        self.ask(&Request::Time(seconds))
    }

    /// The buffers after one run from their initial contents.
    pub fn results(&mut self) -> Result<Vec<Vec<u8>>> {
        self.ask(&Request::Results)
    }

    pub fn binary(&mut self, device: usize, input: &Input, options: &str) -> Result<Built<Binary>> {
        // The compiler has limits of its own.
        self.socket.set_read_timeout(None)?;
        self.ask(&Request::Binary { device, input: input.clone(), options: options.to_owned() })
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &Request) -> Result<T> {
        let sent = protocol::send(&mut self.socket, request);
        match sent.and_then(|()| protocol::receive::<Result<T, String>>(&mut self.socket)) {
            Ok(answer) => answer.map_err(|message| anyhow!(message)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let limit = self.socket.read_timeout()?.unwrap_or_default();
                let _ = self.process.kill();
                bail!("no answer within {} seconds", limit.as_secs())
            }
            Err(_) => bail!("its process ended ({})", self.process.wait()?),
        }
    }
}

impl Drop for Probe {
    /// Lets the process exit by itself if it will, so that the platform can finish a trace.
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Write);
        let _ = self.socket.set_read_timeout(Some(TIME_TO_EXIT));
        let _ = self.socket.read(&mut [0]);
        let _ = self.process.kill();
        // One that is stuck in a kernel driver cannot even be killed.
        let _ = self.process.wait_timeout(TIME_TO_EXIT);
    }
}
