//! Choosing a root's store from the settings, and fitting the backend for it.

use std::path::{Path, PathBuf};

use backend::local::{Admission, FolderWatch, LocalDisk, LocalTree, LockFiles, Membership};
use backend::local::{NoteFiles, STATE_FOLDER, StateFolder, SystemClock, roots};
use backend::store::{Address, PostgresStore, RedbStore};
use engine::api::{Refusal, Result};
use engine::globs::Globs;
use engine::traits::Backend;
use engine::{Engine, Fault, Identity, limits, ops, variable};
use protocol::CheckoutId;

use crate::config::Config;

/// What the command line says. It comes before the environment, and that before `writefence.toml`.
#[derive(Clone, Default, clap::Args)]
pub struct StoreChoice {
    /// A postgres:// URL, or the folder whose store to use, from the root [default: $WRITEFENCE_STORE]
    #[arg(long, global = true, value_name = "URL")]
    store: Option<String>,
    /// The workspace's name in that database [default: $WRITEFENCE_WORKSPACE]
    #[arg(long, global = true, value_name = "NAME")]
    workspace: Option<String>,
}

impl StoreChoice {
    /// What was given, under its key in `writefence.toml`.
    pub fn settings(&self) -> Vec<(&'static str, &str)> {
        let all = [("store", &self.store), ("workspace", &self.workspace)].into_iter();
        all.filter_map(|(key, value)| Some((key, value.as_deref()?))).collect()
    }
}

/// One root, and the store that it is to use.
pub struct WorkspaceBuilder {
    folder: StateFolder,
    store: Place,
    pub config: Config,
}

enum Place {
    /// redb, in the state folder of this root.
    Folder(PathBuf),
    Postgres {
        address: Box<Address>,
        workspace: String,
        /// The main worktree, if this is a linked one.
        main: Option<Box<WorkspaceBuilder>>,
    },
}

impl WorkspaceBuilder {
    pub fn of(root: &Path, choice: &StoreChoice) -> Result<Self> {
        let root = roots::canonical_root(root)?;
        let config = Config::load(&root)?;
        let setting = |flag: &Option<String>, name: &str, key: &Option<String>| {
            flag.clone().or_else(|| variable(name)).or_else(|| key.clone())
        };
        let workspace = setting(&choice.workspace, "WRITEFENCE_WORKSPACE", &config.workspace);
        let main = roots::main_worktree(&root);
        // A project's store is not that of a host's memory.
        let users =
            setting(&choice.store, "WRITEFENCE_STORE", &None).filter(|_| config.only.is_none());
        let parse = if users.is_some() { Address::parse } else { Address::parse_projects };
        let folder = StateFolder::prepare(&root).map_err(Fault::into_refusal)?;
        let store = match users.or_else(|| config.store.clone()) {
            None => Place::Folder(main.unwrap_or_else(|| root.clone())),
            Some(store) => match parse(&store) {
                Some(address) => Place::Postgres {
                    address: Box::new(address?),
                    workspace: checked_workspace(workspace)?,
                    main: main.and_then(|main| Self::of(&main, choice).ok()).map(Box::new),
                },
                // It may be a misspelt address with a password, so it is not repeated.
                None => Place::Folder(roots::canonical_root(&root.join(store)).map_err(|_| {
                    Refusal::argument(
                        "The store is neither a postgres:// URL nor a folder that exists.",
                    )
                })?),
            },
        };
        if let Place::Folder(home) = &store
            && *home != root
        {
            StateFolder::prepare(home).map_err(Fault::into_refusal)?;
        }
        Ok(Self { folder, store, config })
    }

    pub fn root(&self) -> &Path {
        self.folder.root()
    }

    pub fn uses_database(&self) -> bool {
        matches!(self.store, Place::Postgres { .. })
    }

    /// No store is made or reached until first use, except after a restart of the machine.
    pub fn open(&self, identity: Identity) -> Result<Engine> {
        check_membership(&self.folder, self.store_name().as_deref())?;
        if let Place::Folder(home) = &self.store
            && home != self.root()
        {
            let home = StateFolder::of(home);
            check_membership(&home, None)?;
            roots::main_worktree(self.root())
                .inspect(|_| Membership::register(&self.folder, &home));
        }
        let engine = self.open_for_move(identity);
        if let Some(main) = self.main_on_same_database() {
            Membership::register(&self.folder, &main.folder);
        }
        // A clone learns from the store which checkout it is, and keys are made before a transaction.
        if engine.backend().disk.mount().is_some_and(|it| it.last != Some(it.now)) {
            _ = engine.as_agent(Identity::passing(None)?).deferring_notices().query(|_| Ok(()));
        }
        Ok(engine)
    }

    /// For the agent that `caller` is in another workspace.
    pub fn open_as(&self, caller: &Engine) -> Result<Engine> {
        let (name, host) = (caller.name(), caller.host_identity());
        let name = Some(&*name).filter(|_| caller.has_given_name() && host.is_none());
        let engine = self.open(Identity::passing(name)?)?;
        Ok(host.map_or(engine.clone(), |host| ops::as_host_agent(&engine, host)))
    }

    /// For an import, which may be what moves the root to this store.
    pub fn open_for_move(&self, identity: Identity) -> Engine {
        Engine::new(self.backend(), identity, self.config.retention())
            .sharing(self.config.shared.clone())
            .with_store_named(self.store_in_full())
    }

