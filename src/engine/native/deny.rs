//! What a denial shows, and the way out that it opens.

use serde::{Deserialize, Serialize};

use super::case::Case;
use crate::api::{Reason, Refusal, Result};
use crate::content;
use crate::effects::Write;
use crate::engine::{reverts::Reverted, txn::Txn};
use crate::protocol::{Denial, Mark, Shown, Version, View};

/// A denial counts as a read, so what came before it has to be remembered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Denied {
    pub(super) delivery: u64,
    pub(super) view_before: Option<View>,
    pub(super) version: Version,
    pub(super) draft: Option<Mark>,
    /// It could show nothing, and said that the call may be sent again.
    pub(super) gives_way: bool,
}

impl Txn<'_> {
    pub(super) fn deny(
        &mut self,
        case: &Case<'_>,
        denial: Denial,
        reverted: Option<Reverted>,
        delivery: u64,
    ) -> Result<Refusal> {
        let key = case.key;
        let mut refusal = self.explain(key, denial);
        match (refusal.reason, reverted) {
            (Reason::OtherHolder | Reason::HandedOff, _) => return Ok(refusal),
            (Reason::RevertsPeer, Some(reverted)) => {
                self.explain_revert(&mut refusal, &reverted);
                refusal.facts.diff.take_if(|_| *case.write == Write::Discard);
            }
            _ => self.show_what_was_missed(case, &mut refusal)?,
        }
        let is_last_word = refusal.facts.view.is_some() || refusal.reason == Reason::RevertsPeer;
        self.seen(key).denied = Some(Denied {
            delivery,
            view_before: case.view,
            version: self.version(key),
            draft: case.draft_mark(),
            gives_way: is_last_word && refusal.facts.diff.is_none(),
        });
        Ok(refusal)
    }

    /// A denial that shows what the agent had missed counts as a read, so that its next call
    /// finishes. So does a second one: the agent may have no way to read the file.
    fn show_what_was_missed(&mut self, case: &Case<'_>, refusal: &mut Refusal) -> Result<()> {
        let (key, facts) = (case.key, &mut refusal.facts);
        let view = case.view.filter(|_| refusal.reason != Reason::PartialView);
        if case.file.text().is_some() && !self.is_withheld(key)? {
            facts.diff = match view {
                Some(view) => self.diff_from(key, &view, &case.file.bytes)?,
                None => self.diff(&None, &case.file.bytes, usize::MAX),
            };
        }
        let since = view.map_or(Version(0), |view| view.version);
        facts.changed_by = self.names_of_others(key, (since, self.version(key)))?;
        let is_current = view.is_some_and(|view| self.turn.is_current(key, &view));
        let is_unreadable = case.file.text().and_then(content::decode).is_none();
        if facts.diff.is_some() || case.is_repeat || is_unreadable || is_current {
            let known = view.filter(|_| !case.is_repeat);
            let shown = known.map_or(Shown::Whole, |view| view.shown.and_changes(true));
            let view = self.turn.read(key, shown);
            facts.view = Some(self.show(key, view));
        }
        Ok(())
    }
}
