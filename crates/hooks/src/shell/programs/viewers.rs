//! Programs that show the lines of files.

use std::slice;

use super::options::Options;
use crate::effects::Lines;
use crate::shell::ledger::Kind;
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;

impl Shell {
    pub(super) fn cat(&mut self, name: &str, args: &[String]) -> Stream {
        let valued = match name {
            "nl" => "-b -d -f -h -i -l -n -s -v -w",
            "bat" | "batcat" => "-l -r -H --language --line-range --style --paging --color --theme",
            _ => "",
        };
        let options = Options::parse(args, valued);
        if let [file] = &options.operands[..] {
            let kind = self.path(file).filter(|_| file != "-").and_then(|at| self.sure_kind(&at));
            self.succeeded = kind.map(|kind| kind == Kind::File);
        }
        let all = self.read_all(&options.operands);
        match name {
            "cat" if options.has_only("-u") => all,
            "bat" | "batcat" if options.has("-r --line-range") => all.select(&[Lines::Unknown]),
            "nl" => all.decorated(),
            _ if options.has("-s --squeeze-blank") => Stream { aligned: false, ..all.decorated() },
            _ => all.decorated(),
        }
    }

    pub(super) fn head_or_tail(&mut self, name: &str, args: &[String]) -> Stream {
        let options = Options::parse(args, "-n -c -s --lines --bytes --pid");
        let count = options.value("-n --lines -#").unwrap_or("10");
        let wanted = match (name, count.strip_prefix('+')) {
            _ if options.has("-c --bytes -z") => Ok(Lines::Unknown),
            ("head", _) => count.parse().map(|last| Lines::Range(1..=last)),
            (_, Some(first)) => first.parse().map(|n: usize| Lines::Range(n.max(1)..=usize::MAX)),
            (_, None) => count.trim_start_matches('-').parse().map(Lines::Last),
        };
        let wanted = wanted.unwrap_or(Lines::Unknown);
        if options.operands.is_empty() {
            return self.input().select(&[wanted]);
        }
        let mut output = Stream::default();
        for file in &options.operands {
            output.append(self.read(file).select(slice::from_ref(&wanted)));
        }
        output
    }

    /// Only `jq .` shows a file.
    pub(super) fn jq(&mut self, args: &[String]) -> Option<Stream> {
        let options = Options::parse(args, "--indent");
        let (filter, files) = options.operands.split_first()?;
        let shows_all = filter == "." && options.has_only("-r -c -S -C -M -e --indent --tab");
        shows_all.then(|| Stream { aligned: false, ..self.read_all(files).decorated() })
    }
}

/// The lines that a script of `sed` prints unchanged. `None`: it does something else.
pub fn lines_of_sed(script: &str, quiet: bool) -> Option<Vec<Lines>> {
    let commands = script.split([';', '\n']).map(str::trim).filter(|command| !command.is_empty());
    let mut commands: Vec<_> = commands.collect();
    let quit = commands.last().and_then(|last| last.strip_suffix('q')?.parse().ok());
    commands.truncate(commands.len() - usize::from(quit.is_some()));
    let end = quit.unwrap_or(usize::MAX);
    if !quiet {
        return commands.is_empty().then(|| vec![Lines::Range(1..=end)]);
    }
    let printed = commands.iter().map(|command| {
        let address = command.strip_suffix('p').filter(|address| !address.starts_with('s'))?;
        Some(addressed(address.trim(), end).unwrap_or(Lines::Unknown))
    });
    printed.collect()
}

fn addressed(address: &str, end: usize) -> Option<Lines> {
    let (first, last) = match address {
        "" => ("1", "$"),
        "$" if end == usize::MAX => return Some(Lines::Last(1)),
        _ => address.split_once(',').unwrap_or((address, address)),
    };
    let first = first.trim().parse().ok().filter(|first: &usize| *first > 0)?;
    let last = match last.trim() {
        "$" => usize::MAX,
        more if more.starts_with('+') => first.saturating_add(more.parse().ok()?),
        last => first.max(last.parse().ok()?),
    };
    Some(Lines::Range(first..=last.min(end)))
}
