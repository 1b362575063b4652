//! The hook before a tool: whether its writes may go ahead.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ToolCall;
use super::activity::{Kind, OpenCall, Opened};
use super::glance::Glance;
use crate::api::{Reason, Refusal, Result};
use crate::content::{self, Edit, Problem, Rewrite};
use crate::effects::Write;
use crate::engine::revisions::{Bytes, slice};
use crate::engine::{Attempt, reverts::Reverted, slice::ARTIFACTS, txn::Txn};
use crate::limits;
use crate::protocol::{Admission, Agent, Basis, Cause, Content, Denial, Findings, Key, Mark};
use crate::protocol::{Proposal, Shape, Shown, Span, Terms, Tie, Version, View};

/// A turn's claims are renewed as it goes on. These lengths matter only if its end is not reported.
const TURN_CLAIM: Span = Span::seconds(1800);
const SCRIPT_CLAIM: Span = Span::seconds(600);

/// A denial counts as a read, so what came before it has to be remembered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denied {
    delivery: u64,
    view_before: Option<View>,
    version: Version,
    draft: Option<Mark>,
}

/// One write with its path resolved.
struct Target {
    key: Key,
    write: Write,
}

/// A write beside the file that it meets.
struct Case<'a> {
    key: &'a Key,
    write: &'a Write,
    file: Glance,
    /// The whole new content, if it is known.
    draft: Bytes,
    view: Option<View>,
    /// It was denied before, while the file was as it is now.
    is_repeat: bool,
}

impl Case<'_> {
    fn is_edit(&self) -> bool {
        matches!(self.write, Write::Edits(_) | Write::MoveTo(_))
    }

    fn is_authored(&self) -> bool {
        matches!(self.write, Write::Text(_))
    }

    fn expected(&self) -> Option<Content> {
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

    fn draft_mark(&self) -> Option<Mark> {
        self.draft.as_ref().map(|draft| Content::of(Some(draft)).mark())
    }
}

