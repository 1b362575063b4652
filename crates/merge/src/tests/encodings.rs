use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::encoding::Encoding;
use crate::encoding::Encoding::*;
use crate::{BadByte, decode};

const ENCODINGS: &[Encoding] = &[Utf8, Utf8Bom, Utf16Le, Utf16Be, Windows1252];
const BOMS: &[&[u8]] = &[b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"];

#[test]
fn an_edit_changes_only_the_intended_bytes() {
    let cases: [[&[u8]; 2]; 7] = [
        [b"\xc3\xa9\na", b"\xc3\xa9\nb"],
        [b"\xef\xbb\xbf\xc3\xa9\r\na\r\n", b"\xef\xbb\xbf\xc3\xa9\r\nb\r\n"],
        [b"\xff\xfe\xe9\0\r\0\n\0a\0", b"\xff\xfe\xe9\0\r\0\n\0b\0"],
        [b"\xfe\xff\0\xe9\0\n\0a", b"\xfe\xff\0\xe9\0\n\0b"],
        [b"\xe9\r\na\r\n\x80", b"\xe9\r\nb\r\n\x80"],
        [b"\xe9\na\r\nx\n", b"\xe9\nb\r\nx\n"],
        [b"\xe9\r\na\nx\r\n", b"\xe9\r\nb\nx\r\n"],
    ];
    for [file, expected] in cases {
        let own_ends = decode(expected).unwrap();
        let (lf, with_bom) = (own_ends.replace('\r', ""), format!("\u{feff}{own_ends}"));
        let edits = [replace("é\na", "é\nb")];
        let texts = [&*own_ends, &lf, &with_bom].map(Rewrite::Text);
        for rewrite in texts.into_iter().chain([Rewrite::Edits(&edits)]) {
            let draft = on_current("a.txt", file, rewrite).unwrap();
            assert_eq!(draft, Draft { bytes: expected.to_vec(), flaw: None });
        }
    }
}

#[test]
fn new_lines_take_the_usual_end() {
    let result = edited("a", "a\r\nb\nc\r\n", &[replace("b\n", "b\nx\n")]);
    assert_eq!(result.unwrap(), "a\r\nb\nx\r\nc\r\n");
}

#[test]
fn new_files_and_bytes_are_written_as_sent() {
    let sent = "\u{feff}a\r\nb\n";
    assert_eq!(flawless(compose("a", None, None, Rewrite::Text(sent)).unwrap()), sent);
    assert_eq!(on_current("a", b"a\r\n", Rewrite::Bytes(b"b\n")).unwrap().bytes, b"b\n");
}

#[test]
fn text_that_the_encoding_cannot_hold_is_a_flaw() {
    for (sent, place) in [("é\nab→", (2, 3)), ("aÃ©", (1, 2)), ("é\nü Ã©", (2, 3))] {
        let draft = on_current("a", b"\xe9\n", Rewrite::Text(sent)).unwrap();
        assert_eq!(draft.flaw.map(|flaw| (flaw.line, flaw.column)), Some(place));
        assert_eq!(draft.bytes, sent.as_bytes());
    }
}

#[test]
fn binary_data_is_not_text() {
    let cases: [&[u8]; 5] =
        [b"a\0b", b"\xe9\x01", b"\xff\xfea", b"\xff\xfe\x00\xd8", b"\xef\xbb\xbf\xe9"];
    for bytes in cases {
        assert_eq!(decode(bytes), None);
        for rewrite in [Rewrite::Text("a"), Rewrite::Edits(&[append("a")])] {
            assert_eq!(on_current("a", bytes, rewrite), Err(Problem::NotText));
        }
    }
}

#[test]
fn utf_8_with_a_bad_byte_is_read_in_no_encoding() {
    let cases: [(&[u8], usize, usize); 5] = [
        (b"h\xc3\xa9llo\n\xff\n", 7, 2),
        (b"caf\xe9 \xe2\x82\xac", 3, 1),
        (b"\xc3\xa9\n\n\xe2\x82", 4, 3),
        (b"\xc3\xa9\xed\xa0\x80", 2, 1),
        (b"\xef\xbb\xbfa\xe9", 4, 1),
    ];
    for (bytes, offset, line) in cases {
        assert_eq!(decode(bytes), None);
        assert_eq!(BadByte::of(bytes).map(|bad| (bad.offset, bad.line)), Some((offset, line)));
    }
    for bytes in [&b"\xc3\xa9"[..], b"caf\xe9", b"\xc3\xa9\xff\0", b"\xff\xfe\xc3\xa9"] {
        assert_eq!(BadByte::of(bytes), None);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_encoding_round_trips(text in "(a|b|é|€|😀|\n|\r\n|\r){0,20}", encoding in select(ENCODINGS)) {
        // In Windows-1252 "é€€" would be valid UTF-8, which no "ü" is part of.
        let text = if encoding == Windows1252 { format!("ü{}", text.replace(['é', '😀'], "ü")) } else { text };
        let file = encoding.encode(&text).unwrap();
        prop_assert_eq!(decode(&file).unwrap(), &*text);
        prop_assert_eq!(&on_current("a", &file, Rewrite::Text(&text)).unwrap().bytes, &file);
        if !text.contains("\r\r\n") {
            let lf = text.replace("\r\n", "\n");
            prop_assert_eq!(&on_current("a", &file, Rewrite::Text(&lf)).unwrap().bytes, &file);
        }
    }

    #[test]
    fn no_stray_byte_changes_how_the_rest_reads(
        texts in ["(a|é|€|😀|\n){0,4}", "(a|\n){0,2}(é|€|😀)"],
        stray in 0x80..=0xff_u8,
        comes_first in any::<bool>(),
    ) {
        let [before, after] = if comes_first { [&texts[0], &texts[1]] } else { [&texts[1], &texts[0]] };
        let file = [before.as_bytes(), &[stray], after.as_bytes()].concat();
        prop_assert_eq!(decode(&file), None);
        prop_assert_eq!(BadByte::of(&file).map(|bad| bad.offset), Some(before.len()));
    }

    #[test]
    fn any_bytes_that_decode_round_trip(
        start in select(BOMS),
        rest in vec(any::<u8>(), 0..10),
    ) {
        let file = [start, &rest].concat();
        if let Some(text) = decode(&file) {
            prop_assert_eq!(&on_current("a", &file, Rewrite::Text(&text)).unwrap().bytes, &file);
        }
    }
}
