//! Connects a program's sends, receives, infeeds and outfeeds to what the caller attached.
//!
//! A hook runs on the thread of its execution, once for each array of the op, and the program
//! goes on when it returns.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use super::{CallbackState, Chunk, HostCallback, HostQueue, ResultStream};
use crate::artifact::CallSite;
use crate::runtime::sync::{catching, lock};
use crate::runtime::{CustomCall, Handler};
use crate::types::{Error, ErrorKind, Result, Shape, invalid, native};

type SendFn = dyn Fn(&Shape, Chunk) -> Result<()> + Send + Sync;
type ReceiveFn = dyn Fn(&Shape, &mut ResultStream) -> Result<()> + Send + Sync;

/// A way between a program and its host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Channel {
    /// That of the `send` and `recv` ops with this channel id.
    Id(i64),
    /// That of the `infeed` ops, which receive.
    Infeed,
    /// That of the `outfeed` ops, which send.
    Outfeed,
}

impl From<i64> for Channel {
    fn from(id: i64) -> Self {
        Self::Id(id)
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "channel {id}"),
            Self::Infeed => f.write_str("the infeed"),
            Self::Outfeed => f.write_str("the outfeed"),
        }
    }
}

/// What serves each channel of each replica. A later hook on a channel replaces an earlier one.
#[derive(Clone, Default)]
pub struct HostHooks {
    sends: BTreeMap<(usize, Channel), Hook<Arc<SendFn>>>,
    receives: BTreeMap<(usize, Channel), Hook<Arc<ReceiveFn>>>,
    callbacks: Vec<HostCallback>,
}

#[derive(Clone)]
enum Hook<F> {
    Function(F),
    Queue(HostQueue),
    /// An operand or result of one of the callbacks.
    Callback {
        callback: usize,
        position: usize,
    },
}

impl HostHooks {
    /// Adds a send hook for each of the callback's operands and a receive hook for each result.
    pub fn callback(mut self, replica: usize, attached: &HostCallback) -> Self {
        let callback = self.callbacks.len();
        for (position, &(id, _)) in attached.operands.iter().enumerate() {
            self.sends.insert((replica, id.into()), Hook::Callback { callback, position });
        }
        for (position, &(id, _)) in attached.results.iter().enumerate() {
            self.receives.insert((replica, id.into()), Hook::Callback { callback, position });
        }
        self.callbacks.push(attached.clone());
        self
    }

    /// Hands `hook` each array that the replica sends on the channel.
    pub fn on_send(
        mut self,
        replica: usize,
        channel: impl Into<Channel>,
        hook: impl Fn(&Shape, Chunk) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.sends.insert((replica, channel.into()), Hook::Function(Arc::new(hook)));
        self
    }

    /// Asks `hook` to fill a stream with each array that the replica receives on the channel.
    pub fn on_receive(
        mut self,
        replica: usize,
        channel: impl Into<Channel>,
        hook: impl Fn(&Shape, &mut ResultStream) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.receives.insert((replica, channel.into()), Hook::Function(Arc::new(hook)));
        self
    }

    /// Pushes on `queue` each array that the replica sends on the channel.
    pub fn send_to(
        mut self,
        replica: usize,
        channel: impl Into<Channel>,
        queue: &HostQueue,
    ) -> Self {
        self.sends.insert((replica, channel.into()), Hook::Queue(queue.clone()));
        self
    }

    /// Pops from `queue` each array that the replica receives on the channel, waiting if it must.
    pub fn receive_from(
        mut self,
        replica: usize,
        channel: impl Into<Channel>,
        queue: &HostQueue,
    ) -> Self {
        self.receives.insert((replica, channel.into()), Hook::Queue(queue.clone()));
        self
    }
}

impl fmt::Debug for HostHooks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("HostHooks");
        fields.field("sends", &self.sends.keys()).field("receives", &self.receives.keys()).finish()
    }
}

/// The hooks as one replica of one execution uses them.
pub(crate) struct HostSession {
    hooks: Arc<HostHooks>,
    states: Vec<Mutex<CallbackState>>,
}

impl HostSession {
    pub fn new(hooks: Arc<HostHooks>) -> Self {
        Self {
            states: hooks.callbacks.iter().map(|callback| callback.start().into()).collect(),
            hooks,
        }
    }
}

/// The handler of a transfer to or from the host, if the call is one.
pub(crate) fn resolve(site: &CallSite) -> Result<Option<Handler>> {
    let id = || site.attributes.integer("channel").map(Channel::Id);
    let to_host = || site.attributes.scalar::<bool>("is_host_transfer");
    let (channel, transfer): (_, fn(&CustomCall<'_>, _) -> _) = match site.target.as_str() {
        "hloom.send" if to_host()? => (id()?, send),
        "hloom.recv" if to_host()? => (id()?, receive),
        "hloom.outfeed" => (Channel::Outfeed, send),
        "hloom.infeed" => (Channel::Infeed, receive),
        _ => return Ok(None),
    };
    Ok(Some(Arc::new(move |call| {
        catching(|| transfer(call, channel)).map_err(|error| error.context(channel))
    })))
}

fn no_hook(direction: &str, call: &CustomCall<'_>) -> Error {
    let message = format!("replica {} has no {direction} hook for it", call.replica());
    Error::new(ErrorKind::NotFound, message)
}

fn send(call: &CustomCall<'_>, channel: Channel) -> Result<()> {
    let session = call.state().host.as_ref().ok_or_else(|| no_hook("send", call))?;
    let hook =
        session.hooks.sends.get(&(call.replica(), channel)).ok_or_else(|| no_hook("send", call))?;
    for index in (0..call.operand_count()).filter(|&index| !call.operand_is_token(index)) {
        let (shape, chunk) = (call.operand_shape(index)?, Chunk::new(call.operand_bytes(index)?)?);
        match hook {
            Hook::Function(function) => function(shape, chunk),
            Hook::Queue(queue) => queue.push(chunk.into_array(shape.clone())?),
            &Hook::Callback { callback, position } => {
                lock(&session.states[callback]).send(position, shape, chunk)
            }
        }?;
    }
    Ok(())
}

fn receive(call: &CustomCall<'_>, channel: Channel) -> Result<()> {
    let session = call.state().host.as_ref().ok_or_else(|| no_hook("receive", call))?;
    let hook = session.hooks.receives.get(&(call.replica(), channel));
    let hook = hook.ok_or_else(|| no_hook("receive", call))?;
    for index in (0..call.result_count()).filter(|&index| !call.result_is_token(index)) {
        let shape = call.result_shape(index)?;
        let mut stream = ResultStream::new(shape.bytes(), shape.element().bytes());
        match hook {
            Hook::Function(function) => function(shape, &mut stream),
            Hook::Queue(queue) => match queue.pop_unless(call.state().cancel.as_ref())? {
                array if array.shape() == shape => stream.add(array.into()),
                array => Err(invalid!("expected {shape}, but the queue gave {}", array.shape())),
            },
            &Hook::Callback { callback, position } => {
                lock(&session.states[callback]).receive(position, shape, &mut stream)
            }
        }?;
        if stream.remaining_bytes() > 0 {
            return Err(invalid!(
                "the hook left {} bytes of {shape} unwritten",
                stream.remaining_bytes()
            ));
        }
        let result = call.result_bytes(index)?;
        let mut filled = 0;
        for chunk in stream {
            result[filled..][..chunk.len()].copy_from_slice(&chunk);
            filled += chunk.len();
        }
        native::normalize(shape.element(), result);
    }
    Ok(())
}
