//! Whether inserted lines are whole, and whether their order beside other such lines matters.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::statements::Effects;
use crate::{Language, Source, children, is_among, is_comment, walk, words};

const SCOPES: &str = "module program source_file block statement_block statement_list class_body \
    constructor_body declaration_list enum_body_declarations";
const TABLES: &str = "dictionary object set field_initializer_list field_declaration_list interface_body interface_type \
    object_type enum_variant_list import_spec_list import_from_statement named_imports export_clause \
    use_list var_spec_list";
/// They are tables only if their entries are rows. Plain values are often steps or arguments.
const SEQUENCES: &str = "list array array_expression array_initializer literal_value";
const ROWS: &str = "dictionary object tuple list array tuple_expression struct_expression \
    array_expression array_initializer literal_value keyed_element";
/// What these bring in may override a neighbour.
const SPREADS: &str = "dictionary_splat list_splat spread_element";
/// They belong to the item below them.
const PREFIXES: &str = "attribute_item decorator";

/// Whole items of one list, or lines of a comment or a docstring.
#[derive(Default)]
pub struct Insertion {
    /// The kind of the list, and how deep it lies.
    place: (u16, usize),
    keys: BTreeSet<String>,
    effects: Effects,
}

impl Insertion {
    pub fn commutes_with(&self, other: &Self) -> bool {
        self.keys.is_disjoint(&other.keys) && self.effects.commute_with(&other.effects)
    }

    pub fn is_placed_like(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Source<'_> {
    /// `None` if these lines are not whole, or their position carries meaning.
    pub fn insertion(&self, lines: Range<usize>) -> Option<Insertion> {
        let (root, span) = (self.tree.root_node(), self.code_in(lines));
        if span.is_empty() {
            return Some(Insertion::default());
        }
        let is_inside = |it: &Node<'_>| span.start <= it.start_byte() && it.end_byte() <= span.end;
        let mut list = root.descendant_for_byte_range(span.start, span.end)?;
        while let Some(parent) = list.parent().filter(|_| is_inside(&list)) {
            list = parent;
        }
        let place = (list.kind_id(), std::iter::successors(list.parent(), Node::parent).count());
        if is_comment(list) || is_in_docstring(list) {
            return Some(Insertion { place, ..Insertion::default() });
        }
        let mut items = children(list);
        items.retain(|it| it.start_byte() < span.end && span.start < it.end_byte());
        let above = items.first()?.prev_named_sibling();
        let is_torn = above.iter().chain(items.last()).any(|it| is_among(*it, PREFIXES));
        (items.iter().all(is_inside) && !is_torn).then_some(())?;
        items.retain(|it| !is_among(*it, PREFIXES));
        let mut keys: BTreeSet<String> = items.iter().filter_map(|it| self.code_of(*it)).collect();
        if is_among(list, SCOPES) {
            return Some(Insertion { place, effects: self.effects(&items), keys });
        }
        keys.extend(items.iter().map(|item| self.key_of(*item).into()));
        let is_free = items.iter().all(|item| self.has_no_position(list, *item));
        is_free.then_some(Insertion { place, keys, effects: Effects::default() })
    }

    /// The bytes of these lines, without the white space and the comments around them.
    fn code_in(&self, lines: Range<usize>) -> Range<usize> {
        let length = |count| self.text.split_inclusive('\n').take(count).map(str::len).sum();
        let (mut start, mut end): (usize, usize) = (length(lines.start), length(lines.end));
        loop {
            let text = &self.text[start..end];
            start += text.len() - text.trim_start().len();
            end = start + text.trim().len();
            let comment_at = |at: usize| {
                let node = self.tree.root_node().descendant_for_byte_range(at, at + 1);
                let node = std::iter::successors(node, Node::parent)
                    .filter(|it| is_comment(*it))
                    .last()?;
                let last = node.start_byte() + self.text_of(node).trim_end().len();
                (start <= node.start_byte() && last <= end).then_some(node.start_byte()..last)
            };
            match (start < end).then(|| [comment_at(start), comment_at(end - 1)]) {
                Some([Some(first), _]) => start = first.end,
                Some([_, Some(last)]) => end = last.start,
                _ => return start..end,
            }
        }
    }

    fn key_of(&self, item: Node<'_>) -> &str {
        let named =
            ["alias", "name", "key", "field"].into_iter().find_map(|it| self.field(item, it));
        let first = item.named_child(0).filter(|_| is_among(item, "keyed_element typed_parameter"));
        named.unwrap_or(self.text_of(first.unwrap_or(item))).trim_matches(['"', '\''])
    }

    /// The literal that a constant or an enum's member is given. Two agents may take the same one.
    fn code_of(&self, item: Node<'_>) -> Option<String> {
        let (name, value) = self.text_of(item).split_once('=')?;
        let value = value.trim().trim_end_matches([';', ',']).replace('\'', "\"");
        let is_constant = words(name).any(|it| it.starts_with(char::is_uppercase));
        let is_literal = value.starts_with(|it: char| it.is_ascii_digit() || it == '"');
        (is_constant && is_literal && !name.contains(['(', '\n'])).then(|| format!("={value}"))
    }

    fn has_no_position(&self, list: Node<'_>, item: Node<'_>) -> bool {
        let has_value = item.child_by_field_name("value").is_some();
        match (list.kind(), self.language) {
            ("argument_list", Language::Python) => item.kind() == "keyword_argument",
            ("parameters", Language::Python) => self.is_passed_by_name(list, item),
            // Without a value of its own, a member is numbered by its position.
            ("const_declaration", _) => {
                has_value && !words(self.text_of(list)).any(|it| it == "iota")
            }
            ("enum_body", language) => has_value || language == Language::Java,
            _ if is_among(list, SEQUENCES) => {
                let value = item.named_child(0).filter(|_| item.kind() == "literal_element");
                let name = list.parent().and_then(|it| self.field(it, "left"));
                is_among(value.unwrap_or(item), ROWS) || name == Some("__all__")
            }
            _ => is_among(list, TABLES) && !is_among(item, SPREADS),
        }
    }

    /// It is keyword-only, or optional and given by position in no call of this file.
    fn is_passed_by_name(&self, list: Node<'_>, parameter: Node<'_>) -> bool {
        let mut earlier = children(list);
        earlier.retain(|it| it.end_byte() <= parameter.start_byte());
        if self.text_of(parameter).starts_with(['*', '/']) {
            return false;
        } else if earlier.iter().any(|it| self.text_of(*it).starts_with('*')) {
            return true;
        }
        let named = std::iter::successors(list.parent(), Node::parent);
        let names: Vec<&str> = named.filter_map(|it| self.field(it, "name")).take(2).collect();
        let names = &names
            [..if names.first() == Some(&"__init__") { names.len() } else { names.len().min(1) }];
        let position =
            earlier.iter().filter(|it| !["self", "cls", "/"].contains(&self.text_of(**it))).count();
        let mut is_reached = false;
        walk(self.tree.root_node(), |node, _| {
            let callee = self.field(node, "function").and_then(|it| words(it).next_back());
            let call =
                callee.filter(|it| names.contains(it)).and(node.child_by_field_name("arguments"));
            is_reached |= call.is_some_and(|it| self.arguments(it).positional > position);
            true
        });
        parameter.child_by_field_name("value").is_some() && !is_reached
    }
}

fn is_in_docstring(node: Node<'_>) -> bool {
    let string = if node.kind() == "string_content" { node.parent() } else { Some(node) };
    let statement = string.filter(|it| it.kind() == "string").and_then(|it| it.parent());
    statement.is_some_and(|it| it.kind() == "expression_statement")
}
