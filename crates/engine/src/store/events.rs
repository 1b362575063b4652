//! Events, by id and by file.

use protocol::{Event, Key};

use super::{Meta, RowKey, Rows, Tag};

pub fn event_row(id: u64) -> RowKey {
    Tag::Event.row().number(id)
}

/// Followed by an event's id, this is its row in the index. The value is the version it made.
pub fn events_of(key: &Key) -> RowKey {
    Tag::EventByPath.row().number(key.id())
}

/// `spool` has the refusals that came since the last commit, one on each line.
pub(crate) fn write_events(spool: &[u8], events: Vec<Event>, rows: &mut Rows, meta: &mut Meta) {
    let spooled = spool.split(|byte| *byte == b'\n').flat_map(serde_json::from_slice::<Event>);
    for event in spooled.chain(events) {
        let (id, version) = (meta.next_event, event.version.unwrap_or_default().0);
        meta.next_event += 1;
        meta.tally.count(&event);
        rows.put_bytes(events_of(&event.key).number(id), version.to_be_bytes().into());
        rows.put(event_row(id), &event);
    }
}
