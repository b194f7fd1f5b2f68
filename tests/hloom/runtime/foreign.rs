//! Handlers in C and C++, compiled from `tests/handlers` and loaded as a user's would be.

use std::ffi::c_void;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use hloom::ErrorKind::{Internal, InvalidArgument, NotFound, OutOfRange, Unimplemented};
use hloom::{CompileOptions, ExecuteOptions, ForeignHandler, HostArray};

use super::*;
use crate::support::shared_library;

const VECTOR: &str = "tensor<2xf32>";

/// Compiles a file of `tests/handlers` into a shared library in `directory`.
pub fn build(directory: &Path, compiler: &str, source: &str, flags: &[&str]) -> PathBuf {
    let library = directory.join("handlers.so");
    shared_library(&library, compiler, &format!("handlers/{source}"), flags);
    library
}

fn client_with(compiler: &str, source: &str, flags: &[&str]) -> Client {
    let (client, directory) =
        (Client::new(ClientOptions::default().threads(2)).unwrap(), tempfile::tempdir().unwrap());
    // SAFETY: each test calls these handlers with the conventions and shapes that they expect.
    unsafe { client.load_handlers(build(directory.path(), compiler, source, flags)) }.unwrap();
    client
}

/// A program that hands its two vectors to `target`.
pub fn program(target: &str, attributes: &str, result: &str) -> String {
    format!(
        "func.func @main(%a: {VECTOR}, %b: {VECTOR}) -> {result} {{
          %result = stablehlo.custom_call @{target}(%a, %b) {{{attributes}}} : ({VECTOR}, {VECTOR}) -> {result}
          return %result : {result}
        }}"
    )
}

/// The elements of all results for `[5, 7]` and `[1, 2]`.
fn run(executable: &Executable) -> Result<Vec<f32>> {
    let results =
        executable.run(&[[5f32, 7.0], [1.0, 2.0]].map(|values| HostArray::vector(&values)))?;
    Ok(results.iter().flat_map(|result| result.as_slice().unwrap()).copied().collect())
}

fn call(client: &Client, target: &str, attributes: &str) -> Result<Vec<f32>> {
    run(&compile(client, &program(target, attributes, VECTOR)))
}

#[test]
fn the_older_conventions_get_their_buffers_and_opaque_bytes() {
    let client = client_with("cc", "legacy.c", &[]);
    assert_eq!(call(&client, "subtract", "").unwrap(), [4.0, 5.0]);
    let swap = program("swap", "", &format!("tuple<{VECTOR}, {VECTOR}>"));
    assert_eq!(run(&compile(&client, &swap)).unwrap(), [1.0, 2.0, 5.0, 7.0]);
    let single = program("subtract_into_tuple", "", &format!("tuple<{VECTOR}>"));
    assert_eq!(run(&compile(&client, &single)).unwrap(), [4.0, 5.0]);
    let opaque = r#"api_version = 3 : i32, backend_config = "abc\00def""#;
    assert_eq!(call(&client, "describe_opaque", opaque).unwrap(), [7.0, 1.0]);
}

#[test]
fn only_a_status_of_failure_stops_the_program() {
    let client = client_with("cc", "legacy.c", &[]);
    let error = call(&client, "fail", "api_version = 2 : i32").unwrap_err();
    assert_eq!((error.kind(), error.message()), (Internal, "custom call `fail`: Failed"));
    for target in ["succeed", "set_nothing"] {
        assert_eq!(call(&client, target, "api_version = 2 : i32").unwrap(), [4.0, 5.0]);
    }
}

#[test]
fn only_a_librarys_own_functions_are_handlers() {
    assert_fails(call(&client_with("cc", "legacy.c", &[]), "getpid", ""), NotFound, &["`getpid`"]);
}

#[test]
fn a_function_is_registered_by_its_address() {
    unsafe extern "C" fn second(out: *mut [f32; 2], inputs: *const *const [f32; 2]) {
        // SAFETY: the program passes two vectors and wants one.
        unsafe { *out = **inputs.add(1) };
    }
    let client = Client::cpu().unwrap();
    // SAFETY: it has the original convention, which is the default.
    let handler = unsafe { ForeignHandler::new(NonNull::new(second as *mut c_void).unwrap()) };
    client.register_foreign("second", Platform::Cpu, handler).unwrap();
    assert_eq!(call(&client, "second", "").unwrap(), [1.0, 2.0]);
}

