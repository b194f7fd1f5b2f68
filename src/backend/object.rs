//! From the host program and its kernels to a shared object.
//!
//! The kernels are dealt out over several LLVM modules, which are compiled in parallel. How they
//! are dealt depends on the program alone, so the result does not depend on the machine's threads.

use std::cmp::Reverse;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread;

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::isa::Isa;
use super::link::link;
use super::llvm::{self, Unit};
use super::{Listing, compiler_thread};
use crate::codegen::schedule::target::Settings;
use crate::ir::{self, Attr, Block, Cursor, Op};
use crate::types::{Result, internal};

/// From the dialects of kernels to LLVM's. Keeping what it takes to undo a rewrite doubles their time.
const CONVERSIONS: &str = "convert-scf-to-cf{allow-pattern-rollback=0},\
    convert-to-llvm{allow-pattern-rollback=0},reconcile-unrealized-casts";

/// A module of fewer ops takes less time to compile than to set up.
const MODULE_OPS: usize = 250;
const MAX_MODULES: usize = 16;

pub fn build(module: Op) -> Result<Vec<u8>> {
    link(&compile(&Isa::host(&Settings::of(module)?), split(module), None)?)
}

/// Does `work`. In a process's first compilation LLVM and lld start up meanwhile, which takes them
/// as long as a small program's code.
pub fn while_starting<T>(isa: Isa, work: impl FnOnce() -> Result<T>) -> Result<T> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    thread::scope(|scope| {
        if !STARTED.swap(true, Ordering::Relaxed) {
            let start = move || link(&[Unit::idle().compile(&isa, None)?]);
            compiler_thread().spawn_scoped(scope, start)?;
        }
        work()
    })
}

pub fn list(module: Op, isa: &Isa, listing: Listing) -> Result<String> {
    let text = compile(isa, vec![module], Some(listing))?.concat();
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// Moves everything in `module` into modules of about equal size within it.
fn split(module: Op) -> Vec<Op> {
    let (top, location) = (module.region(0), module.location());
    let symbols = top.ops().into_iter().map(|op| (op, op.nested())).collect_vec();
    let total: usize = symbols.iter().map(|(_, inner)| inner.len()).sum();
    let count = (total / MODULE_OPS).clamp(1, MAX_MODULES);
    let mut parts = (0..count).map(|_| (0, Block::new(&[], location))).collect_vec();
    let modules = parts.iter().map(|&(_, block)| {
        Cursor::at_end(top, location).create("builtin.module", &[], &[], &[], &[block])
    });
    let mut modules = modules.collect_vec();

    // The host program goes first, into the first module. Then each kernel goes into the emptiest.
    let (mut homes, mut uses) = (FxHashMap::default(), IndexSet::new());
    let order =
        symbols.into_iter().sorted_by_key(|(op, inner)| (is_hidden(*op), Reverse(inner.len())));
    for (op, inner) in order {
        let emptiest = parts.iter().position_min_by_key(|(size, _)| *size);
        let part = emptiest.filter(|_| is_hidden(op)).unwrap_or(0);
        parts[part].0 += inner.len();
        Cursor::at_end(parts[part].1, location).take(op);
        let name = op.attribute("sym_name").and_then(|it| it.as_str().map(String::from));
        // The host program may launch any kernel.
        let callees = inner.into_iter().filter_map(callee);
        uses.extend(callees.map(|name| (name, part)).chain(name.clone().map(|name| (name, 0))));
        homes.extend(name.zip(Some((op, part))));
    }
    for (name, part) in uses {
        if let Some(&(op, _)) = homes.get(&name).filter(|(_, home)| *home != part) {
            let names = ["sym_name", "function_type", "visibility_"];
            let attributes = names.into_iter().filter_map(|name| Some((name, op.attribute(name)?)));
            Cursor::at_end(parts[part].1, location).declare("llvm.func", &attributes.collect_vec());
        }
    }
    modules.retain(|module| module.region(0).first().is_some());
    modules
}

/// Whether `op` is a function that other modules can call. It names only others of its kind.
fn is_hidden(op: Op) -> bool {
    op.attribute("visibility_").and_then(Attr::as_i64) == Some(1)
}

fn callee(op: Op) -> Option<String> {
    op.attribute("callee")?.as_symbol().map(String::from)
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
