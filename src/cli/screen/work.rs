//! Each agent's uncommitted work, and who wrote each line.

use anstyle::Style;
use changes::api::{BlamedLine, Uncommitted};

use super::table::{Columns, cell, plain};
use super::{BAD, FAINT, GOOD, NAME, NOTABLE, Screen, events};
use crate::text::changes::{remarks, size, spans_worktrees, whereabouts, writer};

impl Screen {
    pub(super) fn changes(&mut self, all: &[Uncommitted]) {
        let rows = all.iter().map(|work| {
            let rows = work.files.iter().map(|file| {
                let style = [("added", GOOD), ("deleted", BAD)]
                    .into_iter()
                    .find(|(it, _)| *it == file.status);
                let status =
                    cell(style.map_or(Style::new(), |(_, it)| it), format!("  {}", file.status));
                [status, plain(&file.path), cell(FAINT, size(file)), cell(NOTABLE, remarks(file))]
            });
            rows.collect::<Vec<_>>()
        });
        let (rows, mut columns): (Vec<_>, _) = (rows.collect(), Columns([0; 4]));
        rows.iter().for_each(|rows| columns.widen(rows));
        for (work, rows) in all.iter().zip(&rows) {
            self.put(NAME.bold(), &work.agent);
            self.line(FAINT, format!("  {}", whereabouts(work, spans_worktrees(all))).trim_end());
            columns.print(rows, self);
        }
    }

    pub(super) fn blame(&mut self, lines: &[BlamedLine]) {
        let row = |line: &BlamedLine| {
            let time = line.time.as_ref().and_then(|it| it.parse().ok());
            let (style, standing) =
                if line.committed { (FAINT, "") } else { (NAME, "uncommitted") };
            [
                cell(style, writer(line)),
                time.map_or(plain(""), events::local_time),
                cell(NOTABLE, standing),
                cell(FAINT, line.line),
                plain(line.text.replace('\t', "    ")),
            ]
        };
        Columns([0; 5]).print(&lines.iter().map(row).collect::<Vec<_>>(), self);
    }
}
