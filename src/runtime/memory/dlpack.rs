//! Buffers as other libraries take and give them without a copy, by DLPack 1.

use std::ffi::c_void;
use std::ptr::NonNull;

use itertools::{Itertools, izip};

use crate::runtime::{Buffer, Device, Platform};
use crate::types::ElementType::{self, *};
use crate::types::{Result, Shape, invalid, unsupported};

const READ_ONLY: u64 = 1;

/// The type code of each element that fills whole bytes.
const CODES: [(ElementType, u8); 23] = [
    (I8, 0),
    (I16, 0),
    (I32, 0),
    (I64, 0),
    (U8, 1),
    (U16, 1),
    (U32, 1),
    (U64, 1),
    (F16, 2),
    (F32, 2),
    (F64, 2),
    (BF16, 4),
    (C64, 5),
    (C128, 5),
    (Bool, 6),
    (F8E3M4, 7),
    (F8E4M3, 8),
    (F8E4M3B11FNUZ, 9),
    (F8E4M3FN, 10),
    (F8E4M3FNUZ, 11),
    (F8E5M2, 12),
    (F8E5M2FNUZ, 13),
    (F8E8M0FNU, 14),
];

/// What C knows as `DLManagedTensorVersioned`.
#[repr(C)]
struct Managed {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Managed)>,
    flags: u64,
    data: *mut u8,
    /// Its type and its number.
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    dims: *const i64,
    /// In elements. Null stands for row-major.
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Exported {
    managed: Managed,
    _owned: (Buffer, Vec<i64>),
}

struct Imported(NonNull<Managed>);

// SAFETY: DLPack lets any thread call a deleter, and nothing else is done with the tensor.
unsafe impl Send for Imported {}
// SAFETY: likewise.
unsafe impl Sync for Imported {}

impl Drop for Imported {
    fn drop(&mut self) {
        // SAFETY: the tensor is valid until this one call of its deleter.
        unsafe { self.0.as_ref().deleter.inspect(|delete| delete(self.0.as_ptr())) };
    }
}

fn place(device: &Device) -> Result<[i32; 2]> {
    match device.platform() {
        Platform::Cpu => Ok([1, 0]),
        Platform::Cuda => Ok([2, device.id() as i32]),
        Platform::Rocm => Ok([10, device.id() as i32]),
        other => Err(unsupported!("DLPack has no device of the kind {other}")),
    }
}

fn row_major(dims: &[i64]) -> Vec<i64> {
    (1..=dims.len()).map(|next| dims[next..].iter().product()).collect()
}

impl Buffer {
    /// Waits until the buffer is ready, and gives a read-only `DLManagedTensorVersioned` that shares
    /// its memory. Whoever takes it calls its deleter.
    pub fn to_dlpack(&self) -> Result<NonNull<c_void>> {
        unsafe extern "C" fn delete(managed: *mut Managed) {
            // SAFETY: it is the start of the box below, and is deleted once.
            drop(unsafe { Box::from_raw(managed.cast::<Exported>()) });
        }
        let (shape, element) = (self.shape(), self.shape().element());
        let code = CODES.iter().find(|it| it.0 == element);
        let &(_, code) =
            code.ok_or_else(|| unsupported!("DLPack cannot hold {element} in a byte each"))?;
        let strides = row_major(shape.dims());
        let managed = Managed {
            version: [1, 1],
            manager: std::ptr::null_mut(),
            deleter: Some(delete),
            flags: READ_ONLY,
            data: self.address()?.cast_mut(),
            device: place(self.device())?,
            rank: shape.rank() as i32,
            code,
            bits: 8 * element.bytes() as u8,
            lanes: 1,
            // A clone has the same shape, in the same place.
            dims: shape.dims().as_ptr(),
            strides: strides.as_ptr(),
            byte_offset: 0,
        };
        Ok(NonNull::from(Box::leak(Box::new(Exported {
            managed,
            _owned: (self.clone(), strides),
        })))
        .cast())
    }
}

impl Device {
    /// A buffer that shares the memory of a row-major `DLManagedTensorVersioned` on this device, and
    /// only reads it. The tensor is deleted when it is no longer used, also after an error.
    ///
    /// # Safety
    ///
    /// `tensor` must be valid and the caller's to give away, and its elements must be ready, and
    /// stay unchanged until it is deleted.
    pub unsafe fn from_dlpack(&self, tensor: NonNull<c_void>) -> Result<Buffer> {
        let owner = Imported(tensor.cast());
        // SAFETY: every version starts with its number.
        let [major, _] = unsafe { tensor.cast::<[u32; 2]>().read() };
        if major != 1 {
            return Err(unsupported!("the tensor is of DLPack {major}, and hloom knows DLPack 1"));
        }
        // SAFETY: the caller vouches for the tensor.
        let &Managed { data, device, rank, code, bits, lanes, dims, strides, byte_offset, .. } =
            unsafe { owner.0.as_ref() };
        let list = |start: *const i64| match start.is_null() || rank <= 0 {
            true => &[][..],
            // SAFETY: a tensor has a size and a stride for each dimension.
            false => unsafe { std::slice::from_raw_parts(start, rank as usize) },
        };
        let element =
            CODES.iter().find(|it| (it.1, 8 * it.0.bytes(), 1) == (code, bits.into(), lanes));
        let unknown = || {
            unsupported!(
                "hloom has no element of DLPack's type {code} with {lanes} times {bits} bits"
            )
        };
        let shape = Shape::new(element.ok_or_else(unknown)?.0, list(dims));
        shape.check()?;
        if device != place(self)? {
            return Err(invalid!("the tensor is on DLPack's device {device:?}, and not on {self}"));
        }
        let is_apart = |(&size, &given, dense)| size > 1 && given != dense;
        if shape.count() > 0
            && izip!(shape.dims(), list(strides), row_major(shape.dims())).any(is_apart)
        {
            let strides = list(strides).iter().format(", ");
            return Err(unsupported!(
                "{shape} has the strides [{strides}]; make it contiguous first"
            ));
        }
        match NonNull::new(data.wrapping_add(byte_offset as usize)) {
            // SAFETY: the caller vouches for the elements, which the owner keeps.
            Some(start) => unsafe { self.view_own(shape, start, owner) },
            None => self.upload_bytes(shape, &[]),
        }
    }
}
