//! The numbers, lists and sections that MLIR's bytecode is made of.

use std::fmt;

use crate::types::{Error, ErrorKind, Result};

pub fn damaged(fault: impl fmt::Display) -> Error {
    Error::new(ErrorKind::DataLoss, format!("the portable artifact is damaged: {fault}"))
}

/// The item that the bytecode refers to by `number`.
pub fn numbered<T>(items: &[T], number: usize) -> Result<&T> {
    items.get(number).ok_or_else(|| damaged("it refers to an entry that it does not have"))
}

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    pub fn is_at_end(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let taken = self.rest().get(..count).ok_or_else(|| damaged("it is cut short"))?;
        self.position += count;
        Ok(taken)
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.bytes(1)?[0])
    }

    /// A number whose first byte has a trailing zero for each byte that follows.
    pub fn unsigned(&mut self) -> Result<u64> {
        let first = self.byte()?;
        let following = first.trailing_zeros();
        let bytes = self.bytes(following as usize)?;
        let high = bytes.iter().rfold(0, |value, &byte| value << 8 | u64::from(byte));
        Ok(if first == 0 { high } else { (high << 8 | u64::from(first)) >> (following + 1) })
    }

    /// A number with its sign in the lowest bit.
    pub fn signed(&mut self) -> Result<i64> {
        let zigzag = self.unsigned()?;
        Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    /// A count, or the number of an entry.
    pub fn number(&mut self) -> Result<usize> {
        Ok(self.unsigned()?.try_into().unwrap_or(usize::MAX))
    }

    /// A number with a flag in the lowest bit.
    pub fn flagged(&mut self) -> Result<(usize, bool)> {
        self.number().map(|both| (both >> 1, both & 1 == 1))
    }

    pub fn optional_number(&mut self) -> Result<Option<usize>> {
        self.flagged().map(|(number, is_present)| is_present.then_some(number))
    }

    /// The bits of an integer or a float of that width.
    pub fn bits(&mut self, width: u32) -> Result<i64> {
        if width <= 8 { self.byte().map(i64::from) } else { self.signed() }
    }

    pub fn double(&mut self) -> Result<f64> {
        self.signed().map(|bits| f64::from_bits(bits as u64))
    }

    pub fn blob(&mut self) -> Result<&'a [u8]> {
        let length = self.number()?;
        self.bytes(length)
    }

    /// Text that ends with a NUL.
    pub fn text(&mut self) -> Result<&'a str> {
        let length = memchr::memchr(0, self.rest()).unwrap_or(self.rest().len());
        let text = &self.bytes(length + 1)?[..length];
        str::from_utf8(text).map_err(|_| damaged("a name is not UTF-8"))
    }

    /// `count` items, each of which must take at least a byte.
    pub fn repeat<T>(
        &mut self,
        count: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..count).map(|_| item(self)).collect()
    }

    /// A count, then that many items.
    pub fn list<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = self.number()?;
        self.repeat(count, item)
    }

    /// The kind and the contents of a section.
    pub fn section(&mut self) -> Result<(u8, &'a [u8])> {
        const IS_ALIGNED: u8 = 0x80;

        let (kind, length) = (self.byte()?, self.number()?);
        if kind & IS_ALIGNED != 0 {
            let alignment = self.number()?;
            let start = self.position.checked_next_multiple_of(alignment);
            self.bytes(start.unwrap_or(usize::MAX) - self.position)?;
        }
        Ok((kind & !IS_ALIGNED, self.bytes(length)?))
    }
}
