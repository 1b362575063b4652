//! No token but the one that was given out passes the gate.

#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use writefence::{Change, Reason, View, Workspace};

static ISSUED: LazyLock<(Workspace, View, TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let workspace = Workspace::open_as(folder.path(), "ada").unwrap();
    workspace.commit(Change::text("a.md", "one\n")).unwrap();
    let view = workspace.read("a.md").unwrap().view;
    (workspace, view, folder)
});

libfuzzer_sys::fuzz_target!(|input: (u8, u8, &str)| {
    let ((workspace, view, _), (at, removed, added)) = (&*ISSUED, input);
    let mut token = view.to_string();
    let start = usize::from(at) % (token.len() + 1);
    token.replace_range(start..token.len().min(start + usize::from(removed)), added);

    match workspace.gate([("a.md", View::from(&*token))]) {
        Ok(()) => assert_eq!(token.trim(), view.as_str()),
        Err(refusal) => {
            assert_eq!(refusal.reason, Reason::InvalidView);
            assert_ne!(token, view.as_str());
        }
    }
});
