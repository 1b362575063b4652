//! What each checkout's disk holds of a shared file.

use protocol::{CheckoutId, Intent, Key, Time};
use serde::{Deserialize, Serialize};

use super::{RowKey, Tag};

#[derive(Serialize, Deserialize)]
pub struct SavedCopy {
    #[serde(flatten)]
    pub copy: Intent,
    /// By the file's own clock. What git did before then has been dealt with.
    pub since: Time,
}

pub fn copy_row(checkout: CheckoutId, key: &Key) -> RowKey {
    Tag::Copy.row().number(checkout.0).bytes(key.path.as_bytes())
}
