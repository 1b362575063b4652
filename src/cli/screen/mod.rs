//! `status`, `history`, `changes`, `blame`, `diff` and `watch`, laid out for a person.

mod changes;
mod events;
mod status;
mod table;
mod work;

use anstyle::{AnsiColor, Style};
use engine::quoting;

use crate::calls::Answer;

pub use changes::Feed;

const FAINT: Style = Style::new().dimmed();
const STRONG: Style = Style::new().bold();
const GOOD: Style = AnsiColor::Green.on_default();
const BAD: Style = AnsiColor::Red.on_default();
const NOTABLE: Style = AnsiColor::Yellow.on_default();
const NAME: Style = AnsiColor::Cyan.on_default();

/// Text whose only control characters are tabs, line ends and our own colours.
#[derive(Default)]
pub struct Screen(String);

impl Screen {
    /// `None` for an answer that people get in the same words as models.
    pub fn of(answer: &Answer) -> Option<Self> {
        let mut screen = Self::default();
        match answer {
            Answer::Status(status) => screen.status(status),
            Answer::History(events) => screen.history(events),
            Answer::Diff(diff) => screen.diff(diff),
            Answer::Changes(all) if !all.is_empty() => screen.changes(all),
            Answer::Blame(lines) => screen.blame(lines),
            Answer::Patch(patch) => screen.diff(&crate::text::changes::patch(patch).join("\n")),
            _ => return None,
        }
        Some(screen)
    }

    pub fn notice(&mut self, line: &str) {
        self.line(NOTABLE, line);
    }

    pub fn in_colour(&self) -> &str {
        &self.0
    }

    fn put(&mut self, style: Style, words: &str) {
        self.0 += &format!("{style}{}{style:#}", quoting::escaped(words, &['\t']));
    }

    fn line(&mut self, style: Style, words: &str) {
        self.put(style, words);
        self.0.push('\n');
    }
}
