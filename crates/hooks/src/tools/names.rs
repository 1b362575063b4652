//! What hosts call their tools and those tools' arguments. No two use one name differently.

use serde_json::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Read,
    /// It writes, edits or patches. Its arguments tell which.
    Change,
    Delete,
    Shell,
}

const TOOLS: [(Kind, &str); 4] = [
    (Kind::Read, "Read read read_file read_files view"),
    (
        Kind::Change,
        "Write write write_file create create_file Edit edit editor replace MultiEdit NotebookEdit \
         notebook_edit apply_patch replace_string_in_file multi_replace_string_in_file \
         insert_edit_into_file edit_notebook_file",
    ),
    (Kind::Delete, "Delete"),
    (
        Kind::Shell,
        "Bash bash Shell PowerShell powershell run_shell_command run_commands run_in_terminal monitor",
    ),
];

pub const PATH: &[&str] = &["file_path", "filePath", "path", "notebook_path"];
pub const TEXT: &[&str] = &["content", "file_text"];
pub const OLD: &[&str] = &["old_string", "oldString", "old_str", "oldText", "old_text"];
pub const NEW: &[&str] = &["new_string", "newString", "new_str", "newText", "new_text"];
/// A part of a file whose place is given in some other way than by its old text.
pub const PART: &[&str] = &["new_source", "edit_mode", "editType", "code", "insert_line"];
pub const EDITS: &[&str] = &["edits", "replacements"];
pub const PATCH: &[&str] = &["command", "patchText", "input"];
pub const COMMAND: &[&str] = &["command", "cmd"];
pub const FOLDER: &[&str] = &["dir_path", "directory", "workdir", "working_directory", "cwd"];
pub const IN_BACKGROUND: &[&str] =
    &["run_in_background", "is_background", "isBackground", "detach"];
pub const FILES: &[&str] = &["files", "paths", "file_paths"];

/// A tool that is not known, but has one of these in its name and a file among its arguments, is
/// most likely a new way to write.
const WRITING_WORDS: &str = "write edit patch replace insert append delete remove rename move";

pub fn kind(name: &str) -> Option<Kind> {
    let known = TOOLS.iter().find(|(_, names)| names.split_whitespace().any(|it| it == name));
    known.map(|(kind, _)| *kind)
}

pub fn seems_to_write(name: &str, input: &Value) -> bool {
    let name = name.to_ascii_lowercase();
    // Some hosts put only the name of an MCP server before that of its tool.
    let may_be_servers = name.split(['_', '-']).count() > 2;
    let is_in_name =
        |word| if may_be_servers { name.starts_with(word) } else { name.contains(word) };
    WRITING_WORDS.split(' ').any(is_in_name) && text(input, PATH).is_some()
}

/// The first of `names` that `input` has.
pub fn field<'a>(input: &'a Value, names: &[&str]) -> Option<&'a Value> {
    names.iter().map(|name| &input[name]).find(|value| !value.is_null())
}

pub fn text<'a>(input: &'a Value, names: &[&str]) -> Option<&'a str> {
    field(input, names)?.as_str()
}

/// Cline takes a single item for a list of one.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
