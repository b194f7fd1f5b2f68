//! Events, and a wait for them that lets Python hear of a signal.

use std::ffi::c_void;
use std::io::{Read, Write};
use std::sync::Arc;

use hloom::{Error, Result, Trigger};

use crate::error::{Status, report};

/// What C knows as `PJRT_Event`. One that is nothing has already happened.
pub struct Event(Option<hloom::Event>);

type Callback = unsafe extern "C" fn(Status, *mut c_void);

struct Listener(Callback, *mut c_void);

// SAFETY: the API lets any thread call a listener.
unsafe impl Send for Listener {}

impl Listener {
    fn call(self, outcome: Result<()>) {
        // SAFETY: the caller gave this function with this argument, to be called once.
        unsafe { (self.0)(report(|| outcome), self.1) }
    }
}

impl Event {
    pub fn ready() -> Box<Self> {
        Box::new(Self(None))
    }

    pub fn of(event: hloom::Event) -> Box<Self> {
        Box::new(Self(Some(event)))
    }

    pub fn failed(error: Error) -> Box<Self> {
        let trigger = Trigger::default();
        let event = Self::of(trigger.event());
        trigger.pull(Err(error));
        event
    }

    pub fn wait(&self) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), hloom::Event::wait)
    }
}

/// Waits for `event`, or until this thread gets a signal, and tells whether it has happened.
pub fn wait_unless_signalled(event: &hloom::Event) -> bool {
    // Unlike a wait for a lock, a read ends at a signal.
    if let Some(Ok(pipe)) = (!event.is_ready()).then(std::io::pipe) {
        let pipe = Arc::new(pipe);
        let other = pipe.clone();
        event.on_ready(move |_| _ = (&other.1).write(&[0]));
        _ = (&pipe.0).read(&mut [0]);
    }
    event.is_ready()
}

functions! {
    fn Event_Destroy(event: Option<Box<Event>>) {
        *event = None;
    }

    fn Event_IsReady(event: &'static Event) -> (is_ready: bool) {
        event.0.as_ref().is_none_or(hloom::Event::is_ready)
    }

    fn Event_Error(event: &'static Event) {
        event.wait()?;
    }

    fn Event_Await(event: &'static Event) {
        event.wait()?;
    }

    fn Event_OnReady(event: &'static Event, callback: Callback, user_arg: *mut c_void) {
        let listener = Listener(*callback, *user_arg);
        match &event.0 {
            Some(event) => event.on_ready(|outcome| listener.call(outcome)),
            None => listener.call(Ok(())),
        }
    }
}
