//! Reads bodies within limits on their size, their time and their sum.

use std::sync::Arc;

use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::bounds::{BODY_WAIT, CLIENT_WAIT};
use super::rejection::{BODY_TOO_LARGE, MALFORMED, Rejection, SERVER_BUSY, TOO_SLOW};

pub struct Bodies {
    most_bytes: usize,
    budget: Arc<Semaphore>,
}

impl Bodies {
    pub fn new(bytes_each: usize, bytes_together: usize) -> Self {
        Self { most_bytes: bytes_each, budget: Semaphore::new(bytes_together).into() }
    }

    /// Passes on each piece as it comes. The bytes count towards the sum until the permit is dropped.
    pub async fn read(
        &self,
        mut body: Incoming,
        mut take: impl FnMut(&[u8]),
    ) -> Result<OwnedSemaphorePermit, Rejection> {
        if body.size_hint().lower() > self.most_bytes as u64 {
            return Err(BODY_TOO_LARGE);
        }
        let (mut share, deadline) = (self.share(0)?, Instant::now() + BODY_WAIT);
        loop {
            let next = timeout_at(deadline.min(Instant::now() + CLIENT_WAIT), body.frame());
            let Some(frame) = next.await.or(Err(TOO_SLOW))? else { return Ok(share) };
            let Ok(piece) = frame.or(Err(MALFORMED))?.into_data() else { continue };
            if share.num_permits() + piece.len() > self.most_bytes {
                return Err(BODY_TOO_LARGE);
            }
            share.merge(self.share(piece.len())?);
            take(&piece);
        }
    }

    fn share(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Rejection> {
        let bytes = u32::try_from(bytes).or(Err(BODY_TOO_LARGE))?;
        self.budget.clone().try_acquire_many_owned(bytes).or(Err(SERVER_BUSY))
    }
}
