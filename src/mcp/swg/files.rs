//! Reading, writing and gating one file.

use std::path::{Path, PathBuf};

use engine::api::{Base, Change, File, Publish, Read, Reason, Refusal, Result};
use engine::ops::{self, not_text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, OnePath, Outcome, Success, Swg, handoffs};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: PathBuf,
    content: String,
    overwrite: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WriteCas {
    path: PathBuf,
    expected_version: u64,
    new_content: String,
    overwrite: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gate {
    path: PathBuf,
    expected_version: u64,
    expected_generation: Option<u64>,
}

impl Swg {
    pub(super) fn is_managed(&self, path: &Path) -> Result<bool> {
        Ok(self.patterns == ["**"] || self.managed.is_match(self.engine.resolve(path)?))
    }

    pub(super) fn read(&self, call: OnePath) -> Outcome {
        let files = ops::read(&self.engine, &[Read::new(&call.path)]);
        self.show(files.map_err(|refusal| self.unreadable(&call.path, refusal))?.swap_remove(0))
    }

    pub(super) fn reacquire(&self, call: OnePath) -> Outcome {
        let file = ops::reacquire(&self.engine, &Read::new(&call.path));
        let mut shown = self.show(file.map_err(|refusal| self.unreadable(&call.path, refusal))?)?;
        shown.fields["note"] = "Redo your change on this text. Do not resend the old one.".into();
        Ok(shown)
    }

    fn unreadable(&self, path: &Path, refusal: Refusal) -> Failure {
        self.engine.resolve(path).map_or_else(Into::into, |_| read_failure(refusal))
    }

    /// The first text is the file alone. The second has what a client without fields would lack.
    fn show(&self, file: File) -> Outcome {
        let content = match file.content {
            Some(_) if file.page.is_some() => {
                let detail = format!(
                    "{} is more than your host would show you. Use its own tools.",
                    file.path
                );
                return Err(Refusal::new(engine::api::Reason::TooLarge, detail).into());
            }
            Some(content) => content,
            None if file.binary => return Err(not_text(&file.path, &[file.bytes()]).into()),
            None => return Err(Failure::file_not_found(&file.path)),
        };
        let managed = self.managed.is_match(&file.path);
        let (version, generation) =
            if managed { (file.version, json!(file.generation)) } else { (0, Value::Null) };
        let mut about = format!("\n[version: {version}, owner_generation: {generation}");
        let mut fields = json!({ "content": content, "version": version, "owner_generation": generation, "encoding": "utf-8" });
        if let Some(handoff) = &file.handoff {
            fields["handoff"] = handoffs::record(handoff, Some(&self.engine.name()));
            about += &format!(", handoff: {}", fields["handoff"]);
        }
        Ok(Success { fields, texts: vec![content, about + "]"] })
    }

    pub(super) fn write(&self, call: Write) -> Outcome {
        let base = if self.is_managed(&call.path)? { Base::Remembered } else { Base::Unguarded };
        Ok(self.commit(Change { base, ..Change::text(call.path, call.content) }, call.overwrite)?)
    }

    pub(super) fn write_cas(&self, call: WriteCas) -> Outcome {
        let expected = call.expected_version;
        let base = match self.is_managed(&call.path)? {
            true => Base::Version(expected),
            false if expected == 0 => Base::Unguarded,
            false => {
                let unmanaged = Refusal::new(
                    Reason::StaleView,
                    "The path is not managed, so its version is always 0.",
                );
                return Err(cas_failure(unmanaged, expected));
            }
        };
        let change = Change { base, ..Change::text(call.path, call.new_content) };
        self.commit(change, call.overwrite).map_err(|refusal| cas_failure(refusal, expected))
    }

    fn commit(&self, change: Change, overwrite: Option<bool>) -> Result<Success> {
        let unguarded = matches!(change.base, Base::Unguarded);
        let write = Publish::new([change]).overwrite(unguarded || overwrite.unwrap_or(false));
        let written = conflicts::write(&self.engine, write)?.swap_remove(0);
        let version = if unguarded { 0 } else { written.version };
        let mut fields = json!({ "ok": true, "path": written.path, "version": version });
        if let Some(handoff) = &written.handoff {
            fields["handoff"] = handoffs::record(handoff, None);
            fields["handoff"]["outcome"] = "completed".into();
        }
        Ok(Success { fields, texts: vec![format!("wrote {} (version {version})", written.path)] })
    }

    pub(super) fn gate(&self, call: Gate) -> Outcome {
        let (path, version) = (self.engine.resolve(&call.path)?, call.expected_version);
        let Some(generation) = call.expected_generation else {
            let detail =
                "expected_generation is null. Read the file, and pass its owner_generation.";
            return Err(Failure::new("missing_comparand", "reread", detail));
        };
        if !self.managed.is_match(&path) {
            let unmanaged = Failure::new(
                "stale_view",
                "reacquire",
                "The path is not managed, so it has no version.",
            );
            return Err(unmanaged.with("hold_cause", "version_unconfirmed"));
        }
        ops::gate_numbered(&self.engine, &call.path, version, generation)
            .map_err(|refusal| gate_failure(refusal, &path, version))?;
        let fields = json!({ "decision": "proceed", "path": path, "version": version, "owner_generation": generation });
        Ok(Success {
            fields,
            texts: vec![format!("proceed: {path} is still at version {version}")],
        })
    }
}

/// For a path that is known to be valid: what is there is then no file, such as a folder.
fn read_failure(refusal: Refusal) -> Failure {
    match refusal.reason {
        Reason::InvalidPath => Failure::new("file_not_found", "check_path", &refusal.detail),
        _ => refusal.into(),
    }
}

fn cas_failure(refusal: Refusal, expected: u64) -> Failure {
    let current = refusal.facts.current_version.unwrap_or(0);
    let failure = match refusal.reason {
        Reason::StaleView if refusal.facts.file_is_missing => {
            return Failure::file_not_found(refusal.facts.path.as_deref().unwrap_or_default());
        }
        Reason::StaleView => {
            let advice = format!(
                "It is at version {current}. Read it, redo your change, and write with that version."
            );
            Failure::new(
                "version_mismatch",
                "read_then_merge",
                &format!("{} {advice}", refusal.detail),
            )
            .with_facts(&refusal)
        }
        Reason::StaleReadGeneration => {
            Failure::new("stale_read_generation", "reacquire_and_reread", &refusal.detail)
        }
        Reason::OtherHolder => refusal.into(),
        _ => return refusal.into(),
    };
    failure.with("expected_version", expected).with("current_version", current)
}

fn gate_failure(mut refusal: Refusal, path: &str, expected: u64) -> Failure {
    let has_moved = refusal.facts.current_version != Some(expected);
    let cause = match refusal.reason {
        Reason::StaleView if refusal.facts.file_is_missing => return Failure::file_not_found(path),
        Reason::StaleView if has_moved => "version_moved",
        Reason::StaleView => {
            refusal.detail = format!("No read of {path} gave you that version and generation.");
            "grant_reclaimed"
        }
        Reason::StaleReadGeneration => "grant_reclaimed",
        Reason::OtherHolder | Reason::HandedOff => "grant_preempted",
        _ => return read_failure(refusal),
    };
    let detail =
        format!("{} Do not go ahead: call swg_reacquire and decide again.", refusal.detail);
    Failure::new("stale_view", "reacquire", &detail).with_facts(&refusal).with("hold_cause", cause)
}
