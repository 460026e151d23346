//! Reading and changing instructions.

use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{AtomicOrdering, AtomicRMWBinOp, FloatPredicate, IntPredicate};

use crate::ffi::*;
use crate::handle::{Block, Type, Value};

/// The bits of [`Value::fast_math_flags`].
pub mod fast_math {
    pub use llvm_sys::{
        LLVMFastMathAll as ALL, LLVMFastMathAllowContract as CONTRACT,
        LLVMFastMathNoInfs as NO_INFS, LLVMFastMathNoNaNs as NO_NANS,
        LLVMFastMathNoSignedZeros as NO_SIGNED_ZEROS,
    };
}

/// A promise that an instruction makes. Its result is poison where the promise is broken.
#[derive(Clone, Copy)]
pub enum Flag {
    NoSignedWrap,
    NoUnsignedWrap,
    InBounds,
    NonNegative,
    Disjoint,
}

type Getter = unsafe extern "C" fn(LLVMValueRef) -> LLVMBool;
type Setter = unsafe extern "C" fn(LLVMValueRef, LLVMBool);

impl Flag {
    /// `None` if the value cannot have this flag.
    fn accessors(self, value: Value) -> Option<(Getter, Setter)> {
        use Opcode::*;
        Some(match (self, value.opcode()?) {
            (Self::InBounds, GetElementPtr) => (LLVMIsInBounds, LLVMSetIsInBounds),
            _ if !value.is_instruction() => return None,
            (Self::NoSignedWrap, Add | Sub | Mul | Shl) => (LLVMGetNSW, LLVMSetNSW),
            (Self::NoUnsignedWrap, Add | Sub | Mul | Shl) => (LLVMGetNUW, LLVMSetNUW),
            (Self::NonNegative, ZExt | UIToFP) => (LLVMGetNNeg, LLVMSetNNeg),
            (Self::Disjoint, Or) => (LLVMGetIsDisjoint, LLVMSetIsDisjoint),
            _ => return None,
        })
    }
}

impl Value {
    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Value> {
        Value::optional(llvm!(LLVMGetNextInstruction(self.0)))
    }

    /// The function that a direct call calls.
    pub fn callee(self) -> Option<Value> {
        let called = self.is(Opcode::Call).then(|| Value(llvm!(LLVMGetCalledValue(self.0))))?;
        called.is_function().then_some(called)
    }

    pub fn is_assembly(self) -> bool {
        let called = || llvm!(LLVMGetCalledValue(self.0));
        self.is(Opcode::Call) && !llvm!(LLVMIsAInlineAsm(called())).is_null()
    }

    /// Whether this is a call of a function whose name starts with `prefix`.
    pub fn calls(self, prefix: &str) -> bool {
        self.callee().is_some_and(|callee| callee.name().starts_with(prefix))
    }

