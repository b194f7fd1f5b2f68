//! Each op's rule for sharding: the *factors* that the dimensions of its arrays are made of.
//!
//! A product is `(i,k),(k,j)->(i,j)`, and a reshape may be `(ij)->(i,j)`. Arrays that cut a factor
//! by the same axes can be worked on shard by shard. A dimension without factors must be whole.

mod indexing;
mod reshape;
mod windows;

use itertools::{Itertools, izip};

pub use self::indexing::is_shifted_update;
pub use self::windows::Window;
use crate::codegen::graph::Combiner;
use crate::ir::ops::{Dot, Elementwise, OpKind, other_axes};
use crate::ir::{Op, Value};
use crate::types::{Axis, ElementType, Reduction, Result, Sharding};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Its parts are independent.
    Free,
    /// Each part gives a term of the result.
    Summed(Reduction),
    /// Each part gives a term, and only the op's own region can combine those.
    Folded,
    /// A part needs elements of other parts.
    Shifted,
    /// A sharding passes along it, but the op needs all of it.
    Whole,
}

#[derive(Clone, Copy)]
pub struct Factor {
    pub size: i64,
    pub kind: Kind,
    /// Whether its parts must have no padding.
    is_even: bool,
    /// The size of a part must be a multiple of this.
    granule: i64,
}

/// The factors of each dimension of one array, the major one first.
pub type Layout = Vec<Vec<usize>>;

/// The axes that cut each factor.
pub type Assignment = Vec<Vec<Axis>>;

/// Operands and results that belong together. An op such as a barrier has several of these.
#[derive(Default)]
pub struct Rule {
    pub factors: Vec<Factor>,
    /// By their positions.
    pub operands: Vec<(usize, Layout)>,
    pub results: Vec<(usize, Layout)>,
}

impl Rule {
    /// One with no factors yet, for all the arrays of `op`.
    fn of(op: Op) -> Self {
        let blank = |values: Vec<Value>| {
            let layouts = values.into_iter().map(|it| vec![Vec::new(); dims(it).len()]);
            layouts.enumerate().collect()
        };
        Self { factors: Vec::new(), operands: blank(op.operands()), results: blank(op.results()) }
    }

    /// That of arrays with these dimensions that are sharded alike, but for the dimensions `apart`.
    pub fn alike(dims: &[i64], operands: &[usize], result: usize, apart: &[usize]) -> Self {
        let blank = |&position: &usize| (position, vec![Vec::new(); dims.len()]);
        let (operands, results) = (operands.iter().map(blank).collect(), vec![blank(&result)]);
        let mut rule = Self { factors: Vec::new(), operands, results };
        other_axes(dims.len(), &[apart])
            .into_iter()
            .for_each(|dim| _ = rule.share(dim, dims[dim], Kind::Free));
        rule
    }

    /// That between a device's own array, which has these dimensions, and the one of which it is a
    /// part. That has so many `parts`, and is the operand if this `is_entry`.
    pub fn manual(own: &[i64], parts: &[i64], is_entry: bool) -> Self {
        let mut rule = Self::alike(own, &[0], 0, &Vec::from_iter(0..own.len()));
        for (dim, &size, &parts) in izip!(0.., own, parts) {
            let sides: [&[_]; 2] = [&[(0, dim)], &[]];
            if parts > 1 {
                rule.add(
                    parts,
                    Kind::Whole,
                    sides[usize::from(!is_entry)],
                    sides[usize::from(is_entry)],
                );
            }
            rule.share(dim, size, Kind::Free);
        }
        rule
    }

    /// Adds a factor as the minor one of these dimensions, each as (array, dimension).
    fn add(
        &mut self,
        size: i64,
        kind: Kind,
        operands: &[(usize, usize)],
        results: &[(usize, usize)],
    ) -> &mut Factor {
        let number = self.factors.len();
        for (arrays, places) in [(&mut self.operands, operands), (&mut self.results, results)] {
            places.iter().for_each(|&(array, dim)| arrays[array].1[dim].push(number));
        }
        self.factors.push(Factor { size, kind, is_even: false, granule: 1 });
        &mut self.factors[number]
    }

