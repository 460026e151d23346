//! What the SDK promises on behalf of a driver that misbehaves or defers its work.

use clutch_driver_api::abi::{self, DeviceHandle, MemoryRequest, StreamRequest, Ticket, Token};
use clutch_driver_api::host::{self, Library, Report, Services};
use clutch_driver_api::sdk::*;
use opencl_sys::{CL_OUT_OF_RESOURCES, CL_SUCCESS};
use std::ffi::CStr;
use std::sync::{Arc, Mutex};

/// It panics at a marker and in `allocate`, and holds fills back until a flush.
struct Unruly;

clutch_driver_api::export_driver!(Unruly);

unsafe extern "C" {
    fn clutch_driver_entry(_: *const abi::HostTable, _: u32, _: u32) -> *const abi::DriverTable;
}

type Held = Mutex<Vec<Command<'static, Unruly>>>;

impl Driver for Unruly {
    const NAME: &'static CStr = c"unruly";
    type Device = ();
    type Context = ();
    type Memory = ();
    type Stream = Held;
    type Program = ();
    type Kernel = ();
    type Object = ();

    fn start(_: Host) -> Result<Self> {
        Ok(Self)
    }

    fn devices(&self) -> Result<Vec<Listed<()>>> {
        Ok(vec![Listed::new((), 1), Listed::new((), 2)])
    }

    fn device_query(&self, _: &Arc<()>, _: u32) -> Option<Value> {
        None
    }

    fn open(&self, _: &[Arc<()>]) -> Result<()> {
        Ok(())
    }

    fn allocate(&self, _: &Arc<()>, _: &Arc<()>, _: &MemoryRequest) -> Result<Allocation<()>> {
        panic!("no such bank")
    }

    fn stream(&self, _: &Arc<()>, _: &Arc<()>, _: &StreamRequest) -> Result<Held> {
        Ok(Held::default())
    }

    fn submit(&self, held: &Arc<Held>, batch: Batch<Self>) -> Ticket {
        for mut command in batch {
            assert!(!matches!(command.work(), Work::Marker));
            held.lock().unwrap().push(command.keep());
        }
        0
    }

    fn flush(&self, held: &Arc<Held>) {
        let commands = std::mem::take(&mut *held.lock().unwrap());
        for command in commands {
            command.run(|work, _| {
                let Work::Fill(fill) = work else { return Err(Error::unsupported("this")) };
                let Some(Row::Host(mut row)) = fill.rows().next() else { unreachable!() };
                row.write(fill.pattern());
                Ok(())
            });
        }
    }
}

struct Ends(Arc<Mutex<Vec<(Token, i32)>>>);

impl Services for Ends {
    fn log_level(&self) -> u32 {
        0
    }
    fn log(&self, _: u32, _: &str) {}
    fn setting(&self, _: &str) -> Option<String> {
        None
    }
    fn progress(&self, report: Report) {
        self.0.lock().unwrap().push((report.token, report.status));
    }
    fn print(&self, _: Token, _: &[u8]) {}
    fn device_lost(&self, _: DeviceHandle, _: &str) {}
    fn compile(
        &self,
        _: DeviceHandle,
        _: &Compilation,
        _: Target,
        _: &mut String,
    ) -> Result<Vec<u8>> {
        Err(Error::unsupported("compiling"))
    }
}

#[test]
fn panics_stop_at_the_boundary_and_each_command_ends_once() {
    let ends = Arc::default();
    // SAFETY: the SDK made the entry.
    let library =
        unsafe { Library::from_entry(clutch_driver_entry, host::table(Ends(Arc::clone(&ends)))) };
    let driver = library.unwrap().start().unwrap();
    let devices = driver.devices().unwrap();
    assert_ne!(devices[0], devices[1], "devices with no state still have handles of their own");
    let context = driver.open(&devices).unwrap();
    let error = context.allocate(&devices[0], 1, 0).unwrap_err();
    assert_eq!(error, Error::new(CL_OUT_OF_RESOURCES, "internal error: no such bank"));

    let stream = context.stream(&devices[0], &StreamRequest::default()).unwrap();
    let (mut pattern, mut target) = ([1u8, 2], [0u8; 2]);
    let fill = abi::Fill {
        size: size_of::<abi::Fill>(),
        target: abi::Place { offset: target.as_mut_ptr() as u64, ..Default::default() },
        extent: [2, 1, 1],
        pattern: pattern[..].into(),
    };
    let command =
        |kind, token| abi::Command { kind, flags: 0, token, body: (&raw const fill).cast() };
    let batch = [
        command(abi::COMMAND_FILL, 1),
        command(abi::COMMAND_MARKER, 2),
        command(abi::COMMAND_FILL, 3),
    ];
    // SAFETY: the target outlives the commands.
    unsafe { stream.submit(&batch, &[], 0) }.unwrap();
    std::hint::black_box(&mut pattern).fill(9);
    stream.flush();
    assert_eq!(
        *ends.lock().unwrap(),
        [(2, CL_OUT_OF_RESOURCES), (3, CL_OUT_OF_RESOURCES), (1, CL_SUCCESS)]
    );
    assert_eq!(target, [1, 2]);
}
