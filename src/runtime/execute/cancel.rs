//! Stopping executions from outside, at once or at a deadline.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Instant;

use crate::types::{Error, ErrorKind, Result};

/// Stops the executions that were given it. Clones are the same token.
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<State>);

#[derive(Debug, Default)]
struct State {
    is_cancelled: AtomicBool,
    has_expired: AtomicBool,
    /// Dropping it ends the thread that waits for the deadline.
    _timer: Option<mpsc::Sender<()>>,
}

impl CancelToken {
    /// A token that cancels itself at `deadline`, with an error of kind `DeadlineExceeded`. A thread
    /// sleeps until then, or until the token is dropped.
    pub fn with_deadline(deadline: Instant) -> Result<Self> {
        let (timer, dropped) = mpsc::channel();
        let token = Self(Arc::new(State { _timer: Some(timer), ..State::default() }));
        let state = Arc::downgrade(&token.0);
        thread::Builder::new().name("hloom-deadline".into()).spawn(move || {
            _ = dropped.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            if let Some(token) = state.upgrade().map(Self).filter(|token| !token.is_cancelled()) {
                token.0.has_expired.store(true, SeqCst);
                token.cancel();
            }
        })?;
        Ok(token)
    }

    /// Makes each execution end, at its next loop trip or launch, with an error of kind `Cancelled`.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, SeqCst);
    }

    /// Whether [`Self::cancel`] was called, or the deadline has passed.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(SeqCst)
    }

    pub(crate) fn flag(&self) -> &AtomicBool {
        &self.0.is_cancelled
    }

    /// The error of an execution that this token has stopped.
    pub(crate) fn error(&self) -> Error {
        match self.0.has_expired.load(SeqCst) {
            true => Error::new(ErrorKind::DeadlineExceeded, "the execution passed its deadline"),
            false => Error::new(ErrorKind::Cancelled, "the execution was cancelled"),
        }
    }
}
