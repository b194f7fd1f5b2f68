//! Factorisations and solves of a batch of matrices, one column in each trip of a loop, with LAPACK's
//! conventions. Every array has the batch as its first axis.

use crate::ir::ops::{Elementwise, MathFunction};
use crate::passes::rewrite::array::{Array, Operand};
use crate::passes::rewrite::loops::{read, repeat};
use crate::types::ElementType::{self, I32};
use crate::types::Shape;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Triangle {
    Lower,
    Upper,
}

/// For each element of `like`, its position along `axis`.
fn positions(like: Array, axis: usize) -> Array {
    like.cursor().wrap(like.cursor().iota(&like.shape().with_element(I32), axis))
}

/// `x` along these axes of an array such as `like`.
fn spread(x: Array, like: Array, axes: &[usize]) -> Array {
    x.broadcast(&like.dims(), axes)
}

/// For each matrix such as `like`, the product of a column and a row.
fn outer(column: Array, row: Array, like: Array) -> Array {
    spread(column, like, &[0, 1]) * spread(row, like, &[0, 2])
}

pub fn conjugate(x: Array) -> Array {
    x.unary(Elementwise::Math(MathFunction::Conj))
}

fn zeros(like: Array, element: ElementType, dims: &[i64]) -> Array {
    like.cursor().full(&Shape::new(element, [&like.dims()[..1], dims].concat()), 0)
}

/// `status`, or the number of the column `j` if that is the first which `fails`.
fn note(status: Array, fails: Array, j: Array) -> Array {
    (status.equals(0) & fails).select(j + 1, status)
}

/// `vector` with `element` at `j`.
fn put(vector: Array, j: Array, element: Array) -> Array {
    positions(vector, 1).equals(j).select(spread(element, vector, &[0]), vector)
}

/// Runs `step` with each column's number, and the state so far.
fn each_column<const N: usize>(
    count: i64,
    state: [Array; N],
    step: impl FnOnce(Array, [Array; N]) -> [Array; N],
) -> [Array; N] {
    let fixed = |arrays: Vec<Array>| std::array::from_fn(|at| arrays[at]);
    fixed(repeat(state[0].cursor(), count, state.into(), |_, j, state| {
        step(j.convert(I32), fixed(state)).into()
    }))
}

/// The factor in one triangle, with the other as it was; and the status.
pub fn cholesky(a: Array, triangle: Triangle) -> [Array; 2] {
    let as_lower =
        |a: Array| if triangle == Triangle::Lower { a } else { conjugate(a.transpose(&[0, 2, 1])) };
    let [a, status] =
        each_column(a.dims()[1], [as_lower(a), zeros(a, I32, &[])], |j, [a, status]| {
            let (column, [rows, columns]) = (read(a, 2, j), [1, 2].map(|axis| positions(a, axis)));
            let pivot = read(column, 1, j).unary(Elementwise::Real);
            let root = pivot.unary(Elementwise::Sqrt).convert(a.element());
            let column = put(column / spread(root, column, &[0]), j, root);
            let rest = a - outer(column, conjugate(column), a);
            let new = columns.equals(j).select(spread(column, a, &[0, 1]), rest);
            let fails = !pivot.scalar(0).below(pivot);
            [(columns.at_least(j) & rows.at_least(columns)).select(new, a), note(status, fails, j)]
        });
    [as_lower(a), status]
}

/// That factor as StableHLO gives it: with zeros in the other triangle, or all NaN if it has failed.
pub fn clear_or_fail([a, status]: [Array; 2], triangle: Triangle) -> Array {
    let [rows, columns] = [1, 2].map(|axis| positions(a, axis));
    let is_kept =
        if triangle == Triangle::Lower { rows.at_least(columns) } else { rows.at_most(columns) };
    let nan = f64::NAN.beside(a.unary(Elementwise::Real));
    let nan = if a.element().is_complex() { nan.binary(Elementwise::Complex, nan) } else { nan };
    spread(status.equals(0), a, &[0]).select(is_kept.select(a, 0), nan)
}

/// The `x` for which `a x = b`, where only one triangle of `a` counts.
pub fn solve(a: Array, b: Array, is_lower: bool, has_unit_diagonal: bool) -> Array {
    let n = a.dims()[1];
    let [x] = each_column(n, [b], |step, [b]| {
        let j = if is_lower { step } else { step.scalar(n - 1) - step };
        let (column, row, rows) = (read(a, 2, j), read(b, 1, j), positions(b, 1));
        let row = if has_unit_diagonal { row } else { row / spread(read(column, 1, j), row, &[0]) };
        let is_left = if is_lower { j.below(rows) } else { rows.below(j) };
        let rest = is_left.select(b - outer(column, row, b), b);
        [rows.equals(j).select(spread(row, b, &[0, 2]), rest)]
    });
    x
}

