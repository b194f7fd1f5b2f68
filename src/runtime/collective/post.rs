//! Messages between the members of a grid that are in one process.
//!
//! Each end states its half of a message. Once both are there, either member copies it, from the
//! sender's own memory straight to the receiver's.
//!
//! Invariant: no member waits for ever. The grid is halted when one fails, and when all that still
//! run are waiting, and then every call fails.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cluster::Direction;
use super::{Message, Peer, Tag};
use crate::runtime::CancelToken;
use crate::runtime::sync::{lock, wait_while};
use crate::types::{Error, ErrorKind, Result};

/// How often the caller's token is looked at: a token can wake no one.
const CANCEL_INTERVAL: Duration = Duration::from_millis(10);
/// How long a member that has a core to itself spins before it sleeps.
const SPIN: Duration = Duration::from_micros(200);
/// So much is copied sooner than the other member could be woken to do it.
const SHORT_BYTES: usize = 32 << 10;

pub struct Post {
    state: Mutex<State>,
    /// For each member of the grid, and then for the caller.
    bells: Vec<Bell>,
    /// Reaches the members that compute, as the bells do those that wait.
    pub stop: CancelToken,
    /// Whether the members have no core to spare.
    pub is_crowded: bool,
}

#[derive(Default)]
struct Bell {
    rings: AtomicU64,
    sleepers: Condvar,
}

/// Sender, receiver and tag.
type Route = (Peer, Peer, u64);

#[derive(Default)]
struct State {
    /// The halves that wait for their others, which on one route all have one direction.
    halves: FxHashMap<Route, VecDeque<Half>>,
    /// The messages that have both, each as the sender's and the receiver's.
    ready: Vec<[Half; 2]>,
    members: Vec<Member>,
    running: usize,
    halted: Option<Error>,
}

#[derive(Default)]
struct Member {
    is_running: bool,
    /// The ticket of each of its messages that is not through.
    open: Vec<i64>,
    /// The copies in progress that touch its memory.
    copies: usize,
    /// The ticket that it waits for, unless its bell has rung since.
    waits: Option<i64>,
}

struct Half {
    member: usize,
    direction: Direction,
    message: Message,
    tag: Tag,
    /// Without one, nobody waits for it, and it has its memory to itself.
    ticket: Result<i64, Box<[u8]>>,
}

type Guard<'a> = MutexGuard<'a, State>;

impl Post {
    /// For these `members` of a grid of this size.
    pub fn new(size: usize, members: &[usize], is_crowded: bool) -> Self {
        let mut state = State { running: members.len(), ..State::default() };
        state.members.resize_with(size, Member::default);
        members.iter().for_each(|&member| state.members[member].is_running = true);
        let bells = (0..=size).map(|_| Bell::default()).collect();
        Self { state: Mutex::new(state), bells, stop: CancelToken::default(), is_crowded }
    }

    /// # Safety
    ///
    /// As for [`Communicator::start`](super::Communicator::start).
    pub unsafe fn start(
        &self,
        member: usize,
        ticket: i64,
        tag: &Tag,
        messages: &[(Direction, Message)],
    ) -> Result<()> {
        let half = |&(direction, message)| Half {
            member,
            direction,
            message,
            tag: tag.clone(),
            ticket: Ok(ticket),
        };
        self.state_halves(messages.iter().map(half))
    }

    pub fn deposit(&self, member: usize, peer: Peer, tag: &Tag, mut data: Box<[u8]>) -> Result<()> {
        let message = Message { peer, data: data.as_mut_ptr(), bytes: data.len() };
        self.state_halves([Half {
            member,
            direction: Direction::Send,
            message,
            tag: tag.clone(),
            ticket: Err(data),
        }])
    }

    fn state_halves(&self, halves: impl IntoIterator<Item = Half>) -> Result<()> {
        let (mut state, mut short) = (lock(&self.state), Vec::new());
        state.check_running()?;
        for half in halves {
            state.members[half.member].open.extend(half.ticket.as_ref().ok());
            let queue = state.halves.entry(half.route()).or_default();
            let Some(other) = queue.pop_front_if(|it| it.direction != half.direction) else {
                queue.push_back(half);
                continue;
            };
            let (waiter, is_short) =
                (other.member, half.message.bytes <= SHORT_BYTES || half.ticket.is_err());
            let pair =
                if half.direction == Direction::Send { [half, other] } else { [other, half] };
            if is_short {
                short.push(pair);
                continue;
            }
            state.ready.push(pair);
            if !self.is_crowded {
                self.ring(&mut state, waiter);
            }
        }
        drop(self.copy(state, short));
        Ok(())
    }

    /// Copies messages, with the lock released.
    fn copy<'a>(&'a self, mut state: Guard<'a>, pairs: Vec<[Half; 2]>) -> Guard<'a> {
        if pairs.is_empty() {
            return state;
        }
        pairs.iter().flatten().for_each(|half| state.members[half.member].copies += 1);
        drop(state);
        for [from, to] in pairs.iter().map(|pair| pair.each_ref().map(|half| half.message)) {
            // SAFETY: both ends have lent this memory, and neither takes it back during a copy.
            unsafe { to.data.copy_from_nonoverlapping(from.data, from.bytes.min(to.bytes)) };
        }
        let mut state = lock(&self.state);
        for Half { member, ticket, .. } in pairs.into_iter().flatten() {
            let Member { open, copies, waits, .. } = &mut state.members[member];
            *copies -= 1;
            if let Some(at) = open.iter().position(|it| Some(it) == ticket.as_ref().ok()) {
                open.swap_remove(at);
            }
            if waits.is_some_and(|it| !open.contains(&it)) {
                self.ring(&mut state, member);
            }
        }
        state
    }

