//! The three-way merge of JSON documents, value by value.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::container::{Container, Member};
use super::leaves::fingerprint;
use super::matching::{Row, essence, match_members};
use super::syntax::{Document, parse, squeeze};
use crate::Problem;
use crate::nearest::clip;
use crate::sequence::Clash;

/// After this long no further container is opened, and the answer is a conflict.
const MERGE_TIME: Duration = Duration::from_millis(1000);
/// The most members that a container and those around it may have, for two changes to it to be
/// merged. At this limit, a merge of 7.5 MB takes 113 MiB.
const MERGED_MEMBERS: usize = 120_000;

/// Merges by structure. Where that would lose a comment or a reordering, the result of `by_lines`
/// is taken instead, provided that it holds the same data.
pub fn merge(
    base: &Document,
    current: &Document,
    proposed: &Document,
    by_lines: impl FnOnce() -> Result<String, Problem>,
) -> Result<String, Problem> {
    let versions = [base, current, proposed];
    let mut merger = Merger {
        path: Vec::new(),
        lossy: false,
        open_members: 0,
        deadline: Instant::now() + MERGE_TIME,
    };
    let value = merger.value(versions.map(|document| document.value))?;
    let lead = merger.trivia(versions.map(|document| document.lead));
    let tail = merger.trivia(versions.map(|document| document.tail));
    if !merger.lossy {
        return Ok([lead, &value, tail].concat());
    }
    let merged = by_lines()?;
    let data = parse(&merged).ok().and_then(|document| fingerprint(document.value));
    if data.is_some() && data == fingerprint(&value) {
        return Ok(merged);
    }
    Err(Problem::Conflict("both changes touch the same comments or order of the JSON".into()))
}

/// Every triple is base, current, proposed.
struct Merger {
    /// The steps to the value at hand, for messages.
    path: Vec<String>,
    /// Whether a change to a comment or to the order was left out.
    lossy: bool,
    /// Of the containers around the value at hand.
    open_members: usize,
    deadline: Instant,
}

impl Merger {
    fn value<'a>(&mut self, versions: [&'a str; 3]) -> Result<Cow<'a, str>, Problem> {
        let [base, current, proposed] = versions;
        if current == base {
            return Ok(proposed.into());
        } else if proposed == base {
            return Ok(current.into());
        } else if Instant::now() > self.deadline {
            return Err(self.conflict("there is too much to merge in"));
        }
        let is_container = |open| versions.iter().all(|value| value.starts_with(open));
        if is_container('{') || is_container('[') {
            let open = |value| {
                Container::open(value, MERGED_MEMBERS - self.open_members)
                    .ok_or_else(|| self.conflict("there is too much to merge in"))
            };
            let (base, current, proposed) = (open(base)?, open(current)?, open(proposed)?);
            let opened = base.members.len().max(current.members.len()).max(proposed.members.len());
            self.open_members += opened;
            let merged = self.container([&base, &current, &proposed])?.render();
            self.open_members -= opened;
            return Ok(merged.into());
        }
        // One side replaced the value; that stands if the other only laid it out anew.
        match squeeze(base) {
            base if squeeze(current) == base => Ok(proposed.into()),
            base if squeeze(proposed) == base => Ok(current.into()),
            _ => Err(self.conflict("both changes set")),
        }
    }

    fn container<'a>(&mut self, versions: [&'a Container; 3]) -> Result<Container<'a>, Problem> {
        let [base, current, proposed] = versions;
        let matching = match_members(versions).map_err(|Clash(index)| {
            self.conflict(&format!("both changes touch item {index} of"))
        })?;
        self.lossy |= matching.loses_order;
        let mut members = Vec::with_capacity(matching.rows.len());
        for row in matching.rows {
            members.extend(self.row(versions, row)?);
        }
        // An emptied container says nothing about how members are laid out.
        let laid_out = match (current.members.is_empty(), proposed.members.is_empty()) {
            (true, false) => [base, base, proposed],
            (false, true) => [base, current, base],
            _ => versions,
        };
        let has_comments = versions.iter().any(|container| container.tail.contains('/'));
        let tails = if has_comments { versions } else { laid_out }.map(|c| &*c.tail);
        Ok(Container {
            is_object: base.is_object,
            note: self.trivia(versions.map(|container| container.note)),
            padding: changed_one(laid_out.map(|container| &*container.padding)).into(),
            members,
            trailing_comma: changed_one(laid_out.map(|container| container.trailing_comma)),
            tail: self.trivia(tails).into(),
        })
    }

    /// The merged member, or `None` if it is removed.
    fn row<'a>(
        &mut self,
        [base, current, proposed]: [&'a Container; 3],
        row: Row,
    ) -> Result<Option<Member<'a>>, Problem> {
        let member = |container: &'a Container, index: Option<usize>| container.members.get(index?);
        let old = member(base, row.base);
        let (ours, theirs) = (member(current, row.current), member(proposed, row.proposed));
        let step = || match old.or(ours) {
            Some(member) if base.is_object => member.key().replace('~', "~0").replace('/', "~1"),
            _ => row.base.or(row.current).unwrap_or_default().to_string(),
        };
        let clash = match (old, ours, theirs) {
            (None, added, None) | (None, None, added) => return Ok(added.cloned()),
            (Some(old), Some(ours), Some(theirs)) => {
                return self.member([old, ours, theirs], step).map(Some);
            }
            (None, Some(_), Some(_)) => "both changes add",
            (Some(_), None, None) => "both changes remove",
            (Some(old), Some(kept), None) | (Some(old), None, Some(kept)) => {
                if squeeze(&old.value) == squeeze(&kept.value) {
                    self.lossy |= essence(old) != essence(kept);
                    return Ok(None);
                }
                "one change removes and the other alters"
            }
        };
        self.path.push(step());
        Err(self.conflict(clash))
    }

    fn member<'a>(
        &mut self,
        versions: [&'a Member; 3],
        step: impl FnOnce() -> String,
    ) -> Result<Member<'a>, Problem> {
        let values @ [base, current, proposed] = versions.map(|member| &*member.value);
        let value = if current == base || proposed == base {
            changed_one(values).into()
        } else {
            self.path.push(step());
            let value = self.value(values)?;
            self.path.pop();
            value
        };
        Ok(Member {
            space: changed_one(versions.map(|member| &*member.space)).into(),
            comments: self.trivia(versions.map(|member| &*member.comments)).into(),
            head: self.trivia(versions.map(|member| &*member.head)).into(),
            value,
            gap: self.trivia(versions.map(|member| member.gap)),
            note: self.trivia(versions.map(|member| member.note)),
        })
    }

    /// A change to a comment outranks one to white space.
    fn trivia<'a>(&mut self, versions: [&'a str; 3]) -> &'a str {
        let [base, current, proposed] = versions;
        if current == base || proposed == base {
            return changed_one(versions);
        }
        match versions.map(squeeze) {
            [old, _, theirs] if theirs == old => current,
            [old, ours, _] if ours == old => proposed,
            _ => {
                self.lossy = true;
                current
            }
        }
    }

    fn conflict(&self, what: &str) -> Problem {
        Problem::Conflict(if self.path.is_empty() {
            format!("{what} the top-level JSON value")
        } else {
            format!("{what} `/{}`", clip(&self.path.join("/")))
        })
    }
}

/// The version that differs from the base; the current one if both do.
fn changed_one<T: PartialEq>([base, current, proposed]: [T; 3]) -> T {
    if current == base { proposed } else { current }
}
