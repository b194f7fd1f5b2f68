//! The kernels that run while the caller profiles, as its `XSpace`.
//!
//! The functions are those of XLA's `profiler_c_api.h`, whose structs have no header but a size.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Instant, SystemTime};

use hloom::{ExecuteOptions, Profile, Span};

use crate::device::Device;
use crate::error::Status;
use crate::lock;
use crate::wire::{integer_field, message_field};

static IS_ON: AtomicBool = AtomicBool::new(false);
/// That of each execution since the start, with the id of its device.
static PROFILES: Mutex<Vec<(usize, Arc<Mutex<Profile>>)>> = Mutex::new(Vec::new());

pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

pub fn attach(options: ExecuteOptions, device: &Device) -> ExecuteOptions {
    if !is_on() {
        return options;
    }
    let profile = Arc::<Mutex<Profile>>::default();
    lock(&PROFILES).push((device.id, profile.clone()));
    options.profile_into(profile)
}

#[repr(C)]
pub struct Api {
    size: usize,
    private: usize,
    /// No function fails.
    error_functions: [usize; 3],
    create: extern "C" fn(&mut Create) -> Status,
    destroy: extern "C" fn(&mut Call<Box<Profiler>>) -> Status,
    start: extern "C" fn(&mut Call<&mut Profiler>) -> Status,
    stop: extern "C" fn(&mut Call<&mut Profiler>) -> Status,
    collect_data: unsafe extern "C" fn(&mut Collect) -> Status,
}

pub static API: Api = Api {
    size: size_of::<Api>(),
    private: 0,
    error_functions: [0; 3],
    create,
    destroy,
    start,
    stop,
    collect_data,
};

/// The serialised space, once it has stopped.
type Profiler = Vec<u8>;

#[repr(C)]
struct Create {
    size: usize,
    options: [*const c_void; 2],
    profiler: std::mem::MaybeUninit<Box<Profiler>>,
}

#[repr(C)]
struct Call<T> {
    size: usize,
    profiler: Option<T>,
}

#[repr(C)]
struct Collect<'a> {
    size: usize,
    profiler: &'a mut Profiler,
    buffer: *mut u8,
    bytes: usize,
}

extern "C" fn create(args: &mut Create) -> Status {
    args.profiler.write(Box::default());
    None
}

extern "C" fn destroy(args: &mut Call<Box<Profiler>>) -> Status {
    args.profiler = None;
    None
}

extern "C" fn start(_: &mut Call<&mut Profiler>) -> Status {
    lock(&PROFILES).clear();
    IS_ON.store(true, Relaxed);
    None
}

extern "C" fn stop(args: &mut Call<&mut Profiler>) -> Status {
    IS_ON.store(false, Relaxed);
    let mut devices = BTreeMap::<_, Vec<_>>::new();
    for (device, profile) in lock(&PROFILES).drain(..) {
        devices.entry(device).or_default().push(std::mem::take(&mut *lock(&profile)));
    }
    let planes = devices.iter().map(|(&device, profiles)| {
        plane(device, profiles.iter().flat_map(Profile::spans).collect())
    });
    args.profiler
        .iter_mut()
        .zip([planes.flat_map(|it| message_field(1, it)).collect()])
        .for_each(|(own, space)| **own = space);
    None
}

/// Without a buffer it lends its own.
unsafe extern "C" fn collect_data(args: &mut Collect) -> Status {
    args.bytes = args.profiler.len();
    match args.buffer.is_null() {
        true => args.buffer = args.profiler.as_mut_ptr(),
        // SAFETY: the caller has asked for the size, and made room.
        false => unsafe { args.buffer.copy_from(args.profiler.as_ptr(), args.bytes) },
    }
    None
}

/// An `XPlane` with one line. An event's name is in metadata, which has the event's own number.
fn plane(device: usize, spans: Vec<Span>) -> Vec<u8> {
    let text = |number, text: &str| message_field(number, text.into());
    let metadata = |number, id: usize, name: &str| {
        let value = [integer_field(1, id as u64), text(2, name)].concat();
        message_field(number, [integer_field(1, id as u64), message_field(2, value)].concat())
    };
    let first = spans.iter().map(|span| span.start).min().unwrap_or_else(Instant::now);
    let since_epoch = (SystemTime::now() - first.elapsed()).duration_since(SystemTime::UNIX_EPOCH);
    let mut line =
        [text(2, "Kernels"), integer_field(3, since_epoch.unwrap_or_default().as_nanos() as u64)]
            .concat();
    let mut ids = BTreeMap::new();
    for Span { name, summary, location, start, time, .. } in spans {
        let next = ids.len() + 1;
        let id = *ids.entry(format!("{name} {summary}")).or_insert(next);
        let [offset, duration] = [start - first, time].map(|it| it.as_nanos() as u64 * 1000);
        let source = location
            .map(|it| message_field(4, [integer_field(1, 1), text(5, &it.to_string())].concat()));
        let event = [
            integer_field(1, id as u64),
            integer_field(2, offset),
            integer_field(3, duration),
            source.unwrap_or_default(),
        ];
        line.extend(message_field(4, event.concat()));
    }
    let head = [
        integer_field(1, device as u64),
        text(2, &format!("/device:CUSTOM:hloom {device}")),
        message_field(3, line),
        metadata(5, 1, "source"),
    ];
    head.into_iter().chain(ids.iter().map(|(name, &id)| metadata(4, id, name))).flatten().collect()
}
