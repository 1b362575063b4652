//! Any `writefence.toml` is taken, or refused with a line that it has.

#![no_main]

use merge::decode;
use writefence::Reason;
use writefence::internal::Config;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    match Config::parse(bytes) {
        Ok(config) => _ = config.retention(),
        Err(refusal) => {
            assert_eq!(refusal.reason, Reason::InvalidArgument);
            let Some(text) = decode(bytes) else { return };
            let rest = refusal.detail.strip_prefix("writefence.toml, line ").unwrap();
            let line: usize = rest.split(':').next().unwrap().parse().unwrap();
            assert!((1..=text.split('\n').count()).contains(&line), "{}", refusal.detail);
        }
    }
});
