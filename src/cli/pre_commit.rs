//! `hook git`: keeps a commit from taking in what another agent is still working on.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use backend::os;
use engine::api::{Held, Reason, Refusal, Result};
use engine::explain::holder_in_words;
use engine::{Engine, Identity, quoting, variable};
use hooks::handler::{claims_of_others, swept_by_commit};
use hooks::words;

use super::output::Output;
use super::settings::Settings;
use crate::config::Config;

const CLAIMS_SHOWN: usize = 20;
const LIST_CHARS: usize = 1000;
const PURPOSE_CHARS: usize = 200;

pub fn run(settings: &Settings) -> ExitCode {
    let say = |line: &str| Output { json: false }.aside(&quoting::sentence(line));
    match objections(settings) {
        Ok(lines) if lines.is_empty() => ExitCode::SUCCESS,
        Ok(lines) => {
            lines.iter().for_each(|line| say(line));
            ExitCode::FAILURE
        }
        Err(fault) => {
            say(&format!("writefence did not check this commit. {}", fault.detail));
            let closed = settings.root().is_ok_and(|root| Config::fails_closed(&root));
            if closed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        }
    }
}

fn objections(settings: &Settings) -> Result<Vec<String>> {
    // `changes commit` takes only the lines of those who were named.
    if variable(changes::CHOSEN_AUTHORS).is_some() {
        return Ok(Vec::new());
    }
    let (engine, mut lines) = (settings.open_in_shell(Identity::passing)?, Vec::new());
    let claims = claims_on_staged_files(settings, &engine)?;
    if !claims.is_empty() {
        lines.push("writefence: this commit has files that another agent has claimed.".into());
        let held = |Held { path, holder, .. }: &Held| {
            format!("  {path} is {}", holder_in_words(holder, PURPOSE_CHARS))
        };
        lines.extend(claims.iter().take(CLAIMS_SHOWN).map(held));
        lines.push(
            "Leave them out with `git restore --staged PATH`, or wait for the claim to end.".into(),
        );
    } else if let swept @ [_, ..] = &swept_by_commit(&engine)?[..] {
        lines.push(format!(
            "writefence: this commit has {}. They are still at it.",
            words::swept(swept, LIST_CHARS)
        ));
        lines.push("To commit your own lines alone: writefence changes commit -m MESSAGE".into());
        lines.push(
            "To take theirs too, name each author with --by, or give git --no-verify.".into(),
        );
    }
    Ok(lines)
}

/// Git runs its hooks at the top of the working tree, from where it also lists paths.
fn claims_on_staged_files(settings: &Settings, engine: &Engine) -> Result<Vec<Held>> {
    let listed = Command::new("git")
        .args(["diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z"])
        .output()
        .map_err(|error| Refusal::io("run git", error))?;
    if !listed.status.success() {
        let said = String::from_utf8_lossy(&listed.stderr);
        let said = said.lines().next().unwrap_or_default();
        return Err(Refusal::new(
            Reason::IoError,
            format!("git cannot list the staged files: {said}"),
        ));
    }
    let top = super::working_directory()?;
    let names = listed.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    let staged: Vec<PathBuf> = names.map(|name| top.join(os::path_from_bytes(name))).collect();
    let config = Config::load(&settings.root()?)?;
    claims_of_others(engine, &staged, &config.for_hooks())
}
