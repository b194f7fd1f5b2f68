//! Kernels on emulated GPUs against the CPU's, in shapes that call for each layout of threads.
//!
//! Elements are small whole numbers, so that every order of a sum gives the same bits.

use hloom::{Client, CompileOptions, HostArray, Listing, Module};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::select;

use crate::random::Dice;
use crate::runtime::gpu_clients;
use crate::support::{emulators, random_runner};

/// Each makes `%y` from `%x`, both of the type `ALL`. `REST` is that without the axis `AXIS`, and
/// `KEPT` are the other axes. `ONE` is a scalar, and `WHOLE`, `SOME` and `INT` are the like in i32.
const FORMS: [&str; 8] = [
    // Two folds over a row, of which the second needs the first.
    "%most = stablehlo.reduce(%x init: %zero) applies stablehlo.maximum across dimensions = [AXIS] : (ALL, ONE) -> REST
     %mosts = stablehlo.broadcast_in_dim %most, dims = KEPT : (REST) -> ALL
     %below = stablehlo.subtract %x, %mosts : ALL
     %sum = stablehlo.reduce(%below init: %zero) applies stablehlo.add across dimensions = [AXIS] : (ALL, ONE) -> REST
     %sums = stablehlo.broadcast_in_dim %sum, dims = KEPT : (REST) -> ALL
     %y = stablehlo.subtract %sums, %x : ALL",
    // A fold over all other axes.
    "%sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = KEPT : (ALL, ONE) -> LINE
     %apart = stablehlo.optimization_barrier %sum : LINE
     %y = stablehlo.broadcast_in_dim %apart, dims = [AXIS] : (LINE) -> ALL",
    // The first of the greatest.
    "%at = stablehlo.iota dim = AXIS : WHOLE
     %best:2 = stablehlo.reduce(%x init: %zero), (%at init: %first) across dimensions = [AXIS] : (ALL, WHOLE, ONE, INT) -> (REST, SOME)
     reducer(%a: ONE, %b: ONE) (%i: INT, %j: INT) {
       %more = stablehlo.compare GT, %a, %b : (ONE, ONE) -> tensor<i1>
       %same = stablehlo.compare EQ, %a, %b : (ONE, ONE) -> tensor<i1>
       %earlier = stablehlo.compare LT, %i, %j : (INT, INT) -> tensor<i1>
       %tie = stablehlo.and %same, %earlier : tensor<i1>
       %wins = stablehlo.or %more, %tie : tensor<i1>
       %value = stablehlo.select %more, %a, %b : tensor<i1>, ONE
       %place = stablehlo.select %wins, %i, %j : tensor<i1>, INT
       stablehlo.return %value, %place : ONE, INT
     }
     %found = stablehlo.convert %best#1 : (SOME) -> REST
     %y = stablehlo.broadcast_in_dim %found, dims = KEPT : (REST) -> ALL",
    // Prefix sums, as JAX writes them.
    r#"%y = "stablehlo.reduce_window"(%x, %zero) ({
       ^bb0(%a: ONE, %b: ONE):
         %sum = stablehlo.add %a, %b : ONE
         stablehlo.return %sum : ONE
       }) {window_dimensions = array<i64: WINDOW>, padding = dense<PADDING> : tensor<3x2xi64>} : (ALL, ONE) -> ALL"#,
    "%turned = stablehlo.transpose %x, dims = ORDER : (ALL) -> TURNED
     %flat = stablehlo.reshape %turned : (TURNED) -> ALL
     %y = stablehlo.add %flat, %x : ALL",
    "SCATTER %new = stablehlo.add %a, %b : ONE END",
    "SCATTER %new = stablehlo.convert %b : ONE END",
    "SCATTER %new = stablehlo.subtract %b, %a : ONE END",
];

