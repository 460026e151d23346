//! For checked mode, marks what promoting variables and inlining would otherwise erase.

use std::collections::HashSet;

use clutch_llvm::{Builder, Module, Opcode, Value};

use crate::neutral::unmangled;

pub const ROLE: &str = "clutch.role";

/// The kind of built-in function that an instruction is from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Other,
    /// A barrier that the source asks for. Others, inside collectives, promise no order.
    Barrier,
    /// Waiting for asynchronous copies.
    Wait,
    Copy,
    LegacyAtomic,
    Pipe,
}

impl Role {
    const ALL: [Self; 6] =
        [Self::Other, Self::Barrier, Self::Wait, Self::Copy, Self::LegacyAtomic, Self::Pipe];

    fn of_function(symbol: &str) -> Self {
        let name = unmangled(symbol).map_or(symbol, |(name, _)| name);
        let operation = name.strip_prefix("atomic_").or(name.strip_prefix("atom_")).unwrap_or("");
        match (name, operation) {
            ("barrier" | "work_group_barrier" | "sub_group_barrier", _) => Self::Barrier,
            ("wait_group_events" | "async_work_group_copy_fence", _) => Self::Wait,
            (
                _,
                "add" | "sub" | "inc" | "dec" | "min" | "max" | "and" | "or" | "xor" | "xchg"
                | "cmpxchg",
            ) => Self::LegacyAtomic,
            _ if name.starts_with("async_work_group") => Self::Copy,
            _ if name.contains("pipe") => Self::Pipe,
            _ => Self::Other,
        }
    }

    /// `None` for the program's own code.
    pub fn of(instruction: Value) -> Option<Self> {
        Some(Self::ALL[instruction.metadata(ROLE)?.operand(0).integer()? as usize])
    }
}

/// Marks the instructions of all functions but the program's `own`.
pub fn mark_library(module: Module, own: &HashSet<String>) {
    for function in module.definitions().into_iter().filter(|it| !own.contains(&it.name())) {
        let role = module.node(&[module.i32(Role::of_function(&function.name()) as u32)]);
        for instruction in function.instructions() {
            instruction.set_metadata(ROLE, Some(role));
        }
    }
}

/// Starts each variable that may go to a register with a value that [`is_unset`] knows.
pub fn mark_unset_variables(module: Module) {
    for variable in module.definitions().into_iter().flat_map(leading_allocas) {
        let (ty, name) = (variable.value_type(), variable.name());
        if ty.scalar().bits().is_none() && ty.space().is_none() || name.ends_with(".addr") {
            continue;
        }
        let mut starts = variable.users();
        starts.retain(|user| user.calls("llvm.lifetime.start"));
        let at_entry = starts.is_empty().then(|| Builder::at_start(variable.block().function()));
        for builder in starts.into_iter().map(Builder::after).chain(at_entry) {
            let unset = builder.freeze(ty.poison());
            unset.set_name(&format!("{name}.unset"));
            builder.store(unset, variable);
        }
    }
}

/// A call of this, with 1 and then with 0, stands around each atomic operation of the program's
/// whose scope is no wider than the work-group. The library serves every scope with the widest.
pub const IN_GROUP: &str = "__clutch_in_group";

pub fn mark_scopes(module: Module) {
    const WORK_GROUP_AND_SUB_GROUP: [i64; 2] = [1, 4];
    let has_scope = |symbol: &str| {
        unmangled(symbol).is_some_and(|(name, types)| {
            name.ends_with("_explicit") && types.ends_with("memory_scope")
        })
    };
    for call in module.calls_matching(has_scope) {
        let scope = call.arguments().last().and_then(|scope| scope.integer());
        if scope.is_some_and(|scope| WORK_GROUP_AND_SUB_GROUP.contains(&scope)) {
            Builder::before(call).call_named(IN_GROUP, module.void(), &[module.i32(1)]);
            Builder::after(call).call_named(IN_GROUP, module.void(), &[module.i32(0)]);
        }
    }
}

fn leading_allocas(function: Value) -> Vec<Value> {
    function.entry_block().instructions().take_while(|at| at.is(Opcode::Alloca)).collect()
}

pub fn is_unset(value: Value) -> bool {
    value.is(Opcode::Freeze) && value.operand(0).is_undefined() && value.name().contains(".unset")
}
