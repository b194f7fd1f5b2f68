//! Clients, buffers and plain executions, and what they refuse.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::thread;

use hloom::ErrorKind::{Cancelled, InvalidArgument, ResourceExhausted};
use hloom::{CancelToken, CompileOptions, ElementType, ExecuteOptions, HostArray, Profile, Shape};

use super::*;

thread_local! {
    static ALLOCATIONS: Cell<u64> = const { Cell::new(0) };
}

struct CountingSystem;

#[global_allocator]
static SYSTEM: CountingSystem = CountingSystem;

// SAFETY: every call goes on to the system's allocator as it came.
unsafe impl GlobalAlloc for CountingSystem {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises hold.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promises hold.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises hold.
        unsafe { System.dealloc(start, layout) }
    }
}

/// Large enough to run on several threads.
const SQUARE: &str = "func.func @main(%x: tensor<1000000xf32>) -> tensor<1000000xf32> {
  %square = stablehlo.multiply %x, %x : tensor<1000000xf32>
  return %square : tensor<1000000xf32>
}";

#[test]
fn a_steady_call_allocates_nothing() {
    let client = Client::new(ClientOptions::default().threads(2)).unwrap();
    let (small, large) = (vector(&client, &[1.0, 2.0]), vector(&client, &vec![3.0; 1_000_000]));
    let (add, square) = (compile(&client, ADD), compile(&client, SQUARE));
    let calls = || {
        add.execute([small.lend(), small.clone().donate()]).unwrap();
        square.execute([large.lend()]).unwrap();
    };
    calls();
    let before = ALLOCATIONS.get();
    (0..5).for_each(|_| calls());
    assert_eq!(ALLOCATIONS.get(), before);
}

#[test]
fn many_threads_run_one_executable() {
    for client in clients() {
        let square = compile(&client, SQUARE);
        let check = |value: f32| {
            let argument = vector(&client, &vec![value; 1_000_000]);
            for _ in 0..3 {
                assert!(
                    floats(&square.execute([argument.lend()]).unwrap()[0])
                        == vec![value * value; 1_000_000]
                );
            }
        };
        thread::scope(|scope| {
            (1..=4).for_each(|value| _ = scope.spawn(move || check(value as f32)))
        });
    }
}

#[test]
fn executables_and_buffers_outlive_their_client() {
    for client in clients() {
        let (add, argument) = (compile(&client, ADD), vector(&client, &[1.0, 2.0]));
        drop(client);
        let results = add.execute([argument.lend(), argument.lend()]).unwrap();
        drop(add);
        assert_eq!(floats(&results[0]), [2.0, 4.0]);
    }
}

#[test]
fn wrong_arguments_are_named() {
    for (client, stranger) in clients().zip(clients()) {
        let (add, good) = (compile(&client, ADD), vector(&client, &[1.0, 2.0]));
        assert_fails(add.execute([good.lend()]), InvalidArgument, &["takes 2", "given 1"]);
        for (bad, cause) in [
            (vector(&client, &[1.0]), "expected f32[2], but got f32[1]"),
            (
                client.device().upload_slice([2], &[1, 2]).unwrap(),
                "expected f32[2], but got i32[2]",
            ),
            (good.copy_to(stranger.device()).unwrap(), "another client"),
        ] {
            assert_fails(
                add.execute([good.lend(), bad.lend()]),
                InvalidArgument,
                &["parameter 1", cause],
            );
        }
    }
}

#[test]
fn a_program_runs_on_a_second_device_with_the_buffers_there() {
    for platform in clients().map(|client| client.platform()) {
        let options = ClientOptions::default().platform(platform);
        let is_real = matches!(platform, Platform::Cuda | Platform::Rocm);
        let client = Client::new(if is_real { options } else { options.devices(2) }).unwrap();
        let Some(second) = client.devices().get(1) else { continue };
        let (add, good) = (compile(&client, ADD), vector(&client, &[1.0, 2.0]));
        let (moved, there) =
            (good.copy_to(second).unwrap(), ExecuteOptions::default().device(second));
        let cause = ["parameter 1", &format!("is on {second}")];
        assert_fails(add.execute([good.lend(), moved.lend()]), InvalidArgument, &cause);
        let results = add.execute_with([moved.lend(), moved.lend()], &there).unwrap();
        assert_eq!((results[0].device(), floats(&results[0])), (second, vec![2.0, 4.0]));
    }
}

#[test]
fn wrong_arrays_and_options_are_refused() {
    assert_fails(HostArray::new([2, 2], &[1.0f32]), InvalidArgument, &["f32[2,2]"]);
    assert_fails(HostArray::new([-1, -1], &[1.0f32]), InvalidArgument, &["negative"]);
    assert_fails(HostArray::scalar(1i32).as_slice::<f32>(), InvalidArgument, &["f32", "i32[]"]);
    let absurd = Shape::new(ElementType::F64, [i64::MAX, 8]);
    assert_fails(HostArray::zeros(absurd), ResourceExhausted, &["out of memory"]);
    assert_fails(Client::new(ClientOptions::default().threads(0)), InvalidArgument, &["threads"]);
}

#[test]
fn a_result_too_large_for_memory_is_an_error() {
    let program = "func.func @main() -> tensor<1000000x1000000x1000xf32> {
      %all = stablehlo.iota dim = 2 : tensor<1000000x1000000x1000xf32>
      return %all : tensor<1000000x1000000x1000xf32>
    }";
    for client in clients() {
        assert_fails(
            compile(&client, program).execute([]),
            ResourceExhausted,
            &["result 0", "out of memory"],
        );
        assert_eq!(floats(&vector(&client, &[1.0])), [1.0]);
    }
}

