//! The attribute that turns a Rust function of the dispatcher into an OpenCL entry point.

use proc_macro::{Delimiter, TokenStream, TokenTree};

/// Adds `unsafe extern "C" fn NAME` beside a function that returns a `Result`.
///
/// The wrapper stops panics, reports errors and turns the result into OpenCL's form: a status for
/// `Result<()>` and `Result<Answer>`, else a pointer with a trailing `errcode_ret` parameter, which
/// `#[entry(NAME, no_errcode)]` leaves out. A parameter of one of these types stands for several
/// consecutive C parameters:
///
/// | Type | C parameters |
/// |---|---|
/// | `List<T>` | count, pointer |
/// | `Listing<T>` | capacity, pointer, count returned |
/// | `Info` | size, value, size returned |
/// | `Events` | count, wait list, event returned |
/// | `SyncPoints` | count, wait list, sync point returned, mutable handle returned |
#[proc_macro_attribute]
pub fn entry(attribute: TokenStream, function: TokenStream) -> TokenStream {
    let attribute: Vec<String> = attribute.into_iter().map(|token| token.to_string()).collect();
    let c_name = &attribute[0];
    let signature = Signature::parse(function.clone());

    let mut c_parameters = String::new();
    let mut arguments = String::new();
    for (name, type_name) in &signature.parameters {
        let Some((group, parts)) = grouped(type_name) else {
            c_parameters += &format!("{name}: {type_name},");
            arguments += &format!("{name},");
            continue;
        };
        arguments += &format!("unsafe {{ crate::api::{group}::new(");
        for (index, part) in parts.iter().enumerate() {
            c_parameters += &format!("{name}_{index}: {part},");
            arguments += &format!("{name}_{index},");
        }
        arguments += ") },";
    }

    // Errors go to the callback of the context that the first parameter belongs to.
    let context = match signature.parameters.first() {
        Some((name, type_name)) if type_name.starts_with("Handle") => {
            format!("|| {name}.context()")
        }
        _ => "|| None".to_owned(),
    };
    let call = format!(
        "crate::api::entry::run({c_name:?}, {context}, || {}({arguments}))",
        signature.name
    );
    let rest = if matches!(signature.result.as_str(), "->Result<()>" | "->Result<Answer>") {
        format!(") -> i32 {{ crate::api::entry::status({call}) }}")
    } else if attribute.iter().any(|word| word == "no_errcode") {
        format!(") -> {POINTER} {{ crate::api::entry::created({call}, crate::api::Out::NONE) }}")
    } else {
        format!(
            "errcode: crate::api::Out<i32>) -> {POINTER} {{ crate::api::entry::created({call}, errcode) }}"
        )
    };
    let wrapper = format!(
        "#[allow(non_snake_case)] pub(crate) unsafe extern \"C\" fn {c_name}({c_parameters}{rest}"
    );

    let mut output: TokenStream =
        "#[allow(clippy::too_many_arguments)]".parse().expect("an attribute");
    output.extend(function);
    output.extend(wrapper.parse::<TokenStream>().expect("the wrapper is valid Rust"));
    output
}

const POINTER: &str = "*mut ::std::ffi::c_void";

fn grouped(type_name: &str) -> Option<(&str, &'static [&'static str])> {
    let group = type_name.split('<').next()?.trim();
    let parts: &[&str] = match group {
        "List" => &["u32", POINTER],
        "Listing" => &["u32", POINTER, POINTER],
        "Info" => &["usize", POINTER, POINTER],
        "Events" => &["u32", POINTER, POINTER],
        "SyncPoints" => &["u32", POINTER, POINTER, POINTER],
        _ => return None,
    };
    Some((group, parts))
}

struct Signature {
    name: String,
    /// Names and types. No type may hold a comma outside brackets.
    parameters: Vec<(String, String)>,
    /// The arrow and the result type, without spaces.
    result: String,
}

impl Signature {
    fn parse(function: TokenStream) -> Self {
        let mut tokens = function.into_iter().skip_while(|token| token.to_string() != "fn").skip(1);
        let name = tokens.next().expect("a function").to_string();
        let Some(TokenTree::Group(list)) = tokens.next() else {
            panic!("an entry point cannot be generic")
        };
        let list: Vec<TokenTree> = list.stream().into_iter().collect();
        let parameters = list
            .split(|token| matches!(token, TokenTree::Punct(mark) if mark.as_char() == ','))
            .filter(|tokens| !tokens.is_empty())
            .map(|tokens| {
                (
                    tokens[0].to_string(),
                    TokenStream::from_iter(tokens[2..].iter().cloned()).to_string(),
                )
            })
            .collect();
        let result = tokens
            .take_while(|token| !matches!(token, TokenTree::Group(body) if body.delimiter() == Delimiter::Brace))
            .map(|token| token.to_string())
            .collect();
        Self { name, parameters, result }
    }
}
