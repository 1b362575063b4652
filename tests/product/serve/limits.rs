//! Input that is malformed, too large, too plentiful or too slow.

use std::io::{Read, Write};
use std::net::TcpStream;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::*;

const MIB: usize = 1 << 20;

#[test]
fn what_is_not_mcp_gets_a_status_and_the_server_goes_on() {
    let server = Server::start(&Scratch::new(), "");
    server.get("/").send().rejected(404, "route");
    server.request("POST", "/health").send().rejected(405, "method");
    server.request("PUT", "/mcp").send().is(405);
    server.initialize().with("content-type", "text/plain").send().is(415);
    server.get("/health").with("filler", "x".repeat(200_000)).send().is(431);
    for body in ["", "{", "[]", "{\"jsonrpc\":\"2.0\"}", &"[".repeat(100_000)] {
        let response = server.post(body).send();
        assert!((400..500).contains(&response.status), "{response:?}");
    }
    let unknown = server.stateless("no/such", "x", json!({})).send().is(404);
    assert_eq!(unknown.json()["error"]["code"], -32601);
    let mut stream = server.connect();
    stream.write_all(b"\x16\x03\x01 not HTTP\r\n\r\n").unwrap();
    Response::on(stream).is(400);

    let deep = (0..200).fold(json!(1), |inner, _| json!([inner]));
    server.call("read", json!({ "path": deep })).send().answer().refused("too_large");
    server.call("status", json!({})).send().answer().ok();
    server.await_in_flight(0);
}

#[test]
fn the_largest_file_fits_in_a_body_and_a_larger_body_is_refused() {
    let scratch = Scratch::new();
    let server = Server::start(&scratch, "");
    let commit = |path, bytes| {
        server.call("commit", json!({ "path": path, "content": "x".repeat(bytes) })).send()
    };
    commit("large.md", 8 * MIB).answer().ok();
    commit("larger.md", 13 * MIB).rejected(413, "body_too_large");
    assert!(scratch.bytes("large.md").len() == 8 * MIB && !scratch.has("larger.md"));

    let unsized_body = server.post("").without("content-length");
    let mut stream = unsized_body.with("transfer-encoding", "chunked").begin();
    write!(stream, "{:x}\r\n\"{}", 20 * MIB, "x".repeat(13 * MIB)).unwrap();
    Response::on(stream).rejected(413, "body_too_large");
    let crowded = json!({ "filler": vec![0; 250_000] });
    server.stateless("tools/list", "x", crowded).send().rejected(413, "body_too_large");
}

