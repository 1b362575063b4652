//! Deadlines follow a clock that is set back, so that nothing lasts longer than it was granted for.

use serde::{Deserialize, Serialize};

use crate::{Guard, LONGEST_CLAIM, Span, Time, Transition};

/// A smaller difference may come from reading two clocks one after the other.
const LEAST_JUMP: Span = Span::seconds(2);

/// A machine's time since it started, which nobody can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Uptime {
    pub boot: u64,
    pub elapsed: Span,
}

/// What the clocks showed at the last commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClockReading {
    now: Time,
    uptime: Option<Uptime>,
    /// How far deadlines have been moved back. They return if the clock does.
    set_back: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Jump {
    Back(Span),
    Forward(Span),
}

impl ClockReading {
    /// The next reading, and how deadlines have to move with it.
    pub fn advance(self, now: Time, uptime: Option<Uptime>) -> (Self, Option<Jump>) {
        let both = self.uptime.zip(uptime).filter(|(then, now)| then.boot == now.boot);
        let passed = both.map(|(then, now)| Span(now.elapsed.0.saturating_sub(then.elapsed.0)));
        let due = self.now + passed.unwrap_or_default();
        let (back, forward) = (due.since(now), now.since(due).min(self.set_back));
        let (jump, set_back) = if back > LONGEST_CLAIM {
            // One of the two times is far off, so all that was granted ends.
            (Some(Jump::Back(back + LONGEST_CLAIM)), Span(0))
        } else if back >= LEAST_JUMP {
            (Some(Jump::Back(back)), self.set_back + back)
        } else if forward >= LEAST_JUMP && passed.is_some() {
            (Some(Jump::Forward(forward)), Span(self.set_back.0 - forward.0))
        } else {
            (None, self.set_back)
        };
        (Self { now, uptime, set_back }, jump)
    }
}

impl Transition {
    /// It needs all claims, snapshots and taken jobs.
    pub fn follow_clock(&mut self, jump: Jump) {
        if !self.guards(Guard::DeadlinesFollowClock) {
            return;
        }
        let state = &mut self.state;
        let deadlines = (state.claims.values_mut().map(|it| &mut it.deadline))
            .chain(state.snapshots.values_mut().filter_map(|it| it.deadline.as_mut()))
            .chain(
                state.jobs.values_mut().filter_map(|it| Some(&mut it.job_lease.as_mut()?.deadline)),
            );
        for deadline in deadlines {
            *deadline = match jump {
                Jump::Back(span) => Time(deadline.0.saturating_sub(span.0)),
                Jump::Forward(span) => *deadline + span,
            };
        }
    }
}
