//! Judging one write against the file that it meets, and against what its agent knows of that.

use super::glance::Glance;
use crate::api::Result;
use crate::content::{self, Edit, Problem, Rewrite};
use crate::effects::Write;
use crate::engine::revisions::{Bytes, slice};
use crate::engine::{reverts::Reverted, txn::Txn};
use crate::limits;
use crate::protocol::{Admission, Agent, Basis, Cause, Content, Denial, Findings, Key, Mark};
use crate::protocol::{Proposal, Shape, Shown, Version, View};

/// A write beside the file that it meets.
pub struct Case<'a> {
    pub key: &'a Key,
    pub write: &'a Write,
    pub file: Glance,
    /// The whole new content, if it is known.
    pub draft: Bytes,
    pub view: Option<View>,
    /// It was denied before, while the file was as it is now.
    pub is_repeat: bool,
}

impl Case<'_> {
    pub fn is_edit(&self) -> bool {
        matches!(self.write, Write::Edits(_) | Write::MoveTo(_))
    }

    pub fn is_authored(&self) -> bool {
        matches!(self.write, Write::Text(_))
    }

    pub fn expected(&self) -> Option<Content> {
        match self.write {
            Write::Delete | Write::MoveTo(_) => Some(Content::ABSENT),
            Write::Edits(edits) if !edits.is_empty() => {
                let text = str::from_utf8(slice(&self.file.bytes)?).ok()?.to_owned();
                let edited = edits.iter().fold(text, |text, (old, new)| text.replacen(old, new, 1));
                Some(Content::of(Some(edited.as_bytes())))
            }
            _ => self.draft.as_ref().map(|draft| Content::of(Some(draft))),
        }
    }

    pub fn draft_mark(&self) -> Option<Mark> {
        self.draft.as_ref().map(|draft| Content::of(Some(draft)).mark())
    }
}

