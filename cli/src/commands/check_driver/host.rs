//! The host that a driver under test talks to. It records each report, and each breach of contract.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Result, bail};
use clutch_compiler_client::{Compiler, Settings};
use clutch_config::Config;
use clutch_driver_api::abi::{self, DeviceHandle, HostTable, Status, Times, Token};
use clutch_driver_api::host::{self, Compilation, Device, Error, Report, Services, Target};

/// How a command ended.
#[derive(Clone)]
pub struct End {
    pub status: Status,
    pub times: Times,
    pub message: String,
}

/// Runs inside `progress`, when a command ends.
pub type Reaction = Box<dyn FnOnce() + Send>;

struct Record {
    /// By token; `None` until it ends.
    commands: Vec<Option<End>>,
    reactions: BTreeMap<Token, Reaction>,
    printed: BTreeMap<Token, Vec<u8>>,
    breaches: Vec<String>,
}

static RECORD: Mutex<Record> = Mutex::new(Record {
    commands: Vec::new(),
    reactions: BTreeMap::new(),
    printed: BTreeMap::new(),
    breaches: Vec::new(),
});
static ENDED: Condvar = Condvar::new();
static COMPILER: OnceLock<&abi::CompilerTable> = OnceLock::new();
pub static DEVICES: OnceLock<Vec<Device>> = OnceLock::new();

/// Tokens are large, so that a driver that keeps only half of one is caught.
const FIRST_TOKEN: Token = 0xC1_0000_0000;

fn record() -> MutexGuard<'static, Record> {
    RECORD.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Record {
    fn command(&mut self, token: Token) -> Option<&mut Option<End>> {
        self.commands.get_mut(token.wrapping_sub(FIRST_TOKEN) as usize)
    }

    /// Notes a breach unless the command has been submitted and has not ended.
    fn is_running(&mut self, token: Token, what: &str) -> bool {
        let breach = match self.command(token) {
            Some(None) => return true,
            Some(Some(_)) => format!("it {what} a command that had already ended"),
            None => format!(
                "it {what} the token {token:#x}, which is no command's; is the report's `size` set?"
            ),
        };
        self.breaches.push(breach);
        ENDED.notify_all();
        false
    }
}

pub fn new_token() -> Token {
    let mut record = record();
    record.commands.push(None);
    FIRST_TOKEN + record.commands.len() as Token - 1
}

pub fn on_end(token: Token, reaction: Reaction) {
    record().reactions.insert(token, reaction);
}

pub fn has_ended(token: Token) -> bool {
    record().command(token).is_some_and(|end| end.is_some())
}

/// Sleeps until a command ends.
pub fn end_of(token: Token) -> Result<End> {
    let mut record = record();
    loop {
        if let Some(breach) = record.breaches.first() {
            bail!("{breach}");
        }
        if let Some(Some(end)) = record.command(token) {
            return Ok(end.clone());
        }
        record = ENDED.wait(record).unwrap_or_else(PoisonError::into_inner);
    }
}

pub fn printed_by(token: Token) -> String {
    String::from_utf8_lossy(&record().printed.remove(&token).unwrap_or_default()).into_owned()
}

/// Compiles for the language that a device reports.
pub fn emit(
    device: &Device,
    request: &Compilation,
    target: Target,
    log: &mut String,
) -> host::Result<Vec<u8>> {
    let host = Recorder(Config::load());
    let directory = host.setting("compiler.dir").unwrap_or_default();
    let compiler = Compiler::new(Settings::configured(directory, |key| host.setting(key)));
    clutch_driver_support::emit(&compiler, device, request, target, log)
}

pub fn has_lent_compiler() -> bool {
    COMPILER.get().is_some()
}

pub fn no_breach() -> Result<()> {
    record().breaches.first().map_or(Ok(()), |breach| bail!("{breach}"))
}

struct Recorder(Config);

pub fn table() -> &'static HostTable {
    host::table(Recorder(Config::load()))
}

impl Services for Recorder {
    fn log_level(&self) -> u32 {
        abi::LOG_TRACE
    }

    fn log(&self, _: u32, _: &str) {}

    fn setting(&self, key: &str) -> Option<String> {
        match key {
            "compiler.dir" => {
                Some(crate::layout::library_dir().ok()?.to_string_lossy().into_owned())
            }
            _ => self.0.get(key).map(Into::into),
        }
    }

    fn progress(&self, Report { token, status, times, message, .. }: Report) {
        let mut record = record();
        if status > abi::PROGRESS_RUNNING {
            record.breaches.push(format!("it reported the status {status}, which the ABI lacks"));
        }
        if !record.is_running(token, "reported on") || status == abi::PROGRESS_RUNNING {
            return;
        }
        let reaction = record.reactions.remove(&token);
        drop(record);
        reaction.into_iter().for_each(|reaction| reaction());
        if let Some(end) = self::record().command(token) {
            *end = Some(End { status, times, message: message.into_owned() });
        }
        ENDED.notify_all();
    }

    fn print(&self, token: Token, text: &[u8]) {
        let mut record = record();
        if record.is_running(token, "printed for") {
            record.printed.entry(token).or_default().extend(text);
        }
    }

    fn device_lost(&self, _: DeviceHandle, why: &str) {
        record().breaches.push(format!("it lost a device: {why}"));
        ENDED.notify_all();
    }

    fn compiler(&self) -> Option<&'static abi::CompilerTable> {
        Some(COMPILER.get_or_init(|| &clutch_compiler_service::TABLE))
    }

    fn compile(
        &self,
        device: DeviceHandle,
        request: &Compilation,
        target: Target,
        log: &mut String,
    ) -> host::Result<Vec<u8>> {
        let device = DEVICES.get().into_iter().flatten().find(|known| known.handle() == device);
        let device = device
            .ok_or_else(|| Error::new(opencl_sys::CL_INVALID_DEVICE, "the device is not listed"))?;
        emit(device, request, target, log)
    }
}
