//! The table of functions that a handler of XLA's typed FFI calls.
//!
//! Each function takes one struct, whose pointers are declared here as the references that the
//! FFI promises them to be.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, Mutex, OnceLock};

use super::context::{Context, Task};
use super::state::{self, AccessState, RegisterType};
use super::sys::{self, AttributeList, ByteSpan, LogicalDevice, Versioned};
use super::{ForeignHandler, Function};
use crate::runtime::Platform;
use crate::runtime::sync::lock;
use crate::types::{Error, ErrorKind, Result, invalid, unsupported};

type Args<'a, T> = &'a mut Versioned<T>;
type Outcome = Option<Box<Failure>>;
type Fallible<T> = unsafe extern "C" fn(Args<'_, T>) -> Outcome;

#[repr(C)]
pub(super) struct Api {
    known: Versioned<Functions>,
    /// A newer minor version only adds functions, which its handlers call without looking at the
    /// table's size. So such a handler runs, and fails only if it uses one.
    newer: [Fallible<()>; 256],
}

// SAFETY: the table is constant, and its only pointers are null.
unsafe impl Sync for Api {}

#[repr(C)]
struct Functions {
    version: Versioned<sys::Version>,
    internal: *const c_void,
    create_error: Fallible<CreateError>,
    error_details: unsafe extern "C" fn(*mut Versioned<ErrorDetails>),
    destroy_error: unsafe extern "C" fn(Args<'_, Outcome>),
    register_handler: Fallible<RegisterHandler>,
    stream: Fallible<Query<*mut c_void>>,
    register_type: Fallible<RegisterType>,
    user_data: Fallible<UserData>,
    set_state: Fallible<AccessState>,
    get_state: Fallible<AccessState>,
    allocate: Fallible<Allocate>,
    free: Fallible<Free>,
    schedule: Fallible<Schedule>,
    count_threads: Fallible<Query<*mut i64>>,
    create_future: Fallible<*const Future>,
    fulfil_future: Fallible<*const Future>,
    fail_future: Fallible<FailFuture>,
    run_id: Fallible<Query<i64>>,
    device_ordinal: Fallible<Query<i32>>,
    find_extension: Fallible<FindExtension>,
    custom_options: Fallible<Query<*const Versioned<AttributeList>>>,
    logical_device: Fallible<Query<LogicalDevice>>,
}

pub(super) static API: Api = Api { known: Versioned::new(FUNCTIONS), newer: [too_new; _] };

const FUNCTIONS: Functions = Functions {
    version: Versioned::new(sys::Version { major: sys::VERSION.0, minor: sys::VERSION.1 }),
    internal: null(),
    create_error,
    error_details,
    destroy_error,
    register_handler,
    stream,
    register_type,
    user_data,
    set_state,
    get_state,
    allocate,
    free,
    schedule,
    count_threads,
    create_future,
    fulfil_future,
    fail_future,
    run_id,
    device_ordinal,
    find_extension,
    custom_options,
    logical_device,
};

extern "C" fn too_new(_: Args<'_, ()>) -> Outcome {
    let (major, minor) = sys::VERSION;
    fail(unsupported!("the handler uses a part of the typed FFI that came after {major}.{minor}"))
}

/// How a library that registers its own handlers finds the table.
#[unsafe(no_mangle)]
extern "C" fn XLA_FFI_GetApi() -> &'static Api {
    &API
}

/// What C knows as `XLA_FFI_Error`.
#[repr(C)]
pub(super) struct Failure {
    /// jaxlib's own handlers take an error for XLA's, which is an `absl::Status`. This is one with a
    /// code and no message.
    status: usize,
    kind: ErrorKind,
    message: CString,
}

impl Failure {
    fn new(kind: ErrorKind, message: CString) -> Outcome {
        Some(Box::new(Self { status: (kind as usize) << 2 | 1, kind, message }))
    }

    pub fn into_error(self) -> Error {
        Error::new(self.kind, self.message.to_string_lossy())
    }
}

fn fail(error: Error) -> Outcome {
    Failure::new(error.kind(), CString::new(error.message()).unwrap_or_default())
}

#[repr(C)]
struct CreateError {
    message: *const c_char,
    code: c_int,
}

unsafe extern "C" fn create_error(args: Args<'_, CreateError>) -> Outcome {
    let CreateError { message, code } = args.fields;
    // SAFETY: the message is a C string.
    let message = if message.is_null() { c"" } else { unsafe { CStr::from_ptr(message) } };
    Failure::new(ErrorKind::from_repr(code as usize).unwrap_or(ErrorKind::Unknown), message.into())
}

#[repr(C)]
struct ErrorDetails {
    error: &'static Failure,
    message: *const c_char,
    /// Older handlers have no room for it.
    code: c_int,
}

unsafe extern "C" fn error_details(args: *mut Versioned<ErrorDetails>) {
    // SAFETY: every version has the header and the first two fields, and the size tells the rest.
    unsafe {
        let Failure { kind, message, .. } = (*args).fields.error;
        (*args).fields.message = message.as_ptr();
        if (*args).size > std::mem::offset_of!(Versioned<ErrorDetails>, fields.code) {
            (*args).fields.code = *kind as c_int;
        }
    }
}

extern "C" fn destroy_error(args: Args<'_, Outcome>) {
    args.fields = None;
}

/// What libraries have registered for every client in the process.
static HANDLERS: Mutex<Vec<(String, Platform, ForeignHandler)>> = Mutex::new(Vec::new());

/// The handler that a library has registered by itself, through the table.
pub(crate) fn self_registered(name: &str, platform: Platform) -> Option<ForeignHandler> {
    lock(&HANDLERS)
        .iter()
        .rfind(|entry| entry.0 == name && entry.1 == platform)
        .map(|entry| entry.2)
}

/// # Safety
///
/// The span must be readable.
unsafe fn text(span: ByteSpan) -> String {
    if span.length == 0 {
        return String::new();
    }
    // SAFETY: the caller vouches for the span.
    String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(span.start, span.length) }).into()
}

