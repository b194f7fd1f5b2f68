//! Math functions and conversions, on many arguments. Known answers are in programs/elementwise.

use hloom::{Client, CompileOptions, Element, HostArray, Listing, Module, bf16, f16};
use itertools::{Itertools, iproduct};

use crate::random::Dice;

type Reference = fn(f64) -> f64;

/// Functions of real and complex numbers, with the standard library's.
const ELEMENTARY: [(&str, Reference); 21] = [
    ("stablehlo.rsqrt", |x| 1.0 / x.sqrt()),
    ("stablehlo.cbrt", f64::cbrt),
    ("stablehlo.exponential", f64::exp),
    ("stablehlo.exp2", f64::exp2),
    ("stablehlo.exponential_minus_one", f64::exp_m1),
    ("stablehlo.logistic", |x| 1.0 / (1.0 + (-x).exp())),
    ("stablehlo.log", f64::ln),
    ("stablehlo.log2", f64::log2),
    ("stablehlo.log_plus_one", f64::ln_1p),
    ("stablehlo.sine", f64::sin),
    ("stablehlo.cosine", f64::cos),
    ("stablehlo.tan", f64::tan),
    ("stablehlo.tanh", f64::tanh),
    ("stablehlo.sqrt", f64::sqrt),
    ("chlo.asin", f64::asin),
    ("chlo.acos", f64::acos),
    ("chlo.atan", f64::atan),
    ("chlo.sinh", f64::sinh),
    ("chlo.cosh", f64::cosh),
    ("chlo.asinh", f64::asinh),
    ("chlo.atanh", |x| (x.ln_1p() - (-x).ln_1p()) / 2.0),
];

const OTHER_UNARY: [&str; 11] = [
    "stablehlo.floor",
    "stablehlo.ceil",
    "stablehlo.round_nearest_even",
    "stablehlo.round_nearest_afz",
    "chlo.acosh",
    "chlo.erf",
    "chlo.erfc",
    "chlo.erf_inv",
    "chlo.lgamma",
    "chlo.digamma",
    "chlo.bessel_i1e",
];

const BINARY: [&str; 5] = [
    "stablehlo.power",
    "stablehlo.atan2",
    "stablehlo.remainder",
    "stablehlo.maximum",
    "stablehlo.minimum",
];

const FMA: &str = "stablehlo.fma";

/// A program with one result for each op, of the argument `%x` and, if it takes two, `%y`.
pub fn program(ops: &[&str], count: usize, element: &str) -> Module {
    let ty = format!("tensor<{count}x{element}>");
    let line = |(position, op)| match BINARY.contains(op) {
        true => format!("%{position} = \"{op}\"(%x, %y) : ({ty}, {ty}) -> {ty}\n"),
        false if *op == FMA => format!("%{position} = {op} %x, %y, %x : {ty}\n"),
        false => format!("%{position} = \"{op}\"(%x) : ({ty}) -> {ty}\n"),
    };
    let body: String = ops.iter().enumerate().map(line).collect();
    let results = (0..ops.len()).map(|position| format!("%{position}")).join(", ");
    let types = vec![ty.as_str(); ops.len()].join(", ");
    Module::new(format!(
        "func.func @main(%x: {ty}) -> ({types}) {{
          %y = stablehlo.reverse %x, dims = [0] : {ty}
          {body}
          return {results} : {types}
        }}"
    ))
}

pub fn all_ops() -> Vec<&'static str> {
    ELEMENTARY.iter().map(|&(op, _)| op).chain(OTHER_UNARY).chain(BINARY).chain([FMA]).collect()
}

fn run(module: &Module, argument: HostArray, optimize: bool) -> Vec<HostArray> {
    let options = CompileOptions::default().optimize(optimize);
    Client::cpu().unwrap().compile_with(module, &options).unwrap().run(&[argument]).unwrap()
}

/// Floats of every sign and size, subnormal ones and NaNs included.
pub fn spread() -> Vec<f32> {
    (0..=u32::MAX).step_by(65521).map(f32::from_bits).collect()
}

/// The bits of a number. All NaNs count as one.
fn bits(x: f32) -> Option<u32> {
    (!x.is_nan()).then(|| x.to_bits())
}

