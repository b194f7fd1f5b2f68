//! Long sums are accurate in every kernel. Equal terms are the worst case, as their errors add up.

use hloom::ElementType::{self, *};
use hloom::{Client, HostArray, Module, Scalar};
use itertools::Itertools;

use crate::support::emulators;

/// What a few dozen roundings in f32 come to.
const F32_TOLERANCE: f64 = 4e-6;

const ADD: &str = "%c = stablehlo.add %a, %b : !s";
const MULTIPLY: &str = "%c = stablehlo.multiply %a, %b : !s";
/// The length of a vector, which has no identity that hloom knows of.
const HYPOT: &str = "%aa = stablehlo.multiply %a, %a : !s
    %bb = stablehlo.multiply %b, %b : !s
    %cc = stablehlo.add %aa, %bb : !s
    %c = stablehlo.sqrt %cc : !s";
const LOG_ADD_EXP: &str = "%high = stablehlo.maximum %a, %b : !s
    %low = stablehlo.minimum %a, %b : !s
    %gap = stablehlo.subtract %low, %high : !s
    %ratio = stablehlo.exponential %gap : !s
    %more = stablehlo.log_plus_one %ratio : !s
    %c = stablehlo.add %high, %more : !s";

fn tensor(element: ElementType, dims: &[i64]) -> String {
    format!("tensor<{}{element}>", dims.iter().map(|dim| format!("{dim}x")).join(""))
}

fn region(combiner: &str) -> String {
    format!("({{ ^bb0(%a: !s, %b: !s): {combiner} stablehlo.return %c : !s }})")
}

/// A program on an array `%x: !x` of equal terms, whose `body` gives `%y: !y`.
struct Case {
    element: ElementType,
    dims: Vec<i64>,
    term: f32,
    body: String,
    result: Vec<i64>,
}

impl Case {
    /// Checks each element, on the CPU and on a GPU, against what `exact` gives for the term as it
    /// is stored and the element's position.
    fn check(&self, exact: impl Fn(f64, i64) -> f64) {
        let Self { element, dims, body, .. } = self;
        let [s, x, y] = [&[][..], dims, &self.result].map(|dims| tensor(*element, dims));
        let module = Module::new(format!(
            "!s = {s} !x = {x} !y = {y}
            func.func @main(%term: tensor<f32>) -> (!y, !s) {{
              %stored = stablehlo.convert %term : (tensor<f32>) -> !s
              %spread = stablehlo.broadcast_in_dim %stored, dims = [] : (!s) -> !x
              %x = stablehlo.optimization_barrier %spread : !x
              %zero = stablehlo.constant dense<0.0> : !s
              {body}
              return %y, %stored : !y, !s
            }}"
        ));
        let tolerance = match element {
            BF16 => 2_f64.powi(-8),
            F16 => 2_f64.powi(-11),
            _ => 0.0,
        } + F32_TOLERANCE;
        let [gpu, _] = emulators();
        for (name, client) in [("cpu", Client::cpu().unwrap()), ("gpu-emu", gpu)] {
            let executable = client.compile(&module).unwrap();
            let results = executable.run(&[HostArray::scalar(self.term)]).unwrap();
            let real = |scalar| if let Scalar::Float(real) = scalar { real } else { f64::NAN };
            let term = results[1].values().map(real).exactly_one().ok().unwrap();
            for (position, found) in (0..).zip(results[0].values().map(real)) {
                let exact = exact(term, position);
                assert!(
                    (found - exact).abs() <= tolerance * exact.abs(),
                    "{name}: {found} at {position}, not {exact}, from {x} by\n{body}"
                );
            }
        }
    }
}

fn window(
    (combiner, initial): (&str, &str),
    (rank, axis): (usize, usize),
    size: i64,
    padding: [i64; 2],
) -> String {
    let sizes = (0..rank).map(|at| if at == axis { size } else { 1 }).format(", ");
    let padding = (0..rank).map(|at| if at == axis { padding } else { [0, 0] }).collect_vec();
    format!(
        "%wide = stablehlo.constant dense<{initial}> : tensor<f32>
        %initial = stablehlo.convert %wide : (tensor<f32>) -> !s
        %y = \"stablehlo.reduce_window\"(%x, %initial) {} {{window_dimensions = array<i64: {sizes}>,
          padding = dense<{padding:?}> : tensor<{rank}x2xi64>}} : (!x, !s) -> !y",
        region(combiner)
    )
}

/// Checks scans in both directions, given what `exact` makes of a term and a number of them.
fn check_scans(
    (element, term): (ElementType, f32),
    combiner: (&str, &str),
    (dims, axis): (&[i64], usize),
    exact: fn(f64, f64) -> f64,
) {
    let (length, inner) = (dims[axis], dims[axis + 1..].iter().product::<i64>());
    for is_reversed in [false, true] {
        let padding = if is_reversed { [0, length - 1] } else { [length - 1, 0] };
        let body = window(combiner, (dims.len(), axis), length, padding);
        let case = Case { element, dims: dims.into(), term, body, result: dims.into() };
        case.check(|term, position| {
            let along = position / inner % length;
            exact(term, if is_reversed { length - along } else { along + 1 } as f64)
        });
    }
}