#[test]
fn a_typed_handler_gets_its_frame_and_its_error_keeps_its_kind() {
    let client = client_with("cc", "typed_frame.c", &[]);
    let add_scaled =
        |scale| call(&client, "add_scaled", &format!("mhlo.backend_config = {{scale = {scale}}}"));
    assert_eq!(add_scaled("10.0 : f32").unwrap(), [15.0, 27.0]);
    assert_fails(add_scaled("10 : i32"), OutOfRange, &["`add_scaled`", "unexpected frame"]);
}

#[test]
fn a_newer_handler_runs_unless_it_uses_what_is_new() {
    let client = client_with("cc", "typed_frame.c", &[]);
    let call = |target| call(&client, target, "mhlo.backend_config = {scale = 10.0 : f32}");
    assert_eq!(call("newer_minor").unwrap(), [15.0, 27.0]);
    assert_fails(call("newer_function"), Unimplemented, &["`newer_function`", "came after 0.6"]);
    assert_fails(call("newer_major"), Unimplemented, &["`newer_major`", "version 1.0"]);
}

#[test]
fn handlers_of_older_versions_keep_their_states() {
    let directory = tempfile::tempdir().unwrap();
    // SAFETY: it has no initialisers, and stays loaded.
    let library =
        unsafe { libloading::Library::new(build(directory.path(), "cc", "typed_frame.c", &[])) };
    let library = Box::leak(Box::new(library.unwrap()));
    let call = |target: &str| {
        // SAFETY: each is a typed handler that takes any stage.
        let handler = unsafe {
            let function =
                NonNull::new(*library.get::<*mut c_void>(target.as_bytes()).unwrap()).unwrap();
            ForeignHandler::new(function).with_stages(Some(function), None, None)
        };
        let client = Client::cpu().unwrap();
        client.register_foreign(target, Platform::Cpu, handler).unwrap();
        run(&client.compile(&Module::new(program(target, "mhlo.backend_config = {}", VECTOR)))?)
    };
    let results =
        ["state_of_0_1", "state_of_0_2", "state_of_0_1"].map(|target| call(target).unwrap());
    assert_eq!(results, [[10.0, 0.0], [200.0, 10.0], [10.0, 210.0]]);
    assert_fails(call("other_type_id"), InvalidArgument, &["cannot also have 12345"]);
}

/// The bytes are those that XLA gives the same handler on the CPU.
#[test]
fn elements_narrower_than_a_byte_are_packed() {
    let aliased = "output_operand_aliases = [#stablehlo.output_operand_alias<
        output_tuple_indices = [0], operand_index = 0, operand_tuple_indices = []>],";
    let program = |ty: &str, values: &str, aliases: &str| {
        let wide = format!("{}xi32>", ty.rsplit_once('x').unwrap().0);
        format!(
            "func.func @main() -> ({wide}, tensor<2xui8>) {{
              %narrow = stablehlo.constant dense<{values}> : {ty}
              %bytes = stablehlo.constant dense<[0xE1, 0x03]> : tensor<2xui8>
              %swapped:2 = stablehlo.custom_call @swap_bytes(%narrow, %bytes)
                {{{aliases} mhlo.backend_config = {{}}}} : ({ty}, tensor<2xui8>) -> ({ty}, tensor<2xui8>)
              %wide = stablehlo.convert %swapped#0 : ({ty}) -> {wide}
              return %wide, %swapped#1 : {wide}, tensor<2xui8>
            }}"
        )
    };
    let client = client_with("cc", "typed_frame.c", &[]);
    for (ty, values, packed, unpacked) in [
        ("tensor<3x1xi4>", "[[1], [-1], [-2]]", [0xF1_u8, 0x0E], &[1, -2, 3][..]),
        ("tensor<2x3xui2>", "[[1, 0, 3], [2, 1, 1]]", [0xB1, 0x05], &[1, 0, 2, 3, 3, 0]),
        ("tensor<3xf4E2M1FN>", "[1.0, 0.0, -1.0]", [0x02, 0x0A], &[0, -4, 1]),
    ] {
        for aliases in ["", aliased] {
            let results = compile(&client, &program(ty, values, aliases)).run(&[]).unwrap();
            assert_eq!(results[0].as_slice::<i32>().unwrap(), unpacked, "{ty}");
            assert_eq!(results[1].as_slice::<u8>().unwrap(), packed, "{ty}");
        }
    }

    let directory = tempfile::tempdir().unwrap();
    for gpu in gpu_clients() {
        // SAFETY: the handler is refused before it sees any data.
        unsafe { gpu.load_handlers(build(directory.path(), "cc", "typed_frame.c", &[])) }.unwrap();
        let outcome = compile(&gpu, &program("tensor<3xi4>", "1", "")).run(&[]);
        assert_fails(outcome, Unimplemented, &["`swap_bytes`", "elements of 4 bits"]);
    }
}

