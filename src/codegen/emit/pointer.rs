//! Addresses, and the loads and stores of machine types through them.

use itertools::Itertools;

use super::{Emitter, GROUP_BYTES, Lanes};
use crate::ir::{Attr, Cursor, Type, Value};
use crate::types::ElementType::{self, Bool, I32, I64};

/// Marks the position of a `getelementptr` as given by an operand.
const DYNAMIC_POSITION: i32 = i32::MIN;

/// An address, which is aligned for one element of whatever is read or written there.
#[derive(Clone, Copy)]
pub struct Pointer<'e> {
    emitter: &'e Emitter,
    value: Value,
    /// A power of two that the address is known to be a multiple of.
    alignment: usize,
}

impl<'e> Pointer<'e> {
    pub fn new(emitter: &'e Emitter, value: Value) -> Self {
        Self { emitter, value, alignment: 1 }
    }

    /// Room for `count` elements in the frame of the function.
    pub fn on_stack(emitter: &'e Emitter, ty: ElementType, count: usize) -> Self {
        let (count, element) =
            (emitter.int(I64, count as i64).value(), Attr::of_type(emitter.ty(ty, 1)));
        let pointer = Type::pointer(emitter.context());
        // Constants are at the top of the function, where no loop repeats this.
        let top = Cursor::after(count.producer().expect("it is a constant"));
        Self::new(emitter, top.value("llvm.alloca", &[count], pointer, &[("elem_type", element)]))
    }

    pub fn value(self) -> Value {
        self.value
    }

    /// The same address, which the caller knows to be a multiple of `alignment`.
    pub fn aligned(self, alignment: usize) -> Self {
        Self { alignment, ..self }
    }

    /// The address `value`, which lies a multiple of `bytes` from this one.
    fn moved(self, value: Value, bytes: i64) -> Self {
        Self { value, alignment: 1 << (self.alignment as i64 | bytes).trailing_zeros(), ..self }
    }

    /// The address that is `count` elements of this size further on, where `count` is a multiple
    /// of the lowest bit in `factor`.
    pub fn elements(self, count: Lanes<'e>, bytes: usize, factor: i64) -> Self {
        self.moved(self.addresses(count, bytes), factor.wrapping_mul(bytes as i64))
    }

    /// The address that is `count` elements of `ty` further on.
    pub fn offset(self, count: Lanes<'e>, ty: ElementType) -> Self {
        if count.as_int() == Some(0) {
            return self;
        }
        self.elements(count, ty.bytes(), count.as_int().unwrap_or(1))
    }

    pub fn plus(self, count: i64, ty: ElementType) -> Self {
        self.offset(self.emitter.int(I64, count), ty)
    }

