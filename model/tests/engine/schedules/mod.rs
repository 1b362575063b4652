//! loom runs each test under every order of its threads' steps in the backend, up to a bound.

mod world;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use loom::thread::JoinHandle;
use writefence::{Cancel, Change, Claim, Publish, Read, Reason};

use crate::files::Access;
use world::{Flaw, World};

/// loom's own stacks are far too small for the engine.
const STACK: usize = 1 << 17;
/// How often a running thread may be interrupted. Switches at a blocked thread are free.
const PREEMPTIONS: usize = 4;
/// Without a lock there are far more schedules, and these are enough to find a bad one.
const PREEMPTIONS_WITH_FLAW: usize = 2;
const MINUTE: Duration = Duration::from_secs(60);

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    loom::thread::Builder::new().stack_size(STACK).spawn(work).unwrap()
}

/// Runs `test` under every schedule, and counts those in which it returned true and false.
fn schedules(flaw: Flaw, test: fn(World) -> bool) -> [usize; 2] {
    let outcomes = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let counted = outcomes.clone();
    let mut loom = loom::model::Builder::new();
    let preemptions = if flaw == Flaw::None { PREEMPTIONS } else { PREEMPTIONS_WITH_FLAW };
    (loom.max_branches, loom.preemption_bound) = (100_000, Some(preemptions));
    loom.check(move || {
        let world = World::new(flaw);
        let run = spawn(move || {
            world.with(|files| ["plan.md", "notes.md"].map(|path| files.save(path, "start\n")));
            test(world)
        });
        counted[usize::from(!run.join().unwrap())].fetch_add(1, Relaxed);
    });
    let counts = [0, 1].map(|outcome| outcomes[outcome].load(Relaxed));
    println!("schedules by outcome: {counts:?}");
    counts
}

fn both_outcomes_occur(counts: [usize; 2]) {
    assert!(counts[0] > 0 && counts[1] > 0, "{counts:?}");
}

/// Two agents commit from one version. Says which of them were acknowledged.
fn race_two_commits(world: &World) -> [bool; 2] {
    let racers = ["ada", "bo"].map(|name| {
        let agent = world.agent(name);
        let view = agent.read("plan.md").unwrap().view;
        move || agent.commit(Change::text("plan.md", format!("{name}\n")).base(&view))
    });
    racers.map(spawn).map(|racer| racer.join().unwrap().is_ok())
}

#[test]
fn of_two_commits_from_one_version_exactly_one_lands() {
    both_outcomes_occur(schedules(Flaw::None, |world| {
        let [ada, bo] = race_two_commits(&world);
        assert_ne!(ada, bo);
        assert_eq!(world.text("plan.md"), if ada { "ada\n" } else { "bo\n" });
        ada
    }));
}

#[test]
fn without_the_lock_some_schedule_lets_both_commits_land() {
    let [both_landed, _] =
        schedules(Flaw::LockExcludesNobody, |world| race_two_commits(&world) == [true, true]);
    assert!(both_landed > 0);
}

#[test]
fn a_commit_lands_before_its_claim_runs_out_or_not_at_all() {
    both_outcomes_occur(schedules(Flaw::None, |world| {
        let (ada, bo) = (world.agent("ada"), world.agent("bo"));
        ada.claim(&Claim::new(["plan.md"]).ttl(MINUTE)).unwrap();
        let view = ada.read("plan.md").unwrap().view;
        let writer = spawn(move || ada.commit(Change::text("plan.md", "ada\n").base(&view)));
        world.advance(MINUTE);
        bo.claim(&Claim::new(["plan.md"])).unwrap();
        let under_claim = bo.read("plan.md").unwrap().content.unwrap();
        let written = writer.join().unwrap().map_err(|refusal| refusal.reason);
        assert_eq!(world.text("plan.md"), under_claim, "the file changed under its new holder");
        assert!(matches!(written, Ok(_) | Err(Reason::StaleReadGeneration)), "{written:?}");
        assert_eq!(written.is_ok(), under_claim == "ada\n");
        written.is_ok()
    }));
}

#[test]
fn an_outside_append_that_races_a_commit_is_kept() {
    both_outcomes_occur(schedules(Flaw::None, |world| {
        let ada = world.agent("ada");
        let view = ada.read("plan.md").unwrap().view;
        let outside = world.clone();
        let person = spawn(move || {
            let file = outside.with(|files| files.open("plan.md")).unwrap();
            outside.with(|files| files.append_and_close(file, "person\n"));
        });
        let written = ada.commit(Change::text("plan.md", "ada\nstart\n").base(&view));
        person.join().unwrap();
        let expected = if written.is_ok() { "ada\nstart\nperson\n" } else { "start\nperson\n" };
        assert_eq!(ada.read("plan.md").unwrap().content.unwrap(), expected);
        written.is_ok()
    }));
}

#[test]
fn an_outside_save_that_races_a_commit_stays_in_the_history() {
    both_outcomes_occur(schedules(Flaw::None, |world| {
        let ada = world.agent("ada");
        let view = ada.read("plan.md").unwrap().view;
        let outside = world.clone();
        let person = spawn(move || outside.with(|files| files.save("plan.md", "person\n")));
        let written = ada.commit(Change::text("plan.md", "ada\n").base(&view));
        person.join().unwrap();
        let newest = ada.read("plan.md").unwrap().version;
        let old =
            |version| ada.read(Read::new("plan.md").version(version)).unwrap().content.unwrap();
        let history: Vec<String> = (1..=newest).map(old).collect();
        assert!(history.contains(&"person\n".into()), "{history:?}");
        assert_eq!(history.contains(&"ada\n".into()), written.is_ok());
        written.is_ok()
    }));
}

#[test]
fn a_read_of_two_files_sees_a_publish_whole_or_not_at_all() {
    both_outcomes_occur(schedules(Flaw::None, |world| {
        let (ada, bo) = (world.agent("ada"), world.agent("bo"));
        let files = ada.read_all(["plan.md", "notes.md"]).unwrap();
        let changes = files.iter().map(|file| Change::text(&file.path, "new\n").base(&file.view));
        let publish = Publish::new(changes);
        let writer = spawn(move || ada.publish(publish).unwrap());
        let seen = bo.read_all(["plan.md", "notes.md"]).unwrap();
        writer.join().unwrap();
        assert_eq!((&seen[0].content, seen[0].version), (&seen[1].content, seen[1].version));
        seen[0].version == 1
    }));
}

fn wait_beside_a_commit(world: World) -> bool {
    let (ada, bo) = (world.agent("ada"), world.agent("bo"));
    let view = bo.read("plan.md").unwrap().view;
    let change = Change::text("plan.md", "ada\n").base(&view);
    let writer = spawn(move || ada.commit(change).unwrap());
    let changed = bo.wait([("plan.md", view)], MINUTE * 4, &Cancel::default()).unwrap();
    writer.join().unwrap();
    changed.len() == 1 && changed[0].changed_by == ["ada"]
}

#[test]
fn a_wait_never_misses_its_wake_up() {
    let [woken, missed] = schedules(Flaw::None, wait_beside_a_commit);
    assert!(woken > 1 && missed == 0);
}
