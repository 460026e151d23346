//! Functions, entry points and control flow.

use super::assembly::{Section, string};
use super::constants::literal;
use super::{Id, Result, Typed, Writer};
use crate::neutral::{argument_info, display_name, is_entry_point, kernel_numbers, site};
use crate::spirv::tables::argument_list_prefix;
use clutch_llvm::{Block, Loops, Opcode, Place, Value, space};
use rspirv::spirv::{
    Capability, Decoration, ExecutionMode, ExecutionModel, FunctionParameterAttribute, Op,
};
use std::collections::HashMap;

impl Writer<'_> {
    pub fn whole_module(&mut self) -> Result<()> {
        self.exported_variables()?;
        let functions = self.module.definitions();
        for &function in &functions {
            let id = self.out.id();
            self.values.insert(function, Typed { id, ty: 0 });
        }
        for &function in &functions {
            self.start_function(function, Section::Code)?;
            self.body(function)
                .map_err(|cause| format!("in '{}': {cause}", display_name(function)))?;
            self.out.statement(Op::FunctionEnd, &[]);
        }
        functions
            .into_iter()
            .filter(|&function| is_entry_point(function))
            .for_each(|kernel| self.entry_point(kernel));
        Ok(())
    }

    /// The id of a function. One that is only declared is imported at its first use.
    pub fn function(&mut self, function: Value) -> Result<Id> {
        if !self.values.contains_key(&function) {
            let id = self.out.id();
            self.values.insert(function, Typed { id, ty: 0 });
            self.start_function(function, Section::Imports)?;
            self.out.put(Section::Imports, Op::FunctionEnd, &[]);
        }
        Ok(self.values[&function].id)
    }

    pub fn parameter_types(&mut self, function: Value) -> Result<Vec<Id>> {
        let parameter_type = |(index, parameter): (usize, Value)| {
            let target = match function.byval_type(index) {
                Some(copied) => Some(self.ty(copied)?),
                None => self
                    .pointee_by_name(&argument_info(function, "type", index))
                    .filter(|_| function.is_kernel()),
            };
            match (parameter.ty().space(), target) {
                (Some(address_space), Some(target)) => Ok(self.pointer_type(address_space, target)),
                _ => self.ty(parameter.ty()),
            }
        };
        function.parameters().into_iter().enumerate().map(parameter_type).collect()
    }

    /// Platforms tell applications of a kernel's argument types, so those should be the source's.
    fn pointee_by_name(&mut self, name: &str) -> Option<Id> {
        let name = name.strip_suffix('*')?.trim_start_matches('u');
        let scalar = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let length =
            name[scalar.len()..].parse().ok().filter(|length| matches!(length, 2 | 3 | 4 | 8 | 16));
        let scalar = match ["char", "short", "int", "long", "half", "float", "double"]
            .iter()
            .position(|known| *known == scalar)?
        {
            index @ ..4 => self.integer_type(8 << index),
            index => self.float_type(1 << index),
        };
        Some(self.vector_type(scalar, length.unwrap_or(1)))
    }

    fn start_function(&mut self, function: Value, section: Section) -> Result<()> {
        let (returns, types) =
            (self.ty(function.value_type().result())?, self.parameter_types(function)?);
        let signature = self.out.intern(Op::TypeFunction, 0, &[&[returns], &types[..]].concat());
        let id = self.values[&function].id;
        self.link(id, function);
        self.out.put(section, Op::Function, &[&[returns, id, 0, signature]]);
        for ((index, parameter), ty) in function.parameters().into_iter().enumerate().zip(types) {
            let id = self.out.id();
            self.out.put(section, Op::FunctionParameter, &[&[ty, id]]);
            self.values.insert(parameter, Typed { id, ty });
            self.out.name(id, &argument_info(function, "name", index));
            let qualifiers = argument_info(function, "type_qual", index);
            // `const` can be cast away, and `NoWrite` is a promise.
            let is_proven = |name| function.has_attribute(Place::Parameter(index), name);
            let is_unwritten = ["readonly", "readnone"].into_iter().any(is_proven);
            if qualifiers.contains("volatile") {
                self.out.decorate(id, Decoration::Volatile, &[]);
            }
            let attributes = [
                (qualifiers.contains("const") && is_unwritten, FunctionParameterAttribute::NoWrite),
                (function.byval_type(index).is_some(), FunctionParameterAttribute::ByVal),
                (qualifiers.contains("restrict"), FunctionParameterAttribute::NoAlias),
            ];
            for (_, attribute) in attributes.into_iter().filter(|(present, _)| *present) {
                self.out.decorate(id, Decoration::FuncParamAttr, &[attribute as u32]);
            }
        }
        Ok(())
    }

    fn entry_point(&mut self, kernel: Value) {
        let (id, inputs) =
            (self.values[&kernel].id, self.inputs.values().copied().collect::<Vec<_>>());
        self.out.put(
            Section::EntryPoints,
            Op::EntryPoint,
            &[&[ExecutionModel::Kernel as u32, id], &string(&kernel.name()), &inputs],
        );
        for kind in ["type", "type_qual"] {
            let items =
                (0..kernel.parameters().len()).map(|at| argument_info(kernel, kind, at) + ",");
            let text = argument_list_prefix(kind, &kernel.name()) + &items.collect::<String>();
            let id = self.out.id();
            self.out.put(Section::Strings, Op::String, &[&[id], &string(&text)]);
        }
        // Clang has already marked what may be fused.
        let mut modes = vec![(ExecutionMode::ContractionOff, Vec::new())];
        let sizes = [
            (ExecutionMode::LocalSize, "reqd_work_group_size"),
            (ExecutionMode::LocalSizeHint, "work_group_size_hint"),
            (ExecutionMode::SubgroupSize, "intel_reqd_sub_group_size"),
        ];
        for (mode, kind) in sizes {
            let numbers = kernel_numbers(kernel, kind);
            modes.extend((!numbers.is_empty()).then_some((mode, numbers)));
        }
        if let Some(hinted) = kernel.attached("vec_type_hint").first().map(|sample| sample.ty()) {
            let kind = hinted
                .scalar()
                .bits()
                .unwrap_or(32)
                .ilog2()
                .saturating_sub(if hinted.is_float() { 0 } else { 3 });
            modes.push((
                ExecutionMode::VecTypeHint,
                vec![hinted.length().unwrap_or(1) << 16 | kind],
            ));
        }
        for (mode, operands) in modes {
            if mode == ExecutionMode::SubgroupSize {
                self.out.require(Capability::SubgroupDispatch);
            }
            self.out.put(Section::Modes, Op::ExecutionMode, &[&[id, mode as u32], &operands]);
        }
    }

    fn body(&mut self, function: Value) -> Result<()> {
        let blocks = Loops::of(function).order;
        self.labels = blocks.iter().map(|&block| (block, self.out.id())).collect();
        // A phi's operands may come later, so they are made where each edge starts and filled in last.
        let (mut gaps, mut on_edge) = (Vec::new(), HashMap::new());
        for &block in &blocks {
            self.out.statement(Op::Label, &[self.labels[&block]]);
            self.line = None;
            if block == function.entry_block() {
                self.allocate(function)?;
            }
            for at in block.instructions().filter(|at| !at.is(Opcode::Alloca)) {
                if at == block.terminator() {
                    for phi in block.successors().flat_map(Block::phis) {
                        on_edge.insert((phi, block), self.operands(phi.incoming_from(block))?[0]);
                    }
                    self.leave(block)?;
                } else if at.is(Opcode::Phi) {
                    let mut sources: Vec<_> = at
                        .incoming()
                        .into_iter()
                        .filter_map(|(_, from)| Some((*self.labels.get(&from)?, from)))
                        .collect();
                    sources.sort_by_key(|source| source.0);
                    sources.dedup();
                    let (ty, operands) = (
                        self.ty(at.ty())?,
                        sources.iter().flat_map(|source| [0, source.0]).collect::<Vec<_>>(),
                    );
                    let id = self.out.op(Op::Phi, ty, &operands);
                    let start = self.out.code().len() - operands.len();
                    gaps.extend(
                        sources
                            .iter()
                            .enumerate()
                            .map(|(index, source)| (start + 2 * index, (at, source.1))),
                    );
                    self.values.insert(at, Typed { id, ty });
                } else {
                    self.locate(at);
                    let result = self.instruction(at)?;
                    self.values.insert(at, result);
                }
            }
        }
        gaps.into_iter().for_each(|(position, edge)| self.out.code()[position] = on_edge[&edge]);
        Ok(())
    }

    /// Instructions have source lines only in a build with `-g`.
    fn locate(&mut self, at: Value) {
        let site = site(at);
        if site.line == 0 {
            return;
        }
        let file = *self.files.entry(site.file).or_insert_with_key(|name| {
            let id = self.out.id();
            self.out.put(Section::Strings, Op::String, &[&[id], &string(name)]);
            id
        });
        if self.line.replace((file, site.line)) != Some((file, site.line)) {
            self.out.statement(Op::Line, &[file, site.line, 0]);
        }
    }

    fn allocate(&mut self, function: Value) -> Result<()> {
        for alloca in function.instructions().into_iter().filter(|at| at.is(Opcode::Alloca)) {
            let held = self.ty(alloca.value_type())?;
            let variable = self.declare_variable(space::PRIVATE, held, &[]);
            self.align(variable.id, alloca);
            self.values.insert(alloca, variable);
        }
        Ok(())
    }

    fn leave(&mut self, block: Block) -> Result<()> {
        let (end, targets) = (
            block.terminator(),
            block.successors().map(|next| self.labels[&next]).collect::<Vec<_>>(),
        );
        let (op, operands) = match (end.opcode(), &targets[..]) {
            (Some(Opcode::Return), _) => match self.operands(end.operands())? {
                returned if returned.is_empty() => (Op::Return, returned),
                returned => (Op::ReturnValue, returned),
            },
            (Some(Opcode::Switch), &[default, ..]) => {
                let mut operands = vec![self.operand(end.operand(0))?, default];
                for (case, target) in end.cases() {
                    operands.extend(literal(
                        case.ty().bits().unwrap_or(32),
                        case.integer().unwrap_or_default() as u64,
                    ));
                    operands.push(self.labels[&target]);
                }
                (Op::Switch, operands)
            }
            (Some(Opcode::Br), &[yes, no]) => {
                (Op::BranchConditional, vec![self.operand(end.operand(0))?, yes, no])
            }
            (Some(Opcode::Br), _) => (Op::Branch, targets),
            (Some(Opcode::Unreachable), _) => (Op::Unreachable, targets),
            _ => return Err("a computed goto is not OpenCL C".into()),
        };
        self.out.statement(op, &operands);
        Ok(())
    }
}
