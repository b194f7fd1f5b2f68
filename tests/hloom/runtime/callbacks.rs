//! Host callbacks, hooks and queues.

use std::sync::{Barrier, Mutex};
use std::thread;

use hloom::ErrorKind::{
    Aborted, Cancelled, FailedPrecondition, Internal, InvalidArgument, NotFound, OutOfRange,
};
use hloom::{
    CancelToken, Channel, Chunk, ElementType, ExecuteOptions, HostArray, HostCallback, HostHooks,
    HostQueue, LayoutConverter, ResultStream, Shape,
};

use super::*;

/// `@host` sends a matrix on channel 1, and returns the one that it then receives on channel 2.
const HOST: &str = r#"!matrix = tensor<2x2xf32>
func.func private @host(%x: !matrix) -> !matrix {
  %start = stablehlo.after_all : !stablehlo.token
  %sent = "stablehlo.send"(%x, %start) {
    channel_handle = #stablehlo.channel_handle<handle = 1, type = 2>, is_host_transfer = true
  } : (!matrix, !stablehlo.token) -> !stablehlo.token
  %y, %end = "stablehlo.recv"(%sent) {
    channel_handle = #stablehlo.channel_handle<handle = 2, type = 3>, is_host_transfer = true
  } : (!stablehlo.token) -> (!matrix, !stablehlo.token)
  return %y : !matrix
}"#;

const ONCE: &str = "func.func @main(%x: !matrix) -> !matrix {
  %y = call @host(%x) : (!matrix) -> !matrix
  return %y : !matrix
}";

/// Three times, doubles what the host returns.
const LOOP: &str = "func.func @main(%start: !matrix) -> !matrix {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %end:2 = stablehlo.while(%trip = %zero, %x = %start) : tensor<i32>, !matrix
  cond {
    %trips = stablehlo.constant dense<3> : tensor<i32>
    %again = stablehlo.compare LT, %trip, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %next = stablehlo.add %trip, %one : tensor<i32>
    %y = func.call @host(%x) : (!matrix) -> !matrix
    %twice = stablehlo.add %y, %y : !matrix
    stablehlo.return %next, %twice : tensor<i32>, !matrix
  }
  return %end#1 : !matrix
}";

fn shape() -> Shape {
    Shape::new(ElementType::F32, [2, 2])
}

/// `[[1, 2], [3, 4]]`, times a factor.
fn matrix(factor: f32) -> HostArray {
    HostArray::new([2, 2], &[1.0, 2.0, 3.0, 4.0].map(|value| value * factor)).unwrap()
}

fn callback(
    function: impl Fn(&[HostArray]) -> Result<Vec<HostArray>> + Send + Sync + 'static,
) -> HostCallback {
    HostCallback::new([(1, shape())], [(2, shape())], function)
}

fn echo() -> HostCallback {
    callback(|operands| Ok(operands.to_vec()))
}

fn attached(callback: &HostCallback) -> HostHooks {
    HostHooks::default().callback(0, callback)
}

fn with_host(client: &Client, main: &str) -> Executable {
    compile(client, &format!("{HOST}\n{main}"))
}

/// Runs a program on `matrix(1.0)`.
fn run(executable: &Executable, hooks: HostHooks) -> Result<HostArray> {
    let argument = executable.device().upload(&matrix(1.0))?;
    executable.execute_with([argument.lend()], &ExecuteOptions::default().hooks(hooks))?[0]
        .to_host()
}

#[test]
fn a_callback_answers_with_no_program_at_all() {
    let (mut state, mut stream) = (echo().start(), ResultStream::new(16, 8));
    state.send(0, &shape(), matrix(1.0).into()).unwrap();
    state.receive(0, &shape(), &mut stream).unwrap();
    assert_eq!(stream.remaining_bytes(), 0);
    assert_eq!(stream.collect::<Vec<_>>(), [Chunk::from(matrix(1.0))]);
}

#[test]
fn a_stream_refuses_part_of_a_granule_and_an_overrun() {
    let mut stream = ResultStream::new(16, 8);
    let mut add = |bytes| stream.add(Chunk::new(&vec![0; bytes]).unwrap());
    assert_fails(add(4), InvalidArgument, &["whole number of granules"]);
    add(8).unwrap();
    assert_fails(add(16), InvalidArgument, &["overruns"]);
    add(8).unwrap();
    assert_eq!(stream.count(), 2);
}

#[test]
fn a_program_calls_back_once_and_on_each_trip_of_a_loop() {
    for client in clients() {
        assert_eq!(run(&with_host(&client, ONCE), attached(&echo())).unwrap(), matrix(1.0));
        let seen = Arc::new(Mutex::new(Vec::new()));
        let log = seen.clone();
        let logging = callback(move |operands| {
            log.lock().unwrap().extend_from_slice(operands);
            Ok(operands.to_vec())
        });
        assert_eq!(run(&with_host(&client, LOOP), attached(&logging)).unwrap(), matrix(8.0));
        assert_eq!(*seen.lock().unwrap(), [1.0, 2.0, 4.0].map(matrix));
    }
}

