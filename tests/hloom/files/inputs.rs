//! Programs and arrays as people have them.

use hloom::{Client, ElementType, HostArray, Module, arrays};

use super::{SUM, mutate};
use crate::random::Dice;
use crate::runtime::ADD;
use crate::workspace::Workspace;

/// A file with the two arguments of `add.mlir` under these names.
fn safetensors([a, b]: [&str; 2], padding: usize) -> Vec<u8> {
    let entry = |name, start: usize| {
        format!(r#""{name}":{{"dtype":"F32","shape":[2],"data_offsets":[{start},{}]}}"#, start + 8)
    };
    let header = format!(r#"{{"__metadata__":{{"format":"pt"}},{},{}}}"#, entry(b, 8), entry(a, 0));
    let width = header.len().next_multiple_of(8) + padding;
    let data = [5f32, 7.0, 1.0, 2.5].map(f32::to_le_bytes).concat();
    [&width.to_le_bytes()[..], format!("{header:width$}").as_bytes(), &data].concat()
}

#[test]
fn each_form_of_arrays_gives_the_same_result() {
    let workspace = Workspace::new();
    workspace.write("in.safetensors", safetensors(["arg0", "arg1"], 0));
    workspace.write("odd.safetensors", safetensors(["h.0.weight", "bias:0"], 1));
    let (doubles, whole) = (HostArray::vector(&[1f64, 2.5]), HostArray::vector(&[5i64, 7]));
    workspace.save("wide.npz", &[("arr_1", &doubles), ("arr_0", &whole)]);
    for inputs in [
        "in.safetensors",
        "odd.safetensors:h.0.weight odd.safetensors:bias:0",
        "wide.npz --convert",
        "in.npz:arg0 [1,2.5]",
        "[5.,7e0] b.npy",
    ] {
        assert_eq!(workspace.hloom(0, &format!("run add.mlir --inputs {inputs}")), SUM, "{inputs}");
    }
}

#[test]
fn a_literal_takes_the_type_of_its_parameter_or_is_refused() {
    let workspace = Workspace::new();
    let run = |status, ty: &str, literal: &str| {
        let ty = format!("tensor<{ty}>");
        workspace
            .write("id.mlir", format!("func.func @f(%x: {ty}) -> {ty} {{ return %x : {ty} }}"));
        workspace.hloom(status, &format!("run id.mlir --inputs {literal}"))
    };
    for (ty, literal, printed) in [
        ("f32", "-25e-1", "-2.5"),
        ("f32", "-inf", "-inf"),
        ("2xi1", "[True,false]", "[ true false]"),
        ("ui64", "18446744073709551615", "18446744073709551615"),
        ("2x1xi4", "[[-8],[7]]", "[[-8]\n [ 7]]"),
        ("complex<f32>", "1-2j", "1.-2.j"),
    ] {
        let output = run(0, ty, literal);
        assert!(output.contains(printed), "{output}");
    }
    for (ty, literal, cause) in [
        ("i32", "1.5", "arg0: i32 cannot hold 1.5"),
        ("ui8", "-1", "ui8 cannot hold -1"),
        ("f16", "1e9", "f16 cannot hold 1000000000.0"),
        ("f8E4M3FN", "inf", "cannot hold inf"),
        ("2xf32", "1", "expected f32[2], but 1 has a scalar"),
        ("2xf32", "1,2", "such as [1, 2.5]"),
        ("2x2xf32", "[[1,2],[3]]", "lists of equal length"),
        ("2xf32", "in.npz:x", "in.npz has no array named x, but has arg1, arg0"),
    ] {
        let error = run(1, ty, literal);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn each_form_of_a_program_gives_the_same_result() {
    let workspace = Workspace::new();
    let resource = r#"
        func.func @main(%a: tensor<2xf32> loc("a"), %b: tensor<2xf32>) -> tensor<2xf32> {
          %c = stablehlo.constant dense_resource<blob> : tensor<2xf32> loc("f.py":1:2)
          %sum = stablehlo.add %a, %c : tensor<2xf32> loc(#sum)
          return %sum : tensor<2xf32>
        }
        #sum = loc("sum"("f.py":2:2))
        {-# dialect_resources: {builtin: {blob: "0x040000000000803F00002040"}} #-}"#;
    for (source, flags) in [
        (format!("\u{feff}{}", ADD.replace('\n', "\r\n")), ""),
        (resource.into(), ""),
        (
            ADD.replace("@main", "@sum") + &ADD.replace("stablehlo.add", "stablehlo.divide"),
            " --entry sum",
        ),
    ] {
        workspace.write("form.mlir", &source);
        assert_eq!(workspace.hloom(0, &format!("run form.mlir --inputs in.npz{flags}")), SUM);
    }
}

#[test]
fn safetensors_stay_in_their_file_even_when_donated() {
    let (workspace, file) = (Workspace::new(), safetensors(["a", "b"], 0));
    workspace.write("weights", &file);
    let client = Client::cpu().unwrap();
    let upload = |array: arrays::StoredArray| array.upload(client.device(), ElementType::F32);
    let stored = arrays::read(workspace.path("weights")).unwrap();
    let buffers: Vec<_> = stored.into_iter().map(|array| upload(array).unwrap()).collect();

    let address = buffers[0].address().unwrap().addr();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let line =
        maps.lines().find(|line| line.ends_with(workspace.path("weights").to_str().unwrap()));
    let start = usize::from_str_radix(line.unwrap().split('-').next().unwrap(), 16).unwrap();
    assert_eq!(address - start, file.len() - 16);

    let donating = ADD.replacen("f32>,", "f32> {tf.aliasing_output = 0 : i32},", 1);
    let executable = client.compile(&Module::new(donating)).unwrap();
    let outputs = executable.execute(buffers.into_iter().map(hloom::Buffer::donate)).unwrap();
    assert_eq!(outputs[0].to_vec::<f32>().unwrap(), [6.0, 9.5]);
    assert_eq!(workspace.read("weights"), file);
}

#[test]
fn damaged_files_of_arrays_are_read_or_refused() {
    let (workspace, mut dice) = (Workspace::new(), Dice::new(3));
    let originals = [safetensors(["a", "b"], 0), workspace.read("in.npz"), workspace.read("a.npy")];
    for original in originals {
        let is_read = |bytes: &[u8]| {
            workspace.write("mutant", bytes);
            let typed = |array: arrays::StoredArray| array.into_array(ElementType::F32).is_ok();
            arrays::read(workspace.path("mutant")).is_ok_and(|all| all.into_iter().all(typed))
        };
        assert!(is_read(&original) && !(0..original.len()).any(|end| is_read(&original[..end])));
        let refused = (0..1000).filter(|_| !is_read(&mutate(&original, &mut dice))).count();
        assert!(refused > 200, "only {refused} were refused");
    }
}
