//! A view as the short token that callers carry.
//!
//! It is base64url of: a flag byte, the version, the generation, the bytes shown if not all, the
//! reader, the content hash, and a seal. The seal binds it to one store and one path, and catches
//! a garbled copy. It guards against accidents; it is no secret.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use protocol::{AgentId, Generation, Key, ShortHash, Shown, Version, View};

use crate::api::{self, Reason, Refusal, Result};

/// Makes every token start with `v`.
const WHOLE: u8 = 0b1011_1100;
const PARTIAL: u8 = WHOLE | 1;
const LONGEST_TOKEN: usize = 48;
const SEAL_BYTES: usize = 8;

pub fn encode(store: u64, key: &Key, view: &View) -> api::View {
    let mut bytes = vec![if view.shown == Shown::Whole { WHOLE } else { PARTIAL }];
    push_varint(&mut bytes, view.version.0);
    push_varint(&mut bytes, view.generation.0);
    if let Shown::Prefix(shown) = view.shown {
        push_varint(&mut bytes, shown);
    }
    bytes.extend(&view.reader.0.to_be_bytes()[2..]);
    bytes.extend(view.hash.0.to_be_bytes());
    bytes.extend(seal(store, key, &bytes));
    api::View(URL_SAFE_NO_PAD.encode(bytes))
}

pub fn decode(store: u64, key: &Key, token: &api::View) -> Result<View> {
    let invalid = |why: &str| {
        let detail = format!("The view given for {} {why}. Read the file for a new one.", key.path);
        Refusal::new(Reason::InvalidView, detail).at(&key.path)
    };
    let garbled = || invalid("is garbled, or is not a view");
    let token = Some(token.as_str().trim()).filter(|token| token.len() <= LONGEST_TOKEN);
    let bytes = token.and_then(|token| URL_SAFE_NO_PAD.decode(token).ok()).ok_or_else(garbled)?;
    let (fields, given) = bytes.split_last_chunk::<SEAL_BYTES>().ok_or_else(garbled)?;
    let expected = seal(store, key, fields);
    if given[..2] != expected[..2] {
        Err(garbled())
    } else if given[2..5] != expected[2..5] {
        Err(invalid("is from another workspace, or from before the store was reset"))
    } else if given[5..] != expected[5..] {
        Err(invalid("is a view of another file"))
    } else {
        parse(fields).ok_or_else(garbled)
    }
}

/// Three digests, each over more than the last, so that a mismatch names its cause.
fn seal(store: u64, key: &Key, fields: &[u8]) -> [u8; SEAL_BYTES] {
    let mut hasher = blake3::Hasher::new();
    let [a, b, ..] = *hasher.update(fields).finalize().as_bytes();
    let [c, d, e, ..] = *hasher.update(&store.to_be_bytes()).finalize().as_bytes();
    let [f, g, h, ..] = *hasher.update(&key.id().to_be_bytes()).finalize().as_bytes();
    [a, b, c, d, e, f, g, h]
}

fn parse(fields: &[u8]) -> Option<View> {
    let (flags, mut rest) = fields.split_first()?;
    let version = Version(take_varint(&mut rest)?);
    let generation = Generation(take_varint(&mut rest)?);
    let shown = match *flags {
        WHOLE => Shown::Whole,
        PARTIAL => Shown::Prefix(take_varint(&mut rest)?),
        _ => return None,
    };
    let (&[a, b, c, d, e, f], hash) = rest.split_first_chunk()?;
    let reader = AgentId(u64::from_be_bytes([0, 0, a, b, c, d, e, f]));
    let hash = ShortHash(u64::from_be_bytes(hash.try_into().ok()?));
    Some(View { reader, version, generation, hash, shown })
}

fn push_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use protocol::CheckoutId;

    fn key(path: &str) -> Key {
        Key::file(CheckoutId(0), path)
    }

    /// Version and generation in the hundreds of millions, and a page at the end of 8 MiB of text.
    fn large_view() -> View {
        View {
            reader: AgentId(0xffff_ffff_ffff),
            version: Version((1 << 35) - 1),
            generation: Generation((1 << 28) - 1),
            hash: ShortHash(u64::MAX),
            shown: Shown::Prefix(24 << 20),
        }
    }

    #[test]
    fn a_token_round_trips_within_its_length() {
        let token = encode(7, &key("plan.md"), &large_view());
        assert!(token.as_str().len() <= LONGEST_TOKEN && token.as_str().starts_with('v'));
        assert_eq!(decode(7, &key("plan.md"), &token).unwrap(), large_view());
    }

    #[test]
    fn a_mismatch_names_its_cause() {
        let token = encode(7, &key("plan.md"), &large_view());
        assert!(decode(8, &key("plan.md"), &token).unwrap_err().detail.contains("reset"));
        assert!(decode(7, &key("b.md"), &token).unwrap_err().detail.contains("another file"));
    }

    #[test]
    fn no_token_survives_a_changed_or_missing_character() {
        let token = encode(7, &key("plan.md"), &large_view()).0;
        for at in 0..token.len() {
            let (before, after) = (&token[..at], &token[at + 1..]);
            for slip in ["", "A", "z", "0", "_", "é"] {
                let copy = api::View(format!("{before}{slip}{after}"));
                assert_eq!(decode(7, &key("plan.md"), &copy).is_ok(), copy.0 == token, "{copy}");
            }
        }
    }
}
