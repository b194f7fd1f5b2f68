//! Every kind of product, as a plain `dot_general`.

use itertools::{Itertools, izip};

use crate::ir::ops::{Dot, Elementwise, OpKind, Precision, RaggedDot, other_axes};
use crate::ir::{Cursor, Op, Type, Value};
use crate::passes::rewrite::array::{Array, Operand, values};
use crate::passes::rewrite::edit::pick;
use crate::passes::rewrite::loops::{read, repeat, write};
use crate::types::ElementType::{self, BF16, F32, I64};
use crate::types::{Result, Shape, invalid, unsupported};

fn product(cursor: Cursor, dot: Dot, lhs: Array, rhs: Array, element: ElementType) -> Array {
    let (kind, factors) = (OpKind::DotGeneral(dot), values([lhs, rhs]));
    cursor.wrap(cursor.apply_as(kind, &factors, &Shape::scalar(element)))
}

fn factors(cursor: Cursor, op: Op) -> [Array; 2] {
    [0, 1].map(|position| cursor.wrap(op.operand(position)))
}

pub fn dot(cursor: Cursor, op: Op, precision: [Precision; 2]) -> Vec<Value> {
    let [lhs, rhs] = factors(cursor, op);
    let (lhs_contracting, rhs_contracting) = (vec![lhs.dims().len() - 1], vec![0]);
    let dot = Dot { lhs_contracting, rhs_contracting, precision, ..Dot::default() };
    values([product(cursor, dot, lhs, rhs, op.result(0).shape().element())])
}

/// Rounds the factors as the algorithm says. One that builds a product from several narrow ones
/// approximates the `f32` product, and gets that itself.
pub fn with_algorithm(cursor: Cursor, op: Op, mut dot: Dot) -> Result<Vec<Value>> {
    let algorithm = dot.algorithm.take().expect("the product states an algorithm");
    let unknown = |ty: Type| unsupported!("a dot algorithm on {ty} is not supported");
    let accumulation = algorithm.accumulation_type;
    let accumulation = accumulation.element().ok_or_else(|| unknown(accumulation))?;
    let is_composed = algorithm.primitive_operations > 1;
    // The factors are rounded here, and the product must round them no further.
    let is_tf32 = |ty: Type| ty.to_string() == "tf32";
    let may_use_tf32 = !is_composed && algorithm.precision_types.into_iter().all(is_tf32);
    let is_bf16 =
        !is_composed && algorithm.precision_types.iter().all(|it| it.element() == Some(BF16));
    dot.precision = match (is_bf16, may_use_tf32) {
        // This names the matrix units, which count subnormal numbers as zero.
        (true, _) => [Precision::Default; 2],
        (_, true) => [Precision::High; 2],
        _ => [Precision::Highest; 2],
    };
    let mut factors = factors(cursor, op);
    for (factor, ty) in factors.iter_mut().zip(algorithm.precision_types) {
        if factor.element().is_complex() {
            return Err(unknown(factor.value.ty()));
        }
        let to_tf32 = Elementwise::ReducePrecision { exponent_bits: 8, mantissa_bits: 10 };
        *factor = match ty.element() {
            Some(BF16 | ElementType::F8E4M3FN) | None if is_composed => factor.convert(F32),
            Some(element) => factor.convert(element),
            None if is_tf32(ty) => factor.convert(F32).unary(to_tf32),
            None => return Err(unknown(ty)),
        };
    }
    if factors[0].element() != factors[1].element() {
        factors = factors.map(|factor| factor.convert(accumulation));
    }
    let sum = product(cursor, dot, factors[0], factors[1], accumulation);
    Ok(values([sum.convert(op.result(0).shape().element())]))
}

/// An array whose axes have names.
struct Term {
    array: Array,
    labels: Vec<char>,
}

impl Term {
    /// Reads the labels of an array of `rank`. The axes of an ellipsis are numbered from the last.
    fn labels(text: &str, rank: usize) -> Option<Vec<char>> {
        let (before, after) = text.split_once("...").unwrap_or((text, ""));
        let unnamed = rank.checked_sub(before.chars().chain(after.chars()).count())?;
        let numbers = (0..unnamed as u32).rev().filter_map(|axis| char::from_u32(0xE000 + axis));
        let labels = before.chars().chain(numbers).chain(after.chars());
        (unnamed == 0 || text.contains("...")).then(|| labels.collect())
    }

    fn axes(&self, labels: &[char]) -> Vec<usize> {
        let axis = |label| self.labels.iter().position(|own| own == label);
        labels.iter().filter_map(axis).collect()
    }

    /// Takes the diagonal of a repeated label, and sums over the labels that are not `needed`.
    fn keeping(self, cursor: Cursor, needed: &[char]) -> Self {
        let (mut array, first) = (self.array, self.axes(&self.labels));
        let index = |axis| cursor.wrap(cursor.iota(&self.array.shape().with_element(I64), axis));
        for (axis, &first) in first.iter().enumerate().filter(|(axis, first)| axis != *first) {
            array = index(axis).equals(index(first)).select(array, 0);
        }
        let (kept, summed): (Vec<_>, Vec<_>) = (0..first.len())
            .partition(|&axis| first[axis] == axis && needed.contains(&self.labels[axis]));
        let array = if summed.is_empty() { array } else { array.sum(&summed) };
        Self { array, labels: pick(&self.labels, &kept) }
    }
}

