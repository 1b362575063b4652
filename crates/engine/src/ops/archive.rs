//! `export` and `import`: a whole store as one file that does not depend on the kind of store.
//!
//! The file is a magic line, then each row as two lengths, its key and its value, then a row with
//! an empty key whose value is the BLAKE3 hash of all the rows before it.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use protocol::CheckoutId;

use crate::api::{Reason, Refusal, Result};
use crate::store::{Meta, RowKey, Rows, Tag, encode};
use crate::traits::Row;
use crate::{Attempt, Engine, Stop, limits};

const MAGIC: &[u8] = b"writefence export 1\n";
/// No row comes near this, so a longer one means a damaged file.
const LONGEST_ROW_BYTES: u64 = 512 << 20;
const BYTES_PER_COMMIT: usize = 4 << 20;

/// Told how far a move has come, and how far it has to go.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// Writes one consistent snapshot, while agents go on working. Returns the number of rows.
pub fn export(engine: &Engine, out: &mut dyn Write, progress: Progress<'_>) -> Result<u64> {
    check_store_exists(engine)?;
    // This finishes any write that a crash left open.
    let exporter = engine.transact(|txn| Ok(txn.checkout()))?;
    write_rows(engine, exporter, out, progress).map_err(Stop::into_refusal)
}

fn write_rows(
    engine: &Engine,
    exporter: CheckoutId,
    out: &mut dyn Write,
    progress: Progress<'_>,
) -> Attempt<u64> {
    let mut rows = Rows::reading(engine.backend().store.snapshot()?);
    let failed = |error: io::Error| Refusal::io("write the export", error);
    let (mut hasher, mut done, total) = (blake3::Hasher::new(), 0, rows.estimated_count());
    out.write_all(MAGIC).map_err(failed)?;
    rows.each(&RowKey::all(), |key, value| {
        if is_of_a_disk(key) {
            return Ok(());
        }
        let meta = (key == Tag::Meta.row().0).then(|| Meta::parse(value)).transpose()?;
        let meta = meta.map(|meta| encode(&meta.exported_by(exporter)));
        let value = meta.as_deref().unwrap_or(value);
        write_row(&mut hasher, key, value)
            .and_then(|()| write_row(out, key, value))
            .map_err(failed)?;
        done += 1;
        progress(done, total.max(done));
        Ok(())
    })?;
    rows.sync()?;
    write_row(out, &[], hasher.finalize().as_bytes()).map_err(failed)?;
    Ok(done)
}

pub fn check_store_exists(engine: &Engine) -> Result<()> {
    let detail = "This workspace has no store: no agent has used it yet, or a file of the store was removed.";
    if engine.has_store() { Ok(()) } else { Err(Refusal::new(Reason::IoError, detail)) }
}

/// Fills a store that has recorded nothing. Until the last commit it is marked unfinished, so
/// a half-imported store is never used. Returns the number of rows, and the checkout that
/// exported them.
pub fn import(
    engine: &Engine,
    file: impl Read + Seek,
    progress: Progress<'_>,
) -> Result<(u64, CheckoutId)> {
    fill(engine, file, progress).map_err(Stop::into_refusal)
}

fn fill(
    engine: &Engine,
    mut file: impl Read + Seek,
    progress: Progress<'_>,
) -> Attempt<(u64, CheckoutId)> {
    let mut meta = None;
    let total = read_rows(&mut file, |(key, value)| {
        meta = meta.take().or((key == Tag::Meta.row().0).then_some(value));
        Ok(())
    })?;
    let meta = Meta::parse(&meta.ok_or_else(|| unsound("it describes no store"))?)?;
    let mut rows = Rows::writing(engine.backend().store.lock(limits::LOCK_WAIT)?);
    make_room(&mut rows, &engine.backend().store.way_to_an_empty_one())?;
    let (mut done, mut pending_bytes) = (0, 0);
    read_rows(&mut file, |(key, value)| {
        pending_bytes += key.len() + value.len();
        if key != Tag::Meta.row().0 {
            rows.put_bytes(RowKey(key), value);
        }
        if pending_bytes >= BYTES_PER_COMMIT {
            pending_bytes = 0;
            rows.commit()?;
        }
        done += 1;
        progress(done, total);
        Ok(())
    })?;
    engine.backend().disk.mark_root();
    // The export may be older than a fence, so the views of its store must not write here.
    let exporter = meta.exporter;
    rows.put(Tag::Meta.row(), &meta.into_successor());
    rows.commit().map(|()| (total, exporter))
}

/// Removes what an unfinished import left, and marks the store as being imported.
fn make_room(rows: &mut Rows, advice: &str) -> Attempt<()> {
    let mut left = Vec::new();
    let unfinished = Meta::is_unfinished(rows)?;
    rows.each(&RowKey::all(), |key, _| {
        if !unfinished && key != Tag::Meta.row().0 && !is_of_a_disk(key) {
            return Err(Refusal::argument(format!(
                "This workspace already has a history. {advice}"
            ))
            .into());
        }
        left.push(RowKey(key.into()));
        Ok(())
    })?;
    left.into_iter().for_each(|row| rows.delete(row));
    Meta::mark_unfinished(rows);
    rows.commit()
}

/// Such a row is no history, and would keep an importing root from taking its exporter's place.
fn is_of_a_disk(key: &[u8]) -> bool {
    key.starts_with(&Tag::Mount.row().0)
}

fn unsound(cause: &str) -> Refusal {
    Refusal::argument(format!("The file is no sound writefence export: {cause}."))
}

fn write_row(out: &mut (impl Write + ?Sized), key: &[u8], value: &[u8]) -> io::Result<()> {
    let lengths = [key, value].map(|part| (part.len() as u32).to_be_bytes());
    [lengths.as_flattened(), key, value].iter().try_for_each(|part| out.write_all(part))
}

fn read_row(file: &mut impl Read) -> io::Result<Row> {
    let mut lengths = [[0; 4]; 2];
    file.read_exact(lengths.as_flattened_mut())?;
    let mut part = |length: [u8; 4]| {
        let (length, mut bytes) = (u64::from(u32::from_be_bytes(length)), Vec::new());
        let read = file.by_ref().take(length.min(LONGEST_ROW_BYTES)).read_to_end(&mut bytes)?;
        if read as u64 == length {
            Ok(bytes)
        } else {
            Err(io::Error::from(io::ErrorKind::UnexpectedEof))
        }
    };
    Ok((part(lengths[0])?, part(lengths[1])?))
}

/// Passes on each row, and fails at the end unless they were all sound.
fn read_rows(
    file: &mut (impl Read + Seek),
    mut take: impl FnMut(Row) -> Attempt<()>,
) -> Attempt<u64> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => unsound("it is cut short"),
        _ => Refusal::io("read the export", error),
    };
    file.rewind().map_err(failed)?;
    let (mut file, mut magic) = (BufReader::new(file), Vec::new());
    file.by_ref().take(MAGIC.len() as u64).read_to_end(&mut magic).map_err(failed)?;
    if magic != MAGIC {
        return Err(unsound("it does not start as one, or is from a newer writefence").into());
    }
    let (mut hasher, mut count) = (blake3::Hasher::new(), 0);
    loop {
        let (key, value) = read_row(&mut file).map_err(failed)?;
        if key.is_empty() {
            let is_last = file.fill_buf().map_err(failed)?.is_empty();
            let is_sound = is_last && hasher.finalize() == value[..];
            return if is_sound { Ok(count) } else { Err(unsound("it fails its checksum").into()) };
        }
        write_row(&mut hasher, &key, &value).map_err(failed)?;
        take((key, value))?;
        count += 1;
    }
}
