//! Printing answers, and the exit status that goes with them.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use engine::api::{File, Notice, Reason, Refusal, Result};
use engine::quoting;

use super::screen::Screen;
use crate::calls::Answer;
use crate::text;

const FAULT: u8 = 1;
const USAGE: u8 = 2;
const REFUSED: u8 = 3;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// JSON always goes to standard output. A refusal in words goes to standard error.
    pub fn show(
        self,
        outcome: &Result<Answer>,
        notices: Vec<Notice>,
        lay_out: impl FnOnce(&Answer) -> Option<Screen>,
    ) -> io::Result<()> {
        if self.json {
            return print(io::stdout().lock(), &Answer::json(outcome, &notices).to_string());
        }
        if let Some(mut screen) = outcome.as_ref().ok().and_then(lay_out) {
            notices.iter().for_each(|notice| screen.notice(&text::notice_line(notice)));
            // This stream drops the colours in a pipe, and under NO_COLOR.
            let mut output = anstream::stdout().lock();
            return output.write_all(screen.in_colour().as_bytes()).and_then(|()| output.flush());
        }
        let (text, _) = text::render(outcome, notices, None);
        if outcome.is_ok() {
            print(io::stdout().lock(), &text)
        } else {
            print(io::stderr().lock(), &text)
        }
    }

    pub fn finish(self, outcome: &Result<Answer>, notices: Vec<Notice>) -> ExitCode {
        let status = match outcome {
            Ok(answer) if answer.reports_a_fault() => FAULT,
            Ok(Answer::Conflicts(all)) if !all.is_empty() => REFUSED,
            Ok(_) => 0,
            Err(refusal) if refusal.is_fault() => FAULT,
            Err(Refusal { reason: Reason::InvalidArgument, .. }) => USAGE,
            Err(_) => REFUSED,
        };
        self.exit(self.show(outcome, notices, Screen::of), status)
    }

    pub fn fail(self, refusal: Refusal) -> ExitCode {
        self.finish(&Err(refusal), Vec::new())
    }

    pub fn raw(self, file: File, notices: Vec<Notice>) -> ExitCode {
        self.aside(&format!("view: {}", file.view));
        notices.iter().for_each(|notice| self.aside(&text::notice_line(notice)));
        self.bytes(file.bytes().unwrap_or_default())
    }

    pub fn bytes(self, bytes: &[u8]) -> ExitCode {
        let mut output = io::stdout().lock();
        self.exit(output.write_all(bytes).and_then(|()| output.flush()), 0)
    }

    pub fn aside(self, line: &str) {
        _ = print(io::stderr().lock(), line);
    }

    /// A reader that has had enough, such as `head`, is no fault.
    fn exit(self, printed: io::Result<()>, status: u8) -> ExitCode {
        match printed {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.aside(&format!("Cannot print the answer: {error}."));
                FAULT.into()
            }
            _ => status.into(),
        }
    }
}

/// What other agents wrote into a file must not steer a person's terminal.
fn print(mut to: impl Write + IsTerminal, text: &str) -> io::Result<()> {
    if to.is_terminal() {
        to.write_all(quoting::escaped(&text.replace("\r\n", "\n"), &['\n', '\t']).as_bytes())?;
    } else {
        to.write_all(text.as_bytes())?;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        to.write_all(b"\n")?;
    }
    to.flush()
}