#[test]
fn f32_functions_are_within_two_ulps() {
    let arguments = spread();
    let module = program(&ELEMENTARY.map(|(op, _)| op), arguments.len(), "f32");
    let results = run(&module, HostArray::vector(&arguments), true);
    for ((op, reference), result) in ELEMENTARY.iter().zip_eq(results) {
        for (&x, &found) in arguments.iter().zip_eq(result.as_slice::<f32>().unwrap()) {
            let exact = reference(x.into());
            let nearest = exact as f32;
            let ulp = f64::from(nearest.abs().next_up() - nearest.abs());
            let is_close = (f64::from(found) - exact).abs() <= 2.0 * ulp;
            assert!(is_close || bits(found) == bits(nearest), "{op}({x:e}) is {found:e}");
        }
    }
}

#[test]
fn no_processor_needs_a_math_library() {
    let targets = ["cpu:x86-64-v2", "cpu:aarch64"];
    for (target, element) in targets.into_iter().cartesian_product(["f16", "f64"]) {
        let module = program(&all_ops(), 5, element);
        let code = module.listing(target, &CompileOptions::default(), Listing::Assembly).unwrap();
        assert!(code.contains("sqrt"), "this is not the code of the kernels");
        let callee = |line| match str::split_whitespace(line).collect_vec()[..] {
            ["callq" | "bl", name] if !name.starts_with('*') => Some(name),
            _ => None,
        };
        let is_defined = |name: &str| code.contains(&format!("\n{name}:"));
        let foreign = code.lines().filter_map(callee).filter(|name| !is_defined(name));
        assert_eq!(foreign.collect_vec(), [""; 0], "{element} on {target}");
    }
}

#[test]
fn half_precision_is_rounded_to_nearest() {
    // The low bits make ties, and their neighbours, in both types.
    let patterns = (0..=u16::MAX).cartesian_product([0x0fff, 0x1000, 0x3000, 0x8000, 0x8001]);
    let arguments = patterns.map(|(high, low)| f32::from_bits(u32::from(high) << 16 | low));
    let arguments = arguments.collect_vec();
    let [single, half, brain] =
        ["f32", "f16", "bf16"].map(|ty| format!("tensor<{}x{ty}>", arguments.len()));
    let module = Module::new(format!(
        "func.func @main(%x: {single}) -> ({half}, {brain}) {{
          %half = stablehlo.convert %x : ({single}) -> {half}
          %brain = stablehlo.convert %x : ({single}) -> {brain}
          return %half, %brain : {half}, {brain}
        }}"
    ));
    let results = run(&module, HostArray::vector(&arguments), true);
    let (halves, brains) = (results[0].as_slice::<f16>(), results[1].as_slice::<bf16>());
    for (&x, half, brain) in itertools::izip!(&arguments, halves.unwrap(), brains.unwrap()) {
        assert_eq!(bits(half.to_f32()), bits(f16::from_f32(x).to_f32()), "{x:e}");
        assert_eq!(bits(brain.to_f32()), bits(bf16::from_f32(x).to_f32()), "{x:e}");
    }
}

/// What `op` gives for these operands, on this processor and on one with no fused multiply-add.
fn with_and_without_fma<T: Element>(op: &str, operands: &[Vec<T>]) -> Vec<Vec<T>> {
    let ty = format!("tensor<{}x{}>", operands[0].len(), T::TYPE);
    let names = || (0..operands.len()).map(|position| format!("%x{position}"));
    let module = Module::new(format!(
        "func.func @main({}) -> {ty} {{
          %y = {op} {} : {ty}
          return %y : {ty}
        }}",
        names().map(|name| format!("{name}: {ty}")).join(", "),
        names().join(", ")
    ));
    let arguments = operands.iter().map(|operand| HostArray::vector(operand)).collect_vec();
    let run = |target| {
        let artifact = module.compile_for(target, &CompileOptions::default()).unwrap();
        // SAFETY: hloom has just compiled it.
        let executable = unsafe { Client::cpu().unwrap().load(artifact) }.unwrap();
        let results = executable.run(&arguments).unwrap();
        results[0].as_slice().unwrap().to_vec()
    };
    ["cpu", "cpu:x86-64-v2"].map(run).into()
}

