//! Keeps `include/clutch_driver.h` in step with `src/abi`. With `CLUTCH_BLESS=1` it rewrites it.

use std::path::Path;

/// In the order in which the header shows them.
const MODULES: [&str; 7] = ["base", "command", "program", "host", "driver", "ability", "compiler"];

const ENTRY: &str = "\
/* The one function that a driver exports; see `Entry`. */
__attribute__((visibility(\"default\")))
const DriverTable *clutch_driver_entry(const HostTable *host, uint32_t oldest, uint32_t newest);
";

/// The ABI's names, which get a prefix in C.
struct Names {
    constants: Vec<String>,
    types: Vec<String>,
}

impl Names {
    fn declared_in(source: &str) -> Self {
        let after = |keywords: &[&str]| {
            let rests = source
                .lines()
                .filter_map(|line| keywords.iter().find_map(|k| line.strip_prefix(k)));
            rests.map(|rest| rest.chars().take_while(|&c| is_in_name(c)).collect()).collect()
        };
        Self { constants: after(&["pub const "]), types: after(&["pub struct ", "pub type "]) }
    }

    fn in_c(&self, name: &str) -> String {
        // Comments name a family of constants by its prefix.
        let is_family = |constant: &String| name.ends_with('_') && constant.starts_with(name);
        if self.constants.iter().any(|constant| constant == name || is_family(constant)) {
            return format!("CLUTCH_{name}");
        }
        if !name.starts_with("Slice_") && !self.types.iter().any(|known| known == name) {
            return name.to_owned();
        }
        let mut snake = String::from("clutch");
        for letter in name.chars() {
            if letter.is_uppercase() && !snake.ends_with('_') {
                snake.push('_');
            }
            snake.push(letter.to_ascii_lowercase());
        }
        snake
    }

    /// Renames in code, and in comments between backticks.
    fn translate(&self, line: &str) -> String {
        let is_comment = line.trim_start().starts_with(['/', '*']);
        let (mut text, mut is_quoted) = (String::new(), false);
        for piece in line.split_inclusive(|c| !is_in_name(c)) {
            let name = piece.trim_end_matches(|c| !is_in_name(c));
            text += &if is_quoted || !is_comment { self.in_c(name) } else { name.to_owned() };
            text += &piece[name.len()..];
            is_quoted ^= piece.ends_with('`');
        }
        text.replace("[`", "`").replace("`]", "`").replace("::", ".") + "\n"
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn generate(abi: &Path) -> String {
    let read =
        |module: &str| std::fs::read_to_string(abi.join(module).with_extension("rs")).unwrap();
    let names = Names::declared_in(&MODULES.map(read).concat());
    let mut config = cbindgen::Config {
        language: cbindgen::Language::C,
        style: cbindgen::Style::Type,
        documentation_style: cbindgen::DocumentationStyle::C99,
        usize_is_size_t: true,
        no_includes: true,
        ..Default::default()
    };
    config.export.include = names.types.iter().filter(|name| *name != "Slice").cloned().collect();
    let builder =
        MODULES.iter().fold(cbindgen::Builder::new().with_config(config), |builder, module| {
            builder.with_src(abi.join(module).with_extension("rs"))
        });
    let mut declarations = Vec::new();
    builder.generate().unwrap().write(&mut declarations);
    let declarations = String::from_utf8(declarations).unwrap();
    let module = read("mod");
    let rules: String = module
        .lines()
        .filter_map(|line| line.strip_prefix("//!"))
        .map(|line| format!("//{line}\n"))
        .collect();
    let header = format!(
        "{rules}\n#ifndef CLUTCH_DRIVER_H\n#define CLUTCH_DRIVER_H\n\n\
         #include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n\
         #ifdef __cplusplus\nextern \"C\" {{\n#endif\n\n{}\n\n{ENTRY}\n\
         #ifdef __cplusplus\n}}\n#endif\n\n#endif\n",
        declarations.trim()
    );
    header.lines().map(|line| names.translate(line)).collect()
}

#[test]
fn the_header_is_what_the_rust_types_give() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (path, expected) = (root.join("include/clutch_driver.h"), generate(&root.join("src/abi")));
    if std::env::var_os("CLUTCH_BLESS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == expected,
        "clutch_driver.h is stale: run `CLUTCH_BLESS=1 cargo test -p clutch-driver-api`"
    );
}
