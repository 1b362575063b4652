//! A function's parameters, and whether a call fits them.

use tree_sitter::Node;

use crate::{Language, Source, children, is_among, on_one_line, words};

const VARIADIC: &str = "variadic_parameter_declaration spread_parameter variadic_parameter";
const SPLATS: &str = "list_splat dictionary_splat spread_element variadic_argument";

#[derive(Clone, Debug, PartialEq)]
struct Parameter {
    /// Only where a call can give it.
    name: Option<String>,
    /// Only where a compiler checks it.
    type_name: Option<String>,
    is_optional: bool,
    is_positional: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signature {
    parameters: Vec<Parameter>,
    takes_more: bool,
    takes_any_keyword: bool,
    result: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Arguments {
    pub positional: usize,
    pub keywords: Vec<String>,
    /// They are spread from a collection, so there may be more.
    pub is_open: bool,
}

impl Signature {
    pub fn accepts(&self, call: &Arguments) -> bool {
        let positional = self.parameters.iter().filter(|it| it.is_positional).count();
        let is_named =
            |it: &Parameter| it.name.as_ref().is_some_and(|it| call.keywords.contains(it));
        let is_given = |(at, it): (usize, &Parameter)| {
            it.is_optional
                || call.is_open
                || is_named(it)
                || (it.is_positional && at < call.positional)
        };
        let known = self.parameters.iter().filter(|it| is_named(it)).count();
        (call.positional <= positional || self.takes_more)
            && (known == call.keywords.len() || self.takes_any_keyword)
            && self.parameters.iter().enumerate().all(is_given)
    }

    pub fn has_types_of(&self, old: &Self) -> bool {
        let is_same = |one: &Option<String>, other: &Option<String>| {
            one.is_none() || other.is_none() || one == other
        };
        let mut pairs = self.parameters.iter().zip(&old.parameters);
        is_same(&self.result, &old.result)
            && pairs.all(|(one, other)| is_same(&one.type_name, &other.type_name))
    }

    /// Whether it takes the shortest and the longest calls of the old one.
    pub fn replaces(&self, old: &Self) -> bool {
        let call = |is_given: fn(&Parameter) -> bool, by_name: bool| {
            let given = old.parameters.iter().filter(|it| is_given(it));
            let (positional, named): (Vec<_>, Vec<_>) =
                given.partition(|it| it.is_positional && !(by_name && it.name.is_some()));
            let keywords = named.into_iter().filter_map(|it| it.name.clone()).collect();
            Arguments { positional: positional.len(), keywords, is_open: false }
        };
        let calls =
            [call(|it| !it.is_optional, false), call(|_| true, false), call(|_| true, true)];
        self.has_types_of(old) && calls.iter().all(|call| self.accepts(call))
    }
}

impl Source<'_> {
    pub(crate) fn signature(&self, function: Node<'_>) -> Option<Signature> {
        let single = || function.child_by_field_name("parameter").map(|it| vec![it]);
        let nodes = function.child_by_field_name("parameters").map(children).or_else(single)?;
        let is_python = self.language == Language::Python;
        let type_of = |node, fields: &[&str]| {
            fields
                .iter()
                .find_map(|it| self.field(node, it))
                .filter(|_| !is_python)
                .map(on_one_line)
        };
        let result = type_of(function, &["return_type", "result", "type"]);
        let (mut signature, mut is_positional) =
            (Signature { result, ..Signature::default() }, true);
        for (at, node) in nodes.into_iter().enumerate() {
            let (text, name) = (self.text_of(node), words(self.text_of(node)).next());
            let is_receiver = node.kind() == "self_parameter"
                || (at == 0 && matches!(name, Some("self" | "cls" | "this")));
            if text.starts_with("**") {
                signature.takes_any_keyword = true;
            } else if (is_python && text.starts_with('*'))
                || text.starts_with("...")
                || is_among(node, VARIADIC)
            {
                (signature.takes_more, is_positional) = (text != "*", false);
            } else if !is_receiver && text != "/" && node.kind() != "attribute_item" {
                let parameter = Parameter {
                    name: name.filter(|_| is_python).map(Into::into),
                    type_name: type_of(node, &["type"]),
                    is_optional: node.child_by_field_name("value").is_some()
                        || is_among(node, "optional_parameter assignment_pattern"),
                    is_positional,
                };
                // Go lets several names share a type.
                let count = node.children_by_field_name("name", &mut node.walk()).count().max(1);
                signature.parameters.extend(std::iter::repeat_n(parameter, count));
            }
        }
        Some(signature)
    }

    pub(crate) fn arguments(&self, list: Node<'_>) -> Arguments {
        let mut arguments = Arguments::default();
        match list.kind() {
            "generator_expression" | "template_string" => arguments.positional = 1,
            // Within a Rust macro there are only tokens.
            "token_tree" => {
                let tokens =
                    Vec::from_iter(list.children(&mut list.walk()).map(|it| it.kind() == ","));
                let inner = tokens.get(1..tokens.len().saturating_sub(1)).unwrap_or_default();
                arguments.positional = inner.split(|it| *it).filter(|it| !it.is_empty()).count();
            }
            _ => children(list).into_iter().for_each(|node| match node.kind() {
                "keyword_argument" => {
                    arguments.keywords.extend(self.field(node, "name").map(Into::into))
                }
                _ if is_among(node, SPLATS) => arguments.is_open = true,
                _ => arguments.positional += 1,
            }),
        }
        arguments
    }
}
