//! Programs whose output follows from their arguments.

use std::path::Path;

use super::options::Options;
use crate::shell::escapes::{Dialect, unescape};
use crate::shell::ledger::TEMPORARY;
use crate::shell::stream::Stream;
use crate::shell::walk::Shell;
use crate::shell::{MAX_BYTES, UNKNOWN, is_known};

pub fn echo(args: &[String]) -> String {
    let is_option = |arg: &&String| {
        let letters = arg.strip_prefix('-').unwrap_or_default();
        !letters.is_empty() && letters.chars().all(|letter| "neE".contains(letter))
    };
    let (options, words) = args.split_at(args.iter().take_while(is_option).count());
    let (options, mut text) = (options.concat(), words.join(" "));
    if options.rfind('e') > options.rfind('E') {
        text = unescape(&text, Dialect::Echo);
    }
    if options.contains('n') { text } else { text + "\n" }
}

/// `basename` or `dirname`, of a plain path.
pub fn path_part(program: &str, args: &[String]) -> Option<String> {
    let (word, suffix) = match args {
        [word] => (word, ""),
        [word, suffix] if program == "basename" => (word, suffix.as_str()),
        _ => return None,
    };
    (is_known(word) && is_known(suffix) && !word.starts_with('-')).then_some(())?;
    let part = if program == "basename" {
        let name = Path::new(word).file_name()?.to_str()?;
        name.strip_suffix(suffix).filter(|stem| !stem.is_empty()).unwrap_or(name)
    } else {
        Some(Path::new(word).parent()?.to_str()?).filter(|path| !path.is_empty()).unwrap_or(".")
    };
    Some(format!("{part}\n"))
}

impl Shell {
    pub(super) fn printf(&mut self, args: &[String]) -> Stream {
        let options = Options::parse_leading(args, "-v");
        let text = options.operands.split_first().filter(|_| options.has_only("-v"));
        let text = text.and_then(|(format, values)| fill_format(format, values));
        let output = Stream::of(text.unwrap_or_else(|| UNKNOWN.into()));
        let Some(variable) = options.value("-v") else { return output };
        self.scope.set(variable, output);
        Stream::default()
    }

    pub(super) fn mktemp(&mut self, args: &[String]) -> Stream {
        let name = format!("{TEMPORARY}{}", self.steps);
        if Options::parse(args, "-p").has("-d --directory") {
            self.ledger.make_folder(Path::new(&name));
        } else {
            self.ledger.replace(Path::new(&name), Stream::default());
        }
        Stream::of(name + "\n")
    }
}

/// The format is used again for as long as values are left.
fn fill_format(format: &str, values: &[String]) -> Option<String> {
    let mut text = String::new();
    let mut left = values.iter();
    loop {
        let mut rest = format;
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(&unescape(before, Dialect::Quote));
            let conversion;
            (conversion, rest) = after.split_at_checked(1)?;
            let mut value = || left.next().map_or("", String::as_str);
            text.push_str(&match conversion {
                "%" => "%".into(),
                "s" => value().into(),
                "b" => unescape(value(), Dialect::Echo),
                "d" => plain_number(value())?.into(),
                _ => return None,
            });
        }
        text.push_str(&unescape(rest, Dialect::Quote));
        if left.len() == 0 || left.len() == values.len() {
            return Some(text);
        }
        (text.len() <= MAX_BYTES).then_some(())?;
    }
}

fn plain_number(text: &str) -> Option<&str> {
    (text.parse::<i64>().ok()?.to_string() == text).then_some(text)
}
