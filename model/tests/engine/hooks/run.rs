//! One run: each step in its stages, with the steps of others between them.

use std::collections::BTreeMap;
use std::time::Duration;

use engine::Identity;
use writefence::{Change, Edit, File, Read, Workspace};

use super::calls::Call;
use super::git::Git;
use super::ledger::{Deed, Failure, Ledger, Message};
use super::machine::{Machine, file_of};
use super::memory::Memory;
use super::script::{AGENTS, LIBRARY, MACHINE, Op, PATHS, PERSON, Step, Who};
use super::text::{self, Texts};

const FIRST_LINES: usize = 3;
const MOST_ATTEMPTS: usize = 3;
/// Some pass within a lease and before a stat settles, and some do not.
const PAUSES_MS: [u64; 5] = [1, 40, 300, 900, 4000];

#[derive(Default)]
pub struct Outcome {
    pub failures: Vec<Failure>,
    pub story: Vec<String>,
    /// Events whose totals show what the runs have reached.
    pub counted: Vec<&'static str>,
}

enum Stage {
    Admitted(Call),
    Done(Call),
    Editing(Step, String),
    Merging(Step, File),
}

#[derive(Default)]
pub struct Run {
    pub machine: Machine,
    pub ledger: Ledger,
    pub outcome: Outcome,
    memories: BTreeMap<Who, Memory>,
    /// With the steps of others that each waits for.
    pending: BTreeMap<Who, (usize, Stage)>,
    tags: usize,
    /// One agent is alone, and there are no faults.
    is_calm: bool,
}

