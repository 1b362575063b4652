//! Reading what a command is given, within the size limit.

use std::io::{self, Read};

use engine::api::{Refusal, Result};
use engine::limits;

pub fn bounded(source: impl Read, what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = source.take(limits::REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes);
    if read.map_err(|error| Refusal::io(format!("read {what}"), error))? > limits::REQUEST_BYTES {
        return Err(Refusal::too_large(
            &format!("The size of {what}"),
            limits::REQUEST_BYTES,
            "bytes",
        ));
    }
    Ok(bytes)
}

pub fn standard_input() -> Result<Vec<u8>> {
    bounded(io::stdin().lock(), "standard input")
}

pub fn json_input() -> Result<serde_json::Value> {
    let bytes = standard_input()?;
    let not_text = || format!("Standard input is {}.", merge::why_not_text(&bytes));
    serde_json::from_str(&merge::decode(&bytes).ok_or_else(|| Refusal::argument(not_text()))?)
        .map_err(|error| Refusal::argument(format!("Standard input is not JSON: {error}.")))
}

/// UTF-8 text takes on the encoding of the file that it goes into. Anything else stays as it is.
pub fn as_text(bytes: &[u8]) -> Option<&str> {
    str::from_utf8(bytes).ok().filter(|_| merge::decode(bytes).is_some())
}
