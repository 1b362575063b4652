//! The `room` toolset: the tools of agent-lease-mcp.

mod claims;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ::team::Presence;
use engine::api::{Cancel, Reason, Refusal, Result};
use engine::length::Limit;
use engine::{Engine, limits, ops};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{TeamTools, say_if_unused};
use crate::calls::parse;
use crate::calls::team::{self, room};
use crate::mcp::schema::Tool;
use crate::mcp::{Reply, Toolset, paged};

pub use claims::with_room_fields;

const RECENT_MESSAGES: usize = 10;

#[derive(Clone)]
pub struct Room {
    team: TeamTools,
    /// On its own, this toolset shows absolute paths. Beside `files` they are relative, as there.
    shown_root: Option<Arc<Path>>,
    default_ttl: Duration,
    cwd: Arc<str>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoomCall {
    status: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnerCall {
    path: PathBuf,
}

impl Room {
    pub fn new(engine: &Engine, root: &Path, beside_files: bool) -> Result<Self> {
        team::check_speaker(engine)?;
        say_if_unused(engine, "AGENT_LEASE_DB");
        let ttl = team::seconds_in("AGENT_LEASE_TTL")?.filter(|seconds| *seconds > 0);
        let room = Self {
            team: TeamTools::of(&tools::CATALOGUE, engine, team::rights_from_environment()?, true),
            shown_root: (!beside_files).then(|| root.into()),
            default_ttl: ttl
                .map_or(limits::DEFAULT_CLAIM, Duration::from_secs)
                .min(claims::LONGEST),
            cwd: std::env::current_dir().unwrap_or_default().to_string_lossy().into(),
        };
        if engine.has_given_name() {
            // Others can then address it. If the store is at fault, the first call says so.
            _ = ::team::Room(engine).enter_room(Some(""), Some(&room.cwd));
        }
        Ok(room)
    }

    pub fn default_ttl(&self) -> Duration {
        self.default_ttl
    }

    fn room(&self, call: RoomCall) -> Result<Value> {
        let engine = &self.team.engine;
        ::team::Room(engine)
            .enter_room(call.status.as_deref().filter(|it| !it.is_empty()), Some(&self.cwd))?;
        let peers = ::team::Room(engine).members()?.into_iter().map(|(member, presence, seconds)| json!({
            "agent": member.agent, "status": member.status, "cwd": member.cwd,
            "seen_seconds_ago": seconds, "active": !matches!(presence, Presence::Stalled | Presence::Offline),
            "presence": presence, "limited_until": member.limited_until.map(room::epoch_seconds),
        }));
        let (status, root) = (ops::status(engine, &[])?, self.shown_root.as_deref());
        let held = status.claims.iter().map(|held| claims::record(held, root));
        let Limit(page, unit) = engine.budget();
        let recent = ::team::Room(&engine.with_budget(Limit(page * 3 / 5, unit)))
            .recent_messages(RECENT_MESSAGES)?;
        Ok(json!({
            "me": status.me, "peers": peers.collect::<Value>(), "claims": held.collect::<Value>(),
            "recent_messages": recent.iter().map(room::message).collect::<Value>(),
        }))
    }

    fn answer(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Result<Value> {
        let id = arguments["message_id"].clone();
        match tool {
            "room" => self.room(parse(arguments)?),
            "owner" => self.owner(&parse::<OwnerCall>(arguments)?.path),
            "claim" => self.claim(parse(arguments)?, cancel),
            "release" | "history" => self.as_in_files(tool, arguments, cancel),
            // Callers of these look at `ok`.
            "ack" | "accept" | "retry" | "cancel" => {
                use Reason::{LeaseLost, NotAllowed, NotFound, WrongState};
                match self.team.answer(tool, arguments, cancel) {
                    Err(refusal)
                        if matches!(
                            refusal.reason,
                            NotFound | NotAllowed | WrongState | LeaseLost
                        ) =>
                    {
                        let state = refusal.facts.extra.get("state").cloned();
                        Ok(json!(refusal.with("ok", false).with("id", id).with("state", state)))
                    }
                    answer => answer,
                }
            }
            _ => self.team.answer(tool, arguments, cancel),
        }
    }
}

impl Toolset for Room {
    fn tools(&self) -> &'static [Tool] {
        &self.team.tools()[if self.shown_root.is_some() { 0 } else { tools::SHARED_WITH_FILES }..]
    }

    fn instructions(&self) -> &'static str {
        self.team.instructions()
    }

    fn call(&self, tool: &str, arguments: Value, cancel: &Cancel) -> Reply {
        self.team.reply(self.answer(tool, arguments, cancel), cancel)
    }

    fn refuse(&self, refusal: Refusal) -> Reply {
        self.team.refuse(refusal)
    }

    fn for_agent(&self, engine: &Engine) -> Arc<dyn Toolset> {
        Arc::new(Self {
            team: TeamTools { engine: paged(engine), ..self.team.clone() },
            ..self.clone()
        })
    }
}
