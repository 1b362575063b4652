//! The hosts' own tools: the shape of their calls and answers, and what they do.

use std::fs;
use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::Host::{Claude, Codex, Gemini};
use super::{Said, Session, new_id};

#[derive(Clone, Debug)]
pub enum Tool {
    Read(String, Option<RangeInclusive<usize>>),
    Write(String, String),
    Edit(String, String, String),
    Shell(String),
    /// Codex's patch between its first and last line, and a command that does the same.
    Patch(String, String),
}

impl Tool {
    pub fn write(path: &str, text: &str) -> Self {
        Self::Write(path.into(), text.into())
    }

    pub fn edit(path: &str, old: &str, new: &str) -> Self {
        Self::Edit(path.into(), old.into(), new.into())
    }

    pub fn shell(command: &str) -> Self {
        Self::Shell(command.into())
    }

    /// Codex reads through its shell.
    fn into_codex(self) -> Self {
        match self {
            Self::Read(path, None) => Self::Shell(format!("cat '{path}'")),
            Self::Read(path, Some(lines)) => {
                Self::Shell(format!("sed -n '{},{}p' '{path}'", lines.start(), lines.end()))
            }
            other => other,
        }
    }

    fn name_and_input(&self, session: &Session) -> (&'static str, Value) {
        let named = |claude, gemini| if session.host == Gemini { gemini } else { claude };
        let file = |path: &str| match session.host {
            Claude => json!(session.root.join(path)),
            Codex | Gemini => json!(path),
        };
        let signed = |sign, text: &str| -> String {
            text.lines().flat_map(|line| [sign, line, "\n"]).collect()
        };
        let patch = |body: &str| {
            ("apply_patch", json!({ "command": format!("*** Begin Patch\n{body}*** End Patch\n") }))
        };
        match (self, session.host) {
            (Self::Patch(body, _), _) => patch(body),
            (Self::Write(path, text), Codex) => {
                patch(&format!("*** Add File: {path}\n{}", signed("+", text)))
            }
            (Self::Edit(path, old, new), Codex) => {
                let (old, new) = (signed("-", old), signed("+", new));
                patch(&format!("*** Update File: {path}\n@@\n{old}{new}"))
            }
            (Self::Read(path, _), _) => {
                (named("Read", "read_file"), json!({ "file_path": file(path) }))
            }
            (Self::Write(path, text), _) => {
                (named("Write", "write_file"), json!({ "file_path": file(path), "content": text }))
            }
            (Self::Edit(path, old, new), _) => (
                named("Edit", "replace"),
                json!({ "file_path": file(path), "old_string": old, "new_string": new }),
            ),
            (Self::Shell(command), _) => {
                (named("Bash", "run_shell_command"), json!({ "command": command }))
            }
        }
    }
}

/// One call of a tool, which a test can stop between its steps.
pub struct Call<'a> {
    session: &'a Session,
    tool: Tool,
    /// What the payloads of both hooks have.
    pub fields: Value,
    pub first_payload: Value,
    pub said: Said,
    response: Value,
}

impl<'a> Call<'a> {
    #[track_caller]
    pub(super) fn begin(session: &'a Session, tool: Tool) -> Self {
        let tool = if session.host == Codex { tool.into_codex() } else { tool };
        let (name, input) = tool.name_and_input(session);
        let mut fields = json!({ "tool_name": name, "tool_input": input });
        if session.host != Gemini {
            fields["tool_use_id"] = new_id().into();
        }
        let first_payload = session.payload("PreToolUse", fields.clone());
        let said = session.hook(first_payload.to_string());
        Self { session, tool, fields, first_payload, said, response: Value::Null }
    }

    #[track_caller]
    pub fn admitted(self) -> Self {
        Self { said: self.said.silent(), ..self }
    }

    /// The host waits for the user's approval until the lease is over. To save seconds, this
    /// removes the note that holds it.
    #[track_caller]
    pub fn outwaited(self) -> Self {
        fs::remove_dir_all(self.session.root.join(".writefence/state/seen/leases")).unwrap();
        self.admitted()
    }

    #[track_caller]
    pub fn asks_approval(&self) {
        if self.session.host != Gemini {
            let Self { fields, .. } = self;
            let asked =
                json!({ "tool_name": fields["tool_name"], "tool_input": fields["tool_input"] });
            self.session.event("PermissionRequest", asked).silent();
        }
    }

