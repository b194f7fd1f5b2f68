//! Programs print as text that parses back to the same program.

use std::fs;
use std::path::Path;

use hloom::{Client, Module};

use crate::support::{SEPARATOR, conformance, files_in, hloom_opt, joined, text};

/// What `hloom-opt` prints for the cases in `source`.
fn print(source: &str, flags: &[&str]) -> String {
    let output = hloom_opt(flags.iter().copied().chain(["--split-input-file"]), source.as_bytes());
    assert!(output.status.success(), "{}", text(&output.stderr));
    text(&output.stdout)
}

/// Checks that neither syntax loses anything of any case, and gives the number of cases.
fn round_trip(source: &str) -> usize {
    let generic = |source: &str| print(source, &["--mlir-print-op-generic"]);
    let expected = generic(source);
    for printed in [&print(source, &[]), &expected] {
        let again = generic(printed);
        let difference = expected.lines().zip(again.lines()).find(|(was, is)| was != is);
        assert_eq!(difference, None);
        assert_eq!(again.len(), expected.len());
    }
    expected.split(SEPARATOR).count()
}

#[test]
fn every_form_round_trips() {
    let files = files_in(Path::new("tests/passes/syntax"));
    assert_eq!(round_trip(&joined(&files)), files.len());
}

#[test]
fn bytecode_round_trips() {
    for file in files_in(Path::new("tests/passes/syntax")) {
        let source = fs::read_to_string(file).unwrap();
        let bytecode = hloom_opt(["--emit-bytecode"], source.as_bytes()).stdout;
        assert_eq!(text(&hloom_opt([], &bytecode).stdout), print(&source, &[]));
    }
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn valid_conformance_cases_round_trip() {
    let file = conformance("syntax/valid.mlir");
    assert_eq!(round_trip(&fs::read_to_string(file).unwrap()), 162);
}

#[test]
#[ignore = "needs the conformance files, in the folder that HLOOM_CONFORMANCE names"]
fn conformance_programs_round_trip() {
    for (suite, count) in
        [("dynamic", 266), ("math", 35), ("ops", 101), ("programs", 1539), ("quantized", 78)]
    {
        let folder = conformance(suite);
        let files = files_in(&folder);
        assert_eq!(files.len(), count, "{suite}");
        assert!(round_trip(&joined(&files)) >= count, "{suite}");
    }
}

fn refusal(source: impl AsRef<[u8]>) -> String {
    let module = Module::new(source).with_name("in");
    Client::cpu().unwrap().compile(&module).err().unwrap().to_string()
}

#[test]
fn bad_text_is_refused_at_its_place() {
    for (op, message) in [
        ("stablehlo.add %x, %y : tensor<f32>", "in:2:24: use of undeclared SSA value name"),
        ("stablehlo.plus %x : tensor<f32>", "in:2:6: custom op 'stablehlo.plus' is unknown"),
        ("stablehlo.compare LESS, %x, %x", "expected one of EQ, NE, GE, GT, LE, LT"),
        ("stablehlo.complex %x, %x : tensor<f32>", "write it in full"),
        ("stablehlo.log %x {result_accuracy = 1} : tensor<f32>", "'result_accuracy' failed"),
        ("stablehlo.abs %x {a = #stablehlo.dot<size = []>}", "expected one of the fields"),
        ("stablehlo.abs %x {a = #stablehlo.channel_handle<type = 1>}", "`handle` is missing"),
        ("stablehlo.abs %x {a = #stablehlo.conv<[b, 1, f]x[i, o]->[b, f]>}", "the label `0`"),
        ("stablehlo.convert %x : (tensor<f32>) -> tensor<2xf8E5M3FNU>", "type f8E5M3FNU is not"),
        ("stablehlo.convert %x : (tensor<f32>) -> tensor<complex<f16>>", "must be f32 or f64"),
        ("stablehlo.not %x : tensor<f32> loc(\"a name\")", "in:2:6: `stablehlo.not`"),
        ("stablehlo.not %x : tensor<f32> loc(\"f\"(\"f.py\":7:3))", "f.py:7:3: `stablehlo.not`"),
    ] {
        let found = refusal(format!("func.func @main(%x: tensor<f32>) {{\n%0 = {op}\nreturn }}"));
        assert!(found.contains(message), "{op}: {found}");
    }
}

#[test]
fn a_missing_dialect_is_named() {
    const ENDING: &str = "needs the dialect `tosa`, which hloom does not have";
    for (op, part) in [
        ("tosa.abs %x : tensor<f32>", "the op `tosa.abs`"),
        ("\"tosa.abs\"\n(%x) : (tensor<f32>) -> tensor<f32>", "the op `tosa.abs`"),
        ("stablehlo.abs %x {a = #tosa.size<1>} : tensor<f32>", "this attribute"),
        ("stablehlo.create_token : !tosa.token", "this type"),
    ] {
        let found = refusal(format!("func.func @main(%x: tensor<f32>) {{\n%0 = {op}\nreturn }}"));
        assert!(
            found.starts_with("in:") && found.ends_with(&format!("{part} {ENDING}")),
            "{found}"
        );
    }
    let flags = ["--allow-unregistered-dialect", "--emit-bytecode"];
    let found = refusal(hloom_opt(flags, b"\"tosa.abs\"() : () -> ()").stdout);
    assert!(found.ends_with(ENDING), "{found}");
}

#[test]
fn what_is_not_a_program_is_refused() {
    assert!(refusal(b"\x93NUMPY\x01\x00").starts_with("in:1:8: found a NUL byte"));
    assert!(refusal(b"ML\xefR\x0dStableHLO_v1.13.7\0").contains("portable artifact"));
    assert!(refusal(b"ML\xefR\x0d").contains("null-terminated"));
    assert!(refusal("module {".repeat(100_000)).contains("nested more than"));
    assert!(refusal("module {".repeat(200) + &"}".repeat(200)).contains("no function"));
}