    /// The type that a call takes its function to have.
    pub fn called_type(self) -> Type {
        Type(llvm!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Value> {
        self.operands().take(llvm!(LLVMGetNumArgOperands(self.0)) as usize).collect()
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let block = |index| Block(llvm!(LLVMGetIncomingBlock(self.0, index)));
        self.operands().zip((0..).map(block)).collect()
    }

    /// The value that a phi takes when control comes from `block`.
    pub fn incoming_from(self, block: Block) -> Option<Value> {
        self.incoming().into_iter().find(|edge| edge.1 == block).map(|edge| edge.0)
    }

    pub fn add_incoming(self, mut value: Value, mut from: Block) {
        llvm!(LLVMAddIncoming(self.0, &mut value.0, &mut from.0, 1));
    }

    /// The cases of a `switch`, without its default.
    pub fn cases(self) -> impl Iterator<Item = (Value, Block)> {
        let value = move |index| Value(llvm!(LLVMGetSwitchCaseValue(self.0, index)));
        self.block().successors().zip(0..).skip(1).map(move |(to, index)| (value(index), to))
    }

    /// Of `icmp`.
    pub fn predicate(self) -> IntPredicate {
        llvm!(LLVMGetICmpPredicate(self.0)).into()
    }

    /// Of `fcmp`, as [`Builder::compare_floats`](crate::Builder::compare_floats) takes it.
    pub fn float_relation(self) -> u8 {
        llvm!(LLVMGetFCmpPredicate(self.0)) as u8
    }

    /// An operation as textual IR spells it, such as `udiv` or `icmp slt`.
    pub fn mnemonic(self) -> Option<String> {
        let relation = || FloatPredicate::from(llvm!(LLVMGetFCmpPredicate(self.0)));
        let name = match self.opcode()? {
            Opcode::ICmp => format!("icmp {:?}", self.predicate()),
            Opcode::FCmp => format!("fcmp {:?}", relation()),
            opcode => format!("{opcode:?}"),
        };
        Some(name.to_lowercase())
    }

    /// Of `extractvalue` or `insertvalue`.
    pub fn indices(self) -> Vec<u32> {
        let (start, count) = (llvm!(LLVMGetIndices(self.0)), llvm!(LLVMGetNumIndices(self.0)));
        // SAFETY: LLVM has just given both, and such an instruction has at least one index.
        unsafe { std::slice::from_raw_parts(start, count as usize) }.to_vec()
    }

    /// Of `shufflevector`. An element that is poison is `u32::MAX`.
    pub fn mask(self) -> Vec<u32> {
        let count = llvm!(LLVMGetNumMaskElements(self.0));
        (0..count).map(|index| llvm!(LLVMGetMaskValue(self.0, index)) as u32).collect()
    }

    pub fn is_atomic(self) -> bool {
        llvm!(LLVMIsAtomic(self.0)) != 0
    }

    /// The operation, if this is an `atomicrmw`.
    pub fn atomic_operation(self) -> Option<AtomicRMWBinOp> {
        self.is(Opcode::AtomicRMW).then(|| llvm!(LLVMGetAtomicRMWBinOp(self.0)).into())
    }

    /// Of an atomic access or a fence. That of a `cmpxchg` is for its success.
    pub fn ordering(self) -> AtomicOrdering {
        match self.is(Opcode::AtomicCmpXchg) {
            true => llvm!(LLVMGetCmpXchgSuccessOrdering(self.0)).into(),
            false => llvm!(LLVMGetOrdering(self.0)).into(),
        }
    }

    /// Whether an `atomicrmw` orders no other access.
    pub fn is_relaxed(self) -> bool {
        self.ordering() == AtomicOrdering::Monotonic
    }

    /// Makes an `atomicrmw` or a `cmpxchg` order all other accesses, and leaves anything else.
    pub fn order_fully(self) {
        let order = AtomicOrdering::SequentiallyConsistent.into();
        if self.is(Opcode::AtomicRMW) {
            llvm!(LLVMSetOrdering(self.0, order));
        } else if self.is(Opcode::AtomicCmpXchg) {
            llvm!(LLVMSetCmpXchgSuccessOrdering(self.0, order));
            llvm!(LLVMSetCmpXchgFailureOrdering(self.0, order));
        }
    }

    /// Sets the synchronisation scope of an atomic instruction.
    pub fn set_scope(self, name: &str) {
        let scope = llvm!(LLVMGetSyncScopeID(self.context(), name.as_ptr().cast(), name.len()));
        llvm!(LLVMSetAtomicSyncScopeID(self.0, scope));
    }

    /// Of a load or store.
    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.0)) != 0
    }

    /// The type that a `getelementptr` steps over.
    pub fn gep_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    pub fn set_volatile(self, volatile: bool) {
        llvm!(LLVMSetVolatile(self.0, volatile.into()));
    }

    pub fn has(self, flag: Flag) -> bool {
        flag.accessors(self).is_some_and(|(get, _)| llvm!(get(self.0)) != 0)
    }

    /// Does nothing unless this is an instruction that can have the flag.
    pub fn set(self, flag: Flag, on: bool) {
        if let Some((_, set)) = flag.accessors(self).filter(|_| self.is_instruction()) {
            llvm!(set(self.0, on.into()));
        }
    }

    /// Lets a `getelementptr` leave its object.
    pub fn allow_wrapping(self) {
        llvm!(LLVMGEPSetNoWrapFlags(self.0, 0));
    }

    /// `None` unless the instruction can have such flags.
    pub fn fast_math_flags(self) -> Option<u32> {
        (llvm!(LLVMCanValueUseFastMathFlags(self.0)) != 0)
            .then(|| llvm!(LLVMGetFastMathFlags(self.0)))
    }

    pub fn set_fast_math_flags(self, flags: u32) {
        llvm!(clutch_clear_fast_math(self.0));
        llvm!(LLVMSetFastMathFlags(self.0, flags));
    }

    pub fn metadata(self, kind: &str) -> Option<Value> {
        Value::optional(llvm!(LLVMGetMetadata(self.0, self.metadata_kind(kind))))
    }

    pub fn set_metadata(self, kind: &str, node: Option<Value>) {
        let node = node.map_or(null_mut(), |node| node.0);
        llvm!(LLVMSetMetadata(self.0, self.metadata_kind(kind), node));
    }

    pub(crate) fn location(self) -> LLVMMetadataRef {
        llvm!(LLVMInstructionGetDebugLoc(self.0))
    }

    /// The line in the source, or 0 if that is not known.
    pub fn line(self) -> u32 {
        llvm!(LLVMGetDebugLocLine(self.0))
    }

    pub fn column(self) -> u32 {
        llvm!(LLVMGetDebugLocColumn(self.0))
    }

    pub fn file(self) -> String {
        let mut length = 0;
        text(llvm!(LLVMGetDebugLocFilename(self.0, &mut length)), length as usize)
    }

    /// Tells debuggers, before this instruction, that `slot` points to a variable like the global
    /// one of `description`. It does nothing in a function that has no debug information.
    pub fn declare_pointee(self, slot: Value, description: Value) {
        llvm!(clutch_declare_pointee(self.0, slot.0, description.0));
    }
}
