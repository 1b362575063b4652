//! Every version of every file.
//!
//! A body is either a keyframe or a difference from the last keyframe, so any version is two
//! steps away. A new keyframe starts once the differences together outweigh the last one.

mod credit;
mod delta;
mod modes;

pub use credit::Credit;
pub use modes::{Chmod, is_executable, record_chmod, with_executable};

use std::collections::BTreeSet;
use std::sync::Arc;

use protocol::{
    Agent, Artifact, Bytes, Content, Key, ShortHash, Time, Transition, Version, as_bytes,
};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::api::{Reason, Refusal};
use crate::store::{RowKey, Rows, Tag, damaged, number_at};
use crate::traits::Order;
use crate::{Attempt, Fault, FaultKind, Stop, Txn};

/// How many versions back a search by author or content goes.
pub const VERSIONS_LOOKED_UP: usize = 64;
/// What a keyframe is taken to weigh at least, so that tiny files do not start one each time.
const LEAST_KEYFRAME_BYTES: usize = 4096;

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
    /// What has become of `mode` since, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chmods: Vec<Chmod>,
    /// The file is new under this name, and was that version of another before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<(SmolStr, Version)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undo: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Keyframe {
    version: Version,
    size: usize,
    /// The bytes that differences may still take up before the next keyframe.
    #[serde(rename = "credit")]
    allowance: usize,
}

impl Revision {
    pub fn last_mode(&self) -> Option<u32> {
        self.chmods.last().map(|it| it.mode).or(self.mode)
    }

    /// The bodies that this revision, which is `version`, is read from.
    pub fn bodies(&self, version: Version) -> impl Iterator<Item = Version> + use<> {
        self.keyframe.map(|frame| frame.version).into_iter().chain([version])
    }
}

pub fn revision_row(key: &Key, version: Version) -> RowKey {
    Tag::Revision.row().number(key.id()).number(version.0)
}

pub fn body_row(key: &Key, version: Version) -> RowKey {
    Tag::Body.row().number(key.id()).number(version.0)
}

/// Adds a version, with the next commit. Of one without `bytes` only the hash is kept.
pub(crate) fn add(
    rows: &mut Rows,
    key: &Key,
    (Artifact { version, content, author }, at): (Artifact, Time),
    bytes: Option<&[u8]>,
    mode: Option<u32>,
) -> Attempt<()> {
    let before: Option<Revision> =
        rows.get(&revision_row(key, Version(version.0.saturating_sub(1))))?;
    let mut keyframe = before.and_then(|before| before.keyframe);
    if let Some(bytes) = bytes {
        let (packed, frame) = pack(rows, key, version, bytes, keyframe)?;
        rows.put_bytes(body_row(key, version), packed);
        keyframe = Some(frame);
    }
    let (size, withheld) = (bytes.map_or(0, <[u8]>::len), content.exists() && bytes.is_none());
    let (credit, chmods, renamed_from, is_undo) = Default::default();
    let revision = Revision {
        content,
        author,
        at,
        mode,
        size,
        keyframe,
        withheld,
        credit,
        chmods,
        renamed_from,
        is_undo,
    };
    rows.put(revision_row(key, version), &revision);
    Ok(())
}

pub fn amend(
    txn: &mut Txn<'_>,
    key: &Key,
    version: Version,
    change: impl FnOnce(&mut Revision),
) -> Attempt<()> {
    if let Some(mut revision) = txn.history().revision(key, version)? {
        change(&mut revision);
        txn.rows_mut().put(revision_row(key, version), &revision);
    }
    Ok(())
}