#[test]
fn a_real_client_is_told_of_a_rejection_and_goes_on() {
    let server = Server::with_tokens(&Scratch::new(), "");
    let ada = server.agent("ada", Initialize);
    let large = json!({ "path": "large.md", "content": "x".repeat(13 * MIB) });
    assert!(ada.try_call("commit", large).is_none());
    assert_eq!(server.metric(r#"rejected_total{cause="body_too_large"}"#), 1.);
    ada.status().has("me", "ada");
}

#[test]
fn bodies_together_are_bounded() {
    let server = Server::start(&Scratch::new(), "");
    let unfinished = server.post(format!("\"{}", "x".repeat(12 * MIB)));
    let unfinished = unfinished.with("content-length", 12 * MIB + 100);
    let mut streams = Vec::new();
    for _ in 0..22 {
        streams.iter().for_each(keep_sending);
        streams.push(unfinished.begin());
    }
    eventually("one is refused", || server.metric(r#"rejected_total{cause="server_busy"}"#) > 0.);
    drop(streams);
    server.await_in_flight(0);
    server.call("status", json!({})).send().answer().ok();
}

#[test]
fn requests_in_flight_are_bounded_for_each_token_and_in_all() {
    allow_open_files();
    let server = Server::with_tokens(&Scratch::new(), "");
    let fill = |name| -> Vec<_> {
        let unfinished = server.post("").with("content-length", 999).by(name);
        (0..128).map(|_| unfinished.begin()).collect()
    };
    let status = |name| server.call("status", json!({})).by(name).send();
    let adas = fill("ada");
    server.await_in_flight(128);
    assert_eq!(status("ada").rejected(429, "agent_busy").header("retry-after"), Some("1"));

    let others = ["bo", "cy", "di"].map(fill);
    adas.iter().for_each(keep_sending);
    server.await_in_flight(512);
    status("ed").rejected(503, "server_busy");
    adas.iter().for_each(keep_sending);
    drop(others);
    server.await_in_flight(128);
    status("ed").answer().ok();
    drop(adas);
    server.await_in_flight(0);
    status("ada").answer().ok();
}

#[test]
fn a_wait_ends_when_its_stateless_client_leaves() {
    let server = Server::with_tokens(&Scratch::new(), "");
    let waiting = begin_wait(&server, "ada");
    server.await_in_flight(1);
    drop(waiting);
    server.await_in_flight(0);
}

#[test]
fn connections_are_bounded() {
    allow_open_files();
    let server = Server::start(&Scratch::new(), "");
    // On a slow machine the first may have been closed as idle before the last is opened.
    let mut open = Vec::new();
    loop {
        assert!(open.len() < 4096, "none was turned away");
        let mut stream = server.request("HEAD", "/health").without("connection").begin();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        if status.ends_with(b"503") {
            break;
        }
        open.push(stream);
    }
    assert!(open.len() >= 1024);
    drop(open);
    eventually("there is room again", || server.get("/health").send().status == 200);
    assert!(server.metric(r#"rejected_total{cause="connections"}"#) >= 1.);
}

#[test]
fn a_tokens_longest_unused_session_makes_room_for_a_new_one() {
    let server = Server::with_tokens(&Scratch::new(), "");
    let open = |name| server.initialize().by(name).send().session();
    let ping = |session, name| server.in_session(session, "ping", json!({})).by(name).send();
    let (bos, adas) = (open("bo"), (0..256).map(|_| open("ada")).collect::<Vec<_>>());
    ping(&adas[0], "ada").is(200);
    let newest = open("ada");
    ping(&adas[1], "ada").rejected(404, "unknown_session");
    for (session, name) in [(&adas[0], "ada"), (&adas[2], "ada"), (&newest, "ada"), (&bos, "bo")] {
        ping(session, name).is(200);
    }
}

#[test]
fn without_tokens_no_session_is_ended_to_make_room() {
    let server = Server::start(&Scratch::new(), "");
    let sessions: Vec<_> = (0..256).map(|_| server.initialize().send().session()).collect();
    server.initialize().send().rejected(429, "sessions");
    server.in_session(&sessions[0], "ping", json!({})).send().is(200);
    server.request("DELETE", "/mcp").with("mcp-session-id", &sessions[0]).send().is(204);
    eventually("there is room again", || server.initialize().send().status == 200);
}

/// One test for all of them, since it takes the ten seconds that a client is given.
#[test]
fn slow_clients_are_cut_off_but_a_long_call_is_not() {
    let scratch = Scratch::with("large.bin", vec![0; 8 * MIB]);
    let server = Server::with_tokens(&scratch, "");
    let waiting = begin_wait(&server, "bo");
    let (silent, mut in_headers) = (server.connect(), server.connect());
    in_headers.write_all(b"GET /health HTTP/1.1\r\nhost: loc").unwrap();
    let in_body = server.post("{").with("content-length", 9).by("ada").begin();
    let idle = server.get("/health").without("connection").begin();
    let uri = format!("file://{}/large.bin", scratch.root.display());
    let not_reading = server.stateless("resources/read", &uri, json!({ "uri": uri }));
    let _not_reading = not_reading.by("ada").begin();

    assert!(Response::if_any(silent).is_none() && Response::if_any(in_headers).is_none());
    Response::on(in_body).rejected(408, "too_slow");
    Response::on(idle).is(200);
    eventually("all four are counted", || {
        server.metric(r#"rejected_total{cause="too_slow"}"#) == 4.
    });
    scratch.save("plan.md", "late\n");
    Response::on(waiting).answer().ok().says("late");
}

/// So that an unfinished body is not taken for a stalled one on a slow machine.
fn keep_sending(mut stream: &TcpStream) {
    _ = stream.write_all(b" ");
}

fn allow_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|it| it.max(maximum.unwrap_or(u64::MAX).min(10_000)));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
}
