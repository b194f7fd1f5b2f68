//! The factors of a reshape.

use super::{Kind, Rule};
use crate::codegen::graph::index::gcd;

/// One side's dimensions that are yet to get factors, each with what is left of it, the last first.
type Rest = Vec<(usize, i64)>;

pub fn add_factors(rule: &mut Rule, operand: &[i64], result: &[i64]) {
    if operand.contains(&0) {
        return;
    }
    let rest = |dims: &[i64]| -> Rest {
        dims.iter().copied().enumerate().filter(|it| it.1 > 1).rev().collect()
    };
    let (mut from, mut to) = (rest(operand), rest(result));
    while let Some(((a, left), (b, right))) = from.pop().zip(to.pop()) {
        let common = gcd(left, right);
        if common > 1 {
            rule.add(common, Kind::Free, &[(0, a)], &[(0, b)]);
            from.extend((left > common).then_some((a, left / common)));
            to.extend((right > common).then_some((b, right / common)));
            continue;
        }
        // The two sides have nothing in common until they have passed as many elements.
        rule.add(left, Kind::Whole, &[(0, a)], &[]);
        rule.add(right, Kind::Whole, &[], &[(0, b)]);
        let mut passed = [left, right];
        while passed[0] != passed[1] {
            let (side, rest) = if passed[0] < passed[1] { (0, &mut from) } else { (1, &mut to) };
            passed[side] *= rest.pop().expect("both sides have as many elements").1;
        }
    }
}
