//! This run of this machine's kernel.

use std::sync::LazyLock;

use protocol::Span;
use rustix::time::{ClockId, clock_gettime};

/// It differs between machines, and after each restart. Containers have that of their host.
pub fn boot_id() -> Option<u64> {
    static ID: LazyLock<Option<u64>> = LazyLock::new(|| Some(engine::store::digest(&read_id()?)));
    *ID
}

#[cfg(target_os = "linux")]
fn read_id() -> Option<Vec<u8>> {
    std::fs::read("/proc/sys/kernel/random/boot_id").ok()
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "rustix has no sysctl")]
fn read_id() -> Option<Vec<u8>> {
    let mut id = [0_u8; 64];
    let (name, mut length) = (c"kern.bootsessionuuid".as_ptr(), id.len());
    // SAFETY: `length` is the size of `id`, and no new value is given.
    let status = unsafe {
        libc::sysctlbyname(name, id.as_mut_ptr().cast(), &mut length, std::ptr::null_mut(), 0)
    };
    (status == 0).then(|| id.into())
}

/// Nobody can set it, and it counts the time asleep.
pub fn uptime() -> Span {
    #[cfg(target_os = "linux")]
    let time = clock_gettime(ClockId::Boottime);
    #[cfg(not(target_os = "linux"))]
    let time = clock_gettime(ClockId::Monotonic);
    Span((time.tv_sec * 1000 + time.tv_nsec / 1_000_000).cast_unsigned())
}
