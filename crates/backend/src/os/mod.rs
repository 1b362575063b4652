//! What the layers above need of the operating system.

mod ancestors;
mod boot;
mod files;
mod signals;

pub use ancestors::{Process, ancestors};
pub use boot::{boot_id, uptime};
pub use files::{fill_with_secret, is_executable, new_file_permissions, path_from_bytes};
pub use files::{is_unsupported, sync};
pub use signals::{allow_open_files, catch_signals, exit_code, kill_group, spawn_group};
pub use signals::{stop_signal, supervise};

/// What hosts run a hook's command with.
pub const SHELL: &str = "/bin/sh";

pub fn user_id() -> u32 {
    rustix::process::geteuid().as_raw()
}
