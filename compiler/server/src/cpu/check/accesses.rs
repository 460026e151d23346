//! Checks one access: its bounds, its object's life and its alignment. Then it finds the bits that
//! say what is initialised there, which for shared memory also tells the driver of the access.

use std::collections::{HashMap, HashSet};

use clutch_llvm::{Access, AtomicRMWBinOp, Builder, Opcode, Predicate, Value, space};
use clutch_protocol::launch::check::{COPY_SYMBOL, Checks, Fault, TOUCH_SYMBOL, touch};

use super::calls::Calls;
use super::components::Alignments;
use super::objects::{Bounds, Objects};
use super::order::is_flag;
use super::values::{Taint, Values};
use crate::prepare::Item;
use crate::prepare::marks::Role;

/// No granule is larger than 2 to this power.
const LARGEST_GRANULE: u32 = 4;

#[derive(Clone, Copy)]
struct Target {
    bounds: Bounds,
    root: Value,
    /// The memory of the bits, if `root` is a private variable itself.
    own_bits: Option<Value>,
    /// Its object is declared in the program, and is no argument.
    is_variable: bool,
}

pub struct Checker {
    checks: Checks,
    /// By instruction and operand. The implementation's own memory has none.
    targets: HashMap<(Value, usize), Target>,
    alignments: Alignments,
    /// The objects that the kernel compares and exchanges in.
    exchanged: HashSet<Value>,
    /// The [`touch`] bits that all accesses share.
    common: u64,
    /// Where a faulty access goes instead.
    sink: Value,
    /// Bits that say that all is initialised; a place for bits that nobody keeps; and one for a value
    /// that is about to be written.
    spare: [Value; 3],
    markers: Vec<Value>,
}

/// An access that has been checked.
struct Checked {
    /// The address of its bits, or 0.
    bits: Value,
    is_output: Value,
    object: Value,
}

impl Checker {
    pub fn new(
        item: &Item,
        checks: Checks,
        instructions: &[Value],
        objects: &mut Objects,
        alignments: Alignments,
    ) -> Self {
        let module = item.module();
        let accesses: Vec<_> = instructions.iter().copied().flat_map(Access::of).collect();
        let lent = instructions.iter().filter(|at| lends_memory(**at)).flat_map(|&call| {
            let pointers =
                call.arguments().into_iter().enumerate().filter(|it| it.1.ty().space().is_some());
            pointers.map(move |(operand, _)| (call, operand))
        });
        // A check replaces its access's pointer, so all objects are found first.
        let uses = accesses.iter().map(|it| (it.instruction, it.operand)).chain(lent);
        let targets = uses.filter_map(|(instruction, operand)| {
            let pointer = instruction.operand(operand);
            let (bounds, root) = (objects.bounds_of(pointer)?, objects.root(pointer));
            Some((
                (instruction, operand),
                Target {
                    bounds,
                    root,
                    own_bits: objects.bits_of(root),
                    is_variable: bounds.name.is_constant()
                        && bounds.size.is_constant()
                        && !bounds.name.is_zero(),
                },
            ))
        });
        let targets = targets.collect();

        let granule = |own| {
            let is_there = |it: &&Access| {
                [Some(own), Some(space::GENERIC)].contains(&it.pointer().ty().space())
            };
            let sizes =
                accesses.iter().filter(|it| it.writes).filter(is_there).map(|it| match it.ty {
                    Some(ty) => module.stored_size_of(ty) | it.instruction.alignment(),
                    None => {
                        let alignment = it
                            .instruction
                            .attribute_number(clutch_llvm::Place::Parameter(0), "align");
                        it.instruction.operand(2).integer().unwrap_or(1) as u64
                            | alignment.unwrap_or(1)
                    }
                });
            u64::from(sizes.map(u64::trailing_zeros).fold(LARGEST_GRANULE, u32::min))
        };
        let exchanges = accesses.iter().filter(|it| it.instruction.is(Opcode::AtomicCmpXchg));
        let has_atomics =
            accesses.iter().any(|&it| is_flag(it) || it.ty.is_some() && it.instruction.is_atomic());
        let flags = [(checks.races, touch::RACES), (has_atomics, touch::AMONG_ATOMICS)];
        let [local_shift, global_shift] = touch::GRANULE_SHIFTS;

        let largest =
            accesses.iter().filter_map(|it| it.ty).map(|ty| module.size_of(ty)).max().unwrap_or(1);
        let start = Builder::at_start(item.function);
        let [sink, spare @ ..] = [(); 4].map(|()| start.alloca(module.int(8).array(largest), 128));
        start.clear(spare[0], module.i64(largest));
        Self {
            checks,
            targets,
            alignments,
            exchanged: exchanges.map(|it| objects.root(it.pointer())).collect(),
            common: flags.into_iter().filter(|it| it.0).map(|it| it.1).sum::<u64>()
                | granule(space::LOCAL) << local_shift
                | granule(space::GLOBAL) << global_shift,
            sink,
            spare,
            markers: Vec::new(),
        }
    }