impl Txn<'_> {
    pub(super) fn open_call(&mut self, call: &ToolCall<'_>) -> Attempt<()> {
        self.activity().calls.retain(|open| open.ticket != call.ticket || open.background);
        self.survey_unreported()?;
        let (mut admitted, mut refusals) = (Vec::new(), Vec::new());
        for target in self.targets(call)? {
            match self.admit(&target, call)? {
                Ok(opened) => admitted.extend(opened),
                Err(refusal) => refusals.push(refusal),
            }
        }
        // A lease is waited for, which starts the call over, so it decides only on its own.
        refusals.sort_by_key(|refusal| refusal.facts.is_brief);
        let mut refusals = refusals.into_iter();
        if let Some(mut first) = refusals.next() {
            first.facts.also = refusals.filter(|refusal| !refusal.facts.is_brief).collect();
            return Err(first.into());
        }
        if call.effects.opaque {
            self.watch_claimed_files()?;
            self.survey(None)?;
        }
        let writes = admitted.into_iter().filter_map(|it| self.open(it, call)).collect();
        for script in &call.effects.scripts {
            if let Some(key) = self.guarded(script, call.config) {
                self.tie(&key, "running it", SCRIPT_CLAIM, Tie::Call(call.ticket))?;
            }
        }
        let (ticket, began, is_shell) = (call.ticket, self.turn.now, call.is_shell);
        let (opaque, background) = (call.effects.opaque, call.effects.background);
        let overtaken = false;
        self.activity().open(OpenCall {
            ticket,
            began,
            is_shell,
            opaque,
            background,
            overtaken,
            writes,
        });
        Ok(())
    }

    /// A folder stands for the files in it that are known.
    fn targets(&mut self, call: &ToolCall<'_>) -> Attempt<Vec<Target>> {
        let mut targets = Vec::new();
        for (path, write) in call.effects.writes.iter().take(limits::ITEMS_PER_CALL) {
            let Some(key) = self.guarded(path, call.config) else { continue };
            if !self.disk().stamp(&key.path).is_some_and(|stamp| stamp.is_folder) {
                targets.push(Target { key, write: write.clone() });
            } else if matches!(write, Write::Delete | Write::MoveTo(_)) {
                self.load_tree(&key)?;
                self.turn.admit_tree(&key).map_err(|denial| self.denied(&key, denial))?;
                for file in self.known_below(&key, limits::ITEMS_PER_CALL)? {
                    let rest =
                        Path::new(&file.path).strip_prefix(&key.path).unwrap_or(Path::new(""));
                    if let Write::MoveTo(to) = write
                        && let Some(key) = self.guarded(&to.join(rest), call.config)
                    {
                        targets
                            .push(Target { key, write: Write::CopyOf(file.path.as_str().into()) });
                    }
                    targets.push(Target { key: file, write: write.clone() });
                }
            }
        }
        targets.retain(|target| !call.config.ignore.cover(&target.key.path));
        Ok(targets)
    }

    pub(super) fn known_below(&mut self, folder: &Key, limit: usize) -> Result<Vec<Key>> {
        let rows = self.rows.under(&ARTIFACTS.below(folder), limit)?;
        self.load_rows(&ARTIFACTS, &rows)?;
        let known = self.turn.state.artifacts.iter();
        let below = known.filter(|(key, it)| folder.covers(key) && it.content.exists());
        Ok(below.map(|(key, _)| key.clone()).collect())
    }

    fn admit(
        &mut self,
        Target { key, write }: &Target,
        call: &ToolCall<'_>,
    ) -> Attempt<Result<Option<Admitted>>> {
        let (draft, source_known) = self.draft(write)?;
        let Some(file) = self.glance(key)? else { return Ok(Ok(None)) };
        self.absorb_own_changes(key, &file)?;
        let (version, seen) = (self.version(key), self.seen(key));
        let again = seen.denied.clone().filter(|denied| denied.delivery == call.delivery);
        let view = again.as_ref().map_or(seen.last, |denied| denied.view_before);
        let is_repeat =
            again.is_none() && seen.denied.as_ref().is_some_and(|it| it.version == version);
        let mut case = Case { key, write, file, draft, view, is_repeat };
        let expected = case.expected();
        let changes_nothing = expected == Some(case.file.content) && !case.is_edit();
        let (proposal, knows) = self.propose(&mut case, changes_nothing)?;
        if !changes_nothing && let Some((denial, reverted)) = self.decide(&case, &proposal)? {
            return Ok(Err(self.deny(&case, denial, reverted, call.delivery)?));
        }
        let (kind, knows) = match write {
            Write::Edits(_) => (Kind::Edit, knows),
            Write::Text(_) | Write::Delete | Write::MoveTo(_) => {
                (Kind::Replace, Some(Shown::Whole))
            }
            Write::CopyOf(_) if case.draft.is_some() => (Kind::Replace, source_known),
            Write::CopyOf(_) | Write::Output => (Kind::Output, Some(Shown::Whole)),
            Write::Discard => (Kind::Discard, Some(Shown::Whole)),
        };
        Ok(Ok(Some(Admitted { proposal, kind, expected, knows })))
    }

    /// The new content if it is known, and for a copy, how much of its source the agent knows.
    fn draft(&mut self, write: &Write) -> Attempt<(Bytes, Option<Shown>)> {
        let source = match write {
            Write::Text(text) => return Ok((Some(Arc::new(text.clone().into())), None)),
            Write::CopyOf(source) => self.engine.key(source).ok(),
            _ => None,
        };
        let Some(key) = source else { return Ok((None, None)) };
        let Some(file) = self.glance(&key)? else { return Ok((None, None)) };
        let view = self.seen(&key).last.filter(|view| self.turn.is_current(&key, view));
        let known = self.as_good_as_read(&key, &file, view)?;
        Ok((file.bytes, known))
    }

    /// What the agent has read, or need not read since nobody's work is at stake.
    fn as_good_as_read(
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
    fn propose(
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
            && self.is_fed_by_own_command(key)?;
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

    fn decide(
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
        let Some(texts) = slice(&case.file.bytes).zip(slice(&case.draft)) else { return Ok(None) };
        let resent = seen.denied.is_some_and(|denied| denied.draft == case.draft_mark());
        // A file that someone else created may be replaced once it has been read.
        let mut steps = seen.news.into_iter().rev().filter(|(from, _)| *from != Version(0));
        steps.find_map(|step| self.undone(key, step, texts, resent).transpose()).transpose()
    }

    /// Having read a peer's uncommitted work is no sign that the agent means to discard it.
    fn work_at_stake(&mut self, case: &Case<'_>) -> Result<Option<Reverted>> {
        let (mut authors, at_work) = (self.peers(case.key, Version(0))?, self.agents_at_work());
        authors.retain(|author| at_work.contains(author));
        for (from, to) in self.seen(case.key).news.clone() {
            authors.extend(self.authors(case.key, from, to)?);
        }
        authors.retain(|author| *author != self.turn.caller.agent);
        authors.sort();
        authors.dedup();
        Ok((!authors.is_empty()).then_some(Reverted { authors, before: None, after: None }))
    }

    /// A denial that shows what the agent had missed counts as a read, so that its next call
    /// finishes. So does a second one: the agent may have no way to read the file.
    fn deny(
        &mut self,
        case: &Case<'_>,
        denial: Denial,
        reverted: Option<Reverted>,
        delivery: u64,
    ) -> Result<Refusal> {
        let key = case.key;
        let mut refusal = self.explain(key, denial);
        if matches!(refusal.reason, Reason::OtherHolder | Reason::HandedOff) {
            return Ok(refusal);
        }
        if let Some(reverted) = reverted.filter(|_| refusal.reason == Reason::RevertsPeer) {
            self.explain_revert(&mut refusal, &reverted);
            if *case.write == Write::Discard {
                refusal.facts.diff = None;
            }
        } else {
            let is_partial = refusal.reason == Reason::PartialView;
            let view = case.view.filter(|_| !is_partial);
            let base =
                view.map_or(Ok(Some(None)), |it| self.bytes_marked(key, it.version, it.mark))?;
            let may_show = case.file.text().is_some() && !self.is_withheld(key)?;
            let base = base.filter(|_| may_show);
            refusal.facts.diff =
                base.and_then(|base| self.diff(&base, &case.file.bytes, usize::MAX));
            let since = view.map_or(Version(0), |view| view.version);
            let mut authors = self.authors(key, since, self.version(key))?;
            authors.retain(|author| *author != self.turn.caller.agent);
            refusal.facts.changed_by = authors.iter().map(Agent::to_string).collect();
            let is_current = case.view.is_some_and(|view| self.turn.is_current(key, &view));
            let is_unreadable = case.file.text().is_none_or(|it| content::decode(it).is_none());
            if refusal.facts.diff.is_some()
                || case.is_repeat
                || is_unreadable
                || (is_current && !is_partial)
            {
                let shown = view
                    .filter(|_| !case.is_repeat)
                    .map_or(Shown::Whole, |it| it.shown.and_changes(true));
                let view = self.turn.read(key, shown);
                refusal.facts.view = Some(self.show(key, view));
            }
        }
        let (version, draft) = (self.version(key), case.draft_mark());
        self.seen(key).denied = Some(Denied { delivery, view_before: case.view, version, draft });
        Ok(refusal)
    }

    fn open(&mut self, admitted: Admitted, call: &ToolCall<'_>) -> Option<Opened> {
        let Admitted { proposal, kind, expected, knows } = admitted;
        let key = proposal.key.clone();
        // Only a write that changes nothing can be refused here, and it needs no lease.
        self.turn.open_write(&proposal, call.ticket, limits::WRITE_LEASE.into()).ok()?;
        let write =
            self.turn.state.open_writes.remove(&(self.turn.caller.agent.id(), key.clone()))?;
        if call.config.auto_claim.cover(&key.path) {
            self.tie(&key, "editing it in this turn", TURN_CLAIM, Tie::Turn).ok()?;
        }
        Some(Opened { key, write, kind, expected, knows })
    }

    fn tie(&mut self, key: &Key, purpose: &str, length: Span, tie: Tie) -> Result<()> {
        self.load_tree(key)?;
        self.turn.claim_tied(key, &Terms { purpose: Some(purpose.into()), length, tie: Some(tie) });
        Ok(())
    }
}

struct Admitted {
    proposal: Proposal,
    kind: Kind,
    expected: Option<Content>,
    knows: Option<Shown>,
}
