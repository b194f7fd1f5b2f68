//! Recognises comparators that order by keys, and turns keys into integers of the same order.
//!
//! A key is a value that the comparator computes alike from each side. One key is compared as
//! `a < b` or `a > b`, and several as `a < b | a == b & rest`, which is how JAX writes them.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::index::ceil_power_of_two;
use crate::codegen::element::{Element, register_type, stored_type};
use crate::codegen::emit::{Emitter, Lanes};
use crate::codegen::graph::{Function, Step};
use crate::ir::ops::{Direction, Elementwise};
use crate::types::ElementClass;
use crate::types::ElementType::{self, I16, I32, I64};

/// The keys of a comparator, the most significant first.
pub struct Keys<'a> {
    comparator: &'a Function,
    pub keys: Vec<Key>,
}

#[derive(Clone, Copy)]
pub struct Key {
    /// Its position among the comparator's values.
    value: usize,
    ty: ElementType,
    descending: bool,
    /// Whether it is a float whose zeros are equal. Such a comparison leaves NaNs unordered, and
    /// so free to go where the total order puts them.
    pub joins_zeros: bool,
}

impl<'a> Keys<'a> {
    /// The keys of a comparator of inputs that have these types, if it has keys.
    pub fn of(comparator: &'a Function, inputs: &[ElementType]) -> Option<Self> {
        let reader = Reader::new(comparator, inputs);
        let (mut keys, mut rest) = (Vec::new(), comparator.results[0]);
        while let Some((key, next)) = reader.leading_key(rest) {
            keys.push(key);
            rest = next;
        }
        keys.push(reader.ordered_key(rest)?);
        Some(Self { comparator, keys })
    }

    /// For each key of `inputs`, an integer that is the smaller the earlier it sorts.
    pub fn ranks<'e>(&self, emitter: &'e Emitter, inputs: &[Element<'e>]) -> Vec<Lanes<'e>> {
        let both_sides = inputs.iter().flat_map(|&input| [input; 2]).collect_vec();
        let values = self.comparator.values(emitter, &both_sides);
        let rank = |key: &Key| {
            let value = values[key.value];
            if !key.joins_zeros {
                return key.rank(value);
            }
            let zero = Element::constant(emitter, key.ty, 0);
            key.rank(Element::select(value.part().eq(0), zero, value))
        };
        self.keys.iter().map(rank).collect()
    }

    /// If the only input is its own key, but for elements whose key is one of a few constants, as
    /// those of zeros and NaNs are in JAX: those constants.
    pub fn shared_keys(&self) -> Option<Vec<u128>> {
        let &[key] = &self.keys[..] else { return None };
        let (mut constants, mut value) = (Vec::from_iter(key.joins_zeros.then_some(0)), key.value);
        while let Some(step) = self.comparator.step(value) {
            let Step::Apply(_, Elementwise::Select, operands) = step else { return None };
            let &Step::Constant(_, bits) = self.comparator.step(operands[1])? else { return None };
            constants.push(bits);
            value = operands[2];
        }
        (self.comparator.arguments == 2 && key.bits() == key.ty.bits()).then_some(constants)
    }
}

impl Key {
    /// The width of the signed integers that its ranks are.
    pub fn bits(self) -> u32 {
        // The smallest floats are not all sign and magnitude, so they are ranked as f32.
        if self.ty.is_float() && self.ty.bits() < 16 { 32 } else { self.ty.bits() }
    }

    pub fn rank_type(self) -> ElementType {
        if self.bits() > 32 { I64 } else { I32 }
    }

    /// Distinct values have distinct ranks.
    pub fn rank(self, value: Element) -> Lanes {
        let bits = match self.ty.is_float() {
            true if self.bits() == 16 => value.encode()[0].signed(),
            true => value.part().signed(),
            false => value.part(),
        };
        let bits = bits.cast(self.rank_type());
        let rank = match self.ty.class() {
            ElementClass::Float => self.reflect_negatives(bits),
            ElementClass::Signed => bits,
            _ => bits + self.least_rank(),
        };
        if self.descending { !rank } else { rank }
    }

    /// The value that has `rank`, for a key whose ranks are as wide as its type.
    pub fn value(self, rank: Lanes) -> Element {
        let rank = if self.descending { !rank } else { rank };
        let bits = match self.ty.class() {
            ElementClass::Float => {
                let bits = self.reflect_negatives(rank);
                let bits = if self.bits() == 16 { bits.cast(I16) } else { bits };
                return Element::decode(self.ty, [bits.bitcast(stored_type(self.ty))]);
            }
            ElementClass::Signed => rank,
            _ => rank - self.least_rank(),
        };
        Element::from_parts(self.ty, [bits.cast(register_type(self.ty))])
    }

    pub fn constant_rank(self, emitter: &Emitter, bits: u128) -> Lanes<'_> {
        self.rank(Element::constant(emitter, self.ty, bits))
    }

    fn least_rank(self) -> i64 {
        -1 << (self.bits() - 1)
    }

