//! The messages between a [`Probe`](super::Probe) and its process.

use std::io::{Read, Result, Write};

use clutch_compiler_client::Input;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Each is answered by a `Result<T, String>`. The method of `Probe` that sends it says what `T` is.
#[derive(Serialize, Deserialize)]
pub enum Request {
    PlatformNames,
    Platform,
    Prepare { device: usize, script: Script },
    Time(f64),
    Results,
    Binary { device: usize, input: Input, options: String },
}

/// What a build gave, or the log of one that failed.
pub type Built<T> = std::result::Result<T, String>;
/// A program's binary and its build log.
pub type Binary = (Vec<u8>, String);

#[derive(Serialize, Deserialize)]
pub struct Platform {
    pub name: String,
    pub version: String,
    pub devices: Vec<Device>,
    /// Clutch's account of its search for drivers, as JSON.
    pub report: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub driver: Option<String>,
    pub vendor: String,
    pub version: String,
    pub compute_units: u32,
    pub global_memory: u64,
    pub has_compiler: bool,
    pub extensions: Vec<String>,
}

/// Kernels, their data, and the steps to run. Running the steps again must give the same results.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Script {
    pub source: String,
    /// The initial contents of each buffer.
    pub buffers: Vec<Vec<u8>>,
    pub steps: Vec<Step>,
}

/// A command. Transfers move whole buffers, which they name by their indices.
#[derive(Clone, Serialize, Deserialize)]
pub enum Step {
    Launch(Launch),
    Write(usize),
    Read(usize),
    Copy([usize; 2]),
    Map(usize),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub global: Vec<usize>,
    /// Empty leaves it to the platform.
    pub local: Vec<usize>,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Argument {
    /// An index into [`Script::buffers`].
    Buffer(usize),
    Int(i32),
    Float(f32),
}

pub fn send(socket: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message).map_err(std::io::Error::other)?;
    socket.write_all(&bytes.len().to_le_bytes())?;
    socket.write_all(&bytes)
}

pub fn receive<T: DeserializeOwned>(socket: &mut impl Read) -> Result<T> {
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    socket.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(std::io::Error::other)
}
