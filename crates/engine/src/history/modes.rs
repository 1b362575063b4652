//! Who made a file executable. Of a mode, git keeps only that.

use protocol::{Action, Agent, Key, Time};
use serde::{Deserialize, Serialize};

use super::amend;
use crate::{Attempt, Txn};

/// Of one version. The oldest go first.
const MOST_CHMODS: usize = 16;
const OWNER_EXECUTES: u32 = 0o100;
const ALL_EXECUTE: u32 = 0o111;
const ALL_READ: u32 = 0o444;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chmod {
    pub mode: u32,
    pub author: Agent,
    pub at: Time,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_undo: bool,
}

pub fn is_executable(mode: u32) -> bool {
    mode & OWNER_EXECUTES != 0
}

/// As git sets it: whoever may read may execute.
pub fn with_executable(mode: u32, is_on: bool) -> u32 {
    if is_on { mode | (mode & ALL_READ) >> 2 } else { mode & !ALL_EXECUTE }
}

/// Notes it with the file's newest version. Its author may take over one that was an outside edit.
pub fn record_chmod(txn: &mut Txn<'_>, key: &Key, chmod: Chmod) -> Attempt<()> {
    let is_on = is_executable(chmod.mode);
    let event = txn.protocol_mut().log(Action::Chmod, &chmod.author, key);
    event.note = Some(if is_on { "+x" } else { "-x" }.into());
    amend(txn, key, txn.state().artifact(key).version, |it| {
        it.chmods.pop_if(|last| is_executable(last.mode) == is_on);
        if it.chmods.is_empty() {
            it.mode = it.mode.map(|mode| match is_executable(mode) == is_on {
                true => with_executable(mode, !is_on),
                false => mode,
            });
        } else if it.chmods.len() == MOST_CHMODS {
            it.mode = Some(it.chmods.remove(0).mode);
        }
        it.chmods.push(chmod);
    })
}
