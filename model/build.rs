fn main() {
    // Gives this crate's copy of the protocol a switch on each guard.
    println!("cargo::rustc-cfg=writefence_mutants");
    println!("cargo::rerun-if-changed=build.rs");
}
