//! Reads: whole, by page, as a diff, or from the history.

use std::ops::Range;
use std::path::Path;

use protocol::{Bytes, Content, Found, Key, Shown, Version, View, as_bytes};

use crate::api::{File, Page, Read, Reason, Refusal, Result};
use crate::length::Limit;
use crate::store::{ENDED_HANDOFFS, SNAPSHOTS};
use crate::traits::Place;
use crate::txn::Budget;
use crate::validate::check_count;
use crate::{Attempt, Engine, Txn, explain, files, token, views};

/// The content that a read is about.
struct Source {
    version: Version,
    content: Content,
    bytes: Bytes,
    is_live: bool,
}

/// The files are one consistent cut: their recorded versions coexisted.
pub fn read(engine: &Engine, requests: &[Read]) -> Result<Vec<File>> {
    check_count("paths", requests.len())?;
    requests.iter().try_for_each(check_read)?;
    let keys: Vec<Key> =
        requests.iter().map(|read| engine.key(&read.path)).collect::<Result<_>>()?;
    let files = engine.query(|txn| {
        txn.budget_mut().reserve_headings(&keys);
        files::for_all(txn, keys.iter().zip(requests), |txn, (key, request)| {
            read_file(txn, key, request)
        })
    });
    let are_current = requests.iter().all(|it| it.version.is_none() && it.snapshot.is_none());
    if files.is_ok() || !are_current || !engine.backend().store.is_read_only() {
        return files;
    }
    let mut budget = Budget::new(engine.budget());
    budget.reserve_headings(&keys);
    let each = keys.iter().zip(requests);
    each.map(|(key, request)| read_unrecorded(engine, key, request, &mut budget.left)).collect()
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
    let shown =
        text.flatten().map_or(Shown::Whole, |it| show_page(&mut file, &it, request, known, budget));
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
        Ok(File { claimed, ..present(txn, &key, request, have, &source)? })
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
        files::refresh(txn, &key)?;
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
    let source = source(txn, key, request)?;
    present(txn, key, request, have, &source)
}

/// What has changed since `view`, if anything has.
pub fn read_changes(txn: &mut Txn<'_>, key: &Key, view: View) -> Attempt<Option<File>> {
    let request = Read { changes_only: true, ..Read::default() };
    let source = source(txn, key, &request)?;
    let has_changed = !txn.protocol().is_current(key, &view);
    has_changed.then(|| present(txn, key, &request, Some(view), &source)).transpose()
}

fn present(
    txn: &mut Txn<'_>,
    key: &Key,
    request: &Read,
    have: Option<View>,
    source: &Source,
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
    let shown = fill(txn, &mut file, key, request, have, source)?;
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
            let bytes = Found::bytes_of(&views::refresh(txn, key)?);
            let artifact = txn.state().artifact(key);
            let (version, content) = (artifact.version, artifact.content);
            return Ok(Source { version, content, bytes, is_live: true });
        }
    };
    let bytes = txn.history().old_version(key, version)?;
    Ok(Source { version, content: Content::of(as_bytes(&bytes)), bytes, is_live: false })
}

/// Puts the cheapest true answer into `file`, and returns what its reader then knows.
fn fill(
    txn: &mut Txn<'_>,
    file: &mut File,
    key: &Key,
    request: &Read,
    have: Option<View>,
    source: &Source,
) -> Attempt<Shown> {
    let known = have.filter(|have| have.hash == source.content.short_hash()).map(|have| have.shown);
    let paged = request.offset.is_some() || request.limit.is_some();
    if known == Some(Shown::Whole) && !paged {
        file.unchanged = true;
        return Ok(Shown::Whole);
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
    Ok(show_page(file, &text, request, known, &mut txn.budget_mut().left))
}

fn show_page(
    file: &mut File,
    text: &str,
    request: &Read,
    known: Option<Shown>,
    budget: &mut Limit,
) -> Shown {
    let range = page(text, request, known, *budget);
    let shown = &text[range.clone()];
    budget.take(shown);
    file.page = (range.len() < text.len()).then(|| lines_of(text, &range));
    file.content = Some(shown.to_owned());
    known.unwrap_or(Shown::PARTIAL_UNKNOWN).and_page(
        range.start as u64,
        range.end as u64,
        text.len() as u64,
    )
}

/// The bytes of `text` to show. A page ends at a line's end, unless one line overfills it.
fn page(text: &str, request: &Read, known: Option<Shown>, budget: Limit) -> Range<usize> {
    let after_lines = |from: usize, lines: usize| {
        from + text[from..].split_inclusive('\n').take(lines).map(str::len).sum::<usize>()
    };
    let known = match known {
        Some(Shown::Prefix(known)) => text.floor_char_boundary(usize::try_from(known).unwrap_or(0)),
        _ => 0,
    };
    let start = request.offset.map_or(known, |line| after_lines(0, line - 1));
    let end = request.limit.map_or(text.len(), |lines| after_lines(start, lines));
    match budget.prefix(&text[start..end]) {
        fits if start + fits.len() == end => start..end,
        fits => start..start + fits.rfind('\n').map_or(fits.len(), |end| end + 1),
    }
}

fn lines_of(text: &str, range: &Range<usize>) -> Page {
    let line_ends = |text: &str| memchr::memchr_iter(b'\n', text.as_bytes()).count();
    let count = |text: &str| line_ends(text) + usize::from(text.ends_with(|last| last != '\n'));
    let total_lines = count(text);
    let first_line = if range.start == text.len() {
        total_lines + 1
    } else {
        line_ends(&text[..range.start]) + 1
    };
    Page { first_line, last_line: first_line + count(&text[range.clone()]) - 1, total_lines }
}

pub fn missing(key: &Key) -> Refusal {
    Refusal::new(Reason::InvalidPath, format!("{} does not exist.", key.path)).at(&key.path)
}