#[test]
fn running_sums() {
    for shape in [(&[300_001][..], 0), (&[20_000, 5], 0), (&[3, 9000], 1), (&[2, 5000, 3], 1)] {
        for terms in [(F32, 0.1), (BF16, 1.0), (F16, 0.1)] {
            check_scans(terms, (ADD, "0.0"), shape, |term, count| term * count);
        }
    }
}

#[test]
fn scans_with_other_combiners() {
    for shape in [(&[100_003][..], 0), (&[20_000, 3], 0)] {
        for terms in [(F32, 1.0), (BF16, 1.0)] {
            check_scans(terms, (LOG_ADD_EXP, "0xFF800000"), shape, |term, count| term + count.ln());
        }
    }
    check_scans((F16, 1.001), (MULTIPLY, "1.0"), (&[40, 3], 0), f64::powf);
}

#[test]
fn sliding_windows() {
    for (element, dims, axis) in
        [(F32, [20_003, 70], 0), (F32, [2, 20_003], 1), (BF16, [20_003, 3], 0)]
    {
        let (body, mut result) = (window((ADD, "0.0"), (2, axis), 20_000, [0, 0]), dims.to_vec());
        result[axis] = 4;
        Case { element, dims: dims.into(), term: 0.1, body, result }.check(|term, _| term * 2e4);
    }
}

#[test]
fn reductions() {
    let shapes = [([40_000, 512], 0), ([100_000, 3], 0), ([9, 100_000], 1)];
    for (element, (dims, axis)) in [F32, BF16].into_iter().cartesian_product(shapes) {
        let (length, result) = (dims[axis] as f64, vec![dims[1 - axis]]);
        let reduce = |combiner| {
            let body = format!(
                "%y = \"stablehlo.reduce\"(%x, %zero) {} {{dimensions = array<i64: {axis}>}}
                  : (!x, !s) -> !y",
                region(combiner)
            );
            Case { element, dims: dims.into(), term: 0.1, body, result: result.clone() }
        };
        reduce(ADD).check(|term, _| term * length);
        if result[0] < 100 {
            reduce(HYPOT).check(|term, _| term * length.sqrt());
        }
    }
}

#[test]
fn products() {
    // A Gram matrix, and a vector times a matrix.
    for (length, [rows, columns]) in [(150_000, [16, 16]), (20_001, [1, 300])] {
        let left = tensor(F32, &[length, rows]);
        let body = format!(
            "%left = stablehlo.slice %x [0:{length}, 0:{rows}] : (!x) -> {left}
            %y = stablehlo.dot_general %left, %x, contracting_dims = [0] x [0], precision = [HIGHEST, HIGHEST]
              : ({left}, !x) -> !y"
        );
        let (dims, result) = (vec![length, columns], vec![rows, columns]);
        Case { element: F32, dims, term: 0.1, body, result }
            .check(|term, _| term * term * length as f64);
    }
}

/// `%result` is `%array` plus the vector `%x`, all at position 1.
fn scatter(result: &str, array: &str, count: i64) -> String {
    let indices = tensor(I32, &[count]);
    format!(
        "%at = stablehlo.constant dense<1> : {indices}
        %{result} = \"stablehlo.scatter\"(%{array}, %at, %x) {} {{scatter_dimension_numbers =
          #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
          index_vector_dim = 1>}} : (!y, {indices}, !x) -> !y",
        region(ADD)
    )
}

#[test]
fn scatters() {
    let cases = [(F32, 5000, 3), (F32, 20_000, 100_000), (BF16, 1000, 100), (F16, 1000, 5000)];
    for (element, count, bins) in cases {
        let ones = "%ones = stablehlo.constant dense<1.0> : !y";
        let body = format!("{ones}\n{}", scatter("y", "ones", count));
        Case { element, dims: vec![count], term: 0.1, body, result: vec![bins] }
            .check(|term, bin| if bin == 1 { 1.0 + term * count as f64 } else { 1.0 });
    }
}

/// A loop that adds a histogram of `count` terms to its total in each of 50 trips.
fn histogram_in_a_loop(count: i64) -> String {
    format!(
        "%first = stablehlo.constant dense<0> : tensor<i32>
        %last = stablehlo.constant dense<50> : tensor<i32>
        %large = stablehlo.constant dense<16777216.0> : !y
        %end, %y = stablehlo.while(%trip = %first, %total = %large) : tensor<i32>, !y
        cond {{
          %more = stablehlo.compare LT, %trip, %last : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %more : tensor<i1>
        }} do {{
          %one = stablehlo.constant dense<1> : tensor<i32>
          %next = stablehlo.add %trip, %one : tensor<i32>
          %zeros = stablehlo.constant dense<0.0> : !y
          {}
          %sum = stablehlo.add %total, %counts : !y
          stablehlo.return %next, %sum : tensor<i32>, !y
        }}",
        scatter("counts", "zeros", count)
    )
}

#[test]
fn a_large_total_does_not_swallow_a_histogram() {
    for bins in [10, 5000] {
        let body = histogram_in_a_loop(100);
        Case { element: F32, dims: vec![100], term: 1.0, body, result: vec![bins] }
            .check(|_, bin| 16_777_216.0 + if bin == 1 { 5000.0 } else { 0.0 });
    }
}
