//! The file of bearer tokens. No message repeats a word of it, since any word may be a token.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use engine::api::{Refusal, Result};
use engine::{Identity, limits};

use crate::calls::team;
use crate::http::bearer::{Digest, digest};

const SHORTEST: usize = 32;
const LONGEST: usize = 512;
const MOST_TOKENS: usize = 1000;
const FILE_BYTES: usize = 1 << 20;

pub struct Token {
    pub name: String,
    pub identity: Identity,
    pub digest: Digest,
    line: usize,
}

pub fn load(file: &Path, root: &Path) -> Result<Vec<Token>> {
    let unfit = |fault: &str| Refusal::argument(format!("The token file {fault}."));
    if file.canonicalize().is_ok_and(|file| file.starts_with(root)) {
        return Err(unfit("is in the workspace, where every agent could read it"));
    }
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Refusal::io("read the token file", error))?;
    if bytes.len() > FILE_BYTES {
        return Err(unfit(&format!("is larger than {FILE_BYTES} bytes")));
    }
    let (text, mut tokens) = (String::from_utf8_lossy(&bytes), Vec::new());
    for (line, text) in (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim)) {
        if !text.is_empty() && !text.starts_with('#') {
            let token = parse(line, text, &tokens);
            tokens.push(token.map_err(|fault| unfit(&format!("has, on line {line}, {fault}")))?);
        }
    }
    if tokens.is_empty() { Err(unfit("names no agent")) } else { Ok(tokens) }
}

fn parse(line: usize, text: &str, earlier: &[Token]) -> Result<Token, String> {
    let [name, token] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        return Err("something other than a name and a token".into());
    };
    if !(SHORTEST..=LONGEST).contains(&token.len()) {
        return Err(format!("a token that is not {SHORTEST} to {LONGEST} characters long"));
    }
    if !token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._~+/=".contains(&byte)) {
        return Err("a token with more than letters, digits and - . _ ~ + / =".into());
    }
    let identity = Identity::remote(name).ok().filter(|_| !team::speaks_for_user(name));
    let identity = identity.ok_or_else(|| {
        let most = limits::NAME_CHARS;
        format!("a name that is reserved, or is not up to {most} letters, digits and - _ . : @ / +")
    })?;
    let digest = digest(token);
    if let Some(twin) = earlier.iter().find(|it| it.name == name || it.digest == digest) {
        let what = if twin.name == name { "name" } else { "token" };
        return Err(format!("the {what} of line {} again", twin.line));
    }
    if earlier.len() >= MOST_TOKENS {
        return Err(format!("one token more than the {MOST_TOKENS} allowed"));
    }
    Ok(Token { name: name.into(), identity, digest, line })
}
