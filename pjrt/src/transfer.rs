//! Arrays on their way between the caller's memory and buffers.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{NonNull, with_exposed_provenance_mut};

use hloom::{Error, ErrorKind, Platform, Result, Shape, Trigger};

use crate::abi::{Header, Span, slice};
use crate::buffer::Buffer;
use crate::client::Client;
use crate::device::Device;
use crate::error::{invalid, unsupported};
use crate::event::Event;
use crate::memory::Memory;
use crate::{element, strided};

/// From this value of `PJRT_HostBufferSemantics` on, the caller lets a buffer keep its memory.
const ZERO_COPY: c_int = 2;

/// Memory is shared just where XLA shares it, since a program that changes an array after it has
/// handed it over may depend on having been copied.
const SHARED_ALIGNMENT: usize = 64;

const TILED: c_int = 0;

structs! {
    struct Tiled = "Buffer_MemoryLayout_Tiled"; {
        struct_size: Header,
        minor_to_major: Span<i64>,
        tile_dims: *const i64,
        tile_dim_sizes: *const usize,
        num_tiles: usize,
    }

    /// With another type, the union holds something shorter than `tiled`.
    struct MemoryLayout = "Buffer_MemoryLayout"; {
        struct_size: Header,
        tiled: MaybeUninit<Tiled>,
        r#type: c_int,
    }
}

impl MemoryLayout {
    fn strides(&self, shape: &Shape) -> Result<Vec<i64>> {
        // SAFETY: the type says which member of the union is there.
        let tiled = (self.r#type == TILED).then(|| unsafe { self.tiled.assume_init_ref() });
        let order = tiled.filter(|tiled| tiled.num_tiles == 0).map(|tiled| &*tiled.minor_to_major);
        let order = order.ok_or_else(|| unsupported("a layout can only order the dimensions"))?;
        let rank = shape.rank();
        if order.len() != rank || !(0..rank as i64).all(|axis| order.contains(&axis)) {
            return Err(invalid(format!("{order:?} is no order of the dimensions of {shape}")));
        }
        Ok(strided::dense(shape, order.iter().map(|&axis| axis as usize)))
    }
}

fn require_row_major(layout: Option<&MemoryLayout>, shape: &Shape) -> Result<()> {
    match layout.map(|layout| layout.strides(shape)).transpose()? {
        Some(strides) if !strided::is_row_major(shape, &strides) => {
            Err(unsupported("hloom's buffers are always row-major"))
        }
        _ => Ok(()),
    }
}

/// Memory of another library, which is told when it is no longer used.
struct Loan {
    start: Option<NonNull<u8>>,
    end: Option<unsafe extern "C" fn(Option<NonNull<u8>>, *mut c_void)>,
    argument: *mut c_void,
}

// SAFETY: the API lets any thread end a loan.
unsafe impl Send for Loan {}
// SAFETY: nothing else is done with one.
unsafe impl Sync for Loan {}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the caller gave this function with these arguments, to be called once.
        self.end.inspect(|end| unsafe { end(self.start, self.argument) });
    }
}

/// An array in the caller's memory. No strides stand for the row-major ones.
struct Source<'a> {
    start: NonNull<u8>,
    shape: Shape,
    strides: &'a [i64],
}

impl Source<'_> {
    /// The buffer, and the event of the memory being the caller's again.
    ///
    /// # Safety
    ///
    /// The array must be there during the call, and with `may_share` until that event.
    unsafe fn upload(
        self,
        device: &hloom::Device,
        may_share: bool,
    ) -> Result<(hloom::Buffer, Box<Event>)> {
        let Self { start, shape, strides } = self;
        let size = shape.bytes();
        if shape.dims().iter().any(|&dim| dim < 0) || size > isize::MAX as usize {
            return Err(invalid(format!("no array has the shape {shape}")));
        }
        if !strides.is_empty() && strides.len() != shape.rank() {
            return Err(invalid(format!("{shape} cannot have the strides {strides:?}")));
        }
        if !strided::is_row_major(&shape, strides) {
            let mut dense = Vec::new();
            let exhausted =
                |_| Error::new(ErrorKind::ResourceExhausted, format!("no memory for {shape}"));
            dense.try_reserve_exact(size).map_err(exhausted)?;
            dense.resize(size, 0);
            let to = (dense.as_mut_ptr(), &*strided::row_major(&shape));
            // SAFETY: the caller vouches for the source, and the vector has the array's size.
            unsafe { strided::copy(&shape, (start.as_ptr(), strides), to) };
            return Ok((device.upload_bytes(shape, &dense)?, Event::ready()));
        }
        if may_share && start.addr().get().is_multiple_of(SHARED_ALIGNMENT) {
            let trigger = Trigger::default();
            let released = Event::of(trigger.event());
            // SAFETY: the caller leaves the memory alone until the trigger is dropped.
            return Ok((unsafe { device.view(shape, start, trigger) }?, released));
        }
        // SAFETY: the caller vouches for the array, which is dense.
        Ok((device.upload_bytes(shape, unsafe { slice(start.as_ptr(), size) })?, Event::ready()))
    }
}

