//! Builds every op through the public builder, runs it, and compares with known answers.

mod arrays;
mod collectives;
mod elementwise;
mod errors;
mod numeric;
mod programs;

use std::cell::RefCell;
use std::panic::Location;

use hloom::builder::*;
use hloom::{Client, CompileOptions, Element, HostArray, Scalar};

/// A program with its arguments, and the numbers that its results should hold.
struct Case<'b> {
    builder: &'b Builder,
    arguments: RefCell<Vec<HostArray>>,
    expected: RefCell<Vec<(Value<'b>, Vec<f64>, &'static Location<'static>)>>,
}

impl<'b> Case<'b> {
    /// A parameter, so that nothing is computed while compiling.
    fn array<T: Element>(&self, dims: impl AsRef<[i64]>, values: &[T]) -> Value<'b> {
        let array = HostArray::new(dims, values).unwrap();
        let parameter = self.builder.parameter(array.shape().clone());
        self.arguments.borrow_mut().push(array);
        parameter
    }

    fn vector<T: Element>(&self, values: &[T]) -> Value<'b> {
        self.array([values.len() as i64], values)
    }

    fn scalar<T: Element>(&self, value: T) -> Value<'b> {
        self.array([], &[value])
    }

    /// A constant vector, for operands that must be known when compiling.
    fn sizes(&self, values: &[i64]) -> Value<'b> {
        self.builder.constant(&HostArray::vector(values))
    }

    /// A complex number counts as its two parts.
    #[track_caller]
    fn expect(&self, value: Value<'b>, numbers: impl IntoIterator<Item: Into<f64>>) {
        let numbers = numbers.into_iter().map(Into::into).collect();
        self.expected.borrow_mut().push((value, numbers, Location::caller()));
    }
}

fn numbers(array: &HostArray) -> Vec<f64> {
    let parts = |value| match value {
        Scalar::Bool(value) => vec![f64::from(value)],
        Scalar::Integer(value) => vec![value as f64],
        Scalar::Float(value) => vec![value],
        Scalar::Complex(value) => vec![value.re, value.im],
        other => panic!("{other:?} is not a number"),
    };
    array.values().flat_map(parts).collect()
}

fn check(build: impl FnOnce(&Case)) {
    let builder = Builder::new("test");
    let case =
        Case { builder: &builder, arguments: RefCell::default(), expected: RefCell::default() };
    build(&case);
    let expected = case.expected.borrow();
    let module = builder.build(Vec::from_iter(expected.iter().map(|(value, ..)| *value))).unwrap();
    let client = Client::cpu().unwrap();
    for optimize in [false, true] {
        let options = CompileOptions::default().optimize(optimize);
        let executable = client.compile_with(&module, &options).unwrap();
        let results = executable.run(&case.arguments.borrow()).unwrap();
        assert_eq!(results.len(), expected.len());
        for (result, (_, wanted, location)) in results.iter().zip(&*expected) {
            let found = numbers(result);
            let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
            assert!(
                found.len() == wanted.len() && found.iter().zip(wanted).all(is_close),
                "{location}: {found:?} is not {wanted:?} (optimize: {optimize})"
            );
        }
    }
}
