//! A driver and a service thread made of shuttle's threads, for the scheduler's model tests.

use std::collections::VecDeque;
use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use clutch_driver_api::abi::{self, MemoryRequest, StreamRequest, Ticket, Times};
use clutch_driver_api::sdk::{Allocation, Batch, Command, Driver, Host, Listed, Value, Work};
use clutch_driver_api::{Error, Result, host};
use clutch_process::service::Task;
use opencl_sys::*;
use shuttle::sync::atomic::{AtomicBool, Ordering::SeqCst};
use shuttle::sync::{Condvar, Mutex};

use crate::core::device::Device;
use crate::core::host::Services;
use crate::registry::CheckedDevice;

/// Gives each task a thread of its own.
pub struct ServiceThread;

impl ServiceThread {
    pub const fn new(_name: &str) -> Self {
        Self
    }

    pub fn is_started(&self) -> bool {
        false
    }

    pub fn mailbox(&self) -> std::io::Result<&Self> {
        Ok(self)
    }

    pub fn send(&self, task: Task) -> shuttle::thread::JoinHandle<()> {
        shuttle::thread::spawn(task)
    }
}

/// The ways that the driver ABI lets a device behave.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// Runs commands inside `submit`.
    Inline,
    /// Runs them on other threads, and only once they are flushed. Reports overtake one another.
    Threaded,
    /// As `Threaded`, and itself waits for other streams.
    TakingWaits,
}

pub const MANNERS: [Manner; 3] = [Manner::Inline, Manner::Threaded, Manner::TakingWaits];

/// A new device of the one instance of the driver.
pub fn device(manner: Manner) -> Arc<Device> {
    static DEVICES: OnceLock<Vec<host::Device>> = OnceLock::new();
    unsafe extern "C" {
        fn clutch_driver_entry(_: *const abi::HostTable, _: u32, _: u32)
        -> *const abi::DriverTable;
    }
    let devices = DEVICES.get_or_init(|| {
        let services = host::table(Services::new(crate::registry::Identity::new()));
        // SAFETY: `export_driver!` defines the entry.
        let library = unsafe { host::Library::from_entry(clutch_driver_entry, services) };
        library.unwrap().start().unwrap().devices().unwrap()
    });
    Device::new(CheckedDevice::new(devices[manner as usize].clone()).unwrap(), None)
}

/// What a command is to do: the test's closure, which says whether it went well.
pub type Body = Box<dyn Fn() -> bool + Send + Sync>;

shuttle::lazy_static! {
    /// A command is a fill whose one-byte pattern is an index into this.
    pub static ref BODIES: std::sync::Mutex<Vec<Arc<Body>>> = Default::default();
    /// Where the scheduler broke the ABI's contract. A panic here would be caught at the ABI.
    pub static ref BREACHES: std::sync::Mutex<Vec<&'static str>> = Default::default();
}

struct Model;

clutch_driver_api::export_driver!(Model);

struct Queued {
    commands: Vec<Command<'static, Model>>,
    waits: Vec<(Arc<Stream>, Ticket)>,
}

#[derive(Default)]
struct State {
    unflushed: VecDeque<Queued>,
    flushed: Ticket,
    /// Whether each batch that has run went well, by ticket from 1.
    outcomes: Vec<bool>,
}

struct Stream {
    manner: Manner,
    in_submit: AtomicBool,
    state: Mutex<State>,
    changed: Condvar,
}

impl Stream {
    /// Waits until a batch has run, and says whether it went well.
    fn outcome(&self, ticket: Ticket) -> bool {
        let state = self.state.lock().unwrap();
        let state = self.changed.wait_while(state, |it| it.outcomes.len() < ticket as usize);
        ticket == 0 || state.unwrap().outcomes[ticket as usize - 1]
    }

    fn flush(self: &Arc<Self>) {
        loop {
            let mut state = self.state.lock().unwrap();
            let Some(batch) = state.unflushed.pop_front() else { return };
            state.flushed += 1;
            let (stream, ticket) = (self.clone(), state.flushed);
            drop(state);
            match self.manner {
                Manner::Inline => stream.run(batch, ticket),
                _ => drop(shuttle::thread::spawn(move || stream.run(batch, ticket))),
            }
        }
    }

    fn run(&self, Queued { mut commands, waits }: Queued, ticket: Ticket) {
        self.outcome(ticket - 1);
        waits.iter().for_each(|(stream, _)| stream.flush());
        let failed_waits = waits.iter().filter(|(stream, ticket)| !stream.outcome(*ticket));
        let may_run = failed_waits.count() == 0;
        let went_well = may_run && commands.iter_mut().all(|command| perform(command.work()));
        self.state.lock().unwrap().outcomes.push(went_well);
        self.changed.notify_all();
        for command in commands {
            match (may_run, went_well) {
                (false, _) => command.skip(),
                (true, false) => command.finish(Err(Error::new(CL_INVALID_VALUE, "as planned"))),
                (true, true) => command.finish(Ok(Times::default())),
            }
        }
    }
}

fn perform(work: Work<Model>) -> bool {
    let Work::Fill(fill) = work else { return true };
    let body = BODIES.lock().unwrap()[usize::from(fill.pattern()[0])].clone();
    body()
}

impl Driver for Model {
    const NAME: &'static CStr = c"model";
    type Device = Manner;
    type Context = ();
    type Memory = ();
    type Stream = Stream;
    type Program = ();
    type Kernel = ();
    type Object = ();

    fn start(_: Host) -> Result<Self> {
        Ok(Self)
    }

    fn devices(&self) -> Result<Vec<Listed<Manner>>> {
        let listed = |manner| match Listed::new(manner, abi::DOMAIN_HOST) {
            listed if manner == Manner::TakingWaits => listed.taking_waits(),
            listed => listed,
        };
        Ok(MANNERS.map(listed).into())
    }

    fn device_query(&self, _: &Arc<Manner>, key: u32) -> Option<Value> {
        match key {
            CL_DEVICE_NAME => Some("model".into()),
            CL_DEVICE_TYPE => Some(CL_DEVICE_TYPE_CUSTOM.into()),
            _ => None,
        }
    }

    fn open(&self, _: &[Arc<Manner>]) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, _: &Arc<()>, _: &Arc<Manner>, _: &MemoryRequest) -> Result<Allocation<()>> {
        Err(Error::unsupported("memory"))
    }

    fn stream(&self, _: &Arc<()>, manner: &Arc<Manner>, _: &StreamRequest) -> Result<Stream> {
        let (in_submit, state, changed) = Default::default();
        Ok(Stream { manner: **manner, in_submit, state, changed })
    }

    fn submit(&self, stream: &Arc<Stream>, batch: Batch<Self>) -> Ticket {
        if stream.in_submit.swap(true, SeqCst) {
            BREACHES.lock().unwrap().push("two calls of `submit` overlap");
        }
        let waits = batch.waits().map(|(stream, ticket)| (stream.clone(), ticket)).collect();
        let commands = batch.map(Command::keep).collect();
        let mut state = stream.state.lock().unwrap();
        state.unflushed.push_back(Queued { commands, waits });
        let ticket = state.flushed + state.unflushed.len() as Ticket;
        drop(state);
        if stream.manner == Manner::Inline {
            stream.flush();
        }
        stream.in_submit.store(false, SeqCst);
        ticket
    }

    fn flush(&self, stream: &Arc<Stream>) {
        stream.flush();
    }
}
