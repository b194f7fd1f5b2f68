//! Parameters whose values are needed when compiling, and the counters of a GPU's loops.

use hloom::builder::{Builder, ShapeOps};
use hloom::{
    Alias, AliasKind, CompileOptions, ElementType, ExecuteOptions, HostArray, Profile, Shape,
};

use super::*;
use crate::support::{hloom_opt, text};

const CALLER: &str = include_str!("../../passes/place-on-host/permutation_marks_the_call.mlir");

fn counting(dims: &[i64]) -> HostArray {
    let values: Vec<f32> = (0..dims.iter().product()).map(|at: i64| at as f32).collect();
    HostArray::new(dims, &values).unwrap()
}

fn permute(client: &Client) -> Executable {
    let builder = Builder::new("permute");
    let array = builder.parameter(Shape::new(ElementType::F32, [2, 3]));
    let permutation = builder.parameter(Shape::new(ElementType::I32, [2]));
    client.compile(&builder.build(array.dynamic_transpose(permutation)).unwrap()).unwrap()
}

#[test]
fn a_constant_permutation_marks_one_call_and_transposes() {
    let marked = text(&hloom_opt(["--place-on-host"], CALLER.as_bytes()).stdout);
    let marks: Vec<_> = marked.lines().filter(|line| line.contains("loom.host_inputs")).collect();
    assert!(
        matches!(marks[..], [mark] if mark.contains("call @permute") && mark.contains("array<i64: 1>")),
        "{marked}"
    );
    let source = |at: i32| at / 6 + at % 6 * 4;
    let expected: Vec<f32> = (0..24).map(|at| -(source(at) as f32)).collect();
    for client in clients() {
        let results = compile(&client, CALLER).run(&[counting(&[1, 2, 3, 4])]).unwrap();
        assert_eq!(results, [HostArray::new([4, 2, 3, 1], &expected).unwrap()]);
    }
}

#[test]
fn each_permutation_is_compiled_once() {
    for client in clients() {
        let (executable, array) = (permute(&client), counting(&[2, 3]));
        assert_eq!(executable.signature().to_string(), "(f32[2,3], i32[2]) -> (f32[?,?])");
        assert_eq!(executable.signature().host_inputs, [1]);
        let transposed = HostArray::new([3, 2], &[0f32, 3.0, 1.0, 4.0, 2.0, 5.0]).unwrap();
        for (permutation, expected, counts) in
            [([1, 0], &transposed, (0, 1)), ([1, 0], &transposed, (1, 1)), ([0, 1], &array, (1, 2))]
        {
            let results = executable.run(&[array.clone(), HostArray::vector::<i32>(&permutation)]);
            assert_eq!(&results.unwrap()[0], expected);
            let counters = executable.specializations();
            assert_eq!((counters.hits, counters.misses), counts);
        }
    }
}

