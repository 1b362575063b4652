//! Finding the project of a server that its host has started outside any.

use std::path::{Path, PathBuf};
use std::time::Duration;

use backend::local::roots;
use engine::Engine;
use engine::api::{Reason, Refusal, Result};
use rmcp::{Peer, RoleServer};

use super::resources::path_in_uri;

const ROOTS_WAIT: Duration = Duration::from_secs(5);

type Open = dyn Fn(&Path) -> Result<Engine> + Send + Sync;

pub struct Unplaced {
    pub open: Box<Open>,
    /// No other folder may become a workspace.
    pub only_in_projects: bool,
}

impl Unplaced {
    /// `None`: the server stays where it was started.
    pub async fn root(&self, client: &Peer<RoleServer>) -> Result<Option<PathBuf>> {
        let folders = folders_of(client).await;
        let project = folders.iter().find_map(|folder| roots::project_of(folder));
        match (project, self.only_in_projects) {
            (Some(root), _) => roots::canonical_root(&root).map(Some),
            (None, false) => folders.first().map(|it| roots::canonical_root(it)).transpose(),
            (None, true) => Err(Refusal::new(
                Reason::NotAllowed,
                "This session is in no git repository, so there is nothing to share. Use your own tools.",
            )),
        }
    }
}

#[expect(deprecated, reason = "clients from before 2026-07-28 have no other way to say")]
async fn folders_of(client: &Peer<RoleServer>) -> Vec<PathBuf> {
    if client.peer_info().is_none_or(|info| info.capabilities.roots.is_none()) {
        return Vec::new();
    }
    let listed =
        tokio::time::timeout(ROOTS_WAIT, client.list_roots()).await.ok().and_then(|it| it.ok());
    let folders =
        listed.into_iter().flat_map(|it| it.roots).filter_map(|root| path_in_uri(&root.uri));
    folders.filter(|folder| folder.is_dir()).collect()
}
