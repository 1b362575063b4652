//! Bytes to Unicode and back, without loss.

use std::borrow::Cow;

use encoding_rs::{EncoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::Flaw;

pub const BOM: char = '\u{feff}';
const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
    Windows1252,
}

/// The encoding and the text after any BOM, or `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<(Encoding, Cow<'_, str>)> {
    let (encoding, codec, body) = match bytes {
        [0xef, 0xbb, 0xbf, body @ ..] => (Encoding::Utf8Bom, UTF_8, body),
        [0xff, 0xfe, body @ ..] => (Encoding::Utf16Le, UTF_16LE, body),
        [0xfe, 0xff, body @ ..] => (Encoding::Utf16Be, UTF_16BE, body),
        _ => (Encoding::Utf8, UTF_8, bytes),
    };
    match codec.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) => (!text.contains('\0')).then_some((encoding, text)),
        // Any bytes are valid Windows-1252, so only control codes tell it from binary data.
        None if encoding == Encoding::Utf8 && !bytes.iter().copied().any(is_binary_control) => {
            Some((Encoding::Windows1252, WINDOWS_1252.decode_without_bom_handling(bytes).0))
        }
        None => None,
    }
}

pub fn is_utf_16(bytes: &[u8]) -> bool {
    matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// Bell to carriage return, the DOS end-of-file mark and escape all occur in real text.
fn is_binary_control(byte: u8) -> bool {
    byte < b' ' && !matches!(byte, 0x07..=0x0d | 0x1a | 0x1b)
}

/// One NUL makes a file binary, after which no agent can read or mend it as text.
pub fn binary_flaw(text: &str) -> Option<Flaw> {
    text.find('\0').map(|at| Flaw::at(text, at, "a NUL character would make the file binary"))
}

impl Encoding {
    /// A whole file, with its BOM. Fails if the text would not read back the same.
    pub fn encode(self, text: &str) -> Result<Vec<u8>, Flaw> {
        if let Some(flaw) = binary_flaw(text) {
            return Err(flaw);
        }
        let units = || std::iter::once(BOM as u16).chain(text.encode_utf16());
        Ok(match self {
            Self::Utf8 => text.as_bytes().to_vec(),
            Self::Utf8Bom => [UTF8_BOM, text.as_bytes()].concat(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
            Self::Windows1252 => encode_windows_1252(text)?,
        })
    }
}

fn encode_windows_1252(text: &str) -> Result<Vec<u8>, Flaw> {
    let mut bytes = Vec::with_capacity(text.len() + 1);
    let (result, read) = WINDOWS_1252
        .new_encoder()
        .encode_from_utf8_to_vec_without_replacement(text, &mut bytes, true);
    if let EncoderResult::Unmappable(lacking) = result {
        let detail = format!("the file is Windows-1252, which has no {lacking:?}");
        return Err(Flaw::at(text, read - lacking.len_utf8(), detail));
    }
    // "Ã©" in Windows-1252 is also "é" in UTF-8, which the next reader would prefer.
    if decode(&bytes).is_none_or(|(_, read_back)| read_back != text) {
        let odd = |c: char| u8::try_from(c).map_or(true, |b| !b.is_ascii() || is_binary_control(b));
        let detail = "the file is Windows-1252, in which this text would read back differently";
        return Err(Flaw::at(text, text.find(odd).unwrap_or(0), detail));
    }
    Ok(bytes)
}
