//! Results that live in the memory of arguments.

use hloom::DonationOutcome::{Copied, Reused, Unused};
use hloom::ErrorKind::{InvalidArgument, ResourceExhausted};
use hloom::builder::{Builder, ElementwiseOps};
use hloom::{
    Alias, AliasKind, CompileOptions, DonationOutcome, ElementType, ExecuteOptions, Outputs, Shape,
    ValueType,
};

use super::*;

/// While the counter is under 4, adds 1 to it and 1.1 to the value.
fn counting_loop() -> Module {
    let builder = Builder::new("counting");
    let leaves = [Shape::scalar(ElementType::I32), Shape::new(ElementType::F32, [1])];
    let state = builder.while_loop(
        builder.parameter(ValueType::Tuple(leaves.map(ValueType::from).into())),
        |state| state.get_tuple_element(0).lt(4),
        |state| builder.tuple([state.get_tuple_element(0) + 1, state.get_tuple_element(1) + 1.1]),
    );
    builder.build(state).unwrap()
}

fn loop_aliases() -> [Alias; 2] {
    [0, 1].map(|leaf| Alias::new(leaf, leaf, AliasKind::May))
}

fn with_aliases(aliases: &[Alias]) -> CompileOptions {
    aliases.iter().copied().fold(CompileOptions::default(), CompileOptions::alias)
}

fn loop_arguments(client: &Client) -> [Buffer; 2] {
    [client.device().upload_slice([], &[0]).unwrap(), vector(client, &[1.1])]
}

fn loop_state(leaves: &[Buffer]) -> (i32, f32) {
    (leaves[0].to_vec().unwrap()[0], floats(&leaves[1])[0])
}

fn addresses(buffers: &[Buffer]) -> Vec<*const u8> {
    buffers.iter().map(|buffer| buffer.address().unwrap()).collect()
}

fn outcomes(outputs: &Outputs) -> Vec<DonationOutcome> {
    outputs.donations().iter().map(|donation| donation.outcome.clone()).collect()
}

fn pair(header: &str) -> Module {
    Module::new(format!(
        "HloModule pair{header}
        ENTRY main {{
          a = f32[] parameter(0)
          b = f32[] parameter(1)
          ROOT both = (f32[], f32[]) tuple(a, b)
        }}"
    ))
}

/// `reverse(b) + a`, which may overwrite `a` only if `b` is elsewhere.
const MIX: &str = "func.func @main(%a: tensor<100xf32> {tf.aliasing_output = 0 : i32}, %b: tensor<100xf32>) -> tensor<100xf32> {
  %reversed = stablehlo.reverse %b, dims = [0] : tensor<100xf32>
  %sum = stablehlo.add %a, %reversed : tensor<100xf32>
  return %sum : tensor<100xf32>
}";

fn ramp() -> Vec<f32> {
    (0..100u8).map(f32::from).collect()
}

#[test]
fn a_donated_leaf_holds_its_result() {
    for client in clients() {
        let executable =
            client.compile_with(&counting_loop(), &with_aliases(&loop_aliases())).unwrap();
        let arguments = loop_arguments(&client);
        let before = addresses(&arguments);
        let outputs = executable.execute(arguments.map(Buffer::donate)).unwrap();
        assert_eq!((loop_state(&outputs), addresses(&outputs)), ((4, 5.5), before));
        assert_eq!(outcomes(&outputs), [Reused(0), Reused(1)]);
    }
}

#[test]
fn a_lent_leaf_is_protected_by_a_copy() {
    for client in clients() {
        let executable =
            client.compile_with(&counting_loop(), &with_aliases(&loop_aliases())).unwrap();
        let arguments = loop_arguments(&client);
        let outputs = executable.execute(arguments.iter().map(Buffer::lend)).unwrap();
        assert_eq!((loop_state(&outputs), loop_state(&arguments)), ((4, 5.5), (0, 1.1)));
        assert!(addresses(&outputs).iter().all(|address| !addresses(&arguments).contains(address)));
        assert_eq!(outcomes(&outputs), []);
    }
}

#[test]
fn passed_through_parameters_share_memory_that_is_then_never_overwritten() {
    let negate = "func.func @main(%x: tensor<f32> {tf.aliasing_output = 0 : i32}) -> tensor<f32> {
      %negated = stablehlo.negate %x : tensor<f32>
      return %negated : tensor<f32>
    }";
    for client in clients() {
        let executable = client
            .compile_with(&pair(""), &CompileOptions::default().alias_passthrough(true))
            .unwrap();
        let arguments = [scalar(&client, 1.0), scalar(&client, 2.0)];
        let results = executable.execute(arguments.iter().map(Buffer::lend)).unwrap().into_vec();
        assert_eq!(addresses(&results), addresses(&arguments));

        let ([a, b], [same_a, same_b]) = (arguments, results.try_into().unwrap());
        let negate = compile(&client, negate);
        for (donated, kept, value) in [(a, same_a, 1.0), (same_b, b, 2.0)] {
            let outputs = negate.execute([donated.donate()]).unwrap();
            assert_eq!((floats(&outputs[0]), floats(&kept)), (vec![-value], vec![value]));
            assert_eq!(outcomes(&outputs), [Copied(0)]);
        }
    }
}

