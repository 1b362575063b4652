use serde_json::json;

use super::*;
use crate::only_adds;

#[test]
fn replacements_are_resolved_in_the_base() {
    assert_eq!(edited("a", "a b\n", &[replace("b", "a"), replace("a", "b")]).unwrap(), "b a\n");
    let edits = [replace("one", "1"), append("end")];
    let draft = compose("a", Some(b"one\ntwo\n"), Some(b"one\ntwo one\n"), Rewrite::Edits(&edits));
    assert_eq!(flawless(draft.unwrap()), "1\ntwo one\nend\n");
}

#[test]
fn a_failed_replacement_says_why() {
    let file = "intro\nlet total = 1;\naaa\n";
    let problem = |edits: &[Edit]| format!("{:?}", edited("a", file, edits).unwrap_err());
    for (edits, variant, part) in [
        (&[replace("let totl = 1;", "")][..], "NotFound", "2: let total = 1;"),
        (&[replace("aa", "")], "Ambiguous", "3: aaa"),
        (&[replace("", "x")], "Invalid", "empty"),
        (&[replace("total", ""), replace("let t", "")], "Invalid", "1 and 2 overlap"),
    ] {
        let problem = problem(edits);
        assert!(problem.starts_with(variant) && problem.contains(part), "{problem}");
    }
    let long = "é x ".repeat(50_000);
    for old in ["x é", "x y"] {
        assert!(format!("{:?}", edited("a", &long, &[replace(old, "")])).len() < 1500);
    }
}

#[test]
fn appends_always_land_as_whole_lines() {
    for (current, lines, expected) in [
        (None, "x", "x\n"),
        (None, "x\r\ny", "x\r\ny\r\n"),
        (Some("a"), "x\n", "a\nx\n"),
        (Some("old\nx\n"), "x", "old\nx\nx\n"),
        (Some("a\r\nb"), "x\ny", "a\r\nb\r\nx\r\ny\r\n"),
        (Some("a"), "", "a"),
    ] {
        let edits = [append(lines)];
        let draft = compose(
            "a.rs",
            current.map(|_| &b"old\n"[..]),
            current.map(str::as_bytes),
            Rewrite::Edits(&edits),
        );
        assert_eq!(flawless(draft.unwrap()), expected);
    }
}

