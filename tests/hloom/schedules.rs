//! Every legal schedule gives the right result, and the same bits on any number of threads.

use std::collections::BTreeSet;

use hloom::{Client, ClientOptions, CompileOptions, ElementType, HostArray, Module, Shape};
use itertools::Itertools;

use crate::random::{Dice, schedules};
use crate::support::emulators;

fn tensor(dims: &[i64], element: &str) -> String {
    format!("tensor<{}{element}>", dims.iter().map(|dim| format!("{dim}x")).join(""))
}

fn function(arguments: &[&str], body: &str, result: &str) -> String {
    let arguments =
        arguments.iter().zip(["%a", "%b", "%c"]).map(|(ty, name)| format!("{name}: {ty}"));
    format!(
        "func.func @main({}) -> {result} {{\n{body}\nreturn %y : {result}\n}}",
        arguments.format(", ")
    )
}

fn region(op: &str, element: &str) -> String {
    let ty = tensor(&[], element);
    let body = match op {
        "last" => format!("stablehlo.return %q : {ty}"),
        // It is associative, but no single op, so that its identity is not known.
        "general" => format!(
            "%n = stablehlo.negate %q : {ty}\n%r = stablehlo.subtract %p, %n : {ty}\nstablehlo.return %r : {ty}"
        ),
        _ => format!("%r = stablehlo.{op} %p, %q : {ty}\nstablehlo.return %r : {ty}"),
    };
    format!("({{ ^bb0(%p: {ty}, %q: {ty}):\n{body} }})")
}

fn product([batch, m, n, k]: [i64; 4], [left, right]: [bool; 2], element: &str) -> String {
    let side = |own, is_along_k| {
        tensor(&if is_along_k { [batch, own, k] } else { [batch, k, own] }, element)
    };
    let (a, b) = (side(m, left), side(n, right));
    let y = tensor(&[batch, m, n], if element == "i8" { "i32" } else { element });
    let [left, right] = [left, right].map(|is_along_k| 1 + usize::from(is_along_k));
    let body = format!(
        "%p = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [{left}] x [{right}] : ({a}, {b}) -> {y}
         %y = stablehlo.maximum %p, %c : {y}"
    );
    function(&[&a, &b, &y], &body, &y)
}

fn convolution(batch: i64, side: i64, [inputs, outputs]: [i64; 2], window: i64) -> String {
    let (a, b) = (
        tensor(&[batch, side, side, inputs], "f32"),
        tensor(&[window, window, inputs, outputs], "f32"),
    );
    let y = tensor(&[batch, side + 3 - window, side + 3 - window, outputs], "f32");
    let body = format!(
        "%y = stablehlo.convolution(%a, %b) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
           window = {{pad = [[1, 1], [1, 1]]}} {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}}
           : ({a}, {b}) -> {y}"
    );
    function(&[&a, &b], &body, &y)
}

fn reduction(dims: [i64; 3], axes: &[usize], op: &str) -> String {
    let kept = (0..3).filter(|axis| !axes.contains(axis)).map(|axis| dims[axis]).collect_vec();
    let (a, y) = (tensor(&dims, "f32"), tensor(&kept, "f32"));
    let body = format!(
        "%zero = stablehlo.constant dense<0.0> : tensor<f32>
         %y = \"stablehlo.reduce\"(%a, %zero) {} {{dimensions = array<i64: {}>}} : ({a}, tensor<f32>) -> {y}",
        region(op, "f32"),
        axes.iter().format(", ")
    );
    function(&[&a], &body, &y)
}

fn argmax(rows: i64, length: i64) -> String {
    let (a, places, y) =
        (tensor(&[rows, length], "f32"), tensor(&[rows, length], "i32"), tensor(&[rows], "i32"));
    let body = format!(
        "%places = stablehlo.iota dim = 1 : {places}
         %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
         %zero = stablehlo.constant dense<0> : tensor<i32>
         %most, %y = \"stablehlo.reduce\"(%a, %places, %least, %zero) ({{
         ^bb0(%p: tensor<f32>, %i: tensor<i32>, %q: tensor<f32>, %j: tensor<i32>):
           %stays = stablehlo.compare GE, %p, %q : (tensor<f32>, tensor<f32>) -> tensor<i1>
           %r = stablehlo.select %stays, %p, %q : tensor<i1>, tensor<f32>
           %k = stablehlo.select %stays, %i, %j : tensor<i1>, tensor<i32>
           stablehlo.return %r, %k : tensor<f32>, tensor<i32>
         }}) {{dimensions = array<i64: 1>}} : ({a}, {places}, tensor<f32>, tensor<i32>) -> ({}, {y})",
        tensor(&[rows], "f32")
    );
    function(&[&a], &body, &y)
}