    /// How far this lies after `start`.
    pub fn bytes_from(self, start: Self) -> Lanes<'e> {
        let (cursor, ty) = (self.emitter.cursor(), self.emitter.ty(I64, 1));
        let [to, from] =
            [self, start].map(|it| cursor.value("llvm.ptrtoint", &[it.value], ty, &[]));
        self.emitter.wrap(to, I64, 1) - self.emitter.wrap(from, I64, 1)
    }

    /// One address for each lane of `counts`. LLVM knows only the size of most types of element.
    fn addresses(self, counts: Lanes<'e>, bytes: usize) -> Value {
        let context = self.emitter.context();
        let element = Type::integer(context, 8 * bytes as u32);
        let attributes = [
            ("rawConstantIndices", Attr::i32s(context, &[DYNAMIC_POSITION])),
            ("elem_type", Attr::of_type(element)),
        ];
        let pointer = self.value.ty();
        let lanes = counts.lanes().next_power_of_two();
        let ty = if lanes == 1 { pointer } else { pointer.vector_of(lanes) };
        let operands = [self.value, counts.value()];
        self.emitter.cursor().value("llvm.getelementptr", &operands, ty, &attributes)
    }

    /// Entry `position` of the array of pointers that is here.
    pub fn entry(self, position: usize) -> Self {
        let ty = self.value.ty();
        let slot = self.addresses(self.emitter.int(I64, position as i64), size_of::<u64>());
        Self::new(self.emitter, self.emitter.cursor().value("llvm.load", &[slot], ty, &[]))
    }

    /// `self` if `condition` holds, and `otherwise` if not.
    pub fn only_if(self, condition: Lanes<'e>, otherwise: Self) -> Self {
        let operands = [condition.value(), self.value, otherwise.value];
        let value = self.emitter.cursor().value("arith.select", &operands, self.value.ty(), &[]);
        self.moved(value, otherwise.alignment as i64)
    }

    fn alignment(self, ty: ElementType, attribute_bits: u32) -> [(&'static str, Attr); 1] {
        let attribute = Type::integer(self.emitter.context(), attribute_bits);
        [("alignment", Attr::integer(attribute, ty.bytes().max(self.alignment) as i64))]
    }

    /// A mask of so many lanes, which is false in its padding.
    fn first(self, lanes: usize) -> Lanes<'e> {
        self.emitter.ints(Bool, &vec![1; lanes])
    }

    /// Whether one masked access beats the several narrow ones that LLVM would make of `lanes`.
    fn prefers_mask(self, lanes: usize) -> bool {
        self.emitter.features.avx512
            && lanes > 4
            && !lanes.is_power_of_two()
            && !lanes.is_multiple_of(16)
    }

    /// The width of two overlapping accesses that cover `lanes`, if LLVM would move those one by one.
    fn overlapping_width(self, ty: ElementType, lanes: usize) -> Option<usize> {
        let is_ragged = lanes > 4 && !lanes.is_power_of_two() && lanes * ty.bytes() < GROUP_BYTES;
        (is_ragged && !self.emitter.features.gpu).then(|| 1 << lanes.ilog2())
    }

    pub fn load(self, ty: ElementType, lanes: usize) -> Lanes<'e> {
        if self.prefers_mask(lanes) {
            return self.load_through("llvm.intr.masked.load", self.value, ty, self.first(lanes));
        }
        if let Some(width) = self.overlapping_width(ty, lanes) {
            let rest = lanes - width;
            let [front, back] = [0, rest].map(|at| self.plus(at as i64, ty).load(ty, width));
            return front
                .shuffle(back, &(0..width).chain(2 * width - rest..2 * width).collect_vec());
        }
        let scalar = self.emitter.ty(ty, 1);
        let exact = if lanes == 1 { scalar } else { scalar.vector_of(lanes) };
        let mut value =
            self.emitter.cursor().value("llvm.load", &[self.value], exact, &self.alignment(ty, 64));
        if !lanes.is_power_of_two() {
            let picks = (0..lanes.next_power_of_two()).map(|lane| lane % lanes);
            value = self.emitter.shuffle([value; 2], picks);
        }
        self.emitter.wrap(value, ty, lanes)
    }

    /// Consecutive elements where `mask` is true, and zeros in the other lanes.
    pub fn load_masked(self, ty: ElementType, mask: Lanes<'e>) -> Lanes<'e> {
        let mask =
            if mask.lanes().is_power_of_two() { mask } else { mask & self.first(mask.lanes()) };
        self.load_through("llvm.intr.masked.load", self.value, ty, mask)
    }

    /// The element at each of `offsets`.
    pub fn gather(self, ty: ElementType, offsets: Lanes<'e>) -> Lanes<'e> {
        if self.emitter.features.gpu {
            let load = |lane| self.offset(offsets.extract(lane), ty).load(ty, 1);
            let zeros = self.emitter.int(ty, 0).splat(offsets.lanes());
            return (0..offsets.lanes()).fold(zeros, |all, lane| all.insert(lane, load(lane)));
        }
        let addresses = self.addresses(offsets, ty.bytes());
        self.load_through("llvm.intr.masked.gather", addresses, ty, self.first(offsets.lanes()))
    }

    fn load_through(
        self,
        name: &str,
        address: Value,
        ty: ElementType,
        mask: Lanes<'e>,
    ) -> Lanes<'e> {
        let zero = self.emitter.int(ty, 0).splat(mask.lanes());
        let operands = [address, mask.value(), zero.value()];
        let attributes = self.alignment(ty, 32);
        zero.with_value(self.emitter.cursor().value(
            name,
            &operands,
            zero.value().ty(),
            &attributes,
        ))
    }

    pub fn store(self, data: Lanes<'e>) {
        let (lanes, mut value) = (data.lanes(), data.value());
        if self.prefers_mask(lanes) {
            return self.store_through(
                "llvm.intr.masked.store",
                self.value,
                data,
                self.first(lanes),
            );
        }
        if let Some(width) = self.overlapping_width(data.ty(), lanes) {
            let part = |at: usize| self.plus(at as i64, data.ty()).store(data.pick(at..at + width));
            return [0, lanes - width].into_iter().for_each(part);
        }
        if !lanes.is_power_of_two() {
            value = self.emitter.shuffle([value; 2], 0..lanes);
        }
        let attributes = self.alignment(data.ty(), 64);
        self.emitter.cursor().create("llvm.store", &[value, self.value], &[], &attributes, &[]);
    }

    /// Stores each lane at its own offset.
    pub fn scatter(self, data: Lanes<'e>, offsets: Lanes<'e>) {
        if self.emitter.features.gpu {
            let place = |lane| self.offset(offsets.extract(lane), data.ty());
            return (0..offsets.lanes()).for_each(|lane| place(lane).store(data.extract(lane)));
        }
        let addresses = self.addresses(offsets, data.ty().bytes());
        self.store_through(
            "llvm.intr.masked.scatter",
            addresses,
            data,
            self.first(offsets.lanes()),
        );
    }

    fn store_through(self, name: &str, address: Value, data: Lanes<'e>, mask: Lanes<'e>) {
        let operands = [data.value(), address, mask.value()];
        self.emitter.cursor().create(name, &operands, &[], &self.alignment(data.ty(), 32), &[]);
    }

    /// Asks for the cache line here, which need not exist, to be brought into the second level.
    pub fn prefetch(self) {
        let number = |value| Attr::integer(self.emitter.ty(I32, 1), value);
        let attributes = [("rw", number(0)), ("hint", number(2)), ("cache", number(1))];
        self.emitter.cursor().create("llvm.intr.prefetch", &[self.value], &[], &attributes, &[]);
    }
}