#[test]
fn a_must_alias_demands_its_donation() {
    for client in clients() {
        let executable =
            client.compile(&pair(", input_output_alias={ {0}: (0, {}, must-alias) }")).unwrap();
        let (a, b) = (scalar(&client, 1.0), scalar(&client, 2.0));
        let complaint = ["parameter 0", "must-alias at compile time but not donated at runtime"];
        assert_fails(executable.execute([a.lend(), b.lend()]), InvalidArgument, &complaint);
        let address = a.address().unwrap();
        assert_eq!(addresses(&executable.execute([a.donate(), b.lend()]).unwrap())[0], address);
    }
}

#[test]
fn two_halves_compile_what_a_stream_runs_with_the_callers_allocator() {
    for client in clients() {
        let optimized = client.optimize(&counting_loop(), &with_aliases(&loop_aliases())).unwrap();
        assert_eq!(optimized.aliasing().aliases, loop_aliases());
        let executable = client.generate(&optimized).unwrap();
        assert_eq!(
            (executable.aliasing(), executable.signature()),
            (optimized.aliasing(), optimized.signature())
        );

        let (allocator, [counter, value]) =
            (CountingAllocator::new(&client, usize::MAX), loop_arguments(&client));
        let (stream, options) = (
            client.device().stream().unwrap(),
            ExecuteOptions::default().allocator(allocator.clone()),
        );
        let outputs = stream
            .execute(&executable, [counter.donate(), value.lend()], &options)
            .unwrap()
            .wait()
            .unwrap();
        assert_eq!((loop_state(&outputs), allocator.live()), ((4, 5.5), 1));
        drop(outputs);
        assert_eq!(allocator.live(), 0);
    }
}

#[test]
fn one_buffer_both_donated_and_passed_again_gives_the_right_result() {
    for client in clients() {
        let mix = compile(&client, MIX);
        let buffer = vector(&client, &ramp());
        let with_lent = mix.execute([buffer.clone().donate(), buffer.lend()]).unwrap();
        assert_eq!((floats(&with_lent[0]), floats(&buffer)), (vec![99.0; 100], ramp()));
        let with_donated = mix.execute([buffer.clone().donate(), buffer.donate()]).unwrap();
        assert_eq!(floats(&with_donated[0]), [99.0; 100]);
    }
}

#[test]
fn a_refused_execution_hands_its_donations_back() {
    for client in clients() {
        let (mix, stream) = (compile(&client, MIX), client.device().stream().unwrap());
        let (donated, right, wrong) =
            (vector(&client, &ramp()), vector(&client, &ramp()), scalar(&client, 0.0));
        let address = donated.address().unwrap();
        let no_memory = ExecuteOptions::default().allocator(CountingAllocator::new(&client, 0));

        let refusal = mix.execute([donated.donate(), wrong.lend()]).unwrap_err();
        let donated = refusal.into_donated().remove(0);
        let refusal =
            stream.execute(&mix, [donated.donate(), wrong.lend()], &no_memory).unwrap_err();
        let donated = refusal.into_donated().remove(0);
        let refusal = mix.execute_with([donated.donate(), right.lend()], &no_memory).unwrap_err();
        assert!(
            refusal.kind() == ResourceExhausted && refusal.message().contains("over the quota")
        );
        let donated = refusal.into_donated().remove(0);

        let outputs = mix.execute([donated.donate(), right.lend()]).unwrap();
        assert_eq!((floats(&outputs[0]), addresses(&outputs)), (vec![99.0; 100], vec![address]));
    }
}

#[test]
fn an_alias_that_cannot_hold_is_refused_when_compiling() {
    let program = Module::new(
        "func.func @main(%a: tensor<2xf32>, %b: tensor<3xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
          return %a, %a : tensor<2xf32>, tensor<2xf32>
        }",
    );
    let may = |result, argument| Alias::new(result, argument, AliasKind::May);
    for client in clients() {
        for aliases in [&[may(0, 1)][..], &[may(0, 0), may(1, 0)], &[may(2, 0)], &[may(0, 2)]] {
            assert_fails(
                client.compile_with(&program, &with_aliases(aliases)),
                InvalidArgument,
                &["alias"],
            );
        }
    }
}

#[test]
fn an_unused_donation_is_reported_with_its_reason() {
    let program = "func.func @main(%a: tensor<2xf32> {jax.buffer_donor = true}, %b: tensor<f32>) -> tensor<f32> {
      return %b : tensor<f32>
    }";
    for client in clients() {
        let executable = compile(&client, program);
        let [unused] = &executable.aliasing().unused[..] else {
            panic!("{:?}", executable.aliasing())
        };
        assert!(unused.argument == 0 && unused.reason.contains("result"), "{unused:?}");
        let outputs = executable
            .execute([vector(&client, &[0.0; 2]).donate(), scalar(&client, 1.0).donate()])
            .unwrap();
        assert_eq!(outputs.donations()[0].outcome, Unused(unused.reason.as_str().into()));
        assert!(
            outputs.donations()[1]
                .to_string()
                .contains("argument 1 was not used: the program does not mark it")
        );
    }
}
