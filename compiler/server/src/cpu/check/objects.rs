//! Follows each pointer to the object that it may reach.

use std::collections::HashMap;
use std::mem::offset_of;

use clutch_llvm::{Builder, Opcode, Predicate, Value, space};
use clutch_protocol::launch::check::{Call, Extent, UNKNOWN_OBJECT};
use clutch_protocol::launch::{ArgumentKind, Worker};

use crate::cpu::memory::escapes;
use crate::prepare::symbols::{is_from_source, source_name};
use crate::prepare::{Item, Parameter};

/// No process maps addresses below this.
const NULL_PAGE: u64 = 4096;

/// An object as words, which may be known only when the kernel runs.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: Value,
    pub size: Value,
    pub read_only: Value,
    /// Whether the driver is to hear of each access.
    pub watched: Value,
    pub is_global: Value,
    /// 0, or for a private variable the address of a byte that says whether its life has ended. From
    /// [`Objects::BITS_OFFSET`] on, a bit for each of its own says whether that is not initialised.
    pub bits: Value,
    /// Not 0 if the pointer has outlived its variable, which may have begun anew since.
    pub is_stale: Value,
    /// An index in the names that [`Objects::finish`] returns.
    pub name: Value,
}

impl Bounds {
    fn from_words(
        [start, size, read_only, watched, is_global, bits, is_stale, name]: [Value; 8],
    ) -> Self {
        Self { start, size, read_only, watched, is_global, bits, is_stale, name }
    }

    fn words(self) -> [Value; 8] {
        [
            self.start,
            self.size,
            self.read_only,
            self.watched,
            self.is_global,
            self.bits,
            self.is_stale,
            self.name,
        ]
    }

    fn select(builder: &Builder, condition: Value, then: Self, otherwise: Self) -> Self {
        let (then, otherwise) = (then.words(), otherwise.words());
        Self::from_words(std::array::from_fn(|at| {
            builder.select(condition, then[at], otherwise[at])
        }))
    }
}

pub struct Objects {
    names: Vec<String>,
    /// The bounds of objects, and of the pointers that have been asked about.
    bounds: HashMap<Value, Bounds>,
    /// The objects that a pointer read from memory may lead to.
    escaped: Vec<Bounds>,
    /// All memory but the lowest addresses.
    unknown: Bounds,
    unfinished_phis: Vec<Value>,
    /// The memory of each private variable's [`Bounds::bits`].
    private_bits: HashMap<Value, Value>,
}

impl Objects {
    pub const BITS_OFFSET: u64 = 16;

    pub fn of(item: &Item, follows_values: bool) -> Self {
        let variables: Vec<_> = item.function.allocas().into_iter().map(set_apart).collect();
        let (module, builder) = (item.module(), Builder::at_start(item.function));
        let mut objects = Self {
            names: vec![UNKNOWN_OBJECT.into()],
            bounds: HashMap::new(),
            escaped: Vec::new(),
            unknown: Bounds::from_words(
                [NULL_PAGE, 1 << 63, 0, 1, 0, 0, 0, 0].map(|word| module.i64(word)),
            ),
            private_bits: HashMap::new(),
            unfinished_phis: Vec::new(),
        };

        let (pointer, word) = (module.pointer(space::CONSTANT), module.int(64));
        let extents = builder.field(pointer, item.context(), offset_of!(Worker, extents));
        for (index, (parameter, value)) in item.values().enumerate() {
            let kind = item.arguments.get(index).map(|argument| argument.kind);
            match (parameter, kind) {
                (
                    Parameter::Argument { name, .. },
                    Some(ArgumentKind::Buffer | ArgumentKind::Local),
                ) => {
                    let field = |at| builder.field(word, extents, index * size_of::<Extent>() + at);
                    let (escapes, before) = (escapes(value), field(offset_of!(Extent, before)));
                    let start = builder.subtract(builder.word(value), before);
                    let size = builder.add(before, field(offset_of!(Extent, size)));
                    let read_only = field(offset_of!(Extent, read_only));
                    let watched = field(offset_of!(Extent, watched));
                    let is_global = module.i64((value.ty().space() != Some(space::LOCAL)).into());
                    let name =
                        if name.is_empty() { index.to_string() } else { format!("'{name}'") };
                    let words = [start, size, read_only, watched, is_global, module.i64(0)];
                    objects.add(value, format!("argument {name}"), words, escapes);
                }
                (Parameter::Local { name, size, .. }, _) => {
                    objects.add_fixed(&builder, value, format!("local variable '{name}'"), *size);
                }
                _ => {}
            }
        }
        for (address, name, size) in item.variable_addresses() {
            objects.add_fixed(
                &Builder::after(address),
                address,
                format!("variable '{name}'"),
                size,
            );
        }
        let is_constant = |at: &Value| is_from_source(*at) && !at.is_declaration();
        for constant in module.variables().into_iter().filter(is_constant) {
            let name = format!("constant '{}'", source_name(constant));
            objects.add_fixed(&builder, constant, name, module.extent_of(constant).0);
        }
        for (memory, size) in variables {
            let kept = Self::BITS_OFFSET + if follows_values { size } else { 0 };
            let bits = builder.alloca(module.int(8).array(kept), Self::BITS_OFFSET);
            if !memory.users().into_iter().any(|user| user.calls("llvm.lifetime.start")) {
                Self::begin_life(&builder, memory, module.i64(size), bits, follows_values);
            } else {
                builder.store(module.int(8).zero(), bits);
            }
            objects.private_bits.insert(memory, bits);
            let (escapes, zero) = (escapes(memory), module.i64(0));
            let words =
                [builder.word(memory), module.i64(size), zero, zero, zero, builder.word(bits)];
            objects.add(memory, private_name(memory), words, escapes);
        }
        objects
    }

