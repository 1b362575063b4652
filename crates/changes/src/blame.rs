//! Who wrote each line of a file, and whose work going back to an old version would drop.

use std::collections::BTreeMap;
use std::path::Path;

use backend::git::Difference;
use engine::api::{Reason, Refusal, Result};
use engine::{ops, timestamp};
use merge::authorship::Means;
use protocol::{Agent, Version};

use crate::Changes;
use crate::api::BlamedLine;
use crate::base::Bases;
use crate::chain::MOST_LINKS;
use crate::file_work::{Depth, FileWork};
use crate::survey::{Examiner, Tip};

impl Changes<'_> {
    pub fn blame(&self, path: &Path) -> Result<Vec<BlamedLine>> {
        let (site, path) = (self.own_site()?, self.engine.resolve(path)?);
        let named = [path.clone()];
        let files = match site.git {
            Some(_) => self.survey(&site, (&named, &named), Depth::All)?.files,
            None => {
                let sides = (&Bases::fetch(None, BTreeMap::new())?, Tip::Disk);
                self.examine(
                    &site,
                    &[(path.clone(), Difference::default())].into(),
                    sides,
                    Depth::All,
                )?
            }
        };
        let file = files.iter().find(|file| file.path() == path && file.newest().content.exists());
        let file = file.ok_or_else(|| {
            Refusal::new(Reason::InvalidPath, format!("{path} is no file.")).at(&path)
        })?;
        if file.is_opaque {
            return Err(ops::not_text(&path, &[]));
        }
        let blamed = |(line, (text, step, committed)): (usize, (&str, usize, bool))| {
            let link = &file.steps[step];
            let is_gits = committed && (step == 0 || link.maker.means == Means::Transport);
            let recorded = Some(link).filter(|it| !is_gits && it.version != Version(0));
            BlamedLine {
                line,
                text: text.into(),
                agent: (!is_gits).then(|| link.maker.agent.to_string()),
                version: recorded.map(|it| it.version.0),
                time: recorded.map(|it| timestamp(it.at)),
                committed,
                uncertain: !is_gits && link.maker.is_uncertain,
            }
        };
        Ok((1..).zip(file.work.lines()).map(blamed).collect())
    }

    /// Those whose work the file has now, and did not have in `version`.
    pub fn authors_since(&self, path: &Path, version: u64) -> Result<Vec<Agent>> {
        let (site, path) = (self.own_site()?, self.engine.resolve(path)?);
        let bases = Bases::fetch(None, BTreeMap::new())?;
        self.recall(|txn| {
            let examiner = Examiner::new(self, Some(txn), &site, (&bases, Tip::Disk));
            let mut chain = examiner.chain(&path)?;
            let start = chain
                .find(MOST_LINKS, |it| it.version == Version(version) && it.key.path == path)?;
            let start = start.unwrap_or(chain.links.len() - 1);
            Ok(FileWork::since(&mut chain, start)?.authors().into_iter().collect())
        })
    }
}
