//! Stops a running statement, on request or when its time is up.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll},
};

use deadpan_types::{Error, Result, error};
use futures_lite::FutureExt;
use futures_util::task::AtomicWaker;

use crate::Sleep;

/// Stops its session's running statement with 57014. Does nothing if none is running.
#[derive(Clone, Default)]
pub struct Canceller(Arc<Signal>);

#[derive(Default)]
struct Signal {
    requested: AtomicBool,
    on_request: AtomicWaker,
    terminated: AtomicBool,
    on_termination: AtomicWaker,
}

impl Canceller {
    pub fn cancel(&self) {
        self.0.requested.store(true, SeqCst);
        self.0.on_request.wake();
    }

    pub(crate) fn terminate(&self) {
        self.0.terminated.store(true, SeqCst);
        self.0.on_termination.wake();
    }

    /// Resolves once another session has asked for this one to end. Send the error, and drop it.
    pub async fn terminated(&self) -> Error {
        poll_fn(|cx| {
            self.0.on_termination.register(cx.waker());
            if self.0.terminated.load(SeqCst) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        error!(ADMIN_SHUTDOWN, "terminating connection due to administrator command")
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
            self.0.on_request.register(cx.waker());
        }
        if self.0.requested.swap(false, SeqCst) { stop("user request") } else { Poll::Pending }
    }
}