#[test]
#[ignore = "needs jaxlib's headers, in the directory that HLOOM_JAXLIB_INCLUDE names"]
fn handlers_compiled_against_jaxlibs_headers_run_unchanged() {
    let include = std::env::var("HLOOM_JAXLIB_INCLUDE").unwrap();
    let (client, directory) =
        (Client::new(ClientOptions::default().threads(2)).unwrap(), tempfile::tempdir().unwrap());
    let library = build(directory.path(), "c++", "typed.cc", &["-std=c++17", "-I", &include]);
    // SAFETY: these handlers check their own frames, and a GPU is given only `report`.
    let load = |client: &Client| unsafe { client.load_handlers(&library) }.unwrap();
    load(&client);

    for gpu in gpu_clients().inspect(load) {
        let data = vector(&gpu, &[1.0, 2.0]);
        let (stream, address) = (gpu.device().raw_stream().unwrap(), data.address().unwrap());
        let report = compile(&gpu, &program("report", "mhlo.backend_config = {}", VECTOR));
        let expected = format!("stream {}, data {}", stream.addr(), address.addr());
        assert_fails(report.execute([data.lend(), data.lend()]), Internal, &[&expected]);
    }

    let attributes = r#"{scale = 2.0 : f32, offsets = array<i64: 10, 20>, name = "abc", inner = {bias = 100 : i32}}"#;
    for spelling in ["api_version = 4 : i32, backend_config", "mhlo.backend_config"] {
        assert_eq!(
            call(&client, "affine", &format!("{spelling} = {attributes}")).unwrap(),
            [123.0, 137.0]
        );
    }
    let typed = "mhlo.backend_config = {}";
    assert_fails(call(&client, "affine", typed), InvalidArgument, &["`affine`", "attributes"]);
    assert_fails(call(&client, "refuse", typed), OutOfRange, &["not today"]);

    let [is_right, minor_version] = call(&client, "check_table", typed).unwrap()[..] else {
        unreachable!("the result has two elements")
    };
    assert_eq!(is_right, 1.0);
    if minor_version >= 6.0 {
        let (module, data) =
            (Module::new(program("locate", typed, VECTOR)), vector(&client, &[0.0; 2]));
        let grid = client.compile_with(&module, &CompileOptions::default().grid(2, 3)).unwrap();
        let arguments = (0..6).map(|_| [data.lend(), data.lend()]);
        let last = &grid.execute_grid(arguments, &ExecuteOptions::default()).unwrap()[5][0];
        assert_eq!(last.to_host().unwrap(), HostArray::vector(&[2312f32, 0.0]));
    }

    let later = compile(&client, &program("subtract_later", typed, VECTOR));
    assert_eq!(run(&later).unwrap(), [4.0, 5.0]);
    let same = vector(&client, &[1.0, 2.0]);
    assert_fails(later.execute([same.lend(), same.lend()]), InvalidArgument, &["equal"]);

    for _ in 0..2 {
        let counting = compile(
            &client,
            &program("count_runs", "mhlo.backend_config = {start = 40 : i32}", VECTOR),
        );
        assert_eq!([run(&counting).unwrap(), run(&counting).unwrap()], [[41.0, 1.0], [42.0, 1.0]]);
    }
}
