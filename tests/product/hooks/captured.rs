//! The payloads of real hosts, played again. `scripts/test-hosts --capture` renews them.

use std::fs;
use std::path::Path;

use super::*;

/// Where an answer has its texts, and a denial's reason. The wording is left to other tests.
fn outline(answer: &Value) -> Value {
    match answer {
        Value::Object(fields) => fields.iter().map(|(name, it)| (name, outline(it))).collect(),
        Value::String(text) if text.starts_with("writefence") => {
            let reason = text.lines().nth(1).and_then(|line| line.split_once(": "));
            reason.filter(|_| text.contains("stopped")).map_or("a note", |it| it.0).into()
        }
        other => other.clone(),
    }
}

#[test]
fn each_hosts_own_payloads_get_the_answers_that_it_obeyed() {
    for host in ["claude", "codex", "gemini", "copilot", "opencode", "qwen", "pi", "cline"] {
        let file = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/fixtures/hosts/{host}.jsonl"));
        let scratch = Scratch::with("plan.md", "# Plan\nalpha\nbeta\ngamma\ndelta\n");
        scratch.commit_all();
        let text =
            fs::read_to_string(file).unwrap().replace("$ROOT", scratch.root.to_str().unwrap());
        let mut denials = 0;
        for entry in text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let pairs = |field: &str| entry[field].as_object().unwrap().iter();
            for (name, text) in pairs("files").map(|(name, it)| (name, it.as_str().unwrap())) {
                if !scratch.has(name) || scratch.text(name) != text {
                    scratch.write_by_hand(name, text);
                }
            }
            let mut hook = scratch.command(&["hook", host]);
            hook.envs(pairs("variables").map(|(name, it)| (name, it.as_str().unwrap())));
            let ran = Ran::of(&mut hook, entry["payload"].to_string().as_bytes()).exits(0);
            assert_eq!(outline(&ran.json()), outline(&entry["answer"]), "{host}: {entry}: {ran:?}");
            denials += usize::from(ran.out.contains("writefence stopped"));
        }
        assert_eq!(denials, 2, "{host}");
        scratch.run("history new.md").exits(0).says(&format!("{host}-"));
    }
}