/// Combines each slice of `%x` into another, which others may take too, or which does not exist.
const SCATTER: [&str; 2] = [
    r#"%count = stablehlo.iota dim = 0 : PLACES
       %third = stablehlo.constant dense<3> : PLACES
       %slow = stablehlo.divide %count, %third : PLACES
       %part = stablehlo.and %count, %third : PLACES
       %to = stablehlo.multiply %slow, %part : PLACES
       %y = "stablehlo.scatter"(%x, %to, %x) ({ ^bb0(%a: ONE, %b: ONE):"#,
    "stablehlo.return %new : ONE }) {scatter_dimension_numbers = #stablehlo.scatter<
       update_window_dims = KEPT, inserted_window_dims = [AXIS], scatter_dims_to_operand_dims = [AXIS],
       index_vector_dim = 1>} : (ALL, PLACES, ALL) -> ALL",
];

/// `FORM` applies to `%start`: once, or in each trip of a loop.
const ONCE: &str = "%x = stablehlo.optimization_barrier %start : ALL
    FORM
    return %y : ALL";
const LOOPED: &str = "%one = stablehlo.constant dense<1> : INT
    %r:2 = stablehlo.while(%trip = %first, %x = %start) : INT, ALL
    cond {
      %go = stablehlo.compare LT, %trip, %trips : (INT, INT) -> tensor<i1>
      stablehlo.return %go : tensor<i1>
    } do {
      FORM
      %seven = stablehlo.constant dense<7> : WHOLE
      %whole = stablehlo.convert %y : (ALL) -> WHOLE
      %small = stablehlo.remainder %whole, %seven : WHOLE
      %z = stablehlo.convert %small : (WHOLE) -> ALL
      %next = stablehlo.add %trip, %one : INT
      stablehlo.return %next, %z : INT, ALL
    }
    return %r#1 : ALL";

#[derive(Clone, Debug)]
struct Case {
    form: usize,
    ty: &'static str,
    dims: [i64; 3],
    axis: usize,
    is_looped: bool,
    is_deterministic: bool,
}

fn cases() -> impl Strategy<Value = Case> {
    let size =
        || select(&[1, 1, 2, 3, 8, 17, 32, 36, 64, 100, 257, 768, 1000, 4099, 20_000, 70_000][..]);
    let types = select(&["f32", "f32", "i32", "f64", "i8", "i16", "i64"][..]);
    let flags = any::<[bool; 2]>();
    (0..FORMS.len(), types, [size(), size(), size()], 0..3usize, flags).prop_map(
        |(form, ty, mut dims, axis, [is_looped, is_deterministic])| {
            // Owners look at every update, and only a small loop is one kernel.
            let is_scatter = FORMS[form].starts_with("SCATTER");
            let mut room = if is_looped || is_scatter { 4100 } else { 150_000 };
            for turn in 0..3 {
                let size = &mut dims[(axis + turn) % 3];
                *size = room.min(*size);
                room /= *size;
            }
            Case { form, ty, dims, axis, is_looped, is_deterministic }
        },
    )
}

impl Case {
    fn program(&self) -> String {
        let Self { ty, dims, axis, .. } = *self;
        let tensor = |axes: &[usize], ty: &str| {
            format!("tensor<{}{ty}>", axes.iter().map(|&axis| format!("{}x", dims[axis])).join(""))
        };
        let kept = (0..3).filter(|&other| other != axis).collect_vec();
        let order = if axis == 2 { [2, 0, 1] } else { [kept[0], kept[1], axis] };
        let window = [0, 1, 2].map(|other| if other == axis { dims[axis] } else { 1 });
        let words = [
            ("BODY", if self.is_looped { LOOPED } else { ONCE }.into()),
            ("FORM", FORMS[self.form].into()),
            ("SCATTER", SCATTER[0].into()),
            ("END", SCATTER[1].into()),
            ("ALL", tensor(&[0, 1, 2], ty)),
            ("REST", tensor(&kept, ty)),
            ("LINE", tensor(&[axis], ty)),
            ("TURNED", tensor(&order, ty)),
            ("ONE", tensor(&[], ty)),
            ("WHOLE", tensor(&[0, 1, 2], "i32")),
            ("SOME", tensor(&kept, "i32")),
            ("PLACES", tensor(&[axis], "i32")),
            ("INT", tensor(&[], "i32")),
            ("AXIS", axis.to_string()),
            ("KEPT", format!("{kept:?}")),
            ("ORDER", format!("{order:?}")),
            ("WINDOW", window.iter().join(", ")),
            ("PADDING", format!("{:?}", window.map(|size| [size - 1, 0]))),
        ];
        let function = "func.func @main(%numbers: WHOLE, %trips: INT) -> ALL {
            %first = stablehlo.constant dense<0> : INT
            %zero = stablehlo.convert %first : (INT) -> ONE
            %start = stablehlo.convert %numbers : (WHOLE) -> ALL
            BODY
          }";
        words.iter().fold(function.into(), |text, (word, meaning)| text.replace(word, meaning))
    }
}

