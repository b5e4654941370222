//! Stops a running statement, on request or when its time is up.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll, Waker},
};

use deadpan_types::{Result, error};
use futures_lite::FutureExt;
use parking_lot::Mutex;

use crate::Sleep;

/// Stops its session's running statement with 57014. Does nothing if none is running.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Signal>);

#[derive(Default)]
struct Signal {
    requested: AtomicBool,
    waker: Mutex<Option<Waker>>,
}

impl Canceller {
    pub fn cancel(&self) {
        self.0.requested.store(true, SeqCst);
        if let Some(waker) = self.0.waker.lock().take() {
            waker.wake();
        }
    }

    /// Forgets a request that came between statements.
    pub(super) fn reset(&self) {
        self.0.requested.store(false, SeqCst);
    }

    /// Polls the work, unless the statement must stop.
    pub(super) fn poll<T>(
        &self,
        timeout: &mut Option<Sleep>,
        cx: &mut Context,
        work: impl FnOnce(&mut Context) -> Poll<Result<T>>,
    ) -> Poll<Result<T>> {
        let stop =
            |cause| Poll::Ready(Err(error!(QUERY_CANCELED, "canceling statement due to {cause}")));
        if timeout.take_if(|timeout| timeout.poll(cx).is_ready()).is_some() {
            return stop("statement timeout");
        }
        if !self.0.requested.load(SeqCst) {
            if let Poll::Ready(result) = work(cx) {
                return Poll::Ready(result);
            }
            *self.0.waker.lock() = Some(cx.waker().clone());
        }
        if self.0.requested.swap(false, SeqCst) { stop("user request") } else { Poll::Pending }
    }
}