/// The two factors in one matrix, the row that each was swapped with, counted from one, and the status.
pub fn lu(a: Array) -> [Array; 3] {
    let (m, count) = (a.dims()[1], a.dims()[1].min(a.dims()[2]));
    each_column(
        count,
        [a, zeros(a, I32, &[count]), zeros(a, I32, &[])],
        |j, [a, pivots, status]| {
            let (column, [rows, columns]) = (read(a, 2, j), [1, 2].map(|axis| positions(a, axis)));
            let [re, im] = [Elementwise::Real, Elementwise::Imag]
                .map(|part| column.unary(part).unary(Elementwise::Abs));
            let (places, size) = (positions(column, 1), re + im);
            let size = places.at_least(j).select(size, -1);
            let is_largest =
                size.equals(spread(size.reduce(Elementwise::Maximum, 0, &[1]), size, &[0]));
            let first = is_largest.select(places, m).reduce(Elementwise::Minimum, m, &[1]);
            // With a NaN in the column, none is the largest.
            let other = first.below(m).select(first, j);

            let is_other = rows.equals(spread(other, a, &[0]));
            let top = is_other.select(a, 0).sum(&[1]);
            let a = is_other.select(spread(read(a, 1, j), a, &[0, 2]), a);
            let (column, pivot) = (read(a, 2, j), read(top, 1, j));
            let column =
                column / spread(pivot.equals(0).select(pivot.scalar(1), pivot), column, &[0]);
            let new =
                columns.equals(j).select(spread(column, a, &[0, 1]), a - outer(column, top, a));
            let a = rows.equals(j).select(
                spread(top, a, &[0, 2]),
                (j.below(rows) & columns.at_least(j)).select(new, a),
            );
            [a, put(pivots, j, other + 1), note(status, pivot.equals(0), j)]
        },
    )
}

/// The triangular factor with the reflectors below it, and their factors.
pub fn qr(a: Array) -> [Array; 2] {
    let count = a.dims()[1].min(a.dims()[2]);
    each_column(count, [a, zeros(a, a.element(), &[count])], |j, [a, taus]| {
        let (column, element) = (read(a, 2, j), a.element());
        let (places, alpha) = (positions(column, 1), read(column, 1, j));
        let below = j.below(places).select(column.unary(Elementwise::Abs), 0).reduce(
            Elementwise::Maximum,
            0,
            &[1],
        );
        let is_done = below.equals(0) & alpha.unary(Elementwise::Imag).equals(0);
        // It is computed on numbers up to one, whose squares neither overflow nor vanish.
        let scale = below.max(alpha.unary(Elementwise::Abs)).convert(element);
        let (scaled, first) = (column / spread(scale, column, &[0]), alpha / scale);
        let size = places.at_least(j).select(scaled.unary(Elementwise::Abs), 0);
        let norm = (size * size).sum(&[1]).unary(Elementwise::Sqrt);
        let beta = first.unary(Elementwise::Real).below(0).select(norm, norm * -1).convert(element);

        let tau = is_done.select(alpha.scalar(0), (beta - first) / beta);
        let tail = spread(is_done, column, &[0])
            .select(column, scaled / spread(first - beta, column, &[0]));
        let column =
            j.below(places).select(tail, put(column, j, is_done.select(alpha, beta * scale)));
        let columns = positions(a, 2);
        let rest = j.below(columns).select(reflect(a, column, conjugate(tau), j), a);
        [columns.equals(j).select(spread(column, a, &[0, 1]), rest), put(taus, j, tau)]
    })
}

/// The first columns of the product of the reflectors that [`qr`] gives.
pub fn form_q(a: Array, taus: Array) -> Array {
    let (count, identity) =
        (taus.dims()[1], positions(a, 1).equals(positions(a, 2)).convert(a.element()));
    let [q] = each_column(count, [identity], |step, [q]| {
        let j = step.scalar(count - 1) - step;
        [reflect(q, read(a, 2, j), read(taus, 1, j), j)]
    });
    q
}

/// `a - tau v vᴴ a`, where `v` is one at `j`, and `column` below that.
fn reflect(a: Array, column: Array, tau: Array, j: Array) -> Array {
    let (v, is_touched) = (
        positions(column, 1).equals(j).select(column.scalar(1), column),
        positions(a, 1).at_least(j),
    );
    let sums = is_touched.select(spread(conjugate(v), a, &[0, 1]) * a, 0).sum(&[1]);
    is_touched.select(a - outer(v, sums * spread(tau, sums, &[0]), a), a)
}
