//! The `state`, `room` and `sessions` toolsets and their commands. Each agent is a process.

mod bad_input;
mod claims;
mod commands;
#[cfg(target_os = "linux")]
mod deadlines;
mod delivery;
mod keeping;
mod messages;
mod packets;
mod paging;
mod sessions;
mod state;
mod tasks;
mod under_kills;
mod units;
mod waiting;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::*;

fn server(scratch: &Scratch, toolsets: &str, name: &str) -> Command {
    let mut command = scratch.command(&["mcp", "--structured", "--tools", toolsets]);
    command.env("AGENT_NAME", name);
    command
}

fn join(scratch: &Scratch, toolsets: &str, name: &str) -> Agent {
    Agent::start(&mut server(scratch, toolsets, name))
}

fn team<const N: usize>(toolsets: &str, names: [&str; N]) -> (Scratch, [Agent; N]) {
    let scratch = Scratch::new();
    let agents = names.map(|name| join(&scratch, toolsets, name));
    (scratch, agents)
}

/// `fields`, with those of `more` added or replaced.
fn with(mut fields: Value, more: Value) -> Value {
    fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    fields
}

#[track_caller]
fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

#[track_caller]
fn id_of(answer: Answer) -> u64 {
    answer.ok()["id"].as_u64().unwrap()
}

/// The room's callers look at `ok`, so there a refusal is an ordinary answer.
#[track_caller]
fn declined(answer: Answer, reason: &str) -> Answer {
    answer.ok().has("ok", false).has("reason", reason)
}

#[track_caller]
fn say(agent: &Agent, text: &str) -> u64 {
    id_of(agent.call("say", json!({ "text": text })))
}

#[track_caller]
fn tell(agent: &Agent, to: &str, text: &str) -> u64 {
    id_of(agent.call("send", json!({ "to": to, "text": text })))
}

#[track_caller]
fn assign(agent: &Agent, to: &str, text: &str) -> u64 {
    id_of(agent.call("send", json!({ "to": to, "text": text, "kind": "task" })))
}

#[track_caller]
fn inbox(agent: &Agent) -> Value {
    agent.call("inbox", json!({})).ok()["messages"].clone()
}

/// Null if no task is ready.
#[track_caller]
fn take(agent: &Agent) -> Value {
    agent.call("next_task", json!({})).ok()["task"].clone()
}

fn report(task: &Value, state: &str) -> Value {
    json!({ "message_id": task["id"], "lease_token": task["lease_token"], "state": state })
}

#[track_caller]
fn ack(agent: &Agent, task: &Value, state: &str) -> Answer {
    agent.call("ack", report(task, state))
}

/// The state of a task that `agent` sent or got.
#[track_caller]
fn state_of(agent: &Agent, id: u64) -> Value {
    let found = agent.call("inbox", json!({ "since_id": id - 1, "limit": 1 })).ok();
    assert_eq!(found["messages"][0]["id"], id);
    found["messages"][0]["state"].clone()
}

fn new_session() -> Value {
    json!({ "coordinator_id": "lead", "worker_ids": ["w1", "w2"], "task_description": "Port it" })
}

fn unit(id: &str, needs: &[&str]) -> Value {
    json!({
        "unit_id": id, "type": "code", "description": "Do it", "priority": "low",
        "dependencies": needs,
    })
}

/// One session of the `sessions` toolset, by its id.
struct Project(String);

impl Project {
    #[track_caller]
    fn of(agent: &Agent) -> Self {
        Self::with(agent, json!({}))
    }

    #[track_caller]
    fn with(agent: &Agent, settings: Value) -> Self {
        let created = agent.call("create_agentic_session", with(new_session(), settings)).ok();
        Self(created.str("session_id").into())
    }

    fn arguments(&self, more: Value) -> Value {
        with(json!({ "session_id": self.0 }), more)
    }

    #[track_caller]
    fn call(&self, agent: &Agent, tool: &str, arguments: Value) -> Answer {
        agent.call(tool, self.arguments(arguments))
    }

    #[track_caller]
    fn info(&self, agent: &Agent) -> Answer {
        self.call(agent, "get_session_info", json!({}))
    }

    #[track_caller]
    fn context(&self, agent: &Agent, worker: &str) -> Answer {
        self.call(agent, "get_worker_context", json!({ "worker_id": worker }))
    }

    #[track_caller]
    fn delta(&self, agent: &Agent, worker: &str, since: &Value) -> Answer {
        self.call(
            agent,
            "get_context_delta",
            json!({ "worker_id": worker, "since_version": since }),
        )
    }

    #[track_caller]
    fn publish(&self, agent: &Agent, units: &[Value]) -> Answer {
        self.call(agent, "publish_work_units", json!({ "work_units": units }))
    }

    #[track_caller]
    fn claim(&self, agent: &Agent, unit: &str, worker: &str) -> Answer {
        let bid = json!({ "unit_id": unit, "worker_id": worker, "estimated_duration_minutes": 5 });
        self.call(agent, "claim_work_unit", bid)
    }

    #[track_caller]
    fn update(&self, agent: &Agent, unit: &str, status: &str) -> Answer {
        self.call(agent, "update_work_status", json!({ "unit_id": unit, "status": status }))
    }

    #[track_caller]
    fn discover(&self, agent: &Agent, more: Value) -> Answer {
        let found = json!({ "worker_id": "w1", "discovery_type": "error_pattern", "data": {} });
        self.call(agent, "add_discovery", with(found, more))
    }

    #[track_caller]
    fn declare(&self, agent: &Agent, worker: &str, key: &str) -> Answer {
        self.call(agent, "declare_outputs", json!({ "worker_id": worker, "output_keys": [key] }))
    }

    #[track_caller]
    fn output(&self, agent: &Agent, key: &str, data: Value) -> Answer {
        self.call(agent, "publish_output", json!({ "output_key": key, "data": data }))
    }
}
