//! The hook before a tool: judging its writes, all or none, and opening the call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::api::{Reason, Refusal, Result};
use engine::{Attempt, Txn, events, limits};
use protocol::{Act, AutoClaim, Ground, Key, OpenWrite, Pass, Span, Terms};

use super::crediting::Crediting;
use super::deny::{self, Explained};
use super::evidence::Case;
use super::file::{self, File};
use super::judge::{Judge, Judged};
use super::open_calls::{OpenCall, Opened, Role, Stage};
use super::targets::Targets;
use super::tree_snapshot::TreeSnapshot;
use super::{Hooks, Stopped, ToolCall, formatters};
use crate::effects::Write;

/// A turn's claims are renewed as it goes on. These lengths matter only if its end is not reported.
const TURN_CLAIM: Span = Span::seconds(1800);
const SCRIPT_CLAIM: Span = Span::seconds(600);
/// A stale write is denied without the lock, so the first wait for it is short.
const FIRST_LOCK_WAIT: Duration = Duration::from_millis(300);
/// How often a call is judged again because a file has changed meanwhile.
const MOST_ROUNDS: usize = 12;
/// The rest of a call's files get no lease. What happens to them is found afterwards all the same.
const MOST_LEASES: usize = 64;
/// So many clean files are saved before an edit. For more, git is asked afterwards what they held.
const FEW_FILES: usize = 8;
const LOCKED: &str = "another process has kept the store locked";

