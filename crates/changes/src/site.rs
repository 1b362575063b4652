//! The worktrees whose work can be looked at.

use std::path::{Path, PathBuf};

use backend::git::Checkout;
use backend::local::{LocalDisk, StateFolder, roots};
use engine::activity::Place;
use engine::api::{Reason, Refusal, Result};
use engine::{Attempt, Txn, files};
use protocol::CheckoutId;

use crate::Changes;

pub struct Site {
    pub root: PathBuf,
    /// `None` if no agent has worked there.
    pub checkout: Option<CheckoutId>,
    /// For one that is removed, that of the caller's own.
    pub git: Option<Checkout>,
    pub standing: Standing,
}

pub enum Standing {
    Own(LocalDisk),
    Other(LocalDisk),
    Removed(Place),
}

impl Site {
    pub fn disk(&self) -> Option<&LocalDisk> {
        match &self.standing {
            Standing::Own(disk) | Standing::Other(disk) => Some(disk),
            Standing::Removed(_) => None,
        }
    }

    pub fn is_own(&self) -> bool {
        matches!(self.standing, Standing::Own(_))
    }

    pub fn git(&self) -> Result<&Checkout> {
        self.git.as_ref().ok_or_else(|| {
            Refusal::new(
                Reason::WrongState,
                format!("{} is in no git repository.", self.root.display()),
            )
        })
    }
}

fn disk_of(root: &Path) -> LocalDisk {
    LocalDisk::new(StateFolder::of(root), None, None)
}

impl Changes<'_> {
    /// A look that makes no store if there is none.
    pub(crate) fn recall<T: Default>(
        &self,
        operation: impl Fn(&mut Txn<'_>) -> Attempt<T>,
    ) -> Result<T> {
        if self.engine.has_store() { self.engine.look(operation) } else { Ok(T::default()) }
    }

    pub(crate) fn own_site(&self) -> Result<Site> {
        let root = self.engine.backend().tree.root();
        let root =
            root.ok_or_else(|| Refusal::new(Reason::WrongState, "This workspace is on no disk."))?;
        let whole = |txn: &mut Txn<'_>| files::need_recovery(txn).map(|()| txn.checkout());
        let checkout = self.engine.has_store().then(|| self.engine.query(whole)).transpose()?;
        let standing = Standing::Own(disk_of(root));
        Ok(Site { root: root.into(), checkout, git: Checkout::of(root), standing })
    }

    /// The caller's own comes first.
    pub(crate) fn sites(&self) -> Result<Vec<Site>> {
        let mut sites = vec![self.own_site()?];
        let own = sites[0].root.clone();
        for root in roots::siblings(&own) {
            let Some(git) = Checkout::of(&root) else { continue };
            let checkout = roots::checkout_at(&root);
            sites.push(Site {
                checkout,
                git: Some(git),
                standing: Standing::Other(disk_of(&root)),
                root,
            });
        }
        for place in Place::all(&*self.engine.backend().notes) {
            let is_there = sites.iter().any(|site| site.checkout == Some(place.checkout));
            if !is_there && !place.root.exists() && sites[0].git.is_some() {
                let (root, checkout) = (place.root.clone(), Some(place.checkout));
                sites.push(Site {
                    root,
                    checkout,
                    git: Checkout::of(&own),
                    standing: Standing::Removed(place),
                });
            }
        }
        Ok(sites)
    }
}
