//! From the host program and its kernels to a shared object.
//!
//! The kernels are dealt out over several LLVM modules, which are compiled in parallel. How they
//! are dealt depends on the program alone, so the result does not depend on the machine's threads.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use itertools::Itertools;

use super::isa::Isa;
use super::link::link;
use super::llvm::{self, Unit};
use super::{Listing, compiler_thread};
use crate::codegen::schedule::target::Settings;
use crate::ir::{self, Attr, Block, Cursor, Op};
use crate::types::{Result, internal};

/// From the dialects of kernels to LLVM's.
const CONVERSIONS: &str = "convert-scf-to-cf,convert-vector-to-llvm,convert-math-to-llvm,\
    convert-arith-to-llvm,convert-func-to-llvm,convert-cf-to-llvm,convert-ub-to-llvm,\
    reconcile-unrealized-casts";

/// A module of fewer ops takes less time to compile than to set up.
const MODULE_OPS: usize = 500;
const MAX_MODULES: usize = 16;

pub fn build(module: Op) -> Result<Vec<u8>> {
    link(&compile(&Isa::host(&Settings::of(module)?), split(module), None)?)
}

pub fn list(module: Op, isa: &Isa, listing: Listing) -> Result<String> {
    let text = compile(isa, vec![module], Some(listing))?.concat();
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Moves everything in `module` into modules of about equal size within it.
fn split(module: Op) -> Vec<Op> {
    let (top, location) = (module.region(0), module.location());
    let sized = top.ops().into_iter().map(|op| (op, op.nested()));
    let sized = sized.map(|(op, inner)| (op, inner.len(), stands_alone(op, &inner))).collect_vec();
    let total: usize = sized.iter().map(|&(_, size, _)| size).sum();
    let count = (total / MODULE_OPS).clamp(1, MAX_MODULES);
    let mut parts = (0..count).map(|_| (0, Block::new(&[], location))).collect_vec();
    let modules = parts.iter().map(|&(_, block)| {
        Cursor::at_end(top, location).create("builtin.module", &[], &[], &[], &[block])
    });
    let mut modules = modules.collect_vec();

    // The host program goes first, into the first module. Then each kernel goes into the emptiest.
    let order = sized.into_iter().sorted_by_key(|&(_, size, alone)| (alone, Reverse(size)));
    for (op, size, alone) in order {
        let emptiest = parts.iter().position_min_by_key(|(size, _)| *size);
        let part = emptiest.filter(|_| alone).unwrap_or(0);
        parts[part].0 += size;
        Cursor::at_end(parts[part].1, location).take(op);
        if part != 0 {
            let names = ["sym_name", "function_type", "visibility_"];
            let attributes = names.into_iter().filter_map(|name| Some((name, op.attribute(name)?)));
            Cursor::at_end(parts[0].1, location).declare("llvm.func", &attributes.collect_vec());
        }
    }
    modules.retain(|module| module.region(0).first().is_some());
    modules
}

/// Whether `op` is a kernel that other modules can call, and that needs no other symbol itself.
fn stands_alone(op: Op, inner: &[Op]) -> bool {
    let names_symbol =
        |op: &Op| matches!(op.name(), "func.call" | "llvm.call" | "llvm.mlir.addressof");
    let is_hidden = op.attribute("visibility_").and_then(Attr::as_i64) == Some(1);
    is_hidden && !inner.iter().any(names_symbol)
}

/// Converts the modules one by one on this thread, which alone may use their context, while other
/// threads compile those that are ready.
pub fn compile(isa: &Isa, modules: Vec<Op>, listing: Option<Listing>) -> Result<Vec<Vec<u8>>> {
    let (offer, offered) = mpsc::channel::<(usize, Unit)>();
    let (answer, answers) = mpsc::channel();
    let offered = Arc::new(Mutex::new(offered));
    for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(modules.len()) {
        let (isa, offered, answer) = (isa.clone(), offered.clone(), answer.clone());
        // Not scoped, since a thread on which LLVM gives up never ends.
        compiler_thread().spawn(move || {
            let report = answer.clone();
            llvm::on_fatal(move |error| drop(report.send(Err(error))));
            let next = || offered.lock().unwrap_or_else(PoisonError::into_inner).recv();
            while let Ok((number, unit)) = next() {
                // Nobody listens once another module has failed.
                drop(answer.send(unit.compile(&isa, listing).map(|code| (number, code))));
            }
        })?;
    }
    drop(answer);

    let lost = || internal!("internal error: a thread of the compiler was lost");
    for (number, &module) in modules.iter().enumerate() {
        ir::run_mlir_passes(module, CONVERSIONS)?;
        offer.send((number, Unit::translate(module)?)).map_err(|_| lost())?;
    }
    drop(offer);
    let mut codes = vec![Vec::new(); modules.len()];
    for _ in &modules {
        let (number, code) = answers.recv().map_err(|_| lost())??;
        codes[number] = code;
    }
    Ok(codes)
}
