//! The sessions of one account. Many clients never end theirs, so their number is bounded.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use engine::lock;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{SessionId, SessionManager};

use super::bounds;

pub struct Sessions {
    pub manager: Arc<LocalSessionManager>,
    /// The one used last is at the back.
    by_use: Mutex<VecDeque<SessionId>>,
}

impl Sessions {
    pub fn new() -> Self {
        let mut manager = LocalSessionManager::default();
        manager.session_config.keep_alive = Some(bounds::SESSION_IDLE);
        manager.session_config.completed_cache_ttl = bounds::ANSWER_KEPT;
        Self { manager: manager.into(), by_use: Mutex::default() }
    }

    /// Notes that `id` was used. If that makes one too many, the longest unused is ended.
    pub async fn keep_fresh(&self, id: SessionId) {
        let surplus = {
            let open = self.manager.sessions.read().await;
            let mut by_use = lock(&self.by_use);
            by_use.retain(|other| *other != id && open.contains_key(other));
            by_use.extend(open.contains_key(&id).then_some(id));
            (by_use.len() > bounds::SESSIONS).then(|| by_use.pop_front()).flatten()
        };
        if let Some(surplus) = surplus {
            _ = self.manager.close_session(&surplus).await;
        }
    }
}
