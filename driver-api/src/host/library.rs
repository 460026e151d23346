//! From a file to a started driver.

use super::{Device, check, collect, items, not_null};
use crate::abi::*;
use crate::{Result, layout, raw};
use abi_stable::type_layout::TypeLayout;
use libloading::os::unix::{Library as SharedObject, RTLD_LOCAL, RTLD_NOW};
use std::ffi::CStr;
use std::fmt;
use std::path::Path;

/// Why a file is not loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The system cannot load it, for this reason.
    Unloadable(String),
    /// It does not export `clutch_driver_entry`, or that gives no table.
    NotADriver,
    /// It speaks this version of the ABI.
    Version(u32),
    /// Its table lacks this required entry.
    Incomplete(&'static str),
    /// It is a Rust driver whose types differ from the host's, in this way.
    Layout(String),
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unloadable(why) => write!(formatter, "it cannot be loaded: {why}"),
            Self::NotADriver => {
                write!(formatter, "it is not a driver: it has no table from clutch_driver_entry")
            }
            Self::Version(version) => write!(
                formatter,
                "it speaks ABI version {version}, and this Clutch speaks {ABI_VERSION}"
            ),
            Self::Incomplete(entry) => {
                write!(formatter, "its table lacks the required entry `{entry}`")
            }
            Self::Layout(how) => {
                write!(formatter, "its types are not those of ABI {ABI_VERSION}: {how}")
            }
        }
    }
}

impl std::error::Error for Refusal {}

/// A driver that has a usable table, and has not been started.
#[derive(Debug)]
pub struct Library {
    name: String,
    table: DriverTable,
    host: &'static HostTable,
}

impl Library {
    /// Loads a file and checks its table. This runs the file's code, so the file must be trusted.
    /// It is never unloaded: its initialisers may have started threads.
    pub fn open(path: &Path, host: &'static HostTable) -> std::result::Result<Self, Refusal> {
        // Without a slash the system would search its own directories.
        let path = Path::new(".").join(path);
        check_whole(&path)?;
        // SAFETY: a driver is trusted code, and symbols with these names have these types.
        unsafe {
            let file = SharedObject::open(Some(&path), RTLD_NOW | RTLD_LOCAL)
                .map_err(|error| Refusal::Unloadable(error.to_string()))?;
            let file = std::mem::ManuallyDrop::new(file);
            let entry =
                file.get::<Entry>(b"clutch_driver_entry\0").map_err(|_| Refusal::NotADriver)?;
            let library = Self::from_entry(*entry, host)?;
            if let Ok(theirs) = file.get::<extern "C" fn() -> &'static TypeLayout>(layout::SYMBOL) {
                abi_stable::abi_stability::check_layout_compatibility(layout::LAYOUT, theirs())
                    .into_result()
                    .map_err(|error| Refusal::Layout(last_difference(&error.to_string())))?;
            }
            Ok(library)
        }
    }

    /// Checks the table of a driver that is already in the process.
    ///
    /// # Safety
    /// `entry` keeps the ABI's contract.
    pub unsafe fn from_entry(
        entry: Entry,
        host: &'static HostTable,
    ) -> std::result::Result<Self, Refusal> {
        // SAFETY: the caller's promise. Only the size and the version are used before both are checked.
        let table = unsafe {
            let table = entry(host, ABI_VERSION, ABI_VERSION);
            if table.is_null() {
                return Err(Refusal::NotADriver);
            }
            match (&raw const (*table).abi_version).read() {
                ABI_VERSION => read_entries(table),
                other => return Err(Refusal::Version(other)),
            }
        };
        macro_rules! require {
            ($($entry:ident)*) => {$(
                table.$entry.ok_or(Refusal::Incomplete(stringify!($entry)))?;
            )*};
        }
        require!(start devices device_query context_open context_close allocate memory_release);
        require!(stream_create stream_release submit);
        // SAFETY: a name ends with a NUL.
        let name = (!table.name.is_null()).then(|| unsafe { CStr::from_ptr(table.name) });
        let name = name.filter(|name| !name.is_empty()).ok_or(Refusal::Incomplete("name"))?;
        Ok(Self { name: name.to_string_lossy().into_owned(), table, host })
    }

    /// The driver's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's entries. Those beyond its `size` are null.
    pub fn table(&self) -> &DriverTable {
        &self.table
    }

    /// Starts the driver, which then lives as long as the process.
    pub fn start(self) -> Result<&'static Driver> {
        let mut handle = DriverHandle::default();
        // SAFETY: this is the one start, since it consumes the library.
        check(unsafe { required(self.table.start)(self.host, &mut handle) })?;
        let ability = |name: &str| match self.table.ability {
            // SAFETY: the driver has started.
            Some(find) => unsafe { find(handle, name.into(), 1) },
            None => std::ptr::null(),
        };
        // SAFETY: an ability's name and version give its table's type.
        let driver = unsafe {
            Driver {
                images: read_entries(ability("images").cast()),
                shared_memory: read_entries(ability("shared_memory").cast()),
                sub_devices: read_entries(ability("sub_devices").cast()),
                pipes: read_entries(ability("pipes").cast()),
                device_queues: read_entries(ability("device_queues").cast()),
                program_variables: read_entries(ability("program_variables").cast()),
                name: self.name,
                table: self.table,
                handle,
            }
        };
        Ok(Box::leak(Box::new(driver)))
    }
}

