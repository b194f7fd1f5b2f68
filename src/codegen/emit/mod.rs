//! Emits scalar and vector IR, in such a way that the emitting code reads like arithmetic.
//!
//! Invariant: nothing emitted here becomes a call out of the program on any target, and floating-point
//! ops round exactly as written: LLVM is never allowed to contract or reassociate them.

mod convert;
mod divergent;
mod dot;
mod lanes;
mod library;
mod masks;
mod mode;
mod operators;
mod permute;
mod pointer;
mod tiles;

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::dot::Dots;
pub use self::lanes::{Lanes, Operand};
pub use self::library::{Library, function};
pub use self::mode::FloatMode;
pub use self::permute::GROUP_BYTES;
pub use self::pointer::Pointer;
pub use self::tiles::Amx;
use crate::ir::{Attr, Block, Context, Cursor, Type, Value};
use crate::types::ElementType;

/// The instructions that a target has beyond the ones that every target has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Features {
    /// The width of a register.
    pub vector_bytes: usize,
    /// A minimum and a maximum of floats as IEEE 754 defines them.
    pub ieee_extrema: bool,
    /// A fused multiply-add.
    pub fma: bool,
    /// Rounding a float to a whole number: floor, ceiling, truncation and ties to even.
    pub rounding: bool,
    /// Conversion between f16 and f32.
    pub half_conversion: bool,
    /// Rounding from f32 to bf16.
    pub bfloat_conversion: bool,
    /// AVX-512: cheap masks, a minimum of 64-bit integers, and scaling by a power of two.
    pub avx512: bool,
    pub dots: Dots,
    /// AMX's tiles, for bf16 and for bytes.
    pub amx: bool,
    /// x86's control register, in which subnormal numbers can be made to count as zero.
    pub mxcsr: bool,
    /// Whether it is a GPU, whose indices are best narrow and whose only vector instructions are
    /// aligned loads and stores.
    pub gpu: bool,
    /// Whether negating a float, or taking its magnitude, may give any NaN for one.
    pub alters_nans: bool,
}

impl Features {
    /// Whether an instruction loads only those lanes of `ty` that a mask picks.
    pub fn masks_loads_of(self, ty: ElementType) -> bool {
        self.avx512 || self.vector_bytes >= 32 && ty.bytes() >= 4
    }
}

/// A constant that is the same in all its lanes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Splat {
    ty: ElementType,
    /// An integer, or the bits of an f64.
    payload: i64,
    lanes: usize,
}

/// Where the ops of one function go, and the constants that it has so far.
pub struct Emitter {
    cursor: Cell<Cursor>,
    entry: Block,
    features: Features,
    library: Option<Rc<Library>>,
    constants: RefCell<FxHashMap<Splat, Value>>,
    payloads: RefCell<FxHashMap<Value, i64>>,
    /// The parts of wide masks that were made again.
    masks: RefCell<FxHashMap<(Value, Range<usize>), Value>>,
}

impl Emitter {
    /// Emits at `cursor`, which is in a function's entry block. Constants go to that block's top.
    pub fn new(cursor: Cursor, features: Features) -> Self {
        Self {
            cursor: Cell::new(cursor),
            entry: cursor.block(),
            features,
            library: None,
            constants: RefCell::default(),
            payloads: RefCell::default(),
            masks: RefCell::default(),
        }
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor.get()
    }

    pub fn context(&self) -> Context {
        self.cursor().context()
    }

    pub fn features(&self) -> Features {
        self.features
    }

    /// Emits at the end of `block` while `body` runs.
    pub fn within<T>(&self, block: Block, body: impl FnOnce() -> T) -> T {
        self.at(Cursor::at_end(block, self.cursor().location()), body)
    }

    /// Emits at `cursor` while `body` runs.
    pub fn at<T>(&self, cursor: Cursor, body: impl FnOnce() -> T) -> T {
        let outer = self.cursor.replace(cursor);
        let result = body();
        self.cursor.set(outer);
        result
    }

