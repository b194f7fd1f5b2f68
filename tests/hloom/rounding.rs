//! A value has one value: an elementwise op gives the same bits however it is compiled.

use std::fmt::Debug;

use hloom::builder::*;
use hloom::{Client, CompileOptions, Complex, HostArray, Listing, Module, Scalar, Shape};
use itertools::{Itertools, izip};

use crate::math::{all_ops, program, spread};
use crate::support::emulators;

/// The results at `-O0`, by default, as the JAX plugin compiles, and on the emulated GPU.
fn in_every_way(module: &Module, arguments: &[HostArray]) -> [Vec<HostArray>; 4] {
    let (cpu, [gpu, _], default) = (Client::cpu().unwrap(), emulators(), CompileOptions::default);
    let ways = [
        (&cpu, default().optimize(false)),
        (&cpu, default()),
        (&cpu, default().frugal(true)),
        (&gpu, default()),
    ];
    ways.map(|(client, options)| {
        client.compile_with(module, &options).unwrap().run(arguments).unwrap()
    })
}

/// The bits of each element. All NaNs count as one.
fn bits(array: &HostArray) -> Vec<[Option<u64>; 2]> {
    let bits = |part: f64| (!part.is_nan()).then(|| part.to_bits());
    let parts = |scalar| match scalar {
        Scalar::Float(real) => [bits(real), None],
        Scalar::Complex(number) => [number.re, number.im].map(bits),
        _ => unreachable!("it is an array of floats"),
    };
    array.values().map(parts).collect()
}

fn assert_same_bits(name: &str, found: &HostArray, expected: &HostArray) {
    let differs = izip!(bits(found), bits(expected)).position(|(a, b)| a != b);
    assert_eq!(differs, None, "{name} of {}", found.shape());
}

fn fractions(count: usize) -> Vec<f32> {
    (0..count).map(|at| (at as f32 * 0.7391).sin() * 3.0).collect()
}

#[test]
fn math_functions_have_the_same_bits_in_every_way() {
    let singles = [spread().into_iter().step_by(7).collect(), fractions(4000)].concat();
    let widen = |(at, &x): (usize, &f32)| f64::from(x).powi([1, 1, 7][at % 3]) * 1.000_000_001;
    let doubles = singles.iter().enumerate().map(widen).collect_vec();
    for (element, x) in [("f32", HostArray::vector(&singles)), ("f64", HostArray::vector(&doubles))]
    {
        let module = program(&all_ops(), singles.len(), element);
        let [expected, others @ ..] = in_every_way(&module, &[x]);
        for results in &others {
            izip!(all_ops(), results, &expected).for_each(|(op, a, b)| assert_same_bits(op, a, b));
        }
    }
}

#[test]
fn a_product_is_rounded_before_it_is_added() {
    for count in [3, 50_000] {
        let (builder, x) = (Builder::new("affine"), fractions(count));
        let argument = HostArray::vector(&x);
        let module =
            builder.build(builder.parameter(argument.shape().clone()) * 0.3 + 0.1).unwrap();
        let expected = HostArray::vector(&x.iter().map(|x| x * 0.3 + 0.1).collect_vec());
        for results in in_every_way(&module, &[argument]) {
            assert_same_bits("0.3 x + 0.1", &results[0], &expected);
        }
    }
}

#[test]
fn no_assembler_may_fuse_a_product_with_a_sum() {
    let builder = Builder::new("affine");
    let x = builder.parameter(Shape::new(hloom::ElementType::F32, [100_000]));
    let module = builder.build(x * x + x).unwrap();
    // In PTX, only an explicit rounding keeps ptxas from fusing them.
    for (target, product, fused) in [
        ("cuda:sm_90", "mul.rn.f32", "fma."),
        ("rocm:gfx942", "mul_f32", "fma"),
        ("cpu:aarch64", "fmul", "fmla"),
    ] {
        let code = module.listing(target, &CompileOptions::default(), Listing::Assembly).unwrap();
        assert!(code.contains(product) && !code.contains(fused), "{code}");
    }
}

