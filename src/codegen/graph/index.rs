//! Symbolic indices: sums of loop variables, quotients, remainders and values read at run time.
//!
//! Invariant: an index is always in its simplest known form, found from the ranges of its
//! variables. So `(i / 4) * 4 + i % 4` is `i`, and a load at it is seen to be contiguous.
//! Division rounds down, and a remainder is never negative.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::{Add, Div, Mul, Rem, Sub};
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// A loop variable, which takes the values `0..extent`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var {
    pub id: u32,
    pub extent: i64,
}

/// A sorted set of variables.
pub type Vars = SmallVec<[Var; 4]>;

pub fn union<'a>(sets: impl IntoIterator<Item = &'a [Var]>) -> Vars {
    let mut all: Vars = sets.into_iter().flatten().copied().collect();
    all.sort_unstable();
    all.dedup();
    all
}

/// A node of the element graph. Indices refer to one when they depend on data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(pub(super) u32);

/// The integer in `node`, clamped to `min..=max`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Data {
    pub node: Node,
    pub min: i64,
    pub max: i64,
    pub vars: Vars,
}

/// What an index is a weighted sum of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    Var(Var),
    Div(Index, i64),
    Rem(Index, i64),
    Data(Rc<Data>),
}

impl Atom {
    fn range(&self) -> (i64, i64) {
        match self {
            Self::Var(var) => (0, var.extent - 1),
            Self::Div(index, by) => (index.least().div_euclid(*by), index.most().div_euclid(*by)),
            Self::Rem(_, by) => (0, by - 1),
            Self::Data(data) => (data.min, data.max),
        }
    }

    pub fn vars(&self) -> &[Var] {
        match self {
            Self::Var(var) => std::slice::from_ref(var),
            Self::Div(index, _) | Self::Rem(index, _) => index.vars(),
            Self::Data(data) => &data.vars,
        }
    }

    /// The dividend and the divisor of a quotient or a remainder.
    pub fn division(&self) -> Option<(&Index, i64)> {
        match self {
            Self::Div(index, by) | Self::Rem(index, by) => Some((index, *by)),
            _ => None,
        }
    }
}

type Term = (Atom, i64);

#[derive(Debug)]
struct Sum {
    terms: Vec<Term>,
    constant: i64,
    range: (i64, i64),
    vars: Vars,
    size: usize,
    hash: u64,
}

/// An integer expression, cheap to copy, compare and hash.
#[derive(Clone, Debug)]
pub struct Index(Rc<Sum>);

