//! Small questions about IR that inkwell does not answer.

use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::Module;
use inkwell::support::LLVMString;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::transforms::pass_builder::*;
use std::ffi::{CStr, c_char, c_void};
use std::iter::successors;
use std::marker::PhantomData;

/// LLVM's number for the `spir_kernel` calling convention.
pub const KERNEL_CONVENTION: u32 = 76;

pub fn is_defined(function: FunctionValue) -> bool {
    !function.as_global_value().is_declaration()
}

pub fn is_kernel(function: FunctionValue) -> bool {
    function.get_call_conventions() == KERNEL_CONVENTION
}

/// # Safety
/// `start` is null or points to `length` bytes.
unsafe fn text(start: *const c_char, length: usize) -> String {
    if start.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(start.cast(), length) })
        .into_owned()
}

/// Any value of a live module. Inkwell's own types cannot hold those of OpenCL's opaque types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'ctx>(LLVMValueRef, PhantomData<&'ctx Context>);

macro_rules! tests {
    ($($name:ident = $function:ident,)*) => {$(
        pub fn $name(self) -> bool {
            // SAFETY: the value is live.
            !unsafe { $function(self.0) }.is_null()
        }
    )*};
}

impl<'ctx> Value<'ctx> {
    pub fn of(value: impl AsValueRef + 'ctx) -> Self {
        Self(value.as_value_ref(), PhantomData)
    }

    fn unless_null(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw, PhantomData))
    }

    pub fn raw(self) -> LLVMValueRef {
        self.0
    }

    tests! {
        is_alloca = LLVMIsAAllocaInst,
        is_call = LLVMIsACallInst,
        is_constant = LLVMIsAConstant,
        is_function = LLVMIsAFunction,
        is_instruction = LLVMIsAInstruction,
        is_integer_constant = LLVMIsAConstantInt,
        is_node = LLVMIsAMDNode,
        is_user = LLVMIsAUser,
        is_variable = LLVMIsAGlobalVariable,
    }

    pub fn name(self) -> String {
        let mut length = 0;
        // SAFETY: the value is live, and LLVM gives the length of what it returns.
        unsafe { text(LLVMGetValueName2(self.0, &mut length), length) }
    }

    /// Of an instruction, a constant, a variable (its initialiser) or a metadata node.
    pub fn operands(self) -> impl Iterator<Item = Self> {
        // SAFETY: the value is of a kind that has operands, and the indices are in range.
        unsafe {
            let count =
                if self.is_user() || self.is_node() { LLVMGetNumOperands(self.0) } else { 0 };
            (0..count as u32)
                .filter_map(move |index| Self::unless_null(LLVMGetOperand(self.0, index)))
        }
    }

    pub fn users(self) -> Vec<Self> {
        // SAFETY: the value is live, and its uses do not change meanwhile.
        unsafe {
            let present = |usage: LLVMUseRef| (!usage.is_null()).then_some(usage);
            successors(present(LLVMGetFirstUse(self.0)), |&usage| present(LLVMGetNextUse(usage)))
                .filter_map(|usage| Self::unless_null(LLVMGetUser(usage)))
                .collect()
        }
    }

    /// The instructions that call this value.
    pub fn calls(self) -> Vec<Self> {
        let mut users = self.users();
        users.retain(|user| user.is_call() && user.operands().last() == Some(self));
        users
    }

    /// Of a function; nothing for any other value.
    pub fn instructions(self) -> Vec<Self> {
        let mut instructions = Vec::new();
        // SAFETY: the value is a function, which does not change meanwhile.
        unsafe {
            let mut block = if self.is_function() {
                LLVMGetFirstBasicBlock(self.0)
            } else {
                std::ptr::null_mut()
            };
            while !block.is_null() {
                let first = Self::unless_null(LLVMGetFirstInstruction(block));
                instructions.extend(successors(first, |at| {
                    Self::unless_null(LLVMGetNextInstruction(at.0))
                }));
                block = LLVMGetNextBasicBlock(block);
            }
        }
        instructions
    }

    /// The operands of the node of this kind that is attached to a function or variable.
    pub fn attachment(self, kind: &str) -> Option<Vec<Self>> {
        if !(self.is_function() || self.is_variable()) {
            return None;
        }
        // SAFETY: the value is a global, and the entries are read before they are disposed of.
        unsafe {
            let context = LLVMGetTypeContext(LLVMTypeOf(self.0));
            let wanted = LLVMGetMDKindIDInContext(context, kind.as_ptr().cast(), kind.len() as u32);
            let mut count = 0;
            let entries = LLVMGlobalCopyAllMetadata(self.0, &mut count);
            let index = (0..count as u32)
                .find(|&index| LLVMValueMetadataEntriesGetKind(entries, index) == wanted);
            let node = index.map(|index| {
                LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, index))
            });
            LLVMDisposeValueMetadataEntries(entries);
            Some(Self::unless_null(node?)?.operands().collect())
        }
    }

    /// Of a metadata string; empty for any other value.
    pub fn string(self) -> String {
        let mut length = 0;
        // SAFETY: the value is live, and LLVM gives the length of what it returns.
        unsafe { text(LLVMGetMDString(self.0, &mut length), length as usize) }
    }

    pub fn integer(self) -> Option<u64> {
        // SAFETY: the value is an integer constant.
        self.is_integer_constant().then(|| unsafe { LLVMConstIntGetZExtValue(self.0) })
    }

    /// `FILE:LINE:COLUMN` of an instruction.
    pub fn position(self) -> Option<String> {
        if !self.is_instruction() {
            return None;
        }
        let mut length = 0;
        // SAFETY: the value is an instruction, and LLVM gives the length of what it returns.
        unsafe {
            let file = text(LLVMGetDebugLocFilename(self.0, &mut length), length as usize);
            let (line, column) = (LLVMGetDebugLocLine(self.0), LLVMGetDebugLocColumn(self.0));
            (line > 0).then(|| format!("{file}:{line}:{column}"))
        }
    }
}

