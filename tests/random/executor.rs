//! Runs kernels in another process, since the executor is a setting of a whole process, and since
//! a wrong kernel may crash or hang.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use clutch_tests::cl::{CL_COMPLETE, CL_DEVICE_TYPE_GPU};
use clutch_tests::{
    Argument, Local, Program, Session, artifact, command, devices, run, scratch_dir,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::tree::Range;

/// Holds the executor's name in the processes that run kernels.
const SERVING: &str = "RANDOM_KERNELS_SERVING";
const TIME_LIMIT: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
pub struct Job {
    /// Built anew only if it differs from the last job's.
    pub program: String,
    pub options: String,
    pub kernel: String,
    pub parameters: Vec<Parameter>,
    pub range: Range,
}

#[derive(Serialize, Deserialize)]
pub enum Parameter {
    Buffer(Vec<u8>),
    /// The buffer with this number among the launch's.
    Same(usize),
    Local(usize),
    Number(Vec<u8>),
}

/// Why a job gave no results.
#[derive(Debug, Serialize, Deserialize)]
pub enum Fault {
    Build(String),
    Launch(i32),
    Crash(String),
    Hang,
}

/// The buffers after the launch.
pub type Answer = Result<Vec<Vec<u8>>, Fault>;

pub struct Executor {
    pub name: &'static str,
    process: Child,
    socket: UnixStream,
    log: File,
}

impl Executor {
    /// Starts the calling test again, which must then call [`serve_if_asked`].
    pub fn start(name: &'static str) -> Self {
        let (socket, theirs) = UnixStream::pair().unwrap();
        socket.set_read_timeout(Some(TIME_LIMIT)).unwrap();
        let log = tempfile::NamedTempFile::new().unwrap();
        let tuning = std::env::var("CLUTCH_COMPILER_TUNING").unwrap_or_default();
        let tuning = format!("{tuning},{}", name.trim_end_matches("ing"));
        let settings: &[_] = match name {
            // With no compiler to specialise it, a kernel runs the code that suits any launch.
            "binary" => &[("CLUTCH_COMPILER_PATH", "/nonexistent"), ("CLUTCH_CACHE_SIZE", "0")],
            // Code that tests each fact that the vectoriser relied on; plans that a launch may get.
            "checking" | "rival" | "unoptimised" => {
                &[("CLUTCH_CPU_EXECUTOR", "simd"), ("CLUTCH_COMPILER_TUNING", &tuning)]
            }
            "gpu" => &[],
            "checked" => &[("CLUTCH_CHECK", "1")],
            _ => &[("CLUTCH_CPU_EXECUTOR", name)],
        };
        let process = command(std::env::current_exe().unwrap())
            .args([std::thread::current().name().unwrap(), "--exact", "--nocapture"])
            .envs([(SERVING, name), ("CLUTCH_LOG", "info")])
            .envs(settings.iter().copied())
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        Self { name, process, socket, log: log.into_file() }
    }

    /// Gives the answer, and what was logged meanwhile.
    pub fn run(&mut self, job: &Job) -> (Answer, String) {
        let answer = send(&mut self.socket, job).and_then(|()| receive(&mut self.socket));
        let mut log = Vec::new();
        self.log.read_to_end(&mut log).unwrap();
        let answer = answer.unwrap_or_else(|error| {
            let fault = match error.kind() {
                io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Fault::Hang,
                _ => Fault::Crash(self.process.wait().unwrap().to_string()),
            };
            *self = Self::start(self.name);
            Err(fault)
        });
        (answer, String::from_utf8_lossy(&log).into_owned())
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// In a process that [`Executor::start`] made, runs jobs and never returns.
pub fn serve_if_asked() {
    let Ok(name) = std::env::var(SERVING) else { return };
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned().unwrap());
    let session = match name.as_str() {
        "gpu" => Session::on(devices(CL_DEVICE_TYPE_GPU)[0]),
        _ => Session::cpu(),
    };
    let mut built = None;
    while let Ok(job) = receive::<Job>(&mut socket) {
        let key = (job.program.clone(), job.options.clone());
        built.take_if(|(built_from, _)| *built_from != key);
        let answer =
            match built.get_or_insert_with(|| (key, build(&session, &job, name == "binary"))) {
                (_, Ok(program)) => launch(&session, program, &job),
                (_, Err(log)) => Err(Fault::Build(log.clone())),
            };
        send(&mut socket, &answer).unwrap();
    }
    std::process::exit(0)
}

fn build(session: &Session, job: &Job, offline: bool) -> Result<Program, String> {
    if !offline {
        return session.try_build(&job.program, &job.options).map_err(|(_, log)| log);
    }
    let dir = scratch_dir();
    let (source, binary) = (dir.path().join("random.cl"), dir.path().join("random.bin"));
    std::fs::write(&source, &job.program).unwrap();
    let mut clutch = command(artifact("clutch"));
    clutch.env_remove("CLUTCH_COMPILER_PATH").arg("compile").arg(source).arg("-o").arg(&binary);
    let outcome = run(clutch.arg("--").args(job.options.split(' ')));
    let program = session.from_binary(&std::fs::read(binary).map_err(|_| outcome.stderr)?).unwrap();
    session.build_program(&program, "").map(|()| program).map_err(|(_, log)| log)
}

struct Bytes<'a>(&'a [u8]);

impl Argument for Bytes<'_> {
    fn size_and_value(&self) -> (usize, *const std::ffi::c_void) {
        (self.0.len(), self.0.as_ptr().cast())
    }
}

fn launch(session: &Session, program: &Program, job: &Job) -> Answer {
    let kernel = program.kernel(&job.kernel);
    let mut buffers = Vec::new();
    for (index, parameter) in (0..).zip(&job.parameters) {
        match parameter {
            Parameter::Buffer(bytes) => {
                kernel.set_argument(index, buffers.push_mut(session.buffer(bytes)))
            }
            Parameter::Same(number) => kernel.set_argument(index, &buffers[*number]),
            Parameter::Local(size) => kernel.set_argument(index, &Local(*size)),
            Parameter::Number(bytes) => kernel.set_argument(index, &Bytes(bytes)),
        }
    }
    let Range { offset, global, local } = &job.range;
    let event =
        session.enqueue(&kernel, Some(offset), global, local.as_deref()).map_err(Fault::Launch)?;
    match event.wait() {
        CL_COMPLETE => Ok(buffers.iter().map(|buffer| session.read(buffer)).collect()),
        status => Err(Fault::Launch(status)),
    }
}

fn send(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_stdvec(message).unwrap();
    socket.write_all(&[&bytes.len().to_le_bytes(), &bytes[..]].concat())
}

fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    socket.read_exact(&mut bytes)?;
    Ok(postcard::from_bytes(&bytes).unwrap())
}
