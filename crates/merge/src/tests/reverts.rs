use crate::undoes;

/// The file still holds `after`.
fn check([before, after, proposed]: [&str; 3], resent: bool) -> bool {
    undoes(before.as_bytes(), after.as_bytes(), after.as_bytes(), proposed.as_bytes(), resent)
}

#[test]
fn an_old_draft_is_a_revert() {
    for case in [
        ["a\nb\nc\n", "a\nB\nc\n", "a\nb\nC\n"],
        ["a\nb\n", "A\nB\n", "A\nb\n"],
        ["a\nb\nc\n", "a\nc\n", "A\nb\nc\n"],
        ["a\n", "a\nnew\n", "A\n"],
        ["a\n", "a\n- [ ] docs\n", "a\n- [ ] tests\n"],
        ["a\r\n", "a\r\nnew\r\n", "A\n"],
        [r#"{"a":1,"b":1}"#, r#"{"a":2,"b":1}"#, r#"{"a":1,"b":2}"#],
        [r#"{"a":1}"#, r#"{"a":1,"b":1}"#, r#"{"a":1,"c":1}"#],
        ["[]", r#"["docs"]"#, r#"["tests"]"#],
        ["{} // a", "{} // b", "{} // a"],
        ["\0a", "\0b", "\0a"],
    ] {
        assert!(check(case, false) && check(case, true), "{case:?}");
    }
}

#[test]
fn keeping_the_change_is_none() {
    for case in [
        ["a\nb\n", "a\nB\n", "A\nB\n"],
        ["a\nb\nc\n", "a\nb\nc\nnew\n", "new\na\nb\nc\n"],
        ["a\nb\n", "a\n\nb\n", "A\nb\n"],
        ["1\noff\n2\non\n", "1\non\n2\non\n", "1\non\n2\noff\n"],
        [r#"{"a":1}"#, r#"{"a":1,"b":1}"#, "{\n\"b\": 1,\n\"a\": 2\n}"],
    ] {
        assert!(!check(case, false) && !check(case, true), "{case:?}");
    }
}

#[test]
fn changing_it_further_is_one_only_if_resent() {
    for case in [
        ["n: 1\n", "n: 2\n", "n: 3\n"],
        ["a\n", "a\n- [ ] docs\n", "a\n- [x] docs\n"],
        ["a\n", "a\none\ntwo\n", "a\ntwo\n"],
        ["{}", r#"{"b":1}"#, r#"{"b":"another thing"}"#],
    ] {
        assert!(!check(case, false) && check(case, true), "{case:?}");
    }
}

#[test]
fn what_is_already_undone_does_not_count() {
    assert!(!undoes(b"a\nb\n", b"A\nb\n", b"a\nb\n", b"a\nB\n", false));
    assert!(undoes(b"a\nb\n", b"A\nb\n", b"top\nA\nb\n", b"top\na\nB\n", false));
}
