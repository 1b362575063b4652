//! Calls resemble each other, so a transaction begins by fetching what the last one asked for.
//! That saves most of its round trips.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::connection::SMALL_BYTES;

/// Of keys, and of gaps, for one transaction.
const MOST_AHEAD: usize = 64;

/// The start and the end of a range without rows.
pub type Gap = (Vec<u8>, Vec<u8>);

#[derive(Clone, Default)]
pub struct Habits {
    pub keys: BTreeSet<Vec<u8>>,
    pub gaps: BTreeSet<Gap>,
}

/// All of it was read inside this transaction, so it is as true as any later read would be.
#[derive(Default)]
pub struct ReadAhead {
    pub rows: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    pub gaps: Vec<Gap>,
    pub asked: Habits,
}

impl ReadAhead {
    pub fn row(&mut self, key: &[u8]) -> Option<Option<Vec<u8>>> {
        if self.asked.keys.len() < MOST_AHEAD {
            self.asked.keys.insert(key.into());
        }
        self.rows.get(key).cloned()
    }

    pub fn learn_row(&mut self, key: &[u8], value: &Option<Vec<u8>>) {
        if self.asked.keys.contains(key) && value.as_ref().is_none_or(|it| it.len() <= SMALL_BYTES)
        {
            self.rows.insert(key.into(), value.clone());
        }
    }

    pub fn is_gap(&self, keys: &Range<&[u8]>) -> bool {
        self.gaps.iter().any(|(start, end)| **start <= *keys.start && *keys.end <= **end)
    }

    pub fn learn_gap(&mut self, keys: &Range<&[u8]>) {
        let gap = (keys.start.to_vec(), keys.end.to_vec());
        if self.asked.gaps.len() < MOST_AHEAD && self.asked.gaps.insert(gap.clone()) {
            self.gaps.push(gap);
        }
    }

    /// The row is about to change.
    pub fn forget(&mut self, key: &[u8]) {
        self.rows.remove(key);
        self.gaps.retain(|(start, end)| !(&start[..]..&end[..]).contains(&key));
    }
}
