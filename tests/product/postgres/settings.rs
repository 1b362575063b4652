//! URLs, `PG*` variables and passwords, and what `init` and `doctor` make of them.

use super::*;

/// All that says where the database is, but for the password.
fn by_variables(database: &Database) -> Scratch {
    let scratch = Scratch::with("plan.md", "one\n").on("postgres://");
    let scratch = scratch.given("PGHOST", "127.0.0.1").given("PGPORT", database.port);
    scratch.given("PGUSER", "writefence").given("PGDATABASE", "postgres")
}

#[test]
fn the_usual_variables_and_the_password_file_work_and_the_url_comes_first() {
    let database = Database::common();
    let scratch = by_variables(database);
    scratch.run("read plan.md").exits(1).says("password");
    scratch.given("PGPASSWORD", "wrong").run("read plan.md").exits(1).says("authentication failed");
    assert!(!scratch.has(".writefence/state/checkout"), "a failed login must not bind the root");
    scratch.given("PGPASSWORD", &database.password).run("read plan.md").exits(0);
    let overruled = scratch.given("PGPASSWORD", "wrong").given("PGUSER", "nobody");
    overruled.on(&database.url(database.port)).run("read plan.md").exits(0);

    let lines = format!("*:*:other:*:wrong\n127.0.0.1:*:*:writefence:{}\n", database.password);
    scratch.write("../.pgpass", lines);
    scratch.chmod("../.pgpass", 0o644);
    scratch.run("read plan.md").exits(1).says(".pgpass is ignored").says("0644");
    scratch.chmod("../.pgpass", 0o600);
    let _ada = scratch.given("PGAPPNAME", scratch.name()).agent("ada");
    let named =
        format!("SELECT pid FROM pg_stat_activity WHERE application_name = '{}'", scratch.name());
    assert!(!database.sql(&named).is_empty());
}

#[test]
fn a_plain_role_with_an_odd_password_needs_only_a_schema() {
    let database = Database::common();
    database.sql("CREATE ROLE plain LOGIN PASSWORD 'a@b/c:d%e ?'");
    let url =
        format!("postgres://plain:a%40b%2Fc%3Ad%25e%20%3F@127.0.0.1:{}/postgres", database.port);
    let scratch = Scratch::new().on(&url).given("PGOPTIONS", "-c search_path=plain");
    scratch.run("status").exits(1).says("schema");
    database.sql("CREATE SCHEMA AUTHORIZATION plain");
    let ada = scratch.agent("ada");
    ada.claim("plan.md").ok();
    scratch.run("edit plan.md --append one").exits(3).says("other_holder");
    ada.create("plan.md", "one\n").ok();
}

#[test]
fn wrong_settings_are_named() {
    let scratch = by_variables(Database::common());
    for (name, value, cause) in [
        ("PGPORT", "many", "PGPORT"),
        ("PGSSLMODE", "yes", "verify-full"),
        ("PGTARGETSESSIONATTRS", "standby", "read-write"),
        ("PGCONNECT_TIMEOUT", "soon", "seconds"),
        ("WRITEFENCE_STORE", "postgres://?colour=red", "unknown parameter"),
        ("WRITEFENCE_WORKSPACE", "", "needs a workspace name"),
        ("WRITEFENCE_WORKSPACE", "it's", "letters, digits"),
    ] {
        scratch.given(name, value).run("status").exits(2).says(cause);
    }
}

#[test]
fn the_password_is_in_no_answer_error_or_file() {
    let (database, scratch) = (Database::common(), Scratch::with("plan.md", "one\n"));
    let (closed, secret) = (Proxy::before(database), &database.password);
    closed.set_closed(true);
    let (url, server) = (database.url(database.port), format!("127.0.0.1:{}", database.port));
    let stores = [
        database.url(closed.port),
        url.replace(secret, &format!("{secret}x")),
        url.replace(secret, &format!("{secret}/x")),
        url.replace("postgres://", "postgress://"),
        format!("{url}?sslmode={secret}"),
        format!("{url}?{secret}=1"),
        format!("postgres://writefence@{server}/postgres;password={secret}"),
        format!("postgres://writefence@{server}/postgres?password={secret}"),
        url,
    ];
    let check = |said: String| assert!(!said.contains(secret), "{said}");
    for store in stores {
        let scratch = scratch.on(&store);
        for line in ["edit plan.md --append two", "status --json", "doctor", "status --help"] {
            check(format!("{:?}", scratch.run(line)));
        }
        check(format!("{:?}", scratch.run_args(&["init", "claude", "--store", &store])));
        check(format!("{:?}", scratch.run_args(&["status", "--workspace", &store])));
        let prompt = json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": scratch.root });
        check(format!("{:?}", scratch.pipe(prompt.to_string(), "hook claude")));
    }
    assert_eq!(scratch.text("plan.md"), "one\ntwo\ntwo\n");
    scratch.on(&database.url(database.port)).run("export all.wf").exits(0);
    Ran::of(&mut scratch.program("grep", &["-r", secret, ".."]), b"").exits(1);
}

