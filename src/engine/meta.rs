//! The one record that describes a store.

use serde::{Deserialize, Serialize};

use super::rows::{Rows, Tag};
use super::sweep::Progress;
use crate::api::{Reason, Refusal, Result};
use crate::protocol::Generation;

const FORMAT: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    format: u32,
    /// Random. Views are bound to it, so those of a store that was removed are void.
    pub id: u64,
    /// The root had a store before this one, whose version numbers may still be about.
    pub is_successor: bool,
    pub generation: Generation,
    pub floor: Generation,
    pub next_event: u64,
    pub sweep: Progress,
}

impl Meta {
    pub fn new(is_successor: bool, sweep: Progress) -> Self {
        let (generation, floor) = (Generation(0), Generation(0));
        let id = super::identity::random();
        Self { format: FORMAT, id, is_successor, generation, floor, next_event: 1, sweep }
    }

    /// `None` in a new store.
    pub fn load(rows: &Rows) -> Result<Option<Self>> {
        #[derive(Deserialize)]
        struct AnyFormat {
            format: u32,
        }
        let Some(bytes) = rows.bytes(&Tag::Meta.row())? else { return Ok(None) };
        let AnyFormat { format } = rows.decode(&bytes)?;
        if format > FORMAT {
            let detail = format!(
                "The store has format {format}, from a newer writefence; this one reads up to \
                 {FORMAT}. Upgrade writefence."
            );
            return Err(Refusal::new(Reason::IoError, detail));
        }
        rows.decode(&bytes).map(Some)
    }
}
