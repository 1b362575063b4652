//! Which modules a file imports, and under which names.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::{Language, Source, children, is_among, walk, words};

pub(crate) const IMPORTS: &str =
    "import_statement import_from_statement import_declaration use_declaration";
/// Such a file stands for its folder.
const FOLDER_FILES: [&str; 4] = ["__init__.py", "mod.rs", "lib.rs", "main.rs"];
/// They start a path, and name no folder.
const ROOTS: [&str; 5] = ["crate", "self", "super", "@", "~"];

const SOURCE_FOLDERS: [&str; 3] = ["src", "lib", "python"];

#[derive(Default)]
pub struct Import {
    path: Vec<String>,
    /// How many folders up from the importing file the path starts, if it is relative.
    ups: Option<usize>,
    /// What it takes from there.
    pub names: BTreeSet<String>,
    /// The names that it gives in the importing file.
    pub bound: BTreeSet<String>,
    pub takes_all: bool,
    /// What it binds is the module itself.
    pub is_of_module: bool,
    pub is_at_top: bool,
}

/// The parts of the path by which a file is imported.
pub fn module_of(path: &str) -> Vec<&str> {
    let mut parts: Vec<&str> =
        path.rsplit_once('.').map_or(path, |(stem, _)| stem).split('/').collect();
    let (name, language) = (path.rsplit('/').next().unwrap_or(path), Language::of(path));
    parts.pop_if(|stem| {
        let is_index = *stem == "index" && language.is_some_and(Language::is_script);
        is_index || language == Some(Language::Go) || FOLDER_FILES.contains(&name)
    });
    parts
}

pub fn is_in_crate_of(path: &str, module: &[&str]) -> bool {
    let end = module.iter().rposition(|it| *it == "src");
    end.is_none_or(|end| path.split('/').take(end).eq(module[..end].iter().copied()))
}

impl Import {
    /// Whether its path, with `below` added, is that of `module`.
    pub fn leads_to(&self, importer: &str, below: Option<&str>, module: &[&str]) -> bool {
        let path = self.path.iter().map(String::as_str).filter(|it| !ROOTS.contains(it));
        let mut path: Vec<&str> = path.chain(below).collect();
        path.pop_if(|it| *it == "index");
        let Some(ups) = self.ups else {
            return self.leads_from_a_root(importer, &path, module);
        };
        let folders: Vec<&str> = importer.split('/').collect();
        folders
            .len()
            .checked_sub(ups + 1)
            .is_some_and(|kept| [&folders[..kept], &path].concat() == module)
    }

    fn leads_from_a_root(&self, importer: &str, path: &[&str], module: &[&str]) -> bool {
        let importer_parts = Vec::from_iter(importer.split('/'));
        let above = module.strip_suffix(path);
        match Language::of(importer) {
            // A path of the standard library has no module's name before it.
            Some(Language::Go) => path.len() > module.len() && path.ends_with(module),
            Some(Language::Rust) if self.path.first().is_some_and(|it| ROOTS.contains(&&**it)) => {
                is_in_crate_of(importer, module)
                    && above.is_some_and(|it| !path.is_empty() || it.last() == Some(&"src"))
            }
            _ if path.is_empty() => module.last() == Some(&"src"),
            // A single name deep in a package is more likely a library's.
            Some(Language::Python) if path.len() == 1 => above.is_some_and(|above| {
                importer_parts.starts_with(above)
                    || above.last().is_some_and(|it| SOURCE_FOLDERS.contains(it))
            }),
            _ => above.is_some(),
        }
    }
}

