//! How a config file names the writefence binary.

use std::env;
use std::path::PathBuf;

use backend::os::is_executable;
use engine::api::{Refusal, Result};

pub const NAME: &str = "writefence";

/// The bare name, or an absolute path.
#[derive(Clone)]
pub struct Program(String);

impl Program {
    /// The bare name if it works, since these files get committed.
    pub fn this() -> Result<Self> {
        if on_path(NAME).is_some() {
            return Ok(Self(NAME.into()));
        }
        Self::in_full()
    }

    /// The place on the PATH comes first, since an upgrade may move what that links to.
    pub fn in_full() -> Result<Self> {
        let path = on_path(NAME).map_or_else(env::current_exe, Ok);
        let path = path.map_err(|error| Refusal::io("find this program", error))?;
        path.to_str().and_then(Self::named).ok_or_else(|| {
            Refusal::argument(format!("{path:?} cannot go in a config file. Put {NAME} on PATH."))
        })
    }

    /// `None` for any other program, and for a path that depends on where or how it is run.
    pub fn named(command: &str) -> Option<Self> {
        let file_name = command.strip_prefix('/').and_then(|path| path.rsplit('/').next());
        let is_ours = command == NAME || file_name.is_some_and(|name| name.starts_with(NAME));
        is_ours.then(|| Self(command.into()))
    }

    /// The reverse of [`Self::shell_word`].
    pub fn from_shell_word(word: &str) -> Option<Self> {
        let inside = word.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let command = inside.map_or(word.into(), |inside| inside.replace(r"'\''", "'"));
        Self::named(&command).filter(|program| program.shell_word() == word)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn shell_word(&self) -> String {
        shell_quoted(&self.0)
    }

    /// The file that would run.
    pub fn locate(&self) -> Option<PathBuf> {
        let path = if self.0 == NAME { on_path(NAME)? } else { PathBuf::from(&self.0) };
        path.canonicalize().ok().filter(|path| is_executable(path))
    }

    pub fn caveat(&self) -> Option<String> {
        (self.0 != NAME).then(|| {
            format!(
                "{NAME} is not on your PATH, so the files name {}, which works on this machine \
                 only. Before you commit them, put it on PATH and run `{NAME} init` again.",
                self.0
            )
        })
    }
}

pub fn on_path(name: &str) -> Option<PathBuf> {
    // A relative entry would mean something else in the folder where a hook runs.
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(|path| is_executable(path))
}

pub fn shell_quoted(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
