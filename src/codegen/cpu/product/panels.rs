//! Packs a product's factors, and reads them back.

use itertools::{Itertools, izip};

use crate::codegen::cpu::evaluate::{Evaluator, Role};
use crate::codegen::cpu::ranges::Ranges;
use crate::codegen::cpu::scratch::Scratch;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Graph, Node};
use crate::codegen::schedule::cpu::{Gemm, Panels, Side};
use crate::ir::ops::Elementwise;

pub struct Packed<'a> {
    gemm: &'a Gemm,
    pub plan: &'a Panels,
    place: Scratch,
    /// How many steps each value of the loop that is cut into blocks stands for.
    depth_stride: i64,
    /// Two if a step's real parts lie before its imaginary ones, so that a tile need not part them.
    planes: i64,
}

impl<'a> Packed<'a> {
    pub fn new(evaluator: &mut Evaluator, gemm: &'a Gemm, plan: &'a Panels) -> Self {
        let (graph, product) = (&mut evaluator.graph, &gemm.product);
        let (strides, _) = gemm.packed_strides(graph);
        let outer = if plan.shared.is_some() { 0 } else { gemm.depth_var };
        let steps = izip!(&product.fold(graph).vars, &strides).skip(outer);
        let step: Index = steps.map(|(&k, &stride)| Index::from(k) * stride).sum();
        let planes = 1 + i64::from(plan.side == Side::Right && graph.ty(plan.factor).is_complex());
        let within = match plan.side {
            Side::Left => product.m.map_or(0.into(), Index::from) * plan.steps + step,
            Side::Right => step * (planes * gemm.lanes) + product.n,
        };
        let place = match plan.shared {
            Some((memory, _)) => {
                let (member, origin) =
                    (Index::over(&plan.members) * (planes * plan.count), graph.var(2));
                Scratch { access: Access::new(memory, member + within + origin), origin }
            }
            None => {
                let bytes = plan.count * graph.ty(plan.factor).bytes() as i64;
                Scratch::new(evaluator, bytes, within)
            }
        };
        Self { gemm, plan, place, depth_stride: strides[gemm.depth_var], planes }
    }

    /// The node that reads an element of the panels.
    pub fn load(&self, evaluator: &mut Evaluator) -> Node {
        let graph = &mut evaluator.graph;
        let ty = graph.ty(self.plan.factor);
        if self.planes == 1 {
            return graph.add(Expr::Load(self.place.access.clone()), ty);
        }
        let parts = [0, 1].map(|at| graph.add(Expr::Load(self.plane(at)), ty.real()));
        graph.apply(Elementwise::Complex, &parts, ty)
    }

    /// The nodes that write `value` as an element of the panels.
    fn stores(&self, graph: &mut Graph, value: Node) -> Vec<Node> {
        let parts = match self.planes {
            1 => vec![value],
            _ => {
                let ty = graph.ty(value).real();
                [Elementwise::Real, Elementwise::Imag]
                    .map(|part| graph.apply(part, &[value], ty))
                    .into()
            }
        };
        let store = |(at, part)| {
            let Access { memory, offset, .. } = self.plane(at);
            graph.store(memory, offset, part)
        };
        izip!(0.., parts).map(store).collect()
    }

    fn plane(&self, at: i64) -> Access {
        let Access { memory, offset, .. } = self.place.access.clone();
        Access::new(memory, offset + at * self.gemm.lanes)
    }

    /// The origin of the panels in a `block`, and for `right` in the current tile of n.
    pub fn origin<'e>(&self, evaluator: &Evaluator<'e>, block: &Ranges<'e>) -> (Var, Lanes<'e>) {
        let Gemm { lanes, depth_var, ref depths, ref product, .. } = *self.gemm;
        let start = |var: Option<Var>| match var.filter(|_| self.plan.shared.is_none()) {
            Some(var) => evaluator.start(block, var),
            None => evaluator.number(0),
        };
        let skipped = start(Some(depths.0[depth_var].0)) * self.depth_stride;
        let origin = match self.plan.side {
            Side::Left => -(start(product.m) * self.plan.steps + skipped),
            Side::Right => {
                let first = start(Some(product.n));
                let panel = ((evaluator.binding(product.n) - first).unsigned() / lanes).signed();
                ((panel * self.plan.steps - skipped) * self.planes - panel) * lanes - first
            }
        };
        (self.place.origin, origin)
    }

    /// Packs a `block`.
    pub fn pack<'e>(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>) {
        let graph = &mut evaluator.graph;
        let (stores, last) =
            (self.stores(graph, self.plan.factor), self.gemm.product.last_k(graph));
        self.write(evaluator, block, &self.plan.loops, &stores);

        let (graph, missing) =
            (&mut evaluator.graph, (-last.extent).rem_euclid(self.gemm.granule()));
        if missing > 0 {
            let (tail, zero) = (graph.var(missing), graph.constant(graph.ty(self.plan.factor), 0));
            let filler = self.stores(graph, zero);
            let filler = graph.substitute(&filler, &[(last, Index::from(tail) + last.extent)]);
            let swap = |&(var, role): &(Var, Role)| (if var == last { tail } else { var }, role);
            let loops = self.plan.loops.iter().map(swap).collect_vec();
            let (_, end) = evaluator.limits(block.over(last, Role::Plain));
            evaluator.when(end.eq(last.extent), |this| self.write(this, block, &loops, &filler));
        }
    }

    /// Does `stores` in `loops`. The origin is bound as soon as the tile of n is known.
    fn write<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        block: &Ranges<'e>,
        loops: &[(Var, Role)],
        stores: &[Node],
    ) {
        let around = loops.iter().position(|it| it.0 == self.gemm.product.n).map_or(0, |at| at + 1);
        let (outer, inner) = loops.split_at(around);
        evaluator.each(&block.loops(outer), &mut |evaluator| {
            let panel = (around > 0).then(|| source_panel(evaluator, self.gemm)).flatten();
            let bindings = panel.into_iter().chain([self.origin(evaluator, block)]).collect_vec();
            evaluator.bind(&bindings, |evaluator| {
                evaluator.each(&block.loops(inner), &mut |evaluator| evaluator.write(stores));
            });
        });
    }
}

/// If `right` lies in panels already, the one that holds the current tile of n.
pub fn source_panel<'e>(evaluator: &Evaluator<'e>, gemm: &Gemm) -> Option<(Var, Lanes<'e>)> {
    let (panel, width) = gemm.product.panel?;
    Some((panel, (evaluator.binding(gemm.product.n).unsigned() / width).signed()))
}
