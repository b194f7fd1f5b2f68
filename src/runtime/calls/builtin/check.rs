//! What self-checking programs call: comparisons with expected values, probes and printing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::{Mutex, MutexGuard};

use itertools::Itertools;

use crate::artifact::Attributes;
use crate::runtime::sync::lock;
use crate::runtime::{CustomCall, Handler};
use crate::types::{
    ElementType, Error, ErrorKind, HostArray, Result, Scalar, Shape, decode_float, invalid,
};

/// What the executions of one self-checking case share.
#[derive(Default)]
pub(crate) struct Trial {
    /// What each `hloom.run_parallel` does, by its attribute `index`.
    grids: Vec<Handler>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    /// The attribute `id` of each check that has run.
    checks: BTreeSet<i64>,
    /// Every value that each probe has seen.
    probes: BTreeMap<String, Vec<HostArray>>,
}

#[cfg(feature = "compiler")]
impl Trial {
    pub fn new(grids: Vec<Handler>) -> Self {
        Self { grids, log: Mutex::default() }
    }

    pub fn has_run(&self, check: usize) -> bool {
        self.log().checks.contains(&(check as i64))
    }
}

impl Trial {
    fn of<'a>(call: &CustomCall<'a>) -> Result<&'a Self> {
        (call.state().trial.as_deref())
            .ok_or_else(|| invalid!("only `hloom check` can run this op"))
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        lock(&self.log)
    }
}

/// Compares operand 0 with operand 1, or with what a probe saw. A result, if there is one, is true.
pub(super) fn check(call: &CustomCall<'_>) -> Result<()> {
    let attributes = call.attributes();
    if let (Some(trial), Ok(id)) = (&call.state().trial, attributes.integer("id")) {
        trial.log().checks.insert(id);
    }
    let expected = match attributes.string("probe") {
        Ok(probe) => {
            let iteration = attributes.integer("iteration")?;
            let log = Trial::of(call)?.log();
            let seen = log.probes.get(probe).and_then(|seen| seen.get(iteration as usize)).cloned();
            seen.ok_or_else(|| failure(format!("the probe `{probe}` has no value {iteration}")))?
        }
        Err(_) => operand(call, 1)?,
    };
    Rule::of(attributes)?.compare(&operand(call, 0)?, &expected)?;
    (0..call.result_count()).try_for_each(|index| call.result(index).map(|holds| holds.fill(true)))
}

/// Remembers its operand for later checks. Outside a trial no one could ask for it.
pub(super) fn probe(call: &CustomCall<'_>) -> Result<()> {
    if let Some(trial) = &call.state().trial {
        let (name, value) = (call.attributes().string("probe")?, operand(call, 0)?);
        trial.log().probes.entry(name.into()).or_default().push(value);
    }
    Ok(())
}

pub(super) fn print(call: &CustomCall<'_>) -> Result<()> {
    let value = operand(call, 0)?;
    let elements = value.values().map(|element| Shown(element, value.shape().element()));
    let line = format!("{} [{}]\n", value.shape(), elements.format(", "));
    Ok(std::io::Write::write_all(&mut std::io::stdout(), line.as_bytes())?)
}

pub(super) fn run_parallel(call: &CustomCall<'_>) -> Result<()> {
    let index = call.attributes().integer("index")?;
    Trial::of(call)?
        .grids
        .get(index as usize)
        .ok_or_else(|| invalid!("there is no grid {index}"))?(call)
}

fn operand(call: &CustomCall<'_>, index: usize) -> Result<HostArray> {
    HostArray::from_bytes(call.operand_shape(index)?.clone(), call.operand_bytes(index)?)
}

fn failure(message: String) -> Error {
    Error::new(ErrorKind::FailedPrecondition, message)
}

/// When two floats agree. Integers and booleans must be equal under every rule.
#[derive(Clone, Copy)]
enum Rule {
    /// IEEE's equality, under which NaN matches nothing.
    Equal,
    /// Equal, both NaN, or finite and at most this far apart.
    Within(f64),
    /// With a number of representable values between them that lies in this range.
    Ulps(u64, u64),
}

impl Rule {
    fn of(attributes: &Attributes) -> Result<Self> {
        let ulps = |name| attributes.integer(name).map(|count| count as u64);
        Ok(if attributes.get("tolerance").is_some() {
            Self::Within(attributes.scalar("tolerance")?)
        } else if attributes.get("max_ulps").is_some() {
            Self::Ulps(ulps("min_ulps")?, ulps("max_ulps")?)
        } else {
            Self::Equal
        })
    }