    /// Checks an instruction that touches memory. Says whether its result has been dealt with too.
    pub fn check(&mut self, instruction: Value, calls: &mut Calls, values: &mut Values) -> bool {
        let builder = Builder::before(instruction);
        let zero = builder.module.i64(0);
        let accesses = Access::of(instruction);
        let checked: Vec<_> =
            accesses.iter().map(|&it| self.check_access(&builder, it, calls, values)).collect();
        match (&accesses[..], &checked[..]) {
            ([], _) => {
                self.lend(&builder, instruction);
                return false;
            }
            _ if !self.checks.uninitialised => {}
            ([access @ Access { ty: Some(_), .. }], [Some(checked)]) => {
                self.pass_bits(&builder, *access, checked, calls, values)
            }
            ([.., Access { ty: None, .. }], [source @ .., Some(target)]) => {
                let source = source.first().and_then(Option::as_ref);
                let (from, size) =
                    (source.map_or(zero, |it| it.bits), builder.word(instruction.operand(2)));
                let place = |bits| builder.convert(bits, builder.module.pointer(space::PRIVATE));
                let is_own = |operand| {
                    self.targets
                        .get(&(instruction, operand))
                        .is_some_and(|it| it.own_bits.is_some())
                };
                // Between plain variables no call is needed, and they can still go to registers.
                match size.integer() {
                    Some(_) if is_own(0) && from.is_zero() => {
                        builder.clear(place(target.bits), size)
                    }
                    Some(size) if is_own(0) && is_own(1) => {
                        builder.copy(place(target.bits), place(from), size as u64, 1)
                    }
                    _ => {
                        let call =
                            calls.describe(&builder, instruction, 0, source.map(|it| it.object));
                        let has_bits = builder.compare(
                            Predicate::NE,
                            builder.binary(Opcode::Or, target.bits, from),
                            zero,
                        );
                        let words = [call, target.bits, from, size, builder.word(target.is_output)];
                        calls.call_if(&builder, has_bits, COPY_SYMBOL, &words);
                    }
                }
            }
            _ => {}
        }
        true
    }

