//! `hloom check`: that it catches what is wrong, and that the project's own programs pass it.

use std::process::Command;

use hloom::{CheckCase, Client, CompileOptions, ExecuteOptions, Module};

use crate::support::{Checked, text};
use crate::workspace::Workspace;

/// Why the only case in `source` fails, if it does.
fn failure(source: &str) -> Option<String> {
    let [case] = &CheckCase::split(&Module::new(source).with_name("case.mlir"))[..] else {
        panic!("expected one case");
    };
    let client = Client::cpu().unwrap();
    let outcome = case.run(&client, &CompileOptions::default(), &ExecuteOptions::default());
    outcome.err().map(|error| error.to_string())
}

/// Why `check` fails on `%a` and `%b`, if it does. In it, `T` is the type and `B` the value of `%b`.
fn compared(check: &str, ty: &str, a: &str, b: &str) -> Option<String> {
    let check = check.replace('T', ty).replace('B', &format!("dense<{b}>"));
    failure(&format!(
        "func.func @main() {{
           %a = stablehlo.constant dense<{a}> : {ty}
           %b = stablehlo.constant dense<{b}> : {ty}
           {check}
           return
         }}"
    ))
}

const EQUAL: &str = "check.expect_eq %a, %b : T";
const ALMOST_EQUAL: &str = "check.expect_almost_eq %a, %b : T";
const CLOSE: &str = "check.expect_close %a, %b, max_ulp_difference = 2 : T, T";

#[test]
fn each_check_draws_its_line() {
    let call = |name| format!("stablehlo.custom_call @check.{name}(%a, %b) : (T, T) -> ()");
    let probed = "%p = interpreter.probe %b, probe_id = \"p\" : T
                  check.expect_serialized_eq %a, probe_id = \"p\" : T";
    // Against 1.0: the last value that passes, and one that does not. 1 + 2^-23 is one ULP away.
    let checks = [
        (EQUAL, "1.0", "0x3F800001"),
        ("check.expect_eq_const %a, B : T", "1.0", "0x3F800001"),
        (probed, "1.0", "0x3F800001"),
        (ALMOST_EQUAL, "1.00009", "1.00011"),
        ("check.expect_almost_eq_const %a, B : T", "1.00009", "1.00011"),
        ("check.expect_almost_eq %a, %b, tolerance = 0.5 : T", "1.5", "1.51"),
        ("check.expect_close %a, %b : T, T", "0x3F800001", "0x3F800002"),
        (CLOSE, "0x3F800002", "0x3F800003"),
        ("check.expect_close %a, %b, min_ulp_difference = 1 : T, T", "0x3F800001", "1.0"),
        (&call("expect_eq"), "1.0", "0x3F800001"),
        (&call("expect_almost_eq"), "1.0009", "1.0011"),
        (&call("expect_close"), "0x3F800003", "0x3F800004"),
        (
            "%unused = stablehlo.custom_call @check.eq(%a, %b) : (T, T) -> tensor<i1>",
            "1.00009",
            "1.00011",
        ),
    ];
    for (check, right, wrong) in checks {
        assert_eq!(compared(check, "tensor<f32>", "1.0", right), None, "{check}");
        let message = compared(check, "tensor<f32>", "1.0", wrong).expect(check);
        assert!(message.contains("is 1.0, expected"), "{check}: {message}");
    }
}

#[test]
fn special_values_and_other_types() {
    let (nan, infinity, largest) = ("0x7FC00000", "0x7F800000", "0x7F7FFFFF");
    for (check, element, a, b, holds) in [
        (EQUAL, "f32", "-0.0", "0.0", true),
        (EQUAL, "f32", nan, nan, false),
        (ALMOST_EQUAL, "f32", nan, "0xFFC00001", true),
        (ALMOST_EQUAL, "f32", nan, "1.0", false),
        (CLOSE, "f32", infinity, largest, false),
        (CLOSE, "f32", "0x00000001", "0x80000001", true),
        (CLOSE, "f32", "0x00000002", "0x80000001", false),
        (CLOSE, "f8E5M2", "1.0", "1.5", true),
        (CLOSE, "f8E5M2", "1.0", "1.75", false),
        (ALMOST_EQUAL, "complex<f64>", "(1.0, 2.0)", "(1.0, 2.001)", false),
        (EQUAL, "ui64", "18446744073709551615", "18446744073709551614", false),
        (EQUAL, "i1", "true", "false", false),
    ] {
        let failure = compared(check, &format!("tensor<{element}>"), a, b);
        assert_eq!(failure.is_none(), holds, "{check} on {a} and {b}: {failure:?}");
    }
}