#[test]
fn a_clients_own_allocator_is_asked_only_for_fresh_memory() {
    for source in clients() {
        let allocator = CountingAllocator::new(&source, usize::MAX);
        let options = ClientOptions::default().platform(source.platform()).devices(1);
        let client = Client::new(options.allocator(allocator.clone())).unwrap();
        (0..3).for_each(|_| drop(vector(&client, &[1.0])));
        assert_eq!((allocator.given.load(SeqCst), allocator.live()), (1, 1));
        client.device().release_cached_memory();
        assert_eq!(allocator.live(), 0);
    }
}

#[test]
fn memory_of_another_platform_is_refused() {
    let cpu = Client::new(ClientOptions::default().threads(1)).unwrap();
    for gpu in gpu_clients() {
        for (user, source) in [(&cpu, &gpu), (&gpu, &cpu)] {
            let (allocator, x) = (CountingAllocator::new(source, 8), vector(user, &[1.0, 2.0]));
            let options = ExecuteOptions::default().allocator(allocator.clone());
            let sum = compile(user, ADD).execute_with([x.lend(), x.lend()], &options);
            assert_fails(sum, InvalidArgument, &["the allocator gave memory of"]);

            let options = ClientOptions::default().platform(user.platform()).devices(1);
            let token = Client::new(options.allocator(allocator)).unwrap().device().token();
            assert_fails(token, InvalidArgument, &["the allocator gave memory of"]);
        }
    }
}

#[test]
fn uploaded_bytes_lose_the_bits_that_carry_no_value() {
    for client in clients() {
        let shape = Shape::new(ElementType::Bool, [3]);
        let flags = client.device().upload_bytes(shape, &[0, 2, 255]).unwrap();
        assert_eq!(flags.to_vec::<bool>().unwrap(), [false, true, true]);
    }
}

#[test]
fn tuples_and_tokens_are_passed_as_leaves() {
    let program = "!pair = tuple<tensor<f32>, tuple<!stablehlo.token, tensor<0xi32>>>
    func.func @main(%pair: !pair) -> !pair { return %pair : !pair }";
    for client in clients() {
        let identity = compile(&client, program);
        assert_eq!(identity.signature().parameters[0].to_string(), "(f32[], (token, i32[0]))");
        let (first, token) = (scalar(&client, 5.0), client.device().token().unwrap());
        let empty = client.device().upload_slice::<i32>([0], &[]).unwrap();
        let results = identity.execute([first.lend(), token.lend(), empty.lend()]).unwrap();
        assert_eq!(
            (results.len(), floats(&results[0]), results[2].shape()),
            (3, vec![5.0], empty.shape())
        );
        let wrong = identity.execute([first.lend(), first.lend(), empty.lend()]);
        assert_fails(wrong, InvalidArgument, &["parameter 0 at {1,0}", "expected a token"]);
    }
}

#[test]
fn a_token_stops_an_endless_loop() {
    let program = "func.func @main(%start: tensor<f32>) -> tensor<f32> {
      %end = stablehlo.while(%x = %start) : tensor<f32>
      cond {
        %again = stablehlo.compare EQ, %x, %x : (tensor<f32>, tensor<f32>) -> tensor<i1>
        stablehlo.return %again : tensor<i1>
      } do {
        %next = stablehlo.negate %x : tensor<f32>
        stablehlo.return %next : tensor<f32>
      }
      return %end : tensor<f32>
    }";
    for client in clients() {
        let (token, stream) = (CancelToken::default(), client.device().stream().unwrap());
        let options = ExecuteOptions::default().cancel_with(&token);
        let queued =
            stream.execute(&compile(&client, program), [scalar(&client, 1.0).donate()], &options);
        token.cancel();
        assert_fails(queued.unwrap().wait(), Cancelled, &["cancelled"]);
    }
}

#[test]
fn subnormals_are_flushed_only_on_request_and_only_by_the_cpu() {
    for client in clients() {
        let flushed = if client.platform() == Platform::Cpu { 0.0 } else { 1e-20 * 1e-20 };
        let (square, tiny) = (compile(&client, SQUARE), vector(&client, &vec![1e-20; 1_000_000]));
        for (flush, expected) in [(true, flushed), (false, 1e-20 * 1e-20)] {
            let options = ExecuteOptions::default().flush_subnormals(flush);
            assert!(
                floats(&square.execute_with([tiny.lend()], &options).unwrap()[0])
                    == vec![expected; 1_000_000]
            );
        }
    }
}

#[test]
fn a_profile_says_where_each_kernel_came_from() {
    for client in clients() {
        let module = Module::new(SQUARE).with_name("square.mlir");
        let square =
            client.compile_with(&module, &CompileOptions::default().profile(true)).unwrap();
        let (argument, mut profile) = (vector(&client, &vec![1.0; 1_000_000]), Profile::default());
        for _ in 0..2 {
            square
                .execute_profiled([argument.lend()], &ExecuteOptions::default(), &mut profile)
                .unwrap();
        }
        assert!(profile.to_string().contains("square.mlir:2:"), "{profile}");
        let trace: serde_json::Value = serde_json::from_str(&profile.to_trace_json()).unwrap();
        assert_eq!(trace["traceEvents"].as_array().unwrap().len(), 2);
    }
}
