//! Whose a request is: a token's, or anybody's on a server without tokens.

use std::sync::Arc;

use hyper::header::{AUTHORIZATION, HeaderMap};
use tokio::sync::{OnceCell, Semaphore};

use super::tokens::{self, Digest, Token};
use super::{bounds, rejection::TOKEN, sessions::Sessions};
use crate::engine::Engine;
use crate::http::{Rejection, only_header};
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
        let shown = tokens::digest(bearer(headers).ok_or(TOKEN)?.as_bytes());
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

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = only_header(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
