//! Screens incoming messages, so that a call that cannot be taken is refused rather than dropped.
//!
//! The transport ignores a line that is too long, is nested too deeply or does not parse, and its
//! client would wait for ever. Here such a call's arguments are replaced by a marker, and the rest
//! goes through.

use engine::api::{Cancel, Refusal};
use engine::limits;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

/// The only argument of a call that was screened out. No real argument has this name.
const MARKER: &str = "\u{0}screened out";
/// The parser stops at 128 levels, counting those of the message around the arguments.
const DEEPEST: usize = 126;
/// Parsed, a value of two bytes takes some hundreds.
const MOST_VALUES: usize = 200_000;
const CHUNK_BYTES: usize = 64 * 1024;
/// What a message may have beside arguments that just fit.
const ENVELOPE_BYTES: usize = 64 * 1024;
pub const MESSAGE_BYTES: usize = limits::REQUEST_BYTES + ENVELOPE_BYTES;

/// The refusal for arguments that were screened out.
pub fn refusal(arguments: &serde_json::Value) -> Option<Refusal> {
    Some(match arguments.get(MARKER)?.as_str()? {
        "depth" => Refusal::too_large("The nesting of the request", DEEPEST, "levels"),
        "values" => Refusal::too_large("The request", MOST_VALUES, "JSON values"),
        "size" => Refusal::too_large("The request", limits::REQUEST_BYTES, "bytes"),
        cause => Refusal::argument(format!("The arguments are not valid JSON in UTF-8: {cause}.")),
    })
}

/// Cancels `closing` at the end of the input.
pub fn screened(
    mut input: impl AsyncRead + Unpin + Send + 'static,
    closing: Cancel,
) -> impl AsyncRead {
    let (mut sink, output) = tokio::io::duplex(CHUNK_BYTES);
    tokio::spawn(async move {
        let (mut chunk, mut line) = (vec![0; CHUNK_BYTES], Message::default());
        'input: while let Ok(length @ 1..) = input.read(&mut chunk).await {
            for piece in chunk[..length].split_inclusive(|byte| *byte == b'\n') {
                line.extend(piece);
                if piece.ends_with(b"\n")
                    && sink.write_all(&std::mem::take(&mut line).finish()).await.is_err()
                {
                    break 'input;
                }
            }
        }
        _ = sink.write_all(&line.finish()).await;
        closing.cancel();
    });
    output
}

/// One line of standard input, or one HTTP body, taken in pieces.
#[derive(Default)]
pub struct Message {
    kept: Vec<u8>,
    depth: usize,
    values: usize,
    values_outside_arguments: usize,
    in_string: bool,
    after_backslash: bool,
    /// Where the arguments start in `kept`, while we are inside them.
    arguments: Option<usize>,
    dropping: bool,
}

impl Message {
    /// The depth of a message's `params`.
    const PARAMS: usize = 2;

    pub fn extend(&mut self, mut bytes: &[u8]) {
        while let Some(&byte) = bytes.split_off_first() {
            let (was_dropping, was_inside) = (self.dropping, self.arguments);
            self.track(byte);
            if let Some(start) = self.arguments.filter(|_| !self.dropping) {
                if self.depth > DEEPEST {
                    self.screen_out(start, "depth");
                } else if self.values > MOST_VALUES {
                    self.screen_out(start, "values");
                } else if self.kept.len() - start >= limits::REQUEST_BYTES {
                    self.screen_out(start, "size");
                }
            }
            if !was_dropping && !self.dropping && self.kept.len() < MESSAGE_BYTES {
                self.kept.push(byte);
                if let Some(start) = was_inside.filter(|_| self.arguments.is_none()) {
                    self.check_syntax(start);
                }
            }
            if self.in_string && !self.after_backslash {
                self.take_plain_text(&mut bytes);
            }
        }
    }

    /// Most of a message is the inside of a string, which can be passed on in bulk.
    fn take_plain_text(&mut self, bytes: &mut &[u8]) {
        let length = memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len());
        let (text, rest) = bytes.split_at(length);
        if !self.dropping && self.kept.len() < MESSAGE_BYTES {
            self.kept.extend_from_slice(text);
        }
        *bytes = rest;
    }

    /// Hosts do send what is not Unicode: cutting a JavaScript string can leave half an emoji.
    fn check_syntax(&mut self, start: usize) {
        if let Err(error) = serde_json::from_slice::<serde_json::Value>(&self.kept[start..]) {
            self.replace_arguments(start, &error.to_string());
        }
    }

    fn track(&mut self, byte: u8) {
        match (self.in_string, byte) {
            (true, _) if self.after_backslash => self.after_backslash = false,
            (true, b'\\') => self.after_backslash = true,
            (_, b'"') => self.in_string = !self.in_string,
            (false, b'{' | b'[') => {
                if self.depth == Self::PARAMS && self.names_arguments() {
                    self.arguments = Some(self.kept.len());
                }
                self.depth += 1;
                self.count_value();
            }
            (false, b',') => self.count_value(),
            (false, b'}' | b']') => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == Self::PARAMS {
                    (self.arguments, self.dropping) = (None, false);
                }
            }
            _ => {}
        }
    }

    fn count_value(&mut self) {
        self.values += 1;
        self.values_outside_arguments += usize::from(self.arguments.is_none());
    }

    /// Whether it has too many values where no marker can stand in for them.
    pub fn has_bloated_envelope(&self) -> bool {
        self.values_outside_arguments > MOST_VALUES
    }

    fn names_arguments(&self) -> bool {
        let name = self.kept.trim_ascii_end().strip_suffix(b":");
        name.is_some_and(|name| name.trim_ascii_end().ends_with(b"\"arguments\""))
    }

    fn screen_out(&mut self, start: usize, limit: &str) {
        self.replace_arguments(start, limit);
        self.dropping = true;
    }

    fn replace_arguments(&mut self, start: usize, cause: &str) {
        self.kept.truncate(start);
        self.kept.extend(serde_json::json!({ MARKER: cause }).to_string().bytes());
    }

    pub fn finish(mut self) -> Vec<u8> {
        if !self.kept.is_empty() && !self.kept.ends_with(b"\n") {
            self.kept.push(b'\n');
        }
        self.kept
    }
}
