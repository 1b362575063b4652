//! The team commands: each is one call, and its answer in words.

mod args;

pub use args::TeamCommand;

use ::team::{Rights, Room};
use engine::Engine;
use engine::api::{Cancel, Refusal, Result};
use engine::quoting::{escaped, quoted};
use protocol::Agent;
use serde_json::Value;

use super::input;
use crate::calls::team::{self, Team, TeamCall, room, state};
use crate::calls::{Answer, parse};
use args::{DecisionAction, StateAction, TaskAction};

type Words = fn(&Value) -> Vec<String>;

pub fn run(command: TeamCommand, engine: &Engine) -> Result<Answer> {
    let is_operator = engine.name() == Agent::ANONYMOUS.0;
    let rights = Rights { is_operator, ..team::rights_from_environment()? };
    let team = &Team { engine, rights: &rights, cancel: &Cancel::default() };
    let (fields, words): (Value, Words) = match command {
        TeamCommand::Say { text } => (room::Say { text }.run(team)?, sent),
        TeamCommand::Send(call) => (call.run(team)?, sent),
        TeamCommand::Inbox(call) => {
            (call.run(team)?, |it| listed(it, ("messages", "--since-id", "id"), message))
        }
        TeamCommand::Tasks { action: Some(action), all: false, limit: None, before: None } => {
            task(action, team)?
        }
        TeamCommand::Tasks { all, limit, before, action: None } => {
            let page = Room(engine).tasks(all, before, team::page_size(limit))?;
            (room::jobs(&page), |it| listed(it, ("jobs", "--before", "id"), message))
        }
        TeamCommand::State { namespace, after, action: None } => {
            let keys = state::keys(engine, namespace.as_deref(), after.as_deref())?;
            (keys, |it| listed(it, ("documents", "--after", "key"), key_and_version))
        }
        TeamCommand::State {
            namespace,
            action: Some(StateAction::Get { key, version }),
            after: None,
        } => (state::GetState { key, version, namespace }.run(team)?, document),
        TeamCommand::State {
            namespace,
            action: Some(StateAction::Set { key, state, if_match }),
            after: None,
        } => {
            let state = state.map_or_else(input::json_input, Ok)?;
            (state::UpdateState { key, state, if_match, namespace }.run(team)?, document)
        }
        TeamCommand::Decisions {
            namespace,
            action: Some(DecisionAction::Add { decision, rationale }),
            since: None,
            limit: None,
        } => {
            let added = state::RecordDecision { decision, rationale, namespace }.run(team)?;
            (added, |it| vec![format!("recorded #{}", it["id"])])
        }
        TeamCommand::Decisions { namespace, since, limit, action: None } => {
            (state::ListDecisions { since, limit, namespace }.run(team)?, |it| {
                listed(it, ("decisions", "--since", "id"), decision)
            })
        }
        TeamCommand::Handoffs(list) => {
            (list.run(team)?, |it| listed(it, ("handoffs", "--before", "id"), handoff))
        }
        TeamCommand::Tasks { .. } | TeamCommand::State { .. } | TeamCommand::Decisions { .. } => {
            return Err(Refusal::argument("The options of the list do not go with a subcommand."));
        }
    };
    let lines = words(&fields);
    Ok(Answer::Team(fields, lines))
}

fn task(action: TaskAction, team: &Team<'_>) -> Result<(Value, Words)> {
    team::check_speaker(team.engine)?;
    let moved: Words = |it| vec![format!("#{} {}", it["id"], text(&it["state"]))];
    Ok(match action {
        TaskAction::Next(call) => (call.run(team)?, taken),
        TaskAction::Ack { id, state, lease_token, error, lease_seconds } => {
            let (state, lease_token) = (parse(state.into())?, Some(lease_token));
            (
                room::Ack { message_id: id, state, lease_token, error, lease_seconds }.run(team)?,
                moved,
            )
        }
        TaskAction::Retry { id, to } => (
            room::Retry { message_id: id, recipient: None, not_before: None, to }.run(team)?,
            moved,
        ),
        TaskAction::Cancel { id } => {
            (room::Cancel { message_id: id, recipient: None }.run(team)?, moved)
        }
    })
}

fn text(field: &Value) -> &str {
    field.as_str().unwrap_or_default()
}

/// ` label "text"`, if there is a text.
fn remark(label: &str, field: &Value) -> String {
    if text(field).is_empty() { String::new() } else { format!(" {label} {}", quoted(text(field))) }
}

fn sent(fields: &Value) -> Vec<String> {
    vec![format!("sent #{}", fields["id"])]
}

/// The next page is asked for with `option`, and the field `cursor` of this one's last item.
fn listed(
    fields: &Value,
    (list, option, cursor): (&str, &str, &str),
    line: fn(&Value) -> String,
) -> Vec<String> {
    let items = fields[list].as_array().map_or(&[][..], Vec::as_slice);
    let Some(last) = items.last() else { return vec!["None.".into()] };
    let more = format!("There are more: go on with {option} {}", last[cursor]);
    items.iter().map(line).chain((fields["more"] == true).then_some(more)).collect()
}

fn message(it: &Value) -> String {
    let state =
        if it["kind"] == "task" { format!(" {}", text(&it["state"])) } else { String::new() };
    format!(
        "#{} {} s ago {} to {}, {}{state}: {}{}",
        it["id"],
        it["seconds_ago"],
        text(&it["agent"]),
        text(&it["recipient"]),
        text(&it["kind"]),
        quoted(text(&it["text"])),
        remark("with", &it["last_error"])
    )
}

fn taken(fields: &Value) -> Vec<String> {
    let task = &fields["task"];
    if task.is_null() {
        return vec!["No task is ready.".into()];
    }
    let heading =
        format!("#{} from {}: {}", task["id"], text(&task["from"]), quoted(text(&task["text"])));
    vec![heading, format!("lease_token: {}", text(&task["lease_token"]))]
}

fn key_and_version(it: &Value) -> String {
    match it["exists"] == false {
        true => format!("{} does not exist", text(&it["key"])),
        false => format!("{} version {}", text(&it["key"]), it["version"]),
    }
}

fn document(it: &Value) -> Vec<String> {
    let mut lines = vec![key_and_version(it), format!("etag: {}", text(&it["etag"]))];
    lines.extend(
        (it["exists"] == true)
            .then(|| format!("\n{}", escaped(&format!("{:#}", it["state"]), &['\n']))),
    );
    lines
}

fn decision(it: &Value) -> String {
    let (time, agent) = (text(&it["time"]), text(&it["agent"]));
    format!(
        "#{} {time} {agent}: {}{}",
        it["id"],
        quoted(text(&it["decision"])),
        remark("because", &it["rationale"])
    )
}

fn handoff(it: &Value) -> String {
    let (from, to) = (text(&it["from"]), it["to"].as_str().unwrap_or("*"));
    let left = it["left_by"].as_str().map(|name| format!(", left by {name}")).unwrap_or_default();
    format!(
        "#{} {} {from} -> {to}{left}: {}",
        it["id"],
        text(&it["time"]),
        quoted(text(&it["summary"]))
    )
}