    /// The user says no, so there is no second hook.
    #[track_caller]
    pub fn refuse(self) {
        self.asks_approval();
        if self.session.host == Claude {
            self.session.event("PostToolBatch", json!({ "tool_calls": [self.fields] })).ok();
        }
    }

    /// Performs the tool and calls the second hook, unless it was denied.
    #[track_caller]
    pub fn complete(self) -> Said {
        if self.said.denial.is_some() { self.said } else { self.perform().report() }
    }

    #[track_caller]
    pub fn perform(mut self) -> Self {
        assert_eq!(self.said.denial, None);
        match self.tool.clone() {
            Tool::Read(path, lines) => self.read(&path, lines),
            Tool::Write(path, text) => self.replace(&path, |_| Some(text)),
            Tool::Edit(path, old, new) => self.replace(&path, |text| {
                text.filter(|text| text.contains(&old)).map(|text| text.replacen(&old, &new, 1))
            }),
            Tool::Shell(command) | Tool::Patch(_, command) => self.run(&command),
        }
        self
    }

    fn text(&self, path: &str) -> Option<String> {
        let bytes = fs::read(self.session.root.join(path)).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into())
    }

    fn read(&mut self, path: &str, range: Option<RangeInclusive<usize>>) {
        let text = self.text(path).expect(path);
        let lines: Vec<_> = text.split('\n').collect();
        let (first, last) = range.clone().map_or((1, lines.len()), RangeInclusive::into_inner);
        let (shown, total) = (lines[first - 1..last].join("\n"), lines.len());
        self.response = match (self.session.host, range) {
            (Gemini, None) => json!({ "llmContent": shown }),
            (Gemini, Some(_)) => json!({ "llmContent": format!(
                "\nIMPORTANT: The file content has been truncated.\nStatus: Showing lines \
                 {first}-{last} of {total} total lines.\n\n--- FILE CONTENT (truncated) ---\n{shown}"
            )}),
            _ => json!({ "type": "text", "file": {
                "content": shown, "startLine": first, "numLines": last + 1 - first, "totalLines": total,
            }}),
        };
        self.said.output = shown;
    }

    fn replace(&mut self, path: &str, change: impl FnOnce(Option<&str>) -> Option<String>) {
        let (before, file) = (self.text(path), self.session.root.join(path));
        let Some(after) = change(before.as_deref()) else {
            self.said.failed = true;
            self.response = json!({ "error": { "type": "edit_no_occurrence_found" } });
            return;
        };
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, &after).unwrap();
        self.response = match self.session.host {
            Claude => json!({ "originalFile": before }),
            Codex => json!("Exit code: 0\nOutput:\nSuccess.\n"),
            Gemini => json!({ "llmContent": "Done.", "returnDisplay": {
                "originalContent": before.unwrap_or_default(), "newContent": after,
            }}),
        };
    }

    fn run(&mut self, command: &str) {
        let ran = self.session.bash(command);
        let output = format!("{}{}", ran.out, ran.err);
        self.response = match self.session.host {
            Claude => json!({ "stdout": ran.out.trim_end(), "stderr": ran.err }),
            Codex => json!(output),
            Gemini => json!({ "llmContent": format!(
                "<untrusted_context>\nOutput: {}\nProcess Group PGID: 53\n</untrusted_context>",
                output.trim()
            )}),
        };
        (self.said.output, self.said.failed) = (output, ran.status != Some(0));
    }

    /// Calls the second hook, if the host has one for this outcome.
    #[track_caller]
    pub fn report(&self) -> Said {
        let (mut fields, said) = (self.fields.clone(), self.said.clone());
        let after = match (self.session.host, said.failed) {
            (Codex, true) if !matches!(self.tool, Tool::Shell(_)) => return said,
            (Claude, true) => {
                fields["error"] = format!("Exit code 1\n{}", said.output).into();
                self.session.event("PostToolUseFailure", fields)
            }
            _ => {
                fields["tool_response"] = self.response.clone();
                self.session.event("PostToolUse", fields)
            }
        };
        assert_eq!(after.denial, None);
        Said { context: after.context, warning: said.warning.clone() + &after.warning, ..said }
    }
}
