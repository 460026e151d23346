//! The addresses of an access, in the forms that loads, stores and atomics need.

use super::Widener;
use super::mask::Mask;
use crate::analysis::address::Anchored;
use crate::analysis::groups::Group;
use crate::analysis::shape::{Certainty, Lanes};
use crate::analysis::window::Window;
use crate::ir::{Binary, Cast, Inst, Op, Type, Value};

/// A group's accesses in one part.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub group: &'a Group,
    pub part: usize,
    /// The active lanes, unless all are.
    pub active: Option<Value>,
}

/// An address for each lane.
#[derive(Clone, Copy)]
pub enum Addresses {
    /// A pointer and a vector of 32-bit offsets.
    Near(Value, Value),
    /// A vector of pointers.
    Far(Value),
}

/// Room for the widest vector of pointers, and a size that records never have.
const SPILL_BYTES: u64 = 32 * 8 + 8;

impl Widener<'_> {
    pub(super) fn access(&mut self, value: Value, part: usize, mask: &Mask) {
        let Some(group) = self.region.groups.led_by(value) else { return };
        let axes = group
            .members
            .iter()
            .fold(self.shapes[value].axes, |axes, member| axes | self.shapes[member.access].axes);
        // Members may differ along more axes than their leader does.
        let leader_axes = self.shapes[value].axes;
        let tile = self.tile;
        for part in tile.distinct(axes).filter(|&it| tile.first_like(it, leader_axes) == part) {
            let is_load = matches!(self.source[value].op, Op::Load { .. });
            if self.shapes[group.address].is_scalar() {
                let any = self.any_active(mask, axes, part);
                let active = self.active(mask, axes, part);
                match is_load {
                    true => self.load_scalar(value, part, any),
                    false => self.store_scalar(value, Access { group, part, active }, any),
                }
            } else {
                let access = Access { group, part, active: self.active(mask, axes, part) };
                if is_load { self.load(access) } else { self.store(access) }
            }
        }
    }

    /// The address of a window's place 0, and the condition on which the window may be used.
    pub(super) fn window_start(
        &mut self,
        access: Access,
        window: &Window,
    ) -> (Value, Option<Value>) {
        let Access { group, part, active } = access;
        let mut base = self.base(group.address, part);
        let mut holds = self.forms(group.address, part).holds;
        let is_low32 = self.shapes[group.address].lanes.certainty() == Some(Certainty::Low32);
        if is_low32 && let Some(anchored) = Anchored::of(self.source, self.shapes, group.address) {
            holds = None;
            // An inactive lane 0 may have an index that wrapped.
            if active.is_some() || self.shapes[group.address].lanes.offset(0) != 0 {
                let anchor = self.base(anchored.anchor, part);
                let [from, to] =
                    [anchor, base].map(|it| self.b.cast(Cast::Reinterpret, it, Type::I64));
                let distance = self.b.binary(Binary::Sub, to, from);
                let distance = self.b.cast(Cast::Truncate, distance, Type::I32);
                let distance = self.b.cast(Cast::SignExtend, distance, Type::I64);
                base = self.b.offset(anchor, distance);
            }
        }
        let holds = holds.map(|holds| self.b.freeze(holds));
        let needs_all = window.overlaps || !self.machine.masks(group.word);
        let all = active.filter(|_| needs_all).map(|active| self.all(active));
        (self.b.offset_by(base, group.start), self.both(holds, all))
    }

    /// The mask for the window's vector at `start`: the places of active lanes, and of gaps if
    /// `with_gaps`. `None` if that is all of them.
    pub(super) fn window_mask(
        &mut self,
        window: &Window,
        start: i64,
        active: Option<Value>,
        gaps_matter: bool,
    ) -> Option<Value> {
        let owners = (start..start + i64::from(window.length)).map(|place| window.owner(place));
        let picks: Vec<i32> =
            owners.map(|it| it.map_or(self.lanes as i32, |it| it.1 as i32)).collect();
        match active {
            Some(active) => {
                let none = self.b.constant(self.b.ty(active), 0);
                Some(self.b.shuffle(active, none, picks))
            }
            None => {
                let owned: Vec<i64> =
                    picks.iter().map(|&it| (it < self.lanes as i32).into()).collect();
                (gaps_matter && owned.contains(&0)).then(|| self.b.constants(Type::BOOL, owned))
            }
        }
    }

    pub(super) fn addresses(&mut self, address: Value, part: usize) -> Addresses {
        let Some(anchored) = Anchored::of(self.source, self.shapes, address) else {
            return Addresses::Far(self.vector(address, part));
        };
        let lanes = &self.shapes[anchored.anchor].lanes;
        let mut sum =
            self.b.constants(Type::I32, (0..self.lanes as usize).map(|it| lanes.offset(it)));
        for offset in anchored.offsets {
            let offset = self.vector(offset, part);
            let offset = self.low_half(offset, 8);
            sum = self.b.binary(Binary::Add, sum, offset);
        }
        Addresses::Near(self.base(anchored.anchor, part), sum)
    }

    /// The low 32 bits of an emitted integer, computed in 32 bits as far as can be.
    fn low_half(&mut self, value: Value, depth: u32) -> Value {
        use Binary::*;
        let Inst { op, ty, args, .. } = self.b.function[value].clone();
        let is_short_shift =
            || self.b.function.constant(args[1]).is_some_and(|by| (0..32).contains(&by));
        let narrow = Type::I32.with_lanes(ty.lanes);
        match op {
            _ if ty.bits() <= 32 || depth == 0 => self.b.resize(value, Type::I32, true),
            Op::Cast(cast @ (Cast::ZeroExtend | Cast::SignExtend)) => {
                self.b.resize(args[0], Type::I32, cast == Cast::SignExtend)
            }
            Op::Binary(Shl) if !is_short_shift() => self.b.resize(value, Type::I32, true),
            Op::Binary(Add | Sub | Mul | And | Or | Xor | Shl) | Op::Splat => {
                let args: Vec<Value> =
                    args.iter().map(|&arg| self.low_half(arg, depth - 1)).collect();
                self.b.op(op, narrow, &args)
            }
            _ => self.b.resize(value, Type::I32, true),
        }
    }

    /// A vector of the addresses `bytes` further on.
    pub(super) fn pointers(&mut self, addresses: Addresses, bytes: i64) -> Value {
        match addresses {
            Addresses::Near(anchor, offsets) => {
                let anchor = self.b.offset_by(anchor, bytes);
                let offsets = self.b.cast(Cast::SignExtend, offsets, Type::I64);
                self.b.offset(anchor, offsets)
            }
            Addresses::Far(pointers) => self.b.offset_by(pointers, bytes),
        }
    }

    /// Each lane's address as a scalar. An inactive lane gets that of an active one, of which there
    /// must be one.
    pub(super) fn lane_addresses(
        &mut self,
        address: Value,
        part: usize,
        active: Option<Value>,
    ) -> Vec<Value> {
        let is_sure = |certainty| match certainty {
            Certainty::Low32 => Anchored::of(self.source, self.shapes, address).is_some(),
            other => other == Certainty::Exact,
        };
        if let Lanes::Pattern(offsets, certainty) = &self.shapes[address].lanes
            && active.is_none()
            && offsets[0] == 0
            && is_sure(*certainty)
        {
            let base = self.base(address, part);
            return offsets.iter().map(|&offset| self.b.offset_by(base, offset)).collect();
        }
        let addresses = self.addresses(address, part);
        let (Addresses::Near(_, mut vector) | Addresses::Far(mut vector)) = addresses;
        if let Some(lanes) = active {
            let first = self.first_lane(active);
            let stand_in = self.b.extract(vector, first);
            let stand_in = self.b.splat(stand_in, self.lanes);
            vector = self.b.select(lanes, vector, stand_in);
        }
        let address = |this: &mut Self, lane| match addresses {
            Addresses::Near(anchor, _) => {
                let offset = this.b.cast(Cast::SignExtend, lane, Type::I64);
                this.b.offset(anchor, offset)
            }
            Addresses::Far(_) => lane,
        };
        self.scalars(vector).into_iter().map(|lane| address(self, lane)).collect()
    }

    /// A vector's lanes, read back from memory: loads are cheaper than extractions.
    fn scalars(&mut self, vector: Value) -> Vec<Value> {
        let element = self.b.ty(vector).element();
        let spill = self.spill();
        self.b.store(spill, vector, 64);
        let read = |lane| {
            let address = self.b.offset_by(spill, i64::from(lane * element.bytes()));
            self.b.op(Op::Load { align: element.bytes(), volatile: true }, element, &[address])
        };
        (0..self.lanes).map(read).collect()
    }

    /// Memory that may be read at any time, and holds nothing for long.
    pub(super) fn spill(&mut self) -> Value {
        self.b.op(Op::Stack(SPILL_BYTES), Type::POINTER, &[])
    }
}
