//! CPU kernels. Each is shaped by the op that dominates its fusion.

mod evaluate;
mod grid;
mod lanes;
mod loops;
mod product;
mod scan;
mod segments;
mod sort;

use self::evaluate::Evaluator;
use self::lanes::Machine;
use self::scan::Scan;
use self::sort::Sort;
use super::emit::{Emitter, Features};
use super::graph::{Expr, Graph, Nest};
use super::scalarize::Scalarizer;
use super::target::Settings;
use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Op};
use crate::types::Result;

/// A kernel that runs once and does no more than this rounds each op as it is written.
const NEGLIGIBLE_WORK: i64 = 20_000;

/// How the host program uses a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Usage {
    /// Whether the results already hold the arrays that the kernel updates.
    pub is_in_place: bool,
    pub is_in_loop: bool,
}

/// What the host program must know of a kernel.
#[derive(Clone, Copy, Debug, Default)]
pub struct Summary {
    pub tasks: i64,
    pub scratch_bytes: usize,
    /// The arithmetic ops on elements.
    pub flops: i64,
    /// Whether the kernel is so small that the host program should hold its code.
    pub is_inline: bool,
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
        avx512: target.has_masks,
        pair_products: target.is_x86(),
    };
    let (emitter, machine) = (Emitter::new(cursor, features), Machine::new(settings));
    let mut scalarizer = Scalarizer::new(body);
    let result = body.yielded()[0];
    let root = result.producer().filter(|_| result.shape().count() > 0);

    if let Some(op) = root
        && let Some(kernel) = AlongAxis::read(&mut scalarizer, op)?
    {
        let mut evaluator = Evaluator::new(&emitter, scalarizer.graph, machine);
        let tasks = kernel.emit(&mut evaluator);
        let (scratch_bytes, flops) = (evaluator.scratch_bytes(), op.operand(0).shape().count());
        return Ok(Summary { tasks, scratch_bytes, flops, is_inline: false });
    }

    let nest = scalarizer.nest(usage.is_in_place)?;
    let nest = scalarizer.graph.fit_loops(nest);
    let (flops, work) = (flops(&scalarizer.graph, &nest), scalarizer.graph.work(&nest));
    let mut evaluator = Evaluator::new(&emitter, scalarizer.graph, machine);
    if !usage.is_in_loop && work <= NEGLIGIBLE_WORK {
        emitter.forbid_contraction();
    }
    let is_small = work <= loops::MOST_INLINE_WORK;
    let as_product = if is_small { None } else { product::emit(&mut evaluator, &nest) };
    let tasks = as_product.unwrap_or_else(|| loops::emit(&mut evaluator, nest));
    let scratch_bytes = evaluator.scratch_bytes();
    Ok(Summary {
        tasks,
        scratch_bytes,
        flops,
        is_inline: machine.optimize && is_small && scratch_bytes == 0,
    })
}

/// An op whose results cannot be computed one by one, and that has a kernel of its own.
enum AlongAxis {
    Scan(Scan),
    Sort(Sort),
}

impl AlongAxis {
    fn read(scalarizer: &mut Scalarizer, op: Op) -> Result<Option<Self>> {
        Ok(Some(match OpKind::of(op)? {
            OpKind::Scan { axis, reverse } => {
                Self::Scan(Scan::read(scalarizer, op, axis, reverse)?)
            }
            OpKind::Sort { axis, .. } => Self::Sort(Sort::read(scalarizer, op, axis)?),
            OpKind::TopK { .. } => Self::Sort(Sort::read_top_k(scalarizer, op)?),
            _ => return Ok(None),
        }))
    }

    /// Emits the kernel, and gives the number of tasks.
    fn emit(&self, evaluator: &mut Evaluator) -> i64 {
        match self {
            Self::Scan(scan) => scan.emit(evaluator),
            Self::Sort(sort) => sort.emit(evaluator),
        }
    }
}

fn flops(graph: &Graph, nest: &Nest) -> i64 {
    let of_node = |(node, evaluations): (_, i64)| match graph.expr(node) {
        Expr::Apply(..) | Expr::Update(..) => evaluations,
        Expr::Fold(fold, _) => evaluations.saturating_mul(fold.length()),
        _ => 0,
    };
    graph.census(nest).into_iter().map(of_node).fold(0, i64::saturating_add)
}
