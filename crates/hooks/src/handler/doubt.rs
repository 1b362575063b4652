//! A call that could not be checked in full: it is denied, or passes with a warning.

use std::path::PathBuf;

use engine::api::Result;
use protocol::Doubt;

use super::targets::Targets;
use super::tree_snapshot::TreeSnapshot;
use super::{Hooks, Stopped, ToolCall, Warning};

const MOST_COPIES: usize = 256;

impl Hooks<'_> {
    /// What could not be listed, named or saved in time.
    pub(super) fn check_gaps(
        &mut self,
        call: &ToolCall<'_>,
        targets: &Targets,
        tree: Option<&TreeSnapshot>,
        destroys: bool,
    ) -> Result<Option<Stopped>> {
        let recorded = tree.map(|tree| &tree.recorded).filter(|it| !it.is_locked_out);
        let unfinished = recorded.map_or(0, |it| it.unfinished.len());
        if let Some(cause) = targets.doubt.clone().or(call.effects.doubt.clone()) {
            self.in_doubt(call, cause, true, &[])
        } else if let all @ [(path, _), ..] = &targets.unnameable[..] {
            let name = path.file_name().unwrap_or_default();
            let cause = format!("the path of {name:?} is too long or has a control character");
            let files: Vec<_> = all.iter().map(|(path, _)| (path.clone(), true)).collect();
            self.in_doubt(call, cause, all.iter().any(|(_, destroys)| *destroys), &files)
        } else if unfinished > 0 {
            let cause = format!("there was no time to save {unfinished} changed files");
            self.in_doubt(call, cause, destroys, &[])
        } else {
            Ok(None)
        }
    }

    /// Denies the call, or copies the `unsaved` files aside and warns. Each comes with whether the
    /// call is known to write it.
    pub(super) fn in_doubt(
        &mut self,
        call: &ToolCall<'_>,
        cause: String,
        destroys: bool,
        unsaved: &[(PathBuf, bool)],
    ) -> Result<Option<Stopped>> {
        let doubt = |destroys| Doubt {
            destroys,
            is_consented: call.is_consented,
            fails_closed: self.context.settings.fail_closed,
        };
        let denies =
            |destroys| self.context.snapshot(|txn| Ok(txn.protocol().denies_in(doubt(destroys))));
        if denies(destroys)? {
            return Ok(Some(Stopped::Doubt { cause, destroys }));
        }
        let mut copies = Vec::new();
        for (path, is_written) in unsaved.iter().take(MOST_COPIES) {
            match self.context.tree().set_copy_aside(path) {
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
}
