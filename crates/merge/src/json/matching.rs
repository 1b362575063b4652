//! Decides which members of a container's three versions are the same member, and their order.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::container::{Container, Member};
use super::syntax::{squeeze, unquote};
use crate::sequence::{self, Clash, Rules};

/// The keys that identify an object in an array, best first.
const ID_KEYS: [&str; 5] = ["id", "_id", "uuid", "key", "name"];
/// A larger object is not searched for an id.
const ID_SEARCH_MEMBERS: usize = 10_000;

/// One member's index in each version that has it.
#[derive(Clone, Copy, Default)]
pub struct Row {
    pub base: Option<usize>,
    pub current: Option<usize>,
    pub proposed: Option<usize>,
}

pub struct Matching {
    /// The members that stay, in their merged order, and removed ones anywhere among them.
    pub rows: Vec<Row>,
    /// Whether that order fails to honour one side's reordering.
    pub loses_order: bool,
}

/// Takes the base, current and proposed versions, in that order.
pub fn match_members(versions: [&Container; 3]) -> Result<Matching, Clash> {
    if versions[0].is_object {
        return Ok(by_name(
            &versions.map(|object| object.members.iter().map(Member::key).collect()),
        ));
    }
    for key in ID_KEYS {
        if let Some(base) = ids(versions[0], key)
            && let Some(current) = ids(versions[1], key)
            && let Some(proposed) = ids(versions[2], key)
        {
            return Ok(by_name(&[base, current, proposed]));
        }
    }
    Ok(Matching { rows: by_position(versions)?, loses_order: false })
}

/// The ids of an array's items, if one key tells them all apart.
pub fn any_ids<'a>(array: &'a Container) -> Option<Vec<Cow<'a, str>>> {
    ID_KEYS.iter().find_map(|key| ids(array, key))
}

fn ids<'a>(array: &'a Container, key: &str) -> Option<Vec<Cow<'a, str>>> {
    let id = |item: &'a Member| {
        let object = Container::open(&item.value, ID_SEARCH_MEMBERS).filter(|c| c.is_object)?;
        match object.members.into_iter().find(|member| member.key() == key)?.value {
            Cow::Borrowed(id) if !id.starts_with(['{', '[']) => Some(unquote(id)),
            _ => None,
        }
    };
    let ids: Vec<_> = array.members.iter().map(id).collect::<Option<_>>()?;
    (ids.iter().collect::<HashSet<_>>().len() == ids.len()).then_some(ids)
}

fn by_name(names: &[Vec<Cow<str>>; 3]) -> Matching {
    let (rows, [_, current, proposed]) = join(names);
    let in_base_order = |side: &[usize]| side.iter().filter_map(|&row| rows[row].base).is_sorted();
    let (current_moved, proposed_moved) = (!in_base_order(&current), !in_base_order(&proposed));
    let proposed_leads = proposed_moved && !current_moved;
    let (leader, follower) =
        if proposed_leads { (&proposed, &current) } else { (&current, &proposed) };

    // Each addition goes after the nearest shared member before it, or last if it was last.
    let is_shared = |row: usize| {
        rows[row].base.is_some() && rows[row].current.is_some() && rows[row].proposed.is_some()
    };
    let mut rank = vec![None; rows.len()];
    let mut shared_count = 0;
    for &row in leader {
        shared_count += usize::from(is_shared(row));
        rank[row] = Some(shared_count);
    }
    let last_shared = follower.iter().rposition(|&row| is_shared(row));
    let mut after = 0;
    for (index, &row) in follower.iter().enumerate() {
        if is_shared(row) {
            after = rank[row].unwrap_or(after);
        } else {
            let is_last = last_shared.is_none_or(|last| index > last);
            rank[row].get_or_insert(if is_last { shared_count } else { after });
        }
    }
    let mut order: Vec<_> = (0..rows.len()).collect();
    order.sort_by_key(|&row| {
        let Row { current, proposed, .. } = rows[row];
        (rank[row], !is_shared(row), current.is_none(), current.or(proposed))
    });

    // A reordering vanishes if the other side removed what was moved.
    let shared = order.iter().filter(|&&row| is_shared(row));
    let vanished = (current_moved || proposed_moved) && shared.map(|&r| rows[r].base).is_sorted();
    Matching {
        rows: order.into_iter().map(|row| rows[row]).collect(),
        loses_order: vanished || (current_moved && proposed_moved),
    }
}

