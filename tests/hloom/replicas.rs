//! Grids of replicas through the public API: results, failures and mismatches.

use hloom::{
    Buffer, CancelToken, Client, ClientOptions, CompileOptions, Error, ErrorKind, Executable,
    ExecuteOptions, Module, Platform, Result,
};

const SUM: &str = r#""stablehlo.all_reduce"(%x) ({
    ^bb0(%a: tensor<i32>, %b: tensor<i32>):
      %c = stablehlo.add %a, %b : tensor<i32>
      stablehlo.return %c : tensor<i32>
    }) {replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (tensor<i32>) -> tensor<i32>"#;

const FOREVER: &str = "stablehlo.while(%same = %x) : tensor<i32>
    cond {
      %again = stablehlo.compare EQ, %same, %x : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %again : tensor<i1>
    } do {
      %next = stablehlo.abs %same : tensor<i32>
      stablehlo.return %next : tensor<i32>
    }";

const FAIL: &str = "stablehlo.custom_call @fail(%x) : (tensor<i32>) -> tensor<i32>";
const ALONE: &str = "stablehlo.negate %x : tensor<i32>";

fn passing(pair: &str) -> String {
    format!(
        r#""stablehlo.collective_permute"(%x) {{source_target_pairs = dense<[{pair}]> : tensor<1x2xi64>}}
           : (tensor<i32>) -> tensor<i32>"#
    )
}

/// A program that applies the op at the position `%x` to `%x`.
fn choosing(first: &str, second: &str) -> Module {
    Module::new(format!(
        r#"func.func @main(%x: tensor<i32>) -> tensor<i32> {{
             %0 = "stablehlo.case"(%x) ({{
               %1 = {first}
               stablehlo.return %1 : tensor<i32>
             }}, {{
               %1 = {second}
               stablehlo.return %1 : tensor<i32>
             }}) : (tensor<i32>) -> tensor<i32>
             return %0 : tensor<i32>
           }}"#
    ))
}

struct Pair {
    client: Client,
    executable: Executable,
}

impl Pair {
    fn new(first: &str, second: &str) -> Self {
        let client = Client::new(ClientOptions::default().devices(2)).unwrap();
        let fail = |_: &hloom::CustomCall| Err(Error::new(ErrorKind::DataLoss, "the disk is gone"));
        client.register_custom_call("fail", Platform::default(), fail).unwrap();
        let options = CompileOptions::default().grid(2, 1);
        Self {
            executable: client.compile_with(&choosing(first, second), &options).unwrap(),
            client,
        }
    }

    fn arguments(&self, values: [i32; 2]) -> Vec<Buffer> {
        let devices = self.client.devices().iter().zip(values);
        devices.map(|(device, value)| device.upload_slice([], &[value]).unwrap()).collect()
    }

    fn run(&self, values: [i32; 2], options: &ExecuteOptions) -> Result<Vec<i32>> {
        let arguments = self.arguments(values).into_iter().map(|buffer| [buffer.donate()]);
        let outputs = self.executable.execute_grid(arguments, options)?;
        for (outputs, device) in outputs.iter().zip(self.client.devices()) {
            assert_eq!(outputs[0].device(), device);
        }
        outputs.iter().map(|outputs| Ok(outputs[0].to_vec()?[0])).collect()
    }

    fn failure(&self) -> Error {
        self.run([0, 1], &ExecuteOptions::default()).unwrap_err()
    }
}

#[test]
fn replicas_meet_in_equal_collectives_at_different_places() {
    assert_eq!(Pair::new(SUM, SUM).run([0, 7], &ExecuteOptions::default()).unwrap(), [7, 7]);
}

#[test]
fn a_failure_ends_replicas_that_wait_and_that_compute() {
    for other in [SUM, FOREVER] {
        let error = Pair::new(other, FAIL).failure();
        let message = error.to_string();
        assert!(message.contains("process 1") && message.contains("the disk is gone"), "{message}");
    }
}

#[test]
fn mismatched_collectives_are_errors() {
    for (first, second, explanation) in [
        (
            SUM,
            ALONE,
            "process 0 waits for process 1 in `all_reduce` of i32[] on channel 0; process 1 has ended",
        ),
        (SUM, &passing("[0, 1]"), "process 1 waits for process 0 in `collective_permute`"),
        (&passing("[0, 1]"), ALONE, "process 0 waits for process 1 in `collective_permute`"),
    ] {
        let pair = Pair::new(first, second);
        let error = pair.failure();
        assert!(error.message().contains(explanation), "{error}");
        assert!(pair.run([0, 0], &ExecuteOptions::default()).is_ok(), "the executable still works");
    }
}

#[test]
fn cancelling_ends_all_replicas() {
    let token = CancelToken::default();
    token.cancel();
    let outcome =
        Pair::new(SUM, FOREVER).run([0, 1], &ExecuteOptions::default().cancel_with(&token));
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn the_grid_must_fit_the_program() {
    let pair = Pair::new(SUM, SUM);
    let error = pair.client.compile(&choosing(SUM, SUM)).unwrap_err();
    assert!(error.message().contains("names replica 1, but the grid has 1"), "{error}");

    let arguments = pair.arguments([0, 0]);
    let error = pair.executable.execute_grid([[arguments[0].lend()]], &ExecuteOptions::default());
    assert!(error.unwrap_err().message().contains("given for 1 processes"));
    let error = Error::from(pair.executable.execute([arguments[0].lend()]).unwrap_err());
    assert!(error.message().contains("execute_grid"), "{error}");
}