/// Packs the versions after `last` anew where they need a keyframe up to it, and removes those.
pub(crate) fn detach_after(txn: &mut Txn<'_>, key: &Key, last: Version) -> Attempt<()> {
    let newest = txn.state().artifact(key).version;
    let (mut keyframe, mut freed) = (None, BTreeSet::new());
    for (version, mut revision) in
        txn.history().revisions(key, newest, usize::MAX)?.into_iter().rev()
    {
        let Some(old) = revision.keyframe.filter(|it| it.version <= last && last < version) else {
            continue;
        };
        if let Some(bytes) = txn.history().bytes_of(key, version)?.flatten() {
            let (packed, frame) = pack(txn.rows(), key, version, &bytes, keyframe)?;
            txn.rows_mut().put_bytes(body_row(key, version), packed);
            keyframe = Some(frame);
        }
        revision.keyframe = keyframe;
        txn.rows_mut().put(revision_row(key, version), &revision);
        freed.insert(old.version);
    }
    freed.into_iter().for_each(|version| txn.rows_mut().delete(body_row(key, version)));
    Ok(())
}

fn pack(
    rows: &Rows,
    key: &Key,
    version: Version,
    bytes: &[u8],
    last: Option<Keyframe>,
) -> Attempt<(Vec<u8>, Keyframe)> {
    if let Some(last) = last
        && let Some(earlier) = unpack(rows, key, last.version, &[], last.size)?
        && let Some(packed) = delta::pack(bytes, &earlier)
        && let Some(allowance) = last.allowance.checked_sub(packed.len())
    {
        return Ok((packed, Keyframe { allowance, ..last }));
    }
    let packed = delta::pack(bytes, &[])
        .ok_or_else(|| Fault::new(FaultKind::Io, "There is no memory to compress with."))?;
    let allowance = packed.len().max(LEAST_KEYFRAME_BYTES);
    Ok((packed, Keyframe { version, size: bytes.len(), allowance }))
}

fn unpack(
    rows: &Rows,
    key: &Key,
    version: Version,
    against: &[u8],
    size: usize,
) -> Attempt<Option<Vec<u8>>> {
    let packed = rows.bytes(&body_row(key, version))?;
    Ok(packed.and_then(|packed| delta::unpack(&packed, against, size)))
}

/// The keyframe that was unpacked last, which the next version most likely needs too.
#[derive(Default)]
pub struct Keyframes(Option<(RowKey, Arc<Vec<u8>>)>);

/// The history as one transaction sees it.
#[derive(Clone, Copy)]
pub struct History<'t> {
    rows: &'t Rows,
    protocol: &'t Transition,
}

impl<'t> History<'t> {
    pub(crate) fn new(rows: &'t Rows, protocol: &'t Transition) -> Self {
        Self { rows, protocol }
    }

    pub fn has_held(&self, key: &Key, content: Content) -> Attempt<bool> {
        Ok(self.last_version_with(key, content)?.is_some())
    }

    pub fn revision(&self, key: &Key, version: Version) -> Attempt<Option<Revision>> {
        self.rows.get(&revision_row(key, version))
    }

    /// A version that the history does not hold counts as an absence.
    pub fn content(&self, key: &Key, version: Version) -> Attempt<Content> {
        Ok(self.revision(key, version)?.map(|it| it.content).unwrap_or_default())
    }

    /// Whether only the hash of `version` is kept.
    pub fn is_withheld_at(&self, key: &Key, version: Version) -> Attempt<bool> {
        Ok(self.revision(key, version)?.is_some_and(|revision| revision.withheld))
    }

    pub fn is_withheld(&self, key: &Key) -> Attempt<bool> {
        self.is_withheld_at(key, self.protocol.state.artifact(key).version)
    }

