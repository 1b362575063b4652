//! Finding a workspace's root, and reading its `writefence.toml`.

use std::path::{Path, PathBuf};
use std::{fs, io, io::Read};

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
}

impl Default for Config {
    fn default() -> Self {
        Self { keep_days: 30, keep_versions: 20 }
    }
}

impl Config {
    pub fn load(root: &Path) -> Result<Self> {
        let path = root.join(CONFIG_FILE);
        match fs::metadata(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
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
        Self::parse(&bytes)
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

/// The nearest folder at or above `start` that marks a root, or else `start`.
pub fn find_root(start: &Path) -> PathBuf {
    let marks_root = |folder: &&Path| {
        [CONFIG_FILE, STATE_FOLDER, ".git"].iter().any(|mark| folder.join(mark).exists())
    };
    start.ancestors().find(marks_root).unwrap_or(start).into()
}

pub fn canonical_root(root: &Path) -> Result<PathBuf> {
    let invalid =
        |why: String| Refusal::new(Reason::InvalidPath, format!("The root {root:?} {why}."));
    let real =
        fs::canonicalize(root).map_err(|error| invalid(format!("cannot be opened: {error}")))?;
    if real.is_dir() { Ok(real) } else { Err(invalid("is not a folder".into())) }
}
