//! Columns that line up, whatever script their cells are in.

use anstyle::Style;
use engine::quoting;
use unicode_width::UnicodeWidthStr;

use super::{FAINT, Screen};

/// A longer cell pushes the rest of its own row along, and no other row.
const WIDEST_COLUMN: usize = 48;
const GAP: usize = 2;

pub struct Cell {
    style: Style,
    words: String,
}

pub fn cell(style: Style, words: impl ToString) -> Cell {
    Cell { style, words: quoting::escaped(&words.to_string(), &[]).into_owned() }
}

pub fn plain(words: impl ToString) -> Cell {
    cell(Style::new(), words)
}

/// The widths only grow, so rows that come later line up with the last ones.
pub struct Columns<const N: usize>(pub [usize; N]);

impl<const N: usize> Columns<N> {
    pub fn widen(&mut self, rows: &[[Cell; N]]) {
        for (cell, column) in rows.iter().flat_map(|row| row.iter().zip(0..)) {
            if cell.words.width() <= WIDEST_COLUMN {
                self.0[column] = self.0[column].max(cell.words.width());
            }
        }
    }

    pub fn print(&mut self, rows: &[[Cell; N]], screen: &mut Screen) {
        self.widen(rows);
        for row in rows {
            let mut padding = 0;
            for (Cell { style, words }, width) in row.iter().zip(self.0) {
                if !words.is_empty() {
                    screen.put(Style::new(), &" ".repeat(std::mem::take(&mut padding)));
                    screen.put(*style, words);
                }
                padding += width.saturating_sub(words.width()) + GAP;
            }
            screen.line(Style::new(), "");
        }
    }
}

impl Screen {
    pub(super) fn table<const N: usize>(
        &mut self,
        headings: [&str; N],
        rows: impl Iterator<Item = [Cell; N]>,
    ) {
        let headings = headings.map(|heading| cell(FAINT, heading));
        Columns([0; N]).print(&std::iter::once(headings).chain(rows).collect::<Vec<_>>(), self);
    }
}
