//! TLS, with certificates that the test makes.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use super::*;

/// Restarts the server with the certificate `name`, and `rule` as its only way in over TCP.
fn serve(database: &Database, scratch: &Scratch, name: &str, rule: &str) {
    let (data, owner) = (database.folder.join("data"), database.folder.metadata().unwrap().uid());
    let (certificate, key) = (format!("{name}.crt"), format!("{name}.key"));
    for (from, to) in [(&*certificate, "server.crt"), (&key, "server.key"), ("ca.crt", "ca.crt")] {
        fs::copy(scratch.path(from), data.join(to)).unwrap();
        chown(data.join(to), Some(owner), None).unwrap();
    }
    fs::write(data.join("postgresql.auto.conf"), "ssl = on\nssl_ca_file = 'ca.crt'\n").unwrap();
    fs::write(data.join("pg_hba.conf"), format!("hostssl all all all {rule}\n")).unwrap();
    database.crash();
    database.recover();
}

#[test]
fn each_sslmode_means_what_it_does_to_libpq() {
    let (database, scratch) = (Database::start(), Scratch::new());
    let url = database.url(database.port);
    let write = |url: &str, query: &str| {
        scratch.on(&format!("{url}?{query}")).run("edit plan.md --append line")
    };
    for (name, signer) in
        [("ca", None), ("own", None), ("db", Some("ca")), ("writefence", Some("ca"))]
    {
        scratch.certify(name, signer);
    }
    write(&url, "sslmode=prefer").exits(0);
    write(&url, "sslmode=require").exits(1).says("TLS");

    serve(&database, &scratch, "db", "scram-sha-256");
    write(&url, "sslmode=disable").exits(1).says("no encryption");
    for query in ["", "sslmode=require", "sslmode=require&channel_binding=require"] {
        write(&url, query).exits(0);
    }
    write(&url, "sslmode=verify-full&sslrootcert=ca.crt").exits(0);
    for query in ["verify-full", "verify-full&sslrootcert=own.crt", "require&sslrootcert=own.crt"] {
        write(&url, &format!("sslmode={query}")).exits(1).says("UnknownIssuer");
    }
    write(&url, "sslmode=verify-full&sslrootcert=absent.crt").exits(1).says("absent.crt");
    let by_name = url.replace("127.0.0.1", "localhost");
    write(&by_name, "sslmode=verify-ca&sslrootcert=ca.crt").exits(0);
    let strict = scratch.given("PGSSLMODE", "verify-full").given("PGSSLROOTCERT", "ca.crt");
    strict.on(&url).run("status").exits(0);
    strict.on(&by_name).run("status").exits(1).says("not valid for name");

    serve(&database, &scratch, "own", "cert");
    let login = "sslcert=writefence.crt&sslkey=writefence.key&sslmode=verify-full";
    write(&url, "sslmode=require").exits(1).says("client certificate");
    write(&url, &format!("{login}&sslrootcert=ca.crt")).exits(1).says("TLS failed");
    write(&url, &format!("{login}&sslrootcert=own.crt")).exits(0);

    fs::write(database.folder.join("data/pg_hba.conf"), "hostnossl all all all trust\n").unwrap();
    database.crash();
    database.recover();
    write(&url, "sslmode=require").exits(1).says("pg_hba.conf");
    write(&url, "sslmode=prefer&target_session_attrs=read-write&keepalives=1").exits(0);
    assert_eq!(scratch.text("plan.md"), "line\n".repeat(8));
}
