//! Machines whose clocks differ from the database's.

use super::*;
use crate::clock_jumps::{Clock, DAY, HOUR};

fn skewed(checkout: &Scratch, clock: &Clock<'_>) -> Scratch {
    let variables = clock.variables().into_iter();
    variables.fold(checkout.clone(), |checkout, (name, value)| checkout.given(name, value))
}

/// The sessions of this checkout find the database's clock `seconds` ahead.
fn with_database_ahead(checkout: &Scratch, seconds: i64) -> Scratch {
    Database::common()
        .sql(&format!("INSERT INTO clocks VALUES ('{}', {seconds})", checkout.name()));
    checkout.given("PGOPTIONS", [Database::MOVED_CLOCK, checkout.name()].concat())
}

#[test]
fn deadlines_go_by_the_clock_of_the_database() {
    let (_proxy, far, near) = far_and_near(Database::common());
    let clock = Clock::of(&far);
    let (ada, bo) = (skewed(&far, &clock).agent("ada"), near.agent("bo"));
    clock.set(-DAY);
    ada.claim("plan.md").ok();
    bo.claim("plan.md").refused("other_holder");
    bo.claim("notes.md").ok();
    clock.set(DAY);
    ada.claim("notes.md").refused("other_holder");

    with_database_ahead(&near, HOUR).agent("cy").claim("plan.md").ok();
}

#[test]
fn hooks_tell_old_files_from_new_ones_however_far_off_the_database_is() {
    for seconds in [DAY, -DAY] {
        let scratch = Scratch::new().on(&Database::common().socket_url());
        let scratch = with_database_ahead(&scratch, seconds);
        scratch.write("plan.md", "one\n");
        let [ada, _bo] = scratch.sessions(Host::Claude);
        let read = ada.begin(Tool::shell("cat plan.md")).admitted().perform();
        scratch.write_by_hand("plan.md", "one\nby hand\n");
        read.report().ok();
        ada.write("plan.md", "one\nmine\n").denied("stale_view").says("+by hand");

        // This file is the command's own output only if it was written while that ran.
        ada.shell("sleep 0.05; awk 'BEGIN { print 1 > \"made.txt\" }'; sleep 0.05").ok();
        ada.write("made.txt", "2\n").ok();
    }
}
