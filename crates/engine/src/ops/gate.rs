//! Views that are checked but not written through: the gate, and what a write depends on.

use std::path::{Path, PathBuf};

use protocol::{Basis, Denial, Found, Generation, Key, Transition, Version, View};

use super::{plan, targets};
use crate::api::{self, Result};
use crate::explain::{self, AS_BASE};
use crate::validate::check_count;
use crate::{Attempt, Engine, Txn, files, views};

pub fn gate(engine: &Engine, views: &[(PathBuf, api::View)]) -> Result<()> {
    check_count("views", views.len())?;
    let views = targets::resolve_views(engine, views)?;
    engine.query(|txn| {
        views.iter().try_for_each(|(key, token)| {
            check_view(txn, key, token, AS_BASE, |protocol, view| {
                protocol.gate(key, &Basis::View(*view))
            })
        })
    })
}

/// The gate for a front end that has numbers in place of views.
pub fn gate_numbered(engine: &Engine, path: &Path, version: u64, generation: u64) -> Result<()> {
    let key = engine.key(path)?;
    let basis = Basis::Numbered(Version(version), Generation(generation));
    engine.query(|txn| {
        files::only_reading(txn, &key, views::refresh)?;
        plan::check_number(txn, &key, Version(version))?;
        txn.protocol_mut().gate(&key, &basis).map_err(|denial| explain::denied(txn, &key, denial))
    })
}

/// Refreshes the file and puts `token` to `rule`.
fn check_view(
    txn: &mut Txn<'_>,
    key: &Key,
    token: &api::View,
    view_goes: &str,
    rule: impl FnOnce(&mut Transition, &View) -> Result<(), Denial>,
) -> Attempt<()> {
    let view = views::decode(txn, key, token)?;
    let current = Found::bytes_of(&files::only_reading(txn, key, views::refresh)?);
    txn.load_fences(view.reader, key)?;
    let Err(denial) = rule(txn.protocol_mut(), &view) else { return Ok(()) };
    explain::wait_for_lease(txn, &denial)?;
    Err(views::outdated(
        txn,
        explain::refusal(txn, key, denial),
        (key, &view),
        &current,
        view_goes,
    )?
    .into())
}

pub fn depend(txn: &mut Txn<'_>, key: &Key, token: &api::View) -> Attempt<()> {
    check_view(txn, key, token, "in depends_on", |protocol, view| protocol.depend(key, view))
}
