//! Undoing what another program's write did to a file's encoding and line ends.

use crate::text::{Text, ends_whole};

/// The lines at the top of a file in which it may name its encoding.
const DECLARING_LINES: usize = 8;

/// Whether a program that knows only UTF-8 and whole LF lines could change more than it means to.
pub fn has_own_style(bytes: &[u8]) -> bool {
    let is_plain = |text: &str| !text.starts_with('\u{feff}') && !text.contains('\r');
    !str::from_utf8(bytes).is_ok_and(|text| is_plain(text) && ends_whole(text))
}

/// The text of `new`, saved the way `old` was. `None` if it is already, or if its author meant the
/// difference: it `typed` line ends, changed nothing else, or declared another style.
pub fn restyled(old: &[u8], new: &[u8], typed: &str) -> Option<Vec<u8>> {
    let (before, after) = (Text::read(old)?, Text::read(new)?);
    let mut plain = after.plain();
    let last_line = before.plain().rsplit('\n').next().unwrap_or_default();
    if !typed.contains(last_line) {
        plain = plain.strip_suffix('\n').filter(|it| it.ends_with(last_line)).unwrap_or(plain);
    }
    if typed.contains('\r') || plain == before.plain() || declares_style(before.plain(), plain) {
        return None;
    }
    let draft = before.restyle(plain);
    (draft.flaw.is_none() && draft.bytes != new).then_some(draft.bytes)
}

/// A new interpreter line works only with LF and without a BOM.
fn declares_style(old: &str, new: &str) -> bool {
    let names_utf_8 = |text: &str| {
        let top = text.lines().take(DECLARING_LINES);
        top.map(str::to_ascii_lowercase).any(|it| it.contains("utf-8") || it.contains("utf8"))
    };
    (new.starts_with("#!") && old.lines().next() != new.lines().next())
        || (names_utf_8(new) && !names_utf_8(old))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_not_meant_is_undone() {
        let same = |bytes: &[u8]| Some(bytes.to_vec());
        for (old, new, typed, expected) in [
            (&b"a\r\nb\nc\r\n"[..], &b"a\r\nb\r\nC\r\n"[..], "C", same(b"a\r\nb\nC\r\n")),
            (b"\xef\xbb\xbfa\r\nb\r\n", b"a\nB\n", "a\nB\n", same(b"\xef\xbb\xbfa\r\nB\r\n")),
            (b"caf\xe9\nb\n", "café\nB\n".as_bytes(), "café\nB\n", same(b"caf\xe9\nB\n")),
            (b"a\nend", b"A\nend\n", "-a\n+A", same(b"A\nend")),
            (b"a\nend", b"A\nend\n", "A\nend\n", None),
            (b"caf\xe9\n", "# coding: utf-8\ncafé\n".as_bytes(), "", None),
            (b"ls\r\n", b"#!/bin/sh\nls\n", "", None),
            (b"a\r\nb\r\n", b"a\nb\n", "a\nb\n", None),
            (b"a\r\nb\r\n", b"a\r\nB\n", "a\r\nB\n", None),
            (b"caf\xe9\n", "漢\n".as_bytes(), "漢\n", None),
        ] {
            assert!(has_own_style(old));
            assert_eq!(restyled(old, new, typed), expected, "{old:?} to {new:?}");
        }
        assert!(!has_own_style("é\n".as_bytes()));
    }
}
