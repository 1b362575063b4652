//! The marked block in git's pre-commit hook that runs `writefence hook git`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use backend::os::is_executable;
use engine::api::{Refusal, Result};

use super::flawed;
use super::plan::Plan;
use super::program::{Program, shell_quoted};
use crate::hook::Scope;

const BEGIN: &str = "# >>> writefence: refuse to commit files that another agent has claimed\n";
pub const END: &str = "# <<< writefence\n";
const NEW_SCRIPT: &str = "#!/bin/sh\n";
/// Husky writes these again at each install. They run those in the folder above.
const HUSKYS_OWN: &str = ".husky/_";
const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "ksh", "zsh"];

/// Returns what the user has to do, if the hook cannot be edited.
pub fn add(plan: &mut Plan, program: &Program, scope: Scope) -> Result<Option<String>> {
    let no_repository = || Refusal::argument("--git needs git, and a git repository.");
    let top = ask_git(plan.root(), &["rev-parse", "--show-toplevel"]).ok_or_else(no_repository)?;
    let name = hook_name(plan).ok_or_else(no_repository)?;
    let by_hand = |why: &str, options: &str| {
        let call = format!("{} hook git{options}", program.shell_word());
        Ok(Some(format!("git: {name} {why}. Make it run `{call}`, and fail if that exits with 1.")))
    };
    if top != plan.root() {
        let below = plan.root().strip_prefix(&top).unwrap_or(plan.root()).to_string_lossy();
        let options = format!(" --root {}", shell_quoted(&below));
        return by_hand("belongs to a repository above the root", &options);
    }
    if !plan.may_write(&name) {
        return by_hand("is outside the repository", "");
    }
    if scope == Scope::Local && !is_private(plan, &name) {
        return by_hand("is one of the project's files", "");
    }
    let old = plan.read(&name)?;
    // Making it executable would switch on a hook that the user has switched off.
    if old.is_some() && !is_run(plan, &name) {
        return by_hand("is not executable, so git skips it", "");
    }
    let script = String::from_utf8(old.unwrap_or_else(|| NEW_SCRIPT.into())).ok();
    let Some(script) = script.filter(|script| is_shell(script)) else {
        return by_hand("is not a shell script", "");
    };
    // At the top, it runs even if the script ends in `exec` or `exit`.
    let (above, below) = around_block(&name, &script, BEGIN)?
        .map_or_else(|| split_shebang(&script), |[above, _, below]| (above, below));
    let line_end = if above.is_empty() || above.ends_with('\n') { "" } else { "\n" };
    plan.write_script(&name, [above, line_end, &block(program), below].concat().into())?;
    Ok(None)
}

pub fn remove(plan: &mut Plan, scope: Scope) -> Result<()> {
    let is_top = ask_git(plan.root(), &["rev-parse", "--show-toplevel"])
        .is_some_and(|top| top == plan.root());
    let name = hook_name(plan).filter(|it| is_top && plan.may_write(it) && plan.mentions_us(it));
    let name = name.filter(|it| scope != Scope::Local || is_private(plan, it));
    let Some(name) = name else { return Ok(()) };
    let script = String::from_utf8(plan.read(&name)?.unwrap_or_default()).unwrap_or_default();
    match around_block(&name, &script, BEGIN)? {
        Some([NEW_SCRIPT, _, ""]) => plan.discard(&name, NEW_SCRIPT.into()),
        Some([above, _, below]) => plan.write(&name, [above, below].concat().into()),
        None => Ok(()),
    }
}

