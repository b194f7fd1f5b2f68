//! The movements of data that collectives are lowered to. Any arithmetic happens in compiled code.
//!
//! The attribute `groups` lists the groups, each a dense array of members, and `operation` and
//! `channel` tag the messages. A member outside all groups gets zeros. A movement that has a
//! `ticket` only starts, and the wait with that ticket ends it.

use std::sync::Arc;

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use crate::artifact::{Attribute, CallSite, Slot, TICKET, WAIT};
use crate::runtime::collective::{Communicator, Message, Peer, Tag};
use crate::runtime::{CustomCall, Handler};
use crate::types::{Result, invalid};

type Movement = fn(&Collective, &CustomCall<'_>) -> Result<()>;

pub(super) fn resolve(site: &CallSite) -> Result<Option<Handler>> {
    let movement: Movement = match site.target.as_str() {
        "hloom.group_position" => Collective::group_position,
        "hloom.all_gather" => |it, call| it.swap_parts(call, false),
        "hloom.all_to_all" => |it, call| it.swap_parts(call, true),
        "hloom.broadcast" => Collective::broadcast,
        "hloom.permute" => Collective::permute,
        "hloom.send_to_process" => Collective::send,
        "hloom.recv_from_process" => Collective::recv,
        WAIT => {
            let ticket = site.attributes.integer(TICKET)?;
            let wait = move |call: &CustomCall<'_>| {
                communicator(call).ok().map_or(Ok(()), |it| it.finish(ticket))
            };
            return Ok(Some(Arc::new(wait)));
        }
        _ => return Ok(None),
    };
    let collective = Collective::of(site)?;
    Ok(Some(Arc::new(move |call| movement(&collective, call))))
}

struct Collective {
    /// For each array that it moves.
    tags: Vec<Tag>,
    ticket: Option<i64>,
    /// For a transfer, each is a source and a target.
    groups: Vec<Vec<usize>>,
    /// For each member, the groups that it is in and its positions there.
    places: FxHashMap<usize, Vec<(usize, usize)>>,
}

/// A part of an operand that goes to a member, or of a result that comes from one.
#[derive(Clone, Copy)]
struct Part {
    member: usize,
    start: usize,
}

impl Collective {
    fn of(site: &CallSite) -> Result<Self> {
        let malformed = || invalid!("the attribute `groups` must be a list of arrays");
        let Some(Attribute::List(groups)) = site.attributes.get("groups") else {
            return Err(malformed());
        };
        let members = |group: &Attribute| match group {
            Attribute::Array(ids) => {
                Ok(ids.as_slice::<i64>()?.iter().map(|&id| id as usize).collect())
            }
            _ => Err(malformed()),
        };
        let groups: Vec<Vec<usize>> = groups.iter().map(members).try_collect()?;
        let mut places = FxHashMap::<_, Vec<_>>::default();
        for (group, members) in groups.iter().enumerate() {
            izip!(0.., members)
                .for_each(|(position, &it)| places.entry(it).or_default().push((group, position)));
        }
        let (operation, channel) =
            (site.attributes.string("operation")?, site.attributes.integer("channel")?);
        let tag = |Slot { shape, .. }: &Slot| {
            Some(Tag::new(format!("`{operation}` of {} on channel {channel}", shape.as_ref()?)))
        };
        let moved =
            if site.target == "hloom.recv_from_process" { &site.results } else { &site.operands };
        Ok(Self {
            tags: moved.iter().filter_map(tag).collect(),
            ticket: site.attributes.integer(TICKET).ok(),
            groups,
            places,
        })
    }

    /// The caller's group, and its position there.
    fn group(&self, call: &CustomCall<'_>) -> Option<(&[usize], usize)> {
        let &(group, position) = self.places.get(&me(call))?.first()?;
        Some((&self.groups[group], position))
    }

    /// The other end of the pair in which the caller is the source (`end` 0) or the target (1).
    fn partner(&self, call: &CustomCall<'_>, end: usize) -> Option<usize> {
        let &(pair, _) = self.places.get(&me(call))?.iter().find(|it| it.1 == end)?;
        self.groups[pair].get(1 - end).copied()
    }

    /// Gives the caller's position in its group, or -1, and the group's size.
    fn group_position(&self, call: &CustomCall<'_>) -> Result<()> {
        let (position, size) =
            self.group(call).map_or((-1, 0), |(group, at)| (at as i32, group.len()));
        call.result(0)?.fill(position);
        call.result(1)?.fill(size as i32);
        Ok(())
    }

    /// Stacks a part from each member along a new first axis: its operand, or if that `is_cut` along
    /// its first axis, the part for the caller.
    fn swap_parts(&self, call: &CustomCall<'_>, is_cut: bool) -> Result<()> {
        let (group, _) = self.group(call).unwrap_or_default();
        let (shape, stack) = (call.operand_shape(0)?, call.result_shape(0)?.bytes());
        let bytes = shape.bytes()
            / shape.dims().first().filter(|_| is_cut).map_or(1, |&it| it.max(1) as usize);
        let parts = |step: usize| {
            izip!(0.., group).map(|(at, &member)| Part { member, start: at * step }).collect_vec()
        };
        if group.len() * bytes > stack || is_cut && group.len() * bytes > shape.bytes() {
            return Err(invalid!("the arrays are too small for a group of {}", group.len()));
        }
        self.move_parts(call, bytes, &parts(if is_cut { bytes } else { 0 }), &parts(bytes))
    }