fn scan([rows, length, columns]: [i64; 3], is_reversed: bool, op: &str) -> String {
    let a = tensor(&[rows, length, columns], "f32");
    let padding = if is_reversed { [0, length - 1] } else { [length - 1, 0] };
    let body = format!(
        "%zero = stablehlo.constant dense<0.0> : tensor<f32>
         %y = \"stablehlo.reduce_window\"(%a, %zero) {} {{window_dimensions = array<i64: 1, {length}, 1>,
           padding = dense<[[0, 0], {padding:?}, [0, 0]]> : tensor<3x2xi64>}} : ({a}, tensor<f32>) -> {a}",
        region(op, "f32")
    );
    function(&[&a], &body, &a)
}

fn scatter(size: i64, updates: i64, width: i64, op: &str) -> String {
    let (a, b, c) = (
        tensor(&[size, width], "f32"),
        tensor(&[updates], "i32"),
        tensor(&[updates, width], "f32"),
    );
    let body = format!(
        "%y = \"stablehlo.scatter\"(%a, %b, %c) {} {{scatter_dimension_numbers = #stablehlo.scatter<
           update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
           index_vector_dim = 1>}} : ({a}, {b}, {c}) -> {a}",
        region(op, "f32")
    );
    function(&[&a, &b, &c], &body, &a)
}

/// A sort by the difference of two elements, in which no key can be seen.
fn keyless_sort(rows: i64, length: i64) -> String {
    let a = tensor(&[rows, length], "f32");
    let body = format!(
        "%keys, %y = \"stablehlo.sort\"(%a, %b) ({{
         ^bb0(%p: tensor<f32>, %q: tensor<f32>, %r: tensor<f32>, %s: tensor<f32>):
           %zero = stablehlo.constant dense<0.0> : tensor<f32>
           %apart = stablehlo.subtract %p, %q : tensor<f32>
           %less = stablehlo.compare LT, %apart, %zero : (tensor<f32>, tensor<f32>) -> tensor<i1>
           stablehlo.return %less : tensor<i1>
         }}) {{dimension = 1 : i64, is_stable = true}} : ({a}, {a}) -> ({a}, {a})"
    );
    function(&[&a, &a], &body, &a)
}

fn any_program(dice: &mut Dice) -> String {
    let size = |dice: &mut Dice, most: &[i64]| {
        let most = dice.pick(most);
        dice.between(1, most)
    };
    match dice.below(12) {
        0..4 => {
            let sizes = [&[1, 1, 3][..], &[1, 8, 70], &[3, 40, 150], &[30, 300, 900]]
                .map(|most| size(dice, most));
            product(
                sizes,
                [!dice.one_in(3), dice.one_in(3)],
                dice.pick(&["f32", "f32", "f64", "i8"]),
            )
        }
        4 => {
            let side = dice.between(4, 14);
            let window = dice.pick(&[1, 3, side]);
            convolution(size(dice, &[3]), side, [size(dice, &[20]), size(dice, &[40])], window)
        }
        5 | 6 => {
            let dims = [&[1, 5][..], &[40, 900], &[1, 5, 70]].map(|most| size(dice, most));
            let axes = dice.pick(&[&[1][..], &[0, 1], &[1, 2], &[0, 1, 2]]);
            reduction(dims, axes, dice.pick(&["add", "add", "maximum", "general"]))
        }
        7 => argmax(size(dice, &[1, 5]), size(dice, &[9000])),
        8 => {
            let dims = [&[1, 3][..], &[300, 3000], &[1, 1, 20]].map(|most| size(dice, most));
            scan(dims, dice.one_in(3), dice.pick(&["add", "general"]))
        }
        9 | 10 => {
            let [rows, updates, width] =
                [&[9, 300][..], &[3000], &[1, 1, 40]].map(|most| size(dice, most));
            scatter(rows, updates, width, dice.pick(&["add", "maximum", "last"]))
        }
        _ => keyless_sort(size(dice, &[1, 3]), size(dice, &[2000])),
    }
}

