//! The screen before the MCP transport passes good lines untouched, keeps lines apart, and does
//! not depend on how its input is cut into reads.

#![no_main]

use std::io::Cursor;
use std::sync::LazyLock;

use tokio::io::AsyncReadExt;
use tokio::runtime::{Builder, Runtime};
use writefence_fuzz::json;

// Its imports from the engine lead to the stand-ins below.
extern crate self as engine;

// The screen is private, so its source is compiled here, over stand-ins for what it imports.
#[allow(dead_code)]
#[path = "../../../src/mcp/input_limits.rs"]
mod input_limits;

pub mod limits {
    /// Small, so that the fuzzer gets past it.
    pub const REQUEST_BYTES: usize = 300;
}

pub mod api {
    pub use writefence::Cancel;

    pub struct Refusal;

    impl Refusal {
        pub fn too_large(_: &str, _: usize, _: &str) -> Self {
            Self
        }

        pub fn argument(_: String) -> Self {
            Self
        }
    }
}

const HEAD: &[u8] = br#"{"id":1,"params":{"name":"commit","arguments":"#;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().build().unwrap());

fn screened(input: &[u8], cut: usize) -> Vec<u8> {
    let (first, second) = input.split_at(cut);
    let input = Cursor::new(first.to_vec()).chain(Cursor::new(second.to_vec()));
    let mut output = Vec::new();
    let read =
        async { input_limits::screened(input, Default::default()).read_to_end(&mut output).await };
    RUNTIME.block_on(read).unwrap();
    output
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((cut, arguments)) = bytes.split_first() else { return };
    let call = [HEAD, arguments, b"}}\n"].concat();
    let output = screened(&call, 0);
    assert_eq!(output, screened(&call, (HEAD.len() + usize::from(*cut)).min(call.len())));

    let lines = |bytes: &[u8]| bytes.iter().filter(|byte| **byte == b'\n').count();
    assert_eq!(lines(&output), lines(&call));
    if lines(&call) == 1 && json(arguments).is_some() {
        let passed = json(&output).expect("a call that the transport can parse");
        // Neither too long, nor long enough to nest too deeply.
        let is_small = arguments.len() < 240;
        let is_refused = input_limits::refusal(&passed["params"]["arguments"]).is_some();
        assert!(output == call || (is_refused && !is_small));
    }
});
