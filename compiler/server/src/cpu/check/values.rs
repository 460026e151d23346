//! Follows uninitialised bits through a kernel's arithmetic.
//!
//! Copying them is no bug, nor is computing with them and dropping the result. They are reported
//! where they decide a branch or an address, or are written to global memory.

use std::collections::{HashMap, HashSet};

use clutch_llvm::{Builder, Module, Opcode, Predicate, Type, Value, reachable, space};
use clutch_protocol::launch::check::{Call, Fault};

use super::calls::Calls;
use super::objects::Objects;
use crate::prepare::marks::{Role, is_unset};

/// What is not initialised in a value.
#[derive(Clone, Copy)]
pub struct Taint {
    /// Integers in the value's shape, with those bits set.
    pub bits: Value,
    /// Where they came from, as [`Fault::UninitialisedBranch`] has it. It is 0 if there are none.
    origin: Value,
}

fn has_any(builder: &Builder, bits: Value) -> Value {
    let ty = bits.ty();
    let whole = builder.module.int(ty.scalar().bits().unwrap_or(1) * ty.length().unwrap_or(1));
    builder.compare(Predicate::NE, builder.cast(Opcode::BitCast, bits, whole), whole.zero())
}

/// Bits of type `to` that are all set in each lane where `bits` has any. If the shapes differ, in all.
fn smear(builder: &Builder, bits: Value, to: Type) -> Value {
    let is_set = match bits.ty().length() == to.length() {
        true => builder.compare(Predicate::NE, bits, bits.ty().zero()),
        false => has_any(builder, bits),
    };
    builder.select(is_set, to.with_bits(-1), to.zero())
}

impl Taint {
    /// `None` for a type that is not followed, such as a structure.
    pub fn type_for(ty: Type, module: Module) -> Option<Type> {
        let scalar = module.int(ty.scalar().space().map(|_| 64).or(ty.scalar().bits())?);
        Some(ty.length().map_or(scalar, |length| scalar.vector(length)))
    }

    pub fn from(builder: &Builder, bits: Value, object: Value, site: u64) -> Self {
        let module = builder.module;
        let origin =
            builder.add(builder.multiply(object, module.i64(Call::MOST + 1)), module.i64(site));
        Self { bits, origin: builder.select(has_any(builder, bits), origin, module.i64(0)) }
    }

    /// For two values of one type.
    pub fn or(self, builder: &Builder, other: Self) -> Self {
        let bits = builder.binary(Opcode::Or, self.bits, other.bits);
        Self { bits, origin: either_origin(builder, self.origin, other.origin) }
    }

    pub fn report(
        self,
        builder: &Builder,
        condition: Value,
        instruction: Value,
        fault: Fault,
        calls: &mut Calls,
    ) {
        if !condition.is_zero() {
            let condition = builder.binary(Opcode::And, condition, has_any(builder, self.bits));
            calls.fault_if(builder, condition, (instruction, fault, None), &[self.origin]);
        }
    }
}

fn either_origin(builder: &Builder, one: Value, other: Value) -> Value {
    builder.intrinsic("llvm.umax", &[one.ty()], &[one, other])
}

pub struct Values {
    /// A value that is not here is all initialised.
    taints: HashMap<Value, Taint>,
    /// The values that depend on memory or on a variable that starts unset.
    suspects: HashSet<Value>,
    phis: Vec<Value>,
    /// Each load with the value that its users are to get.
    masked: Vec<(Value, Value)>,
}

impl Values {
    pub fn new(instructions: &[Value], is_on: bool) -> Self {
        let is_source = |at: &Value| {
            is_on && (at.is(Opcode::Load) || at.is(Opcode::AtomicRMW) || is_unset(*at))
        };
        let suspects = reachable(instructions.iter().copied().filter(is_source), Value::users);
        Self {
            taints: HashMap::new(),
            suspects: suspects.into_iter().collect(),
            phis: Vec::new(),
            masked: Vec::new(),
        }
    }

    pub fn taint(&self, value: Value) -> Option<Taint> {
        self.taints.get(&value).copied()
    }

    pub fn set(&mut self, value: Value, taint: Taint) {
        self.taints.insert(value, taint);
    }

    /// An uninitialised integer reads as 0, so that a loop up to it ends.
    pub fn loaded(&mut self, after: &Builder, load: Value, taint: Taint) {
        self.set(load, taint);
        if load.ty().scalar().is_integer() && load.operand(0).ty().space() != Some(space::PRIVATE) {
            let kept = after.binary(Opcode::Xor, taint.bits, load.ty().with_bits(-1));
            self.masked.push((load, after.binary(Opcode::And, load, kept)));
        }
    }

    /// Reports `fault` unless `value` is initialised. The library may branch on lanes that its
    /// caller drops, so its own code is spared that.
    pub fn require(
        &self,
        builder: &Builder,
        at: Value,
        value: Value,
        fault: Fault,
        calls: &mut Calls,
    ) {
        let is_spared = match Role::of(at) {
            Some(_) if fault == Fault::UninitialisedBranch => true,
            Some(_) => {
                value.ty().space() == Some(space::CONSTANT)
                    || value.ty().space() == Some(space::PRIVATE)
            }
            None => false,
        };
        if let Some(taint) = self.taint(value).filter(|_| !is_spared) {
            taint.report(builder, builder.module.int(1).constant(1), at, fault, calls);
        }
    }

