//! An emulated thread's parameters and shared arrays, and the checks of what it does with them.
//!
//! An access must be as aligned as it says, and lie within the allocation or the shared array that
//! its pointer comes from. One whose origin cannot be traced is only checked for its alignment.

use std::mem::offset_of;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::symbol;
use super::thread::Thread;
use crate::artifact::emulation::{Parameter, Service, Stop};
use crate::codegen::emit::Lanes;
use crate::ir::{Attr, Op, Opcode, Type, Value};
use crate::types::ElementType::{I8, I32, I64};
use crate::types::{Result, unsupported};

/// LLVM's address space for a block's shared memory. To a CPU it is the same as any other.
const SHARED_SPACE: i64 = 3;

/// The size and the alignment of each global in shared memory, by its name.
pub struct SharedArrays(FxHashMap<String, (usize, usize)>);

impl SharedArrays {
    /// Erases those that are among `ops`.
    pub fn take(ops: &[Op]) -> Result<Self> {
        let space = |op: &Op| op.attribute("addr_space").and_then(Attr::as_i64);
        let mut arrays = FxHashMap::default();
        for &op in ops.iter().filter(|op| space(op) == Some(SHARED_SPACE)) {
            let (name, ty) = (symbol(op, "sym_name"), op.attribute("global_type"));
            let (count, element) = ty
                .and_then(|ty| array_of(ty.as_type()?))
                .ok_or_else(|| unsupported!("`{name}` is not an array of numbers"))?;
            arrays.insert(name, (count * element, stated_alignment(op).unwrap_or(element)));
            op.erase();
        }
        Ok(Self(arrays))
    }
}

/// The length of an `!llvm.array`, and the size of its elements.
fn array_of(ty: Type) -> Option<(usize, usize)> {
    let text = ty.to_string();
    let (count, element) =
        text.strip_prefix("!llvm.array<")?.strip_suffix('>')?.split_once(" x ")?;
    Some((count.parse().ok()?, size_in_memory(Type::parse(ty.context(), element)?)?))
}

fn size_in_memory(ty: Type) -> Option<usize> {
    Some(ty.element()?.bytes() * ty.dims().unwrap_or_default().iter().product::<i64>() as usize)
}

fn stated_alignment(op: Op) -> Option<usize> {
    op.attribute("alignment")?.as_i64()?.try_into().ok()
}

/// The memory that may be reached from one pointer.
#[derive(Clone, Copy)]
struct Extent<'e> {
    start: Lanes<'e>,
    bytes: Lanes<'e>,
    violation: Stop,
}

/// The extent of each pointer that a kernel is given.
#[derive(Default)]
pub struct Extents<'e>(FxHashMap<Value, Extent<'e>>);

impl<'e> Extents<'e> {
    /// Replaces the uses of a kernel's `arguments`.
    pub fn load_parameters(&mut self, thread: &Thread<'e>, arguments: &[Value]) {
        for (position, argument) in arguments.iter().enumerate() {
            let parameter = thread.parameter(position);
            let field = |offset: usize| parameter.plus(offset as i64, I8);
            let place = field(offset_of!(Parameter, value)).value();
            let value = thread.emitter.cursor().value("llvm.load", &[place], argument.ty(), &[]);
            argument.replace_uses_with(value);
            let [start, bytes] = [offset_of!(Parameter, start), offset_of!(Parameter, bytes)]
                .map(|offset| field(offset).load(I64, 1));
            self.0.insert(value, Extent { start, bytes, violation: Stop::BadGlobalAccess });
        }
    }

    /// Replaces the addresses of shared arrays among `ops`, and gives the memory that those need.
    pub fn place_shared_arrays(
        &mut self,
        thread: &Thread<'e>,
        arrays: &SharedArrays,
        ops: &[Op],
    ) -> usize {
        let (emitter, mut places, mut end) = (thread.emitter, FxHashMap::default(), 0_usize);
        for &op in ops.iter().filter(|op| op.is(Opcode::AddressOf)) {
            let name = symbol(op, "global_name");
            let Some(&(bytes, alignment)) = arrays.0.get(&name) else { continue };
            let place = *places.entry(name).or_insert_with(|| {
                let offset = end.next_multiple_of(alignment);
                end = offset + bytes;
                let plain = thread.shared_memory().plus(offset as i64, I8).value();
                let (cursor, ty) = (emitter.cursor(), op.result(0).ty());
                let place = cursor.value("llvm.addrspacecast", &[plain], ty, &[]);
                let (start, bytes) = (address(thread, plain), emitter.int(I64, bytes as i64));
                self.0.insert(place, Extent { start, bytes, violation: Stop::BadSharedAccess });
                place
            });
            op.replace_with(&[place]);
        }
        end
    }

