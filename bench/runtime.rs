//! What the runtime adds to a program's own work: `cargo bench --bench runtime`.

use std::time::{Duration, Instant};

use hloom::eager::*;
use hloom::{
    Artifact, Client, ClientOptions, CompileOptions, DiskCache, ElementType, HostArray, Module,
    Platform, Result, Shape,
};

const SCALAR: &str = "
func.func @main(%a: tensor<f32>, %b: tensor<f32>) -> tensor<f32> {
  %sum = stablehlo.add %a, %b : tensor<f32>
  return %sum : tensor<f32>
}";

/// Reshapes its first argument to the dimensions in the second, which is a host input.
const RESHAPE: &str = "
func.func @main(%x: tensor<?xf32>, %dims: tensor<2xi32>) -> tensor<?x?xf32> {
  %y = stablehlo.dynamic_reshape %x, %dims : (tensor<?xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}";

const CUSTOM_CALL: &str = "
func.func @main() {
  stablehlo.custom_call @work() {has_side_effect = true} : () -> ()
  return
}";

/// Each trip adds 1 to one row, of 4 KB.
const ROW_UPDATES: &str = "
func.func @main(%start: !table {tf.aliasing_output = 0 : i32}, %trips: tensor<i32>) -> !table {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %end:2 = stablehlo.while(%trip = %zero, %table = %start) : tensor<i32>, !table
  cond {
    %again = stablehlo.compare LT, %trip, %trips : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %again : tensor<i1>
  } do {
    %one = stablehlo.constant dense<1> : tensor<i32>
    %ones = stablehlo.constant dense<1.0> : tensor<1x1024xf32>
    %old = stablehlo.dynamic_slice %table, %trip, %zero, sizes = [1, 1024]
      : (!table, tensor<i32>, tensor<i32>) -> tensor<1x1024xf32>
    %new = stablehlo.add %old, %ones : tensor<1x1024xf32>
    %updated = stablehlo.dynamic_update_slice %table, %new, %trip, %zero
      : (!table, tensor<1x1024xf32>, tensor<i32>, tensor<i32>) -> !table
    %next = stablehlo.add %trip, %one : tensor<i32>
    stablehlo.return %next, %updated : tensor<i32>, !table
  }
  return %end#1 : !table
}";

fn main() -> Result<()> {
    let client = Client::cpu()?;
    scalar_call(&client)?;
    specialised_call(&client)?;
    eager_ops()?;
    fork_and_join()?;
    saved_programs()?;
    [1, 64].into_iter().try_for_each(|megabytes| row_updates(&client, megabytes))
}

/// Prints the median time of `call`, which is timed in batches so that the clock does not count.
fn report(name: &str, mut call: impl FnMut() -> Result<()>) -> Result<()> {
    const BATCH: u32 = 50;
    let (begun, mut times) = (Instant::now(), Vec::new());
    while begun.elapsed() < Duration::from_millis(300) {
        let start = Instant::now();
        (0..BATCH).try_for_each(|_| call())?;
        times.push(start.elapsed() / BATCH);
    }
    times.sort();
    println!("{name:<48}{:>10.2?}", times[times.len() / 2]);
    Ok(())
}

fn scalar_call(client: &Client) -> Result<()> {
    let (add, one) =
        (client.compile(&Module::new(SCALAR))?, client.device().upload_slice([], &[1f32])?);
    report("call of a scalar program", || Ok(add.execute([one.lend(), one.lend()]).map(drop)?))
}

/// The difference between the two is the cost of a hit in the cache of specialisations.
fn specialised_call(client: &Client) -> Result<()> {
    let (generic, device) = (client.compile(&Module::new(RESHAPE))?, client.device());
    let (x, dims) = (device.upload_slice([6], &[1f32; 6])?, device.upload_slice([2], &[2, 3])?);
    let specialised = generic.specialize([&x, &dims])?;
    for (name, executable) in
        [("of a specialisation", specialised), ("that looks it up first", generic)]
    {
        report(&format!("call {name}"), || {
            Ok(executable.execute([x.lend(), dims.lend()]).map(drop)?)
        })?;
    }
    Ok(())
}

/// `bench/eager.py` shows these beside JAX's.
fn eager_ops() -> Result<()> {
    let context = Context::cpu()?;
    let x = context.tensor(&HostArray::new([4, 4], &[1f32; 16])?)?;
    let (scalar, variable) = (x.sum([0, 1]), context.variable(&x)?);
    let transpose = NamedOp::new("transpose").with_attribute("permutation", [1, 0]);
    let (function, factor) = (context.function("add", &Module::new(SCALAR))?, 2f32);
    type Call<'a> = &'a dyn Fn() -> Result<()>;
    let ops: [(&str, Call); _] = [
        ("x + x", &|| (&x + &x).status()),
        ("x * 2.0", &|| (&x * 2.0).status()),
        ("tanh", &|| x.tanh().status()),
        ("dot", &|| x.dot(&x).status()),
        ("sum", &|| x.sum([1]).status()),
        ("transpose by name", &|| context.execute(&transpose, &[&x]).map(drop)),
        ("function", &|| function.call(&[&scalar, &scalar]).map(drop)),
        ("update in place", &|| variable.assign_add(&x)),
        ("trace that captures", &|| context.trace([&x], |_, [x]| [x * factor]).map(drop)),
    ];
    ops.into_iter()
        .try_for_each(|(name, op)| op().and_then(|()| report(&format!("eager {name}"), op)))
}

/// The excess over the microseconds of work is the cost of the call and of the thread pool.
fn fork_and_join() -> Result<()> {
    const WORK: Duration = Duration::from_micros(2);
    let client = Client::cpu()?;
    let threads = client.threads();
    let work = |_| {
        let start = Instant::now();
        while start.elapsed() < WORK {}
    };
    client.register_custom_call("work", Platform::Cpu, move |call| call.parallel(threads, work))?;
    let executable = client.compile(&Module::new(CUSTOM_CALL))?;
    report(&format!("call with {WORK:?} of work on each of {threads} threads"), || {
        Ok(executable.execute([]).map(drop)?)
    })
}

/// Each time is from the file's name, or from the program's text, to a loaded executable.
fn saved_programs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (path, cache) = (folder.path().join("saved"), DiskCache::open(folder.path(), u64::MAX)?);
    let client = Client::new(ClientOptions::default().disk_cache(cache))?;
    let load = |name: &str, module: &Module| {
        module.compile_for("cpu", &CompileOptions::default())?.write(&path)?;
        // SAFETY: the artifact has just been compiled.
        report(name, || unsafe { client.load(Artifact::read(&path)?) }.map(drop))
    };
    let transformer = Module::new(include_str!("../examples/transformer.mlir"));
    load("loading the transformer's artifact", &transformer)?;
    let (ty, bytes) = (format!("tensor<{}xi8>", 64 << 20), "0102".repeat(32 << 20));
    let weights = Module::new(format!(
        "func.func @main() -> {ty} {{
           %c = stablehlo.constant dense<\"0x{bytes}\"> : {ty}
           return %c : {ty}
         }}"
    ));
    load("loading an artifact with 64 MB of constants", &weights)?;
    client.compile(&transformer)?;
    report("finding the transformer in the compile cache", || {
        client.compile(&transformer).map(drop)
    })
}

fn row_updates(client: &Client, megabytes: i64) -> Result<()> {
    let rows = megabytes * 256;
    let executable =
        client.compile(&Module::new(format!("!table = tensor<{rows}x1024xf32>{ROW_UPDATES}")))?;
    let zeros = HostArray::zeros(Shape::new(ElementType::F32, [rows, 1024]))?;
    let mut table = Some(client.device().upload(&zeros)?);
    for trips in [1, 10, 100] {
        let count = client.device().upload_slice([], &[trips])?;
        report(&format!("{trips} row updates of a donated {megabytes} MB buffer"), || {
            let arguments =
                table.take().map(|table| table.donate()).into_iter().chain([count.lend()]);
            table = executable.execute(arguments)?.into_iter().next();
            Ok(())
        })?;
    }
    Ok(())
}
