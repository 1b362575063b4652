//! The hook after a tool: recording what it wrote, and what its agent knows now.

use engine::api::Result;
use engine::{Attempt, Txn, limits};
use protocol::{Act, AutoClaim, Content, Key, OpenWrite, Version};

use super::burial::Suspect;
use super::crediting::{Crediting, versions_since};
use super::file::{self, File};
use super::open_calls::{OpenCall, Opened, Stage};
use super::targets::act_of;
use super::tool_write::{self, Reported};
use super::{Hooks, ToolCall, ToolResult, Warning, renames};
use crate::effects::Write;

impl Hooks<'_> {
    pub fn after_tool(&mut self, call: &ToolCall<'_>, result: &ToolResult) -> Result<()> {
        let is_open = |it: &OpenCall| {
            it.call_id == call.call_id && matches!(it.stage, Stage::Announced | Stage::Presumed)
        };
        let open = self.calls().own().into_iter().find(is_open);
        if result.failed && !call.is_shell {
            self.calls().forget(call.call_id);
        } else if let Some(open) = open {
            let text = call.text;
            self.close(self.crediting(&open, text), Some((call, result)), call.effects.background)?;
        } else if let Some(open) = self.unannounced(call)? {
            let is_heir =
                !self.activity.progress.has_started && self.activity.progress.began.is_none();
            let crediting = Crediting {
                is_unannounced: true,
                outlived_store: is_heir && call.effects.checks_out && self.context.is_successor,
                ..self.crediting(&open, call.text)
            };
            self.close(crediting, Some((call, result)), call.effects.background)?;
        }
        if !call.effects.scripts.is_empty() && !call.effects.background {
            self.release_auto_claims(|auto| auto == AutoClaim::Call(call.call_id))?;
        }
        self.close_unreported_writes()?;
        self.unpark()?;
        self.follow_git(Some(call.effects));
        self.note_reads(call, result)
    }

    pub(super) fn crediting<'c>(&self, call: &'c OpenCall, text: &'c str) -> Crediting<'c> {
        let rivals = self.calls().of_others();
        Crediting { call, text, is_unannounced: false, outlived_store: false, rivals }
    }

    /// What can be told of a call whose first hook left no note, if it may have written.
    fn unannounced(&self, call: &ToolCall<'_>) -> Result<Option<OpenCall>> {
        let targets = self.finder().targets(call, None)?;
        let mut open = OpenCall {
            named: targets.named,
            stage: Stage::Announced,
            ..self.calls().new_call(call, 0)
        };
        for target in targets.files.iter().filter(|_| !call.is_shell).take(limits::ITEMS_PER_CALL) {
            let (key, act) = (target.key.clone(), act_of(&target.write));
            let leaves = match &target.write {
                Write::Text(text) => Some(Content::of(Some(text.as_bytes())).short_hash()),
                _ => None,
            };
            let (base, is_again) = self.context.snapshot(|txn| {
                txn.load_path(&key)?;
                let versions = versions_since(txn, &key, 0)?;
                let is_again = versions.iter().any(|(.., it)| {
                    it.author == self.context.me && Some(it.content.short_hash()) == leaves
                });
                let is_there = File::read(txn, &key)?.map(|it| it.content.short_hash()) == leaves;
                Ok((Version(file::version(txn, &key).0.saturating_sub(1)), is_again && !is_there))
            })?;
            let write = OpenWrite { call_id: call.call_id, base, at: self.context.now };
            let knows = leaves.map(|_| protocol::Shown::Whole);
            let opened =
                Opened { key, write, act, leaves, knows, has_stakes: true, has_own_style: false };
            open.opened.extend((!is_again).then_some(opened));
        }
        Ok((open.is_command || !open.opened.is_empty()).then_some(open))
    }

    /// A second hook may never come. A command that is presumed to have run has had its time.
    pub(super) fn close_unreported(&mut self) -> Result<()> {
        for call in self.calls().own().into_iter().filter(|call| call.stage == Stage::Presumed) {
            self.close(self.crediting(&call, ""), None, true)?;
        }
        self.close_unreported_writes()
    }

    /// A file that has held just what a write was to leave proves that the write was made.
    fn close_unreported_writes(&mut self) -> Result<()> {
        for mut call in self.calls().own().into_iter().filter(|call| call.stage == Stage::Announced)
        {
            let has_landed = |txn: &mut Txn<'_>, opened: &Opened| -> Attempt<bool> {
                let Opened { key, write, leaves: Some(leaves), .. } = opened else {
                    return Ok(false);
                };
                let base = txn.history().content(key, write.base)?;
                let since = versions_since(txn, key, call.first_event)?;
                Ok(base.short_hash() != *leaves
                    && (since.iter().any(|(.., it)| it.content.short_hash() == *leaves)
                        || File::read(txn, key)?
                            .is_some_and(|file| file.content.short_hash() == *leaves)))
            };
            let landed = self.context.snapshot(|txn| {
                call.opened.iter().map(|it| has_landed(txn, it)).collect::<Attempt<Vec<_>>>()
            })?;
            let mut landed = landed.into_iter();
            let opened: Vec<Opened> =
                call.opened.extract_if(.., |_| landed.next() == Some(true)).collect();
            if !opened.is_empty() {
                let part = OpenCall { opened, is_command: false, ..call.clone() };
                self.close(self.crediting(&part, ""), None, false)?;
                (call.is_command || !call.opened.is_empty()).then(|| self.calls().keep(&call));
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
            Ok(true) if goes_on && call.is_command => self.calls().send_to_background(call.clone()),
            Ok(true) => self.calls().forget(call.call_id),
            // The next hook goes on with it.
            _ => self.calls().keep(&OpenCall { stage: Stage::Presumed, ..call.clone() }),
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
            let mut writes = report.iter().flat_map(|(call, _)| &call.effects.writes);
            let write = writes.find(|it| self.context.guarded(&it.0).as_ref() == Some(&opened.key));
            let replaced = report.and_then(|(_, it)| it.replaced.as_deref());
            let replaced = replaced.filter(|it| it.len() <= limits::FILE_BYTES);
            let reported = Reported { write: write.map(|(_, write)| write), replaced };
            match self.context.locked(|txn| tool_write::close(txn, call, opened, reported))? {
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
                it.recorded.examined.contains(&key.path) || it.is_clean(&key.path)
            })
        };
        rest.retain(|key| !is_covered(key));
        let rest = rest.into_iter().map(|key| self.recorder().candidate(key)).collect();
        let named = self.recorder().record_files(rest, &crediting)?;
        let all = [tree.as_ref().map(|it| &it.recorded), Some(&named)].into_iter().flatten();
        for (key, versions) in all.clone().flat_map(|it| &it.suspect) {
            match suspects.iter_mut().take(supplied.len()).find(|it| it.key == *key) {
                Some(suspect) => suspect.versions.extend(versions),
                None => suspects.push(Suspect { key: key.clone(), versions: versions.clone() }),
            }
        }
        let deletes = call.opened.iter().any(|it| it.leaves == Some(Content::ABSENT.short_hash()));
        if (deletes || all.clone().any(|it| it.first_deletion.is_some()))
            && !crediting[0].is_unannounced
        {
            renames::link(&self.context, call.first_event, false)?;
        }
        let put_back = self.answer_for_burials(&crediting[0], &suspects, tree.as_ref())?;
        for (opened, it) in &supplied {
            self.context.snapshot(|txn| tool_write::note_supplied(txn, opened, it.version))?;
        }
        for opened in call.opened.iter().filter(|it| it.has_own_style && report.is_some()) {
            self.restore_style(opened, crediting[0].text)?;
        }
        let written = call.opened.iter().filter(|it| it.act != Act::Discard).map(|it| &it.key);
        let mut told: Vec<&Key> = written.chain(put_back.iter().map(|it| &it.key)).collect();
        told.sort();
        told.dedup();
        // Without a report there is no output to put it beside.
        if report.is_some() {
            told.into_iter().try_for_each(|key| self.catch_up(key))?;
            put_back.into_iter().try_for_each(|it| self.report_kept(it))?;
        }
        let unfinished: usize = all.clone().map(|it| it.unfinished.len()).sum();
        if unfinished > 0 {
            let is_locked_out = all.clone().any(|it| it.is_locked_out);
            let why = if is_locked_out { "the store stayed locked" } else { "time ran out" };
            let cause = format!("{why} before {unfinished} changed files were recorded");
            self.told.warnings.push(Warning::Unchecked { cause, copies: Vec::new() });
        }
        Ok(unfinished == 0)
    }
}