#[test]
fn pointer_edits_keep_layout_and_comments() {
    for (file, edits, expected) in [
        ("", vec![set("/a", json!({"b": 1}))], "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"),
        (r#"{"a":1}"#, vec![set("/b~1~0", json!([1, 2]))], r#"{"a":1,"b/~":[1,2]}"#),
        (r#"{ "a": 1.50 }"#, vec![set("/b", json!([1, 2]))], r#"{ "a": 1.50, "b": [1, 2] }"#),
        ("{\n\t\"a\": []\n}", vec![set("/a/-", 1)], "{\n\t\"a\": [\n\t\t1\n\t]\n}"),
        ("{\r\n \"a\": 1 // c\r\n}", vec![set("/b", 2)], "{\r\n \"a\": 1, // c\r\n \"b\": 2\r\n}"),
        ("[\n  1,\n]", vec![set("/-", 2), set("/-", 3)], "[\n  1,\n  2,\n  3,\n]"),
        ("[0, 1, 2, 3]", vec![remove("/0"), remove("/1"), set("/3", 9)], "[2, 9]"),
        (
            "{\n  // top\n  \"a\": 1,\n  \"b\": 2\n}",
            vec![remove("/a")],
            "{\n  // top\n  \"b\": 2\n}",
        ),
        ("{\n  // top\n  \"a\": 1\n}", vec![remove("/a")], "{\n  // top\n}"),
        ("{\n  \"a\": 1\n}", vec![remove("/a")], "{}"),
        (r#"{"\u0061":1}"#, vec![set("/a", json!({})), set("/a/b", 2)], r#"{"\u0061":{"b":2}}"#),
        (r#"{"a":1,"b":2}"#, vec![replace("1", "3"), set("/b", 4)], r#"{"a":3,"b":4}"#),
        ("1 // c", vec![set("", true)], "true // c"),
    ] {
        assert_eq!(edited("a.json", file, &edits).unwrap(), expected);
    }
}

#[test]
fn a_failed_pointer_edit_says_why() {
    let file = r#"{"a":1,"list":[0],"d":1,"d":2}"#;
    for (edits, variant) in [
        (vec![set("/x/y", 1)], "NotFound"),
        (vec![set("/a/y", 1)], "NotFound"),
        (vec![set("/list/1", 1)], "NotFound"),
        (vec![set("/list/00", 1)], "NotFound"),
        (vec![remove("/list/-")], "NotFound"),
        (vec![remove("/x")], "NotFound"),
        (vec![set("/d", 1)], "Ambiguous"),
        (vec![set("a", 1)], "Invalid"),
        (vec![set("/~2", 1)], "Invalid"),
        (vec![remove("")], "Invalid"),
        (vec![set("/list/0", 1), remove("/list")], "Invalid"),
        (vec![remove("/list"), set("/list/0", 1)], "Invalid"),
        (vec![replace("[0]", "[5]"), set("/list/0", 1)], "Invalid"),
    ] {
        let problem = format!("{:?}", edited("a.json", file, &edits).unwrap_err());
        assert!(problem.starts_with(variant), "{edits:?}: {problem}");
    }
    let broken = edited("a.json", "{\n\"a\" 1}", &[set("/b", 1)]);
    assert!(matches!(broken, Err(Problem::Unparsable(flaw)) if (flaw.line, flaw.column) == (2, 5)));
}

#[test]
fn only_additions_go_without_a_base() {
    let file = br#"{"a":1,"list":[0]}"#;
    for (edits, adds) in [
        (vec![append("x"), set("/b", 1), set("/list/-", 1)], true),
        (vec![set("/b", json!({"c": 1})), set("/b/c", 2)], true),
        (vec![set("/missing/parent", 1)], true),
        (vec![set("/b", 1), set("/a", 1)], false),
        (vec![set("/list/0", 1)], false),
        (vec![set("", 1)], false),
        (vec![remove("/a")], false),
        (vec![replace("a", "b")], false),
    ] {
        assert_eq!(only_adds(Some(file), &edits), adds, "{edits:?}");
    }
    assert!(only_adds(None, &[set("/a", 1)]) && only_adds(Some(b"{"), &[set("/a", 1)]));
}

#[test]
fn a_miss_by_a_character_that_looks_the_same_names_it() {
    let file = Some("é [ ] write\u{a0}it\n".as_bytes());
    let missed = compose("plan.md", file, file, Rewrite::Edits(&[replace("write it", "x")]));
    let cause = "it has U+00A0 where `old` has U+0020";
    assert!(matches!(missed, Err(Problem::NotFound(detail)) if detail.contains(cause)));
}

#[test]
fn numbers_as_python_writes_them_are_kept_but_not_brought_in() {
    let file = Some(&br#"{"a": NaN, "b": [-Infinity, -1]}"#[..]);
    let edited = compose("m.json", file, file, Rewrite::Edits(&[set("/c", 1)])).unwrap();
    assert_eq!(flawless(edited), r#"{"a": NaN, "b": [-Infinity, -1], "c": 1}"#);

    let strict = Some(&b"[1]"[..]);
    let brought_in = compose("m.json", strict, strict, Rewrite::Text("[NaN]")).unwrap();
    assert!(brought_in.flaw.unwrap().detail.contains("NaN"));
}

#[test]
fn an_edit_conflicts_if_the_line_that_it_leads_with_is_gone() {
    let base = Some(&b"## Write docs\nstatus: open\n"[..]);
    let edits = [replace("## Write docs\nstatus: open", "## Write docs\nstatus: done")];
    let onto =
        |current: &str| compose("plan.md", base, Some(current.as_bytes()), Rewrite::Edits(&edits));
    assert!(matches!(onto("## Rotate keys\nstatus: open\n"), Err(Problem::Conflict(_))));
    assert_eq!(
        flawless(onto("## Write the docs\nstatus: open\n").unwrap()),
        "## Write the docs\nstatus: done\n"
    );
}

#[test]
fn an_item_without_an_id_is_never_taken_for_its_replacement() {
    let base = Some(&br#"[{"task":"docs","done":false}]"#[..]);
    let replaced = Some(&br#"[{"task":"deploy","done":false}]"#[..]);
    let merged = compose("tasks.json", base, replaced, Rewrite::Edits(&[set("/0/done", true)]));
    assert!(matches!(merged, Err(Problem::Conflict(_))));
}

#[test]
fn an_append_does_not_bring_back_a_file_that_was_deleted_since_its_base() {
    let appended = compose("log.md", Some(b"one\n"), None, Rewrite::Edits(&[append("two")]));
    assert!(matches!(appended, Err(Problem::Conflict(_))));
}
