//! Reads redirects, and the text of heredocs.

use std::rc::Rc;

use super::lexer::{Heredoc, Lexer};
use super::{Channel, Part, Redirect, Word};

/// Longer ones first.
const OPERATORS: [&str; 12] =
    ["&>>", "&>", "<<<", "<<-", "<<", "<&", "<>", "<", ">>", ">&", ">|", ">"];

impl Lexer<'_> {
    /// All that come next, and the blanks around them.
    pub fn redirects(&mut self) -> Option<Vec<Redirect>> {
        let mut redirects = Vec::new();
        self.skip_blanks();
        while self.at_redirect() {
            redirects.push(self.redirect()?);
            self.skip_blanks();
        }
        Some(redirects)
    }

    fn at_redirect(&self) -> bool {
        let operator = self.rest.trim_start_matches(|c: char| c.is_ascii_digit());
        self.rest.starts_with("&>")
            || operator.strip_prefix(['<', '>']).is_some_and(|after| !after.starts_with('('))
    }

    fn redirect(&mut self) -> Option<Redirect> {
        let descriptor = self.take_until(|c| !c.is_ascii_digit());
        let operator = self.eat_any(&OPERATORS)?;
        if operator.contains('>') && operator != ">|" {
            // Zsh's ways to write over a file whatever its options say.
            self.eat_any(&["! ", "|"]);
        }
        let mut target = self.next_word()?;
        let from = match descriptor {
            _ if operator.starts_with('&') => Channel::Both,
            "" | "1" => Channel::Stdout,
            "2" => Channel::Stderr,
            _ => Channel::Other,
        };
        let input = match operator {
            ">" | ">|" | "&>" => return Some(Redirect::Output { from, append: false, target }),
            ">>" | "&>>" => return Some(Redirect::Output { from, append: true, target }),
            ">&" => return Some(Redirect::Duplicate { from, target }),
            "<>" => return Some(Redirect::Output { from: Channel::Other, append: true, target }),
            "<" => Redirect::Input(target),
            "<<" | "<<-" => self.expect_heredoc(&target, operator == "<<-")?,
            "<<<" => {
                target.push(Part::Quoted("\n".into()));
                Redirect::Inline(Rc::new(target.into()))
            }
            _ => Redirect::Other(target),
        };
        Some(if matches!(descriptor, "" | "0") { input } else { Redirect::Other(Word::new()) })
    }

    fn expect_heredoc(&mut self, word: &Word, strips_tabs: bool) -> Option<Redirect> {
        let pieces = word.iter().map(|part| match part {
            Part::Bare(text) | Part::Quoted(text) => Some(text.as_str()),
            _ => None,
        });
        let delimiter = pieces.collect::<Option<_>>()?;
        let expands = word.iter().all(|part| matches!(part, Part::Bare(_)));
        let text = Rc::default();
        self.heredocs.push(Heredoc { delimiter, expands, strips_tabs, text: Rc::clone(&text) });
        Some(Redirect::Inline(text))
    }

    /// To be called at the start of each line.
    pub fn read_heredocs(&mut self) {
        for heredoc in std::mem::take(&mut self.heredocs) {
            let text = self.heredoc_text(&heredoc);
            let word = if heredoc.expands {
                let parts = Lexer::new(&text, self.depth).interpolated(false);
                parts.unwrap_or_else(|| vec![Part::Other(text)])
            } else {
                vec![Part::Quoted(text)]
            };
            heredoc.text.get_or_init(|| word);
        }
    }

    fn heredoc_text(&mut self, heredoc: &Heredoc) -> String {
        let mut text = String::new();
        let mut continued = false;
        while !self.rest.is_empty() {
            let mut line = self.take_until(|c| c == '\n');
            self.eat("\n");
            if heredoc.strips_tabs && !continued {
                line = line.trim_start_matches('\t');
            }
            if line == heredoc.delimiter && !continued {
                break;
            }
            let backslashes = line.len() - line.trim_end_matches('\\').len();
            continued = heredoc.expands && backslashes % 2 == 1;
            text.extend([line, "\n"]);
        }
        text
    }
}
