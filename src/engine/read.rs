//! Reads: whole, by page, as a diff, or from the history.

use std::ops::Range;
use std::path::Path;

use super::revisions::{Bytes, slice};
use super::slice::{ENDED_HANDOFFS, SNAPSHOTS};
use super::{Attempt, Engine, check_count, look, plan::missing, txn::Txn};
use crate::api::{File, Page, Read, Reason, Refusal, Result};
use crate::content;
use crate::protocol::{Content, Key, Shown, Version, View};

/// What a file's heading takes of an answer, beside its path.
const HEADING_CHARS: usize = 200;

/// The content that a read is about.
struct Source {
    version: Version,
    content: Content,
    bytes: Bytes,
    is_live: bool,
}

impl Engine {
    /// The files are one consistent cut: their recorded versions coexisted.
    pub fn read(&self, requests: &[Read]) -> Result<Vec<File>> {
        check_count("paths", requests.len())?;
        requests.iter().try_for_each(check_read)?;
        let keys: Vec<Key> =
            requests.iter().map(|read| self.key(&read.path)).collect::<Result<_>>()?;
        self.query(|txn| {
            txn.reserve_headings(&keys);
            txn.for_all(keys.iter().zip(requests), |txn, (key, request)| txn.read(key, request))
        })
    }

    pub fn reacquire(&self, request: &Read) -> Result<File> {
        check_read(request)?;
        let key = self.key(&request.path)?;
        self.query(|txn| {
            txn.load_path(&key)?;
            txn.turn.settle(|scope, _| scope.covers(&key));
            if let Some((scope, _)) = txn.turn.lapsed_claim(&key) {
                txn.need_lock()?;
                txn.load_tree(&scope)?;
            }
            // A path that cannot be read is refused before any claim is taken.
            let source = txn.source(&key, request)?;
            // The caller is recovering, so a view that has become void is no reason to refuse.
            let have = request.have.as_ref().and_then(|have| txn.view(&key, have).ok());
            let claimed = Some(txn.turn.reacquire(&key));
            Ok(File { claimed, ..txn.present(&key, request, have, &source)? })
        })
    }

    /// Reads for a host rather than for its model, so nothing counts as seen.
    pub fn peek(&self, path: &Path) -> Result<File> {
        let key = self.key(path)?;
        self.query(|txn| {
            let file = txn.read(&key, &Read::default());
            txn.memories.clear();
            file
        })
    }

    /// From the version before `to`, and up to the current one, unless they are given.
    pub fn diff(&self, path: &Path, from: Option<u64>, to: Option<u64>) -> Result<String> {
        let key = self.key(path)?;
        self.query(|txn| {
            txn.look(&key)?;
            let current = txn.turn.state.artifact(&key).version;
            if current == Version(0) {
                return Err(missing(&key).into());
            }
            let to = to.unwrap_or(current.0);
            let new = txn.old_version(&key, Version(to))?;
            let old = txn.old_version(&key, Version(from.unwrap_or(to.saturating_sub(1))))?;
            let diff = txn.diff(&old, &new, usize::MAX);
            Ok(diff.ok_or_else(|| not_text(&key.path, &[slice(&new), slice(&old)]))?)
        })
    }
}

