//! What a product asks for ahead of time, at each step of its innermost loop.

use serde::{Deserialize, Serialize};

use super::Gemm;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, Node};
use crate::codegen::schedule::{LINE_BYTES, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prefetch {
    /// The source of the next panels. Packing alone is a burst of misses during which nothing is
    /// computed, so each step asks for one line, and the tiles take turns.
    Panels,
    /// A `right` that is read where it lies, several rows at a time, which hides their order.
    Right,
    /// A `left` that lies along m, and so is read across lines.
    Left,
}

#[derive(Clone, Debug, Default)]
pub struct Prefetches {
    /// Loads whose addresses are to be fetched at each step.
    pub loads: Vec<Node>,
    pub next_block: Option<NextBlock>,
}

/// How to get from an element of `right` to its twin in the next block.
#[derive(Clone, Copy, Debug)]
pub struct NextBlock {
    /// Stands for that distance, in elements.
    pub distance: Var,
    pub along_n: i64,
    pub along_k: i64,
    /// The values of n that one tile fetches.
    pub share: i64,
}

impl Prefetches {
    /// What is not one load with fixed strides is left to the processor.
    pub fn plan(graph: &mut Graph, machine: &Machine, gemm: &Gemm, wanted: &[Prefetch]) -> Self {
        let mut all = Self::default();
        for &what in wanted {
            all.add(graph, machine, gemm, what);
        }
        all
    }

    fn add(
        &mut self,
        graph: &mut Graph,
        machine: &Machine,
        gemm: &Gemm,
        what: Prefetch,
    ) -> Option<()> {
        let (product, ks) = (&gemm.product, gemm.product.fold(graph).vars.clone());
        let (k, n) = (ks[ks.len() - 1], product.n);
        let (load, Access { memory, offset, .. }) = match what {
            Prefetch::Left => only_load(graph, product.sum, &[k, product.m?])?,
            _ => only_load(graph, product.right, &[k, n])?,
        };
        let (ty, line) = (graph.ty(load), LINE_BYTES / graph.ty(load).bytes() as i64);
        let distances: Vec<Index> = match what {
            Prefetch::Panels if self.next_block.is_none() => {
                let (along_n, along_k) = (offset.stride(n)?, offset.stride(ks[gemm.depth_var])?);
                let distance = graph.var(2);
                self.next_block = Some(NextBlock { distance, along_n, along_k, share: line });
                // A source that lies along k has a line of its own for each value of n.
                let turn = if along_n == 1 { 0.into() } else { Index::from(k) % line * along_n };
                vec![turn + distance]
            }
            Prefetch::Right => {
                let lead = match gemm.depth {
                    1 => machine.lead_bytes() / 2 / LINE_BYTES * line,
                    rows => 2 * rows * offset.stride(k)?,
                };
                (0..gemm.lanes).step_by(line as usize).map(|piece| (lead + piece).into()).collect()
            }
            Prefetch::Left if offset.stride(product.m?) == Some(1) => vec![(2 * line).into()],
            _ => return None,
        };
        let ahead = |distance| Expr::Load(Access::new(memory, offset.clone() + distance));
        self.loads.extend(distances.into_iter().map(|distance| graph.add(ahead(distance), ty)));
        Some(())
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
