//! What Gemini CLI does not tell its hooks: which subagent calls, and which file a path means.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use backend::local::files_below;
use serde::Deserialize;
use serde_json::Value;

use crate::payload::Payload;

/// The latest ones are looked at. A session keeps those of all the subagents that it has had.
const MOST_TRANSCRIPTS: usize = 32;
/// Beside a call's arguments, for the model's thoughts and the other calls of its reply.
const TAIL_BYTES: u64 = 1 << 20;
const LAST_WORDS_BYTES: u64 = 4 << 10;
/// It searches 50 folders for a file, so this is well beyond where it looks in most trees.
const MOST_FILES_SEARCHED: usize = 200_000;

/// A subagent's call that is like the hook's, and has no result yet.
pub struct PendingCall {
    pub subagent: String,
    pub id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    tool_calls: Vec<RecordedCall>,
}

#[derive(Deserialize)]
struct RecordedCall {
    id: String,
    name: String,
    args: Value,
    status: String,
}

/// Each subagent has a transcript, which lists a call before its first hook runs. Newest first.
pub fn pending_calls(payload: &Payload) -> Vec<PendingCall> {
    let chats = payload.transcript_path.as_deref().and_then(Path::parent);
    let entries = chats.and_then(|chats| fs::read_dir(chats.join(payload.session())).ok());
    let dated = |entry: fs::DirEntry| {
        Some((
            Reverse(entry.metadata().ok().filter(|it| it.is_file())?.modified().ok()?),
            entry.path(),
        ))
    };
    let mut transcripts: Vec<_> =
        entries.into_iter().flatten().flatten().filter_map(dated).collect();
    transcripts.sort();
    let mut pending = Vec::new();
    for (_, transcript) in transcripts.iter().take(MOST_TRANSCRIPTS) {
        let subagent = transcript.file_stem().unwrap_or_default().to_string_lossy();
        let calls = last_calls(transcript, payload).unwrap_or_default().into_iter();
        let calls = calls.filter(|call| is_pending_like(call, payload));
        pending
            .extend(calls.map(|call| PendingCall { subagent: subagent.to_string(), id: call.id }));
    }
    pending
}

fn is_pending_like(call: &RecordedCall, payload: &Payload) -> bool {
    !matches!(call.status.as_str(), "success" | "error" | "cancelled")
        && payload.tool_name.as_ref() == Some(&call.name)
        && ["file_path", "command"].iter().all(|it| call.args[it] == payload.tool_input[it])
        && (call.args == payload.tool_input || payload.tool_input["content"].is_string())
}

/// `None` if the subagent has ended.
fn last_calls(transcript: &Path, payload: &Payload) -> Option<Vec<RecordedCall>> {
    let last_words = tail(transcript, LAST_WORDS_BYTES)?;
    (!last_words.lines().next_back()?.starts_with(r#"{"$set":{"summary""#)).then_some(())?;
    let text = tail(transcript, TAIL_BYTES + 2 * payload.tool_input.to_string().len() as u64)?;
    text.lines()
        .rev()
        .find_map(|line| serde_json::from_str(line).ok())
        .map(|it: Record| it.tool_calls)
}

fn tail(file: &Path, most_bytes: u64) -> Option<String> {
    let (mut file, mut bytes) = (File::open(file).ok()?, Vec::new());
    let start = file.metadata().ok()?.len().saturating_sub(most_bytes);
    file.seek(SeekFrom::Start(start)).ok()?;
    file.take(most_bytes).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into())
}

/// The files that it may take `path` for. It drops an `@` that names nothing, and if it `searches`,
/// takes any file whose path ends like one that is not there.
pub fn paths(path: &str, cwd: &Path, searches: bool) -> Vec<PathBuf> {
    let path = path.replace('\0', "");
    let is_literal = |first: &str| first != "@" && cwd.join(first).exists();
    let path = match path.strip_prefix('@') {
        Some(rest) if !path.split('/').next().is_some_and(is_literal) => {
            rest.trim_start_matches('/')
        }
        _ => &path,
    };
    let direct = cwd.join(path);
    if !searches || Path::new(path).is_absolute() || direct.exists() {
        return vec![direct];
    }
    let is_like = |file: &PathBuf| {
        file.file_name() == direct.file_name() && file.to_string_lossy().ends_with(path)
    };
    files_below(cwd, false).take(MOST_FILES_SEARCHED).filter(is_like).collect()
}
