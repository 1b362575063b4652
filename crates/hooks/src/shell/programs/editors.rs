//! Programs that can edit files in place.

use super::options::Options;
use super::viewers::lines_of_sed;
use crate::shell::ledger::Kind;
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;

/// What lets a one-liner of Perl reach files other than those that it is given.
const PERL_REACHES_OUT: [&str; 7] = ["open", "system", "exec", "unlink", "rename", "qx", "`"];

impl Shell {
    pub(super) fn sed(&mut self, args: &[String]) -> Option<Stream> {
        let options = Options::parse(&attach_suffix(args), "-e -f -l -i? --expression --file");
        let (script, files) = if options.has("-e --expression -f --file") {
            (options.values("-e --expression").join("\n"), &options.operands[..])
        } else {
            options.operands.split_first().map(|(script, files)| (script.clone(), files))?
        };
        self.effects.opaque |= options.has("-f --file") || sed_writes(&script);
        if let Some(suffix) = options.value("-i --in-place") {
            self.edit_in_place(files, suffix);
            return Some(Stream::default());
        }
        let input = self.read_all(files);
        let lines = lines_of_sed(&script, options.has("-n --quiet --silent"));
        Some(match lines.filter(|_| !options.has("-f --file -z")) {
            Some(lines) => input.select(&lines),
            None => input.processed(),
        })
    }

    pub(super) fn perl(&mut self, args: &[String]) {
        let options = Options::parse_leading(args, "-e -E -I -i? -M? -m? -F? -C? -x?");
        let code = options.values("-e -E").concat();
        let files = match options.operands.split_first() {
            Some((script, files)) if !options.has("-e -E") => {
                self.note_script(script);
                files
            }
            _ => &options.operands,
        };
        self.effects.opaque |= !options.has("-i")
            || !options.has("-e -E")
            || PERL_REACHES_OUT.iter().any(|word| code.contains(word));
        if let Some(suffix) = options.value("-i") {
            self.edit_in_place(files, suffix);
        }
    }

    pub(super) fn awk(&mut self, args: &[String]) {
        let options = Options::parse_leading(args, "-F -v -f -i --include --file");
        let (code, files) = match options.operands.split_first() {
            Some((code, files)) if !options.has("-f --file") => (Some(code), files),
            _ => (None, &options.operands[..]),
        };
        self.effects.opaque |= code.is_none_or(|code| {
            let after_print = code.split_once("print").unwrap_or_default().1;
            after_print.contains(['>', '|']) || code.contains("system") || code.contains("getline")
        });
        if options.values("-i --include").iter().any(|library| library.starts_with("inplace")) {
            self.edit_in_place(files, "");
        }
    }

    /// With a `suffix`, a backup is left beside each file.
    fn edit_in_place(&mut self, files: &[String], suffix: &str) {
        for file in files {
            let Some(path) = self.target(file) else { continue };
            if self.ledger.kind(&path) != Kind::File {
                continue;
            }
            if suffix.contains(['*', '/']) {
                self.effects.opaque = true;
            } else if !suffix.is_empty()
                && let Some(backup) = self.target(&format!("{file}{suffix}"))
            {
                self.ledger.replace(&backup, self.ledger.contents(&path));
            }
            self.ledger.edit(&path);
        }
    }
}

/// Turns BSD's `-i ''` and `-i .bak` into GNU's spelling. No script is empty or starts with a dot.
fn attach_suffix(args: &[String]) -> Vec<String> {
    let mut attached: Vec<String> = Vec::new();
    let mut follows_option = false;
    for arg in args {
        let is_suffix = arg.is_empty() || (arg.starts_with('.') && !arg.contains('/'));
        let is_last = std::ptr::eq(arg, &args[args.len() - 1]);
        match attached.last_mut() {
            Some(option) if follows_option && is_suffix && !is_last => option.push_str(arg),
            _ => attached.push(arg.clone()),
        }
        follows_option = matches!(arg.as_str(), "-i" | "-Ei" | "-ni" | "-ri");
    }
    attached
}

/// Whether it may have a `w` command or flag. It errs towards yes.
fn sed_writes(script: &str) -> bool {
    script.match_indices("w ").any(|(at, _)| {
        !script[..at].ends_with(|c: char| c.is_alphabetic() && !matches!(c, 'g' | 'p'))
    })
}
