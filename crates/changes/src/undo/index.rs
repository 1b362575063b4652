//! Taking undone work out of git's index too, where the next commit would find it.

use std::collections::BTreeMap;

use backend::git::Difference;
use engine::Access;
use engine::api::Result;
use protocol::Key;

use super::extent::Taken;
use crate::Changes;
use crate::base::Bases;
use crate::commit::Sources;
use crate::file_work::{Depth, FileWork};
use crate::site::Site;
use crate::survey::{Tip, objects_of};

impl Changes<'_> {
    /// Of the files in which some of the taken steps are staged.
    pub(super) fn index_without(&self, site: &Site, taken: &Taken) -> Result<Sources> {
        let Some(git) = site.git.as_ref().filter(|it| it.repository.unfinished_command().is_none())
        else {
            return Ok(Sources::new());
        };
        let steps = taken.files.iter().flat_map(|file| {
            (0..file.steps.len())
                .filter(|step| taken.has(file, *step))
                .map(|step| &file.steps[step])
        });
        let steps: Vec<_> = steps.map(|it| (&it.key, it.version, it.at)).collect();
        let mut staged: BTreeMap<String, Difference> = git.staged()?;
        staged.retain(|path, _| taken.files.iter().any(|file| file.paths().any(|it| it == path)));
        let bases = Bases::fetch(Some(git), objects_of(&staged, |it| &it.head))?;
        let tips = Bases::fetch(Some(git), objects_of(&staged, |it| &it.index))?;
        let mut files = self.examine(site, &staged, (&bases, Tip::Git(&tips)), Depth::Steps)?;
        let is_taken = |file: &FileWork, step: usize| {
            let link = &file.steps[step];
            step > 0 && steps.contains(&(&link.key, link.version, link.at))
        };
        files.retain(|file| file.shares.keys().any(|step| is_taken(file, *step)));
        let mut sources: Sources = files.iter().map(|file| (file.path().into(), None)).collect();
        sources.extend(self.sources(&bases, files.iter(), |file, step| !is_taken(file, step))?);
        Ok(BTreeMap::from_iter(sources).into_iter().collect())
    }

    /// The files are written already, so this returns the paths for which it failed.
    pub(super) fn unstage(&self, site: &Site, sources: Sources) -> Vec<String> {
        let paths: Vec<String> = sources.iter().map(|(path, _)| path.clone()).collect();
        // Git's filters are programs.
        let stage = || {
            self.engine
                .check_access(Key::ROOT_PATH, Access::Run)
                .and_then(|()| site.git()?.stage(sources))
        };
        if paths.is_empty() || stage().is_ok() { Vec::new() } else { paths }
    }
}
