//! The global options, and the root, agent and engine that they lead to.

use std::path::PathBuf;

use backend::local::roots;
use clap::Args;
use engine::api::Result;
use engine::{Engine, Identity, variable};
use hooks::hosts::links;

use crate::builder::{StoreChoice, WorkspaceBuilder};

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Settings {
    /// The workspace [default: $WRITEFENCE_ROOT, or the nearest project folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Your name among the agents [default: $WRITEFENCE_AGENT]
    #[arg(long, global = true, value_name = "NAME")]
    pub agent: Option<String>,
    #[command(flatten)]
    pub store: StoreChoice,
    /// Answer in JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Settings {
    pub fn agent(&self) -> Option<String> {
        self.agent.clone().or_else(|| first_set(&["WRITEFENCE_AGENT", "AGENT_NAME"]))
    }

    pub fn given_root(&self) -> Option<PathBuf> {
        self.root.clone().or_else(|| first_set(&["WRITEFENCE_ROOT", "SWG_ROOT"]).map(Into::into))
    }

    pub fn root(&self) -> Result<PathBuf> {
        match self.given_root() {
            Some(root) => roots::canonical_root(&root),
            None => Ok(roots::find_root(&super::working_directory()?)),
        }
    }

    pub fn builder(&self) -> Result<WorkspaceBuilder> {
        WorkspaceBuilder::of(&self.root()?, &self.store)
    }

    pub fn open(
        &self,
        identity: fn(Option<&str>) -> Result<Identity>,
    ) -> Result<(Engine, PathBuf)> {
        let builder = self.builder()?;
        Ok((builder.open(identity(self.agent().as_deref())?)?, builder.root().into()))
    }

    /// In the shell of a host's agent, a command is that agent.
    pub fn open_in_shell(&self, identity: fn(Option<&str>) -> Result<Identity>) -> Result<Engine> {
        let (engine, _) = self.open(identity)?;
        let as_host = links::shell_caller(&engine, self.agent().as_deref(), identity(None)?);
        Ok(as_host.unwrap_or(engine))
    }
}

fn first_set(variables: &[&str]) -> Option<String> {
    variables.iter().find_map(|name| variable(name))
}