/// One row for each name, and each version as a list of rows. Repeats of a name pair up in order.
fn join(names: &[Vec<Cow<str>>; 3]) -> (Vec<Row>, [Vec<usize>; 3]) {
    let mut slots: Vec<[Option<usize>; 3]> = Vec::new();
    let mut row_of = HashMap::with_capacity(names[0].len());
    let orders = [0, 1, 2].map(|version| {
        let mut repeats = HashMap::new();
        let mut order = Vec::with_capacity(names[version].len());
        for (index, name) in names[version].iter().enumerate() {
            let mut row = *row_of.entry((&**name, 0)).or_insert(slots.len());
            if slots.get(row).is_some_and(|slot| slot[version].is_some()) {
                let repeat = *repeats.entry(row).and_modify(|count| *count += 1).or_insert(1);
                row = *row_of.entry((&**name, repeat)).or_insert(slots.len());
            }
            slots.resize(slots.len().max(row + 1), [None; 3]);
            slots[row][version] = Some(index);
            order.push(row);
        }
        order
    });
    let rows = slots.into_iter().map(|[base, current, proposed]| Row { base, current, proposed });
    (rows.collect(), orders)
}

/// Items without ids are merged like lines. Their comments count, so that none is dropped unseen.
fn by_position(versions: [&Container; 3]) -> Result<Vec<Row>, Clash> {
    let texts = versions.map(|array| array.members.iter().map(essence).collect::<Vec<_>>());
    let [base, current, proposed] =
        texts.each_ref().map(|items| items.iter().map(|item| &**item).collect::<Vec<_>>());
    let mut rows = Vec::with_capacity(base.len());
    let mut at = [0; 3];
    let kept = |[base, current, proposed]: [usize; 3], count: usize| {
        (0..count).map(move |offset| Row {
            base: Some(base + offset),
            current: Some(current + offset),
            proposed: Some(proposed + offset),
        })
    };
    for step in sequence::merge(&base, &current, &proposed, Rules::Array)? {
        let unchanged = step.old.start - at[0];
        rows.extend(kept(at, unchanged));
        at = at.map(|index| index + unchanged);
        let lengths =
            [&step.current, &step.proposed].map(|new| new.as_ref().unwrap_or(&step.old).len());
        if step.old.len() == 1 && lengths == [1, 1] {
            let item = |version: usize| &*versions[version].members[at[version]].value;
            let both_changed = step.current.is_some() && step.proposed.is_some();
            if both_changed && !(keeps_strings(item(0), item(1)) && keeps_strings(item(0), item(2)))
            {
                return Err(Clash(at[0]));
            }
            rows.extend(kept(at, 1));
        } else {
            let (ours, theirs) =
                (step.current.unwrap_or_default(), step.proposed.unwrap_or_default());
            rows.extend(ours.map(|index| Row { current: Some(index), ..Row::default() }));
            rows.extend(theirs.map(|index| Row { proposed: Some(index), ..Row::default() }));
        }
        at = [step.old.end, at[1] + lengths[0], at[2] + lengths[1]];
    }
    rows.extend(kept(at, base.len() - at[0]));
    Ok(rows)
}

/// An item without an id is known by its strings. With another string it may be another item.
fn keeps_strings(item: &str, later: &str) -> bool {
    let strings = |item: &str| {
        let container =
            item.starts_with(['{', '[']).then(|| Container::open(item, ID_SEARCH_MEMBERS))??;
        let strings = container.members.iter().filter(|member| member.value.starts_with('"'));
        Some(
            strings
                .map(|member| [&*squeeze(&member.head), &member.value].concat())
                .collect::<HashSet<_>>(),
        )
    };
    strings(item).zip(strings(later)).is_some_and(|(before, after)| before.is_subset(&after))
}

/// All of a member but its white space.
pub fn essence<'a>(member: &'a Member) -> Cow<'a, str> {
    let around = [&member.comments, &member.head, member.gap, member.note];
    if around.iter().all(|piece| piece.is_empty()) {
        return squeeze(&member.value);
    }
    let [comments, head, gap, note] = around.map(squeeze);
    [comments, head, squeeze(&member.value), gap, note].concat().into()
}
