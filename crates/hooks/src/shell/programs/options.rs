//! Tells options from operands, as `getopt` does.
//!
//! Options are named in lists such as `"-o --output"`. In the list of those that take a value,
//! `-i?` takes one only if it is attached. A number such as `-20` is the value of `-#`.

use crate::shell::is_among;

#[derive(Default)]
pub struct Options {
    given: Vec<(String, String)>,
    pub operands: Vec<String>,
    /// How many operands came before `--`, if it was there.
    pub before_dashes: Option<usize>,
}

impl Options {
    /// Options may follow operands.
    pub fn parse(args: &[String], valued: &str) -> Self {
        Self::read(args, valued, false)
    }

    /// The first operand ends the options, as it does for a program that runs another.
    pub fn parse_leading(args: &[String], valued: &str) -> Self {
        Self::read(args, valued, true)
    }

    fn read(args: &[String], valued: &str, leading: bool) -> Self {
        let mut options = Self::default();
        let mut args = args.iter().cloned();
        while let Some(arg) = args.next() {
            if arg == "--" {
                options.before_dashes = Some(options.operands.len());
                break;
            } else if arg.starts_with("--") {
                options.given.push(match arg.split_once('=') {
                    Some((name, value)) => (name.into(), value.into()),
                    None if is_among(&arg, valued) => (arg, args.next().unwrap_or_default()),
                    None => (arg, String::new()),
                });
            } else if let Some(letters) = arg.strip_prefix('-').filter(|rest| !rest.is_empty()) {
                options.read_letters(letters, valued, &mut args);
            } else {
                options.operands.push(arg);
                if leading {
                    break;
                }
            }
        }
        options.operands.extend(args);
        options
    }

    fn read_letters(
        &mut self,
        letters: &str,
        valued: &str,
        args: &mut impl Iterator<Item = String>,
    ) {
        if letters.bytes().all(|byte| byte.is_ascii_digit()) {
            return self.given.push(("-#".into(), letters.into()));
        }
        for (at, letter) in letters.char_indices() {
            let (name, attached) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
            if is_among(&name, valued) && attached.is_empty() {
                return self.given.push((name, args.next().unwrap_or_default()));
            } else if is_among(&name, valued) || is_among(&format!("{name}?"), valued) {
                return self.given.push((name, attached.into()));
            }
            self.given.push((name, String::new()));
        }
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }

    pub fn has_only(&self, names: &str) -> bool {
        self.given.iter().all(|(name, _)| is_among(name, names))
    }

    pub fn value(&self, names: &str) -> Option<&str> {
        self.values(names).pop()
    }

    pub fn values(&self, names: &str) -> Vec<&str> {
        let named = self.given.iter().filter(|(name, _)| is_among(name, names));
        named.map(|(_, value)| value.as_str()).collect()
    }
}
