//! The kernels for a scatter whose updates may meet in one element.

use itertools::{Itertools, izip};

use super::kernels::Kernels;
use super::share::Share;
use crate::codegen::evaluate::{Loop, Role};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Access, Expr, Node};
use crate::codegen::schedule::gpu::Geometry;
use crate::ir::ops::Elementwise;

/// Launches a thread for `update` at each point of `vars`.
pub fn atomically(
    kernels: &mut Kernels,
    geometry: Geometry,
    vars: &[Var],
    update: Node,
    ops: &[Elementwise],
) {
    kernels.launch(geometry, |evaluator| {
        let share = Share::new(&mut evaluator.graph, vars, evaluator.processor.number(), None);
        for update in share.apply(&mut evaluator.graph, &[update]) {
            let Expr::Update(access, values, _) = evaluator.graph.expr(update).clone() else {
                unreachable!("it is an update")
            };
            let values = evaluator.values(&values, 0);
            evaluator.guarded(&access.guard, 0, |this| {
                for (position, &op, value) in izip!(0.., ops, values) {
                    let access = Access::new(access.memory.member(position), access.offset.clone());
                    this.update_atomically(&access, op, value);
                }
            });
        }
    });
}

/// Launches a thread for each point of `vars`, which does `update` at all points of `in_order`.
pub fn by_owners(
    kernels: &mut Kernels,
    geometry: Geometry,
    [vars, in_order]: [&[Var]; 2],
    update: Node,
) {
    kernels.launch(geometry, |evaluator| {
        let share = Share::new(&mut evaluator.graph, vars, evaluator.processor.number(), None);
        let roots = share.apply(&mut evaluator.graph, &[update]);
        let loops = in_order.iter().map(|&var| Loop::whole(var, Role::Plain));
        evaluator.each(&loops.collect_vec(), &mut |this| this.write(&roots));
    });
}
