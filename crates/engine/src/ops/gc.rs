//! `gc`: removing at once what retention would remove in time.

use protocol::Key;
use serde::de::IgnoredAny;

use crate::Engine;
use crate::api::{Removed, Result};
use crate::retention::{ROWS_PER_STEP, sweep_step, tidy_beside_store, trim};
use crate::store::{RowKey, Tag};
use crate::traits::Order;

/// Each step is its own transaction, so agents keep working meanwhile.
pub fn gc(engine: &Engine) -> Result<Removed> {
    let mut removed = Removed::default();
    engine.transact(|txn| {
        txn.meta_mut().sweep.row.clear();
        tidy_beside_store(txn)?;
        Ok(())
    })?;
    loop {
        let (step, done) = engine.transact(sweep_step)?;
        removed += step;
        if done {
            break;
        }
    }
    let mut from = Tag::Artifact.row();
    loop {
        let (step, last) = engine.transact(|txn| {
            txn.save()?;
            let end = Tag::Artifact.row().end();
            let (mut step, mut rows) = (
                Removed::default(),
                txn.rows().scan(&from, &end, Order::Ascending, ROWS_PER_STEP)?,
            );
            for (_, row) in &rows {
                let (key, _): (Key, IgnoredAny) = txn.rows().decode(row)?;
                step += trim(txn, &key)?;
            }
            Ok((step, rows.pop()))
        })?;
        removed += step;
        match last {
            None => break,
            Some((last, _)) if step.versions == 0 => from = RowKey(last).bytes(&[0]),
            Some(_) => {}
        }
    }
    engine.backend().store.compact();
    Ok(removed)
}
