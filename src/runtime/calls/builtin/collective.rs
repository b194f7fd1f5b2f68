//! The movements of data that collectives expand to. Any arithmetic happens in compiled code.
//!
//! The attribute `groups` lists the process groups, each a dense array of process numbers, and
//! `operation` and `channel` tag the messages. A process outside all groups gets zeros.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::artifact::{Attribute, CallSite};
use crate::runtime::collective::{Exchange, Peer, Tag};
use crate::runtime::{CustomCall, Handler};
use crate::types::{Result, Shape, invalid};

type Movement = fn(&Collective, &CustomCall<'_>) -> Result<()>;

pub(super) fn resolve(site: &CallSite) -> Result<Option<Handler>> {
    let movement: Movement = match site.target.as_str() {
        "hloom.group_position" => Collective::group_position,
        "hloom.all_gather" => Collective::all_gather,
        "hloom.all_to_all" => Collective::all_to_all,
        "hloom.broadcast" => Collective::broadcast,
        "hloom.permute" => Collective::permute,
        "hloom.send_to_process" => Collective::send,
        "hloom.recv_from_process" => Collective::recv,
        _ => return Ok(None),
    };
    let collective = Collective::of(site)?;
    Ok(Some(Arc::new(move |call| movement(&collective, call))))
}

struct Collective {
    operation: Arc<str>,
    channel: i64,
    /// For a transfer, each is a source and a target.
    groups: Vec<Vec<Peer>>,
}

impl Collective {
    fn of(site: &CallSite) -> Result<Self> {
        let malformed = || invalid!("the attribute `groups` must be a list of arrays");
        let Some(Attribute::List(groups)) = site.attributes.get("groups") else {
            return Err(malformed());
        };
        let members = |group: &Attribute| match group {
            Attribute::Array(ids) => {
                Ok(ids.as_slice::<i64>()?.iter().map(|&id| Peer::Process(id as usize)).collect())
            }
            _ => Err(malformed()),
        };
        Ok(Self {
            operation: site.attributes.string("operation")?.into(),
            channel: site.attributes.integer("channel")?,
            groups: groups.iter().map(members).collect::<Result<_>>()?,
        })
    }

    fn tag(&self, shape: &Shape) -> Tag {
        Tag { operation: self.operation.clone(), channel: self.channel, shape: shape.clone() }
    }

    /// The caller's group, and its position there.
    fn group(&self, call: &CustomCall<'_>) -> Option<(&[Peer], usize)> {
        let me = me(call);
        self.groups
            .iter()
            .find_map(|group| Some((&group[..], group.iter().position(|&peer| peer == me)?)))
    }

    /// Gives the caller's position in its group, or -1, and the group's size.
    fn group_position(&self, call: &CustomCall<'_>) -> Result<()> {
        let (position, size) =
            self.group(call).map_or((-1, 0), |(group, at)| (at as i32, group.len()));
        call.result(0)?.fill(position);
        call.result(1)?.fill(size as i32);
        Ok(())
    }

    /// Stacks the group's operands along a new first axis.
    fn all_gather(&self, call: &CustomCall<'_>) -> Result<()> {
        let data = call.operand_bytes(0)?;
        self.swap_parts(
            call,
            data.len(),
            |_| Some(data),
            |exchange, others, tag| {
                exchange.send(
                    &others.iter().map(|&(_, peer)| peer).collect::<SmallVec<[_; 8]>>(),
                    tag,
                    data,
                )
            },
        )
    }

    /// Sends part `i` along the first axis to member `i`, and stacks the parts that arrive.
    fn all_to_all(&self, call: &CustomCall<'_>) -> Result<()> {
        let data = call.operand_bytes(0)?;
        let parts = call.operand_shape(0)?.dims().first().map_or(1, |&parts| parts as usize);
        let size = data.len() / parts.max(1);
        let part = |position: usize| data.get(position * size..(position + 1) * size);
        self.swap_parts(call, size, part, |exchange, others, tag| {
            others.iter().try_for_each(|&(position, peer)| {
                exchange.send(&[peer], tag, part(position).unwrap_or_default())
            })
        })
    }

    /// Fills the result with a part of `size` bytes from each member, and zeros after them.
    fn swap_parts<'a>(
        &self,
        call: &CustomCall<'a>,
        size: usize,
        part_for: impl Fn(usize) -> Option<&'a [u8]>,
        send: impl Fn(&dyn Exchange, &[(usize, Peer)], &Tag) -> Result<()>,
    ) -> Result<()> {
        let result = call.result_bytes(0)?;
        let (group, position) = self.group(call).unwrap_or_default();
        let Some((stack, rest)) = result.split_at_mut_checked(group.len() * size) else {
            return Err(invalid!("the result is too small for a group of {}", group.len()));
        };
        rest.fill(0);
        if stack.is_empty() {
            return Ok(());
        }
        stack[position * size..][..size].copy_from_slice(part_for(position).unwrap_or_default());
        let others: SmallVec<[_; 8]> =
            group.iter().copied().enumerate().filter(|&(at, _)| at != position).collect();
        if others.is_empty() {
            return Ok(());
        }
        let (exchange, tag) = (exchange(call)?, self.tag(call.operand_shape(0)?));
        send(exchange, &others, &tag)?;
        others.iter().try_for_each(|&(at, peer)| {
            exchange.receive(peer, &tag, &mut stack[at * size..][..size])
        })
    }

    /// Gives every member the operand of the one whose position is in operand 1.
    fn broadcast(&self, call: &CustomCall<'_>) -> Result<()> {
        let Some((group, position)) = self.group(call) else {
            call.result_bytes(0)?.fill(0);
            return Ok(());
        };
        let root = call.operand::<i32>(1)?.first().copied().unwrap_or_default();
        let Some(&source) = usize::try_from(root).ok().and_then(|root| group.get(root)) else {
            return Err(invalid!("the root is {root}, but the group has {} members", group.len()));
        };
        let tag = self.tag(call.operand_shape(0)?);
        if source != group[position] {
            return exchange(call)?.receive(source, &tag, call.result_bytes(0)?);
        }
        let data = call.update_bytes(0, 0)?;
        let others: SmallVec<[_; 8]> =
            group.iter().copied().filter(|&peer| peer != source).collect();
        if others.is_empty() { Ok(()) } else { exchange(call)?.send(&others, &tag, data) }
    }

    fn permute(&self, call: &CustomCall<'_>) -> Result<()> {
        let (me, tag) = (me(call), self.tag(call.operand_shape(0)?));
        match self.partner(me, 0) {
            Some(target) if target == me => return call.update_bytes(0, 0).map(drop),
            Some(target) => exchange(call)?.send(&[target], &tag, call.operand_bytes(0)?)?,
            None => {}
        }
        self.receive_into(call, self.partner(me, 1), 0)
    }

    /// The operands are the data and then a token.
    fn send(&self, call: &CustomCall<'_>) -> Result<()> {
        let Some(target) = self.partner_or_any(call, 0) else { return Ok(()) };
        (0..call.operand_count().saturating_sub(1)).try_for_each(|index| {
            let tag = self.tag(call.operand_shape(index)?);
            exchange(call)?.send(&[target], &tag, call.operand_bytes(index)?)
        })
    }

    /// The results are the data and then a token.
    fn recv(&self, call: &CustomCall<'_>) -> Result<()> {
        let source = self.partner_or_any(call, 1);
        (0..call.result_count().saturating_sub(1))
            .try_for_each(|index| self.receive_into(call, source, index))
    }

    fn receive_into(
        &self,
        call: &CustomCall<'_>,
        source: Option<Peer>,
        index: usize,
    ) -> Result<()> {
        let result = call.result_bytes(index)?;
        let Some(source) = source else {
            result.fill(0);
            return Ok(());
        };
        exchange(call)?.receive(source, &self.tag(call.result_shape(index)?), result)
    }

    /// The other end of the pair in which `me` is the source (`end` 0) or the target (1).
    fn partner(&self, me: Peer, end: usize) -> Option<Peer> {
        self.groups.iter().find(|pair| pair.get(end) == Some(&me))?.get(1 - end).copied()
    }

    fn partner_or_any(&self, call: &CustomCall<'_>, end: usize) -> Option<Peer> {
        if self.groups.is_empty() { Some(Peer::Any) } else { self.partner(me(call), end) }
    }
}

fn me(call: &CustomCall<'_>) -> Peer {
    Peer::Process(call.state().exchange.as_ref().map_or(0, |exchange| exchange.process()))
}

fn exchange<'a>(call: &CustomCall<'a>) -> Result<&'a dyn Exchange> {
    let exchange = call.state().exchange.as_deref();
    exchange.ok_or_else(|| {
        invalid!("this op needs other processes; run the program with `execute_grid`")
    })
}
