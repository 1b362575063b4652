//! Telling a rename by its content, so that the history can follow the file.

use std::collections::{HashMap, HashSet};

use engine::api::Result;
use engine::history::amend;
use engine::{Attempt, Txn, events, limits};
use protocol::{Action, Content, Key, Version};
use smol_str::SmolStr;

use super::context::Context;

type Rename = (Key, Version, (SmolStr, Version));

/// Among the versions from `first_event` on. A new file is first seen only if a person made it.
pub fn link(context: &Context<'_>, first_event: u64, is_persons: bool) -> Result<()> {
    let renames = context.snapshot(|txn| find(txn, first_event, is_persons))?;
    renames.chunks(limits::ITEMS_PER_CALL).try_for_each(|renames| {
        context.locked(|txn| {
            renames.iter().try_for_each(|(key, version, source)| {
                amend(txn, key, *version, |it| it.renamed_from = Some(source.clone()))
            })
        })
    })
}

fn find(txn: &Txn<'_>, first_event: u64, is_persons: bool) -> Attempt<Vec<Rename>> {
    let is_wanted = |it: &protocol::Event| {
        it.version.is_some() && (is_persons || it.action != Action::FirstSeen)
    };
    let events =
        events::list(txn, None, first_event..u64::MAX, limits::UNTRACKED_FILES, is_wanted)?;
    let (mut deleted, mut created) = (HashMap::<Content, Vec<_>>::new(), Vec::new());
    let mut gone = HashSet::new();
    for (_, event) in events {
        let (key, version) = (event.key, event.version.unwrap_or_default());
        let (Some(revision), before) =
            (txn.history().revision(&key, version)?, Version(version.0 - 1))
        else {
            continue;
        };
        let old = txn.history().content(&key, before)?;
        if !revision.content.exists() {
            gone.insert(key.clone());
            deleted.entry(old).or_default().push((key, before));
        } else if !old.exists()
            && revision.size > 0
            && revision.renamed_from.is_none()
            && event.action != Action::Checkout
            && !gone.contains(&key)
        {
            created.push((key, version, revision.content));
        }
    }
    let renames = created.into_iter().filter_map(|(key, version, content)| {
        let sources = deleted.get_mut(&content)?;
        // Of equal files, the one with the same name is the likeliest.
        let name = |key: &Key| key.path.rsplit('/').next().map(SmolStr::from);
        let at = sources
            .iter()
            .position(|(it, _)| name(it) == name(&key))
            .or(sources.len().checked_sub(1))?;
        let (source, before) = sources.swap_remove(at);
        (source.scope == key.scope && source != key).then_some((
            key,
            version,
            (source.path, before),
        ))
    });
    Ok(renames.collect())
}