/// abi_stable's report has hundreds of lines, and ends with the innermost difference.
fn last_difference(report: &str) -> String {
    let last = report.rsplit("Error:").next().unwrap_or(report);
    last.split_whitespace().take(24).collect::<Vec<_>>().join(" ")
}

/// Refuses a library that was cut short. The system would map it, and kill the process on reading
/// past its end.
fn check_whole(path: &Path) -> std::result::Result<(), Refusal> {
    use std::os::unix::fs::FileExt;
    let unloadable = |error: std::io::Error| Refusal::Unloadable(error.to_string());
    let metadata = path.metadata().map_err(unloadable)?;
    if !metadata.is_file() {
        return Err(Refusal::Unloadable("it is not a regular file".into()));
    }
    let mut bytes = [0; size_of::<libc::Elf64_Ehdr>()];
    let is_read =
        std::fs::File::open(path).map_err(unloadable)?.read_exact_at(&mut bytes, 0).is_ok();
    if is_read && bytes.starts_with(b"\x7fELF\x02") {
        // SAFETY: the header is plain numbers, and `bytes` has its size.
        let header = unsafe { bytes.as_ptr().cast::<libc::Elf64_Ehdr>().read_unaligned() };
        // Linkers put the section headers last.
        let sections = u64::from(header.e_shnum) * u64::from(header.e_shentsize);
        if header.e_shoff.saturating_add(sections) > metadata.len() {
            return Err(Refusal::Unloadable("the file is truncated".into()));
        }
    }
    Ok(())
}

/// Reads a table of any length, leaving out an entry that its size covers only in part.
///
/// # Safety
/// `table` is null or readable for the size that it states, and zero is valid for all its fields.
unsafe fn read_entries<T: Copy + Default>(table: *const T) -> T {
    if table.is_null() {
        return T::default();
    }
    // SAFETY: the caller's promise.
    unsafe {
        let size = table.cast::<usize>().read().min(size_of::<T>());
        let (mut entries, whole) = (raw::read_sized(table), size - size % size_of::<usize>());
        (&raw mut entries).cast::<u8>().add(whole).write_bytes(0, size - whole);
        entries
    }
}

/// An entry that [`Library::from_entry`] found.
#[inline]
pub(super) fn required<F>(entry: Option<F>) -> F {
    entry.expect("required entries were checked when the driver was loaded")
}

/// A started driver.
#[derive(Debug)]
pub struct Driver {
    name: String,
    pub(super) handle: DriverHandle,
    pub(super) table: DriverTable,
    pub(super) images: ImageTable,
    pub(super) shared_memory: SharedMemoryTable,
    pub(super) sub_devices: SubDeviceTable,
    pub(super) pipes: PipeTable,
    pub(super) device_queues: DeviceQueueTable,
    pub(super) program_variables: ProgramVariableTable,
}

impl Driver {
    /// The driver's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The driver's entries, to see which it has.
    pub fn table(&self) -> &DriverTable {
        &self.table
    }

    /// Whether it has the ability `images`.
    pub fn has_images(&self) -> bool {
        self.images.image_create.is_some()
    }

    /// Whether it has the ability `shared_memory`.
    pub fn has_shared_memory(&self) -> bool {
        self.shared_memory.allocate.is_some()
    }

    /// Whether it has the ability `sub_devices`.
    pub fn has_sub_devices(&self) -> bool {
        self.sub_devices.partition.is_some()
    }

    /// Whether it has the ability `pipes`.
    pub fn has_pipes(&self) -> bool {
        self.pipes.create.is_some()
    }

    /// Whether it has the ability `device_queues`.
    pub fn has_device_queues(&self) -> bool {
        self.device_queues.create.is_some()
    }

    /// Its devices.
    pub fn devices(&'static self) -> Result<Vec<Device>> {
        // SAFETY: the driver has started.
        self.listed(|sink| unsafe { required(self.table.devices)(self.handle, sink) })
    }

    /// Its devices, perhaps without those that have none of these `cl_device_type`s.
    pub fn devices_of_type(&'static self, types: u64) -> Result<Vec<Device>> {
        let Some(list) = self.table.devices_of_type else { return self.devices() };
        // SAFETY: the driver has started.
        self.listed(|sink| unsafe { list(self.handle, types, sink) })
    }

    fn listed(&'static self, list: impl FnOnce(Sink) -> Status) -> Result<Vec<Device>> {
        // SAFETY: an entry is plain numbers.
        let entries: Vec<DeviceEntry> = unsafe { items(&collect(list)?)? };
        entries
            .into_iter()
            .map(|entry| not_null(entry.handle.0).map(|()| Device::new(self, entry, None)))
            .collect()
    }
}
