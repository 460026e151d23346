//! Compiles a kernel's plans, and remembers in the cache which have won.

use std::sync::{Arc, Mutex};

use clutch_driver_api::abi::{LOG_DEBUG, LOG_INFO, LOG_WARN};
use clutch_process::fork::PerProcess;
use clutch_process::lock;
use clutch_protocol::launch::{Executor, PlanId, Specialisation, Standing, Variant};

use super::Kernel;
use super::code::Code;
use super::contest::Contest;
use crate::error::Result;
use crate::program::unoptimised;

const MOST_STANDINGS: usize = 32;

/// Of each variant that has had a race, the latest last.
pub type Standings = PerProcess<Mutex<Vec<(Specialisation, Standing)>>>;

impl Kernel {
    /// A new variant starts with the plan that has won before, if one has.
    pub fn compile(&self, assumes: &Specialisation) -> Result<Arc<Contest>> {
        let toolchain = &self.program.toolchain;
        let is_timed = toolchain.autotune && self.program.is_tuned();
        let is_generic = *assumes == Specialisation::generic(assumes.sub_group_size);
        let known = (is_timed && !is_generic).then(|| self.standing_for(assumes)).flatten();
        let plan = match &known {
            Some((_, standing)) => standing.champion,
            None if is_timed || is_generic => PlanId::Quick,
            None => PlanId::Estimated,
        };
        let variant = Variant { plan, ..toolchain.variant(assumes.clone()) };
        let code = self.compile_or_plainer(&variant)?;
        code.announce(toolchain, &variant);
        let standing = match known {
            Some((timed, standing)) if timed == *assumes => standing,
            _ => Standing {
                champion: plan,
                speed_up: known.map_or(100, |(_, similar)| similar.speed_up),
                tried: code.compiled.plan.into_iter().collect(),
                rivals: if is_timed { code.compiled.rivals.clone() } else { Vec::new() },
            },
        };
        Ok(Arc::new(Contest::new(assumes.clone(), code, standing)))
    }

    /// Where the compiler passes one of its limits or crashes, plainer code asks less of it. Where
    /// there is no compiler, a program's binary may hold the plainest.
    fn compile_or_plainer(&self, variant: &Variant) -> Result<Code> {
        let compile =
            |variant: &Variant| Code::compile(&self.program, &self.reflection().name, variant);
        compile(variant).or_else(|error| {
            let on_fibers = Variant { executor: Executor::Fibers, ..variant.clone() };
            let plainer = match variant.executor {
                Executor::Simd => vec![on_fibers.clone(), unoptimised(on_fibers)],
                Executor::Fibers => vec![unoptimised(on_fibers)],
                _ => Vec::new(),
            };
            let mut code = plainer.iter().find_map(|it| compile(it).ok()).ok_or(error.clone())?;
            code.compiled.report = error.message;
            Ok(code)
        })
    }

    /// Saves a contest's verdict, and compiles its next rival. This is slow.
    pub fn advance(&self, contest: &Contest) {
        let (toolchain, name) = (&self.program.toolchain, &self.reflection().name);
        let compile = |plan| {
            let variant = Variant { plan, ..toolchain.variant(contest.assumes.clone()) };
            toolchain.host.log(LOG_DEBUG, format_args!("kernel '{name}' tries {plan}"));
            let warn = |error: &crate::error::Error| {
                toolchain.host.log(LOG_WARN, format_args!("{}", error.message))
            };
            Code::compile(&self.program, name, &variant).inspect_err(warn).ok()
        };
        contest.advance(|standing| self.save(&contest.assumes, standing), compile);
    }

    fn standings(&self) -> &Mutex<Vec<(Specialisation, Standing)>> {
        self.standings.get_or_init(|| {
            let (toolchain, name) = (&self.program.toolchain, &self.reflection().name);
            let any = toolchain.variant(Specialisation::default());
            Mutex::new(
                toolchain
                    .frontend
                    .compiler
                    .note(&self.program.compiled, name, &any)
                    .unwrap_or_default(),
            )
        })
    }

    /// The variant's own standing, or else the latest win of one with the same local size and tables.
    fn standing_for(&self, assumes: &Specialisation) -> Option<(Specialisation, Standing)> {
        let standings = lock(self.standings());
        let is_similar = |(other, standing): &&(Specialisation, Standing)| {
            (other.local_size, other.short_buffers) == (assumes.local_size, assumes.short_buffers)
                && standing.champion != PlanId::Quick
        };
        let own = standings.iter().find(|(other, _)| other == assumes);
        own.or_else(|| standings.iter().rfind(is_similar)).cloned()
    }

    fn save(&self, assumes: &Specialisation, standing: &Standing) {
        let (toolchain, name) = (&self.program.toolchain, &self.reflection().name);
        let mut standings = lock(self.standings());
        let before = standings.extract_if(.., |(other, _)| other == assumes).last();
        if standing.champion != before.map_or(PlanId::Quick, |(_, it)| it.champion) {
            let Standing { champion, speed_up, .. } = standing;
            let how = format!("{champion}, at {speed_up}% of its first speed");
            toolchain
                .host
                .log(LOG_INFO, format_args!("kernel '{name}' now runs {how}, for {assumes}"));
        }
        standings.push((assumes.clone(), standing.clone()));
        let kept = standings[standings.len().saturating_sub(MOST_STANDINGS)..].to_vec();
        drop(standings);
        let any = toolchain.variant(Specialisation::default());
        toolchain.frontend.compiler.keep_note(&self.program.compiled, name, &any, &kept);
        let left = standing.rivals.len();
        toolchain
            .host
            .log(LOG_DEBUG, format_args!("kernel '{name}' has {left} plans left to time"));
    }
}
