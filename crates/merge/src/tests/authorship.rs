//! Taking one author's lines out of a file, or alone.

use proptest::collection::vec;
use proptest::prelude::*;

use super::seeded;
use crate::authorship::{Authorship, Blob, Means, Step, Work};

fn blob(text: &[u8]) -> Blob<'_> {
    Blob { bytes: text.into(), is_executable: false }
}

fn text(blob: Option<Blob<'_>>) -> String {
    String::from_utf8(blob.unwrap().bytes.into()).unwrap()
}

/// Each text after the first has its author and means.
fn history(first: &str, later: &[(usize, Means, &str)]) -> Authorship {
    let mut all =
        Authorship::new(Step { author: 0, means: Means::Outside }, Some(&blob(first.as_bytes())));
    for &(author, means, text) in later {
        all.push(Step { author, means }, Some(&blob(text.as_bytes()))).unwrap();
    }
    all
}

/// Each step is another author's write.
fn written(texts: &[&str]) -> Authorship {
    history(
        texts[0],
        &Vec::from_iter((1..).zip(&texts[1..]).map(|(author, it)| (author, Means::Write, *it))),
    )
}

fn alone(work: &Work, step: usize) -> String {
    text(work.base_with(&|it| it == step))
}

fn without(work: &Work, step: usize) -> String {
    text(work.without(&|it| it == step, &|_| true))
}

#[test]
fn blocks_at_one_place_keep_their_own_blank_lines_and_brackets() {
    let (one, other) = ("@cached\ndef one():\n    pass\n\n", "@cached\ndef other():\n    pass\n\n");
    let with = |blocks: &str| format!("top\n\n{blocks}end\n");
    for both in [with(&[one, other].concat()), with(&[other, one].concat())] {
        let texts = [&*with(""), &with(one), &both];
        let work = written(&texts).since_step(0);
        assert_eq!([alone(&work, 1), without(&work, 2)], [with(one), with(one)]);
        assert_eq!([alone(&work, 2), without(&work, 1)], [with(other), with(other)]);
        assert!(work.dependencies().is_empty());
        let rest = written(&texts).since_text(Some(&blob(with(other).as_bytes())));
        assert_eq!(Vec::from_iter(rest.shares().into_keys()), [1]);
    }
}

#[test]
fn work_that_another_has_revised_is_committed_whole() {
    let first = "one\nhelper\ntwo\nTHREE\nfour\ncall\n";
    let work = written(&["one\ntwo\nthree\nfour\n", first, "one\ntwo\nthree\nfour\ninline\n"])
        .since_step(0);
    assert_eq!((alone(&work, 1), without(&work, 2)), (first.into(), first.into()));
    assert_eq!(work.dependencies(), [(2, 1)].into());
}

#[test]
fn a_step_builds_on_the_lines_that_it_changes_moves_or_writes_within() {
    let builds = |last: &str| {
        !written(&["a\nb\n", "a\nif x:\n  y\nb\n", last]).since_step(0).dependencies().is_empty()
    };
    assert!(builds("a\nif x:\n  z\nb\n"));
    assert!(builds("a\nif x:\n  y\n  z\nb\n"));
    assert!(!builds("a\nif x:\n  y\nz\nb\n"));
    assert!(!builds("a\nif x:\n  y\nB\n"));
    let moved = written(&["a\nb\nc\nd\n", "x\na\nb\nc\nd\n", "a\nb\nc\nd\nx\n"]).since_step(0);
    assert_eq!(Vec::from_iter(moved.dependencies()), [(2, 1)]);
}

#[test]
fn a_line_that_another_has_deleted_is_not_committed_but_comes_back() {
    let work = written(&["a\nb\n", "a\nx\ny\nb\n", "a\ny\nb\n"]).since_step(0);
    assert_eq!(Vec::from_iter(work.shares().into_keys()), [1]);
    assert_eq!([alone(&work, 1), without(&work, 2)], ["a\ny\nb\n", "a\nx\ny\nb\n"]);
    let work = written(&["a\nb\n", "a\nx\n", "a\n"]).since_step(0);
    assert_eq!([alone(&work, 2), without(&work, 1), without(&work, 2)], ["a\n", "a\n", "a\nx\n"]);
}

