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
use crate::codegen::cpu::INLINE;
use crate::codegen::schedule::target::Settings;
use crate::ir::buffers::Launch;
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Prelude, Value};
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
    Prelude::find(module).into_iter().for_each(Prelude::erase);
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
    /// Makes an LLVM function of each kernel that runs on the host, so that its address can be taken,
    /// and of what those call.
    fn adopt_kernels(&mut self, module: Op, ops: &[Op]) -> Result<()> {
        let launches =
            ops.iter().filter_map(|&op| Launch::of(op)).filter(|it| it.dispatch.is_none());
        let mut missing: FxHashSet<String> = launches.map(|launch| launch.kernel).collect();
        let functions = module.region(0).ops().into_iter().filter(|op| op.is(Opcode::Function));
        for op in functions.filter(|&op| op != self.entry.function && op.regions().len() == 1) {
            let name = op.attribute("sym_name").and_then(|name| name.as_str().map(String::from));
            let (name, llvm, body, inner) =
                (name.unwrap_or_default(), Llvm(Cursor::before(op)), op.region(0), op.nested());
            missing.remove(&name);
            let mut attributes = vec![llvm.hidden()];
            if op.attribute(INLINE).is_some() {
                attributes = vec![llvm.internal(), ("always_inline", Attr::unit(op.context()))];
                self.inlined.insert(name.clone(), inner.len());
            }
            for call in inner.into_iter().filter(|op| op.is(Opcode::Call)) {
                let callee = call.attribute("callee");
                let callee = callee.as_ref().and_then(Attr::as_symbol);
                call.replace_with(&Llvm(Cursor::before(call)).call(
                    callee,
                    &call.operands(),
                    &call.result_types(),
                ));
            }
            let result = body.yielded().first().map(|result| result.ty());
            if let Some(end) = body.terminator() {
                Llvm(Cursor::before(end)).give(&end.operands());
                end.erase();
            }
            llvm.function(&name, body, result, &attributes);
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
