//! What a replacement inherits from the file that it replaces.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};

pub const MODE_BITS: u32 = 0o7777;
const SET_GROUP_ID: u32 = 0o2000;
/// The most that Linux allows, for the list of names and for one value.
const XATTR_BYTES: usize = 64 * 1024;

/// The mode must carry over. Owner and extended attributes do where this user may set them.
pub fn copy(from: &File, to: &File) -> io::Result<()> {
    let (old, new) = (from.metadata()?, to.metadata()?);
    if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
        _ = fchown(to, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(to, None, Some(old.gid())));
    }
    _ = copy_extended(from, to);
    #[cfg(target_os = "macos")]
    copy_access_list_and_flags(from, to);
    to.set_permissions(Permissions::from_mode(old.mode() & MODE_BITS))
}

/// A new file is made in the staging folder, so it would miss the group that its own folder gives.
pub fn inherit(folder: &File, to: &File, mode: Option<u32>) -> io::Result<()> {
    let folder = folder.metadata()?;
    if folder.mode() & SET_GROUP_ID != 0 {
        _ = fchown(to, None, Some(folder.gid()));
    }
    mode.map_or(Ok(()), |mode| to.set_permissions(Permissions::from_mode(mode)))
}

fn copy_extended(from: &File, to: &File) -> io::Result<()> {
    if flistxattr(from, &mut [0_u8; 0])? == 0 {
        return Ok(());
    }
    let (mut names, mut value) = (vec![0_u8; XATTR_BYTES], vec![0_u8; XATTR_BYTES]);
    let length = flistxattr(from, &mut names[..])?;
    for name in names[..length].split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
        if let Ok(length) = fgetxattr(from, name, &mut value[..]) {
            _ = fsetxattr(to, name, &value[..length], XattrFlags::empty());
        }
    }
    Ok(())
}

/// These are no extended attributes there.
#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "no maintained crate wraps these safely")]
fn copy_access_list_and_flags(from: &File, to: &File) {
    use std::os::fd::AsRawFd;
    use std::os::macos::fs::MetadataExt;

    // The others would keep the file from being renamed, or describe how the old bytes are stored.
    let flags = from.metadata().map_or(0, |it| it.st_flags() & (libc::UF_HIDDEN | libc::UF_NODUMP));
    // SAFETY: both descriptors are open while the files are borrowed, and the state may be null.
    unsafe {
        libc::fcopyfile(from.as_raw_fd(), to.as_raw_fd(), std::ptr::null_mut(), libc::COPYFILE_ACL);
        libc::fchflags(to.as_raw_fd(), flags);
    }
}
