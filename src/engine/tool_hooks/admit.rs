//! The hook before a tool: judging its writes, all or none, and opening the call.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::committed::InGit;
use super::crediting::Crediting;
use super::deny::{self, DENIAL_DIFF_CHARS, Explained};
use super::evidence::{Case, Examiner};
use super::file::{self, File};
use super::open_calls::{OpenCall, Opened, Role, Stage};
use super::targets::{Target, Targets};
use super::tree_snapshot::TreeSnapshot;
use super::{Denied, Hooks, Stopped, ToolCall, Warning};
use crate::api::{Reason, Result};
use crate::effects::{Source, Write};
use crate::engine::{Attempt, Stop, leases::LEASE_WAIT, rows::Tag, slice::CLAIMS, txn::Txn};
use crate::limits;
use crate::protocol::{
    Act, Denial, Doubt, Ground, Keeping, Key, OpenWrite, Pass, Sighting, Span, Terms, Tie,
};

/// A turn's claims are renewed as it goes on. These lengths matter only if its end is not reported.
const TURN_CLAIM: Span = Span::seconds(1800);
const SCRIPT_CLAIM: Span = Span::seconds(600);
/// A stale write is denied without the lock, so the first wait for it is short.
const FIRST_LOCK_WAIT: Duration = Duration::from_millis(300);
/// How often a call is judged again because a file has changed meanwhile.
const MOST_ROUNDS: usize = 12;
/// The rest of a call's files get no lease. What happens to them is found afterwards all the same.
const MOST_LEASES: usize = 64;
const FILES_PER_QUESTION: usize = 256;
/// The denied files that get a diff or a view.
const MOST_EXPLAINED: usize = 12;
const MOST_COPIES: usize = 256;
const LOCKED: &str = "another process has kept the store locked";

#[derive(Default)]
struct Judged {
    passed: Vec<(Case, Pass)>,
    explained: Vec<Explained>,
    denied: Vec<Denied>,
    unrecorded: Vec<Key>,
    /// Why git's text of a file could not be had.
    git_fault: Option<String>,
    next_event: u64,
}