#[test]
fn a_power_is_accurate_and_the_same_whether_or_not_its_exponent_is_a_constant() {
    // The cubes of odd numbers from 257 on are ties.
    let singles = fractions(3000).into_iter().chain((250..500).map(|it| it as f32));
    let singles = singles
        .chain([0.0, -0.0, 1e-35, 1e-29, 1e29, 1e35, f32::NEG_INFINITY, f32::NAN])
        .collect_vec();
    let doubles = singles.iter().map(|&x| f64::from(x) / 0.999).collect_vec();
    for x in [HostArray::vector(&singles), HostArray::vector(&doubles)] {
        for exponent in [-7.5, -7.0, -1.5, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 3.5, 7.5, 8.5, 31.0, 32.0]
        {
            let builder = Builder::new("powers");
            let base = builder.parameter(x.shape().clone());
            let unknown = builder.parameter(Shape::scalar(hloom::ElementType::F64));
            let powers = [base.pow(exponent), base.pow(unknown.convert(x.shape().element()))];
            let executable = Client::cpu().unwrap().compile(&builder.build(powers).unwrap());
            let results =
                executable.unwrap().run(&[x.clone(), HostArray::scalar(exponent)]).unwrap();
            assert_same_bits(&format!("the power {exponent}"), &results[0], &results[1]);
            match results[0].as_slice::<f64>() {
                Ok(found) => izip!(&doubles, found).for_each(|(x, found)| {
                    assert_adjoin(*found, x.powf(exponent), f64::next_up, (*x, exponent));
                }),
                Err(_) => izip!(&singles, results[0].as_slice::<f32>().unwrap()).for_each(
                    |(&x, &found)| {
                        assert_adjoin(
                            found,
                            x.powf(exponent as f32),
                            f32::next_up,
                            (x.into(), exponent),
                        );
                    },
                ),
            }
        }
    }
}

/// Checks that two powers are NaNs or at most one float apart.
fn assert_adjoin<T: Copy + PartialOrd + Debug>(a: T, b: T, next: fn(T) -> T, operands: (f64, f64)) {
    let are_nans = [a, b].iter().all(|it| it.partial_cmp(it).is_none());
    assert!(are_nans || a <= next(b) && b <= next(a), "{operands:?} gives {a:?}, not {b:?}");
}

#[test]
fn a_complex_product_keeps_the_order_of_its_factors() {
    let numbers = fractions(2000).into_iter().tuples().map(|(re, im)| Complex::new(re, im));
    let (builder, z) = (Builder::new("products"), HostArray::vector(&numbers.collect_vec()));
    let a = builder.parameter(z.shape().clone());
    let b = a.reverse([0]);
    let [expected, others @ ..] = in_every_way(&builder.build([a * b, b * a]).unwrap(), &[z]);
    for (found, expected) in others.iter().flat_map(|results| izip!(results, &expected)) {
        assert_same_bits("multiply", found, expected);
    }
}

#[test]
fn frugal_code_sums_in_the_same_order() {
    for [rows, columns] in [[1, 3000], [5, 700], [24, 24], [300, 20]] {
        let x = HostArray::new([rows, columns], &fractions((rows * columns) as usize)).unwrap();
        let sums: [fn(Value) -> Value; 3] =
            [|x| x.sum([0]), |x| x.sum([1]), |x| x.dot(x.transpose([1, 0]))];
        for sum in sums {
            let builder = Builder::new("sum");
            let module = builder.build(sum(builder.parameter(x.shape().clone()))).unwrap();
            let [_, default, frugal, _] = in_every_way(&module, std::slice::from_ref(&x));
            assert_same_bits("a sum", &frugal[0], &default[0]);
        }
    }
}

#[test]
fn a_hole_times_an_infinite_weight_is_nan() {
    let module = Module::new(
        "!x = tensor<1x3x4x2xf32> !w = tensor<3x2x2x4xf32> !y = tensor<1x6x10x4xf32>
        func.func @main(%x: !x, %w: !w) -> !y {
          %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
            window = {pad = [[1, 2], [1, 0]], lhs_dilate = [2, 3]}
            {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (!x, !w) -> !y
          return %y : !y
        }",
    );
    for place in [0, 13, 22, 47] {
        let mut weights = [1.0; 48];
        weights[place] = f32::INFINITY;
        let x = HostArray::new([1, 3, 4, 2], &[1f32; 24]).unwrap();
        let arguments = [x, HostArray::new([3, 2, 2, 4], &weights).unwrap()];
        let [expected, others @ ..] = in_every_way(&module, &arguments);
        others
            .iter()
            .for_each(|results| assert_same_bits("convolution", &results[0], &expected[0]));
    }
}
