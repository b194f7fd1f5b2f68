//! One function of the host program: its buffers, launches, calls and copies.
//!
//! Invariant: a status other than `OK` is returned at once.

use rustc_hash::FxHashMap;

use super::Host;
use crate::artifact::abi::{self, offset};
use crate::ir::buffers::{self, Launch, unviewed};
use crate::ir::{Attr, Block, Cursor, Op, Opcode, Value};
use crate::passes::analysis::storage::bytes;
use crate::passes::rewrite::llvm::Llvm;
use crate::types::{Result, invalid};

pub const POINTER_BYTES: usize = size_of::<*const u8>();
/// A larger copy is left to the runtime, which can share it among threads.
const DIRECT_COPY_BYTES: usize = 128 << 10;

pub(super) struct Function<'h> {
    pub host: &'h mut Host,
    /// Where the next op goes.
    pub llvm: Llvm,
    pub context: Value,
    pub buffers: Value,
    /// The addresses that cannot be computed anew at each use: the stack's, and those that rotate.
    pub addresses: FxHashMap<Value, Value>,
    /// The place for `alloca`s.
    pub frame: Llvm,
    /// Returns its argument.
    exit: Block,
    /// Lists of pointers, by capacity, that the calls which are not inlined share.
    lists: FxHashMap<usize, Value>,
}

impl<'h> Function<'h> {
    /// Starts a function that takes the entry's two arguments and the addresses of `given`.
    pub fn new(
        host: &'h mut Host,
        name: &str,
        given: &[Value],
        attributes: &[(&str, Attr)],
    ) -> Self {
        let (outside, location) = (host.top_level(), host.entry.function.location());
        let first = Block::new(&vec![outside.pointer(); 2 + given.len()], location);
        outside.function(name, first, Some(outside.integer(32)), attributes);
        let start = first.add_next(&[], location);
        let exit = start.add_next(&[outside.integer(32)], location);
        Llvm(Cursor::at_end(first, location)).jump((start, &[]));
        Llvm(Cursor::at_end(exit, location)).give(&exit.arguments());
        Self {
            host,
            llvm: Llvm(Cursor::at_end(start, location)),
            context: first.argument(0),
            buffers: first.argument(1),
            addresses: given.iter().copied().zip(first.arguments().into_iter().skip(2)).collect(),
            frame: Llvm(Cursor::before(first.first().expect("it ends in a jump"))),
            exit,
            lists: FxHashMap::default(),
        }
    }

    pub fn finish(self) {
        self.llvm.jump((self.exit, &[self.llvm.constant(32, abi::OK.into())]));
    }

    pub fn op(&mut self, op: Op) -> Result<()> {
        self.llvm = Llvm(self.llvm.0.located(op.location()));
        match (op.opcode(), Launch::of(op)) {
            (_, Some(launch)) => {
                match &launch.dispatch {
                    Some(_) => self.dispatch(op, &launch)?,
                    None => self.launch(op, &launch)?,
                }
                self.host.launches += 1;
                Ok(())
            }
            (Opcode::RuntimeCall, _) => {
                let site = self.llvm.constant(64, self.host.calls);
                self.host.calls += 1;
                let list = self.list(&op.operands(), &[], false)?;
                self.ask_runtime(offset::CALL, &[site, list]);
                Ok(())
            }
            (Opcode::Copy, _) => {
                let (source, target) = (self.address(op.operand(0))?, self.address(op.operand(1))?);
                self.copy([op.operand(1), op.operand(0)], [target, source]);
                Ok(())
            }
            (Opcode::Loop, _) => self.repeat(op),
            (Opcode::Switch, _) => self.choose(op),
            _ => Err(op.blame(invalid!("`{}` cannot be part of a host program", op.name()))),
        }
    }

    fn launch(&mut self, op: Op, launch: &Launch) -> Result<()> {
        if self.host.profile {
            self.ask_runtime(offset::BEGIN_LAUNCH, &[]);
        }
        let list = self.list(
            &op.operands(),
            &launch.scalars,
            self.host.inlined.contains_key(&launch.kernel),
        )?;
        let (llvm, tasks) = (self.llvm, self.llvm.constant(64, launch.tasks));
        if launch.tasks > 1 {
            let scratch_bytes = llvm.constant(64, launch.scratch_bytes);
            let kernel = llvm.address_of(&launch.kernel);
            self.ask_runtime(offset::PARALLEL, &[kernel, list, tasks, scratch_bytes]);
        } else if launch.tasks == 1 {
            let (scratch, zero) = (llvm.field(self.context, offset::SCRATCH), llvm.constant(64, 0));
            if launch.scratch_bytes > 0 {
                llvm.store(zero, scratch);
            }
            llvm.call(Some(&launch.kernel), &[list, scratch, zero, tasks], &[]);
        }
        if self.host.profile {
            self.ask_runtime(offset::END_LAUNCH, &[self.llvm.constant(64, self.host.launches)]);
        }
        Ok(())
    }

