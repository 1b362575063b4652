//! Bodies of old versions: zstd frames, each alone or against one earlier body.

use std::cell::RefCell;

use zstd::zstd_safe::{CCtx, CParameter, DCtx, compress_bound};

const LEVEL: i32 = 1;
/// Beyond this, the fast matcher no longer reaches back into the earlier body.
const LONG_RANGE_BYTES: usize = 64 * 1024;
/// Spans two files of the largest size.
const LONG_WINDOW_LOG: u32 = 25;

thread_local! {
    /// Setting up a context costs more than packing a small file does.
    static SMALL_FILES: RefCell<CCtx<'static>> = RefCell::new(CCtx::create());
}

pub fn pack(bytes: &[u8], against: &[u8]) -> Option<Vec<u8>> {
    let pack_in = |context: &mut CCtx<'_>| {
        context.set_parameter(CParameter::CompressionLevel(LEVEL)).ok()?;
        let mut packed = Vec::with_capacity(compress_bound(bytes.len()));
        context.compress_with_prefix(&mut packed, bytes, against).ok()?;
        Some(packed)
    };
    if bytes.len().max(against.len()) <= LONG_RANGE_BYTES {
        return SMALL_FILES.with_borrow_mut(pack_in);
    }
    let mut context = CCtx::try_create()?;
    if !against.is_empty() {
        context.set_parameter(CParameter::WindowLog(LONG_WINDOW_LOG)).ok()?;
        context.set_parameter(CParameter::EnableLongDistanceMatching(true)).ok()?;
    }
    pack_in(&mut context)
}

pub fn unpack(packed: &[u8], against: &[u8], size: usize) -> Option<Vec<u8>> {
    let mut context = DCtx::try_create()?;
    context.ref_prefix(against).ok()?;
    let mut bytes = Vec::with_capacity(size.min(crate::limits::FILE_BYTES * 2));
    context.decompress(&mut bytes, packed).ok()?;
    Some(bytes)
}
