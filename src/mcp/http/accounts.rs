//! Whose a request is: a token's, or anybody's on a server without tokens.

use std::sync::Arc;

use engine::Engine;
use hyper::header::HeaderMap;
use tokio::sync::{OnceCell, Semaphore};

use super::bounds;
use super::rejection::TOKEN;
use super::sessions::Sessions;
use super::tokens::Token;
use crate::http::Rejection;
use crate::http::bearer::{self, Digest};
use crate::mcp::server::Lanes;

pub enum Accounts {
    Open(Box<Account>),
    ByToken(Vec<(Digest, Account)>),
}

pub struct Account {
    pub agent: Option<NamedAgent>,
    /// Each account has its own, so a session does not exist for another token.
    pub sessions: Sessions,
    pub request_slots: Arc<Semaphore>,
}

/// The one agent behind all of a token's requests.
pub struct NamedAgent {
    pub name: String,
    pub engine: Engine,
    pub lanes: Arc<Lanes>,
    pub joined: OnceCell<()>,
}

impl Accounts {
    pub fn new(engine: &Engine, tokens: Option<Vec<Token>>) -> Self {
        let account = |Token { name, identity, digest, .. }| {
            let engine = engine.as_agent(identity);
            let agent = NamedAgent { name, engine, lanes: Arc::default(), joined: OnceCell::new() };
            (digest, Account::new(Some(agent), bounds::REQUESTS_PER_TOKEN))
        };
        match tokens {
            Some(tokens) => Self::ByToken(tokens.into_iter().map(account).collect()),
            None => Self::Open(Account::new(None, bounds::REQUESTS).into()),
        }
    }

    pub fn of(&self, headers: &HeaderMap) -> Result<&Account, Rejection> {
        let accounts = match self {
            Self::Open(account) => return Ok(account),
            Self::ByToken(accounts) => accounts,
        };
        let shown = bearer::shown(headers).ok_or(TOKEN)?;
        // Every entry is compared, so the time says nothing about which one matched.
        accounts
            .iter()
            .fold(None, |found, (digest, account)| (*digest == shown).then_some(account).or(found))
            .ok_or(TOKEN)
    }
}

impl Account {
    fn new(agent: Option<NamedAgent>, requests: usize) -> Self {
        Self { agent, sessions: Sessions::new(), request_slots: Semaphore::new(requests).into() }
    }
}
