//! Finding the version that has the very bytes of a tool's write, and recording it as its agent's.

use engine::history::{Credit, amend};
use engine::traits::Place;
use engine::{Attempt, Txn, files, limits};
use protocol::{Act, Agent, Artifact, Content, Key, Provenance, Version, as_bytes};

use super::crediting::{action_of, take_credit, versions_since};
use super::evidence::edited;
use super::file::{self, File, text_of};
use super::open_calls::{OpenCall, Opened, Role};
use crate::effects::Write;

/// What a second hook knows of one write.
#[derive(Clone, Copy, Default)]
pub struct Reported<'a> {
    pub write: Option<&'a Write>,
    /// What the file held just before.
    pub replaced: Option<&'a str>,
}

/// The version that has the very bytes of a write.
#[derive(Clone, Copy)]
pub struct Supplied {
    pub version: Version,
    /// Others came between its base and it.
    pub is_late: bool,
}

/// Records the write as the caller's, if its exact bytes are known.
pub fn close(
    txn: &mut Txn<'_>,
    call: &OpenCall,
    opened: &Opened,
    reported: Reported<'_>,
) -> Attempt<Option<Supplied>> {
    let (Opened { key, write, act, .. }, me) = (opened, txn.me().clone());
    txn.load_path(key)?;
    let file = File::read(txn, key)?.filter(|_| !txn.state().intents.contains_key(key));
    let Some(mut file) = file else { return Ok(None) };
    let (expected, is_certain) = expected(txn, opened, reported)?;
    let leaves = expected.as_ref().map(|it| it.content.short_hash()).or(opened.leaves);
    let is_as_expected = leaves == Some(file.content.short_hash())
        || opened.leaves == Some(file.content.short_hash())
        || expected
            .as_ref()
            .and_then(File::text)
            .zip(file.text())
            .is_some_and(|(one, other)| is_same_but_for_line_ends(&one, &other));
    if leaves.is_none() || (key.is_shared() && !is_as_expected && is_gits(txn, key, &file)?) {
        return Ok(None);
    }
    let (is_secret, carries) = match call.naming(key).map(|named| &named.role) {
        Some(Role::Copy { is_secret, carries }) => {
            (*is_secret && !key.is_shared(), carries.clone())
        }
        _ => (false, Vec::new()),
    };
    let credit = (!carries.is_empty()).then(|| Credit { carries, ..Credit::default() });
    let is_recorded = txn.protocol().agrees(key, file.content);
    let is_it = |content: Content| {
        Some(content.short_hash()) == leaves || (is_as_expected && content == file.content)
    };
    let since_base = versions_since(txn, key, call.first_event)?
        .into_iter()
        .filter(|(version, ..)| *version > write.base);
    let recorded = since_base.rev().find(|(.., it)| {
        let is_open = it.credit.as_ref().is_some_and(|credit| credit.rivals.contains(&me));
        is_it(it.content) && (it.author == me || it.author == Agent::OUTSIDE || is_open)
    });
    let unrecorded = unrecorded_text(txn, opened, reported)?;
    if recorded.is_some() || is_recorded {
        let before = recorded.as_ref().map_or(write.base, |(version, ..)| Version(version.0 - 1));
        match unrecorded {
            // The edit's version has someone else's lines in it too.
            Some(_) if *act == Act::Edit => return Ok(None),
            Some(replaced) => keep_as_late_edit(txn, key, before, replaced)?,
            None => {}
        }
        let Some((version, event, revision)) = recorded else {
            return Ok(is_as_expected
                .then(|| Supplied { version: file::version(txn, key), is_late: false })
                .filter(|it| it.version == write.base || *act != Act::Edit));
        };
        if revision.author != me || revision.credit != credit {
            take_credit(txn, key, (version, event), credit, *act == Act::Edit)?;
        }
        sync_rest(txn, call, key)?;
        return Ok(Some(Supplied { version, is_late: version > write.base.next() }));
    }
    // Recorded after the versions that followed it, the write would seem to have undone them.
    let newest = file::version(txn, key);
    if let Some(replaced) = reported.replaced.filter(|_| !is_as_expected && unrecorded.is_none())
        && newest > write.base
        && text_of(txn, key, newest)? != merge::plain(replaced.as_bytes())
    {
        return Ok(None);
    }
    // Someone wrote after the host did, and before this hook.
    let written = if is_as_expected { Some(file.clone()) } else { expected.filter(|_| is_certain) };
    let Some(written) = written.filter(|it| it.text().is_some() || !key.is_shared()) else {
        return Ok(None);
    };
    if let Some(replaced) = unrecorded {
        File { mode: file.mode, ..File::of(replaced.as_bytes()) }.adopt(txn, key)?;
    }
    file = File { mode: file.mode, ..written };
    file.bytes.take_if(|_| is_secret);
    let before = file::version(txn, key);
    txn.protocol_mut().state.open_writes.insert((me.id(), key.clone()), write.clone());
    let action = action_of(file.content, credit.as_ref(), *act == Act::Edit);
    let is_late =
        txn.protocol_mut().close_write(key, write.call_id, (file.content, action)).is_some();
    let version = file::version(txn, key);
    if version != before {
        txn.keep_current(key, as_bytes(&file.bytes), file.mode)?;
        amend(txn, key, version, |it| it.credit = credit)?;
    }
    if !is_as_expected {
        sync_rest(txn, call, key)?;
    }
    Ok(Some(Supplied { version, is_late }))
}

