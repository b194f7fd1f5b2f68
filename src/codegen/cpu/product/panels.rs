//! The packed form of a product's right factor: panels that are one tile wide, each with its steps
//! of k one after the other.

use crate::codegen::cpu::evaluate::Evaluator;
use crate::codegen::cpu::ranges::Ranges;
use crate::codegen::cpu::scratch::Scratch;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Expr, Node, volume};
use crate::codegen::schedule::cpu::{Gemm, Panels};

pub struct Packed<'a> {
    gemm: &'a Gemm,
    plan: &'a Panels,
    place: Scratch,
    ks: Vec<Var>,
}

impl<'a> Packed<'a> {
    pub fn new(evaluator: &mut Evaluator, gemm: &'a Gemm) -> Option<Self> {
        let (plan, product) = (gemm.panels.as_ref()?, &gemm.product);
        let ks = product.fold(&evaluator.graph).vars.clone();
        let within = |ks: &[Var]| Index::over(ks) * gemm.lanes + product.n;
        let place = match plan.shared {
            Some((memory, _)) => {
                let member = Index::over(&product.batch) * gemm.panel_elements(&evaluator.graph);
                let origin = evaluator.graph.var(2);
                Scratch { access: Access::new(memory, member + within(&ks) + origin), origin }
            }
            None => {
                let bytes =
                    gemm.depth * gemm.width * evaluator.graph.ty(product.sum).bytes() as i64;
                Scratch::new(evaluator, bytes, within(&ks[gemm.depth_var..]))
            }
        };
        Some(Self { gemm, plan, place, ks })
    }

    /// The node that reads an element of the panels.
    pub fn load(&self, evaluator: &mut Evaluator) -> Node {
        let ty = evaluator.graph.ty(self.gemm.product.sum);
        evaluator.graph.add(Expr::Load(self.place.access.clone()), ty)
    }

    /// Runs `body` with the origin bound for the current tile of n, in a `block` of n and k.
    pub fn at_panel<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        block: &Ranges<'e>,
        body: impl FnOnce(&mut Evaluator<'e>) -> T,
    ) -> T {
        let Gemm { lanes, depth, depth_var, ref product, .. } = *self.gemm;
        let (first, skipped, depth) = match self.plan.shared {
            Some(_) => (evaluator.number(0), evaluator.number(0), volume(&self.ks)),
            None => {
                let step = volume(&self.ks[depth_var + 1..]) * lanes;
                (
                    evaluator.start(block, product.n),
                    evaluator.start(block, self.ks[depth_var]) * step,
                    depth,
                )
            }
        };
        let panel = ((evaluator.binding(product.n) - first).unsigned() / lanes).signed() * lanes;
        evaluator.bind(&[(self.place.origin, panel * (depth - 1) - first - skipped)], body)
    }

    /// Packs a `block` of n and k.
    pub fn pack<'e>(&self, evaluator: &mut Evaluator<'e>, block: &Ranges<'e>) {
        let Access { memory, offset, .. } = self.place.access.clone();
        let store = evaluator.graph.store(memory, offset, self.gemm.product.right);
        evaluator.each(&block.loops(&self.plan.loops), &mut |evaluator| {
            self.at_panel(evaluator, block, |evaluator| evaluator.write(&[store]));
        });
    }
}
