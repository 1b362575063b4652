//! A client that sends lines itself: to count bytes, and to send what rmcp's client would not.

use std::io::Write;
use std::process::Command;
use std::sync::mpsc::Receiver;

use serde_json::{Value, json};

use super::{Answer, PATIENCE, Process};

pub struct Wire {
    process: Process,
    lines: Receiver<String>,
    last_id: u64,
    bytes: usize,
}

impl Wire {
    /// Sends nothing yet.
    pub fn open(command: &mut Command) -> Self {
        let mut process = Process::start(command);
        Self { lines: process.lines(), process, last_id: 0, bytes: 0 }
    }

    pub fn initialized(command: &mut Command) -> Self {
        let mut wire = Self::open(command);
        let client = json!({ "name": "test", "version": "1" });
        let hello =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        wire.request("initialize", hello);
        wire.notify("notifications/initialized", json!({}));
        wire.take_bytes();
        wire
    }

    pub fn send_line(&mut self, line: impl AsRef<[u8]>) {
        let line = [line.as_ref(), b"\n"].concat();
        self.bytes += line.len();
        self.input().write_all(&line).unwrap();
    }

    /// For a line that is too long to build in memory.
    pub fn input(&mut self) -> &mut impl Write {
        self.process.0.stdin.as_mut().unwrap()
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_line(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    /// Returns the request's id, without waiting for its answer.
    pub fn send(&mut self, method: &str, params: impl std::fmt::Display) -> u64 {
        self.last_id += 1;
        let id = self.last_id;
        self.send_line(format!(
            r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#
        ));
        id
    }

    pub fn send_call(&mut self, tool: &str, arguments: impl std::fmt::Display) -> u64 {
        self.send("tools/call", format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#))
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let line = self.lines.recv_timeout(PATIENCE).expect("no answer came");
        self.bytes += line.len() + 1;
        serde_json::from_str(&line).unwrap()
    }

    /// Skips other messages.
    #[track_caller]
    pub fn reply_to(&mut self, id: u64) -> Value {
        loop {
            let message = self.receive();
            if message["id"] == id {
                return message;
            }
        }
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply_to(id)
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: impl std::fmt::Display) -> Answer {
        let id = self.send_call(tool, arguments);
        Answer::of(&self.reply_to(id)["result"])
    }

    /// The bytes sent and received since it was last asked.
    pub fn take_bytes(&mut self) -> usize {
        std::mem::take(&mut self.bytes)
    }

    /// Closes the server's input, and returns its exit status.
    pub fn hang_up(mut self) -> Option<i32> {
        drop(self.process.0.stdin.take());
        self.process.status()
    }
}
