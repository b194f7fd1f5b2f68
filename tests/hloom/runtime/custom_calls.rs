//! Custom calls whose handlers are Rust closures.

use std::sync::Mutex;

use hloom::ErrorKind::{AlreadyExists, Internal, InvalidArgument, NotFound};
use hloom::builder::{Builder, Call, Schedule};
use hloom::{ApiVersion, ElementType, ExecuteOptions, HostArray, Shape};

use super::*;

const NO_OPERANDS: &str = "func.func @main() -> tensor<f32> {
  %result = stablehlo.custom_call @target() : () -> tensor<f32>
  return %result : tensor<f32>
}";

/// Registers a handler that only looks at its calls, and gives the list of what it saw.
fn observe<T: Send + 'static>(
    client: &Client,
    look: impl Fn(&CustomCall<'_>) -> T + Send + Sync + 'static,
) -> Arc<Mutex<Vec<T>>> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    register(client, move |call| {
        log.lock().unwrap().push(look(call));
        Ok(())
    });
    seen
}

fn register(
    client: &Client,
    handler: impl Fn(&CustomCall<'_>) -> Result<()> + Send + Sync + 'static,
) {
    client.register_custom_call("target", client.platform(), handler).unwrap();
}

#[test]
fn the_handler_runs_when_the_program_does_and_not_before() {
    for client in clients() {
        let seen = observe(&client, |_| ());
        let executable = compile(&client, NO_OPERANDS);
        assert_eq!(seen.lock().unwrap().len(), 0);
        executable.execute([]).unwrap();
        assert_eq!(seen.lock().unwrap().len(), 1);
    }
}

#[test]
fn an_unknown_target_is_named_with_its_platform_and_can_be_registered_later() {
    for client in clients() {
        let executable = compile(&client, NO_OPERANDS);
        assert_fails(
            executable.execute([]),
            NotFound,
            &["`target`", &client.platform().to_string()],
        );
        register(&client, |_| Ok(()));
        executable.execute([]).unwrap();
    }
}

#[test]
fn a_name_is_registered_once_and_the_runtimes_own_are_reserved() {
    for client in clients() {
        let register = |name| client.register_custom_call(name, client.platform(), |_| Ok(()));
        register("target").unwrap();
        assert_fails(register("target"), AlreadyExists, &["`target`"]);
        assert_fails(register("hloom.send"), InvalidArgument, &["reserved"]);
    }
}

#[test]
fn a_handler_copies_on_the_device() {
    let program = "func.func @main() -> tensor<128xf32> {
      %one = stablehlo.constant dense<42.0> : tensor<f32>
      %all = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> tensor<128xf32>
      %copy = stablehlo.custom_call @target(%all) : (tensor<128xf32>) -> tensor<128xf32>
      return %copy : tensor<128xf32>
    }";
    for client in clients() {
        register(&client, |call| {
            assert_eq!(call.stream(), call.device().raw_stream()?);
            call.copy(0, 0)
        });
        assert_eq!(floats(&compile(&client, program).execute([]).unwrap()[0]), [42.0; 128]);
    }
}

#[test]
fn opaque_bytes_arrive_as_they_are() {
    let program = r#"func.func @main() {
      stablehlo.custom_call @target() {backend_config = "abc\00def", has_side_effect = true} : () -> ()
      stablehlo.custom_call @target() {backend_config = "", has_side_effect = true} : () -> ()
      stablehlo.custom_call @target() {backend_config = "\FF\FE\00", has_side_effect = true} : () -> ()
      return
    }"#;
    for client in clients() {
        let seen = observe(&client, |call| call.opaque().to_vec());
        compile(&client, program).execute([]).unwrap();
        assert_eq!(*seen.lock().unwrap(), [&b"abc\0def"[..], b"", b"\xff\xfe\0"]);
    }
}

#[test]
fn attributes_arrive_decoded() {
    let program = r#"func.func @main() {
      stablehlo.custom_call @target() {api_version = 4 : i32, has_side_effect = true, backend_config = {
        scale = 0.5 : f32, count = -3 : i8, on = true, name = "x", sizes = array<i64: 1, 2>, inner = {depth = 2 : ui32}
      }} : () -> ()
      return
    }"#;
    for client in clients() {
        let seen = observe(&client, |call| call.attributes().clone());
        compile(&client, program).execute([]).unwrap();
        let attributes = seen.lock().unwrap().remove(0);
        assert_eq!(attributes.scalar::<f32>("scale").unwrap(), 0.5);
        assert_eq!(attributes.integer("count").unwrap(), -3);
        assert!(attributes.scalar::<bool>("on").unwrap());
        assert_eq!(attributes.string("name").unwrap(), "x");
        assert_eq!(attributes.slice::<i64>("sizes").unwrap(), [1, 2]);
        assert_eq!(attributes.dictionary("inner").unwrap().scalar::<u32>("depth").unwrap(), 2);
        assert_fails(attributes.scalar::<f64>("scale"), InvalidArgument, &["`scale`", "f64"]);
        assert_fails(attributes.integer("absent"), InvalidArgument, &["`absent` is missing"]);
    }
}

