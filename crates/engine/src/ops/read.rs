//! Reads: whole, by page, as a diff, or from the history.

use std::path::Path;

use protocol::{Bytes, Content, Found, Key, Shown, Version, View, as_bytes};

use crate::api::{File, Read, Reason, Refusal, Result};
use crate::length::Limit;
use crate::pages::{Bookmark, Pages};
use crate::store::{ENDED_HANDOFFS, SNAPSHOTS};
use crate::traits::{Backend, Place};
use crate::txn::Budget;
use crate::validate::check_count;
use crate::{Attempt, Engine, Txn, explain, files, lock, token, views};

/// The content that a read is about.
struct Source {
    version: Version,
    content: Content,
    bytes: Bytes,
    is_live: bool,
    /// Of a live file, from before it was read.
    stat: Option<u64>,
    /// If its text is at hand.
    pages: Option<Pages>,
}

/// The files are one consistent cut: their recorded versions coexisted.
pub fn read(engine: &Engine, requests: &[Read]) -> Result<Vec<File>> {
    check_count("paths", requests.len())?;
    requests.iter().try_for_each(check_read)?;
    let files = read_recorded(engine, requests);
    let are_current = requests.iter().all(|it| it.version.is_none() && it.snapshot.is_none());
    let Backend { store, disk, .. } = engine.backend();
    if files.is_ok() || !are_current || !(store.is_read_only() || disk.is_read_only()) {
        return files;
    }
    let key = |read: &Read| Ok(Key::shared(&engine.resolve(&read.path)?));
    let (keys, mut budget) =
        (requests.iter().map(key).collect::<Result<Vec<_>>>()?, Budget::new(engine.budget()));
    budget.reserve_headings(&keys);
    let each = keys.iter().zip(requests);
    each.map(|(key, request)| read_unrecorded(engine, key, request, &mut budget.left)).collect()
}

fn read_recorded(engine: &Engine, requests: &[Read]) -> Result<Vec<File>> {
    let keys: Vec<Key> =
        requests.iter().map(|read| engine.key(&read.path)).collect::<Result<_>>()?;
    engine.query(|txn| {
        txn.budget_mut().reserve_headings(&keys);
        files::for_all(txn, keys.iter().zip(requests), |txn, (key, request)| {
            read_file(txn, key, request)
        })
    })
}

/// Where nothing can be recorded, a file has no version. Its view is of no store, and so only
/// serves to read on.
fn read_unrecorded(engine: &Engine, key: &Key, request: &Read, budget: &mut Limit) -> Result<File> {
    const NO_STORE: u64 = 0;
    let bytes = Found::bytes_of(&engine.backend().disk.read(Place::File(&key.path))?);
    let (hash, text) =
        (Content::of(as_bytes(&bytes)).short_hash(), as_bytes(&bytes).map(merge::decode));
    let have = request.have.as_ref().and_then(|it| token::decode(NO_STORE, key, it).ok());
    let known = have.filter(|it| it.hash == hash).map(|it| it.shown);
    let mut file = File { path: key.path.to_string(), exists: bytes.is_some(), ..File::blank() };
    file.binary = matches!(text, Some(None));
    let shown = text
        .flatten()
        .map_or(Shown::Whole, |it| Pages::of(it.into()).show(&mut file, request, known, budget).0);
    let (reader, version, generation) = Default::default();
    let view = token::encode(NO_STORE, key, &View { reader, version, generation, hash, shown });
    Ok(File { view, bytes, partial: shown != Shown::Whole, ..file })
}

pub fn reacquire(engine: &Engine, request: &Read) -> Result<File> {
    check_read(request)?;
    let key = engine.key(&request.path)?;
    engine.query(|txn| {
        txn.load_path(&key)?;
        txn.protocol_mut().expire_claims(|scope, _| scope.covers(&key));
        if let Some((scope, _)) = txn.protocol().lapsed_claim(&key) {
            txn.need_lock()?;
            txn.load_tree(&scope)?;
        }
        // A path that cannot be read is refused before any claim is taken.
        let source = source(txn, &key, request)?;
        // The caller is recovering, so a view that has become void is no reason to refuse.
        let have = request.have.as_ref().and_then(|have| views::decode(txn, &key, have).ok());
        let claimed = Some(txn.protocol_mut().reacquire(&key));
        Ok(File { claimed, ..present(txn, &key, request, have, source)? })
    })
}

