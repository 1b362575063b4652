//! All conflicts between worktrees, and between each and the default branch.

use backend::git::{Checkout, Trial, Worktree};
use engine::api::{Reason, Refusal, Result};
use engine::{Access, Engine};

use crate::Lookout;
use crate::api::{Conflict, Side};
use crate::worktrees::{Worktrees, hunks};

const MOST_WORKTREES: usize = 128;

/// It changes nothing in git. Shared files are left out, since all worktrees have one text of those.
pub fn list(engine: &Engine) -> Result<Vec<Conflict>> {
    let git = engine.backend().tree.root().and_then(Checkout::of);
    let git = git.ok_or_else(|| Refusal::new(Reason::WrongState, "This is no git repository."))?;
    let lookout = Lookout::new(engine);
    let (worktrees, trial) = (Worktrees::of(&lookout, &git)?, Trial::new(&git)?);
    if worktrees.all.len() > MOST_WORKTREES {
        return Err(Refusal::too_large(
            "The number of worktrees",
            MOST_WORKTREES,
            "in a repository",
        ));
    }
    // Each with its last commit, and one that has all of its work.
    let mut tips: Vec<(Option<&Worktree>, &str, String)> = Vec::new();
    for worktree in &worktrees.all {
        tips.push((Some(worktree), &worktree.head, trial.snapshot(worktree)?));
    }
    let default = worktrees.default_branch();
    let is_checked_out =
        |name: &String| worktrees.all.iter().any(|it| it.branch.as_ref() == Some(name));
    tips.extend(
        default
            .filter(|(name, _)| !is_checked_out(name))
            .map(|(_, commit)| (None, &**commit, commit.clone())),
    );
    let side = |(worktree, head, _): &(Option<&Worktree>, &str, String),
                path: &str,
                with_default| match worktree {
        Some(worktree) => worktrees
            .counts(worktree, path, with_default)?
            .then(|| worktrees.side(worktree, path))
            .transpose(),
        None => {
            let (exists, branch) =
                (worktrees.text_at(head, path)?.is_some(), default.map(|(name, _)| name.clone()));
            Ok(Some(Side { worktree: None, branch, agents: Vec::new(), exists }))
        }
    };
    let is_default =
        |tip: &(Option<&Worktree>, &str, String)| tip.0.is_none_or(|it| worktrees.is_default(it));
    let mut all = Vec::new();
    for (at, one) in tips.iter().enumerate() {
        for other in &tips[at + 1..] {
            let base = worktrees.merge_base(one.1, other.1)?;
            if base.is_none_or(|base| base == one.2 || base == other.2) {
                continue;
            }
            for (path, regions) in trial.merge([&one.2, &other.2])? {
                let is_shown = !engine.shared_paths().cover(&path)
                    && engine.check_access(&path, Access::Read).is_ok();
                if is_shown
                    && let (Some(one), Some(other)) =
                        (side(one, &path, is_default(other))?, side(other, &path, is_default(one))?)
                {
                    all.push(Conflict { path, sides: [one, other], hunks: hunks(regions) });
                }
            }
        }
    }
    Ok(all)
}
