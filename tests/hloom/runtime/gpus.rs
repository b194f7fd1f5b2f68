//! What only a GPU has: transfers, replayed launches, and handlers that work on a stream.

use std::cell::RefCell;
use std::ffi::{c_char, c_void};
use std::ptr::NonNull;
use std::sync::mpsc;

use hloom::ErrorKind::{Cancelled, Internal, InvalidArgument};
use hloom::{CancelToken, ExecuteOptions, ForeignHandler};

use super::*;

/// Adds the number of each trip to every element, in a loop that is too large to be one kernel.
fn counted_loop(trips: i32, in_body: &str) -> String {
    format!(
        "!all = tensor<20000xf32>
        func.func @main(%start: !all) -> !all {{
          %zero = stablehlo.constant dense<0> : tensor<i32>
          %one = stablehlo.constant dense<1> : tensor<i32>
          %trips = stablehlo.constant dense<{trips}> : tensor<i32>
          %end:2 = stablehlo.while(%i = %zero, %x = %start) : tensor<i32>, !all
          cond {{
            %again = stablehlo.compare LT, %i, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %again : tensor<i1>
          }} do {{
            {in_body}
            %step = stablehlo.convert %i : (tensor<i32>) -> tensor<f32>
            %steps = stablehlo.broadcast_in_dim %step, dims = [] : (tensor<f32>) -> !all
            %reversed = stablehlo.reverse %x, dims = [0] : !all
            %sum = stablehlo.add %reversed, %steps : !all
            %next = stablehlo.add %i, %one : tensor<i32>
            stablehlo.return %next, %sum : tensor<i32>, !all
          }}
          return %end#1 : !all
        }}"
    )
}

#[test]
fn arrays_of_any_size_go_there_and_back() {
    for client in gpu_clients() {
        for count in [0, 1, 1000, 1 << 20, (5 << 19) + 3] {
            let values = Vec::from_iter(0..count);
            let buffer = client.device().upload_slice([i64::from(count)], &values).unwrap();
            let copy = buffer.copy_to(client.device()).unwrap();
            drop(buffer);
            assert!(copy.to_vec::<i32>().unwrap() == values, "{count} elements");
        }
    }
}

#[test]
fn repeated_executions_see_each_ones_arguments() {
    for client in gpu_clients() {
        let executable = compile(&client, &counted_loop(12, ""));
        let mut kept = Vec::new();
        for round in 0..8u8 {
            let argument = vector(&client, &[round.into(); 20000]);
            let result = executable.execute([argument.lend()]).unwrap().into_vec().remove(0);
            assert!(floats(&result) == [f32::from(round + 66); 20000], "round {round}");
            // The later rounds get other addresses, to which the earlier graphs do not apply.
            kept.extend((round >= 4).then_some((round, result)));
        }
        assert!(kept.iter().all(|(round, result)| floats(result)[0] == f32::from(round + 66)));
    }
}

#[test]
fn a_loop_that_never_waits_for_the_device_can_be_cancelled() {
    let tick = "stablehlo.custom_call @tick() {has_side_effect = true} : () -> ()";
    for client in gpu_clients() {
        let (token, trips) = (CancelToken::default(), Arc::new(AtomicUsize::new(0)));
        let (options, counted) = (ExecuteOptions::default().cancel_with(&token), trips.clone());
        let handler = move |_: &CustomCall<'_>| {
            (counted.fetch_add(1, SeqCst) == 4).then(|| token.cancel());
            Ok(())
        };
        client.register_custom_call("tick", client.platform(), handler).unwrap();
        let argument = vector(&client, &[0.0; 20000]);
        let endless = compile(&client, &counted_loop(i32::MAX, tick));
        assert_fails(endless.execute_with([argument.lend()], &options), Cancelled, &[]);
        assert_eq!(trips.load(SeqCst), 5);
    }
}

