//! AMX's instructions, on eight tiles of 16 rows of 64 bytes.
//!
//! Tiles are named by their numbers, so LLVM neither allocates nor configures them.

use super::{Emitter, Pointer};
use crate::ir::Value;
use crate::types::ElementType::{self, BF16, I8, I64, U8, U16};

#[derive(Clone, Copy)]
pub struct Amx<'e>(&'e Emitter);

impl<'e> Amx<'e> {
    /// Gives every tile its full size, if the target has tiles. `room` has 64 bytes.
    pub fn configure(emitter: &'e Emitter, room: Pointer<'e>) -> Option<Self> {
        let amx = emitter.features.amx.then_some(Self(emitter))?;
        room.store(emitter.int(U8, 0).splat(64));
        // The palette, the bytes in a row of each tile, and its rows.
        room.store(emitter.int(U8, 1));
        room.plus(16, U8).store(emitter.int(U16, 64).splat(8));
        room.plus(48, U8).store(emitter.int(U8, 16).splat(8));
        amx.call("ldtilecfg", &[], &[room.value()]);
        Some(amx)
    }

    /// Spares the system from saving the tiles whenever it switches threads.
    pub fn release(self) {
        self.call("tilerelease", &[], &[]);
    }

    pub fn zero(self, tile: i64) {
        self.call("tilezero", &[tile], &[]);
    }

    /// Loads rows that lie `pitch` bytes apart.
    pub fn load(self, tile: i64, first: Pointer<'e>, pitch: i64) {
        self.call("tileloadd64", &[tile], &[first.value(), self.0.int(I64, pitch).value()]);
    }

    pub fn store(self, tile: i64, first: Pointer<'e>, pitch: i64) {
        self.call("tilestored64", &[tile], &[first.value(), self.0.int(I64, pitch).value()]);
    }

    /// Adds to the first of `tiles` the product of the others, whose elements have these `types`.
    pub fn multiply(self, tiles: [i64; 3], types: [ElementType; 2]) {
        let [left, right] = types.map(|ty| if ty == I8 { 's' } else { 'u' });
        let name =
            if types[0] == BF16 { "tdpbf16ps".into() } else { format!("tdpb{left}{right}d") };
        self.call(&name, &tiles, &[]);
    }

    fn call(self, name: &str, tiles: &[i64], operands: &[Value]) {
        let tiles = tiles.iter().map(|&tile| self.0.int(I8, tile).value());
        let operands: Vec<_> = tiles.chain(operands.iter().copied()).collect();
        self.0.cursor().intrinsic(&format!("llvm.x86.{name}"), &operands, &[]);
    }
}
