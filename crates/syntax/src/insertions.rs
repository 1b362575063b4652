//! Whether inserted lines are whole, and whether their order beside other such lines matters.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::imports::IMPORTS;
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
const LED_BY_KEY: &str = "literal_element typed_parameter";
/// What these bring in may override a neighbour.
const SPREADS: &str = "dictionary_splat list_splat spread_element";
/// They belong to the item below them.
const PREFIXES: &str = "attribute_item decorator";

/// Whole items of one list, or lines of a comment or a docstring.
#[derive(Default)]
pub struct Insertion {
    /// The kind of the list, and how deep it lies.
    place: (u16, usize),
    /// `None` for blank lines.
    sort: Option<Sort>,
    keys: BTreeSet<String>,
    effects: Effects,
}

/// Only insertions of one sort can stand in either order.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// It would come to speak of the other's code.
    Comment,
    /// Those of Go and Java precede all declarations.
    Imports,
    Code,
}

impl Insertion {
    pub fn commutes_with(&self, other: &Self) -> bool {
        self.sort.zip(other.sort).is_none_or(|(one, other)| one == other)
            && self.keys.is_disjoint(&other.keys)
            && self.effects.commute_with(&other.effects)
    }

    pub fn is_placed_like(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Source<'_> {
    /// `None` if these lines are not whole, or their position carries meaning.
    pub fn insertion(&self, lines: Range<usize>) -> Option<Insertion> {
        let (root, all) = (self.tree.root_node(), self.bytes_of(lines));
        let (text, span) = (self.text[all.clone()].trim(), self.code_in(all.clone()));
        // Comments after the last item belong to the one that follows.
        let rest = self.text[span.end..all.end].split_once('\n').unwrap_or_default().1;
        if text.starts_with("#!") || !(span.is_empty() || rest.trim().is_empty()) {
            return None;
        } else if span.is_empty() {
            let sort = (!text.is_empty()).then_some(Sort::Comment);
            return Some(Insertion { sort, ..Insertion::default() });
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
        items.iter().all(|item| self.has_no_position(list, *item)).then_some(())?;
        let has_imports = matches!(self.language, Language::Go | Language::Java)
            && items.iter().any(|it| is_among(*it, IMPORTS));
        let sort = Some(if has_imports { Sort::Imports } else { Sort::Code });
        let mut keys: BTreeSet<String> = items.iter().filter_map(|it| self.code_of(*it)).collect();
        if is_among(list, SCOPES) {
            return Some(Insertion { place, sort, effects: self.effects(&items), keys });
        }
        keys.extend(items.iter().flat_map(|item| self.keys_of(*item)));
        Some(Insertion { place, sort, keys, effects: Effects::default() })
    }

    fn bytes_of(&self, lines: Range<usize>) -> Range<usize> {
        let length = |count| self.text.split_inclusive('\n').take(count).map(str::len).sum();
        length(lines.start)..length(lines.end)
    }

    /// Without the white space and the comments around them.
    fn code_in(&self, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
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

    /// A row goes by its first cell.
    fn keys_of(&self, item: Node<'_>) -> Vec<String> {
        let named = ["alias", "name", "key", "field"]
            .map(|it| Vec::from_iter(item.children_by_field_name(it, &mut item.walk())));
        let leads = |it: &Node<'_>| is_among(*it, ROWS) || is_among(*it, LED_BY_KEY);
        let first = std::iter::successors(Some(item), |it| it.named_child(0).filter(|_| leads(it)));
        let keys =
            named.into_iter().find(|it| !it.is_empty() && !is_among(item, "struct_expression"));
        let keys = keys.unwrap_or(Vec::from_iter(first.last()));
        keys.into_iter().map(|it| self.text_of(it).replace(['"', '\''], "")).collect()
    }

    /// What two agents may both take: the literal of a constant, or the default export.
    fn code_of(&self, item: Node<'_>) -> Option<String> {
        let text = self.text_of(item);
        let sign = if item.kind() == "enum_constant" { '(' } else { '=' };
        if text.starts_with("export default") {
            return Some("=default".into());
        }
        let (name, value) = text.split_once(sign)?;
        let value = value.split([';', ',', ')']).next()?.trim().replace('\'', "\"");
        let is_constant = words(name).any(|it| it.starts_with(char::is_uppercase));
        let is_literal = value.starts_with(|it: char| it.is_ascii_digit() || it == '"')
            || value.ends_with("auto(");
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
            ("enum_variant_list", _) => {
                has_value || children(list).iter().all(|it| self.field(*it, "value").is_none())
            }
            _ if is_among(list, SCOPES) => {
                !self.must_lead(item) && !self.is_tuples_field(list, item)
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

    /// A directive, a docstring or a call of another constructor.
    fn must_lead(&self, item: Node<'_>) -> bool {
        let is_string = |it: Node<'_>| it.kind() == "string";
        is_among(
            item,
            "future_import_statement inner_attribute_item explicit_constructor_invocation",
        ) || (item.kind() == "expression_statement" && item.named_child(0).is_some_and(is_string))
            || (self.language.is_script() && self.text_of(item).starts_with("super("))
    }

    /// Such a field is also a positional parameter of its class.
    fn is_tuples_field(&self, body: Node<'_>, item: Node<'_>) -> bool {
        let class = body.parent().filter(|it| it.kind() == "class_definition");
        let decorated =
            class.and_then(|it| it.parent().filter(|it| is_among(*it, "decorated_definition")));
        let heading =
            decorated.or(class).map_or("", |it| &self.text[it.start_byte()..body.start_byte()]);
        item.named_child(0).filter(|it| self.field(*it, "type").is_some()).is_some_and(|field| {
            let is_required = self.field(field, "right").is_none() && !heading.contains("kw_only");
            heading.contains("NamedTuple") || (heading.contains("dataclass") && is_required)
        })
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
