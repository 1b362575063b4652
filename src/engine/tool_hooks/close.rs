//! The hook after a tool: recording what it wrote, and what its agent knows now.

use super::burial::Suspect;
use super::crediting::{Credit, Crediting, amend, take_credit, versions_since};
use super::evidence::edited;
use super::file::{self, File, text_of};
use super::open_calls::{OpenCall, Opened, Role, Stage};
use super::recording::Candidate;
use super::targets::act_of;
use super::{Hooks, ToolCall, ToolResult, Warning};
use crate::api::Result;
use crate::content;
use crate::effects::Write;
use crate::engine::provenance::Provenance;
use crate::engine::revisions::slice;
use crate::engine::{Attempt, txn::Txn};
use crate::limits;
use crate::protocol::{Act, Agent, Content, Key, OpenWrite, Tie, Version};
use crate::seams::Place;

/// What a second hook knows of one write.
#[derive(Clone, Copy, Default)]
struct Reported<'a> {
    write: Option<&'a Write>,
    /// What the file held just before.
    replaced: Option<&'a str>,
}

/// The version that has the very bytes of a write.
#[derive(Clone, Copy)]
struct Supplied {
    version: Version,
    /// Others came between its base and it.
    is_late: bool,
}

impl Hooks<'_> {
    pub fn after_tool(&mut self, call: &ToolCall<'_>, result: &ToolResult) -> Result<()> {
        let is_open = |it: &OpenCall| {
            it.ticket == call.ticket && matches!(it.stage, Stage::Announced | Stage::Presumed)
        };
        let open = self.own_calls().into_iter().find(is_open);
        if result.failed && !call.is_shell {
            self.forget_call(call.ticket);
        } else if let Some(open) = open {
            let text = call.text;
            self.close(self.crediting(&open, text), Some((call, result)), call.effects.background)?;
        } else if let Some(open) = self.unannounced(call)? {
            let is_heir =
                !self.activity.progress.has_started && self.activity.progress.began.is_none();
            let crediting = Crediting {
                is_unannounced: true,
                outlived_store: is_heir && call.effects.checks_out && self.is_successor,
                ..self.crediting(&open, call.text)
            };
            self.close(crediting, Some((call, result)), call.effects.background)?;
        }
        if !call.effects.scripts.is_empty() && !call.effects.background {
            self.untie(|tie| tie == Tie::Call(call.ticket))?;
        }
        self.close_unreported_writes()?;
        self.note_reads(call, result)
    }

    pub(super) fn crediting<'c>(&self, call: &'c OpenCall, text: &'c str) -> Crediting<'c> {
        Crediting {
            call,
            text,
            is_unannounced: false,
            outlived_store: false,
            rivals: self.calls_of_others(),
        }
    }

    /// What can be told of a call whose first hook left no note, if it may have written.
    fn unannounced(&self, call: &ToolCall<'_>) -> Result<Option<OpenCall>> {
        let targets = self.targets(call, None)?;
        let mut open =
            OpenCall { named: targets.named, stage: Stage::Announced, ..self.new_call(call, 0) };
        for target in targets.files.iter().filter(|_| !call.is_shell).take(limits::ITEMS_PER_CALL) {
            let (key, act) = (target.key.clone(), act_of(&target.write));
            let leaves = match &target.write {
                Write::Text(text) => Some(Content::of(Some(text.as_bytes())).mark()),
                _ => None,
            };
            let (base, is_again) = self.snapshot(|txn| {
                txn.load_path(&key)?;
                let versions = versions_since(txn, &key, 0)?;
                let is_again = versions
                    .iter()
                    .any(|(.., it)| it.author == self.me && Some(it.content.mark()) == leaves);
                let is_there = File::read(txn, &key)?.map(|it| it.content.mark()) == leaves;
                Ok((Version(file::version(txn, &key).0.saturating_sub(1)), is_again && !is_there))
            })?;
            let write = OpenWrite { ticket: call.ticket, base, at: self.now };
            let knows = leaves.map(|_| crate::protocol::Shown::Whole);
            open.opened.extend((!is_again).then_some(Opened {
                key,
                write,
                act,
                leaves,
                knows,
                has_stakes: true,
            }));
        }
        Ok((open.is_command || !open.opened.is_empty()).then_some(open))
    }

    /// A second hook may never come. A command that is presumed to have run has had its time.
    pub(super) fn close_unreported(&mut self) -> Result<()> {
        for call in self.own_calls().into_iter().filter(|call| call.stage == Stage::Presumed) {
            self.close(self.crediting(&call, ""), None, true)?;
        }
        self.close_unreported_writes()
    }

    /// A file that has held just what a write was to leave proves that the write was made.
    fn close_unreported_writes(&mut self) -> Result<()> {
        for mut call in self.own_calls().into_iter().filter(|call| call.stage == Stage::Announced) {
            let has_landed = |txn: &mut Txn<'_>, opened: &Opened| -> Result<bool> {
                let Opened { key, write, leaves: Some(leaves), .. } = opened else {
                    return Ok(false);
                };
                let base = txn.revision(key, write.base)?.map(|it| it.content).unwrap_or_default();
                let since = versions_since(txn, key, call.first_event)?;
                Ok(base.mark() != *leaves
                    && (since.iter().any(|(.., it)| it.content.mark() == *leaves)
                        || File::read(txn, key)?
                            .is_some_and(|file| file.content.mark() == *leaves)))
            };
            let landed = self.snapshot(|txn| {
                Ok(call.opened.iter().map(|it| has_landed(txn, it)).collect::<Result<Vec<_>>>()?)
            })?;
            let mut landed = landed.into_iter();
            let opened: Vec<Opened> =
                call.opened.extract_if(.., |_| landed.next() == Some(true)).collect();
            if !opened.is_empty() {
                let part = OpenCall { opened, is_command: false, ..call.clone() };
                self.close(self.crediting(&part, ""), None, false)?;
                (call.is_command || !call.opened.is_empty()).then(|| self.keep_call(&call));
            }
        }
        Ok(())
    }

    /// A call that `goes_on` stays open for what it writes later.
    fn close(
        &mut self,
        by: Crediting<'_>,
        report: Option<(&ToolCall<'_>, &ToolResult)>,
        goes_on: bool,
    ) -> Result<()> {
        let call = by.call;
        let is_finished = self.record_call(by, report);
        match is_finished {
            Ok(true) if goes_on && call.is_command => self.send_to_background(call.clone()),
            Ok(true) => self.forget_call(call.ticket),
            // The next hook goes on with it.
            _ => self.keep_call(&OpenCall { stage: Stage::Presumed, ..call.clone() }),
        }
        is_finished.map(drop)
    }

    fn record_call(
        &mut self,
        by: Crediting<'_>,
        report: Option<(&ToolCall<'_>, &ToolResult)>,
    ) -> Result<bool> {
        let call = by.call;
        let (mut supplied, mut rest, mut suspects) = (Vec::new(), Vec::new(), Vec::new());
        for opened in &call.opened {
            let write = report.and_then(|(call, _)| {
                let mut writes = call.effects.writes.iter();
                writes
                    .find(|(path, _)| self.guarded(path).as_ref() == Some(&opened.key))
                    .map(|(_, write)| write)
            });
            let replaced = report
                .and_then(|(_, it)| it.replaced.as_deref())
                .filter(|it| it.len() <= limits::FILE_BYTES);
            match self
                .locked(|txn| self.close_write(txn, call, opened, Reported { write, replaced }))?
            {
                Some(it) => supplied.push((opened, it)),
                None => rest.push(&opened.key),
            }
        }
        for (opened, it) in supplied.iter().filter(|(opened, it)| it.version > opened.write.base) {
            let is_suspect = it.is_late || opened.has_stakes;
            suspects.extend(
                is_suspect.then(|| Suspect { key: opened.key.clone(), versions: vec![it.version] }),
            );
        }
        let crediting = [by];
        let tree = call.is_command.then(|| self.snapshot_tree(&crediting)).transpose()?;
        let is_covered = |key: &Key| {
            tree.as_ref().is_some_and(|it| {
                it.recorded.looked_at.contains(&key.path) || it.is_clean(&key.path)
            })
        };
        let named = self.record_files(
            rest.into_iter()
                .filter(|key| !is_covered(key))
                .map(|key| self.candidate(key))
                .collect(),
            &crediting,
        )?;
        let all = [tree.as_ref().map(|it| &it.recorded), Some(&named)].into_iter().flatten();
        for (key, versions) in all.clone().flat_map(|it| &it.suspect) {
            match suspects.iter_mut().take(supplied.len()).find(|it| it.key == *key) {
                Some(suspect) => suspect.versions.extend(versions),
                None => suspects.push(Suspect { key: key.clone(), versions: versions.clone() }),
            }
        }
        let put_back = self.answer_for_burials(&crediting[0], &suspects, tree.as_ref())?;
        for (opened, it) in &supplied {
            self.snapshot(|txn| Ok(note_supplied(txn, opened, it.version)?))?;
        }
        let written = call.opened.iter().filter(|it| it.act != Act::Discard).map(|it| &it.key);
        let mut told: Vec<&Key> = written.chain(put_back.iter().map(|it| &it.key)).collect();
        told.sort();
        told.dedup();
        // Without a report there is no output to put it beside.
        for key in told.into_iter().filter(|_| report.is_some()) {
            self.catch_up(key)?;
        }
        put_back
            .into_iter()
            .filter(|_| report.is_some())
            .try_for_each(|it| self.report_kept(it))?;
        let unfinished: usize = all.clone().map(|it| it.unfinished.len()).sum();
        if unfinished > 0 {
            let why = if all.clone().any(|it| it.is_locked_out) {
                "the store stayed locked"
            } else {
                "time ran out"
            };
            let cause = format!("{why} before {unfinished} changed files were recorded");
            self.told.warnings.push(Warning::Unchecked { cause, copies: Vec::new() });
        }
        Ok(unfinished == 0)
    }

    pub(super) fn candidate(&self, key: &Key) -> Candidate<'static> {
        let disk = &self.engine.seams().disk;
        let (stamp, is_ignored) =
            (disk.stamp(&key.path), !key.is_shared() && disk.is_ignored_by_git(&key.path));
        Candidate {
            key: key.clone(),
            stamp,
            is_tracked: false,
            is_ignored,
            is_clean: false,
            was_clean_at: None,
            only_if_known: false,
            may_be_unchanged: false,
        }
    }

    /// Records the write as the caller's, if its exact bytes are known.
    fn close_write(
        &self,
        txn: &mut Txn<'_>,
        call: &OpenCall,
        opened: &Opened,
        reported: Reported<'_>,
    ) -> Attempt<Option<Supplied>> {
        let Opened { key, write, act, .. } = opened;
        txn.load_path(key)?;
        let file = File::read(txn, key)?.filter(|_| !txn.turn.state.intents.contains_key(key));
        let Some(mut file) = file else { return Ok(None) };
        let (expected, is_certain) = expected(txn, opened, reported)?;
        let leaves = expected.as_ref().map(|it| it.content.mark()).or(opened.leaves);
        let is_as_expected = leaves == Some(file.content.mark())
            || opened.leaves == Some(file.content.mark())
            || expected
                .as_ref()
                .and_then(File::text)
                .zip(file.text())
                .is_some_and(|(one, other)| is_same_but_for_line_ends(&one, &other));
        if leaves.is_none() || (key.is_shared() && !is_as_expected && is_gits(txn, key, &file)?) {
            return Ok(None);
        }
        let (is_secret, carries) = match call.naming(key).map(|named| &named.role) {
            Some(Role::Copy { is_secret, carries }) => {
                (*is_secret && !key.is_shared(), carries.clone())
            }
            _ => (false, Vec::new()),
        };
        let credit = (!carries.is_empty()).then(|| Credit { carries, ..Credit::default() });
        let is_recorded = txn.turn.agrees(key, file.content);
        let is_it = |content: Content| {
            Some(content.mark()) == leaves || (is_as_expected && content == file.content)
        };
        let since_base = versions_since(txn, key, call.first_event)?
            .into_iter()
            .filter(|(version, ..)| *version > write.base);
        let recorded = since_base.rev().find(|(.., it)| {
            let is_open = it.credit.as_ref().is_some_and(|credit| credit.rivals.contains(&self.me));
            is_it(it.content) && (it.author == self.me || it.author == Agent::OUTSIDE || is_open)
        });
        let unrecorded = unrecorded_text(txn, opened, reported)?;
        if recorded.is_some() || is_recorded {
            let before =
                recorded.as_ref().map_or(write.base, |(version, ..)| Version(version.0 - 1));
            match unrecorded {
                // The edit's version has someone else's lines in it too.
                Some(_) if *act == Act::Edit => return Ok(None),
                Some(replaced) => keep_as_late_edit(txn, key, before, replaced)?,
                None => {}
            }
            let Some((version, event, revision)) = recorded else {
                return Ok(is_as_expected
                    .then(|| Supplied { version: file::version(txn, key), is_late: false })
                    .filter(|it| it.version == write.base || *act != Act::Edit));
            };
            if revision.author != self.me || revision.credit != credit {
                take_credit(txn, key, (version, event), credit)?;
            }
            sync_rest(txn, call, key)?;
            return Ok(Some(Supplied { version, is_late: version > write.base.next() }));
        }
        // Recorded after the versions that followed it, the write would seem to have undone them.
        let newest = file::version(txn, key);
        if let Some(replaced) =
            reported.replaced.filter(|_| !is_as_expected && unrecorded.is_none())
            && newest > write.base
            && text_of(txn, key, newest)? != content::plain(replaced.as_bytes())
        {
            return Ok(None);
        }
        // Someone wrote after the host did, and before this hook.
        let written =
            if is_as_expected { Some(file.clone()) } else { expected.filter(|_| is_certain) };
        let Some(written) = written.filter(|it| it.text().is_some() || !key.is_shared()) else {
            return Ok(None);
        };
        if let Some(replaced) = unrecorded {
            File { mode: file.mode, ..File::of(replaced.as_bytes()) }.adopt(txn, key)?;
        }
        file = File { mode: file.mode, ..written };
        file.bytes.take_if(|_| is_secret);
        let before = file::version(txn, key);
        txn.turn.state.open_writes.insert((self.me.id(), key.clone()), write.clone());
        let is_late = txn.turn.close_write(key, write.ticket, file.content).is_some();
        let version = file::version(txn, key);
        if version != before {
            txn.keep_current(key, slice(&file.bytes), file.mode)?;
            amend(txn, key, version, |it| it.credit = credit)?;
        }
        if !is_as_expected {
            sync_rest(txn, call, key)?;
        }
        Ok(Some(Supplied { version, is_late }))
    }
}

