//! What each program that is known does with its arguments.

mod builtins;
mod cmdlets;
mod editors;
mod files;
mod git;
mod git_steps;
mod options;
mod printing;
mod viewers;
mod wrappers;
mod writers;

use super::ledger::is_exact;
use super::scope::{Jump, Sink};
use super::stream::Stream;
use super::walk::Shell;
use super::{is_among, is_known};

/// They change the contents of no file, whatever their arguments.
const HARMLESS: &str = "ls grep egrep fgrep rg ag wc diff cmp comm cut tr rev tac paste join column
    fold fmt expand seq sleep date cal stat file du df which whereis type whoami id groups hostname
    uname nproc uptime free ps pgrep lsof kill printenv realpath readlink od hexdump strings md5sum
    sha1sum sha256sum sha512sum shasum cksum chown chgrp rmdir yes expr tput clear sync
    set shopt umask ulimit hash jobs";

/// They do nothing else when they are asked for `--help` or `--version`.
const EXPLAINERS: &str = "rm unlink mv cp install ln mkdir truncate tee sponge sort dd sed gsed cat
    nl head tail curl wget uniq";

/// Where a program that is given by its path is still the one known by that name.
const SYSTEM_FOLDERS: &str = "/bin /usr/bin /usr/local/bin /sbin /usr/sbin /opt/homebrew/bin";

impl Shell {
    /// Runs a function, or else a program.
    pub fn call(&mut self, args: &[String]) {
        let Some((name, rest)) = args.split_first() else {
            // As in `$(< file)`.
            let input = self.scope.stdin.as_ref().map(|input| input.sources.clone());
            if let (Some(sources), Sink::Capture(_)) = (input, &self.scope.stdout) {
                self.print(Stream { sources, ..Stream::unknown() });
            }
            return;
        };
        let Some(body) = self.scope.functions.get(name).cloned() else {
            return self.execute(args);
        };
        self.spend(self.scope.size() / 16);
        let before = self.scope.clone();
        self.scope.arguments = rest.to_vec();
        self.run(&body);
        self.scope.jump.take_if(|jump| *jump == Jump::Return);
        // Any of them may have been local.
        self.scope.blur_variables(&before);
        self.scope.arguments = before.arguments;
    }

    fn execute(&mut self, args: &[String]) {
        let Some((program, args)) = args.split_first() else { return };
        self.succeeded = None;
        let name = match program.rsplit_once('/') {
            Some((folder, name)) if is_among(folder, SYSTEM_FOLDERS) || name == "writefence" => {
                name
            }
            Some((_, name)) if wrappers::is_interpreter(name) => name,
            Some(_) => return self.run_file(program, args),
            None => program,
        };
        self.nested(|shell| {
            if !shell.builtin(name, args) && !shell.wrapper(name, args) {
                let was_opaque = std::mem::take(&mut shell.effects.opaque);
                let output = shell.program(name, args);
                shell.gist.consider(name, args, shell.effects.opaque);
                shell.effects.opaque |= was_opaque;
                shell.print(output);
            }
        });
    }

    /// Gives its output.
    fn program(&mut self, name: &str, args: &[String]) -> Stream {
        let mut options = args.iter().take_while(|arg| *arg != "--");
        let only_explains = options.any(|arg| arg == "--help" || arg == "--version");
        if matches!(name, "echo" | "printf") || (name == "cat" && args.is_empty()) {
            self.succeeded = Some(true);
        }
        let output = match name {
            "echo" => Some(Stream::of(printing::echo(args))),
            "printf" => Some(self.printf(args)),
            "basename" | "dirname" => printing::path_part(name, args).map(Stream::of),
            "pwd" if args.is_empty() => Some(Stream::of(self.scope.variable("PWD").text + "\n")),
            _ if name == "pwd" || is_among(name, HARMLESS) => None,
            "git" => {
                self.git(args);
                None
            }
            _ if only_explains && is_among(name, EXPLAINERS) => Some(Stream::unknown()),
            "mktemp" => Some(self.mktemp(args)),
            "cat" | "nl" | "bat" | "batcat" | "less" | "more" => Some(self.cat(name, args)),
            _ if name.eq_ignore_ascii_case("Get-Content") && args.len() == 1 => {
                Some(self.cat("cat", args))
            }
            "head" | "tail" => Some(self.head_or_tail(name, args)),
            "jq" => self.jq(args),
            "sed" | "gsed" => self.sed(args),
            "tee" => Some(self.tee(args)),
            "sponge" => Some(self.sponge(args)),
            "sort" => Some(self.sort(args)),
            "dd" => Some(self.dd(args)),
            _ => {
                self.other_program(name, args);
                None
            }
        };
        output.unwrap_or_else(|| self.output_from(args))
    }

    /// One whose output is not followed.
    fn other_program(&mut self, name: &str, args: &[String]) {
        let has = |names| args.iter().any(|arg| is_among(arg, names));
        match name {
            "rm" | "unlink" => self.remove(args),
            "mv" | "cp" | "install" | "ln" => self.transfer(name, args),
            "mkdir" => self.mkdir(args),
            // Git keeps whether a file is executable.
            "chmod" => self.effects.opaque = true,
            "truncate" => self.truncate(args),
            "curl" => self.curl(args),
            "wget" => self.wget(args),
            "perl" => self.perl(args),
            "awk" | "gawk" | "mawk" => self.awk(args),
            "uniq" => self.uniq(args),
            "apply_patch" | "applypatch" => self.apply_patch(args),
            _ if self.cmdlet(name, args) => {}
            "find" if !has("-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls") => {}
            "fd" if !has("-x -X --exec --exec-batch") => {}
            "tree" | "base64" if !has("-o --output") => {}
            _ => self.interpreter(name, args),
        }
    }

    /// Output that may be made from standard input and from any file among the arguments.
    fn output_from(&mut self, args: &[String]) -> Stream {
        let mut output = self.input().processed();
        if self.scope.stdout != Sink::Model {
            for name in args.iter().filter(|arg| !arg.starts_with('-') && is_known(arg)) {
                output.sources.extend(self.read(name).sources);
            }
        }
        output
    }

    fn note_own_command(&mut self, args: &[String]) {
        if args.iter().all(|arg| is_exact(arg)) {
            self.effects.own_commands.push(args.to_vec());
        }
    }
}
