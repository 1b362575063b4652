//! Request ids: keeping a write's answer, and giving it again.

use merge::Edit;
use protocol::{CheckoutId, Key, ShortHash};
use serde_json::json;

use super::targets::Target;
use crate::api::{Body, Publish, Refusal, Written};
use crate::store::{RECEIPTS, Tag, damaged, digest, encode};
use crate::{Attempt, Txn, explain};

/// Digests of a request's id and of what it asks for.
#[derive(Clone, Copy)]
pub struct Request {
    id: ShortHash,
    fingerprint: ShortHash,
}

impl Request {
    pub fn of(write: &Publish, targets: &[Target]) -> Option<Self> {
        let id = ShortHash(digest(write.request_id.as_ref()?.as_bytes()));
        Some(Self { id, fingerprint: fingerprint(write, targets) })
    }

    /// For private files: the same words ask for other files in another checkout.
    pub fn in_checkout(self, checkout: CheckoutId) -> Self {
        match checkout {
            CheckoutId(0) => self,
            CheckoutId(id) => {
                Self { fingerprint: ShortHash(digest(&encode(&(self.fingerprint, id)))), ..self }
            }
        }
    }
}

/// What a request asks for. A retry may spell its paths otherwise, and may have read again
/// meanwhile, so its bases are left out.
fn fingerprint(write: &Publish, targets: &[Target]) -> ShortHash {
    let changes = targets.iter().map(|Target { key, renamed_to, change }| {
        let body = match &change.body {
            Body::Text(text) => json!(digest(text.as_bytes())),
            Body::Bytes(bytes) => json!(digest(bytes)),
            Body::Edits(edits) => edits.iter().map(Edit::to_json).collect(),
            Body::Delete => json!("delete"),
            Body::RenameTo(_) => json!({ "rename": renamed_to.as_ref().map(|to| &to.path) }),
            Body::Restore(version) => json!({ "restore": version }),
        };
        json!([key.path, body])
    });
    let restore = write.restore.as_ref().map(|(snapshot, _)| snapshot);
    ShortHash(digest(&encode(&(changes.collect::<Vec<_>>(), restore))))
}

pub fn recall(txn: &mut Txn<'_>, request: Request) -> Attempt<Option<Vec<Written>>> {
    txn.load_under(&RECEIPTS, &Tag::Receipt.row().number(request.id.0))?;
    let recalled = txn.protocol().recall(request.id, request.fingerprint);
    let answer = recalled.map_err(|denial| explain::refusal(txn, &Key::root(), denial))?;
    let answer: Option<Vec<Written>> =
        answer.map(|answer| serde_json::from_str(answer).map_err(damaged)).transpose()?;
    // The first call may have died before its files were in place, and they may be stuck.
    answer.as_ref().map_or(Ok(()), |_| txn.need_lock())?;
    let stuck = |file: &Written| txn.state().intents.keys().any(|key| key.path == file.path);
    match answer.iter().flatten().find(|file| stuck(file)) {
        Some(file) => {
            Err(Refusal::argument(format!("{} is recorded but cannot be written yet.", file.path))
                .unknown_outcome()
                .into())
        }
        None => Ok(answer),
    }
}

pub fn remember(txn: &mut Txn<'_>, request: Request, answer: &[Written]) -> Attempt<()> {
    let named = txn.engine().identity().is_named();
    let answer = serde_json::to_string(answer).map_err(damaged)?;
    txn.protocol_mut().remember(request.id, request.fingerprint, named, answer.into());
    Ok(())
}
