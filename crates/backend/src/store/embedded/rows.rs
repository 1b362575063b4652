//! The rows at one instant: the journal's over the database's.

use std::ops::{Bound, Range};
use std::sync::Arc;

use engine::traits::{Order, Row};
use redb::{ReadOnlyTable, ReadableTable};

use super::files::Bytes;
use super::journal::Overlay;

pub struct Rows {
    pub table: ReadOnlyTable<Bytes, Bytes>,
    pub overlay: Arc<Overlay>,
    /// The number of the last frame in them.
    pub last: u64,
}

fn in_order<I: DoubleEndedIterator>(mut rows: I, order: Order) -> impl Iterator<Item = I::Item> {
    std::iter::from_fn(
        move || if order == Order::Ascending { rows.next() } else { rows.next_back() },
    )
}

impl Rows {
    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>, redb::Error> {
        match self.overlay.get(key) {
            Some(newer) => Ok(newer.as_deref().map(Into::into)),
            None => Ok(self.table.get(key)?.map(|value| value.value().into())),
        }
    }

    pub fn scan(
        &self,
        keys: Range<&[u8]>,
        order: Order,
        limit: usize,
    ) -> Result<Vec<Row>, redb::Error> {
        let newer =
            self.overlay.range::<[u8], _>((Bound::Included(keys.start), Bound::Excluded(keys.end)));
        let newer = in_order(newer, order)
            .filter_map(|(key, value)| Some((key.clone(), value.as_deref()?.into())));
        let mut rows: Vec<Row> = newer.take(limit).collect();
        let enough = rows.len().saturating_add(limit);
        for row in in_order(self.table.range(keys)?, order) {
            if rows.len() == enough {
                break;
            }
            let (key, value) = row?;
            if !self.overlay.contains_key(key.value()) {
                rows.push((key.value().into(), value.value().into()));
            }
        }
        rows.sort_by(|(a, _), (b, _)| if order == Order::Ascending { a.cmp(b) } else { b.cmp(a) });
        rows.truncate(limit);
        Ok(rows)
    }
}
