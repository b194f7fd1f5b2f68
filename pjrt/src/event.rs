//! Events, none of which can fail.
//!
//! Transfers and executions are over when their call returns, and report their errors there. The
//! one thing that happens later is that a buffer lets go of the caller's memory.

use std::ffi::c_void;
use std::sync::{Arc, Mutex, OnceLock};

use crate::error::Status;
use crate::lock;

/// What C knows as `PJRT_Event`. One with no state has already happened.
pub struct Event(Option<Arc<State>>);

/// Makes its event happen when it is dropped.
pub struct Trigger(Arc<State>);

#[derive(Default)]
struct State {
    happened: OnceLock<()>,
    listeners: Mutex<Vec<Listener>>,
}

type Callback = unsafe extern "C" fn(Status, *mut c_void);

struct Listener(Callback, *mut c_void);

// SAFETY: the API lets any thread call a listener.
unsafe impl Send for Listener {}

impl Listener {
    fn call(self) {
        // SAFETY: the caller gave this function with this argument, to be called once.
        unsafe { (self.0)(None, self.1) }
    }
}

impl Event {
    pub fn ready() -> Box<Self> {
        Box::new(Self(None))
    }

    pub fn pending() -> (Box<Self>, Trigger) {
        let state = Arc::<State>::default();
        (Box::new(Self(Some(state.clone()))), Trigger(state))
    }

    fn is_ready(&self) -> bool {
        self.0.as_ref().is_none_or(|state| state.happened.get().is_some())
    }

    fn on_ready(&self, listener: Listener) {
        if let Some(state) = &self.0 {
            let mut listeners = lock(&state.listeners);
            if !self.is_ready() {
                return listeners.push(listener);
            }
        }
        listener.call();
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        self.0.happened.get_or_init(|| ());
        let listeners = std::mem::take(&mut *lock(&self.0.listeners));
        listeners.into_iter().for_each(Listener::call);
    }
}

functions! {
    fn Event_Destroy(event: Option<Box<Event>>) {
        *event = None;
    }

    fn Event_IsReady(event: &'static Event) -> (is_ready: bool) {
        event.is_ready()
    }

    fn Event_Error() {}

    fn Event_Await(event: &'static Event) {
        event.0.as_ref().inspect(|state| *state.happened.wait());
    }

    fn Event_OnReady(event: &'static Event, callback: Callback, user_arg: *mut c_void) {
        event.on_ready(Listener(*callback, *user_arg));
    }
}
