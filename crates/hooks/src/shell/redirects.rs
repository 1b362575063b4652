//! Where the input of a command comes from, and where its output goes.

use std::rc::Rc;

use super::scope::Sink;
use super::stream::Stream;
use super::syntax::{Channel, Redirect, Word};
use super::walk::{BYTES_PER_STEP, Shell};
use super::{UNKNOWN, is_known};

impl Shell {
    pub fn redirected(&mut self, redirects: &[Redirect], work: impl FnOnce(&mut Self)) {
        if redirects.is_empty() {
            return work(self);
        }
        let outer =
            (self.scope.stdin.clone(), self.scope.stdout.clone(), self.scope.stderr.clone());
        redirects.iter().for_each(|redirect| self.redirect(redirect));
        work(self);
        (self.scope.stdin, self.scope.stdout, self.scope.stderr) = outer;
    }

    pub fn redirect(&mut self, redirect: &Redirect) {
        match redirect {
            Redirect::Input(word) => {
                let name = self.file_name(word);
                self.scope.stdin = Some(Rc::new(self.read(&name)));
            }
            Redirect::Inline(text) => {
                self.scope.stdin = text.get().map(|text| Rc::new(self.expand_whole(text)));
            }
            Redirect::Output { from, append, target } => {
                let name = self.file_name(target);
                let sink = self.open(&name, *append);
                self.connect(*from, sink);
            }
            Redirect::Duplicate { from, target } => match self.file_name(target).as_str() {
                "1" => self.connect(*from, self.scope.stdout.clone()),
                "2" => self.connect(*from, self.scope.stderr.clone()),
                other if other.chars().all(|c| c.is_ascii_digit() || c == '-') => {
                    self.connect(*from, Sink::Nowhere);
                }
                name => {
                    let sink = self.open(name, false);
                    self.connect(Channel::Both, sink);
                }
            },
            Redirect::Other(word) => _ = self.file_name(word),
        }
    }

    fn file_name(&mut self, word: &Word) -> String {
        <[String; 1]>::try_from(self.expand(word)).map_or_else(|_| UNKNOWN.into(), |[name]| name)
    }

    /// Empties the file at once, so `sort f > f` finds nothing in it.
    pub fn open(&mut self, name: &str, append: bool) -> Sink {
        match name {
            "/dev/null" => Sink::Nowhere,
            "/dev/stdout" => self.scope.stdout.clone(),
            "/dev/stderr" => self.scope.stderr.clone(),
            _ => self.target(name).map_or(Sink::Nowhere, |path| {
                if append {
                    self.ledger.append(&path, Stream::default());
                } else {
                    self.ledger.replace(&path, Stream::default());
                }
                Sink::File(path)
            }),
        }
    }

    fn connect(&mut self, from: Channel, sink: Sink) {
        match from {
            Channel::Stdout => self.scope.stdout = sink,
            Channel::Stderr => self.scope.stderr = sink,
            Channel::Both => (self.scope.stdout, self.scope.stderr) = (sink.clone(), sink),
            Channel::Other => self.send(&sink, Stream::unknown()),
        }
    }

    /// Standard input can be read only once.
    pub fn input(&mut self) -> Stream {
        self.scope.stdin.take().map_or_else(Stream::unknown, Rc::unwrap_or_clone)
    }

    pub fn read(&mut self, name: &str) -> Stream {
        if matches!(name, "-" | "/dev/stdin") {
            return self.input();
        }
        let path = self.path(name).filter(|_| self.spend(1));
        let contents = path.map_or_else(Stream::unknown, |path| self.ledger.contents(&path));
        self.spend(contents.text.len() / BYTES_PER_STEP);
        contents
    }

    /// The files one after another, or standard input if there are none.
    pub fn read_all(&mut self, names: &[String]) -> Stream {
        let mut all = if names.is_empty() { self.input() } else { Stream::default() };
        names.iter().for_each(|name| all.append(self.read(name)));
        all
    }

    /// The output of the current command.
    pub fn print(&mut self, mut output: Stream) {
        output.sources.extend(self.word_sources.iter().cloned());
        if !is_known(&output.text) && self.scope.stderr != self.scope.stdout {
            self.send(&self.scope.stderr.clone(), Stream::unknown());
        }
        self.send(&self.scope.stdout.clone(), output);
    }

    pub fn send(&mut self, sink: &Sink, output: Stream) {
        self.spend(output.text.len() / BYTES_PER_STEP + output.sources.len() / 16);
        match sink {
            Sink::Model => self.ledger.show(output.shows),
            Sink::File(path) => self.ledger.append(path, output),
            Sink::Capture(index) => {
                if let Some((captured, branch)) = self.captures.get_mut(*index) {
                    let certain = *branch == self.ledger.branch;
                    captured.append(if certain { output } else { output.processed() });
                }
            }
            Sink::Nowhere => {}
        }
    }
}
