//! Arguments as the command line spells them.

use std::path::PathBuf;

use engine::api::View;

use super::PathView;

/// Paths on a command line are relative to the working directory, not to the root.
pub fn here(path: &str) -> std::io::Result<PathBuf> {
    std::path::absolute(path)
}

pub fn view(token: &str) -> Result<View, std::convert::Infallible> {
    Ok(token.into())
}

pub fn path_view(pair: &str) -> Result<PathView, String> {
    let (path, view) = pair.rsplit_once('=').ok_or("expected PATH=VIEW")?;
    Ok(PathView { path: here(path).map_err(|error| error.to_string())?, view: view.into() })
}
