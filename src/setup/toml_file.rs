//! One entry of one table in a host's TOML settings.
//!
//! Where it can, this adds and drops whole lines: printing a parsed document again would move the
//! comments at its end into the new table, and drop those above a removed one.

use std::ops::Range;

use engine::api::Result;
use merge::Rewrite;
use serde_json::Value;
use toml_edit::{Document, DocumentMut, InlineTable, Item};

use super::plan::Plan;
use super::{flawed, not_text};

pub struct TomlFile {
    name: String,
    table: &'static str,
    key: &'static str,
    bytes: Option<Vec<u8>>,
    /// With LF line ends.
    document: Document<String>,
}

impl TomlFile {
    pub fn open(plan: &mut Plan, name: &str, [table, key]: [&'static str; 2]) -> Result<Self> {
        let bytes = plan.read(name)?;
        let saved = bytes.as_deref().unwrap_or_default();
        let text = merge::decode(saved).ok_or_else(|| not_text(name, saved))?;
        let document = parse(name, &text.replace("\r\n", "\n"))?;
        let file = Self { name: name.into(), table, key, bytes, document };
        for (item, what) in [(file.document.get(table), table), (file.item(), key)] {
            if let Some(item) = item.filter(|item| !item.is_table_like()) {
                let line = line_index(file.document.raw(), item.span().unwrap_or_default().start);
                return Err(flawed(name, line + 1, &format!("`{what}` must be a table")));
            }
        }
        Ok(file)
    }

    pub fn entry(&self) -> Option<Value> {
        let settings: Value = toml::from_str(self.document.raw()).ok()?;
        settings.get(self.table)?.get(self.key).cloned()
    }

    /// Adds the entry, which must be absent. Its fields are strings and lists of them.
    pub fn add(&self, plan: &mut Plan, entry: &Value) -> Result<()> {
        let fields = entry.as_object().into_iter().flatten();
        let fields: InlineTable = fields.map(|(key, value)| (key, to_toml(value))).collect();
        if let Some(text) = self.edit_inline(|it| drop(it.insert(self.key, fields.clone().into())))
        {
            return self.save(plan, &text);
        }
        let section = format!("[{}.{}]\n{}", self.table, self.key, fields.into_table());
        let text = match self.document.raw() {
            "" => section,
            old if old.ends_with('\n') => format!("{old}\n{section}"),
            old => format!("{old}\n\n{}", section.trim_end()),
        };
        self.save(plan, &text)
    }

    /// Replaces a field that the entry has.
    pub fn replace(&self, plan: &mut Plan, field: &str, value: &Value) -> Result<()> {
        let mut text = self.document.raw().to_owned();
        if let Some(span) = self.item().and_then(|entry| entry.get(field)?.span()) {
            text.replace_range(span, &to_toml(value).to_string());
        }
        self.save(plan, &text)
    }

    /// Removes one `field` of the entry, or all of it.
    pub fn remove(&self, plan: &mut Plan, field: Option<&str>) -> Result<()> {
        let Some(entry) = self.item() else { return Ok(()) };
        let Some(field) = field else {
            let inline = self.edit_inline(|table| drop(table.remove(self.key)));
            return self.save(plan, &inline.unwrap_or_else(|| without(self.document.raw(), entry)));
        };
        let mut document: DocumentMut = self.document.clone().into_mut();
        document[self.table][self.key].as_table_like_mut().map(|entry| entry.remove(field));
        self.save(plan, &document.to_string())
    }

    fn item(&self) -> Option<&Item> {
        self.document.get(self.table)?.get(self.key)
    }

    /// `None` unless the table is written in braces, where entries have no lines of their own.
    fn edit_inline(&self, edit: impl FnOnce(&mut InlineTable)) -> Option<String> {
        let mut document: DocumentMut = self.document.clone().into_mut();
        edit(document.as_table_mut().get_mut(self.table)?.as_inline_table_mut()?);
        Some(document.to_string())
    }

    fn save(&self, plan: &mut Plan, text: &str) -> Result<()> {
        parse(&self.name, text)?;
        let old = self.bytes.as_deref();
        let draft = merge::compose(&self.name, old, old, Rewrite::Text(text))
            .map_err(|_| flawed(&self.name, 1, "it is not text"))?;
        match draft.flaw {
            Some(flaw) => Err(flawed(&self.name, flaw.line, &flaw.detail)),
            None if text.trim().is_empty() => plan.discard(&self.name, draft.bytes),
            None => plan.write(&self.name, draft.bytes),
        }
    }
}

fn parse(name: &str, text: &str) -> Result<Document<String>> {
    Document::parse(text.to_owned()).map_err(|error| {
        let line = line_index(text, error.span().unwrap_or_default().start);
        flawed(name, line + 1, error.message().trim_end())
    })
}

fn to_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(items) => items.iter().map(to_toml).collect(),
        _ => value.as_str().unwrap_or_default().into(),
    }
}

/// The text less the lines of `item`, and less the blank line that sets off each of its headers.
fn without(text: &str, item: &Item) -> String {
    let mut lines: Vec<_> = text.split('\n').map(Some).collect();
    for span in spans(item) {
        let (first, last) = (line_index(text, span.start), line_index(text, span.end));
        let is_header = lines[first].is_some_and(|line| line.trim_start().starts_with('['));
        let is_set_off = is_header && lines[..first].last() == Some(&Some(""));
        lines[first - usize::from(is_set_off)..=last].fill(None);
    }
    lines.into_iter().flatten().collect::<Vec<_>>().join("\n")
}

/// Where the headers and the values of an item begin and end.
fn spans(item: &Item) -> Vec<Range<usize>> {
    let of_table = |table: &toml_edit::Table| {
        let has_header = !table.is_implicit() && !table.is_dotted();
        let header = table.span().filter(|_| has_header).map(|span| span.start..span.start);
        header.into_iter().chain(table.iter().flat_map(|(_, item)| spans(item))).collect::<Vec<_>>()
    };
    match item {
        Item::Table(table) => of_table(table),
        Item::ArrayOfTables(tables) => tables.iter().flat_map(of_table).collect(),
        _ => item.span().into_iter().collect(),
    }
}

fn line_index(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