#[repr(C)]
struct RegisterHandler {
    name: ByteSpan,
    platform: ByteSpan,
    stages: [Option<Function>; 4],
}

unsafe extern "C" fn register_handler(args: Args<'_, RegisterHandler>) -> Outcome {
    // SAFETY: the library passes two strings.
    let (name, platform) = unsafe { (text(args.fields.name), text(args.fields.platform)) };
    let [instantiate, prepare, initialize, Some(execute)] = args.fields.stages else {
        return fail(invalid!("the handler `{name}` has no execute stage"));
    };
    let platforms = match platform.to_lowercase().as_str() {
        "host" => vec![Platform::Cpu],
        "gpu" => vec![Platform::Cuda, Platform::Rocm],
        // A library may also hold handlers for platforms that hloom lacks.
        other => other.parse().into_iter().collect(),
    };
    let handler = ForeignHandler { instantiate, prepare, initialize, execute };
    lock(&HANDLERS).extend(platforms.into_iter().map(|platform| (name.clone(), platform, handler)));
    None
}

unsafe extern "C" fn register_type(args: Args<'_, RegisterType>) -> Outcome {
    // SAFETY: the library passes a string, and the struct of its version.
    unsafe { state::register(text(args.fields.name), &raw mut args.fields) }.err().and_then(fail)
}

unsafe extern "C" fn set_state(args: Args<'_, AccessState>) -> Outcome {
    // SAFETY: the handler passes the struct of its version.
    unsafe { state::set(&raw mut args.fields) }.err().and_then(fail)
}

unsafe extern "C" fn get_state(args: Args<'_, AccessState>) -> Outcome {
    // SAFETY: the handler passes the struct of its version.
    unsafe { state::get(&raw mut args.fields) }.err().and_then(fail)
}

extern "C" fn stream(args: Args<'_, Query<*mut c_void>>) -> Outcome {
    let device = &args.fields.context.device;
    if device.gpu().is_none() {
        return fail(unsupported!("the CPU platform has no stream for a handler"));
    }
    device.raw_stream().map(|stream| args.fields.answer = stream).err().and_then(fail)
}

