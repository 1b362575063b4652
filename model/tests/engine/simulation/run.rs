//! One run: the real engine and real redb beside the reference.

use std::collections::BTreeMap;
use std::time::Duration;

use backend::local::StateFolder;
use backend::store::RedbStore;
use engine::traits::{Clock, Records, Store, Writer};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tempfile::TempDir;
use writefence::{Change, Claim, Edit, Publish, Read, Reason, Result, View, Workspace};

use super::faults::{FAULTS, Fault, Shared};
use super::reference::{Operation, PATHS, Reference, Texts, ended_if, missing_end, with_line};
use crate::files::{Access, MemoryDisk};
use crate::quiet::{self, Quiet, TestClock};

const AGENTS: [&str; 2] = ["ada", "bo"];
const CLAIM: Duration = Duration::from_secs(3600);

/// Each file that an answer names, with its version and any view of it.
type Answer = Vec<(String, u64, Option<View>)>;

/// The real store. An agent that always finds its lock taken writes by way of drafts.
struct Contended {
    store: RedbStore,
    finds_lock_taken: bool,
}

impl Store for Contended {
    fn snapshot(&self) -> Result<Box<dyn Records>, engine::Fault> {
        self.store.snapshot()
    }

    fn lock(&self, wait: Duration) -> Result<Box<dyn Writer>, engine::Fault> {
        self.store.lock(wait)
    }

    fn lock_if_free(&self, wait: Duration) -> Result<Option<Box<dyn Writer>>, engine::Fault> {
        if self.finds_lock_taken { Ok(None) } else { self.store.lock_if_free(wait) }
    }

    fn compact(&self) {
        self.store.compact();
    }
}

pub struct Run {
    agents: Vec<Workspace>,
    pub machine: Shared,
    clock: TestClock,
    reference: Reference,
    acknowledged: Vec<(usize, u64, Option<String>)>,
    /// For each inode that the first file has had: what must come before another line.
    missing_ends: BTreeMap<usize, &'static str>,
    lines: usize,
    chance: TestRng,
    folder: TempDir,
}

