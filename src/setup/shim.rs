//! The module through which a host without command hooks runs `writefence hook`.

use std::collections::BTreeMap;

use engine::api::Result;
use serde::{Deserialize, Serialize};

use super::hooks::Found;
use super::hosts::{Place, setup};
use super::plan::Plan;
use super::program::Program;
use super::{command, flawed};

const HEADING: &str =
    "// `writefence init` writes this file. It only carries events to `writefence hook`.\n";
const CARRIER: &str = include_str!("shims/carrier.js");
const WIRING: &str = "const wiring = ";

/// What differs between two shims for one host.
#[derive(Serialize, Deserialize)]
pub struct Wiring {
    commands: BTreeMap<String, String>,
    /// The program and its arguments.
    pub server: Option<Vec<String>>,
    /// The server's tools that change files.
    writers: Vec<String>,
}

impl Wiring {
    pub fn new(place: &Place, program: &Program, server: Option<Vec<String>>) -> Self {
        let command = |event| command::of(place.host, place.scope, event, program);
        let commands = setup(place.host).events.iter().map(|it| (it.name.into(), command(it)));
        let writers = crate::mcp::tools_that_write().map(Into::into).collect();
        Self { commands: commands.collect(), server, writers }
    }

    /// `None` if there is no such file. It fails for one that is not ours.
    pub fn read(plan: &mut Plan, place: &Place) -> Result<Option<Self>> {
        let Some(text) = text(plan, place)? else { return Ok(None) };
        let json = text.strip_prefix(HEADING).and_then(|it| it.split_once(WIRING));
        let wiring = json
            .and_then(|(_, it)| serde_json::Deserializer::from_str(it).into_iter().next()?.ok());
        let foreign =
            || flawed(&place.hooks, 1, "it is not as `init` wrote it. Remove or rename it");
        wiring.map(Some).ok_or_else(foreign)
    }

    pub fn hooks(&self, place: &Place) -> Vec<Found> {
        self.commands.iter().map(|(event, command)| Found::of(place.host, event, command)).collect()
    }

    /// One file, since hosts load each module in the folder, and take each export for a plugin.
    pub fn module(&self, source: &str) -> String {
        let json = serde_json::to_string_pretty(self).unwrap_or_default();
        let line = |line: &str| match line.strip_prefix("export ").unwrap_or(line) {
            line if line.starts_with(WIRING) => format!("{WIRING}{json};\n"),
            line => format!("{line}\n"),
        };
        let (_import, own) = source.split_once('\n').unwrap_or_default();
        [HEADING, &CARRIER.lines().map(line).collect::<String>(), own].concat()
    }
}

/// With LF line ends.
pub fn text(plan: &mut Plan, place: &Place) -> Result<Option<String>> {
    Ok(plan.read(&place.hooks)?.map(|bytes| merge::plain(&bytes).unwrap_or_default()))
}
