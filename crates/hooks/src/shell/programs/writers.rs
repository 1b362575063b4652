//! Programs that write to a file that is named in their arguments.

use std::path::Path;

use super::options::Options;
use crate::effects::Write;
use crate::patch;
use crate::shell::ledger::Kind;
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;
use crate::shell::{is_among, is_known};

const CURL_VALUED: &str = "-o -H -d -X -u -A -e -F -m -w -x -b -c -D -T -K -C -r --output --header
    --data --data-raw --data-binary --json --request --output-dir";
/// With any other option, curl may write more than its output, or write it elsewhere.
const CURL_PLAIN: &str = "-o -H -d -X -u -A -e -F -m -w -x -b -T -r -s -S -L -f -k -i -I -v -G -#
    --output --header --data --data-raw --data-binary --json --request --silent --show-error --fail
    --location --max-time --connect-timeout --retry --compressed --create-dirs";

impl Shell {
    pub(super) fn tee(&mut self, args: &[String]) -> Stream {
        let options = Options::parse(args, "");
        let input = self.input();
        for file in &options.operands {
            self.write(file, options.has("-a --append"), input.clone());
        }
        input
    }

    pub(super) fn sponge(&mut self, args: &[String]) -> Stream {
        let options = Options::parse(args, "");
        let input = self.input();
        self.write_or_print(options.operands.first().map(String::as_str), options.has("-a"), input)
    }

    pub(super) fn sort(&mut self, args: &[String]) -> Stream {
        let options = Options::parse(args, "-o -k -t -S -T --output --key --field-separator");
        let sorted = self.read_all(&options.operands).processed();
        self.write_or_print(options.value("-o --output"), false, sorted)
    }

    pub(super) fn uniq(&mut self, args: &[String]) {
        if let [from, to] = &Options::parse(args, "-f -s -w").operands[..] {
            let output = self.read(from).processed();
            self.write(to, false, output);
        }
    }

    pub(super) fn dd(&mut self, args: &[String]) -> Stream {
        let value = |key| args.iter().rev().find_map(|arg| arg.strip_prefix(key));
        let output = self.read(value("if=").unwrap_or("-")).processed();
        let keeps_some =
            value("seek=").is_some() || value("conv=").is_some_and(|how| how.contains("notrunc"));
        self.write_or_print(value("of="), keeps_some, output)
    }

    pub(super) fn truncate(&mut self, args: &[String]) {
        let options = Options::parse(args, "-s -r --size --reference");
        for file in &options.operands {
            let Some(path) = self.target(file) else { continue };
            match options.value("-s --size") {
                _ if options.has("-c --no-create") && self.ledger.kind(&path) == Kind::Missing => {}
                Some("0") => self.ledger.replace(&path, Stream::default()),
                _ => self.ledger.edit(&path),
            }
        }
    }

    pub(super) fn curl(&mut self, args: &[String]) {
        let options = Options::parse(args, CURL_VALUED);
        self.effects.opaque |= !options.has_only(CURL_PLAIN);
        if !options.has("--output-dir --no-clobber") {
            for file in options.values("-o --output").into_iter().filter(|file| *file != "-") {
                self.write(file, options.has("-C"), Stream::unknown());
            }
        }
    }

    pub(super) fn wget(&mut self, args: &[String]) {
        let options = Options::parse(args, "-O -o -a -P -T -t -U -n --output-document");
        self.effects.opaque |= !options.has_only("-O -q -T -t -U --output-document --quiet");
        let keeps = args.iter().any(|arg| is_among(arg, "-nc --no-clobber --spider"));
        match options.value("-O --output-document") {
            None => self.effects.opaque = true,
            Some(file) if file == "-" || keeps => {}
            Some(file) => self.write(file, options.has("-c --continue"), Stream::unknown()),
        }
    }

    /// Codex puts this on the PATH. It takes the patch as an argument, or on standard input.
    pub(super) fn apply_patch(&mut self, args: &[String]) {
        let patch = args.first().cloned().unwrap_or_else(|| self.input().text);
        self.effects.opaque |= !is_known(&patch) || self.scope.cwd.is_none();
        for (name, write) in patch::writes(&patch, Path::new("")) {
            let Some(path) = self.path(&name.to_string_lossy()) else { continue };
            match write {
                Write::Text(text) => self.ledger.replace(&path, Stream::of(text)),
                Write::Edits(edits) if is_known(&patch) => self.ledger.patch(&path, edits),
                Write::Delete => self.ledger.delete(&path),
                Write::MoveTo(to) => {
                    self.transfer("mv", &[name, to].map(|it| it.to_string_lossy().into_owned()));
                }
                Write::CopyOf(_) => {}
                _ => self.ledger.edit(&path),
            }
        }
    }

    fn write_or_print(&mut self, file: Option<&str>, append: bool, output: Stream) -> Stream {
        let Some(file) = file else { return output };
        self.write(file, append, output);
        Stream::default()
    }

    fn write(&mut self, file: &str, append: bool, contents: Stream) {
        let sink = self.open(file, append);
        self.send(&sink, contents);
    }
}
