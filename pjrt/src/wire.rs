//! As much of the wire format of protocol buffers as a few fields need.

use hloom::{Error, Result};

use crate::error::invalid;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const BYTES: u64 = 2;
const FIXED_32: u64 = 5;

/// The fields of a message, by number. Those of a fixed width are skipped.
#[derive(Default)]
pub struct Message<'a> {
    integers: Vec<(u64, u64)>,
    strings: Vec<(u64, &'a [u8])>,
}

impl<'a> Message<'a> {
    pub fn read(mut bytes: &'a [u8]) -> Result<Self> {
        let (mut message, rest) = (Self::default(), &mut bytes);
        while !rest.is_empty() {
            let key = read_varint(rest)?;
            match key & 7 {
                VARINT => message.integers.push((key >> 3, read_varint(rest)?)),
                BYTES => {
                    let length = read_varint(rest)?;
                    message.strings.push((key >> 3, take(rest, length)?));
                }
                FIXED_64 => _ = take(rest, 8)?,
                FIXED_32 => _ = take(rest, 4)?,
                _ => return Err(malformed()),
            }
        }
        Ok(message)
    }

    /// 0 if the field is absent.
    pub fn integer(&self, number: u64) -> u64 {
        self.integers.iter().rfind(|field| field.0 == number).map_or(0, |field| field.1)
    }

    /// A repeated field, packed or not.
    pub fn integers(&self, number: u64) -> Result<Vec<u64>> {
        let single = self.integers.iter().filter(|field| field.0 == number);
        let mut all: Vec<_> = single.map(|field| field.1).collect();
        for mut packed in self.strings(number) {
            while !packed.is_empty() {
                all.push(read_varint(&mut packed)?);
            }
        }
        Ok(all)
    }

    pub fn strings(&self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.strings.iter().filter(move |field| field.0 == number).map(|field| field.1)
    }

    /// Empty if the field is absent.
    pub fn string(&self, number: u64) -> &'a [u8] {
        self.strings(number).last().unwrap_or_default()
    }

    /// An empty message if the field is absent.
    pub fn message(&self, number: u64) -> Result<Self> {
        Self::read(self.string(number))
    }
}

fn malformed() -> Error {
    invalid("the compile options, or the saved executable, are no well-formed protocol buffer")
}

fn take<'a>(bytes: &mut &'a [u8], length: u64) -> Result<&'a [u8]> {
    bytes.split_off(..length as usize).ok_or_else(malformed)
}

fn read_varint(bytes: &mut &[u8]) -> Result<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first().ok_or_else(malformed)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(malformed())
}

fn varint(mut value: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

pub fn integer_field(number: u64, value: u64) -> Vec<u8> {
    [varint(number << 3 | VARINT), varint(value)].concat()
}

pub fn message_field(number: u64, message: Vec<u8>) -> Vec<u8> {
    [varint(number << 3 | BYTES), varint(message.len() as u64), message].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_read_back_and_every_truncation_is_an_error() {
        let bytes = message_field(20, [integer_field(1, 300), vec![0x0a, 2, 7, 8]].concat());
        let inner = Message::read(&bytes).unwrap().message(20).unwrap();
        assert_eq!(inner.integers(1).unwrap(), [300, 7, 8]);
        assert!((1..bytes.len()).all(|end| Message::read(&bytes[..end]).is_err()));
    }
}
