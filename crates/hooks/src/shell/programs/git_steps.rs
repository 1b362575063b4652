//! Tells from the arguments of git what it does to the repository.

use super::options::Options;
use crate::effects::GitCommand::{self, *};
use crate::effects::GitStep;
use crate::shell::walk::Shell;
use crate::shell::{is_among, is_known};

/// More are of no use to anyone.
const MOST_STEPS: usize = 64;
const UPSTREAM: &str = "@{upstream}";
const GOES_ON: &str = "--continue --abort --skip --quit --edit-todo --show-current-patch";

fn valued(verb: &str) -> &'static str {
    match verb {
        "commit" => {
            "-m -F -C -c -t -S? -u? --message --file --author --date --fixup --squash --template \
             --trailer --cleanup --reuse-message --reedit-message"
        }
        "checkout" | "switch" => "-b -B -c -C --create --force-create --orphan",
        "worktree" => "-b -B --reason",
        "restore" => "-s --source",
        "stash" => "-m --message",
        "branch" => "-u --set-upstream-to --contains --merged --no-merged --sort --format",
        "merge" | "pull" | "cherry-pick" | "revert" => {
            "-m -F -s -X -S? --message --strategy --strategy-option --depth"
        }
        "rebase" => "-s -X -x -S? --onto --exec --strategy --strategy-option",
        _ => "",
    }
}

/// What cannot be told may be any file.
fn pathspecs(operands: &[String]) -> Vec<String> {
    if operands.iter().all(|it| is_known(it)) { operands.into() } else { Vec::new() }
}

impl Shell {
    pub(super) fn git_steps(&mut self, verb: &str, args: &[String]) {
        let options = Options::parse(args, valued(verb));
        let commands = match verb {
            _ if options.has("--dry-run") => Vec::new(),
            "add" | "stage" | "commit" | "reset" | "restore" | "rm" => of_index(verb, &options),
            "checkout" | "switch" | "branch" => of_branches(verb, &options),
            "merge" | "pull" | "rebase" | "cherry-pick" | "revert" | "am" => {
                of_merges(verb, &options)
            }
            "apply" => vec![Apply],
            "stash" => of_stash(&options),
            "worktree" => match &options.operands[..] {
                [verb, path, ..] if verb == "add" => {
                    self.path(path).map(AddWorktree).into_iter().collect()
                }
                [verb, path, ..] if is_among(verb, "remove move") => {
                    self.path(path).map(RemoveWorktree).into_iter().collect()
                }
                _ => Vec::new(),
            },
            _ => Vec::new(),
        };
        commands.into_iter().for_each(|command| self.note_git(command));
    }

    pub(super) fn note_git(&mut self, command: GitCommand) {
        let is_wanted = !self.repository.is_elsewhere && self.effects.git.len() < MOST_STEPS;
        let cwd = self.scope.cwd.clone().filter(|_| is_wanted);
        self.effects.git.extend(cwd.map(|cwd| GitStep { cwd, command }));
    }
}

