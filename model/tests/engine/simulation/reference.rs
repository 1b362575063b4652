//! What the product should do, said as plainly as possible.

use writefence::{Reason, View};

use crate::files::HARD_LINKED;

pub const PATHS: [&str; 3] = ["plan.md", "docs/notes.md", HARD_LINKED];

pub type Texts = [Option<String>; 3];

#[derive(Clone, Debug)]
pub enum Operation {
    Read(Vec<usize>),
    /// Writes each file whole, from the agent's copy plus one line. `true` deletes it instead.
    Publish {
        files: Vec<(usize, bool)>,
        with_id: bool,
    },
    Append {
        file: usize,
        with_id: bool,
    },
    /// Adds a line to the agent's copy of a file that has grown since, and lets the two merge.
    Merge(usize),
    Claim(usize),
    Release,
    Collect,
    ClaimsRunOut,
    /// Adds a line, with or without its end.
    OutsideSave {
        file: usize,
        ends_line: bool,
    },
    /// An outside append to the first file that goes into its displaced copy.
    LateAppend,
}

#[derive(Clone, Debug)]
pub struct FileCopy {
    pub view: View,
    pub text: Option<String>,
    pub fenced: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Reference {
    pub texts: Texts,
    pub holders: [Option<usize>; 3],
    pub copies: [[Option<FileCopy>; 3]; 2],
    /// It lost a claim on the file, and has not read it since.
    pub unread: [[bool; 3]; 2],
}

pub fn with_line(text: &Option<String>, line: &str) -> String {
    format!("{}{}{line}\n", text.as_deref().unwrap_or_default(), missing_end(text))
}

pub fn missing_end(text: &Option<String>) -> &'static str {
    if text.as_ref().is_none_or(|text| text.ends_with('\n')) { "" } else { "\n" }
}

pub fn ended_if(ends_line: bool, text: String) -> String {
    if ends_line { text } else { text.trim_end().into() }
}

impl Reference {
    pub fn has_read(&mut self, agent: usize, file: usize, view: &View) {
        let copy = FileCopy { view: view.clone(), text: self.texts[file].clone(), fenced: false };
        (self.copies[agent][file], self.unread[agent][file]) = (Some(copy), false);
    }

    /// Whether others have added lines since the agent's copy, and done nothing else.
    pub fn has_grown(&self, agent: usize, file: usize) -> bool {
        let copy = self.copies[agent][file].as_ref().and_then(|copy| copy.text.as_ref());
        let texts = copy.zip(self.texts[file].as_ref());
        texts.is_some_and(|(copy, text)| text.starts_with(&format!("{}\n", copy.trim_end())))
    }

    /// The state after `operation`, or why it is refused.
    pub fn after(&self, agent: usize, operation: &Operation, line: &str) -> Result<Self, Reason> {
        let mut next = self.clone();
        match operation {
            Operation::Publish { files, .. } => {
                for &(file, deletes) in files {
                    let copy = self.copies[agent][file].as_ref();
                    self.may_write(
                        agent,
                        file,
                        copy.map_or(self.unread[agent][file], |copy| copy.fenced),
                    )?;
                    match (copy, &self.texts[file]) {
                        (None, Some(_)) => return Err(Reason::UnreadFile),
                        (Some(copy), text) if copy.text != *text => return Err(Reason::StaleView),
                        (_, None) if deletes => return Err(Reason::InvalidPath),
                        (_, text) => next.texts[file] = (!deletes).then(|| with_line(text, line)),
                    }
                }
            }
            &Operation::Append { file, .. } => {
                self.may_write(agent, file, self.unread[agent][file])?;
                next.texts[file] = Some(with_line(&self.texts[file], line));
            }
            &Operation::Merge(file) => {
                let (copy, text) = (self.copies[agent][file].as_ref().unwrap(), &self.texts[file]);
                self.may_write(agent, file, copy.fenced)?;
                // The removal of the last line's end is a change like any other.
                let keeps_end = missing_end(text).len() <= missing_end(&copy.text).len();
                next.texts[file] = Some(ended_if(keeps_end, with_line(text, line)));
            }
            &Operation::Claim(file) => {
                self.may_write(agent, file, false)?;
                next.holders[file] = Some(agent);
            }
            Operation::Release => {
                next.holders = self.holders.map(|holder| holder.filter(|holder| *holder != agent))
            }
            Operation::ClaimsRunOut => next.end_all_claims(),
            &Operation::OutsideSave { file, ends_line } => {
                next.texts[file] = Some(ended_if(ends_line, with_line(&self.texts[file], line)))
            }
            Operation::Read(_) | Operation::Collect | Operation::LateAppend => {}
        }
        Ok(next)
    }

    fn may_write(&self, agent: usize, file: usize, fenced: bool) -> Result<(), Reason> {
        match self.holders[file] {
            _ if fenced => Err(Reason::StaleReadGeneration),
            Some(holder) if holder != agent => Err(Reason::OtherHolder),
            _ => Ok(()),
        }
    }

    fn end_all_claims(&mut self) {
        for (file, holder) in std::mem::take(&mut self.holders).into_iter().enumerate() {
            if let Some(holder) = holder {
                self.unread[holder][file] = true;
                self.copies[holder][file].iter_mut().for_each(|copy| copy.fenced = true);
            }
        }
    }
}