/// What came after a tool's write is someone else's. After a command's, a snapshot finds out.
fn sync_rest(txn: &mut Txn<'_>, call: &OpenCall, key: &Key) -> Attempt<()> {
    if !call.is_command {
        txn.save()?;
        File::sync(txn, key)?;
    }
    Ok(())
}

/// What the write has left, as far as its second hook tells, and whether that is certain.
fn expected(
    txn: &Txn<'_>,
    opened: &Opened,
    reported: Reported<'_>,
) -> Result<(Option<File>, bool)> {
    let text = match reported.write {
        Some(Write::Text(text)) => return Ok((Some(File::of(text.as_bytes())), true)),
        Some(Write::Edits(edits)) => match reported.replaced {
            Some(replaced) => edited(replaced, edits),
            None => text_of(txn, &opened.key, file::version(txn, &opened.key))?
                .and_then(|it| edited(&it, edits)),
        },
        _ => None,
    };
    Ok((text.map(|text| File::of(text.as_bytes())), reported.replaced.is_some()))
}

/// What the host says that it replaced, if no version since the write's base has that. It is an
/// edit that came while the host waited.
fn unrecorded_text<'a>(
    txn: &Txn<'_>,
    opened: &Opened,
    reported: Reported<'a>,
) -> Result<Option<&'a str>> {
    let Some(replaced) = reported.replaced else { return Ok(None) };
    let plain = content::plain(replaced.as_bytes());
    for version in
        (opened.write.base.0..=file::version(txn, &opened.key).0).rev().take(limits::ITEMS_PER_CALL)
    {
        let bytes = txn.bytes_of(&opened.key, Version(version))?;
        let bytes = bytes.as_ref().map(|it| slice(it).unwrap_or_default());
        // Hosts decode as UTF-8 and may convert line ends.
        if bytes.is_none_or(|it| str::from_utf8(it).is_err() || content::plain(it) == plain) {
            return Ok(None);
        }
    }
    Ok(Some(replaced))
}

