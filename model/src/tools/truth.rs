//! Who really wrote, saw and removed each line. No verdict is given any of this.

use super::File;
use super::moves::Tool;
use super::text::Text;

/// No line, the original, and one for each write of the largest bounds and the call after it.
const LINES: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Actor {
    Agent(usize),
    #[default]
    Person,
}

/// The life of one line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Work {
    pub author: Actor,
    pub is_in_git: bool,
    /// A program wrote it, and no call spelled it.
    pub is_generated: bool,
    /// By agent: it was shown the line, or typed it.
    pub is_seen: [bool; 2],
    /// By agent: the line was written between the two hooks of its call.
    pub came_during: [bool; 2],
    /// By agent: it has written another line in its place.
    pub is_rejected: [bool; 2],
    pub loss: Option<Loss>,
}

/// How a line that a hook had seen on the disk went from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loss {
    pub slot: usize,
    pub by: Actor,
    pub tool: Option<Tool>,
    /// What took its place comes from a copy of the whole file, and a hook had seen it there.
    pub is_from_copy: bool,
    pub was_seen: bool,
    pub was_in_own_output: bool,
    /// Its author was discarding the file, or a person removed it during a call of its author
    /// that has the file's name in it, or may be making the file anew.
    pub looks_meant: bool,
    /// Its remover wrote a line of its own in that place.
    pub is_aimed: bool,
    /// Another line has come or gone in that place since.
    pub is_overtaken: bool,
    pub is_author_told: bool,
    pub is_user_told: bool,
}

/// A write to one place of the file.
#[derive(Clone, Copy)]
pub struct Stroke {
    pub by: Actor,
    pub tool: Option<Tool>,
    pub is_aimed: bool,
    pub is_from_copy: bool,
    /// By agent.
    pub running: [Option<Tool>; 2],
}

/// Who changed the disk between two hooks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Writers {
    #[default]
    Nobody,
    /// This agent, while no call of the other ran.
    Only(usize),
    Others,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Truth {
    /// By the line's words.
    works: [Work; LINES],
    /// Since the last hook.
    pub writers: Writers,
    /// By agent: it has read or written out the whole file at some time.
    pub has_read_all: [bool; 2],
    /// By agent: since it last read the file, its program has written that, or a peer's hook has
    /// put a line of its own back.
    pub has_unread_output: [bool; 2],
    /// By agent: someone else has changed the file, or has work in it that git lacks.
    pub has_company: [bool; 2],
    /// By agent: it lost a claim and has not read since. True if that was by force.
    pub lost_claim: [Option<bool>; 2],
    /// By agent: the file came into being during its call.
    pub is_output: [bool; 2],
    pub has_consent: bool,
}

impl Truth {
    pub fn new(file: File) -> Self {
        let has_company = [matches!(file, File::Secret | File::Large); 2];
        let mut truth = Self { has_company, ..Self::default() };
        truth.works[1].is_in_git = file == File::Tracked;
        truth
    }

    pub fn work(&self, words: u8) -> Work {
        self.works[usize::from(words)]
    }

    pub fn work_mut(&mut self, words: u8) -> &mut Work {
        &mut self.works[usize::from(words)]
    }

    pub fn losses(&self) -> impl Iterator<Item = (u8, Work, Loss)> + use<> {
        (0..).zip(self.works).filter_map(|(words, work)| Some((words, work, work.loss?)))
    }

    /// No hook can tell a person's line from output if both it and the file came during commands.
    pub fn is_in_own_output(&self, agent: usize, work: Work) -> bool {
        self.is_output[agent] && work.came_during[agent] && work.author == Actor::Person
    }

    pub fn commit(&mut self, text: Text) {
        text.beyond(Text::ABSENT).for_each(|(_, words)| self.work_mut(words).is_in_git = true);
    }

    pub fn show(&mut self, agent: usize, text: Text, is_whole: bool) {
        text.beyond(Text::ABSENT).for_each(|(_, words)| self.work_mut(words).is_seen[agent] = true);
        self.lost_claim[agent] = None;
        self.has_read_all[agent] |= is_whole;
        self.has_unread_output[agent] &= !is_whole;
        let own = self.works.iter_mut().filter(|it| is_whole && it.author == Actor::Agent(agent));
        own.flat_map(|work| &mut work.loss).for_each(|loss| loss.is_author_told = true);
    }