#[test]
fn kernels_give_the_results_of_the_cpu() {
    let (cpu, gpus) = (Client::cpu().unwrap(), emulators());
    let outcome = random_runner(12).run(&cases(), |case| {
        let (module, mut dice) = (Module::new(case.program()), Dice::new(0));
        let numbers = (0..case.dims.iter().product()).map(|_: i64| dice.between(-9, 9) as i32);
        let inputs = [HostArray::new(case.dims, &numbers.collect_vec())?, HostArray::scalar(3)];
        let expected = cpu.compile(&module)?.run(&inputs)?;
        let options = CompileOptions::default().deterministic(case.is_deterministic);
        for (gpu, warp) in gpus.iter().zip([32, 64]) {
            let found = gpu.compile_with(&module, &options)?.run(&inputs)?;
            prop_assert!(
                found[0].values().eq(expected[0].values()),
                "it differs at width {}",
                warp
            );
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// A kernel has room for 512 parameters.
#[test]
fn a_concatenation_and_a_sum_may_have_more_operands_than_a_kernel() {
    let (count, part) = (520, "tensor<2x4xi32>");
    let names = (0..count).map(|number| format!("%x{number}")).collect_vec();
    let add = |at| format!("%sum{at} = stablehlo.add %sum{}, %x{at} : {part}", at - 1);
    let whole = format!("tensor<2x{}xi32>", 4 * count);
    let module = Module::new(format!(
        "func.func @main({}) -> ({whole}, {part}) {{
           %all = stablehlo.concatenate {}, dim = 1 : ({}) -> {whole}
           %sum0 = stablehlo.abs %x0 : {part}
           {}
           return %all, %sum{} : {whole}, {part}
         }}",
        names.iter().map(|name| format!("{name}: {part}")).join(", "),
        names.join(", "),
        vec![part; count].join(", "),
        (1..count).map(add).join("\n"),
        count - 1,
    ));
    let input = |at| HostArray::new([2, 4], &(8 * at..8 * at + 8).collect_vec()).unwrap();
    let inputs = (0..count as i32).map(input).collect_vec();
    let [gpu, _] = emulators();
    let results = gpu.compile(&module).unwrap().run(&inputs).unwrap();

    let row = |row| (0..count as i32).flat_map(move |at| 8 * at + 4 * row..8 * at + 4 * row + 4);
    assert_eq!(results[0].as_slice::<i32>().unwrap(), (0..2).flat_map(row).collect_vec());
    let sums = (0..8).map(|place| (0..count as i32).map(|at| 8 * at + place).sum()).collect_vec();
    assert_eq!(results[1], HostArray::new::<i32>([2, 4], &sums).unwrap());
}

#[test]
fn only_what_a_kernel_does_not_overwrite_is_loaded_as_read_only() {
    let loads = |donation: &str| {
        let module = Module::new(format!(
            "func.func @main(%x: tensor<99999xf32> {donation}, %y: tensor<99999xf32>) -> tensor<99999xf32> {{
              %sum = stablehlo.add %x, %y : tensor<99999xf32>
              return %sum : tensor<99999xf32>
            }}"
        ));
        let code =
            module.listing("cuda:sm_90", &CompileOptions::default(), Listing::Assembly).unwrap();
        ["ld.global.nc", "ld.global"].map(|load| code.matches(load).count())
    };
    let ([read_only, all], in_place) = (loads(""), loads("{tf.aliasing_output = 0 : i32}"));
    assert!(
        all > 0 && read_only == all && in_place == [all / 2, all],
        "{read_only} of {all}, {in_place:?}"
    );
}

#[test]
fn the_sign_of_a_nan_changes_as_on_the_cpu() {
    let module = Module::new(
        "func.func @main(%bits: tensor<2xi32>) -> (tensor<2xi32>, tensor<2xi32>) {
          %x = stablehlo.bitcast_convert %bits : (tensor<2xi32>) -> tensor<2xf32>
          %negated = stablehlo.negate %x : tensor<2xf32>
          %magnitude = stablehlo.abs %x : tensor<2xf32>
          %a = stablehlo.bitcast_convert %negated : (tensor<2xf32>) -> tensor<2xi32>
          %b = stablehlo.bitcast_convert %magnitude : (tensor<2xf32>) -> tensor<2xi32>
          return %a, %b : tensor<2xi32>, tensor<2xi32>
        }",
    );
    let (nan, vector) = (0x7fc0_0001, |bits: [i32; 2]| HostArray::vector(&bits));
    for client in gpu_clients() {
        let results =
            client.compile(&module).unwrap().run(&[vector([nan, nan | i32::MIN])]).unwrap();
        assert_eq!(results, [vector([nan | i32::MIN, nan]), vector([nan; 2])]);
    }
    let code = module.listing("cuda:sm_90", &CompileOptions::default(), Listing::Assembly).unwrap();
    assert!(!code.contains("neg.f32") && !code.contains("abs.f32"), "{code}");
}
