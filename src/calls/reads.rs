//! The calls that change no file and no claim.

use std::path::PathBuf;

use clap::Args;
use engine::api::{Cancel, History, Read, Refusal, Result, View};
use engine::{Engine, limits, ops};
use serde::Deserialize;

use super::flags::{here, path_view, view};
use super::{Answer, Call, PathView, pairs, seconds};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReadCall {
    pub path: Option<PathBuf>,
    pub have: Option<View>,
    pub paths: Option<Vec<PathBuf>>,
    pub views: Option<Vec<PathView>>,
    pub offset: Option<usize>,
    pub limit: Option<usize>,
    pub version: Option<u64>,
    pub snapshot: Option<String>,
}

impl Call for ReadCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let Self { path, have, paths, views, offset, limit, version, snapshot } = self;
        let template = Read { offset, limit, version, snapshot, ..Read::default() };
        match (path, have, paths, views) {
            (Some(path), have, None, None) => {
                let file = ops::read(engine, &[Read { path, have, ..template }])?.swap_remove(0);
                Ok(Answer::File(file.into()))
            }
            (None, None, Some(paths), views) if version.is_none() || paths.len() == 1 => {
                let reads = with_views(engine, paths, views.unwrap_or_default())?;
                let reads =
                    reads.into_iter().map(|(path, have)| Read { path, have, ..template.clone() });
                ops::read(engine, &reads.collect::<Vec<_>>()).map(Answer::Files)
            }
            (None, None, Some(_), _) => {
                Err(Refusal::argument("version goes with one path. For several, use snapshot."))
            }
            _ => Err(Refusal::argument("Give either path (with have) or paths (with views).")),
        }
    }
}

fn with_views(
    engine: &Engine,
    paths: Vec<PathBuf>,
    views: Vec<PathView>,
) -> Result<Vec<(PathBuf, Option<View>)>> {
    if paths.len().max(views.len()) > limits::ITEMS_PER_CALL {
        return Err(Refusal::too_large("The list of paths", limits::ITEMS_PER_CALL, "items"));
    }
    let mut reads: Vec<_> = paths.into_iter().map(|path| (path, None)).collect();
    if !views.is_empty() {
        let names: Vec<String> =
            reads.iter().map(|(path, _)| engine.resolve(path)).collect::<Result<_>>()?;
        for PathView { path, view } in views {
            let name = engine.resolve(&path)?;
            let stray = || Refusal::argument(format!("views has {name}, which is not in paths."));
            reads[names.iter().position(|read| *read == name).ok_or_else(stray)?].1 = Some(view);
        }
    }
    Ok(reads)
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ReacquireCall {
    #[arg(value_parser = here)]
    pub path: PathBuf,
    /// Print only what changed since this view
    #[arg(long, value_name = "VIEW", value_parser = view)]
    pub have: Option<View>,
}

impl Call for ReacquireCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let read = Read { path: self.path, have: self.have, ..Read::default() };
        Ok(Answer::File(ops::reacquire(engine, &read)?.into()))
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GateCall {
    /// A file and its view; repeat for more
    #[arg(long = "view", required = true, value_name = "PATH=VIEW", value_parser = path_view)]
    pub views: Vec<PathView>,
}

impl Call for GateCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        ops::gate(engine, &pairs(self.views)).map(|()| Answer::Proceed)
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SnapshotCall {
    #[arg(required_unless_present = "drop", value_parser = here)]
    pub paths: Option<Vec<PathBuf>>,
    /// Make it a checkpoint, which stays until dropped
    #[arg(long)]
    pub name: Option<String>,
    /// How long it stays [default: 600]
    #[arg(long, value_name = "SECONDS")]
    pub ttl_seconds: Option<f64>,
    /// Drop this snapshot or checkpoint
    #[arg(long, value_name = "NAME")]
    pub drop: Option<String>,
}

impl Call for SnapshotCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        match self {
            Self { name: Some(_), ttl_seconds: Some(_), .. } => Err(Refusal::argument(
                "A checkpoint stays until it is dropped, so name and ttl_seconds do not go together.",
            )),
            Self { paths: Some(paths), name, ttl_seconds, drop: None } => {
                let ttl = seconds("ttl_seconds", ttl_seconds, limits::DEFAULT_SNAPSHOT)?;
                ops::snapshot(engine, &paths, name.as_deref(), ttl).map(Answer::Snapshot)
            }
            Self { paths: None, name: None, ttl_seconds: None, drop: Some(name) } => {
                ops::drop_snapshot(engine, &name).map(Answer::Dropped)
            }
            _ => Err(Refusal::argument("Give either paths, or drop alone.")),
        }
    }
}

#[derive(Args, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WaitCall {
    /// A file and its view; repeat for more
    #[arg(long = "view", required = true, value_name = "PATH=VIEW", value_parser = path_view)]
    pub views: Vec<PathView>,
    /// Give up after this long [default: 60]
    #[arg(long, value_name = "SECONDS")]
    pub timeout_seconds: Option<f64>,
}

impl Call for WaitCall {
    fn run(self, engine: &Engine, cancel: &Cancel) -> Result<Answer> {
        let timeout = seconds("timeout_seconds", self.timeout_seconds, limits::DEFAULT_WAIT)?;
        ops::wait(engine, &pairs(self.views), timeout, cancel).map(Answer::Changed)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StatusCall {
    pub paths: Option<Vec<PathBuf>>,
}

impl Call for StatusCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        ops::status(engine, &self.paths.unwrap_or_default()).map(Answer::Status)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HistoryCall {
    pub path: Option<PathBuf>,
    pub limit: Option<usize>,
    pub before: Option<u64>,
    pub by: Option<String>,
}

impl Call for HistoryCall {
    fn run(self, engine: &Engine, _: &Cancel) -> Result<Answer> {
        let limit = self.limit.unwrap_or(limits::DEFAULT_HISTORY);
        ops::history(engine, &History { path: self.path, limit, before: self.before, by: self.by })
            .map(Answer::History)
    }
}
