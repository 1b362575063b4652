//! The commands that change the shell itself, or steer it.

use std::mem;
use std::path::{Component, Path, PathBuf};

use super::options::Options;
use crate::shell::ledger::Kind;
use crate::shell::scope::Jump;
use crate::shell::stream::Stream;
use crate::shell::syntax::is_name;
use crate::shell::walk::Shell;
use crate::shell::{UNKNOWN, is_known};

impl Shell {
    /// `false` if it is none.
    pub(super) fn builtin(&mut self, name: &str, args: &[String]) -> bool {
        match name {
            ":" | "true" | "false" => self.succeeded = Some(name != "false"),
            "test" => self.succeeded = self.test(args),
            "[" => self.succeeded = args.split_last().and_then(|(_, args)| self.test(args)),
            // On the right of a comparison it takes a pattern, which is expanded by now.
            "[[" if args.iter().any(|arg| arg.ends_with('=')) => {}
            "[[" => self.succeeded = self.test(args),
            "cd" | "pushd" | "popd" => self.change_folder(name, args),
            "read" | "mapfile" | "readarray" | "unset" | "getopts" => {
                let value = self.input().processed();
                for name in args.iter().filter(|arg| is_name(arg)) {
                    self.scope.set(name, value.clone());
                }
            }
            "let" => self.scope.blur_numbers(),
            "shift" => self.scope.arguments.clear(),
            "wait" => self.scope.has_jobs = false,
            "disown" => self.effects.background = true,
            "exit" => self.scope.jump = Some(Jump::Exit),
            "return" => self.scope.jump = Some(Jump::Return),
            "break" => self.scope.jump = Some(Jump::Break),
            "continue" => self.scope.jump = Some(Jump::Continue),
            _ => return false,
        }
        true
    }

    /// Enough to follow guards such as `[ -f config ] || echo > config`.
    fn test(&self, args: &[String]) -> Option<bool> {
        args.iter().all(|arg| is_known(arg)).then_some(())?;
        let args: Vec<_> = args.iter().map(String::as_str).collect();
        let (negated, args) =
            args.strip_prefix(&["!"]).map_or((false, &args[..]), |rest| (true, rest));
        let holds = match *args {
            [left, "=" | "==", right] => left == right,
            [left, "!=", right] => left != right,
            ["-n", text] => !text.is_empty(),
            ["-z", text] => text.is_empty(),
            ["-e", name] => self.sure_kind(&self.path(name)?)? != Kind::Missing,
            ["-f", name] => self.sure_kind(&self.path(name)?)? == Kind::File,
            ["-d", name] => self.sure_kind(&self.path(name)?)? == Kind::Folder,
            _ => return None,
        };
        Some(holds != negated)
    }

    /// `None` if it is missing now, but an opaque command may have made it by then.
    pub(super) fn sure_kind(&self, path: &Path) -> Option<Kind> {
        Some(self.ledger.kind(path)).filter(|kind| *kind != Kind::Missing || !self.effects.opaque)
    }

    fn change_folder(&mut self, name: &str, args: &[String]) {
        let options = Options::parse(args, "");
        let folder = match (name, options.operands.first().map(String::as_str)) {
            _ if !options.has_only("-L") => None,
            ("popd", None) => self.scope.pushed_folders.pop().flatten(),
            ("cd", None) => self.logical_path(&self.scope.variable("HOME").text),
            ("cd", Some("-")) => self.logical_path(&self.scope.variable("OLDPWD").text),
            (_, Some(word)) if !word.starts_with('+') => self.logical_path(word),
            _ => None,
        };
        let kind = folder.as_ref().and_then(|folder| self.sure_kind(folder));
        self.succeeded = kind.map(|kind| kind == Kind::Folder);
        if self.succeeded == Some(false) {
            return;
        }
        let old = mem::replace(&mut self.scope.cwd, folder);
        let old_name = old.as_ref().and_then(|old| old.to_str()).unwrap_or(UNKNOWN);
        self.scope.set("OLDPWD", Stream::of(old_name));
        if name == "pushd" {
            self.scope.pushed_folders.push(old);
        }
        if name != "cd" {
            self.print(Stream::unknown());
        }
    }

    /// For `cd`, `..` after a link leads back to where the link is.
    fn logical_path(&self, word: &str) -> Option<PathBuf> {
        self.path(word)?;
        let mut path = self.scope.cwd.clone().unwrap_or_default();
        for component in Path::new(word).components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => _ = path.pop(),
                _ => path.push(component),
            }
        }
        Some(path)
    }
}
