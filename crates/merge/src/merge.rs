//! The three-way merge of LF texts: by structure for JSON, otherwise by lines, with syntax to settle some clashes.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::cmp::Reverse;
use std::ops::Range;

use syntax::{Language, Source};

use crate::kind::Kind;
use crate::sequence::{self, Clash, Rules};
use crate::text::{ends_whole, lines};
use crate::{Problem, anchors, json, window};

pub fn merge<'a>(
    kind: Kind,
    base: &str,
    current: &'a str,
    proposed: &'a str,
) -> Result<Cow<'a, str>, Problem> {
    if current == base {
        Ok(proposed.into())
    } else if proposed == base {
        Ok(current.into())
    } else if current == proposed {
        Err(Problem::Conflict("someone else already made the same change".into()))
    } else if kind == Kind::Prose {
        by_lines(base, current, proposed, Rules::Prose).map(|it| it.text.into())
    } else {
        by_structure_or_lines(kind, base, current, proposed).map(Cow::from)
    }
}

fn by_lines(
    base: &str,
    current: &str,
    proposed: &str,
    rules: Rules<'_>,
) -> Result<Merged, Problem> {
    let Some((part, [old, ours, theirs])) = window::around_changes([base, current, proposed])
    else {
        return far_apart(base, [current, proposed])
            .map(|text| Merged { text, side_by_side: Vec::new() });
    };
    let (above, below) = (&base[..part.start], &base[part.end..]);
    let merged = line_by_line([old, ours, theirs], above.matches('\n').count(), rules)?;
    Ok(Merged { text: [above, &merged.text, below].concat(), ..merged })
}

/// All of one side's changes lie well above all of the other's.
fn far_apart(base: &str, sides: [&str; 2]) -> Result<String, Problem> {
    let mut changes = sides.map(|it| (window::reach(base, it), it));
    changes.sort_by_key(|(part, _)| part.start);
    let [(upper, one), (lower, other)] = changes;
    if upper.end > lower.start {
        return Err(Problem::Conflict(
            "the file has too many lines to merge changes all over it".into(),
        ));
    }
    Ok([&one[..one.len() - (base.len() - lower.start)], &other[lower.start..]].concat())
}

/// JSON is recognised by its content too, since many such files have no extension.
fn by_structure_or_lines(
    kind: Kind,
    base: &str,
    current: &str,
    proposed: &str,
) -> Result<String, Problem> {
    let lines_merged = || match (by_lines(base, current, proposed, Rules::Code), kind) {
        (Err(clash), Kind::Source(language)) => {
            by_syntax(language, base, [current, proposed]).ok_or(clash)
        }
        (merged, _) => merged.map(|it| it.text),
    };
    let (Ok(current_json), Ok(proposed_json)) = (json::parse(current), json::parse(proposed))
    else {
        return lines_merged();
    };
    if !kind.is_json() && !current_json.is_container() {
        return lines_merged();
    }
    let merged = match json::parse(json::or_empty_object(base)) {
        Ok(base_json) => json::merge(&base_json, &current_json, &proposed_json, lines_merged)?,
        Err(_) => lines_merged()?,
    };
    match json::parse(&merged) {
        Ok(_) => Ok(merged),
        Err(_) => Err(Problem::Conflict("together the two changes are not valid JSON".into())),
    }
}

/// Lets two insertions at one place stand, if each is whole and their order does not matter.
fn by_syntax(language: Language, base: &str, texts: [&str; 2]) -> Option<String> {
    let sides =
        LazyCell::new(|| Source::parse(language, texts[0]).zip(Source::parse(language, texts[1])));
    let both_stand = |[one, other]: [Range<usize>; 2]| {
        let pair =
            sides.as_ref().and_then(|sides| sides.0.insertion(one).zip(sides.1.insertion(other)));
        pair.is_some_and(|(one, other)| one.commutes_with(&other))
    };
    let Merged { text, side_by_side } =
        by_lines(base, texts[0], texts[1], Rules::Source(&both_stand)).ok()?;
    let (sides, merged): ([&Source<'_>; 2], _) =
        (sides.as_ref().map(|it| [&it.0, &it.1])?, Source::parse(language, &text)?);
    let is_as_meant = |Placed { side, there, here }: Placed| {
        sides[side]
            .insertion(there)
            .zip(merged.insertion(here))
            .is_some_and(|(one, other)| one.is_placed_like(&other))
    };
    let is_sound = side_by_side.into_iter().all(is_as_meant) && !merged.defines_more_than(sides);
    is_sound.then_some(text)
}

struct Merged {
    text: String,
    /// The insertions that share their place with another.
    side_by_side: Vec<Placed>,
}

/// Lines of one side, and where they are in the merge.
struct Placed {
    side: usize,
    there: Range<usize>,
    here: Range<usize>,
}

/// The texts start after so many `skipped` lines.
fn line_by_line(
    [base, current, proposed]: [&str; 3],
    skipped: usize,
    rules: Rules<'_>,
) -> Result<Merged, Problem> {
    let (old, ours, theirs) = (lines(base), lines(current), lines(proposed));
    let steps = sequence::merge(&old, &ours, &theirs, rules).map_err(|Clash(at)| {
        Problem::Conflict(format!("both changes touch line {} of the base", skipped + at + 1))
    })?;
    anchors::check(&old, [&ours, &theirs], &steps).map_err(|Clash(at)| {
        Problem::Conflict(format!(
            "one change is under line {} of the base, which the other replaces or moves",
            skipped + at + 1
        ))
    })?;
    let (mut all, mut side_by_side, mut at) = (Vec::new(), Vec::new(), 0);
    for step in steps {
        all.extend(&old[at..step.old.start]);
        let is_shared = step.current.is_some() && step.proposed.is_some();
        let mut parts =
            [(0, &ours, step.current), (1, &theirs, step.proposed)].map(|(side, lines, range)| {
                let range = range.unwrap_or_default();
                (side, &lines[range.clone()], range)
            });
        // What goes on with the block above has to come before what follows that block.
        if matches!(rules, Rules::Source(_)) {
            parts.sort_by_key(|(_, lines, _)| Reverse(indentation(lines)));
        }
        for (side, lines, there) in parts {
            side_by_side.extend(is_shared.then(|| Placed {
                side,
                there,
                here: all.len()..all.len() + lines.len(),
            }));
            all.extend(lines);
        }
        at = step.old.end;
    }
    all.extend(&old[at..]);
    let mut merged: String = all.into_iter().flat_map(|line: &&str| [*line, "\n"]).collect();

    let decides_final_end =
        if ends_whole(current) == ends_whole(base) { proposed } else { current };
    // An empty last line exists only through its end.
    let last_is_empty = merged.strip_suffix('\n').is_none_or(ends_whole);
    if !ends_whole(decides_final_end) && !last_is_empty {
        merged.pop();
    }
    Ok(Merged { text: merged, side_by_side })
}

fn indentation(lines: &[&str]) -> Option<usize> {
    lines.iter().find_map(|line| line.find(|it: char| !it.is_whitespace()))
}
