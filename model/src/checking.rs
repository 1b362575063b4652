//! Running a model to exhaustion, and telling a counterexample as a story.

use std::fmt::Debug;
use std::hash::Hash;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use stateright::{Checker, Expectation, HasDiscoveries, Model};

pub trait Story: Model<State: Clone + PartialEq, Action: Clone + PartialEq> {
    /// One sentence on who does what in `action`, and how it ends.
    fn tell(&self, state: &Self::State, action: &Self::Action) -> String;
}

pub struct Report {
    pub states: usize,
    pub time: Duration,
    pub counterexample: Option<Counterexample>,
    /// The `sometimes` properties that were never met.
    pub never_reached: Vec<&'static str>,
}

pub struct Counterexample {
    pub invariant: &'static str,
    pub story: Vec<String>,
}

/// A model of any type.
pub trait Checkable {
    /// Depth first, on every core and with no limit on depth: a truncated run would pass.
    fn exhaust(self: Box<Self>) -> Report;
    /// Breadth first on one core, so that the story is a shortest one.
    fn refute(self: Box<Self>) -> Report;
    fn explore(self: Box<Self>, port: u16);
}

impl<M> Checkable for M
where
    M: Story + Send + Sync + 'static,
    M::State: Debug + Hash + Send + Sync,
    M::Action: Debug + Send + Sync,
{
    fn exhaust(self: Box<Self>) -> Report {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        let start = Instant::now();
        let checker = self.checker().finish_when(HasDiscoveries::AnyFailures).threads(threads);
        report(&checker.spawn_dfs().join(), start)
    }

    fn refute(self: Box<Self>) -> Report {
        let start = Instant::now();
        report(&self.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join(), start)
    }

    fn explore(self: Box<Self>, port: u16) {
        self.checker().serve(SocketAddr::from((Ipv4Addr::LOCALHOST, port)));
    }
}

fn report<M: Story>(checker: &impl Checker<M>, start: Instant) -> Report {
    let (model, mut found) = (checker.model(), checker.discoveries());
    let mut report = Report {
        states: checker.unique_state_count(),
        time: start.elapsed(),
        counterexample: None,
        never_reached: Vec::new(),
    };
    for property in model.properties() {
        match (property.expectation, found.remove(property.name)) {
            (Expectation::Always, Some(path)) => {
                let steps = path.into_vec().into_iter();
                let story = steps
                    .filter_map(|(state, action)| Some(model.tell(&state, &action?)))
                    .collect();
                report
                    .counterexample
                    .get_or_insert(Counterexample { invariant: property.name, story });
            }
            (Expectation::Sometimes, None) => report.never_reached.push(property.name),
            _ => {}
        }
    }
    report
}
