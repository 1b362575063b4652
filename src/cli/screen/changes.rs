//! Diffs, and the running feed of `watch`.

use anstyle::Style;
use engine::api::File;
use jiff::Timestamp;

use super::table::{Columns, cell, plain};
use super::{BAD, GOOD, NAME, STRONG, Screen, events};
use crate::calls::Answer;

impl Screen {
    pub(super) fn diff(&mut self, diff: &str) {
        for line in diff.lines() {
            let style = match line.as_bytes().first() {
                Some(b'+') => GOOD,
                Some(b'-') => BAD,
                Some(b'@') => NAME,
                _ => Style::new(),
            };
            self.line(style, line);
        }
    }
}

pub struct Feed {
    events: Columns<7>,
    files: Columns<4>,
}

/// What is to come is not known, so the columns start with room for common names.
impl Default for Feed {
    fn default() -> Self {
        Self { events: Columns([4, 0, 12, 12, 16, 4, 0]), files: Columns([0, 16, 12, 0]) }
    }
}

impl Feed {
    pub fn next(&mut self, news: &Answer) -> Option<Screen> {
        let mut screen = Screen::default();
        match news {
            Answer::History(new) => {
                self.events.print(&new.iter().map(events::row).collect::<Vec<_>>(), &mut screen);
            }
            Answer::Changed(files) => files.iter().for_each(|it| self.file(it, &mut screen)),
            _ => return None,
        }
        Some(screen)
    }

    fn file(&mut self, file: &File, screen: &mut Screen) {
        let now = match file {
            File { exists: false, .. } => "removed".into(),
            File { binary: true, version, .. } => format!("version {version}, not text"),
            File { version, .. } => format!("version {version}"),
        };
        let (time, by) = (events::local_time(Timestamp::now()), file.changed_by.join(", "));
        self.files.print(&[[time, cell(STRONG, &file.path), plain(now), cell(NAME, by)]], screen);
        screen.diff(file.diff.as_deref().unwrap_or_default());
        // Indented as a diff's context is, so that no line can pass for a heading.
        for line in file.content.as_deref().unwrap_or_default().lines() {
            screen.line(Style::new(), &format!(" {line}"));
        }
    }
}
