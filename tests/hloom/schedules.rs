//! Every legal schedule gives the right result, and the same bits on any number of threads.

use std::collections::BTreeSet;

use hloom::{
    Client, ClientOptions, CompileOptions, ElementType, HostArray, Listing, Module, Shape, bf16,
};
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

/// The elements of the two factors, and that of the result.
type Types = [&'static str; 3];

const F32: Types = ["f32"; 3];
const NARROW: [Types; 8] = [
    ["bf16", "bf16", "f32"],
    ["bf16", "bf16", "f32"],
    ["i8", "i8", "i32"],
    ["ui8", "i8", "i32"],
    ["i8", "ui8", "i32"],
    ["bf16", "i8", "f32"],
    ["bf16", "i4", "f32"],
    ["f32", "ui4", "f32"],
];

/// The ops that give `%x` and `%w`, the factors `%a` and `%b` in one type, and the types of those.
fn factors(dims: [&[i64]; 2], [left, right, sum]: Types) -> (String, [String; 2]) {
    let common = if left == right || sum != "i32" { left } else { sum };
    let [x, w] = dims.map(|dims| tensor(dims, common));
    let (a, b) = (tensor(dims[0], left), tensor(dims[1], right));
    let ops = format!(
        "%x = stablehlo.convert %a : ({a}) -> {x}\n%w = stablehlo.convert %b : ({b}) -> {w}"
    );
    (ops, [x, w])
}

fn product([batch, m, n, k]: [i64; 4], [left, right]: [bool; 2], types: Types) -> String {
    let side = |own, is_along_k| if is_along_k { [batch, own, k] } else { [batch, k, own] };
    let (a, b, y) = (side(m, left), side(n, right), tensor(&[batch, m, n], types[2]));
    let (converts, [x, w]) = factors([&a, &b], types);
    let [left, right] = [left, right].map(|is_along_k| 1 + usize::from(is_along_k));
    let body = format!(
        "{converts}
         %p = stablehlo.dot_general %x, %w, batching_dims = [0] x [0], contracting_dims = [{left}] x [{right}] : ({x}, {w}) -> {y}
         %y = stablehlo.maximum %p, %c : {y}"
    );
    function(&[&tensor(&a, types[0]), &tensor(&b, types[1]), &y], &body, &y)
}

/// The sum of a product for each of `steps` matrices, in a loop that does not change the weights.
fn recurrence([steps, m, n, k]: [i64; 4], is_along_k: bool, types: Types) -> String {
    let (a, b) = ([steps, m, k], if is_along_k { [n, k] } else { [k, n] });
    let (converts, [x, w]) = factors([&a, &b], types);
    let (y, right) = (tensor(&[1, m, n], types[2]), usize::from(is_along_k));
    let (slice, index) = (x.replacen(&format!("<{steps}x"), "<1x", 1), "tensor<i32>");
    let body = format!(
        "{converts}
         %zero = stablehlo.constant dense<0> : {index}
         %one = stablehlo.constant dense<1> : {index}
         %end = stablehlo.constant dense<{steps}> : {index}
         %last, %y = stablehlo.while(%i = %zero, %total = %c) : {index}, {y} cond {{
           %more = stablehlo.compare LT, %i, %end : ({index}, {index}) -> tensor<i1>
           stablehlo.return %more : tensor<i1>
         }} do {{
           %s = stablehlo.dynamic_slice %x, %i, %zero, %zero, sizes = [1, {m}, {k}] : ({x}, {index}, {index}, {index}) -> {slice}
           %p = stablehlo.dot_general %s, %w, contracting_dims = [2] x [{right}] : ({slice}, {w}) -> {y}
           %sum = stablehlo.add %total, %p : {y}
           %next = stablehlo.add %i, %one : {index}
           stablehlo.return %next, %sum : {index}, {y}
         }}"
    );
    function(&[&tensor(&a, types[0]), &tensor(&b, types[1]), &y], &body, &y)
}

/// `spread` is the dilation of the input.
fn convolution(
    batch: i64,
    side: i64,
    [inputs, outputs]: [i64; 2],
    [window, spread]: [i64; 2],
    types: Types,
) -> String {
    let (a, b) = ([batch, side, side, inputs], [window, window, inputs, outputs]);
    let length = (side - 1) * spread + 4 - window;
    let (y, (converts, [x, w])) =
        (tensor(&[batch, length, length, outputs], types[2]), factors([&a, &b], types));
    let body = format!(
        "{converts}
         %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f],
           window = {{pad = [[1, 1], [2, 0]], lhs_dilate = [{spread}, {spread}]}}
           {{batch_group_count = 1 : i64, feature_group_count = 1 : i64}} : ({x}, {w}) -> {y}"
    );
    function(&[&tensor(&a, types[0]), &tensor(&b, types[1])], &body, &y)
}

