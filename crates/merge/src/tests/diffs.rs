use crate::diff;

fn of(old: &str, new: &str, max_chars: usize) -> Option<String> {
    diff(Some(old.as_bytes()), Some(new.as_bytes()), max_chars)
}

#[test]
fn hunks_have_one_line_of_context() {
    let text = of("a\nb\nc\nd\ne\nf\ng\n", "A\nb\nc\nd\nf\nG\n", 1000).unwrap();
    assert_eq!(text, "@@ -1,2 +1,2 @@\n-a\n+A\n b\n@@ -4,4 +4,3 @@\n d\n-e\n f\n-g\n+G\n");
    assert_eq!(diff(None, Some(b"a\r\n"), 1000).unwrap(), "@@ -0,0 +1,1 @@\n+a\n");
}

#[test]
fn style_is_no_difference() {
    assert_eq!(diff(Some(b"\xe9\r\nb"), Some("é\nb\n".as_bytes()), 0).unwrap(), "");
}

#[test]
fn long_and_binary_diffs_are_left_out() {
    let length = of("a\n", "é\n", 1000).unwrap().chars().count();
    assert!(of("a\n", "é\n", length).is_some());
    assert_eq!(of("a\n", "é\n", length - 1), None);
    assert_eq!(of("a\n", "\0", 1000), None);
}

#[test]
fn of_two_lines_that_change_places_the_upper_one_moves() {
    for (old, new) in [
        ("a\nb\n", "new\nb\na\n"),
        ("x\na\nb\n", "y\nx\nnew\nb\na\n"),
        ("a\nb\nx\n", "b\na\nx\ny\n"),
    ] {
        let shown = crate::diff(Some(old.as_bytes()), Some(new.as_bytes()), 100).unwrap();
        assert!(shown.contains("\n-a\n") && shown.contains("\n b\n+a\n"), "{shown}");
    }
}