#[test]
fn a_host_input_may_stay_with_a_client_of_the_cpu() {
    let host = Client::new(ClientOptions::default().threads(1)).unwrap();
    let permutation = host.device().upload_slice([2], &[1, 0]).unwrap();
    for client in clients() {
        let array = client.device().upload(&counting(&[2, 3])).unwrap();
        let outputs = permute(&client).execute([array.lend(), permutation.lend()]).unwrap();
        assert_eq!(outputs[0].device(), client.device());
        assert_eq!(floats(&outputs[0]), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    }
}

#[test]
fn a_permutation_that_is_not_one_is_refused_and_donations_come_back() {
    for client in clients() {
        let executable = permute(&client);
        for (permutation, cause) in
            [([0, 0], "twice"), ([0, 2], "out of range"), ([-1, 0], "negative")]
        {
            let array = client.device().upload(&counting(&[2, 3])).unwrap();
            let permutation = client.device().upload_slice([2], &permutation).unwrap();
            let error = executable.execute([array.donate(), permutation.lend()]).unwrap_err();
            assert!(error.message().contains(cause), "{error}");
            assert_eq!(error.into_donated()[0].to_host().unwrap(), counting(&[2, 3]));
        }
        assert_eq!(executable.specializations().entries, 0);
    }
}

#[test]
fn a_specialisation_refuses_another_value() {
    for client in clients() {
        let array = client.device().upload(&counting(&[2, 3])).unwrap();
        let [own, other] =
            [[1, 0], [0, 1]].map(|it| client.device().upload_slice([2], &it).unwrap());
        let specialised = permute(&client).specialize([&array, &own]).unwrap();
        assert_eq!(specialised.signature().to_string(), "(f32[2,3], i32[2]) -> (f32[3,2])");
        let outcome = specialised.execute([array.lend(), other.lend()]);
        assert_fails(outcome, ErrorKind::InvalidArgument, &["parameter 1", "another value"]);
    }
}

/// `%size` is parameter 2 plus the length of parameter 1, and reaches `op` through two calls.
fn through_calls(op: &str) -> String {
    format!(
        "!v = tensor<1xi32>
        !x = tensor<4xf32>
        !y = tensor<?xf32>
        func.func @main(%x: !x, %like: !y, %more: !v) -> !y {{
          %length = stablehlo.get_dimension_size %like, dim = 0 : (!y) -> tensor<i32>
          %shape = stablehlo.reshape %length : (tensor<i32>) -> !v
          %y = call @outer(%shape, %x, %more) : (!v, !x, !v) -> !y
          return %y : !y
        }}
        func.func private @outer(%shape: !v, %x: !x, %more: !v) -> !y {{
          %size = stablehlo.add %shape, %more : !v
          %y = call @inner(%x, %size) : (!x, !v) -> !y
          return %y : !y
        }}
        func.func private @inner(%x: !x, %size: !v) -> !y {{
          %none = stablehlo.constant dense<0> : !v
          %one = stablehlo.constant dense<1> : !v
          %nine = stablehlo.constant dense<9.0> : tensor<f32>
          %y = {op} -> !y
          return %y : !y
        }}"
    )
}

#[test]
fn a_shape_operand_marks_its_parameter_and_a_shape_does_not() {
    let gather = "\"stablehlo.dynamic_gather\"(%x, %one, %size) {dimension_numbers = \
        #stablehlo.gather<offset_dims = [0], start_index_map = [0], index_vector_dim = 0>} : (!x, !v, !v)";
    let cases: [(&str, i32, &[f32]); 6] = [
        ("stablehlo.dynamic_reshape %x, %size : (!x, !v)", 3, &[0.0, 1.0, 2.0, 3.0]),
        (
            "stablehlo.dynamic_broadcast_in_dim %nine, %size, dims = [] : (tensor<f32>, !v)",
            1,
            &[9.0; 2],
        ),
        ("stablehlo.dynamic_iota %size, dim = 0 : (!v)", 2, &[0.0, 1.0, 2.0]),
        (
            "stablehlo.dynamic_pad %x, %nine, %size, %none, %none : (!x, tensor<f32>, !v, !v, !v)",
            1,
            &[9.0, 9.0, 0.0, 1.0, 2.0, 3.0],
        ),
        ("stablehlo.real_dynamic_slice %x, %one, %size, %one : (!x, !v, !v, !v)", 2, &[1.0, 2.0]),
        (gather, 2, &[1.0, 2.0, 3.0]),
    ];
    for client in clients() {
        for (op, more, expected) in cases {
            let executable = compile(&client, &through_calls(op));
            assert_eq!(executable.signature().host_inputs, [2], "{op}");
            let results =
                executable.run(&[counting(&[4]), counting(&[1]), HostArray::vector(&[more])]);
            assert_eq!(results.unwrap(), [HostArray::vector(expected)], "{op}");
        }
    }
}

#[test]
fn what_is_known_only_when_running_is_refused_with_its_chain() {
    let random = "stablehlo.rng %zero, %zero, %scalar, distribution = UNIFORM \
        : (tensor<i32>, tensor<i32>, tensor<0xi64>) -> tensor<i32>";
    let receive = "\"stablehlo.recv\"(%token) {is_host_transfer = true, \
        channel_handle = #stablehlo.channel_handle<handle = 1, type = 3>} \
        : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)";
    for (results, source, name) in [
        (
            "%count",
            "stablehlo.custom_call @count() : () -> tensor<i32>",
            "`stablehlo.custom_call` @count",
        ),
        ("%count", random, "`stablehlo.rng`"),
        ("%count, %later", receive, "`stablehlo.recv`"),
    ] {
        let program = format!(
            "func.func @main(%token: !stablehlo.token) -> tensor<?xi32> {{
              %zero = stablehlo.constant dense<0> : tensor<i32>
              %scalar = stablehlo.constant dense<> : tensor<0xi64>
              {results} = {source}
              %size = stablehlo.abs %count : tensor<i32>
              %shape = stablehlo.reshape %size : (tensor<i32>) -> tensor<1xi32>
              %y = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xi32>
              return %y : tensor<?xi32>
            }}"
        );
        let last = format!("from {name} at <program>:4");
        let chain = [
            "`stablehlo.dynamic_iota` needs",
            "from `stablehlo.reshape`",
            "from `stablehlo.abs`",
            &last,
        ];
        for client in clients() {
            assert_fails(client.compile(&Module::new(&program)), ErrorKind::Unimplemented, &chain);
        }
    }
}

#[test]
fn a_host_input_is_one_leaf_of_a_tuple_and_may_be_reduced() {
    let program = "!pair = tuple<tensor<?xf32>, tensor<2x2xi32>>
    func.func @main(%pair: !pair) -> tuple<tensor<?x?xf32>> {
      %x = stablehlo.get_tuple_element %pair[0] : (!pair) -> tensor<?xf32>
      %factors = stablehlo.get_tuple_element %pair[1] : (!pair) -> tensor<2x2xi32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %shape = stablehlo.reduce(%factors init: %one) applies stablehlo.multiply across dimensions = [0]
        : (tensor<2x2xi32>, tensor<i32>) -> tensor<2xi32>
      %y = stablehlo.dynamic_reshape %x, %shape : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
      %result = stablehlo.tuple %y : tuple<tensor<?x?xf32>>
      return %result : tuple<tensor<?x?xf32>>
    }";
    for client in clients() {
        let executable = compile(&client, program);
        assert_eq!(executable.signature().host_inputs, [1]);
        let results =
            executable.run(&[counting(&[30]), HostArray::new([2, 2], &[2, 1, 3, 5]).unwrap()]);
        assert_eq!(results.unwrap(), [counting(&[6, 5])]);
    }
}

