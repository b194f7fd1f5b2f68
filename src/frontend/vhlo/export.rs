//! Reads what `jax.export.Exported.serialize()` writes, which is a FlatBuffer.

/// Where the root table's index of fields has the offsets of `platforms` and of
/// `mlir_module_serialized`.
const PLATFORMS_FIELD: usize = 22;
const MODULE_FIELD: usize = 30;
/// JAX knows a handful.
const MAX_PLATFORMS: usize = 64;

/// Bytes that may be an export. Whatever lies outside them is absent.
#[derive(Clone, Copy)]
pub struct Export<'a>(pub &'a [u8]);

impl<'a> Export<'a> {
    /// The bytes in the place of the program.
    pub fn module(self) -> Option<&'a [u8]> {
        self.bytes(self.field(MODULE_FIELD)?)
    }

    pub fn platforms(self) -> Option<Vec<&'a str>> {
        let vector = self.field(PLATFORMS_FIELD)?;
        let count = self.word(vector).filter(|&count| count as usize <= MAX_PLATFORMS)?;
        let name = |at: usize| str::from_utf8(self.bytes(self.follow(vector + 4 * at)?)?).ok();
        (1..=count as usize).map(name).collect()
    }

    /// The place of the vector that is a field of the root table.
    fn field(self, field: usize) -> Option<usize> {
        let table = self.follow(0)?;
        let index = table.checked_add_signed(-(self.word(table)? as i32 as isize))?;
        self.half(index).filter(|&size| size > field)?;
        self.follow(table + self.half(index + field).filter(|&offset| offset != 0)?)
    }

    fn bytes(self, vector: usize) -> Option<&'a [u8]> {
        let (length, rest) = (self.word(vector)? as usize, &self.0[vector + 4..]);
        // What is left of a file that was cut short gets the error of an artifact.
        Some(rest.get(..length).unwrap_or(rest))
    }

    fn follow(self, offset: usize) -> Option<usize> {
        Some(offset + self.word(offset)? as usize)
    }

    fn word(self, at: usize) -> Option<u32> {
        Some(u32::from_le_bytes(*self.0.get(at..)?.first_chunk()?))
    }

    fn half(self, at: usize) -> Option<usize> {
        Some(u16::from_le_bytes(*self.0.get(at..)?.first_chunk()?).into())
    }
}
