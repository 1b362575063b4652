//! A hook is one process for each tool call, and loading the binary is much of its run.

use std::env::var;
use std::{path::Path, process::Command};

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|it| it.contains("crt-static"));
    if is_static || !var("TARGET").is_ok_and(|it| it.ends_with("-linux-gnu")) {
        return;
    }
    // Relocation took a sixth of a hook's time. Libraries, heap and stack stay randomised.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // One shared library fewer to load.
    if let Some(unwinder) = static_unwinder() {
        println!("cargo::rustc-link-arg-bins=-Wl,--whole-archive,{unwinder},--no-whole-archive");
    }
}

fn static_unwinder() -> Option<String> {
    if var("HOST") != var("TARGET") || var("RUSTC_LINKER").is_ok() {
        return None;
    }
    let found = Command::new("cc").arg("-print-file-name=libgcc_eh.a").output().ok()?;
    let path = String::from_utf8(found.stdout).ok()?.trim().to_owned();
    (Path::new(&path).is_file() && !path.contains(',')).then_some(path)
}
