//! Messages between processes, over MPI.
//!
//! Invariant: no process waits for one that has failed or ended. Each tells the others so in a
//! *notice*, and the launcher ends them all if one dies. One that is only late is waited for.

use std::ffi::c_int;
use std::sync::{Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use itertools::Itertools;

use super::mpi::{Handle, Mpi};
use crate::runtime::CancelToken;
use crate::runtime::sync::lock;
use crate::types::{Error, ErrorKind, Result};

/// The devices of one process that a tag can tell apart.
pub const MOST_DEVICES: usize = 128;

/// The tag of notices, and that of what the processes tell each other as a whole.
const NOTICE: c_int = 0;
const PLAIN: c_int = 1;

const NOTICE_BYTES: usize = 1024;
/// MPI counts in 32 bits.
const LARGEST_PIECE: usize = 1 << 30;
/// How long a thread polls before it rests between polls, if it has a core to itself and if not.
const PATIENCE: [Duration; 2] = [Duration::from_millis(100), Duration::from_micros(50)];
const LONGEST_REST: Duration = Duration::from_millis(1);
/// How long a message that is arriving may hold up a process that has failed.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Send,
    Receive,
}

#[derive(Clone, Copy)]
pub struct Envelope {
    rank: usize,
    tag: c_int,
}

impl Envelope {
    /// For a message from one device to another, one of which is in the process `rank`. Those between
    /// two devices keep their order, so a few bits of `purpose` are enough. Every MPI has tags of 23 bits.
    pub fn between(rank: usize, [from, to]: [usize; 2], purpose: u64) -> Self {
        let purpose = 1 + (purpose % 255) as usize;
        Self { rank, tag: ((purpose * MOST_DEVICES + from) * MOST_DEVICES + to) as c_int }
    }
}

/// A message that is on its way.
pub struct Flight {
    direction: Direction,
    rank: usize,
    /// How many messages there have been with that process, up to this one.
    number: u64,
    requests: Vec<Handle>,
}

/// The processes that a launcher has started together.
pub struct Cluster {
    pub rank: usize,
    pub size: usize,
    /// A fork is not among them.
    process_id: u32,
    state: Mutex<State>,
}

struct State {
    mpi: Mpi,
    /// For each process, the messages sent to it and those asked of it.
    counts: Vec<[u64; 2]>,
    /// For each that has ended, the same from its side: those that it asked for, and those it sent.
    ended: Vec<Option<[u64; 2]>>,
    notice: Box<[u8; NOTICE_BYTES]>,
    listening: Handle,
    /// Sends that nobody waits for, with their bytes.
    loose: Vec<(Handle, Box<[u8]>)>,
    /// After a failure nothing tells which message is which.
    failure: Option<Error>,
}

#[derive(serde::Serialize, serde::Deserialize)]
enum Notice {
    Ended([u64; 2]),
    Failed(String),
}

static CLUSTER: OnceLock<Result<Cluster>> = OnceLock::new();

