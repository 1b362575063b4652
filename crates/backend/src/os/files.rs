//! Names and modes of files.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

const SCRIPT_MODE: u32 = 0o777;

/// Both before the umask.
const FILE_MODE: u32 = 0o666;

const EXECUTE_BITS: u32 = 0o111;

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & EXECUTE_BITS != 0)
}

/// Before the umask.
pub fn new_file_permissions(is_script: bool) -> Permissions {
    Permissions::from_mode(if is_script { SCRIPT_MODE } else { FILE_MODE })
}

/// As git prints a name with `-z`.
pub fn path_from_bytes(name: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(name))
}

pub fn fill_with_secret(bytes: &mut [u8]) -> io::Result<()> {
    File::open("/dev/urandom")?.read_exact(bytes)
}

/// On macOS, `sync_all` asks the drive to flush. SMB refuses that, and takes a plain `fsync`.
pub fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if is_unsupported(&error) => Ok(rustix::fs::fsync(file)?),
        synced => synced,
    }
}

pub fn is_unsupported(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::ENOTSUP)
}