impl Index {
    fn new(mut terms: Vec<Term>, constant: i64) -> Self {
        terms.sort_by(|a, b| a.0.cmp(&b.0));
        let merge = |a: Term, b: Term| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) };
        let terms: Vec<_> = terms.into_iter().coalesce(merge).filter(|term| term.1 != 0).collect();
        let range = terms.iter().fold((constant, constant), |(min, max), (atom, weight)| {
            let (low, high) = atom.range();
            let (a, b) = (low.saturating_mul(*weight), high.saturating_mul(*weight));
            (min.saturating_add(a.min(b)), max.saturating_add(a.max(b)))
        });
        if range.0 == range.1 && !terms.is_empty() {
            return range.0.into();
        }
        let vars = union(terms.iter().map(|(atom, _)| atom.vars()));
        let size_of = |(atom, _): &Term| 1 + atom.division().map_or(0, |(inner, _)| inner.size());
        let size = terms.iter().map(size_of).sum();
        let hash = FxBuildHasher.hash_one((&terms, constant));
        Self(Rc::new(Sum { terms, constant, range, vars, size, hash }))
    }

    pub fn terms(&self) -> &[Term] {
        &self.0.terms
    }

    /// The constant term.
    pub fn constant(&self) -> i64 {
        self.0.constant
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms().is_empty().then_some(self.constant())
    }

    pub fn least(&self) -> i64 {
        self.0.range.0
    }

    pub fn most(&self) -> i64 {
        self.0.range.1
    }

    pub fn vars(&self) -> &[Var] {
        &self.0.vars
    }

    /// The number of atoms, nested ones included.
    pub fn size(&self) -> usize {
        self.0.size
    }

    /// The atoms, nested ones included.
    pub fn atoms(&self) -> Vec<&Atom> {
        let mut atoms: Vec<_> = self.terms().iter().map(|(atom, _)| atom).collect();
        let mut next = 0;
        while let Some(&atom) = atoms.get(next) {
            let nested = atom.division().map_or(&[][..], |(inner, _)| inner.terms());
            atoms.extend(nested.iter().map(|(atom, _)| atom));
            next += 1;
        }
        atoms
    }

    /// The weight of `var` itself, whatever other atoms may depend on it.
    pub fn weight(&self, var: Var) -> i64 {
        self.terms().iter().find(|term| term.0 == Atom::Var(var)).map_or(0, |term| term.1)
    }

    /// The greatest number that divides every weight and the constant, and at least one.
    pub fn common_factor(&self) -> i64 {
        let weights = self.terms().iter().map(|(_, weight)| weight.abs());
        weights.fold(self.constant().abs(), gcd).max(1)
    }

    /// How far the index moves with each step of `var`, if that is constant.
    pub fn stride(&self, var: Var) -> Option<i64> {
        let is_linear = |atom: &Atom| matches!(atom, Atom::Var(_)) || !atom.vars().contains(&var);
        self.terms().iter().all(|(atom, _)| is_linear(atom)).then(|| self.weight(var))
    }

    /// The index with each variable and datum replaced by what `leaf` gives for it.
    pub fn map(&self, leaf: &mut impl FnMut(&Atom) -> Index) -> Index {
        let parts = self.terms().iter().map(|(atom, weight)| {
            let mapped = match atom {
                Atom::Div(index, by) => index.map(leaf) / *by,
                Atom::Rem(index, by) => index.map(leaf) % *by,
                atom => leaf(atom),
            };
            mapped * *weight
        });
        (parts.sum::<Index>() + self.constant()).recombined()
    }

    /// The row-major offset of `index` in an array of these dimensions.
    pub fn linear(index: &[Index], dims: &[i64]) -> Index {
        let step = |offset: Index, (position, &dim): (&Index, &i64)| {
            (offset * dim + position.clone()).recombined()
        };
        index.iter().zip(dims).fold(0.into(), step)
    }

    /// The number of the point in loops over `vars`, the outermost first.
    pub fn over(vars: &[Var]) -> Index {
        vars.iter().fold(0.into(), |number: Index, &var| number * var.extent + var)
    }

    /// The inverse of [`Index::linear`], for dimensions that are not empty.
    pub fn unravel(&self, dims: &[i64]) -> Vec<Index> {
        let mut stride: i64 = dims.iter().product();
        let total = stride;
        let position = |&dim: &i64| {
            let is_outermost = stride == total && dim != 1;
            stride /= dim;
            if is_outermost { self.clone() / stride } else { self.clone() / stride % dim }
        };
        dims.iter().map(position).collect()
    }

    /// Joins a remainder with the quotient that completes it.
    fn recombined(self) -> Index {
        let divisions =
            || self.terms().iter().filter(|(atom, _)| atom.division().is_some()).count();
        for (atom, weight) in self.terms() {
            let Atom::Rem(dividend, by) = atom else { continue };
            let reach = dividend.most().max(dividend.least().saturating_neg()).max(*by);
            if reach.checked_mul(*weight).is_none() {
                continue;
            }
            let without = self.clone() - Index::from(atom.clone()) * *weight;
            let quotient = dividend.clone() / *by;
            let mut candidates = vec![(quotient.clone(), dividend.clone())];
            for (other, _) in self.terms() {
                if let Atom::Rem(_, outer) = other
                    && let Some(both) = by.checked_mul(*outer)
                {
                    candidates.push((quotient.clone() % *outer, dividend.clone() % both));
                }
            }
            for (high, whole) in candidates {
                let joined = without.clone() - high * (by * weight) + whole * *weight;
                if divisions() > 1 && joined.size() < self.size() {
                    return joined.recombined();
                }
            }
        }
        self
    }

    /// `(q, r)` such that the index is `q * by + r`, and no weight in `r` is a multiple of `by`.
    fn split(&self, by: i64) -> (Index, Index) {
        let (whole, rest): (Vec<_>, Vec<_>) =
            self.terms().iter().cloned().partition(|(_, weight)| weight % by == 0);
        let whole = whole.into_iter().map(|(atom, weight)| (atom, weight / by)).collect();
        let rest = Index::new(rest, self.constant());
        let blocks = rest.least().div_euclid(by);
        (Index::new(whole, blocks), rest - blocks * by)
    }

    /// `(factor, q, r)` such that `factor` divides `by`, and the index is `q * factor + r` with
    /// `r` below `factor`.
    fn factored(&self, by: i64) -> Option<(i64, Index, Index)> {
        let factors = self.terms().iter().map(|(_, weight)| gcd(weight.abs(), by));
        factors.filter(|&factor| factor > 1).sorted().rev().find_map(|factor| {
            let (quotient, rest) = self.split(factor);
            (rest.most() < factor).then_some((factor, quotient, rest))
        })
    }

    fn only_atom(&self) -> Option<&Atom> {
        match self.terms() {
            [(atom, 1)] => Some(atom),
            _ => None,
        }
    }
}

pub fn ceil_div(a: i64, b: i64) -> i64 {
    (a + b - 1) / b
}

/// The least power of two that is at least `count`.
pub fn ceil_power_of_two(count: i64) -> i64 {
    (count.max(1) as u64).next_power_of_two() as i64
}

/// The least multiple of `step` that is at least `count`.
pub fn round_up(count: i64, step: i64) -> i64 {
    ceil_div(count, step) * step
}

pub fn lcm(a: i64, b: i64) -> i64 {
    a / gcd(a, b) * b
}

pub fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