/// What came after a tool's write is someone else's. After a command's, a snapshot finds out.
fn sync_rest(txn: &mut Txn<'_>, call: &OpenCall, key: &Key) -> Attempt<()> {
    if !call.is_command {
        txn.save()?;
        File::sync(txn, key)?;
    }
    Ok(())
}

/// What the write has left, as far as its second hook tells, and whether that is certain.
fn expected(
    txn: &Txn<'_>,
    opened: &Opened,
    reported: Reported<'_>,
) -> Attempt<(Option<File>, bool)> {
    let text = match reported.write {
        Some(Write::Text(text)) => return Ok((Some(File::of(text.as_bytes())), true)),
        Some(Write::Edits(edits)) => match reported.replaced {
            Some(replaced) => edited(replaced, edits),
            None => text_of(txn, &opened.key, file::version(txn, &opened.key))?
                .and_then(|it| edited(&it, edits)),
        },
        _ => None,
    };
    Ok((text.map(|text| File::of(text.as_bytes())), reported.replaced.is_some()))
}

/// What the host says that it replaced, if no version since the write's base has that. It is an
/// edit that came while the host waited.
fn unrecorded_text<'a>(
    txn: &Txn<'_>,
    opened: &Opened,
    reported: Reported<'a>,
) -> Attempt<Option<&'a str>> {
    let Some(replaced) = reported.replaced else { return Ok(None) };
    let plain = merge::plain(replaced.as_bytes());
    for version in
        (opened.write.base.0..=file::version(txn, &opened.key).0).rev().take(limits::ITEMS_PER_CALL)
    {
        let bytes = txn.history().bytes_of(&opened.key, Version(version))?;
        let bytes = bytes.as_ref().map(|it| as_bytes(it).unwrap_or_default());
        // Hosts decode as UTF-8 and may convert line ends.
        if bytes.is_none_or(|it| str::from_utf8(it).is_err() || merge::plain(it) == plain) {
            return Ok(None);
        }
    }
    Ok(Some(replaced))
}

/// For a replaced text that turns up after the write itself was recorded.
fn keep_as_late_edit(txn: &mut Txn<'_>, key: &Key, before: Version, replaced: &str) -> Attempt<()> {
    let Some(current) = File::sync(txn, key)?.filter(|it| it.bytes.is_some()) else {
        return Ok(());
    };
    let (base, late) =
        (txn.history().bytes_of(key, before)?.flatten(), File::of(replaced.as_bytes()));
    let merged = as_bytes(&base).zip(as_bytes(&current.bytes));
    let merged = merged
        .and_then(|(base, now)| merge::merge_forward(&key.path, base, replaced.as_bytes(), now));
    let outcome = merged.as_deref().map(|it| Content::of(Some(it)));
    let kept = txn.protocol_mut().keep_late_edit(key, late.content, outcome);
    let artifact = Artifact { version: kept, content: late.content, author: Agent::OUTSIDE };
    txn.keep(key, artifact, as_bytes(&late.bytes), current.mode)?;
    if file::version(txn, key) != kept {
        txn.keep_current(key, merged.as_deref().or(as_bytes(&current.bytes)), current.mode)?;
    }
    txn.save()?;
    files::reconcile(txn, key)
}

/// What git has put in a shared file's place must not reach the other checkouts.
fn is_gits(txn: &Txn<'_>, key: &Key, file: &File) -> Attempt<bool> {
    Ok(files::provenance(txn, key, Place::File(&key.path), as_bytes(&file.bytes))?.0
        != Provenance::Edit)
}

/// Hosts convert line ends, and drop white space before them.
fn is_same_but_for_line_ends(one: &str, other: &str) -> bool {
    one.trim_end().lines().map(str::trim_end).eq(other.trim_end().lines().map(str::trim_end))
}

/// What the agent knows now that `version` is its write.
pub fn note_supplied(txn: &mut Txn<'_>, opened: &Opened, version: Version) -> Attempt<()> {
    let key = &opened.key;
    txn.load_path(key)?;
    let hash_of = |version| txn.history().content(key, version).map(|it| it.short_hash());
    let (edited, written) = (hash_of(Version(version.0.saturating_sub(1)))?, hash_of(version)?);
    let is_move = opened.act == Act::Edit && opened.knows.is_some();
    let (view, seen) =
        (txn.protocol().view_of(version, written, protocol::Shown::Whole), txn.views_mut().of(key));
    seen.denied = None;
    if opened.act == Act::Edit && !is_move {
        // A view that misses someone's work stays as it is.
        if let Some(last) = seen.last.as_mut().filter(|last| last.hash == edited) {
            *last = protocol::View { shown: last.shown.and_changes(true), ..view };
        }
    } else {
        seen.last = opened.knows.map(|shown| protocol::View { shown, ..view });
        (seen.had_whole, seen.lost_own_work) = (None, false);
        seen.news.clear();
        if version == opened.write.base {
            // It has supplied this very text, so it misses nothing in it.
            seen.checked = version;
        }
    }
    Ok(())
}