#[test]
fn tuples_are_flattened_depth_first() {
    let program = "!first = tuple<tensor<128xf32>, tensor<256xf32>>
    !second = tuple<tensor<1024xf32>, tensor<8xf32>>
    !result = tuple<tensor<8xf32>, !first, tensor<1024xf32>>
    func.func @main(%first: !first, %second: !second) -> !result {
      %result = stablehlo.custom_call @target(%first, %second) : (!first, !second) -> !result
      return %result : !result
    }";
    let filled = |(size, value): (usize, f32)| HostArray::vector(&vec![value; size]);
    for client in clients() {
        register(&client, |call| {
            assert_eq!(call.pointers().len(), 8);
            [3, 0, 1, 2].into_iter().zip(0..).try_for_each(|(from, to)| call.copy(from, to))
        });
        let arguments = [(128, 1.0), (256, 2.0), (1024, 3.0), (8, 4.0)].map(filled);
        let expected = [(8, 4.0), (128, 1.0), (256, 2.0), (1024, 3.0)].map(filled);
        assert_eq!(compile(&client, program).run(&arguments).unwrap(), expected);
    }
}

/// The MLIR types for letters such as `T{AT}`: an array, a token, and braces for a tuple.
fn types(letters: &mut std::str::Chars<'_>) -> Vec<String> {
    let next = || match letters.next()? {
        'A' => Some("tensor<2xf32>".into()),
        'T' => Some("!stablehlo.token".into()),
        '{' => Some(format!("tuple<{}>", types(letters).join(", "))),
        _ => None,
    };
    std::iter::from_fn(next).collect()
}

#[test]
fn a_token_takes_a_slot_and_is_null() {
    for client in clients() {
        let seen = observe(&client, |call| {
            let operands = (0..call.operand_count()).map(|index| call.operand_is_token(index));
            let tokens =
                operands.chain((0..call.result_count()).map(|index| call.result_is_token(index)));
            assert!(tokens.eq(call.pointers().iter().map(|pointer| pointer.is_null())));
            call.pointers()
                .iter()
                .map(|pointer| if pointer.is_null() { 'T' } else { 'A' })
                .collect::<String>()
        });
        for (operands, result, slots) in [
            ("{AT}{AT}", "{A{AT}A}", "ATATAATA"),
            ("{A}", "T", "AT"),
            ("{{T}}", "A", "TA"),
            ("AA", "{TA}", "AATA"),
            ("TA{TA{TA}}", "{AA}", "TATATAAA"),
        ] {
            let (parameters, result) =
                (types(&mut operands.chars()), types(&mut result.chars()).remove(0));
            let names: Vec<_> = (0..parameters.len()).map(|index| format!("%p{index}")).collect();
            let declared: Vec<_> =
                names.iter().zip(&parameters).map(|(name, ty)| format!("{name}: {ty}")).collect();
            let [declared, names, parameters] =
                [declared, names, parameters].map(|list| list.join(", "));
            let program = format!(
                "func.func @main({declared}) -> {result} {{
                  %result = stablehlo.custom_call @target({names}) : ({parameters}) -> {result}
                  return %result : {result}
                }}"
            );
            let arguments = operands.chars().filter_map(|letter| match letter {
                'A' => Some(vector(&client, &[1.0, 2.0]).donate()),
                'T' => Some(client.device().token().unwrap().donate()),
                _ => None,
            });
            compile(&client, &program).execute(arguments).unwrap();
            assert_eq!(seen.lock().unwrap().pop().unwrap(), slots);
        }
    }
}

#[test]
fn a_handler_that_fails_or_panics_stops_the_program_and_leaks_nothing() {
    let program = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %y = stablehlo.custom_call @target(%x) {has_side_effect = true} : (tensor<2xf32>) -> tensor<2xf32>
      stablehlo.custom_call @later() {has_side_effect = true} : () -> ()
      return %y : tensor<2xf32>
    }"#;
    let handlers: [fn(&CustomCall<'_>) -> Result<()>; 2] =
        [|_| Err(Error::new(Internal, "Failed")), |_| panic!("Failed")];
    for (client, handler) in
        handlers.into_iter().flat_map(|handler| clients().map(move |client| (client, handler)))
    {
        register(&client, handler);
        client.register_custom_call("later", client.platform(), |_| unreachable!()).unwrap();
        let (allocator, argument) =
            (CountingAllocator::new(&client, usize::MAX), vector(&client, &[1.0, 2.0]));
        let options = ExecuteOptions::default().allocator(allocator.clone());
        let failure = compile(&client, program).execute_with([argument.lend()], &options);
        assert_eq!(failure.as_ref().unwrap_err().location().unwrap().line, 2);
        assert_fails(failure, Internal, &["`target`", "Failed"]);
        assert!(allocator.given.load(SeqCst) > 0 && allocator.live() == 0);
        let sum = compile(&client, ADD).execute([argument.lend(), argument.lend()]).unwrap();
        assert_eq!(floats(&sum[0]), [2.0, 4.0]);
    }
}

#[test]
fn calls_with_side_effects_are_never_removed_merged_or_reordered() {
    let program = r#"func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %late = stablehlo.exponential %x : tensor<2xf32>
      %0 = stablehlo.custom_call @target(%late) {backend_config = "a", has_side_effect = true} : (tensor<2xf32>) -> tensor<2xf32>
      %1 = stablehlo.custom_call @target(%x) {backend_config = "b", has_side_effect = true} : (tensor<2xf32>) -> tensor<2xf32>
      %2 = stablehlo.custom_call @target(%x) {backend_config = "b", has_side_effect = true} : (tensor<2xf32>) -> tensor<2xf32>
      %3 = stablehlo.custom_call @target(%x) {backend_config = "c", has_side_effect = true} : (tensor<2xf32>) -> tensor<2xf32>
      return %3 : tensor<2xf32>
    }"#;
    for client in clients() {
        let seen = observe(&client, |call| call.opaque()[0]);
        compile(&client, program).execute([vector(&client, &[0.0; 2]).lend()]).unwrap();
        assert_eq!(*seen.lock().unwrap(), b"abbc");
    }
}