#[test]
fn a_listener_may_use_the_device() {
    for client in gpu_clients() {
        let (stream, (tell, told)) = (client.device().stream().unwrap(), mpsc::channel());
        let (gate, open) = streams::gate(&client);
        let argument = vector(&client, &[1.0, 2.0]).donate();
        let queued = stream.execute(&gate, [argument], &ExecuteOptions::default()).unwrap();
        let result = queued.results()[0].clone();
        queued.event().on_ready(move |_| {
            tell.send(floats(&result.copy_to(result.device()).unwrap())).unwrap();
        });
        open.send(Ok(())).unwrap();
        assert_eq!(told.recv().unwrap(), [1.0, 2.0]);
    }
}

/// The stream, the three buffers and the opaque bytes of a call.
type Seen = (*mut c_void, [*const u8; 3], Vec<u8>);

thread_local! {
    static SEEN: RefCell<Option<Seen>> = const { RefCell::new(None) };
}

unsafe extern "C" {
    fn XlaCustomCallStatusSetSuccess(status: *mut c_void);
    fn XlaCustomCallStatusSetFailure(status: *mut c_void, message: *const c_char, length: usize);
}

unsafe extern "C" fn original(
    stream: *mut c_void,
    buffers: *const [*const u8; 3],
    opaque: *const u8,
    length: usize,
) {
    // SAFETY: the program has two operands and a result.
    SEEN.set(Some(unsafe {
        (stream, *buffers, std::slice::from_raw_parts(opaque, length).into())
    }));
}

/// Sets nothing for no opaque bytes, success for one, and else fails with them as the message.
unsafe extern "C" fn with_status(
    stream: *mut c_void,
    buffers: *const [*const u8; 3],
    opaque: *const u8,
    length: usize,
    status: *mut c_void,
) {
    // SAFETY: the arguments are passed on as they came.
    unsafe {
        original(stream, buffers, opaque, length);
        match length {
            0 => {}
            1 => XlaCustomCallStatusSetSuccess(status),
            _ => XlaCustomCallStatusSetFailure(status, opaque.cast(), length),
        }
    }
}

#[test]
fn the_older_conventions_get_the_stream_and_device_pointers() {
    for client in gpu_clients() {
        for (name, address) in [("original", original as *mut c_void), ("status", with_status as _)]
        {
            // SAFETY: each is called in its own convention below.
            let handler = unsafe { ForeignHandler::new(NonNull::new(address).unwrap()) };
            client.register_foreign(name, client.platform(), handler).unwrap();
        }
        let [a, b] = [[5.0, 7.0], [1.0, 2.0]].map(|values| vector(&client, &values));
        let call = |target, version: u8, opaque| {
            let attributes =
                format!(r#"api_version = {version} : i32, backend_config = "{opaque}""#);
            let program = foreign::program(target, &attributes, "tensor<2xf32>");
            compile(&client, &program).execute([a.lend(), b.lend()])
        };
        let stream = client.device().raw_stream().unwrap();
        assert!(!stream.is_null());
        for (target, version, opaque, bytes) in [
            ("original", 1, r"abc\00def", &b"abc\0def"[..]),
            ("status", 2, "", b""),
            ("status", 2, r"\FF", b"\xff"),
            ("status", 3, "", b""),
        ] {
            let results = call(target, version, opaque).unwrap();
            let buffers = [&a, &b, &results[0]].map(|buffer| buffer.address().unwrap());
            assert_eq!(SEEN.take(), Some((stream, buffers, bytes.into())));
        }
        assert_fails(call("status", 2, "Failed"), Internal, &["`status`: Failed"]);
    }
}

#[test]
fn an_unknown_target_is_refused_with_the_known_ones() {
    let client = Client::new("gpu-emu:48".parse().unwrap()).unwrap();
    assert_fails(client.compile(&Module::new(ADD)), InvalidArgument, &["gpu-emu:48", "gpu-emu:64"]);
    assert_fails("cpu:z80".parse::<ClientOptions>(), InvalidArgument, &["cpu:z80"]);
}
