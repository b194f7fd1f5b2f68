//! The compile cache. A hit shows as the result of another program, put in the entry's place.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use hloom::{Client, ClientOptions, CompileOptions, DiskCache, HostArray, Module};

use super::SUM;
use crate::runtime::ADD;
use crate::support::text;
use crate::workspace::{Workspace, finish};

const RUN: &str = "run add.mlir --inputs in.npz";

fn entries(workspace: &Workspace) -> Vec<PathBuf> {
    let paths = fs::read_dir(workspace.path("cache")).unwrap().map(|file| file.unwrap().path());
    paths.filter(|path| path.file_name().unwrap().len() > 64).collect()
}

fn client(workspace: &Workspace, limit: u64) -> Client {
    let cache = DiskCache::open(workspace.path("cache"), limit).unwrap();
    Client::new(ClientOptions::default().disk_cache(cache)).unwrap()
}

#[test]
fn an_entry_serves_only_the_same_program_options_and_target() {
    let workspace = Workspace::new();
    assert_eq!(workspace.hloom(0, RUN), SUM);
    let [entry] = &entries(&workspace)[..] else { panic!("one program has one entry") };
    workspace.write("times.mlir", ADD.replace("stablehlo.add", "stablehlo.multiply"));
    workspace.hloom(0, &format!("compile times.mlir -o {}", entry.display()));
    assert!(workspace.hloom(0, RUN).contains("17.5"));

    for flags in ["--no-cache", "--dump ir", "-O0", "--device gpu-emu"] {
        assert_eq!(workspace.hloom(0, &format!("{RUN} {flags}")), SUM, "{flags}");
    }
    assert_eq!(finish(0, workspace.command(RUN).env("HLOOM_CACHE_LIMIT", "0")), SUM);
    let level = if cfg!(target_arch = "x86_64") { "x86-64-v2" } else { "aarch64" };
    assert_eq!(finish(0, workspace.command(RUN).env("HLOOM_CPU", level)), SUM);
    workspace.write("add.mlir", ADD.replace("%a, %b", "%b, %a"));
    assert_eq!(workspace.hloom(0, RUN), SUM);
    workspace.hloom(0, "bench times.mlir");
    assert_eq!(entries(&workspace).len(), 5);
}

/// The same code, in a program that is another to the cache.
fn named(name: &str) -> String {
    format!("module @{name} {{ {ADD} }}")
}

#[test]
fn a_program_that_has_moved_keeps_its_entry_and_its_own_lines() {
    let workspace = Workspace::new();
    let failing = ADD.replace(
        "stablehlo.add %a, %b : ",
        "stablehlo.custom_call @absent(%a) : (tensor<2xf32>) -> ",
    );
    for (file, comments, line) in [("add.mlir", "", 2), ("moved.mlir", "// One.\n// Two.\n", 4)] {
        workspace.write(file, format!("{comments}{failing}"));
        let error = workspace.hloom(1, &RUN.replace("add.mlir", file));
        assert!(error.contains(&format!("{file}:{line}:")), "{error}");
        assert_eq!(entries(&workspace).len(), 1);
    }
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_mended() {
    let (workspace, module) = (Workspace::new(), super::with_large_constant());
    let run = || client(&workspace, u64::MAX).compile(&module).unwrap().run(&[]).unwrap();
    let (expected, entry) = (run(), &entries(&workspace)[0]);
    let whole = fs::read(entry).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for damaged in [Vec::new(), flipped(200), flipped(whole.len() - 1)] {
        fs::write(entry, damaged).unwrap();
        assert!(run() == expected && fs::read(entry).unwrap() == whole);
    }
}

#[test]
fn each_specialisation_has_its_entry() {
    let (workspace, source) = (Workspace::new(), ADD.replace("<2xf32>", "<?xf32>"));
    for (count, expected) in [(1, 1), (3, 2), (1, 2)] {
        let executable = client(&workspace, u64::MAX).compile(&Module::new(&source)).unwrap();
        let x = HostArray::vector(&vec![2f32; count]);
        let sums = executable.run(&[x.clone(), x]).unwrap();
        assert_eq!(sums, [HostArray::vector(&vec![4f32; count])]);
        assert_eq!(entries(&workspace).len(), expected);
    }
}

#[test]
fn the_entry_that_was_used_longest_ago_makes_room() {
    let workspace = Workspace::new();
    let compile = |name, limit| {
        let (module, options) = (Module::new(named(name)), CompileOptions::default());
        let before = entries(&workspace);
        client(&workspace, limit).compile_with(&module, &options.optimize(false)).unwrap();
        entries(&workspace).into_iter().find(|entry| !before.contains(entry))
    };
    client(&workspace, 0);
    workspace.write("cache/model.hloom", "not an entry");
    assert_eq!(compile("a", 100), None);
    let [a, b] = ["a", "b"].map(|name| compile(name, u64::MAX).unwrap());
    for (entry, hours) in [(&a, 2), (&b, 1)] {
        let then = SystemTime::now() - Duration::from_secs(hours * 3600);
        File::open(entry).unwrap().set_modified(then).unwrap();
    }
    let limit = a.metadata().unwrap().len() * 5 / 2;
    assert_eq!(compile("a", limit), None);
    assert!(compile("c", limit).is_some() && a.exists() && !b.exists());
    assert_eq!(workspace.read("cache/model.hloom"), b"not an entry");
}

#[test]
fn processes_share_a_cache_within_its_limit() {
    let workspace = Workspace::new();
    workspace.hloom(0, RUN);
    let limit = entries(&workspace)[0].metadata().unwrap().len() * 5 / 2;
    (0..4).for_each(|number| {
        workspace.write(&format!("{number}.mlir"), named(&format!("m{number}")))
    });
    let start = |number| {
        let name = format!("{}.mlir", number % 4);
        let mut command = workspace.command(&RUN.replace("add.mlir", &name));
        command.env("HLOOM_CACHE_LIMIT", limit.to_string()).stdout(Stdio::piped()).spawn().unwrap()
    };
    for child in Vec::from_iter((0..8).map(start)) {
        assert_eq!(text(&child.wait_with_output().unwrap().stdout), SUM);
    }
    let sizes = entries(&workspace).into_iter().map(|entry| entry.metadata().unwrap().len());
    assert!((1..=limit).contains(&sizes.sum()));
}

#[test]
fn a_folder_that_others_can_write_to_is_not_used() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.path("cache")).unwrap();
    fs::set_permissions(workspace.path("cache"), Permissions::from_mode(0o777)).unwrap();
    let output = workspace.command(RUN).output().unwrap();
    assert_eq!(text(&output.stdout), SUM);
    assert!(
        text(&output.stderr).contains("other users can write") && entries(&workspace).is_empty()
    );
}
