//! Products on emulated GPUs, and on any real ones, against the CPU's.
//!
//! The factors are small whole numbers, so that every order of a sum gives the same bits.

use hloom::{Client, CompileOptions, Counts, HostArray, Listing, Module, Profile, Scalar, Shape};
use itertools::Itertools;

use crate::runtime::gpu_clients;
use crate::schedules::attention;
use crate::support::{emulators, text};

pub const FEATURES_FIRST: &str = "[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]";

fn tensor(dims: &[i64], ty: &str) -> String {
    format!("tensor<{}x{ty}>", dims.iter().format("x"))
}

/// Defines `%NAME` as an array in memory, of numbers from -3 to 3 in no regular order.
fn array(name: &str, dims: &[i64], ty: &str) -> String {
    let flat = tensor(&[dims.iter().product()], "i32");
    let (whole, typed, seed) = (tensor(dims, "i32"), tensor(dims, ty), name.as_bytes()[0]);
    format!(
        "%{name}0 = stablehlo.iota dim = 0 : {flat}
         %{name}1 = stablehlo.constant dense<-16405{seed}527> : {flat}
         %{name}2 = stablehlo.multiply %{name}0, %{name}1 : {flat}
         %{name}3 = stablehlo.multiply %{name}2, %{name}2 : {flat}
         %{name}4 = stablehlo.constant dense<600000000> : {flat}
         %{name}5 = stablehlo.divide %{name}3, %{name}4 : {flat}
         %{name}6 = stablehlo.reshape %{name}5 : ({flat}) -> {whole}
         %{name}7 = stablehlo.convert %{name}6 : ({whole}) -> {typed}
         %{name} = stablehlo.optimization_barrier %{name}7 : {typed}"
    )
}

/// An op on `%a` and `%b`.
pub struct Product {
    op: String,
    /// Of the left factor, the right factor and the result.
    dims: [Vec<i64>; 3],
    /// Of the factors, and of the result.
    types: [&'static str; 2],
}

impl Product {
    /// A batch of products in which each factor's summed axis is the first or the second of its two.
    pub fn dot(
        [batch, m, n, k]: [i64; 4],
        [left, right]: [usize; 2],
        types: [&'static str; 2],
        more: &str,
    ) -> Self {
        let dims =
            |own, summed| if summed == 1 { vec![batch, k, own] } else { vec![batch, own, k] };
        let op = format!(
            "stablehlo.dot_general %a, %b, batching_dims = [0] x [0], \
             contracting_dims = [{left}] x [{right}] {more}"
        );
        Self { op, dims: [dims(m, left), dims(n, right), vec![batch, m, n]], types }
    }

    pub fn convolution(
        axes: &str,
        window: &str,
        groups: i64,
        dims: [&[i64]; 3],
        types: [&'static str; 2],
    ) -> Self {
        let op = format!(
            "stablehlo.convolution(%a, %b) dim_numbers = {axes}, window = {{{window}}} \
             {{batch_group_count = 1 : i64, feature_group_count = {groups} : i64}}"
        );
        Self { op, dims: dims.map(Vec::from), types }
    }

    fn tensors(&self) -> [String; 3] {
        [0, 1, 2].map(|at| tensor(&self.dims[at], self.types[at / 2]))
    }

    /// A program that does nothing else to its two arguments.
    pub fn alone(&self) -> Module {
        let ([left, right, result], op) = (self.tensors(), &self.op);
        Module::new(format!(
            "func.func @main(%a: {left}, %b: {right}) -> {result} {{
              %product = {op} : ({left}, {right}) -> {result}
              return %product : {result}
            }}"
        ))
    }

    /// Arguments for [`Self::alone`].
    pub fn factors(&self) -> [HostArray; 2] {
        [0, 1].map(|side| {
            let shape = Shape::new(self.types[0].parse().unwrap(), &self.dims[side]);
            let values = (0..shape.count()).map(|at| (at * at % 13 % 5 - 2) as f64);
            HostArray::from_values(shape, values.map(Scalar::Float)).unwrap()
        })
    }