#[test]
fn no_result_can_alias_a_host_input() {
    let module = Module::new(through_calls("stablehlo.dynamic_iota %size, dim = 0 : (!v)"));
    let options = CompileOptions::default().alias(Alias::new(0, 2, AliasKind::May));
    for client in clients() {
        let outcome = client.compile_with(&module, &options);
        assert_fails(outcome, ErrorKind::InvalidArgument, &["parameter 2 is a host input"]);
    }
}

/// Adds its counter to a large array on even trips, and negates the array on odd ones.
const COUNTED_LOOP: &str = "!all = tensor<20000xi32>
!n = tensor<i32>
func.func @main(%start: !all, %trips: !n) -> !all {
  %zero = stablehlo.constant dense<0> : !n
  %one = stablehlo.constant dense<1> : !n
  %end:2 = stablehlo.while(%i = %zero, %x = %start) : !n, !all
  cond {
    %again = stablehlo.compare LT, %i, %trips : (!n, !n) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %parity = stablehlo.and %i, %one : !n
    %y = \"stablehlo.case\"(%parity) ({
      %steps = stablehlo.broadcast_in_dim %i, dims = [] : (!n) -> !all
      %sum = stablehlo.add %x, %steps : !all
      stablehlo.return %sum : !all
    }, {
      %negated = stablehlo.negate %x : !all
      stablehlo.return %negated : !all
    }) : (!n) -> !all
    %next = stablehlo.add %i, %one : !n
    stablehlo.return %next, %y : !n, !all
  }
  return %end#1 : !all
}";

/// The host waits for the device only to copy from it, and a profile lists each copy.
#[test]
fn a_counted_loop_never_waits_for_the_device_between_trips() {
    for client in clients() {
        let copies = |executable: &Executable, trips: i32| {
            let start = client.device().upload_slice([20000], &[0; 20000]).unwrap();
            let limit = client.device().upload_slice([], &[trips]).unwrap();
            let (options, mut profile) = (ExecuteOptions::default(), Profile::default());
            let outputs =
                executable.execute_profiled([start.lend(), limit.lend()], &options, &mut profile);
            let expected = (0..trips).fold(0, |x, i| if i % 2 == 0 { x + i } else { -x });
            assert!(outputs.unwrap()[0].to_vec::<i32>().unwrap() == [expected; 20000]);
            profile.to_trace_json().matches(r#""name":"copy""#).count()
        };
        let placed = compile(&client, COUNTED_LOOP);
        assert_eq!(copies(&placed, 4), copies(&placed, 12));
        if client.platform() != Platform::Cpu {
            let plainly = CompileOptions::default().optimize(false);
            let unplaced = client.compile_with(&Module::new(COUNTED_LOOP), &plainly).unwrap();
            assert!(copies(&unplaced, 12) >= copies(&unplaced, 4) + 2 * 8);
        }
    }
}

/// A padded convolution of one number. `STEERING` is that number or another, and picks a branch.
const STEERED_CONVOLUTION: &str = "!one = tensor<1x1x1x1xf32>
!all = tensor<1x4x4x64xf32>
func.func @main(%x: !one, %weights: tensor<64x4x4x1xf32>) -> !all {
  %negated = stablehlo.negate %x : !one
  %image = stablehlo.optimization_barrier %negated : !one
  %y = stablehlo.convolution(%image, %weights)
    dim_numbers = [b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f], window = {pad = [[3, 3], [3, 3]]}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (!one, tensor<64x4x4x1xf32>) -> !all
  %number = stablehlo.reshape STEERING : (!one) -> tensor<f32>
  %index = stablehlo.convert %number : (tensor<f32>) -> tensor<i32>
  %result = \"stablehlo.case\"(%index) ({
    stablehlo.return %y : !all
  }, {
    %sizes = stablehlo.abs %y : !all
    stablehlo.return %sizes : !all
  }) : (tensor<i32>) -> !all
  return %result : !all
}";

#[test]
fn no_library_is_offered_an_operand_that_is_on_the_host() {
    for (steering, is_offered) in [("%x", true), ("%image", false)] {
        let program = STEERED_CONVOLUTION.replace("STEERING", steering);
        let flags = ["--target=cuda:sm_90", "--hloom-bufferize", "--emit-kernels"];
        let launches = text(&hloom_opt(flags, program.as_bytes()).stdout);
        assert!(launches.contains("summary = \"convolution"), "{launches}");
        assert_eq!(launches.contains("routine = "), is_offered, "steered by {steering}");
    }
}