impl Div<i64> for Index {
    type Output = Index;
    fn div(self, by: i64) -> Index {
        let (quotient, rest) = self.split(by);
        if rest.most() < by {
            return quotient;
        }
        if let Some((factor, high, _)) = rest.factored(by) {
            return quotient + high / (by / factor);
        }
        quotient
            + match rest.only_atom() {
                Some(Atom::Div(inner, first)) => {
                    (inner.clone() + rest.constant() * first) / (first * by)
                }
                Some(Atom::Rem(inner, period)) if period % by == 0 && rest.constant() == 0 => {
                    inner.clone() / by % (period / by)
                }
                _ => Atom::Div(rest, by).into(),
            }
    }
}

impl Rem<i64> for Index {
    type Output = Index;
    fn rem(self, by: i64) -> Index {
        let (_, rest) = self.split(by);
        if rest.most() < by {
            return rest;
        }
        if let Some((factor, high, low)) = rest.factored(by) {
            return high % (by / factor) * factor + low;
        }
        match rest.only_atom() {
            Some(Atom::Rem(inner, period)) if period % by == 0 => {
                (inner.clone() + rest.constant()) % by
            }
            _ => Atom::Rem(rest, by).into(),
        }
    }
}

impl Add for Index {
    type Output = Index;
    fn add(self, rhs: Index) -> Index {
        Index::new([self.terms(), rhs.terms()].concat(), self.constant() + rhs.constant())
    }
}

impl Add<i64> for Index {
    type Output = Index;
    fn add(self, rhs: i64) -> Index {
        if rhs == 0 { self } else { Index::new(self.terms().to_vec(), self.constant() + rhs) }
    }
}

impl Add<Var> for Index {
    type Output = Index;
    fn add(self, rhs: Var) -> Index {
        self + Index::from(rhs)
    }
}

impl Sub for Index {
    type Output = Index;
    fn sub(self, rhs: Index) -> Index {
        self + rhs * -1
    }
}

impl Sub<i64> for Index {
    type Output = Index;
    fn sub(self, rhs: i64) -> Index {
        self + -rhs
    }
}

impl Mul<i64> for Index {
    type Output = Index;
    fn mul(self, by: i64) -> Index {
        if by == 1 {
            return self;
        }
        let terms = self.terms().iter().map(|(atom, weight)| (atom.clone(), weight * by));
        Index::new(terms.collect(), self.constant() * by)
    }
}

impl std::iter::Sum for Index {
    fn sum<I: Iterator<Item = Index>>(parts: I) -> Index {
        parts.reduce(Add::add).unwrap_or_else(|| 0.into())
    }
}

impl From<i64> for Index {
    fn from(constant: i64) -> Index {
        Index::new(Vec::new(), constant)
    }
}

impl From<Atom> for Index {
    fn from(atom: Atom) -> Index {
        Index::new(vec![(atom, 1)], 0)
    }
}

impl From<Var> for Index {
    fn from(var: Var) -> Index {
        Atom::Var(var).into()
    }
}

impl Ord for Index {
    fn cmp(&self, other: &Self) -> Ordering {
        if Rc::ptr_eq(&self.0, &other.0) {
            return Ordering::Equal;
        }
        let key = |index: &Self| (index.0.hash, index.constant());
        key(self).cmp(&key(other)).then_with(|| self.terms().cmp(other.terms()))
    }
}

impl PartialOrd for Index {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Index {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Index {}

impl Hash for Index {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const I: Var = Var { id: 0, extent: 24 };
    const J: Var = Var { id: 1, extent: 6 };

    #[test]
    fn reshaping_there_and_back_is_the_identity() {
        let dims = [2, 3, 4];
        assert_eq!(Index::linear(&Index::from(I).unravel(&dims), &dims), I.into());
        let index = [I.into(), J.into()];
        assert_eq!(Index::linear(&index, &[24, 6]).unravel(&[24, 6]), index);
    }

    #[test]
    fn the_inner_axes_of_a_reshape_join_into_one_remainder() {
        let index = Index::from(I).unravel(&[2, 3, 4]);
        assert_eq!(Index::linear(&index[1..], &[3, 4]), Index::from(I) % 12);
    }

    proptest! {
        #[test]
        fn simplifying_keeps_the_value(
            steps in prop::collection::vec((0..5, -7..8i64, 1..13i64), 1..7),
            i in 0..I.extent,
            j in 0..J.extent,
        ) {
            let (mut index, mut value) = (Index::from(I), i);
            for (step, factor, by) in steps {
                (index, value) = match step {
                    0 => (index * factor + J, value * factor + j),
                    1 => (index + factor, value + factor),
                    2 => (index / by, value.div_euclid(by)),
                    3 => (index % by, value.rem_euclid(by)),
                    _ => (Index::linear(&index.unravel(&[9, by, 2]), &[9, by, 2]), value),
                };
            }
            prop_assert!((index.least()..=index.most()).contains(&value));
            let at = |atom: &Atom| Index::from(if *atom == Atom::Var(I) { i } else { j });
            prop_assert_eq!(index.map(&mut { at }).as_constant(), Some(value));
        }
    }
}
