//! Where the database is and how to log in: a URL, then the `PG*` variables, then the defaults.
//!
//! A mistyped URL can have its password in any part, so no error here repeats any of it.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use engine::api::{Refusal, Result};
use engine::variable;
use percent_encoding::percent_decode_str;
use tokio_postgres::config::ChannelBinding;

const SCHEMES: [&str; 2] = ["postgres://", "postgresql://"];
const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_WAIT: Duration = Duration::from_secs(5);
const LONGEST_CONNECT_SECONDS: u64 = 300;
const DEBIAN_SOCKETS: &str = "/var/run/postgresql";
const OTHER_SOCKETS: &str = "/tmp";

/// Each parameter of a URL, and the variable that stands in for it.
const PARAMETERS: [(&str, &str); 15] = [
    ("host", "PGHOST"),
    ("port", "PGPORT"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("dbname", "PGDATABASE"),
    ("passfile", "PGPASSFILE"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("application_name", "PGAPPNAME"),
    ("options", "PGOPTIONS"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
];
/// Each call has a deadline of its own, so these have nothing to add.
const KEEPALIVES: [&str; 4] =
    ["keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count"];

/// libpq's other variables that bear on security, each with the values that ask for nothing more.
const UNSUPPORTED: [(&str, &[&str]); 12] = [
    ("PGSERVICE", &[]),
    ("PGHOSTADDR", &[]),
    ("PGREQUIREAUTH", &[]),
    ("PGREQUIREPEER", &[]),
    ("PGSSLCRL", &[]),
    ("PGSSLCRLDIR", &[]),
    ("PGGSSENCMODE", &["disable", "prefer"]),
    ("PGSSLCERTMODE", &["allow"]),
    ("PGSSLNEGOTIATION", &["postgres"]),
    ("PGSSLSNI", &["1"]),
    ("PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
    ("PGSSLMAXPROTOCOLVERSION", &["TLSv1.3"]),
];

/// The words of these parameters, from lax to strict.
const STRICTNESS: [(&str, &[&str]); 2] = [
    ("sslmode", &["disable", "allow", "prefer", "require", "verify-ca", "verify-full"]),
    ("channel_binding", &["disable", "prefer", "require"]),
];
const SECRET_FILES: [&str; 3] = ["passfile", "sslcert", "sslkey"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SslMode {
    Disable,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

/// It has no `Debug`, because of the password.
#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    /// A name, an IP address, or the folder of a Unix socket.
    pub(super) host: String,
    /// A project's file chose the host, so it gets no password that is not meant for it by name.
    pub(super) is_projects_host: bool,
    /// So it did, and `PGHOST` does not agree.
    pub(super) is_stranger: bool,
    pub(super) port: u16,
    pub(super) user: String,
    pub(super) password: Option<String>,
    pub(super) password_file: Option<PathBuf>,
    pub database: String,
    pub(super) ssl_mode: SslMode,
    pub(super) root_certificates: Option<PathBuf>,
    /// A certificate and its key.
    pub(super) client_certificate: Option<(PathBuf, PathBuf)>,
    pub(super) channel_binding: ChannelBinding,
    pub(super) connect_wait: Duration,
    pub(super) application: String,
    pub(super) options: Option<String>,
}

/// As a file of root certificates, this word means those of the operating system.
pub const SYSTEM_ROOTS: &str = "system";

impl Address {
    /// `None` if `store` is no PostgreSQL URL.
    pub fn parse(store: &str) -> Option<Result<Self>> {
        Some(parts_of(after_scheme(store)?).and_then(|parts| Self::complete(parts, false)))
    }

    /// The same for a URL from `writefence.toml`, which a stranger may have written.
    pub fn parse_projects(store: &str) -> Option<Result<Self>> {
        Some(parts_of(after_scheme(store)?).and_then(|mut parts| {
            let names_host = parts.contains_key("host");
            if let Some(name) = SECRET_FILES.iter().find(|it| names_host && parts.contains_key(*it))
            {
                return Err(Refusal::argument(format!(
                    "A URL in writefence.toml that names a host cannot choose {name}. Set {}, or \
                     use the usual file in your home folder.",
                    variable_for(name)
                )));
            }
            keep_users_protection(&mut parts);
            Self::complete(parts, names_host)
        }))
    }

    /// Whether `store` is a URL that has a password in it, or may have.
    pub fn shows_password(store: &str) -> bool {
        let rest = store.split_once("://").map(|(_, rest)| rest);
        rest.is_some_and(|rest| parts_of(rest).map_or(true, |it| it.contains_key("password")))
    }

    fn complete(mut parts: Parts, is_projects_host: bool) -> Result<Self> {
        let is_stranger = is_projects_host && variable("PGHOST").as_ref() != parts.get("host");
        for (name, fallback) in PARAMETERS {
            if let Some(value) = variable(fallback).filter(|_| !is_stranger || name != "password") {
                parts.entry(name).or_insert(value);
            }
        }
        if variable("PGREQUIRESSL").is_some_and(|it| it.starts_with('1')) {
            parts.entry("sslmode").or_insert("require".into());
        }
        let get = |name: &str| parts.get(name).cloned();
        let file = |name: &str, at_home: &str| {
            let usual = || Some(Path::new(&variable("HOME")?).join(at_home));
            get(name).map(PathBuf::from).or_else(|| usual().filter(|it| it.exists()))
        };
        let sockets =
            || if Path::new(DEBIAN_SOCKETS).is_dir() { DEBIAN_SOCKETS } else { OTHER_SOCKETS };
        let host = get("host").unwrap_or_else(|| sockets().into());
        if host.contains(',') {
            return Err(wrong("host", "one host, not a list"));
        }
        // With one host there is nothing to choose, and a standby refuses the first write.
        if get("target_session_attrs")
            .is_some_and(|it| !["any", "read-write", "primary"].contains(&&*it))
        {
            return Err(wrong("target_session_attrs", "any, read-write or primary"));
        }
        let port = get("port").map_or(Ok(DEFAULT_PORT), |port| port.parse());
        let user = get("user").or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| wrong("user", "given"))?;
        let root_certificates = file("sslrootcert", ".postgresql/root.crt");
        let has_system_roots = root_certificates.as_deref() == Some(Path::new(SYSTEM_ROOTS));
        check_supported(root_certificates.is_some() && !host.starts_with('/'))?;
        let client_certificate = match file("sslcert", ".postgresql/postgresql.crt") {
            None => None,
            Some(certificate) => {
                let key = file("sslkey", ".postgresql/postgresql.key");
                Some((certificate, key.ok_or_else(|| wrong("sslkey", "given with sslcert"))?))
            }
        };
        let ssl_mode = match get("sslmode") {
            None if !is_this_machine(&host) => SslMode::VerifyFull,
            word => ssl_mode(word.as_deref(), has_system_roots)?,
        };
        Ok(Self {
            host,
            is_projects_host,
            is_stranger,
            port: port.map_err(|_| wrong("port", "a number up to 65535"))?,
            password: get("password"),
            password_file: file("passfile", ".pgpass"),
            database: get("dbname").unwrap_or_else(|| user.clone()),
            user,
            ssl_mode,
            root_certificates,
            client_certificate,
            channel_binding: match get("channel_binding").as_deref() {
                Some("disable") => ChannelBinding::Disable,
                Some("prefer") | None => ChannelBinding::Prefer,
                Some("require") => ChannelBinding::Require,
                Some(_) => return Err(wrong("channel_binding", "disable, prefer or require")),
            },
            connect_wait: match get("connect_timeout").map(|seconds| seconds.parse::<u64>()) {
                // To libpq 0 means for ever, and no call of ours may hang.
                None | Some(Ok(0)) => DEFAULT_CONNECT_WAIT,
                Some(Ok(seconds)) => Duration::from_secs(seconds.min(LONGEST_CONNECT_SECONDS)),
                Some(Err(_)) => return Err(wrong("connect_timeout", "a number of seconds")),
            },
            application: get("application_name")
                .unwrap_or_else(|| format!("writefence {}", std::process::id())),
            options: get("options"),
        })
    }

    pub(super) fn socket(&self) -> Option<PathBuf> {
        let path = || Path::new(&self.host).join(format!(".s.PGSQL.{}", self.port));
        self.host.starts_with('/').then(path)
    }

    /// Whether a password for `localhost` is meant for its socket.
    pub(super) fn is_local_socket(&self) -> bool {
        let is_usual = [DEBIAN_SOCKETS, OTHER_SOCKETS].contains(&self.host.as_str());
        self.socket().is_some() && (is_usual || !self.is_projects_host)
    }

    pub(super) fn is_remote(&self) -> bool {
        !is_this_machine(&self.host)
    }

    /// For messages.
    pub fn server(&self) -> String {
        format!("PostgreSQL at {} port {}", self.host, self.port)
    }
}

fn is_this_machine(host: &str) -> bool {
    host.starts_with('/')
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|it: IpAddr| it.to_canonical().is_loopback())
}

/// libpq reads the list of revoked certificates whenever it has roots to verify by.
fn check_supported(has_roots: bool) -> Result<()> {
    let asks_more = |(name, harmless): &&(&str, &[&str])| {
        variable(name).is_some_and(|value| !harmless.contains(&&*value))
    };
    let list = variable("HOME").map(|it| Path::new(&it).join(".postgresql/root.crl"));
    let list = list.filter(|it| has_roots && it.exists()).map(|it| it.display().to_string());
    match UNSUPPORTED.iter().find(asks_more).map(|(name, _)| (*name).into()).or(list) {
        None => Ok(()),
        Some(setting) => Err(Refusal::argument(format!(
            "writefence cannot honour {setting}, and does not connect without it. Remove it for \
             writefence, and give the server in the store's URL."
        ))),
    }
}

fn after_scheme(store: &str) -> Option<&str> {
    SCHEMES.iter().find_map(|scheme| store.strip_prefix(scheme))
}

/// Drops what would weaken the user's variables. An unknown word counts as strict, and so is named.
fn keep_users_protection(parts: &mut Parts) {
    for (name, words) in STRICTNESS {
        let rank = |word: &String| words.iter().position(|it| it == word).unwrap_or(words.len());
        if variable(variable_for(name)).as_ref().map(rank) > parts.get(name).map(rank) {
            parts.remove(name);
        }
    }
    if variable(variable_for("sslrootcert")).is_some() {
        parts.remove("sslrootcert");
    }
}

fn variable_for(name: &str) -> &'static str {
    PARAMETERS.iter().find(|(known, _)| *known == name).map_or("", |it| it.1)
}

fn ssl_mode(word: Option<&str>, has_system_roots: bool) -> Result<SslMode> {
    match word {
        Some("verify-full") => Ok(SslMode::VerifyFull),
        None if has_system_roots => Ok(SslMode::VerifyFull),
        // Anyone can get some certificate from a public authority.
        _ if has_system_roots => Err(wrong("sslmode", "verify-full with sslrootcert=system")),
        Some("disable") => Ok(SslMode::Disable),
        None | Some("prefer" | "allow") => Ok(SslMode::Prefer),
        Some("require") => Ok(SslMode::Require),
        Some("verify-ca") => Ok(SslMode::VerifyCa),
        Some(_) => Err(wrong("sslmode", "disable, prefer, require, verify-ca or verify-full")),
    }
}

type Parts = BTreeMap<&'static str, String>;

/// Takes apart `[user[:password]@][host][:port][/database][?name=value&...]`.
fn parts_of(url: &str) -> Result<Parts> {
    let (authority, rest) = url.split_at(url.find(['/', '?']).unwrap_or(url.len()));
    // A password with a bare / or ? would otherwise pass for a database's name.
    if rest.contains('@') {
        return Err(malformed());
    }
    let (login, server) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let (host, port) = match server.strip_prefix('[').and_then(|it| it.split_once(']')) {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => server.split_once(':').unwrap_or((server, "")),
    };
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let database = path.strip_prefix('/').unwrap_or(path);
    let mut given = vec![
        ("user", user),
        ("password", password),
        ("host", host),
        ("port", port),
        ("dbname", database),
    ];
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (name, value) = pair.split_once('=').ok_or_else(malformed)?;
        if KEEPALIVES.contains(&name) {
            continue;
        }
        let known = PARAMETERS.iter().find(|(known, _)| *known == name);
        given.push((known.ok_or_else(unknown_parameter)?.0, value));
    }
    let mut parts = Parts::new();
    for (name, value) in given.into_iter().filter(|(_, value)| !value.is_empty()) {
        // So would `password=...` after a wrong separator.
        let may_have_equals = name == "password" || name == "options";
        if (value.contains('=') && !may_have_equals) || value.contains("password=") {
            return Err(malformed());
        }
        let value = percent_decode_str(value).decode_utf8().map_err(|_| malformed())?;
        if value.contains('\0') {
            return Err(malformed());
        }
        parts.insert(name, value.into());
    }
    Ok(parts)
}

fn malformed() -> Refusal {
    Refusal::argument(
        "The store's URL is malformed. It is postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, \
         with any of @ / ? & = % in a part percent-encoded.",
    )
}

fn unknown_parameter() -> Refusal {
    let known = PARAMETERS.map(|(name, _)| name).join(", ");
    Refusal::argument(format!(
        "The store's URL has an unknown parameter. These are known: {known}."
    ))
}

fn wrong(name: &str, rule: &str) -> Refusal {
    let fallback = variable_for(name);
    Refusal::argument(format!("The store's {name} (in its URL, or {fallback}) must be {rule}."))
}
