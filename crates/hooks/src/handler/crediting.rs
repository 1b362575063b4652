//! Crediting a command with what changed while it ran.

use engine::history::{Credit, Revision, amend};
use engine::store::{event_row, events_of, number_at};
use engine::traits::Order;
use engine::{Attempt, Txn};
use protocol::{Action, Agent, Attribution, Content, Event, Key, Suspicion, Version, as_bytes};

use super::candidate::Candidate;
use super::context::Context;
use super::file::{self, File, is_same_text, text_of};
use super::open_calls::{OpenCall, OpenCalls, Opened, Role, Stage};

/// The newest events of one file that one command can be credited with.
const EVENTS_PER_CALL: usize = 16;
/// Larger texts are not searched for in a command.
const SPELLED_BYTES: usize = 1 << 20;

/// One call that changes may be credited to.
pub struct Crediting<'a> {
    pub call: &'a OpenCall,
    /// Empty if its own second hook never came.
    pub text: &'a str,
    /// Its first hook left no note, so when it began is not known.
    pub is_unannounced: bool,
    /// It removed the store, which is allowed only if all uncommitted work is its agent's own.
    pub outlived_store: bool,
    pub rivals: Vec<OpenCall>,
}

impl Crediting<'_> {
    pub fn is_foreground(&self) -> bool {
        matches!(self.call.stage, Stage::Announced | Stage::Presumed)
    }

    pub fn names(&self, key: &Key) -> bool {
        let name = key.path.rsplit('/').next().unwrap_or_default();
        self.call.naming(key).is_some() || merge::spells_lines(self.text, &[name])
    }
}

/// A file as a snapshot has found it.
pub struct Scanned<'a> {
    pub candidate: &'a Candidate<'a>,
    pub file: &'a File,
    /// What git had there before the command.
    pub before: Option<&'a [u8]>,
    pub is_recorded: bool,
}

#[derive(Default)]
pub struct Verdicts {
    /// Versions that other calls have recorded meanwhile.
    pub retaken: Vec<Retaken>,
    /// For what the file holds now, if that is not recorded yet.
    pub newest: Option<Verdict>,
    /// The history lacks what the file held before the command.
    pub lacks_before: bool,
    pub is_creation: bool,
}

pub struct Retaken {
    pub version: Version,
    pub event: u64,
    pub verdict: Verdict,
}

pub struct Verdict {
    /// `None` leaves the version as it is.
    credit: Option<Credit>,
    /// If not, it stays an outside edit, and its credit only notes the caller as a rival.
    is_callers: bool,
    /// It may have dropped someone's work, and the caller has to answer for that.
    pub is_suspect: bool,
}

impl Verdict {
    pub fn record(&self, txn: &mut Txn<'_>, key: &Key, file: &File) -> Attempt<()> {
        if self.is_callers {
            let credit = self.credit.as_ref();
            let note = credit.and_then(|it| it.command.clone());
            let action = action_of(file.content, credit, true);
            txn.protocol_mut().record_unannounced(key, file.content, action, note);
            txn.keep_current(key, as_bytes(&file.bytes), file.mode)?;
        } else {
            file.adopt(txn, key)?;
        }
        let version = file::version(txn, key);
        // An open write may have just been recognised as its writer's.
        let is_supplied = !self.is_callers && txn.state().artifact(key).author != Agent::OUTSIDE;
        amend(txn, key, version, |it| it.credit = self.credit.clone().filter(|_| !is_supplied))
    }
}

impl Retaken {
    pub fn rewrite(&self, txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
        let credit = self.verdict.credit.clone();
        match credit {
            _ if self.verdict.is_callers => {
                take_credit(txn, key, (self.version, self.event), credit, true)
            }
            Some(_) => amend(txn, key, self.version, |it| it.credit = credit),
            None => Ok(()),
        }
    }
}

