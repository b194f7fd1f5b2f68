//! The caller's functions for a program's `send` and `recv` ops, as hloom's hooks.

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;

use hloom::{HostHooks, Result, ResultStream};

use crate::abi::slice;
use crate::error::{MakeError, Status, invalid, make_error};
use crate::event::Event;

type SendCallback = unsafe extern "C" fn(&mut Chunk, &MakeError, usize, bool, Opaque) -> Status;
type ReceiveCallback = unsafe extern "C" fn(Box<Stream>, Opaque);

/// The caller's own argument to its callback.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Opaque(*mut c_void);

// SAFETY: the API lets any thread call a callback.
unsafe impl Send for Opaque {}
// SAFETY: as for `Send`.
unsafe impl Sync for Opaque {}

structs! {
    #[derive(Clone, Copy)]
    struct SendInfo = "SendCallbackInfo"; {
        channel_id: i64,
        user_arg: Opaque,
        send_callback: SendCallback,
    }

    #[derive(Clone, Copy)]
    struct ReceiveInfo = "RecvCallbackInfo"; {
        channel_id: i64,
        user_arg: Opaque,
        recv_callback: ReceiveCallback,
    }

    /// Bytes, which whoever is handed them deletes.
    struct Chunk = "Chunk"; {
        data: *mut u8,
        size: usize,
        deleter: Option<unsafe extern "C" fn(*mut u8, *mut c_void)>,
        deleter_arg: *mut c_void,
    }
}

/// What C knows as `PJRT_CopyToDeviceStream`. The caller may fill it later, from any thread.
struct Stream {
    chunks: mpsc::Sender<hloom::Chunk>,
    total_bytes: usize,
    granule_bytes: usize,
    added_bytes: AtomicUsize,
}

/// The hooks of one device. They must not be used after the execution that they were given for.
pub fn hooks(replica: usize, sends: &[SendInfo], receives: &[ReceiveInfo]) -> HostHooks {
    let hooks = sends.iter().fold(HostHooks::default(), |hooks, &info| {
        hooks.on_send(replica, info.channel_id, move |_, chunk| info.send(chunk))
    });
    receives.iter().fold(hooks, |hooks, &info| {
        hooks.on_receive(replica, info.channel_id, move |_, result| info.receive(result))
    })
}

impl SendInfo {
    fn send(self, mut bytes: hloom::Chunk) -> Result<()> {
        unsafe extern "C" fn delete(_: *mut u8, owner: *mut c_void) {
            // SAFETY: this is the box below, and a chunk is deleted once.
            drop(unsafe { Box::from_raw(owner.cast::<hloom::Chunk>()) });
        }
        let (data, size) = (bytes.as_mut_ptr(), bytes.len());
        let deleter_arg = Box::into_raw(Box::new(bytes)).cast();
        let mut chunk = Chunk { data, size, deleter: Some(delete), deleter_arg };
        let make_error: &'static MakeError = &(make_error as MakeError);
        // SAFETY: the callback is the caller's, and lasts for the execution.
        let status =
            unsafe { (self.send_callback)(&mut chunk, make_error, size, true, self.user_arg) };
        status.map_or(Ok(()), |failure| Err(failure.into_error()))
    }
}

impl ReceiveInfo {
    /// Waits until the result is full, or the caller has destroyed the stream.
    fn receive(self, result: &mut ResultStream) -> Result<()> {
        let (chunks, arriving) = mpsc::channel();
        let (total_bytes, granule_bytes) = (result.total_bytes(), result.granule_bytes());
        let stream = Stream { chunks, total_bytes, granule_bytes, added_bytes: 0.into() };
        // SAFETY: the callback is the caller's, and lasts for the execution.
        unsafe { (self.recv_callback)(Box::new(stream), self.user_arg) };
        while result.remaining_bytes() > 0
            && let Ok(chunk) = arriving.recv()
        {
            result.add(chunk)?;
        }
        Ok(())
    }
}

functions! {
    fn CopyToDeviceStream_Destroy(stream: Option<Box<Stream>>) {
        *stream = None;
    }

    fn CopyToDeviceStream_AddChunk(stream: &'static Stream, chunk: &'static Chunk)
        -> (transfer_complete: Box<Event>)
    {
        // SAFETY: a chunk has this many bytes.
        let copy = hloom::Chunk::new(unsafe { slice(chunk.data, chunk.size) });
        stream.added_bytes.fetch_add(chunk.size, Relaxed);
        // SAFETY: the chunk is now the plugin's, and its bytes are not used again.
        chunk.deleter.inspect(|delete| unsafe { delete(chunk.data, chunk.deleter_arg) });
        stream.chunks.send(copy?).map_err(|_| invalid("the stream takes no more chunks"))?;
        Event::ready()
    }

    fn CopyToDeviceStream_TotalBytes(stream: &'static Stream) -> (total_bytes: usize) {
        stream.total_bytes
    }

    fn CopyToDeviceStream_GranuleSize(stream: &'static Stream) -> (granule_size_in_bytes: usize) {
        stream.granule_bytes
    }

    fn CopyToDeviceStream_CurrentBytes(stream: &'static Stream) -> (current_bytes: usize) {
        stream.added_bytes.load(Relaxed)
    }
}
