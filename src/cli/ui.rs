//! `ui`: the live page.

use std::path::Path;

use clap::Args;
use engine::Identity;
use engine::api::Result;
use serde_json::json;

use super::output::Output;
use super::settings::Settings;
use crate::builder::WorkspaceBuilder;
use crate::calls::Answer;
use crate::ui;

#[derive(Args)]
pub struct UiArgs {
    /// The port on 127.0.0.1 [default: the same for each start here, if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(settings: &Settings, args: UiArgs, output: Output) -> Result<()> {
    let (engine, root) = settings.open(Identity::passing)?;
    let (person, store) = (engine.clone(), settings.store.clone());
    let open_worktree = Box::new(move |root: &Path| {
        Ok(WorkspaceBuilder::of(root, &store)?.open_as(&person)?.deferring_notices())
    });
    ui::serve(&engine, &root, args.port, open_worktree, move |url| {
        let address = Answer::Team(json!({ "url": url }), vec![url.into()]);
        _ = output.show(&Ok(address), Vec::new(), |_| None);
        output.aside("Open this address. Whoever has it can act on the workspace. Ctrl-C stops.");
    })
}
