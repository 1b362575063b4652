//! Tells from the arguments of git what it does to the working tree.

use std::path::{Path, PathBuf};

use super::options::Options;
use crate::shell::discards::{Ignored, Loss};
use crate::shell::walk::Shell;
use crate::shell::{is_among, is_known};

/// They leave the working tree alone.
const HARMLESS: &str = "status diff log show add branch tag rev-parse rev-list ls-files ls-tree
    ls-remote cat-file blame grep describe shortlog reflog remote fetch config merge-base show-ref
    for-each-ref symbolic-ref name-rev check-ignore diff-tree diff-index help version";

/// They may run the repository's hooks, but put nothing of git's into the working tree.
const KEEP_THE_TREE: &str = "commit push gc init clone worktree notes prune repack maintenance";

impl Shell {
    pub(super) fn git(&mut self, args: &[String]) {
        let global = Options::parse_leading(args, "-C -c --git-dir --work-tree --namespace");
        let Some((verb, args)) = global.operands.split_first() else { return };
        let outer_cwd = self.scope.cwd.clone();
        for folder in global.values("-C") {
            self.scope.cwd = self.path(folder);
        }
        if global.has("--git-dir --work-tree") {
            self.scope.cwd = None;
        }
        if !Options::parse(args, "-m -e").has("--help -h") {
            self.git_steps(verb, args);
            self.git_verb(verb, args);
        }
        self.scope.cwd = outer_cwd;
    }

    fn git_verb(&mut self, verb: &str, args: &[String]) {
        let valued = match verb {
            "checkout" | "switch" => "-b -B -c -C --orphan",
            "restore" => "-s --source",
            "stash" => "-m --message",
            "clean" => "-e --exclude",
            "commit" => "-m -F -C -c --message --file --author --date --fixup",
            _ => "",
        };
        let options = Options::parse(args, valued);
        let first = options.operands.first().map_or("", String::as_str);
        if is_among(verb, "add commit") {
            self.check_in(verb, &options);
        }
        match verb {
            _ if is_among(verb, HARMLESS) => self.effects.opaque |= options.has("--output"),
            "rm" | "mv" | "clean" if options.has("-n --dry-run") => {}
            "stash" | "worktree" if is_among(first, "list show") => {}
            "restore" if options.has("-S --staged") && !options.has("-W --worktree") => {}
            "reset" if !options.has("--hard --merge --keep") => {}
            "rm" if options.has("--cached") => {}
            "worktree" if first == "remove" && options.has("-f --force") => {
                self.effects.opaque = true;
                self.remove(&[&["-r".to_owned()], &options.operands[1..]].concat());
            }
            "rm" => {
                // Git expands these itself.
                self.effects.opaque |= args.iter().any(|arg| arg.contains(['*', '?', ':']));
                self.remove(args);
            }
            "mv" if options.has("-f --force") => self.transfer("mv", args),
            "mv" => self.transfer("mv", &[&["-n".to_owned()], args].concat()),
            _ => {
                self.effects.opaque = true;
                self.effects.merges_in |= is_among(verb, "pull merge rebase cherry-pick am");
                self.effects.checks_out |= !is_among(verb, KEEP_THE_TREE);
                if !self.repository.unforeseeable
                    && !options.has("-p -i --patch --pathspec-from-file")
                {
                    self.git_discard(verb, &options);
                    let fault = self.repository.queries.fault.take();
                    self.effects.doubt =
                        self.effects.doubt.take().or(fault.map(|it| it.to_string()));
                }
            }
        }
    }

    fn check_in(&mut self, verb: &str, options: &Options) {
        self.effects.checks_in = true;
        // What cannot be told may be anything. A needless denial is worse than a saved loss.
        let path = |word: &String| {
            self.path(word).filter(|_| !word.contains(['*', ':'])).unwrap_or("/".into())
        };
        let mut paths: Vec<PathBuf> = options.operands.iter().map(path).collect();
        let repository = &mut self.repository;
        if verb == "add" {
            repository.stages_tracked |= options.has("-u --update");
            paths.extend((paths.is_empty() && options.has("-A --all")).then(|| "/".into()));
        } else if paths.is_empty() {
            repository.commits_index = true;
            repository.commits_tracked |= options.has("-a --all") || repository.stages_tracked;
            repository.committed.clone_from(&repository.staged);
        } else {
            repository.committed.extend(paths.clone());
        }
        repository.staged.extend(paths);
    }