#[repr(C)]
struct UserData {
    context: &'static Context,
    type_id: &'static i64,
    object: *mut c_void,
}

extern "C" fn user_data(args: Args<'_, UserData>) -> Outcome {
    let UserData { context, type_id, .. } = args.fields;
    let Some(&(_, address)) = context.user_data.iter().find(|it| it.0 == *type_id) else {
        return fail(Error::new(
            ErrorKind::NotFound,
            "the execution has no user data of this type",
        ));
    };
    args.fields.object = std::ptr::with_exposed_provenance_mut(address);
    None
}

#[repr(C)]
struct Allocate {
    context: &'static Context,
    bytes: usize,
    alignment: usize,
    data: *mut u8,
}

extern "C" fn allocate(args: Args<'_, Allocate>) -> Outcome {
    let Allocate { context, bytes, alignment, .. } = args.fields;
    context.allocate(bytes, alignment).map(|data| args.fields.data = data).err().and_then(fail)
}

#[repr(C)]
struct Free {
    context: &'static Context,
    bytes: usize,
    data: *mut u8,
}

extern "C" fn free(args: Args<'_, Free>) -> Outcome {
    args.fields.context.free(args.fields.data);
    None
}

#[repr(C)]
struct Schedule {
    context: &'static Context,
    task: Task,
}

extern "C" fn schedule(args: Args<'_, Schedule>) -> Outcome {
    args.fields.context.schedule(args.fields.task);
    None
}

#[repr(C)]
struct Query<T> {
    context: &'static Context,
    answer: T,
}

unsafe extern "C" fn count_threads(args: Args<'_, Query<*mut i64>>) -> Outcome {
    // SAFETY: the handler passes the place for the answer.
    unsafe { args.fields.answer.write(args.fields.context.device.threads() as i64) };
    None
}

extern "C" fn run_id(args: Args<'_, Query<i64>>) -> Outcome {
    args.fields.answer = args.fields.context.run_id;
    None
}

extern "C" fn device_ordinal(args: Args<'_, Query<i32>>) -> Outcome {
    args.fields.answer = args.fields.context.device.id() as i32;
    None
}

#[repr(C)]
struct FindExtension {
    context: *const Context,
    kind: i64,
    extension: *const c_void,
}

/// hloom has none.
extern "C" fn find_extension(args: Args<'_, FindExtension>) -> Outcome {
    args.fields.extension = null();
    None
}

/// An execution has none.
extern "C" fn custom_options(args: Args<'_, Query<*const Versioned<AttributeList>>>) -> Outcome {
    args.fields.answer = const {
        &Versioned::new(AttributeList { count: 0, kinds: null(), names: null(), values: null() })
    };
    None
}

extern "C" fn logical_device(args: Args<'_, Query<LogicalDevice>>) -> Outcome {
    let Some(device) = args.fields.context.logical_device else {
        let message = "a call has no replica or partition until it runs";
        return fail(Error::new(ErrorKind::FailedPrecondition, message));
    };
    args.fields.answer = device;
    None
}

/// What C knows as `XLA_FFI_Future`.
pub(super) type Future = OnceLock<Result<()>>;

/// The future has two references: one for the handler to set it, and one for the wait.
extern "C" fn create_future(args: Args<'_, *const Future>) -> Outcome {
    let future = Arc::new(Future::new());
    std::mem::forget(future.clone());
    args.fields = Arc::into_raw(future);
    None
}

unsafe extern "C" fn fulfil_future(args: Args<'_, *const Future>) -> Outcome {
    // SAFETY: a handler sets its future once, which uses up its reference.
    unsafe { Arc::from_raw(args.fields) }.get_or_init(|| Ok(()));
    None
}

#[repr(C)]
struct FailFuture {
    future: *const Future,
    error: Outcome,
}

unsafe extern "C" fn fail_future(args: Args<'_, FailFuture>) -> Outcome {
    let outcome = args.fields.error.take().map_or(Ok(()), |failure| Err(failure.into_error()));
    // SAFETY: a handler sets its future once, which uses up its reference.
    unsafe { Arc::from_raw(args.fields.future) }.get_or_init(|| outcome);
    None
}