fn of_index(verb: &str, options: &Options) -> Vec<GitCommand> {
    let (operands, is_listed) = (&options.operands[..], options.has("--pathspec-from-file"));
    let names_any = !operands.is_empty() || is_listed;
    let add = |is_tracked_only| Add { pathspecs: pathspecs(operands), is_tracked_only };
    let unstage = |operands| Reset { target: None, pathspecs: pathspecs(operands), unstages: true };
    match verb {
        // The hunks are chosen one by one.
        _ if options.has("-p --patch --interactive") => Vec::new(),
        "commit" => {
            let adds = (names_any || options.has("-a --all")).then(|| add(true));
            let takes_index =
                options.has("-i --include") || !(names_any || options.has("-o --only"));
            adds.into_iter()
                .chain([Commit { takes_index, amends: options.has("--amend") }])
                .collect()
        }
        "reset" => {
            let (target, paths) =
                operands.split_at(options.before_dashes.unwrap_or(1).min(operands.len()));
            // What `--hard` does to uncommitted work is judged as a discard.
            let (target, unstages) = (target.first().cloned(), !options.has("--soft --hard"));
            vec![Reset {
                target: target.filter(|it| is_known(it)),
                pathspecs: pathspecs(paths),
                unstages,
            }]
        }
        "restore" | "rm" if names_any && options.has("-S --staged --cached") => {
            vec![unstage(operands)]
        }
        "add" | "stage" if !options.has("-n -N -i -e --intent-to-add --edit --refresh") => {
            let adds = names_any || options.has("-A --all -u --update");
            adds.then(|| add(options.has("-u --update"))).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

fn of_branches(verb: &str, options: &Options) -> Vec<GitCommand> {
    let operands = &options.operands[..];
    let reset =
        |name: &str, to: Option<&String>| ResetBranch { name: name.into(), to: to.cloned() };
    let head = "HEAD".to_owned();
    let start = |at: usize| operands.get(at).or(Some(&head));
    let mut commands = Vec::new();
    if verb == "branch" {
        if options.has("-D") || (options.has("-d --delete") && options.has("-f --force")) {
            commands.extend(
                operands.iter().filter(|_| !options.has("-r --remotes")).map(|it| reset(it, None)),
            );
        } else if options.has("-M -C") {
            commands.extend(operands.last().map(|name| reset(name, None)));
        } else if options.has("-f --force") {
            commands.extend(operands.first().map(|name| reset(name, start(1))));
        }
        return commands;
    }
    commands.extend(options.value("-B -C --force-create").map(|name| reset(name, start(0))));
    let new = options.value("-b -B -c -C --create --force-create --orphan");
    let to = match (new, operands) {
        (Some(new), _) => new,
        (None, [to]) if options.before_dashes != Some(0) && !options.has("-p --patch") => to,
        (None, []) if options.has("-d --detach") => "HEAD~0",
        _ => return commands,
    };
    let is_sure = verb == "switch" || new.is_some() || to == "-" || !is_known(to);
    commands.push(Switch { to: to.into(), is_sure });
    commands
}

fn of_merges(verb: &str, options: &Options) -> Vec<GitCommand> {
    let operands = pathspecs(&options.operands);
    let mut commands = Vec::new();
    let rebases = options.value("-r --rebase").is_some_and(|it| it != "false");
    if verb == "rebase" && !options.has(GOES_ON) {
        commands.extend(operands.get(1).map(|to| Switch { to: to.clone(), is_sure: true }));
        let upstream = operands.first().map_or(UPSTREAM, String::as_str);
        let is_forced =
            options.has("-i --interactive -f --force-rebase --onto -x --exec --root --autosquash");
        commands.push(Rebase {
            upstream: (!options.has("--root")).then(|| upstream.into()),
            is_forced,
        });
    } else if verb == "pull" && rebases {
        let upstream = if operands.len() == 2 { operands.join("/") } else { UPSTREAM.into() };
        commands.push(Rebase { upstream: Some(upstream), is_forced: true });
    }
    let revisions =
        if verb == "pull" || operands.is_empty() { vec![UPSTREAM.into()] } else { operands };
    commands.push(Merge { revisions, autostashes: options.has("--autostash") });
    commands
}

fn of_stash(options: &Options) -> Vec<GitCommand> {
    let operands = if options.before_dashes == Some(0) { &[] } else { &options.operands[..] };
    let take = |at: usize| match operands.get(at) {
        Some(entry) if !is_known(entry) => None,
        Some(entry) if entry.parse::<u16>().is_ok() => {
            Some(TakeStash { entry: Some(format!("stash@{{{entry}}}")) })
        }
        entry => Some(TakeStash { entry: entry.cloned() }),
    };
    let command = match operands.first().map_or("push", String::as_str) {
        "push" | "save" | "store" => Some(PushStash),
        "pop" | "apply" | "drop" => take(1),
        "branch" => take(2),
        "clear" => Some(ClearStash),
        _ => None,
    };
    command.into_iter().collect()
}
