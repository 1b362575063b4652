//! A workspace's settings, from its `writefence.toml`.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use backend::local::file_systems::ignores_case;
use backend::local::roots::main_worktree;
use engine::api::{Refusal, Result};
use engine::globs::Globs;
use protocol::{Retention, Span};
use serde::Deserialize;

pub const CONFIG_FILE: &str = "writefence.toml";
const CONFIG_BYTES: u64 = 1 << 20;

/// It has no `Debug`, since the store's address may have a password in it.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    keep_days: u32,
    keep_versions: u32,
    pub auto_claim: Globs,
    pub ignore: Globs,
    pub fail_closed: bool,
    pub shared: Globs,
    pub store: Option<String>,
    pub workspace: Option<String>,
    /// In a host's own folder, the memory that is all that hooks guard.
    #[serde(skip)]
    pub only: Option<hooks::hosts::memory::Only>,
}

impl Default for Config {
    fn default() -> Self {
        let (auto_claim, ignore, shared, store, workspace) = Default::default();
        Self {
            keep_days: 30,
            keep_versions: 20,
            auto_claim,
            ignore,
            fail_closed: false,
            shared,
            store,
            workspace,
            only: None,
        }
    }
}

impl Config {
    /// Its patterns ignore case where the file system does.
    pub fn load(root: &Path) -> Result<Self> {
        let mut config = Self::as_written(root)?;
        if [CONFIG_FILE, ".git"].iter().any(|name| ignores_case(root, name)) {
            for globs in [&mut config.auto_claim, &mut config.ignore, &mut config.shared] {
                *globs = std::mem::take(globs).ignoring_case();
            }
        }
        Ok(config)
    }

    /// A linked worktree takes the main one's settings if it has none, and shares what that
    /// shares: its branch may be older than the setting.
    fn as_written(root: &Path) -> Result<Self> {
        if let only @ Some(_) = hooks::hosts::memory::files_in(root) {
            return Ok(Self { only, ..Self::default() });
        }
        let bytes = Self::bytes(root)?;
        let own = Self::parse(&bytes)?;
        let Some(main) = main_worktree(root) else { return Ok(own) };
        let main = Self::parse(&Self::bytes(&main)?).map_err(|refusal| {
            Refusal::argument(format!("In {}: {}", main.display(), refusal.detail))
        })?;
        if bytes.is_empty() {
            return Ok(main);
        }
        let shared = [main.shared.patterns(), own.shared.patterns()].concat().try_into();
        let (store, workspace) = (own.store.or(main.store), own.workspace.or(main.workspace));
        Ok(Self { shared: shared.unwrap_or(own.shared), store, workspace, ..own })
    }

    pub fn for_hooks(&self) -> hooks::handler::Settings {
        let Self { auto_claim, ignore, fail_closed, only, .. } = self.clone();
        hooks::handler::Settings { auto_claim, ignore, fail_closed, only, ..Default::default() }
    }

    /// Judged by its line alone, so that a mistake elsewhere in the file does not turn it off.
    pub fn fails_closed(root: &Path) -> bool {
        let of = |root: &Path| Self::bytes(root).ok().filter(|bytes| !bytes.is_empty());
        let bytes = of(root).or_else(|| of(&main_worktree(root)?)).unwrap_or_default();
        let text = merge::decode(&bytes).unwrap_or_else(|| String::from_utf8_lossy(&bytes));
        text.lines().any(|line| Self::parse(line.as_bytes()).is_ok_and(|it| it.fail_closed))
    }

    fn bytes(root: &Path) -> Result<Vec<u8>> {
        let path = root.join(CONFIG_FILE);
        match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            Ok(file) if !file.is_file() => {
                return Err(Refusal::argument(format!("{CONFIG_FILE} is not a regular file.")));
            }
            _ => {}
        }
        let mut bytes = Vec::new();
        fs::File::open(&path)
            .and_then(|file| file.take(CONFIG_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| Refusal::io(format!("read {}", path.display()), error))?;
        if bytes.len() as u64 > CONFIG_BYTES {
            return Err(Refusal::too_large(CONFIG_FILE, CONFIG_BYTES, "bytes"));
        }
        Ok(bytes)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let text = merge::decode(bytes).ok_or_else(|| {
            Refusal::argument(format!("{CONFIG_FILE} is {}.", merge::why_not_text(bytes)))
        })?;
        let config: Self = toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Refusal::argument(format!("{CONFIG_FILE}, line {line}: {}", error.message()))
        })?;
        // It would share nothing, and nobody would notice.
        let is_void = |pattern: &&String| {
            pattern.starts_with('!') || pattern.split('/').any(|it| ["", ".", ".."].contains(&it))
        };
        match config.shared.patterns().iter().find(is_void) {
            Some(pattern) => Err(Refusal::argument(format!(
                "{CONFIG_FILE}: {pattern:?} in `shared` is no pattern of paths below the root, \
                 such as \"plan.md\" or \"memory/**\"."
            ))),
            None => Ok(config),
        }
    }

    pub fn retention(&self) -> Retention {
        let age = Span::hours(u64::from(self.keep_days) * 24);
        Retention { age, versions: self.keep_versions.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_byte_elsewhere_does_not_turn_fail_closed_off() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join(CONFIG_FILE), b"# \xc3\xa9\xff\nfail_closed = true\n").unwrap();
        assert!(Config::fails_closed(root.path()));
    }
}
