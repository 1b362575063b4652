//! A file as lines and marks, and the way back to its exact bytes.

use std::borrow::Cow;

use crate::encoding::{self, Encoding};

/// What is true of a file as a whole. Each has an author, as a line does.
pub const EXISTS: usize = 0;
pub const EXECUTABLE: usize = 1;
const LACKS_FINAL_END: usize = 2;
const WITH_BOM: [(usize, Encoding); 3] =
    [(3, Encoding::Utf8Bom), (4, Encoding::Utf16Le), (5, Encoding::Utf16Be)];
pub const MARKS: usize = 6;

/// Starts a line that is not UTF-8, whose characters then stand for its bytes.
const RAW: char = '\0';

/// What git keeps of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub is_executable: bool,
}

pub struct Form<'a> {
    /// Each line has an end.
    pub text: Cow<'a, str>,
    pub marks: [bool; MARKS],
}

fn with_bom(bytes: &[u8]) -> Option<(usize, Cow<'_, str>)> {
    matches!(bytes, [0xef | 0xfe | 0xff, ..]).then_some(())?;
    let (encoding, text) = encoding::decode(bytes)?;
    WITH_BOM.iter().find(|(_, it)| *it == encoding).map(|(mark, _)| (*mark, text))
}

/// Whether a file is made of lines, in whichever encoding.
pub fn has_lines(bytes: &[u8]) -> bool {
    memchr::memchr(0, bytes).is_none() || with_bom(bytes).is_some()
}

impl<'a> Form<'a> {
    pub fn of(blob: &'a Blob<'_>) -> Self {
        let mut marks = [false; MARKS];
        (marks[EXISTS], marks[EXECUTABLE]) = (true, blob.is_executable);
        let mut text = match with_bom(&blob.bytes) {
            Some((mark, text)) => {
                marks[mark] = true;
                text
            }
            None => str::from_utf8(&blob.bytes).map_or_else(|_| raw(&blob.bytes).into(), Cow::from),
        };
        if !text.is_empty() && !text.ends_with('\n') {
            let above = text.rfind('\n').map_or("", |end| &text[..end]);
            let end = if above.ends_with('\r') || text.ends_with('\r') { "\r\n" } else { "\n" };
            text.to_mut().push_str(end);
            marks[LACKS_FINAL_END] = true;
        }
        Self { text, marks }
    }

    pub fn lines(&self) -> Vec<&str> {
        let mut start = 0;
        let ends = memchr::memchr_iter(b'\n', self.text.as_bytes());
        ends.map(|end| &self.text[std::mem::replace(&mut start, end + 1)..=end]).collect()
    }
}

fn raw(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match str::from_utf8(line) {
            Ok(line) => text.push_str(line),
            Err(_) => text.extend([RAW].into_iter().chain(line.iter().copied().map(char::from))),
        }
    }
    text
}

/// For a reader, without its end.
pub fn shown(line: &str) -> &str {
    without_end(line.strip_prefix(RAW).unwrap_or(line))
}

fn without_end(line: &str) -> &str {
    line.strip_suffix("\r\n").or_else(|| line.strip_suffix('\n')).unwrap_or(line)
}

/// `None` if the file does not exist.
pub fn blob(mut lines: Vec<&str>, marks: [bool; MARKS]) -> Option<Blob<'static>> {
    marks[EXISTS].then_some(())?;
    if let Some(last) = lines.last_mut().filter(|_| marks[LACKS_FINAL_END]) {
        // An empty last line is there only by its end.
        *last = Some(without_end(last)).filter(|it| !it.is_empty()).unwrap_or(last);
    }
    let encoding = WITH_BOM.iter().find(|(mark, _)| marks[*mark]).map(|(_, it)| *it);
    let encoded = encoding.and_then(|it| it.encode(&lines.concat().replace(RAW, "")).ok());
    let bytes = encoded.unwrap_or_else(|| {
        let mut bytes = Vec::new();
        for line in lines {
            match line.strip_prefix(RAW) {
                Some(raw) => bytes.extend(raw.chars().map(|it| it as u8)),
                None => bytes.extend(line.as_bytes()),
            }
        }
        bytes
    });
    Some(Blob { bytes: bytes.into(), is_executable: marks[EXECUTABLE] })
}
