//! Who is at the other end of a connection over loopback, where all users of a machine can knock.

use std::fs;
use std::net::SocketAddr;
use std::process::Command;

use backend::os::user_id;

const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// It comes with macOS.
const LSOF: &str = "/usr/sbin/lsof";
/// The kernel lists sockets a page at a time, and can skip one while others come and go.
const MOST_LOOKS: usize = 5;

pub async fn is_ours(local: SocketAddr, peer: SocketAddr) -> bool {
    let look = if cfg!(target_os = "linux") { is_in_proc } else { is_listed_by_lsof };
    tokio::task::spawn_blocking(move || look(local, peer)).await.unwrap_or(false)
}

/// Root counts too, since it can read the files anyway.
fn is_in_proc(local: SocketAddr, peer: SocketAddr) -> bool {
    let tables = TABLES.iter().cycle().take(MOST_LOOKS * TABLES.len());
    let users = tables.map(|table| owners(table, local, peer)).find(|it| !it.is_empty());
    users.is_some_and(|users| users.iter().all(|it| [0, user_id()].contains(it)))
}

/// Our own end is listed too, the other way round.
fn is_listed_by_lsof(local: SocketAddr, peer: SocketAddr) -> bool {
    let choice = [format!("-u{}", user_id()), format!("-iTCP:{}", peer.port())];
    let (from, to) = (format!(":{}->", peer.port()), format!(":{}", local.port()));
    Command::new(LSOF).args(["-bnPw", "-Fn", "-a"]).args(choice).output().is_ok_and(|listed| {
        let sockets = String::from_utf8_lossy(&listed.stdout);
        sockets.lines().any(|it| it.contains(&from) && it.ends_with(&to))
    })
}

/// Of the open sockets from the peer's port to ours. One that was closed has no inode, and no owner.
fn owners(table: &str, local: SocketAddr, peer: SocketAddr) -> Vec<u32> {
    let [from, to] = [peer, local].map(|it| format!(":{:04X}", it.port()));
    let owner = |row: &str| match row.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [_, source, target, _, _, _, _, user, _, inode, ..]
            if source.ends_with(&from) && target.ends_with(&to) && inode != "0" =>
        {
            user.parse().ok()
        }
        _ => None,
    };
    let rows = fs::read_to_string(table).unwrap_or_default();
    rows.lines().filter(|row| row.contains(&from)).filter_map(owner).collect()
}
