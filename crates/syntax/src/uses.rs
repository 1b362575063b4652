//! The names that a file uses, and whether one of them means a definition in another file.

use std::collections::BTreeMap;
use std::path::Path;

use tree_sitter::Node;

use crate::imports::{Import, is_in_crate_of, module_of};
use crate::signature::Arguments;
use crate::{Definition, Language, Source, is_among, walk, words};

const MEMBERS: &str = "attribute member_expression selector_expression field_expression field_access \
    scoped_identifier scoped_type_identifier qualified_type method_invocation nested_type_identifier";
/// In all others, the field `name` declares a name.
const NAMING_A_USE: &str =
    "import_specifier jsx_opening_element jsx_self_closing_element struct_expression";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Use {
    pub name: String,
    /// The last word before its dot.
    qualifier: Option<String>,
    /// The first word before it, if there are several.
    root: Option<String>,
    /// If it is called.
    pub(crate) arguments: Option<Arguments>,
}

/// What decides the meaning of a name in one file.
pub struct Scope<'a> {
    path: &'a str,
    language: Language,
    imports: Vec<Import>,
    definitions: Vec<Definition>,
    uses: BTreeMap<Use, usize>,
}

impl Source<'_> {
    pub fn scope<'p>(&self, path: &'p str) -> Scope<'p> {
        Scope {
            path,
            language: self.language,
            imports: self.imports(),
            definitions: self.definitions(),
            uses: self.uses(),
        }
    }

    fn uses(&self) -> BTreeMap<Use, usize> {
        let mut uses = BTreeMap::new();
        walk(self.tree.root_node(), |node, above| {
            let is_name = node.kind().ends_with("identifier") && node.child_count() == 0;
            is_name
                .then(|| self.use_at(node, above))
                .flatten()
                .into_iter()
                .for_each(|it| *uses.entry(it).or_default() += 1);
            true
        });
        uses
    }

    fn use_at(&self, node: Node<'_>, above: &[Node<'_>]) -> Option<Use> {
        let (&parent, above) = above.split_last()?;
        let is_member = is_among(parent, MEMBERS);
        let is_named = parent.child_by_field_name("name") == Some(node);
        (!is_named || is_member || is_among(parent, NAMING_A_USE)).then_some(())?;
        let is_qualified =
            (is_member || parent.kind() == "token_tree") && node.start_byte() > parent.start_byte();
        let before = self.text[..node.start_byte()]
            .trim_end()
            .strip_suffix(['.', ':'])
            .filter(|_| is_qualified);
        let qualifier = before.map(|it| words(it).next_back().unwrap_or_default().into());
        let list = match parent.kind() {
            "token_tree" => node.next_sibling().filter(|it| self.text_of(*it).starts_with('(')),
            "method_invocation" => parent.child_by_field_name("arguments").filter(|_| is_named),
            _ if is_member => above
                .last()
                .filter(|_| is_qualified)
                .and_then(|it| it.child_by_field_name("arguments")),
            _ => parent.child_by_field_name("arguments"),
        };
        let mut chain = words(&self.text[parent.start_byte()..node.start_byte()]);
        let root = chain.next().filter(|_| is_member && chain.next().is_some()).map(Into::into);
        Some(Use {
            root,
            name: self.text_of(node).into(),
            qualifier,
            arguments: list.map(|it| self.arguments(it)),
        })
    }
}

