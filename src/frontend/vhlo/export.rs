//! Finds the program in what `jax.export.Exported.serialize()` writes, which is a FlatBuffer.

/// Where the root table's index of fields has the offset of `mlir_module_serialized`.
const MODULE_FIELD: usize = 30;

/// The bytes in the place of the program, if `buffer` has such a place.
pub fn module(buffer: &[u8]) -> Option<&[u8]> {
    let word = |at: usize| Some(u32::from_le_bytes(*buffer.get(at..)?.first_chunk()?));
    let half = |at: usize| Some(usize::from(u16::from_le_bytes(*buffer.get(at..)?.first_chunk()?)));

    let table = word(0)? as usize;
    let index = table.checked_add_signed(-(word(table)? as i32 as isize))?;
    half(index).filter(|&size| size > MODULE_FIELD)?;
    let field = table + half(index + MODULE_FIELD)?;
    let vector = field + word(field)? as usize;
    let (length, rest) = (word(vector)? as usize, &buffer[vector + 4..]);
    // What is left of a file that was cut short gets the error of an artifact.
    Some(rest.get(..length).unwrap_or(rest))
}
