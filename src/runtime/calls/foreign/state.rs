//! The types of a handler's state, and its access to that.
//!
//! The structs for these changed in versions 0.2 and 0.3 without a change in their stated sizes, so
//! they are read by the version of the handler.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;

use super::context::{Context, Deleter, State};
use super::sys::{ByteSpan, Stage, Versioned};
use crate::runtime::sync::lock;
use crate::types::{Result, invalid};

struct Registered {
    name: String,
    id: i64,
    deleter: Option<Deleter>,
}

static TYPES: Mutex<Vec<Registered>> = Mutex::new(Vec::new());

#[repr(C)]
pub(super) struct RegisterType {
    pub name: ByteSpan,
    /// Zero asks for a new one.
    id: &'static mut i64,
    // From 0.2 on, the address of a `TypeInfo` follows.
}

type TypeInfo = Versioned<Option<Deleter>>;

/// # Safety
///
/// `args` must be what a library of some version has passed.
pub(super) unsafe fn register(name: String, args: *mut RegisterType) -> Result<()> {
    // SAFETY: every version starts so.
    let (id, mut types) = (unsafe { &mut *(*args).id }, lock(&TYPES));
    let by_name = types.iter().find(|it| it.name == name).map(|it| it.id);
    if *id == 0 {
        *id = types.iter().map(|it| it.id).fold(0, i64::max) + 1;
    } else if let Some(earlier) = by_name.filter(|earlier| earlier != id) {
        return Err(invalid!("the type `{name}` has the id {earlier}, and cannot also have {id}"));
    } else if let Some(other) = types.iter().find(|it| it.id == *id && it.name != name) {
        return Err(invalid!("the type `{name}` cannot have the id {id} of `{}`", other.name));
    }
    types.push(Registered { name, id: *id, deleter: deleter_after(args) });
    Ok(())
}

/// A library does not tell its version when it registers a type, so what follows `args` may be any
/// bytes. They are read through the kernel, which refuses a bad address. A handler of 0.1 never uses
/// what comes of them.
fn deleter_after(args: *mut RegisterType) -> Option<Deleter> {
    let memory = File::open("/proc/self/mem").ok()?;
    let word = |address: usize| {
        let mut bytes = [0; size_of::<usize>()];
        memory.read_exact_at(&mut bytes, address as u64).ok().map(|()| usize::from_ne_bytes(bytes))
    };
    let info = word(args.wrapping_add(1).addr())?;
    let deleter = word(info.wrapping_add(offset_of!(TypeInfo, fields)))?;
    // SAFETY: any word is a function's address or none, and it is called only for a newer handler.
    unsafe { std::mem::transmute::<usize, Option<Deleter>>(deleter) }
}

/// How the struct of every version starts.
#[repr(C)]
pub(super) struct AccessState {
    context: &'static Context,
    // From 0.3 on, the stage follows, in a word of its own. Then comes the `Object`.
}

#[repr(C)]
struct Object {
    type_id: &'static i64,
    address: *mut c_void,
    // When 0.1 sets a state, its deleter follows.
}

/// The context, the stage and the object of `args`, which a handler must have passed.
unsafe fn read(args: *mut AccessState) -> (&'static Context, usize, *mut Object) {
    // SAFETY: these are the layouts of the versions.
    unsafe {
        let (context, rest) = ((*args).context, args.add(1).cast::<usize>());
        match context.version {
            ..3 => (context, Stage::Instantiate as usize, rest.cast()),
            _ => (context, rest.cast::<c_int>().read() as usize, rest.add(1).cast()),
        }
    }
}

/// # Safety
///
/// `args` must be what a handler has passed.
pub(super) unsafe fn set(args: *mut AccessState) -> Result<()> {
    // SAFETY: as the caller promises.
    let (context, stage, object) = unsafe { read(args) };
    // SAFETY: every version has it.
    let Object { type_id: &type_id, address } = unsafe { object.read() };
    let deleter = match context.version {
        // SAFETY: this version has it.
        ..2 => unsafe { object.add(1).cast::<Option<Deleter>>().read() },
        _ => lock(&TYPES).iter().rfind(|it| it.id == type_id).and_then(|it| it.deleter),
    };
    context.set_state(stage, State { type_id, object: address, deleter })
}

/// # Safety
///
/// As for [`set`].
pub(super) unsafe fn get(args: *mut AccessState) -> Result<()> {
    // SAFETY: as the caller promises.
    let (context, stage, object) = unsafe { read(args) };
    // SAFETY: every version has it.
    let Object { type_id, address } = unsafe { &mut *object };
    let state = context.state(stage).filter(|state| state.type_id == **type_id);
    *address =
        state.ok_or_else(|| invalid!("stage {stage} left no state of the type {type_id}"))?.object;
    Ok(())
}
