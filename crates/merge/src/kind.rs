//! What a file's name says about how to merge it.

use syntax::Language;

const JSON_EXTENSIONS: &[&str] = &["json", "geojson", "ipynb", "jsonld", "webmanifest"];
const JSONC_EXTENSIONS: &[&str] = &["jsonc", "code-workspace"];
const PROSE_EXTENSIONS: &[&str] = &[
    "md", "markdown", "mdx", "mdc", "txt", "text", "rst", "adoc", "org", "log", "jsonl", "ndjson",
];
const PROSE_NAMES: &[&str] =
    &["readme", "changelog", "changes", "news", "notes", "todo", "authors", "log"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Json,
    /// JSON that may always have comments and trailing commas.
    Jsonc,
    /// Text in which two insertions at one place can both stand.
    Prose,
    /// Code in which they can, if they are whole.
    Source(Language),
    Other,
}

impl Kind {
    pub fn of(path: &str) -> Self {
        let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
        let among = |list: &[&str], word: &str| list.iter().any(|w| w.eq_ignore_ascii_case(word));
        match name.rsplit_once('.') {
            Some((_, extension)) if among(JSON_EXTENSIONS, extension) => Self::Json,
            Some((_, extension)) if among(JSONC_EXTENSIONS, extension) => Self::Jsonc,
            Some((_, extension)) if among(PROSE_EXTENSIONS, extension) => Self::Prose,
            None if among(PROSE_NAMES, name) => Self::Prose,
            _ => Language::of(name).map_or(Self::Other, Self::Source),
        }
    }

    pub fn is_json(self) -> bool {
        matches!(self, Self::Json | Self::Jsonc)
    }
}
