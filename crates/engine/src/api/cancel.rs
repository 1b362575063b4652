//! Ending a wait from another thread.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use crate::lock;

/// What a sleeper wants called at cancellation.
pub type Waker = dyn Fn() + Send + Sync;

/// Ends the waits that it was given to, early. Clones share one switch.
#[derive(Clone, Default)]
pub struct Cancel(Arc<Mutex<Switch>>);

#[derive(Default)]
struct Switch {
    cancelled: bool,
    sleepers: Vec<Weak<Waker>>,
}

impl Cancel {
    /// Ends every wait on this switch, now and later.
    pub fn cancel(&self) {
        let sleepers = {
            let mut switch = self.switch();
            switch.cancelled = true;
            std::mem::take(&mut switch.sleepers)
        };
        sleepers.iter().filter_map(Weak::upgrade).for_each(|wake| wake());
    }

    /// Whether [`Cancel::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.switch().cancelled
    }

    /// Calls `wake` at cancellation, unless it has been dropped by then.
    #[doc(hidden)]
    pub fn on_cancel(&self, wake: &Arc<Waker>) {
        let mut switch = self.switch();
        switch.sleepers.retain(|sleeper| sleeper.strong_count() > 0);
        switch.sleepers.push(Arc::downgrade(wake));
    }

    fn switch(&self) -> MutexGuard<'_, Switch> {
        lock(&self.0)
    }
}

impl fmt::Debug for Cancel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Cancel").field(&self.is_cancelled()).finish()
    }
}
