//! The commits that are not yet in the database, as checksummed frames in a file of fixed size.
//!
//! A redb commit that several processes can share takes two syncs and a dozen pages. A frame
//! takes one sync and one page, so commits go here and are flushed into the database in bulk.
//!
//! Frames run from the start of the file with rising numbers, and the database records the last
//! one that it holds. Once it holds them all, the next frame goes at the start again.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use engine::traits::Batch;
use redb::{BackendError, StorageBackend};

/// The file is filled with zeros to this size, so that a sync has no metadata to write.
pub const JOURNAL_BYTES: usize = 128 * 1024;

/// A frame is a state byte, a checksum of all that follows, its number, its length and its rows.
const CHECKSUM: std::ops::Range<usize> = 1..17;
const HEADER_BYTES: usize = CHECKSUM.end + 16;
/// The state of a frame once its writer has synced it.
const SYNCED: u8 = 1;
/// Each process reads the whole journal once, and a larger buffer costs it more in page faults.
const PIECE_BYTES: usize = 16 * 1024;
const DELETED: u32 = u32::MAX;

/// Rows that are newer than the database's. `None` is a row that was deleted.
pub type Overlay = BTreeMap<Vec<u8>, Option<Arc<[u8]>>>;

/// What the database says of its journal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    /// Keeps the frames of another store from passing for this one's.
    pub salt: u64,
    pub flushed: u64,
}

pub struct Journal {
    file: Box<dyn StorageBackend>,
    pub position: Position,
    pub overlay: Arc<Overlay>,
    /// The number of the last frame, and the offset after it.
    pub last: u64,
    pub end: u64,
    /// The last frame and its offset, if its writer has not said that it is synced.
    in_doubt: Option<(u64, Vec<u8>)>,
}

type Result<T> = std::result::Result<T, BackendError>;

impl Journal {
    pub fn open(file: Box<dyn StorageBackend>, position: Position) -> Result<Self> {
        if file.len()? < JOURNAL_BYTES as u64 {
            return Err(
                io::Error::new(io::ErrorKind::UnexpectedEof, "its journal is cut short").into()
            );
        }
        let mut journal =
            Self { file, position, overlay: Arc::default(), last: 0, end: 0, in_doubt: None };
        journal.restart(position)?;
        Ok(journal)
    }

    /// Reads from the start again, because the database has moved on. Flushed frames are skipped.
    pub fn restart(&mut self, position: Position) -> Result<()> {
        (self.position, self.overlay, self.in_doubt) = (position, Arc::default(), None);
        (self.last, self.end) = (position.flushed, 0);
        let (mut offset, mut last) = (0, None);
        while let Some(frame) =
            self.frame(offset, |number| last.is_none_or(|last| number == last + 1))?
        {
            if number_of(&frame) == position.flushed + 1 {
                self.end = offset;
            }
            if number_of(&frame) > position.flushed {
                break;
            }
            (offset, last) = (offset + frame.len() as u64, Some(number_of(&frame)));
        }
        Ok(())
    }

    /// Takes in the frames that have come since the last call.
    pub fn catch_up(&mut self) -> Result<()> {
        let before = self.last;
        while let Some(frame) = self.frame(self.end, |number| number == self.last + 1)? {
            self.take_in(&frame);
            self.take_in_piece()?;
        }
        // Nobody may act on a commit that a power cut could still take back.
        if self.last != before && self.in_doubt.is_some() {
            self.file.sync_data()?;
        }
        Ok(())
    }

    /// Takes in the frames that lie whole in the next piece. Two reads for each would be slower.
    fn take_in_piece(&mut self) -> Result<()> {
        let mut buffer = [0; PIECE_BYTES];
        let mut piece = self.piece(self.end as usize, &mut buffer)?;
        while let Some(frame) = piece
            .get(..number_at(piece, HEADER_BYTES - 8) as usize)
            .filter(|frame| frame.len() >= HEADER_BYTES && number_of(frame) == self.last + 1)
            .filter(|frame| frame[CHECKSUM] == self.checksum(frame))
        {
            self.take_in(frame);
            piece = &piece[frame.len()..];
        }
        Ok(())
    }