    /// Copies between two addresses, which hold the likes of `buffers`: the target, then the source.
    pub fn copy(&mut self, buffers: [Value; 2], [target, source]: [Value; 2]) {
        let bytes = bytes(buffers[1]);
        let function = match buffers.map(|buffer| self.reaches(buffer)) {
            [true, true] if bytes <= DIRECT_COPY_BYTES => {
                return self.llvm.copy(target, source, bytes);
            }
            [true, true] | [false, false] => offset::COPY,
            [false, true] => offset::UPLOAD,
            [true, false] => offset::DOWNLOAD,
        };
        self.transfer(function, target, source, bytes);
    }

    pub fn transfer(&mut self, function: usize, target: Value, source: Value, bytes: usize) {
        self.ask_runtime(function, &[target, source, self.llvm.constant(64, bytes as i64)]);
    }

    /// An array of the addresses of `buffers`, and then of `scalars`. One that is private can
    /// dissolve into registers.
    fn list(&mut self, buffers: &[Value], scalars: &[i64], is_private: bool) -> Result<Value> {
        let length = buffers.len() + scalars.len();
        let list = match is_private {
            true => self.frame.alloca(length * POINTER_BYTES),
            false => self.shared_list(length),
        };
        for (position, &buffer) in buffers.iter().enumerate() {
            let address = self.address(buffer)?;
            self.llvm.store(address, self.llvm.offset(list, position * POINTER_BYTES));
        }
        for (position, &scalar) in (buffers.len()..).zip(scalars) {
            self.llvm.store(
                self.llvm.constant(64, scalar),
                self.llvm.offset(list, position * POINTER_BYTES),
            );
        }
        Ok(list)
    }

    pub fn shared_list(&mut self, length: usize) -> Value {
        let (frame, capacity) = (self.frame, length.max(16).next_power_of_two());
        *self.lists.entry(capacity).or_insert_with(|| frame.alloca(capacity * POINTER_BYTES))
    }

    pub fn address(&mut self, buffer: Value) -> Result<Value> {
        let (llvm, entry, (base, offset)) = (self.llvm, self.host.entry, unviewed(buffer));
        if base.ty().is_token() {
            return Ok(llvm.null());
        }
        let list = self.buffers;
        let parameter = |position: usize| llvm.field(list, position * POINTER_BYTES);
        let address = match (self.addresses.get(&base), base.producer()) {
            (Some(&address), _) => address,
            (None, None) => parameter(base.position()),
            (None, Some(op)) if op.is(Opcode::Stack) => {
                *self.addresses.entry(base).or_insert(self.frame.alloca(bytes(base).max(1)))
            }
            (None, Some(op)) if op.is(Opcode::Data) => match buffers::offset(op) {
                // The constants come after the arena, which is the body's last argument.
                Some(offset) => llvm.offset(parameter(entry.body.argument_count()), offset),
                None => llvm.address_of(self.global(op)?),
            },
            (None, Some(op)) => return Err(op.blame(invalid!("a buffer has not been assigned"))),
        };
        Ok(llvm.offset(address, offset))
    }

    fn global(&mut self, data: Op) -> Result<&str> {
        let value = data.attribute("value").expect("a constant has a value");
        if !self.host.globals.contains_key(&value) {
            let name = format!("constant_{}", self.host.globals.len());
            let mut contents = vec![0; bytes(data.result(0))];
            value.write_dense(&mut contents)?;
            self.host.top_level().global(&name, &contents, self.llvm.internal());
            self.host.globals.insert(value, name);
        }
        Ok(&self.host.globals[&value])
    }

    /// Calls the function at this offset in the runtime's table.
    pub fn ask_runtime(&mut self, function: usize, arguments: &[Value]) {
        let llvm = self.llvm;
        let function = llvm.field(llvm.field(self.context, offset::TABLE), function);
        self.call_checked(None, &[&[function, self.context], arguments].concat());
    }

    pub fn call_checked(&mut self, symbol: Option<&str>, operands: &[Value]) {
        let llvm = self.llvm;
        let status = llvm.call(symbol, operands, &[llvm.integer(32)])[0];
        self.stop_if(llvm.differs(status, llvm.constant(32, abi::OK.into())), status);
    }

    pub fn stop_if(&mut self, condition: Value, status: Value) {
        let next = self.new_block(0);
        self.llvm.branch(condition, (self.exit, &[status]), (next, &[]));
        self.move_to(next);
    }

    /// A block after the current one, which takes some pointers.
    pub fn new_block(&self, pointers: usize) -> Block {
        let cursor = self.llvm.0;
        cursor.block().add_next(&vec![self.llvm.pointer(); pointers], cursor.location())
    }

    pub fn move_to(&mut self, block: Block) {
        self.llvm = Llvm(Cursor::at_end(block, self.llvm.0.location()));
    }
}
