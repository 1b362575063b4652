//! Whose lines a later text has dropped.

use proptest::collection::vec;
use proptest::prelude::*;

use super::seeded;
use crate::{Overlap, Weave};

/// The steps whose work the last text drops, and how.
fn dropped(texts: &[&str]) -> Vec<(usize, Overlap)> {
    let weave = Weave::of(texts, texts[0], 0).unwrap();
    let dropped = weave.dropped_by(texts.len() - 1);
    dropped.iter().filter(|it| it.step > 0).map(|it| (it.step, it.overlap)).collect()
}

#[test]
fn the_kind_of_overlap_is_told() {
    assert_eq!(dropped(&["a\nb\n", "a\nx\nb\n", "a\nb\n"]), [(1, Overlap::Reverted)]);
    assert_eq!(dropped(&["a\nb\n", "a\n", "a\nb\n"]), [(1, Overlap::Reverted)]);
    assert_eq!(dropped(&["a\nb\n", "a\nx\nb\n", "a\ny\nb\n"]), [(1, Overlap::Displaced)]);
    assert_eq!(dropped(&["a\nb\n", "a\nx\n", "a\ny\n"]), [(1, Overlap::Rewritten)]);
    assert_eq!(dropped(&["a\nb\n", "a\n", "a\ny\n"]), [(1, Overlap::Adjoined)]);
}

#[test]
fn a_line_that_moves_or_gains_a_line_end_is_not_dropped() {
    assert_eq!(dropped(&["a\nb\nc\n", "x\na\nb\nc\n", "a\nb\nc\nx\n"]), []);
    assert_eq!(dropped(&["a", "a\nx", "a\nx\ny"]), []);
}

#[test]
fn a_line_that_went_and_came_back_keeps_its_first_author() {
    let steps = dropped(&["a\n", "a\nx\n", "a\n", "a\nx\n", "a\n"]);
    assert!(steps.contains(&(1, Overlap::Reverted)), "{steps:?}");
}

#[test]
fn an_undone_change_is_known_past_a_line_that_was_added_beside_it() {
    let texts = ["a\nb\n", "a\n  b\n", "  b\n", "a\n  b\n", "a\nb\nc\n"];
    assert_eq!(dropped(&texts), [(1, Overlap::Reverted)]);
}

/// Step `n` adds the line `new n` to the text before it.
fn growing(places: &[usize]) -> Vec<Vec<String>> {
    let mut texts = vec![vec!["first".to_owned(), "last".to_owned()]];
    for (step, place) in (1..).zip(places) {
        let mut lines = texts[step - 1].clone();
        lines.insert(place % (lines.len() + 1), format!("new {step}"));
        texts.push(lines);
    }
    texts
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_text_drops_exactly_the_steps_whose_lines_it_lacks(
        steps in vec((0..9usize, any::<bool>()), 1..8),
        end in prop::sample::select(vec!["", "\n"]),
    ) {
        let mut texts = growing(&steps.iter().map(|(place, _)| *place).collect::<Vec<_>>());
        let lacking: Vec<usize> = (1..=steps.len()).filter(|step| steps[step - 1].1).collect();
        let mut last = texts[steps.len()].clone();
        last.retain(|line| !lacking.iter().any(|step| *line == format!("new {step}")));
        texts.push(last);
        let texts: Vec<String> = texts.iter().map(|lines| lines.join("\n") + end).collect();
        let texts: Vec<&str> = texts.iter().map(String::as_str).collect();

        let mut found: Vec<usize> = dropped(&texts).into_iter().map(|(step, _)| step).collect();
        found.sort_unstable();
        prop_assert_eq!(&found, &lacking);

        let undone = lacking.iter().fold(0, |steps, step| steps | 1 << step);
        let weave = Weave::of(&texts, texts[0], 0).unwrap();
        prop_assert_eq!(weave.without(undone, steps.len()), texts[steps.len() + 1]);
    }
}
