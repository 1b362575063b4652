use super::*;

#[test]
fn different_lines_merge_even_if_adjacent() {
    let cases = [
        ["a\nb\nc\n", "A\nb\nc\n", "a\nb\nC\n", "A\nb\nC\n"],
        ["a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"],
        ["a\nb\nc\n", "b\nc\n", "a\nc\n", "c\n"],
        ["a\nb\n", "A\nB\n", "a\nx\nb\n", "A\nx\nB\n"],
        ["a\nb\n", "A1\nA2\nb\n", "a\nB1\nB2\n", "A1\nA2\nB1\nB2\n"],
        ["x\nx\nx\nx\n", "A\nx\nx\nB\n", "x\nC\nx\nx\n", "A\nC\nx\nB\n"],
        ["a\n\nb\n\nc\n\nd\n", "a\n\nc\n\nd\n", "a\n\nb\n\nd\n", "a\n\nd\n"],
    ];
    assert_merges("plan.md", &cases);
    assert_merges("main.rs", &cases);
}

#[test]
fn insertions_at_one_place_merge_only_in_prose() {
    let cases = [
        ["a\n", "a\nx\n", "a\ny\n", "a\nx\ny\n"],
        ["", "x\n", "y\n", "x\ny\n"],
        ["a", "a\nx", "a\ny", "a\nx\ny"],
        ["a\n\nb\n", "a\n\nx\n\nb\n", "a\n\ny\n\nb\n", "a\n\nx\n\ny\n\nb\n"],
        ["- [ ] one\n", "- [x] one\nx\n", "- [ ] one\ny\n", "- [x] one\nx\ny\n"],
    ];
    for path in ["plan.md", "a/NOTES.TXT", "run.log", "events.jsonl", "TODO"] {
        assert_merges(path, &cases);
    }
    for path in ["main.rs", "ci.yaml", "Makefile", "docs.md/run"] {
        assert_conflicts(path, &cases.map(|[base, a, b, _]| [base, a, b]));
    }
}

#[test]
fn the_same_line_or_insertion_twice_conflicts() {
    assert_conflicts(
        "plan.md",
        &[
            ["n: 1\n", "n: 2\n", "n: 3\n"],
            ["n: 1\n", "n: 2\n", "n: 2\n"],
            ["n: 1\n-\nb\n", "n: 2\n-\nb\n", "n: 2\n-\nB\n"],
            ["a\n", "a\nx\n", "a\nx\n"],
            ["a\n", "a\nx\n", "a\nx\ny\n"],
            ["a\n", "b\nx\n", "a\nx\n"],
            ["a\nb\nc\n", "a\nc\n", "a\nB\nc\n"],
            ["a\nb\nc\n", "a\nc\n", "a\nC\n"],
            ["a\nb\nc\n", "c\n", "a\nx\nb\nc\n"],
        ],
    );
}

#[test]
fn changes_that_could_be_to_the_same_repeated_line_conflict() {
    assert_conflicts(
        "plan.md",
        &[
            ["a\nx\nx\nb\n", "A\nx\nb\n", "a\nx\nB\n"],
            ["x\nx\nx\n", "x\nx\n", "y\nx\nx\n"],
            ["a\nx\nb\n", "A\nx\nx\nb\n", "a\nx\nx\nB\n"],
        ],
    );
}

#[test]
fn the_final_line_end_merges_apart() {
    assert_merges(
        "a.rs",
        &[
            ["a\nb", "a\nb\n", "a\nB", "a\nB\n"],
            ["a\nb\n", "a\nB\n", "a\nb", "a\nB"],
            ["a\nb", "a\nb\n", "A\nb\n", "A\nb\n"],
        ],
    );
}

#[test]
fn deletion_creation_and_binary_changes_conflict() {
    let (text, binary): (&[u8], &[u8]) = (b"a\n", b"\0a\nb\nc\n");
    let edits = [replace("a", "b")];
    for (base, current, rewrite) in [
        (Some(text), None, Rewrite::Text("b\n")),
        (Some(text), None, Rewrite::Edits(&edits)),
        (None, Some(text), Rewrite::Text("a\n")),
        (None, Some(text), Rewrite::Bytes(b"b\n")),
        (Some(binary), Some(b"\0A\nb\nc\n"), Rewrite::Bytes(b"\0a\nb\nC\n")),
    ] {
        assert!(matches!(compose("a.md", base, current, rewrite), Err(Problem::Conflict(_))));
    }
}

#[test]
fn a_side_that_changed_nothing_yields() {
    assert_merges("a.rs", &[["a\n", "b\n", "a\n", "b\n"], ["a\n", "a\r\n", "b\n", "b\r\n"]]);
    let draft = compose("a.bin", Some(b"\0a"), Some(b"\0b"), Rewrite::Bytes(b"\0a"));
    assert_eq!(draft.unwrap().bytes, b"\0b");
}

#[test]
fn a_change_to_a_repeated_line_never_ends_up_under_another_heading() {
    let block =
        |title: &str, status: &str| format!("## {title}\nowner: none\nstatus: {status}\n\n");
    let plan = |blocks: &[(&str, &str)]| {
        blocks.iter().map(|(title, status)| block(title, status)).collect::<String>()
    };
    let open =
        |titles: &[&str]| plan(&titles.iter().map(|title| (*title, "open")).collect::<Vec<_>>());
    let base = open(&["Task 1", "Task 2"]);
    for reshuffled in
        [open(&["Task 2", "Task 3"]), open(&["Task 2", "Task 1"]), open(&["Task 3", "Task 4"])]
    {
        for done in [
            plan(&[("Task 1", "done"), ("Task 2", "open")]),
            plan(&[("Task 1", "open"), ("Task 2", "done")]),
        ] {
            assert_conflicts("plan.md", &[[&base, &reshuffled, &done]]);
        }
    }
    let (marked, done) =
        (open(&["Task 1 (urgent)", "Task 2"]), plan(&[("Task 1", "done"), ("Task 2", "open")]));
    assert_merges(
        "plan.md",
        &[[&base, &marked, &done, &plan(&[("Task 1 (urgent)", "done"), ("Task 2", "open")])]],
    );
}
