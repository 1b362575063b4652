//! What an agent is told at its start and at each prompt, once.

use std::path::PathBuf;

use super::Report;
use crate::api::Result;
use crate::config::Config;
use crate::effects::Lines;
use crate::engine::rows::{Tag, digest, encode};
use crate::engine::{Attempt, Engine, slice::CLAIMS, txn::Txn};
use crate::protocol::{Tie, Time};

const MOST_CLAIMS: usize = 256;

impl Engine {
    /// The host gives the model the `attached` files along with the prompt. An agent that starts
    /// `afresh` has forgotten what it was told.
    pub fn news(&self, attached: &[PathBuf], afresh: bool, config: &Config) -> Result<Vec<Report>> {
        self.natively(|txn| {
            // The end of a turn is not reported if the user cut it short.
            txn.activity().doubt_last_call();
            txn.survey_unreported()?;
            txn.look_at_shared_files()?;
            for path in attached {
                if let Some(key) =
                    txn.guarded(path, config).filter(|key| txn.disk().stamp(&key.path).is_some())
                {
                    txn.note_read(&key, &Lines::ALL, Time(u64::MAX), Default::default())?;
                }
            }
            let mut reports = txn.changed_files()?;
            reports.extend(txn.new_claims(afresh)?);
            txn.tell_of_reset(afresh);
            Ok(reports)
        })
    }
}

impl Txn<'_> {
    fn changed_files(&mut self) -> Attempt<Vec<Report>> {
        self.survey(None)?;
        let mut untold = Vec::new();
        for watched in self.activity().watched.iter_mut().filter(|it| it.told != it.version) {
            watched.told = watched.version;
            untold.push(watched.path.clone());
        }
        let mut reports = Vec::new();
        for path in untold.iter().rev() {
            let key = &self.key_of(path);
            let Some(file) = self.glance(key)? else { continue };
            self.absorb_own_changes(key, &file)?;
            if let Some(view) = self.stale_view(key) {
                let by = self.names_of_others(key, (view.version, self.version(key)))?;
                reports.push(Report::Changed { path: key.path.to_string(), by, diff: None });
            }
        }
        Ok(reports)
    }

    /// All of the others' claims, if they are not those that the agent was last told of.
    fn new_claims(&mut self, afresh: bool) -> Result<Vec<Report>> {
        self.load_rows(&CLAIMS, &self.rows.under(&Tag::Claim.row(), MOST_CLAIMS)?)?;
        let claims = self.turn.state.claims.iter().filter(|(key, claim)| {
            let is_passing = matches!(claim.terms.tie, Some(Tie::Call(_)));
            !self.turn.caller.acts_for(&claim.holder)
                && self.turn.lapse(claim).is_none()
                && !is_passing
                && self.is_file_here(key)
        });
        let held = self.held_once(claims);
        let names: Vec<_> = held.iter().map(|it| (&it.path, &it.holder.held_by)).collect();
        let now = digest(&encode(&names));
        let is_news = std::mem::replace(&mut self.activity().claims_told, now) != now || afresh;
        Ok(held.into_iter().filter(|_| is_news).map(Report::Claimed).collect())
    }
}