/// Reads for a host rather than for its model, so nothing counts as seen.
pub fn peek(engine: &Engine, path: &Path) -> Result<File> {
    let key = engine.key(path)?;
    engine.query(|txn| {
        let file = read_file(txn, &key, &Read::default());
        txn.views_mut().clear();
        file
    })
}

/// From the version before `to`, and up to the current one, unless they are given.
pub fn diff(engine: &Engine, path: &Path, from: Option<u64>, to: Option<u64>) -> Result<String> {
    let key = engine.key(path)?;
    engine.query(|txn| {
        files::only_reading(txn, &key, files::refresh_if_writable)?;
        let current = txn.state().artifact(&key).version;
        if current == Version(0) {
            return Err(missing(&key).into());
        }
        let to = to.unwrap_or(current.0);
        let new = txn.history().old_version(&key, Version(to))?;
        let old = txn.history().old_version(&key, Version(from.unwrap_or(to.saturating_sub(1))))?;
        let diff = txn.budget_mut().diff(&old, &new, usize::MAX);
        Ok(diff.ok_or_else(|| not_text(&key.path, &[as_bytes(&new), as_bytes(&old)]))?)
    })
}

/// `versions` are those of the file that were needed as text.
pub fn not_text(path: &str, versions: &[Option<&[u8]>]) -> Refusal {
    let bad = versions.iter().flatten().find_map(|bytes| merge::BadByte::of(bytes));
    let cause = bad.map_or(".".into(), |bad| {
        format!(": {bad}, though other characters are. Mend that, or convert the file to UTF-8.")
    });
    let detail =
        format!("{path} is not text{cause} The command line and the library handle it as bytes.");
    let mut refusal = Refusal::new(Reason::NotText, detail).at(path);
    refusal.facts.line = bad.map(|bad| bad.line);
    refusal
}

fn check_read(request: &Read) -> Result<()> {
    if request.offset == Some(0) || request.limit == Some(0) {
        return Err(Refusal::argument("offset and limit count lines from 1."));
    }
    if request.version.is_some() && request.snapshot.is_some() {
        return Err(Refusal::argument("Give version or snapshot, not both."));
    }
    Ok(())
}

pub fn read_file(txn: &mut Txn<'_>, key: &Key, request: &Read) -> Attempt<File> {
    let have = request.have.as_ref().map(|token| views::decode(txn, key, token)).transpose()?;
    let source = match bookmarked(txn, key, request, have)? {
        Some(source) => source,
        None => source(txn, key, request)?,
    };
    present(txn, key, request, have, source)
}

/// A page in the middle is cut from the text that was read for the first. The last one reads the
/// file again, and so does any write, so a stat that misses a change admits nothing.
fn bookmarked(
    txn: &mut Txn<'_>,
    key: &Key,
    request: &Read,
    have: Option<View>,
) -> Attempt<Option<Source>> {
    let bookmark = lock(&txn.engine().bookmark).take_if(|it| it.key == *key);
    let Some(Bookmark { content, bytes, stat, pages, .. }) = bookmark else { return Ok(None) };
    txn.load_path(key)?;
    let known = have.filter(|it| it.hash == content.short_hash()).map(|it| it.shown);
    let is_good = (request.version, &request.snapshot) == (None, &None)
        && have.is_some() == known.is_some()
        && pages.is_in_the_middle(request, known, txn.budget_mut().left)
        && txn.protocol().agrees(key, content)
        && txn.disk().stat(&key.path).is_some_and(|it| it.digest == stat);
    let (version, stat, pages) = (txn.state().artifact(key).version, Some(stat), Some(pages));
    Ok(is_good.then_some(Source { version, content, bytes, is_live: true, stat, pages }))
}

/// What has changed since `view`, if anything has.
pub fn read_changes(txn: &mut Txn<'_>, key: &Key, view: View) -> Attempt<Option<File>> {
    let request = Read { changes_only: true, ..Read::default() };
    let source = source(txn, key, &request)?;
    let has_changed = !txn.protocol().is_current(key, &view);
    has_changed.then(|| present(txn, key, &request, Some(view), source)).transpose()
}

