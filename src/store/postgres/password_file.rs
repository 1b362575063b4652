//! libpq's password file: lines of `host:port:database:user:password`.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::{fs, mem};

use super::Address;

const FILE_BYTES: u64 = 1 << 20;

/// It is read for each connection, so a password can change under a running agent. As in libpq,
/// a file that others can read is ignored.
pub fn password_for(address: &Address) -> Option<String> {
    let path = address.password_file.as_ref()?;
    fs::metadata(path).ok().filter(|it| it.is_file() && it.permissions().mode() & 0o077 == 0)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let port = address.port.to_string();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let fields = fields_of(line);
        let [host, for_port, database, user, password, ..] = &fields[..] else { return None };
        let fits = |field: &str, value: &str| field == "*" || field == value;
        let is_ours = (fits(host, &address.host)
            || (host == "localhost" && address.socket().is_some()))
            && fits(for_port, &port)
            && fits(database, &address.database)
            && fits(user, &address.user);
        is_ours.then(|| password.clone())
    })
}

fn fields_of(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut characters) = (Vec::new(), String::new(), line.chars());
    while let Some(character) = characters.next() {
        match character {
            ':' => fields.push(mem::take(&mut field)),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            other => field.push(other),
        }
    }
    fields.push(field);
    fields
}