pub fn einsum(cursor: Cursor, op: Op, config: &str) -> Result<Vec<Value>> {
    let mismatch = || invalid!("the equation {config:?} does not fit the operands and the result");
    let (shape, equation) = (op.result(0).shape(), config.replace(' ', ""));
    let (inputs, output) = equation.split_once("->").ok_or_else(mismatch)?;
    let output = Term::labels(output, shape.rank()).ok_or_else(mismatch)?;
    let term = |(text, array): (&str, Array)| {
        let labels = Term::labels(text, array.dims().len())?;
        Some(Term { array: array.convert(shape.element()), labels })
    };
    let terms = inputs.split(',').zip(cursor.wrap_all(&op.operands())).map(term);
    let terms: Vec<Term> = terms.collect::<Option<_>>().ok_or_else(mismatch)?;

    let sizes = terms.iter().flat_map(|term| izip!(term.labels.clone(), term.array.dims()));
    let sizes = sizes.unique().collect_vec();
    let is_consistent = inputs.split(',').count() == op.operand_count()
        && sizes.iter().map(|(label, _)| label).all_unique()
        && output.iter().all_unique()
        && izip!(&output, shape.dims()).all(|(&label, &dim)| sizes.contains(&(label, dim)));
    if !is_consistent {
        return Err(mismatch());
    }
    let whole = terms.into_iter().reduce(|lhs, rhs| contract(cursor, lhs, rhs, &output));
    let whole = whole.ok_or_else(mismatch)?.keeping(cursor, &output);
    Ok(values([whole.array.transpose(&whole.axes(&output))]))
}

fn contract(cursor: Cursor, lhs: Term, rhs: Term, output: &[char]) -> Term {
    let lhs = lhs.keeping(cursor, &[output, &rhs.labels].concat());
    let rhs = rhs.keeping(cursor, &[output, &lhs.labels].concat());
    let shared = lhs.labels.iter().filter(|label| rhs.labels.contains(label));
    let (batch, contracted): (Vec<char>, Vec<char>) =
        shared.partition(|label| output.contains(label));
    let dot = Dot {
        lhs_batch: lhs.axes(&batch),
        rhs_batch: rhs.axes(&batch),
        lhs_contracting: lhs.axes(&contracted),
        rhs_contracting: rhs.axes(&contracted),
        ..Dot::default()
    };
    let lhs_free = pick(&lhs.labels, &dot.lhs_free(lhs.labels.len()));
    let rhs_free = pick(&rhs.labels, &dot.rhs_free(rhs.labels.len()));
    let array = product(cursor, dot, lhs.array, rhs.array, lhs.array.element());
    Term { array, labels: [batch, lhs_free, rhs_free].concat() }
}

/// One whole product for each group, of which only the group's part is kept.
pub fn ragged(cursor: Cursor, op: Op, ragged: &RaggedDot) -> Vec<Value> {
    let &RaggedDot { ref dot, lhs_ragged, rhs_group } = ragged;
    let ([lhs, rhs], shape) = (factors(cursor, op), op.result(0).shape());
    if dot.lhs_batch.contains(&lhs_ragged) {
        return values([product(cursor, dot.clone(), lhs, rhs, shape.element())]);
    }
    let sizes = cursor.wrap(op.operand(2)).convert(I64);
    let group_axis = sizes.dims().len() - 1;
    let (groups, first_start) = (sizes.dims()[group_axis], &sizes.dims()[..group_axis]);
    let state = vec![cursor.full(&shape, 0), cursor.full(&Shape::new(I64, first_start), 0)];

    let results = repeat(cursor, groups, state, |inner, group, state| {
        let (start, end) = (state[1], state[1] + read(sizes, group_axis, group));
        // Whether each element is in the group. The sizes vary along the first of `leading`.
        let members = |array: Array, leading: &[usize], axis| {
            let along = inner.wrap(inner.iota(&array.shape().with_element(I64), axis));
            let broadcast = |bound: Array| bound.broadcast(&array.dims(), &leading[..group_axis]);
            along.at_least(broadcast(start)) & along.below(broadcast(end))
        };
        let result = if let Some(rhs_group) = rhs_group {
            let without_group = |axes: &[usize]| {
                axes.iter().map(|&axis| axis - usize::from(axis > rhs_group)).collect_vec()
            };
            let (rhs_batch, rhs_contracting) =
                (without_group(&dot.rhs_batch), without_group(&dot.rhs_contracting));
            let one = Dot { rhs_batch, rhs_contracting, ..dot.clone() };
            let all_rows = product(inner, one, lhs, read(rhs, rhs_group, group), shape.element());
            let earlier = other_axes(lhs_ragged, &[&dot.lhs_batch, &dot.lhs_contracting]);
            let axis = dot.lhs_batch.len() + earlier.len();
            members(all_rows, &(0..axis).collect_vec(), axis).select(all_rows, state[0])
        } else {
            let paired = dot.lhs_contracting.iter().take_while(|&&axis| axis != lhs_ragged).count();
            let masked = |array: Array, batch: &[usize], contracting: &[usize]| {
                let inside = members(array, &[batch, contracting].concat(), contracting[paired]);
                inside.select(array.beside(group), 0)
            };
            let lhs = masked(lhs, &dot.lhs_batch, &dot.lhs_contracting);
            let rhs = masked(rhs, &dot.rhs_batch, &dot.rhs_contracting);
            write(state[0], 0, group, product(inner, dot.clone(), lhs, rhs, shape.element()))
        };
        vec![result, end]
    });
    values([results[0]])
}
