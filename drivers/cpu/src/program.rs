//! What the kernels of a program share: its IR, its variables, and the settings that shape its code.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use clutch_compiler_client::Program as Compiled;
use clutch_driver_api::sdk::Host;
use clutch_driver_support::Frontend;
use clutch_driver_support::sub_groups::narrowed_sizes;
use clutch_protocol::launch::check::Checks;
use clutch_protocol::launch::{
    DEFAULT_SUB_GROUP_SIZE, Executor, PlanId, Specialisation, Target, Variables, Variant,
};

use crate::error::{Result, out_of_resources};
use crate::memory::Memory;
use clutch_native::loader::Resolver;

/// The extensions that need the driver's help, beside the compiler's.
const EXTENSIONS: &[&str] = &["cl_khr_device_uuid", "cl_khr_image2d_from_buffer"];

/// The means to compile and load code, which all programs share.
pub struct Toolchain {
    pub host: Host,
    pub frontend: Frontend,
    pub executor: Executor,
    /// The file that checked mode adds its findings to.
    pub findings: Option<PathBuf>,
    /// A finding does not fail its launch.
    pub keeps_going: bool,
    pub is_traced: bool,
    pub perf_map: bool,
    pub autotune: bool,
    optimise_binaries: bool,
    pub resolve: Resolver,
    target: Target,
}

impl Toolchain {
    pub fn new(host: Host, target: Target, resolve: Resolver) -> Self {
        let flag = |key| host.setting(key).map(|value| value == "true");
        let chosen = host.setting("checks");
        let has = |check| chosen.as_ref().is_none_or(|list| list.split(':').any(|it| it == check));
        let checks = Checks {
            races: has("races"),
            uninitialised: has("uninitialised"),
            alignment: has("alignment"),
        };
        let executor = match (flag("check"), host.setting("cpu.executor").as_deref()) {
            (Some(true), _) => Executor::Checked(checks),
            (_, Some("fibers")) => Executor::Fibers,
            _ => Executor::Simd,
        };
        // perf sets this variable for the programs that it starts.
        let perf_map =
            flag("cpu.perf_map").unwrap_or_else(|| std::env::var_os("PERF_BUILDID_DIR").is_some());
        let frontend = Frontend::new(host, clutch_driver_support::profile(EXTENSIONS, |_| true));
        let autotune = flag("cpu.autotune").unwrap_or(true);
        let optimise_binaries = flag("cpu.optimise_binaries").unwrap_or(false);
        let (findings, is_traced) =
            (host.setting("findings").map(PathBuf::from), host.setting("trace").is_some());
        Self {
            host,
            frontend,
            executor,
            findings,
            keeps_going: flag("keep_going").unwrap_or(false),
            is_traced,
            perf_map,
            autotune,
            optimise_binaries,
            resolve,
            target,
        }
    }

    pub fn checks(&self) -> Option<Checks> {
        if let Executor::Checked(checks) = self.executor { Some(checks) } else { None }
    }

    pub fn variant(&self, specialisation: Specialisation) -> Variant {
        let plan = PlanId::default();
        Variant { target: self.target.clone(), executor: self.executor, specialisation, plan }
    }
}

/// What a program's kernels share.
pub struct Module {
    pub toolchain: Arc<Toolchain>,
    pub compiled: Compiled,
    variables: OnceLock<Memory>,
}

impl Module {
    pub fn new(toolchain: &Arc<Toolchain>, compiled: Compiled) -> Self {
        Self { toolchain: Arc::clone(toolchain), compiled, variables: OnceLock::new() }
    }

    /// The binary has code for each kernel at any launch. Libraries such as PyOpenCL ask for it
    /// after every build and never run that code, so by default it is the cheapest to make.
    pub fn binary(&self) -> Vec<u8> {
        let toolchain = &self.toolchain;
        let variant = |sub_group_size| {
            let generic = toolchain.variant(Specialisation::generic(sub_group_size));
            match toolchain.optimise_binaries || toolchain.checks().is_some() {
                true => generic,
                false => unoptimised(generic),
            }
        };
        let start = clutch_driver_api::now();
        let binary = toolchain.frontend.compiler.save(&self.compiled, |kernel| {
            let sizes = narrowed_sizes(kernel, DEFAULT_SUB_GROUP_SIZE);
            sizes.map(Some).chain([None]).map(variant).collect()
        });
        toolchain.host.trace(clutch_driver_api::abi::TRACE_COMPILE, "a program binary", "", start);
        binary
    }

    /// Fibers are the reference and the debugging aid, so they keep to one plain variant.
    pub fn is_tuned(&self) -> bool {
        self.toolchain.executor == Executor::Simd && !self.compiled.flags().opt_disable
    }

    /// The block of program-scope variables, which is made when it is first needed.
    pub fn variables(&self, variables: &Variables) -> Result<&Memory> {
        if let Some(memory) = self.variables.get() {
            return Ok(memory);
        }
        let size = variables.size as usize;
        let memory = Memory::new(size, variables.alignment as usize).map_err(|error| {
            let what = "program-scope variables";
            out_of_resources(format!("no memory for {size} bytes of {what}: {error}"))
        })?;
        // SAFETY: the memory is new and has that size.
        let block = unsafe {
            memory.address().write_bytes(0, size);
            std::slice::from_raw_parts_mut(memory.address(), size)
        };
        variables.initialise(block, memory.address() as u64);
        Ok(self.variables.get_or_init(|| memory))
    }
}

impl AsRef<Compiled> for Module {
    fn as_ref(&self) -> &Compiled {
        &self.compiled
    }
}

/// The form of a variant that asks least of the compiler.
pub fn unoptimised(variant: Variant) -> Variant {
    Variant { executor: Executor::Fibers, plan: PlanId::Unoptimised, ..variant }
}
