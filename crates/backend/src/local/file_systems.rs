//! What a folder's file system can be trusted with.

use std::fs;
use std::path::Path;
use std::time::Duration;

use engine::{Fault, FaultKind};
use rustix::fs::Access;
use rustix::io::Errno;

use super::StateFolder;
use crate::os;

/// Names the machine that last wrote a store on a file system that machines can share.
const TENANT: &str = "machine";
/// Longer than a network file system caches what it knows of a file.
const TENANCY: Duration = Duration::from_secs(120);

/// Whether another kernel may serve or use it. Its locks may then hold on this machine alone, and
/// an exchange of two files may lose one.
#[cfg(target_os = "linux")]
pub fn is_remote(file: impl std::os::fd::AsFd) -> bool {
    const NFS: u32 = 0x6969;
    const SMB: [u32; 2] = [0xfe53_4d42, 0xff53_4d42];
    const PLAN_9: u32 = 0x0102_1997;
    /// With virtiofs and sshfs.
    const FUSE: u32 = 0x6573_5546;
    const DOCKER_DESKTOP: u32 = 0x6a65_6a63;
    const VIRTUALBOX: u32 = 0x786f_4256;
    let kinds = [NFS, SMB[0], SMB[1], PLAN_9, FUSE, DOCKER_DESKTOP, VIRTUALBOX];
    rustix::fs::fstatfs(file).is_ok_and(|it| kinds.contains(&(it.f_type as u32)))
}

#[cfg(not(target_os = "linux"))]
pub fn is_remote(file: impl std::os::fd::AsFd) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|it| it.f_flags & libc::MNT_LOCAL as u32 == 0)
}

/// Of the nearest folder that exists.
pub fn is_read_only(folder: &Path) -> bool {
    let mut answers = folder.ancestors().map(|it| rustix::fs::access(it, Access::WRITE_OK));
    answers.find(|it| *it != Err(Errno::NOENT)).is_some_and(|it| it.is_err())
}

/// `name` is that of something in `folder`, in lower case.
pub fn ignores_case(folder: &Path, name: &str) -> bool {
    folder.join(name.to_uppercase()).exists()
}

pub fn unfit(root: &Path, why: &str) -> Fault {
    let detail = format!(
        "{} cannot hold a store, because {why}. Keep the store on a local disk, with \
         `store = \"/some/folder\"` in writefence.toml, or in PostgreSQL.",
        root.display()
    );
    Fault::new(FaultKind::Io, detail)
}

/// Lets one machine at a time write a store that several can reach. It needs this machine's lock.
pub fn take_tenancy(folder: &StateFolder, is_remote: bool) -> Result<(), Fault> {
    let (file, me) = (folder.join(TENANT), format!("{:016x}\n", os::boot_id().unwrap_or(0)));
    let tenant = fs::read_to_string(&file).ok();
    let age = || {
        file.metadata()
            .and_then(|it| it.modified())
            .ok()
            .map(|it| it.elapsed().unwrap_or_else(|ahead| ahead.duration()))
    };
    match tenant {
        None if !is_remote => Ok(()),
        Some(tenant) if tenant != me && age().is_some_and(|it| it < TENANCY) => {
            let why = "another machine has written it in the last two minutes, and their locks do not exclude each other";
            Err(unfit(folder.root(), why))
        }
        _ => fs::write(file, me)
            .map_err(|error| Fault::io("note which machine has the store", error)),
    }
}
