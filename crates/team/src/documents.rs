//! Documents, which are artifacts that live only in the store, and the leases and decisions of
//! their namespace.

use std::time::Duration;

use engine::api::{Held, Reason, Refusal, Result};
use engine::log::{self, Entry, Keep, Page};
use engine::ops::claims::{self, checked_ttl};
use engine::store::{Channel, Tag, encode};
use engine::traits::Order;
use engine::validate::check_length;
use engine::{Attempt, Engine, Txn, limits, views};
use protocol::{Action, Artifact, Basis, Content, Key, Proposal, Shape, Shown, Terms};
use protocol::{Version, as_bytes};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::validate::{check_id, check_item, check_size, check_text};

const DEFAULT_NAMESPACE: &str = "default";

/// A key or a resource in its namespace.
pub struct Name<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

pub struct Document {
    /// Null if it has never been written.
    pub state: Value,
    /// The SHA-256 of its JSON, or of nothing if it has never been written.
    pub etag: String,
    pub version: u64,
    pub author: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Decision {
    pub decision: String,
    pub rationale: Option<String>,
}

pub fn namespace(given: Option<&str>) -> Result<&str> {
    let namespace = given.unwrap_or(DEFAULT_NAMESPACE);
    check_id("The namespace", namespace).map(|()| namespace)
}

impl Name<'_> {
    fn key(&self, kind: &str) -> Result<Key> {
        check_id("The name", self.name)?;
        Ok(Key::document(&format!("{kind}:{}/{}", namespace(self.namespace)?, self.name)))
    }
}

pub struct Documents<'e>(pub &'e Engine);