/// `None` if the check is not set up. The error is a problem, in words for the user.
pub fn check(plan: &mut Plan) -> Option<std::result::Result<(), String>> {
    let usual = allow_repository(plan)?.join("hooks/pre-commit").to_string_lossy().into_owned();
    let (name, husky) = (hook_name(plan)?, format!("{HUSKYS_OWN}/pre-commit"));
    let mut block_in = |name: &str| {
        let script = String::from_utf8(plan.read(name).ok()??).ok()?;
        around_block(name, &script, BEGIN).ok()?.map(|[_, inside, _]| inside.to_owned())
    };
    let Some(inside) = block_in(&name) else {
        let stray = [usual, husky].into_iter().find(|it| block_in(it).is_some())?;
        return Some(Err(format!(
            "The check is in {stray}, but belongs in {name}. Run `writefence init --git`."
        )));
    };
    let word = inside.strip_prefix("if command -v ").and_then(|it| it.split_once(" >/dev/null"));
    Some(match word.and_then(|(word, _)| Program::from_shell_word(word)) {
        _ if !is_run(plan, &name) => Err(format!("{name} is not executable, so git skips it.")),
        Some(program) if program.locate().is_some() => Ok(()),
        _ => Err(format!("The program in {name} is not found. Run `writefence init --git`.")),
    })
}

/// Husky hands its scripts to the shell.
fn is_run(plan: &Plan, name: &str) -> bool {
    name.ends_with(".husky/pre-commit") || is_executable(&plan.root().join(name))
}

fn is_private(plan: &mut Plan, name: &str) -> bool {
    let real = plan.root().join(name).parent().and_then(|it| it.parent()?.canonicalize().ok());
    real.is_some() && real == allow_repository(plan)
}

/// Only status 1 stops a commit: a writefence that is missing, or too old to know the command,
/// must not. It also holds under `set -e`.
fn block(program: &Program) -> String {
    let word = program.shell_word();
    format!(
        "{BEGIN}if command -v {word} >/dev/null 2>&1; then\n  \
         {word} hook git || [ $? -ne 1 ] || exit 1\nfi\n{END}"
    )
}

/// What is above the block that starts with `begin`, inside it and below it.
pub fn around_block<'a>(name: &str, text: &'a str, begin: &str) -> Result<Option<[&'a str; 3]>> {
    let Some((above, rest)) = text.split_once(begin) else { return Ok(None) };
    match rest.split_once(END) {
        Some((inside, below)) => Ok(Some([above, inside, below])),
        None => {
            let detail = format!("this block lacks its last line, `{}`", END.trim_end());
            Err(flawed(name, above.matches('\n').count() + 1, &detail))
        }
    }
}

fn split_shebang(script: &str) -> (&str, &str) {
    let first_line = script.split_inclusive('\n').next().filter(|line| line.starts_with("#!"));
    script.split_at(first_line.map_or(0, str::len))
}

/// Git hands a text file that names no interpreter to the shell.
fn is_shell(script: &str) -> bool {
    let (shebang, _) = split_shebang(script);
    let mut programs = shebang.split_whitespace().filter_map(|word| word.rsplit(['/', '!']).next());
    !script.contains('\0') && (shebang.is_empty() || programs.any(|name| SHELLS.contains(&name)))
}

/// Lets the plan write in the repository's own folder, which a worktree has elsewhere.
pub fn allow_repository(plan: &mut Plan) -> Option<PathBuf> {
    let shared = plan.root().join(ask_git(plan.root(), &["rev-parse", "--git-common-dir"])?);
    shared.canonicalize().ok().inspect(|shared| plan.allow(shared.clone()))
}

fn hook_name(plan: &mut Plan) -> Option<String> {
    allow_repository(plan)?;
    let mut hooks = ask_git(plan.root(), &["rev-parse", "--git-path", "hooks"])?;
    hooks.ends_with(HUSKYS_OWN).then(|| hooks.pop());
    hooks.join("pre-commit").into_os_string().into_string().ok()
}

pub fn ask_git(root: &Path, question: &[&str]) -> Option<PathBuf> {
    let mut git = Command::new("git");
    git.args(question).current_dir(root).stdin(Stdio::null());
    let answer = git.output().ok().filter(|answer| answer.status.success())?;
    Some(String::from_utf8(answer.stdout).ok()?.strip_suffix('\n')?.into())
}
