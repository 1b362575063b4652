//! Bodies of old versions: zstd frames, each alone or against one earlier body.

use zstd::zstd_safe::{CCtx, CParameter, DCtx, compress_bound};

const LEVEL: i32 = 1;
/// Beyond this, the fast matcher no longer reaches back into the earlier body.
const LONG_RANGE_BYTES: usize = 64 * 1024;
/// Spans two files of the largest size.
const LONG_WINDOW_LOG: u32 = 25;

pub fn pack(bytes: &[u8], against: &[u8]) -> Option<Vec<u8>> {
    let mut context = CCtx::try_create()?;
    context.set_parameter(CParameter::CompressionLevel(LEVEL)).ok()?;
    if against.len() > LONG_RANGE_BYTES {
        context.set_parameter(CParameter::WindowLog(LONG_WINDOW_LOG)).ok()?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(true)).ok()?;
    }
    let mut packed = Vec::with_capacity(compress_bound(bytes.len()));
    context.compress_with_prefix(&mut packed, bytes, against).ok()?;
    Some(packed)
}

pub fn unpack(packed: &[u8], against: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut context = DCtx::try_create()?;
    context.ref_prefix(against).ok()?;
    let mut bytes = Vec::with_capacity(size.min(crate::limits::FILE_BYTES * 2));
    context.decompress(&mut bytes, packed).ok()?;
    Some(bytes)
}
