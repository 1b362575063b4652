//! A private PostgreSQL server. `scripts/scratch-postgres` removes it when this process lets go of
//! it, however that comes about.

use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use tokio::net::UnixStream;
use tokio_postgres::{Config, NoTls, SimpleQueryMessage};

use super::{PATIENCE, Process, Ran, block_on, eventually};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/scratch-postgres");

/// Sessions with [`Database::MOVED_CLOCK`] find this function before the server's own.
const CLOCKS: &str = "CREATE TABLE clocks (name text PRIMARY KEY, seconds int8);
    CREATE FUNCTION clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$
      SELECT pg_catalog.clock_timestamp() + seconds * interval '1 s' FROM clocks
      WHERE name = current_setting('test.clock') $$";

pub struct Database {
    pub folder: PathBuf,
    pub port: u16,
    pub password: String,
    keeper: Process,
}

impl Database {
    /// For `PGOPTIONS`, before the name of a row of `clocks`.
    #[cfg(target_os = "linux")]
    pub const MOVED_CLOCK: &str = "-c search_path=public,pg_catalog -c test.clock=";

    pub fn start() -> Self {
        Self::with_settings(&[])
    }

    fn with_settings(settings: &[&str]) -> Self {
        let hold = r#"echo "$SCRATCH_POSTGRES $PGPORT $PGPASSWORD"; cat"#;
        let mut command = Command::new(SCRIPT);
        let mut keeper = Process::start(command.arg("run").args(settings).args(["sh", "-c", hold]));
        let line = keeper.lines().recv_timeout(PATIENCE);
        let line = line.expect("no PostgreSQL server: run `scripts/scratch-postgres install`");
        let [folder, port, password] = line.split(' ').collect::<Vec<_>>().try_into().unwrap();
        Self {
            folder: folder.into(),
            port: port.parse().unwrap(),
            password: password.into(),
            keeper,
        }
    }

    /// For all tests that leave the server itself alone.
    pub fn common() -> &'static Self {
        static COMMON: LazyLock<Database> = LazyLock::new(|| {
            let database = Database::with_settings(&["-c", "fsync=off"]);
            database.sql(CLOCKS);
            database
        });
        &COMMON
    }

    /// With `TEST_STORE=postgres`, every scratch workspace is in this database.
    pub fn under_test() -> Option<&'static Self> {
        let store = std::env::var("TEST_STORE").ok()?;
        assert!(["redb", "postgres"].contains(&store.as_str()), "TEST_STORE is redb or postgres");
        (store == "postgres").then(Self::common)
    }

    pub fn socket_url(&self) -> String {
        let (folder, port) = (self.folder.display(), self.port);
        format!("postgres://writefence@/postgres?host={folder}&port={port}")
    }

    /// Through `port`, which is its own or a proxy's.
    pub fn url(&self, port: u16) -> String {
        format!("postgres://writefence:{}@127.0.0.1:{port}/postgres", self.password)
    }

    pub fn crash(&self) {
        self.control("crash");
    }

    pub fn recover(&self) {
        self.control("start");
    }

    pub fn control(&self, verb: &str) {
        Ran::of(Command::new(SCRIPT).arg(verb).arg(&self.folder), b"").exits(0);
    }

    /// PgBouncer, on the socket with this number. It ends with its input.
    pub fn pool(&self, mode: &str, port: u16) -> Process {
        let mut command = Command::new(SCRIPT);
        let pool =
            Process::start(command.arg("pool").arg(&self.folder).args([mode, &port.to_string()]));
        eventually("the pooler listens", || self.socket(port).exists());
        pool
    }

    pub fn socket(&self, port: u16) -> PathBuf {
        self.folder.join(format!(".s.PGSQL.{port}"))
    }

    /// The first field of each row.
    #[track_caller]
    pub fn sql(&self, commands: &str) -> Vec<String> {
        let answer = block_on(async {
            let socket = self.socket(self.port);
            let (socket, mut config) = (UnixStream::connect(socket).await.unwrap(), Config::new());
            config.user("writefence").dbname("postgres");
            let (client, connection) = config.connect_raw(socket, NoTls).await.unwrap();
            tokio::spawn(connection);
            client.simple_query(commands).await
        });
        let first_field = |message| match message {
            SimpleQueryMessage::Row(row) => Some(row.get(0).unwrap_or_default().to_owned()),
            _ => None,
        };
        answer.unwrap().into_iter().filter_map(first_field).collect()
    }

    /// A file lock ends with its process, but a session only a moment later.
    pub fn notices_end_of(&self, process: u32) {
        let sessions = format!(
            "SELECT pid FROM pg_stat_activity WHERE application_name = 'writefence {process}'"
        );
        eventually("its sessions have ended", || self.sql(&sessions).is_empty());
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // This closes the keeper's input first.
        _ = self.keeper.0.wait();
    }
}
