//! What a kernel uses, in its own body or through anything that it names.

use super::{LOCAL, Layout};
use crate::ir::Value;
use llvm_sys::LLVMTypeKind::{LLVMArrayTypeKind, LLVMStructTypeKind};
use llvm_sys::core::{LLVMGetAllocatedType, LLVMGetTypeKind};
use std::collections::{HashMap, HashSet};

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub local_bytes: u64,
    pub private_bytes: u64,
    pub prints: bool,
    pub enqueues: bool,
    pub group_functions: bool,
}

/// Remembers what each function or constant uses itself, since kernels share them.
pub struct Usages<'a, 'ctx> {
    layout: Layout<'a, 'ctx>,
    direct: HashMap<Value<'ctx>, (Usage, Vec<Value<'ctx>>)>,
}

impl<'a, 'ctx> Usages<'a, 'ctx> {
    pub(super) fn new(layout: Layout<'a, 'ctx>) -> Self {
        Self { layout, direct: HashMap::new() }
    }

    pub fn reachable_from(&mut self, kernel: Value<'ctx>) -> Usage {
        let mut total = Usage::default();
        let (mut pending, mut seen) = (vec![kernel], HashSet::from([kernel]));
        while let Some(value) = pending.pop() {
            let (usage, named) =
                self.direct.entry(value).or_insert_with(|| examine(value, self.layout));
            total.local_bytes = total.local_bytes.saturating_add(usage.local_bytes);
            total.private_bytes = total.private_bytes.saturating_add(usage.private_bytes);
            total.prints |= usage.prints;
            total.enqueues |= usage.enqueues;
            total.group_functions |= usage.group_functions;
            pending.extend(named.iter().filter(|&&next| seen.insert(next)));
        }
        total
    }
}

fn examine<'ctx>(value: Value<'ctx>, layout: Layout) -> (Usage, Vec<Value<'ctx>>) {
    let instructions = value.instructions();
    let operands =
        instructions.iter().flat_map(|instruction| instruction.operands()).chain(value.operands());
    let named = operands.filter(|operand| operand.is_constant() && !operand.is_integer_constant());
    let aggregates =
        instructions.iter().filter(|instruction| instruction.is_alloca()).map(|alloca| {
            // SAFETY: the instruction is an alloca.
            let (held, kind) = unsafe {
                let held = LLVMGetAllocatedType(alloca.raw());
                (held, LLVMGetTypeKind(held))
            };
            if matches!(kind, LLVMArrayTypeKind | LLVMStructTypeKind) {
                layout.measure(held).0
            } else {
                0
            }
        });
    let imported =
        if value.is_function() && instructions.is_empty() { value.name() } else { String::new() };
    let imports = |parts: &[&str]| parts.iter().any(|part| imported.contains(part));
    let usage = Usage {
        local_bytes: layout.variable_size(value, LOCAL),
        private_bytes: aggregates.fold(0, u64::saturating_add),
        prints: imported == "printf",
        enqueues: imports(&["__enqueue_kernel", "enqueue_marker", "get_default_queue"]),
        group_functions: imports(&["barrier", "work_group_", "sub_group_", "wait_group_events"]),
    };
    (usage, named.collect())
}