/// What the history calls a change by a host's tool.
pub fn action_of(content: Content, credit: Option<&Credit>, is_edit: bool) -> Action {
    if credit.is_some_and(|it| it.is_from_git) {
        Action::Checkout
    } else if !content.exists() {
        Action::Delete
    } else if is_edit {
        Action::Edit
    } else {
        Action::Commit
    }
}

/// Makes a recorded version the caller's. Without a `credit`, it supplied the bytes.
pub fn take_credit(
    txn: &mut Txn<'_>,
    key: &Key,
    (version, event): (Version, u64),
    credit: Option<Credit>,
    is_edit: bool,
) -> Attempt<()> {
    let me = txn.me().clone();
    let content = txn.history().content(key, version)?;
    let action = action_of(content, credit.as_ref(), is_edit);
    let note = credit.as_ref().and_then(|it| it.command.clone());
    txn.protocol_mut().take_credit(key, version);
    amend(txn, key, version, |it| (it.author, it.credit) = (me.clone(), credit))?;
    if let Some(made) = txn.rows().get::<Event>(&event_row(event))? {
        txn.rows_mut().put(event_row(event), &Event { agent: me, action, note, ..made });
    }
    Ok(())
}

/// The file's newest versions from `first_event` on, oldest first, each with its event.
pub fn versions_since(
    txn: &Txn<'_>,
    key: &Key,
    first_event: u64,
) -> Attempt<Vec<(Version, u64, Revision)>> {
    let index = events_of(key);
    let (from, to) = (index.clone().number(first_event), index.clone().end());
    let mut versions = Vec::new();
    for (row, version) in
        txn.rows().scan(&from, &to, Order::Descending, EVENTS_PER_CALL)?.iter().rev()
    {
        let (version, event) = (Version(number_at(version, 0)), number_at(row, index.0.len()));
        versions.extend(
            txn.history().revision(key, version)?.map(|revision| (version, event, revision)),
        );
    }
    Ok(versions)
}

/// One change to judge.
struct Change<'a> {
    /// `None` if it is not recorded yet.
    recorded: Option<(u64, &'a Revision)>,
    content: Content,
    old: Option<String>,
    new: Option<String>,
    /// There was nothing before it that git does not have.
    is_harmless: bool,
    is_creation: bool,
    is_last: bool,
}

pub struct Attributor<'c> {
    pub context: &'c Context<'c>,
}

