//! Telling of a conflict at the write that makes it: with another worktree's lines, or with a
//! definition that a peer has changed. These are notices, so a fault here never fails a write.

#[warn(missing_docs)]
pub mod api;

mod definitions;
mod lines;
mod list;
mod worktrees;

use std::time::{Duration, Instant};

use engine::api::{Publish, Result, Written};
use engine::store::{digest, encode};
use engine::{Engine, ops};
use protocol::{Agent, Key, Span, Version};
use serde::Serialize;

pub use list::list;

/// Of one call's files, those whose definitions are looked at.
const MOST_SOURCES: usize = 64;
/// After this, no further file or worktree is.
const LONGEST_LOOK: Duration = Duration::from_millis(1500);
const MOST_NOTICES: usize = 4;
/// Work that has rested for so long counts as abandoned.
const ABANDONED_AFTER: Span = Span::hours(14 * 24);
const TOLD: &str = "conflicts-told";
const UNCHECKED: &str = "conflicts_unchecked";

/// One look on behalf of one caller, whose next answer gets the notices.
pub struct Lookout<'e> {
    engine: &'e Engine,
    began: Instant,
    notices: std::cell::Cell<usize>,
}

/// [`ops::write`], with the notices of what it conflicts with.
pub fn write(engine: &Engine, publish: Publish) -> Result<Vec<Written>> {
    let written = ops::write(engine, publish)?;
    let checkout = engine.backend().disk.checkout().ok();
    let each = written.iter().filter_map(|it| {
        Some((engine.key_in(checkout?, &it.path), Version(it.version.checked_sub(1)?)))
    });
    Lookout::new(engine).after_writes(&Vec::from_iter(each));
    Ok(written)
}

impl<'e> Lookout<'e> {
    pub fn new(engine: &'e Engine) -> Self {
        Self { engine, began: Instant::now(), notices: 0.into() }
    }

    /// Each file comes with the version that it had before.
    pub fn after_writes(&self, files: &[(Key, Version)]) {
        let private = files.iter().map(|(key, _)| key).filter(|key| !key.is_shared());
        match self.compare_lines(private) {
            Ok(0) => {}
            Ok(left) => self.admit(&format!("{left} of these files")),
            // The same fault is likely at every write, and once is enough.
            Err(fault) if self.is_news(&self.me(), UNCHECKED, &fault.detail) => {
                self.admit(&format!("Your work ({})", fault.detail.trim_end_matches('.')));
            }
            Err(_) => {}
        }
        _ = self.compare_definitions(&files[..files.len().min(MOST_SOURCES)]);
    }

    fn admit(&self, what: &str) {
        let words = format!(
            "{UNCHECKED}: {what} could not be compared with the other worktrees. `writefence conflicts` compares all."
        );
        self.engine.keep_notices([engine::notices::notice(UNCHECKED, None, words)]);
    }

    fn is_over(&self) -> bool {
        self.began.elapsed() > LONGEST_LOOK || self.notices.get() >= MOST_NOTICES
    }

    fn me(&self) -> Agent {
        Agent::new(&self.engine.name())
    }

    fn tell(&self, kind: &str, key: &Key, words: &str) {
        self.notices.set(self.notices.get() + 1);
        self.engine.keep_notices([engine::notices::notice(
            kind,
            Some(key),
            format!("{kind}: {words}"),
        )]);
    }

    /// Whether this is not what `agent` last heard on the subject. From now on it is.
    fn is_news(&self, agent: &Agent, subject: impl Serialize, state: impl Serialize) -> bool {
        let (notes, name) = (&self.engine.backend().notes, note_name(agent, subject));
        let state = encode(&digest(&encode(&state)));
        let is_news = notes.get(TOLD, &name).as_ref() != Some(&state);
        is_news.then(|| notes.put(TOLD, &name, &state));
        is_news
    }

    fn forget(&self, agent: &Agent, subject: impl Serialize) {
        self.engine.backend().notes.remove(TOLD, &note_name(agent, subject));
    }
}

fn note_name(agent: &Agent, subject: impl Serialize) -> String {
    format!("{:x}", digest(&encode(&(agent, subject))))
}
