//! The function of one emulated thread: what it knows of itself, and the ways in which it stops.
//!
//! A stop leaves the function from the middle of its loops, which `scf` cannot express. So stops
//! are only noted at first, and become branches once the loops have.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use itertools::Itertools;

use crate::artifact::emulation::{self as abi, OFFER_BYTES, Parameter, Service, Stop};
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::ir::{self, Attr, Cursor, Mapping, Op, Opcode, Type, Value};
use crate::passes::rewrite::llvm::Llvm;
use crate::types::ElementType::{self, Bool, I8, I64};
use crate::types::Result;

const WORD_BYTES: usize = size_of::<u64>();

pub struct Thread<'e> {
    pub emitter: &'e Emitter,
    pub warp: i64,
    function: Op,
    is_coroutine: bool,
    /// The [`abi::Thread`].
    state: Pointer<'e>,
    sync_points: Cell<i64>,
    exits: RefCell<Vec<Exit>>,
    /// Nothing, unless the kernel is counted.
    pub main_loops: Option<Vec<Op>>,
    sites: Cell<i64>,
}

/// A way out of the function, which is taken just after `condition` is computed.
struct Exit {
    condition: Value,
    /// The thread's `stop`, `detail` and `address`, unless there is nothing more to tell.
    report: Option<[Value; 3]>,
}

/// One value from each slot of an exchange, side by side.
#[derive(Clone, Copy)]
pub struct Offers<'e> {
    start: Pointer<'e>,
    ty: ElementType,
    lanes: usize,
}

impl<'e> Offers<'e> {
    /// The values of `count` slots from `slot` on, as one vector.
    pub fn of(self, slot: Lanes<'e>, count: usize) -> Lanes<'e> {
        self.at(slot).load(self.ty, self.lanes * count)
    }

    pub fn at(self, slot: Lanes<'e>) -> Pointer<'e> {
        self.start.offset(slot * self.lanes as i64, self.ty)
    }
}

impl<'e> Thread<'e> {
    /// Emits the start of an [`abi::Start`].
    pub fn begin(emitter: &'e Emitter, function: Op, warp: i64, is_coroutine: bool) -> Self {
        let state = Pointer::new(emitter, function.region(0).argument(0));
        let (sync_points, exits, main_loops, sites) = Default::default();
        let thread = Self {
            emitter,
            warp,
            function,
            is_coroutine,
            state,
            sync_points,
            exits,
            main_loops,
            sites,
        };
        let (cursor, llvm) = (emitter.cursor(), Llvm(emitter.cursor()));
        let identity = is_coroutine.then(|| {
            let operands = [llvm.constant(32, 0), llvm.null(), llvm.null(), llvm.null()];
            let identity = cursor.value("llvm.intr.coro.id", &operands, thread.token(), &[]);
            let bytes = cursor.value("llvm.intr.coro.size", &[], llvm.integer(64), &[]);
            thread.field(offset_of!(abi::Thread, frame_bytes)).store(emitter.wrap(bytes, I64, 1));
            identity
        });
        let frame = thread.field(offset_of!(abi::Thread, frame));
        thread.leave_if(frame.load(I64, 1).eq(0), None);
        if let Some(identity) = identity {
            let operands = [identity, frame.entry(0).value()];
            cursor.value("llvm.intr.coro.begin", &operands, llvm.pointer(), &[]);
            let marks = [Attr::string(emitter.context(), "presplitcoroutine")];
            function.set_attribute("passthrough", Attr::array(emitter.context(), &marks));
        }
        thread
    }

    fn field(&self, offset: usize) -> Pointer<'e> {
        self.state.plus(offset as i64, I8)
    }

    fn block_field(&self, offset: usize) -> Pointer<'e> {
        self.field(offset_of!(abi::Thread, block)).entry(0).plus(offset as i64, I8)
    }

    fn token(&self) -> Type {
        Type::parse(self.emitter.context(), "!llvm.token").expect("the type is well formed")
    }

