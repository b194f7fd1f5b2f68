//! The completion of queued work.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use crate::runtime::gpu::driver::Fence;
use crate::runtime::sync::{catching, lock};
use crate::types::Result;

type Listener = Box<dyn FnOnce(Result<()>) + Send>;

/// Something that happens once, with success or an error. Clones are the same event.
#[derive(Clone)]
pub struct Event(Arc<State>);

#[derive(Default)]
struct State {
    outcome: OnceLock<Result<()>>,
    listeners: Mutex<Vec<Listener>>,
    /// Lets a wait ask the device itself, and so not depend on the thread that watches it.
    fence: Option<Arc<dyn Fence>>,
}

/// Makes its event happen: with an outcome, or else with success when it is dropped.
#[derive(Debug)]
pub struct Trigger(Event);

impl Default for Trigger {
    fn default() -> Self {
        Self(Event::pending())
    }
}

impl Trigger {
    /// The event.
    pub fn event(&self) -> Event {
        self.0.clone()
    }

    /// Makes it happen now.
    pub fn pull(self, outcome: Result<()>) {
        self.0.complete(outcome);
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.0.complete(Ok(()));
    }
}

impl Event {
    pub(crate) fn pending() -> Self {
        Self(Arc::default())
    }

    pub(crate) fn at_fence(fence: Arc<dyn Fence>) -> Self {
        Self(Arc::new(State { fence: Some(fence), ..State::default() }))
    }

    pub(crate) fn completed() -> Self {
        Self(Arc::new(State { outcome: Ok(()).into(), ..State::default() }))
    }

    pub(crate) fn complete(&self, outcome: Result<()>) {
        let outcome = self.0.outcome.get_or_init(|| outcome);
        let listeners = std::mem::take(&mut *lock(&self.0.listeners));
        for listener in listeners {
            // A listener's panic is no fault of the work, and must not stop the stream.
            let _ = catching(|| {
                listener(outcome.clone());
                Ok(())
            });
        }
    }

    /// Whether the event has happened.
    pub fn is_ready(&self) -> bool {
        self.0.outcome.get().is_some()
    }

    /// Waits for the event, and gives its outcome.
    pub fn wait(&self) -> Result<()> {
        if let Some(fence) = self.0.fence.as_ref().filter(|_| !self.is_ready()) {
            self.complete(fence.wait());
        }
        self.0.outcome.wait().clone()
    }

    /// Calls `listener` with the outcome: now if the event has happened, and else on the thread
    /// that makes it happen, which it should not hold up.
    pub fn on_ready(&self, listener: impl FnOnce(Result<()>) + Send + 'static) {
        let mut listeners = lock(&self.0.listeners);
        match self.0.outcome.get() {
            None => listeners.push(Box::new(listener)),
            Some(outcome) => {
                drop(listeners);
                listener(outcome.clone());
            }
        }
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Event").field(&self.0.outcome.get()).finish()
    }
}