    /// Starts a private variable with zeros, so that each work-item finds the same, and none of
    /// them initialised.
    pub fn begin_life(
        builder: &Builder,
        memory: Value,
        size: Value,
        bits: Value,
        follows_values: bool,
    ) {
        let byte = builder.module.int(8);
        builder.store(byte.zero(), bits);
        builder.clear(memory, size);
        if follows_values {
            builder.fill(builder.offset(bits, Self::BITS_OFFSET), byte.with_bits(-1), size);
        }
    }

    pub fn bits_of(&self, variable: Value) -> Option<Value> {
        self.private_bits.get(&variable).copied()
    }

    /// Gives a number to a variable that is in a register, by its first value.
    pub fn name_variable(&mut self, unset: Value) -> Value {
        self.number(private_name(unset), self.unknown.name)
    }

    fn number(&mut self, name: String, like: Value) -> Value {
        self.names.push(name);
        like.ty().constant(Call::MOST.min(self.names.len() as u64 - 1))
    }

    /// Adds an object of a known size. The variables that are still in the module are read-only.
    fn add_fixed(&mut self, builder: &Builder, object: Value, name: String, size: u64) {
        let (escapes, is_constant) = (escapes(object), object.is_variable());
        let is_global = object.ty().space() != Some(space::LOCAL);
        let words = [size, is_constant.into(), (!is_constant).into(), is_global.into(), 0];
        let [size, read_only, watched, is_global, bits] = words.map(|it| builder.module.i64(it));
        self.add(
            object,
            name,
            [builder.word(object), size, read_only, watched, is_global, bits],
            escapes,
        );
    }

    fn add(&mut self, object: Value, name: String, words: [Value; 6], escapes: bool) {
        let [start, size, read_only, watched, is_global, bits] = words;
        let bounds = Bounds {
            start,
            size,
            read_only,
            watched,
            is_global,
            bits,
            is_stale: size.ty().zero(),
            name: self.number(name, size),
        };
        self.bounds.insert(object, bounds);
        self.escaped.extend(escapes.then_some(bounds));
    }

    /// Undoes steps and casts until an object, a choice or a pointer from elsewhere is left.
    pub fn root(&self, pointer: Value) -> Value {
        let earlier = |at: &Value| at.pointer_source().filter(|_| !self.bounds.contains_key(at));
        std::iter::successors(Some(pointer), earlier).last().unwrap_or(pointer)
    }

    /// `None` for the implementation's own memory.
    pub fn bounds_of(&mut self, pointer: Value) -> Option<Bounds> {
        let root = self.root(pointer);
        if let Some(&known) = self.bounds.get(&root) {
            return Some(known);
        }
        let bounds = match root.opcode() {
            _ if root.is_constant() && !root.is_variable() => self.unknown,
            _ if !root.is_instruction() => return None,
            Some(Opcode::Phi) => {
                self.unfinished_phis.push(root);
                let builder = Builder::before(root);
                Bounds::from_words([(); 8].map(|()| builder.phi(builder.module.int(64))))
            }
            Some(Opcode::Select) => {
                let [then, otherwise] =
                    [1, 2].map(|at| self.bounds_of(root.operand(at)).unwrap_or(self.unknown));
                Bounds::select(&Builder::before(root), root.operand(0), then, otherwise)
            }
            _ => self.look_up(root),
        };
        self.bounds.insert(root, bounds);
        Some(bounds)
    }

    /// The object that a pointer lies in or just after, if there is exactly one.
    fn look_up(&self, pointer: Value) -> Bounds {
        let builder = Builder::after(pointer);
        let (address, mut found, mut count) =
            (builder.word(pointer), self.unknown, builder.module.i64(0));
        for &object in &self.escaped {
            let offset = builder.subtract(address, object.start);
            let is_inside = builder.compare(Predicate::ULE, offset, object.size);
            found = Bounds::select(&builder, is_inside, object, found);
            count = builder.add(count, builder.word(is_inside));
        }
        Bounds::select(&builder, builder.equals(count, 1), found, self.unknown)
    }

    /// Completes the phis that [`Objects::bounds_of`] made, and returns the objects' names.
    pub fn finish(mut self) -> Vec<String> {
        // Two edges from one block must bring one value.
        let mut ended = HashMap::new();
        while let Some(phi) = self.unfinished_phis.pop() {
            for (pointer, from) in phi.incoming() {
                let mut bounds = self.bounds_of(pointer).unwrap_or(self.unknown);
                if let Some(bits) = self.bits_of(self.root(pointer)) {
                    let load = || {
                        let builder = Builder::before(from.terminator());
                        builder.word(builder.load(builder.module.int(8), bits))
                    };
                    bounds.is_stale = *ended.entry((from, bits)).or_insert_with(load);
                }
                for (twin, word) in self.bounds[&phi].words().into_iter().zip(bounds.words()) {
                    twin.add_incoming(word, from);
                }
            }
        }
        self.names
    }
}

fn private_name(variable: Value) -> String {
    // Inlining appends to a name, after a dot.
    match variable.name().split('.').next() {
        None | Some("") => "private memory".into(),
        Some(name) => format!("private variable '{name}'"),
    }
}

/// Gives a variable and its size. One whose address may be kept gets a byte more, so that the
/// address of its end is not another's start.
fn set_apart(variable: Value) -> (Value, u64) {
    let builder = Builder::at_start(variable.block().function());
    let ((size, alignment), name) = (builder.module.extent_of(variable), variable.name());
    let room = size + u64::from(escapes(variable));
    let roomy = builder.alloca(builder.module.int(8).array(room), alignment);
    variable.replace(roomy);
    roomy.set_name(&format!("{name}."));
    (roomy, size)
}