impl Source<'_> {
    pub(crate) fn imports(&self) -> Vec<Import> {
        let mut all = Vec::new();
        walk(self.tree.root_node(), |node, above| {
            let is_import = is_among(node, IMPORTS) || self.source_of(node).is_some();
            let found = if is_import { self.imports_in(node) } else { Vec::new() };
            all.extend(found.into_iter().map(|it| Import { is_at_top: above.len() == 1, ..it }));
            !is_import
        });
        all
    }

    /// The string of an `import`, a re-export or a `require` in JavaScript.
    fn source_of<'t>(&self, node: Node<'t>) -> Option<Node<'t>> {
        match node.kind() {
            "import_statement" | "export_statement" => node.child_by_field_name("source"),
            "variable_declarator" => {
                let call = node
                    .child_by_field_name("value")
                    .filter(|it| self.field(*it, "function") == Some("require"));
                call?.child_by_field_name("arguments")?.named_child(0)
            }
            _ => None,
        }
    }

    pub(crate) fn imports_in(&self, node: Node<'_>) -> Vec<Import> {
        let owned = |text: &str| Vec::from_iter(words(text).map(String::from));
        let text = self.text_of(node);
        match self.language {
            Language::Python => match node.child_by_field_name("module_name") {
                Some(module) => {
                    let (name, rest) =
                        (self.text_of(module), &self.text[module.end_byte()..node.end_byte()]);
                    let ups = (name.len() - name.trim_start_matches('.').len()).checked_sub(1);
                    vec![Import { path: owned(name), ups, ..taking(rest) }]
                }
                None => children(node)
                    .into_iter()
                    .map(|it| {
                        let name = self.field(it, "name").unwrap_or(self.text_of(it));
                        of_module(owned(name), self.field(it, "alias").unwrap_or(name))
                    })
                    .collect(),
            },
            Language::Go => {
                let mut all = Vec::new();
                walk(node, |spec, _| {
                    if let Some(path) =
                        self.field(spec, "path").map(|it| it.trim_matches(['"', '`']))
                    {
                        let name = self.field(spec, "name").or(path.rsplit('/').next());
                        all.push(of_module(
                            path.split('/').map(Into::into).collect(),
                            name.unwrap_or(path),
                        ));
                    }
                    true
                });
                all
            }
            Language::Java | Language::Rust => {
                let text = self.field(node, "argument").unwrap_or(
                    text.trim_start_matches("import").trim_start().trim_start_matches("static "),
                );
                let cut = text.find('{').or(text.rfind(['.', ':'])).unwrap_or(0);
                vec![Import { path: owned(&text[..cut]), ..taking(&text[cut..]) }]
            }
            Language::JavaScript | Language::Tsx | Language::TypeScript => {
                let Some(source) = self.source_of(node) else { return Vec::new() };
                let (name, clause) = (
                    self.text_of(source).trim_matches(['"', '\'']),
                    &self.text[node.start_byte()..source.start_byte()],
                );
                let stem = name
                    .rsplit_once('.')
                    .filter(|_| Language::of(name).is_some())
                    .map_or(name, |(it, _)| it);
                let path = stem
                    .split('/')
                    .filter(|it| !matches!(*it, "." | ".." | ""))
                    .map(Into::into)
                    .collect();
                let ups = name.starts_with('.').then(|| name.matches("..").count());
                let is_of_module = !clause.contains('{');
                vec![Import {
                    path,
                    ups,
                    is_of_module,
                    takes_all: node.kind() == "export_statement" && clause.contains('*'),
                    ..taking(clause)
                }]
            }
        }
    }
}

fn of_module(path: Vec<String>, name: &str) -> Import {
    Import { path, bound: [name.into()].into(), is_of_module: true, ..Import::default() }
}

/// From a list such as `{a, b as c}`.
fn taking(list: &str) -> Import {
    const KEYWORDS: [&str; 7] = ["import", "export", "from", "type", "as", "require", "self"];
    let named = |text| words(text).filter(|it| !KEYWORDS.contains(it)).map(String::from);
    let bound = list.split(',').filter_map(|it| named(it).next_back()).collect();
    Import {
        names: named(list).collect(),
        bound,
        takes_all: list.contains('*'),
        ..Import::default()
    }
}