/// For a replaced text that turns up after the write itself was recorded.
fn keep_as_late_edit(txn: &mut Txn<'_>, key: &Key, before: Version, replaced: &str) -> Attempt<()> {
    let Some(current) = File::sync(txn, key)?.filter(|it| it.bytes.is_some()) else {
        return Ok(());
    };
    let (base, late) = (txn.bytes_of(key, before)?.flatten(), File::of(replaced.as_bytes()));
    let merged = slice(&base).zip(slice(&current.bytes));
    let merged = merged
        .and_then(|(base, now)| content::merge_forward(&key.path, base, replaced.as_bytes(), now));
    let kept = txn.turn.keep_late_edit(
        key,
        late.content,
        merged.as_deref().map(|it| Content::of(Some(it))),
    );
    txn.keep(key, kept, (late.content, slice(&late.bytes)), Agent::OUTSIDE, current.mode)?;
    if file::version(txn, key) != kept {
        txn.keep_current(key, merged.as_deref().or(slice(&current.bytes)), current.mode)?;
    }
    txn.save()?;
    txn.reconcile(key).map(drop)
}

/// What git has put in a shared file's place must not reach the other checkouts.
fn is_gits(txn: &Txn<'_>, key: &Key, file: &File) -> Attempt<bool> {
    Ok(txn.provenance(key, Place::File(&key.path), slice(&file.bytes))? != Provenance::Edit)
}

