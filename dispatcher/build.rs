fn main() {
    // Threads and thread-local destructors of ours outlive an application's dlclose.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
