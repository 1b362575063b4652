//! The commits that are not yet in the database, as checksummed frames in a file of fixed size.
//!
//! A redb commit that several processes can share takes two syncs and a dozen pages. A frame
//! takes one sync and one page, so commits go here and are flushed into the database in bulk.
//!
//! Frames run from the start of the file with rising numbers, and the database records the last
//! one that it holds. Once it holds them all, the next frame goes at the start again.
//!
//! Several frames can wait for a sync at once, and a power cut may keep any of them. So each names
//! the one before it, and none can come back to life behind another that took a torn one's place.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use engine::traits::Batch;
use redb::{BackendError, StorageBackend};

use super::syncer::Syncer;

/// The file is filled with zeros to this size, so that a sync has no metadata to write.
pub const JOURNAL_BYTES: usize = 128 * 1024;

/// A frame is a state byte, a checksum of all that follows, its number, a link, its length and its rows.
const CHECKSUM: Range<usize> = 1..17;
/// The start of the checksum of the frame before it. Zero for the first, and in format 1.
const LINK: Range<usize> = CHECKSUM.end + 8..CHECKSUM.end + 12;
const HEADER_BYTES: usize = LINK.end + 4;
const NO_LINK: [u8; 4] = [0; 4];
/// The states of a frame. A writer syncs it before it lets go of the lock, or afterwards.
const SYNCING: u8 = 0;
const DEFERRED: u8 = 2;
/// It is synced, with all before it. Only the holder of the lock may write this.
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

/// Tells a frame from all others, also from a lost one of the same number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FrameId {
    pub number: u64,
    pub checksum: [u8; 16],
}

pub struct Journal {
    pub syncer: Arc<Syncer>,
    pub position: Position,
    pub overlay: Arc<Overlay>,
    /// The last frame, and the offset after it.
    pub last: FrameId,
    pub end: u64,
    /// The last frames, as far as nobody who wrote them has said that they are synced.
    in_doubt: Vec<Vec<u8>>,
    /// The offset of the one before those, if its state does not say yet that it is synced.
    unsealed: Option<u64>,
    /// This process has synced the frames up to this number, if only as a reader.
    pub synced_here: u64,
}

type Result<T> = std::result::Result<T, BackendError>;

impl Journal {
    pub fn open(file: Box<dyn StorageBackend>, position: Position) -> Result<Self> {
        if file.len()? < JOURNAL_BYTES as u64 {
            return Err(
                io::Error::new(io::ErrorKind::UnexpectedEof, "its journal is cut short").into()
            );
        }
        let mut journal = Self {
            syncer: Arc::new(Syncer::new(file)),
            position,
            overlay: Arc::default(),
            last: FrameId::default(),
            end: 0,
            in_doubt: Vec::new(),
            unsealed: None,
            synced_here: 0,
        };
        journal.restart(position)?;
        Ok(journal)
    }

    /// Reads from the start again, because the database has moved on. Flushed frames are skipped.
    pub fn restart(&mut self, position: Position) -> Result<()> {
        (self.position, self.overlay) = (position, Arc::default());
        (self.in_doubt, self.unsealed) = (Vec::new(), None);
        (self.last, self.end) = (FrameId { number: position.flushed, ..FrameId::default() }, 0);
        let (mut offset, mut last) = (0, None::<FrameId>);
        while let Some(frame) =
            self.frame(offset, |number| last.is_none_or(|last| number == last.number + 1))?
        {
            if number_of(&frame) == position.flushed + 1 {
                (self.last, self.end) = (last.unwrap_or(self.last), offset);
            }
            if number_of(&frame) > position.flushed {
                break;
            }
            (offset, last) = (offset + frame.len() as u64, Some(id_of(&frame)));
        }
        Ok(())
    }

    /// Takes in the frames that have come since the last call.
    pub fn catch_up(&mut self) -> Result<()> {
        let before = self.last;
        while let Some(frame) = self
            .frame(self.end, |number| number == self.last.number + 1)?
            .filter(|frame| self.is_next(frame))
        {
            self.take_in(&frame);
            self.take_in_piece()?;
        }
        // Nobody may act on such a commit while a power cut could still take it back.
        if self.last != before && self.is_syncing() {
            self.syncer.sync()?;
        }
        Ok(())
    }

    fn is_next(&self, frame: &[u8]) -> bool {
        number_of(frame) == self.last.number + 1
            && (frame[LINK] == NO_LINK || self.last.checksum.starts_with(&frame[LINK]))
    }

    fn is_syncing(&self) -> bool {
        self.in_doubt.last().is_some_and(|frame| frame[0] != DEFERRED)
    }

    /// Whether the frame with this number was written for a later sync, and may not have had it.
    pub fn is_deferred(&self, number: u64) -> bool {
        number > self.synced_here
            && self.in_doubt.iter().any(|frame| frame[0] == DEFERRED && number_of(frame) <= number)
    }

    /// The writer of `frame` has synced it, and with it all before.
    pub fn note_synced(&mut self, frame: FrameId) {
        if let Some(index) = self.in_doubt.iter().position(|it| id_of(it) == frame) {
            self.in_doubt.drain(..index);
            self.unsealed = Some(self.start_of_doubt());
            self.in_doubt.remove(0);
        }
    }

    fn start_of_doubt(&self) -> u64 {
        self.end - self.in_doubt.iter().map(|frame| frame.len() as u64).sum::<u64>()
    }

