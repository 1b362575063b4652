//! Text as people save it.

use serde_json::json;

use crate::support::*;

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(unit).collect()
}

fn windows_1252(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1252.encode(text).0.into()
}

#[test]
fn every_encoding_and_line_end_survives_an_edit_and_a_commit() {
    let encodings: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        windows_1252,
    ];
    let layouts =
        ["café\n@\nend\n", "café\r\n@\r\nend\r\n", "café\r\n@\r\nend", "café\n@\r\nend\n"];
    let scratch = Scratch::new();
    let ada = scratch.agent("ada");
    for (row, encode) in encodings.iter().enumerate() {
        for (column, layout) in layouts.iter().enumerate() {
            let path = &format!("{row}-{column}.md");
            let saved = |middle| encode(&layout.replace('@', middle));
            scratch.write(path, saved("one"));
            let read = ada.read(path).ok();
            assert!(read.body().starts_with("café"), "{path}: {}", read.text);

            let edit = json!({ "old": "café\none", "new": "café\n2 €" });
            let base = ada.edit(path, &read.view(), edit).ok().view();
            assert_eq!(scratch.bytes(path), saved("2 €"), "{path}");
            ada.commit(path, &base, &layout.replace('@', "três").replace('\r', "")).ok();
            assert_eq!(scratch.bytes(path), saved("três"), "{path}");
        }
    }
}

#[test]
fn an_append_takes_the_files_line_ends_and_supplies_a_missing_one() {
    let scratch = Scratch::with("log.md", utf16("one\r\ntwo", u16::to_le_bytes));
    scratch.agent("ada").add("log.md", json!({ "append": "three\nfour" })).ok();
    assert_eq!(scratch.bytes("log.md"), utf16("one\r\ntwo\r\nthree\r\nfour\r\n", u16::to_le_bytes));
}

#[test]
fn a_character_that_the_encoding_lacks_is_refused() {
    let scratch = Scratch::with("a.md", windows_1252("café\n"));
    let ada = scratch.agent("ada");
    ada.add("a.md", json!({ "append": "ok ✓" })).refused("invalid_content").has("line", 2);
    assert_eq!(scratch.bytes("a.md"), windows_1252("café\n"));
}

#[test]
fn a_bad_byte_in_utf_8_is_named_and_nothing_is_garbled() {
    let cases: [(&[u8], &str); 4] = [
        (b"h\xc3\xa9llo\n\xff\n", "0xFF at offset 7 (line 2)"),
        (b"caf\xe9\nh\xc3\xa9llo\n", "0xE9 at offset 3 (line 1)"),
        (b"h\xc3\xa9llo \xe2\x82", "0xE2 at offset 7 (line 1)"),
        (b"\xef\xbb\xbfhello\xff", "0xFF at offset 8 (line 1)"),
    ];
    for (bytes, place) in cases {
        let scratch = Scratch::with("a.md", bytes);
        let ada = scratch.agent("ada");
        let view = ada.read("a.md").refused("not_text").says(place).view();
        ada.add("a.md", json!({ "append": "café" })).refused("not_text").says(place);
        let edit = json!({ "old": "llo", "new": "y" });
        ada.edit("a.md", &view, edit).refused("not_text").says(place);
        ada.commit("a.md", &view, "café\n").refused("not_text").says(place);
        ada.call("read", json!({ "paths": ["a.md"] })).says(place);
        scratch.run("read a.md").says(place);
        assert_eq!(scratch.bytes("a.md"), bytes);
        assert_eq!(scratch.run("read a.md --raw").exits(0).bytes, bytes);
    }
}

#[test]
fn a_bad_byte_can_be_mended_through_the_command_line() {
    let scratch = Scratch::with("a.md", b"h\xc3\xa9llo\xff\n");
    scratch.run_args(&["update", "a.md", "--", "tr", "-d", "\\377"]).exits(0);
    scratch.run("edit a.md --append café").exits(0);
    assert_eq!(scratch.text("a.md"), "héllo\ncafé\n");
}

#[test]
fn a_write_cannot_make_a_windows_1252_file_ambiguous() {
    let scratch = Scratch::with("a.md", windows_1252("café\n"));
    let ada = scratch.agent("ada");
    // The last two characters are the bytes DF 93, which are also UTF-8.
    let refusal = ada.add("a.md", json!({ "append": "„Gruß“" })).refused("invalid_content");
    refusal.has("line", 2).has("column", 5);
    ada.add("a.md", json!({ "append": "Grüße" })).ok();
    assert_eq!(scratch.bytes("a.md"), windows_1252("café\nGrüße\n"));
}

#[test]
fn a_bad_byte_in_the_settings_or_in_a_request_is_named_too() {
    let scratch = Scratch::new();
    let request = b"{\"changes\": [{\"path\": \"a.md\", \"content\": \"\xc3\xa9\xff\"}]}";
    scratch.pipe(request, "publish").exits(2).says("0xFF at offset 44");
    assert!(!scratch.has("a.md"));
    scratch.write("writefence.toml", b"# \xc3\xa9\xff\n");
    scratch.run("status").exits(2).says("0xFF at offset 4");
}

#[test]
fn a_nul_that_would_lock_every_agent_out_of_a_file_is_refused() {
    let scratch = Scratch::with("a.md", "one\n");
    let ada = scratch.agent("ada");
    ada.add("a.md", json!({ "append": "t\0o" })).refused("invalid_content").has("line", 2);
    ada.commit("a.md", &ada.view("a.md"), "\0").refused("invalid_content").says("NUL");
    ada.create("b.md", "\0").refused("invalid_content");
    assert!(scratch.text("a.md") == "one\n" && !scratch.has("b.md"));
}

#[test]
fn json_keeps_its_comments_and_trailing_commas() {
    let settings = |size| format!("{{\r\n\t// the font\r\n\t\"size\": {size},\r\n}}\r\n");
    let scratch = Scratch::with("settings.json", settings(12));
    let ada = scratch.agent("ada");
    let base = ada.view("settings.json");
    ada.edit("settings.json", &base, json!({ "pointer": "/size", "value": 14 })).ok();
    assert_eq!(scratch.text("settings.json"), settings(14));
}

#[test]
fn a_binary_file_is_claimed_over_mcp_and_written_through_the_command_line() {
    let (old, new) = (b"\x89PNG\r\n\x1a\n\0\0old", b"\x89PNG\r\n\x1a\n\0\0new");
    let scratch = Scratch::with("logo.png", old);
    let ada = scratch.agent("ada");
    ada.read("logo.png").refused("not_text");
    ada.add("logo.png", json!({ "append": "x" })).refused("not_text");
    ada.claim("logo.png").ok();
    drop(ada);

    let read = scratch.run("read logo.png --raw").exits(0);
    assert_eq!(read.bytes, old);
    let commit = format!("commit logo.png --merge --base {}", read.view());
    scratch.pipe(new, &commit).exits(0);
    scratch.pipe(b"\0other", &commit).exits(3).says("merge_conflict");
    assert_eq!(scratch.bytes("logo.png"), new);
}
