//! The three-way merge of LF texts: by structure for JSON, otherwise by lines.

use std::borrow::Cow;

use crate::kind::Kind;
use crate::sequence::{self, Clash, Rules};
use crate::text::{ends_whole, lines};
use crate::{Problem, anchors, json};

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
        by_lines(base, current, proposed, Rules::Prose).map(Cow::from)
    } else {
        by_structure_or_lines(kind, base, current, proposed).map(Cow::from)
    }
}

/// JSON is recognised by its content too, since many such files have no extension.
fn by_structure_or_lines(
    kind: Kind,
    base: &str,
    current: &str,
    proposed: &str,
) -> Result<String, Problem> {
    let lines_merged = || by_lines(base, current, proposed, Rules::Code);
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

fn by_lines(base: &str, current: &str, proposed: &str, rules: Rules) -> Result<String, Problem> {
    let (old, ours, theirs) = (lines(base), lines(current), lines(proposed));
    let steps = sequence::merge(&old, &ours, &theirs, rules).map_err(|Clash(at)| {
        Problem::Conflict(format!("both changes touch line {} of the base", at + 1))
    })?;
    anchors::check(&old, [&ours, &theirs], &steps).map_err(|Clash(at)| {
        Problem::Conflict(format!(
            "one change is under line {} of the base, which the other replaces or moves",
            at + 1
        ))
    })?;
    let mut merged = String::with_capacity(current.len().max(proposed.len()) + 1);
    let mut add = |lines: &[&str]| lines.iter().for_each(|line| merged.extend([line, "\n"]));
    let mut at = 0;
    for step in steps {
        add(&old[at..step.old.start]);
        add(&ours[step.current.unwrap_or_default()]);
        add(&theirs[step.proposed.unwrap_or_default()]);
        at = step.old.end;
    }
    add(&old[at..]);

    let decides_final_end =
        if ends_whole(current) == ends_whole(base) { proposed } else { current };
    // An empty last line exists only through its end.
    let last_is_empty = merged.strip_suffix('\n').is_none_or(ends_whole);
    if !ends_whole(decides_final_end) && !last_is_empty {
        merged.pop();
    }
    Ok(merged)
}
