use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Kept,
    Changed,
    Removed,
    Followed,
}

fn fate() -> impl Strategy<Value = Fate> {
    prop_oneof![9 => Just(Fate::Kept), 1 => Just(Fate::Changed), 1 => Just(Fate::Removed), 1 => Just(Fate::Followed)]
}

/// Every line in the result is unique, so that its count shows what a merge did to it.
fn rewritten(fates: impl Iterator<Item = Fate>, side: &str) -> String {
    let line = |(index, fate)| match fate {
        Fate::Kept => format!("line {index}\n"),
        Fate::Changed => format!("line {index} by {side}\n"),
        Fate::Removed => String::new(),
        Fate::Followed => format!("line {index}\n{side} adds {index}\n"),
    };
    fates.enumerate().map(line).collect()
}

fn count(text: &str, line: &str) -> isize {
    text.lines().filter(|other| *other == line).count() as isize
}

/// The merge adds and removes each line exactly as often as the two sides together did.
fn assert_adds_up([base, current, proposed, result]: [&str; 4]) {
    for line in [base, current, proposed, result].into_iter().flat_map(str::lines) {
        let expected = count(current, line) + count(proposed, line) - count(base, line);
        assert_eq!(count(result, line), expected, "{line:?} in {result:?}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_merge_drops_repeats_and_revives_nothing(fates in vec((fate(), fate()), 0..12)) {
        let base = rewritten(fates.iter().map(|_| Fate::Kept), "");
        let current = rewritten(fates.iter().map(|pair| pair.0), "ann");
        let proposed = rewritten(fates.iter().map(|pair| pair.1), "bob");
        let takes_line = |fate| matches!(fate, Fate::Changed | Fate::Removed);
        let clashes = fates.iter().any(|&(a, b)| takes_line(a) && takes_line(b));
        let Some(result) = merged("a.md", &base, &current, &proposed) else {
            // An insertion clashes only with a change at the very place where it goes.
            let is_in_the_way = |at: usize, side: fn(&(Fate, Fate)) -> Fate| {
                side(&fates[at]) != Fate::Kept || fates.get(at + 1).map(side).is_some_and(takes_line)
            };
            let insertion_clashes = fates.iter().enumerate().any(|(at, &(a, b))| {
                (a == Fate::Followed && is_in_the_way(at, |it| it.1))
                    || (b == Fate::Followed && is_in_the_way(at, |it| it.0))
            });
            prop_assert!(clashes || insertion_clashes);
            return Ok(());
        };
        prop_assert!(!clashes);
        assert_adds_up([&base, &current, &proposed, &result]);
        for side in [&current, &proposed] {
            let places = side.lines().filter_map(|line| result.lines().position(|l| l == line));
            prop_assert!(places.is_sorted());
        }
    }

    #[test]
    fn repeated_lines_add_up_too(
        base in vec("[xy]?\n", 0..10),
        splices in [(0..10usize, 0..3usize, "([xyz]?\n){0,2}"), (0..10usize, 0..3usize, "([xyz]?\n){0,2}")],
    ) {
        let [current, proposed] = splices.map(|(at, removed, added)| {
            let (start, end) = (at.min(base.len()), (at + removed).min(base.len()));
            [base[..start].concat(), added, base[end..].concat()].concat()
        });
        let base = base.concat();
        for path in ["a.md", "a.rs"] {
            if let Some(result) = merged(path, &base, &current, &proposed) {
                assert_adds_up([&base, &current, &proposed, &result]);
            }
        }
    }
}
