//! A hook is one process for each tool call, and relocating this binary takes a sixth of its run.
//! So on Linux it is linked at a fixed address. Libraries, heap and stack stay randomised.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = std::env::var("TARGET").unwrap_or_default();
    let is_static =
        std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    if target.ends_with("-linux-gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
