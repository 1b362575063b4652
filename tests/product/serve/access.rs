//! Tokens, `Host` and `Origin`.

use super::*;

fn write(server: &Server) -> Request {
    server.call("commit", json!({ "path": "new.md", "content": "text\n" }))
}

#[test]
fn without_tokens_it_does_not_start_where_others_could_reach_it() {
    let scratch = Scratch::new();
    for options in ["0.0.0.0:0", "[::]:0", "127.0.0.1:0 --allow-host fence.example"] {
        scratch.run(&format!("serve --listen {options}")).exits(2).says("needs --tokens");
    }
}

#[test]
fn bad_options_and_a_port_in_use_are_named() {
    let scratch = Scratch::new();
    let serve = |options: &str| scratch.run(&format!("serve --listen 127.0.0.1:0 {options}"));
    serve("--agent ada").exits(2).says("--tokens");
    serve("--allow-host http://fence.example").exits(2).says("expected a name");
    serve("--allow-origin app.example").exits(2).says("expected an origin");
    serve("--tokens ../missing").exits(1).says("token file");
    let first = Server::start(&scratch, "");
    let taken = format!("Cannot listen on {}", first.address);
    scratch.run(&format!("serve --listen {}", first.address)).exits(1).says(&taken);
}

#[test]
fn a_bad_token_file_is_refused_by_line_and_never_quoted() {
    let (scratch, secret) = (Scratch::new(), token("secret"));
    let serve = |file: &str| scratch.run(&format!("serve --listen 127.0.0.1:0 --tokens {file}"));
    for (text, fault) in [
        ("# nobody\n".into(), "names no agent"),
        (secret.clone(), "line 1, something other than a name and a token"),
        (format!("{secret} ada"), "line 1, a token that is not 32 to 512"),
        (format!("ada \"{secret}\""), "line 1, a token with more than"),
        (format!("human {secret}"), "line 1, a name that is reserved"),
        (format!("ada {secret}\r\nbo {secret}"), "line 2, the token of line 1 again"),
        (format!("ada {secret}\n\nada {secret}2"), "line 3, the name of line 1 again"),
    ] {
        scratch.write("../tokens", text);
        assert!(!serve("../tokens").exits(2).says(fault).err.contains("secret"));
    }
    scratch.write("tokens", format!("ada {secret}"));
    serve("tokens").exits(2).says("is in the workspace");
}

#[test]
fn only_a_whole_token_of_this_server_gets_in() {
    let scratch = Scratch::new();
    let (server, adas) = (Server::with_tokens(&scratch, ""), token("ada"));
    let shown = |value: String| write(&server).with("authorization", value);
    for request in [
        write(&server),
        write(&server).by("eve"),
        write(&server).by("ada").also("authorization", format!("Bearer {}", token("bo"))),
        shown(format!("Bearer {}", &adas[..adas.len() - 1])),
        shown(format!("Basic {adas}")),
        shown("Bearer".into()),
        server.get("/metrics"),
        // The client is still sending when the answer is ready.
        server.post(" ".repeat(10 << 20)),
    ] {
        let response = request.send().rejected(401, "token");
        assert_eq!(response.header("www-authenticate"), Some("Bearer"));
    }
    assert!(!scratch.has("new.md"));
    shown(format!("bearer {adas}")).send().answer().ok();
}

#[test]
fn a_session_does_not_exist_for_another_token() {
    let server = Server::with_tokens(&Scratch::new(), "");
    let session = server.initialize().by("ada").send().session();
    let status = || server.in_session(&session, "tools/call", json!({ "name": "status" }));
    let bare = |method| server.request(method, "/mcp").with("mcp-session-id", &session);
    for request in [status(), bare("GET"), bare("DELETE")] {
        request.send().rejected(401, "token");
        request.by("bo").send().rejected(404, "unknown_session");
    }
    status().by("ada").send().answer().has("me", "ada");
    bare("DELETE").by("ada").send().is(204);
    status().by("ada").send().rejected(404, "unknown_session");
}

#[test]
fn a_foreign_host_is_refused_on_every_route() {
    let scratch = Scratch::new();
    let options = "--allow-host Fence.example --allow-host one.example:8443";
    let server = Server::with_tokens(&scratch, options);
    let foreign = ["other.example", "localhost.other.example", "one.example", "a@localhost", ""];
    for host in foreign {
        for request in [write(&server), server.get("/health"), server.get("/metrics")] {
            request.by("ada").with("host", host).send().rejected(403, "host");
        }
    }
    write(&server).by("ada").without("host").send().rejected(403, "host");
    write(&server).by("ada").also("host", "other.example").send().rejected(403, "host");
    assert!(!scratch.has("new.md"));
    for host in ["localhost:9", "[::1]:9", "fence.example", "fence.example:1", "one.example:8443"] {
        server.get("/health").with("host", host).send().is(200);
    }
}

