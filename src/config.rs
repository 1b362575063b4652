//! Finding a workspace's root, and reading its `writefence.toml`.

use std::path::{Path, PathBuf};
use std::{fs, io, io::Read};

use globset::{GlobBuilder, GlobSet};
use serde::Deserialize;

use crate::api::{Reason, Refusal, Result};
use crate::local::STATE_FOLDER;
use crate::protocol::{Retention, Span};

pub const CONFIG_FILE: &str = "writefence.toml";
const CONFIG_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    keep_days: u32,
    keep_versions: u32,
    pub auto_claim: Globs,
    pub ignore: Globs,
    pub fail_closed: bool,
}

/// Patterns from the root. `*` stays within one name, and `dir/` is `dir/**`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Globs(GlobSet);

impl TryFrom<Vec<String>> for Globs {
    type Error = globset::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, Self::Error> {
        let globs = patterns.iter().map(|pattern| {
            let rooted = pattern.trim_start_matches("./").trim_start_matches('/');
            let below = if rooted.ends_with('/') { "**" } else { "" };
            GlobBuilder::new(&format!("{rooted}{below}")).literal_separator(true).build()
        });
        GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?).map(Self)
    }
}

impl Globs {
    /// Whether `path`, or a folder above it, matches.
    pub fn cover(&self, path: &str) -> bool {
        Path::new(path).ancestors().any(|it| !it.as_os_str().is_empty() && self.0.is_match(it))
    }
}

impl Default for Config {
    fn default() -> Self {
        let (auto_claim, ignore) = Default::default();
        Self { keep_days: 30, keep_versions: 20, auto_claim, ignore, fail_closed: false }
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Self> {
        Self::parse(&Self::bytes(root)?)
    }

    /// Judged by its line alone, so that a mistake elsewhere in the file does not turn it off.
    pub fn fails_closed(root: &Path) -> bool {
        let bytes = Self::bytes(root).unwrap_or_default();
        let text = crate::content::decode(&bytes).unwrap_or_default();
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
        let text = crate::content::decode(bytes)
            .ok_or_else(|| Refusal::argument(format!("{CONFIG_FILE} is not text.")))?;
        toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            Refusal::argument(format!("{CONFIG_FILE}, line {line}: {}", error.message()))
        })
    }

    pub fn retention(&self) -> Retention {
        let age = Span::hours(u64::from(self.keep_days) * 24);
        Retention { age, versions: self.keep_versions.into() }
    }
}

/// Whether writefence is in use with `folder` as its root.
pub fn is_workspace(folder: &Path) -> bool {
    [STATE_FOLDER, CONFIG_FILE].iter().any(|mark| folder.join(mark).exists())
}

/// The nearest folder at or above `start` that marks a root, or else `start`.
pub fn find_root(start: &Path) -> PathBuf {
    start.ancestors().find(|folder| marks_root(folder)).unwrap_or(start).into()
}

pub fn marks_root(folder: &Path) -> bool {
    is_workspace(folder) || folder.join(".git").exists()
}

pub fn canonical_root(root: &Path) -> Result<PathBuf> {
    let invalid =
        |why: String| Refusal::new(Reason::InvalidPath, format!("The root {root:?} {why}."));
    let real =
        fs::canonicalize(root).map_err(|error| invalid(format!("cannot be opened: {error}")))?;
    if real.is_dir() { Ok(real) } else { Err(invalid("is not a folder".into())) }
}