impl Run {
    pub fn new(seed: u64, flush_after_bytes: u64) -> Self {
        let mut run = Self {
            agents: Vec::new(),
            machine: Shared::default(),
            clock: TestClock::default(),
            reference: Reference::default(),
            acknowledged: Vec::new(),
            missing_ends: BTreeMap::new(),
            lines: 0,
            chance: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed.to_le_bytes(); 4].concat()),
            folder: TempDir::new().unwrap(),
        };
        run.machine.0.lock().unwrap().flush_after_bytes = flush_after_bytes;
        run.agents = AGENTS.map(|name| run.agent(name)).into();
        for agent in 0..AGENTS.len() {
            run.perform(agent, &Operation::OutsideSave { file: 2 * agent, ends_line: agent > 0 });
        }
        (0..AGENTS.len()).for_each(|agent| run.perform(agent, &Operation::Read(vec![0, 1, 2])));
        run
    }

    fn agent(&self, name: &str) -> Workspace {
        let folder = StateFolder::of(self.folder.path());
        let store =
            RedbStore::on(Box::new(self.machine.clone()), folder, Box::new(self.clock.clone()));
        let store = Contended { store, finds_lock_taken: name == AGENTS[1] };
        quiet::agent(name, store, MemoryDisk(self.machine.clone()), Quiet)
    }

    pub fn perform(&mut self, agent: usize, operation: &Operation) {
        self.lines += 1;
        self.clock.advance(Duration::from_millis(700));
        self.machine.with(|files| files.now = self.clock.now());
        let line = format!("line {}", self.lines);
        self.append_in_place(|_| String::new());
        match *operation {
            Operation::LateAppend => return self.append_late(&line),
            Operation::Merge(file) if !self.reference.has_grown(agent, file) => return,
            _ => {}
        }
        let expected = self.reference.after(agent, operation, &line);
        let answer = self.call(agent, operation, &line);
        let struck = self.heal();
        match (answer, expected) {
            (Ok(answer), Ok(next)) => self.accept(agent, operation, next, &answer),
            (Err(refusal), Err(reason)) if refusal.reason == reason => {}
            (Err(refusal), expected) if struck.is_some() => {
                assert!(
                    matches!(refusal.reason, Reason::IoError | Reason::OutcomeUnknown),
                    "{refusal}"
                );
                // A dead process gives no answer at all.
                let is_unknown = refusal.reason == Reason::OutcomeUnknown
                    || matches!(struck, Some(Fault::Kill | Fault::PowerCut));
                self.resolve(agent, operation, &line, expected.ok().filter(|_| is_unknown), struck);
            }
            (answer, expected) => {
                panic!("{operation:?} gave {answer:?}, not {:?}", expected.map(drop))
            }
        }
        let on_disk = PATHS.map(|path| self.machine.with(|files| files.text(path)));
        assert_eq!(on_disk, self.reference.texts, "after {operation:?}");
    }

    /// Adds to the first file as an outside writer, and notes how it then ends.
    fn append_in_place(&mut self, tail: impl Fn(&Option<String>) -> String) {
        self.missing_ends.extend(self.machine.with(|files| {
            let inode = files.open(PATHS[0])?;
            files.append_and_close(inode, &tail(&files.text(PATHS[0])));
            Some((inode, missing_end(&files.text(PATHS[0]))))
        }));
    }

    /// Whatever strikes the call that finds the line, it ends up in the file, once.
    fn append_late(&mut self, line: &str) {
        if self.reference.texts[0].is_none() {
            return;
        }
        let Some(file) = self.machine.with(|files| files.open_displaced(PATHS[0])) else { return };
        let end = self.missing_ends.get(&file).unwrap_or(&"");
        self.machine.with(|files| files.append_and_close(file, &format!("{end}{line}\n")));
        self.reference.texts[0] = Some(with_line(&self.reference.texts[0], line));
        self.try_to_recover();
        assert_eq!(self.observe().0, self.reference.texts);
    }

    /// A call that the armed fault may cut short.
    fn try_to_recover(&mut self) -> Option<Fault> {
        _ = self.agent("observer").read_all(PATHS);
        self.machine.0.lock().unwrap().armed = None;
        self.heal()
    }

    fn call(&self, agent: usize, operation: &Operation, line: &str) -> Result<Answer> {
        let workspace = &self.agents[agent];
        let (changes, with_id) = match operation {
            Operation::Publish { files, with_id } => (
                files
                    .iter()
                    .map(|&(file, deletes)| self.change(agent, file, deletes, line))
                    .collect(),
                with_id,
            ),
            Operation::Append { file, with_id } => {
                (vec![Change::edits(PATHS[*file], [Edit::Append(line.into())])], with_id)
            }
            Operation::Merge(file) => {
                (vec![self.change(agent, *file, false, line).merge(true)], &false)
            }
            Operation::Read(files) => {
                let read = workspace.read_all(files.iter().map(|file| PATHS[*file]))?;
                assert!(
                    files
                        .iter()
                        .zip(&read)
                        .all(|(file, read)| read.content == self.reference.texts[*file])
                );
                return Ok(read
                    .into_iter()
                    .map(|file| (file.path, file.version, Some(file.view)))
                    .collect());
            }
            other => return self.call_without_answer(workspace, other, line).map(|()| Vec::new()),
        };
        let publish = Publish::new(changes);
        let written =
            workspace.publish(if *with_id { publish.request_id(line) } else { publish })?;
        Ok(written.into_iter().map(|file| (file.path, file.version, file.view)).collect())
    }

    fn call_without_answer(
        &self,
        workspace: &Workspace,
        operation: &Operation,
        line: &str,
    ) -> Result<()> {
        match *operation {
            Operation::Claim(file) => {
                workspace.claim(&Claim::new([PATHS[file]]).ttl(CLAIM)).map(drop)?
            }
            Operation::Release => workspace.release_all().map(drop)?,
            Operation::Collect => workspace.gc().map(drop)?,
            Operation::OutsideSave { file, ends_line } => {
                self.machine.with(|files| {
                    let text = with_line(&files.text(PATHS[file]), line);
                    files.save(PATHS[file], &ended_if(ends_line, text))
                });
            }
            _ => self.clock.advance(CLAIM),
        }
        Ok(())
    }

    fn change(&self, agent: usize, file: usize, deletes: bool, line: &str) -> Change {
        let copy = &self.reference.copies[agent][file];
        let text = with_line(&copy.as_ref().and_then(|copy| copy.text.clone()), line);
        let change =
            if deletes { Change::delete(PATHS[file]) } else { Change::text(PATHS[file], text) };
        copy.iter().fold(change, |change, copy| change.base(&copy.view))
    }

    fn accept(&mut self, agent: usize, operation: &Operation, next: Reference, answer: &Answer) {
        self.reference = next;
        for (path, version, view) in answer {
            let file = PATHS.iter().position(|known| known == path).unwrap();
            let newest = self.acknowledged.iter().rfind(|(known, ..)| *known == file);
            assert!(
                newest.is_none_or(|(_, newest, _)| newest <= version),
                "{operation:?} went back to {version}"
            );
            self.acknowledged.push((file, *version, self.reference.texts[file].clone()));
            view.iter().for_each(|view| self.reference.has_read(agent, file, view));
        }
    }

    /// Ends the fault that has struck, if one has. The dead are started again.
    fn heal(&mut self) -> Option<Fault> {
        let struck = self.machine.0.lock().unwrap().struck;
        if matches!(struck, Some(Fault::Kill | Fault::PowerCut)) {
            self.agents = AGENTS.map(|name| self.agent(name)).into();
        }
        let mut machine = self.machine.0.lock().unwrap();
        if machine.struck.take() == Some(Fault::PowerCut) {
            machine
                .cut_power(&self.folder.path().join(".writefence/state"), || self.chance.random());
        }
        struck
    }

    /// The call failed. It must have had no effect, or else exactly the effect of `landed`.
    fn resolve(
        &mut self,
        agent: usize,
        operation: &Operation,
        line: &str,
        mut landed: Option<Reference>,
        struck: Option<Fault>,
    ) {
        let mut power_was_cut = struck == Some(Fault::PowerCut);
        if self.chance.random() {
            let second = (
                FAULTS[self.chance.random_range(0..FAULTS.len())],
                self.chance.random_range(0..30),
            );
            self.machine.0.lock().unwrap().armed = Some(second);
            power_was_cut |= self.try_to_recover() == Some(Fault::PowerCut);
        }
        // A read whose answer was lost may count as read, so the agent makes sure that it has.
        if matches!(operation, Operation::Read(_)) {
            return self.perform(agent, operation);
        }
        let has_id = matches!(
            operation,
            Operation::Publish { with_id: true, .. } | Operation::Append { with_id: true, .. }
        );
        if has_id && let Some(next) = landed.take_if(|_| self.chance.random()) {
            let answer = self.call(agent, operation, line).expect("a retry by request id");
            return self.accept(agent, operation, next, &answer);
        }
        let mut states: Vec<Reference> =
            landed.into_iter().chain([self.reference.clone()]).collect();
        if struck == Some(Fault::Kill)
            && !power_was_cut
            && states.iter().all(|state| state.texts[0].is_some())
            && self.chance.random()
        {
            let late = format!("after {line}");
            self.append_in_place(|text| format!("{}{late}\n", missing_end(text)));
            states
                .iter_mut()
                .for_each(|state| state.texts[0] = Some(with_line(&state.texts[0], &late)));
        }
        let (texts, holders) = self.observe();
        let found = states.iter().find(|state| state.texts == texts && state.holders == holders);
        self.reference =
            found.unwrap_or_else(|| panic!("{operation:?} left {texts:?} {holders:?}")).clone();
    }

    /// What a newcomer sees.
    fn observe(&self) -> (Texts, [Option<usize>; 3]) {
        let observer = self.agent("observer");
        let files = observer.read_all(PATHS).unwrap();
        let holder = |file: usize| {
            files[file]
                .holder
                .as_ref()
                .and_then(|held| AGENTS.iter().position(|name| *name == held.held_by))
        };
        (std::array::from_fn(|file| files[file].content.clone()), std::array::from_fn(holder))
    }

    /// With every fault healed: each agent can write again, and all that was acknowledged is kept.
    pub fn finish(mut self) {
        self.machine.0.lock().unwrap().armed = None;
        self.perform(0, &Operation::ClaimsRunOut);
        for agent in 0..AGENTS.len() {
            self.perform(agent, &Operation::Read(vec![0, 1, 2]));
            let publish = Operation::Publish {
                files: vec![(0, false), (1, false), (2, false)],
                with_id: false,
            };
            assert!(self.reference.after(agent, &publish, "").is_ok());
            self.perform(agent, &publish);
        }
        self.acknowledged.dedup();
        for (file, version, text) in &self.acknowledged {
            let kept = self.agents[0].read(Read::new(PATHS[*file]).version(*version)).unwrap();
            assert_eq!(kept.content, *text, "version {version} of {}", PATHS[*file]);
        }
    }
}