impl Run {
    pub fn play(steps: &[Step]) -> Outcome {
        let mut run =
            Self { is_calm: steps.iter().all(|it| it.who == steps[0].who), ..Self::default() };
        let texts: Texts =
            PATHS.map(|_| (0..FIRST_LINES).map(|_| run.new_tag(PERSON) + "\n").collect());
        run.machine.state().clock.advance(Duration::from_secs(3600));
        run.machine.save(&texts);
        run.ledger.note(&texts, &Deed { who: PERSON, op: None, meant: &|_| false });
        run.machine.state().git.commits.push(texts);
        let agents = AGENTS.into_iter().filter(|who| steps.iter().any(|it| it.who == *who));
        agents.clone().for_each(|who| run.prompt(who, true));
        for step in steps {
            run.advance(step.who, true);
            run.begin(*step);
            run.advance(step.who, false);
            for who in run.pending.keys().copied().filter(|it| *it != step.who).collect::<Vec<_>>()
            {
                run.pending.entry(who).and_modify(|(wait, _)| *wait -= 1);
                run.advance(who, false);
            }
        }
        run.pending
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| run.advance(it, true));
        run.say("last prompts".into());
        agents.for_each(|who| run.prompt(who, false));
        run.judge()
    }

    fn judge(mut self) -> Outcome {
        let library = self.library();
        let newest = library.read_all(PATHS).unwrap();
        self.pass_on_notices(&library);
        let (commits, mut history) = (self.machine.state().git.commits.concat(), Vec::new());
        if self.ledger.has_losses() {
            for (file, version) in
                newest.iter().flat_map(|it| (1..=it.version).map(move |v| (it, v)))
            {
                let read = library.read(Read::new(&file.path).version(version));
                history.extend(read.ok().and_then(|it| it.content));
            }
        }
        self.ledger.judge(&history, &commits, &mut self.outcome);
        self.outcome
    }

    pub fn say(&mut self, line: String) {
        self.outcome.story.push(line);
    }

    pub fn memory(&mut self, who: Who) -> &mut Memory {
        self.memories.entry(who).or_default()
    }

    fn new_tag(&mut self, who: Who) -> String {
        self.tags += 1;
        text::new_tag(who, self.tags)
    }

    fn library(&self) -> Workspace {
        Workspace::over(self.machine.engine(Identity::passing(Some(&LIBRARY.to_string())).unwrap()))
    }

    fn pass_on_notices(&mut self, library: &Workspace) {
        for notice in library.take_notices() {
            self.say(format!("  {LIBRARY} told: {}", notice.detail));
            let paths = PATHS.into_iter().filter(|path| notice.detail.contains(path));
            paths.for_each(|path| self.ledger.tell(LIBRARY, Message::Loss(file_of(path))));
        }
    }

    /// Enters what has become of the files. `deed` has the step, and the line that it is to remove.
    pub fn note_changes(&mut self, who: Who, deed: Option<(Op, &str)>) {
        let (texts, op) = (self.machine.texts(), deed.map(|(op, _)| op));
        for file in (0..PATHS.len()).filter(|it| texts[*it] != self.ledger.texts[*it]) {
            let by = if who == MACHINE { "a hook".into() } else { who.to_string() };
            let line = format!("  {by} leaves {} {}", PATHS[file], text::shown(&texts[file]));
            self.outcome.story.push(line);
        }
        let seen = &self.memories.entry(who).or_default().seen;
        let meant = |work: &str| match deed {
            Some((Op::Remove | Op::Delete, line)) => text::tag(line) == text::tag(work),
            Some((op, _)) => op.discards() && seen.contains(work),
            None => false,
        };
        self.ledger.note(&texts, &Deed { who, op, meant: &meant });
    }

    fn begin(&mut self, step: Step) {
        let Step { who, op, file, pick, .. } = step;
        self.machine
            .state()
            .clock
            .advance(Duration::from_millis(PAUSES_MS[pick % PAUSES_MS.len()]));
        if !AGENTS.contains(&who) || op == Op::Prompt {
            self.say(format!("{who} {op:?}"));
        }
        let stage = match op {
            Op::DropNote => return self.machine.state().dropping = 1 << (pick % 6),
            Op::WipeNotes => {
                self.ledger.notes_are_lost();
                return self.machine.state().notes.clear();
            }
            Op::GitFails => return self.machine.state().git.failing = pick % 63 + 1,
            Op::GitIsSlow => return self.machine.state().git.slow = pick % 63 + 1,
            Op::Prompt => return self.prompt(who, false),
            Op::Add | Op::Delete | Op::Move | Op::Indent => {
                return self.save_as_person(step, &self.machine.texts()[file]);
            }
            Op::StaleSave => Some(Stage::Editing(step, self.machine.texts()[file].clone())),
            Op::Merge => {
                let library = self.library();
                let read = library.read(PATHS[file]).unwrap();
                self.pass_on_notices(&library);
                Some(Stage::Merging(step, read))
            }
            _ => self.admit(step).map(Stage::Admitted),
        };
        self.pending.extend(stage.map(|stage| (who, (step.waits[0], stage))));
    }

    fn advance(&mut self, who: Who, to_the_end: bool) {
        while self.pending.get(&who).is_some_and(|(wait, _)| to_the_end || *wait == 0) {
            self.machine.state().clock.advance(Duration::from_millis(1));
            match self.pending.remove(&who).unwrap().1 {
                Stage::Admitted(mut call) => {
                    self.carry_out(&mut call);
                    self.pending.insert(who, (call.step.waits[1], Stage::Done(call)));
                }
                Stage::Done(call) => {
                    (call.step.waits != [0, 0]).then(|| self.say(format!("{who}'s call ends")));
                    self.close(&call);
                }
                Stage::Editing(step, opened) => self.save_as_person(step, &opened),
                Stage::Merging(step, read) => self.merge(step, &read),
            }
        }
    }

    /// An agent redoes a denied write, but does not insist on a discard.
    fn admit(&mut self, step: Step) -> Option<Call> {
        let Step { who, op, file, .. } = step;
        for _ in 0..MOST_ATTEMPTS {
            if op.needs_copy() && self.memory(who).copies[file].is_none() {
                let mut read = self.admit(Step { op: Op::Read, ..step })?;
                self.carry_out(&mut read);
                self.close(&read);
            }
            let copy = self.memory(who).copies[file].clone().unwrap_or_default();
            let new = self.new_tag(who);
            let mut call = Call::new(step, self.tags as u64, &copy, new, &self.machine);
            if (op.needs_copy() && copy.is_empty()) || !call.applies(&self.machine.texts()) {
                self.memory(who).copies[file] = None;
                continue;
            }
            self.say(format!("{who} {op:?} {}", PATHS[file]));
            self.outcome.counted.push("calls");
            self.ledger.call_begins(who);
            if self.before_tool(&call) {
                call.is_command().then(|| self.ledger.command_runs(who, &call.typed));
                self.change_files(&mut call, Call::start);
                return Some(call);
            }
            self.outcome.counted.push("denials");
            if self.is_calm {
                let kind = format!("a lone agent's {op:?} is denied");
                self.outcome.failures.push(Failure { kind, detail: PATHS[file].into() });
            }
            (!op.discards()).then_some(())?;
        }
        None
    }

    fn change_files(&mut self, call: &mut Call, stage: fn(&mut Call, &mut Texts, &mut Git)) {
        let mut files = self.machine.texts();
        stage(call, &mut files, &mut self.machine.state().git);
        self.machine.save(&files);
        self.note_changes(call.step.who, Some((call.step.op, &call.anchor)));
    }

    fn carry_out(&mut self, call: &mut Call) {
        self.change_files(call, Call::finish);
        call.teach(self.memory(call.step.who));
    }

    fn close(&mut self, call: &Call) {
        self.after_tool(call);
        self.ledger.call_ends(call.step.who);
    }

    fn save_as_person(&mut self, Step { op, file, pick, .. }: Step, opened: &str) {
        let (mut files, line) =
            (self.machine.texts(), text::picked(opened, pick).unwrap_or_default());
        files[file] = match op {
            Op::Delete => text::without(opened, line),
            Op::Move if !line.is_empty() => {
                text::with_at(&text::without(opened, line), pick / 8, line)
            }
            Op::Indent => text::indented(opened, line),
            _ => {
                let text = text::with_at(opened, pick, &self.new_tag(PERSON));
                text::ended_if(!pick.is_multiple_of(7), &text)
            }
        };
        self.machine.save(&files);
        self.note_changes(PERSON, Some((op, line)));
    }

    fn merge(&mut self, Step { op, file, pick, .. }: Step, read: &File) {
        let (library, new) = (self.library(), self.new_tag(LIBRARY));
        let edit = match text::picked(read.content.as_deref().unwrap_or_default(), pick) {
            Some(old) if !pick.is_multiple_of(3) => {
                Edit::Replace { old: old.into(), new: format!("{old}\n{new}") }
            }
            _ => Edit::Append(new),
        };
        match library.commit(Change::edits(PATHS[file], [edit]).base(&read.view)) {
            Ok(_) => self.outcome.counted.push("edits through the library"),
            Err(refusal) => self.say(format!("  {LIBRARY} is refused: {:?}", refusal.reason)),
        }
        self.note_changes(LIBRARY, Some((op, "")));
        self.pass_on_notices(&library);
    }
}
