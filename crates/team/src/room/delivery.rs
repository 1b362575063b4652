//! Which messages an agent has yet to be given. Hooks push them, unless its inbox was first.

use std::time::Duration;

use engine::api::{Cancel, Result};
use engine::log::{self, Cursor, Page};
use engine::store::{ANYONE, Tag};
use engine::{Attempt, Txn, limits};
use protocol::{JobState, Span};

use crate::entries::message::to;
use crate::room::{Room, messages, roster};
use crate::{Posted, run};

/// Hooks push only the newest talk of the room, and none that is older than this.
const ROOM_NEWS: usize = 10;
const ROOM_NEWS_LIFE: Span = Span::hours(1);

impl Room<'_> {
    /// The messages after `since` that are to the room, to the caller or from it, oldest first.
    /// A wait is for one that is not the caller's own.
    pub fn inbox(
        &self,
        since: u64,
        limit: usize,
        wait: Duration,
        cancel: &Cancel,
    ) -> Result<Page<Posted>> {
        let read = |txn: &mut Txn<'_>| {
            let page = messages::messages(txn, Cursor::After(since), limit)?;
            let own = messages::own_names(txn);
            let last = page.items.iter().rfind(|it| !own.contains(&it.entry.author));
            let last = last.map(|it| it.entry.id);
            mark_read(txn, since, last)?;
            Ok((wait.is_zero() || last.is_some() || page.more, page))
        };
        let news = run::waiting(self.0, wait, cancel, |txn| {
            read(txn).map(|(ends_wait, page)| ends_wait.then_some(page))
        })?;
        match news {
            Some(page) => Ok(page),
            None if cancel.is_cancelled() => Ok(Page { items: Vec::new(), more: false }),
            None => run::query(self.0, read).map(|(_, page)| page),
        }
    }

    /// Up to `most` messages of others that the caller has not been given yet. Each is given once.
    pub fn deliver(&self, most: usize) -> Result<Page<Posted>> {
        self.0.query(|txn| {
            let (page, reached) = undelivered(txn, most)?;
            if let Some(reached) = reached {
                txn.need_lock()?;
                roster::update_member(txn, |member| member.cursor = reached)?;
            }
            Ok(page)
        })
    }
}

/// The caller has read from `since` to `last`. That counts only if it skipped nothing before.
fn mark_read(txn: &mut Txn<'_>, since: u64, last: Option<u64>) -> Attempt<()> {
    let has_skipped = last.is_some()
        && since > delivered_up_to(txn)?
        && undelivered(txn, 1)?.0.items.first().is_some_and(|it| it.entry.id <= since);
    let last = last.filter(|_| !has_skipped).unwrap_or(0);
    roster::update_member(txn, |member| member.cursor = member.cursor.max(last))
}

fn delivered_up_to(txn: &Txn<'_>) -> Attempt<u64> {
    Ok(engine::roster::member(txn, txn.me())?.map_or(0, |member| member.cursor))
}

/// Also says where the cursor goes with them, if it has to move.
fn undelivered(txn: &mut Txn<'_>, most: usize) -> Attempt<(Page<Posted>, Option<u64>)> {
    let (cursor, former) = (delivered_up_to(txn)?, messages::former_name(txn));
    // Under its former name it was given the room's talk, but nothing to its present name.
    let earlier =
        former.as_ref().map(|name| engine::roster::member(txn, name)).transpose()?.flatten();
    let heard = earlier.map_or(cursor, |member| member.cursor.max(cursor));
    let mut ids = log::ids(txn, Tag::EntryByChannel, &[to(ANYONE)], Cursor::NEWEST, ROOM_NEWS)?;
    // A subagent has its one job, and its parent hears the room.
    ids.retain(|id| {
        *id > heard && !txn.engine().host_identity().is_some_and(|it| it.is_subagent())
    });
    let present = (txn.me().clone(), cursor);
    for (name, since) in [present].into_iter().chain(former.map(|name| (name, heard))) {
        let (channel, since) = ([to(&name.0)], Cursor::After(since));
        ids.extend(log::ids(txn, Tag::EntryByChannel, &channel, since, limits::PAGE_ITEMS)?);
    }
    ids.sort_unstable();
    let (mut items, mut reached) = (Vec::new(), None);
    for id in ids.into_iter().take(limits::PAGE_ITEMS) {
        let posted = messages::posted(txn, id)?;
        let is_news = is_news(txn, &posted);
        if is_news && items.len() == most {
            return Ok((Page { items, more: true }, reached));
        }
        // Passing over the room's talk is not worth a sync, as so little of it is looked at.
        if is_news || posted.entry.body.to != ANYONE {
            reached = Some(id);
        }
        items.extend(is_news.then_some(posted));
    }
    Ok((Page { items, more: false }, reached))
}

fn is_news(txn: &Txn<'_>, posted: &Posted) -> bool {
    let (entry, own, to) = (&posted.entry, messages::own_names(txn), posted.recipient());
    let is_old = entry.body.to == ANYONE && txn.now().since(entry.at) > ROOM_NEWS_LIFE;
    let is_void = posted.job.as_ref().is_some_and(|job| {
        job.state != JobState::Pending || (to != ANYONE && own.iter().all(|name| name.0 != to))
    });
    !own.contains(&entry.author) && !is_old && !is_void
}