    /// Checks `op` before it runs, if it is a load, a store or an atomic update.
    pub fn check_op(&self, op: Op, thread: &Thread<'e>) {
        let (pointer, data) = match op.opcode() {
            Opcode::Load => (op.operand(0), op.result(0)),
            Opcode::Store => (op.operand(1), op.operand(0)),
            Opcode::AtomicRmw | Opcode::CmpXchg => (op.operand(0), op.operand(1)),
            _ => return,
        };
        if let Some(bytes) = size_in_memory(data.ty()) {
            let alignment = stated_alignment(op).unwrap_or(bytes.next_power_of_two());
            self.check(thread, pointer, bytes as i64, alignment as i64);
            let service =
                if op.is(Opcode::Load) { Service::CountLoad } else { Service::CountStore };
            if thread.main_loops.is_some() && self.origin(pointer).is_some() {
                thread.count_access(
                    op,
                    service,
                    address(thread, pointer),
                    thread.emitter.int(I64, bytes as i64),
                );
            }
        }
    }

    /// Does what the intrinsic `llvm.nvvm.cp.async.FORM` says.
    pub fn copy_async(&self, op: Op, form: &str, thread: &Thread<'e>) -> Result<()> {
        let number = |position| thread.emitter.wrap(op.operand(position), I32, 1).cast(I64);
        match form.split('.').collect_vec()[..] {
            ["commit", "group"] => thread.request(Service::CommitCopies, &[]),
            ["wait", "group"] => thread.request(Service::WaitForCopies, &[number(0)]),
            [cache @ ("ca" | "cg"), "shared", "global", bytes @ ("4" | "8" | "16"), ..]
                if cache == "ca" || bytes == "16" =>
            {
                let bytes: i64 = bytes.parse().expect("it is a number");
                let [to, from] = [0, 1].map(|position| {
                    self.check(thread, op.operand(position), bytes, bytes);
                    address(thread, op.operand(position))
                });
                let bytes = thread.emitter.int(I64, bytes);
                let read = if op.operand_count() > 2 { number(2) } else { bytes };
                thread.count_access(op, Service::CountLoad, from, read);
                thread.count_access(op, Service::CountStore, to, bytes);
                thread.request(Service::StartCopy, &[to, from.unless(read.eq(0), 0), bytes]);
            }
            _ => return Err(unsupported!("gpu-emu lacks `cp.async.{form}`")),
        }
        Ok(())
    }

    pub fn check(&self, thread: &Thread<'e>, pointer: Value, bytes: i64, alignment: i64) {
        let address = address(thread, pointer);
        let mut is_bad = (address & (alignment - 1)).ne(0);
        let extent = self.origin(pointer).map(|origin| self.0[&origin]);
        if let Some(extent) = extent {
            let before = address - extent.start;
            is_bad = is_bad | (before | (extent.bytes - bytes - before)).lt(0);
        }
        let violation = extent.map_or(Stop::BadGlobalAccess, |extent| extent.violation);
        thread.fail_if(is_bad, violation, alignment, address);
    }

    fn origin(&self, pointer: Value) -> Option<Value> {
        if self.0.contains_key(&pointer) {
            return Some(pointer);
        }
        let op = pointer.producer()?;
        match op.opcode() {
            Opcode::GetElementPtr | Opcode::AddressSpaceCast => self.origin(op.operand(0)),
            Opcode::ArithSelect => {
                self.origin(op.operand(1)).filter(|&it| Some(it) == self.origin(op.operand(2)))
            }
            _ => None,
        }
    }
}

pub fn address<'e>(thread: &Thread<'e>, pointer: Value) -> Lanes<'e> {
    let emitter = thread.emitter;
    emitter.wrap(
        emitter.cursor().value("llvm.ptrtoint", &[pointer], emitter.ty(I64, 1), &[]),
        I64,
        1,
    )
}
