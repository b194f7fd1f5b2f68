//! The checks of self-checking programs, which are ops of the `check` dialect or custom calls.

use super::{Attr, Op, Opcode};
use crate::types::{Result, invalid};

/// A comparison of an op's first operand with what it should be.
pub struct Check {
    pub rule: Rule,
    pub expected: Expected,
    /// The number by which the runtime reports that the check has run.
    pub id: Option<i64>,
}

/// When two floats agree.
pub enum Rule {
    Equal,
    /// At most this far apart.
    Within(f64),
    Ulps {
        min: i64,
        max: i64,
    },
}

/// Where the expected value comes from.
pub enum Expected {
    /// The second operand.
    Operand,
    Constant(Attr),
    /// What the `interpreter.probe` of this name saw, the first time being iteration 0.
    Probe {
        name: Attr,
        iteration: i64,
    },
}

impl Check {
    const ID: &str = "loom.check_id";

    /// The check that `op` makes, if it makes one.
    pub fn of(op: Op) -> Result<Option<Self>> {
        let target = op.attribute("call_target_name").filter(|_| op.is(Opcode::CustomCall));
        let name = target.as_ref().and_then(Attr::as_str).unwrap_or(op.name());
        let Some(name) = name.strip_prefix("check.") else { return Ok(None) };
        let integer = |name, default| op.attribute(name).and_then(Attr::as_i64).unwrap_or(default);
        let rule = match (name.trim_end_matches("_const"), target.is_some()) {
            ("expect_eq" | "expect_serialized_eq", _) => Rule::Equal,
            ("expect_almost_eq", false) => {
                Rule::Within(op.attribute("tolerance").and_then(Attr::as_f64).unwrap_or(1e-4))
            }
            ("expect_close", false) => Rule::Ulps {
                min: integer("min_ulp_difference", 0),
                max: integer("max_ulp_difference", 1),
            },
            // A custom call has no attributes, and each has a fixed allowance.
            ("eq", true) => Rule::Within(1e-4),
            ("expect_almost_eq", true) => Rule::Within(1e-3),
            ("expect_close", true) => Rule::Ulps { min: 0, max: 3 },
            _ => return Err(op.blame(invalid!("there is no check called `check.{name}`"))),
        };
        let expected = match (op.operand_count(), op.attribute("value"), op.attribute("probe_id")) {
            (2, ..) => Expected::Operand,
            (1, Some(value), _) => Expected::Constant(value),
            (1, _, Some(name)) => Expected::Probe { name, iteration: integer("iteration", 0) },
            _ => {
                return Err(
                    op.blame(invalid!("`check.{name}` needs a value and an expected value"))
                );
            }
        };
        Ok(Some(Self { rule, expected, id: op.attribute(Self::ID).and_then(Attr::as_i64) }))
    }

    /// Gives the check its number, and keeps it from being removed for having an unused result.
    pub fn identify(op: Op, id: usize) {
        op.set_attribute(Self::ID, Attr::i64(op.context(), id as i64));
        if op.is(Opcode::CustomCall) {
            op.set_attribute("has_side_effect", Attr::bool(op.context(), true));
        }
    }
}
