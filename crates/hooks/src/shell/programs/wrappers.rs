//! Programs that run other programs, or scripts.

use std::fs::File;
use std::io::Read;

use super::options::Options;
use crate::effects::GitCommand;
use crate::shell::scope::Jump;
use crate::shell::stream::Stream;
use crate::shell::syntax::{self, is_name};
use crate::shell::walk::{BYTES_PER_STEP, Shell};
use crate::shell::{UNKNOWN, is_among, is_known};

const SHELLS: &str = "bash sh zsh dash ksh";

pub fn is_interpreter(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    is_among(unversioned, "python node ruby") || is_among(name, SHELLS)
}

impl Shell {
    /// `false` if it is none.
    pub(super) fn wrapper(&mut self, name: &str, args: &[String]) -> bool {
        let after = |valued| Options::parse_leading(args, valued).operands;
        match name {
            "command" if Options::parse_leading(args, "").has("-v -V") => {
                self.print(Stream::unknown());
            }
            "command" | "builtin" => self.execute(&after("")),
            "nohup" | "stdbuf" | "nice" | "time" => {
                self.spawn(&after("-i -o -e -n -f --adjustment"))
            }
            "timeout" => self.spawn(after("-s -k --signal --kill-after").get(1..).unwrap_or(&[])),
            "setsid" => {
                self.effects.background = true;
                self.spawn(&after(""));
            }
            "exec" => {
                self.spawn(&after("-a"));
                self.scope.jump = Some(Jump::Exit);
            }
            "env" => self.env(args, "-u -C -S --unset --chdir", "-C --chdir", "-i -u --unset"),
            "sudo" => {
                self.env(args, "-u -g -p -D --user --chdir", "-D --chdir", "-u -g -E -H -n --user")
            }
            "xargs" => self.xargs(args),
            "eval" => self.run_text(&args.join(" ")),
            "writefence" => self.writefence(args),
            _ if is_among(name, SHELLS) => self.child_shell(args),
            _ => return false,
        }
        true
    }

    fn spawn(&mut self, args: &[String]) {
        self.subshell(|shell| shell.execute(args));
    }

    /// `env` or `sudo`. With options other than `chdir` and `plain` ones, they may run anything.
    fn env(&mut self, args: &[String], valued: &str, chdir: &str, plain: &str) {
        let options = Options::parse_leading(args, valued);
        let names = options.operands.iter().map_while(|arg| Some(arg.split_once('=')?.0));
        let names: Vec<_> = names.take_while(|name| is_name(name)).collect();
        names.iter().for_each(|name| self.repository.note_variable(name));
        let command = &options.operands[names.len()..];
        let understood = options.has_only(&format!("{chdir} {plain}"));
        self.effects.opaque |= !understood;
        if command.is_empty() || !understood {
            return self.print(Stream::unknown());
        }
        self.subshell(|shell| {
            if let Some(folder) = options.value(chdir) {
                shell.scope.cwd = shell.path(folder);
            }
            shell.execute(command);
        });
    }

    fn xargs(&mut self, args: &[String]) {
        let options = Options::parse_leading(args, "-n -P -I -d -L -s -a -E");
        self.input();
        if options.operands.is_empty() || !options.has_only("-n -P -I -d -L -s -r -t -#") {
            self.effects.opaque |= !options.operands.is_empty();
            return self.print(Stream::unknown());
        }
        let words = options.operands.iter();
        let command: Vec<_> = match options.value("-I") {
            Some(placeholder) => words.map(|word| word.replace(placeholder, UNKNOWN)).collect(),
            None => words.cloned().chain([UNKNOWN.into()]).collect(),
        };
        self.spawn(&command);
    }

    fn writefence(&mut self, args: &[String]) {
        // `discard` does for its command what the hooks would do.
        self.note_own_command(args);
        if args.iter().skip_while(|arg| *arg != "changes").any(|arg| arg == "commit") {
            self.note_git(GitCommand::Commit { takes_index: false, amends: false });
        }
        match args.iter().position(|arg| arg == "--").map(|at| args.split_at(at + 1)) {
            Some((own, command)) if own.iter().any(|arg| arg == "run") => self.spawn(command),
            _ => {
                let output = self.output_from(args);
                self.print(output);
            }
        }
    }

    fn child_shell(&mut self, args: &[String]) {
        let options = Options::parse_leading(args, "-o -O --rcfile");
        let (text, arguments) = match options.operands.split_first() {
            _ if options.has("-n --help --version") => return self.print(Stream::unknown()),
            Some((text, rest)) if options.has("-c") => (text.clone(), rest.get(1..).unwrap_or(&[])),
            Some((script, rest)) if !options.has("-s") => {
                self.note_script(script);
                self.gist.consider(script, &[], true);
                let output = self.output_from(rest);
                return self.print(output);
            }
            _ => (self.input().text, &options.operands[..]),
        };
        self.subshell(|shell| {
            shell.scope = shell.scope.for_child();
            shell.scope.arguments = arguments.to_vec();
            shell.run_text(&text);
        });
    }

    fn run_text(&mut self, text: &str) {
        self.effects.opaque |= !is_known(text);
        if self.spend(text.len() * 16 / BYTES_PER_STEP) {
            self.run(&syntax::parse(text, self.depth));
        }
    }

    /// A program that is given by its path.
    pub(super) fn run_file(&mut self, program: &str, args: &[String]) {
        self.effects.opaque = true;
        self.gist.consider(program, &[], true);
        // Opening a pipe would block.
        let file = self.path(program).filter(|path| path.is_file());
        let mut start = [0; 2];
        let read =
            file.map(|path| File::open(path).and_then(|mut file| file.read_exact(&mut start)));
        if matches!(read, Some(Ok(()))) && start == *b"#!" {
            self.note_script(program);
        }
        let output = self.output_from(args);
        self.print(output);
    }

    /// Any program that is not known otherwise.
    pub(super) fn interpreter(&mut self, name: &str, args: &[String]) {
        self.effects.opaque = true;
        let (valued, no_script) = match name {
            "source" | "." => ("", ""),
            "uv" if args.first().is_some_and(|verb| verb == "run") => {
                return self.uv_run(&args[1..]);
            }
            _ if !is_interpreter(name) => return,
            "node" => ("-e -p -r --eval --require --import", "-e -p -c --eval --print --check"),
            "ruby" => ("-e -I -r", "-e -c"),
            _ => ("-c -m -W -X", "-c -m"),
        };
        let options = Options::parse_leading(args, valued);
        if let Some(script) = options.operands.first().filter(|_| !options.has(no_script)) {
            self.note_script(script);
        }
    }

    fn uv_run(&mut self, args: &[String]) {
        let valued =
            "-p --python --with --project --directory --extra --group --package --env-file";
        let options = Options::parse_leading(args, valued);
        match options.operands.split_first() {
            _ if options.has("-m --module --directory") => {}
            Some((script, _)) if script.ends_with(".py") => self.note_script(script),
            Some((program, args)) if is_interpreter(program) => self.interpreter(program, args),
            _ => {}
        }
    }

    pub(super) fn note_script(&mut self, name: &str) {
        self.effects.opaque = true;
        if let Some(path) = self.path(name).filter(|path| name != "-" && !path.starts_with("/dev"))
            && !self.effects.scripts.contains(&path)
        {
            self.effects.scripts.push(path);
        }
    }
}