    /// The newest of the recent versions that held `content`.
    pub fn last_version_with(&self, key: &Key, content: Content) -> Attempt<Option<Version>> {
        let newest = self.protocol.state.artifact(key).version;
        for version in (1..=newest.0).rev().take(VERSIONS_LOOKED_UP).map(Version) {
            if self.revision(key, version)?.is_some_and(|it| it.content == content) {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// The bytes of `version`, or `None` if the history does not hold it.
    pub fn bytes_of(&self, key: &Key, version: Version) -> Attempt<Option<Bytes>> {
        if version == Version(0) {
            return Ok(Some(None));
        }
        let revision = self.revision(key, version)?;
        revision
            .map_or(Ok(None), |it| self.bytes_in(key, (version, &it), &mut Keyframes::default()))
    }

    /// The same for a revision that has been read already.
    pub fn bytes_in(
        &self,
        key: &Key,
        (version, revision): (Version, &Revision),
        Keyframes(last): &mut Keyframes,
    ) -> Attempt<Option<Bytes>> {
        if revision.withheld {
            return Ok(None);
        }
        let mut bytes = None;
        if let Some(frame) = revision.keyframe.filter(|_| revision.content.exists()) {
            let row = body_row(key, frame.version);
            if last.as_ref().is_none_or(|(known, _)| *known != row) {
                *last = unpack(self.rows, key, frame.version, &[], frame.size)?
                    .map(|it| (row, it.into()));
            }
            bytes = match last {
                Some((_, earlier)) if frame.version != version => {
                    unpack(self.rows, key, version, earlier, revision.size)?.map(Arc::new)
                }
                _ => last.as_ref().map(|(_, keyframe)| keyframe.clone()),
            };
        }
        if Content::of(as_bytes(&bytes)) != revision.content {
            return Err(damaged(format!("version {} of {} fails its hash", version.0, key.path)));
        }
        Ok(Some(bytes))
    }

    /// Up to `most` of the saved revisions from `newest` back.
    pub fn revisions(
        &self,
        key: &Key,
        newest: Version,
        most: usize,
    ) -> Attempt<Vec<(Version, Revision)>> {
        let (from, to) = (revision_row(key, Version(0)), revision_row(key, newest).end());
        let rows = self.rows.scan(&from, &to, Order::Descending, most)?;
        let version = |row: &[u8]| Version(number_at(row, from.0.len() - size_of::<u64>()));
        rows.iter().map(|(row, it)| Ok((version(row), self.rows.decode(it)?))).collect()
    }

    /// The bytes that a view or a staged file names, if the history still holds them.
    pub fn bytes_with_hash(
        &self,
        key: &Key,
        version: Version,
        hash: ShortHash,
    ) -> Attempt<Option<Bytes>> {
        if hash == Content::ABSENT.short_hash() {
            return Ok(Some(None));
        }
        let named =
            self.revision(key, version)?.is_some_and(|kept| kept.content.short_hash() == hash);
        if named { self.bytes_of(key, version) } else { Ok(None) }
    }

    /// The same as [`History::bytes_of`], for a version that the caller asked for.
    pub fn old_version(&self, key: &Key, version: Version) -> Attempt<Bytes> {
        self.bytes_of(key, version)?.ok_or_else(|| {
            let current = self.protocol.state.artifact(key).version;
            let why = if version > current { "does not exist yet" } else { "is not kept" };
            let detail = format!("Version {} of {} {why}.", version.0, key.path);
            let mut refusal = Refusal::new(Reason::VersionGone, detail).at(&key.path);
            refusal.facts.current_version = Some(current.0);
            refusal.into()
        })
    }

    /// Who made the versions after `since` and up to `until`, each once, oldest first.
    pub fn authors(&self, key: &Key, since: Version, until: Version) -> Attempt<Vec<Agent>> {
        let (from, to) = (revision_row(key, since).end(), revision_row(key, until).end());
        let mut rows = self.rows.scan(&from, &to, Order::Descending, VERSIONS_LOOKED_UP)?;
        rows.reverse();
        let saved = rows.iter().map(|(_, row)| Ok(self.rows.decode::<Revision>(row)?.author));
        let unsaved = self.protocol.events.iter().filter(|event| {
            event.key == *key && event.version.is_some_and(|made| since < made && made <= until)
        });
        let mut authors = Vec::new();
        for author in saved.chain(unsaved.map(|event| Ok::<_, Stop>(event.agent.clone()))) {
            let author = author?;
            if !authors.contains(&author) {
                authors.push(author);
            }
        }
        Ok(authors)
    }

    /// Who has changed the file since `since`, by name.
    pub fn changed_by(&self, key: &Key, since: Version) -> Attempt<Vec<String>> {
        let authors = self.authors(key, since, self.protocol.state.artifact(key).version)?;
        Ok(authors.iter().map(Agent::to_string).collect())
    }
}
