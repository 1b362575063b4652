//! Views that are checked but not written through: the gate, and what a write depends on.

use std::path::{Path, PathBuf};

use super::{Attempt, Engine, check_count, look, txn::Txn};
use crate::api::{self, Result};
use crate::protocol::{Basis, Generation, Key, Version};

impl Engine {
    pub fn gate(&self, views: &[(PathBuf, api::View)]) -> Result<()> {
        check_count("views", views.len())?;
        let views = self.views(views)?;
        self.query(|txn| {
            views.iter().try_for_each(|(key, token)| {
                let view = txn.view(key, token)?;
                let current = look::bytes(&txn.visit(key)?);
                txn.load_fences(view.reader, key)?;
                match txn.turn.gate(key, &Basis::View(view)) {
                    Ok(()) => Ok(()),
                    Err(denial) => Err(txn.outdated(key, denial, &view, &current)?.into()),
                }
            })
        })
    }

    /// The gate for a door that has numbers in place of views.
    pub fn gate_numbered(&self, path: &Path, version: u64, generation: u64) -> Result<()> {
        let key = self.key(path)?;
        let basis = Basis::Numbered(Version(version), Generation(generation));
        self.query(|txn| {
            txn.visit(&key)?;
            txn.check_number(&key, Version(version))?;
            txn.turn.gate(&key, &basis).map_err(|denial| txn.denied(&key, denial))
        })
    }
}

impl Txn<'_> {
    pub(super) fn depend(&mut self, key: &Key, token: &api::View) -> Attempt<()> {
        let view = self.view(key, token)?;
        let current = look::bytes(&self.visit(key)?);
        self.load_fences(view.reader, key)?;
        let Err(denial) = self.turn.depend(key, &view) else { return Ok(()) };
        let mut refusal = self.outdated(key, denial, &view, &current)?;
        refusal.detail =
            refusal.detail.replace("with this view as base", "with this view in depends_on");
        Err(refusal.into())
    }
}
