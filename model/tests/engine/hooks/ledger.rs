//! The ground truth: who wrote each line, who removed it, and who was told.

use std::collections::{BTreeMap, BTreeSet};

use super::gaps::Loss;
use super::run::Outcome;
use super::script::{MACHINE, Op, PERSON, Who};
use super::text::{self, Texts};

pub struct Failure {
    pub kind: String,
    pub detail: String,
}

/// What a hook has cause to look at.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    Nothing,
    File(usize),
    Tree,
}

#[derive(PartialEq)]
pub enum Message {
    Loss(usize),
    /// A diff that drops this work.
    Diff(String),
    /// From a hook of this agent.
    Warning(Who),
}

pub struct Deed<'a> {
    pub who: Who,
    pub op: Option<Op>,
    /// Whether its doer knows this work, and wants it gone.
    pub meant: &'a dyn Fn(&str) -> bool,
}

/// A line, or the indentation of one.
pub struct Work {
    pub author: Who,
    pub op: Option<Op>,
    pub file: usize,
    /// The agents whose commands ran when it was written.
    pub during: Vec<Who>,
    /// The agent whose write it followed directly, in one turn.
    pub follows: Option<Who>,
    /// Notes were lost before its author's call was over.
    pub may_lack_note: bool,
    pub has_met_hook: bool,
    /// One of those hooks had cause to look at its file.
    pub was_in_sight: bool,
    pub removal: Option<Removal>,
    /// The last removal, if it has come back since.
    undone_removal: Option<Removal>,
    is_unwanted: bool,
}

pub struct Removal {
    pub who: Who,
    pub op: Option<Op>,
    pub is_after_lost_notes: bool,
    /// The agents whose commands ran at the time.
    pub during: Vec<Who>,
    /// A command that ran at the time has the line in it.
    pub is_spelled: bool,
    /// How many messages there had been by then, and by the start of the remover's call.
    messages: usize,
    messages_before_call: usize,
}

#[derive(Default)]
pub struct Ledger {
    pub texts: Texts,
    has_lost_notes: bool,
    works: BTreeMap<String, Work>,
    messages: Vec<(Who, Message)>,
    calls: BTreeMap<Who, usize>,
    /// The text of each that runs.
    commands: BTreeMap<Who, String>,
    /// By file, until that agent's turn ends.
    last_writers: BTreeMap<usize, Who>,
    failures: Vec<Failure>,
}

impl Ledger {
    pub fn call_begins(&mut self, who: Who) {
        self.calls.insert(who, self.messages.len());
    }

    pub fn command_runs(&mut self, who: Who, typed: &str) {
        self.commands.insert(who, typed.into());
    }

    pub fn call_ends(&mut self, who: Who) {
        self.commands.remove(&who);
    }

    pub fn notes_are_lost(&mut self) {
        self.has_lost_notes = true;
        for work in self.works.values_mut() {
            work.may_lack_note |= !work.was_in_sight || self.commands.contains_key(&work.author);
        }
    }

    pub fn turn_ends(&mut self, who: Who) {
        self.last_writers.retain(|_, writer| *writer != who);
    }

    pub fn tell(&mut self, who: Who, message: Message) {
        self.messages.push((who, message));
    }

    pub fn hook_runs(&mut self, sight: Sight) {
        for work in self.works.values_mut().filter(|it| it.removal.is_none()) {
            work.has_met_hook = true;
            work.was_in_sight |= sight == Sight::Tree || sight == Sight::File(work.file);
        }
    }

    /// The host gives a hook the text that a write replaced.
    pub fn host_reports(&mut self, replaced: &str) {
        for name in text::work(replaced) {
            self.works
                .entry(name.into())
                .and_modify(|it| (it.has_met_hook, it.was_in_sight) = (true, true));
        }
    }

    pub fn note(&mut self, texts: &Texts, deed: &Deed<'_>) {
        let before = std::mem::replace(&mut self.texts, texts.clone());
        for file in (0..texts.len()).filter(|file| before[*file] != texts[*file]) {
            let (old, new) = (text::work(&before[file]), text::work(&texts[file]));
            old.difference(&new).for_each(|name| self.remove(name, deed));
            new.difference(&old).for_each(|name| self.add(name, file, deed));
            self.check_lines(&texts[file], deed);
            if deed.op != Some(Op::Indent) && deed.who != MACHINE {
                self.last_writers.insert(file, deed.who);
            }
        }
    }

