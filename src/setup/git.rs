//! The marked block in git's pre-commit hook that runs `writefence hook git`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use backend::os::is_executable;
use engine::api::{Refusal, Result};

use super::flawed;
use super::plan::Plan;
use super::program::{Program, shell_quoted};

const BEGIN: &str = "# >>> writefence: refuse to commit files that another agent has claimed\n";
const END: &str = "# <<< writefence\n";
const NEW_SCRIPT: &str = "#!/bin/sh\n";
const SHELLS: &[&str] = &["sh", "bash", "dash", "ash", "ksh", "zsh"];

/// Returns what the user has to do, if the hook cannot be edited.
pub fn add(plan: &mut Plan, program: &Program) -> Result<Option<String>> {
    let no_repository = || Refusal::argument("--git needs git, and a git repository.");
    let top = ask_git(plan.root(), &["--show-toplevel"]).ok_or_else(no_repository)?;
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
    let old = plan.read(&name)?;
    // Making it executable would switch on a hook that the user has switched off.
    if old.is_some() && !is_executable(&plan.root().join(&name)) {
        return by_hand("is not executable, so git skips it", "");
    }
    let script = String::from_utf8(old.unwrap_or_else(|| NEW_SCRIPT.into())).ok();
    let Some(script) = script.filter(|script| is_shell(script)) else {
        return by_hand("is not a shell script", "");
    };
    // At the top, it runs even if the script ends in `exec` or `exit`.
    let (above, below) = around_block(&name, &script)?.unwrap_or_else(|| split_shebang(&script));
    let line_end = if above.is_empty() || above.ends_with('\n') { "" } else { "\n" };
    plan.write_script(&name, [above, line_end, &block(program), below].concat().into())?;
    Ok(None)
}

pub fn remove(plan: &mut Plan) -> Result<()> {
    let is_top = ask_git(plan.root(), &["--show-toplevel"]).is_some_and(|top| top == plan.root());
    let name = hook_name(plan).filter(|it| is_top && plan.may_write(it) && plan.mentions_us(it));
    let Some(name) = name else { return Ok(()) };
    let script = String::from_utf8(plan.read(&name)?.unwrap_or_default()).unwrap_or_default();
    match around_block(&name, &script)? {
        Some((NEW_SCRIPT, "")) => plan.discard(&name, NEW_SCRIPT.into()),
        Some((above, below)) => plan.write(&name, [above, below].concat().into()),
        None => Ok(()),
    }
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

fn around_block<'a>(name: &str, script: &'a str) -> Result<Option<(&'a str, &'a str)>> {
    let Some((above, rest)) = script.split_once(BEGIN) else { return Ok(None) };
    match rest.split_once(END) {
        Some((_, below)) => Ok(Some((above, below))),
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

/// Also lets the plan write in the repository's own folder, which a worktree has elsewhere.
fn hook_name(plan: &mut Plan) -> Option<String> {
    let shared = plan.root().join(ask_git(plan.root(), &["--git-common-dir"])?);
    plan.allow(shared.canonicalize().ok()?);
    let hooks = ask_git(plan.root(), &["--git-path", "hooks"])?;
    hooks.join("pre-commit").into_os_string().into_string().ok()
}

fn ask_git(root: &Path, question: &[&str]) -> Option<PathBuf> {
    let mut git = Command::new("git");
    git.arg("rev-parse").args(question).current_dir(root).stdin(Stdio::null());
    let answer = git.output().ok().filter(|answer| answer.status.success())?;
    Some(String::from_utf8(answer.stdout).ok()?.strip_suffix('\n')?.into())
}