    /// A program that makes up its factors, and adds a third array to the product.
    fn with_epilogue(&self) -> Module {
        let ([left, right, result], op) = (self.tensors(), &self.op);
        let array = |at: usize| array(["a", "b", "c"][at], &self.dims[at], self.types[at / 2]);
        let arrays = (0..3).map(array).join("\n");
        Module::new(format!(
            "func.func @main() -> {result} {{
              {arrays}
              %product = {op} : ({left}, {right}) -> {result}
              %result = stablehlo.add %product, %c : {result}
              return %result : {result}
            }}"
        ))
    }
}

fn dot(sizes: [i64; 4], summed: [usize; 2], types: [&'static str; 2], more: &str) -> Module {
    Product::dot(sizes, summed, types, more).with_epilogue()
}

/// `module`, which is a function of one fusion, with a schedule for that.
pub fn scheduled(module: &Module, schedule: &str) -> Module {
    Module::new(format!(
        "module attributes {{loom.schedules = [{schedule:?}]}} {{ {} }}",
        text(module.as_bytes())
    ))
}

/// What the emulator counts for each kernel.
fn counts(module: &Module, device: &str, inputs: &[HostArray]) -> Vec<Counts> {
    let (client, mut profile) = (client(device), Profile::default());
    let executable = client.compile_with(module, &CompileOptions::default().profile(true)).unwrap();
    let inputs = inputs.iter().map(|input| client.device().upload(input).unwrap().donate());
    executable.execute_profiled(inputs, &Default::default(), &mut profile).unwrap();
    profile.spans().filter_map(|span| span.counts).collect()
}

fn client(device: &str) -> Client {
    Client::new(device.parse().unwrap()).unwrap()
}

#[track_caller]
fn assert_agrees_on(module: &Module, inputs: &[HostArray]) {
    let run = |client: &Client| client.compile(module).unwrap().run(inputs).unwrap();
    let expected = run(&client("cpu"));
    for (nth, gpu) in gpu_clients().chain([client("gpu-emu:64")]).enumerate() {
        assert!(run(&gpu) == expected, "GPU {nth}, of {}, differs from the CPU", gpu.platform());
    }
}

#[track_caller]
fn assert_agrees(module: &Module) {
    assert_agrees_on(module, &[]);
}

fn assembly(module: &Module, target: &str) -> String {
    module.listing(target, &CompileOptions::default(), Listing::Assembly).unwrap()
}

#[test]
fn matrix_units_read_factors_that_lie_either_way() {
    for types in [["f16", "f32"], ["bf16", "f32"], ["f32", "f32"], ["i8", "i32"], ["ui8", "i32"]] {
        for summed in [[2, 1], [1, 2]] {
            assert_agrees(&dot([2, 40, 24, 24], summed, types, ""));
        }
    }
}

#[test]
fn edges_that_no_vector_fits_are_exact() {
    assert_agrees(&dot([1, 37, 19, 45], [2, 1], ["bf16", "f32"], ""));
    assert_agrees(&dot([3, 5, 70, 9], [1, 2], ["f32", "f32"], ""));
}

#[test]
fn other_types_are_tiled_too() {
    for types in [["i16", "i32"], ["f64", "f64"], ["complex<f32>", "complex<f32>"], ["i1", "i1"]] {
        assert_agrees(&dot([1, 36, 20, 24], [2, 1], types, ""));
    }
}

#[test]
fn the_largest_tile_hands_its_sums_over_in_bands() {
    let module = dot([1, 1500, 1400, 16], [2, 1], ["bf16", "f32"], "");
    assert!(assembly(&module, "cuda:sm_90").matches("mma.sync").count() >= 16);
    assert_agrees(&module);
}

#[test]
fn a_long_sum_of_few_results_is_shared_among_blocks() {
    let module = dot([1, 20, 24, 9001], [1, 1], ["f32", "f32"], "");
    assert!(assembly(&module, "cuda:sm_90").contains("_1("));
    assert_agrees(&module);
}

/// Where cuBLASLt and cuDNN are present, these are theirs.
#[test]
fn a_product_with_nothing_fused_is_right() {
    let dims: [&[i64]; 3] = [&[2, 2, 8, 8], &[16, 2, 3, 2], &[2, 16, 6, 7]];
    for product in [
        Product::dot([2, 40, 32, 16], [2, 2], ["bf16"; 2], ""),
        Product::convolution(FEATURES_FIRST, "", 1, dims, ["f32"; 2]),
    ] {
        assert_agrees_on(&product.alone(), &product.factors());
    }
}

#[test]
fn a_large_product_stays_one_launch_that_a_library_can_replace() {
    let product = Product::dot([1, 256, 256, 16384], [2, 1], ["bf16"; 2], "").alone();
    let artifact = product.compile_for("cuda:sm_90", &CompileOptions::default()).unwrap();
    assert!(text(&artifact.to_bytes().unwrap()).contains(r#""m":256,"n":256,"k":16384"#));
}

#[test]
fn convolutions_are_products_of_their_windows() {
    let axes = "[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]";
    let window = "stride = [2, 2], pad = [[1, 1], [1, 1]]";
    let dims: [&[i64]; 3] = [&[2, 9, 9, 16], &[3, 3, 8, 24], &[2, 5, 5, 24]];
    assert_agrees(&Product::convolution(axes, window, 2, dims, ["f16", "f32"]).with_epilogue());
    let window = "rhs_dilate = [2, 1], pad = [[2, 2], [0, 2]]";
    let dims: [&[i64]; 3] = [&[2, 3, 8, 8], &[20, 3, 3, 3], &[2, 20, 8, 8]];
    let product = Product::convolution(FEATURES_FIRST, window, 1, dims, ["f32"; 2]);
    assert_agrees(&product.with_epilogue());
}

#[test]
fn precision_decides_whether_f32_goes_through_tensor_cores() {
    let algorithm = |ty| {
        format!(
            ", algorithm = <lhs_precision_type = {ty}, rhs_precision_type = {ty}, \
             accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, \
             num_primitive_operations = 1, allow_imprecise_accumulation = false>"
        )
    };
    for (more, rounds) in [
        (String::new(), true),
        (", precision = [HIGH, HIGH]".into(), true),
        (", precision = [DEFAULT, HIGHEST]".into(), false),
        (algorithm("tf32"), true),
        (algorithm("f32"), false),
    ] {
        let code = assembly(&dot([1, 32, 32, 16], [2, 1], ["f32", "f32"], &more), "cuda:sm_80");
        assert_eq!(code.contains("mma.sync.aligned.m16n8k8.row.col.f32.tf32"), rounds, "{more}");
    }
}

#[test]
fn each_gpu_gets_its_own_matrix_instruction() {
    let module = dot([1, 32, 32, 16], [2, 1], ["bf16", "f32"], "");
    for (target, instruction) in [
        ("cuda:sm_90", "mma.sync.aligned.m16n8k16.row.col.f32.bf16"),
        ("cuda:sm_75", "fma.rn.f32"),
        ("rocm:gfx90a", "v_mfma_f32_16x16x16bf16_1k"),
        ("rocm:gfx942", "v_mfma_f32_16x16x16_bf16"),
        ("rocm:gfx1100", "fmac_f32"),
    ] {
        assert!(assembly(&module, target).contains(instruction), "{target}");
    }
}

#[test]
fn bytes_have_matrix_instructions_and_plain_factors_are_copied_asynchronously() {
    let module = Product::dot([1, 256, 256, 512], [2, 1], ["i8", "i32"], "").alone();
    let code = assembly(&module, "cuda:sm_90");
    assert!(
        code.contains("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8")
            && code.contains("cp.async.cg")
    );
    assert!(assembly(&module, "rocm:gfx942").contains("v_mfma_i32_16x16x32_i8"));
}

#[test]
fn any_number_of_stages_gives_the_same_sums() {
    let product = Product::dot([1, 70, 72, 300], [2, 1], ["f32"; 2], "");
    let run = |client: &Client, module: &Module| {
        client.compile(module).unwrap().run(&product.factors()).unwrap()
    };
    let (expected, emulator) = (run(&client("cpu"), &product.alone()), client("gpu-emu"));
    for stages in [1, 2, 3, 8] {
        let module = scheduled(
            &product.alone(),
            &format!("Product(matrix_unit:true,tile:(64,64,32),stages:{stages})"),
        );
        assert!(run(&emulator, &module) == expected, "{stages} stages");
        assert_eq!(assembly(&module, "cuda:sm_90").contains(".extern .shared"), stages == 8);
    }
}

#[test]
fn the_emulator_rounds_to_tf32_as_the_card_does() {
    let square = |more| {
        let shape = Shape::new("f32".parse().unwrap(), [1, 32, 32]);
        let x =
            HostArray::from_values(shape, [Scalar::Float(1.0 + 2f64.powi(-12)); 32 * 32]).unwrap();
        let module = Product::dot([1, 32, 32, 32], [2, 1], ["f32"; 2], more).alone();
        emulators().map(|it| {
            it.compile(&module).unwrap().run(&[x.clone(), x.clone()]).unwrap()[0]
                .as_slice::<f32>()
                .unwrap()[0]
                == 32.0
        })
    };
    assert_eq!(
        [square(""), square(", precision = [HIGHEST, HIGHEST]")],
        [[true, false], [false; 2]]
    );
}

#[test]
fn main_loops_have_no_bank_conflicts() {
    let cases = [
        (["bf16", "f32"], "(16,64,64)"),
        (["bf16", "f32"], "(32,32,32)"),
        (["f32"; 2], "(16,64,32)"),
        (["f32"; 2], "(64,64,16)"),
        (["i8", "i32"], "(64,32,64)"),
        (["f64"; 2], "(32,32,16)"),
    ];
    for ((types, tile), summed, device) in
        itertools::iproduct!(cases, [[2, 1], [1, 2]], ["gpu-emu", "gpu-emu:64"])
    {
        let product = Product::dot([1, 64, 64, 192], summed, types, "");
        let has_unit = types[0] != "f64";
        let module = scheduled(
            &product.alone(),
            &format!("Product(matrix_unit:{has_unit},tile:{tile},stages:2)"),
        );
        let [counts] = counts(&module, device, &product.factors())[..] else {
            panic!("it is one kernel")
        };
        assert_eq!(counts.main_loop_conflicts, 0, "{types:?} {tile} {summed:?} on {device}");
        assert!(counts.moved_bytes == counts.least_bytes && counts.barriers >= 3);
        assert_eq!(counts.matrix_instructions > 0, has_unit);
    }
}

#[test]
fn attention_is_one_kernel_that_stores_no_scores() {
    let long = Module::new(attention([4, 4096, 4096, 64], [4096, 0], "bf16"));
    for (target, instruction) in [("cuda:sm_90", "mma.sync"), ("rocm:gfx942", "v_mfma")] {
        assert!(assembly(&long, target).contains(instruction));
    }
    assert_eq!(emulators().map(|it| it.compile(&long).unwrap().temp_bytes()), [0; 2]);
    for (sizes, ty) in [([2, 150, 250, 24], "f32"), ([1, 256, 320, 64], "bf16")] {
        let inputs = [1, 2, 2].map(|length| {
            let shape = Shape::new(ty.parse().unwrap(), [sizes[0], sizes[length], sizes[3]]);
            let values = (0..shape.count()).map(|at| Scalar::Float((at * at % 13 % 5 - 2) as f64));
            HostArray::from_values(shape, values).unwrap()
        });
        let module = Module::new(attention(sizes, [100, 20], ty));
        assert_agrees_on(&module, &inputs);
        assert_eq!(counts(&module, "gpu-emu", &inputs).len(), 1);
    }
}
