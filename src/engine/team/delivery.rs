//! Which messages an agent has yet to be given. Hooks push them, unless its inbox was first.

use super::Posted;
use super::jobs::ANYONE;
use super::log::{Cursor, Page};
use super::messages::to;
use crate::api::Result;
use crate::engine::{Attempt, Engine, rows::Tag, txn::Txn};
use crate::limits;
use crate::protocol::{JobState, Span};

/// Hooks push only the newest talk of the room, and none that is older than this.
const ROOM_NEWS: usize = 10;
const ROOM_NEWS_LIFE: Span = Span::hours(1);

impl Engine {
    /// Up to `most` messages of others that the caller has not been given yet. Each is given once.
    pub fn deliver(&self, most: usize) -> Result<Page<Posted>> {
        self.query(|txn| {
            let (page, reached) = txn.undelivered(most)?;
            if let Some(reached) = reached {
                txn.need_lock()?;
                txn.update_member(|member| member.cursor = reached)?;
            }
            Ok(page)
        })
    }
}

impl Txn<'_> {
    /// The caller has read from `since` to `last`. That counts only if it skipped nothing before.
    pub(super) fn mark_read(&mut self, since: u64, last: Option<u64>) -> Attempt<()> {
        let has_skipped = last.is_some()
            && since > self.delivered_up_to()?
            && self.undelivered(1)?.0.items.first().is_some_and(|it| it.entry.id <= since);
        let last = last.filter(|_| !has_skipped).unwrap_or(0);
        self.update_member(|member| member.cursor = member.cursor.max(last))
    }

    fn delivered_up_to(&self) -> Result<u64> {
        Ok(self.member(&self.turn.caller.agent)?.map_or(0, |member| member.cursor))
    }

    /// Also says where the cursor goes with them, if it has to move.
    fn undelivered(&mut self, most: usize) -> Result<(Page<Posted>, Option<u64>)> {
        let (cursor, former) = (self.delivered_up_to()?, self.former_name());
        // Under its former name it was given the room's talk, but nothing to its present name.
        let earlier = former.as_ref().map(|name| self.member(name)).transpose()?.flatten();
        let heard = earlier.map_or(cursor, |member| member.cursor.max(cursor));
        let mut ids = self.ids(Tag::EntryByChannel, &[to(ANYONE)], Cursor::NEWEST, ROOM_NEWS)?;
        // A subagent has its one job, and its parent hears the room.
        ids.retain(|id| *id > heard && !self.engine.hosted().is_some_and(|it| it.is_subagent()));
        let present = (self.turn.caller.agent.clone(), cursor);
        for (name, since) in [present].into_iter().chain(former.map(|name| (name, heard))) {
            let (channel, since) = ([to(&name.0)], Cursor::After(since));
            ids.extend(self.ids(Tag::EntryByChannel, &channel, since, limits::PAGE_ITEMS)?);
        }
        ids.sort_unstable();
        let (mut items, mut reached) = (Vec::new(), None);
        for id in ids.into_iter().take(limits::PAGE_ITEMS) {
            let posted = self.posted(id)?;
            let is_news = self.is_news(&posted);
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

    fn is_news(&self, posted: &Posted) -> bool {
        let (entry, own, to) = (&posted.entry, self.own_names(), posted.recipient());
        let is_old = entry.body.to == ANYONE && self.turn.now.since(entry.at) > ROOM_NEWS_LIFE;
        let is_void = posted.job.as_ref().is_some_and(|job| {
            job.state != JobState::Pending || (to != ANYONE && own.iter().all(|name| name.0 != to))
        });
        !own.contains(&entry.author) && !is_old && !is_void
    }
}
