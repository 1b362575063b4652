//! Whether the store answers.

use std::sync::Arc;

use engine::{Engine, ops};
use hyper::StatusCode;
use serde_json::json;
use tokio::sync::Mutex;

use super::bounds;
use crate::http::{Response, response};

pub struct Health {
    engine: Engine,
    /// The route needs no token, so it gets one thread however many ask.
    asking: Arc<Mutex<()>>,
}

impl Health {
    pub fn new(engine: &Engine) -> Self {
        Self { engine: engine.clone(), asking: Arc::default() }
    }

    pub async fn report(&self, is_stopping: bool) -> Response {
        let (status, word) = if is_stopping {
            (StatusCode::SERVICE_UNAVAILABLE, "stopping")
        } else if tokio::time::timeout(bounds::HEALTH_WAIT, self.ask()).await == Ok(true) {
            (StatusCode::OK, "ok")
        } else {
            (StatusCode::SERVICE_UNAVAILABLE, "store_away")
        };
        response(status, "application/json", json!({ "status": word }).to_string())
    }

    async fn ask(&self) -> bool {
        let (turn, engine) = (self.asking.clone().lock_owned().await, self.engine.clone());
        let ask = move || {
            let _turn = turn;
            ops::known_files(&engine, None, 1).is_ok()
        };
        tokio::task::spawn_blocking(ask).await.unwrap_or(false)
    }
}
