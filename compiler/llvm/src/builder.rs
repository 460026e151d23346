//! Making instructions at a position in a function.

use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{AtomicOrdering, AtomicRMWBinOp, IntPredicate as Predicate};

use crate::ffi::*;
use crate::handle::{Block, Module, Type, Value};

/// Inserts each instruction after the one before. An operation on constants gives a constant.
pub struct Builder {
    raw: LLVMBuilderRef,
    pub module: Module,
}

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.raw));
    }
}

impl Builder {
    pub fn at_end(block: Block) -> Self {
        let module = block.function().module();
        let raw = llvm!(LLVMCreateBuilderInContext(module.context()));
        llvm!(LLVMPositionBuilderAtEnd(raw, block.0));
        Self { raw, module }
    }

    /// New instructions get the source position of `instruction`.
    pub fn before(instruction: Value) -> Self {
        let builder = Self::at_end(instruction.block());
        llvm!(LLVMPositionBuilderBefore(builder.raw, instruction.0));
        builder
    }

    /// After an instruction that is no terminator, and after any phis that follow it.
    pub fn after(instruction: Value) -> Self {
        let mut following = std::iter::successors(instruction.next(), |at| at.next());
        let next = following.find(|at| !at.is(Opcode::Phi));
        let builder = next.map_or_else(|| Self::at_end(instruction.block()), Self::before);
        llvm!(LLVMSetCurrentDebugLocation2(builder.raw, instruction.location()));
        builder
    }

    /// At the start of a function, after its leading `alloca`s, with no source position.
    pub fn at_start(function: Value) -> Self {
        let entry = function.entry_block();
        let builder = Self::at_end(entry);
        if let Some(first) = entry.instructions().find(|at| !at.is(Opcode::Alloca)) {
            llvm!(LLVMPositionBuilderBeforeInstrAndDbgRecords(builder.raw, first.0));
        }
        llvm!(LLVMSetCurrentDebugLocation2(builder.raw, null_mut()));
        builder
    }

    /// At the end of a new block before `block`, which takes over its predecessors and its leading
    /// `instructions`. Those must include all phis.
    pub fn split_off_start(block: Block, instructions: &[Value]) -> Self {
        let context = block.function().context();
        let start = Block(llvm!(LLVMInsertBasicBlockInContext(context, block.0, UNNAMED)));
        for branch in Value(llvm!(LLVMBasicBlockAsValue(block.0))).users() {
            branch.block().redirect(block, start);
        }
        let builder = Self::at_end(start);
        for instruction in instructions {
            llvm!(LLVMInstructionRemoveFromParent(instruction.0));
            llvm!(LLVMInsertIntoBuilder(builder.raw, instruction.0));
        }
        builder
    }

