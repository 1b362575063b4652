//! Hand-offs and status. Here agents go by UUIDs, which are digests of their names.

use std::path::{Path, PathBuf};

use engine::api::{Handoff, Reason, Refusal, Result, Step, Transfer};
use engine::{limits, ops, word};
use protocol::HandoffDenial;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Failure, OnePath, Outcome, Success, Swg};

const PATHS_PER_TRANSFER: usize = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    paths: Vec<PathBuf>,
    successor: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

pub fn uuid_of(name: &str) -> String {
    let hex = blake3::hash(name.as_bytes()).to_hex();
    format!("{}-{}-8{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
}

fn status_word(state: &str) -> &str {
    if state == "accepted" { "completed" } else { state }
}

/// With `me`, it also says which part the caller has.
pub fn record(handoff: &Handoff, me: Option<&str>) -> Value {
    let mut record = json!({
        "giver": uuid_of(&handoff.giver),
        "successor": uuid_of(&handoff.successor),
        "version_at_transfer": handoff.version,
        // A finished write holds nothing here.
        "hold_shape": "SHARED",
        "status": status_word(&handoff.state),
        "live": handoff.live,
    });
    match me {
        Some(me) if me == handoff.giver => record["role"] = "giver".into(),
        Some(me) if me == handoff.successor => record["role"] = "successor".into(),
        Some(_) => record["role"] = "bystander".into(),
        None => {}
    }
    record
}

impl Swg {
    pub(super) fn status(&self, _: Nothing) -> Outcome {
        let id = uuid_of(&self.engine.join()?);
        let (mut per_path, mut text) =
            (Map::new(), format!("coordinator: on\nsession_agent_id: {id}"));
        let known = ops::known_files(&self.engine, None, limits::ITEMS_PER_CALL)?;
        for file in known.iter().filter(|file| file.exists && self.managed.is_match(&file.path)) {
            let mut entry = json!({ "version": file.version, "status": "enforced" });
            if let Some(handoff) = &file.handoff {
                entry["handoff"] = record(handoff, None);
            }
            if text.len() < limits::ANSWER_CHARS - 2 * limits::PATH_BYTES {
                text += &format!("\n{}: {entry}", file.path);
            }
            per_path.insert(file.path.clone(), entry);
        }
        let fields = json!({
            "coordinator": "on",
            "is_attached": true,
            "is_degraded": false,
            "session_id": id,
            "session_agent_id": id,
            "principal_claim": "bound",
            "caller_principal_absent_total": 0,
            "caller_principal_refused_total": 0,
            "registry_schema_version": null,
            "managed": self.patterns,
            "per_path": per_path,
            "single_host_only": true,
            "heterogeneous_scope_detectable": false,
        });
        Ok(Success { fields, texts: vec![text] })
    }

    /// Decided path by path: those that moved stay moved.
    pub(super) fn transfer(&self, call: Offer) -> Outcome {
        let paths: Vec<String> = call
            .paths
            .iter()
            .take(PATHS_PER_TRANSFER + 1)
            .map(|path| self.engine.resolve(path))
            .collect::<Result<_>>()?;
        let repeats = paths.iter().enumerate().any(|(index, path)| paths[..index].contains(path));
        if repeats || !(1..=PATHS_PER_TRANSFER).contains(&paths.len()) {
            return Err(Failure::new(
                "invalid_path",
                "fix_path",
                &format!("Give 1 to {PATHS_PER_TRANSFER} different paths."),
            ));
        }
        let agents = ops::agents(&self.engine)?;
        let (mut grants, mut lines, mut first_failure) = (Vec::new(), Vec::new(), None);
        for path in &paths {
            let offered =
                named(&agents, &call.successor).and_then(|successor| self.offer(path, successor));
            let mut grant = offered
                .as_ref()
                .map_or_else(|failure| json!(failure.fields), |handoff| record(handoff, None));
            (grant["path"], grant["transferred"]) = (json!(path), json!(offered.is_ok()));
            if grant["reason"] == "handoff_in_flight"
                && let Some(live) = self.live_handoff(path)
            {
                grant["giver"] = uuid_of(&live.giver).into();
                grant["successor"] = uuid_of(&live.successor).into();
            }
            lines.push(match &offered {
                Ok(_) => format!("{path}: transferred"),
                Err(_) => {
                    format!("{path}: not transferred, {}: {}", grant["reason"], grant["detail"])
                }
            });
            grants.push(grant);
            first_failure = first_failure.or(offered.err());
        }
        match first_failure {
            None => Ok(Success {
                fields: json!({ "ok": true, "grants": grants }),
                texts: vec![lines.join("\n")],
            }),
            Some(failure) => {
                Err(failure.with("ok", false).with("grants", grants).with_text(lines.join("\n")))
            }
        }
    }

    fn offer(&self, path: &str, successor: &str) -> Result<Handoff, Failure> {
        let status = ops::status(&self.engine, &[path.into()])?;
        let file = &status.files[0];
        let has_copy = file.states.get(&status.me).is_some_and(|state| state != "invalid");
        // The engine would offer a free path unread. This toolset promises not to.
        if status.claims.is_empty()
            && successor != status.me
            && !(has_copy && self.is_managed(Path::new(path))?)
        {
            let detail = format!("You have no current copy of {path}. Read it first.");
            return Err(Failure::new("handoff_not_held", "check_handoff", &detail));
        }
        let offer = Transfer { ends_on_write: true, ..Transfer::offer([path], successor) };
        ops::transfer(&self.engine, &offer).map(|mut handoffs| handoffs.swap_remove(0)).map_err(
            |refusal| {
                let in_flight = file.handoff.as_ref().is_some_and(|handoff| handoff.live);
                let reason = if in_flight { "handoff_in_flight" } else { "handoff_other_holder" };
                match refusal.reason {
                    Reason::OtherHolder | Reason::HandedOff => {
                        Failure::new(reason, "stop_and_report", &refusal.detail)
                    }
                    _ => refusal.into(),
                }
            },
        )
    }

    /// To add to a refusal, which stands even if this look fails.
    fn live_handoff(&self, path: &str) -> Option<Handoff> {
        ops::status(&self.engine, &[path.into()]).ok()?.files.pop()?.handoff.filter(|it| it.live)
    }

    pub(super) fn answer_offer(&self, call: OnePath, step: Step) -> Outcome {
        let path = self.engine.resolve(&call.path)?;
        let failed = |refusal: Refusal| {
            let status = match refusal.facts.handoff {
                Some(HandoffDenial::NotLive(status)) => status.map(word),
                Some(HandoffDenial::NotGiver(_) | HandoffDenial::NotSuccessor(_)) => {
                    self.live_handoff(&path).map(|handoff| handoff.state)
                }
                _ => None,
            };
            let failure = Failure::from(refusal).with("path", path.as_str()).with("ok", false);
            status
                .iter()
                .fold(failure, |failure, status| failure.with("status", status_word(status)))
        };
        let handoff = ops::transfer(&self.engine, &Transfer::new([&path], step))
            .map_err(failed)?
            .swap_remove(0);
        let status = status_word(&handoff.state);
        Ok(Success {
            fields: json!({ "path": path, "ok": true, "status": status }),
            texts: vec![format!("{path}: {status}")],
        })
    }
}

/// The running agent with this UUID or name.
fn named<'a>(agents: &'a [String], successor: &str) -> Result<&'a str, Failure> {
    let digits = successor.replace('-', "").to_ascii_lowercase();
    let found =
        agents.iter().find(|name| *name == successor || uuid_of(name).replace('-', "") == digits);
    found.map(String::as_str).ok_or_else(|| {
        let is_uuid = digits.len() == 32 && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let reason =
            if is_uuid { "handoff_successor_unknown" } else { "handoff_successor_malformed" };
        Failure::new(
            reason,
            "fix_successor",
            "No running agent has that id. Ask it for the session_agent_id in its swg_status.",
        )
    })
}
