//! Random bits and samples, as integer arithmetic that fuses with what uses it.
//!
//! Invariant: `rng_bit_generator` gives XLA's bits in XLA's order, and advances the state alike.

use std::f64::consts::SQRT_2;

use itertools::Itertools;

use super::bitcast::{reinterpret, unsigned};
use super::custom_call::{Effect, builtin};
use crate::ir::ops::{Elementwise, MathFunction, RngAlgorithm, RngDistribution};
use crate::ir::{Cursor, Op, Type, Value};
use crate::passes::rewrite::array::{Array, values};
use crate::types::ElementType::{F32, F64, U32, U64};
use crate::types::{Result, Shape, invalid, unsupported};

pub fn generate_bits(cursor: Cursor, op: Op, algorithm: RngAlgorithm) -> Result<Vec<Value>> {
    let (state, shape) = (cursor.wrap(op.operand(0)), op.result(1).shape());
    let (given, element) = (state.shape(), shape.element());
    let words = given.count() * i64::from(given.element().bits()) / 64;
    let most = if algorithm == RngAlgorithm::ThreeFry { 2 } else { 3 };
    if !(2..=most).contains(&words) || given.bytes() as i64 != words * 8 {
        let expected = if most == 2 { "ui64[2]" } else { "ui64[2] or ui64[3]" };
        return Err(invalid!("the state of this generator must be {expected}, not {given}"));
    }
    if !unsigned(element).is_integer() {
        return Err(unsupported!("random bits of type {element} are not supported"));
    }
    let pieces = given.count() / words;
    let state = if pieces > 1 { state.reshape(&[words, pieces]) } else { state.reshape(&[words]) };
    let state = reinterpret(cursor, state, U64);
    let mut state = (0..words).map(|word| state.at(0, word)).collect_vec();

    let raw = shape.with_element(if element.bits() == 64 { U64 } else { U32 });
    let bits = match algorithm {
        RngAlgorithm::ThreeFry => threefry_bits(cursor, &mut state, &raw),
        _ => philox_bits(cursor, &mut state, &raw),
    };
    let state = reinterpret(cursor, Array::stack(&state, 0), given.element()).reshape(given.dims());
    Ok(values([state, bits.convert(unsigned(element)).bitcast(element)]))
}

/// The state is a key and a counter. The two words of a block are neighbours along one axis: the
/// first of even size, or else the longest.
fn threefry_bits(cursor: Cursor, state: &mut [Array], shape: &Shape) -> Array {
    let mut blocks = |dims: &[i64]| {
        let counters = cursor.positions(&Shape::new(U64, dims));
        let block = threefry(halves(state[0]), halves(counters + state[1]));
        state[1] = state[1] + counters.shape().count();
        block
    };
    if shape.element() == U64 {
        return whole(blocks(shape.dims()));
    }
    let mut dims = if shape.rank() == 0 { vec![1] } else { shape.dims().to_vec() };
    let longest = || dims.iter().position_min_by_key(|&&dim| -dim);
    let axis = dims.iter().position(|dim| dim % 2 == 0).or_else(longest).unwrap_or(0);
    let size = dims[axis];
    dims[axis] = (size + 1) / 2;
    let pairs = Array::stack(&blocks(&dims), axis + 1);
    dims[axis] *= 2;
    pairs.reshape(&dims).narrow(axis, 0, size).reshape(shape.dims())
}

/// Threefry-2x32 with 20 rounds (Salmon and others, 2011).
fn threefry(key: [Array; 2], counter: [Array; 2]) -> [Array; 2] {
    const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key[0], key[1], key[0] ^ key[1] ^ 0x1BD1_1BDA];
    let [mut x, mut y] = [counter[0] + keys[0], counter[1] + keys[1]];
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            x = x + y;
            y = ((y << rotation) | (y >> (32 - rotation))) ^ x;
        }
        x = x + keys[group % 3];
        y = y + (keys[(group + 1) % 3] + group as i64);
    }
    [x, y]
}

