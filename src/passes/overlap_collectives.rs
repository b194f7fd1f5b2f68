//! Splits each movement of data into its start and a wait, with independent kernels between.
//!
//! The wait has the buffers of the start, so they stay as they are until then. It comes before any
//! control flow, so that no way out of a program leaves data on the move.

use itertools::Itertools;

use super::analysis::storage::{accesses, bytes, host_ops, is_control_flow};
use crate::artifact::{MOVEMENTS, TICKET, WAIT};
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::{Buffers, Call, unviewed};
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Value};
use crate::types::Result;

/// How many ops after a start are looked at. It keeps the pass linear.
const REACH: usize = 64;

pub fn run(module: Op) -> Result<()> {
    if !Settings::of(module)?.optimize {
        return Ok(());
    }
    let calls = host_ops(Entry::of(module)?.function)
        .into_iter()
        .filter_map(|op| Some((op, Call::of(op)?)));
    for (ticket, (start, call)) in
        calls.filter(|(_, call)| is_movement(call)).enumerate().collect_vec()
    {
        let Some(end) = make_room(start, &call.buffers) else { continue };
        let context = start.context();
        let ticket = (TICKET.to_owned(), Attr::i64(context, ticket as i64));
        let mut config = call.backend_config.and_then(Attr::as_dictionary).unwrap_or_default();
        config.push(ticket.clone());
        start.set_attribute("backend_config", Attr::dictionary(context, &config));
        let backend_config = Some(Attr::dictionary(context, &[ticket]));
        Call { target: WAIT.into(), backend_config, ..call }
            .create(Cursor::before(end).located(start.location()));
    }
    Ok(())
}

fn is_movement(call: &Call) -> bool {
    MOVEMENTS.contains(&call.target.as_str())
}

/// Brings kernels forward until they touch as many bytes as the movement, and gives the op before
/// which it must end, unless nothing would happen meanwhile.
fn make_room(start: Op, moved: &Buffers) -> Option<Op> {
    let is_barrier = |op: &Op| {
        let is_foreign =
            Call::of(*op).is_some_and(|call| !is_movement(&call) && call.target != WAIT);
        is_foreign || is_control_flow(*op) || op.next().is_none()
    };
    let later = std::iter::successors(start.next(), |op| op.next()).take(REACH);
    let (mut end, mut held, mut work) = (None, vec![moved.clone()], 0);
    for op in later.take_while_inclusive(|op| !is_barrier(op)).collect_vec() {
        let own = accesses(op);
        let is_free = !is_barrier(&op) && !held.iter().any(|other| conflict(&own, other));
        match end {
            None if is_free => {}
            Some(end) if is_free && op.is(Opcode::Kernel) && work < size(moved) => hoist(op, end),
            _ => {
                end = end.or(Some(op));
                held.push(own);
                continue;
            }
        }
        work += size(&own);
    }
    end.filter(|_| work > 0)
}

fn size(Buffers { ins, outs }: &Buffers) -> usize {
    ins.iter().chain(outs).copied().map(bytes).sum()
}

fn conflict(one: &Buffers, other: &Buffers) -> bool {
    let meet = |a: &[Value], b: &[Value]| {
        a.iter().cartesian_product(b).any(|(a, b)| unviewed(*a).0 == unviewed(*b).0)
    };
    meet(&one.outs, &other.ins) || meet(&one.outs, &other.outs) || meet(&one.ins, &other.outs)
}

/// Moves `op` before `end`, and with it the ops from there on that define its buffers.
fn hoist(op: Op, end: Op) {
    let passed =
        std::iter::successors(Some(end), |it| it.next()).take_while(|&it| it != op).collect_vec();
    let defining =
        op.operands().into_iter().filter_map(Value::producer).filter(|it| passed.contains(it));
    defining.unique().collect_vec().into_iter().for_each(|it| hoist(it, end));
    Cursor::before(end).take(op);
}
