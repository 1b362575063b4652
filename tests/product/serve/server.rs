//! A `writefence serve` process on a free port, with its log.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rustix::process::{Pid, kill_process};
use tokio::net::{TcpStream, UnixListener};

use super::*;

pub struct Server {
    pub address: SocketAddr,
    scratch: Scratch,
    process: Process,
    log: Arc<Mutex<Vec<String>>>,
    reader: Option<JoinHandle<()>>,
}

pub fn token(name: &str) -> String {
    format!("{name}-0123456789abcdef0123456789abcdef")
}

impl Server {
    /// With tokens for ada, bo, cy, di and ed.
    pub fn with_tokens(scratch: &Scratch, options: &str) -> Self {
        let lines = ["ada", "bo", "cy", "di", "ed"].map(|name| format!("{name} {}\n", token(name)));
        scratch.write("../tokens", format!("# The team\n\n{}", lines.concat()));
        Self::start(scratch, &format!("--tokens ../tokens {options}"))
    }

    pub fn start(scratch: &Scratch, options: &str) -> Self {
        let line = format!("serve --listen 127.0.0.1:0 --structured {options}");
        let mut command = scratch.command(&line.split_whitespace().collect::<Vec<_>>());
        let mut process = Process::start(command.stderr(Stdio::piped()));
        let (stderr, log) = (process.0.stderr.take().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let lines = log.clone();
        let reader = thread::spawn(move || {
            BufReader::new(stderr).lines().for_each(|it| lines.lock().unwrap().push(it.unwrap()));
        });
        eventually("the server listens", || !log.lock().unwrap().is_empty());
        let address = parsed(&log.lock().unwrap()[0])["address"].as_str().unwrap().parse().unwrap();
        Self { address, scratch: scratch.clone(), process, log, reader: Some(reader) }
    }

    /// rmcp's client, with the token of `name`.
    pub fn agent(&self, name: &str, lifecycle: Lifecycle) -> Agent {
        self.client(self.config().auth_header(token(name)), lifecycle)
    }

    pub fn visitor(&self, lifecycle: Lifecycle) -> Agent {
        self.client(self.config(), lifecycle)
    }

    fn config(&self) -> StreamableHttpClientTransportConfig {
        StreamableHttpClientTransportConfig::with_uri(format!("http://{}/mcp", self.address))
    }

    /// rmcp's client for TCP would add dozens of crates, so its client for Unix sockets is relayed.
    fn client(&self, config: StreamableHttpClientTransportConfig, lifecycle: Lifecycle) -> Agent {
        let socket = self.scratch.outside.join(format!("relay-{:x}", fastrand::u32(..)));
        let transport = || {
            tokio::spawn(relay(UnixListener::bind(&socket).unwrap(), self.address));
            let socket = socket.to_str().unwrap();
            StreamableHttpClientTransport::from_unix_socket_with_config(socket, config)
        };
        Agent::over(transport, lifecycle)
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().join("\n")
    }

    pub fn events(&self, event: &str) -> Vec<Value> {
        self.log().lines().map(parsed).filter(|line| line["event"] == event).collect()
    }

    /// 0 for a sample that is not there yet.
    pub fn metric(&self, sample: &str) -> f64 {
        let text = self.get("/metrics").by("ada").send().is(200).body;
        let value =
            text.lines().find_map(|line| line.strip_prefix(&format!("writefence_{sample} ")));
        value.map_or(0., |value| value.parse().unwrap())
    }

    #[track_caller]
    pub fn await_in_flight(&self, requests: u32) {
        let what = format!("{requests} requests are in flight");
        eventually(&what, || self.metric("requests_in_flight") == f64::from(requests));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }

    /// Its exit status. The log is then whole.
    pub fn ended(&mut self) -> Option<i32> {
        let status = self.process.status();
        self.reader.take().unwrap().join().unwrap();
        status
    }
}

#[track_caller]
fn parsed(line: &str) -> Value {
    serde_json::from_str(line).unwrap_or_else(|_| panic!("this is no JSON: {line}"))
}

async fn relay(listener: UnixListener, server: SocketAddr) {
    while let Ok((mut near, _)) = listener.accept().await {
        tokio::spawn(async move {
            let mut far = TcpStream::connect(server).await?;
            tokio::io::copy_bidirectional(&mut near, &mut far).await
        });
    }
}
