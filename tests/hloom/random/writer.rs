//! Writes the text of a random program, and keeps track of the values that ops can use.
//!
//! Invariant: given whole numbers as inputs, every float is a whole number that its type holds
//! exactly. So no order of summation can change a result, and all can be compared for equality.

use std::collections::HashSet;
use std::fmt::Write;

use hloom::ElementType::{self, *};
use hloom::Shape;
use itertools::Itertools;

use super::claims::Claimed;
use super::dice::Dice;

/// The magnitude of inputs and constants.
pub const SMALL: i64 = 4;

#[derive(Clone, Debug)]
pub struct Value {
    pub name: String,
    pub element: ElementType,
    pub dims: Vec<i64>,
    /// No part of an element is larger in magnitude. Integers wrap, so theirs means nothing.
    pub bound: f64,
}

impl Value {
    pub fn ty(&self) -> String {
        format!(
            "tensor<{}{}>",
            self.dims.iter().map(|dim| format!("{dim}x")).join(""),
            self.element
        )
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn count(&self) -> i64 {
        self.dims.iter().product()
    }

    pub fn with_dims(&self, dims: &[i64]) -> Self {
        Self { dims: dims.to_vec(), ..self.clone() }
    }

    pub fn with_bound(&self, bound: f64) -> Self {
        Self { bound, ..self.clone() }
    }

    pub fn has_type_of(&self, other: &Self) -> bool {
        self.element == other.element && self.dims == other.dims
    }
}

/// A value that has no name yet.
pub fn typed(element: ElementType, dims: &[i64], bound: f64) -> Value {
    Value { name: String::new(), element, dims: dims.to_vec(), bound }
}

/// The magnitude up to which a type holds every whole number. Integers need no limit.
pub fn limit(element: ElementType) -> f64 {
    match element.real() {
        F8E4M3FN => 16.0,
        BF16 => 256.0,
        F16 => 2048.0,
        F32 => 2_f64.powi(24),
        F64 => 2_f64.powi(53),
        _ => f64::INFINITY,
    }
}

pub fn list(name: &str, values: &[impl std::fmt::Display]) -> String {
    let colon = if values.is_empty() { "" } else { ": " };
    format!("{name} = array<i64{colon}{}>", values.iter().format(", "))
}

/// An argument, and the range of the whole numbers to fill it with.
#[derive(Clone, Debug)]
pub struct Input {
    pub shape: Shape,
    pub range: std::ops::RangeInclusive<i64>,
}

pub struct Writer {
    pub dice: Dice,
    /// The seeds of the steps that are still to be written.
    pub steps: std::vec::IntoIter<u64>,
    /// About how many elements an array may have.
    pub budget: i64,
    /// The values in scope, oldest first.
    pub pool: Vec<Value>,
    pub arguments: Vec<(Value, Input)>,
    /// The names of the values that depend on the order of a sum of floats.
    pub inexact: HashSet<String>,
    pub claimed: Vec<Claimed>,
    pub text: String,
    pub depth: usize,
    /// All values that have a name, but for the arguments.
    pub named: Vec<Value>,
}

impl Writer {
    pub fn new(budget: i64, steps: Vec<u64>) -> Self {
        let (pool, arguments, inexact, claimed, text) = Default::default();
        Self {
            dice: Dice::new(0),
            steps: steps.into_iter(),
            budget,
            pool,
            arguments,
            inexact,
            claimed,
            text,
            depth: 0,
            named: Vec::new(),
        }
    }

    pub fn name(&mut self, value: &Value) -> Value {
        let named = Value { name: format!("%v{}", self.named.len() + 1), ..value.clone() };
        self.named.push(named.clone());
        named
    }

    /// Writes an op in the generic syntax. `name` is of the StableHLO dialect unless it has a dot.
    pub fn ops(
        &mut self,
        name: &str,
        operands: &[&Value],
        regions: &[String],
        attributes: &str,
        results: &[Value],
    ) -> Vec<Value> {
        let results = results.iter().map(|result| self.name(result)).collect_vec();
        let in_regions = regions.iter().flat_map(|text| text.split([' ', ',', '(', ')']));
        let mut read = operands.iter().map(|operand| operand.name.as_str()).chain(in_regions);
        if read.any(|name| self.inexact.contains(name)) {
            self.inexact.extend(results.iter().map(|result| result.name.clone()));
        }
        let assigned = results.iter().map(|result| &result.name).join(", ");
        let dialect = if name.contains('.') { "" } else { "stablehlo." };
        let regions =
            if regions.is_empty() { String::new() } else { format!(" ({})", regions.join(", ")) };
        let attributes =
            if attributes.is_empty() { String::new() } else { format!(" {{{attributes}}}") };
        writeln!(
            self.text,
            "{}{assigned}{}\"{dialect}{name}\"({}){regions}{attributes} : ({}) -> ({})",
            "  ".repeat(self.depth + 1),
            if results.is_empty() { "" } else { " = " },
            operands.iter().map(|operand| &operand.name).format(", "),
            operands.iter().map(|operand| operand.ty()).format(", "),
            results.iter().map(Value::ty).format(", "),
        )
        .unwrap();
        results
    }

    pub fn op(
        &mut self,
        name: &str,
        operands: &[&Value],
        attributes: &str,
        result: Value,
    ) -> Value {
        self.ops(name, operands, &[], attributes, &[result]).remove(0)
    }