    /// Adds private memory to the entry block of the function being built.
    pub fn alloca(&self, ty: Type, alignment: u64) -> Value {
        let entry = Block(llvm!(LLVMGetInsertBlock(self.raw))).function().entry_block();
        let top = entry.instructions().next().map_or_else(|| Self::at_end(entry), Self::before);
        llvm!(LLVMSetCurrentDebugLocation2(top.raw, null_mut()));
        let memory = Value(llvm!(LLVMBuildAlloca(top.raw, ty.0, UNNAMED)));
        memory.set_alignment(alignment);
        memory
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.raw, opcode.into(), left.0, right.0, UNNAMED)))
    }

    pub fn add(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Add, left, right)
    }

    pub fn subtract(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Sub, left, right)
    }

    pub fn multiply(&self, left: Value, right: Value) -> Value {
        self.binary(Opcode::Mul, left, right)
    }

    pub fn negate_float(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFNeg(self.raw, value.0, UNNAMED)))
    }

    pub fn compare(&self, predicate: Predicate, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildICmp(self.raw, predicate.into(), left.0, right.0, UNNAMED)))
    }

    /// The bits of `relation`, from the lowest, accept equal, greater, less and unordered operands.
    pub fn compare_floats(&self, relation: u8, left: Value, right: Value) -> Value {
        // SAFETY: LLVM numbers its sixteen predicates in just this way.
        let predicate =
            unsafe { std::mem::transmute::<u32, LLVMRealPredicate>(relation as u32 & 15) };
        Value(llvm!(LLVMBuildFCmp(self.raw, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn equals(&self, value: Value, constant: u64) -> Value {
        self.compare(Predicate::EQ, value, value.ty().constant(constant))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.raw, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.raw, value.0, UNNAMED)))
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildPhi(self.raw, ty.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, ty: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.raw, opcode.into(), value.0, ty.0, UNNAMED)))
    }

    /// Converts among unsigned integers and pointers.
    pub fn convert(&self, value: Value, ty: Type) -> Value {
        match (value.ty().space(), ty.space()) {
            (Some(_), Some(_)) => self.cast(Opcode::AddrSpaceCast, value, ty),
            (Some(_), None) => self.cast(Opcode::PtrToInt, value, ty),
            (None, Some(_)) => self.cast(Opcode::IntToPtr, value, ty),
            (None, None) => Value(llvm!(LLVMBuildIntCast2(self.raw, value.0, ty.0, 0, UNNAMED))),
        }
    }

    /// An unsigned integer or a pointer as 64 bits.
    pub fn word(&self, value: Value) -> Value {
        self.convert(value, self.module.int(64))
    }

    /// A member of a structure, array or vector.
    pub fn extract(&self, whole: Value, index: u32) -> Value {
        match whole.ty().length() {
            Some(_) => self.extract_element(whole, self.module.i32(index)),
            None => Value(llvm!(LLVMBuildExtractValue(self.raw, whole.0, index, UNNAMED))),
        }
    }

    pub fn extract_element(&self, vector: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.raw, vector.0, index.0, UNNAMED)))
    }

    pub fn insert_element(&self, vector: Value, element: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildInsertElement(self.raw, vector.0, element.0, index.0, UNNAMED)))
    }

    /// Picks elements from `left` followed by `right`. The index `u32::MAX` gives poison.
    pub fn shuffle(&self, left: Value, right: Value, indices: impl Iterator<Item = u32>) -> Value {
        let int = self.module.int(32);
        let pick = |index| if index == u32::MAX { int.poison() } else { self.module.i32(index) };
        let mask = Value::constant_vector(&indices.map(pick).collect::<Vec<_>>());
        Value(llvm!(LLVMBuildShuffleVector(self.raw, left.0, right.0, mask.0, UNNAMED)))
    }

    /// A structure, array or vector.
    pub fn aggregate(&self, ty: Type, members: &[Value]) -> Value {
        (0..).zip(members).fold(ty.poison(), |whole, (index, &member)| match ty.length() {
            Some(_) => self.insert_element(whole, member, self.module.i32(index)),
            None => Value(llvm!(LLVMBuildInsertValue(self.raw, whole.0, member.0, index, UNNAMED))),
        })
    }

    /// A `getelementptr` that may leave its object.
    pub fn gep(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        let count = indices.len() as u32;
        Value(llvm!(LLVMBuildGEP2(self.raw, ty.0, pointer.0, array(indices), count, UNNAMED)))
    }

    /// Repeats a `getelementptr`, with its flags, on another pointer.
    pub fn rebase_gep(&self, gep: Value, pointer: Value) -> Value {
        let indices: Vec<_> = gep.operands().skip(1).collect();
        let (ty, flags) = (gep.gep_type().0, llvm!(LLVMGEPGetNoWrapFlags(gep.0)));
        let (raw, start, count) = (self.raw, array(&indices), indices.len() as u32);
        Value(llvm!(LLVMBuildGEPWithNoWrapFlags(raw, ty, pointer.0, start, count, UNNAMED, flags)))
    }

    /// The address `bytes` further on.
    pub fn offset(&self, pointer: Value, bytes: u64) -> Value {
        match bytes {
            0 => pointer,
            _ => self.gep(self.module.int(8), pointer, &[self.module.i64(bytes)]),
        }
    }

    /// The first address from `pointer` on that is a multiple of `alignment`, a power of two.
    pub fn align_up(&self, pointer: Value, alignment: u64) -> Value {
        let negated = self.subtract(self.module.i64(0), self.word(pointer));
        let padding = self.binary(Opcode::And, negated, self.module.i64(alignment - 1));
        self.gep(self.module.int(8), pointer, &[padding])
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildLoad2(self.raw, ty.0, pointer.0, UNNAMED)))
    }

    /// Loads a field of a structure that does not change while the code runs.
    pub fn field(&self, ty: Type, structure: Value, offset: usize) -> Value {
        let value = self.load(ty, self.offset(structure, offset as u64));
        value.set_metadata("invariant.load", Some(self.module.node(&[])));
        value
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildStore(self.raw, value.0, pointer.0)))
    }

    pub fn atomic(&self, op: AtomicRMWBinOp, at: Value, by: Value, order: AtomicOrdering) -> Value {
        Value(llvm!(LLVMBuildAtomicRMW(self.raw, op.into(), at.0, by.0, order.into(), 0)))
    }

    pub fn fence(&self, order: AtomicOrdering) -> Value {
        Value(llvm!(LLVMBuildFence(self.raw, order.into(), 0, UNNAMED)))
    }

    /// Keeps the optimiser from moving accesses across it, and costs no instruction.
    pub fn compiler_fence(&self) -> Value {
        let order = AtomicOrdering::SequentiallyConsistent.into();
        Value(llvm!(LLVMBuildFence(self.raw, order, 1, UNNAMED)))
    }

    pub fn copy(&self, to: Value, from: Value, size: u64, alignment: u64) {
        let (size, alignment) = (self.module.i64(size), alignment as u32);
        llvm!(LLVMBuildMemCpy(self.raw, to.0, alignment, from.0, alignment, size.0));
    }

    pub fn clear(&self, memory: Value, size: Value) {
        self.fill(memory, self.module.int(8).zero(), size);
    }

    pub fn fill(&self, memory: Value, byte: Value, size: Value) {
        llvm!(LLVMBuildMemSet(self.raw, memory.0, byte.0, size.0, 1));
    }

    /// The address of a new C string.
    pub fn string(&self, text: &str) -> Value {
        let text = std::ffi::CString::new(text).unwrap_or_default();
        Value(llvm!(LLVMBuildGlobalString(self.raw, text.as_ptr(), UNNAMED)))
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let call = self.call_pointer(function.value_type().result(), function, arguments);
        llvm!(LLVMSetInstructionCallConv(call.0, LLVMGetFunctionCallConv(function.0)));
        call
    }

    /// Calls the function with this name, which is declared if there is none.
    pub fn call_named(&self, name: &str, result: Type, arguments: &[Value]) -> Value {
        self.call(self.module.declare(name, signature(result, arguments)), arguments)
    }

    /// Calls the overload of an intrinsic for these types.
    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        let (module, count) = (self.module.0, overloads.len());
        let function = llvm!(LLVMGetIntrinsicDeclaration(module, id, array(overloads), count));
        self.call(Value(function), arguments)
    }

    pub fn call_pointer(&self, result: Type, target: Value, arguments: &[Value]) -> Value {
        let ty = signature(result, arguments);
        let (start, count) = (array(arguments), arguments.len() as u32);
        Value(llvm!(LLVMBuildCall2(self.raw, ty.0, target.0, start, count, UNNAMED)))
    }

    /// Inline assembly whose only effect is its result.
    pub fn assembly(
        &self,
        text: &str,
        constraints: &str,
        result: Type,
        arguments: &[Value],
    ) -> Value {
        let target = Value(llvm!(LLVMGetInlineAsm(
            signature(result, arguments).0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            0,
            0,
            llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0
        )));
        self.call_pointer(result, target, arguments)
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        llvm!(LLVMBuildCondBr(self.raw, condition.0, then.0, otherwise.0));
    }

    pub fn jump(&self, to: Block) {
        llvm!(LLVMBuildBr(self.raw, to.0));
    }

    /// A branch that no pass removes, although it takes no instruction.
    pub fn opaque_jump(&self, to: Block) {
        llvm!(clutch_opaque_jump(self.raw, to.0));
    }

    /// A copy of an instruction, with `operands` in the place of its first ones.
    pub fn duplicate(&self, instruction: Value, operands: &[Value]) -> Value {
        let copy = Value(llvm!(LLVMInstructionClone(instruction.0)));
        operands.iter().enumerate().for_each(|(index, &operand)| copy.set_operand(index, operand));
        llvm!(LLVMInsertIntoBuilder(self.raw, copy.0));
        copy
    }

    /// Returns `result`, or nothing if it is `None` or void.
    pub fn ret(&self, result: Option<Value>) {
        match result.filter(|value| !value.ty().is_void()) {
            Some(value) => llvm!(LLVMBuildRet(self.raw, value.0)),
            None => llvm!(LLVMBuildRetVoid(self.raw)),
        };
    }
}

fn signature(result: Type, arguments: &[Value]) -> Type {
    result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>())
}
