//! One member's way to the others: through memory within a process, and through MPI between them.

use std::fmt;
use std::hash::BuildHasher;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use super::cluster::{Cluster, Direction, Envelope, Flight, MOST_DEVICES};
use super::nccl::{Link, UniqueId};
use super::post::Post;
use super::topology::Topology;
use crate::runtime::sync::lock;
use crate::runtime::{CancelToken, Device};
use crate::types::{Error, ErrorKind, Result, invalid, unsupported};

/// The other end of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Peer {
    Member(usize),
    /// Whichever member also names no peer: the tag alone connects the two.
    Any,
}

/// What a message is for. Sender and receiver must agree on it, so a collective never takes the data
/// of one that does not match it.
#[derive(Clone, Debug)]
pub(crate) struct Tag {
    /// A hash of the description.
    pub id: u64,
    description: Arc<str>,
}

impl Tag {
    pub fn new(description: String) -> Self {
        Self { id: FxBuildHasher.hash_one(&description), description: description.into() }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.description)
    }
}

/// Memory that is sent from, or received into, where it lies.
#[derive(Clone, Copy)]
pub(crate) struct Message {
    pub peer: Peer,
    pub data: *mut u8,
    pub bytes: usize,
}

// SAFETY: whoever starts a message lends its memory to any thread.
unsafe impl Send for Message {}
// SAFETY: likewise.
unsafe impl Sync for Message {}

/// Where the members of a grid are that reaches into other processes.
pub(super) struct Remote {
    pub cluster: &'static Cluster,
    /// The rank of each, and its device there.
    places: Vec<(usize, usize)>,
}

impl Remote {
    pub fn new(topology: &Topology, places: &[(usize, usize)]) -> Result<Self> {
        if !places.iter().all_unique() || places.iter().any(|it| it.1 >= MOST_DEVICES) {
            return Err(invalid!(
                "a grid over several processes needs distinct devices, at most {MOST_DEVICES} in each"
            ));
        }
        let places = places.iter().map(|&(process, device)| (topology.rank(process), device));
        Ok(Self { cluster: Cluster::join()?, places: places.collect() })
    }

    /// Checks that the process before this one runs the program with this `digest` too.
    pub fn agree(&self, digest: u64, cancel: Option<&CancelToken>) -> Result<()> {
        let ranks = self.places.iter().map(|it| it.0).sorted().dedup().collect_vec();
        let at = ranks.iter().position(|&it| it == self.cluster.rank).unwrap_or_default();
        let [before, after] = [ranks.len() - 1, 1].map(|step| ranks[(at + step) % ranks.len()]);
        let (own, mut other) =
            (FxBuildHasher.hash_one((digest, &self.places)).to_le_bytes(), [0; 8]);
        self.cluster.swap(&[(after, &own)], &mut [(before, &mut other)], cancel)?;
        let message = || format!("ranks {before} and {} run different programs", self.cluster.rank);
        (own == other)
            .then_some(())
            .ok_or_else(|| Error::new(ErrorKind::FailedPrecondition, message()))
    }
}

pub(crate) struct Communicator {
    pub member: usize,
    post: Arc<Post>,
    remote: Option<Arc<Remote>>,
    /// What is on its way to or from other processes, by its ticket.
    flights: Mutex<Vec<(i64, Flight)>>,
    /// NCCL's ends for the members in this process, and which is this one's.
    link: Option<(Arc<[Link]>, usize)>,
}

impl Communicator {
    /// The ticket of messages that are finished as soon as they are started.
    pub const AT_ONCE: i64 = -1;

    pub(super) fn new(
        member: usize,
        post: Arc<Post>,
        remote: Option<Arc<Remote>>,
        link: Option<(Arc<[Link]>, usize)>,
    ) -> Self {
        Self { member, post, remote, flights: Mutex::default(), link }
    }

    /// The way between the memories of GPUs, if there is one.
    pub fn link(&self) -> Option<&Link> {
        self.link.as_ref().map(|(links, own)| &links[*own])
    }

    /// Makes that way, the first time that so many members meet.
    pub(super) fn connect(&self, device: &Device, members: usize) -> Result<()> {
        let Some(link) = self.link().filter(|link| !link.is_open()) else { return Ok(()) };
        let mut id = if self.member == 0 { link.unique_id()? } else { UniqueId::default() };
        let tag = Tag::new("the start of NCCL".into());
        match self.member {
            0 => self.swap(
                &tag,
                &(1..members).map(|it| (Peer::Member(it), &id.0[..])).collect_vec(),
                &mut [],
            )?,
            _ => self.swap(&tag, &[], &mut [(Peer::Member(0), &mut id.0)])?,
        }
        // This also makes the device the thread's own.
        device.raw_stream()?;
        link.open(id, self.member, members)
    }

