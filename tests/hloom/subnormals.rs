//! A product at the default precision may count subnormal numbers as zero. Nothing else may.

use hloom::{Client, HostArray, Module};

const TINY: f32 = 1e-40;

/// The first element of `a @ log(b) + c`, or that without the logarithm, where each array has one value.
fn first(depth: i64, precision: &str, has_log: bool, values: [f32; 3]) -> f32 {
    let source = format!(
        "!a = tensor<64x{depth}xf32> !b = tensor<{depth}x64xf32> !y = tensor<64x64xf32>
         func.func @main(%a: !a, %b: !b, %c: !y) -> !y {{
           %log = stablehlo.log %b : !b
           %p = stablehlo.dot_general %a, {}, contracting_dims = [1] x [0],
             precision = [{precision}, {precision}] : (!a, !b) -> !y
           %y = stablehlo.add %p, %c : !y
           return %y : !y
         }}",
        if has_log { "%log" } else { "%b" }
    );
    let array = |(dims, value): ([i64; 2], f32)| {
        HostArray::new(dims, &vec![value; (dims[0] * dims[1]) as usize]).unwrap()
    };
    let arguments =
        Vec::from_iter([[64, depth], [depth, 64], [64, 64]].into_iter().zip(values).map(array));
    let results =
        Client::cpu().unwrap().compile(&Module::new(source)).unwrap().run(&arguments).unwrap();
    let all = results[0].as_slice::<f32>().unwrap();
    assert!(all.iter().all(|value| value.to_bits() == all[0].to_bits()));
    all[0]
}

#[test]
fn only_the_product_itself_flushes() {
    for depth in [16, 1024, 16_384] {
        if cfg!(target_arch = "x86_64") {
            assert_eq!(first(depth, "DEFAULT", false, [TINY, 1.0, 0.0]), 0.0);
        }
        assert_eq!(first(depth, "HIGHEST", false, [TINY, 1.0, 0.0]), TINY * depth as f32);
        assert_eq!(first(depth, "DEFAULT", false, [0.0, 1.0, TINY]), TINY);
        let mean = first(depth, "DEFAULT", true, [1.0, TINY, 0.0]) / depth as f32;
        assert!((mean - TINY.ln()).abs() < 1e-2, "{mean}");
        assert_ne!(std::hint::black_box(TINY) * 2.0, 0.0, "the caller's mode has changed");
    }
}