    /// Adds a factor to one dimension of all arrays that are not scalars.
    fn share(&mut self, dim: usize, size: i64, kind: Kind) -> &mut Factor {
        let places = |arrays: &[(usize, Layout)]| {
            arrays
                .iter()
                .positions(|(_, it)| dim < it.len())
                .map(|array| (array, dim))
                .collect_vec()
        };
        self.add(size, kind, &places(&self.operands), &places(&self.results))
    }

    fn dimensions(&self) -> impl Iterator<Item = &Vec<usize>> {
        self.operands.iter().chain(&self.results).flat_map(|(_, layout)| layout)
    }

    pub fn is_filled(&self, factor: usize, assignment: &Assignment) -> bool {
        Axis::count(&assignment[factor]) == self.factors[factor].size
    }

    /// Whether the op can run with a factor in so many `parts`, given how the others are cut.
    pub fn admits(&self, assignment: &Assignment, number: usize, parts: i64) -> bool {
        let Factor { size, kind, is_even, granule } = self.factors[number];
        let fits = |factors: &Vec<usize>| {
            let mut majors = factors.iter().take_while(|&&it| it != number);
            size % parts == 0 && majors.all(|&major| self.is_filled(major, assignment))
        };
        kind != Kind::Whole
            && size > 0
            && (!is_even || size % parts == 0)
            && (size + parts - 1) / parts % granule == 0
            && self.dimensions().filter(|it| it.len() > 1 && it.contains(&number)).all(fits)
    }

    /// How an array with this sharding cuts the factors, as far as they can tell.
    pub fn project(&self, layout: &Layout, sharding: &Sharding) -> Assignment {
        let mut assignment = vec![Vec::new(); self.factors.len()];
        for (factors, axes) in izip!(layout, &sharding.dims) {
            let mut rest = &axes[..];
            for &factor in factors {
                let divides =
                    |&count: &usize| self.factors[factor].size % Axis::count(&rest[..count]) == 0;
                let count =
                    (0..=rest.len()).rfind(|it| factors.len() == 1 || divides(it)).unwrap_or(0);
                (assignment[factor], rest) = (rest[..count].to_vec(), &rest[count..]);
                if !self.is_filled(factor, &assignment) {
                    break;
                }
            }
        }
        assignment
    }

    /// The inverse of [`Self::project`].
    pub fn sharding(layout: &Layout, assignment: &Assignment) -> Sharding {
        let axes =
            |factors: &Vec<usize>| factors.iter().flat_map(|&it| assignment[it].clone()).collect();
        Sharding { dims: layout.iter().map(axes).collect(), ..Sharding::default() }
    }
}

/// A token counts as a scalar.
pub fn dims(value: Value) -> Vec<i64> {
    value.ty().dims().unwrap_or_default()
}