    fn check_access(
        &self,
        builder: &Builder,
        access: Access,
        calls: &mut Calls,
        values: &Values,
    ) -> Option<Checked> {
        let (module, instruction, pointer) = (builder.module, access.instruction, access.pointer());
        let target @ Target { bounds, root, own_bits, .. } =
            *self.targets.get(&(instruction, access.operand))?;
        values.require(builder, instruction, pointer, Fault::UninitialisedAddress, calls);
        let size = access.ty.map_or_else(
            || builder.word(instruction.operand(2)),
            |ty| module.i64(module.stored_size_of(ty)),
        );
        let (zero, address, blame) =
            (module.i64(0), builder.word(pointer), |fault| (instruction, fault, Some(bounds.name)));
        let both = |one, other| builder.binary(Opcode::And, one, other);
        let is_set = |word| builder.compare(Predicate::NE, word, zero);
        let fixed = fixed_offset(pointer, root, builder);
        let offset = fixed.unwrap_or_else(|| builder.subtract(address, bounds.start));

        let at_most = |one, other| builder.compare(Predicate::ULE, one, other);
        let is_inside =
            both(at_most(size, bounds.size), at_most(offset, builder.subtract(bounds.size, size)));
        let is_valid = if access.writes {
            both(is_inside, builder.equals(bounds.read_only, 0))
        } else {
            is_inside
        };
        let is_valid = if is_valid.is_constant() { is_valid } else { builder.freeze(is_valid) };
        let sink = access.ty.map_or(zero, |_| builder.word(self.sink));
        let fault = if access.writes { Fault::Write } else { Fault::Read };
        calls.fault_if(
            builder,
            builder.equals(is_valid, 0),
            blame(fault),
            &[offset, size, bounds.size, sink],
        );
        if is_valid.integer().is_none_or(|valid| valid == 0) {
            let (operand, otherwise) = access.ty.map_or((2, zero), |_| (access.operand, self.sink));
            let usual = instruction.operand(operand);
            instruction.set_operand(
                operand,
                builder.select(is_valid, usual, builder.convert(otherwise, usual.ty())),
            );
        }

        // The object's own address is the application's choice, so only the offset is judged.
        let declared = access.ty.map_or(1, |ty| {
            // Through a cast of a variable, clang claims no more than the variable's elements have.
            let is_cast =
                target.is_variable && Role::of(instruction).is_none() && ty.length().is_some();
            let is_packed = instruction.alignment() < module.size_of(ty.scalar());
            if is_cast && !is_packed { module.size_of(ty) } else { instruction.alignment() }
        });
        let (alignment, within) =
            self.alignments.get(&instruction).copied().unwrap_or((declared, 0));
        if self.checks.alignment && alignment > 1 {
            let is_valid = if Role::of(instruction).is_some() {
                both(is_valid, is_set(bounds.name))
            } else {
                is_valid
            };
            let start = builder.subtract(offset, module.i64(within));
            let is_misaligned = both(is_valid, is_set(both(start, module.i64(alignment - 1))));
            calls.fault_if(
                builder,
                is_misaligned,
                blame(Fault::Misaligned),
                &[start, size, module.i64(alignment)],
            );
        }

        let space = pointer.ty().space();
        let may_be_private =
            matches!(space, Some(space::PRIVATE | space::GENERIC)) && !bounds.bits.is_zero();
        let mut bits = zero;
        if may_be_private {
            let (byte, private) = (module.int(8), module.pointer(space::PRIVATE));
            let is_private =
                if own_bits.is_some() { module.int(1).constant(1) } else { is_set(bounds.bits) };
            let memory = own_bits.unwrap_or_else(|| {
                builder.select(is_private, builder.convert(bounds.bits, private), self.spare[0])
            });
            let has_ended = is_set(builder.binary(
                Opcode::Or,
                bounds.is_stale,
                builder.word(builder.load(byte, memory)),
            ));
            calls.fault_if(builder, has_ended, blame(Fault::Ended), &[offset, size]);
            let at = builder.word(builder.gep(
                byte,
                memory,
                &[builder.add(offset, module.i64(Objects::BITS_OFFSET))],
            ));
            let has_bits = both(is_private, is_valid);
            bits = if has_bits.integer().is_some_and(|it| it != 0) {
                at
            } else {
                builder.select(has_bits, at, zero)
            };
        }
        if (self.checks.races || self.checks.uninitialised) && !bounds.watched.is_zero() {
            let kind = self.touch_bits(access, target);
            let written = match instruction.opcode() {
                _ if kind & (touch::WRITES | touch::ATOMIC) != touch::WRITES
                    || instruction.calls("llvm.memmove") =>
                {
                    zero
                }
                Some(Opcode::Call) if kind & touch::FILLS == 0 => {
                    builder.word(instruction.operand(1))
                }
                _ => {
                    builder
                        .store(
                            instruction.operand(usize::from(kind & touch::FILLS != 0)),
                            self.spare[2],
                        )
                        .set_alignment(1);
                    builder.word(self.spare[2])
                }
            };
            let words = [
                calls.describe(builder, instruction, kind, Some(bounds.name)),
                address,
                size,
                offset,
                written,
            ];
            let mut is_news = both(is_valid, is_set(bounds.watched));
            let shift = kind >> touch::GRANULE_SHIFTS[0] & 7;
            let granules = size.integer().map(|size| (size as u64).div_ceil(1 << shift));
            let is_plain_read = kind & (touch::WRITES | touch::ATOMIC | touch::ASYNC) == 0;
            // Alignment keeps a read from reaching into one more granule.
            let is_aligned = access
                .ty
                .is_some_and(|ty| instruction.alignment() >= module.size_of(ty).min(1 << shift));
            if let Some(count @ 1..=4) =
                granules.filter(|_| is_plain_read && is_aligned && space == Some(space::LOCAL))
            {
                let is_local = both(
                    is_set(bounds.name),
                    builder.equals(builder.binary(Opcode::Or, bounds.is_global, bounds.bits), 0),
                );
                let is_quiet =
                    calls.is_quiet(builder, both(is_valid, is_local), address, shift, count);
                is_news = both(is_news, builder.equals(both(is_quiet, is_local), 0));
            }
            let shared = calls.call_if(builder, is_news, TOUCH_SYMBOL, &words);
            bits = if bits.is_zero() { shared } else { builder.binary(Opcode::Or, bits, shared) };
        }
        let is_output = match space {
            _ if Role::of(instruction) == Some(Role::Pipe) => module.int(1).zero(),
            Some(space::GLOBAL) => module.int(1).constant(1),
            _ => is_set(bounds.is_global),
        };
        Some(Checked { bits, is_output, object: bounds.name })
    }

