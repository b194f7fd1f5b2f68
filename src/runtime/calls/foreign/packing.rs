//! Gives a handler elements of 2 and 4 bits as XLA keeps them: several to a byte, the first in the
//! lowest bits, and with no gap between rows. hloom keeps each in a byte of its own.

use std::slice;

use crate::artifact::Slot;
use crate::runtime::{CustomCall, Memory};
use crate::types::{Result, unsupported};

/// Runs `handler` on the addresses of the call's operands and results, in XLA's layout.
pub fn with_packed(
    call: &CustomCall<'_>,
    handler: impl FnOnce(&[*mut u8]) -> Result<()>,
) -> Result<()> {
    let (site, own) = (call.site(), call.pointers());
    let slots = site.operands.iter().chain(&site.results).enumerate();
    let narrow: Vec<_> = slots.filter_map(|(at, slot)| Narrow::of(at, slot)).collect();
    if narrow.is_empty() {
        return handler(own);
    }
    if call.device().gpu().is_some() {
        return Err(unsupported!(
            "on a GPU, a handler in C cannot take elements of {} bits; pack them into bytes with \
             `bitcast_convert`",
            narrow[0].bits
        ));
    }

    let (mut buffers, mut copies) = (own.to_vec(), Vec::new());
    for (position, array) in narrow.iter().enumerate() {
        // An aliased result shares the copy of its operand.
        if let Some(same) = narrow[..position].iter().find(|other| {
            (own[other.slot], other.count, other.bits) == (own[array.slot], array.count, array.bits)
        }) {
            buffers[array.slot] = buffers[same.slot];
            continue;
        }
        let copy = Memory::allocate(call.device().own_allocator(), array.packed_bytes())?;
        buffers[array.slot] = copy.as_ptr();
        // SAFETY: the copy is new, and has this many bytes.
        unsafe { copy.as_ptr().write_bytes(0, array.packed_bytes()) };
        if array.slot < site.operands.len() {
            // SAFETY: as above, and the operand has a byte for each element.
            unsafe { array.pack(own[array.slot], copy.as_ptr()) };
        }
        copies.push(copy);
    }
    handler(&buffers)?;
    for result in narrow.iter().filter(|array| array.slot >= site.operands.len()) {
        // SAFETY: `copies` still holds the packed array, and the result is this call's to write.
        unsafe { result.unpack(buffers[result.slot], own[result.slot]) };
    }
    Ok(())
}

/// An operand or a result that XLA would pack.
struct Narrow {
    slot: usize,
    count: usize,
    bits: usize,
}

impl Narrow {
    fn of(position: usize, slot: &Slot) -> Option<Self> {
        let (count, bits) = (slot.bytes(), slot.shape.as_ref()?.element().bits() as usize);
        (count > 0 && matches!(bits, 2 | 4)).then_some(Self { slot: position, count, bits })
    }

    fn packed_bytes(&self) -> usize {
        self.count.div_ceil(8 / self.bits)
    }

    /// The byte of an element, and its shift there.
    fn place(&self, element: usize) -> (usize, usize) {
        (element * self.bits / 8, element * self.bits % 8)
    }

    fn mask(&self) -> u8 {
        (1 << self.bits) - 1
    }

    /// # Safety
    ///
    /// `from` must be the array, and `to` other memory of [`Self::packed_bytes`] zeros.
    unsafe fn pack(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller vouches for both.
        let (from, to) = unsafe {
            (
                slice::from_raw_parts(from, self.count),
                slice::from_raw_parts_mut(to, self.packed_bytes()),
            )
        };
        for (position, element) in from.iter().enumerate() {
            let (byte, shift) = self.place(position);
            to[byte] |= (element & self.mask()) << shift;
        }
    }

    /// # Safety
    ///
    /// `from` must be the packed array, and `to` other memory with a byte for each element.
    unsafe fn unpack(&self, from: *const u8, to: *mut u8) {
        // SAFETY: the caller vouches for both.
        let (from, to) = unsafe {
            (
                slice::from_raw_parts(from, self.packed_bytes()),
                slice::from_raw_parts_mut(to, self.count),
            )
        };
        for (position, element) in to.iter_mut().enumerate() {
            let (byte, shift) = self.place(position);
            *element = from[byte] >> shift & self.mask();
        }
    }
}
