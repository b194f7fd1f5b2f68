//! A queue of arrays between a program and threads of the host.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use crate::runtime::CancelToken;
use crate::runtime::sync::lock;
use crate::types::{Error, ErrorKind, HostArray, Result};

/// An unbounded queue of arrays, for infeed, outfeed or a channel. Clones are the same queue.
#[derive(Clone, Debug, Default)]
pub struct HostQueue(Arc<(Mutex<Contents>, Condvar)>);

#[derive(Debug, Default)]
struct Contents {
    arrays: VecDeque<HostArray>,
    closed: bool,
}

impl HostQueue {
    /// Adds an array at the back, unless the queue is closed.
    pub fn push(&self, array: HostArray) -> Result<()> {
        let (contents, changed) = &*self.0;
        let mut contents = lock(contents);
        if contents.closed {
            return Err(Error::new(ErrorKind::FailedPrecondition, "the queue is closed"));
        }
        contents.arrays.push_back(array);
        changed.notify_one();
        Ok(())
    }

    /// Waits for the array at the front. It is an error if the queue is closed and empty.
    pub fn pop(&self) -> Result<HostArray> {
        self.pop_unless(None)
    }

    /// The array at the front, if there is one now.
    pub fn try_pop(&self) -> Option<HostArray> {
        lock(&self.0.0).arrays.pop_front()
    }

    /// Whether the queue holds no array now.
    pub fn is_empty(&self) -> bool {
        lock(&self.0.0).arrays.is_empty()
    }

    /// Says that no more arrays will come, so that no one waits for one.
    pub fn close(&self) {
        lock(&self.0.0).closed = true;
        self.0.1.notify_all();
    }

    pub(super) fn pop_unless(&self, cancel: Option<&CancelToken>) -> Result<HostArray> {
        let (contents, changed) = &*self.0;
        // A token is only a flag, so it is polled.
        let patience = cancel.map_or(Duration::MAX, |_| Duration::from_millis(10));
        let mut contents = lock(contents);
        loop {
            if let Some(array) = contents.arrays.pop_front() {
                return Ok(array);
            } else if contents.closed {
                return Err(Error::new(ErrorKind::OutOfRange, "the queue is closed and empty"));
            } else if let Some(token) = cancel.filter(|token| token.is_cancelled()) {
                return Err(token.error());
            }
            contents =
                changed.wait_timeout(contents, patience).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}
