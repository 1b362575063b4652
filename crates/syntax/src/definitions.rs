//! What a file defines for others to use, and which of that a new version has broken.

use std::collections::BTreeMap;

use tree_sitter::Node;

use crate::imports::Import;
use crate::signature::Signature;
use crate::uses::Use;
use crate::{Language, Source, is_among, on_one_line, walk, words};

pub(crate) const DEFINITIONS: &str = "function_definition class_definition function_declaration \
    generator_function_declaration function_signature class_declaration abstract_class_declaration \
    method_definition method_signature abstract_method_signature interface_declaration \
    type_alias_declaration enum_declaration method_declaration method_elem type_spec type_alias \
    function_item function_signature_item struct_item enum_item trait_item type_item const_item \
    static_item macro_definition enum_variant record_declaration constructor_declaration \
    enum_constant enum_assignment";
const VARIABLES: &str = "variable_declarator const_spec var_spec assignment";
/// What is defined within these is local.
const BODIES: &str =
    "arrow_function function_expression func_literal lambda lambda_expression object";
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    /// The class or type that it is a member of.
    pub owner: Option<String>,
    /// As it is declared, on one line and without its body.
    pub form: String,
    signature: Option<Signature>,
    kind: u16,
    body: String,
    /// Another of this name may stand beside it for another trait.
    context: String,
    /// In Go.
    pub(crate) package: Option<String>,
    /// Its users give it a name of their own.
    is_default_export: bool,
}

/// A definition that old uses no longer fit.
#[derive(Clone, Debug)]
pub struct Break {
    pub old: Definition,
    /// `None` if it is removed. It has another name if it is renamed.
    pub new: Option<Definition>,
}

impl Break {
    /// An author who `knows` the new form is taken to have given the right types.
    pub fn hits(&self, it: &Use, knows: bool) -> bool {
        let fits = |signature: &Option<Signature>| {
            signature
                .as_ref()
                .zip(it.arguments.as_ref())
                .map(|(signature, call)| signature.accepts(call))
        };
        match self.new.as_ref().filter(|new| new.name == self.old.name) {
            _ if it.name != self.old.name => false,
            // A member's name is often that of another type's too.
            None => self.old.owner.is_none() || fits(&self.old.signature) != Some(false),
            Some(new) => {
                let mut both = new.signature.iter().zip(&self.old.signature);
                let has_other_types = both.any(|(new, old)| !new.has_types_of(old));
                fits(&self.old.signature) == Some(true)
                    && (fits(&new.signature) == Some(false) || (has_other_types && !knows))
            }
        }
    }
}

impl Definition {
    fn id(&self) -> (&Option<String>, &str, bool) {
        (&self.owner, &self.name, self.signature.is_some())
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.owner) == (other.kind, &other.owner)
    }
}