impl Scope<'_> {
    pub fn uses_added_to(&self, old: &Source<'_>) -> Vec<&Use> {
        let old = old.uses();
        self.uses.iter().filter(|(it, count)| old.get(it) < Some(count)).map(|(it, _)| it).collect()
    }

    fn is_beside(&self, path: &str) -> bool {
        let shares_package = matches!(self.language, Language::Go | Language::Java);
        // In Java, tests are in the package that they test.
        let folder = |it: &str| {
            Path::new(&it.replace("src/test/", "src/main/")).parent().map(Path::to_owned)
        };
        path == self.path || (shares_package && folder(path) == folder(self.path))
    }

    /// Whether anything in the file at `path` can be meant here.
    pub fn may_refer_to(&self, path: &str) -> bool {
        let module = module_of(path);
        let is_imported = |import: &Import| {
            let mut below = import.names.iter().map(|it| Some(&**it)).chain([None]);
            below.any(|below| packages(&module).any(|it| import.leads_to(self.path, below, it)))
        };
        let is_named = |it: &Use| {
            self.language == Language::Rust && it.qualifier.as_deref() == module.last().copied()
        };
        self.is_beside(path)
            || self.imports.iter().any(is_imported)
            || self.uses.keys().any(is_named)
    }

    /// Whether this use means `definition`, which is in the file at `path`.
    pub fn means(&self, it: &Use, definition: &Definition, path: &str) -> bool {
        let is_here = path == self.path;
        let is_shadowed = |own: &Definition| {
            own.name == it.name
                && own.owner.is_some() == definition.owner.is_some()
                && (!is_here || own.owner != definition.owner)
        };
        let is_shadowed = self.definitions.iter().any(is_shadowed);
        match (&definition.owner, it.qualifier.as_deref()) {
            _ if it.root.as_deref() == Some("crate")
                && !is_in_crate_of(self.path, &module_of(path)) =>
            {
                false
            }
            (None, None) => !is_shadowed && self.sees(&it.name, path),
            (None, Some(qualifier)) => {
                // Any import may end in Go's root folder, so there the package's name has to fit.
                let fits = path.contains('/')
                    || definition.package.as_ref().is_none_or(|it| it == qualifier);
                fits && self.calls_module(qualifier, path)
            }
            (Some(_), None) => {
                self.language == Language::Java
                    && !is_shadowed
                    && (is_here || self.sees_statically(&it.name, path))
            }
            (Some(owner), Some(qualifier)) => {
                let knows_type = self.uses.keys().any(|it| {
                    it.name == *owner
                        && match &it.qualifier {
                            None => self.sees(owner, path),
                            Some(qualifier) => self.calls_module(qualifier, path),
                        }
                });
                let is_foreign = it.root.as_ref().is_some_and(|root| {
                    let is_imported = self.imports.iter().any(|it| it.bound.contains(root));
                    is_imported && !self.sees(root, path) && !self.calls_module(root, path)
                });
                (is_here || knows_type) && !is_foreign && (!is_shadowed || qualifier == owner)
            }
        }
    }

    /// A package may pass on what its modules define.
    fn sees(&self, name: &str, path: &str) -> bool {
        let module = module_of(path);
        let brings = |import: &Import| match import.names.contains(name) {
            true => packages(&module).any(|it| import.leads_to(self.path, None, it)),
            false => {
                import.takes_all
                    && module
                        .len()
                        .checked_sub(usize::from(self.language == Language::Java))
                        .is_some_and(|end| import.leads_to(self.path, None, &module[..end]))
            }
        };
        self.is_beside(path) || self.imports.iter().any(brings)
    }

    fn sees_statically(&self, name: &str, path: &str) -> bool {
        let brings = |it: &&Import| it.takes_all || it.names.contains(name);
        self.imports.iter().filter(brings).any(|it| it.leads_to(self.path, None, &module_of(path)))
    }

    /// Whether `qualifier` stands for the module at `path` here.
    fn calls_module(&self, qualifier: &str, path: &str) -> bool {
        let module = module_of(path);
        let binds = |import: &&Import| {
            import.bound.iter().any(|it| words(it).next_back() == Some(qualifier))
        };
        let mut binding = self.imports.iter().filter(binds).peekable();
        // Rust needs no import for a path.
        if binding.peek().is_none() && self.language == Language::Rust {
            return module.last() == Some(if qualifier == "crate" { &"src" } else { &qualifier });
        }
        binding.any(|import| match import.is_of_module {
            true if self.language == Language::Python => {
                packages(&module).any(|it| import.leads_to(self.path, None, it))
            }
            true => import.leads_to(self.path, None, &module),
            false => import.names.iter().any(|it| import.leads_to(self.path, Some(it), &module)),
        })
    }
}

/// The module, and the one above it.
fn packages<'m>(module: &'m [&'m str]) -> impl Iterator<Item = &'m [&'m str]> {
    [module].into_iter().chain(module.split_last().map(|(_, above)| above))
}
