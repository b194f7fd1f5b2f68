//! The instructions by which a CPU multiplies a tile.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::orientation::Orientation;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Node};
use crate::codegen::schedule::target::CpuTarget;
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{self, I8, I16, I32, U8};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// A multiplication and an addition, fused where the type allows.
    #[default]
    Vector,
    /// x86's one instruction for `a0 * b0 + a1 * b1` on the 16-bit halves of each 32-bit lane. If
    /// `left` lies in memory as such halves, and `right` is packed as them, a step does two of k.
    Pairs,
}

impl Unit {
    /// Those of `target`, the fastest first.
    pub fn all_of(target: &CpuTarget) -> &'static [Self] {
        if target.is_x86() { &[Self::Pairs, Self::Vector] } else { &[Self::Vector] }
    }

    /// `product` in the steps that this unit takes, if its types and its layout allow.
    pub fn adapt(self, graph: &mut Graph, product: &Orientation) -> Option<Orientation> {
        match self {
            Self::Vector => Some(product.clone()),
            Self::Pairs => pair_up(graph, product),
        }
    }

    /// The instructions for one step on one vector of sums of `ty`.
    pub fn instructions(self, ty: ElementType) -> i64 {
        match self {
            Self::Vector if ty.is_complex() => 4,
            Self::Vector if ty.is_float() => 1,
            Self::Vector => 3,
            Self::Pairs => 2,
        }
    }
}

fn pair_up(graph: &mut Graph, product: &Orientation) -> Option<Orientation> {
    let fold = product.fold(graph).clone();
    let (&k, outer) = fold.vars.split_last()?;
    let Expr::Apply(Elementwise::Multiply, factors) = graph.expr(fold.inputs[0]) else {
        return None;
    };
    let left = *factors.iter().find(|&&factor| factor != product.right)?;
    let narrow = |node: Node| match graph.expr(node) {
        Expr::Apply(Elementwise::Convert, from) if matches!(graph.ty(from[0]), I8 | U8 | I16) => {
            Some(from[0])
        }
        _ => None,
    };
    let (left, _) = (narrow(left)?, narrow(product.right)?);
    let Expr::Load(access) = graph.expr(left).clone() else { return None };
    let is_in_pairs =
        graph.ty(left) == I16 && access.guard.always_holds() && access.offset.stride(k) == Some(1);
    if graph.ty(product.sum) != I32
        || !fold.combiner.is_sum()
        || !is_in_pairs
        || k.extent % 2 != 0
        || k.extent < 4
    {
        return None;
    }

    let pair = graph.var(k.extent / 2);
    let at = |half: i64| [(k, Index::from(pair) * 2 + half)];
    let first = graph.substitute(&[left], &at(0))[0];
    let offset = graph.expr(first).access()?.offset.clone();
    (offset.clone() % 2).as_constant().filter(|&odd| odd == 0)?;
    let left = graph.add(Expr::Load(Access::new(access.memory, offset / 2)), I32);

    let [low, high] = [0, 1].map(|half| graph.substitute(&[product.right], &at(half))[0]);
    let (mask, shift) = (graph.constant(I32, 0xffff), graph.constant(I32, 16));
    let halves = [
        graph.apply(Elementwise::And, &[low, mask], I32),
        graph.apply(Elementwise::ShiftLeft, &[high, shift], I32),
    ];
    let right = graph.apply(Elementwise::Or, &halves, I32);

    let inputs = vec![graph.add(Expr::PairProducts([left, right]), I32)];
    let sum = graph
        .add(Expr::Fold(Rc::new(Fold { vars: [outer, &[pair]].concat(), inputs, ..fold }), 0), I32);
    Some(Orientation {
        roots: graph.replace(&product.roots, product.sum, sum),
        sum,
        right,
        ..product.clone()
    })
}
