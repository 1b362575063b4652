//! An outside writer's change, carried onto a file that has moved on.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::seeded;
use crate::merge_forward;

#[test]
fn an_outside_change_is_carried_forward() {
    let cases: [[&[u8]; 4]; 12] = [
        [b"a\n", b"a\nx\n", b"a\nx\n", b"a\nx\nx\n"],
        [b"a\n", b"a\nx\n", b"b", b"b\nx\n"],
        [b"a", b"a\nx", b"a\ny\n", b"a\ny\nx"],
        [b"a", b"a\nx\n", b"b", b"b\nx\n"],
        [b"a", b"a\n", b"a\ny\n", b"a\ny\n"],
        [b"a", b"a\r\nx", b"b", b"b\r\nx"],
        [b"a: 1\nn: 80", b"a: 1\nn: 8080", b"a: 1\nn: 80\nb: 2\n", b"a: 1\nn: 8080\nb: 2\n"],
        // A logger that flushes in the middle of a line.
        [b"a\nlo", b"a\nlog 1\nl", b"a\ny\nlo", b"a\ny\nlog 1\nl"],
        [b"\0a\n", b"\0a\nx", b"\0b\n", b"\0b\nx"],
        [b"\xff\xfea\0", b"\xff\xfea\0\n\0x\0", b"\xff\xfeb\0", b"\xff\xfeb\0\n\0x\0"],
        [b"a\nb\n", b"A\nb\n", b"a\nB\n", b"A\nB\n"],
        [b"a\nb\n", b"a\r\nb\r\n", b"a\nB\n", b"a\r\nB\r\n"],
    ];
    for [base, found, current, expected] in cases {
        let merged = merge_forward("a.rs", base, found, current);
        assert_eq!(merged.as_deref(), Some(expected), "{}", found.escape_ascii());
    }
}

#[test]
fn two_changes_to_one_line_clash_even_at_the_end_of_the_file() {
    let cases: [[&[u8]; 3]; 7] = [
        [b"a\n", b"b\n", b"c\n"],
        [b"n: 80", b"n: 8080", b"n: 9"],
        [b"n: 80", b"n: 8080", b"n: 801"],
        [b"a\nn: 80", b"a\nn: 8080", b"a\n"],
        [b"\xff\xfea\0", b"\xff\xfea\0x\0", b"\xff\xfeb\0"],
        [b"\0a", b"\0ax", b"\0b"],
        [b"\xc3\xa9\xff\n80", b"\xc3\xa9\xff\n8080", b"\xc3\xa9\xff\n9"],
    ];
    for [base, found, current] in cases {
        assert_eq!(merge_forward("a.md", base, found, current), None, "{}", found.escape_ascii());
    }
}

#[test]
fn a_longer_last_line_does_not_move_to_its_twin() {
    let (one, two) = (b"[a]\nn: 80", b"[a]\nn: 80\n[b]\nn: 80");
    let merged = merge_forward("a.ini", one, b"[a]\nn: 8080", two);
    assert!(merged.is_none_or(|merged| merged == b"[a]\nn: 8080\n[b]\nn: 80"));
    assert_eq!(merge_forward("a.ini", two, b"[a]\nn: 80\n[b]\nn: 8080", one), None);
}

#[test]
fn bytes_that_are_no_text_are_not_added_to_utf_16() {
    assert_eq!(merge_forward("a.md", b"a\n", b"a\n\0x\n", b"\xfe\xff\0a\0\n"), None);
}

/// What one side does to the base. Every line that it makes is unique.
#[derive(Clone, Debug)]
struct Side {
    /// A line, counted from the end, and whether it grows or is replaced.
    changes: Option<(usize, bool)>,
    appends: usize,
    ends_whole: bool,
}

fn side() -> impl Strategy<Value = Side> {
    (prop::option::of((0..2_usize, any::<bool>())), 0..3_usize, any::<bool>())
        .prop_map(|(changes, appends, ends_whole)| Side { changes, appends, ends_whole })
}