#[test]
fn the_function_runs_once_when_its_last_operand_arrives() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let log = calls.clone();
    let three =
        HostCallback::new([1, 2, 3].map(|channel| (channel, shape())), [], move |operands| {
            log.lock().unwrap().push(operands.to_vec());
            Ok(Vec::new())
        });
    let mut state = three.start();
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0]] {
        for operand in order {
            assert!(calls.lock().unwrap().is_empty());
            state.send(operand, &shape(), matrix(operand as f32).into()).unwrap();
        }
        assert_eq!(std::mem::take(&mut *calls.lock().unwrap()), [[0.0, 1.0, 2.0].map(matrix)]);
    }
}

#[test]
fn a_program_may_send_the_operands_in_any_order() {
    let main = r#"func.func @main(%x: !matrix) -> !matrix {
      %twice = stablehlo.add %x, %x : !matrix
      %start = stablehlo.after_all : !stablehlo.token
      %sent = "stablehlo.send"(%twice, %start) {
        channel_handle = #stablehlo.channel_handle<handle = 3, type = 2>, is_host_transfer = true
      } : (!matrix, !stablehlo.token) -> !stablehlo.token
      %y = call @host(%x) : (!matrix) -> !matrix
      return %y : !matrix
    }"#;
    for (client, channels) in clients().flat_map(|it| [(it.clone(), [1, 3]), (it, [3, 1])]) {
        let calls = Arc::new(AtomicUsize::new(0));
        let counted = calls.clone();
        let operands = channels.map(|channel| (channel, shape()));
        let first = HostCallback::new(operands, [(2, shape())], move |operands| {
            counted.fetch_add(1, SeqCst);
            Ok(operands[..1].to_vec())
        });
        let expected = matrix(if channels[0] == 1 { 1.0 } else { 2.0 });
        assert_eq!(run(&with_host(&client, main), attached(&first)).unwrap(), expected);
        assert_eq!(calls.load(SeqCst), 1);
    }
}

#[test]
fn two_replicas_keep_their_own_state() {
    let (alias, functions) = HOST.split_once('\n').unwrap();
    let program = format!(
        "{alias}\nmodule attributes {{mhlo.num_replicas = 2 : i32}} {{\n{functions}\n{LOOP}\n}}"
    );
    // Neither replica gets an answer until both have sent an operand.
    let barrier = Barrier::new(2);
    let in_step = callback(move |operands| {
        barrier.wait();
        Ok(operands.to_vec())
    });
    let options = ExecuteOptions::default().hooks(attached(&in_step).callback(1, &in_step));
    for client in clients() {
        let arguments =
            [1.0, 10.0].map(|factor| [client.device().upload(&matrix(factor)).unwrap().donate()]);
        let outputs = compile(&client, &program).execute_grid(arguments, &options).unwrap();
        assert_eq!(
            [0, 1].map(|replica| outputs[replica][0].to_host().unwrap()),
            [8.0, 80.0].map(matrix)
        );
    }
}

#[test]
fn a_callback_with_no_operands_runs_when_its_result_is_wanted() {
    let source = HostCallback::new([], [(2, shape())], |_| Ok(vec![matrix(5.0)]));
    for client in clients() {
        let hooks = attached(&source).on_send(0, 1, |_, _| Ok(()));
        assert_eq!(run(&with_host(&client, LOOP), hooks).unwrap(), matrix(10.0));
    }
}

#[test]
fn hooks_can_be_written_by_hand_and_answer_in_pieces() {
    for client in clients() {
        let sent = HostQueue::default();
        let hooks = HostHooks::default().send_to(0, 1, &sent).on_receive(0, 2, move |_, stream| {
            sent.pop()?.as_bytes().chunks(8).rev().try_for_each(|row| stream.add(Chunk::new(row)?))
        });
        assert_eq!(
            run(&with_host(&client, ONCE), hooks).unwrap().as_slice::<f32>().unwrap(),
            [3.0, 4.0, 1.0, 2.0]
        );
    }
}

#[test]
fn a_converter_stands_between_the_two_layouts() {
    struct ColumnMajor;
    impl LayoutConverter for ColumnMajor {
        fn to_host(&self, shape: &Shape, chunk: Chunk) -> Result<HostArray> {
            let mut array = chunk.into_array(shape.clone())?;
            array.as_mut_slice::<f32>()?.swap(1, 2);
            Ok(array)
        }

        fn to_device(&self, array: HostArray) -> Result<Chunk> {
            self.to_host(&shape(), array.into()).map(Chunk::from)
        }
    }
    let transposed = callback(|operands| {
        assert_eq!(operands[0].as_slice::<f32>()?, [1.0, 3.0, 2.0, 4.0]);
        Ok(operands.to_vec())
    });
    let hooks = attached(&transposed.with_converter(ColumnMajor));
    for client in clients() {
        assert_eq!(run(&with_host(&client, ONCE), hooks.clone()).unwrap(), matrix(1.0));
    }
}

