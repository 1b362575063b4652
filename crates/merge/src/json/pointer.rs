//! Edits by JSON Pointer (RFC 6901). All edits of a call go down the document together, so each
//! container is opened once and every index means what it meant in the base.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::container::{Container, Member};
use super::layout::{Layout, margin};
use super::{or_empty_object, parse};
use crate::nearest::clip;
use crate::{Edit, JSON_DEPTH, Problem};

const ARRAY_END: &str = "-";
/// How many keys a message about a missing one lists.
const LISTED_KEYS: usize = 12;

struct Target<'a> {
    pointer: &'a str,
    path: Vec<String>,
    /// `None` removes.
    value: Option<&'a Value>,
}

/// Applies the pointer edits among `edits`.
pub fn edit(text: &str, edits: &[Edit]) -> Result<String, Problem> {
    Editor::run(text, edits).map(|(edited, _)| edited)
}

/// Whether the edits can be carried out and would overwrite a value that is in `text`.
pub fn replaces_a_value(text: &str, edits: &[Edit]) -> bool {
    !text.trim_ascii().is_empty() && Editor::run(text, edits).is_ok_and(|(_, replaced)| replaced)
}

struct Editor<'a> {
    layout: Layout<'a>,
    replaced: bool,
}

impl Editor<'_> {
    fn run(text: &str, edits: &[Edit]) -> Result<(String, bool), Problem> {
        let targets = edits.iter().filter_map(Target::of).collect::<Result<Vec<_>, _>>()?;
        let document = parse(or_empty_object(text))?;
        let mut editor = Editor { layout: Layout::of(document.value), replaced: false };
        let margin = editor.layout.spread.then_some("");
        let value = editor.value(Some(document.value), &Vec::from_iter(&targets), 0, margin)?;
        let value = value.ok_or_else(|| Problem::Invalid("the root cannot be removed".into()))?;
        Ok(([document.lead, &value, document.tail].concat(), editor.replaced))
    }

    /// What becomes of the value that `targets` reach after `depth` steps. `None` is no value.
    fn value(
        &mut self,
        old: Option<&str>,
        targets: &[&Target],
        depth: usize,
        margin: Option<&str>,
    ) -> Result<Option<String>, Problem> {
        let Some((first, later)) = targets.split_first() else { return Ok(old.map(String::from)) };
        // A later edit may build on a value that an earlier one set, but never discard it.
        let removes = first.path.len() == depth && first.value.is_none();
        if let Some(second) = later.iter().find(|target| removes || target.path.len() == depth) {
            let (first, second) = (clip(first.pointer), clip(second.pointer));
            return Err(Problem::Invalid(format!("the edits of `{first}` and `{second}` overlap")));
        }
        match (old, first.value) {
            (Some(old), _) if first.path.len() > depth => {
                self.inside(old, targets, depth, margin).map(Some)
            }
            (_, Some(new)) if first.path.len() == depth => {
                let new = self.layout.value(new, margin);
                let replaced = self.replaced || old.is_some();
                let edited = self.value(Some(&new), later, depth, margin);
                self.replaced = replaced;
                edited
            }
            _ => Ok(None),
        }
    }

    fn inside(
        &mut self,
        old: &str,
        targets: &[&Target],
        depth: usize,
        outer_margin: Option<&str>,
    ) -> Result<String, Problem> {
        let mut container = Container::open(old, usize::MAX)
            .ok_or_else(|| targets[0].missing(depth, "its parent is no object or array"))?;
        let groups = group(targets, depth, container.is_object);
        let places = places(&container, &groups, depth)?;
        let mut removed = HashSet::new();
        for (group, place) in groups.iter().zip(places) {
            let first = group[0];
            let adds = first.path.len() == depth + 1
                && first.value.is_some()
                && (container.is_object || first.path[depth] == ARRAY_END);
            let index = match place {
                Some(index) => index,
                None if adds => self.add(&mut container, &first.path[depth], outer_margin),
                None => return Err(first.missing(depth, &contents(&container))),
            };
            let member = &mut container.members[index];
            let old = place.map(|_| &*member.value);
            match self.value(old, group, depth + 1, margin(&member.space))? {
                Some(value) => member.value = value.into(),
                None => drop(removed.insert(index)),
            }
        }
        remove(&mut container, &removed);
        Ok(container.render())
    }

    /// Adds a member without a value at the end, and returns its index.
    fn add(&self, container: &mut Container, key: &str, outer_margin: Option<&str>) -> usize {
        let space = match (container.members.as_slice(), outer_margin) {
            ([], Some(outer)) => {
                container.padding = format!("\n{outer}{}", self.layout.indent).into();
                if !container.tail.contains(['\n', '/']) {
                    container.tail = format!("\n{outer}").into();
                }
                container.padding.to_string()
            }
            ([.., last], _) if last.space.contains('\n') => {
                format!("\n{}", margin(&last.space).unwrap_or_default())
            }
            ([_, .., last], _) => last.space.to_string(),
            _ => self.layout.space().to_owned(),
        };
        let head = if container.is_object { self.layout.head(key) } else { String::new() };
        container.members.push(Member {
            space: space.into(),
            head: head.into(),
            ..Member::default()
        });
        container.members.len() - 1
    }
}