    /// Sends and receives, and waits for that.
    pub fn swap(
        &self,
        tag: &Tag,
        sends: &[(Peer, &[u8])],
        receives: &mut [(Peer, &mut [u8])],
    ) -> Result<()> {
        let sends = sends.iter().map(|&(peer, it)| Message {
            peer,
            data: it.as_ptr().cast_mut(),
            bytes: it.len(),
        });
        let receives = receives.iter_mut().map(|(peer, it)| Message {
            peer: *peer,
            data: it.as_mut_ptr(),
            bytes: it.len(),
        });
        // SAFETY: the bytes are borrowed until the messages are finished or abandoned.
        let started = unsafe {
            self.start(Self::AT_ONCE, tag, &sends.collect_vec(), &receives.collect_vec())
        };
        started.and_then(|()| self.finish(Self::AT_ONCE)).inspect_err(|error| self.abandon(error))
    }

    /// Lets messages go, without waiting for any peer.
    ///
    /// # Safety
    ///
    /// Their host memory must stay valid, and be left to them, until the ticket is finished or all
    /// is abandoned.
    pub unsafe fn start(
        &self,
        ticket: i64,
        tag: &Tag,
        sends: &[Message],
        receives: &[Message],
    ) -> Result<()> {
        let sides = [(Direction::Receive, receives), (Direction::Send, sends)];
        let mut near = Vec::new();
        for (direction, message) in
            sides.into_iter().flat_map(|(it, all)| all.iter().map(move |&one| (it, one)))
        {
            match self.envelope(direction, message.peer, tag)? {
                // SAFETY: the caller lends the memory.
                Some((cluster, envelope)) => unsafe {
                    let flight = cluster.start(direction, envelope, message.data, message.bytes)?;
                    lock(&self.flights).push((ticket, flight));
                },
                None => near.push((direction, message)),
            }
        }
        // SAFETY: the caller lends the memory.
        unsafe { self.post.start(self.member, ticket, tag, &near) }
    }

    /// Waits until the messages of a ticket have been sent and received.
    pub fn finish(&self, ticket: i64) -> Result<()> {
        self.post.finish(self.member, ticket)?;
        let Some(remote) = &self.remote else { return Ok(()) };
        let flights = &mut *lock(&self.flights);
        let mut own =
            flights.iter_mut().filter(|it| it.0 == ticket).map(|it| &mut it.1).collect_vec();
        remote.cluster.finish(&mut own, Some(&self.post.stop), self.post.is_crowded)?;
        flights.retain(|it| it.0 != ticket);
        Ok(())
    }

    /// Leaves a copy of `data` for a peer, which may come for it at any time.
    pub fn leave(&self, peer: Peer, tag: &Tag, data: &[u8]) -> Result<()> {
        match self.envelope(Direction::Send, peer, tag)? {
            Some((cluster, envelope)) => cluster.leave(envelope, data.into()),
            None => self.post.deposit(self.member, peer, tag, data.into()),
        }
    }

    /// Takes back the memory of all messages that are not finished, because of `error`.
    pub fn abandon(&self, error: &Error) {
        self.post.withdraw(self.member);
        if let Some(remote) = &self.remote {
            remote.cluster.fail(&self.post.cause().unwrap_or_else(|| error.clone()));
            lock(&self.flights).drain(..).for_each(|(_, flight)| remote.cluster.abandon(flight));
        }
    }

    /// How a message to or from `peer` is addressed, if that is in another process.
    fn envelope(
        &self,
        direction: Direction,
        peer: Peer,
        tag: &Tag,
    ) -> Result<Option<(&Cluster, Envelope)>> {
        let Some(Remote { cluster, places }) = self.remote.as_deref() else { return Ok(None) };
        let Peer::Member(peer) = peer else {
            return Err(unsupported!(
                "between processes, a transfer needs its `source_target_pairs`"
            ));
        };
        let ((rank, other), (_, own)) = (places[peer], places[self.member]);
        let ends = if direction == Direction::Send { [own, other] } else { [other, own] };
        Ok((rank != cluster.rank).then(|| (*cluster, Envelope::between(rank, ends, tag.id))))
    }
}
