//! Getting shared files out of the way of a merge or a rebase.
//!
//! Git refuses to start beside a changed file, and stops where two commits of one clash. The shared
//! text has all checkouts' changes, so it settles such a clash.

use std::fs;
use std::io;
use std::path::PathBuf;

use super::{Checkout, Fault};

const DRIVER: &str = "merge.writefence.driver";
const TEXTS: &str = "writefence-shared";
const ATTRIBUTE: &str = " merge=writefence";
/// Git runs it at the top of the working tree. It knows `%P` only as a whole word.
const COMMAND: &str =
    r#"git merge-file -q %A %O %B || cp "$(git rev-parse --git-dir)"/writefence-shared/%P %A"#;

impl Checkout {
    fn attributes(&self) -> PathBuf {
        self.repository.common.join("info/attributes")
    }

    /// Until [`Checkout::stop_settling`], a clash in one of these files ends in its text.
    pub fn settle_clashes_with(&self, texts: &[(&str, &[u8])]) -> Result<(), Fault> {
        let write = || -> io::Result<()> {
            let mut attributes = fs::read_to_string(self.attributes()).or_else(none_if_missing)?;
            for (path, text) in texts {
                let path = self.path_from_top(path);
                let file = self.repository.own.join(TEXTS).join(&path);
                file.parent().map(fs::create_dir_all).transpose()?;
                fs::write(file, text)?;
                let escaped =
                    |c| if "*?[\\".contains(c) { format!("\\{c}") } else { String::from(c) };
                let pattern = format!("/{}", path.chars().map(escaped).collect::<String>());
                let line = format!(
                    "\"{}\"{ATTRIBUTE}\n",
                    pattern.replace('\\', "\\\\").replace('"', "\\\"")
                );
                if !attributes.contains(&line) {
                    attributes.insert_str(0, &line);
                }
            }
            fs::create_dir_all(self.repository.common.join("info"))?;
            fs::write(self.attributes(), attributes)
        };
        write().map_err(|error| Fault::NotRun(error.kind()))?;
        self.word(&["config", "--local", DRIVER, COMMAND]).map(drop)
    }

    pub fn stop_settling(&self) {
        _ = fs::remove_dir_all(self.repository.own.join(TEXTS));
        // All worktrees have the rest in common.
        let linked =
            fs::read_dir(self.repository.common.join("worktrees")).into_iter().flatten().flatten();
        let mut all = linked.map(|it| it.path()).chain([self.repository.common.clone()]);
        let attributes = fs::read_to_string(self.attributes()).unwrap_or_default();
        if all.any(|folder| folder.join(TEXTS).exists()) || !attributes.contains(ATTRIBUTE) {
            return;
        }
        let rest =
            attributes.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(ATTRIBUTE));
        _ = match rest.collect::<String>() {
            rest if rest.is_empty() => fs::remove_file(self.attributes()),
            rest => fs::write(self.attributes(), rest),
        };
        _ = self.word(&[
            "config",
            "--local",
            "--remove-section",
            DRIVER.trim_end_matches(".driver"),
        ]);
    }
}

fn none_if_missing(error: io::Error) -> io::Result<String> {
    if error.kind() == io::ErrorKind::NotFound { Ok(String::new()) } else { Err(error) }
}
