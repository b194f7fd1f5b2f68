//! Artifacts: compiled programs in files.

use hloom::{Artifact, Client, CompileOptions, ErrorKind, HostArray, Module};

use super::{SUM, mutate, sample, with_large_constant};
use crate::random::Dice;
use crate::workspace::{Workspace, finish};

fn compiled(target: &str) -> Artifact {
    let module = Module::read(sample("saved.mlir")).unwrap();
    module.compile_for(target, &CompileOptions::default()).unwrap()
}

fn load(client: &Client, artifact: Artifact) -> hloom::Result<hloom::Executable> {
    // SAFETY: hloom has compiled each of these artifacts.
    unsafe { client.load(artifact) }
}

/// Checks an artifact of `saved.mlir`.
fn runs_right(client: &Client, artifact: Artifact) {
    let scale = |call: &hloom::CustomCall| {
        let (x, by) = (call.operand::<f32>(0)?, call.attributes().scalar::<f32>("by")?);
        assert_eq!(call.attributes().string("label")?, "a");
        assert_eq!(call.attributes().slice::<i64>("axes")?, [0]);
        call.result::<f32>(0)?.iter_mut().zip(x.iter()).for_each(|(y, x)| *y = x * by);
        Ok(())
    };
    client.register_custom_call("scale", client.platform(), scale).unwrap();
    let executable = load(client, artifact).unwrap();
    assert_eq!(executable.aliasing().aliases.len(), 1);
    let arguments = [HostArray::vector(&[1f32, 0.5, 0.5, 2.5]), HostArray::scalar(2i32)];
    let expected = [
        HostArray::vector(&[4f32, 2.0, 2.0, 10.0]),
        HostArray::scalar(18f32 * 256.0 * 256.0),
        HostArray::new([2, 2], &[2f32, 0.0, 1.0, 3.0]).unwrap(),
        HostArray::vector(&[12f32, 6.0, 6.0, 30.0]),
    ];
    assert_eq!(executable.run(&arguments).unwrap(), expected);
}

#[test]
fn compiling_twice_gives_the_same_bytes_which_run_from_a_file() {
    let (workspace, artifact) = (Workspace::new(), compiled("cpu"));
    artifact.write(workspace.path("saved.hloom")).unwrap();
    assert!(workspace.read("saved.hloom") == compiled("cpu").to_bytes().unwrap());
    let read = Artifact::read(workspace.path("saved.hloom")).unwrap();
    assert!(read.to_bytes().unwrap() == workspace.read("saved.hloom"));
    // The mapping outlives the file's name.
    std::fs::remove_file(workspace.path("saved.hloom")).unwrap();
    runs_right(&Client::cpu().unwrap(), read);
}

/// `saved-1.hloom` is `saved.mlir` for `cpu:x86-64-v2`, as the first release wrote it. It is never
/// made anew: if this fails, users' artifacts have stopped working.
#[cfg(target_arch = "x86_64")]
#[test]
fn an_artifact_of_version_1_still_runs() {
    runs_right(&Client::cpu().unwrap(), Artifact::read(sample("saved-1.hloom")).unwrap());
}

#[test]
fn damage_and_newer_versions_are_refused_with_the_cause() {
    let whole = compiled("cpu").to_bytes().unwrap();
    let refusal = |bytes: &[u8]| Artifact::from_bytes(bytes).unwrap_err().to_string();
    assert!((8..whole.len()).step_by(97).all(|end| refusal(&whole[..end]).contains("cut short")));
    assert!(refusal(&[&whole[..], b"\n"].concat()).contains("too long"));
    assert!(refusal(&[&whole[..8], &[2], &whole[9..]].concat()).contains("of format 2"));
    assert!(refusal(b"func.func @main()").contains("not an artifact"));
    let mut dice = Dice::new(1);
    let mutants = (0..3000).map(|_| mutate(&whole, &mut dice));
    assert!(mutants.filter(|mutant| *mutant != whole).all(|it| Artifact::from_bytes(&it).is_err()));
}

#[test]
fn large_constants_are_checked_before_their_first_use() {
    let client = Client::cpu().unwrap();
    let compiled = client.compile(&with_large_constant()).unwrap();
    let mut bytes = compiled.artifact().unwrap().to_bytes().unwrap();
    let run = |bytes: &[u8]| load(&client, Artifact::from_bytes(bytes).unwrap()).unwrap().run(&[]);
    assert_eq!(run(&bytes).unwrap()[0].as_bytes()[..3], [1, 2, 1]);
    *bytes.last_mut().unwrap() ^= 1;
    assert_eq!(run(&bytes).unwrap_err().kind(), ErrorKind::DataLoss);
}

#[cfg(target_arch = "x86_64")]
#[test]
fn code_for_another_machine_is_refused() {
    let client = Client::cpu().unwrap();
    let error = load(&client, compiled("cpu:aarch64")).unwrap_err();
    assert!(error.message().contains("compiled for aarch64, but this machine is x86_64"));
    match load(&client, compiled("cpu:x86-64-v4")) {
        Ok(_) => assert!(is_x86_feature_detected!("avx512vl")),
        Err(error) => assert!(error.message().contains("needs avx512f, "), "{error}"),
    }
}

#[test]
fn the_command_line_saves_and_runs_artifacts() {
    let workspace = Workspace::new();
    workspace.hloom(0, "compile add.mlir -o add.hloom");
    assert_eq!(workspace.hloom(0, "run add.hloom --inputs in.npz"), SUM);
    let piped = std::fs::File::open(workspace.path("add.hloom")).unwrap();
    assert_eq!(finish(0, workspace.command("run - --inputs in.npz").stdin(piped)), SUM);
    assert!(workspace.hloom(0, "bench add.hloom --json").contains("run_ms"));

    workspace.write("cut.hloom", &workspace.read("add.hloom")[..500]);
    for (line, cause) in [
        ("run cut.hloom", "cut.hloom: the artifact is damaged: it is cut short"),
        ("run add.hloom --entry other", "add.hloom is compiled already"),
        ("run add.hloom --device gpu-emu", "compiled for cpu"),
        ("bench add.hloom --profile", "a profile needs a program"),
    ] {
        let error = workspace.hloom(1, line);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_program_of_unknown_shapes_is_saved_only_for_given_inputs() {
    let workspace = Workspace::new();
    workspace.write("open.mlir", crate::runtime::ADD.replace("<2xf32>", "<?xf32>"));
    assert!(workspace.hloom(0, "inspect open.mlir").contains("arg0: f32[?]"));
    let error = workspace.hloom(1, "compile open.mlir -o open.hloom");
    assert!(error.contains("arguments") && !workspace.path("open.hloom").exists(), "{error}");

    workspace.hloom(0, "compile open.mlir -o open.hloom --inputs [0,0] [0,0]");
    assert_eq!(workspace.hloom(0, "run open.hloom --inputs in.npz"), SUM);
    assert!(workspace.hloom(1, "run open.hloom --inputs [0] [0]").contains("expected f32[2]"));
}
