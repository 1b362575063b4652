//! What one agent last saw of one file.
//!
//! It serves doors whose calls carry no view, and the guards that are best effort. It is an
//! unsynced note: losing it can cost a refusal or a warning, never a write.

use serde::{Deserialize, Serialize};

use super::revisions::{Bytes, slice};
use super::rows::{encode, id_of};
use super::{Attempt, held, identity::note_name, notices, token, tool_hooks::LastDenial, txn::Txn};
use crate::api::{self, Notice, Result};
use crate::content;
use crate::protocol::{Agent, Generation, Key, Mark, SessionId, Shown, Version, View};
use crate::seams::Found;

const WRITES_REMEMBERED: usize = 8;
const STEPS_REMEMBERED: usize = 8;

/// From one version of a file to a later one.
pub type Step = (Version, Version);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seen {
    store: u64,
    pub agent: Agent,
    pub session: Option<SessionId>,
    pub last: Option<View>,
    /// The changes that the agent has been shown since it last wrote the whole file, oldest first.
    pub news: Vec<Step>,
    /// The last version of which it had the whole text, if a hook has moved `last` on since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub had_whole: Option<Version>,
    /// The newest version by others that a hook has told it of.
    #[serde(default)]
    pub told: Version,
    /// A hook has told it that its work here is gone, and it has not written the file since.
    #[serde(default)]
    pub lost_own_work: bool,
    /// The last write by its host's own tools that was denied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub denied: Option<LastDenial>,
    /// A text that was refused as stale, and the version that it was made from.
    pub refused: Option<(Mark, Version)>,
    /// The agent's last few writes, and the newest version that they have been checked against.
    wrote: Vec<Version>,
    pub checked: Version,
}

impl Seen {
    pub fn hears_of(&mut self, step: Step) {
        self.news.drain(..self.news.len().saturating_sub(STEPS_REMEMBERED - 1));
        self.news.push(step);
    }

    fn is_blank(&self) -> bool {
        let has_denial = self.denied.is_some() || self.refused.is_some();
        self.last.is_none() && self.wrote.is_empty() && !has_denial && !self.lost_own_work
    }

    pub fn has_written(&mut self, version: Version) {
        self.wrote.drain(..self.wrote.len().saturating_sub(WRITES_REMEMBERED - 1));
        self.wrote.push(version);
        self.checked = version;
    }
}

pub struct Memory {
    noted: Option<Seen>,
    seen: Seen,
    notice: Option<Notice>,
}

fn topic(key: &Key) -> String {
    format!("{:016x}", id_of(key))
}