    pub fn index(&self, axis: usize) -> Lanes<'e> {
        self.field(offset_of!(abi::Thread, index) + axis * WORD_BYTES).load(I64, 1)
    }

    pub fn block_index(&self, axis: usize) -> Lanes<'e> {
        self.block_field(offset_of!(abi::Block, index) + axis * WORD_BYTES).load(I64, 1)
    }

    pub fn lane(&self) -> Lanes<'e> {
        self.field(offset_of!(abi::Thread, lane)).load(I64, 1)
    }

    pub fn shared_memory(&self) -> Pointer<'e> {
        self.block_field(offset_of!(abi::Block, shared)).entry(0)
    }

    /// The address of a [`Parameter`].
    pub fn parameter(&self, position: usize) -> Pointer<'e> {
        let first = self.block_field(offset_of!(abi::Block, parameters)).entry(0);
        first.plus((position * size_of::<Parameter>()) as i64, I8)
    }

    /// Makes an [`abi::Request`] with up to three numbers.
    pub fn request(&self, service: Service, numbers: &[Lanes<'e>]) {
        let function = self.block_field(offset_of!(abi::Block, request)).entry(0);
        let [service, zero] = [service as i64, 0].map(|it| self.emitter.int(I64, it).value());
        let numbers = numbers.iter().map(|it| it.cast(I64).value()).pad_using(3, |_| zero);
        let operands = [function.value(), self.state.value(), service].into_iter().chain(numbers);
        Llvm(self.emitter.cursor()).call(None, &operands.collect_vec(), &[]);
    }

    /// Reports an access that `op` makes, if the kernel is counted.
    pub fn count_access(&self, op: Op, service: Service, address: Lanes<'e>, bytes: Lanes<'e>) {
        let Some(main_loops) = &self.main_loops else { return };
        let is_in_main_loop = op.ancestors().any(|outer| main_loops.contains(&outer));
        let site = 2 * self.sites.replace(self.sites.get() + 1) + i64::from(is_in_main_loop);
        self.request(service, &[address, bytes, self.emitter.int(I64, site)]);
    }

    pub fn count_matrix_instruction(&self) {
        self.main_loops.iter().for_each(|_| self.request(Service::CountMatrixInstruction, &[]));
    }

    pub fn barrier(&self) {
        self.meet(Stop::Barrier);
    }

    /// Offers `values` in a slot that no other lane takes, and waits for the rest of the warp.
    pub fn exchange<const N: usize>(
        &self,
        slot: Lanes<'e>,
        values: [Lanes<'e>; N],
    ) -> [Offers<'e>; N] {
        let exchanges = self.field(offset_of!(abi::Thread, exchanges));
        let count = exchanges.load(I64, 1);
        exchanges.store(count + 1);
        let half = (count & 1) * (self.warp * OFFER_BYTES as i64);
        let half = self.field(offset_of!(abi::Thread, offers)).entry(0).offset(half, I8);
        let mut used = 0;
        let offers = values.map(|value| {
            let (ty, lanes) = (value.ty(), value.lanes());
            let offers = Offers { start: half.plus(used as i64 * self.warp, I8), ty, lanes };
            offers.at(slot).store(value);
            used += lanes * ty.bytes();
            offers
        });
        assert!(used <= OFFER_BYTES, "a lane offers {used} bytes");
        self.meet(Stop::Exchange);
        offers
    }

    fn meet(&self, stop: Stop) {
        let (emitter, cursor) = (self.emitter, self.emitter.cursor());
        let point = self.sync_points.replace(self.sync_points.get() + 1);
        self.field(offset_of!(abi::Thread, stop)).store(emitter.int(I64, stop as i64));
        self.field(offset_of!(abi::Thread, detail)).store(emitter.int(I64, point));
        let no_token = cursor.value("llvm.mlir.none", &[], self.token(), &[]);
        let operands = [no_token, emitter.int(Bool, 0).value()];
        let way = cursor.value("llvm.intr.coro.suspend", &operands, emitter.ty(I8, 1), &[]);
        // Zero says that the thread has been resumed.
        self.leave_if(emitter.wrap(way, I8, 1).ne(0), None);
    }

    pub fn fail_if(&self, condition: Lanes<'e>, stop: Stop, detail: i64, address: Lanes<'e>) {
        let [stop, detail] = [stop as i64, detail].map(|it| self.emitter.int(I64, it).value());
        self.leave_if(condition, Some([stop, detail, address.value()]));
    }

    fn leave_if(&self, condition: Lanes<'e>, report: Option<[Value; 3]>) {
        self.exits.borrow_mut().push(Exit { condition: condition.value(), report });
    }

    /// Ends the function, whose body has been emitted.
    pub fn finish(self) -> Result<()> {
        let (emitter, location) = (self.emitter, self.function.location());
        let (entry, allocas) = (self.function.region(0), self.function.nested());
        allocas.into_iter().filter(|op| op.is(Opcode::Alloca)).for_each(|op| self.hoist(op));
        let report = entry.add_next(&[emitter.ty(I64, 1); 3], location);
        let end = report.add_next(&[], location);
        let ended = [Stop::Ended as i64, 0, 0].map(|word| emitter.int(I64, word).value());
        Llvm(emitter.cursor()).jump((report, &ended));
        emitter.within(report, || {
            use abi::Thread as State;
            let fields =
                [offset_of!(State, stop), offset_of!(State, detail), offset_of!(State, address)];
            for (field, word) in fields.into_iter().zip(report.arguments()) {
                self.field(field).store(emitter.wrap(word, I64, 1));
            }
            Llvm(emitter.cursor()).jump((end, &[]));
        });
        let llvm = Llvm(Cursor::at_end(end, location));
        if self.is_coroutine {
            let no_token = llvm.0.value("llvm.mlir.none", &[], self.token(), &[]);
            let operands = [llvm.null(), llvm.constant(1, 0), no_token];
            llvm.0.value("llvm.intr.coro.end", &operands, llvm.integer(1), &[]);
        }
        llvm.give(&[]);

        ir::run_mlir_passes(self.function, "convert-scf-to-cf")?;
        // From the back, so that each op moves once.
        for exit in self.exits.into_inner().into_iter().rev() {
            let out = exit.report.as_ref().map_or((end, &[][..]), |words| (report, words));
            let test = exit.condition.producer().expect("a condition is computed");
            let before = Cursor::before(test).block();
            let rest = before.add_next(&[], test.location());
            for op in std::iter::successors(test.next(), |op| op.next()).collect_vec() {
                Cursor::at_end(rest, location).take(op);
            }
            Llvm(Cursor::after(test)).branch(exit.condition, out, (rest, &[]));
        }
        Ok(())
    }

    /// Moves an `alloca` before the first exit, since only there does LLVM count it as static.
    fn hoist(&self, alloca: Op) {
        let top = Cursor::before(self.function.region(0).first().expect("it has a start"));
        if let Some(count) = alloca.operand(0).producer() {
            alloca.set_operand(0, top.copy(count, &mut Mapping::default()).result(0));
            top.take(alloca);
        }
    }
}