    /// The MLIR type of `lanes` lanes of `ty`: a scalar if there is one, and signless.
    ///
    /// A vector is padded to a power of two, with lanes that mean nothing: LLVM takes any other
    /// apart into scalars wherever it crosses the edge of a block.
    pub fn ty(&self, ty: ElementType, lanes: usize) -> Type {
        let scalar = match ty.is_integer() {
            true => Type::integer(self.context(), ty.bits()),
            false => Type::of_element(self.context(), ty),
        };
        if lanes == 1 { scalar } else { scalar.vector_of(lanes.next_power_of_two()) }
    }

    pub fn wrap(&self, value: Value, ty: ElementType, lanes: usize) -> Lanes<'_> {
        debug_assert!(value.ty() == self.ty(ty, lanes), "{} is not {lanes} x {ty}", value.ty());
        Lanes { emitter: self, value, ty, lanes }
    }

    /// A scalar constant. For an integer type or a boolean, `value` wraps around.
    pub fn int(&self, ty: ElementType, value: i64) -> Lanes<'_> {
        self.int_splat(ty, value, 1)
    }

    /// The greatest value of the signed integer type `ty`, as a scalar.
    pub fn greatest(&self, ty: ElementType) -> Lanes<'_> {
        self.int(ty, i64::MAX >> (64 - ty.bits()))
    }

    /// A scalar constant: `value`, rounded to `ty`.
    pub fn float(&self, ty: ElementType, value: f64) -> Lanes<'_> {
        self.float_splat(ty, value, 1)
    }

    /// The integers 0, 1, 2…, one in each lane.
    pub fn iota(&self, ty: ElementType, lanes: usize) -> Lanes<'_> {
        self.ints(ty, &(0..lanes as i64).collect::<Vec<_>>())
    }

    /// A constant with one of `values` in each lane.
    pub fn ints(&self, ty: ElementType, values: &[i64]) -> Lanes<'_> {
        let mut payloads: Vec<_> = values.iter().map(|&value| payload_of(ty, value)).collect();
        payloads.resize(values.len().next_power_of_two(), 0);
        self.wrap(self.define(ty, values.len(), &payloads), ty, values.len())
    }

    fn int_splat(&self, ty: ElementType, value: i64, lanes: usize) -> Lanes<'_> {
        self.constant(Splat { ty, payload: payload_of(ty, value), lanes })
    }

    fn float_splat(&self, ty: ElementType, value: f64, lanes: usize) -> Lanes<'_> {
        assert!(ty.is_float(), "{value} is not of type {ty}");
        self.constant(Splat { ty, payload: value.to_bits() as i64, lanes })
    }

    fn constant(&self, splat: Splat) -> Lanes<'_> {
        let Splat { ty, payload, lanes } = splat;
        let value = *self.constants.borrow_mut().entry(splat).or_insert_with(|| {
            let value = self.define(ty, lanes, &[payload]);
            self.payloads.borrow_mut().insert(value, payload);
            value
        });
        Lanes { emitter: self, value, ty, lanes }
    }

    /// Defines a constant from a payload for each lane, or one for all.
    fn define(&self, ty: ElementType, lanes: usize, payloads: &[i64]) -> Value {
        let (scalar, whole) = (self.ty(ty, 1), self.ty(ty, lanes));
        let attribute = |&payload: &i64| match ty.is_float() {
            true => Attr::float(scalar, f64::from_bits(payload as u64)),
            false => Attr::integer(scalar, payload),
        };
        let items: Vec<_> = payloads.iter().map(attribute).collect();
        let value = if lanes == 1 { items[0] } else { Attr::elements(whole, &items) };
        let end = || Cursor::at_end(self.entry, self.cursor().location());
        let top = self.entry.first().map_or_else(end, Cursor::before);
        top.value("arith.constant", &[], whole, &[("value", value)])
    }
}

/// The payload of the integer `value` in the type `ty`.
fn payload_of(ty: ElementType, value: i64) -> i64 {
    if ty.is_float() {
        return (value as f64).to_bits() as i64;
    }
    let unused = 64 - ty.bits();
    (value << unused) >> unused
}
