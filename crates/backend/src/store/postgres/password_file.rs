//! libpq's password file: lines of `host:port:database:user:password`.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::{fs, mem};

use super::Address;

const FILE_BYTES: u64 = 1 << 20;
const FOR_OTHERS: u32 = 0o077;

/// It is read for each connection, so a password can change under a running agent. As in libpq,
/// a file that others can read is ignored.
pub fn password_for(address: &Address) -> Option<String> {
    let path = address.password_file.as_ref()?;
    fs::metadata(path)
        .ok()
        .filter(|it| it.is_file() && it.permissions().mode() & FOR_OTHERS == 0)?;
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(FILE_BYTES).read_to_end(&mut bytes).ok()?;
    let port = address.port.to_string();
    let text = String::from_utf8_lossy(&bytes);
    text.lines().filter(|line| !line.starts_with('#')).find_map(|line| {
        let fields = fields_of(line);
        let [host, for_port, database, user, password, ..] = &fields[..] else { return None };
        let fits = |field: &str, value: &str| field == "*" || field == value;
        let is_ours = (*host == address.host
            || (host == "*" && !address.is_projects_host)
            || (host == "localhost" && address.is_local_socket()))
            && fits(for_port, &port)
            && fits(database, &address.database)
            && fits(user, &address.user);
        is_ours.then(|| password.clone())
    })
}

/// What to tell a user whose server asks for a password, when there is none.
pub fn why_none(address: &Address) -> String {
    let mut why = format!("password missing{}", why_ignored(address));
    if address.is_projects_host {
        why += ". writefence.toml chose this host, so it gets only a password that is meant for \
                it. If you trust it, name it in a line of ~/.pgpass, where * will not do, or in \
                PGHOST beside PGPASSWORD";
    }
    why
}

pub fn why_untrusted(address: &Address) -> String {
    let Address { host, port, .. } = address;
    format!(
        "only writefence.toml names this host, and it would get your files{}. If you trust it, add \
         the line {}:{port}:*:*:PASSWORD to ~/.pgpass. The password may be empty",
        why_ignored(address),
        host.replace(':', r"\:")
    )
}

fn why_ignored(address: &Address) -> String {
    let Some(path) = &address.password_file else { return String::new() };
    match fs::metadata(path).map(|it| it.permissions().mode() & 0o777) {
        Ok(mode) if mode & FOR_OTHERS != 0 => {
            format!(". {} is ignored, since its mode is {mode:04o}, not 0600", path.display())
        }
        _ => String::new(),
    }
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
