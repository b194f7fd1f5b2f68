//! A stand-in for NCCL between the emulated devices of one process.
//!
//! Like the library, it moves nothing until a stream gets there, and takes only device memory. It
//! refuses a message outside a group, where the library could deadlock.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ffi::{c_char, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, LazyLock, Mutex, Weak};

use super::memory::Side;
use super::stream::Stream;
use crate::runtime::collective::nccl::{BYTE, Handle, Nccl, UniqueId};
use crate::runtime::sync::{lock, wait_while};
use crate::types::internal;

pub static STAND_IN: Nccl = Nccl {
    ncclGetErrorString: error_string,
    ncclGetUniqueId: unique_id,
    ncclCommInitRank: open,
    ncclCommDestroy: destroy,
    ncclCommAbort: abort,
    ncclGroupStart: start_group,
    ncclGroupEnd: end_group,
    ncclSend: send,
    ncclRecv: receive,
};

const SUCCESS: c_int = 0;
const INVALID_USAGE: c_int = 5;

#[derive(Default)]
struct World {
    mail: Mutex<Mail>,
    changed: Condvar,
}

#[derive(Default)]
struct Mail {
    /// By sender and receiver.
    queues: HashMap<(c_int, c_int), VecDeque<Vec<u8>>>,
    is_aborted: bool,
}

struct Communicator {
    world: Arc<World>,
    rank: c_int,
    size: c_int,
}

type Receive = Box<dyn FnOnce()>;

thread_local! {
    /// The receives of the open group, which are queued after all its sends.
    static GROUP: RefCell<Option<Vec<Receive>>> = const { RefCell::new(None) };
}

extern "C" fn error_string(_: c_int) -> *const c_char {
    c"invalid usage".as_ptr()
}

unsafe extern "C" fn unique_id(id: *mut UniqueId) -> c_int {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the caller has room for an id.
    unsafe { (&mut (*id).0)[..8].copy_from_slice(&NEXT.fetch_add(1, Relaxed).to_le_bytes()) };
    SUCCESS
}

unsafe extern "C" fn open(handle: *mut Handle, size: c_int, id: UniqueId, rank: c_int) -> c_int {
    static WORLDS: LazyLock<Mutex<HashMap<UniqueId, Weak<World>>>> = LazyLock::new(Mutex::default);
    if id == UniqueId::default() || !(0..size).contains(&rank) {
        return INVALID_USAGE;
    }
    let mut worlds = lock(&WORLDS);
    // One that all have left was aborted, and a latecomer must learn of that.
    let gone = || {
        Arc::new(World {
            mail: Mutex::new(Mail { is_aborted: true, ..Mail::default() }),
            ..World::default()
        })
    };
    let world = worlds.get(&id).map(|it| it.upgrade().unwrap_or_else(gone)).unwrap_or_default();
    worlds.insert(id, Arc::downgrade(&world));
    // SAFETY: the caller has room for a handle.
    unsafe { handle.write(Box::into_raw(Box::new(Communicator { world, rank, size })).cast()) };
    SUCCESS
}

unsafe extern "C" fn destroy(handle: Handle) -> c_int {
    // SAFETY: `open` has made it, and the caller gives it up.
    drop(unsafe { Box::from_raw(handle.cast::<Communicator>()) });
    SUCCESS
}

unsafe extern "C" fn abort(handle: Handle) -> c_int {
    // SAFETY: `open` has made it, and the caller gives it up.
    let Communicator { world, .. } = *unsafe { Box::from_raw(handle.cast::<Communicator>()) };
    lock(&world.mail).is_aborted = true;
    world.changed.notify_all();
    SUCCESS
}

extern "C" fn start_group() -> c_int {
    GROUP.replace(Some(Vec::new())).map_or(SUCCESS, |_| INVALID_USAGE)
}

extern "C" fn end_group() -> c_int {
    GROUP
        .take()
        .map(|all| all.into_iter().for_each(|queue| queue()))
        .map_or(INVALID_USAGE, |()| SUCCESS)
}

/// The world, the rank and the stream of a message that is in order.
///
/// # Safety
///
/// The handles must be those of a communicator and of an emulated stream, which outlives the group.
unsafe fn admit(
    ty: c_int,
    peer: c_int,
    handle: Handle,
    stream: Handle,
) -> Option<(Arc<World>, c_int, &'static Stream)> {
    // SAFETY: the caller vouches for both.
    let (it, stream) = unsafe { (&*handle.cast::<Communicator>(), &*stream.cast::<Stream>()) };
    let is_right = ty == BYTE && (0..it.size).contains(&peer) && GROUP.with_borrow(Option::is_some);
    is_right.then(|| (it.world.clone(), it.rank, stream))
}

unsafe extern "C" fn send(
    data: *const c_void,
    bytes: usize,
    ty: c_int,
    peer: c_int,
    handle: Handle,
    stream: Handle,
) -> c_int {
    // SAFETY: the caller passes what NCCL would get.
    let Some((world, rank, stream)) = (unsafe { admit(ty, peer, handle, stream) }) else {
        return INVALID_USAGE;
    };
    let address = data.addr();
    stream.submit(move |hardware| {
        let (_held, data) = hardware.memory.find(Side::Device, address, bytes)?;
        // SAFETY: the range lies in an allocation that is held.
        let message = unsafe { std::slice::from_raw_parts(data, bytes) }.to_vec();
        lock(&world.mail).queues.entry((rank, peer)).or_default().push_back(message);
        world.changed.notify_all();
        Ok(())
    });
    SUCCESS
}

unsafe extern "C" fn receive(
    data: *mut c_void,
    bytes: usize,
    ty: c_int,
    peer: c_int,
    handle: Handle,
    stream: Handle,
) -> c_int {
    // SAFETY: the caller passes what NCCL would get.
    let Some((world, rank, stream)) = (unsafe { admit(ty, peer, handle, stream) }) else {
        return INVALID_USAGE;
    };
    let (address, route) = (data.addr(), (peer, rank));
    let queue = move || {
        stream.submit(move |hardware| {
            let is_pending = |mail: &mut Mail| {
                !mail.is_aborted && mail.queues.entry(route).or_default().is_empty()
            };
            let message = wait_while(&world.changed, lock(&world.mail), is_pending)
                .queues
                .entry(route)
                .or_default()
                .pop_front();
            let (_held, data) = hardware.memory.find(Side::Device, address, bytes)?;
            match message {
                // SAFETY: the range lies in an allocation that is held, and has the message's size.
                Some(it) if it.len() == bytes => unsafe {
                    data.copy_from_nonoverlapping(it.as_ptr(), bytes)
                },
                Some(it) => {
                    return Err(internal!(
                        "{} bytes were sent, but {bytes} are received",
                        it.len()
                    ));
                }
                None => {}
            }
            Ok(())
        });
    };
    GROUP.with_borrow_mut(|group| group.get_or_insert_default().push(Box::new(queue)));
    SUCCESS
}