impl Hooks<'_> {
    /// `None` lets the call run.
    pub fn before_tool(&mut self, call: &ToolCall<'_>) -> Result<Option<Stopped>> {
        self.close_unreported()?;
        if self.activity.about.is_idle || self.activity.about.turns.is_empty() {
            self.activity.about.begin_turn(self.context.snapshot(|txn| Ok(txn.now()))?);
        }
        // The tool is about to read this checkout's copy.
        for key in call.effects.reads.iter().filter_map(|(path, _)| self.context.guarded(path)) {
            key.is_shared().then(|| self.context.query(|txn| File::sync(txn, &key))).transpose()?;
        }
        if let Some(cause) = call.effects.doubt.clone().filter(|_| !call.is_consented) {
            return self.in_doubt(call, cause, true, &[]);
        }
        if let Some(stopped) = self.guard_git(call)? {
            return Ok(Some(stopped));
        }
        if call.effects.writes.is_empty() && !call.effects.opaque {
            return Ok(None);
        }
        self.context.set_lock_wait(FIRST_LOCK_WAIT);
        let outcome = self.admit(call);
        self.context.set_lock_wait(limits::LOCK_WAIT);
        if matches!(outcome, Ok(None)) {
            self.park_shared_files(call)?;
        }
        outcome
    }

    fn admit(&mut self, call: &ToolCall<'_>) -> Result<Option<Stopped>> {
        let mut tree = self.snapshot_before(call)?;
        let targets = self.finder().targets(call, tree.as_ref())?;
        let destroys = targets.destroys;
        let mut too_large = Vec::new();
        if call.is_consented {
            self.context.set_lock_wait(limits::LOCK_WAIT);
            too_large = self.save_for_discard(&targets)?;
        }
        let (mut is_patient, mut is_locked_out) = (call.is_consented, false);
        // Git's text of a clean file may lack what a filter takes out, such as a notebook's outputs.
        let edited =
            targets.files.iter().filter(|it| it.is_clean && matches!(it.write, Write::Edits(_)));
        let edited: Vec<Key> = edited.map(|it| it.key.clone()).collect();
        if (1..=FEW_FILES).contains(&edited.len()) {
            is_locked_out = !self.record_targets(&edited)?;
        }
        for _ in 0..MOST_ROUNDS {
            let judged = self.judge().writes(call, &targets.files, &targets.folders)?;
            if !judged.unrecorded.is_empty() && !is_locked_out {
                is_locked_out = !self.record_targets(&judged.unrecorded)?;
                continue;
            }
            if let Some(cause) = judged.git_fault.clone().filter(|_| !call.is_consented && destroys)
            {
                return self.in_doubt(call, cause, true, &[]);
            }
            if !judged.denied.is_empty() {
                let is_formatted = |it: &Explained| {
                    !is_locked_out
                        && formatters::credit(&self.context, self.activity.progress.turn, &it.key)
                            .unwrap_or(false)
                };
                if judged.explained.iter().filter(|it| is_formatted(it)).count() > 0 {
                    continue;
                }
                return self.deny(call, judged).map(Some);
            }
            if let Some(stopped) = self.garbling(call, &targets, &judged) {
                return Ok(Some(stopped));
            }
            // With consent, the store may go only if it is not to keep what else goes.
            let has_saved = || judged.passed.iter().any(|(case, _)| case.is_examined);
            if targets.removes_store && (!call.is_consented || has_saved()) {
                return Ok(Some(Stopped::RemovesStore));
            }
            is_locked_out |= tree.as_ref().is_some_and(|tree| tree.recorded.is_locked_out);
            if !std::mem::replace(&mut is_patient, true) {
                self.context.set_lock_wait(limits::LOCK_WAIT);
                if std::mem::take(&mut is_locked_out) {
                    if tree.as_ref().is_some_and(|tree| tree.recorded.is_locked_out) {
                        tree = self.snapshot_before(call)?;
                    }
                    is_locked_out = tree.as_ref().is_some_and(|tree| tree.recorded.is_locked_out);
                    continue;
                }
            }
            if let Some(stopped) = self.check_gaps(call, &targets, tree.as_ref(), destroys)? {
                return Ok(Some(stopped));
            }
            if let Some(stopped) = self.copy_aside(call, std::mem::take(&mut too_large)) {
                return Ok(Some(stopped));
            }
            let busy = || Refusal::new(Reason::Busy, LOCKED);
            let opened = if is_locked_out { Err(busy()) } else { self.open_writes(call, &judged) };
            let opened = match opened {
                Ok(None) => continue,
                Ok(Some(opened)) => opened,
                Err(refusal) if refusal.reason == Reason::Busy => {
                    let unfinished = tree.iter().flat_map(|tree| &tree.recorded.unfinished);
                    let replaced =
                        judged.unrecorded.iter().map(|it| (PathBuf::from(&it.path), true));
                    let others = unfinished.map(|it| (PathBuf::from(&it.path), false));
                    let unsaved: Vec<_> = replaced.chain(others).collect();
                    if let Some(stopped) = self.in_doubt(call, LOCKED.into(), destroys, &unsaved)? {
                        return Ok(Some(stopped));
                    }
                    Vec::new()
                }
                Err(refusal) => return Err(refusal),
            };
            self.open_call(call, (&targets, tree.as_ref()), &judged, opened);
            return Ok(None);
        }
        self.in_doubt(call, "the file keeps changing".into(), true, &[])
    }

    /// New files are credited to the agent's commands in the background, if it has any.
    fn snapshot_before(&mut self, call: &ToolCall<'_>) -> Result<Option<TreeSnapshot>> {
        if !self.context.needs_tree_snapshot(call) {
            return Ok(None);
        }
        self.snapshot_between_calls().map(Some)
    }

    pub(super) fn snapshot_between_calls(&mut self) -> Result<TreeSnapshot> {
        let mut calls = self.calls().own();
        calls.retain(|call| matches!(call.stage, Stage::Background | Stage::Detached));
        let crediting: Vec<Crediting<'_>> =
            calls.iter().rev().map(|call| self.crediting(call, "")).collect();
        self.snapshot_tree(&crediting)
    }

    /// False if the lock was not to be had.
    fn record_targets(&self, keys: &[Key]) -> Result<bool> {
        let candidates = keys.iter().map(|key| self.recorder().candidate(key)).collect();
        Ok(!self.recorder().record_files(candidates, &[])?.is_locked_out)
    }

    fn judge(&self) -> Judge<'_> {
        Judge { context: &self.context, began: self.activity.progress.began }
    }

    fn deny(&self, call: &ToolCall<'_>, judged: Judged) -> Result<Stopped> {
        let is_first = self.context.query(|txn| {
            let mut is_first = judged.explained.is_empty();
            for explained in &judged.explained {
                let is_again = deny::forget_same_delivery(txn, &explained.key, call.delivery);
                is_first |= explained.note(txn, call.delivery)? && !is_again;
            }
            Ok(is_first)
        })?;
        self.context.snapshot(|txn| {
            txn.refusal_mut().stops_overwrite = is_first;
            events::log_refusal(txn, &judged.denied[0].refusal);
            Ok(())
        })?;
        let passed = judged.passed.iter().map(|(case, _)| case);
        let harmless = passed.filter(|case| case.evidence.act.destroys() && case.is_examined);
        let harmless = harmless.map(|case| case.key.path.to_string()).collect();
        Ok(Stopped::Conflicts { denied: judged.denied, harmless })
    }

    /// Takes the leases and automatic claims. `None` if something has changed since it was judged.
    fn open_writes(&self, call: &ToolCall<'_>, judged: &Judged) -> Result<Option<Vec<Opened>>> {
        let is_leased = |(case, _): &&(Case, Pass)| {
            case.is_examined || self.context.settings.auto_claim.cover(&case.key.path)
        };
        let writes: Vec<&(Case, Pass)> =
            judged.passed.iter().filter(is_leased).take(MOST_LEASES).collect();
        let scripts: Vec<Key> =
            call.effects.scripts.iter().filter_map(|it| self.context.guarded(it)).collect();
        if writes.is_empty() && scripts.is_empty() {
            return Ok(Some(Vec::new()));
        }
        self.context.locked(|txn| {
            for (case, _) in &writes {
                txn.load_path(&case.key)?;
                if let Some(view) = case.evidence.view {
                    txn.load_fences(view.reader, &case.key)?;
                }
                if txn.protocol_mut().judge_tool(&case.key, &case.evidence).is_err()
                    || file::version(txn, &case.key) != case.version
                {
                    return Ok(None);
                }
            }
            let opened = writes.iter().map(|(case, pass)| self.open_write(txn, call, case, *pass));
            let opened = opened.collect::<Attempt<Option<Vec<Opened>>>>()?;
            for key in scripts.iter().filter(|_| opened.is_some()) {
                claim_automatically(txn, key, AutoClaim::Call(call.call_id))?;
            }
            Ok(opened)
        })
    }

    fn open_write(
        &self,
        txn: &mut Txn<'_>,
        call: &ToolCall<'_>,
        case: &Case,
        pass: Pass,
    ) -> Attempt<Option<Opened>> {
        let &Case { ref key, leaves, knows, .. } = case;
        // A write that changes nothing passes under anyone's claim, so it must keep nobody out.
        if pass.ground() != Ground::NoChange {
            let length = limits::WRITE_LEASE.into();
            if txn.protocol_mut().open_write(key, (pass, leaves), call.call_id, length).is_err() {
                return Ok(None);
            }
            txn.protocol_mut().state.open_writes.clear();
            if self.context.settings.auto_claim.cover(&key.path) {
                claim_automatically(txn, key, AutoClaim::Turn)?;
            }
        }
        let write = OpenWrite { call_id: call.call_id, base: case.version, at: txn.now() };
        let (act, has_stakes) = (case.evidence.act, !case.owners.is_empty());
        let has_own_style = case.has_own_style && !call.is_shell;
        Ok(Some(Opened { key: key.clone(), write, act, leaves, knows, has_stakes, has_own_style }))
    }

    fn open_call(
        &mut self,
        call: &ToolCall<'_>,
        (targets, tree): (&Targets, Option<&TreeSnapshot>),
        judged: &Judged,
        opened: Vec<Opened>,
    ) {
        let mut named = targets.named.clone();
        let moved = judged.passed.iter().filter(|(case, _)| case.evidence.act == Act::Edit);
        let moved: BTreeMap<&Key, &Case> = moved.map(|(case, _)| (&case.key, case)).collect();
        for target in &targets.files {
            if let (Write::CopyOf(source), Some(named)) =
                (&target.write, named.get_mut(&target.key.path))
            {
                let moved = self.context.engine.key(source).ok().and_then(|it| moved.get(&it));
                let carries = moved.map(|case| case.foreign_authors()).unwrap_or_default();
                named.role = Role::Copy { is_secret: self.may_be_secret(source), carries };
            }
        }
        let tree_serial = tree.map_or(0, |it| it.serial);
        let blank = self.calls().new_call(call, judged.next_event);
        let unstashes_others_work = self.unstashes_others_work;
        let copied_aside = self.copied_aside();
        let open =
            OpenCall { named, opened, tree_serial, unstashes_others_work, copied_aside, ..blank };
        if open.is_command || !open.named.is_empty() {
            self.activity.progress.turn.get_or_insert((self.context.now, judged.next_event));
            self.calls().keep(&open);
        }
    }

    fn may_be_secret(&self, path: &Path) -> bool {
        let engine = &self.context.engine;
        engine.resolve(path).is_ok_and(|path| engine.may_be_secret(&path))
    }
}

fn claim_automatically(txn: &mut Txn<'_>, key: &Key, auto: AutoClaim) -> Attempt<()> {
    let (purpose, length) = match auto {
        AutoClaim::Turn => ("editing it in this turn", TURN_CLAIM),
        AutoClaim::Call(_) => ("running it", SCRIPT_CLAIM),
    };
    let terms = Terms { purpose: Some(purpose.into()), length, auto: Some(auto) };
    txn.load_tree(key).map(|()| txn.protocol_mut().claim_auto(key, &terms))
}