    /// Turns sign and magnitude into two's complement with -0 below 0, and back.
    fn reflect_negatives(self, bits: Lanes) -> Lanes {
        bits ^ ((bits >> i64::from(bits.ty().bits() - 1)) & !self.least_rank())
    }
}

/// How the ranks of an element's keys, and its position, are packed into words that compare as it
/// does. With the position in them no two records are equal, so any way to order them is stable.
#[derive(Clone)]
pub struct RecordFields {
    /// The widths of the fields in each word. The position is the last field, if there is one.
    pub widths: Vec<Vec<u32>>,
    pub position_bits: Option<u32>,
}

impl RecordFields {
    /// Those for `keys`, with positions below `length` if that is given.
    pub fn new(keys: &[Key], length: Option<i64>) -> Self {
        let position_bits = length.map(|length| ceil_power_of_two(length).ilog2());
        let mut widths: Vec<Vec<u32>> = Vec::new();
        for bits in keys.iter().map(|key| key.bits()).chain(position_bits) {
            match widths.last_mut().filter(|word| word.iter().sum::<u32>() + bits <= 64) {
                Some(word) => word.push(bits),
                None => widths.push(vec![bits]),
            }
        }
        Self { widths, position_bits }
    }

    pub fn words(&self) -> usize {
        self.widths.len()
    }

    pub fn bits(&self) -> u32 {
        self.widths.iter().flatten().sum()
    }

    /// The integer type that is as wide as a word.
    pub fn integer(&self) -> ElementType {
        if self.bits() <= 32 { I32 } else { I64 }
    }
}

/// What is known of one value in a comparator.
#[derive(Clone, Copy)]
struct Origin {
    ty: ElementType,
    /// Whether it depends on the first element of a pair, and on the second.
    sides: [bool; 2],
    /// Equal for values that are computed alike, if from different sides.
    form: usize,
}

struct Reader<'a> {
    function: &'a Function,
    origins: Vec<Origin>,
}

impl<'a> Reader<'a> {
    fn new(function: &'a Function, inputs: &[ElementType]) -> Self {
        let pair =
            |(form, &ty)| [[true, false], [false, true]].map(|sides| Origin { ty, sides, form });
        let mut origins = inputs.iter().enumerate().flat_map(pair).collect_vec();
        let mut forms = FxHashMap::default();
        for step in &function.steps {
            let (ty, sides, step) = match *step {
                Step::Constant(ty, bits) => (ty, [false; 2], Step::Constant(ty, bits)),
                Step::Apply(ty, op, ref operands) => {
                    let operands = operands.iter().map(|&at| origins[at]).collect_vec();
                    let sides = [0, 1].map(|side| operands.iter().any(|from| from.sides[side]));
                    (
                        ty,
                        sides,
                        Step::Apply(ty, op, operands.iter().map(|from| from.form).collect()),
                    )
                }
            };
            origins.push(Origin { ty, sides, form: *forms.entry(step).or_insert(origins.len()) });
        }
        Self { function, origins }
    }

    /// The key in `a < b | a == b & rest`, and the rest.
    fn leading_key(&self, value: usize) -> Option<(Key, usize)> {
        self.either_way(value, Elementwise::Or).find_map(|[less, tie]| {
            let key = self.ordered_key(less)?;
            let is_tie = |equal| {
                self.comparison(equal).is_some_and(|(direction, same)| {
                    let forms = [key, same].map(|key| self.origins[key.value].form);
                    direction == Direction::Eq
                        && forms[0] == forms[1]
                        && key.joins_zeros == same.joins_zeros
                })
            };
            let [_, rest] = self.either_way(tie, Elementwise::And).find(|pair| is_tie(pair[0]))?;
            Some((key, rest))
        })
    }

    /// The operands of `value` in both orders, if it is a result of `op`.
    fn either_way(&self, value: usize, op: Elementwise) -> impl Iterator<Item = [usize; 2]> {
        let orders = match self.function.step(value) {
            Some(Step::Apply(_, found, at)) if *found == op => {
                Some([[at[0], at[1]], [at[1], at[0]]])
            }
            _ => None,
        };
        orders.into_iter().flatten()
    }

    fn ordered_key(&self, value: usize) -> Option<Key> {
        let (direction, key) = self.comparison(value)?;
        matches!(direction, Direction::Lt | Direction::Gt).then_some(key)
    }

    /// A comparison between the same key of the two sides.
    fn comparison(&self, value: usize) -> Option<(Direction, Key)> {
        let Step::Apply(_, Elementwise::Compare { direction, total_order }, operands) =
            self.function.step(value)?
        else {
            return None;
        };
        let (a, b) = (self.origins[operands[0]], self.origins[operands[1]]);
        let are_opposite = a.sides[0] != a.sides[1] && izip!(a.sides, b.sides).all(|(a, b)| a != b);
        let key = Key {
            value: operands[0],
            ty: a.ty,
            descending: (*direction == Direction::Gt) == a.sides[0],
            joins_zeros: a.ty.is_float() && !total_order,
        };
        (a.form == b.form && are_opposite && !a.ty.is_complex()).then_some((*direction, key))
    }
}
