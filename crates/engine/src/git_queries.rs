//! Asking git about a file, but never under the lock: git can be slow, and runs the user's filters.
//!
//! An attempt that needs an answer notes its question and stops. The call then asks git with
//! nothing held, and starts over.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use protocol::{Content, Key, Retry};

use crate::traits::{Disk, GitFault, Origin, Place};
use crate::{Attempt, Stop, limits};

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
struct Observation {
    content: Content,
    size: Option<usize>,
    /// Git may have written the same content again.
    stat: Option<u64>,
    is_new_here: bool,
}

impl Observation {
    fn has_grown_from(&self, earlier: &Self, found: Option<&[u8]>) -> bool {
        let start = found.zip(earlier.size).and_then(|(found, size)| found.get(..size));
        self.is_new_here == earlier.is_new_here
            && self.size > earlier.size
            && start.is_some_and(|start| Content::of(Some(start)) == earlier.content)
    }
}

/// One call's questions and answers.
#[derive(Default)]
pub struct GitQueries(RefCell<Record>);

#[derive(Default)]
struct Record {
    open: BTreeMap<Subject, (Observation, Option<Vec<u8>>)>,
    answered: BTreeMap<Subject, Vec<(Observation, Reply)>>,
    time_spent: Duration,
    /// Of all the files asked about.
    bytes: usize,
}

impl GitQueries {
    /// The caller must not hold the lock.
    pub fn ask(&self, disk: &dyn Disk) {
        let record = &mut *self.0.borrow_mut();
        let mut time_left = limits::GIT_WAIT.saturating_sub(record.time_spent);
        for (subject, (observation, found)) in std::mem::take(&mut record.open) {
            let (path, staged) = &subject;
            let place = staged.as_deref().map_or(Place::File(path), Place::Staged);
            let origin = disk.origin(path, place, found.as_deref(), &mut time_left);
            let reply = origin.and_then(|origin| {
                let committed =
                    observation.is_new_here.then(|| disk.committed(path, &mut time_left));
                Ok(Rc::new(Answer { origin, committed: committed.transpose()?.flatten() }))
            });
            record.answered.entry(subject).or_default().push((observation, reply));
        }
        record.time_spent = limits::GIT_WAIT - time_left;
    }
}

impl Record {
    /// `None` if the question is now open.
    fn reply(&mut self, subject: Subject, now: Observation, found: Option<&[u8]>) -> Option<Reply> {
        let answers = self.answered.get(&subject).map_or(&[][..], Vec::as_slice);
        let is_log = answers.len() >= ANSWERS_FOR_A_LOG;
        let holds =
            |then: &Observation| *then == now || (is_log && now.has_grown_from(then, found));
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
            self.open.insert(subject, (now, found.map(<[u8]>::to_vec)));
            return None;
        };
        Some(Err(GitFault { cause: cause.into(), is_passing: true }))
    }
}

impl GitQueries {
    /// What git says of `found`, which is in `place`.
    pub(crate) fn reply(
        &self,
        disk: &dyn Disk,
        (key, is_new_here): (&Key, bool),
        place: Place<'_>,
        found: Option<&[u8]>,
    ) -> Attempt<Reply> {
        let (staged, stat) = match place {
            Place::File(path) => (None, disk.stat(path).map(|stat| stat.digest)),
            Place::Staged(name) => (Some(name.to_owned()), None),
        };
        let observation = Observation {
            content: Content::of(found),
            size: found.map(<[u8]>::len),
            stat,
            is_new_here,
        };
        let subject = (key.path.to_string(), staged);
        self.0.borrow_mut().reply(subject, observation, found).ok_or(Stop::Retry(Retry::NeedsGit))
    }

    pub(crate) fn has_question(&self, key: &Key) -> bool {
        self.0.borrow().open.keys().any(|(path, _)| *path == key.path)
    }

    /// Stops for the questions of steps whose own stop was passed over.
    pub(crate) fn need_answers(&self) -> Attempt<()> {
        if self.0.borrow().open.is_empty() { Ok(()) } else { Err(Stop::Retry(Retry::NeedsGit)) }
    }
}