#[test]
fn a_page_may_call_only_from_an_allowed_origin() {
    let scratch = Scratch::new();
    let server = Server::with_tokens(&scratch, "--allow-origin https://App.example:443/");
    for origin in ["https://other.example", "http://app.example", "http://127.0.0.1:9", "null"] {
        for request in [write(&server).by("ada"), server.request("OPTIONS", "/mcp")] {
            let response = request.with("origin", origin).send().rejected(403, "origin");
            assert_eq!(response.header("access-control-allow-origin"), None);
        }
    }
    assert!(!scratch.has("new.md"));

    server.get("/health").with("origin", format!("http://{}", server.address)).send().is(200);
    let asks = server.request("OPTIONS", "/mcp");
    for (request, status) in [(asks, 204), (write(&server), 401), (write(&server).by("ada"), 200)] {
        let response = request.with("origin", "https://app.example").send().is(status);
        assert_eq!(response.header("access-control-allow-origin"), Some("https://app.example"));
    }
    assert_eq!(scratch.text("new.md"), "text\n");
}

#[test]
fn a_token_gets_no_ignored_file_unless_it_is_shared_and_writes_no_settings() {
    let scratch = Scratch::with(".gitignore", ".env\nplan.md\nvendor/\n");
    scratch.git("init -q").exits(0);
    scratch.git("init -q vendor/lib").exits(0);
    scratch.git("config core.ignoreCase true").exits(0);
    scratch.write("writefence.toml", "shared = [\"plan.md\"]\n");
    scratch.run("edit .env --append KEY=hunter2").exits(0);
    std::os::unix::fs::symlink(".env", scratch.path("link")).unwrap();
    let server = Server::with_tokens(&scratch, "--tools files,swg");
    let ada = server.agent("ada", Lifecycle::Initialize);
    assert!(!ada.call("history", json!({})).ok().text.contains(".env"));
    assert!(!ada.call("swg_status", json!({})).ok().text.contains(".env"));
    for path in [".env", "link", "vendor/lib/key", "sub/.ENV"] {
        ada.read(path).refused("not_allowed");
        ada.call("read", json!({ "path": path, "version": 1 })).refused("not_allowed");
        ada.call("swg_read", json!({ "path": path })).says("ignore rules");
    }
    for path in [".env.prod", "keys/id_rsa", "KEY.PEM"] {
        scratch.write(path, "hunter2\n");
        ada.read(path).refused("not_allowed").says("named like");
    }
    for path in ["writefence.toml", "sub/writefence.toml", ".gitignore", ".claude/settings.json"] {
        ada.add(path, json!({ "append": "" })).refused("not_allowed");
    }
    ada.create("plan.md", "shared\n").ok();
    let lax = Server::with_tokens(&scratch, "--allow-ignored");
    assert_eq!(lax.agent("bo", Lifecycle::Initialize).read(".env").body(), "KEY=hunter2\n");
}

#[test]
fn no_cursor_names_a_hidden_file() {
    let scratch = Scratch::with(".gitignore", "hidden*\n");
    let paths = Vec::from_iter((0..250).map(|n| format!("hidden{n}")).chain(["plan.md".into()]));
    paths.iter().for_each(|path| scratch.write(path, "one\n"));
    scratch.run(&format!("read {}", paths.join(" "))).exits(0);
    let server = Server::with_tokens(&scratch, "");
    let ada = server.agent("ada", Lifecycle::Initialize);
    let page = block_on(ada.client.list_resources(None)).unwrap();
    assert_eq!((page.resources.len(), page.next_cursor), (1, None));
}

#[test]
fn without_tokens_no_other_user_gets_in() {
    let (scratch, stranger) = (Scratch::new(), Scratch::unprivileged());
    let server = Server::start(&scratch, "");
    let url = server.events("listening")[0]["url"].as_str().unwrap().replace("/mcp", "/metrics");
    let fetch = |who: &Scratch| Ran::of(&mut who.program("curl", &["-s", &url]), b"").exits(0);
    fetch(&scratch).says("writefence_");
    // Only root can be another user.
    fetch(&stranger).says(if rustix::process::geteuid().is_root() {
        "other_user"
    } else {
        "writefence_"
    });
}

#[test]
fn tokens_leave_loopback_only_under_tls() {
    let scratch = Scratch::new();
    scratch.at("keys").write("none", "");
    scratch.at("keys").certify("own", None);
    let server =
        Server::with_tokens(&scratch, "--tls-cert ../keys/own.crt --tls-key ../keys/own.key");
    assert!(server.log().contains("https://"));
    let get = |scheme: &str| {
        let (url, header) = (
            format!("{scheme}://{}/metrics", server.address),
            format!("Authorization: Bearer {}", token("ada")),
        );
        Ran::of(
            &mut scratch
                .program("curl", &["-sf", "--cacert", "../keys/own.crt", "-H", &header, &url]),
            b"",
        )
    };
    get("https").exits(0).says("writefence_requests_in_flight");
    assert_eq!(get("http").out, "");
    let serve =
        |options: &str| scratch.run(&format!("serve --tokens ../tokens {options}")).exits(2);
    serve("--listen 0.0.0.0:0").says("in the clear").says("--behind-proxy");
    serve("--tls-cert ../keys/own.crt --tls-key ../keys/none").says("unencrypted key");
}