    /// The text of a region, and what it returns.
    pub fn region(
        &mut self,
        arguments: &[Value],
        body: impl FnOnce(&mut Self, &[Value]) -> Vec<Value>,
    ) -> (String, Vec<Value>) {
        let (outer, in_scope) = (std::mem::take(&mut self.text), self.pool.len());
        let arguments = arguments.iter().map(|argument| self.name(argument)).collect_vec();
        self.depth += 1;
        let returned = body(self, &arguments);
        self.ops("return", &returned.iter().collect_vec(), &[], "", &[]);
        self.depth -= 1;
        self.pool.truncate(in_scope);
        let inner = std::mem::replace(&mut self.text, outer);
        let header = arguments.iter().map(|it| format!("{}: {}", it.name, it.ty())).join(", ");
        (format!("{{ ^bb0({header}):\n{inner}{}}}", "  ".repeat(self.depth + 1)), returned)
    }

    pub fn argument(&mut self, element: ElementType, dims: &[i64], low: i64, high: i64) -> Value {
        let name = format!("%arg{}", self.arguments.len());
        let value = Value { name, ..typed(element, dims, low.abs().max(high) as f64) };
        let range = match element {
            Bool => 0..=1,
            U4 | U8 | U16 | U32 | U64 => 0..=high,
            _ => low..=high,
        };
        self.arguments.push((value.clone(), Input { shape: Shape::new(element, dims), range }));
        value
    }

    pub fn splat(&mut self, like: &Value, number: i64) -> Value {
        let literal = match like.element {
            Bool => (number != 0).to_string(),
            U4 | U8 | U16 | U32 | U64 => number.abs().to_string(),
            element if element.is_complex() => format!("({number}.0, 0.0)"),
            element if element.is_float() => format!("{number}.0"),
            _ => number.to_string(),
        };
        let value = format!("value = dense<{literal}> : {}", like.ty());
        self.op("constant", &[], &value, like.with_bound(number.abs() as f64))
    }

    pub fn scalar(&mut self, element: ElementType, number: i64) -> Value {
        self.splat(&typed(element, &[], 0.0), number)
    }

    pub fn binary(&mut self, name: &str, a: &Value, b: &Value) -> Value {
        let bound = match name {
            "add" | "subtract" => a.bound + b.bound,
            "multiply" => a.bound * b.bound * if a.element.is_complex() { 2.0 } else { 1.0 },
            _ => a.bound.max(b.bound),
        };
        self.op(name, &[a, b], "", a.with_bound(bound))
    }

    pub fn compare(&mut self, direction: &str, a: &Value, b: &Value) -> Value {
        let direction =
            format!("comparison_direction = #stablehlo<comparison_direction {direction}>");
        self.op("compare", &[a, b], &direction, typed(Bool, &a.dims, 1.0))
    }

    pub fn select(&mut self, condition: &Value, a: &Value, b: &Value) -> Value {
        self.op("select", &[condition, a, b], "", a.with_bound(a.bound.max(b.bound)))
    }

    pub fn convert(&mut self, value: &Value, element: ElementType) -> Value {
        if value.element == element {
            return value.clone();
        }
        let mut value = self.real_unless(value, element.is_complex());
        if value.element.is_integer() && limit(element).is_finite() {
            let divisor = self.splat(&value, 7);
            value = self.binary("remainder", &value, &divisor).with_bound(6.0);
        } else if value.element == Bool {
            value.bound = 1.0;
        }
        let value = self.tame(&value, limit(element));
        self.op("convert", &[&value], "", Value { element, ..value.clone() })
    }

    /// The real part of a complex value, unless it may stay complex.
    pub fn real_unless(&mut self, value: &Value, may_stay: bool) -> Value {
        if may_stay || !value.element.is_complex() {
            return value.clone();
        }
        self.op("real", &[value], "", Value { element: value.element.real(), ..value.clone() })
    }

    /// Something like `value` whose bound is at most `bound`, which is at least 1.
    pub fn tame(&mut self, value: &Value, bound: f64) -> Value {
        if value.bound <= bound || limit(value.element).is_infinite() {
            return value.clone();
        }
        if value.element.is_complex() {
            let part = Value { element: value.element.real(), ..value.clone() };
            let [re, im] = ["real", "imag"].map(|name| {
                let part = self.op(name, &[value], "", part.clone());
                self.tame(&part, bound)
            });
            return self.op("complex", &[&re, &im], "", value.with_bound(re.bound.max(im.bound)));
        }
        let most = bound.min(10.0) as i64;
        let tamed = value.with_bound(most as f64);
        if self.dice.one_in(2) {
            let divisor = self.splat(value, most + 1);
            return self.op("remainder", &[value, &divisor], "", tamed);
        }
        let (low, high) = (self.scalar(value.element, -most), self.scalar(value.element, most));
        self.op("clamp", &[&low, value, &high], "", tamed)
    }

    /// Something like `value` that can grow by `factor`, in a wider type if it must be.
    pub fn with_room(&mut self, value: &Value, factor: f64) -> Value {
        let mut value = value.clone();
        while limit(value.element) < 2.0 * factor {
            let wider = match value.element {
                C64 => C128,
                F32 => F64,
                _ => F32,
            };
            value = self.convert(&value, wider);
        }
        self.tame(&value, limit(value.element) / factor.max(1.0))
    }
}
