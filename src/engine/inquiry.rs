//! Asking git about a file, but never under the lock: git can be slow, and runs the user's filters.
//!
//! An attempt that needs an answer notes its question and stops. The call then asks git with
//! nothing held, and starts over.

use std::collections::BTreeMap;
use std::{cell::RefCell, rc::Rc, time::Duration};

use super::{Attempt, Stop, txn::Txn};
use crate::limits;
use crate::protocol::{Content, Key};
use crate::seams::{Disk, GitFault, Origin, Place};

/// Each question can cost a restart, so these two bound the restarts of a call.
const MOST_FILES: usize = 2 * limits::SHARED_FILES;
const MOST_QUESTIONS_PER_FILE: usize = 4;
/// A file that has outgrown this many answers is a log, which would outgrow every other too.
const ANSWERS_FOR_A_LOG: usize = 2;

pub struct Answer {
    pub origin: Origin,
    /// What the commit that is checked out has, if the copy is new to this checkout.
    pub committed: Option<Vec<u8>>,
}

pub type Reply = Result<Rc<Answer>, GitFault>;

/// A file's path, and its name in the staging folder if it was displaced.
type Subject = (String, Option<String>);

/// An answer holds for as long as this does.
#[derive(Clone, Copy, PartialEq)]
struct Sighting {
    content: Content,
    size: Option<usize>,
    /// Git may have written the same content again.
    stamp: Option<u64>,
    is_new_here: bool,
}

impl Sighting {
    fn has_grown_from(&self, earlier: &Self, held: Option<&[u8]>) -> bool {
        let start = held.zip(earlier.size).and_then(|(held, size)| held.get(..size));
        self.is_new_here == earlier.is_new_here
            && self.size > earlier.size
            && start.is_some_and(|start| Content::of(Some(start)) == earlier.content)
    }
}

/// One call's questions and answers.
#[derive(Default)]
pub struct Inquiry(RefCell<Record>);

#[derive(Default)]
struct Record {
    open: BTreeMap<Subject, (Sighting, Option<Vec<u8>>)>,
    answered: BTreeMap<Subject, Vec<(Sighting, Reply)>>,
    time_spent: Duration,
    /// Of all the files asked about.
    bytes: usize,
}

impl Inquiry {
    /// The caller must not hold the lock.
    pub fn ask(&self, disk: &dyn Disk) {
        let record = &mut *self.0.borrow_mut();
        let mut time_left = limits::GIT_WAIT.saturating_sub(record.time_spent);
        for (subject, (sighting, held)) in std::mem::take(&mut record.open) {
            let (path, staged) = &subject;
            let place = staged.as_deref().map_or(Place::File(path), Place::Staged);
            let origin = disk.origin(path, place, held.as_deref(), &mut time_left);
            let reply = origin.and_then(|origin| {
                let committed = sighting.is_new_here.then(|| disk.committed(path, &mut time_left));
                Ok(Rc::new(Answer { origin, committed: committed.transpose()?.flatten() }))
            });
            record.answered.entry(subject).or_default().push((sighting, reply));
        }
        record.time_spent = limits::GIT_WAIT - time_left;
    }
}

impl Record {
    /// `None` if the question is now open.
    fn reply(&mut self, subject: Subject, now: Sighting, held: Option<&[u8]>) -> Option<Reply> {
        let answers = self.answered.get(&subject).map_or(&[][..], Vec::as_slice);
        let is_log = answers.len() >= ANSWERS_FOR_A_LOG;
        let holds = |then: &Sighting| *then == now || (is_log && now.has_grown_from(then, held));
        if let Some((_, reply)) = answers.iter().rfind(|(then, _)| holds(then)) {
            return Some(reply.clone());
        }
        let cause = if answers.len() >= MOST_QUESTIONS_PER_FILE {
            "the file kept changing while git was asked"
        } else if self.time_spent >= limits::GIT_WAIT {
            "git did not answer in time"
        } else if self.answered.len() + self.open.len() >= MOST_FILES
            || self.bytes > limits::BYTES_PER_CALL
        {
            "there is too much to ask git in one call"
        } else {
            self.bytes += now.size.unwrap_or(0);
            self.open.insert(subject, (now, held.map(<[u8]>::to_vec)));
            return None;
        };
        Some(Err(GitFault { cause: cause.into(), is_passing: true }))
    }
}

impl Txn<'_> {
    /// What git says of `held`, which is in `place`.
    pub(super) fn ask_git(
        &self,
        key: &Key,
        place: Place<'_>,
        held: Option<&[u8]>,
    ) -> Attempt<Reply> {
        let (staged, stamp) = match place {
            Place::File(path) => (None, self.disk().stamp(path).map(|stamp| stamp.digest)),
            Place::Staged(name) => (Some(name.to_owned()), None),
        };
        let sighting = Sighting {
            content: Content::of(held),
            size: held.map(<[u8]>::len),
            stamp,
            is_new_here: self.is_new_here(key),
        };
        let subject = (key.path.to_string(), staged);
        self.inquiry.0.borrow_mut().reply(subject, sighting, held).ok_or(Stop::NeedsGit)
    }

    pub(super) fn has_question(&self, key: &Key) -> bool {
        self.inquiry.0.borrow().open.keys().any(|(path, _)| *path == key.path)
    }

    /// Stops for the questions of steps whose own stop was passed over.
    pub(super) fn need_answers(&self) -> Attempt<()> {
        if self.inquiry.0.borrow().open.is_empty() { Ok(()) } else { Err(Stop::NeedsGit) }
    }

    /// Takes a step for each item. All their questions for git then cost one restart together.
    pub(super) fn for_all<I, T>(
        &mut self,
        items: impl IntoIterator<Item = I>,
        mut step: impl FnMut(&mut Self, I) -> Attempt<T>,
    ) -> Attempt<Vec<T>> {
        let outcomes = items.into_iter().map(|item| step(self, item));
        let done = outcomes.filter(|outcome| !matches!(outcome, Err(Stop::NeedsGit))).collect();
        self.need_answers().and(done)
    }
}
