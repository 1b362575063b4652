fn main() {
    println!("cargo::rustc-cfg=writefence_mutants");
    println!("cargo::rerun-if-changed=build.rs");
}