    /// Gives every member the operand of the one whose position is in operand 1.
    fn broadcast(&self, call: &CustomCall<'_>) -> Result<()> {
        let (bytes, whole) = (call.operand_shape(0)?.bytes(), |&member| Part { member, start: 0 });
        let Some((group, _)) = self.group(call) else {
            return self.move_parts(call, bytes, &[], &[]);
        };
        let root = call.operand::<i32>(1)?.first().copied().unwrap_or_default();
        let Some(source) = usize::try_from(root).ok().and_then(|root| group.get(root)) else {
            return Err(invalid!("the root is {root}, but the group has {} members", group.len()));
        };
        let targets = group.iter().filter(|_| *source == me(call)).map(whole).collect_vec();
        self.move_parts(call, bytes, &targets, &[whole(source)])
    }

    fn permute(&self, call: &CustomCall<'_>) -> Result<()> {
        let [target, source] =
            [0, 1].map(|end| self.partner(call, end).map(|member| Part { member, start: 0 }));
        self.move_parts(call, call.operand_shape(0)?.bytes(), target.as_slice(), source.as_slice())
    }

    /// Sends parts of so many `bytes` from the operand, and receives parts into the start of the
    /// result, whose rest becomes zero.
    fn move_parts(
        &self,
        call: &CustomCall<'_>,
        bytes: usize,
        sends: &[Part],
        receives: &[Part],
    ) -> Result<()> {
        let (me, filled) = (me(call), receives.len() * bytes);
        let is_even = self.groups.iter().map(Vec::len).all_equal();
        let link = communicator(call).ok().and_then(Communicator::link).filter(|_| is_even);
        let (operand, mut result) = match link {
            Some(_) => (call.pointers()[0], call.pointers()[call.operand_count()]),
            None => (call.operand_bytes(0)?.as_ptr().cast_mut(), std::ptr::null_mut()),
        };
        if link.is_none() || receives.is_empty() {
            let staged = call.result_bytes(0)?;
            staged[filled..].fill(0);
            result = staged.as_mut_ptr();
        }
        if bytes == 0 {
            return Ok(());
        }
        let messages = |parts: &[Part], memory: *mut u8| {
            let others = parts.iter().filter(|it| it.member != me);
            others
                .map(|it| Message {
                    peer: Peer::Member(it.member),
                    data: memory.wrapping_add(it.start),
                    bytes,
                })
                .collect_vec()
        };
        let own = |parts: &[Part], memory: *mut u8| {
            parts.iter().find(|it| it.member == me).map(|it| memory.wrapping_add(it.start))
        };
        let (own, sends, receives) = (
            own(sends, operand).zip(own(receives, result)),
            messages(sends, operand),
            messages(receives, result),
        );
        let communicator =
            (sends.len() + receives.len() > 0).then(|| communicator(call)).transpose()?;
        if let Some(link) = link {
            // SAFETY: the parts lie in the call's buffers, which the stream has in this order.
            return unsafe {
                own.iter().try_for_each(|&(from, to)| call.device().copy(to, from, bytes))?;
                link.queue(call.stream(), &sends, &receives)
            };
        }
        // What is staged for a GPU is gone when the call returns.
        let ticket = self.ticket.filter(|_| call.stream().is_null());
        // SAFETY: the parts lie in the call's buffers, which stay as they are until the wait for the
        // ticket. A failure before that abandons the messages.
        unsafe {
            let started = communicator.map(|it| {
                it.start(ticket.unwrap_or(Communicator::AT_ONCE), &self.tags[0], &sends, &receives)
            });
            own.inspect(|&(from, to)| to.copy_from_nonoverlapping(from, bytes));
            let finish = |it: &Communicator| it.finish(Communicator::AT_ONCE);
            let outcome = started
                .unwrap_or(Ok(()))
                .and_then(|()| communicator.filter(|_| ticket.is_none()).map_or(Ok(()), finish));
            outcome.inspect_err(|error| communicator.into_iter().for_each(|it| it.abandon(error)))
        }
    }

    /// The operands are the data and then a token.
    fn send(&self, call: &CustomCall<'_>) -> Result<()> {
        let Some(target) = self.partner_or_any(call, 0) else { return Ok(()) };
        izip!(0.., &self.tags).try_for_each(|(index, tag)| {
            communicator(call)?.leave(target, tag, call.operand_bytes(index)?)
        })
    }

    /// The results are the data and then a token.
    fn recv(&self, call: &CustomCall<'_>) -> Result<()> {
        for (index, tag) in self.tags.iter().enumerate() {
            let result = call.result_bytes(index)?;
            result.fill(0);
            if let Some(peer) = self.partner_or_any(call, 1) {
                communicator(call)?.swap(tag, &[], &mut [(peer, result)])?;
            }
        }
        Ok(())
    }

    fn partner_or_any(&self, call: &CustomCall<'_>, end: usize) -> Option<Peer> {
        if self.groups.is_empty() {
            Some(Peer::Any)
        } else {
            self.partner(call, end).map(Peer::Member)
        }
    }
}

fn me(call: &CustomCall<'_>) -> usize {
    communicator(call).map_or(0, |it| it.member)
}

fn communicator<'a>(call: &CustomCall<'a>) -> Result<&'a Communicator> {
    let communicator = call.state().communicator.as_ref();
    communicator.ok_or_else(|| {
        invalid!("this op needs other processes; run the program with `execute_grid`")
    })
}
