//! Entry points, which become kernels that call their function, as clang's do.

use super::reader::{Parameter, Reader};
use super::types::{ACCESS, CONSTANT, GLOBAL, PRIVATE, Type, Value, list, quoted};
use super::{Id, Result};
use crate::neutral::integer_name;
use crate::spirv::tables::argument_list_prefix;
use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute};

/// The kinds of `kernel_arg_*` metadata, in the order of [`Reader::describe`].
const COLUMNS: [&str; 6] = ["addr_space", "access_qual", "type", "base_type", "type_qual", "name"];

impl Reader<'_> {
    pub fn kernel(&mut self, id: Id, name: &str) -> Result<()> {
        let function = self.function(id)?;
        if function.returns != Type::Void || !self.symbols.insert(name.to_owned()) {
            return Err("a kernel must return nothing and have a name of its own".into());
        }
        let (mut parameters, mut arguments, mut loads) = (Vec::new(), Vec::new(), String::new());
        for (index, parameter) in function.parameters.iter().enumerate() {
            let (name, ty) = (format!("%p{index}"), &parameter.ty);
            // Back ends expect a structure to come by address.
            parameters.push(match ty {
                Type::Struct { .. } | Type::Array(..) => {
                    loads += &format!("{name} = load {ty}, ptr {name}.address\n");
                    format!("ptr byval({ty}) {name}.address")
                }
                Type::Bool => {
                    loads += &format!("{name} = icmp ne i8 {name}.byte, 0\n");
                    format!("i8 {name}.byte")
                }
                Type::Pointer { space: PRIVATE, .. } => {
                    format!("ptr byval({}) {name}", self.pointee(ty)?)
                }
                _ => parameter.with(&name),
            });
            arguments.push(parameter.with(&name));
        }

        let mut rows = function
            .parameters
            .iter()
            .map(|parameter| self.describe(parameter))
            .collect::<Vec<_>>();
        for (column, kind) in COLUMNS.into_iter().enumerate().skip(2) {
            let text = self.annotations.string_after(&argument_list_prefix(kind, name));
            let items: Vec<_> = text.unwrap_or_default().split_terminator(',').collect();
            // The names of C++ templates have commas of their own.
            if items.len() == rows.len() {
                rows.iter_mut()
                    .zip(items)
                    .for_each(|(row, it)| row[column] = format!("!{}", quoted(it)));
            }
        }
        let columns = COLUMNS.iter().enumerate();
        let columns = columns.map(|(index, kind)| {
            (format!("kernel_arg_{kind}"), list(rows.iter().map(|row| &row[index])))
        });
        let attachments: String = columns
            .chain(self.modes(id)?)
            .map(|(kind, items)| format!(" !{kind} !{{{items}}}"))
            .collect();
        self.text += &format!(
            "define spir_kernel void @{}({}) convergent nounwind \"uniform-work-group-size\"=\"{}\"{attachments} {{\n\
             {loads}call spir_func void {}({})\nret void\n}}\n",
            quoted(name),
            list(parameters),
            self.options.uniform_work_groups,
            function.name,
            list(arguments),
        );
        Ok(())
    }

    fn modes(&self, id: Id) -> Result<Vec<(String, String)>> {
        use ExecutionMode::*;
        let sizes = [
            (LocalSize, "reqd_work_group_size"),
            (LocalSizeId, "reqd_work_group_size"),
            (LocalSizeHint, "work_group_size_hint"),
            (LocalSizeHintId, "work_group_size_hint"),
            (SubgroupSize, "intel_reqd_sub_group_size"),
            (SubgroupsPerWorkgroup, "reqd_num_sub_groups"),
            (SubgroupsPerWorkgroupId, "reqd_num_sub_groups"),
        ];
        let mut attachments = Vec::new();
        for (mode, kind) in sizes {
            let Some(operands) = self.annotations.mode(id, mode) else { continue };
            let number = |&word: &u32| match mode {
                LocalSizeId | LocalSizeHintId | SubgroupsPerWorkgroupId => {
                    self.value(word)?.number().map(Value::int)
                }
                _ => Ok(Value::int(word)),
            };
            attachments.push((
                kind.to_owned(),
                list(operands.iter().map(number).collect::<Result<Vec<_>>>()?),
            ));
        }
        if let Some(&[hint]) = self.annotations.mode(id, VecTypeHint) {
            let scalar = match hint & 0xffff {
                kind @ 0..=3 => Type::Integer(8 << kind),
                kind => Type::Float(1 << kind.min(6)),
            };
            attachments.push((
                "vec_type_hint".to_owned(),
                format!("{} poison, i32 1", scalar.vector((hint >> 16).max(1))),
            ));
        }
        Ok(attachments)
    }

    fn describe(&self, parameter: &Parameter) -> [String; 6] {
        let (id, notes) = (parameter.id, &self.annotations);
        let (space, access) = match parameter.ty {
            Type::Image(image) => (GLOBAL, ACCESS[image.access].0),
            Type::Pipe(access) => (GLOBAL, ACCESS[access].0),
            ref other => (other.space().unwrap_or(PRIVATE), "none"),
        };
        let qualifiers = [
            (
                space == CONSTANT || notes.has_attribute(id, FunctionParameterAttribute::NoWrite),
                "const",
            ),
            (parameter.attributes.contains("noalias"), "restrict"),
            (notes.has(id, Decoration::Volatile), "volatile"),
            (matches!(parameter.ty, Type::Pipe(_)), "pipe"),
        ];
        let qualifiers: Vec<_> =
            qualifiers.into_iter().filter_map(|(present, word)| present.then_some(word)).collect();
        let type_name = match parameter.ty {
            Type::Pointer { space, to } => {
                let pointee = self.types.get(&to).and_then(type_name);
                let pointee = pointee
                    .or(Some(notes.name(to).replace("struct.", "struct ")))
                    .filter(|name| !name.is_empty());
                pointee.unwrap_or_else(|| "void".into()) + if space == PRIVATE { "" } else { "*" }
            }
            ref other => type_name(other).unwrap_or_default(),
        };
        let text = |text: &str| format!("!{}", quoted(text));
        [
            Value::int(space).to_string(),
            text(access),
            text(&type_name),
            text(&type_name),
            text(&qualifiers.join(" ")),
            text(notes.name(id)),
        ]
    }
}

/// The nearest type of OpenCL C. SPIR-V does not say which integers are unsigned.
fn type_name(ty: &Type) -> Option<String> {
    Some(match ty {
        Type::Integer(bits) => integer_name(*bits, true),
        Type::Float(_) => ty.to_string(),
        Type::Vector(element, length) => format!("{}{length}", type_name(element)?),
        Type::Image(image) => image.name() + "_t",
        Type::Sampler => "sampler_t".into(),
        Type::Queue => "queue_t".into(),
        _ => return None,
    })
}
