//! OpenCL C to neutral IR, through clang.

mod arguments;
mod bridge;
mod files;
mod repairs;

use crate::Unit;
use clutch_compiler_client::options::Options;
use clutch_compiler_client::{Error, ErrorKind, Header, Profile, Result};
use files::Files;
use inkwell::context::Context;
use std::path::Path;

/// What diagnostics call a source that has no name.
const SOURCE_NAME: &str = "program.cl";

/// Directories that exist only in memory.
const SYSTEM_HEADERS: &str = "/<built-in>";
const EMBEDDED_HEADERS: &str = "/<embedded>";

/// Built in, so that the compiler needs only clang's library at run time.
const BASE_HEADER: &str = concat!(
    include_str!(concat!(env!("CLANG_HEADERS"), "/opencl-c-base.h")),
    include_str!("base_repairs.h")
);

/// Who gets the IR.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// One of our back ends.
    Run,
    /// Someone else's.
    Export,
}

pub struct Source<'a> {
    pub text: &'a [u8],
    pub headers: &'a [Header],
    /// Where relative paths start.
    pub directory: &'a Path,
}

pub fn compile<'ctx>(
    context: &'ctx Context,
    source: &Source,
    options: &Options,
    profile: &Profile,
    purpose: Purpose,
) -> Result<Unit<'ctx>> {
    let name = options.source_name.as_deref().unwrap_or(SOURCE_NAME);
    let mut arguments = arguments::all(name, options, profile, purpose, source.directory)?;

    let mut files = Files::new(source.directory);
    // Applications often count a string's terminator in its length.
    let end = source.text.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    files.add(&[name.as_ref()], &source.text[..end]);
    files.add(&[&Path::new(SYSTEM_HEADERS).join("opencl-c-base.h")], BASE_HEADER.as_bytes());
    for header in source.headers {
        // A quoted include looks beside the source before it looks in any -I directory.
        let beside = Path::new(name).with_file_name("").join(&header.name);
        files.add(&[&beside, &Path::new(EMBEDDED_HEADERS).join(&header.name)], &header.text);
    }

    // Few programs need either remedy, so they pay with a second run and the others pay nothing.
    let (mut module, mut log) = bridge::run(context, &arguments, &mut files);
    let first_count = arguments.len();
    if module.is_none() && clutch_builtins::needs_supplement(&log) {
        let supplement = format!("{SYSTEM_HEADERS}/opencl-c-supplement.h");
        files.add(&[supplement.as_ref()], clutch_builtins::SUPPLEMENT.as_bytes());
        arguments.extend(["-include".to_owned(), supplement]);
    }
    if doubts_only_supported_extensions(&log, profile) {
        arguments.push("-Wno-ignored-pragmas".to_owned());
    }
    if arguments.len() > first_count {
        (module, log) = bridge::run(context, &arguments, &mut files);
    }
    let Some(module) = module else { return Err(Error::new(ErrorKind::Failed, log)) };
    repairs::apply(crate::prepare::ir::Module::of(&module));
    let repeatable = !files.mentions_time();
    Ok(Unit { module, log, dependencies: files.into_dependencies(), repeatable })
}

/// Clang warns of a pragma for any extension that it does not know, or not in this version.
fn doubts_only_supported_extensions(log: &str, profile: &Profile) -> bool {
    let mut doubted = log
        .split("OpenCL extension '")
        .skip(1)
        .filter_map(|rest| rest.split('\'').next())
        .peekable();
    doubted.peek().is_some() && doubted.all(|name| profile.has(name))
}
