//! Bytes to Unicode and back, without loss.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{EncoderResult, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::Flaw;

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

/// The encoding and the text after any BOM, or `None` for binary data and for a [`BadByte`].
pub fn decode(bytes: &[u8]) -> Option<(Encoding, Cow<'_, str>)> {
    let (encoding, codec, body) = match bytes {
        [0xef, 0xbb, 0xbf, body @ ..] => (Encoding::Utf8Bom, UTF_8, body),
        [0xff, 0xfe, body @ ..] => (Encoding::Utf16Le, UTF_16LE, body),
        [0xfe, 0xff, body @ ..] => (Encoding::Utf16Be, UTF_16BE, body),
        _ => (Encoding::Utf8, UTF_8, bytes),
    };
    match codec.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) => (!text.contains('\0')).then_some((encoding, text)),
        // Any bytes are valid Windows-1252, so it is only what nothing else can be.
        None if encoding == Encoding::Utf8
            && !bytes.iter().copied().any(is_binary_control)
            && first_utf_8_sequence(bytes).is_none() =>
        {
            Some((Encoding::Windows1252, WINDOWS_1252.decode_without_bom_handling(bytes).0))
        }
        None => None,
    }
}

/// The first byte that is not UTF-8, in a file that has UTF-8 too. Any reading of such a file would
/// garble one part or the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BadByte {
    /// From 0.
    pub offset: usize,
    pub line: usize,
    value: u8,
}

impl BadByte {
    /// `None` for text and for binary data.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let offset = str::from_utf8(bytes).err()?.valid_up_to();
        if is_utf_16(bytes) || bytes.iter().copied().any(is_binary_control) {
            return None;
        }
        first_utf_8_sequence(bytes)?;
        let line = memchr::memchr_iter(b'\n', &bytes[..offset]).count() + 1;
        Some(Self { offset, line, value: bytes[offset] })
    }
}

impl fmt::Display for BadByte {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, line, value } = self;
        write!(formatter, "byte 0x{value:02X} at offset {offset} (line {line}) is not UTF-8")
    }
}

/// "not text", with the cause if that is a [`BadByte`].
pub fn why_not_text(bytes: &[u8]) -> String {
    BadByte::of(bytes).map_or("not text".into(), |bad| format!("not text: {bad}"))
}

/// Where the first valid sequence of several bytes starts.
fn first_utf_8_sequence(bytes: &[u8]) -> Option<usize> {
    let mut start = 0;
    bytes.utf8_chunks().find_map(|chunk| {
        let found = chunk.valid().bytes().position(|byte| !byte.is_ascii()).map(|at| start + at);
        start += chunk.valid().len() + chunk.invalid().len();
        found
    })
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
        let control = || bytes.iter().copied().position(is_binary_control);
        // Each character is one byte.
        let odd = first_utf_8_sequence(&bytes).or_else(control).unwrap_or(0);
        let at = text.char_indices().nth(odd).map_or(0, |(at, _)| at);
        let detail = "the file is Windows-1252, in which this text would read back differently";
        return Err(Flaw::at(text, at, detail));
    }
    Ok(bytes)
}