impl Cluster {
    /// The first call waits for all processes to make theirs.
    pub fn join() -> Result<&'static Self> {
        let start = || {
            let mpi = Mpi::start()?;
            let (rank, size, notice) = (mpi.rank, mpi.size, Box::new([0; NOTICE_BYTES]));
            let (counts, ended, listening) =
                (vec![[0; 2]; size], vec![None; size], Handle::default());
            let mut state =
                State { mpi, counts, ended, notice, listening, loose: Vec::new(), failure: None };
            state.listen()?;
            // SAFETY: the function is the right kind, and lives as long as the process.
            unsafe { libc::atexit(part) };
            Ok(Self { rank, size, process_id: std::process::id(), state: Mutex::new(state) })
        };
        CLUSTER.get_or_init(start).as_ref().map_err(Error::clone)
    }

    /// # Safety
    ///
    /// The memory must be left to the message until it is finished or abandoned.
    pub unsafe fn start(
        &self,
        direction: Direction,
        envelope: Envelope,
        data: *mut u8,
        bytes: usize,
    ) -> Result<Flight> {
        let (state, Envelope { rank, tag }) = (&mut *lock(&self.state), envelope);
        state.failure.clone().map_or(Ok(()), Err)?;
        let piece = |start: usize| {
            let (data, bytes) =
                (data.wrapping_add(start), LARGEST_PIECE.min(bytes - start) as c_int);
            // SAFETY: the caller lends the memory.
            unsafe {
                match direction {
                    Direction::Send => state.mpi.send(data, bytes, rank, tag),
                    Direction::Receive => state.mpi.receive(data, bytes, Some(rank), tag),
                }
            }
        };
        let requests = (0..bytes.max(1)).step_by(LARGEST_PIECE).map(piece).try_collect()?;
        state.counts[rank][direction as usize] += 1;
        Ok(Flight { direction, rank, number: state.counts[rank][direction as usize], requests })
    }

    /// Sends bytes that nobody waits for.
    pub fn leave(&self, envelope: Envelope, mut data: Box<[u8]>) -> Result<()> {
        // SAFETY: the bytes are kept with the last request.
        let flight =
            unsafe { self.start(Direction::Send, envelope, data.as_mut_ptr(), data.len()) }?;
        let owners = std::iter::once(data).chain(std::iter::repeat_with(Box::default));
        lock(&self.state).loose.extend(flight.requests.into_iter().rev().zip(owners));
        Ok(())
    }

    pub fn finish(
        &self,
        flights: &mut [&mut Flight],
        cancel: Option<&CancelToken>,
        is_crowded: bool,
    ) -> Result<()> {
        let poll = |state: &mut State| {
            if let Some(cancel) = cancel.filter(|it| it.is_cancelled()) {
                return Err(cancel.error());
            }
            for flight in flights.iter_mut() {
                while let Some(request) = flight.requests.last_mut()
                    && state.mpi.test(request)?
                {
                    flight.requests.pop();
                }
            }
            // Last, since what a process sends once it has failed may be anything.
            state.read_notices()?;
            let pending = flights.iter().filter(|it| !it.requests.is_empty()).collect_vec();
            let is_lost = |it: &&&&mut Flight| {
                state.ended[it.rank].is_some_and(|done| done[it.direction as usize] < it.number)
            };
            match pending.iter().find(is_lost) {
                Some(lost) => Err(aborted(format!(
                    "rank {} has ended, and rank {} still needs it",
                    lost.rank, self.rank
                ))),
                None => Ok(pending.is_empty()),
            }
        };
        self.poll_until(poll, is_crowded)
    }

    fn poll_until(
        &self,
        mut poll: impl FnMut(&mut State) -> Result<bool>,
        is_crowded: bool,
    ) -> Result<()> {
        let start = Instant::now();
        while !poll(&mut lock(&self.state))? {
            match start.elapsed() {
                waited if waited < PATIENCE[usize::from(is_crowded)] => thread::yield_now(),
                waited => thread::sleep((waited / 64).min(LONGEST_REST)),
            }
        }
        Ok(())
    }

    /// Takes back the memory of a message that is not finished.
    pub fn abandon(&self, flight: Flight) {
        for mut request in flight.requests {
            let (mpi, start) = (&mut lock(&self.state).mpi, Instant::now());
            match flight.direction {
                _ if mpi.test(&mut request).unwrap_or(true) => {}
                Direction::Send => mpi.forget(request),
                Direction::Receive => {
                    mpi.cancel(&mut request);
                    while !mpi.test(&mut request).unwrap_or(true) {
                        if start.elapsed() > GRACE {
                            mpi.abort();
                        }
                    }
                }
            }
        }
    }

    /// Sends bytes to some ranks, and receives from some.
    pub fn swap(
        &self,
        sends: &[(usize, &[u8])],
        receives: &mut [(usize, &mut [u8])],
        cancel: Option<&CancelToken>,
    ) -> Result<()> {
        let receives = receives
            .iter_mut()
            .map(|(rank, data)| (Direction::Receive, *rank, data.as_mut_ptr(), data.len()));
        let sends = sends
            .iter()
            .map(|&(rank, data)| (Direction::Send, rank, data.as_ptr().cast_mut(), data.len()));
        let mut flights = Vec::new();
        let started = receives.chain(sends).try_for_each(|(direction, rank, data, bytes)| {
            // SAFETY: each is finished or abandoned below, and a send writes nothing.
            unsafe { self.start(direction, Envelope { rank, tag: PLAIN }, data, bytes) }
                .map(|it| flights.push(it))
        });
        let outcome = started
            .and_then(|()| self.finish(&mut flights.iter_mut().collect_vec(), cancel, false));
        outcome.inspect_err(|error| {
            self.fail(error);
            flights.into_iter().for_each(|flight| self.abandon(flight));
        })
    }

    /// Tells all other processes, unless the failure is known already.
    pub fn fail(&self, error: &Error) {
        let mut state = lock(&self.state);
        if state.failure.is_none() {
            let cause: String = error.to_string().chars().take(NOTICE_BYTES / 8).collect();
            state.tell(|_| Notice::Failed(cause.clone()));
            state.failure = Some(aborted(format!(
                "the processes cannot go on together, since rank {} has failed: {error}",
                self.rank
            )));
        }
    }
}