impl Hooks<'_> {
    /// `None` lets the call run.
    pub fn before_tool(&mut self, call: &ToolCall<'_>) -> Result<Option<Stopped>> {
        self.close_unreported()?;
        // The tool is about to read this checkout's copy.
        for key in call.effects.reads.iter().filter_map(|(path, _)| self.guarded(path)) {
            key.is_shared().then(|| self.query(|txn| File::sync(txn, &key))).transpose()?;
        }
        if let Some(cause) = call.effects.doubt.clone().filter(|_| !call.is_consented) {
            return self.in_doubt(call, cause, true, &[]);
        }
        if call.effects.writes.is_empty() && !call.effects.opaque {
            return Ok(None);
        }
        self.engine = self.engine.with_lock_wait(FIRST_LOCK_WAIT);
        let outcome = self.admit(call);
        self.engine = self.engine.with_lock_wait(limits::LOCK_WAIT);
        outcome
    }

    fn admit(&mut self, call: &ToolCall<'_>) -> Result<Option<Stopped>> {
        let mut tree = self.snapshot_before(call)?;
        let targets = self.targets(call, tree.as_ref())?;
        let destroys = targets.destroys;
        if call.is_consented {
            self.engine = self.engine.with_lock_wait(limits::LOCK_WAIT);
            self.save_for_discard(&targets)?;
        }
        let (mut is_patient, mut is_locked_out) = (call.is_consented, false);
        for _ in 0..MOST_ROUNDS {
            let judged = self.judge(call, &targets.files, &targets.folders)?;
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
                    !is_locked_out && self.credit_formatter(&it.key).unwrap_or(false)
                };
                if judged.explained.iter().filter(|it| is_formatted(it)).count() > 0 {
                    continue;
                }
                return self.deny(call, judged).map(Some);
            }
            // With consent, the store may go only if it is not to keep what else goes.
            let is_needed = || match call.is_consented {
                true => Ok(judged.passed.iter().any(|(case, _)| case.is_examined)),
                false => self.is_store_needed(call, tree.as_ref()),
            };
            if targets.removes_store && is_needed()? {
                return Ok(Some(Stopped::RemovesStore));
            }
            is_locked_out |= tree.as_ref().is_some_and(|tree| tree.recorded.is_locked_out);
            if !std::mem::replace(&mut is_patient, true) {
                self.engine = self.engine.with_lock_wait(limits::LOCK_WAIT);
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
            let opened = if is_locked_out { Err(busy()) } else { self.open_writes(call, &judged) };
            let opened = match opened {
                Ok(None) => continue,
                Ok(Some(opened)) => opened,
                Err(refusal) if refusal.reason == Reason::Busy => {
                    let unfinished = tree.iter().flat_map(|tree| &tree.recorded.unfinished);
                    let unsaved = judged
                        .unrecorded
                        .iter()
                        .map(|key| (key, true))
                        .chain(unfinished.map(|key| (key, false)));
                    let unsaved: Vec<_> = unsaved
                        .map(|(key, is_replaced)| (PathBuf::from(&key.path), is_replaced))
                        .collect();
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
        if !self.needs_tree_snapshot(call) {
            return Ok(None);
        }
        self.snapshot_between_calls().map(Some)
    }

    pub(super) fn snapshot_between_calls(&mut self) -> Result<TreeSnapshot> {
        let mut calls = self.own_calls();
        calls.retain(|call| matches!(call.stage, Stage::Background | Stage::Detached));
        let crediting: Vec<Crediting<'_>> =
            calls.iter().rev().map(|call| self.crediting(call, "")).collect();
        self.snapshot_tree(&crediting)
    }

    /// False if the lock was not to be had.
    fn record_targets(&self, keys: &[Key]) -> Result<bool> {
        let candidates = keys.iter().map(|key| self.candidate(key)).collect();
        Ok(!self.record_files(candidates, &[])?.is_locked_out)
    }

    /// The user wants these gone, so what is otherwise kept only as a hash is saved.
    fn save_for_discard(&self, targets: &Targets) -> Result<()> {
        let mut budget = limits::SNAPSHOT_TRACKED_BYTES;
        for Target { key, .. } in
            targets.files.iter().filter(|it| !it.is_rebuildable && !it.is_clean)
        {
            let size = self.engine.seams().disk.stamp(&key.path).map_or(0, |stamp| stamp.size);
            let is_within_limits = budget.checked_sub(size).map(|left| budget = left).is_some();
            self.query(|txn| {
                let sighting =
                    Sighting { may_be_secret: true, is_within_limits, is_consented: true };
                txn.discreet = txn.turn.keeping(sighting) == Keeping::Hash;
                File::sync(txn, key)
            })?;
        }
        Ok(())
    }

    fn judge(&self, call: &ToolCall<'_>, files: &[Target], folders: &[Key]) -> Result<Judged> {
        self.snapshot(|txn| {
            let mut judged = Judged { next_event: txn.meta.next_event, ..Judged::default() };
            let parties = self.parties(txn);
            let (examiner, mut room, mut is_leased) =
                (Examiner { call, parties: &parties }, DENIAL_DIFF_CHARS, false);
            let mut waits = |denial: &Denial, txn: &Txn<'_>| {
                let waits = matches!(denial, Denial::Leased(..)) && txn.waited < LEASE_WAIT;
                is_leased |= waits;
                waits
            };
            for folder in folders {
                txn.load_tree(folder)?;
                if let Some(denial) = txn.turn.admit_tree(folder).err().filter(|it| !waits(it, txn))
                {
                    judged.denied.push(Denied::of(txn.explain(folder, denial), Act::Delete));
                }
            }
            let mut rest = if judged.denied.is_empty() { files } else { &[] };
            while !rest.is_empty() {
                let in_git = self.texts_in_git(txn, rest, &mut judged.git_fault);
                for (target, in_git) in rest.iter().zip(&in_git) {
                    deny::forget_same_delivery(txn, &target.key, call.delivery);
                    let in_git = InGit { text: in_git.as_deref(), elsewhere: "" };
                    let Some(mut case) = examiner.case(txn, target, in_git)? else { continue };
                    judged.unrecorded.extend(case.is_unrecorded.then(|| case.key.clone()));
                    if case.evidence.act.destroys()
                        && judged.denied.len() < MOST_EXPLAINED
                        && !self.is_out_of_time()
                        && txn.turn.judge_tool(&case.key, &case.evidence).is_err()
                    {
                        let elsewhere = &self.committed_elsewhere(&case.key);
                        let again = examiner.case(txn, target, InGit { elsewhere, ..in_git })?;
                        case = again.unwrap_or(case);
                    }
                    match txn.turn.judge_tool(&case.key, &case.evidence) {
                        Ok(pass) => judged.passed.push((case, pass)),
                        Err(denial) if waits(&denial, txn) => {}
                        Err(denial) => {
                            room = if judged.explained.len() < MOST_EXPLAINED { room } else { 0 };
                            let explained = deny::explain(txn, &case, denial, &parties, &mut room)?;
                            judged.denied.push(explained.denied.clone());
                            judged.explained.extend(
                                (judged.explained.len() < MOST_EXPLAINED).then_some(explained),
                            );
                        }
                    }
                }
                rest = &rest[in_git.len()..];
            }
            txn.memories.clear();
            // A lease is waited for, which starts the judgement over, so it decides only on its own.
            if is_leased && judged.denied.is_empty() { Err(Stop::Leased) } else { Ok(judged) }
        })
    }

    /// Git's text of the first of `targets`, where that is needed.
    fn texts_in_git(
        &self,
        txn: &mut Txn<'_>,
        targets: &[Target],
        fault: &mut Option<String>,
    ) -> Vec<Option<Vec<u8>>> {
        // Staged work is safe only from a call that puts it there. The next `git add` may drop it.
        let source = |target: &Target| {
            if target.write == Write::Discard(Source::Index) { "" } else { "HEAD" }
        };
        let alike = targets
            .iter()
            .take(FILES_PER_QUESTION)
            .take_while(|it| source(it) == source(&targets[0]));
        let needed: Vec<bool> = alike.map(|target| Examiner::needs_git(txn, target)).collect();
        let paths = targets.iter().zip(&needed).filter(|(_, is_needed)| **is_needed);
        let paths: Vec<&str> = paths.map(|(target, _)| target.key.path.as_str()).collect();
        let texts = match fault {
            None => self
                .tree()
                .texts_in_git(source(&targets[0]), &paths)
                .map_err(|it| *fault = Some(it))
                .ok(),
            Some(_) => None,
        };
        let mut texts = texts.unwrap_or_else(|| vec![None; paths.len()]).into_iter();
        needed
            .iter()
            .map_while(|is_needed| if *is_needed { texts.next() } else { Some(None) })
            .collect()
    }

    fn deny(&self, call: &ToolCall<'_>, judged: Judged) -> Result<Stopped> {
        let is_first = self.query(|txn| {
            let mut is_first = judged.explained.is_empty();
            for explained in &judged.explained {
                let is_again = deny::forget_same_delivery(txn, &explained.key, call.delivery);
                is_first |= explained.note(txn, call.delivery)? && !is_again;
            }
            Ok(is_first)
        })?;
        self.snapshot(|txn| {
            txn.stops_overwrite = is_first;
            txn.spool_refusal(&judged.denied[0].refusal);
            Ok(())
        })?;
        let harmless = judged
            .passed
            .iter()
            .filter(|(case, _)| case.evidence.act.destroys() && case.is_examined);
        let harmless = harmless.map(|(case, _)| case.key.path.to_string()).collect();
        Ok(Stopped::Conflicts { denied: judged.denied, harmless })
    }

    /// Without the store, others would lose their views and claims, and their work its author.
    fn is_store_needed(&self, call: &ToolCall<'_>, tree: Option<&TreeSnapshot>) -> Result<bool> {
        let is_in_use = self.snapshot(|txn| {
            txn.load_under(&CLAIMS, &Tag::Claim.row())?;
            let mut claims =
                txn.turn.state.claims.values().filter(|it| txn.turn.lapse(it).is_none());
            Ok(claims.any(|claim| claim.holder != self.me) || !self.parties(txn).is_alone())
        })?;
        let uncommitted =
            tree.filter(|_| call.effects.checks_out).map(|tree| self.uncommitted_targets(tree));
        Ok(is_in_use || !self.judge(call, &uncommitted.unwrap_or_default(), &[])?.denied.is_empty())
    }

    /// What could not be listed, named or saved in time.
    fn check_gaps(
        &mut self,
        call: &ToolCall<'_>,
        targets: &Targets,
        tree: Option<&TreeSnapshot>,
        destroys: bool,
    ) -> Result<Option<Stopped>> {
        let unfinished = tree
            .filter(|tree| !tree.recorded.is_locked_out)
            .map_or(0, |it| it.recorded.unfinished.len());
        if let Some(cause) = targets.doubt.clone().or(call.effects.doubt.clone()) {
            self.in_doubt(call, cause, true, &[])
        } else if let Some((path, _)) = targets.unnameable.first() {
            let name = path.file_name().unwrap_or_default();
            let cause = format!("the path of {name:?} is too long or has a control character");
            let files: Vec<_> =
                targets.unnameable.iter().map(|(path, _)| (path.clone(), true)).collect();
            self.in_doubt(
                call,
                cause,
                targets.unnameable.iter().any(|(_, destroys)| *destroys),
                &files,
            )
        } else if unfinished > 0 {
            self.in_doubt(
                call,
                format!("there was no time to save {unfinished} changed files"),
                destroys,
                &[],
            )
        } else {
            Ok(None)
        }
    }

    /// Denies the call, or copies the `unsaved` files aside and warns. Each comes with whether the
    /// call is known to write it.
    fn in_doubt(
        &mut self,
        call: &ToolCall<'_>,
        cause: String,
        destroys: bool,
        unsaved: &[(PathBuf, bool)],
    ) -> Result<Option<Stopped>> {
        let doubt = |destroys| Doubt {
            destroys,
            is_consented: call.is_consented,
            fails_closed: self.config.fail_closed,
        };
        let denies = |destroys| self.snapshot(|txn| Ok(txn.turn.denies_in(doubt(destroys))));
        if denies(destroys)? {
            return Ok(Some(Stopped::Doubt { cause, destroys }));
        }
        let mut copies = Vec::new();
        for (path, is_written) in unsaved.iter().take(MOST_COPIES) {
            match self.tree().set_copy_aside(path) {
                Ok(copy) => copies.extend(copy),
                Err(_) if *is_written && denies(true)? => {
                    return Ok(Some(Stopped::Doubt { cause, destroys: true }));
                }
                Err(_) => {}
            }
        }
        self.told.warnings.push(Warning::Unchecked { cause, copies });
        Ok(None)
    }

    /// Takes the leases and tied claims. `None` if something has changed since it was judged.
    fn open_writes(&self, call: &ToolCall<'_>, judged: &Judged) -> Result<Option<Vec<Opened>>> {
        let is_leased = |(case, _): &&(Case, Pass)| {
            case.is_examined || self.config.auto_claim.cover(&case.key.path)
        };
        let writes: Vec<&(Case, Pass)> =
            judged.passed.iter().filter(is_leased).take(MOST_LEASES).collect();
        let scripts: Vec<Key> =
            call.effects.scripts.iter().filter_map(|it| self.guarded(it)).collect();
        if writes.is_empty() && scripts.is_empty() {
            return Ok(Some(Vec::new()));
        }
        let opened = self.locked(|txn| {
            for (case, _) in &writes {
                txn.load_path(&case.key)?;
                case.evidence
                    .view
                    .iter()
                    .try_for_each(|view| txn.load_fences(view.reader, &case.key))?;
                if txn.turn.judge_tool(&case.key, &case.evidence).is_err()
                    || file::version(txn, &case.key) != case.version
                {
                    return Ok(None);
                }
            }
            let opened = writes.iter().map(|(case, pass)| self.open_write(txn, call, case, *pass));
            let opened = opened.collect::<Attempt<Option<Vec<Opened>>>>()?;
            for key in scripts.iter().filter(|_| opened.is_some()) {
                tie(txn, key, "running it", SCRIPT_CLAIM, Tie::Call(call.ticket))?;
            }
            Ok(opened)
        })?;
        Ok(opened)
    }

    fn open_write(
        &self,
        txn: &mut Txn<'_>,
        call: &ToolCall<'_>,
        case: &Case,
        pass: Pass,
    ) -> Attempt<Option<Opened>> {
        let Case { key, leaves, knows, .. } = case;
        // A write that changes nothing passes under anyone's claim, so it must keep nobody out.
        if pass.ground() != Ground::NoChange {
            let lease = (pass, *leaves);
            if txn.turn.open_write(key, lease, call.ticket, limits::WRITE_LEASE.into()).is_err() {
                return Ok(None);
            }
            txn.turn.state.open_writes.clear();
            if self.config.auto_claim.cover(&key.path) {
                tie(txn, key, "editing it in this turn", TURN_CLAIM, Tie::Turn)?;
            }
        }
        let write = OpenWrite { ticket: call.ticket, base: case.version, at: txn.turn.now };
        let (act, has_stakes) = (case.evidence.act, !case.owners.is_empty());
        Ok(Some(Opened {
            key: key.clone(),
            write,
            act,
            leaves: *leaves,
            knows: *knows,
            has_stakes,
        }))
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
                let carries = self
                    .engine
                    .key(source)
                    .ok()
                    .and_then(|it| Some(moved.get(&it)?.foreign_authors()));
                named.role = Role::Copy {
                    is_secret: self.may_be_secret(source),
                    carries: carries.unwrap_or_default(),
                };
            }
        }
        let tree_serial = tree.map_or(0, |it| it.serial);
        let open =
            OpenCall { named, opened, tree_serial, ..self.new_call(call, judged.next_event) };
        if open.is_command || !open.named.is_empty() {
            self.activity.progress.turn.get_or_insert((self.now, judged.next_event));
            self.keep_call(&open);
        }
    }

    fn may_be_secret(&self, path: &Path) -> bool {
        self.engine.key(path).is_ok_and(|key| {
            self.engine.seams().disk.is_ignored_by_git(&key.path)
                || self.tree().is_named_like_a_secret(&key.path)
        })
    }
}

fn busy() -> crate::api::Refusal {
    crate::api::Refusal::new(Reason::Busy, LOCKED)
}

fn tie(txn: &mut Txn<'_>, key: &Key, purpose: &str, length: Span, tie: Tie) -> Result<()> {
    txn.load_tree(key)?;
    txn.turn.claim_tied(key, &Terms { purpose: Some(purpose.into()), length, tie: Some(tie) });
    Ok(())
}
