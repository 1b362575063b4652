//! What a model is told of the `swg` toolset.

use crate::mcp::schema::Effect::{ChangesFiles, Coordinates, ReadsOnly};
use crate::mcp::schema::Kind::{Flag, Integer, IntegerOrNull, Text, Texts};
use crate::mcp::schema::{Param, Tool, optional, required};

pub const INSTRUCTIONS: &str = "\
Other agents and people change the files of this workspace while you work. Read a shared file \
with swg_read before you replace it with swg_write or swg_write_cas. If a write is refused as \
stale, call swg_reacquire, redo your change on the text that it returns, and write that. Never \
resend your old text.";

const PATH: Param = required("path", Text, "");
const VERSION: Param = required("expected_version", Integer, "from swg_read");
const OVERWRITE: Param = optional("overwrite", Flag, "only when a refusal says so");

pub const ALL: &[Tool] = &[
    Tool {
        name: "swg_read",
        effect: ReadsOnly,
        about: "Use before changing a shared file. Gives its text, version and owner_generation.",
        params: &[&[PATH]],
    },
    Tool {
        name: "swg_write",
        effect: ChangesFiles,
        about: "Use to create a file, or to replace one that has not changed since you read it.",
        params: &[&[PATH, required("content", Text, ""), OVERWRITE]],
    },
    Tool {
        name: "swg_reacquire",
        effect: Coordinates,
        about: "Use after a stale_view refusal: gives the current text to redo your change on.",
        params: &[&[PATH]],
    },
    Tool {
        name: "swg_write_cas",
        effect: ChangesFiles,
        about: "Use to replace a file only if it is still at a version. Version 0 creates it.",
        params: &[&[PATH, VERSION, required("new_content", Text, ""), OVERWRITE]],
    },
    Tool {
        name: "swg_gate",
        effect: ReadsOnly,
        about: "Use just before a deploy, mail or other outside effect: checks that what you read \
                still holds.",
        params: &[&[
            PATH,
            VERSION,
            required("expected_generation", IntegerOrNull, "from swg_read"),
        ]],
    },
    Tool {
        name: "swg_status",
        effect: ReadsOnly,
        about: "Use to see your agent id, and each known file's version and hand-off.",
        params: &[],
    },
    Tool {
        name: "swg_transfer",
        effect: Coordinates,
        about: "Use to hand files that you have read to another agent. Do not write them after.",
        params: &[&[
            required("paths", Texts, ""),
            required("successor", Text, "its session_agent_id"),
        ]],
    },
    Tool {
        name: "swg_accept",
        effect: Coordinates,
        about: "Use to take a file that was handed to you.",
        params: &[&[PATH]],
    },
    Tool {
        name: "swg_decline",
        effect: Coordinates,
        about: "Use to send back a file that was handed to you.",
        params: &[&[PATH]],
    },
    Tool {
        name: "swg_withdraw",
        effect: Coordinates,
        about: "Use to take back a file that you handed over.",
        params: &[&[PATH]],
    },
];