/// The rules of an op that is no control flow. Arrays that are in none must be whole.
pub fn rules(op: Op, kind: &OpKind) -> Result<Vec<Rule>> {
    use OpKind::*;
    let pairs = |apart: &[usize]| {
        let pair = |(at, result)| Rule::alike(&dims(result), &[at], at, apart);
        Ok(op.results().into_iter().enumerate().map(pair).collect())
    };
    let (mut rule, result) =
        (Rule::of(op), op.results().first().map(|&it| dims(it)).unwrap_or_default());
    let mut all_but = |special: &[usize], kind| {
        for (dim, &size) in result.iter().enumerate() {
            rule.share(dim, size, if special.contains(&dim) { kind } else { Kind::Free });
        }
    };
    match *kind {
        OptimizationBarrier | AllReduce(_) | CrossReplicaSum(_) | CollectivePermute { .. } => {
            return pairs(&[]);
        }
        CollectiveBroadcast { .. } | CollectiveReduce { .. } => return pairs(&[]),
        AllGather { axis, .. } | ReduceScatter { axis, .. } => return pairs(&[axis]),
        AllToAll { split_axis, concat_axis, .. } => return pairs(&[split_axis, concat_axis]),

        Constant(_) if op.result(0).as_splat().is_none() => {}
        Elementwise(_) | Constant(_) | Iota { .. } | Empty | Pack | Shard(_) => {
            all_but(&[], Kind::Free)
        }
        Concatenate { axis } => all_but(&[axis], Kind::Shifted),
        Reverse { ref axes } => all_but(axes, Kind::Shifted),
        Sort { axis, .. } | Scan { axis, .. } => all_but(&[axis], Kind::Whole),
        TopK { .. } => return Ok(vec![batched(op, result.len() - 1, false)]),
        CustomCall(ref call) => {
            return Ok(Vec::from_iter(
                batch_rank(op, &call.target).map(|rank| batched(op, rank, true)),
            ));
        }

        Transpose { ref permutation } => {
            izip!(0.., permutation).for_each(|(to, &from)| {
                _ = rule.add(result[to], Kind::Free, &[(0, from)], &[(0, to)])
            });
        }
        BroadcastInDim { ref axes } => {
            let operand = dims(op.operand(0));
            for (to, &size) in result.iter().enumerate() {
                let from =
                    izip!(0.., axes).find(|&(from, &axis)| axis == to && operand[from] == size);
                rule.add(size, Kind::Free, from.map(|(from, _)| (0, from)).as_slice(), &[(0, to)]);
            }
        }
        Reshape => reshape::add_factors(&mut rule, &dims(op.operand(0)), &result),
        Reduce { ref axes } => reduce(&mut rule, op, axes),
        DotGeneral(ref dot) => product(&mut rule, op, dot),
        Slice(_) | Pad(_) | ReduceWindow(_) => windows::sliding(&mut rule, op, kind),
        Convolution(ref convolution) => windows::convolution(&mut rule, op, convolution),
        DynamicSlice { .. } => indexing::dynamic_slice(&mut rule, op),
        DynamicUpdateSlice => indexing::dynamic_update(&mut rule, op),
        Gather(ref gather) => indexing::gather(&mut rule, op, &gather.indexing),
        Scatter(ref scatter) => indexing::scatter(&mut rule, op, &scatter.indexing),
        _ => {}
    }
    Ok(vec![rule])
}

/// That of an op whose arrays all start with `rank` dimensions of independent problems.
fn batched(op: Op, rank: usize, is_even: bool) -> Rule {
    let mut rule = Rule::of(op);
    for (dim, size) in dims(op.operand(0)).into_iter().take(rank).enumerate() {
        rule.share(dim, size, Kind::Free).is_even = is_even;
    }
    rule
}

/// The number of such dimensions of a call, if its target is known to have any.
pub fn batch_rank(op: Op, target: &str) -> Option<usize> {
    let own = match target {
        "hloom.fft" => 1,
        "hloom.cholesky" | "hloom.triangular_solve" => 2,
        _ => target.starts_with("lapack_").then_some(2)?,
    };
    let rank = op.operands().into_iter().map(|it| dims(it).len()).max()?.checked_sub(own)?;
    let arrays = op.operands().into_iter().chain(op.results());
    arrays.map(|it| dims(it).get(..rank).map(<[i64]>::to_vec)).all_equal().then_some(rank)
}

fn reduce(rule: &mut Rule, op: Op, axes: &[usize]) {
    let kind = reduction(op).map_or(Kind::Folded, Kind::Summed);
    let (arrays, operand) = (0..op.result_count(), dims(op.operand(0)));
    let kept = other_axes(operand.len(), &[axes]);
    for (dim, size) in operand.into_iter().enumerate() {
        let places = |dim| arrays.clone().map(|array| (array, dim)).collect_vec();
        match kept.iter().position(|&it| it == dim) {
            Some(to) => rule.add(size, Kind::Free, &places(dim), &places(to)),
            None => rule.add(size, kind, &places(dim), &[]),
        };
    }
}