/// Runs `work` and returns the errors that LLVM reported meanwhile. Unheard, one ends the process.
pub fn collect_errors<T>(context: &Context, work: impl FnOnce() -> T) -> (T, Vec<String>) {
    extern "C" fn record(diagnostic: LLVMDiagnosticInfoRef, errors: *mut c_void) {
        // SAFETY: `errors` is the vector below, and the description is ours to dispose of.
        unsafe {
            if LLVMGetDiagInfoSeverity(diagnostic) == llvm_sys::LLVMDiagnosticSeverity::LLVMDSError
            {
                let description = LLVMGetDiagInfoDescription(diagnostic);
                (*errors.cast::<Vec<String>>())
                    .push(CStr::from_ptr(description).to_string_lossy().into_owned());
                LLVMDisposeMessage(description);
            }
        }
    }
    let mut errors = Vec::new();
    // SAFETY: the handler is removed before the vector moves.
    let result = unsafe {
        LLVMContextSetDiagnosticHandler(context.raw(), Some(record), (&raw mut errors).cast());
        let result = work();
        LLVMContextSetDiagnosticHandler(context.raw(), None, std::ptr::null_mut());
        result
    };
    (result, errors)
}

pub fn read_bitcode<'ctx>(context: &'ctx Context, bitcode: &[u8]) -> Result<Module<'ctx>, String> {
    // SAFETY: the buffer is disposed of while `bitcode` lives, and a parsed module does not need it.
    let (module, errors) = collect_errors(context, || unsafe {
        let buffer = LLVMCreateMemoryBufferWithMemoryRange(
            bitcode.as_ptr().cast(),
            bitcode.len(),
            c"program".as_ptr(),
            0,
        );
        let mut module = std::ptr::null_mut();
        let failed =
            llvm_sys::bit_reader::LLVMParseBitcodeInContext2(context.raw(), buffer, &mut module);
        LLVMDisposeMemoryBuffer(buffer);
        (failed == 0).then(|| Module::new(module))
    });
    module.ok_or_else(|| format!("the program's IR cannot be read: {}", errors.join("; ")))
}

/// Copies and disposes of a buffer.
///
/// # Safety
/// The buffer is the caller's.
pub unsafe fn take_buffer(buffer: LLVMMemoryBufferRef) -> Vec<u8> {
    // SAFETY: the start and size are the buffer's own.
    unsafe {
        let bytes = std::slice::from_raw_parts(
            LLVMGetBufferStart(buffer).cast(),
            LLVMGetBufferSize(buffer),
        )
        .to_vec();
        LLVMDisposeMemoryBuffer(buffer);
        bytes
    }
}

pub fn write_bitcode(module: &Module) -> Vec<u8> {
    // SAFETY: the module is live, and the new buffer is ours.
    unsafe {
        take_buffer(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(module.as_mut_ptr()))
    }
}

/// Parses and verifies LLVM's text.
pub fn parse<'ctx>(context: &'ctx Context, text: &str) -> Result<Module<'ctx>, String> {
    let terminated = [text.as_bytes(), b"\0"].concat();
    let buffer = MemoryBuffer::create_from_memory_range_copy(&terminated, "IR");
    let brief = |error: LLVMString| {
        let lines: Vec<_> = error
            .to_string()
            .lines()
            .take(2)
            .map(|line| line.chars().take(300).collect::<String>())
            .collect();
        let lines = lines.join("\n");
        lines.split_once("error: ").map_or(lines.as_str(), |(_, cause)| cause).to_owned()
    };
    let module = context.create_module_from_ir(buffer).map_err(brief)?;
    module.verify().map_err(brief)?;
    Ok(module)
}

/// The text of the constant that a function `@f` of one block computes, without its type.
pub fn returned_constant(context: &Context, text: &str) -> Result<String, String> {
    let module = parse(context, text)?;
    // SAFETY: the module is live, the pass needs no target, and the strings are ours to dispose of.
    unsafe {
        let options = LLVMCreatePassBuilderOptions();
        LLVMRunPasses(module.as_mut_ptr(), c"instsimplify".as_ptr(), std::ptr::null_mut(), options);
        LLVMDisposePassBuilderOptions(options);
        let last =
            module.get_function("f").and_then(|function| Value::of(function).instructions().pop());
        let returned =
            last.and_then(|last| last.operands().next()).filter(|value| value.is_constant());
        let returned = returned.ok_or("the result is not a constant")?.raw();
        let [typed, of] =
            [LLVMPrintValueToString(returned), LLVMPrintTypeToString(LLVMTypeOf(returned))].map(
                |message| {
                    let text = CStr::from_ptr(message).to_string_lossy().into_owned();
                    LLVMDisposeMessage(message);
                    text
                },
            );
        Ok(typed.strip_prefix(&of).unwrap_or(&typed).trim_start().to_owned())
    }
}
