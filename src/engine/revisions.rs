//! Every version of every file.
//!
//! A body is either a keyframe or a difference from the last keyframe, so any version is two
//! steps away. A new keyframe starts once the differences together outweigh the last one.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::delta;
use super::rows::{RowKey, Tag, damaged, id_of};
use super::{tool_hooks::Credit, txn::Txn};
use crate::api::{Reason, Refusal, Result};
use crate::protocol::{Agent, Content, Key, Mark, Time, Version};
use crate::seams::Order;

/// How many versions back a search by author or content goes.
pub const VERSIONS_LOOKED_UP: usize = 64;
/// What a keyframe is taken to weigh at least, so that tiny files do not start one each time.
const LEAST_KEYFRAME_BYTES: usize = 4096;

/// The bytes of a file, or `None` for its absence.
pub type Bytes = Option<Arc<Vec<u8>>>;

pub fn slice(bytes: &Bytes) -> Option<&[u8]> {
    bytes.as_deref().map(Vec::as_slice)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Revision {
    pub content: Content,
    pub author: Agent,
    pub at: Time,
    pub mode: Option<u32>,
    pub size: usize,
    /// An absence has no body, but passes this on.
    keyframe: Option<Keyframe>,
    /// Only its hash is kept: git ignores the file, or it is past the size limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub withheld: bool,
    /// It is its author's only by having turned up during a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credit: Option<Credit>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Keyframe {
    version: Version,
    size: usize,
    /// The bytes that differences may still take up before the next keyframe.
    credit: usize,
}

impl Revision {
    /// The bodies that this revision, which is `version`, is read from.
    pub fn bodies(&self, version: Version) -> impl Iterator<Item = Version> + use<> {
        self.keyframe.map(|frame| frame.version).into_iter().chain([version])
    }
}

pub fn revision_row(key: &Key, version: Version) -> RowKey {
    Tag::Revision.row().number(id_of(key)).number(version.0)
}

pub fn body_row(key: &Key, version: Version) -> RowKey {
    Tag::Body.row().number(id_of(key)).number(version.0)
}

impl Txn<'_> {
    pub fn revision(&self, key: &Key, version: Version) -> Result<Option<Revision>> {
        self.rows.get(&revision_row(key, version))
    }

    /// Whether only the hash of the current version is kept.
    pub fn is_withheld(&self, key: &Key) -> Result<bool> {
        let current = self.revision(key, self.turn.state.artifact(key).version)?;
        Ok(current.is_some_and(|revision| revision.withheld))
    }

    /// Keeps the version that the turn has just recorded.
    pub fn keep_current(
        &mut self,
        key: &Key,
        bytes: Option<&[u8]>,
        mode: Option<u32>,
    ) -> Result<()> {
        let artifact = self.turn.state.artifact(key).clone();
        self.keep(key, artifact.version, (artifact.content, bytes), artifact.author, mode)
    }

    pub fn keep(
        &mut self,
        key: &Key,
        version: Version,
        (content, bytes): (Content, Option<&[u8]>),
        author: Agent,
        mode: Option<u32>,
    ) -> Result<()> {
        let before = self.revision(key, Version(version.0.saturating_sub(1)))?;
        let mut keyframe = before.and_then(|before| before.keyframe);
        // An unfinished write is finished from the store, and so is another checkout's copy.
        let may_withhold =
            self.discreet && !key.is_shared() && !self.turn.state.intents.contains_key(key);
        let bytes = bytes.filter(|_| !(may_withhold && self.disk().is_ignored_by_git(&key.path)));
        let withheld = content.exists() && bytes.is_none();
        if let Some(bytes) = bytes {
            let (packed, frame) = self.pack(key, version, bytes, keyframe)?;
            self.rows.put_bytes(body_row(key, version), packed);
            keyframe = Some(frame);
        }
        let size = bytes.map_or(0, <[u8]>::len);
        let revision = Revision {
            content,
            author,
            at: self.turn.now,
            mode,
            size,
            keyframe,
            withheld,
            credit: None,
        };
        self.rows.put(revision_row(key, version), &revision);
        Ok(())
    }

    /// The newest of the recent versions that held `content`.
    pub fn last_version_with(&self, key: &Key, content: Content) -> Result<Option<Version>> {
        let newest = self.turn.state.artifact(key).version;
        for version in (1..=newest.0).rev().take(VERSIONS_LOOKED_UP).map(Version) {
            if self.revision(key, version)?.is_some_and(|it| it.content == content) {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    fn pack(
        &self,
        key: &Key,
        version: Version,
        bytes: &[u8],
        last: Option<Keyframe>,
    ) -> Result<(Vec<u8>, Keyframe)> {
        if let Some(last) = last
            && let Some(earlier) = self.unpack(key, last.version, &[], last.size)?
            && let Some(packed) = delta::pack(bytes, &earlier)
            && let Some(credit) = last.credit.checked_sub(packed.len())
        {
            return Ok((packed, Keyframe { credit, ..last }));
        }
        let packed = delta::pack(bytes, &[])
            .ok_or_else(|| Refusal::new(Reason::IoError, "There is no memory to compress with."))?;
        let credit = packed.len().max(LEAST_KEYFRAME_BYTES);
        Ok((packed, Keyframe { version, size: bytes.len(), credit }))
    }

    fn unpack(
        &self,
        key: &Key,
        version: Version,
        against: &[u8],
        size: usize,
    ) -> Result<Option<Vec<u8>>> {
        let packed = self.rows.bytes(&body_row(key, version))?;
        Ok(packed.and_then(|packed| delta::unpack(&packed, against, size)))
    }

    /// The bytes of `version`, or `None` if the history does not hold it.
    pub fn bytes_of(&self, key: &Key, version: Version) -> Result<Option<Bytes>> {
        if version == Version(0) {
            return Ok(Some(None));
        }
        let revision = self.revision(key, version)?;
        let Some(revision) = revision.filter(|it| !it.withheld) else { return Ok(None) };
        let bytes = match revision.keyframe.filter(|_| revision.content.exists()) {
            None => None,
            Some(frame) => match self.unpack(key, frame.version, &[], frame.size)? {
                Some(earlier) if frame.version != version => {
                    self.unpack(key, version, &earlier, revision.size)?
                }
                keyframe => keyframe,
            },
        };
        if Content::of(bytes.as_deref()) != revision.content {
            return Err(damaged(format!("version {} of {} fails its hash", version.0, key.path)));
        }
        Ok(Some(bytes.map(Arc::new)))
    }

    /// The bytes that a view or a staged file names, if the history still holds them.
    pub fn bytes_marked(&self, key: &Key, version: Version, mark: Mark) -> Result<Option<Bytes>> {
        if mark == Content::ABSENT.mark() {
            return Ok(Some(None));
        }
        let named = self.revision(key, version)?.is_some_and(|kept| kept.content.mark() == mark);
        if named { self.bytes_of(key, version) } else { Ok(None) }
    }

    /// The same as [`Txn::bytes_of`], for a version that the caller asked for.
    pub fn old_version(&self, key: &Key, version: Version) -> Result<Bytes> {
        self.bytes_of(key, version)?.ok_or_else(|| {
            let current = self.turn.state.artifact(key).version;
            let why = if version > current { "does not exist yet" } else { "is not kept" };
            let detail = format!("Version {} of {} {why}.", version.0, key.path);
            let mut refusal = Refusal::new(Reason::VersionGone, detail).at(&key.path);
            refusal.facts.current_version = Some(current.0);
            refusal
        })
    }

    /// Who made the versions after `since` and up to `until`, each once, oldest first.
    pub fn authors(&self, key: &Key, since: Version, until: Version) -> Result<Vec<Agent>> {
        let (from, to) = (revision_row(key, since).end(), revision_row(key, until).end());
        let mut rows = self.rows.scan(&from, &to, Order::Descending, VERSIONS_LOOKED_UP)?;
        rows.reverse();
        let saved = rows.iter().map(|(_, row)| Ok(self.rows.decode::<Revision>(row)?.author));
        let unsaved = self.turn.events.iter().filter(|event| {
            event.key == *key && event.version.is_some_and(|made| since < made && made <= until)
        });
        let mut authors = Vec::new();
        for author in saved.chain(unsaved.map(|event| Ok::<_, Refusal>(event.agent.clone()))) {
            let author = author?;
            if !authors.contains(&author) {
                authors.push(author);
            }
        }
        Ok(authors)
    }

    /// Who has changed the file since `since`, by name.
    pub fn changed_by(&self, key: &Key, since: Version) -> Result<Vec<String>> {
        let authors = self.authors(key, since, self.turn.state.artifact(key).version)?;
        Ok(authors.iter().map(Agent::to_string).collect())
    }
}
