//! Moving a workspace into the database and back, and keeping workspaces apart.

use super::*;

#[test]
fn export_and_import_move_a_workspace_there_and_back() {
    let here = Scratch::with("writefence.toml", SETTINGS).given("WRITEFENCE_STORE", ".");
    let there = here.on(&Database::common().socket_url());
    let large: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(6 << 20).collect();
    here.pipe(&large, "commit large.bin").exits(0);
    here.run("edit plan.md --append one --agent ada").exits(0);
    here.run("edit own.txt --append own --agent ada").exits(0);
    here.run("claim plan.md --agent ada").exits(0);
    let history = |root: &Scratch| root.run("history --json").exits(0).json();
    let before = history(&here);

    there.run("status").exits(2).says("uses its own store").says("export and import");
    here.run("export ../out.wf").exits(0);
    there.run("import ../out.wf").exits(0);
    assert_eq!(history(&there), before);
    here.run("status").exits(2).says("PostgreSQL");
    there.run("import ../out.wf").exits(2).says("already has a history").says("DELETE FROM");
    let other = checkout(&here, "other", &Database::common().socket_url());
    other.run("edit plan.md --append two --agent bo").exits(3).says("other_holder");
    there.run("release --agent ada").exits(0);
    other.run("edit plan.md --append two --agent bo").exits(0);
    there.run("edit own.txt --append more").exits(0).says("version 2");
    there.run("doctor").exits(0);

    let before = history(&there);
    there.run("export ../back.wf").exits(0);
    here.run("import ../back.wf").exits(0);
    assert_eq!(history(&here), before);
    assert_eq!(plan_in(&here), "one\ntwo\n");
    here.run("edit own.txt --append last").exits(0).says("version 3");
    assert!(here.run("read large.bin --version 1 --raw").exits(0).bytes == large);
    here.run("doctor").exits(0);
}

#[test]
fn workspaces_in_one_database_share_nothing() {
    let url = Database::common().socket_url();
    let [one, two] = [(); 2].map(|()| checkout(&Scratch::new(), "root", &url));
    let [first, second] = [&one, &two].map(|root| root.agent("ada"));
    first.claim("plan.md").ok();
    first.create("plan.md", "one\n").ok();
    second.read("plan.md").has("exists", false);
    second.status().has("me", "ada").has("claims", json!([]));
    one.run("status --workspace other").exits(2).says(one.name());
}

#[test]
fn processes_that_meet_an_empty_database_at_once_make_one_table() {
    let (database, scratch) = (Database::common(), Scratch::new());
    database.sql("CREATE DATABASE fresh");
    let url = format!("{}&dbname=fresh", database.socket_url());
    let roots = ["a", "b", "c", "d"].map(|name| checkout(&scratch, name, &url));
    at_once(&roots, |index, root| root.run(&format!("edit plan.md --append {index}")).exits(0));
    assert_eq!(plan_in(&roots[0]).lines().count(), roots.len());
}

#[test]
fn a_table_of_a_newer_layout_is_refused() {
    let database = Database::common();
    database.sql(
        "CREATE SCHEMA newer; CREATE TABLE newer.writefence_rows AS
         SELECT ''::bytea AS workspace, 'layout'::bytea AS key, '2'::bytea AS value",
    );
    let scratch = Scratch::new().on(&database.socket_url());
    scratch.given("PGOPTIONS", "-c search_path=newer").run("status").exits(1).says("newer");
}

#[test]
fn a_root_refuses_a_second_table_under_the_same_names() {
    let database = Database::common();
    database.sql("CREATE SCHEMA second");
    let first = Scratch::new().on(&database.socket_url());
    let second = first.given("PGOPTIONS", "-c search_path=second");
    first.run("edit plan.md --append one --agent ada").exits(0);
    first.run("claim plan.md --agent ada").exits(0);
    second.run("edit plan.md --append two --agent bo").exits(2).says("another table");
    assert_eq!(plan_in(&first), "one\n");

    first.run("export ../all.wf").exits(0);
    database.sql("DROP TABLE second.writefence_rows");
    second.run("import ../all.wf").exits(0);
    second.run("edit plan.md --append two --agent ada").exits(0).says("version 2");
    first.run("status").exits(2).says("another table").says("remove .writefence");
    std::fs::remove_dir_all(first.path(".writefence")).unwrap();
    first.run("status").exits(0);
}
