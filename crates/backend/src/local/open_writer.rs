//! Whether some program has a file open for writing.

use std::fs::File;

/// The kernel refuses a read lease on a file that is open for writing. Only the file's owner may
/// ask, and some file systems have no leases; then the answer is no.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "no maintained crate wraps file leases")]
pub fn is_open_for_writing(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    let control = |command: libc::c_int, argument: libc::c_int| {
        // SAFETY: the descriptor is open while `file` is borrowed, and these commands take an
        // integer and touch no memory.
        unsafe { libc::fcntl(file.as_raw_fd(), command, argument) == 0 }
    };
    // A writer that arrives during the lease raises a signal. The default, SIGIO, would kill us.
    if !control(F_SETSIG, libc::SIGURG) {
        return false;
    }
    if control(libc::F_SETLEASE, libc::F_RDLCK) {
        control(libc::F_SETLEASE, libc::F_UNLCK);
        return false;
    }
    // Network file systems refuse every lease with this same error.
    std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
        && !super::file_systems::is_remote(file)
}

#[cfg(not(target_os = "linux"))]
pub fn is_open_for_writing(_: &File) -> bool {
    false
}
