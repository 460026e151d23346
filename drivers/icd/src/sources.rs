//! The vendors that the setting `icd.libraries` names. Each is loaded when a device of one of its
//! types is first asked for, which a note from an earlier process tells.

use crate::device::Device;
use crate::vendor;
use clutch_driver_api::abi::{DOMAIN_HOST, LOG_INFO, LOG_WARN};
use clutch_driver_api::sdk::{Host, Listed};
use opencl_sys::*;
use std::collections::HashSet;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

const NVIDIA: u64 = 0x10DE;

pub struct Sources {
    host: Host,
    unloaded: Vec<Source>,
    /// The platforms that are bridged, by address.
    seen: HashSet<usize>,
    last_domain: u32,
}

struct Source {
    path: PathBuf,
    /// It came from `others`.
    leaves_ours_out: bool,
}

impl Sources {
    pub fn new(host: Host) -> Self {
        let all = || host.setting("icd.enabled").filter(|it| it == "true").map(|_| "all".into());
        let list = host.setting("icd.libraries").or_else(all).unwrap_or_default();
        let unloaded = list.split(':').filter(|item| !item.is_empty()).flat_map(|item| {
            vendor::expand(item)
                .into_iter()
                .map(move |path| Source { path, leaves_ours_out: item == "others" })
        });
        Self { host, unloaded: unloaded.collect(), seen: HashSet::new(), last_domain: DOMAIN_HOST }
    }

    /// Loads the vendors that may have a device of these types, and gives all their devices.
    pub fn load(&mut self, types: cl_device_type) -> Vec<Listed<Device>> {
        let mut devices = Vec::new();
        for source in std::mem::take(&mut self.unloaded) {
            let note = self.note_on(&source);
            if note.as_ref().and_then(Note::types).is_some_and(|known| known & types == 0) {
                self.unloaded.push(source);
                continue;
            }
            let (found, types) = self.devices_of(&source);
            if let Some((note, types)) = note.zip(types) {
                note.keep(types);
            }
            devices.extend(found);
        }
        let may_share = self.host.setting("icd.share_memory").as_deref() != Some("false");
        let list = |mut device: Device| {
            device.in_place = may_share.then(|| device.probe()).flatten();
            self.last_domain += 1;
            let domain = if device.in_place.is_some() { DOMAIN_HOST } else { self.last_domain };
            Listed::new(device, domain).apart()
        };
        devices.into_iter().map(list).collect()
    }

    /// Each platform comes once, and Clutch never. Also gives the types of the source's devices,
    /// unless a part of it failed, which is logged.
    fn devices_of(&mut self, source: &Source) -> (Vec<Device>, Option<cl_device_type>) {
        let host = self.host;
        let report =
            |level, what: &str| host.log(level, format_args!("{}: {what}", source.path.display()));
        let (mut devices, mut types) = (Vec::new(), Some(0));
        for platform in vendor::platforms(&source.path) {
            match platform {
                Err(why) => {
                    report(LOG_WARN, &format!("not bridged: {why}"));
                    types = None;
                }
                Ok(platform) if platform.name == "Clutch" => report(LOG_INFO, "is Clutch itself"),
                Ok(platform) => {
                    let platform = &*Box::leak(Box::new(platform));
                    let mut found = Device::all_of(platform);
                    // One that shows no device may only have failed to start this time.
                    types = types.filter(|_| !found.is_empty());
                    found.retain(|device| !source.leaves_ours_out || !self.is_ours(device));
                    types = types.map(|known| {
                        found.iter().fold(known, |all, it| all | it.number(CL_DEVICE_TYPE))
                    });
                    if !found.is_empty() && !self.seen.insert(platform.id.addr()) {
                        report(LOG_INFO, "is bridged already");
                    } else {
                        report(
                            LOG_INFO,
                            &format!("bridging {} devices of {}", found.len(), platform.name),
                        );
                        devices.extend(found);
                    }
                }
            }
        }
        (devices, types)
    }

    /// Whether one of Clutch's own drivers is there for it.
    fn is_ours(&self, device: &Device) -> bool {
        match device.number(CL_DEVICE_TYPE) {
            types if types & CL_DEVICE_TYPE_CPU != 0 => self.is_enabled("cpu"),
            _ => device.number(CL_DEVICE_VENDOR_ID) == NVIDIA && self.is_enabled("cuda"),
        }
    }

    fn is_enabled(&self, driver: &str) -> bool {
        let is_listed = |only: String| only.split(':').any(|it| it.eq_ignore_ascii_case(driver));
        let by_list = || self.host.setting("drivers.only").is_none_or(is_listed);
        self.host.setting(&format!("{driver}.enabled")).map_or_else(by_list, |it| it == "true")
    }

    fn note_on(&self, source: &Source) -> Option<Note> {
        let library = vendor::library_name(&source.path).ok()?;
        let digest = |text: String| blake3::hash(text.as_bytes()).to_string();
        let filter = source.leaves_ours_out.then(|| ["cpu", "cuda"].map(|it| self.is_enabled(it)));
        let directory = Path::new(&self.host.setting("cache.dir")?).join("clutch-verdicts");
        // Vendors choose their devices by variables such as RUSTICL_ENABLE and ROCR_VISIBLE_DEVICES.
        let matters = |name: &str| ["CL_", "DEVICE", "LD_"].iter().any(|word| name.contains(word));
        let variables = std::env::vars_os().filter(|(name, _)| matters(&name.to_string_lossy()));
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?;
        let changed = library.metadata().and_then(|it| it.modified()).ok();
        Some(Note {
            file: directory.join(digest(format!("{library:?} {filter:?}"))),
            conditions: digest(format!("{boot} {changed:?} {:?}", variables.collect::<Vec<_>>())),
        })
    }
}

/// The types of a vendor's devices. It holds until the library, the environment or the boot is another.
struct Note {
    file: PathBuf,
    conditions: String,
}

impl Note {
    fn types(&self) -> Option<cl_device_type> {
        let text = std::fs::read_to_string(&self.file).ok()?;
        text.strip_suffix(&self.conditions)?.trim().parse().ok()
    }

    /// Without it a later process is only slower.
    fn keep(&self, types: cl_device_type) {
        if let Some(directory) = self.file.parent().filter(|_| self.types() != Some(types)) {
            let _ = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(directory);
            let _ = std::fs::write(&self.file, format!("{types} {}", self.conditions));
        }
    }
}
