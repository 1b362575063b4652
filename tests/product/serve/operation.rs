//! Health, metrics, the log, and stopping.

use std::collections::BTreeSet;
use std::io::Read;

use super::*;

#[test]
fn health_says_whether_the_store_answers() {
    // It is the folder's own store that can be damaged from here.
    let scratch = Scratch::new();
    scratch.pipe("one\n", "commit plan.md --store .").exits(0);
    scratch.write(".writefence/state/store.redb", [0x5a; 10_000]);
    let server = Server::with_tokens(&scratch, "--store .");
    assert_eq!(server.get("/health").send().is(503).json(), json!({ "status": "store_away" }));
    std::fs::remove_dir_all(scratch.path(".writefence")).unwrap();
    assert_eq!(server.get("/health").send().is(200).json(), json!({ "status": "ok" }));
}

#[test]
fn calls_and_rejections_are_counted_and_logged_without_what_was_sent() {
    let mut server = Server::with_tokens(&Scratch::new(), "--tools all");
    let call = |tool, arguments| server.call(tool, arguments).by("bo").send();
    let create = json!({ "path": "private.md", "content": "private\n" });
    call("commit", create).answer().ok();
    call("commit", json!({ "path": "private.md", "content": "2\n" }))
        .answer()
        .refused("unread_file");
    call("get_session_info", json!({ "session_id": "private" })).answer().refused("not_found");
    assert_eq!(call("private_tool", json!({})).json()["error"]["code"], -32602);
    server.get("/mcp?private").by("private").send().is(401);

    for (sample, value) in [
        (r#"calls_total{tool="commit",outcome="ok",reason=""}"#, 1.),
        (r#"calls_total{tool="commit",outcome="refused",reason="unread_file"}"#, 1.),
        (r#"calls_total{tool="get_session_info",outcome="refused",reason="not_found"}"#, 1.),
        (r#"calls_total{tool="unknown",outcome="refused",reason="unknown_tool"}"#, 1.),
        (r#"call_seconds_bucket{tool="commit",le="+Inf"}"#, 2.),
        (r#"call_seconds_count{tool="commit"}"#, 2.),
        (r#"rejected_total{cause="token"}"#, 1.),
    ] {
        assert_eq!(server.metric(sample), value, "{sample}");
    }
    let metrics = server.get("/metrics").by("ada").send().body;
    server.signal(Signal::TERM);
    assert_eq!(server.ended(), Some(0));

    let calls = json!(server.events("call"));
    assert_eq!(each(&calls, "agent"), json!(["bo", "bo", "bo", "bo"]));
    assert_eq!(each(&calls, "reason"), json!([null, "unread_file", "not_found", "unknown_tool"]));
    assert_eq!(each(&json!(server.events("rejected")), "status"), json!([401]));
    for text in [metrics, server.log()] {
        assert!(!text.contains("private") && !text.contains("0123456789abcdef"), "{text}");
    }
}

#[test]
fn a_signal_ends_waits_streams_and_unfinished_requests() {
    for signal in [Signal::TERM, Signal::INT] {
        let scratch = Scratch::new();
        let mut server = Server::with_tokens(&scratch, "");
        server.call("claim", json!({ "paths": ["plan.md"] })).by("bo").send().answer().ok();
        let session = server.initialize().by("ada").send().session();
        let mut stream = server.get("/mcp").with("mcp-session-id", &session).by("ada").begin();
        stream.read_exact(&mut [0]).unwrap();
        let claim =
            json!({ "name": "claim", "arguments": { "paths": ["plan.md"], "wait_seconds": 240 } });
        let (_silent, waiting) = (server.connect(), begin_wait(&server, "cy"));
        let claiming = server.in_session(&session, "tools/call", claim).by("ada").begin();
        let unfinished = server.post("{").with("content-length", 9).by("ada").begin();
        server.await_in_flight(3);

        server.signal(signal);
        Response::on(waiting).answer().ok().says("Nothing changed");
        Response::on(claiming).answer().refused("busy");
        Response::on(unfinished).rejected(503, "stopping");
        let mut rest = String::new();
        stream.read_to_string(&mut rest).unwrap();
        assert!(rest.ends_with("\r\n0\r\n\r\n"), "the stream was cut: {rest:?}");
        assert_eq!(server.ended(), Some(0));
        assert_eq!(each(&json!(server.events("stopped")), "unfinished"), json!([0]));
    }
}

#[test]
fn a_stop_under_load_answers_exactly_the_writes_that_land() {
    let scratch = Scratch::with("log.md", "");
    let mut server = Server::with_tokens(&scratch, "");
    let names = ["ada", "ada", "bo", "bo", "cy", "cy", "di", "di"];
    let append = |(writer, name): (usize, &str), turn: usize| {
        let line = format!("{writer}-{turn}");
        let edit = json!({ "path": "log.md", "edits": [{ "append": line }] });
        let stream = server.call("edit", edit).by(name).try_begin().ok()?;
        let response = Response::if_any(stream).filter(|response| response.status != 503)?;
        response.answer().ok();
        if (writer, turn) == (0, 5) {
            server.signal(Signal::TERM);
        }
        Some(line)
    };
    let answered = at_once(&names, |writer, name| {
        (0..).map_while(|turn| append((writer, name), turn)).collect::<Vec<_>>()
    });
    assert_eq!(server.ended(), Some(0));
    let landed: BTreeSet<String> = scratch.text("log.md").lines().map(Into::into).collect();
    assert!(landed.len() > 5);
    assert_eq!(landed, answered.into_iter().flatten().collect());
}