    /// From now on the root is this `checkout` of the chosen store. A store that it leaves behind
    /// is set aside.
    pub fn finish_move(&self, checkout: CheckoutId) -> Result<()> {
        let store = self.store_name();
        let table = match &self.store {
            Place::Folder(_) => None,
            Place::Postgres { address, workspace, .. } => {
                let database = PostgresStore::new(address, workspace);
                database.reach().map_err(Fault::into_refusal).map(|()| database.table())?
            }
        };
        let aside = if store.is_some() { RedbStore::set_aside(&self.folder) } else { Ok(()) };
        let moved = aside
            .and_then(|()| Membership::replace(&self.folder, checkout, store.as_deref(), table));
        moved.map_err(|error| Refusal::io(format!("note the new store in {STATE_FOLDER}"), error))
    }

    /// `None` for the root's own. It leaves out what can differ between two ways to one store.
    fn store_name(&self) -> Option<String> {
        match &self.store {
            Place::Folder(home) if home == self.root() => None,
            Place::Folder(_) => Some("the store of another folder".into()),
            Place::Postgres { address, workspace, .. } => Some(format!(
                "workspace {workspace:?} of the PostgreSQL database {:?}",
                address.database
            )),
        }
    }

    /// The same for a person, with where it is.
    fn store_in_full(&self) -> Option<String> {
        match &self.store {
            Place::Folder(home) if home == self.root() => None,
            Place::Folder(home) => Some(format!("the one of {home:?}")),
            Place::Postgres { address, workspace, .. } => Some(format!(
                "workspace {workspace:?} of the database {:?} on {}",
                address.database,
                address.server()
            )),
        }
    }

    fn main_on_same_database(&self) -> Option<&Self> {
        let Place::Postgres { main: Some(main), .. } = &self.store else { return None };
        let name = self.store_name();
        let is_same =
            main.store_name() == name && check_membership(&main.folder, name.as_deref()).is_ok();
        is_same.then_some(main)
    }

    /// A clone can name any folder as its store, so it gets only what that folder shares itself.
    fn offered_by(&self, home: &Path) -> Option<Globs> {
        let is_own_repository = roots::main_worktree(self.root()).is_some_and(|main| main == home);
        (!is_own_repository).then(|| Config::load(home).map(|it| it.shared).unwrap_or_default())
    }

    fn backend(&self) -> Backend {
        let disk = |main| LocalDisk::new(self.folder.clone(), self.store_name(), main);
        let files = |home| FolderWatch { root: self.root().into(), home };
        let tree =
            Box::new(LocalTree { folder: self.folder.clone(), only: self.config.only.clone() });
        match &self.store {
            Place::Folder(home) => {
                let home = StateFolder::of(home);
                let is_main = home.root() != self.root();
                let main = is_main.then(|| {
                    LocalDisk::new(home.clone(), None, None).offering(self.offered_by(home.root()))
                });
                Backend {
                    store: Box::new(RedbStore::new(home.clone(), Box::new(SystemClock))),
                    disk: Box::new(disk(main)),
                    tree,
                    notes: Box::new(NoteFiles(home.clone())),
                    presence: Box::new(LockFiles::new(home.clone())),
                    watch: Box::new(files(home)),
                }
            }
            Place::Postgres { address, workspace, .. } => {
                let (store, name) = (PostgresStore::new(address, workspace), self.store_name());
                let main = self.main_on_same_database();
                // As with redb, worktrees have their notes in common.
                let home = main.map(|main| &main.folder);
                let home = home.filter(|it| it.create_if_missing().is_ok());
                let home = home.unwrap_or(&self.folder);
                let main = main.map(|main| {
                    LocalDisk::new(main.folder.clone(), name, None).admitted_by(store.clone())
                });
                Backend {
                    store: Box::new(store.clone()),
                    notes: Box::new(NoteFiles(home.clone())),
                    presence: Box::new(store.presence()),
                    watch: Box::new(store.watch(files(self.folder.clone()))),
                    disk: Box::new(disk(main).admitted_by(store)),
                    tree,
                }
            }
        }
    }
}

/// A wrong name is not repeated: it may be the store's URL, given in the wrong place.
fn checked_workspace(name: Option<String>) -> Result<String> {
    let name = name.ok_or_else(|| {
        Refusal::argument(
            "A PostgreSQL store needs a workspace name. Give --workspace, or set \
             WRITEFENCE_WORKSPACE, or `workspace` in writefence.toml.",
        )
    })?;
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if !is_plain || !(1..=limits::NAME_CHARS).contains(&name.chars().count()) {
        return Err(Refusal::argument(format!(
            "A workspace name has 1 to {} letters, digits and - _ . /",
            limits::NAME_CHARS
        )));
    }
    Ok(name)
}

/// One file has one coordinator, so a root remembers its store and refuses another.
fn check_membership(folder: &StateFolder, wanted: Option<&str>) -> Result<()> {
    let member = Membership::of(folder)
        .map_err(|error| Refusal::io(format!("read {STATE_FOLDER}/state/checkout"), error))?;
    let has = match &member {
        Some(member) => member.store.as_deref(),
        None if wanted.is_some() && RedbStore::is_in(folder) => None,
        None => wanted,
    };
    if has == wanted {
        return Ok(());
    }
    let [has, wanted] = [has, wanted].map(|store| store.unwrap_or("its own store"));
    Err(Refusal::argument(format!(
        "{} uses {has}, not {wanted}. Set the store that it uses, move its history with export and \
         import, or remove its {STATE_FOLDER} to start anew. If its main worktree was moved, run \
         `git worktree repair` there.",
        folder.root().display()
    )))
}
