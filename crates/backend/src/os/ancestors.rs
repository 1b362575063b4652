//! The processes above this one. Most hosts pass no id to servers and shells, but are their parent.

use std::cell::LazyCell;
use std::fs;
use std::process::Command;

const MOST_ANCESTORS: usize = 16;
const SHELLS: [&str; 6] = ["sh", "bash", "dash", "zsh", "fish", "pwsh"];

pub struct Process {
    /// Has the start time too, since process ids are used again.
    pub key: String,
    pub is_shell: bool,
    parent: u32,
}

impl Process {
    fn new(id: u32, parent: &str, start: &str, program: &str) -> Option<Self> {
        let is_shell = program.rsplit(['/', '-']).next().is_some_and(|it| SHELLS.contains(&it));
        Some(Self { key: format!("process {id} {start}"), is_shell, parent: parent.parse().ok()? })
    }

    fn in_proc(id: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
        let (name, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
        let field = |index: usize| fields.split_whitespace().nth(index);
        Self::new(id, field(1)?, field(19)?, name)
    }

    fn in_list(id: u32, list: &str) -> Option<Self> {
        let mut rows = list.lines().map(|row| row.split_whitespace().collect::<Vec<_>>());
        let row = rows.find(|row| row.first() == Some(&id.to_string().as_str()))?;
        Self::new(id, row.get(1)?, &row.get(2..7)?.join(" "), row.last()?)
    }
}

/// For systems without `/proc`.
fn list_processes() -> String {
    let mut ps = Command::new("ps");
    ps.args("-A -o pid= -o ppid= -o lstart= -o comm=".split(' '));
    let list = ps.envs([("LC_ALL", "C"), ("TZ", "UTC")]).output();
    list.map(|it| String::from_utf8_lossy(&it.stdout).into()).unwrap_or_default()
}

/// Nearest first.
pub fn ancestors() -> impl Iterator<Item = Process> {
    let (list, mut next) = (LazyCell::new(list_processes), std::os::unix::process::parent_id());
    let processes = std::iter::from_fn(move || {
        let process = match cfg!(target_os = "linux") {
            true => Process::in_proc(next),
            false => Process::in_list(next, &list),
        };
        process.inspect(|process| next = process.parent)
    });
    processes.take(MOST_ANCESTORS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_processes_gives_each_its_parent_and_start() {
        let list = "  41     1 Wed Dec  2 07:04:49 2026 /opt/My Apps/node\n \
                    410    41 Wed Dec  2 07:05:00 2026 -zsh\n";
        let [host, shell] = [41, 410].map(|id| Process::in_list(id, list).unwrap());
        assert_eq!((&*host.key, host.is_shell), ("process 41 Wed Dec 2 07:04:49 2026", false));
        assert_eq!((shell.parent, shell.is_shell), (41, true));
        assert!(Process::in_list(4, list).is_none());
    }
}
