//! A device under test, with a context and a stream, and the commands that checks give it.

use anyhow::{Context as _, Result, ensure};
use clutch_driver_api::abi::{self, Command, Place, Ticket, Token, Wait};
use clutch_driver_api::host::{Context, Device, Memory, Stream};
use opencl_sys::CL_MEM_READ_WRITE;
use opencl3::error_codes::error_text;

use super::host;

/// Not a fault: the device does not offer what a check needs.
#[derive(Debug, thiserror::Error)]
#[error("no device offers {0}")]
pub struct NotOffered(pub &'static str);

/// The body of a command.
pub enum Work {
    Marker,
    Copy(abi::Transfer),
    Fill(abi::Fill),
    Launch(abi::Launch),
    /// Of a kind that no version of the ABI has.
    Unknown,
}

impl Work {
    pub fn copy(source: Place, target: Place, extent: [u64; 3]) -> Self {
        Self::Copy(abi::Transfer { size: size_of::<abi::Transfer>(), source, target, extent })
    }

    pub fn fill(target: Place, extent: [u64; 3], pattern: &[u8]) -> Self {
        let size = size_of::<abi::Fill>();
        Self::Fill(abi::Fill { size, target, extent, pattern: pattern.into() })
    }

    fn command(&self, token: Token, flags: u32) -> Command {
        static EMPTY_BODY: usize = size_of::<usize>();
        let (kind, body) = match self {
            Self::Marker => (abi::COMMAND_MARKER, std::ptr::null()),
            Self::Copy(body) => (abi::COMMAND_COPY, std::ptr::from_ref(body).cast()),
            Self::Fill(body) => (abi::COMMAND_FILL, std::ptr::from_ref(body).cast()),
            Self::Launch(body) => (abi::COMMAND_LAUNCH, std::ptr::from_ref(body).cast()),
            Self::Unknown => (u32::MAX, (&raw const EMPTY_BODY).cast()),
        };
        Command { kind, flags, token, body }
    }
}

pub fn in_memory(memory: &Memory) -> Place {
    Place { memory: memory.handle(), ..Place::default() }
}

pub fn in_host(bytes: *const u8) -> Place {
    Place { offset: bytes as u64, ..Place::default() }
}

/// A batch that the driver has accepted.
pub struct Submitted {
    pub ticket: Ticket,
    pub tokens: Vec<Token>,
}

impl Submitted {
    /// Sleeps until all its commands have ended, and fails if one did.
    pub fn succeed(&self) -> Result<()> {
        let ends =
            self.tokens.iter().map(|&token| host::end_of(token)).collect::<Result<Vec<_>>>()?;
        let failure = ends.iter().find(|end| end.status != abi::PROGRESS_COMPLETE);
        failure.map_or(Ok(()), |end| {
            anyhow::bail!("a valid command failed: {} (error {})", end.message, end.status)
        })
    }
}

pub struct Rig {
    pub stream: Stream,
    pub context: Context,
    pub device: Device,
    /// Whether its commands ask for their times.
    is_timed: bool,
}

impl Rig {
    pub fn open(device: &Device) -> Result<Self> {
        Self::in_context(&device.driver().open(std::slice::from_ref(device))?, device, true)
    }

    /// Another stream on the same device, which takes no times.
    pub fn sibling(&self) -> Result<Self> {
        Self::in_context(&self.context, &self.device, false)
    }

    fn in_context(context: &Context, device: &Device, is_timed: bool) -> Result<Self> {
        let flags = if is_timed { abi::STREAM_TIMED } else { 0 };
        let request = abi::StreamRequest { flags, ..Default::default() };
        let stream = context.stream(device, &request)?;
        Ok(Self { stream, context: context.clone(), device: device.clone(), is_timed })
    }

    /// A numeric device query of any width, or 0.
    pub fn number(&self, key: u32) -> u64 {
        let bytes = self.device.query(key).unwrap_or_default();
        bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
    }

    /// Submits a batch, then overwrites its commands to catch a driver that kept pointers to them.
    ///
    /// # Safety
    /// What the work names stays valid until it has ended, and no other thread is submitting here.
    pub unsafe fn submit_as(
        &self,
        tokens: Vec<Token>,
        mut work: Vec<Work>,
        waits: &[Wait],
        hints: u32,
    ) -> Result<Submitted> {
        let flags = if self.is_timed { abi::COMMAND_TIMED } else { 0 };
        let mut commands: Vec<_> =
            work.iter().zip(&tokens).map(|(work, &token)| work.command(token, flags)).collect();
        // No hint may change a result, so they vary.
        let hints = hints | [0, abi::BATCH_WATCHED][tokens[0] as usize % 2];
        // SAFETY: the caller's promise.
        let ticket = unsafe { self.stream.submit(&commands, waits, hints) }?;
        commands.fill(Work::Unknown.command(0, 0));
        work.fill_with(|| Work::copy(Place::default(), Place::default(), [0; 3]));
        std::hint::black_box((&commands, &work));
        Ok(Submitted { ticket, tokens })
    }

    /// # Safety
    /// As for [`Rig::submit_as`].
    pub unsafe fn submit(&self, work: Vec<Work>, waits: &[Wait]) -> Result<Submitted> {
        // SAFETY: the caller's promise.
        unsafe { self.submit_as(tokens_for(&work), work, waits, 0) }
    }

    pub fn finish(&self, batch: &Submitted) -> Result<()> {
        self.stream.wait(batch.ticket);
        batch.succeed()
    }

    /// Submits a batch and waits for it.
    ///
    /// # Safety
    /// What the work names is valid.
    pub unsafe fn run(&self, work: Vec<Work>) -> Result<()> {
        // SAFETY: the caller's promise, which holds until the batch has ended.
        self.finish(&unsafe { self.submit_as(tokens_for(&work), work, &[], abi::BATCH_BLOCKING) }?)
    }

    pub fn memory_with(&self, bytes: &[u8]) -> Result<Memory> {
        let length = bytes.len() as u64;
        let memory = self
            .context
            .allocate(&self.device, length, CL_MEM_READ_WRITE)
            .context("cannot allocate")?;
        // SAFETY: both sides have `length` bytes.
        unsafe {
            self.run(vec![Work::copy(in_host(bytes.as_ptr()), in_memory(&memory), [length, 1, 1])])
        }?;
        Ok(memory)
    }

    /// Fails, saying `what` went wrong, unless the memory starts with `expected`.
    pub fn expect(&self, memory: &Memory, expected: &[u8], what: &str) -> Result<()> {
        compare(&self.read(memory, expected.iter().map(|byte| !byte).collect())?, expected, what)
    }

    /// Overwrites `bytes` with the start of the memory.
    pub fn read(&self, memory: &Memory, mut bytes: Vec<u8>) -> Result<Vec<u8>> {
        let (target, extent) = (in_host(bytes.as_mut_ptr()), [bytes.len() as u64, 1, 1]);
        // SAFETY: the checks never ask for more than the memory has.
        unsafe { self.run(vec![Work::copy(in_memory(memory), target, extent)]) }.map(|()| bytes)
    }
}

fn tokens_for(work: &[Work]) -> Vec<Token> {
    work.iter().map(|_| host::new_token()).collect()
}

pub fn compare(found: &[u8], expected: &[u8], what: &str) -> Result<()> {
    if found.starts_with(expected) {
        return Ok(());
    }
    let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) else { return Ok(()) };
    same(&format!("after {what}, byte {at}"), found[at], expected[at])
}

/// Fails unless `what` has the expected value.
pub fn same<T: PartialEq + std::fmt::Debug>(what: &str, found: T, expected: T) -> Result<()> {
    ensure!(found == expected, "{what} is {found:?} and should be {expected:?}");
    Ok(())
}

/// Fails unless `what` got the expected error code.
pub fn same_code(what: &str, found: i32, expected: i32) -> Result<()> {
    ensure!(found == expected, "{what} gets {found} and should get {}", error_text(expected));
    Ok(())
}

/// Pseudo-random bytes, so that a copy from the wrong offset shows.
pub fn noise(length: usize, seed: u32) -> Vec<u8> {
    (0..length as u32)
        .map(|index| (index + (seed << 20)).wrapping_mul(0x9E37_79B1))
        .map(|mixed| ((mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B) >> 24) as u8)
        .collect()
}