    fn touch_bits(&self, access: Access, target: Target) -> u64 {
        let instruction = access.instruction;
        // A loop of exchanges starts from a plain read, which it does not trust.
        let is_guess = instruction.is(Opcode::Load) && self.exchanged.contains(&target.root);
        let bits = [
            (access.writes, touch::WRITES),
            (
                access.ty.is_some() && instruction.is_atomic() || is_flag(access) || is_guess,
                touch::ATOMIC,
            ),
            (Role::of(instruction) == Some(Role::Copy), touch::ASYNC),
            (instruction.calls("llvm.memset"), touch::FILLS),
        ];
        self.common | bits.into_iter().filter(|it| it.0).map(|it| it.1).sum::<u64>()
    }

    /// Moves the bits of a load, a store or an atomic update along with its value.
    fn pass_bits(
        &self,
        builder: &Builder,
        access: Access,
        checked: &Checked,
        calls: &mut Calls,
        values: &mut Values,
    ) {
        let (module, instruction) = (builder.module, access.instruction);
        let Some(ty) = access.ty else { return };
        let place = |builder: &Builder, spare: Value| {
            let bits = builder.convert(checked.bits, spare.ty());
            let is_own = checked.bits.is(Opcode::PtrToInt);
            if is_own {
                checked.bits.operand(0)
            } else {
                builder.select(builder.equals(checked.bits, 0), spare, bits)
            }
        };
        let Some(bits_type) = Taint::type_for(ty, module) else {
            if access.writes {
                builder.clear(place(builder, self.spare[1]), module.i64(module.stored_size_of(ty)));
            }
            return;
        };
        let read = |builder: &Builder, calls: &mut Calls| {
            let bits = builder.load(bits_type, place(builder, self.spare[0]));
            bits.set_alignment(1);
            Taint::from(builder, bits, checked.object, calls.site_number(instruction))
        };
        if !access.writes {
            if !checked.bits.is_zero() {
                let after = Builder::after(instruction);
                values.loaded(&after, instruction, read(&after, calls));
            }
            return;
        }
        let replaces = instruction.is(Opcode::Store)
            || instruction.atomic_operation() == Some(AtomicRMWBinOp::Xchg);
        let old = (!instruction.is(Opcode::Store) && !checked.bits.is_zero())
            .then(|| read(builder, calls));
        let operand =
            if instruction.is(Opcode::Store) { 0 } else { instruction.operands().count() - 1 };
        let mut new = values.taint(instruction.operand(operand));
        if instruction.is(Opcode::AtomicCmpXchg) {
            old.inspect(|old| {
                old.report(
                    builder,
                    module.int(1).constant(1),
                    instruction,
                    Fault::UninitialisedBranch,
                    calls,
                )
            });
        } else if let Some(old) = old {
            values.set(instruction, old);
            new = if replaces { new } else { Some(new.map_or(old, |new| new.or(builder, old))) };
        }
        // Setting some bits of a word writes the others back as they were.
        let is_news = |new: Taint| match old {
            None if !checked.bits.is_zero() && !checked.is_output.is_zero() && ty.is_integer() => {
                let there = builder.load(bits_type, place(builder, self.spare[0]));
                there.set_alignment(1);
                let is_covered = builder.compare(
                    Predicate::EQ,
                    builder.binary(Opcode::And, new.bits, there),
                    new.bits,
                );
                let is_whole = builder.compare(Predicate::EQ, new.bits, bits_type.with_bits(-1));
                builder.binary(
                    Opcode::And,
                    checked.is_output,
                    builder.select(is_covered, is_whole, module.int(1).constant(1)),
                )
            }
            _ => checked.is_output,
        };
        // An output is reported once, and then counts as initialised.
        new.inspect(|new| {
            new.report(builder, is_news(*new), instruction, Fault::UninitialisedOutput, calls)
        });
        let kept = new.map_or(bits_type.zero(), |new| {
            builder.select(checked.is_output, bits_type.zero(), new.bits)
        });
        if !checked.bits.is_zero() {
            builder.store(kept, place(builder, self.spare[1])).set_alignment(1);
        }
    }

