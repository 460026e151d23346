//! A bug that checked mode has found in a kernel, and the sentence that reports it.

use clutch_protocol::launch::check::{Call, Fault, touch};
use clutch_protocol::launch::{CompiledKernel, Site};
use serde::Serialize;

use super::history::{Kind, Slot, Stamp};

/// The earlier access of a race.
#[derive(Clone, Copy)]
pub struct Other {
    pub slot: Slot,
    pub stamp: Stamp,
    /// Its group, if that is another.
    pub group: Option<[u64; 3]>,
}

/// An offset is from the start of the call's object, as a signed number.
#[derive(Clone, Copy)]
pub enum Bug {
    Outside { writes: bool, offset: u64, size: u64, object_size: u64 },
    ReadOnly { offset: u64, size: u64 },
    Ended { offset: u64, size: u64 },
    Misaligned { offset: u64, alignment: u64 },
    Race { offset: u64, size: u64, is_local: bool, other: Other },
    Uninitialised { reaches: Fault, object: u64, site: u64 },
    Iteration,
}

pub struct Finding {
    pub bug: Bug,
    pub call: Call,
    pub global_id: [u64; 3],
}

/// A line of the file that the setting `findings` names. Scripts read these fields: only add.
#[derive(Serialize)]
pub struct Report {
    pub kind: &'static str,
    pub kernel: String,
    #[serde(flatten)]
    pub site: Site,
    /// The other side of a race, or where an uninitialised value came from.
    pub other: Option<Site>,
    pub message: String,
    pub count: u64,
}

impl Finding {
    /// Findings with the same key are folded into the first.
    pub fn key(&self) -> (&'static str, u64, u64) {
        let (kind, detail) = match self.bug {
            Bug::Outside { writes, .. } => ("out-of-bounds", writes.into()),
            Bug::ReadOnly { .. } => ("read-only", 0),
            Bug::Ended { .. } => ("lifetime", 0),
            Bug::Misaligned { .. } => ("alignment", 0),
            Bug::Race { other, .. } => {
                ("race", other.stamp.site() << 1 | self.call.kind() & touch::WRITES)
            }
            Bug::Uninitialised { reaches, .. } => ("uninitialised", reaches as u64),
            Bug::Iteration => ("barrier", 0),
        };
        (kind, self.call.site(), detail)
    }

    pub fn report(&self, kernel: &CompiledKernel) -> Report {
        let name =
            |object: u64| kernel.object_names.get(object as usize).map_or("memory", String::as_str);
        let (object, site, [x, y, z]) =
            (name(self.call.object()), kernel.site(self.call.site()), self.global_id);
        let place =
            |offset: u64, size| format!("{size} bytes at offset {} of {object}", offset as i64);
        let access = |writes| if writes { "write" } else { "read" };
        let mut other_site = None;
        let what = match self.bug {
            Bug::Outside { writes, size, .. } if self.call.object() == 0 => {
                format!("{} of {size} bytes through a null or invalid pointer", access(writes))
            }
            Bug::Outside { writes, offset, size, object_size } => {
                format!(
                    "out-of-bounds {} of {}, which has {object_size} bytes",
                    access(writes),
                    place(offset, size)
                )
            }
            Bug::ReadOnly { offset, size } => {
                format!("write of {}, which is read-only", place(offset, size))
            }
            Bug::Ended { offset, size } => {
                format!("access to {}, whose life has ended", place(offset, size))
            }
            Bug::Misaligned { offset, alignment } => {
                format!(
                    "misaligned access at offset {offset} of {object}, whose type needs a multiple of {alignment}"
                )
            }
            Bug::Race { offset, size, is_local, other } => {
                let kind = self.call.kind();
                let how = match kind & (touch::ATOMIC | touch::ASYNC) {
                    0 => "",
                    touch::ASYNC => "asynchronous ",
                    _ => "atomic ",
                };
                let earlier =
                    other.describe(other_site.insert(kernel.site(other.stamp.site())), is_local);
                format!(
                    "race: {how}{} of {}, which {earlier}",
                    access(kind & touch::WRITES != 0),
                    place(offset, size)
                )
            }
            Bug::Uninitialised { reaches, object, site } => {
                let reaches = match reaches {
                    Fault::UninitialisedBranch => "decides a branch",
                    Fault::UninitialisedAddress => "is used in an address",
                    _ => "is written to global memory",
                };
                let site = other_site.insert(kernel.site(site));
                format!("an uninitialised value {reaches}; it came from {} at {site}", name(object))
            }
            Bug::Iteration => {
                "divergent barrier: other work-items reach it in another iteration of its loop"
                    .into()
            }
        };
        let message =
            format!("{site}: kernel '{}', work-item ({x}, {y}, {z}): {what}", kernel.name);
        Report {
            kind: self.key().0,
            kernel: kernel.name.clone(),
            site,
            other: other_site,
            message,
            count: 1,
        }
    }
}

impl Other {
    fn describe(self, site: &Site, is_local: bool) -> String {
        let (item, kind) = (self.stamp.item(), self.stamp.kind());
        let did = match (self.slot, kind) {
            (Slot::Written, _) => "wrote",
            (Slot::Read, _) => "read",
            (Slot::Atomic, Kind::AtomicRead) => "read atomically",
            (Slot::Atomic, _) => "updated atomically",
        };
        match self.group {
            Some([x, y, z]) => {
                format!(
                    "local work-item {item} of work-group ({x}, {y}, {z}) {did} at {site} with no release and acquire between"
                )
            }
            None if kind == Kind::Async => {
                format!("the asynchronous copy at {site} {did} with no wait between")
            }
            None => {
                let memory = if is_local { "local" } else { "global" };
                format!(
                    "local work-item {item} {did} at {site} with no {memory}-memory barrier between"
                )
            }
        }
    }
}