impl Side {
    fn text(&self, name: &str, count: usize, end: &str) -> String {
        let line = |index| match self.changes {
            Some((at, true)) if at + index + 1 == count => format!("line {index} and {name}"),
            Some((at, false)) if at + index + 1 == count => format!("{name} for {index}"),
            _ => format!("line {index}"),
        };
        let added = (0..self.appends).map(|index| format!("{name} adds {index}"));
        let lines: Vec<_> = (0..count).map(line).chain(added).collect();
        lines.join(end) + if self.ends_whole && !lines.is_empty() { end } else { "" }
    }
}

/// The base, the outside writer's text and the current one.
fn texts(count: usize, ends_whole: bool, [found, current]: &[Side; 2], end: &str) -> [String; 3] {
    let base = Side { changes: None, appends: 0, ends_whole };
    [(&base, ""), (found, "pat"), (current, "ada")].map(|(side, name)| side.text(name, count, end))
}

fn merged(path: &str, [base, found, current]: &[String; 3]) -> Option<String> {
    let bytes = merge_forward(path, base.as_bytes(), found.as_bytes(), current.as_bytes())?;
    Some(String::from_utf8(bytes).unwrap())
}

fn count(text: &str, line: &str) -> usize {
    text.lines().filter(|other| *other == line).count()
}

/// So no line is made up, each side's new lines survive, and those that it removed stay away.
fn assert_adds_up([base, found, current]: &[String; 3], result: &str) {
    for line in [base, found, current, result].into_iter().flat_map(str::lines) {
        let expected = count(found, line) + count(current, line);
        assert_eq!(count(result, line) + count(base, line), expected, "{line:?} in {result:?}");
    }
}

const PATHS: &[&str] = &["a.md", "a.yaml"];
const ENDS: &[&str] = &["\n", "\r\n"];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_merge_has_the_lines_of_both_sides_and_no_others(
        (path, end) in (select(PATHS), select(ENDS)),
        (count, ends_whole) in (0..4_usize, any::<bool>()),
        sides in [side(), side()],
    ) {
        let texts = texts(count, ends_whole, &sides, end);
        let [found, current] = sides.each_ref().map(|side| side.changes.map(|(at, _)| at));
        let on_one_line = found == current && found.is_some_and(|at| at < count);
        let Some(result) = merged(path, &texts) else {
            let inserts = sides.iter().any(|side| side.appends > 0);
            prop_assert!(on_one_line || inserts || texts[1] == texts[2]);
            return Ok(());
        };
        prop_assert!(!on_one_line);
        assert_adds_up(&texts, &result);
    }

    #[test]
    fn whole_lines_at_the_end_never_clash(
        (path, end) in (select(PATHS), select(ENDS)),
        (count, ends_whole) in (0..4_usize, any::<bool>()),
        (found, current) in (side(), side()),
    ) {
        let found = Side { changes: None, appends: found.appends + 1, ..found };
        let texts = texts(count, ends_whole, &[found, current], end);
        let result = merged(path, &texts).unwrap();
        prop_assert!(result.starts_with(&texts[2]));
        prop_assert_eq!(result.lines().last(), texts[1].lines().last());
        assert_adds_up(&texts, &result);
    }

    #[test]
    fn any_bytes_at_the_end_make_up_no_line(
        path in select(PATHS),
        pieces in prop::array::uniform3(vec(select(&["x", "y", "\n", "\r\n", "\0"][..]), 0..4)),
        both_append in any::<bool>(),
    ) {
        let [base, tail, other] = pieces.map(|pieces| pieces.concat());
        let current = if both_append { base.clone() + &other } else { other };
        let texts = [base.clone(), base + &tail, current];
        if let Some(result) = merged(path, &texts) {
            assert_adds_up(&texts, &result);
        }
    }
}