impl Documents<'_> {
    pub fn document(&self, name: &Name<'_>, version: Option<u64>) -> Result<Document> {
        let key = name.key("state")?;
        self.0.query(|txn| {
            let document = read_document(txn, &key, version.map(Version))?;
            version.is_none().then(|| views::show_own(txn, &key, Shown::Whole));
            Ok(document)
        })
    }

    /// For a caller that is not shown its state, so it does not count as a read.
    pub fn peek(&self, name: &Name<'_>) -> Result<Document> {
        let key = name.key("state")?;
        self.0.query(|txn| read_document(txn, &key, None))
    }

    /// In order of key, each with its version.
    pub fn document_keys(
        &self,
        space: Option<&str>,
        after: Option<&str>,
    ) -> Result<Page<(String, u64)>> {
        let start = format!("state:{}/", namespace(space)?);
        let all = Tag::Artifact.row().key(&Key::document(&start));
        let from = after.map_or(all.clone(), |key| all.clone().bytes(key.as_bytes()).bytes(&[0]));
        self.0.query(|txn| {
            let rows = txn.rows().scan(
                &from,
                &all.clone().end(),
                Order::Ascending,
                limits::PAGE_ITEMS + 1,
            )?;
            let mut items = Vec::new();
            for (_, row) in rows.iter().take(limits::PAGE_ITEMS) {
                let (key, artifact): (Key, Artifact) = txn.rows().decode(row)?;
                items.push((key.path.trim_start_matches(&start).into(), artifact.version.0));
            }
            Ok(Page { more: items.len() < rows.len(), items })
        })
    }

    /// Without `if_match` it is based on the caller's last read. With neither, it replaces whatever
    /// is there, which stays in the history.
    pub fn put_document(
        &self,
        name: &Name<'_>,
        state: &Value,
        if_match: Option<&str>,
    ) -> Result<Document> {
        let key = name.key("state")?;
        check_size("The state", state, limits::DOCUMENT_BYTES)?;
        let bytes = encode(state);
        self.0.transact(|txn| {
            txn.refusal_mut().action = None;
            let current = read_document(txn, &key, None)?;
            let last_read = txn.views_mut().of(&key).last;
            // An etag stands for the version that has it, and no other is current.
            let basis = if_match.map_or(last_read.map_or(Basis::Any, Basis::View), |etag| {
                let version = if current.has(etag) { current.version } else { u64::MAX };
                Basis::Numbered(Version(version), txn.state().generation)
            });
            let proposal = Proposal {
                key: key.clone(),
                basis,
                shape: Shape::Whole,
                merge: false,
                overwrite: false,
            };
            if txn.protocol_mut().admit(&proposal).is_err() {
                // Without an etag, the refusal is the read that the next try is based on.
                views::show_own(txn, &key, Shown::Whole);
                return Err(current.as_refusal(name.name, if_match.is_some()).into());
            }
            let version =
                txn.protocol_mut().record(&key, Content::of(Some(&bytes)), Action::Commit, None);
            if version.0 != current.version {
                txn.keep_current(&key, Some(&bytes), None)?;
            }
            last_read.is_some().then(|| views::show_own(txn, &key, Shown::Whole));
            read_document(txn, &key, None)
        })
    }

    /// A lease is a claim on a name of its own, so it blocks no write.
    pub fn acquire_lease(&self, name: &Name<'_>, ttl: Duration) -> Result<Held> {
        let (keys, terms) =
            ([name.key("lease")?], Terms { purpose: None, length: checked_ttl(ttl)?, auto: None });
        self.0.transact(|txn| {
            txn.refusal_mut().action = None;
            Ok(claims::grant(txn, &keys, &terms)?.swap_remove(0))
        })
    }

    /// False if nobody has it.
    pub fn release_lease(&self, name: &Name<'_>) -> Result<bool> {
        let keys = [name.key("lease")?];
        self.0.transact(|txn| {
            txn.load_tree(&keys[0])?;
            let released = !txn.protocol_mut().release(Some(&keys)).is_empty();
            match txn.protocol().holder(&keys[0]) {
                Some((_, claim)) => {
                    let detail = format!("The lease on {} is {}'s.", name.name, claim.holder);
                    Err(Refusal::new(Reason::NotAllowed, detail)
                        .with("held_by", &claim.holder)
                        .into())
                }
                None => Ok(released),
            }
        })
    }

    pub fn record_decision(
        &self,
        space: Option<&str>,
        decision: &Decision,
    ) -> Result<Entry<Decision>> {
        let channel = Channel::of(&["decisions", namespace(space)?]);
        check_text("The decision", &decision.decision)?;
        check_length("The rationale", decision.rationale.as_deref(), limits::NOTE_CHARS)?;
        check_item("The decision with its rationale", decision)?;
        self.0.transact(|txn| log::append(txn, &[channel], Keep::Newest, decision.clone()))
    }

    /// Oldest first.
    pub fn decisions(
        &self,
        space: Option<&str>,
        since: u64,
        limit: usize,
    ) -> Result<Page<Entry<Decision>>> {
        let channel = Channel::of(&["decisions", namespace(space)?]);
        self.0.query(|txn| log::entries(txn, channel, since, limit))
    }
}

fn read_document(txn: &mut Txn<'_>, key: &Key, version: Option<Version>) -> Attempt<Document> {
    txn.load_path(key)?;
    let version = version.unwrap_or(txn.state().artifact(key).version);
    let bytes = txn.history().old_version(key, version)?;
    Ok(Document {
        state: as_bytes(&bytes)
            .map(|bytes| txn.rows().decode(bytes))
            .transpose()?
            .unwrap_or_default(),
        etag: hex::encode(Sha256::digest(as_bytes(&bytes).unwrap_or_default())),
        version: version.0,
        author: txn.history().revision(key, version)?.map(|revision| revision.author.to_string()),
    })
}

impl Document {
    /// Etags often travel in quotes.
    pub fn has(&self, etag: &str) -> bool {
        etag.trim().trim_matches('"').eq_ignore_ascii_case(&self.etag)
    }

    /// It carries the state, so that one more call finishes.
    fn as_refusal(&self, key: &str, had_etag: bool) -> Refusal {
        let why =
            if had_etag { "does not have that etag" } else { "has changed since you read it" };
        let detail = format!("{key} {why}. Redo your change on this state, with this etag.");
        let mut refusal = Refusal::new(Reason::StaleView, detail);
        refusal.facts.changed_by.extend(self.author.clone());
        refusal.facts.current_version = Some(self.version);
        refusal.with("etag", &self.etag).with("state", &self.state)
    }
}