/// # Safety
///
/// `to` must have room for the buffer's bytes.
unsafe fn download(buffer: &hloom::Buffer, to: *mut u8, strides: &[i64]) -> Result<()> {
    let shape = buffer.shape();
    let copy;
    let from = if buffer.device().platform() == Platform::Cpu {
        buffer.address()?
    } else {
        copy = buffer.to_host()?;
        copy.as_bytes().as_ptr()
    };
    if strided::is_row_major(shape, strides) {
        // SAFETY: both sides have this many bytes, and the caller's are not a buffer's.
        unsafe { to.copy_from_nonoverlapping(from, shape.bytes()) };
    } else {
        // SAFETY: likewise, and both layouts are dense.
        unsafe { strided::copy(shape, (from, &strided::row_major(shape)), (to, strides)) };
    }
    Ok(())
}

functions! {
    fn Client_BufferFromHostBuffer(
        client: &'static Client,
        data: Option<NonNull<u8>>,
        r#type: c_int,
        dims: Span<i64>,
        byte_strides: Span<i64>,
        host_buffer_semantics: c_int,
        device: Option<&'static Device>,
        memory: Option<&'static Memory>,
        device_layout: Option<&'static MemoryLayout>,
    ) -> (done_with_host_buffer: Box<Event>, buffer: Box<Buffer>) {
        let target = memory.unwrap_or(device.unwrap_or(client.own_devices()[0]).memories()[0]);
        let (contents, released) = if *r#type == element::TOKEN {
            (target.device.inner()?.token()?, Event::ready())
        } else {
            let shape = Shape::new(element::from_code(*r#type)?, &**dims);
            require_row_major(*device_layout, &shape)?;
            let start = data.or((shape.count() == 0).then(NonNull::dangling));
            let start = start.ok_or_else(|| invalid(format!("{shape} has no data")))?;
            let source = Source { start, shape, strides: byte_strides };
            // SAFETY: this is what the caller promises with these semantics.
            unsafe { source.upload(&target.device.inner()?, *host_buffer_semantics >= ZERO_COPY) }?
        };
        (released, Buffer::new(contents, target))
    }

    /// With no destination, it asks for the size of one.
    fn Buffer_ToHostBuffer(
        src: &'static Buffer,
        host_layout: Option<&'static MemoryLayout>,
        dst: *mut u8,
        dst_size: usize,
    ) -> (event: Box<Event>) {
        let size = src.shape.bytes();
        let (contents, trigger) = (src.contents()?, Trigger::default());
        let done = Event::of(trigger.event());
        if dst.is_null() {
            *dst_size = size;
        } else if *dst_size < size {
            return Err(invalid(format!("{} does not fit in {dst_size} bytes", src.shape)));
        } else {
            let strides = host_layout.map(|it| it.strides(&src.shape)).transpose()?.unwrap_or_default();
            let (to, ready) = (dst.expose_provenance(), contents.ready());
            // SAFETY: the destination has room, and the caller keeps it until the event.
            let copy = move |()| unsafe { download(&contents, with_exposed_provenance_mut(to), &strides) };
            ready.on_ready(|outcome| trigger.pull(outcome.and_then(copy)));
        }
        done
    }

    fn Client_CreateViewOfDeviceBuffer(
        client: &'static Client,
        device_buffer_ptr: Option<NonNull<u8>>,
        dims: Span<i64>,
        element_type: c_int,
        layout: Option<&'static MemoryLayout>,
        device: Option<&'static Device>,
        on_delete_callback: Option<unsafe extern "C" fn(Option<NonNull<u8>>, *mut c_void)>,
        on_delete_callback_arg: *mut c_void,
        stream: isize,
        buffer: MaybeUninit<Box<Buffer>>,
        memory: Option<&'static Memory>,
    ) {
        let target = memory.unwrap_or(device.unwrap_or(client.own_devices()[0]).memories()[0]);
        let (shape, place) = (Shape::new(element::from_code(*element_type)?, &**dims), target.device.inner()?);
        let strides = layout.map(|it| it.strides(&shape)).transpose()?.unwrap_or_default();
        if place.platform() != Platform::Cpu {
            return Err(unsupported("only the CPU shares memory with other libraries"));
        }
        let loan = Loan { start: *device_buffer_ptr, end: *on_delete_callback, argument: *on_delete_callback_arg };
        let start = loan.start.unwrap_or(NonNull::dangling());
        // SAFETY: the caller lends the array until the loan ends.
        let view = unsafe {
            match strided::is_row_major(&shape, &strides) {
                true => place.view(shape, start, loan)?,
                false => Source { start, shape, strides: &strides }.upload(&place, false)?.0,
            }
        };
        buffer.write(Buffer::new(view, target));
    }
}