/// Hosts convert line ends, and drop white space before them.
fn is_same_but_for_line_ends(one: &str, other: &str) -> bool {
    one.trim_end().lines().map(str::trim_end).eq(other.trim_end().lines().map(str::trim_end))
}

/// What the agent knows now that `version` is its write.
fn note_supplied(txn: &mut Txn<'_>, opened: &Opened, version: Version) -> Result<()> {
    let key = &opened.key;
    txn.load_path(key)?;
    let mark_of = |version| {
        txn.revision(key, version).map(|it| it.map(|it| it.content).unwrap_or_default().mark())
    };
    let (edited, written) = (mark_of(Version(version.0.saturating_sub(1)))?, mark_of(version)?);
    let is_move = opened.act == Act::Edit && opened.knows.is_some();
    let (view, seen) =
        (txn.turn.view_of(version, written, crate::protocol::Shown::Whole), txn.seen(key));
    seen.denied = None;
    if opened.act == Act::Edit && !is_move {
        // A view that misses someone's work stays as it is.
        if let Some(last) = seen.last.as_mut().filter(|last| last.mark == edited) {
            *last = crate::protocol::View { shown: last.shown.and_changes(true), ..view };
        }
    } else {
        seen.last = opened.knows.map(|shown| crate::protocol::View { shown, ..view });
        (seen.had_whole, seen.lost_own_work) = (None, false);
        seen.news.clear();
        if version == opened.write.base {
            // It has supplied this very text, so it misses nothing in it.
            seen.checked = version;
        }
    }
    Ok(())
}
