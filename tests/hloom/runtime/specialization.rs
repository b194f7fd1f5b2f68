//! Programs with unknown dimensions, and the cache of their code.

use std::sync::{Barrier, Mutex};
use std::thread;

use hloom::{CompileOptions, ExecuteOptions, HostArray};

use super::*;

const ADD_ANY: &str = "
func.func @main(%a: tensor<?xf32> {jax.buffer_donor}, %b: tensor<?xf32>) -> tensor<?xf32> {
  %sum = stablehlo.add %a, %b : tensor<?xf32>
  return %sum : tensor<?xf32>
}";

fn double(executable: &Executable, length: usize) {
    let ones = HostArray::vector(&vec![1f32; length]);
    let results = executable.run(&[ones.clone(), ones]).unwrap();
    assert_eq!(results, [HostArray::vector(&vec![2f32; length])]);
}

#[test]
fn the_cache_keeps_what_was_used_last() {
    let options = CompileOptions::default().max_specializations(2);
    for client in clients() {
        let executable = client.compile_with(&Module::new(ADD_ANY), &options).unwrap();
        [0, 1, 0, 2, 0, 1].into_iter().for_each(|length| double(&executable, length));
        let counters = executable.specializations();
        assert_eq!(
            (counters.hits, counters.misses, counters.evictions, counters.entries),
            (2, 4, 2, 2)
        );
    }
}

#[test]
fn threads_that_meet_the_same_shape_compile_it_once() {
    for client in clients() {
        let (executable, start) = (compile(&client, ADD_ANY), Barrier::new(6));
        thread::scope(|scope| {
            for length in [3, 4].repeat(3) {
                let (executable, start) = (&executable, &start);
                scope.spawn(move || {
                    start.wait();
                    double(executable, length);
                });
            }
        });
        let counters = executable.specializations();
        assert_eq!((counters.hits, counters.misses), (4, 2));
    }
}

#[test]
fn specialisations_hold_their_constants_once() {
    let weights = Vec::from_iter((0..5000).map(|at| at as f32));
    let program = format!(
        "func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
          %weights = stablehlo.constant dense<{weights:?}> : tensor<5000xf32>
          stablehlo.custom_call @look(%weights) {{has_side_effect = true}} : (tensor<5000xf32>) -> ()
          return %x : tensor<?xf32>
        }}"
    );
    for client in clients() {
        let addresses = Arc::new(Mutex::new(Vec::new()));
        let seen = addresses.clone();
        let look = move |call: &CustomCall<'_>| {
            seen.lock().unwrap().push(call.pointers()[0].addr());
            Ok(())
        };
        client.register_custom_call("look", client.platform(), look).unwrap();
        let executable = compile(&client, &program);
        for length in [1, 2] {
            executable.run(&[HostArray::vector(&weights[..length])]).unwrap();
        }
        let addresses = addresses.lock().unwrap();
        assert!(matches!(addresses[..], [first, second] if first == second), "{addresses:x?}");
    }
}

#[test]
fn a_stream_chains_donated_results_of_unknown_shape() {
    for client in clients() {
        let (executable, stream) = (compile(&client, ADD_ANY), client.device().stream().unwrap());
        let (mut total, step) = (vector(&client, &[0.0; 3]), vector(&client, &[1.0, 2.0, 3.0]));
        let address = total.address().unwrap();
        for _ in 0..3 {
            let queued = stream.execute(
                &executable,
                [total.donate(), step.lend()],
                &ExecuteOptions::default(),
            );
            total = queued.unwrap().into_results().remove(0);
        }
        assert_eq!((floats(&total), total.address().unwrap()), (vec![3.0, 6.0, 9.0], address));
    }
}

#[test]
fn arguments_that_do_not_fit_are_refused() {
    for client in clients() {
        let executable = compile(&client, ADD_ANY);
        let (two, three) = (vector(&client, &[0.0; 2]), vector(&client, &[0.0; 3]));
        let refused = |arguments: &[&Buffer], fragments: &[&str]| {
            let outcome = executable.execute(arguments.iter().map(|buffer| buffer.lend()));
            assert_fails(outcome, ErrorKind::InvalidArgument, fragments);
        };
        refused(&[&two], &["takes 2 arguments"]);
        refused(&[&two, &scalar(&client, 0.0)], &["parameter 1: expected f32[?], but got f32[]"]);
        refused(&[&two, &three], &["for (f32[2], f32[3])", "`stablehlo.add`", "same dimensions"]);
        let optimized = client.optimize(&Module::new(ADD_ANY), &CompileOptions::default());
        assert_fails(optimized, ErrorKind::InvalidArgument, &["depends on its arguments"]);
    }
}