#[test]
fn an_aliased_operand_is_the_result_after_a_copy_if_it_is_still_needed() {
    let program = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %square = stablehlo.multiply %x, %x : tensor<2xf32>
      %bumped = stablehlo.custom_call @target(%square) {output_operand_aliases = [
        #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0, operand_tuple_indices = []>
      ]} : (tensor<2xf32>) -> tensor<2xf32>
      %both = stablehlo.add %square, %bumped : tensor<2xf32>
      return %both : tensor<2xf32>
    }";
    for client in clients() {
        register(&client, |call| {
            assert_eq!(call.pointers()[0], call.pointers()[1]);
            assert_fails(call.operand::<f32>(0), InvalidArgument, &["is also result 0"]);
            call.update::<f32>(0, 0)?.iter_mut().for_each(|value| *value += 100.0);
            assert_fails(call.result::<f32>(0), InvalidArgument, &["already taken"]);
            Ok(())
        });
        let results =
            compile(&client, program).execute([vector(&client, &[2.0, 3.0]).lend()]).unwrap();
        assert_eq!(floats(&results[0]), [108.0, 118.0]);
    }
}

#[test]
fn layouts_are_honoured() {
    let program = |operand: &str, result: &str| {
        format!(
            "func.func @main(%x: tensor<2x3xi32>) -> tensor<2x3xi32> {{
              %y = stablehlo.custom_call @target(%x) {{
                operand_layouts = [dense<{operand}> : tensor<2xindex>], result_layouts = [dense<{result}> : tensor<2xindex>]
              }} : (tensor<2x3xi32>) -> tensor<2x3xi32>
              return %y : tensor<2x3xi32>
            }}"
        )
    };
    let matrix = |values: [i32; 6]| HostArray::new([2, 3], &values).unwrap();
    for client in clients() {
        let seen = observe(&client, |call| {
            call.copy(0, 0).unwrap();
            assert_eq!(
                [call.operand_shape(0), call.result_shape(0)].map(|shape| shape.unwrap().dims()),
                [[2, 3]; 2]
            );
            format!("{:?} {:?}", call.operand_layout(0).unwrap(), call.result_layout(0).unwrap())
        });
        for (operand, result, expected) in
            [("[0, 1]", "[1, 0]", [1, 4, 2, 5, 3, 6]), ("[1, 0]", "[0, 1]", [1, 3, 5, 2, 4, 6])]
        {
            let results =
                compile(&client, &program(operand, result)).run(&[matrix([1, 2, 3, 4, 5, 6])]);
            assert_eq!(results.unwrap(), [matrix(expected)]);
            assert_eq!(seen.lock().unwrap().pop().unwrap(), format!("{operand} {result}"));
        }
    }
}

#[test]
fn the_builder_passes_a_literal_and_its_schedule_hints_order_independent_calls() {
    let builder = Builder::new("hints");
    let calls = [(3, Schedule::Latest), (2, Schedule::None), (1, Schedule::Earliest)].map(
        |(literal, hint)| {
            let call = Call::new("target").with_api_version(ApiVersion::StatusReturning);
            let call = call.with_literal(HostArray::scalar(literal)).with_schedule(hint);
            builder.custom_call(&call, [], Shape::scalar(ElementType::F32))
        },
    );
    let module = builder.build(calls).unwrap();
    for client in clients() {
        let seen = observe(&client, |call| call.literal().unwrap().clone());
        client.compile(&module).unwrap().execute([]).unwrap();
        assert_eq!(*seen.lock().unwrap(), [1, 2, 3].map(HostArray::scalar));
    }
}

#[test]
fn asking_for_what_a_call_lacks_is_an_error() {
    let client = Client::cpu().unwrap();
    register(&client, |call| {
        assert_fails(call.operand::<f32>(0), InvalidArgument, &["no operand 0"]);
        call.result::<i32>(0).map(drop)
    });
    assert_fails(
        compile(&client, NO_OPERANDS).execute([]),
        InvalidArgument,
        &["result 0", "i32", "f32[]"],
    );
}
