//! What a product asks for ahead of time, mostly at each step of its innermost loop.

use serde::{Deserialize, Serialize};

use super::Gemm;
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Graph, Node};
use crate::codegen::schedule::{LINE_BYTES, Machine};

/// More tiles than this leave memory time enough, even if they ask for the same lines.
const MOST_TURNS: i64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Prefetch {
    /// The source of the next panels. Packing alone is a burst of misses during which nothing is
    /// computed, so the tiles of a block share its lines, and ask for them as they go. To ask for
    /// one twice would miss twice, since the rows of a matrix crowd into few sets of the cache.
    Panels,
    /// A `right` that is read where it lies, several rows at a time, which hides their order.
    Right,
    /// A `right` that lies in panels, and so is one stream. The tiles of a block take turns to ask
    /// for the next.
    Stream,
    /// A `left` that lies along m, and so is read across lines.
    Left,
    /// What the epilogue reads and writes for a tile, once, before that tile's last block of k.
    Results,
}

#[derive(Clone, Debug, Default)]
pub struct Prefetches {
    /// Loads whose addresses are to be fetched at each step.
    pub loads: Vec<Node>,
    /// Likewise for each row of a tile.
    pub results: Vec<Node>,
    pub next_block: Option<NextBlock>,
    pub stream: Option<Stream>,
}

/// How far ahead of its own share of a block a tile prefetches, in elements.
#[derive(Clone, Copy, Debug)]
pub struct Stream {
    /// Stands for that distance.
    pub distance: Var,
    /// So many tiles share a block, and their shares lie so far apart.
    pub turns: i64,
    pub share: i64,
    /// What each value before the block's first, of the loop that is cut, adds.
    pub per_depth: i64,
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
    /// It fetches one of so many parts of the last loop of k, at that share of the loop's pace.
    pub parts: i64,
    /// Stands for what that adds to the loop's value over `parts`.
    pub lag: Var,
}

impl Prefetches {
    /// What is not one load with fixed strides is left to the processor.
    pub fn plan(graph: &mut Graph, machine: &Machine, gemm: &Gemm, wanted: &[Prefetch]) -> Self {
        let mut all = Self::default();
        for &what in wanted {
            _ = match what {
                Prefetch::Stream => all.add_stream(graph, machine, gemm),
                Prefetch::Results => all.add_results(graph, gemm),
                _ => all.add(graph, machine, gemm, what),
            };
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
                let (distance, lag) = (graph.var(2), graph.var(2 * k.extent));
                let tiles = ceil_div(gemm.height, gemm.rows) / ceil_div(gemm.lanes, line);
                let parts = 1 << tiles.clamp(1, gemm.depths.length(k)).ilog2();
                self.next_block =
                    Some(NextBlock { distance, along_n, along_k, share: line, parts, lag });
                // A source that lies along k has a line of its own for each value of n.
                let turn = if along_n == 1 { 0.into() } else { Index::from(k) % line * along_n };
                let ahead =
                    graph.add(Expr::Load(Access::new(memory, offset + turn + distance)), ty);
                self.loads.extend(graph.substitute(&[ahead], &[(k, Index::from(k) / parts + lag)]));
                return Some(());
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

    fn add_results(&mut self, graph: &mut Graph, gemm: &Gemm) -> Option<()> {
        let (m, n) = (gemm.product.m?, gemm.product.n);
        for node in gemm.product.epilogue(graph) {
            let is_tile = |it: &&Access| {
                it.offset.stride(n) == Some(1) && it.offset.stride(m).is_some_and(|it| it != 0)
            };
            let (Some(access), ty) =
                (graph.expr(node).access().filter(is_tile).cloned(), graph.ty(node))
            else {
                continue;
            };
            for line in (0..gemm.lanes).step_by(LINE_BYTES as usize / ty.bytes()) {
                let ahead = Access::new(access.memory, access.offset.clone() + line);
                self.results.push(graph.add(Expr::Load(ahead), ty));
            }
        }
        Some(())
    }

    fn add_stream(&mut self, graph: &mut Graph, machine: &Machine, gemm: &Gemm) -> Option<()> {
        let (product, ks) = (&gemm.product, gemm.product.fold(graph).vars.clone());
        let ((panel, _), (cut, length)) = (product.panel?, gemm.depths.0[gemm.depth_var]);
        let nodes = graph.reachable(&[product.right]).into_iter();
        let load = nodes.max_by_key(|&node| graph.touched_bytes(&[node]) as i64)?;
        let (Access { memory, offset, .. }, ty) =
            (graph.expr(load).access()?.clone(), graph.ty(load));
        let moving: Vec<_> = ks[gemm.depth_var..]
            .iter()
            .map(|&k| Some((k, offset.stride(k)?)))
            .collect::<Option<_>>()?;
        let step = moving
            .iter()
            .map(|it| it.1)
            .rfind(|&stride| stride > 0)
            .filter(|_| self.stream.is_none())?;

        let (bytes, tiles) = (ty.bytes() as i64, ceil_div(gemm.height, gemm.rows));
        let turns =
            (1..=tiles.min(MOST_TURNS)).rfind(|&it| moving.iter().all(|k| k.1 % it == 0))?;
        let block = length * offset.weight(cut);
        let ahead = match gemm.depths.count() {
            _ if tiles == 1 && gemm.panels.is_empty() => machine.lead_bytes() / bytes,
            1 => gemm.width / gemm.lanes * (offset.weight(panel) + gemm.lanes),
            _ => block,
        };
        let (distance, per_depth) = (graph.parameter(2), offset.weight(cut) / turns * (turns - 1));
        self.stream = Some(Stream { distance, turns, share: block / turns, per_depth });
        let slower = moving.iter().map(|&(k, stride)| Index::from(k) * (stride / turns - stride));
        let first = offset + slower.sum::<Index>() + distance + ahead;
        let lines = (0..step / turns * gemm.granule()).step_by((LINE_BYTES / bytes) as usize);
        let at = |line: i64| Expr::Load(Access::new(memory, first.clone() + line));
        self.loads.extend(lines.map(|line| graph.add(at(line), ty)));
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
