//! One variant of a kernel, loaded and ready to call.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clutch_driver_api::abi::{LOG_DEBUG, LOG_INFO, LOG_WARN, TRACE_COMPILE};
use clutch_driver_api::now;
use clutch_driver_api::sdk::Host;
use clutch_process::fork::PerProcess;
use clutch_process::lock;
use clutch_protocol::launch::{
    CompiledKernel, Duration, ENTRY_SYMBOL, Entry, Executor, PlanId, Variant,
};

use super::debugger::Registration;
use super::perf_map::add_to_perf_map;
use crate::error::{Result, out_of_resources};
use crate::program::{Module, Toolchain};
use clutch_native::loader::Loaded;

pub struct Code {
    /// Without its object and its blocks.
    pub compiled: CompiledKernel,
    pub entry: usize,
    pub blocks: Vec<Code>,
    /// The nanoseconds that it took to get, which are few if the cache had it.
    pub compile_time: u64,
    /// What a work-item has lately cost, in picoseconds, or 0 until the first launch ends. It is an
    /// integer because the application's threads may trap on floating-point exceptions.
    cost: AtomicU64,
    /// The hash of the latest launch's range and by-value arguments.
    pub last_launch: AtomicU64,
    // Declared first: the debugger must forget the code before it is unmapped.
    _registration: Registration,
    _loaded: Option<Loaded>,
}

impl Code {
    /// In picoseconds, if known. A kernel that may wait for another of its groups or for the host has
    /// none: it must not be left to one thread, however brief it has been.
    pub fn cost_per_item(&self) -> Option<u64> {
        Some(self.cost.load(Relaxed)).filter(|&cost| cost > 0 && !self.compiled.spins)
    }

    /// A rise counts at once and a fall slowly, since taking a long launch for a brief one costs most.
    pub fn record_cost(&self, nanoseconds: u64, items: u64) {
        let measured = nanoseconds.saturating_mul(1000) / items.max(1);
        self.cost.store(measured.max(self.cost.load(Relaxed) / 4 * 3).max(1), Relaxed);
    }

    /// Whether a launch with this hash is sure to take about as long per work-item as the latest did.
    pub fn is_foreseeable(&self, digest: impl FnOnce() -> u64) -> bool {
        match self.compiled.duration {
            Duration::Items => true,
            Duration::Arguments => self.last_launch.load(Relaxed) == digest(),
            Duration::Data => false,
        }
    }

    /// Gets the code from the program's binary, the cache or the compiler.
    pub fn compile(program: &Module, name: &str, variant: &Variant) -> Result<Self> {
        let (toolchain, start) = (&program.toolchain, now());
        let compiled = toolchain.frontend.compiler.code(&program.compiled, name, variant);
        let compiled = compiled
            .map_err(|error| out_of_resources(format!("no code for kernel '{name}': {error}")))?;
        let code = Self { compile_time: now() - start, ..Self::load(compiled, toolchain)? };
        if toolchain.is_traced {
            toolchain.host.trace(TRACE_COMPILE, name, &code.plan(), start);
        }
        Ok(code)
    }

    /// How it runs, in a few words.
    pub fn plan(&self) -> String {
        match self.compiled.plan {
            Some(plan) => plan.to_string(),
            None if self.compiled.is_checked() => "fibers, with checks".into(),
            None => format!("fibers: {}", self.compiled.report.lines().next().unwrap_or_default()),
        }
    }

    /// Logs how it runs.
    pub fn announce(&self, toolchain: &Toolchain, variant: &Variant) {
        let CompiledKernel { name, entry, plan, report, .. } = &self.compiled;
        let (level, how) = match (entry, toolchain.executor) {
            _ if let Some(
                plain @ (PlanId::Unoptimised | PlanId::Scalar | PlanId::Simd { lanes: 1, .. }),
            ) = plan =>
            {
                (LOG_INFO, plain.to_string())
            }
            (Entry::Groups { width, .. }, _) => {
                (LOG_INFO, format!("as SIMD code of width {width}"))
            }
            (_, Executor::Fibers) => (LOG_INFO, "on fibers, as configured".into()),
            (_, Executor::Checked(_)) => (LOG_INFO, "on fibers, with checks".into()),
            _ => (LOG_WARN, format!("on fibers ({})", report.trim())),
        };
        let (host, assumes) = (toolchain.host, &variant.specialisation);
        host.log(level, format_args!("kernel '{name}' runs {how}, for {assumes}"));
        if matches!(entry, Entry::Groups { .. }) {
            host.log(LOG_DEBUG, format_args!("kernel '{name}': {}", report.trim()));
        }
    }

    /// Takes another plan's cost for its own, until it has run.
    pub fn expect_like(&self, other: &Self) {
        self.cost.store(other.cost.load(Relaxed), Relaxed);
    }

    fn load(mut compiled: CompiledKernel, toolchain: &Toolchain) -> Result<Self> {
        let object = std::mem::take(&mut compiled.object);
        let blocks = compiled.blocks.drain(..).map(|block| Self::load(block, toolchain));
        let (blocks, name) = (blocks.collect::<Result<_>>()?, compiled.name.as_str());
        let refuse =
            |why| out_of_resources(format!("cannot load the code of kernel '{name}': {why}"));
        let loaded = Loaded::new(&object, toolchain.resolve).map_err(refuse)?;
        let entry = loaded.function(ENTRY_SYMBOL).map_err(refuse)?;
        let _registration = Registration::new(&object, loaded.sections.iter().copied());
        let _loaded = if toolchain.perf_map {
            show_to_perf(loaded, name, toolchain.host);
            None
        } else {
            Some(loaded)
        };
        let (compile_time, cost, last_launch) = Default::default();
        Ok(Self {
            compiled,
            entry,
            blocks,
            compile_time,
            cost,
            last_launch,
            _registration,
            _loaded,
        })
    }
}

/// Keeps the code for ever: the map has no notion of time, so its addresses must not be used again.
fn show_to_perf(loaded: Loaded, name: &str, host: Host) {
    static KEPT: PerProcess<Mutex<Vec<Loaded>>> = PerProcess::new();
    let functions = loaded.functions.iter();
    let named =
        functions.map(|(symbol, at)| (if symbol == ENTRY_SYMBOL { name } else { symbol }, at));
    if let Err(error) = add_to_perf_map(named) {
        host.log(LOG_WARN, format_args!("cannot name kernel '{name}' for perf: {error}"));
    }
    lock(KEPT.get_or_init(Mutex::default)).push(loaded);
}