    fn add(&mut self, name: &str, file: usize, deed: &Deed<'_>) {
        let work = Work {
            author: deed.who,
            op: deed.op,
            file,
            during: self.commands.keys().copied().collect(),
            follows: self.last_writers.get(&file).copied(),
            may_lack_note: self.has_lost_notes,
            has_met_hook: false,
            was_in_sight: false,
            removal: None,
            undone_removal: None,
            is_unwanted: false,
        };
        let work = self.works.entry(name.into()).or_insert(work);
        work.undone_removal = work.removal.take();
        let is_stashed = |it: &Removal| matches!(it.op, Some(Op::Stash | Op::StashAround));
        if matches!(deed.op, Some(Op::Pop | Op::StashAround))
            && work.undone_removal.as_ref().is_some_and(is_stashed)
        {
            (work.is_unwanted, work.undone_removal) = (false, None);
        }
    }

    fn remove(&mut self, name: &str, Deed { who, op, meant }: &Deed<'_>) {
        let messages = self.messages.len();
        let messages_before_call = self.calls.get(who).copied().unwrap_or(messages);
        let work = self.works.get_mut(name).unwrap();
        work.is_unwanted |= meant(name);
        // A hook that puts back someone's change repeats that one's removal.
        let repeated = work.undone_removal.take().filter(|_| *who == MACHINE);
        work.removal = repeated.or(Some(Removal {
            who: *who,
            op: *op,
            is_after_lost_notes: self.has_lost_notes,
            during: self.commands.keys().copied().collect(),
            is_spelled: self.commands.values().any(|typed| typed.contains(text::tag(name))),
            messages,
            messages_before_call,
        }));
    }

    fn check_lines(&mut self, text: &str, deed: &Deed<'_>) {
        let mut tags = BTreeSet::new();
        for tag in text.lines().map(text::tag) {
            let flaw = match tag.matches(char::is_uppercase).count() {
                1 if tags.insert(tag) => continue,
                0 => "blank",
                1 => "doubled",
                _ => "glued",
            };
            // Later writes carry the flaw on.
            if self.failures.is_empty() {
                let kind = format!("a line is {flaw} by {}", doer(deed.op));
                self.failures.push(Failure { kind, detail: tag.into() });
            }
        }
    }

    /// Indentation goes with its line, so it is lost by itself only if the line is still there.
    fn losses(&self) -> impl Iterator<Item = (&String, &Work, &Removal)> {
        let gone =
            self.works.iter().filter_map(|(name, it)| Some((name, it, it.removal.as_ref()?)));
        gone.filter(|(name, work, _)| {
            let has_line = || self.works[text::tag(name)].removal.is_none();
            !work.is_unwanted && work.has_met_hook && (!text::is_indentation(name) || has_line())
        })
    }

    pub fn has_losses(&self) -> bool {
        self.losses().next().is_some()
    }

    pub fn judge(&mut self, history: &[String], commits: &[String], outcome: &mut Outcome) {
        outcome.failures.append(&mut self.failures);
        for (name, work, removal) in self.losses() {
            let has_it = |text: &String| text::work(text).contains(name.as_str());
            let is_committed = commits.iter().any(has_it);
            let is_kept = is_committed || history.iter().any(has_it);
            let is_told = |reader: Who| {
                let says_it = |it: &Message| {
                    *it == Message::Loss(work.file) || *it == Message::Diff(name.clone())
                };
                self.messages[removal.messages..]
                    .iter()
                    .any(|(who, it)| *who == reader && says_it(it))
            };
            let mut since_call = self.messages[removal.messages_before_call..].iter();
            let is_warned = since_call.any(|(_, it)| *it == Message::Warning(removal.who));
            if is_kept && (is_warned || is_told(work.author) || is_told(PERSON)) {
                outcome.counted.push("losses that were kept and told");
            } else if let Some(gap) =
                (Loss { name, work, removal, is_kept, is_committed }).gap(is_told)
            {
                outcome.counted.push(gap);
            } else {
                let how = if is_kept { "in silence" } else { "from the history" };
                let whose = if work.author == PERSON { "a person's" } else { "an agent's" };
                let what = if text::is_indentation(name) { "indentation" } else { "line" };
                let kind = format!("{whose} {what} is lost {how} by {}", doer(removal.op));
                outcome.failures.push(Failure { kind, detail: format!("{name:?} is gone") });
            }
        }
    }
}

fn doer(op: Option<Op>) -> String {
    op.map_or("a hook".into(), |op| format!("{op:?}"))
}