fn present(
    txn: &mut Txn<'_>,
    key: &Key,
    request: &Read,
    have: Option<View>,
    mut source: Source,
) -> Attempt<File> {
    txn.load(&ENDED_HANDOFFS, key)?;
    let mut file = File {
        path: key.path.to_string(),
        exists: source.content.exists(),
        version: source.version.0,
        holder: txn.protocol().holder(key).map(|(_, claim)| explain::holder(txn, claim)),
        bytes: source.bytes.clone(),
        generation: views::savable_generation(txn).0,
        handoff: explain::handoff(txn, key),
        ..File::blank()
    };
    if let Some(have) =
        have.filter(|have| source.is_live && have.hash != source.content.short_hash())
    {
        file.changed_by = txn.history().changed_by(key, have.version)?;
    }
    let shown = fill(txn, &mut file, key, request, have, &mut source)?;
    file.partial = shown != Shown::Whole;
    file.view = if source.is_live {
        let view = txn.protocol_mut().read(key, shown);
        views::show(txn, key, view)
    } else {
        views::token(
            txn,
            key,
            txn.protocol().view_of(source.version, source.content.short_hash(), shown),
        )
    };
    Ok(file)
}

fn source(txn: &mut Txn<'_>, key: &Key, request: &Read) -> Attempt<Source> {
    let version = match (&request.snapshot, request.version) {
        (Some(name), _) => {
            let name = name.into();
            txn.load(&SNAPSHOTS, &name)?;
            txn.load_path(key)?;
            txn.protocol().pinned(&name, key).map_err(|denial| explain::denied(txn, key, denial))?
        }
        (None, Some(version)) => files::refresh_if_file(txn, key).map(|()| Version(version))?,
        (None, None) => {
            let stat = txn.disk().stat(&key.path).map(|it| it.digest);
            let bytes = Found::bytes_of(&files::only_reading(txn, key, views::refresh)?);
            let artifact = txn.state().artifact(key);
            let (version, content) = (artifact.version, artifact.content);
            return Ok(Source { version, content, bytes, is_live: true, stat, pages: None });
        }
    };
    let bytes = txn.history().old_version(key, version)?;
    Ok(Source {
        version,
        content: Content::of(as_bytes(&bytes)),
        bytes,
        is_live: false,
        stat: None,
        pages: None,
    })
}

/// Puts the cheapest true answer into `file`, and returns what its reader then knows.
fn fill(
    txn: &mut Txn<'_>,
    file: &mut File,
    key: &Key,
    request: &Read,
    have: Option<View>,
    source: &mut Source,
) -> Attempt<Shown> {
    let known = have.filter(|have| have.hash == source.content.short_hash()).map(|have| have.shown);
    let paged = request.offset.is_some() || request.limit.is_some();
    if known == Some(Shown::Whole) && !paged {
        file.unchanged = true;
        return Ok(Shown::Whole);
    }
    let show = |txn: &mut Txn<'_>, file: &mut File, pages: Pages| {
        let (shown, rest) = pages.show(file, request, known, &mut txn.budget_mut().left);
        if let Some((pages, stat)) = rest.zip(source.stat) {
            let (key, content, bytes) = (key.clone(), source.content, source.bytes.clone());
            *lock(&txn.engine().bookmark) = Some(Bookmark { key, content, bytes, stat, pages });
        }
        Ok(shown)
    };
    if let Some(pages) = source.pages.take() {
        return show(txn, file, pages);
    }
    let Some(bytes) = as_bytes(&source.bytes) else { return Ok(Shown::Whole) };
    let Some(text) = merge::decode(bytes) else {
        file.binary = true;
        return Ok(Shown::Whole);
    };
    if let Some(have) =
        have.filter(|have| !paged && (have.shown == Shown::Whole || request.changes_only))
        && let Some(base) = txn.history().bytes_with_hash(key, have.version, have.hash)?
        && let Some(diff) = txn.budget_mut().diff(
            &base,
            &source.bytes,
            if request.changes_only { usize::MAX } else { text.len() },
        )
    {
        file.diff = Some(diff);
        return Ok(have.shown.and_changes(true));
    }
    show(txn, file, Pages::of(text.into()))
}

pub fn missing(key: &Key) -> Refusal {
    Refusal::new(Reason::InvalidPath, format!("{} does not exist.", key.path)).at(&key.path)
}