    fn ring(&self, state: &mut State, member: usize) {
        if state.members.get_mut(member).is_none_or(|it| it.waits.take().is_some()) {
            self.bells[member].rings.fetch_add(1, Relaxed);
            self.bells[member].sleepers.notify_one();
        }
    }

    /// Copies what is ready, first what the member receives, until the ticket is through.
    pub fn finish(&self, member: usize, ticket: i64) -> Result<()> {
        let mut state = lock(&self.state);
        loop {
            state.check_running()?;
            let own = |end: usize| state.ready.iter().position(|pair| pair[end].member == member);
            state = match own(1).or_else(|| own(0)) {
                Some(at) => {
                    let pair = state.ready.remove(at);
                    self.copy(state, vec![pair])
                }
                None if state.members[member].open.contains(&ticket) => {
                    self.wait(state, member, ticket)
                }
                None => return Ok(()),
            };
        }
    }

    fn wait<'a>(&'a self, mut state: Guard<'a>, member: usize, ticket: i64) -> Guard<'a> {
        state.members[member].waits = Some(ticket);
        self.check_progress(&mut state);
        let bell = &self.bells[member];
        if !self.is_crowded && state.members[member].waits.is_some() {
            let (rings, start) = (bell.rings.load(Relaxed), Instant::now());
            drop(state);
            while bell.rings.load(Relaxed) == rings && start.elapsed() < SPIN {
                std::hint::spin_loop();
            }
            state = lock(&self.state);
        }
        wait_while(&bell.sleepers, state, |it| it.members[member].waits.is_some())
    }

    /// Halts the grid if all its members wait for each other.
    fn check_progress(&self, state: &mut State) {
        let waiting = state.members.iter().filter(|it| it.waits.is_some()).count();
        if waiting == state.running && waiting > 0 && state.halted.is_none() {
            self.halt(state, state.deadlock());
        }
    }

    /// Takes back the memory that a member has lent, once no copy touches it.
    pub fn withdraw(&self, member: usize) {
        let mut state = lock(&self.state);
        let is_lent = |half: &Half| half.member == member && half.ticket.is_ok();
        state.halves.values_mut().for_each(|queue| queue.retain(|it| !is_lent(it)));
        state.ready.retain(|pair| !pair.iter().any(is_lent));
        while state.members[member].copies > 0 {
            drop(state);
            std::thread::yield_now();
            state = lock(&self.state);
        }
    }

    fn halt(&self, state: &mut State, cause: Error) {
        state.halted.get_or_insert(cause);
        self.stop.cancel();
        (0..self.bells.len()).for_each(|member| self.ring(state, member));
    }

    /// Notes that a member has ended, well or not.
    pub fn leave(&self, member: usize, failure: Option<&Error>) {
        let mut state = lock(&self.state);
        (state.running, state.members[member].is_running) = (state.running - 1, false);
        match failure {
            Some(error) => {
                self.halt(&mut state, error.clone().context(format_args!("process {member}")))
            }
            None => self.check_progress(&mut state),
        }
        if state.running == 0 {
            self.ring(&mut state, self.bells.len() - 1);
        }
    }

    /// Waits until all members have ended, and halts them if `cancel` says so.
    pub fn watch(&self, cancel: &CancelToken) {
        let (mut state, bell) = (lock(&self.state), &self.bells[self.bells.len() - 1]);
        while state.running > 0 {
            if cancel.is_cancelled() {
                return self.halt(&mut state, cancel.error());
            }
            let woken = bell.sleepers.wait_timeout(state, CANCEL_INTERVAL);
            state = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Why the grid has been halted, if it has.
    pub fn cause(&self) -> Option<Error> {
        lock(&self.state).halted.clone()
    }

    /// Why the grid was halted, or else what it has left undone.
    pub fn verdict(&self) -> Result<()> {
        let mut state = lock(&self.state);
        let describe = |Half { message, tag, .. }: &Half| match message.peer {
            Peer::Member(to) => format!("process {to} never took part in {tag}"),
            Peer::Any => format!("no process took part in {tag}"),
        };
        let undelivered = state.halves.values().flatten().map(describe).min();
        state.halted.take().or(undelivered.map(|what| mismatch(&what))).map_or(Ok(()), Err)
    }
}

impl Half {
    fn route(&self) -> Route {
        let peer = self.message.peer;
        let own = if peer == Peer::Any { Peer::Any } else { Peer::Member(self.member) };
        if self.direction == Direction::Send {
            (own, peer, self.tag.id)
        } else {
            (peer, own, self.tag.id)
        }
    }
}

impl State {
    fn check_running(&self) -> Result<()> {
        match &self.halted {
            Some(cause) => Err(Error::new(ErrorKind::Aborted, format!("halted, because {cause}"))),
            None => Ok(()),
        }
    }

    fn deadlock(&self) -> Error {
        let describe = |(number, member): (usize, &Member)| {
            let own = self.halves.values().flatten().filter(|it| {
                it.member == number && it.ticket.as_ref().ok() == member.waits.as_ref()
            });
            let peer =
                |half: &&Half| if let Peer::Member(peer) = half.message.peer { peer } else { 0 };
            match own
                .filter(|_| member.is_running)
                .min_by_key(peer)
                .map(|it| (it.message.peer, &it.tag))
            {
                Some((Peer::Member(peer), tag)) => {
                    format!("process {number} waits for process {peer} in {tag}")
                }
                Some((Peer::Any, tag)) => format!("process {number} waits in {tag}"),
                None => format!("process {number} has ended"),
            }
        };
        mismatch(&self.members.iter().enumerate().map(describe).join("; "))
    }
}

fn mismatch(what: &str) -> Error {
    Error::new(ErrorKind::FailedPrecondition, format!("the processes do not match: {what}"))
}
