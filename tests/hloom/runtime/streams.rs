//! Executions that are queued.

use std::sync::{Mutex, mpsc};

use hloom::ErrorKind::{Aborted, InvalidArgument};
use hloom::{DonationOutcome, ExecuteOptions};

use super::*;

const DOUBLE: &str =
    "func.func @main(%x: tensor<2xf32> {tf.aliasing_output = 0 : i32}) -> tensor<2xf32> {
  %twice = stablehlo.add %x, %x : tensor<2xf32>
  return %twice : tensor<2xf32>
}";

/// A program that copies its argument once it is sent `Ok`, or fails with the error that it is sent.
pub fn gate(client: &Client) -> (Executable, mpsc::Sender<Result<()>>) {
    let (open, opened) = mpsc::channel::<Result<()>>();
    let opened = Mutex::new(opened);
    let handler = move |call: &CustomCall<'_>| {
        opened.lock().unwrap().recv().unwrap()?;
        call.copy(0, 0)
    };
    client.register_custom_call("gate", client.platform(), handler).unwrap();
    let program = "func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
      %same = stablehlo.custom_call @gate(%x) : (tensor<2xf32>) -> tensor<2xf32>
      return %same : tensor<2xf32>
    }";
    (compile(client, program), open)
}

#[test]
fn a_chain_of_donated_results_is_queued_at_once_and_copies_nothing() {
    for client in clients() {
        let (stream, options) = (client.device().stream().unwrap(), ExecuteOptions::default());
        let (double, (gate, open)) = (compile(&client, DOUBLE), gate(&client));
        let mut queued =
            stream.execute(&gate, [vector(&client, &[1.0, 2.0]).lend()], &options).unwrap();
        for _ in 0..3 {
            let arguments = queued.into_results().into_iter().map(Buffer::donate);
            queued = stream.execute(&double, arguments, &options).unwrap();
        }
        let (tell, told) = mpsc::channel();
        queued.event().on_ready(move |outcome| tell.send(outcome).unwrap());
        assert!(!queued.results()[0].ready().is_ready());
        open.send(Ok(())).unwrap();
        told.recv().unwrap().unwrap();
        let outputs = queued.wait().unwrap();
        assert_eq!(floats(&outputs[0]), [8.0, 16.0]);
        assert_eq!(outputs.donations()[0].outcome, DonationOutcome::Reused(0));
    }
}

#[test]
fn a_buffer_that_a_queued_execution_will_read_is_not_overwritten() {
    for client in clients() {
        let (stream, (gate, open)) = (client.device().stream().unwrap(), gate(&client));
        let argument = vector(&client, &[1.0, 2.0]);
        let queued = stream.execute(&gate, [argument.lend()], &ExecuteOptions::default()).unwrap();
        let doubled = compile(&client, DOUBLE).execute([argument.donate()]).unwrap();
        open.send(Ok(())).unwrap();
        assert_eq!(
            (floats(&queued.results()[0]), floats(&doubled[0])),
            (vec![1.0, 2.0], vec![2.0, 4.0])
        );
    }
}

#[test]
fn a_failure_reaches_what_depends_on_it_and_nothing_else() {
    for client in clients() {
        let (stream, options) = (client.device().stream().unwrap(), ExecuteOptions::default());
        let (double, (gate, open)) = (compile(&client, DOUBLE), gate(&client));
        let argument = vector(&client, &[1.0, 2.0]);
        let failing = stream.execute(&gate, [argument.lend()], &options).unwrap();
        let dependent = stream.execute(&double, [failing.results()[0].lend()], &options).unwrap();
        let independent = stream.execute(&double, [argument.lend()], &options).unwrap();
        open.send(Err(Error::new(Aborted, "shut"))).unwrap();
        assert_fails(dependent.results()[0].to_host(), Aborted, &["gate", "shut"]);
        assert_eq!(floats(&independent.results()[0]), [2.0, 4.0]);
        assert_fails(stream.execute(&double, [], &options), InvalidArgument, &["takes 1"]);
    }
}

#[test]
fn one_stream_waits_for_an_event_of_another() {
    for client in clients() {
        let [first, second] = [(); 2].map(|()| client.device().stream().unwrap());
        let (gate, open) = gate(&client);
        let queued =
            first.execute(&gate, [vector(&client, &[0.0; 2]).donate()], &ExecuteOptions::default());
        second.wait_for(&first.record());
        let after = second.record();
        assert!(!after.is_ready());
        open.send(Ok(())).unwrap();
        after.wait().unwrap();
        assert!(queued.unwrap().event().is_ready());
    }
}
