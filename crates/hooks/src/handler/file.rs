//! One file as a hook finds it, and what the agent knows of it.

use engine::api::Reason;
use engine::traits::Place;
use engine::{Attempt, Txn, files, views};
use protocol::{Bytes, Content, DiskStatus, Found, Key, Knowledge, Shown, Version, View, as_bytes};

/// What a path holds. A file past the size limit has a hash but no bytes.
#[derive(Clone, Default)]
pub struct File {
    pub content: Content,
    pub bytes: Bytes,
    pub mode: Option<u32>,
}

impl File {
    pub fn of(bytes: &[u8]) -> Self {
        Self { content: Content::of(Some(bytes)), bytes: Some(bytes.to_vec().into()), mode: None }
    }

    /// Without recording it. `None` if it is no regular file.
    pub fn read(txn: &Txn<'_>, key: &Key) -> Attempt<Option<Self>> {
        match txn.disk().read(Place::File(&key.path)) {
            Ok(found) => {
                let (bytes, mode) = (Found::bytes_of(&found), found.map(|found| found.mode));
                Ok(Some(Self { content: Content::of(as_bytes(&bytes)), bytes, mode }))
            }
            Err(refusal) if refusal.reason == Reason::TooLarge => {
                Ok(Some(Self { content: txn.disk().digest(&key.path)?, bytes: None, mode: None }))
            }
            // The tool will fail by itself, and say why.
            Err(_) => Ok(None),
        }
    }

    /// The file as it is, which is then also the recorded version.
    pub fn sync(txn: &mut Txn<'_>, key: &Key) -> Attempt<Option<Self>> {
        // Hooks hold one file at a time.
        txn.budget_mut().bytes_read = 0;
        match files::refresh(txn, key) {
            Ok(found) => {
                let (bytes, mode) = (Found::bytes_of(&found), found.map(|found| found.mode));
                Ok(Some(Self { content: version_content(txn, key), bytes, mode }))
            }
            Err(stop) if stop.has_path() => {
                let Some(file) = Self::read(txn, key)? else { return Ok(None) };
                if file.bytes.is_some() {
                    return Err(stop);
                }
                if !key.is_shared() && !txn.protocol().agrees(key, file.content) {
                    txn.need_lock()?;
                    file.adopt(txn, key)?;
                }
                Ok(Some(file))
            }
            Err(stop) => Err(stop),
        }
    }

    /// Makes it the next version, as an outside edit, unless it is the recorded one.
    pub fn adopt(&self, txn: &mut Txn<'_>, key: &Key) -> Attempt<()> {
        match txn.protocol_mut().compare_disk(key, self.content) {
            DiskStatus::Adopted => txn.keep_current(key, as_bytes(&self.bytes), self.mode),
            DiskStatus::Matches | DiskStatus::Behind(_) => Ok(()),
        }
    }

    /// With LF line ends. Absence counts as empty.
    pub fn text(&self) -> Option<String> {
        if self.content.exists() {
            merge::plain(as_bytes(&self.bytes)?)
        } else {
            Some(String::new())
        }
    }

    pub fn size(&self) -> usize {
        as_bytes(&self.bytes).map_or(0, <[u8]>::len)
    }
}

pub fn diff(old: &str, new: &str, most_chars: usize) -> Option<String> {
    merge::diff(Some(old.as_bytes()), Some(new.as_bytes()), most_chars)
}

pub fn version(txn: &Txn<'_>, key: &Key) -> Version {
    txn.state().artifact(key).version
}

pub fn version_content(txn: &Txn<'_>, key: &Key) -> Content {
    txn.state().artifact(key).content
}

/// The text of a version, if the history has it. Absence counts as empty.
pub fn text_of(txn: &Txn<'_>, key: &Key, version: Version) -> Attempt<Option<String>> {
    let bytes = txn.history().bytes_of(key, version)?;
    Ok(bytes.and_then(|bytes| merge::plain(as_bytes(&bytes).unwrap_or_default())))
}

/// A view is of bytes, so it is of the recorded version if that has them. One whose own version
/// does not, since it was never saved, vouches for no version.
pub fn knowledge(txn: &mut Txn<'_>, key: &Key) -> Attempt<Knowledge> {
    txn.load_path(key)?;
    let seen = txn.views_mut().of(key);
    let (last, had_whole) = (seen.last, seen.had_whole);
    let Some(view) = last else { return Ok(Knowledge::default()) };
    let saved = txn.history().revision(key, view.version)?;
    let version = match saved.is_some_and(|it| it.content.short_hash() != view.hash) {
        _ if txn.protocol().is_current(key, &view) => version(txn, key),
        true => Version(0),
        false => view.version,
    };
    Ok(Knowledge { last: Some(View { version, ..view }), had_whole })
}

/// The agent has had the whole text of this view: read, or in a denial.
pub fn note_whole(txn: &mut Txn<'_>, key: &Key, view: View) {
    let seen = txn.views_mut().of(key);
    let since =
        seen.had_whole.or(seen.last.filter(|last| last.hash != view.hash).map(|it| it.version));
    seen.last = None;
    since
        .filter(|since| *since < view.version)
        .inspect(|since| seen.hears_of((*since, view.version)));
    views::show(txn, key, view);
}

/// The agent's view moves on to the recorded version, though it has not had all of that text.
pub fn note_part(txn: &mut Txn<'_>, key: &Key, before: Knowledge, shown: Shown) {
    views::show_own(txn, key, shown);
    txn.views_mut().of(key).had_whole = before.whole();
}

/// Git may convert line ends on the way to the working tree.
pub fn is_same_text(one: &[u8], other: &[u8]) -> bool {
    one == other || merge::plain(one).is_some_and(|one| Some(one) == merge::plain(other))
}