#[test]
fn a_failure_shows_the_index_the_values_and_the_distance() {
    let message =
        compared(EQUAL, "tensor<2x2xi32>", "[[1, 2], [3, 4]]", "[[1, 2], [8, 9]]").unwrap();
    assert!(message.starts_with("case.mlir:4:"), "{message}");
    assert!(
        message.ends_with("element [1,0] is 3, expected 8: off by 5 (2 of 4 elements fail)"),
        "{message}"
    );
}

#[test]
fn a_check_that_never_runs_fails() {
    let message = failure(
        "func.func @main() { return }
         func.func @forgotten(%x: tensor<i32>) {
           check.expect_eq %x, %x : tensor<i32>
           return
         }",
    );
    assert_eq!(message.unwrap(), "case.mlir:3:12: this check never ran");
}

#[test]
fn the_command_reports_each_failing_case_at_its_line() {
    let case = |op: &str, expected: i32| {
        format!(
            "func.func @main() {{
               %0 = stablehlo.{op} dense<1> : tensor<i32>
               check.expect_eq_const %0, dense<{expected}> : tensor<i32>
               return
             }}\n"
        )
    };
    let folder = tempfile::tempdir().unwrap();
    let cases = [case("constant", 1), case("constant", 2), case("nonsense", 1)];
    std::fs::write(folder.path().join("a.mlir"), cases.join("// -----\n")).unwrap();
    std::fs::write(folder.path().join("notes.txt"), "not a program").unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_hloom"));
    let output = command.current_dir(&folder).args(["check", "."]).output().unwrap();
    let printed = text(&output.stdout);
    let [wrong, refused, summary] = printed.lines().collect::<Vec<_>>()[..] else {
        panic!("{printed}")
    };
    assert!(wrong.starts_with("./a.mlir:9:") && refused.starts_with("./a.mlir:14:"), "{printed}");
    assert_eq!((summary, output.status.code()), ("1 passed, 2 failed", Some(1)));
}

#[test]
fn a_runner_is_given_each_case_as_an_artifact() {
    let workspace = Workspace::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_hloom"), workspace.path("there")).unwrap();
    let case = |expected: i32| {
        format!(
            "func.func @main() {{
               %0 = stablehlo.constant dense<3> : tensor<9xi32>
               %1 = stablehlo.multiply %0, %0 : tensor<9xi32>
               check.expect_eq_const %1, dense<{expected}> : tensor<9xi32>
               return
             }}\n"
        )
    };
    workspace.write("a.mlir", [case(9), case(8)].join("// -----\n"));
    let check = |target: &str| {
        let line = format!("check a.mlir --runner ./there --target {target}");
        text(&workspace.command(&line).output().unwrap().stdout)
    };
    let printed = check("cpu");
    assert!(printed.contains("a.mlir:11:") && printed.contains("is 9, expected 8"), "{printed}");
    assert!(printed.ends_with("1 passed, 1 failed\n"), "{printed}");
    let printed = check(if cfg!(target_arch = "x86_64") { "cpu:aarch64" } else { "cpu:x86-64-v2" });
    assert_eq!(printed.matches("compile it for another target").count(), 2, "{printed}");

    for (status, options, cause) in [
        (1, "--runner ./absent", "cannot run ./absent"),
        (1, "--runner ./there --target cpu:z80", "`z80`"),
        (2, "--target cpu:aarch64", "--runner"),
        (2, "--runner ./there --threads 2", "--threads"),
    ] {
        let error = workspace.hloom(status, &format!("check a.mlir {options}"));
        assert!(error.contains(cause), "{error}");
    }
}

fn own_programs_pass(level: &str) {
    let checked =
        Checked::run(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs").as_ref(), level);
    assert!(checked.failures.is_empty(), "{}", checked.failures.join("\n"));
    assert!(checked.passed > 0);
}

#[test]
fn own_programs_pass_unoptimised() {
    own_programs_pass("-O0");
}

#[test]
fn own_programs_pass_optimised() {
    own_programs_pass("-O1");
}