/// The state is a key and the low and high half of a counter. With two words, the key is also the
/// high half. The words of the blocks fill the result in row-major order.
fn philox_bits(cursor: Cursor, state: &mut [Array], shape: &Shape) -> Array {
    let per_block = 128 / i64::from(shape.element().bits());
    let blocks = (shape.count() + per_block - 1) / per_block;
    let (key, low, high) = (state[0], state[1], state[2 % state.len()]);
    let advanced = |sum: Array| [sum, high + sum.below(low).convert(U64)];

    let [counter_low, counter_high] = advanced(cursor.positions(&Shape::new(U64, [blocks])) + low);
    let [a, b, c, d] = philox(halves(key), halves(counter_low), halves(counter_high));
    for (word, next) in state[1..].iter_mut().zip(advanced(low + blocks)) {
        *word = next;
    }
    let words = match shape.element() {
        U64 => Array::stack(&[whole([a, b]), whole([c, d])], 1),
        _ => Array::stack(&[a, b, c, d], 1),
    };
    words.reshape(&[blocks * per_block]).narrow(0, 0, shape.count()).reshape(shape.dims())
}

/// Philox-4x32 with 10 rounds (the same paper).
fn philox(mut key: [Array; 2], low: [Array; 2], high: [Array; 2]) -> [Array; 4] {
    let product = |x: Array, factor: i64| {
        [x * factor, x.binary(Elementwise::Math(MathFunction::Mulhi), factor)]
    };
    let mut x = [low[0], low[1], high[0], high[1]];
    for round in 0..10 {
        if round > 0 {
            key = [key[0] + 0x9E37_79B9_i64, key[1] + 0xBB67_AE85_i64];
        }
        let (p, q) = (product(x[0], 0xD251_1F53), product(x[2], 0xCD9E_8D57));
        x = [q[1] ^ x[1] ^ key[0], q[0], p[1] ^ x[3] ^ key[1], p[0]];
    }
    x
}

fn halves(word: Array) -> [Array; 2] {
    [word.convert(U32), (word >> 32).convert(U32)]
}

fn whole([low, high]: [Array; 2]) -> Array {
    low.convert(U64) | (high.convert(U64) << 32)
}

/// `rng`, whose every execution takes a fresh state from the runtime.
pub fn sample(cursor: Cursor, op: Op, distribution: RngDistribution) -> Result<Vec<Value>> {
    let (a, b) = (cursor.wrap(op.operand(0)), cursor.wrap(op.operand(1)));
    let (shape, element) = (op.result(0).shape(), a.element());
    if element.is_complex() {
        return Err(unsupported!("`rng` of type {element} is not supported"));
    }
    let state_type = Type::tensor(cursor.context(), &Shape::new(U64, [2]));
    let seed = builtin(cursor, "rng_seed", &[], &[state_type], &[], Effect::Ordered)[0];
    let mut state = [0, 1].map(|word| cursor.wrap(seed).at(0, word));
    let bits = threefry_bits(cursor, &mut state, &shape.with_element(U64));
    if !element.is_float() {
        let (low, high) = (a.convert(U64), b.convert(U64));
        return Ok(values([(bits % (high - low) + low).convert(element)]));
    }

    let (wide, precision) = if element == F64 { (F64, 52) } else { (F32, 23) };
    let steps = (bits >> (64 - precision)).convert(wide);
    let step = 0.5_f64.powi(precision as i32);
    let sample = match distribution {
        RngDistribution::Uniform => {
            let unit = steps * step;
            let mixed = (unit * -1.0 + 1.0) * a.convert(wide) + unit * b.convert(wide);
            let rounded = mixed.convert(element).max(a);
            // Rounding can reach the upper end, which the interval leaves out.
            rounded.below(b).select(rounded, a)
        }
        RngDistribution::Normal => {
            let strictly_inside = (steps + 0.5) * (2.0 * step) - 1.0;
            let normal = strictly_inside.unary(Elementwise::Math(MathFunction::ErfInv)) * SQRT_2;
            (normal * b.convert(wide) + a.convert(wide)).convert(element)
        }
    };
    Ok(values([sample]))
}