    /// Takes in the frames that lie whole in the next piece. Two reads for each would be slower.
    fn take_in_piece(&mut self) -> Result<()> {
        let mut buffer = [0; PIECE_BYTES];
        let mut piece = self.piece(self.end as usize, &mut buffer)?;
        while let Some(frame) = piece
            .get(..length_of(piece))
            .filter(|frame| frame.len() >= HEADER_BYTES && self.is_next(frame))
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

    /// Whether a synced frame lies beyond the one at which reading stopped. A crash can tear only
    /// unsynced ones, so unless a writer has just added them, that means damage.
    pub fn has_later_frame(&self) -> Result<bool> {
        let last = self.last.number;
        let later = last + 2..last + (JOURNAL_BYTES / HEADER_BYTES) as u64;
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

    /// Needs the write lock. It finishes a commit whose writer died, or failed to sync it.
    pub fn settle(&mut self) -> Result<()> {
        if self.is_syncing() {
            self.rewrite_those_in_doubt()?;
            self.syncer.sync()?;
            self.note_synced(self.last);
            self.seal()?;
        }
        Ok(())
    }

    /// Needs the write lock, and a journal that is caught up and settled.
    pub fn append(&mut self, batch: &Batch, is_deferred: bool) -> Result<()> {
        let mut frame = vec![0; CHECKSUM.end];
        frame[0] = if is_deferred { DEFERRED } else { SYNCING };
        frame.extend((self.last.number + 1).to_be_bytes());
        frame.extend(&self.last.checksum[..LINK.len()]);
        frame.resize(HEADER_BYTES, 0);
        for (key, value) in batch {
            frame.extend((key.len() as u32).to_be_bytes());
            frame.extend(value.as_ref().map_or(DELETED, |value| value.len() as u32).to_be_bytes());
            frame.extend_from_slice(key);
            frame.extend_from_slice(value.as_deref().unwrap_or_default());
        }
        let length = u32::try_from(frame.len()).map_err(|_| io::Error::other("it is too large"))?;
        frame[LINK.end..HEADER_BYTES].copy_from_slice(&length.to_be_bytes());
        let checksum = self.checksum(&frame);
        frame[CHECKSUM].copy_from_slice(&checksum);
        let end = self.end + u64::from(length);
        if end > JOURNAL_BYTES as u64 {
            self.file().set_len(end)?;
        }
        self.seal()?;
        self.rewrite_those_in_doubt()?;
        self.file().write(self.end, &frame)?;
        if !is_deferred {
            self.syncer.sync()?;
            self.file().write(self.end, &[SYNCED])?;
            frame[0] = SYNCED;
        }
        self.take_in(&frame);
        Ok(())
    }

    /// Needs the write lock, and every frame flushed. With `wipe`, their bytes go too.
    pub fn shrink(&self, wipe: bool) -> Result<()> {
        self.file().set_len(JOURNAL_BYTES as u64)?;
        if wipe { self.file().write(0, &vec![0; JOURNAL_BYTES]) } else { Ok(()) }
    }

    /// Needs the write lock. A sync that failed leaves pages that no later sync writes, so frames
    /// in doubt are written again before anything builds on them.
    pub fn rewrite_those_in_doubt(&self) -> Result<()> {
        match self.in_doubt.concat() {
            frames if frames.is_empty() => Ok(()),
            frames => self.file().write(self.start_of_doubt(), &frames),
        }
    }

    fn seal(&mut self) -> Result<()> {
        self.unsealed.take().map_or(Ok(()), |offset| self.file().write(offset, &[SYNCED]))
    }

    fn file(&self) -> &dyn StorageBackend {
        self.syncer.file.as_ref()
    }

    /// The frame at `offset`, if one is there, whole, with a number that is `wanted`.
    fn frame(&self, offset: u64, wanted: impl Fn(u64) -> bool) -> Result<Option<Vec<u8>>> {
        let mut header = [0; HEADER_BYTES];
        if !self.read(offset, &mut header)? || !wanted(number_of(&header)) {
            return Ok(None);
        }
        let length = length_of(&header);
        if length < HEADER_BYTES || (length > JOURNAL_BYTES && length as u64 > self.file().len()?) {
            return Ok(None);
        }
        let mut frame = vec![0; length];
        let is_whole = self.read(offset, &mut frame)? && frame[CHECKSUM] == self.checksum(&frame);
        Ok((is_whole && wanted(number_of(&frame))).then_some(frame))
    }

    /// False past the end of the file.
    fn read(&self, offset: u64, bytes: &mut [u8]) -> Result<bool> {
        match self.file().read(offset, bytes) {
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
        (self.last, self.end) = (id_of(frame), self.end + frame.len() as u64);
        if frame[0] == SYNCED {
            (self.in_doubt, self.unsealed) = (Vec::new(), None);
        } else {
            self.in_doubt.push(frame.into());
        }
    }
}

/// Zeros if the bytes end before it does.
fn field<const N: usize>(bytes: &[u8], offset: usize) -> [u8; N] {
    bytes.get(offset..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
}

fn number_of(frame: &[u8]) -> u64 {
    u64::from_be_bytes(field(frame, CHECKSUM.end))
}

fn length_of(frame: &[u8]) -> usize {
    u32::from_be_bytes(field(frame, LINK.end)) as usize
}

fn id_of(frame: &[u8]) -> FrameId {
    FrameId { number: number_of(frame), checksum: field(frame, CHECKSUM.start) }
}

fn take_row<'a>(rows: &mut &'a [u8]) -> Option<(&'a [u8], Option<&'a [u8]>)> {
    let mut length = || Some(u32::from_be_bytes(rows.split_off(..4)?.try_into().ok()?));
    let (key, value) = (length()?, length()?);
    let key = rows.split_off(..key as usize)?;
    Some((key, if value == DELETED { None } else { Some(rows.split_off(..value as usize)?) }))
}