impl Txn<'_> {
    /// What the agent has read, or need not read since nobody's work is at stake.
    pub(super) fn as_good_as_read(
        &mut self,
        key: &Key,
        file: &Glance,
        view: Option<View>,
    ) -> Result<Option<Shown>> {
        let shown = view.map(|view| view.shown);
        if shown == Some(Shown::Whole) || !file.content.exists() {
            return Ok(Some(Shown::Whole));
        }
        let unread = self.unread(key, file)?;
        Ok(match shown {
            _ if unread.may_be_rewritten() => Some(Shown::Whole),
            None if unread.may_be_dropped() => Some(Shown::SCRAPS),
            shown => shown,
        })
    }

    /// The write as the protocol sees it, and how much of the file the agent counts as knowing.
    pub(super) fn propose(
        &mut self,
        case: &mut Case<'_>,
        changes_nothing: bool,
    ) -> Result<(Proposal, Option<Shown>)> {
        let key = case.key;
        self.lift_idle_fence(case)?;
        let is_stale = case.view.is_some_and(|view| !self.turn.is_current(key, &view));
        let knows = match case.view {
            Some(view) if is_stale => Some(view.shown),
            view => self.as_good_as_read(key, &case.file, view)?,
        };
        let suffices = !case.is_authored() || knows == Some(Shown::Whole);
        let is_own = (is_stale || knows.is_none())
            && !case.is_authored()
            && (self.revision(key, self.version(key))?.is_some_and(|it| it.is_scratch)
                || self.is_fed_by_own_command(key, *case.write == Write::Delete)?);
        let basis = match case.view {
            _ if changes_nothing || is_own => Basis::Any,
            Some(view) => {
                self.load_fences(view.reader, key)?;
                Basis::View(view)
            }
            None if case.is_edit() || (knows.is_some() && suffices) => Basis::Any,
            None => Basis::None,
        };
        // What is wrong with a stale view is that it is stale, however much it showed.
        let shape = if suffices || is_stale { Shape::Edits } else { Shape::Whole };
        Ok((
            Proposal { key: key.clone(), basis, shape, merge: case.is_edit(), overwrite: false },
            knows,
        ))
    }

    /// An agent alone, whose claim merely ran out, has nothing to learn from reading again.
    fn lift_idle_fence(&mut self, case: &mut Case<'_>) -> Result<()> {
        let basis = case.view.map_or(Basis::None, Basis::View);
        if let Err(Denial::Fenced(fence)) = self.turn.gate(case.key, &basis)
            && fence.is_none_or(|fence| matches!(fence.cause, Cause::Expired | Cause::Died))
            && self.unread(case.key, &case.file)?.is_alone
        {
            let now = self.turn.read(case.key, Shown::SCRAPS);
            case.view = case.view.map(|view| View { generation: now.generation, ..view });
        }
        Ok(())
    }

    pub(super) fn decide(
        &mut self,
        case: &Case<'_>,
        proposal: &Proposal,
    ) -> Result<Option<(Denial, Option<Reverted>)>> {
        let clashes = match self.turn.admit(proposal) {
            Err(denial) => return Ok(Some((denial, None))),
            Ok(Admission::Merge(base)) => self.touches_change(case, base)?,
            Ok(Admission::Direct) => false,
        };
        let reverted = self.reverted_by(case)?;
        let findings = Findings { clashes, reverts_peer: reverted.is_some(), flawed: false };
        Ok(self.turn.judge(proposal, findings).err().map(|denial| (denial, reverted)))
    }

    /// The host applies an edit to what the file holds now, so only a certain clash counts.
    fn touches_change(&self, case: &Case<'_>, base: View) -> Result<bool> {
        let Write::Edits(edits) = case.write else { return Ok(false) };
        let base = self.bytes_marked(case.key, base.version, base.mark)?.flatten();
        let Some((base, current)) = slice(&base).zip(slice(&case.file.bytes)) else {
            return Ok(false);
        };
        Ok(edits.iter().take(limits::ITEMS_PER_CALL).any(|(old, new)| {
            let edit = [Edit::Replace { old: old.clone(), new: new.clone() }];
            let merged =
                content::compose(&case.key.path, Some(base), Some(current), Rewrite::Edits(&edit));
            matches!(merged, Err(Problem::Conflict(_)))
        }))
    }

    fn reverted_by(&mut self, case: &Case<'_>) -> Result<Option<Reverted>> {
        let (key, seen) = (case.key, self.seen(case.key).clone());
        if *case.write == Write::Discard && !case.is_repeat {
            return self.work_at_stake(case);
        }
        if case.is_repeat && seen.denied.as_ref().is_some_and(|denied| denied.gives_way) {
            return Ok(None);
        }
        // To delete a file and then add it again is to replace it.
        let (version, author) = (self.version(key), &self.turn.state.artifact(key).author);
        let now = match case.file.content.exists() || *author != self.turn.caller.agent {
            true => case.file.bytes.clone(),
            false => self.bytes_of(key, Version(version.0.saturating_sub(1)))?.flatten(),
        };
        let Some(texts) = slice(&now).zip(slice(&case.draft)) else { return Ok(None) };
        let resent = seen.denied.is_some_and(|denied| denied.draft == case.draft_mark());
        // A file that someone else created may be replaced once it has been read.
        let mut steps = seen.news.into_iter().rev().filter(|(from, _)| *from != Version(0));
        steps.find_map(|step| self.undone(key, step, texts, resent).transpose()).transpose()
    }

    /// Having read a peer's uncommitted work is no sign that the agent means to discard it.
    fn work_at_stake(&mut self, case: &Case<'_>) -> Result<Option<Reverted>> {
        let key = case.key;
        if self.authors_at_stake(key, Version(0))?.is_empty() {
            return Ok(None);
        }
        // Asking git takes time, so it is left until there is something to deny.
        let committed = self
            .disk()
            .committed(&key.path)
            .map(|it| self.last_version_with(key, Content::of(Some(&it))));
        let authors =
            self.authors_at_stake(key, committed.transpose()?.flatten().unwrap_or(Version(0)))?;
        Ok((!authors.is_empty()).then_some(Reverted { authors, before: None, after: None }))
    }

    fn authors_at_stake(&mut self, key: &Key, since: Version) -> Result<Vec<Agent>> {
        let (mut authors, at_work) = (self.peers(key, since)?, self.agents_at_work());
        authors.retain(|author| at_work.contains(author));
        for (from, to) in self.seen(key).news.clone().into_iter().filter(|(_, to)| *to > since) {
            authors.extend(self.authors(key, from.max(since), to)?);
        }
        if self.turn.state.artifact(key).author == Agent::OUTSIDE {
            authors.extend(self.suspects(key));
        }
        authors.retain(|author| !self.is_own_or_inherited(author));
        authors.sort();
        authors.dedup();
        Ok(authors)
    }
}