/// Attention under a band of a mask, with a ramp in the place of the exponential so that it is exact.
pub fn attention(
    [heads, queries, keys, depth]: [i64; 4],
    [before, after]: [i64; 2],
    element: &str,
) -> String {
    let [q, k] = [queries, keys].map(|length| tensor(&[heads, length, depth], element));
    let [s, p, places, mask] =
        ["f32", element, "i32", "i1"].map(|ty| tensor(&[heads, queries, keys], ty));
    let (rows, y) = (tensor(&[heads, queries], "f32"), tensor(&[heads, queries, depth], "f32"));
    let constants = [("before", before, &places), ("after", after, &places)]
        .map(|(name, value, ty)| format!("%{name} = stablehlo.constant dense<{value}> : {ty}"));
    let body = format!(
        "{}
         %i = stablehlo.iota dim = 1 : {places}
         %j = stablehlo.iota dim = 2 : {places}
         %first = stablehlo.subtract %i, %before : {places}
         %last = stablehlo.add %i, %after : {places}
         %late = stablehlo.compare GE, %j, %first : ({places}, {places}) -> {mask}
         %early = stablehlo.compare LE, %j, %last : ({places}, {places}) -> {mask}
         %seen = stablehlo.and %late, %early : {mask}
         %low = stablehlo.constant dense<-1.0e6> : {s}
         %ramp = stablehlo.constant dense<100.0> : {s}
         %zero = stablehlo.constant dense<0.0> : {s}
         %least = stablehlo.constant dense<0xFF800000> : tensor<f32>
         %raw = stablehlo.dot_general %a, %b, batching_dims = [0] x [0], contracting_dims = [2] x [2] : ({q}, {k}) -> {s}
         %scores = stablehlo.select %seen, %raw, %low : {mask}, {s}
         %most = stablehlo.reduce(%scores init: %least) applies stablehlo.maximum across dimensions = [2] : ({s}, tensor<f32>) -> {rows}
         %mosts = stablehlo.broadcast_in_dim %most, dims = [0, 1] : ({rows}) -> {s}
         %below = stablehlo.subtract %scores, %mosts : {s}
         %raised = stablehlo.add %below, %ramp : {s}
         %weights = stablehlo.maximum %raised, %zero : {s}
         %p = stablehlo.convert %weights : ({s}) -> {p}
         %y = stablehlo.dot_general %p, %c, batching_dims = [0] x [0], contracting_dims = [2] x [1] : ({p}, {k}) -> {y}",
        constants.join("\n")
    );
    function(&[&q, &k, &k], &body, &y)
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

/// The sum of the elementwise product of a matrix and another's transpose.
fn crossed_sum([rows, columns]: [i64; 2], is_whole: bool, element: &str) -> String {
    let (a, b) = (tensor(&[rows, columns], element), tensor(&[columns, rows], element));
    let (y, axes) = match is_whole {
        true => (tensor(&[], element), "contracting_dims = [0, 1] x [1, 0]"),
        false => {
            (tensor(&[columns], element), "batching_dims = [1] x [0], contracting_dims = [0] x [1]")
        }
    };
    function(
        &[&a, &b],
        &format!("%y = stablehlo.dot_general %a, %b, {axes} : ({a}, {b}) -> {y}"),
        &y,
    )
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
    let types =
        if dice.one_in(3) { dice.pick(&[F32, F32, ["f64"; 3]]) } else { dice.pick(&NARROW) };
    // Matrix units take whole words, and read whole tiles from where they lie.
    let [step, word] = [dice.pick(&[1, 1, 16]), dice.pick(&[1, 2, 4, 8, 64])];
    let rounded = |size: i64, step: i64| (size + step - 1) / step * step;
    match dice.below(26) {
        0..4 | 12..17 => {
            let [batch, m, n, k] =
                [&[1, 1, 3][..], &[1, 8, 70, 70], &[3, 40, 150], &[30, 300, 900]]
                    .map(|most| size(dice, most));
            let sizes = [batch, rounded(m, step), rounded(n, step), rounded(k, word)];
            let types = if dice.one_in(8) { ["complex<f32>"; 3] } else { types };
            product(sizes, [!dice.one_in(3), dice.one_in(3)], types)
        }
        23.. => {
            let [n, k] = [dice.between(20, 150), rounded(dice.between(100, 400), word)];
            recurrence([9, size(dice, &[1, 8, 40]), n, k], dice.one_in(2), types)
        }
        4 | 17..20 => {
            let side = dice.between(4, 14);
            let window = [dice.pick(&[1, 3, 3, side]), dice.pick(&[1, 1, 1, 2, 3])];
            let features = [rounded(size(dice, &[20, 50]), word), size(dice, &[40])];
            convolution(size(dice, &[3]), side, features, window, types)
        }
        22 => crossed_sum(
            [0; 2].map(|_| size(dice, &[20, 300])),
            dice.one_in(2),
            dice.pick(&["f32", "i8"]),
        ),
        20 | 21 => {
            let [queries, keys] = [0; 2].map(|_| rounded(dice.between(64, 250), step));
            let sizes = [size(dice, &[3]), queries, keys, dice.pick(&[8, 16, 17, 32])];
            let band = [dice.pick(&[30, 1000]), dice.pick(&[0, 0, -5, 20])];
            attention(sizes, band, dice.pick(&["f32", "bf16"]))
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
                ElementType::C64 => [whole, dice.between(-9, 9)]
                    .map(|part| ((part as f64 * scale) as f32).to_le_bytes())
                    .concat(),
                ElementType::BF16 => bf16::from_f64(whole as f64 * scale).to_le_bytes().to_vec(),
                ElementType::I8 | ElementType::U8 => vec![(whole * 14) as u8],
                ElementType::I4 | ElementType::U4 => vec![whole as u8 & 15],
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

fn constant(array: &HostArray) -> String {
    let digits = array.as_bytes().iter().format_with("", |byte, f| f(&format_args!("{byte:02x}")));
    let element = array.shape().element().to_string();
    format!("dense<\"0x{digits}\"> : {}", tensor(array.shape().dims(), &element))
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
        let shapes =
            plain.signature().argument_leaves().into_iter().flatten().cloned().collect_vec();
        let [mut whole, mut rough] = [1.0, 0.137].map(|scale| arguments(&shapes, scale, &mut dice));
        let (expected, mut frozen) = (plain.run(&whole).unwrap(), String::new());
        if source.contains("%w = ") && dice.one_in(2) {
            frozen = format!(", loom.frozen = {{arg1 = {}}}", constant(&whole.remove(1)));
            rough.remove(1);
        }
        let (scheduled, schedules) =
            schedules::compile(client, target, (&source, &frozen), &mut dice);

        let is_right = scheduled.run(&whole).unwrap()[0] == expected[0];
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
    let words = check(&Client::new(ClientOptions::default().threads(3)).unwrap(), "cpu", 200);
    let kinds = ["Loops", "SplitK", "Chain", "Privatize", "Partition", "Scan", "piece"];
    let products = ["Private", "Shared", "left", "prepacked", "Stream", "Dot", "Blocks", "Tiles"];
    for word in kinds.into_iter().chain(products) {
        assert!(words.contains(word), "no schedule has `{word}`");
    }
}

#[test]
fn any_legal_schedule_is_right_on_the_emulated_gpu() {
    let words = check(&emulators()[0], "gpu-emu", 16);
    assert!(words.contains("Threads") && words.contains("Product"), "{words:?}");
}

#[test]
fn each_target_multiplies_by_its_own_units() {
    let (bf16, bytes) = (NARROW[0], NARROW[2]);
    for (target, types, instruction) in [
        ("x86-64-v3", bytes, "vpmaddwd"),
        ("x86-64-v3-vnni", bytes, "vpdpbusd"),
        ("x86-64-v4-vnni", bytes, "vpdpbusd"),
        ("x86-64-v4-bf16", bf16, "vdpbf16ps"),
        ("x86-64-v4-amx", bf16, "tdpbf16ps"),
        ("x86-64-v4-amx", bytes, "tdpbssd"),
        ("aarch64-dot", bytes, "sdot"),
        ("aarch64-bf16", bytes, "smmla"),
        ("aarch64-bf16", bf16, "bfmmla"),
    ] {
        let forward = product([1, 70, 90, 128], [true, true], types);
        let backward = product([1, 70, 90, 128], [false, false], types);
        for source in [forward, backward, convolution(1, 14, [64, 64], [3, 1], types)] {
            let (module, target) = (Module::new(&source), format!("cpu:{target}"));
            let code = module.listing(&target, &CompileOptions::default(), Listing::Assembly);
            assert!(code.unwrap().contains(instruction), "{target} lacks {instruction}: {source}");
        }
    }
}

#[test]
fn attention_needs_memory_in_proportion_to_its_length() {
    let client = Client::new(ClientOptions::default().threads(2)).unwrap();
    let bytes = |length| {
        let source = attention([8, length, length, 64], [length, 0], "f32");
        client.compile(&Module::new(source)).unwrap().temp_bytes()
    };
    assert!(bytes(16_384) < 32 << 20 && bytes(65_536) < 5 * bytes(16_384));
}

#[test]
fn much_work_in_any_shape_divides_among_64_threads() {
    let programs = [
        product([1, 2048, 128, 4096], [true, false], F32),
        product([1, 32, 32, 1_000_000], [false, false], F32),
        product([1, 1, 4096, 20_011], [true, false], F32),
        product([1, 3, 5, 10_000_019], [true, true], F32),
        convolution(4, 224, [16, 32], [224, 1], F32),
        attention([1, 4096, 4096, 64], [4096, 0], "f32"),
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
