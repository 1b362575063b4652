//! A server behind rmcp's client, with blocking calls.

use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::Duration;

use rmcp::model::{ProtocolVersion, ResourceUpdatedNotificationParam};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient, transport::IntoTransport};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use super::{Answer, PATIENCE, Process};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().enable_all().build().unwrap());

#[track_caller]
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.block_on(async { tokio::time::timeout(PATIENCE, work).await }).expect("no answer came")
}

#[derive(Clone, Copy, Debug)]
pub enum Lifecycle {
    Initialize,
    Stateless,
}

/// Collects the URIs of `notifications/resources/updated`.
#[derive(Clone, Default)]
pub struct Updates(pub Arc<Mutex<Vec<String>>>);

impl ClientHandler for Updates {
    async fn on_resource_updated(
        &self,
        update: ResourceUpdatedNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.lock().unwrap().push(update.uri);
    }
}

pub struct Agent {
    pub client: RunningService<RoleClient, Updates>,
    pub updates: Updates,
    /// `None` if the server is not this agent's own.
    process: Option<Mutex<Process>>,
    killed: watch::Sender<bool>,
}

impl Agent {
    pub fn start(command: &mut Command) -> Self {
        Self::with(command, Lifecycle::Initialize)
    }

    pub fn with(command: &mut Command, lifecycle: Lifecycle) -> Self {
        let mut process = Process::start(command);
        let (output, input) = (process.0.stdout.take().unwrap(), process.0.stdin.take().unwrap());
        let pipes =
            || (ChildStdout::from_std(output).unwrap(), ChildStdin::from_std(input).unwrap());
        Self { process: Some(Mutex::new(process)), ..Self::over(pipes, lifecycle) }
    }

    /// `transport` is called within the runtime.
    pub fn over<T, E, A>(transport: impl FnOnce() -> T, lifecycle: Lifecycle) -> Self
    where
        T: IntoTransport<RoleClient, E, A>,
        E: std::error::Error + Send + Sync + 'static,
    {
        let updates = Updates::default();
        let mode = match lifecycle {
            Lifecycle::Initialize => ClientLifecycleMode::Initialize,
            Lifecycle::Stateless => ClientLifecycleMode::Discover {
                preferred_versions: vec![ProtocolVersion::V_2026_07_28],
            },
        };
        let client = block_on(async {
            updates.clone().serve_with_lifecycle(transport(), mode).await.unwrap()
        });
        Self { client, updates, process: None, killed: watch::Sender::new(false) }
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.as_ref().expect("the server is not this agent's").lock().unwrap()
    }

    /// `None` if the server died before it answered.
    #[track_caller]
    pub fn try_call(&self, tool: &str, arguments: Value) -> Option<Answer> {
        let request = serde_json::from_value(json!({ "name": tool, "arguments": arguments }));
        let mut killed = self.killed.subscribe();
        // rmcp's client may wait for ever on a call that it sends just as the server dies.
        let result = block_on(async {
            tokio::select! {
                biased;
                result = self.client.call_tool(request.unwrap()) => result.ok(),
                _ = killed.wait_for(|killed| *killed) => None,
            }
        })?;
        Some(Answer::of(&json!(result)))
    }

    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Answer {
        self.try_call(tool, arguments).expect("the server is gone")
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Answer {
        self.call("read", json!({ "path": path }))
    }

    #[track_caller]
    pub fn view(&self, path: &str) -> String {
        self.read(path).ok().view()
    }

    #[track_caller]
    pub fn create(&self, path: &str, content: &str) -> Answer {
        self.call("commit", json!({ "path": path, "content": content }))
    }

    #[track_caller]
    pub fn commit(&self, path: &str, base: &str, content: &str) -> Answer {
        self.call("commit", json!({ "path": path, "base": base, "content": content }))
    }

    /// Reads, then commits. It may put back a peer's lines.
    #[track_caller]
    pub fn rewrite(&self, path: &str, content: &str) -> Answer {
        let base = self.view(path);
        let write = json!({ "path": path, "base": base, "content": content, "overwrite": true });
        self.call("commit", write).ok()
    }

    #[track_caller]
    pub fn edit(&self, path: &str, base: &str, edit: Value) -> Answer {
        self.call("edit", json!({ "path": path, "base": base, "edits": [edit] }))
    }

    /// An edit without a base.
    #[track_caller]
    pub fn add(&self, path: &str, edit: Value) -> Answer {
        self.call("edit", json!({ "path": path, "edits": [edit] }))
    }

    #[track_caller]
    pub fn claim(&self, path: &str) -> Answer {
        self.call("claim", json!({ "paths": [path] }))
    }

    #[track_caller]
    pub fn status(&self) -> Answer {
        self.call("status", json!({})).ok()
    }

    #[track_caller]
    pub fn history(&self, path: &str) -> Value {
        self.call("history", json!({ "path": path })).ok()["events"].clone()
    }

    pub fn tools(&self) -> Vec<Value> {
        block_on(self.client.list_all_tools()).unwrap().iter().map(|tool| json!(tool)).collect()
    }

    pub fn id(&self) -> u32 {
        self.process().0.id()
    }

    /// Once the server is dead, its id may be another process's, so nothing is sent.
    pub fn signal(&self, signal: Signal) {
        let child = &mut self.process().0;
        if child.try_wait().unwrap().is_none() {
            kill_process(Pid::from_child(child), signal).unwrap();
        }
    }

    /// Runs `work`, and kills the server `life` after it began.
    pub fn killed_after<T>(&self, life: Duration, work: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(life);
                self.kill();
            });
            work()
        })
    }

    pub fn kill(&self) {
        self.process().kill();
        self.killed.send_replace(true);
    }
}
