//! CPU kernels. Each is shaped by the op that dominates its fusion.

mod evaluate;
mod grid;
mod lanes;
mod loops;
mod product;
mod scan;
mod scratch;
mod segments;
mod sort;
mod staged;
mod streams;

use self::evaluate::Evaluator;
use self::lanes::Machine;
use super::Usage;
use super::emit::{Emitter, Features};
use super::graph::scalarize::{AlongAxis, Scalarizer};
use super::schedule::target::Settings;
use crate::ir::{Block, Cursor};
use crate::types::Result;

/// What the host program must know of a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub tasks: i64,
    pub scratch_bytes: usize,
    /// The arithmetic ops on elements.
    pub flops: i64,
    /// Whether the kernel is so small that the host program should hold its code.
    pub is_inline: bool,
    /// Whether its code is short rather than fast.
    pub is_frugal: bool,
}

/// Fills a kernel's function, at whose entry `cursor` stands, from the region of a fusion.
///
/// The function takes the array of its buffers, its scratch memory and a range of tasks.
pub fn emit_kernel(
    cursor: Cursor,
    body: Block,
    usage: Usage,
    settings: &Settings,
) -> Result<Summary> {
    let target = &settings.target;
    let features = Features {
        fma: target.has_fma,
        rounding: !target.is_x86() || target.has("sse4.1"),
        half_conversion: !target.is_x86() || target.has("f16c"),
        avx512: target.has_avx512,
        pair_products: target.is_x86(),
        bfloat_conversion: false,
        gpu: false,
    };
    let (emitter, machine) = (Emitter::new(cursor, features), Machine::new(settings));
    let mut scalarizer = Scalarizer::new(body);
    let is_frugal = |work| usage.may_be_frugal && work <= loops::MOST_FRUGAL_WORK;

    if let Some(kernel) = AlongAxis::read(&mut scalarizer)? {
        let (flops, is_frugal) = (kernel.count(), is_frugal(kernel.work()));
        let machine = Machine { is_frugal, ..machine };
        let mut evaluator = Evaluator::new(&emitter, scalarizer.graph, machine);
        let tasks = match kernel {
            AlongAxis::Scan(scan) => scan.emit(&mut evaluator),
            AlongAxis::Sort(sort) => sort.emit(&mut evaluator),
        };
        let scratch_bytes = evaluator.reserved_bytes();
        return Ok(Summary { tasks, scratch_bytes, flops, is_inline: false, is_frugal });
    }

    let nest = scalarizer.nest(usage.is_in_place)?;
    let nest = scalarizer.graph.fit_loops(nest);
    let (flops, work) = (scalarizer.graph.flops(&nest), scalarizer.graph.work(&nest));
    // The order of a sum follows from the tiles, and must not depend on a setting.
    let is_frugal = is_frugal(work);
    let keeps_tiles = scalarizer.graph.has_inexact_fold(&nest.roots);
    let machine = Machine { is_frugal: is_frugal && !keeps_tiles, ..machine };
    let mut evaluator = Evaluator::new(&emitter, scalarizer.graph, machine);
    let is_small = work <= loops::MOST_INLINE_WORK;
    let is_plain = is_small || machine.is_frugal;
    let mut special = [product::emit, staged::emit].into_iter().filter(|_| !is_plain);
    let tasks = special.find_map(|emit| emit(&mut evaluator, &nest));
    let tasks = tasks.unwrap_or_else(|| loops::emit(&mut evaluator, nest));
    let scratch_bytes = evaluator.reserved_bytes();
    Ok(Summary {
        tasks,
        scratch_bytes,
        flops,
        is_inline: machine.optimize && is_small && scratch_bytes == 0,
        is_frugal,
    })
}