#[test]
fn init_saves_the_store_and_doctor_checks_it_but_tries_nothing_in_it() {
    let (database, scratch) = (Database::common(), Scratch::new());
    let (url, workspace) = (database.socket_url(), scratch.name());
    scratch.write("writefence.toml", "# ours\nshared = [\"plan.md\"]\n");
    scratch.run(&format!("init claude --store {url}")).exits(2).says("workspace name");
    let init = format!("init claude --store {url} --workspace {workspace}");
    scratch.run(&init).exits(0).says("changed writefence.toml").says(".pgpass");
    scratch.run(&init).exits(0).says("Nothing to change");
    assert!(scratch.text("writefence.toml").starts_with("# ours\n"));

    let mut servers = scratch.json(".mcp.json");
    servers["mcpServers"]["writefence"]["args"] =
        json!(["mcp", "--store", url, "--workspace", workspace]);
    scratch.write(".mcp.json", servers.to_string());
    scratch.run("doctor").exits(0).says("no store yet").says("ok   claude server");
    let rows = format!("SELECT key FROM writefence_rows WHERE workspace = '{workspace}'");
    assert_eq!(database.sql(&rows), [""; 0]);

    scratch.run("edit plan.md --append one").exits(0);
    assert!(!database.sql(&rows).is_empty() && !scratch.has(".writefence/state/store.redb"));
    checkout(&scratch, "new", &url).run("doctor").exits(0).says("ok   versions");
}

#[test]
fn a_host_that_the_project_names_gets_only_a_password_that_is_meant_for_it() {
    let database = Database::common();
    let scratch = Scratch::new().given("WRITEFENCE_STORE", "");
    let url = format!("postgres://writefence@127.0.0.1:{}/postgres", database.port);
    let save = |query: &str| {
        let settings = format!("store = '{url}?{query}'\nworkspace = '{}'\n", scratch.name());
        scratch.write("writefence.toml", settings);
    };
    let refuses = |scratch: &Scratch| {
        scratch.run("status").exits(1).says("password missing").says("writefence.toml chose");
    };
    save("");
    let with_password = scratch.given("PGPASSWORD", &database.password);
    refuses(&with_password);
    refuses(&with_password.given("PGHOST", "localhost"));
    with_password.given("PGHOST", "127.0.0.1").run("status").exits(0);

    scratch.write("../.pgpass", format!("*:*:*:*:{}\n", database.password));
    scratch.chmod("../.pgpass", 0o600);
    refuses(&scratch);
    scratch.on(&url).run("status").exits(0);
    scratch.write("../.pgpass", format!("127.0.0.1:*:*:*:{}\n", database.password));
    save("sslmode=disable&channel_binding=disable");
    scratch.run("status").exits(0);
    scratch.given("PGSSLMODE", "require").run("status").exits(1).says("TLS");
    scratch.given("PGCHANNELBINDING", "require").run("status").exits(1).says("channel binding");
    save("sslmode=require");
    scratch.given("PGSSLMODE", "disable").run("status").exits(1).says("TLS");

    for name in ["passfile", "sslcert", "sslkey"] {
        save(&format!("{name}=other"));
        scratch.run("status").exits(2).says(&format!("cannot choose {name}"));
    }
    let init = format!("init claude --store {url}?passfile=other --workspace new");
    scratch.run(&init).exits(2).says("cannot choose passfile");
}

#[test]
fn another_machine_has_to_be_named_by_the_user_and_to_prove_itself() {
    let database = Database::common();
    // This address is no loopback by its looks, but leads there.
    let url = database.url(database.port).replace("127.0.0.1", "0.0.0.0");
    let scratch = Scratch::new().given("WRITEFENCE_STORE", "");
    scratch.on(&url).run("status").exits(1).says("TLS").says("sslmode=prefer");
    scratch.on(&url).given("PGSSLMODE", "prefer").run("status").exits(0);

    let settings = format!("store = '{url}?sslmode=prefer'\nworkspace = '{}'\n", scratch.name());
    scratch.write("writefence.toml", settings);
    scratch.write("../.pgpass", "*:*:*:*:any\n");
    scratch.chmod("../.pgpass", 0o600);
    scratch.run("edit plan.md --append one").exits(1).says("only writefence.toml names");
    scratch.given("PGHOST", "0.0.0.0").run("status").exits(0);
    scratch.write("../.pgpass", "0.0.0.0:*:*:*:\n");
    scratch.run("edit plan.md --append one").exits(0);
}

#[test]
fn status_and_doctor_name_a_mistyped_workspace_and_do_not_join_it() {
    let scratch = Scratch::new().on(&Database::common().socket_url());
    scratch.run("status --workspace shpo").exits(0).says("\"shpo\"").says("no agent has used");
    scratch.run("doctor --workspace shpo").exits(1).says("\"shpo\"");
    scratch.run("edit plan.md --append one").exits(0);
    assert!(!scratch.run("status").exits(0).says(scratch.name()).out.contains("no agent"));
}

#[test]
fn a_read_only_session_is_refused_before_any_write() {
    let scratch = Scratch::new().on(&Database::common().socket_url());
    scratch.run("edit plan.md --append one").exits(0);
    let read_only = scratch.given("PGOPTIONS", "-c default_transaction_read_only=on");
    read_only.run("edit plan.md --append two").says("busy").says("read-only");
    assert_eq!(plan_in(&scratch), "one\n");
}
