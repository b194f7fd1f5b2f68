//! Multiplies narrow integers two at a time.
//!
//! x86 has one instruction for `a0 * b0 + a1 * b1` on the 16-bit halves of each 32-bit lane. If
//! `left` lies in memory as such halves, and `right` is packed as them, a step does two values of k.

use std::rc::Rc;

use super::shape::Product;
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Access, Expr, Fold, Graph, Node};
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{I8, I16, I32, U8};

/// `product` in steps of two, if its types and its layout allow.
pub fn pair_up(graph: &mut Graph, product: &Product) -> Option<Product> {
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
    Some(Product {
        roots: graph.replace(&product.roots, product.sum, sum),
        sum,
        right,
        ..product.clone()
    })
}