impl Txn<'_> {
    pub fn seen(&mut self, key: &Key) -> &mut Seen {
        &mut self.memory(key).seen
    }

    fn memory(&mut self, key: &Key) -> &mut Memory {
        let (store, caller, notebook) = (self.meta.id, &self.turn.caller, self.notebook.as_ref());
        let notes = &self.engine.seams().notes;
        self.memories.entry(key.clone()).or_insert_with(|| {
            let noted =
                parse(notes.get(&topic(key), &note_name(notebook.unwrap_or(&caller.agent))), store);
            // All the processes of a hosted agent share its notes.
            let (agent, session) =
                (caller.agent.clone(), caller.session.filter(|_| notebook.is_none()));
            let (wrote, checked) = noted
                .as_ref()
                .map(|noted| (noted.wrote.clone(), noted.checked))
                .unwrap_or_default();
            // A new process under an old name has read nothing, but the work is still its own.
            let seen = noted.clone().filter(|noted| noted.session == session);
            let seen = seen.map(|seen| Seen { agent: agent.clone(), ..seen });
            let fresh = Seen {
                store,
                agent,
                session,
                last: None,
                news: Vec::new(),
                had_whole: None,
                told: Version(0),
                lost_own_work: false,
                denied: None,
                refused: None,
                wrote,
                checked,
            };
            Memory { noted, seen: seen.unwrap_or(fresh), notice: None }
        })
    }

    /// What every agent last saw of `key`.
    pub fn seen_by_all(&self, key: &Key) -> Vec<Seen> {
        let notes = self.engine.seams().notes.all(&topic(key));
        notes.into_iter().filter_map(|note| parse(Some(note), self.meta.id)).collect()
    }

    pub fn keep_memories(&mut self) {
        // Anonymous callers cannot be told apart.
        if self.turn.caller.agent == Agent::ANONYMOUS {
            return;
        }
        for (key, Memory { noted, seen, notice }) in std::mem::take(&mut self.memories) {
            let is_blank = noted.is_none() && seen.is_blank();
            if noted.as_ref() != Some(&seen) && !is_blank {
                self.engine.seams().notes.put(
                    &topic(&key),
                    &note_name(self.notebook.as_ref().unwrap_or(&seen.agent)),
                    &encode(&seen),
                );
            }
            held(&self.engine.me.notices).extend(notice);
        }
    }

    pub fn view(&self, key: &Key, token: &api::View) -> Result<View> {
        token::decode(self.meta.id, key, token)
    }

    /// Without the lock, a generation that this turn moved will not be saved, so no view has it.
    pub fn savable_generation(&self) -> Generation {
        if self.rows.is_locked() { self.turn.state.generation } else { self.saved.generation }
    }

    fn savable(&self, view: View) -> View {
        View { generation: self.savable_generation(), ..view }
    }

    pub fn token(&self, key: &Key, view: View) -> api::View {
        token::encode(self.meta.id, key, &self.savable(view))
    }

    /// Hands the caller a view of the current content.
    pub fn show(&mut self, key: &Key, view: View) -> api::View {
        let view = self.savable(view);
        let seen = self.seen(key);
        if let Some(last) = seen.last.replace(view).filter(|last| last.mark != view.mark) {
            seen.hears_of((last.version, view.version));
        }
        seen.had_whole = None;
        self.token(key, view)
    }

    /// The same for content that the caller made itself, which is no news to it.
    pub fn show_own(&mut self, key: &Key, shown: Shown) -> api::View {
        self.seen(key).last = None;
        let view = self.turn.read(key, shown);
        self.show(key, view)
    }

    /// Looks at a file for the caller, who is told if an outside writer undid one of its last writes.
    pub(super) fn visit(&mut self, key: &Key) -> Attempt<Option<Found>> {
        let found = self.look(key)?;
        self.check_undone(key, &super::look::bytes(&found))?;
        Ok(found)
    }

    fn check_undone(&mut self, key: &Key, current: &Bytes) -> Result<()> {
        let now = self.turn.state.artifact(key).version;
        let Seen { wrote, checked, .. } = self.seen(key).clone();
        let Some(&last) = wrote.last().filter(|_| checked < now) else { return Ok(()) };
        if self.authors(key, checked, now)?.contains(&Agent::OUTSIDE)
            && self.undoes_any(key, &wrote, checked, current)?
        {
            let memory = self.memory(key);
            memory.seen.wrote.clear();
            memory.notice = Some(notices::work_undone(key, last));
        }
        self.seen(key).checked = now;
        Ok(())
    }

    /// Whether the step from `checked` to `current` put back what one of `writes` had changed.
    fn undoes_any(
        &self,
        key: &Key,
        writes: &[Version],
        checked: Version,
        current: &Bytes,
    ) -> Result<bool> {
        let Some(earlier) = self.bytes_of(key, checked)?.filter(|earlier| earlier != current)
        else {
            return Ok(false);
        };
        for &wrote in writes.iter().rev() {
            let before = self.bytes_of(key, Version(wrote.0.saturating_sub(1)))?;
            let Some((before, after)) = before.zip(self.bytes_of(key, wrote)?) else { continue };
            let [old, new, was, now] =
                [&before, &after, &earlier, current].map(|bytes| slice(bytes).unwrap_or_default());
            if current.is_none()
                || (*current == before && earlier == after)
                || content::undoes(old, new, was, now, false)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

fn parse(note: Option<Vec<u8>>, store: u64) -> Option<Seen> {
    serde_json::from_slice(&note?).ok().filter(|seen: &Seen| seen.store == store)
}
