//! Compiles `dialects/` and links it, with lld, into the crate.
//!
//! Each `.cpp` file is one unit. An include of `NAME.GENERATOR.inc` stands for what
//! `mlir-tblgen --gen-GENERATOR` makes of `NAME.td`. Objects are cached under a hash of all that
//! they are made from, so that every profile, and clippy, share them.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::{env, fs, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SOURCES: &str = "dialects";
const PREFIX_VARIABLE: &str = "MLIR_SYS_220_PREFIX";
const CACHE_VARIABLE: &str = "HLOOM_OBJECT_CACHE";

// Not `-O0`: the linker may pick our copy of one of MLIR's templates for MLIR itself.
const FLAGS: &[&str] =
    &["-std=c++17", "-O1", "-DNDEBUG", "-fPIC", "-fno-exceptions", "-ffunction-sections", "-w"];

/// What libraries of custom-call handlers expect the process to define.
const EXPORTS: &[&str] =
    &["XlaCustomCallStatusSetSuccess", "XlaCustomCallStatusSetFailure", "XLA_FFI_GetApi"];

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed={SOURCES}");
    for symbol in EXPORTS {
        println!("cargo::rustc-link-arg=-Wl,--undefined={symbol},--export-dynamic-symbol={symbol}");
    }
    if env::var_os("CARGO_FEATURE_COMPILER").is_some()
        && let Err(error) = build()
    {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn build() -> Result<()> {
    println!("cargo::rustc-env=HLOOM_BUILD={:016x}", identity()?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let toolchain = Toolchain::find(&out)?;

    let mut units = Vec::new();
    for entry in fs::read_dir(SOURCES)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        units.extend(name.ends_with(".cpp").then_some(name));
    }
    units.sort();

    let (queue, objects) = (Mutex::new(units), Mutex::new(Vec::new()));
    let work = || -> Result<()> {
        while let Some(unit) = { queue.lock().unwrap().pop() } {
            let object = toolchain.compile(&unit)?;
            objects.lock().unwrap().push(object);
        }
        Ok(())
    };
    let jobs = env::var("NUM_JOBS")?.parse()?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().try_for_each(|worker| worker.join().unwrap())
    })?;
    let mut objects = objects.into_inner()?;
    objects.sort();

    let archive = out.join("libhloom_dialects.a");
    if archive.exists() {
        fs::remove_file(&archive)?;
    }
    run(Command::new(toolchain.prefix.join("bin/llvm-ar")).arg("crs").arg(archive).args(objects))?;

    println!("cargo::rustc-link-search=native={}", out.display());
    println!("cargo::rustc-link-search=native={}", toolchain.prefix.join("lib").display());
    for library in ["hloom_dialects", "lldELF", "lldCommon"] {
        println!("cargo::rustc-link-lib=static:-bundle={library}");
    }
    Ok(())
}

/// A hash of the compiler's sources, by which a compile cache tells one build from another.
fn identity() -> Result<u64> {
    println!("cargo::rerun-if-changed=src");
    let mut hasher = DefaultHasher::new();
    let mut pending = vec![PathBuf::from("src"), SOURCES.into()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
            pending.extend(entries.collect::<Result<BTreeSet<_>>>()?);
        } else if path.is_file() {
            (fs::read(&path)?, path).hash(&mut hasher);
        }
    }
    Ok(hasher.finish())
}

struct Toolchain {
    prefix: PathBuf,
    compiler: PathBuf,
    /// What the compiler and LLVM say that they are.
    versions: [String; 2],
    cache: PathBuf,
}

