//! Programs that remove, move, copy and link files.

use std::path::{Path, PathBuf};

use super::options::Options;
use crate::shell::MAX_PATHS;
use crate::shell::ledger::{Kind, too_many};
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;

/// With these, a file that is in the way stays. Nobody is there to answer a question.
const KEEPS_EXISTING: &str = "-n -i --no-clobber --interactive";
/// With these, what is written depends on more than the names.
const UNPREDICTABLE: &str = "-u -b --update --backup --parents --exchange --attributes-only";

impl Shell {
    pub(super) fn remove(&mut self, args: &[String]) {
        let options = Options::parse(args, "");
        if options.has("-i") && !options.has("-f") {
            self.effects.opaque = true;
            return;
        }
        for file in &options.operands {
            let Some(path) = self.target(file) else {
                self.effects.doubt =
                    self.effects.doubt.take().or(self.has_long_glob.then(too_many));
                continue;
            };
            let removes = match self.ledger.kind(&path) {
                _ if matches!(file.trim_end_matches('/').rsplit('/').next(), Some("." | "..")) => {
                    false
                }
                Kind::Folder => options.has("-r -R --recursive") || path.is_symlink(),
                kind => kind == Kind::File,
            };
            if removes {
                self.ledger.delete(&path);
            }
        }
    }

    pub(super) fn mkdir(&mut self, args: &[String]) {
        for folder in Options::parse(args, "-m --mode").operands {
            if let Some(path) = self.path(&folder) {
                self.ledger.make_folder(&path);
            }
        }
    }

    /// `mv`, `cp`, `install` and `ln`, which all take sources and a place for them.
    pub(super) fn transfer(&mut self, name: &str, args: &[String]) {
        let options = Options::parse(args, "-t -S -m -o -g --target-directory --suffix --mode");
        if name == "install" && options.has("-d --directory") {
            return self.mkdir(&options.operands);
        }
        let placed = self.placements(&options).filter(|_| !options.has(UNPREDICTABLE));
        self.effects.opaque |= placed.is_none();
        let forced = options.has("-f --force");
        let keeps = options.has(KEEPS_EXISTING) || (name == "ln" && !forced);
        let links = name == "ln" || (name == "cp" && options.has("-s -l"));
        for (from, to) in placed.unwrap_or_default() {
            if keeps && self.ledger.kind(&to) == Kind::File || from.as_ref() == Some(&to) {
                continue;
            }
            let kind = from.as_ref().and_then(|from| self.sure_kind(from));
            match (from, kind) {
                _ if links => self.ledger.replace(&to, Stream::unknown()),
                (Some(from), Some(Kind::File)) => {
                    self.ledger.replace(&to, self.ledger.contents(&from));
                    if name == "mv" {
                        self.ledger.move_away(&from, &to);
                    }
                }
                (Some(from), Some(Kind::Folder)) if name == "mv" => self.move_folder(&from, &to),
                (Some(from), Some(Kind::Folder))
                    if options.has("-r -R -a --recursive --archive") =>
                {
                    self.copy_folder(&from, &to, keeps);
                }
                (_, Some(_)) => {}
                (from, None) => {
                    self.effects.opaque |= from.is_none() && name == "mv";
                    self.ledger.replace(&to, Stream::unknown());
                }
            }
        }
    }

    /// Each source, if it is known, with the path that it will have.
    fn placements(&mut self, options: &Options) -> Option<Vec<(Option<PathBuf>, PathBuf)>> {
        let folder = options.value("-t --target-directory");
        let (place, sources) = match folder {
            Some(folder) => (folder, &options.operands[..]),
            None => options.operands.split_last().map(|(last, rest)| (last.as_str(), rest))?,
        };
        let to = self.path(place).filter(|_| !sources.is_empty())?;
        let is_folder = self.ledger.kind(&to) == Kind::Folder;
        let mut placed = Vec::new();
        for source in sources {
            let from = self.path(source);
            let from_folder = from.as_ref().is_some_and(|at| self.ledger.kind(at) == Kind::Folder);
            let goes_inside = folder.is_some()
                || sources.len() > 1
                || (is_folder && !options.has("-T --no-target-directory"))
                || (place.ends_with('/') && !from_folder);
            let name = from.as_ref().and_then(|from| from.file_name());
            let to = match name {
                // `cp -r folder/. other` copies what is in the folder.
                _ if !goes_inside || source == "." || source.ends_with("/.") => to.clone(),
                Some(name) => to.join(name),
                None => {
                    self.effects.opaque = true;
                    continue;
                }
            };
            placed.push((from, to));
        }
        Some(placed)
    }

    fn move_folder(&mut self, from: &Path, to: &Path) {
        if self.ledger.kind(to) != Kind::File && !to.starts_with(from) {
            self.ledger.move_away(from, to);
            self.ledger.make_folder(to);
        }
    }

    /// Lists only the files that it overwrites.
    fn copy_folder(&mut self, from: &Path, to: &Path, keeps: bool) {
        self.effects.opaque = true;
        self.ledger.make_folder(to);
        let mut pending = vec![(from.to_owned(), to.to_owned())];
        for _ in 0..MAX_PATHS {
            let Some((from, to)) = pending.pop().filter(|_| !keeps && self.spend(1)) else {
                return;
            };
            match (self.ledger.kind(&from), self.ledger.kind(&to)) {
                (Kind::File, Kind::File) => self.ledger.replace(&to, self.ledger.contents(&from)),
                (Kind::Folder, Kind::Folder) if !from.is_symlink() => {
                    let names = self.ledger.names_in(&from).unwrap_or_default();
                    pending.extend(names.iter().map(|name| (from.join(name), to.join(name))));
                }
                _ => {}
            }
        }
    }
}
