//! Link options of the driver library.

fn main() {
    // Workers and the fork handler outlive any `dlclose`, so the code must stay mapped.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The debugger's JIT symbols must not bind to those of an LLVM that the application links.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic");
}
