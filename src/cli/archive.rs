//! `export` and `import`, with a progress bar on a terminal.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use engine::api::{Refusal, Result};
use engine::{Engine, Identity, ops};
use indicatif::{ProgressBar, ProgressFinish};
use tempfile::NamedTempFile;

use super::settings::Settings;
use crate::calls::Answer;

fn progress_bar() -> impl FnMut(u64, u64) {
    let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    move |done, total| {
        if bar.length() != Some(total) {
            bar.set_length(total);
        }
        bar.set_position(done);
    }
}

/// The file appears only when it is whole. It is private, as the store is.
pub fn export(engine: &Engine, path: &Path) -> Result<Answer> {
    let failed = |error: io::Error| Refusal::io(format!("write {path:?}"), error);
    if path.symlink_metadata().is_ok() {
        return Err(Refusal::argument(format!("{path:?} exists. Give the name of a new file.")));
    }
    let folder = super::working_directory()?.join(path).with_file_name(".");
    let draft = NamedTempFile::new_in(&folder).map_err(failed)?;
    let mut out = BufWriter::new(draft.as_file());
    let rows = ops::export(engine, &mut out, &mut progress_bar())?;
    out.flush().and_then(|()| backend::os::sync(draft.as_file())).map_err(failed)?;
    drop(out);
    draft.persist_noclobber(path).map_err(|error| failed(error.error))?;
    File::open(folder).and_then(|folder| backend::os::sync(&folder)).map_err(failed)?;
    Ok(Answer::Exported(rows))
}

pub fn import(settings: &Settings, path: &Path) -> Result<Answer> {
    // It is read twice: to check it, and then to take it in.
    if !path.is_file() {
        return Err(Refusal::argument(format!("{path:?} is not a file.")));
    }
    let file = File::open(path).map_err(|error| Refusal::io(format!("read {path:?}"), error))?;
    let builder = settings.builder()?;
    let engine = builder.open_for_move(Identity::passing(None)?);
    let (rows, checkout) = ops::import(&engine, file, &mut progress_bar())?;
    builder.finish_move(checkout).map(|()| Answer::Imported(rows))
}