fn product(rule: &mut Rule, op: Op, dot: &Dot) {
    let (lhs, rhs) = (dims(op.operand(0)), dims(op.operand(1)));
    let batch =
        izip!(&dot.lhs_batch, &dot.rhs_batch).map(|(&a, &b)| (lhs[a], vec![(0, a), (1, b)]));
    let rows = dot.lhs_free(lhs.len()).into_iter().map(|dim| (lhs[dim], vec![(0, dim)]));
    let columns = dot.rhs_free(rhs.len()).into_iter().map(|dim| (rhs[dim], vec![(1, dim)]));
    for (to, (size, from)) in batch.chain(rows).chain(columns).enumerate() {
        rule.add(size, Kind::Free, &from, &[(0, to)]);
    }
    for (&a, &b) in izip!(&dot.lhs_contracting, &dot.rhs_contracting) {
        rule.add(lhs[a], Kind::Summed(Reduction::Sum), &[(0, a), (1, b)], &[]);
    }
}

/// What the region of a reduction or a scatter is, if devices can do that with their results.
pub fn reduction(op: Op) -> Option<Reduction> {
    let element = op.result(0).shape().element();
    let Combiner::Monoid(ops) = Combiner::read(op.region(0)).ok()? else { return None };
    let reduction = match (&ops[..], element) {
        ([Elementwise::Add], _) => Reduction::Sum,
        ([Elementwise::Maximum], _) | ([Elementwise::Or], ElementType::Bool) => Reduction::Max,
        ([Elementwise::Minimum], _) | ([Elementwise::And], ElementType::Bool) => Reduction::Min,
        _ => return None,
    };
    identity(reduction, element).and(Some(reduction))
}

pub fn combiner(reduction: Reduction) -> Elementwise {
    match reduction {
        Reduction::Sum => Elementwise::Add,
        Reduction::Max => Elementwise::Maximum,
        Reduction::Min => Elementwise::Minimum,
    }
}

/// The bytes of the element that changes no bit of any other.
pub fn identity(reduction: Reduction, element: ElementType) -> Option<Vec<u8>> {
    let bits = Combiner::Monoid(vec![combiner(reduction)]).identity_bits(&[element])?;
    Some(bits[0].to_le_bytes()[..element.bytes()].to_vec())
}

/// How an op can work on terms of its operands, to give terms of its result.
pub enum Linearity {
    /// All of these operands are in terms.
    Jointly(Vec<usize>),
    /// Along each axis, one of them is.
    Separately(Vec<usize>),
}

pub fn linearity(op: Op, kind: &OpKind, reduction: Reduction) -> Option<Linearity> {
    use self::Elementwise::*;
    use OpKind::*;
    let (all, is_sum) = (Vec::from_iter(0..op.operand_count()), reduction == Reduction::Sum);
    let is_real = |value: Value| value.shape().element().real().is_float();
    Some(match kind {
        Reshape
        | Transpose { .. }
        | BroadcastInDim { .. }
        | Slice(_)
        | Reverse { .. }
        | DynamicSlice { .. } => Linearity::Jointly(vec![0]),
        Concatenate { .. } => Linearity::Jointly(all),
        DynamicUpdateSlice => Linearity::Jointly(vec![0, 1]),
        Elementwise(Select) => Linearity::Jointly(vec![1, 2]),
        Reduce { .. } if self::reduction(op) == Some(reduction) => Linearity::Jointly(vec![0]),
        Elementwise(Add | Subtract | Negate) if is_sum => Linearity::Jointly(all),
        Elementwise(Convert) if is_real(op.operand(0)) && is_real(op.result(0)) => {
            Linearity::Jointly(all)
        }
        Elementwise(Multiply) | DotGeneral(_) if is_sum => Linearity::Separately(all),
        Elementwise(Divide) if is_sum && is_real(op.result(0)) => Linearity::Separately(vec![0]),
        _ => return None,
    })
}
