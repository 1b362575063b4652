//! The references in `docs/` say what the binary says. `UPDATE_DOCS=1` rewrites them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use writefence::Reason;

use crate::support::*;

const MARK: &str =
    "<!-- Generated from here on: UPDATE_DOCS=1 cargo test --test product docs -->\n";

fn page(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(name)
}

#[track_caller]
fn assert_ends_in(name: &str, generated: &str) {
    let text = std::fs::read_to_string(page(name)).unwrap();
    let (intro, kept) = text.split_once(MARK).unwrap();
    if kept != generated {
        let update = std::env::var_os("UPDATE_DOCS").is_some();
        assert!(update, "docs/{name} has drifted. Run this test with UPDATE_DOCS=1.");
        // By rename, since another test reads the page.
        let draft = page(name).with_extension("new");
        std::fs::write(&draft, [intro, MARK, generated].concat()).unwrap();
        std::fs::rename(draft, page(name)).unwrap();
    }
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn is_required(schema: &Value, name: &str) -> bool {
    schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)))
}

fn type_of(schema: &Value) -> String {
    let choices = |key: &str| schema[key].as_array().map(|choices| choices.iter());
    if let Some(words) = choices("enum") {
        return words.map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", ");
    }
    if let Some(types) = choices("anyOf") {
        return types.map(type_of).collect::<Vec<_>>().join(" or ");
    }
    match schema["type"].as_str() {
        Some("array") => format!("list of {}", type_of(&schema["items"])),
        Some("object") => {
            let field =
                |name: &str| format!("{name}{}", if is_required(schema, name) { "" } else { "?" });
            let fields: Vec<String> = properties(schema).map(|(name, _)| field(name)).collect();
            format!("`{{{}}}`", fields.join(", "))
        }
        plain => plain.unwrap_or("any").into(),
    }
}

fn section(tool: &Value) -> String {
    let (name, about) = (tool["name"].as_str().unwrap(), tool["description"].as_str().unwrap());
    let schema = &tool["inputSchema"];
    let mut text = format!("\n### `{name}`\n\n{about}\n");
    if properties(schema).next().is_some() {
        text += "\n| Argument | Type | Note |\n|---|---|---|\n";
    }
    for (name, property) in properties(schema) {
        let notes =
            [is_required(schema, name).then_some("required"), property["description"].as_str()];
        let notes: Vec<&str> = notes.into_iter().flatten().collect();
        text += &format!("| `{name}` | {} | {} |\n", type_of(property), notes.join("; "));
    }
    text
}

#[test]
fn the_tool_reference_matches_the_schemas() {
    let (scratch, mut text) = (Scratch::new(), String::new());
    for toolset in ["files", "swg", "state", "room", "sessions"] {
        text += &format!("\n## The `{toolset}` toolset\n");
        let server = Agent::start(&mut scratch.command(&["mcp", "--tools", toolset]));
        text.extend(server.tools().iter().map(section));
    }
    assert_ends_in("tools.md", &text);
}

fn help(scratch: &Scratch, command: &str) -> String {
    let help = scratch.run(&format!("{command} --help")).exits(0).out;
    help.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

/// A section for each command that `overview` lists, and for those below it.
fn command_sections(scratch: &Scratch, parent: &str, overview: &str) -> String {
    let is_list = |part: &&str| {
        let heading = part.lines().next().unwrap_or_default();
        heading.ends_with(':')
            && !heading.starts_with(' ')
            && !["Arguments:", "Options:", "Examples:"].contains(&heading)
    };
    let listed = overview.split("\n\n").filter(is_list).flat_map(|part| part.lines().skip(1));
    let names = listed.filter_map(|line| line.split_whitespace().next());
    let section = |name| {
        let command = format!("{parent}{name}");
        let help = help(scratch, &command);
        let (own, rest) = help.split_once("\nGlobal options:").unwrap();
        let examples = rest.find("\nExamples:").map_or("", |start| &rest[start..]);
        let below = command_sections(scratch, &format!("{command} "), own);
        format!("\n### `{command}`\n\n```text\n{own}{examples}```\n{below}")
    };
    names.filter(|name| *name != "help").map(section).collect()
}

#[test]
fn the_command_reference_matches_the_help() {
    let scratch = Scratch::new();
    let overview = help(&scratch, "");
    let sections = command_sections(&scratch, "", &overview);
    assert!(["`init`", "`tasks ack`", "`completions`"].iter().all(|it| sections.contains(it)));
    assert_ends_in("cli.md", &format!("\n## Commands\n\n```text\n{overview}```\n{sections}"));
}

#[test]
fn every_refusal_reason_is_documented() {
    let text = std::fs::read_to_string(page("tools.md")).unwrap();
    let rows = text.lines().skip_while(|line| !line.starts_with("| Reason |")).skip(2);
    let documented: BTreeSet<&str> = rows.map_while(|row| row.split('`').nth(1)).collect();
    assert_eq!(documented, Reason::ALL.iter().map(|reason| reason.as_str()).collect());
}

/// The refusal of an unknown argument lists the known ones. `place` puts one into a whole call.
fn assert_accepts(agent: &Agent, tool: &str, schema: &Value, place: &dyn Fn(Value) -> Value) {
    let refusal = agent.call(tool, place(json!({ "unheard_of": 1 }))).refused("invalid_argument");
    let (_, known) = refusal.str("detail").split_once("`unheard_of`").unwrap();
    let accepted: BTreeSet<&str> = known.split('`').skip(1).step_by(2).collect();
    assert_eq!(accepted, properties(schema).map(|(name, _)| name.as_str()).collect(), "{tool}");
    for (name, list) in properties(schema).filter(|(_, it)| it["items"]["type"] == "object") {
        assert_accepts(agent, tool, &list["items"], &|item| place(json!({ name: [item] })));
    }
}

#[test]
fn each_schema_has_exactly_the_arguments_that_its_tool_accepts() {
    let scratch = Scratch::new();
    let agent = Agent::start(&mut scratch.command(&["mcp", "--tools", "all", "--structured"]));
    for tool in agent.tools() {
        assert_accepts(&agent, tool["name"].as_str().unwrap(), &tool["inputSchema"], &|call| call);
    }
}
