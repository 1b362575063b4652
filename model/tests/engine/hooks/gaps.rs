//! The kinds of loss that hooks do not answer for. Each is counted under its name.

use super::ledger::{Removal, Work};
use super::script::{LIBRARY, Op, PERSON, Who};
use super::text;

/// Work that is gone, and that is not both kept and told.
pub struct Loss<'a> {
    pub name: &'a str,
    pub work: &'a Work,
    pub removal: &'a Removal,
    pub is_kept: bool,
    pub is_committed: bool,
}

impl Loss<'_> {
    pub fn gap(&self, is_told: impl Fn(Who) -> bool) -> Option<&'static str> {
        let Self { name, work, removal, .. } = self;
        let is_unnamed = matches!(
            work.op,
            Some(Op::ScriptFromCopy { is_named: false } | Op::ScriptFromStart { is_named: false })
        );
        let is_like_formatter = work.during.contains(&removal.who)
            || work.follows.is_some_and(|it| it == removal.who || removal.during.contains(&it))
            || (!work.during.is_empty() && removal.op.is_some_and(Op::discards));
        if !work.was_in_sight {
            // Seeing it would take a snapshot of the tree in every hook, even that of a read.
            Some("gap: only hooks about other files ran while it was there")
        } else if !self.is_kept {
            None
        } else if work.author == PERSON && work.during.iter().any(|agent| is_told(*agent)) {
            // Nothing tells a person's save from the write of a command that runs at the time.
            Some("gap: told to the agent whose command is credited with it")
        } else if text::is_indentation(name) && is_like_formatter {
            // Nor from a formatter, in that command or in a hook of the host after a write.
            Some("gap: indentation that passes for a formatter's")
        } else if is_unnamed && removal.who == PERSON {
            // It looks the same when a person types a line during a test, and later deletes it.
            Some("gap: a person drops what a command wrote without naming the file")
        } else if removal.who == PERSON && removal.is_spelled {
            // It looks the same when that command removes the line, as its agent asked it to.
            Some("gap: a person drops a line that a running command spells out")
        } else if removal.who == PERSON && work.author == LIBRARY {
            // No hook runs for its author, and to the others it is a person's ordinary edit.
            Some("gap: a person drops a line of an agent without hooks")
        } else if removal.who == PERSON && work.may_lack_note && work.op.is_some_and(Op::is_shell) {
            // With no note of when the command began, the line may be the person's own.
            Some("gap: a person drops what a command wrote after its note was lost")
        } else if self.is_committed && removal.is_after_lost_notes {
            // With no trace of a read, it looks like any program that changes committed lines.
            Some("gap: a committed line is dropped after the note of the read was lost")
        } else {
            None
        }
    }
}
