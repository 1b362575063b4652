//! Who is at the other end of a connection over loopback, where all users of a machine can knock.

use std::fs;
use std::net::SocketAddr;

const TABLES: [&str; 2] = ["/proc/net/tcp", "/proc/net/tcp6"];
/// The kernel lists sockets a page at a time, and can skip one while others come and go.
const MOST_LOOKS: usize = 5;

/// Root counts too, since it can read the files anyway. Only Linux tells.
pub async fn is_ours(local: SocketAddr, peer: SocketAddr) -> bool {
    let look = move || {
        let tables = TABLES.iter().cycle().take(MOST_LOOKS * TABLES.len());
        tables.map(|table| owners(table, local, peer)).find(|it| !it.is_empty())
    };
    let are_ours =
        |users: Vec<u32>| users.iter().all(|it| [0, backend::os::user_id()].contains(it));
    !cfg!(target_os = "linux")
        || tokio::task::spawn_blocking(look).await.ok().flatten().is_some_and(are_ours)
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