impl Attributor<'_> {
    pub fn credit_changes(
        &self,
        txn: &Txn<'_>,
        found: &Scanned<'_>,
        crediting: &[Crediting<'_>],
    ) -> Attempt<Verdicts> {
        let (key, newest) = (&found.candidate.key, file::version(txn, &found.candidate.key));
        let mut verdicts = Verdicts::default();
        let by = crediting.iter().find(|it| it.is_foreground() || it.call.naming(key).is_some());
        let Some(by) = by.or(crediting.iter().find(|it| it.call.stage == Stage::Background)) else {
            return Ok(verdicts);
        };
        let is_gits = |version| -> Attempt<bool> {
            let Some(before) = found.before else { return Ok(false) };
            let kept = txn.history().bytes_of(key, version)?;
            Ok(kept.is_none_or(|kept| as_bytes(&kept).is_some_and(|it| is_same_text(it, before))))
        };
        let was_absent = |version| txn.history().content(key, version).map(|it| !it.exists());
        let mut recorded = versions_since(txn, key, by.call.first_event)?;
        if by.is_unannounced {
            recorded.drain(..recorded.len().saturating_sub(1));
        }
        // What came before the very text that the call gave is someone else's.
        let leaves = by.call.opened.iter().find(|it| it.key == *key).and_then(|it| it.leaves);
        let supplied = recorded.iter().position(|(.., it)| {
            it.author == self.context.me
                && it.credit.is_none()
                && Some(it.content.short_hash()) == leaves
        });
        // So is what came after it, unless the call may do more.
        if supplied.is_some() && !by.call.is_opaque {
            return Ok(verdicts);
        }
        for (at, (version, event, revision)) in
            recorded.iter().enumerate().skip(supplied.unwrap_or(0))
        {
            // Someone may have read the file before the command got to it.
            let is_before = at == 0 && found.before.is_some() && is_gits(*version)?;
            let is_open =
                revision.credit.as_ref().map_or(revision.author == Agent::OUTSIDE, |credit| {
                    revision.author == Agent::OUTSIDE || credit.rivals.contains(&self.context.me)
                });
            // A merge that writefence made of an outside edit is nobody's command.
            let action = txn.rows().get::<Event>(&event_row(*event))?.map(|it| it.action);
            if is_open
                && !is_before
                && !matches!(action, Some(Action::LateEdit | Action::Reconcile))
            {
                let previous = Version(version.0 - 1);
                let change = Change {
                    recorded: Some((*event, revision)),
                    content: revision.content,
                    old: text_of(txn, key, previous)?,
                    new: text_of(txn, key, *version)?,
                    is_harmless: was_absent(previous)?,
                    is_creation: was_absent(previous)? && found.before.is_none(),
                    is_last: *version == newest && found.is_recorded,
                };
                let verdict = self.judge_change(txn, found, by, &change);
                let (version, event) = (*version, *event);
                verdicts.retaken.extend(verdict.map(|verdict| Retaken { version, event, verdict }));
            }
        }
        let is_as_before = as_bytes(&found.file.bytes)
            .zip(found.before)
            .is_some_and(|(now, it)| is_same_text(now, it));
        verdicts.lacks_before = found.before.is_some() && recorded.is_empty() && !is_gits(newest)?;
        if (!found.is_recorded || verdicts.lacks_before) && !(is_as_before && verdicts.lacks_before)
        {
            verdicts.is_creation = was_absent(newest)? && !verdicts.lacks_before;
            let change = Change {
                recorded: None,
                content: found.file.content,
                old: match found.before.filter(|_| verdicts.lacks_before) {
                    Some(before) => merge::plain(before),
                    None => text_of(txn, key, newest)?,
                },
                new: found.file.text(),
                is_harmless: verdicts.is_creation || newest == Version(0),
                is_creation: verdicts.is_creation,
                is_last: true,
            };
            verdicts.newest = self.judge_change(txn, found, by, &change);
        }
        verdicts.lacks_before &= !is_as_before;
        Ok(verdicts)
    }

    fn judge_change(
        &self,
        txn: &Txn<'_>,
        found: &Scanned<'_>,
        by: &Crediting<'_>,
        change: &Change<'_>,
    ) -> Option<Verdict> {
        let (key, call) = (&found.candidate.key, by.call);
        let names_file = by.names(key);
        // A key that cannot be saved is the agent's only if its command says so.
        let is_key =
            !found.candidate.is_tracked && self.context.tree().is_named_like_a_secret(&key.path);
        let is_in_reach = by.is_foreground() || change.is_creation || call.naming(key).is_some();
        // A shared file also changes in other checkouts.
        let needs_name = is_key
            || key.is_shared()
            || call.unstashes_others_work
            || (by.is_unannounced && change.is_creation && !by.outlived_store);
        let is_older_than_call = found.candidate.may_be_unchanged
            && change.is_creation
            && found.candidate.stat.is_some_and(|it| txn.rows().time_of(it.touched) < call.began);
        if !is_in_reach
            || is_older_than_call
            || (needs_name && !names_file)
            || (by.outlived_store && found.candidate.is_clean)
        {
            return None;
        }
        let texts = change.old.as_deref().zip(change.new.as_deref());
        let is_layout = texts.is_some_and(|(old, new)| merge::is_same_but_for_layout(old, new));
        let is_suspect = !change.is_harmless && !is_layout && by.is_foreground();
        if by.is_unannounced && change.recorded.is_some() {
            return Some(Verdict { credit: None, is_callers: false, is_suspect });
        }
        let is_spelled = by.outlived_store
            || !is_layout
                && texts.is_some_and(|(old, new)| {
                    new.len() <= SPELLED_BYTES && merge::spells_change(by.text, old, new)
                });
        let (rivals, rival_names_file) = self.rivals(txn, key, by, change);
        let is_taken = change.recorded.is_some_and(|(_, it)| it.author != Agent::OUTSIDE);
        let has_rival = !rivals.is_empty();
        let suspicion = Suspicion {
            names_file,
            spells_change: is_spelled,
            has_rival,
            rival_names_file,
            is_taken,
        };
        let attribution = txn.protocol().attribute(suspicion);
        if attribution == Attribution::Rival {
            let earlier = change.recorded.and_then(|(_, it)| it.credit.clone()).unwrap_or_default();
            let rivals = earlier.rivals.iter().cloned().chain([self.context.me.clone()]).collect();
            let credit = (!is_taken).then_some(Credit { rivals, ..earlier });
            return Some(Verdict { credit, is_callers: false, is_suspect: false });
        }
        let role = call.naming(key).map(|named| &named.role);
        let is_clean = found.candidate.is_clean && change.is_last && self.context.tree().has_git();
        // `git rm` and `git mv` stage what they do.
        let is_own_work = call.checks_in || (found.candidate.is_staged && names_file);
        let credit = Credit {
            command: call.gist.clone(),
            digest: call.digest,
            rivals: if attribution == Attribution::Uncertain { rivals } else { Vec::new() },
            carries: match role {
                Some(Role::Copy { carries, .. }) => carries.clone(),
                _ => Vec::new(),
            },
            names_file,
            is_spelled,
            is_from_git: is_clean && (call.checks_out || !is_own_work),
            is_open_ended: !by.is_foreground() || (by.is_unannounced && !by.outlived_store),
            is_merged_in: call.merges_in,
            is_put_back: false,
        };
        Some(Verdict { credit: Some(credit), is_callers: true, is_suspect })
    }

    /// The other agents that may have made the change, and whether one of them named the file.
    fn rivals(
        &self,
        txn: &Txn<'_>,
        key: &Key,
        by: &Crediting<'_>,
        change: &Change<'_>,
    ) -> (Vec<Agent>, bool) {
        let had_begun =
            |call: &&OpenCall| change.recorded.is_none_or(|(event, _)| call.first_event <= event);
        // A write of known bytes is unlikely to have made other ones.
        let leaves_other =
            |it: &Opened| it.leaves.is_some_and(|leaves| leaves != change.content.short_hash());
        let is_exact = |call: &OpenCall| match call.is_command {
            true => call.opened.iter().any(|it| it.key == *key && leaves_other(it)),
            false => call.opened.iter().all(leaves_other),
        };
        // A long snapshot can meet a write that began after this hook did.
        let last_author = &txn.state().artifact(key).author;
        let is_peers = *last_author != self.context.me && *last_author != Agent::OUTSIDE;
        let later =
            if is_peers { OpenCalls { context: self.context }.of_others() } else { Vec::new() };
        let running =
            by.rivals.iter().chain(&later).filter(had_begun).filter(|call| call.may_write(key));
        let holder = txn.protocol().holder(key).map(|(_, claim)| &claim.holder);
        let mut is_named = (running.clone()).any(|call| {
            !is_exact(call) && (call.naming(key).is_some() || Some(&call.agent) == holder)
        });
        let mut rivals: Vec<Agent> = running.map(|call| call.agent.clone()).collect();
        if let Some((_, Revision { author, credit: Some(credit), .. })) = change.recorded {
            rivals.extend(credit.rivals.iter().chain([author]).cloned());
            is_named |= credit.names_file;
        }
        rivals.retain(|rival| *rival != self.context.me && *rival != Agent::OUTSIDE);
        rivals.sort();
        rivals.dedup();
        (rivals, is_named)
    }
}
