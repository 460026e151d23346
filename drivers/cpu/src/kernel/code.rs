//! One variant of a kernel, loaded and ready to call.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clutch_driver_api::abi::LOG_WARN;
use clutch_launch::{CompiledKernel, ENTRY_SYMBOL, runtime};

use crate::error::{Result, out_of_resources};
use crate::loader::{LoadError, Loaded};
use crate::program::Toolchain;

pub struct Code {
    /// Without its object and its blocks.
    pub compiled: CompiledKernel,
    pub entry: usize,
    pub blocks: Vec<Code>,
    pub cost: Cost,
    _loaded: Loaded,
}

impl Code {
    /// Nanoseconds, if the past says anything. A kernel that may wait, for another of its groups or
    /// for the host, must not run in turn or on the enqueuing thread, however brief it has been.
    pub fn cost_per_item(&self) -> Option<f32> {
        self.cost.per_item().filter(|_| !self.compiled.spins)
    }

    pub fn load(mut compiled: CompiledKernel, toolchain: &Toolchain) -> Result<Self> {
        let object = std::mem::take(&mut compiled.object);
        let blocks = std::mem::take(&mut compiled.blocks)
            .into_iter()
            .map(|block| Self::load(block, toolchain));
        let name = &compiled.name;
        let refuse = |reason: &str| {
            out_of_resources(format!("cannot load the code of kernel '{name}': {reason}"))
        };
        let mut loaded = Loaded::new(&object, &runtime::address_of)
            .map_err(|LoadError(reason)| refuse(&reason))?;
        let entry = loaded.function(ENTRY_SYMBOL).ok_or_else(|| refuse("it has no entry point"))?;
        loaded.show_to_debugger(&object);
        if toolchain.perf_map
            && let Err(error) = loaded
                .add_to_perf_map(|symbol| if symbol == ENTRY_SYMBOL { name } else { symbol }.into())
        {
            toolchain
                .host
                .log(LOG_WARN, format_args!("cannot name kernel '{name}' for perf: {error}"));
        }
        Ok(Self {
            blocks: blocks.collect::<Result<_>>()?,
            compiled,
            entry,
            cost: Cost::default(),
            _loaded: loaded,
        })
    }
}

/// What a work-item has lately cost, in nanoseconds. Zero until the first launch ends.
#[derive(Default)]
pub struct Cost(AtomicU32);

impl Cost {
    fn per_item(&self) -> Option<f32> {
        Some(f32::from_bits(self.0.load(Relaxed))).filter(|&cost| cost > 0.0)
    }

    /// A rise counts at once and a fall slowly, since taking a long launch for a brief one costs most.
    pub fn record(&self, nanoseconds: u64, items: u64) {
        let measured = nanoseconds.max(1) as f32 / items.max(1) as f32;
        self.0.store(measured.max(self.per_item().unwrap_or(0.0) * 0.75).to_bits(), Relaxed);
    }
}