#[test]
fn whatever_goes_wrong_ends_the_execution_and_names_the_channel() {
    let other = Shape::new(ElementType::F32, [4]);
    let discard = || HostHooks::default().on_send(0, 1, |_, _| Ok(()));
    let cases = [
        (
            attached(&callback(|_| Err(Error::new(Aborted, "no luck")))),
            Aborted,
            ["channel 1", "no luck"],
        ),
        (attached(&callback(|_| panic!("no luck"))), Internal, ["channel 1", "no luck"]),
        (discard().on_receive(0, 2, |_, _| panic!("no luck")), Internal, ["channel 2", "no luck"]),
        (HostHooks::default(), NotFound, ["channel 1", "no send hook"]),
        (HostHooks::default().callback(1, &echo()), NotFound, ["channel 1", "replica 0"]),
        (discard(), NotFound, ["channel 2", "no receive hook"]),
        (
            attached(&callback(|_| Ok(vec![HostArray::scalar(1)]))),
            InvalidArgument,
            ["channel 2", "i32[]"],
        ),
        (
            attached(&callback(|_| Ok(Vec::new()))),
            InvalidArgument,
            ["channel 1", "returned 0 results"],
        ),
        (
            attached(&HostCallback::new([(1, other)], [], |_| Ok(Vec::new()))),
            InvalidArgument,
            ["channel 1", "f32[4]"],
        ),
        (discard().on_receive(0, 2, |_, _| Ok(())), InvalidArgument, ["channel 2", "16 bytes"]),
        (
            attached(&echo()).on_send(0, 1, |_, _| Ok(())),
            FailedPrecondition,
            ["channel 2", "nothing was sent on channel 1"],
        ),
    ];
    for client in clients() {
        let executable = with_host(&client, ONCE);
        for (hooks, kind, fragments) in cases.clone() {
            assert_fails(run(&executable, hooks), kind, &fragments);
        }
        assert_eq!(run(&executable, attached(&echo())).unwrap(), matrix(1.0));
    }
}

#[test]
fn a_callback_compiles_and_runs_another_program_on_the_same_client() {
    for client in clients() {
        let same = client.clone();
        let nested = callback(move |_| Ok(vec![run(&with_host(&same, LOOP), attached(&echo()))?]));
        assert_eq!(run(&with_host(&client, ONCE), attached(&nested)).unwrap(), matrix(8.0));
    }
}

#[test]
fn infeed_and_outfeed_are_queues() {
    let program = r#"func.func @main() {
      %start = stablehlo.after_all : !stablehlo.token
      %a, %b, %read = "stablehlo.infeed"(%start) : (!stablehlo.token) -> (tensor<2x2xf32>, tensor<2x2xf32>, !stablehlo.token)
      %sum = stablehlo.add %a, %b : tensor<2x2xf32>
      %end = "stablehlo.outfeed"(%sum, %read) : (tensor<2x2xf32>, !stablehlo.token) -> !stablehlo.token
      return
    }"#;
    for client in clients() {
        let (executable, infeed, outfeed) =
            (compile(&client, program), HostQueue::default(), HostQueue::default());
        let hooks = HostHooks::default().receive_from(0, Channel::Infeed, &infeed).send_to(
            0,
            Channel::Outfeed,
            &outfeed,
        );
        let options = ExecuteOptions::default().hooks(hooks);
        let stream = client.device().stream().unwrap();
        let queued = stream.execute(&executable, [], &options).unwrap();
        [1.0, 2.0].into_iter().for_each(|factor| infeed.push(matrix(factor)).unwrap());
        assert_eq!(outfeed.pop().unwrap(), matrix(3.0));
        queued.wait().unwrap();

        let token = CancelToken::default();
        infeed.push(matrix(1.0)).unwrap();
        let starved =
            stream.execute(&executable, [], &options.clone().cancel_with(&token)).unwrap();
        while !infeed.is_empty() {
            thread::yield_now();
        }
        token.cancel();
        assert_fails(starved.wait(), Cancelled, &["the infeed"]);

        infeed.push(HostArray::scalar(1)).unwrap();
        assert_fails(
            executable.execute_with([], &options),
            InvalidArgument,
            &["the infeed", "i32[]"],
        );
        infeed.close();
        assert_fails(executable.execute_with([], &options), OutOfRange, &["the infeed", "closed"]);
        assert_eq!(outfeed.try_pop(), None);
    }
}