    /// `agent` is told that a line is gone. What a hook says of its own call, the user sees too.
    pub fn tell(&mut self, words: u8, agent: usize, is_caller: bool) {
        let work = self.work_mut(words);
        if let Some(loss) = &mut work.loss {
            loss.is_author_told |= work.author == Actor::Agent(agent);
            loss.is_user_told |= is_caller;
        }
    }

    /// `text` is written over `disk`. The last hook saw `sighted`.
    pub fn strike(
        &mut self,
        stroke: Stroke,
        slot: usize,
        text: Text,
        (disk, sighted): (Text, Text),
    ) {
        let Stroke { by, tool, is_aimed, is_from_copy, running } = stroke;
        let is_running = running.map(|tool| tool.is_some());
        let (old, new) = (sighted.words(slot), text.words(slot));
        // An author that writes anew in the place of its line no longer counts on that.
        let own = self.works.iter_mut().filter(|work| is_aimed && work.author == by);
        own.flat_map(|work| &mut work.loss).for_each(|it| it.is_author_told |= it.slot == slot);
        if new != disk.words(slot) {
            let earlier = self.works.iter_mut().flat_map(|work| &mut work.loss);
            earlier.filter(|loss| loss.slot == slot).for_each(|loss| loss.is_overtaken = true);
            let work = self.work_mut(new);
            work.loss = None;
            // Whoever brings back a line that was known to be gone is its author now.
            if new != old && new != 0 {
                (work.author, work.came_during) = (by, is_running);
                work.is_generated = tool.is_some_and(|it| !it.supplies_text() && it != Tool::Sed);
            }
        }
        // Of several writes between two hooks, the last is the one that the line goes with,
        // unless its author has removed it.
        if old != new && old != 0 && (old == disk.words(slot) || self.work(old).loss.is_some()) {
            let was_in_own_output =
                matches!(by, Actor::Agent(it) if self.is_in_own_output(it, self.work(old)));
            let is_output = self.is_output;
            let work = self.work_mut(old);
            let was_seen = match by {
                Actor::Agent(agent) => {
                    work.is_rejected[agent] |= is_aimed;
                    work.is_seen[agent]
                }
                Actor::Person => is_aimed,
            };
            let looks_meant = match work.author {
                Actor::Agent(author) => running[author].is_some_and(|call| {
                    let may_remake = call.names_file() || (is_output[author] && work.is_generated);
                    call == Tool::Discard || (by == Actor::Person && may_remake)
                }),
                Actor::Person => false,
            };
            work.loss = (work.author != by).then_some(Loss {
                slot,
                by,
                tool,
                is_from_copy,
                was_seen,
                was_in_own_output,
                looks_meant,
                is_aimed,
                is_overtaken: false,
                is_author_told: false,
                is_user_told: false,
            });
        }
    }

    pub fn note_writer(&mut self, by: Actor, is_running: [bool; 2], before: Text, after: Text) {
        if before == after {
            return;
        }
        let agent = (0..2).find(|agent| by == Actor::Agent(*agent));
        (0..2).for_each(|it| self.has_company[it] |= agent != Some(it) || is_running[1 - it]);
        if before == Text::ABSENT {
            self.is_output = is_running;
        }
        let writers = agent.filter(|it| !is_running[1 - it]).map_or(Writers::Others, Writers::Only);
        let is_first = self.writers == Writers::Nobody || self.writers == writers;
        self.writers = if is_first { writers } else { Writers::Others };
    }

    /// A hook of `agent` makes `merged` of `disk`.
    pub fn restore(&mut self, agent: usize, disk: Text, merged: Text) {
        for (_, words) in merged.beyond(disk) {
            self.has_company[agent] |= self.work(words).author != Actor::Agent(agent);
            self.has_unread_output[1 - agent] |= self.work(words).author == Actor::Agent(1 - agent);
            self.work_mut(words).loss = None;
        }
    }
}