    fn piece<'b>(&self, offset: usize, buffer: &'b mut [u8; PIECE_BYTES]) -> Result<&'b [u8]> {
        let piece = &mut buffer[..PIECE_BYTES.min(JOURNAL_BYTES.saturating_sub(offset))];
        Ok(if self.read(offset as u64, piece)? { piece } else { &[] })
    }

    /// Whether a sound frame lies beyond the one at which reading stopped. A crash can tear only
    /// the last frame, so unless a writer has just added them, that means damage.
    pub fn has_later_frame(&self) -> Result<bool> {
        let later = self.last + 2..self.last + (JOURNAL_BYTES / HEADER_BYTES) as u64;
        let mut buffer = [0; PIECE_BYTES];
        // The pieces overlap, so that each header lies whole in one.
        for offset in (self.end as usize..JOURNAL_BYTES).step_by(PIECE_BYTES - HEADER_BYTES) {
            let piece = self.piece(offset, &mut buffer)?;
            for start in memchr::memchr_iter(SYNCED, piece) {
                let is_later = piece
                    .get(start..start + HEADER_BYTES)
                    .is_some_and(|header| later.contains(&number_of(header)));
                if is_later
                    && self
                        .frame((offset + start) as u64, |number| later.contains(&number))?
                        .is_some()
                {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Needs the write lock. A sync that failed leaves pages that no later sync writes, so a
    /// frame in doubt is written again before another builds on it.
    pub fn settle(&mut self) -> Result<()> {
        let Some((offset, frame)) = self.in_doubt.take() else { return Ok(()) };
        let mut state = [0];
        self.file.read(offset, &mut state)?;
        if state == [SYNCED] { Ok(()) } else { self.write_durably(offset, &frame) }
    }

    /// Needs the write lock, and a journal that is caught up and settled.
    pub fn append(&mut self, batch: &Batch) -> Result<()> {
        let mut frame = vec![0; CHECKSUM.end];
        frame.extend((self.last + 1).to_be_bytes());
        frame.extend([0; 8]);
        for (key, value) in batch {
            frame.extend((key.len() as u32).to_be_bytes());
            frame.extend(value.as_ref().map_or(DELETED, |value| value.len() as u32).to_be_bytes());
            frame.extend_from_slice(key);
            frame.extend_from_slice(value.as_deref().unwrap_or_default());
        }
        let length = frame.len() as u64;
        frame[HEADER_BYTES - 8..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        let checksum = self.checksum(&frame);
        frame[CHECKSUM].copy_from_slice(&checksum);
        if self.end + length > JOURNAL_BYTES as u64 {
            self.file.set_len(self.end + length)?;
        }
        self.write_durably(self.end, &frame)?;
        frame[0] = SYNCED;
        self.take_in(&frame);
        Ok(())
    }

    /// Needs the write lock, and every frame flushed. With `wipe`, their bytes go too.
    pub fn shrink(&self, wipe: bool) -> Result<()> {
        self.file.set_len(JOURNAL_BYTES as u64)?;
        if wipe { self.file.write(0, &vec![0; JOURNAL_BYTES]) } else { Ok(()) }
    }

    fn write_durably(&self, offset: u64, frame: &[u8]) -> Result<()> {
        self.file.write(offset, frame)?;
        self.file.sync_data()?;
        self.file.write(offset, &[SYNCED])
    }

    /// The frame at `offset`, if one is there, whole, with a number that is `wanted`.
    fn frame(&self, offset: u64, wanted: impl Fn(u64) -> bool) -> Result<Option<Vec<u8>>> {
        let mut header = [0; HEADER_BYTES];
        if !self.read(offset, &mut header)? || !wanted(number_of(&header)) {
            return Ok(None);
        }
        let length = number_at(&header, HEADER_BYTES - 8);
        if length < HEADER_BYTES as u64
            || (length > JOURNAL_BYTES as u64 && length > self.file.len()?)
        {
            return Ok(None);
        }
        let mut frame = vec![0; length as usize];
        let is_whole = self.read(offset, &mut frame)? && frame[CHECKSUM] == self.checksum(&frame);
        Ok((is_whole && wanted(number_of(&frame))).then_some(frame))
    }

    /// False past the end of the file.
    fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<bool> {
        match self.file.read(offset, bytes) {
            Err(BackendError::Io(error)) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Ok(false)
            }
            read => read.map(|()| true),
        }
    }

    fn checksum(&self, frame: &[u8]) -> [u8; 16] {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.position.salt.to_be_bytes()).update(&frame[CHECKSUM.end..]);
        let mut checksum = [0; 16];
        hasher.finalize_xof().fill(&mut checksum);
        checksum
    }

    fn take_in(&mut self, frame: &[u8]) {
        let (overlay, mut rest) = (Arc::make_mut(&mut self.overlay), &frame[HEADER_BYTES..]);
        while let Some((key, value)) = take_row(&mut rest) {
            overlay.insert(key.into(), value.map(Into::into));
        }
        let offset = self.end;
        (self.last, self.end) = (self.last + 1, offset + frame.len() as u64);
        self.in_doubt = (frame[0] != SYNCED).then(|| (offset, frame.into()));
    }
}

fn number_at(bytes: &[u8], offset: usize) -> u64 {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).map_or(0, |chunk| u64::from_be_bytes(*chunk))
}

fn number_of(frame: &[u8]) -> u64 {
    number_at(frame, CHECKSUM.end)
}

fn take_row<'a>(rows: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    let mut length = || Some(u32::from_be_bytes(rows.split_off(..4)?.try_into().ok()?));
    let (key, value) = (length()?, length()?);
    let key = rows.split_off(..key as usize)?;
    Some((key, if value == DELETED { None } else { Some(rows.split_off(..value as usize)?) }))
}
