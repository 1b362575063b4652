//! Has tree-sitter tell how the commands of a script nest.

use std::collections::HashMap;
use std::rc::Rc;

use tree_sitter::{Node, Parser};

use super::{Command, Part, Statement};
use crate::shell::MAX_DEPTH;

/// Room for about a thousand commands. The grammar is slow on long runs of pipelines.
const MAX_OUTLINE_BYTES: usize = 4 << 10;

/// A script with a placeholder for each simple command, and no redirects.
#[derive(Default)]
pub struct Outline {
    text: String,
    /// What was taken out, by the offset at which its token ends.
    commands: HashMap<usize, Command>,
    needs_separator: bool,
}

impl Outline {
    pub fn is_full(&self) -> bool {
        self.text.len() > MAX_OUTLINE_BYTES
    }

    pub fn push(&mut self, token: &str) {
        self.text.extend([" ", token]);
        self.needs_separator = false;
    }

    pub fn push_command(&mut self, token: &str, command: Command) {
        self.push(token);
        self.commands.insert(self.text.len(), command);
        self.needs_separator = true;
    }

    pub fn end_statement(&mut self) {
        if self.needs_separator {
            self.push(";");
        }
    }

    pub fn statement(mut self, depth: usize) -> Statement {
        self.end_statement();
        let mut parser = Parser::new();
        let ready = parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok();
        match ready.then(|| parser.parse(&self.text, None)).flatten() {
            Some(tree) if !tree.root_node().is_error() => {
                self.sequence(&children(tree.root_node()), depth)
            }
            _ => Statement::NotUnderstood,
        }
    }

    /// Like bash, it stops at the first error.
    fn sequence(&mut self, nodes: &[Node], depth: usize) -> Statement {
        let mut statements = Vec::new();
        for &node in nodes {
            if node.has_error() {
                statements.push(Statement::NotUnderstood);
            } else if node.is_named() {
                statements.push(self.convert(node, depth + 1));
            } else if node.kind() == "&"
                && let Some(last) = statements.pop()
            {
                statements.push(Statement::Background(Box::new(last)));
            }
            if matches!(statements.last(), Some(Statement::NotUnderstood)) {
                break;
            }
        }
        Statement::Sequence(statements)
    }

    fn convert(&mut self, node: Node, depth: usize) -> Statement {
        if depth > MAX_DEPTH {
            return Statement::NotUnderstood;
        }
        let inner = children(node);
        let compound = match (node.kind(), &inner[..]) {
            // The grammar takes a stray `fi` or `done` for a command too.
            ("command", [_]) if self.text.get(node.byte_range()) == Some("c") => {
                return Statement::Simple(self.take(node));
            }
            _ if is_joined(node) => return self.chain(node, depth),
            ("function_definition", &[name, .., body]) => return self.function(name, body, depth),
            ("do_group", _) => return self.sequence(&inner, depth),
            ("compound_statement", _) => self.sequence(&inner, depth),
            ("subshell", _) => Statement::Subshell(self.sequence(&inner, depth).into()),
            ("while_statement", _) => Statement::While(self.sequence(&inner, depth).into()),
            ("for_statement", &[_, header, .., body]) => {
                Statement::For(self.take(header).words, self.convert(body, depth + 1).into())
            }
            ("if_statement", _) => self.branches(&inner, depth),
            ("case_statement", [_, subject, items @ ..]) => self.case(*subject, items, depth),
            _ => return Statement::NotUnderstood,
        };
        match self.take(node).redirects {
            redirects if redirects.is_empty() => compound,
            redirects => Statement::Redirected(compound.into(), redirects),
        }
    }

    /// The grammar reads `a | b | c && d` as `a | (b | c && d)`, so its grouping is not used.
    fn chain(&mut self, joined: Node, depth: usize) -> Statement {
        let (mut pending, mut flat) = (vec![joined], Vec::new());
        while let Some(node) = pending.pop() {
            if is_joined(node) {
                pending.extend(children(node).into_iter().rev());
            } else {
                flat.push(node);
            }
        }
        let is_link = |node: &Node| matches!(node.kind(), "&&" | "||");
        let on_success = flat.iter().filter(|node| is_link(node)).map(|node| node.kind() == "&&");
        let mut pipelines = flat.split(is_link).map(|nodes| self.pipeline(nodes, depth));
        let first = pipelines.next().unwrap_or(Statement::NotUnderstood);
        Statement::Chain(first.into(), on_success.zip(pipelines).collect())
    }

    fn pipeline(&mut self, nodes: &[Node], depth: usize) -> Statement {
        let stages = nodes.iter().filter(|node| node.is_named());
        let stages: Vec<_> = stages.map(|&node| self.convert(node, depth + 1)).collect();
        let pipeline = <[_; 1]>::try_from(stages).map_or_else(Statement::Pipeline, |[only]| only);
        match nodes.first().map(Node::kind) {
            Some("!") => Statement::Not(pipeline.into()),
            _ => pipeline,
        }
    }

    fn branches(&mut self, inner: &[Node], depth: usize) -> Statement {
        let (later, first): (Vec<Node>, _) =
            inner.iter().partition(|node| matches!(node.kind(), "elif_clause" | "else_clause"));
        let clauses = [first].into_iter().chain(later.into_iter().map(children));
        let branches = clauses.map(|nodes| {
            let then = nodes.iter().position(|node| node.kind() == "then").unwrap_or(0);
            (self.sequence(&nodes[..then], depth), self.sequence(&nodes[then..], depth))
        });
        Statement::If(branches.collect())
    }

    fn case(&mut self, subject: Node, items: &[Node], depth: usize) -> Statement {
        let words = self.take(subject).words;
        let bodies = items.iter().filter(|item| item.is_named()).map(|&item| {
            let after_pattern: Vec<_> = children(item).into_iter().skip(1).collect();
            self.sequence(&after_pattern, depth)
        });
        Statement::Case(words, bodies.collect())
    }

    fn function(&mut self, name: Node, body: Node, depth: usize) -> Statement {
        match self.take(name).words.pop().and_then(|mut word| word.pop()) {
            Some(Part::Bare(name)) => {
                Statement::Function(name, Rc::new(self.convert(body, depth + 1)))
            }
            _ => Statement::NotUnderstood,
        }
    }

    fn take(&mut self, node: Node) -> Command {
        self.commands.remove(&node.end_byte()).unwrap_or_default()
    }
}

fn is_joined(node: Node) -> bool {
    matches!(node.kind(), "list" | "pipeline" | "negated_command")
}

fn children(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).collect()
}