    fn git_discard(&mut self, verb: &str, options: &Options) -> Option<()> {
        let forced = options.has("-f --force --discard-changes");
        let operands = &options.operands[..];
        let (losses, paths) = match verb {
            "checkout" => self.checkout(options, forced)?,
            "restore" if operands.is_empty() => return None,
            "restore" if options.has("-s --source -S --staged") => (vec![Loss::Any], operands),
            "restore" => (vec![Loss::Unstaged], operands),
            "reset" if options.has("--hard") => (vec![Loss::Any], &[][..]),
            "switch" if forced => (vec![Loss::Any], &[][..]),
            "stash" => stash(options)?,
            "clean" if forced => (clean(options), operands),
            _ => return None,
        };
        let known: Vec<_> = paths.iter().filter(|path| is_known(path)).cloned().collect();
        // No paths would mean all of them.
        (paths.is_empty() || !known.is_empty()).then_some(())?;
        for loss in losses {
            let Some((loss, spared)) = self.repository.after_checking_in(loss) else { continue };
            let spared = spared.to_vec();
            // `git add` does not take what git ignores.
            let (loss, ignored) =
                if spared.is_empty() { (Some(loss), None) } else { loss.split_off_ignored() };
            loss.iter().try_for_each(|loss| self.discard_all(loss, &known, &spared))?;
            ignored.iter().try_for_each(|loss| self.discard_all(loss, &known, &[]))?;
        }
        Some(())
    }

    fn discard_all(&mut self, loss: &Loss, paths: &[String], spared: &[PathBuf]) -> Option<()> {
        let is_spared = |path: &Path| spared.iter().any(|it| path.starts_with(it));
        let lost = self.repository.queries.lost(self.scope.cwd.as_ref()?, loss, paths)?;
        lost.iter()
            .filter(|it| !is_spared(it))
            .for_each(|it| self.ledger.discard(it, loss.source()));
        Some(())
    }

    fn checkout<'a>(
        &mut self,
        options: &'a Options,
        forced: bool,
    ) -> Option<(Vec<Loss>, &'a [String])> {
        let operands = &options.operands[..];
        let revisions = match (options.before_dashes, operands.first()) {
            (Some(count), _) => count,
            (_, None) => 0,
            _ if options.has("-b -B -t --orphan --track --detach") => operands.len(),
            (_, Some(first)) => {
                let cwd = self.scope.cwd.as_ref()?;
                // A branch that is only on a remote so far is no revision, and no file either.
                let is_branch = forced && operands.len() == 1 && !cwd.join(first).exists();
                usize::from(is_branch || self.repository.queries.is_revision(cwd, first)?)
            }
        };
        match operands.get(revisions..)? {
            [] => forced.then(|| (vec![Loss::Any], &[][..])),
            paths if revisions == 0 => Some((vec![Loss::Unstaged], paths)),
            paths => Some((vec![Loss::AnyButAdded], paths)),
        }
    }
}

fn stash(options: &Options) -> Option<(Vec<Loss>, &[String])> {
    let paths = match options.operands.split_first() {
        _ if options.before_dashes == Some(0) => &options.operands[..],
        Some((verb, paths)) if verb == "push" => paths,
        Some((verb, _)) if verb != "save" => return None,
        _ => &[],
    };
    let unstaged_only = options.has("-k --keep-index");
    let tracked = if unstaged_only { Loss::Unstaged } else { Loss::Any };
    let mut losses = vec![if options.has("-S --staged") { Loss::Staged } else { tracked }];
    // It takes them from the whole tree, wherever it is run.
    let untracked = |ignored| Loss::Untracked {
        ignored,
        folders: true,
        repositories: false,
        path_from_top: true,
        spared: Vec::new(),
    };
    if options.has("-a --all") {
        losses.push(untracked(Ignored::Also));
    } else if options.has("-u --include-untracked") {
        losses.push(untracked(Ignored::No));
    }
    Some((losses, paths))
}

fn clean(options: &Options) -> Vec<Loss> {
    let spared: Vec<String> = options.values("-e --exclude").into_iter().map(Into::into).collect();
    let folders = options.has("-d") || !options.operands.is_empty();
    let untracked = |ignored| Loss::Untracked {
        ignored,
        folders,
        repositories: options.values("-f --force").len() > 1,
        path_from_top: false,
        spared: spared.clone(),
    };
    if options.has("-X") {
        // To `git clean -X`, a pattern names more files to remove, as it does to `git ls-files`.
        vec![untracked(Ignored::Only)]
    } else if options.has("-x") {
        vec![untracked(Ignored::Also)]
    } else {
        vec![untracked(Ignored::No)]
    }
}
