//! What a run of statements reads and changes, as far as their text shows.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::definitions::DEFINITIONS;
use crate::imports::IMPORTS;
use crate::{Language, Source, children, is_among, walk, words};

const ASSIGNMENTS: &str = "assignment augmented_assignment assignment_expression assignment_statement \
    augmented_assignment_expression compound_assignment_expr short_var_declaration let_declaration \
    variable_declarator const_spec var_spec update_expression inc_statement dec_statement \
    delete_statement named_expression for_statement public_field_definition field_definition";
const UPDATES: &str = "augmented_assignment augmented_assignment_expression \
    compound_assignment_expr update_expression inc_statement dec_statement";
/// An argument that is the last child of one of these.
const PASSINGS: &str = "keyword_argument reference_expression unary_expression";
const JUMPS: &str = "return_statement return_expression break_statement break_expression yield \
    continue_statement continue_expression yield_expression goto_statement defer_statement";
const CALLS: &str = "call call_expression method_invocation macro_invocation await await_expression \
    try_expression new_expression";
const PLACES: &str = "identifier attribute subscript member_expression subscript_expression \
    selector_expression index_expression field_expression field_access array_access self this";
/// Their bodies do not run where they stand.
const DEFERRED: &str = "impl_item mod_item lambda arrow_function function_expression func_literal \
    closure_expression lambda_expression";
const GUARDS: &str = "raise_statement throw_statement assert_statement";
/// Any other call may change what it is given.
const PURE_FUNCTIONS: &str =
    "len isinstance callable hasattr getattr bool int float str list dict set tuple min max sorted";
/// A call of one of these defines a test.
const TEST_FUNCTIONS: [&str; 3] = ["test", "it", "describe"];

#[derive(Default)]
pub struct Effects {
    mentioned: BTreeSet<String>,
    /// Those that are not only mentioned for a part of them.
    used_whole: BTreeSet<String>,
    changed: BTreeSet<String>,
    partly_changed: BTreeSet<String>,
    /// It calls something that is neither pure nor a constructor.
    acts: bool,
    /// It calls anything that is not pure, or updates a value.
    has_effect: bool,
    /// It may throw, to keep what follows from running.
    guards: bool,
    /// Whether it declares a field without a default value, and one with. Python wants them in order.
    declares: [bool; 2],
    jumps: bool,
    runs: bool,
}

impl Effects {
    pub fn commute_with(&self, other: &Self) -> bool {
        let spares = |one: &Self, other: &Self| {
            one.changed.is_disjoint(&other.mentioned)
                && one.changed.is_disjoint(&other.changed)
                && one.partly_changed.is_disjoint(&other.used_whole)
                && !(one.jumps && other.runs)
                && !(one.guards && other.has_effect)
                && !(one.declares[0] && other.declares[1])
        };
        !(self.acts && other.acts) && spares(self, other) && spares(other, self)
    }
}

impl Source<'_> {
    pub(crate) fn effects(&self, statements: &[Node<'_>]) -> Effects {
        let mut effects = Effects { runs: true, ..Effects::default() };
        statements
            .iter()
            .for_each(|it| walk(*it, |node, above| self.note(&mut effects, node, above)));
        effects
    }

    /// Says whether what is below the node runs too.
    fn note(&self, effects: &mut Effects, node: Node<'_>, above: &[Node<'_>]) -> bool {
        if is_among(node, IMPORTS) {
            effects.changed.extend(self.imports_in(node).into_iter().flat_map(|it| it.bound));
            return false;
        } else if is_among(node, ASSIGNMENTS) {
            let target =
                ["left", "pattern", "name"].into_iter().find_map(|it| node.child_by_field_name(it));
            let target = target.or(node.named_child(0));
            let is_several =
                |it: &Node<'_>| it.kind().ends_with("_list") || it.kind().ends_with("_pattern");
            for target in target.filter(is_several).map_or(Vec::from_iter(target), children) {
                let target = target
                    .child_by_field_name("value")
                    .filter(|_| is_several(&target))
                    .unwrap_or(target);
                let wholes = std::iter::successors(Some(target), |it| it.named_child(0)).skip(1);
                effects.partly_changed.extend(wholes.map(|it| self.name_of(it)));
                effects.changed.insert(self.name_of(target));
            }
            effects.has_effect |= is_among(node, UPDATES);
        } else if is_among(node, DEFINITIONS) || is_among(node, DEFERRED) {
            // Methods of two types may have one name.
            let name = self.field(node, "name").filter(|_| self.field(node, "receiver").is_none());
            effects.changed.extend(name.map(Into::into));
            return false;
        } else if is_among(node, CALLS) && !above.iter().any(|it| is_among(*it, GUARDS)) {
            let callee = self.field(node, "function").unwrap_or_default();
            let is_test = words(callee).next().is_some_and(|it| TEST_FUNCTIONS.contains(&it));
            if is_test && self.language.is_script() {
                return false;
            }
            if !PURE_FUNCTIONS.split(' ').any(|it| it == callee) {
                let receiver =
                    self.field(node, "object").or(callee.rsplit_once('.').map(|(it, _)| it));
                let given = node.child_by_field_name("arguments").map(children).unwrap_or_default();
                let given = given.into_iter().flat_map(|it| {
                    if is_among(it, PASSINGS) { children(it).pop() } else { Some(it) }
                });
                let given = given.filter(|it| is_among(*it, PLACES)).map(|it| self.name_of(it));
                effects.changed.extend(given.chain(receiver.map(Into::into)));
                let makes = node.kind() == "new_expression"
                    || words(callee).any(|it| {
                        it.starts_with(char::is_uppercase) && self.language != Language::Go
                    });
                effects.acts |= !makes;
                effects.has_effect = true;
            }
            effects.acts |= above.last().is_some_and(|it| it.kind() == "expression_statement");
        }
        if node.kind() == "assignment" && node.child_by_field_name("type").is_some() {
            effects.declares[usize::from(node.child_by_field_name("right").is_some())] = true;
        }
        effects.guards |= is_among(node, GUARDS);
        effects.jumps |= is_among(node, JUMPS);
        if is_among(node, PLACES) {
            let is_part = above.last().is_some_and(|it| is_among(*it, PLACES));
            effects.used_whole.extend((!is_part).then(|| self.name_of(node)));
            effects.mentioned.insert(self.name_of(node));
        }
        true
    }

    fn name_of(&self, place: Node<'_>) -> String {
        self.text_of(place).replace('\'', "\"")
    }
}
