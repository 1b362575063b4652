//! `hook git`: keeps a commit from taking in what another agent is still working on.

use std::path::PathBuf;
use std::process::{Command, ExitCode};

use backend::os;
use engine::api::{Held, Reason, Refusal, Result};
use engine::explain::holder_in_words;
use engine::{Identity, quoting};
use hooks::handler::claims_of_others;

use super::output::Output;
use super::settings::Settings;
use crate::config::Config;

const CLAIMS_SHOWN: usize = 20;
const PURPOSE_CHARS: usize = 200;

pub fn run(settings: &Settings) -> ExitCode {
    let say = |line: &str| Output { json: false }.aside(&quoting::sentence(line));
    match claims_on_staged_files(settings) {
        Ok(claims) if claims.is_empty() => ExitCode::SUCCESS,
        Ok(claims) => {
            say("writefence: this commit has files that another agent has claimed.");
            for Held { path, holder, .. } in claims.iter().take(CLAIMS_SHOWN) {
                say(&format!("  {path} is {}", holder_in_words(holder, PURPOSE_CHARS)));
            }
            say("Leave them out with `git restore --staged PATH`, or wait for the claim to end.");
            ExitCode::FAILURE
        }
        Err(fault) => {
            say(&format!("writefence did not check this commit. {}", fault.detail));
            let closed = settings.root().is_ok_and(|root| Config::fails_closed(&root));
            if closed { ExitCode::FAILURE } else { ExitCode::SUCCESS }
        }
    }
}

/// Git runs its hooks at the top of the working tree, from where it also lists paths.
fn claims_on_staged_files(settings: &Settings) -> Result<Vec<Held>> {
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
    claims_of_others(&settings.open_in_shell(Identity::passing)?, &staged, &config.for_hooks())
}
