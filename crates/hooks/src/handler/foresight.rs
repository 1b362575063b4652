//! Having the lookout check an agent's writes, and its peers' changes to what it has read.

use std::collections::BTreeMap;

use conflicts::Lookout;
use engine::api::Result;
use protocol::{Action, Agent, Key, Version};

use super::Hooks;

impl Hooks<'_> {
    /// Of the versions that have come since the last hook that the model heard.
    pub(super) fn foresee_conflicts(&mut self) -> Result<()> {
        let first =
            self.activity.progress.unforeseen_event.or(self.activity.progress.unchecked_event);
        let (events, next) = self.versions_from(first)?;
        self.activity.progress.unforeseen_event = Some(next);
        let (mut own, mut peers) =
            (BTreeMap::<Key, Version>::new(), BTreeMap::<Key, (Agent, Version)>::new());
        for (_, event) in events.into_iter().filter(|(_, it)| it.action != Action::Checkout) {
            let version = event.version.unwrap_or_default();
            if event.agent == self.context.me {
                own.entry(event.key).or_insert(Version(version.0 - 1));
            } else {
                peers.insert(event.key, (event.agent, version));
            }
        }
        let lookout = Lookout::new(&self.context.engine);
        (!own.is_empty()).then(|| lookout.after_writes(&Vec::from_iter(own)));
        for (key, (by, version)) in
            peers.into_iter().filter(|(key, _)| syntax::Language::of(&key.path).is_some())
        {
            let view = self.context.snapshot(|txn| Ok(txn.views_mut().of(&key).last))?;
            if let Some(view) = view.filter(|it| it.version < version) {
                lookout.after_peers_write(&key, &by, [view.version, version]);
            }
        }
        Ok(())
    }
}
