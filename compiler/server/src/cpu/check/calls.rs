//! Makes the calls of the driver that [`clutch_protocol::launch::check`] describes.

use std::collections::HashMap;
use std::mem::offset_of;

use clutch_llvm::{Builder, Module, Opcode, Place, Predicate, Value, space};
use clutch_protocol::launch::check::{Call, FAULT_SYMBOL, Fault, Quiet};
use clutch_protocol::launch::{Site, Worker};

use crate::neutral::site;
use crate::prepare::Item;

pub struct Calls<'a> {
    watch: Value,
    /// The start of the local arena.
    local: Value,
    /// The work-item's part of a [`Call`].
    item: Value,
    sites: &'a mut Vec<Site>,
    site_numbers: HashMap<(String, u32), u64>,
}

impl<'a> Calls<'a> {
    pub fn new(item: &Item, sites: &'a mut Vec<Site>) -> Self {
        let (module, builder) = (item.module(), Builder::at_start(item.function));
        let id = |name| builder.word(builder.call_named(name, module.int(32), &[]));
        let first =
            builder.multiply(id("__clutch_sub_group_id"), module.i64(item.sub_group_size.into()));
        let linear = builder.add(first, id("__clutch_sub_group_local_id"));
        Self {
            watch: builder.field(module.int(64), item.context(), offset_of!(Worker, scratch)),
            local: builder.field(module.int(64), item.context(), offset_of!(Worker, local)),
            item: builder.binary(Opcode::Shl, linear, module.i64(Call::ITEM_SHIFT)),
            sites,
            site_numbers: HashMap::new(),
        }
    }

    pub fn site_number(&mut self, instruction: Value) -> u64 {
        let site = site(instruction);
        let number = self.site_numbers.entry((site.file.clone(), site.line)).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() as u64 - 1
        });
        Call::MOST.min(*number)
    }

    /// The word that says who calls about `instruction`, which may name an object.
    pub fn describe(
        &mut self,
        builder: &Builder,
        instruction: Value,
        kind: u64,
        object: Option<Value>,
    ) -> Value {
        let module = builder.module;
        let own = builder
            .add(self.item, module.i64(kind | self.site_number(instruction) << Call::SITE_SHIFT));
        let shift = |object| builder.binary(Opcode::Shl, object, module.i64(Call::OBJECT_SHIFT));
        object.map_or(own, |object| builder.add(own, shift(object)))
    }

    /// Calls the driver if `condition` holds, and else gives 0. `words` start with the [`Call`].
    pub fn call_if(
        &self,
        builder: &Builder,
        condition: Value,
        symbol: &str,
        words: &[Value],
    ) -> Value {
        let module = builder.module;
        if condition.is_zero() {
            return module.i64(0);
        }
        // A condition made from an uninitialised value must still go one way.
        let condition = if condition.is_constant() { condition } else { builder.freeze(condition) };
        let guard = guard_of(module, symbol, words.len() + 1);
        builder.call(guard, &[&[condition, self.watch], words].concat())
    }

    /// Whether the driver need not hear of a read of `count` granules of 2^`shift` bytes at a local
    /// address, which counts only if it `is_valid`.
    pub fn is_quiet(
        &self,
        builder: &Builder,
        is_valid: Value,
        address: Value,
        shift: u64,
        count: u64,
    ) -> Value {
        let (module, pointer) = (builder.module, builder.module.pointer(space::PRIVATE));
        let (quiet, time) = (builder.convert(self.watch, pointer), module.int(32));
        let now = builder.load(time, builder.offset(quiet, offset_of!(Quiet, now) as u64));
        let offset = builder.select(is_valid, builder.subtract(address, self.local), module.i64(0));
        let first = builder.binary(Opcode::LShr, offset, module.i64(shift));
        let times =
            builder.gep(time, builder.field(pointer, quiet, offset_of!(Quiet, times)), &[first]);
        (0..count).fold(module.int(1).constant(1), |so_far, index| {
            let is_now = builder.compare(
                Predicate::EQ,
                builder.load(time, builder.offset(times, 4 * index)),
                now,
            );
            builder.binary(Opcode::And, so_far, is_now)
        })
    }

    /// Reports a fault of `instruction` if `condition` holds.
    pub fn fault_if(
        &mut self,
        builder: &Builder,
        condition: Value,
        (instruction, fault, object): (Value, Fault, Option<Value>),
        details: &[Value],
    ) {
        if !condition.is_zero() {
            let mut words = vec![self.describe(builder, instruction, fault as u64, object)];
            words.extend(details);
            words.resize(5, builder.module.i64(0));
            self.call_if(builder, condition, FAULT_SYMBOL, &words);
        }
    }
}

/// A function that calls `symbol` under a condition. Inlining it splits the blocks for us.
fn guard_of(module: Module, symbol: &str, words: usize) -> Value {
    let name = format!("clutch.if.{symbol}");
    if let Some(known) = module.function(&name) {
        return known;
    }
    let word = module.int(64);
    let guard = module
        .add_function(&name, word.function(&[vec![module.int(1)], vec![word; words]].concat()));
    guard.add_attributes(Place::Function, &["alwaysinline"]);
    guard.set_exported(false);
    let ([entry, taken, skipped], values) =
        ([(); 3].map(|()| guard.append_block()), guard.parameters());
    Builder::at_end(entry).branch(values[0], taken, skipped);
    Builder::at_end(skipped).ret(Some(word.zero()));
    let builder = Builder::at_end(taken);
    let call = builder.call_named(symbol, word, &values[1..]);
    call.add_attributes(
        Place::Function,
        if symbol == FAULT_SYMBOL { &["nounwind", "cold"] } else { &["nounwind"] },
    );
    builder.ret(Some(call));
    guard
}
