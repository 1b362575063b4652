//! Putting each write of a call to the protocol, on a snapshot of the store.

use engine::api::Result;
use engine::{Txn, explain};
use protocol::{Act, Denial, Key, Pass, Retry, Time};

use super::committed::{InGit, committed_elsewhere};
use super::context::Context;
use super::deny::Explained;
use super::evidence::{Case, Examiner};
use super::lineage::Parties;
use super::targets::Target;
use super::{Denied, ToolCall, deny};
use crate::effects::{Source, Write};

const FILES_PER_QUESTION: usize = 256;

/// The denied files that get a diff or a view.
const MOST_EXPLAINED: usize = 12;

#[derive(Default)]
pub struct Judged {
    pub passed: Vec<(Case, Pass)>,
    pub explained: Vec<Explained>,
    pub denied: Vec<Denied>,
    pub unrecorded: Vec<Key>,
    /// Why git's text of a file could not be had.
    pub git_fault: Option<String>,
    pub next_event: u64,
}

pub struct Judge<'c> {
    pub context: &'c Context<'c>,
    pub began: Option<Time>,
}

impl Judge<'_> {
    pub fn writes(&self, call: &ToolCall<'_>, files: &[Target], folders: &[Key]) -> Result<Judged> {
        self.context.snapshot(|txn| {
            let mut judged = Judged { next_event: txn.meta().next_event, ..Judged::default() };
            let parties = Parties::new(txn, self.context, self.began);
            let (examiner, mut budget, mut is_leased) = (
                Examiner { call, parties: &parties },
                self.context.settings.host.denial_diffs,
                false,
            );
            let mut waits = |denial: &Denial, txn: &Txn<'_>| {
                let waits = explain::wait_for_lease(txn, denial).is_err();
                is_leased |= waits;
                waits
            };
            for folder in folders {
                txn.load_tree(folder)?;
                if let Some(denial) =
                    txn.protocol_mut().admit_tree(folder).err().filter(|it| !waits(it, txn))
                {
                    let refusal = explain::refusal(txn, folder, denial);
                    judged.denied.push(Denied::of(refusal, Act::Delete));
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
                        && !self.context.is_out_of_time()
                        && txn.protocol_mut().judge_tool(&case.key, &case.evidence).is_err()
                    {
                        let elsewhere = &committed_elsewhere(self.context.tree(), &case.key);
                        let again = examiner.case(txn, target, InGit { elsewhere, ..in_git })?;
                        case = again.unwrap_or(case);
                    }
                    match txn.protocol_mut().judge_tool(&case.key, &case.evidence) {
                        Ok(pass) => judged.passed.push((case, pass)),
                        Err(denial) if waits(&denial, txn) => {}
                        Err(denial) => {
                            let has_room = judged.explained.len() < MOST_EXPLAINED;
                            budget.0 = if has_room { budget.0 } else { 0 };
                            let explained =
                                deny::explain(txn, &case, denial, &parties, &mut budget)?;
                            judged.denied.push(explained.denied.clone());
                            judged.explained.extend(has_room.then_some(explained));
                        }
                    }
                }
                rest = &rest[in_git.len()..];
            }
            txn.views_mut().clear();
            // A lease is waited for, which starts the judgement over, so it decides only on its own.
            if is_leased && judged.denied.is_empty() {
                Err(Retry::Leased.into())
            } else {
                Ok(judged)
            }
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
        let commit = source(&targets[0]);
        let alike = targets.iter().take(FILES_PER_QUESTION).take_while(|it| source(it) == commit);
        let needed: Vec<bool> = alike.map(|target| Examiner::needs_git(txn, target)).collect();
        let paths = targets.iter().zip(&needed).filter(|(_, is_needed)| **is_needed);
        let paths: Vec<&str> = paths.map(|(target, _)| target.key.path.as_str()).collect();
        let answer = fault.is_none().then(|| self.context.tree().texts_in_git(commit, &paths));
        let texts = answer.and_then(|it| it.map_err(|cause| *fault = Some(cause)).ok());
        let mut texts = texts.unwrap_or_else(|| vec![None; paths.len()]).into_iter();
        let text = |is_needed: bool| if is_needed { texts.next() } else { Some(None) };
        needed.into_iter().map_while(text).collect()
    }
}