    /// Follows the start and end of a variable's life, and a call that may initialise it unseen.
    fn lend(&mut self, builder: &Builder, call: Value) {
        let (module, is_marker) = (builder.module, call.calls("llvm.lifetime."));
        for operand in 0..if call.is(Opcode::Call) { call.arguments().len() } else { 0 } {
            let Some(&Target { bounds, own_bits: Some(bits), root, .. }) =
                self.targets.get(&(call, operand))
            else {
                continue;
            };
            if call.calls("llvm.lifetime.end") {
                builder.store(module.int(8).constant(1), bits);
            } else if is_marker {
                Objects::begin_life(builder, root, bounds.size, bits, self.checks.uninitialised);
            } else if self.checks.uninitialised {
                builder.clear(builder.offset(bits, Objects::BITS_OFFSET), bounds.size);
            }
        }
        self.markers.extend(is_marker.then_some(call));
    }

    /// Without their markers, variables that have ended keep their places.
    pub fn finish(self) {
        self.markers.into_iter().for_each(Value::erase);
    }
}

fn lends_memory(at: Value) -> bool {
    at.is(Opcode::Call) && (at.calls("llvm.lifetime.") || !at.calls("llvm."))
}

/// The offset of a pointer in a variable, if it is a constant.
fn fixed_offset(pointer: Value, root: Value, builder: &Builder) -> Option<Value> {
    let module = builder.module;
    let is_variable = root.is_variable() || root.is(Opcode::Alloca);
    let offset = pointer.constant_offset(module).filter(|_| is_variable)?;
    Some(module.i64(offset))
}