/// Operands of `fma`, for a format with this largest exponent and so many bits of mantissa. Their
/// few set bits make many ties, and their sums cancel, overflow and underflow.
fn hard_triples(bias: i64, bits: i64) -> Vec<[f64; 3]> {
    let (mut dice, least) = (Dice::new(1), 1 - bias - bits);
    let two_to = |exponent: i64| (exponent as f64).exp2();
    let mut triple = || {
        let anywhere = dice.between(least, bias);
        let product = dice.pick(&[anywhere, least, 1 - bias, bias]) + dice.between(-3, 3);
        let first = dice.between(least.max(product - bias), bias.min(product - least));
        let reach = dice.pick(&[2, 2 * bits + 4, bias]);
        [first, product - first, product + dice.between(-reach, reach)].map(|exponent| {
            let mut mantissa = 1.0;
            for _ in 0..dice.pick(&[1, 2, 3, bits]) {
                mantissa += dice.pick(&[-0.5, 0.5]) * two_to(-dice.between(0, bits));
            }
            dice.pick(&[-1.0, 1.0]) * mantissa * two_to(exponent)
        })
    };
    let edges = [0.0, 1.0, two_to(least), two_to(bias), f64::INFINITY, f64::NAN];
    let edges = || edges.into_iter().flat_map(|edge| [edge, -edge]);
    let edges = iproduct!(edges(), edges(), edges()).map(<[f64; 3]>::from);
    (0..500_000).map(|_| triple()).chain(edges).collect()
}

fn assert_fma_is<T: Element + Into<f64>>(triples: &[[T; 3]], reference: fn(T, T, T) -> T) {
    let operands = [0, 1, 2].map(|at| triples.iter().map(|triple| triple[at]).collect());
    let bits = |x: T| Some(x.into()).filter(|x: &f64| !x.is_nan()).map(f64::to_bits);
    for results in with_and_without_fma(FMA, &operands) {
        for (&[a, b, c], found) in triples.iter().zip_eq(results) {
            assert_eq!(bits(found), bits(reference(a, b, c)), "{:?}", [a, b, c].map(T::into));
        }
    }
}

#[test]
fn fma_rounds_once_on_every_processor() {
    assert_fma_is(&hard_triples(1023, 52), f64::mul_add);
    let singles = hard_triples(127, 23).into_iter().map(|triple| triple.map(|x| x as f32));
    assert_fma_is(&singles.collect_vec(), f32::mul_add);
}

#[test]
fn fma_of_constants_rounds_once() {
    // Rounded to f64 first, the sum would be a tie, and go down.
    let module = Module::new(
        "func.func @main() -> tensor<f32> {
          %a = stablehlo.constant dense<0x3F800800> : tensor<f32>
          %c = stablehlo.constant dense<1.0e-30> : tensor<f32>
          %y = stablehlo.fma %a, %a, %c : tensor<f32>
          return %y : tensor<f32>
        }",
    );
    let results = Client::cpu().unwrap().compile(&module).unwrap().run(&[]).unwrap();
    assert_eq!(results, [HostArray::scalar(f32::from_bits(0x3F80_1001))]);
}

#[test]
fn exp2_and_log2_are_exact_at_powers_of_two() {
    fn assert_inverse<T: Element + PartialEq + std::fmt::Debug>(exponents: Vec<T>, powers: Vec<T>) {
        for (op, from, to) in [("exp2", &exponents, &powers), ("log2", &powers, &exponents)] {
            let found = with_and_without_fma(&format!("stablehlo.{op}"), &[from.to_vec()]);
            assert_eq!(found, [to.clone(), to.clone()], "{op}");
        }
    }
    let doubles = std::iter::successors(Some(f64::from_bits(1)), |x| Some(x * 2.0));
    assert_inverse((-1074..1024).map(f64::from).collect(), doubles.take(2098).collect());
    let singles = std::iter::successors(Some(f32::from_bits(1)), |x| Some(x * 2.0));
    assert_inverse((-149..128_i16).map(f32::from).collect(), singles.take(277).collect());
}