impl Toolchain {
    fn find(out: &Path) -> Result<Self> {
        let prefix = variable(PREFIX_VARIABLE).or_else(prefix_on_path);
        let prefix = prefix.unwrap_or_else(|| "/usr/lib/llvm-22".into());
        for part in ["bin/mlir-tblgen", "include/mlir/IR/OpBase.td", "lib/liblldELF.a"] {
            if !prefix.join(part).exists() {
                return Err(format!(
                    "hloom needs LLVM 22 with MLIR and lld, but {} does not exist.\n\
                     Run scripts/setup to install them, or set {PREFIX_VARIABLE} to where they \
                     are. `--no-default-features` builds the runtime alone, without LLVM.",
                    prefix.join(part).display()
                )
                .into());
            }
        }
        let clang = Some(prefix.join("bin/clang++")).filter(|clang| clang.exists());
        let compiler = variable("CXX").or(clang).unwrap_or_else(|| "c++".into());
        let versions = [
            run(Command::new(&compiler).arg("--version"))?,
            run(Command::new(prefix.join("bin/mlir-tblgen")).arg("--version"))?,
        ];
        // `out` is TARGET/PROFILE/build/hloom-HASH/out.
        let target = out.ancestors().nth(4).unwrap_or(out);
        let cache = variable(CACHE_VARIABLE).unwrap_or_else(|| target.join("dialects"));
        fs::create_dir_all(&cache)?;
        Ok(Self { prefix, compiler, versions, cache })
    }

    /// The object that `unit` compiles to.
    fn compile(&self, unit: &str) -> Result<PathBuf> {
        let inputs = inputs(unit)?;
        let mut hasher = DefaultHasher::new();
        (&inputs, &self.versions, FLAGS).hash(&mut hasher);
        let object = self.cache.join(format!("{unit}.{:016x}.o", hasher.finish()));

        // Another build that shares the cache may be making the same object.
        let lock = fs::File::create(object.with_extension("lock"))?;
        lock.lock()?;
        if object.exists() {
            return Ok(object);
        }

        let scratch = object.with_extension("scratch");
        fs::create_dir_all(&scratch)?;
        let headers = self.prefix.join("include");
        for name in inputs.keys() {
            if let Some((definitions, generator)) = generated(name) {
                run(Command::new(self.prefix.join("bin/mlir-tblgen"))
                    .arg(format!("--gen-{generator}"))
                    .arg(Path::new(SOURCES).join(definitions))
                    .args(["-I", SOURCES, "-I"])
                    .arg(&headers)
                    .arg("-o")
                    .arg(scratch.join(name)))?;
            }
        }
        let partial = scratch.join("partial.o");
        run(Command::new(&self.compiler)
            .args(FLAGS)
            .arg("-isystem")
            .arg(headers)
            .arg("-I")
            .arg(&scratch)
            .arg("-c")
            .arg(Path::new(SOURCES).join(unit))
            .arg("-o")
            .arg(&partial))?;
        fs::rename(partial, &object)?;
        fs::remove_dir_all(scratch)?;
        Ok(object)
    }
}

/// The name and text of `unit` and of each file of ours that it includes, however indirectly.
/// A generated file has no text, and stands beside its definitions.
fn inputs(unit: &str) -> Result<BTreeMap<String, String>> {
    let mut inputs = BTreeMap::new();
    let mut pending = vec![unit.to_owned()];
    while let Some(name) = pending.pop() {
        if inputs.contains_key(&name) {
            continue;
        }
        let text = match generated(&name) {
            Some((definitions, _)) => {
                pending.push(definitions);
                String::new()
            }
            None => fs::read_to_string(Path::new(SOURCES).join(&name))
                .map_err(|error| format!("{SOURCES}/{name}: {error}"))?,
        };
        let included = text.lines().filter_map(|line| {
            line.trim_start_matches('#').strip_prefix("include \"")?.strip_suffix('"')
        });
        pending.extend(included.filter(|name| !name.contains('/')).map(String::from));
        inputs.insert(name, text);
    }
    Ok(inputs)
}

/// The definitions and the generator behind a file's name, if it is generated.
fn generated(name: &str) -> Option<(String, &str)> {
    let (stem, generator) = name.strip_suffix(".inc")?.split_once('.')?;
    Some((format!("{stem}.td"), generator))
}

/// The LLVM that the crates of bindings take when no variable names one.
fn prefix_on_path() -> Option<PathBuf> {
    let answer = run(Command::new("llvm-config").args(["--version", "--prefix"])).ok()?;
    let (version, prefix) = answer.trim_end().split_once('\n')?;
    version.starts_with("22.").then(|| prefix.into())
}

fn variable(name: &str) -> Option<PathBuf> {
    println!("cargo::rerun-if-env-changed={name}");
    env::var_os(name).map(PathBuf::from)
}

/// What `command` prints, or an error with its complaints.
fn run(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?}:\n{}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
