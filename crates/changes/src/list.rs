//! Who has which uncommitted work.

use std::collections::BTreeSet;

use engine::activity;
use engine::api::{Reason, Refusal, Result};
use protocol::Agent;

use crate::Changes;
use crate::api::{Uncommitted, Work};
use crate::file_work::Depth;

impl Changes<'_> {
    /// By worktree, with the caller's first, and then by name.
    pub fn list(&self, work: &Work) -> Result<Vec<Uncommitted>> {
        let choice = self.choice(work, false)?;
        let (sightings, at_work) =
            self.recall(|txn| Ok((activity::everywhere(txn), activity::at_work_anywhere(txn))))?;
        let mut all = Vec::new();
        for site in self.sites()? {
            let survey = self.survey(&site, (&choice.paths, &[]), Depth::Authors)?;
            let authors: BTreeSet<Agent> = match work.by.is_empty() {
                true => {
                    survey.files.iter().flat_map(|it| it.authors()).map(|it| it.family()).collect()
                }
                false => choice.agents.iter().cloned().collect(),
            };
            for agent in authors {
                let files = survey.files.iter();
                let files =
                    files.filter_map(|file| file.part(|step| file.author(step).is_within(&agent)));
                let mut titles = sightings.iter().filter(|it| it.agent == agent.family());
                all.push(Uncommitted {
                    files: files.collect(),
                    title: titles.find_map(|it| it.about.title.clone()),
                    at_work: at_work.iter().any(|it| it.is_within(&agent)),
                    agent: agent.to_string(),
                    worktree: site.root.to_string_lossy().into(),
                    is_elsewhere: !site.is_own(),
                    removed: site.disk().is_none(),
                    branch: survey.differences.branch.clone(),
                });
            }
        }
        all.retain(|it| !it.files.is_empty());
        // It may be a mistyped command.
        let is_unknown = |path: &&String| self.engine.backend().disk.stat(path).is_none();
        match choice.paths.iter().find(is_unknown).filter(|_| all.is_empty()) {
            Some(path) => {
                Err(Refusal::new(Reason::NotFound, format!("There is no file or folder {path}.")))
            }
            None => Ok(all),
        }
    }
}