#[test]
fn a_bounded_dimension_has_the_size_that_is_set() {
    let program = "!bounded = tensor<?xf32, #stablehlo.bounds<4>>
    func.func @main(%x: !bounded, %size: tensor<i32>) -> tensor<f32> {
      %head = stablehlo.set_dimension_size %x, %size, dim = 0 : (!bounded, tensor<i32>) -> !bounded
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %sum = stablehlo.reduce(%head init: %zero) applies stablehlo.add across dimensions = [0]
        : (!bounded, tensor<f32>) -> tensor<f32>
      return %sum : tensor<f32>
    }";
    for client in clients() {
        let executable = compile(&client, program);
        let sum =
            |x: &[f32], size: i32| executable.run(&[HostArray::vector(x), HostArray::scalar(size)]);
        assert_eq!(sum(&[1.0, 2.0, 4.0], 2).unwrap(), [HostArray::scalar(3f32)]);
        assert_fails(
            sum(&[1.0; 3], 4),
            ErrorKind::InvalidArgument,
            &["set_dimension_size", "size 4"],
        );
        assert_fails(sum(&[1.0; 5], 2), ErrorKind::InvalidArgument, &["parameter 0", "bounds<4>"]);
    }
}

#[test]
fn a_loop_slices_at_its_counter_by_a_length_that_it_carries() {
    let program = "!v = tensor<1xi32>
    !x = tensor<?xf32>
    func.func @main(%x: !x, %width: !v) -> !x {
      %zero = stablehlo.constant dense<0> : !v
      %one = stablehlo.constant dense<1> : !v
      %nothing = stablehlo.constant dense<0.0> : tensor<f32>
      %zeros = stablehlo.dynamic_broadcast_in_dim %nothing, %width, dims = [] : (tensor<f32>, !v) -> !x
      %size = stablehlo.get_dimension_size %x, dim = 0 : (!x) -> tensor<i32>
      %end:3 = stablehlo.while(%at = %zero, %step = %width, %total = %zeros) : !v, !v, !x
      cond {
        %position = stablehlo.reshape %at : (!v) -> tensor<i32>
        %again = stablehlo.compare LT, %position, %size : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %again : tensor<i1>
      } do {
        %next = stablehlo.add %at, %step : !v
        %row = stablehlo.real_dynamic_slice %x, %at, %next, %one : (!x, !v, !v, !v) -> !x
        %sum = stablehlo.add %total, %row : !x
        stablehlo.return %next, %step, %sum : !v, !v, !x
      }
      return %end#2 : !x
    }";
    let x = HostArray::vector(&[1f32, 2.0, 4.0, 8.0, 16.0, 32.0]);
    for client in clients() {
        let executable = compile(&client, program);
        for sums in [&[21f32, 42.0][..], &[9.0, 18.0, 36.0]] {
            let results = executable.run(&[x.clone(), HostArray::vector(&[sums.len() as i32])]);
            assert_eq!(results.unwrap(), [HostArray::vector(sums)]);
        }
    }
}

#[test]
fn a_platform_index_is_passed_or_else_resolved_by_name() {
    let source = include_str!("../../passes/refine-shapes/platform_index_chooses_a_branch.mlir");
    let module = Module::new(source.replace("loom.platform_index = 1", ""));
    let (x, negated) = (HostArray::vector(&[1f32, 2.0]), [HostArray::vector(&[-1f32, -2.0])]);
    for client in clients() {
        let named = |names: &[&str]| {
            client
                .compile_with(&module, &CompileOptions::default().platforms(names.iter().copied()))
        };
        let indexed = named(&[]).unwrap().run(&[HostArray::scalar(1), x.clone()]);
        assert_eq!(indexed.unwrap(), negated);
        assert_eq!(named(&["tpu", "cpu"]).unwrap().run(std::slice::from_ref(&x)).unwrap(), negated);
        assert_fails(named(&["tpu"]), ErrorKind::InvalidArgument, &["exported for tpu"]);
    }
}