    fn compare(self, actual: &HostArray, expected: &HostArray) -> Result<()> {
        let shape = actual.shape();
        if shape != expected.shape() {
            return Err(failure(format!("the value is {shape}, expected {}", expected.shape())));
        }
        let element = shape.element();
        let pairs = (actual.as_bytes().chunks_exact(element.bytes()))
            .zip(expected.as_bytes().chunks_exact(element.bytes()));
        let mut wrong =
            pairs.enumerate().filter_map(|(at, (a, b))| Some((at, self.violation(element, a, b)?)));
        let Some((first, distance)) = wrong.next() else { return Ok(()) };
        Err(failure(format!(
            "element [{}] is {}, expected {}: {distance} ({} of {} elements fail)",
            index(shape, first).iter().format(","),
            Shown(actual.value(first), element),
            Shown(expected.value(first), element),
            1 + wrong.count(),
            shape.count(),
        )))
    }

    /// How far apart two elements are, if that breaks the rule.
    fn violation(self, element: ElementType, actual: &[u8], expected: &[u8]) -> Option<String> {
        let real = element.real();
        if !real.is_float() {
            return match (Scalar::decode(element, actual), Scalar::decode(element, expected)) {
                (a, b) if a == b => None,
                (Scalar::Integer(a), Scalar::Integer(b)) => {
                    Some(format!("off by {}", a.abs_diff(b)))
                }
                _ => Some("the opposite".into()),
            };
        }
        let parts = || {
            let pairs = actual.chunks_exact(real.bytes()).zip(expected.chunks_exact(real.bytes()));
            pairs.map(|(a, b)| (Float::new(real, a), Float::new(real, b)))
        };
        let ulps = parts().map(|(a, b)| a.ulps_from(b)).max()?;
        let gap = parts().map(|(a, b)| a.gap(b)).reduce(f64::max)?;
        let allowed = match self {
            Self::Equal if parts().any(|(a, b)| a.value != b.value) => {
                "equality is required".into()
            }
            Self::Within(tolerance) if gap > tolerance => format!("{tolerance:e} is allowed"),
            Self::Ulps(min, max) if !(min..=max).contains(&ulps) => {
                format!("{min} to {max} ULPs are allowed")
            }
            _ => return None,
        };
        Some(match ulps {
            u64::MAX => format!("infinitely far off, and {allowed}"),
            _ => format!("off by {gap:.3e} or {ulps} ULPs, and {allowed}"),
        })
    }
}

/// A real number of any format.
#[derive(Clone, Copy)]
struct Float {
    value: f64,
    /// The position among the format's numbers, in which both zeros are 0.
    rank: i128,
}

impl Float {
    fn new(element: ElementType, bytes: &[u8]) -> Self {
        let word = bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        let bits = word & u64::MAX >> (64 - element.bits());
        let value = decode_float(element, bits);
        let sign = 1i128 << (element.bits() - 1);
        let rank = if value.is_sign_negative() { sign - i128::from(bits) } else { bits.into() };
        Self { value, rank }
    }

    fn is_same(self, other: Self) -> bool {
        self.value == other.value || self.value.is_nan() && other.value.is_nan()
    }

    fn are_finite(self, other: Self) -> bool {
        self.value.is_finite() && other.value.is_finite()
    }

    fn ulps_from(self, other: Self) -> u64 {
        match (self.is_same(other), self.are_finite(other)) {
            (true, _) => 0,
            (_, true) => self.rank.abs_diff(other.rank) as u64,
            _ => u64::MAX,
        }
    }

    fn gap(self, other: Self) -> f64 {
        match (self.is_same(other), self.are_finite(other)) {
            (true, _) => 0.0,
            (_, true) => (self.value - other.value).abs(),
            _ => f64::INFINITY,
        }
    }
}

fn index(shape: &Shape, position: usize) -> Vec<i64> {
    let mut rest = position as i64;
    let mut index = shape.dims().to_vec();
    for size in index.iter_mut().rev() {
        (rest, *size) = (rest / *size, rest % *size);
    }
    index
}

/// An element, with as many digits as its type needs.
struct Shown(Scalar, ElementType);

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |value| Self(Scalar::Float(value), self.1.real());
        match self.0 {
            Scalar::Bool(value) => write!(f, "{value}"),
            Scalar::Integer(value) => write!(f, "{value}"),
            Scalar::Float(value) if self.1 == ElementType::F64 => write!(f, "{value:?}"),
            Scalar::Float(value) => write!(f, "{:?}", value as f32),
            Scalar::Complex(value) => write!(f, "({}, {})", part(value.re), part(value.im)),
        }
    }
}