/// Small whole numbers, whose sums are exact in any order, or else fractions. Some of the integers
/// are no index of any array.
fn arguments(shapes: &[Shape], scale: f64, dice: &mut Dice) -> Vec<HostArray> {
    let array = |shape: &Shape| {
        let element = |_| {
            let whole = dice.between(-9, 9);
            match shape.element() {
                ElementType::F32 => ((whole as f64 * scale) as f32).to_le_bytes().to_vec(),
                ElementType::F64 => (whole as f64 * scale).to_le_bytes().to_vec(),
                ElementType::I8 => vec![whole as u8],
                _ => (dice.pick(&[1, 1, 30]) * (whole as i32 + 8) / 2 + (whole as i32 & 1))
                    .to_le_bytes()
                    .to_vec(),
            }
        };
        HostArray::from_bytes(shape.clone(), &(0..shape.count()).flat_map(element).collect_vec())
            .unwrap()
    };
    shapes.iter().map(array).collect()
}

/// Checks so many programs on `client`, and gives the words in their schedules.
fn check(client: &Client, target: &str, count: u64) -> BTreeSet<String> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (setting("HLOOM_RANDOM_SEED", 0), setting("HLOOM_RANDOM_CASES", count));
    let (serial, mut words) =
        (Client::new(ClientOptions::default().threads(1)).unwrap(), BTreeSet::new());
    for seed in first..first + count {
        let mut dice = Dice::new(seed);
        let source = any_program(&mut dice);
        let plain = serial
            .compile_with(&Module::new(&source), &CompileOptions::default().optimize(false))
            .unwrap();
        let (scheduled, schedules) = schedules::compile(client, target, &source, &mut dice);
        let shapes =
            plain.signature().argument_leaves().into_iter().flatten().cloned().collect_vec();
        let [whole, rough] = [1.0, 0.137].map(|scale| arguments(&shapes, scale, &mut dice));

        let is_right = scheduled.run(&whole).unwrap()[0] == plain.run(&whole).unwrap()[0];
        assert!(is_right, "{seed}: a wrong result under\n{schedules}\n{source}");
        if target == "cpu" {
            // SAFETY: the artifact was compiled just now.
            let alone = unsafe { serial.load(scheduled.artifact().unwrap().clone()) };
            let alone = alone.unwrap().run(&rough).unwrap();
            let is_same = alone[0].as_bytes() == scheduled.run(&rough).unwrap()[0].as_bytes();
            assert!(is_same, "{seed}: other bits on one thread under\n{schedules}\n{source}");
        }
        words.extend(schedules.split(|it: char| !it.is_alphabetic()).map(String::from));
    }
    words
}

#[test]
fn any_legal_schedule_is_right_on_the_cpu() {
    let words = check(&Client::new(ClientOptions::default().threads(3)).unwrap(), "cpu", 100);
    for word in ["Loops", "Private", "Shared", "SplitK", "Privatize", "Partition", "Scan", "piece"]
    {
        assert!(words.contains(word), "no schedule has `{word}`");
    }
}

#[test]
fn any_legal_schedule_is_right_on_the_emulated_gpu() {
    let words = check(&emulators()[0], "gpu-emu", 16);
    assert!(words.contains("Threads") && words.contains("Product"), "{words:?}");
}

#[test]
fn much_work_in_any_shape_divides_among_64_threads() {
    let programs = [
        product([1, 2048, 128, 4096], [true, false], "f32"),
        product([1, 32, 32, 1_000_000], [false, false], "f32"),
        product([1, 1, 4096, 20_011], [true, false], "f32"),
        product([1, 3, 5, 10_000_019], [true, true], "f32"),
        convolution(4, 224, [16, 32], 224),
        reduction([3, 30_000_001, 1], &[1], "add"),
        reduction([1, 10_000_019, 5], &[0, 1], "maximum"),
        argmax(2, 40_000_003),
        scan([1, 20_000_003, 1], true, "add"),
        scan([2, 1_000_003, 8], false, "general"),
        scatter(1000, 10_000_000, 1, "add"),
        scatter(5_000_000, 10_000_000, 1, "last"),
        scatter(50_000, 1_000_000, 32, "add"),
        keyless_sort(1, 1_000_003),
    ];
    for source in programs {
        let artifact =
            Module::new(&source).compile_for("cpu:x86-64-v3", &CompileOptions::default()).unwrap();
        assert!(artifact.speedup_bound(64) >= 32.0, "{artifact}");
        assert_eq!(artifact.speedup_bound(1), 1.0);
    }
}
