//! `watch`: printing changes as they come.

use std::path::PathBuf;

use engine::api::{Cancel, Read, Reason, Refusal, Result, View};
use engine::{Engine, limits, ops};

use super::output::Output;
use super::screen::Feed;
use crate::calls::Answer;

/// Returns when nobody reads the output any more.
pub fn run(engine: &Engine, paths: &[PathBuf], output: Output) -> Result<()> {
    let (mut feed, closed) = (Feed::default(), Cancel::default());
    let tell = |news: Result<Answer>| {
        if output.show(&news, engine.take_notices(), |news| feed.next(news)).is_err() {
            closed.cancel();
        }
    };
    match paths {
        [] => shared_files(engine, output, &closed, tell),
        _ => files(engine, paths, output, &closed, tell),
    }
}

fn shared_files(
    engine: &Engine,
    output: Output,
    closed: &Cancel,
    mut tell: impl FnMut(Result<Answer>),
) -> Result<()> {
    let ready = || output.aside("Keeping the shared files up to date.");
    ops::keep_in_step(engine, closed, ready, |news| tell(news.map(Answer::History)))
}

fn files(
    engine: &Engine,
    paths: &[PathBuf],
    output: Output,
    closed: &Cancel,
    mut tell: impl FnMut(Result<Answer>),
) -> Result<()> {
    let start = || -> Result<Vec<(PathBuf, View)>> {
        let files = ops::read(engine, &paths.iter().map(Read::new).collect::<Vec<_>>())?;
        Ok(files.into_iter().map(|file| (file.path.into(), file.view)).collect())
    };
    let mut views = start()?;
    output.aside(&format!(
        "Watching {} for changes.",
        if views.len() == 1 { "1 file".into() } else { format!("{} files", views.len()) }
    ));
    while !closed.is_cancelled() {
        let changed = match ops::wait(engine, &views, limits::LONGEST_WAIT, closed) {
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
        if !changed.is_empty() {
            tell(Ok(Answer::Changed(changed)));
        }
    }
    Ok(())
}
