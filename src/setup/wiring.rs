//! A host's hooks and server in one place, whichever files they are in.

use engine::api::Result;
use serde_json::{Value, json};

use super::hooks::{self, Found};
use super::hosts::{Format, Place, setup};
use super::json_file::JsonFile;
use super::plan::Plan;
use super::program::Program;
use super::server::{self, DEFAULT_TOOLS, Servers};
use super::shim;
use crate::hook::Scope;

/// In place of toolsets: no server.
pub const NO_TOOLS: &str = "none";

/// What a place's files say about writefence.
#[derive(Default)]
pub struct Wiring {
    pub server: Option<Value>,
    pub hooks: Vec<Found>,
}

impl Wiring {
    pub fn read(plan: &mut Plan, place: &Place) -> Result<Self> {
        if !place.files().any(|file| plan.mentions_us(file)) {
            return Ok(Self::default());
        }
        if let Format::Shim { .. } = setup(place.host).format {
            let Some(shim) = shim::Wiring::read(plan, place)? else { return Ok(Self::default()) };
            let words = shim.server.as_deref().and_then(<[String]>::split_first);
            let server = words.map(|(command, args)| json!({ "command": command, "args": args }));
            return Ok(Self { server, hooks: shim.hooks(place) });
        }
        let server = Servers::of(place).map(|it| it.entry(plan)).transpose()?.flatten();
        Ok(Self { server, hooks: hooks::find(&JsonFile::open(plan, &place.hooks)?, place.host)? })
    }

    /// The one that its hooks were written for.
    pub fn scope(&self) -> Option<Scope> {
        self.hooks.iter().find_map(|hook| Some(hook.ours.as_ref()?.scope))
    }

    /// What `--tools` was. Hooks without a fallback were not written along with that choice.
    fn tools(&self) -> String {
        let has_chosen = |hook: &Found| {
            hook.ours
                .as_ref()
                .is_some_and(|it| it.call != hook.command && hook.command.starts_with(&it.call))
        };
        match &self.server {
            Some(entry) => server::tools_of(entry),
            None if self.hooks.iter().any(has_chosen) => NO_TOOLS.into(),
            None => DEFAULT_TOOLS.into(),
        }
    }

    /// Whether `init` would leave the hooks alone, whichever copy of the binary they name.
    pub fn has_current_hooks(&self, plan: &mut Plan, place: &Place) -> Result<bool> {
        let named = self.hooks.iter().find_map(|hook| Some(hook.ours.as_ref()?.program.clone()));
        let program = named.map_or_else(Program::this, Ok)?;
        if let Format::Shim { source, serves } = setup(place.host).format {
            return Ok(shim::text(plan, place)?
                == Some(module(place, &program, &self.tools(), (source, serves))));
        }
        let mut file = JsonFile::open(plan, &place.hooks)?;
        hooks::bring_up_to_date(&mut file, place, &program).map(|()| !file.is_edited())
    }
}

fn module(place: &Place, program: &Program, tools: &str, (source, serves): (&str, bool)) -> String {
    let words = || [vec![program.as_str().into()], server::arguments(place, tools)].concat();
    shim::Wiring::new(place, program, (serves && tools != NO_TOOLS).then(words)).module(source)
}

/// Without `tools`, they stay as they are. Returns notes for the user.
pub fn add(
    plan: &mut Plan,
    place: &Place,
    program: &Program,
    tools: Option<&str>,
) -> Result<Vec<String>> {
    let tools =
        tools.map_or_else(|| Wiring::read(plan, place).map(|it| it.tools()), |it| Ok(it.into()))?;
    if let Format::Shim { source, serves } = setup(place.host).format {
        shim::Wiring::read(plan, place)?;
        let module = module(place, program, &tools, (source, serves));
        if shim::text(plan, place)?.as_ref() != Some(&module) {
            plan.write(&place.hooks, module.into())?;
        }
        return Ok(Vec::new());
    }
    let of_server = match Servers::of(place) {
        Some(servers) if tools == NO_TOOLS => servers.remove(plan).map(|()| None)?,
        Some(servers) => servers.add(plan, program, &tools)?,
        None => None,
    };
    Ok(of_server.into_iter().chain(hooks::add(plan, place, program)?).collect())
}

/// Returns a note if commands of the user's own are left.
pub fn remove(plan: &mut Plan, place: &Place) -> Result<Option<String>> {
    Servers::of(place).map(|servers| servers.remove(plan)).transpose()?;
    match setup(place.host).format {
        _ if !plan.mentions_us(&place.hooks) => Ok(None),
        Format::Shim { .. } => {
            shim::Wiring::read(plan, place)?;
            plan.discard(&place.hooks, Vec::new()).map(|()| None)
        }
        _ => hooks::remove(plan, place),
    }
}
