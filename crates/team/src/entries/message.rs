//! A message in the log of the room.

use engine::log::{self, Keep};
use engine::store::Channel;
use engine::{Attempt, Txn};
use protocol::{Agent, JobId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Chat,
    Task,
    Broadcast,
    Control,
    Result,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// A name, or `*`.
    pub to: String,
    pub kind: Kind,
    pub text: String,
    pub reply_to: Option<u64>,
}

pub fn to(name: &str) -> Channel {
    Channel::of(&["to", name])
}

pub fn from(agent: &Agent) -> Channel {
    Channel::of(&["from", &agent.0])
}

pub fn post(
    txn: &mut Txn<'_>,
    author: Agent,
    message: Message,
    also: Option<Channel>,
) -> Attempt<u64> {
    let channels: Vec<Channel> = [to(&message.to), from(&author)].into_iter().chain(also).collect();
    Ok(log::append_as(txn, author, &channels, Keep::Usual, message)?.id)
}

/// A word on what has become of the message `about`.
pub fn post_result(
    txn: &mut Txn<'_>,
    author: Agent,
    to: &Agent,
    about: JobId,
    text: String,
) -> Attempt<()> {
    let message = Message { to: to.to_string(), kind: Kind::Result, text, reply_to: Some(about.0) };
    post(txn, author, message, None).map(drop)
}
