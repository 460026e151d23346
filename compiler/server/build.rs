//! Lets the compiler find an LLVM that is outside the system's directories.

fn main() {
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    if let Ok(prefix) = std::env::var("LLVM_SYS_221_PREFIX") {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{prefix}/lib");
    }
}
