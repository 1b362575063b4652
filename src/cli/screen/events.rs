//! The history, an event to a row.

use anstyle::Style;
use engine::api::Event;
use engine::quoting;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::table::{Cell, cell, plain};
use super::{BAD, FAINT, GOOD, NAME, NOTABLE, Screen};

impl Screen {
    pub(super) fn history(&mut self, events: &[Event]) {
        if events.is_empty() {
            return self.line(Style::new(), "No events.");
        }
        let headings = ["ID", "TIME", "AGENT", "ACTION", "PATH", "VERSION", "NOTE"];
        self.table(headings, events.iter().map(row));
    }
}

pub fn row(event: &Event) -> [Cell; 7] {
    let note = [event.gloss().map(Into::into), event.note.as_deref().map(quoting::quoted)];
    [
        cell(FAINT, event.id),
        event.time.parse().map_or_else(|_| cell(FAINT, &event.time), local_time),
        cell(NAME, &event.agent),
        cell(style_of(&event.action), &event.action),
        plain(&event.path),
        plain(event.version.map(|version| version.to_string()).unwrap_or_default()),
        plain(note.into_iter().flatten().collect::<Vec<_>>().join(" ")),
    ]
}

pub fn local_time(time: Timestamp) -> Cell {
    cell(FAINT, TimeZone::system().to_datetime(time).strftime("%F %T"))
}

fn style_of(action: &str) -> Style {
    match action {
        "commit" | "edit" | "delete" | "rename" | "checkout" | "restore" | "undo" | "chmod" => GOOD,
        "refused" | "claim_forced" | "claim_expired" | "holder_died" => BAD,
        "outside_edit" | "late_edit" | "old_copy" | "reconcile" => NOTABLE,
        _ => Style::new(),
    }
}
