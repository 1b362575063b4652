//! What source code defines and uses, and which insertions into it can both stand. No I/O.
//!
//! Nodes are told by their kinds, since the grammars' tag queries leave out parameters and imports.

mod definitions;
mod imports;
mod insertions;
mod signature;
mod statements;
mod uses;

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

pub use definitions::{Break, Definition};
pub use insertions::Insertion;
pub use uses::{Scope, Use};

/// Past either, a file counts as one that does not parse.
pub const SOURCE_BYTES: usize = 1 << 20;
pub const PARSE_TIME: Duration = Duration::from_secs(1);
/// A node's parent is found from the root, so deep trees are slow.
const DEEPEST_NESTING: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Go,
    Java,
    JavaScript,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "jsx" | "mjs" | "cjs" => Self::JavaScript,
            "py" | "pyi" => Self::Python,
            "rs" => Self::Rust,
            "tsx" => Self::Tsx,
            "ts" | "mts" | "cts" => Self::TypeScript,
            _ => return None,
        })
    }

    fn is_script(self) -> bool {
        matches!(self, Self::JavaScript | Self::Tsx | Self::TypeScript)
    }

    /// Whether a file in one can import a file in the other.
    pub fn is_akin_to(self, other: Self) -> bool {
        self == other || (self.is_script() && other.is_script())
    }

    fn grammar(self) -> tree_sitter::Language {
        tree_sitter::Language::new(match self {
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        })
    }
}

/// A text that parses without an error.
pub struct Source<'a> {
    language: Language,
    text: &'a str,
    tree: Tree,
}

impl<'a> Source<'a> {
    pub fn parse(language: Language, text: &'a str) -> Option<Self> {
        (text.len() <= SOURCE_BYTES).then_some(())?;
        let (mut parser, began) = (Parser::new(), Instant::now());
        parser.set_language(&language.grammar()).ok()?;
        let mut is_late = |_: &ParseState| match began.elapsed() > PARSE_TIME {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        let mut read = |at: usize, _| text.as_bytes().get(at..).unwrap_or_default();
        let options = ParseOptions::new().progress_callback(&mut is_late);
        let tree = parser.parse_with_options(&mut read, None, Some(options))?;
        (!tree.root_node().has_error()).then_some(Self { language, text, tree })
    }

    fn text_of(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node<'_>, name: &str) -> Option<&'a str> {
        node.child_by_field_name(name).map(|it| self.text_of(it))
    }
}

/// `kinds` are separated by white space.
fn is_among(node: Node<'_>, kinds: &str) -> bool {
    let kind = node.kind();
    kinds.split_ascii_whitespace().any(|it| it == kind)
}

fn is_comment(node: Node<'_>) -> bool {
    node.kind().ends_with("comment")
}

/// The named ones, without comments.
fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).filter(|it| !is_comment(*it)).collect()
}

/// Calls `visit` with each named node and those above it, and goes below it if that says so.
fn walk<'t>(root: Node<'t>, mut visit: impl FnMut(Node<'t>, &[Node<'t>]) -> bool) {
    let (mut cursor, mut above) = (root.walk(), Vec::new());
    loop {
        let node = cursor.node();
        let goes_below = node.is_named() && visit(node, &above) && above.len() < DEEPEST_NESTING;
        if goes_below && cursor.goto_first_child() {
            above.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if above.pop().is_none() || !cursor.goto_parent() {
                return;
            }
        }
    }
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && !"_$".contains(it)).filter(|it| !it.is_empty())
}

fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace())
        .join(" ")
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" )", ")")
}
