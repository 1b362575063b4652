//! `ui`: the live page.

use clap::Args;
use engine::Identity;
use engine::api::Result;
use serde_json::json;

use super::output::Output;
use super::settings::Settings;
use crate::calls::Answer;
use crate::ui;

#[derive(Args)]
pub struct UiArgs {
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub fn run(settings: &Settings, args: UiArgs, output: Output) -> Result<()> {
    let (engine, root) = settings.open(Identity::passing)?;
    ui::serve(&engine, &root, args.port.unwrap_or(0), move |url| {
        let address = Answer::Team(json!({ "url": url }), vec![url.into()]);
        _ = output.show(&Ok(address), Vec::new(), |_| None);
        output.aside("Open this address. Whoever has it can act on the workspace. Ctrl-C stops.");
    })
}
