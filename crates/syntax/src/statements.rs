//! What a run of statements reads and changes, as far as their text shows.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::definitions::DEFINITIONS;
use crate::imports::IMPORTS;
use crate::{Source, children, is_among, walk, words};

const ASSIGNMENTS: &str = "assignment augmented_assignment assignment_expression assignment_statement \
    augmented_assignment_expression compound_assignment_expr short_var_declaration let_declaration \
    variable_declarator const_spec var_spec update_expression inc_statement dec_statement \
    delete_statement named_expression for_statement public_field_definition field_definition";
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
    changed: BTreeSet<String>,
    /// A statement is a call, which is there for what it does.
    acts: bool,
    calls: bool,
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
                && !(one.jumps && other.runs)
                && !(one.guards && other.calls)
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
            let targets = target.filter(is_several).map_or(Vec::from_iter(target), children);
            effects.changed.extend(targets.into_iter().map(|it| self.text_of(it).into()));
        } else if is_among(node, DEFINITIONS) || is_among(node, DEFERRED) {
            // Whether a name is defined twice is asked of the merged file as a whole.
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
                let given = given.into_iter().filter(|it| is_among(*it, PLACES));
                effects
                    .changed
                    .extend(given.map(|it| self.text_of(it)).chain(receiver).map(Into::into));
                effects.calls = true;
            }
            effects.acts |= above.last().is_some_and(|it| it.kind() == "expression_statement");
        }
        if node.kind() == "assignment" && node.child_by_field_name("type").is_some() {
            effects.declares[usize::from(node.child_by_field_name("right").is_some())] = true;
        }
        effects.guards |= is_among(node, GUARDS);
        effects.jumps |= is_among(node, JUMPS);
        effects.mentioned.extend(is_among(node, PLACES).then(|| self.text_of(node).into()));
        true
    }
}