    /// Finds the taint of an instruction that touches no memory, from those of its operands.
    pub fn follow(&mut self, at: Value, calls: &mut Calls, objects: &mut Objects) {
        let (builder, is_suspect) = (Builder::before(at), self.suspects.contains(&at));
        let module = builder.module;
        let ty = Taint::type_for(at.ty(), module).filter(|_| is_suspect);
        match (at.opcode(), ty) {
            (Some(Opcode::Br | Opcode::Switch), _) => {
                self.require(&builder, at, at.operand(0), Fault::UninitialisedBranch, calls)
            }
            _ if is_unset(at) => {
                at.set_operand(0, at.ty().zero());
                if let Some(ty) = ty {
                    let object = objects.name_variable(at);
                    self.set(
                        at,
                        Taint::from(&builder, ty.with_bits(-1), object, calls.site_number(at)),
                    );
                }
            }
            (Some(Opcode::Phi), Some(ty)) => {
                self.phis.push(at);
                self.set(at, Taint { bits: builder.phi(ty), origin: builder.phi(module.int(64)) });
            }
            // Lanes get each other's values, and one that is not asked for may pass anything.
            (Some(Opcode::Call), _) if at.calls("__clutch_sub_group") => {}
            (Some(opcode), Some(ty)) => {
                let origins = at.operands().filter_map(|it| Some(self.taint(it)?.origin));
                let Some(origin) = origins.reduce(|one, other| either_origin(&builder, one, other))
                else {
                    return;
                };
                let bits = self.bits_of(&builder, at, opcode, ty);
                self.set(at, Taint { bits, origin });
            }
            _ => {}
        }
    }

    fn bits_of(&self, builder: &Builder, at: Value, opcode: Opcode, ty: Type) -> Value {
        use Opcode::*;
        let bits = |index: usize| {
            let (operand, module) = (at.operand(index), builder.module);
            let clean = || Taint::type_for(operand.ty(), module).unwrap_or(ty).zero();
            self.taint(operand).map_or_else(clean, |taint| taint.bits)
        };
        let or = |one, other| builder.binary(Or, one, other);
        let and = |one, other| builder.binary(And, one, other);
        let with_any = |result, index| match self.taint(at.operand(index)) {
            Some(taint) => or(result, smear(builder, taint.bits, ty)),
            None => result,
        };
        match opcode {
            // A known 0 decides an `and`, and a known 1 an `or`.
            And | Or => {
                let flip = ty.with_bits(if opcode == Or { -1 } else { 0 });
                let open = |index| or(builder.binary(Xor, at.operand(index), flip), bits(index));
                or(and(bits(0), open(1)), and(bits(1), open(0)))
            }
            Xor | Add | Sub => or(bits(0), bits(1)),
            Mul => {
                let is_open = |index| smear(builder, or(at.operand(index), bits(index)), ty);
                and(smear(builder, or(bits(0), bits(1)), ty), and(is_open(0), is_open(1)))
            }
            Shl | LShr | AShr => {
                with_any(builder.freeze(builder.binary(opcode, bits(0), at.operand(1))), 1)
            }
            Trunc | ZExt | SExt | BitCast => builder.cast(opcode, bits(0), ty),
            Freeze | AddrSpaceCast | FNeg => bits(0),
            Select => with_any(builder.select(at.operand(0), bits(1), bits(2)), 0),
            ExtractElement => {
                with_any(builder.freeze(builder.extract_element(bits(0), at.operand(1))), 1)
            }
            InsertElement => {
                with_any(builder.freeze(builder.insert_element(bits(0), bits(1), at.operand(2))), 2)
            }
            ShuffleVector => {
                let mask = at.mask();
                let is_taken =
                    mask.iter().map(|&lane| ty.scalar().with_bits(-i64::from(lane != u32::MAX)));
                let is_taken = Value::constant_vector(&is_taken.collect::<Vec<_>>());
                let lanes = mask.iter().map(|&lane| if lane == u32::MAX { 0 } else { lane });
                and(builder.shuffle(bits(0), bits(1), lanes), is_taken)
            }
            _ => (0..at.operands().count()).fold(ty.zero(), with_any),
        }
    }

    pub fn finish(self) {
        for &phi in &self.phis {
            let own = self.taints[&phi];
            for (value, from) in phi.incoming() {
                let taint = self.taint(value);
                own.bits.add_incoming(taint.map_or(own.bits.ty().zero(), |it| it.bits), from);
                own.origin.add_incoming(taint.map_or(own.origin.ty().zero(), |it| it.origin), from);
            }
        }
        for (load, masked) in self.masked {
            load.replace_uses(masked);
            masked.set_operand(0, load);
        }
    }
}
