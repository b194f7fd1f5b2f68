//! A mistake is an error that points at its line of Rust.

use hloom::ElementType::*;
use hloom::{Alias, AliasKind, ErrorKind, Shape};

use super::*;

/// Checks the error of a mistake that is made on the caller's line, given an `f32[2,3]`.
#[track_caller]
fn refused(mistake: impl FnOnce(Value) -> Value, message: &str) {
    let builder = Builder::new("mistake");
    let wrong = mistake(builder.parameter(Shape::new(F32, [2, 3])));
    // Whatever follows goes on without a panic, and without hiding the first error.
    let later = builder.while_loop(wrong, |x| x.lt(1), |x| x.sum([0]).reshape([7]) + 1);
    let error = builder.build(builder.tuple([later, later.top_k(1)[1]])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
    assert!(error.message().contains(message), "{error}");
    let (found, caller) = (error.location().unwrap(), Location::caller());
    assert_eq!((found.file.as_str(), found.line), (caller.file(), caller.line()), "{error}");
}

#[test]
fn shapes_and_types() {
    refused(|x| x.dot(x), "[3] in lhs, but [2] in rhs");
    refused(|x| x + x.transpose([1, 0]), "not [2, 3] and [3, 2]");
    refused(|x| x * x.convert(F16), "not f32 and f16");
    refused(|x| 1 << x, "integer elements");
    refused(|x| x.sum([2]), "out of range for rank 2");
    refused(|x| x.reshape([4]), "has 6 elements");
    refused(|x| x.reshape([-1, 2]), "cannot be negative");
    refused(|x| x.broadcast([1 << 62]), "does not fit in 63 bits");
    refused(|x| x.builder().iota(Shape::new(F32, [-2]), 0), "cannot be negative");
    refused(|x| x.get_tuple_element(0), "must be a tuple");
    refused(|x| x.builder().token().exp(), "must be a ranked tensor");
    refused(|x| x.uniform_quantize(&Quantizer::new(I8, 0.0, 0)), "must be positive");
}

#[test]
fn numbers_that_do_not_fit() {
    refused(|x| x.convert(I32) * 0.5, "i32 cannot hold");
    refused(|x| x.convert(U8) + 256, "ui8 cannot hold");
    refused(|x| x.builder().token() + 1, "a number cannot be used");
}

#[test]
fn regions() {
    refused(|x| x.sort(0, |a, b| a + b), "the comparator must return tensor<i1>");
    refused(|x| x.reduce(0, [0], |a, _| a.reshape([2])), "`stablehlo.reshape`");
    refused(|x| x.builder().while_loop(x, |x| x.lt(1), |x| x), "must return tensor<i1>");
    refused(|x| x.builder().case(x, 0, |_| x), "at least one branch");
    refused(|x| x.builder().composite("a.b", &Default::default(), [], |[]| x), "outside");
}

#[test]
fn a_value_cannot_leave_its_region() {
    let builder = Builder::new("leak");
    let (x, mut leaked) = (builder.scalar(true), None);
    builder.if_else(x, || *leaked.insert(!x), || x);
    assert!(builder.build(leaked.unwrap()).unwrap_err().message().contains("outside the region"));
}

#[test]
fn a_value_cannot_leave_its_builder() {
    let (first, second) = (Builder::new("first"), Builder::new("second"));
    let sum = first.scalar(1) + second.scalar(2);
    assert!(sum.shape().unwrap_err().message().contains("another builder"));
    assert!(second.status().is_ok());
}

#[test]
fn a_program_is_built_once() {
    let builder = Builder::new("twice");
    let x = builder.scalar(1);
    builder.build(x).unwrap();
    let later = builder.tuple([x, x.reduce(0, [], |a, b| a + b)]);
    assert!(builder.build(later).unwrap_err().message().contains("already been built"));
}

#[test]
fn an_alias_needs_its_argument() {
    let builder = Builder::new("alias");
    builder.alias(Alias::new(0, 0, AliasKind::May));
    assert!(builder.status().unwrap_err().message().contains("no leaf 0"));
}

#[test]
fn a_later_error_still_points_at_rust() {
    let builder = Builder::new("late");
    let x = builder.parameter(Shape::new(F32, [4]));
    let (y, line) = (x.all_gather(0, &Groups::new([[0, 1]])), line!());
    let error = Client::cpu().unwrap().compile(&builder.build(y).unwrap()).unwrap_err();
    assert_eq!(
        error.location().map(|at| (at.file.as_str(), at.line)),
        Some((file!(), line)),
        "{error}"
    );
}