#[test]
fn work_keeps_its_author_through_a_stash_and_a_formatter() {
    let [base, own, tidy] = ["a\nb\nc\n", "f( 1 )\nb\nc\n", "f(1)\nb\nC\n"];
    let later = [
        (1, Means::Write, own),
        (0, Means::Outside, base),
        (0, Means::Outside, own),
        (2, Means::Command, tidy),
    ];
    let work = history(base, &later).since_step(2);
    assert_eq!([alone(&work, 1), alone(&work, 4)], ["f(1)\nb\nc\n", "a\nb\nC\n"]);
    assert_eq!([without(&work, 1), without(&work, 4)], ["a\nb\nC\n", own]);
    assert!(work.dependencies().is_empty());
}

#[test]
fn every_way_to_save_a_text_separates_alike() {
    let styles: [fn(&str) -> Vec<u8>; 5] = [
        |it| it.replace('\n', "\r\n").into(),
        |it| it.trim_end().into(),
        |it| format!("\u{feff}{it}").into(),
        |it| format!("\u{feff}{it}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |it| it.chars().map(|c| c as u8).collect(),
    ];
    for style in styles {
        let [base, first, both, second] =
            ["é\nb\n", "ü\né\nb\nx\n", "ö\nü\né\nb\nx\ny\n", "ö\né\nb\ny\n"].map(style);
        let step = |author| Step { author, means: Means::Write };
        let mut all = Authorship::new(step(0), Some(&blob(&base)));
        all.push(step(1), Some(&blob(&first)))
            .and_then(|()| all.push(step(2), Some(&blob(&both))))
            .unwrap();
        let work = all.since_step(0);
        assert!(work.dependencies().is_empty());
        assert_eq!(work.base_with(&|it| it == 2).unwrap().bytes, second);
        assert_eq!(work.without(&|it| it == 2, &|_| false).unwrap().bytes, first);
    }
}

/// Few different lines, so that most matches are ambiguous.
fn texts() -> impl Strategy<Value = Vec<String>> {
    let line = prop::sample::select(&["\n", "}\n", "a\n", "b\r\n", "  c\n", "d"][..]);
    vec((0..12_usize, 0..3_usize, vec(line, 0..4)), 2..8).prop_map(|edits| {
        let mut lines: Vec<&str> = Vec::new();
        let texts = edits.into_iter().map(|(at, count, new)| {
            lines.splice(at.min(lines.len())..(at + count).min(lines.len()), new);
            lines.concat()
        });
        texts.collect()
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn all_steps_make_the_file_and_none_the_base(texts in texts(), base in any::<prop::sample::Index>()) {
        let (texts, at) = (Vec::from_iter(texts.iter().map(String::as_str)), base.index(texts.len()));
        let other = texts[at].replacen('a', "z", 1);
        let bases = [(written(&texts).since_step(at), texts[at]), (written(&texts).since_text(Some(&blob(other.as_bytes()))), &other)];
        for (work, base) in bases {
            prop_assert_eq!(text(work.base_with(&|_| true)), texts[texts.len() - 1]);
            prop_assert_eq!(text(work.base_with(&|_| false)), base);
            prop_assert_eq!(text(work.without(&|_| false, &|_| false)), texts[texts.len() - 1]);
        }
    }

    #[test]
    fn without_its_last_steps_a_file_is_as_it_was(texts in texts(), from in any::<prop::sample::Index>()) {
        let (texts, kept) = (Vec::from_iter(texts.iter().map(String::as_str)), from.index(texts.len()));
        let work = written(&texts).since_step(0);
        prop_assert_eq!(text(work.without(&|it| it > kept, &|_| true)), texts[kept]);
    }
}