impl State {
    fn listen(&mut self) -> Result<()> {
        self.notice.fill(b' ');
        // SAFETY: the box is never freed, and is read only once the request is complete.
        self.listening = unsafe {
            self.mpi.receive(self.notice.as_mut_ptr(), NOTICE_BYTES as c_int, None, NOTICE)
        }?;
        Ok(())
    }

    fn read_notices(&mut self) -> Result<()> {
        let Self { mpi, loose, .. } = self;
        while loose.first_mut().is_some_and(|(request, _)| mpi.test(request).unwrap_or(true)) {
            loose.remove(0);
        }
        while self.failure.is_none() && self.mpi.test(&mut self.listening)? {
            match serde_json::from_slice::<(usize, Notice)>(&self.notice[..]) {
                Ok((rank, Notice::Ended(counts))) => self.ended[rank] = Some(counts),
                Ok((rank, Notice::Failed(cause))) => {
                    self.failure = Some(aborted(format!("rank {rank} has failed: {cause}")))
                }
                Err(_) => {
                    self.failure =
                        Some(aborted("another process runs another release of hloom".into()))
                }
            }
            self.listen()?;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Sends each other process a notice, which may depend on the counts of its messages.
    fn tell(&mut self, notice: impl Fn([u64; 2]) -> Notice) {
        let own = self.mpi.rank;
        for rank in (0..self.mpi.size).filter(|&rank| rank != own) {
            let text: Box<[u8]> =
                serde_json::to_vec(&(own, notice(self.counts[rank]))).unwrap_or_default().into();
            // SAFETY: the bytes are kept with the request.
            let request =
                unsafe { self.mpi.send(text.as_ptr(), text.len() as c_int, rank, NOTICE) };
            self.loose.extend(request.map(|request| (request, text)));
        }
    }
}

fn aborted(message: String) -> Error {
    Error::new(ErrorKind::Aborted, message)
}

/// At exit, tells the others, and ends MPI once they all have. After a failure MPI is left as it is,
/// for which the launcher ends the rest.
extern "C" fn part() {
    let cluster = CLUSTER.get().and_then(|it| it.as_ref().ok());
    let Some(cluster) = cluster.filter(|it| it.process_id == std::process::id()) else { return };
    if lock(&cluster.state).mpi.has_ended() {
        return;
    }
    lock(&cluster.state).tell(|[sent, received]| Notice::Ended([received, sent]));
    let have_all_ended = |state: &mut State| {
        state.read_notices().map(|()| state.ended.iter().flatten().count() + 1 == cluster.size)
    };
    if cluster.poll_until(have_all_ended, true).is_ok() {
        let State { mpi, listening, .. } = &mut *lock(&cluster.state);
        mpi.cancel(listening);
        while !mpi.test(listening).unwrap_or(true) {}
        mpi.end();
    }
}