impl Source<'_> {
    pub fn definitions(&self) -> Vec<Definition> {
        let mut all = Vec::new();
        walk(self.tree.root_node(), |node, above| {
            if is_among(node, DEFINITIONS)
                || is_among(node, VARIABLES)
                || self.name_of_member(node, above).is_some()
            {
                all.extend(self.definition(node, above));
            }
            !is_among(node, BODIES)
                && !is_among(node, VARIABLES)
                && node.child_by_field_name("parameters").is_none()
        });
        all
    }

    /// Of an enum in TypeScript, or of CommonJS's `exports`.
    fn name_of_member<'t>(&self, node: Node<'t>, above: &[Node<'t>]) -> Option<Node<'t>> {
        match node.kind() {
            "property_identifier" => {
                above.last().filter(|it| it.kind() == "enum_body").map(|_| node)
            }
            "assignment_expression" => {
                let target = node.child_by_field_name("left")?;
                let is_export =
                    matches!(self.field(target, "object")?, "exports" | "module.exports");
                target.child_by_field_name("property").filter(|_| is_export)
            }
            _ => None,
        }
    }

    fn definition(&self, node: Node<'_>, above: &[Node<'_>]) -> Option<Definition> {
        let name = self.name_of_member(node, above).or(node.child_by_field_name("name"));
        let name = name.or(node.child_by_field_name("left"))?;
        let mut name = Some(self.text_of(name)).filter(|_| name.kind().ends_with("identifier"))?;
        let parent =
            above.iter().rfind(|it| is_among(**it, DEFINITIONS) || it.kind() == "impl_item");
        let receiver = node
            .child_by_field_name("receiver")
            .and_then(|it| self.field(it.named_child(0)?, "type"));
        let owner =
            receiver.or(parent.and_then(|it| self.field(*it, "name").or(self.field(*it, "type"))));
        let mut owner = owner.and_then(|it| words(it).next());
        if CONSTRUCTORS.contains(&name) || node.kind() == "constructor_declaration" {
            name = owner.take()?;
        }
        let value = ["value", "right"].into_iter().find_map(|it| node.child_by_field_name(it));
        let function =
            value.filter(|it| is_among(*it, "arrow_function function_expression")).unwrap_or(node);
        let body = function
            .child_by_field_name("body")
            .or(value)
            .or(node.child_by_field_name("type").filter(|_| node.kind() == "type_spec"));
        let end = std::iter::successors(body, Node::prev_sibling)
            .skip(1)
            .find(|it| !crate::is_comment(*it));
        let form = &self.text[node.start_byte()..end.unwrap_or(node).end_byte()];
        let modules = above.iter().filter_map(|it| match it.kind() {
            "mod_item" => self.field(*it, "name"),
            _ => self.field(*it, "trait"),
        });
        Some(Definition {
            name: name.into(),
            owner: owner.map(Into::into),
            form: on_one_line(form)
                .trim_end_matches("=>")
                .trim_end_matches([':', ';', '=', ' '])
                .into(),
            signature: self.signature(function),
            kind: node.kind_id(),
            body: body.map(|it| on_one_line(self.text_of(it))).unwrap_or_default(),
            context: modules.collect(),
            package: above.first().filter(|_| self.language == Language::Go).and_then(|file| {
                let clause =
                    file.named_children(&mut file.walk()).find(|it| it.kind() == "package_clause");
                Some(self.text_of(clause?.named_child(0)?).into())
            }),
            is_default_export: above.last().is_some_and(|it| {
                self.text_of(*it).starts_with("export default") && it.kind() == "export_statement"
            }),
        })
    }

    /// From this version to `new`.
    pub fn breaks(&self, new: &Source<'_>) -> Vec<Break> {
        let (old, imported, new) = (self.definitions(), new.imports(), new.definitions());
        let wildcards = |imports: &[Import]| imports.iter().filter(|it| it.takes_all).count();
        let has_new_wildcard = wildcards(&imported) > wildcards(&self.imports());
        let (before, after) = (by_name(&old), by_name(&new));
        let added: Vec<&Definition> =
            new.iter().filter(|it| !before.contains_key(&(&it.owner, &*it.name))).collect();
        let broken = |old: &Definition| {
            let Some(namesakes) = after.get(&(&old.owner, &*old.name)) else {
                let has_moved = old.owner.is_none()
                    && (has_new_wildcard
                        || (old.is_default_export && new.iter().any(|it| it.is_default_export))
                        || imported.iter().any(|it| it.bound.contains(&old.name)));
                let alike = || added.iter().filter(|it| it.is_like(old));
                let by_body = alike().find(|it| it.body == old.body && !old.body.is_empty());
                let stands_in = |it: &&&Definition| {
                    it.signature.iter().zip(&old.signature).all(|(new, old)| new.replaces(old))
                };
                let by_signature = alike().find(stands_in).filter(|_| alike().count() == 1);
                return (!has_moved).then(|| by_body.or(by_signature).copied().cloned());
            };
            let (signature, mut callable) =
                (old.signature.as_ref()?, namesakes.iter().filter(|it| it.id() == old.id()));
            let is_kept =
                callable.clone().flat_map(|it| &it.signature).any(|it| it.replaces(signature));
            callable.next_back().filter(|_| !is_kept).map(|it| Some((*it).clone()))
        };
        let mut breaks: Vec<Break> = old
            .iter()
            .filter_map(|old| Some(Break { new: broken(old)?, old: old.clone() }))
            .collect();
        // What goes with its class is no news of its own.
        let gone: Vec<String> = breaks
            .iter()
            .map(|it| it.old.name.clone())
            .filter(|it| !after.contains_key(&(&None, it)))
            .collect();
        breaks.retain(|it| it.old.owner.as_ref().is_none_or(|owner| !gone.contains(owner)));
        breaks.dedup_by(|one, other| {
            (&one.old.owner, &one.old.name) == (&other.old.owner, &other.old.name)
        });
        breaks
    }

    /// Whether this merge defines a name more often than either of its sides.
    pub fn defines_more_than(&self, sides: [&Source<'_>; 2]) -> bool {
        let counts = |source: &Source<'_>| {
            let defined =
                source.definitions().into_iter().map(|it| (it.context, it.owner, it.name));
            let imported =
                source.imports().into_iter().filter(|it| it.is_at_top).flat_map(|it| it.bound);
            let mut counts = BTreeMap::new();
            defined
                .chain(imported.map(|it| (String::new(), None, it)))
                .for_each(|it| *counts.entry(it).or_insert(0) += 1);
            counts
        };
        let sides = sides.map(counts);
        counts(self)
            .iter()
            .any(|(name, count)| *count > 1 && sides.iter().all(|it| it.get(name) < Some(count)))
    }
}

fn by_name(all: &[Definition]) -> BTreeMap<(&Option<String>, &str), Vec<&Definition>> {
    let mut names: BTreeMap<_, Vec<_>> = BTreeMap::new();
    all.iter().for_each(|it| names.entry((&it.owner, &*it.name)).or_default().push(it));
    names
}