/// Gathers the targets that take the same next step, in order. Each array addition stands alone.
fn group<'t>(targets: &[&'t Target], depth: usize, in_object: bool) -> Vec<Vec<&'t Target<'t>>> {
    let mut groups: Vec<Vec<&Target>> = Vec::new();
    let mut by_step = HashMap::new();
    for &target in targets {
        let step = &target.path[depth];
        let is_addition = !in_object && step == ARRAY_END;
        let next = groups.len();
        let index = if is_addition { next } else { *by_step.entry(step).or_insert(next) };
        groups.resize_with(next.max(index + 1), Vec::new);
        groups[index].push(target);
    }
    groups
}

/// The member that each group steps into, if it exists.
fn places(
    container: &Container,
    groups: &[Vec<&Target>],
    depth: usize,
) -> Result<Vec<Option<usize>>, Problem> {
    let steps = groups.iter().map(|group| group[0].path[depth].as_str());
    if !container.is_object {
        let index =
            |step: &str| step.parse().ok().filter(|index: &usize| index.to_string() == step);
        return Ok(steps
            .map(|step| index(step).filter(|&i| i < container.members.len()))
            .collect());
    }
    let wanted: HashMap<&str, usize> = steps.zip(0..).collect();
    let mut places = vec![None; groups.len()];
    for (index, key) in container.members.iter().map(Member::key).enumerate() {
        if wanted.get(&*key).is_some_and(|&group| places[group].replace(index).is_some()) {
            let key = clip(&key);
            return Err(Problem::Ambiguous(format!("the key `{key}` occurs twice in one object")));
        }
    }
    Ok(places)
}

/// Drops members with their notes. Comments above one may be about its neighbours too, and stay.
fn remove(container: &mut Container, removed: &HashSet<usize>) {
    if removed.is_empty() {
        return;
    }
    let mut orphaned = String::new();
    let mut last_space = Cow::default();
    for (index, mut member) in std::mem::take(&mut container.members).into_iter().enumerate() {
        if removed.contains(&index) {
            orphaned.push_str(&member.comments);
            last_space = member.space;
        } else {
            if !orphaned.is_empty() {
                member.comments = (std::mem::take(&mut orphaned) + &member.comments).into();
            }
            container.members.push(member);
        }
    }
    if !orphaned.is_empty() {
        let end = if container.tail.starts_with('\n') { "" } else { "\n" };
        container.tail = [&last_space, orphaned.trim_end(), end, &container.tail].concat().into();
    } else if container.members.is_empty() && container.tail.trim_ascii().is_empty() {
        container.tail = Cow::default();
    }
}

fn contents(container: &Container) -> String {
    let count = container.members.len();
    if !container.is_object {
        return format!("the array has {count} items, counted from 0, and `-` adds one");
    }
    let keys: Vec<_> = container.members.iter().take(LISTED_KEYS).map(Member::key).collect();
    match count {
        0 => "the object is empty".into(),
        1..=LISTED_KEYS => format!("the keys there are {}", clip(&keys.join(", "))),
        _ => format!("the {count} keys there begin with {}", clip(&keys.join(", "))),
    }
}

impl<'a> Target<'a> {
    fn of(edit: &'a Edit) -> Option<Result<Self, Problem>> {
        match edit {
            Edit::Set { pointer, value } => Some(Self::new(pointer, Some(value))),
            Edit::Remove { pointer } => Some(Self::new(pointer, None)),
            Edit::Replace { .. } | Edit::Append(_) => None,
        }
    }

    fn new(pointer: &'a str, value: Option<&'a Value>) -> Result<Self, Problem> {
        let bad_escape = pointer.split('~').skip(1).any(|rest| !rest.starts_with(['0', '1']));
        if bad_escape || !(pointer.is_empty() || pointer.starts_with('/')) {
            return Err(Problem::Invalid(format!(
                "`{}` is no JSON Pointer: begin each key with `/`, and write `~` as `~0`, `/` as `~1`",
                clip(pointer)
            )));
        }
        let budget =
            JSON_DEPTH.checked_sub(pointer.matches('/').count()).ok_or(Problem::TooDeep)?;
        if value.is_some_and(|value| !nests_within(value, budget)) {
            return Err(Problem::TooDeep);
        }
        let path =
            pointer.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
        Ok(Self { pointer, path: path.collect(), value })
    }

    /// The step after `depth` others leads nowhere.
    fn missing(&self, depth: usize, why: &str) -> Problem {
        let steps: Vec<_> = self.pointer.split('/').take(depth + 2).collect();
        Problem::NotFound(format!("`{}` does not exist: {why}", clip(&steps.join("/"))))
    }
}

fn nests_within(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(items) => levels > 0 && items.iter().all(|v| nests_within(v, levels - 1)),
        Value::Object(map) => levels > 0 && map.values().all(|v| nests_within(v, levels - 1)),
        _ => true,
    }
}
