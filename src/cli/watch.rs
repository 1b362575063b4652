//! `watch`: printing changes as they come.

use std::path::PathBuf;

use super::output::Output;
use crate::api::{Cancel, Read, Reason, Refusal, Result, View};
use crate::{calls::Answer, engine::Engine, limits};

/// Returns when nobody reads the output any more.
pub fn run(engine: &Engine, paths: &[PathBuf], output: Output) -> Result<()> {
    if paths.is_empty() { shared_files(engine, output) } else { files(engine, paths, output) }
}

fn shared_files(engine: &Engine, output: Output) -> Result<()> {
    let closed = Cancel::default();
    let ready = || output.aside("Keeping the shared files up to date.");
    engine.keep_in_step(&closed, ready, |news| {
        if output.show(&news.map(Answer::History), engine.take_notices()).is_err() {
            closed.cancel();
        }
    })
}

fn files(engine: &Engine, paths: &[PathBuf], output: Output) -> Result<()> {
    let start = || -> Result<Vec<(PathBuf, View)>> {
        let files = engine.read(&paths.iter().map(Read::new).collect::<Vec<_>>())?;
        Ok(files.into_iter().map(|file| (file.path.into(), file.view)).collect())
    };
    let mut views = start()?;
    output.aside(&format!(
        "Watching {} for changes.",
        if views.len() == 1 { "1 file".into() } else { format!("{} files", views.len()) }
    ));
    loop {
        let changed = match engine.wait(&views, limits::LONGEST_WAIT, &Cancel::default()) {
            // The store was reset.
            Err(Refusal { reason: Reason::InvalidView, .. }) => {
                views = start()?;
                continue;
            }
            changed => changed?,
        };
        for (path, view) in &mut views {
            if let Some(file) = changed.iter().find(|file| path.as_os_str() == file.path.as_str()) {
                view.clone_from(&file.view);
            }
        }
        if !changed.is_empty()
            && output.show(&Ok(Answer::Changed(changed)), engine.take_notices()).is_err()
        {
            return Ok(());
        }
    }
}
