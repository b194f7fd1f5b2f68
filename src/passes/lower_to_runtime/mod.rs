//! Turns the entry into the host program: native code, in the LLVM dialect, that launches kernels
//! and reaches the runtime through the table in its context.
//!
//! Launches and custom calls are numbered in program order, as the artifact lists them.
//!
//! A loop with small state keeps it in registers. Each tiny buffer is an `alloca` of its own and
//! the kernels marked `loom.inline` are inlined, after which nothing takes those addresses.

mod control;
mod device;
mod function;
mod outline;

use rustc_hash::{FxHashMap, FxHashSet};

use self::function::Function;
use super::analysis::storage::host_ops;
use super::rewrite::llvm::Llvm;
use crate::artifact::abi;
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::Launch;
use crate::ir::{Attr, Cursor, Entry, Op, Value};
use crate::types::{Result, invalid};

/// What the functions of the host program share.
struct Host {
    entry: Entry,
    profile: bool,
    has_gpu: bool,
    /// The kernels that are inlined, and how many ops each has.
    inlined: FxHashMap<String, usize>,
    /// How many ops of the whole program use each buffer.
    use_counts: FxHashMap<Value, usize>,
    /// The symbol of each tiny constant.
    globals: FxHashMap<Attr, String>,
    launches: i64,
    calls: i64,
    parts: usize,
}

pub fn run(module: Op) -> Result<()> {
    let (entry, settings) = (Entry::of(module)?, Settings::of(module)?);
    let ops = host_ops(entry.function);
    let mut host = Host {
        entry,
        profile: settings.profile,
        has_gpu: settings.gpu.is_some(),
        inlined: FxHashMap::default(),
        use_counts: outline::use_counts(&ops),
        globals: FxHashMap::default(),
        launches: 0,
        calls: 0,
        parts: 0,
    };
    host.adopt_kernels(module, &ops)?;
    let mut function = Function::new(&mut host, abi::ENTRY_SYMBOL, &[], &[]);
    function.block(entry.body)?;
    function.finish();
    entry.function.erase();
    Ok(())
}

impl Host {
    /// Makes an LLVM function of each kernel that runs on the host, so that its address can be taken.
    fn adopt_kernels(&mut self, module: Op, ops: &[Op]) -> Result<()> {
        let launches =
            ops.iter().filter_map(|&op| Launch::of(op)).filter(|it| it.dispatch.is_none());
        let mut missing: FxHashSet<String> = launches.map(|launch| launch.kernel).collect();
        for op in module.region(0).ops().into_iter().filter(|op| op.is("func.func")) {
            let name = op.attribute("sym_name");
            let Some(name) = name.and_then(|name| missing.take(name.as_str()?)) else { continue };
            let (llvm, body) = (Llvm(Cursor::before(op)), op.region(0));
            let mut attributes = vec![llvm.hidden()];
            if op.attribute("loom.inline").is_some() {
                attributes = vec![llvm.internal(), ("always_inline", Attr::unit(op.context()))];
                self.inlined.insert(name.clone(), op.nested().len());
            }
            if let Some(end) = body.terminator() {
                Llvm(Cursor::before(end)).give(&[]);
                end.erase();
            }
            llvm.function(&name, body, false, &attributes);
            op.erase();
        }
        match missing.iter().min() {
            Some(name) => Err(module.blame(invalid!("the kernel `{name}` is not defined"))),
            None => Ok(()),
        }
    }

    /// Where new symbols go.
    fn top_level(&self) -> Llvm {
        Llvm(Cursor::before(self.entry.function))
    }
}
