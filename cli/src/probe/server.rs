//! The probe's own process, which answers requests. Its standard input is the socket.

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use super::opencl::{self, Runner};
use super::protocol::{Request, receive, send};

pub fn serve() -> Result<ExitCode> {
    let socket = &mut UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
    let mut prepared = None;
    while let Ok(request) = receive(socket) {
        let runner = prepared.as_mut().context("no script is prepared");
        match request {
            Request::PlatformNames => answer(socket, opencl::platform_names()),
            Request::Platform => answer(socket, opencl::describe()),
            Request::Prepare { device, script } => {
                answer(socket, Runner::new(device, script).map(|ready| prepared = Some(ready)))
            }
            Request::Time(seconds) => answer(socket, runner.and_then(|it| it.time(seconds))),
            Request::Results => answer(socket, runner.and_then(Runner::results)),
            Request::Binary { device, input, options } => {
                answer(socket, opencl::binary(device, &input, &options))
            }
        }?;
    }
    Ok(ExitCode::SUCCESS)
}

fn answer(socket: &mut UnixStream, result: Result<impl Serialize>) -> Result<()> {
    Ok(send(socket, &result.map_err(opencl::explain))?)
}