/// `versions` are those of the file that were needed as text.
pub fn not_text(path: &str, versions: &[Option<&[u8]>]) -> Refusal {
    let bad = versions.iter().flatten().find_map(|bytes| content::BadByte::of(bytes));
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

impl Txn<'_> {
    pub(super) fn reserve_headings<'k>(&mut self, keys: impl IntoIterator<Item = &'k Key>) {
        let headings: usize = keys.into_iter().map(|key| key.path.len() + HEADING_CHARS).sum();
        self.room -= headings.min(self.room / 2);
    }

    pub(super) fn read(&mut self, key: &Key, request: &Read) -> Attempt<File> {
        let have = request.have.as_ref().map(|token| self.view(key, token)).transpose()?;
        let source = self.source(key, request)?;
        self.present(key, request, have, &source)
    }

    /// What has changed since `view`, if anything has.
    pub(super) fn read_changes(&mut self, key: &Key, view: View) -> Attempt<Option<File>> {
        let request = Read { changes_only: true, ..Read::default() };
        let source = self.source(key, &request)?;
        let has_changed = !self.turn.is_current(key, &view);
        has_changed.then(|| self.present(key, &request, Some(view), &source)).transpose()
    }

    fn present(
        &mut self,
        key: &Key,
        request: &Read,
        have: Option<View>,
        source: &Source,
    ) -> Attempt<File> {
        self.load(&ENDED_HANDOFFS, key)?;
        let mut file = File {
            path: key.path.to_string(),
            exists: source.content.exists(),
            version: source.version.0,
            holder: self.turn.holder(key).map(|(_, claim)| self.holder(claim)),
            bytes: source.bytes.clone(),
            generation: self.savable_generation().0,
            handoff: self.handoff(key),
            ..File::blank()
        };
        if let Some(have) = have.filter(|have| source.is_live && have.mark != source.content.mark())
        {
            file.changed_by = self.changed_by(key, have.version)?;
        }
        let shown = self.fill(&mut file, key, request, have, source)?;
        file.partial = shown != Shown::Whole;
        file.view = if source.is_live {
            let view = self.turn.read(key, shown);
            self.show(key, view)
        } else {
            self.token(key, self.turn.view_of(source.version, source.content.mark(), shown))
        };
        Ok(file)
    }

    fn source(&mut self, key: &Key, request: &Read) -> Attempt<Source> {
        let version = match (&request.snapshot, request.version) {
            (Some(name), _) => {
                let name = name.into();
                self.load(&SNAPSHOTS, &name)?;
                self.load_path(key)?;
                self.turn.pinned(&name, key).map_err(|denial| self.denied(key, denial))?
            }
            (None, Some(version)) => self.look_if_file(key).map(|()| Version(version))?,
            (None, None) => {
                let bytes = look::bytes(&self.visit(key)?);
                let artifact = self.turn.state.artifact(key);
                let (version, content) = (artifact.version, artifact.content);
                return Ok(Source { version, content, bytes, is_live: true });
            }
        };
        let bytes = self.old_version(key, version)?;
        Ok(Source { version, content: Content::of(slice(&bytes)), bytes, is_live: false })
    }

    /// Puts the cheapest true answer into `file`, and returns what its reader then knows.
    fn fill(
        &mut self,
        file: &mut File,
        key: &Key,
        request: &Read,
        have: Option<View>,
        source: &Source,
    ) -> Result<Shown> {
        let known = have.filter(|have| have.mark == source.content.mark()).map(|have| have.shown);
        let paged = request.offset.is_some() || request.limit.is_some();
        if known == Some(Shown::Whole) && !paged {
            file.unchanged = true;
            return Ok(Shown::Whole);
        }
        let Some(bytes) = slice(&source.bytes) else { return Ok(Shown::Whole) };
        let Some(text) = content::decode(bytes) else {
            file.binary = true;
            return Ok(Shown::Whole);
        };
        if let Some(have) =
            have.filter(|have| !paged && (have.shown == Shown::Whole || request.changes_only))
            && let Some(base) = self.bytes_marked(key, have.version, have.mark)?
            && let Some(diff) = self.diff(
                &base,
                &source.bytes,
                if request.changes_only { usize::MAX } else { text.len() },
            )
        {
            file.diff = Some(diff);
            return Ok(have.shown.and_changes(true));
        }
        let range = page(&text, request, known, self.room);
        let shown = &text[range.clone()];
        self.room = self.room.saturating_sub(shown.chars().count());
        file.page = (range.len() < text.len()).then(|| lines_of(&text, &range));
        file.content = Some(shown.to_owned());
        Ok(known.unwrap_or(Shown::SCRAPS).and_page(
            range.start as u64,
            range.end as u64,
            text.len() as u64,
        ))
    }
}

/// The bytes of `text` to show. A page ends at a line's end, unless one line overfills it.
fn page(text: &str, request: &Read, known: Option<Shown>, room: usize) -> Range<usize> {
    let after_lines = |from: usize, lines: usize| {
        from + text[from..].split_inclusive('\n').take(lines).map(str::len).sum::<usize>()
    };
    let known = match known {
        Some(Shown::Prefix(known)) => text.floor_char_boundary(usize::try_from(known).unwrap_or(0)),
        _ => 0,
    };
    let start = request.offset.map_or(known, |line| after_lines(0, line - 1));
    let end = request.limit.map_or(text.len(), |lines| after_lines(start, lines));
    let wanted = &text[start..end];
    let overflow = (wanted.len() > room).then(|| wanted.char_indices().nth(room)).flatten();
    match overflow {
        None => start..end,
        Some((fits, _)) => start..start + wanted[..fits].rfind('\n').map_or(fits, |end| end + 1),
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
