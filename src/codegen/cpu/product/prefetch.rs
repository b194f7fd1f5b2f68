//! Fetches what a product will read next while it multiplies.
//!
//! Packing alone is a burst of cache misses during which nothing is computed. So each step of the
//! innermost loop asks for one line of the next block's source, and the tiles take turns.

use super::blocking::Blocking;
use super::shape::Product;
use crate::codegen::cpu::evaluate::Evaluator;
use crate::codegen::cpu::streams::{LEAD_BYTES, LINE_BYTES};
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Graph, Node};

/// With more uses of each packed element than this, the time to pack does not show.
const MOST_REUSE: i64 = 1024;

/// How far a `right` that is streamed is fetched ahead, to hide the latency of memory.
const BLOCKS_AHEAD: i64 = 2;

pub struct Prefetch {
    /// Loads whose addresses are to be fetched at each step.
    pub loads: Vec<Node>,
    next_block: Option<NextBlock>,
}

/// How to get from an element of `right` to its twin in the next block.
struct NextBlock {
    /// Stands for that distance, in elements.
    distance: Var,
    along_n: i64,
    along_k: i64,
    /// The values of n that one tile fetches.
    share: i64,
}

impl Prefetch {
    pub fn plan(evaluator: &mut Evaluator, product: &Product, blocking: &Blocking) -> Self {
        let (graph, l2_bytes) = (&mut evaluator.graph, evaluator.machine.l2_bytes);
        let mut prefetch = Self { loads: Vec::new(), next_block: None };
        let (ks, n) = (product.fold(graph).vars.clone(), product.n);
        let k = ks[ks.len() - 1];
        let block_bytes = blocking.depth * blocking.width * graph.ty(product.sum).bytes() as i64;
        let has_next = blocking.depths.count() > 1 || n.extent > blocking.width;

        if blocking.packs
            && has_next
            && product.reuse() <= MOST_REUSE
            && block_bytes <= l2_bytes / 3
            && let Some((load, access)) = only_load(graph, product.right, &[k, n])
            && let (Some(along_n), Some(along_k)) =
                (access.offset.stride(n), access.offset.stride(ks[blocking.depth_var]))
        {
            let (distance, share) = (graph.var(2), LINE_BYTES / graph.ty(load).bytes() as i64);
            // A source that lies along k has a line of its own for each value of n.
            let turn = if along_n == 1 { 0.into() } else { Index::from(k) % share * along_n };
            let ahead = Access::new(access.memory, access.offset + distance + turn);
            prefetch.loads.push(graph.add(Expr::Load(ahead), graph.ty(load)));
            prefetch.next_block = Some(NextBlock { distance, along_n, along_k, share });
        }

        // Many rows of `right` that are read a piece at a time hide their order from the processor.
        if blocking.streams
            && let Some((load, access)) = only_load(graph, product.right, &[k, n])
            && let Some(along_k) = access.offset.stride(k)
        {
            let line = LINE_BYTES / graph.ty(load).bytes() as i64;
            let lead = match blocking.is_in_order {
                true => LEAD_BYTES / 2 / LINE_BYTES * line,
                false => BLOCKS_AHEAD * blocking.depth * along_k,
            };
            for piece in (0..blocking.lanes).step_by(line as usize) {
                let below = access.offset.clone() + (lead + piece);
                let ahead = Expr::Load(Access::new(access.memory, below));
                prefetch.loads.push(graph.add(ahead, graph.ty(load)));
            }
        }

        // A `left` that lies along m is read across lines, which no processor foresees.
        if let Some(m) = product.m
            && let Some((load, access)) = only_load(graph, product.sum, &[k, m])
            && access.offset.stride(m) == Some(1)
            && m.extent * k.extent * graph.ty(load).bytes() as i64 > l2_bytes / 2
        {
            let ahead = Access::new(
                access.memory,
                access.offset + 2 * LINE_BYTES / graph.ty(load).bytes() as i64,
            );
            prefetch.loads.push(graph.add(Expr::Load(ahead), graph.ty(load)));
        }
        prefetch
    }

    /// The binding that the loads need in the current tile, if the block of k starts at `first_k`.
    pub fn binding<'e>(
        &self,
        evaluator: &Evaluator<'e>,
        (product, blocking): (&Product, &Blocking),
        first_k: Lanes<'e>,
    ) -> Option<(Var, Lanes<'e>)> {
        let NextBlock { distance, along_n, along_k, share } = *self.next_block.as_ref()?;
        let tile = product.m.map_or(evaluator.number(0), |m| evaluator.binding(m)).unsigned()
            / blocking.rows;
        let turn = (tile % ceil_div(blocking.lanes, share)).signed() * (share * along_n);
        let (k, length) = blocking.depths.0[blocking.depth_var];
        let sideways = blocking.width * along_n - first_k * along_k;
        Some((distance, turn + sideways.unless((first_k + length).lt(k.extent), length * along_k)))
    }
}

/// The one load under `node` that depends on all of `vars`.
fn only_load(graph: &Graph, node: Node, vars: &[Var]) -> Option<(Node, Access)> {
    let nodes = graph.reachable(&[node]).into_iter();
    let mut loads = nodes.filter_map(|node| match graph.expr(node) {
        Expr::Load(access) if vars.iter().all(|var| access.offset.vars().contains(var)) => {
            Some((node, access.clone()))
        }
        _ => None,
    });
    loads.next().filter(|_| loads.next().is_none())
}
