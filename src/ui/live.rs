//! The state of the workspace, by long poll.
//!
//! It has to poll: a read rings no bell, nor does a commit to a private file, and making them do
//! so would cost every agent for the sake of a page that may not be open.

use std::sync::Arc;
use std::time::Duration;

use engine::api::Result;
use engine::quoting::clipped;
use engine::validate::check_length;
use engine::{Engine, limits};
use serde::Deserialize;
use serde_json::{Value, json};
use team::{Posted, Presence, Room};
use tokio::time::{Instant, sleep};

use super::AppState;

const PULSE_EVERY: Duration = Duration::from_millis(200);
/// For what makes no event: reads, arrivals, deaths, refusals and outside edits.
const POLL_EVERY: Duration = Duration::from_millis(600);
/// After this the same state is sent again, so that the page knows that the server is there.
const LONGEST_POLL: Duration = Duration::from_secs(20);
const OPEN_TASKS_SHOWN: usize = 100;
const FINISHED_TASKS_SHOWN: usize = 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// The digest of the state that the page has.
    have: Option<String>,
    #[serde(default)]
    find: String,
}

pub async fn next_state(app: &Arc<AppState>, Poll { have, find }: Poll) -> Result<Value> {
    check_length("The text to find", Some(&find), limits::PATH_BYTES)?;
    let pulse = || app.aside(|app| app.observer.pulse());
    let deadline = Instant::now() + LONGEST_POLL;
    loop {
        let (before, find) = (pulse().await?, find.clone());
        let state = app.aside(move |app| state(app, &find)).await?;
        if state["digest"].as_str() != have.as_deref() || Instant::now() >= deadline {
            return Ok(state);
        }
        let next_poll = Instant::now() + POLL_EVERY;
        while Instant::now() < next_poll {
            sleep(PULSE_EVERY).await;
            if pulse().await? != before {
                break;
            }
        }
    }
}

fn state(app: &AppState, find: &str) -> Result<Value> {
    let overview = app.observer.overview(find)?;
    let engine = app.observer.engine();
    let (tasks, more_tasks) = engine.map(tasks).transpose()?.unwrap_or_default();
    let mut state = json!(overview);
    state["members"] = json!(engine.map(members).transpose()?.unwrap_or_default());
    (state["tasks"], state["more_tasks"]) = (tasks.into(), more_tasks.into());
    (state["root"], state["me"]) = (app.root.as_str().into(), app.person.name().into());
    state["digest"] = blake3::hash(state.to_string().as_bytes()).to_string().into();
    state["now"] = json!(overview.now);
    Ok(state)
}

fn members(engine: &Engine) -> Result<Vec<Value>> {
    let mut members = Room(engine).members()?;
    members.retain(|(_, presence, _)| *presence != Presence::Offline);
    members.sort_by(|(one, ..), (other, ..)| one.agent.cmp(&other.agent));
    let members = members.into_iter().map(|(member, presence, _)| {
        json!({ "name": member.agent, "status": member.status, "presence": presence })
    });
    Ok(members.collect())
}

/// And whether there are more unfinished ones.
fn tasks(engine: &Engine) -> Result<(Vec<Value>, bool)> {
    let open = Room(engine).tasks(false, None, OPEN_TASKS_SHOWN)?;
    let finished = Room(engine).finished_lately(FINISHED_TASKS_SHOWN)?;
    let is_open = |id: u64| open.items.iter().any(|it| it.entry.id == id);
    let finished = finished.iter().filter(|task| !is_open(task.entry.id));
    Ok((open.items.iter().chain(finished).map(task).collect(), open.more))
}

fn task(task: &Posted) -> Value {
    json!({
        "id": task.entry.id,
        "from": task.entry.author,
        "to": task.recipient(),
        "text": clipped(&task.entry.body.text, limits::REMARK_CHARS),
        "state": task.job.as_ref().map(|job| job.state),
        "remark": task.last_error(),
    })
}
