//! The table of functions that a handler of XLA's typed FFI calls, and the objects behind it.
//!
//! Each function takes one struct, whose pointers are declared here as the references that the
//! FFI promises them to be.

use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::null;
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::JoinHandle;

use super::sys::{self, ByteSpan, Versioned};
use super::{ForeignHandler, Function};
use crate::runtime::sync::lock;
use crate::runtime::{Device, Memory, Platform};
use crate::types::{ALIGNMENT, Error, ErrorKind, Result, invalid, unsupported};

type Args<'a, T> = &'a mut Versioned<T>;
type Outcome = Option<Box<Failure>>;
type Fallible<T> = unsafe extern "C" fn(Args<'_, T>) -> Outcome;
type Deleter = unsafe extern "C" fn(*mut c_void);

#[repr(transparent)]
pub(super) struct Api(Versioned<Functions>);

// SAFETY: the table is constant, and its only pointers are null.
unsafe impl Sync for Api {}

#[repr(C)]
struct Functions {
    version: Versioned<sys::Version>,
    internal: *const c_void,
    create_error: Fallible<CreateError>,
    error_message: unsafe extern "C" fn(Args<'_, ErrorMessage>),
    destroy_error: unsafe extern "C" fn(Args<'_, Outcome>),
    register_handler: Fallible<RegisterHandler>,
    stream: Fallible<()>,
    register_type: Fallible<RegisterType>,
    user_data: Fallible<()>,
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
}

pub(super) static API: Api = Api(Versioned::new(Functions {
    version: Versioned::new(sys::Version { major: sys::VERSION.0, minor: sys::VERSION.1 }),
    internal: null(),
    create_error,
    error_message,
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
}));

/// How a library that registers its own handlers finds the table.
#[unsafe(no_mangle)]
extern "C" fn XLA_FFI_GetApi() -> &'static Api {
    &API
}

/// What C knows as `XLA_FFI_Error`.
pub(super) struct Failure(ErrorKind, CString);

impl Failure {
    pub fn into_error(self) -> Error {
        Error::new(self.0, self.1.to_string_lossy())
    }
}

fn fail(error: Error) -> Outcome {
    Some(Box::new(Failure(error.kind(), CString::new(error.message()).unwrap_or_default())))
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
    Some(Box::new(Failure(
        ErrorKind::from_repr(code as usize).unwrap_or(ErrorKind::Unknown),
        message.into(),
    )))
}

#[repr(C)]
struct ErrorMessage {
    error: &'static Failure,
    message: *const c_char,
}

extern "C" fn error_message(args: Args<'_, ErrorMessage>) {
    args.fields.message = args.fields.error.1.as_ptr();
}

extern "C" fn destroy_error(args: Args<'_, Outcome>) {
    args.fields = None;
}

/// What libraries have registered for every client in the process.
static HANDLERS: Mutex<Vec<(String, Platform, ForeignHandler)>> = Mutex::new(Vec::new());
/// The deleter of each type of state. The type's id is its position, counted from 1.
static TYPES: Mutex<Vec<Option<Deleter>>> = Mutex::new(Vec::new());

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
    // A library may also hold handlers for platforms that hloom lacks.
    if let Ok(platform) = platform.to_lowercase().replace("host", "cpu").parse() {
        lock(&HANDLERS).push((
            name,
            platform,
            ForeignHandler { instantiate, prepare, initialize, execute },
        ));
    }
    None
}

#[repr(C)]
struct RegisterType {
    name: ByteSpan,
    id: &'static mut i64,
    info: Option<&'static Versioned<Option<Deleter>>>,
}

extern "C" fn register_type(args: Args<'_, RegisterType>) -> Outcome {
    let mut types = lock(&TYPES);
    types.push(args.fields.info.and_then(|info| info.fields));
    *args.fields.id = types.len() as i64;
    None
}

extern "C" fn stream(_: Args<'_, ()>) -> Outcome {
    fail(unsupported!("the CPU platform has no stream for a handler"))
}

extern "C" fn user_data(_: Args<'_, ()>) -> Outcome {
    fail(Error::new(ErrorKind::NotFound, "the execution has no user data"))
}

/// An object that one stage of a handler leaves for the later ones.
pub(super) struct State {
    type_id: i64,
    object: *mut c_void,
    deleter: Option<Deleter>,
}

// SAFETY: the FFI lets any thread use a state.
unsafe impl Send for State {}
// SAFETY: as for `Send`.
unsafe impl Sync for State {}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: this is the deleter of the object's type, and the object is no longer used.
        self.deleter.inspect(|deleter| unsafe { deleter(self.object) });
    }
}

/// What C knows as `XLA_FFI_ExecutionContext`. It lasts for one run of a handler's stages.
pub(super) struct Context {
    device: Device,
    run_id: i64,
    /// By stage.
    states: Mutex<[Option<Arc<State>>; 4]>,
    allocations: Mutex<Vec<Memory>>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    waiting: VecDeque<Task>,
    /// How many of the helpers still take tasks.
    running: usize,
    helpers: Vec<JoinHandle<()>>,
}

impl Context {
    pub fn new(device: &Device, run_id: i64, instance: Option<Arc<State>>) -> Self {
        let states = Mutex::new([instance, None, None, None]);
        Self {
            device: device.clone(),
            run_id,
            states,
            allocations: Mutex::default(),
            tasks: Mutex::default(),
        }
    }

    pub fn state(&self, stage: usize) -> Option<Arc<State>> {
        lock(&self.states).get(stage)?.clone()
    }

    /// Waits for the tasks that the handler has scheduled.
    pub fn finish_tasks(&self) {
        for helper in std::iter::from_fn(|| lock(&self.tasks).helpers.pop()) {
            let _ = helper.join();
        }
    }

    fn serve_tasks(&self) {
        loop {
            let mut tasks = lock(&self.tasks);
            let Some(task) = tasks.waiting.pop_front() else { return tasks.running -= 1 };
            drop(tasks);
            // SAFETY: the handler scheduled this call.
            unsafe { (task.function)(task.data) };
        }
    }
}

#[repr(C)]
struct AccessState {
    context: &'static Context,
    stage: c_int,
    type_id: &'static i64,
    object: *mut c_void,
}

extern "C" fn set_state(args: Args<'_, AccessState>) -> Outcome {
    let AccessState { context, stage, type_id: &type_id, object } = args.fields;
    let deleter = lock(&TYPES).get((type_id as usize).wrapping_sub(1)).copied().flatten();
    let state = Arc::new(State { type_id, object, deleter });
    match lock(&context.states).get_mut(stage as usize) {
        Some(slot @ None) => *slot = Some(state),
        _ => return fail(invalid!("the state of stage {stage} cannot be set again")),
    }
    None
}

extern "C" fn get_state(args: Args<'_, AccessState>) -> Outcome {
    let AccessState { context, stage, type_id, .. } = args.fields;
    match context.state(stage as usize) {
        Some(state) if state.type_id == *type_id => args.fields.object = state.object,
        _ => return fail(invalid!("stage {stage} left no state of the type {type_id}")),
    }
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
    let padding = alignment.saturating_sub(ALIGNMENT);
    match Memory::allocate(context.device.own_allocator(), bytes.saturating_add(padding)) {
        Ok(memory) => {
            args.fields.data =
                memory.as_ptr().map_addr(|start| start.next_multiple_of(alignment.max(1)));
            lock(&context.allocations).push(memory);
            None
        }
        Err(error) => fail(error),
    }
}

#[repr(C)]
struct Free {
    context: &'static Context,
    bytes: usize,
    data: *mut u8,
}

extern "C" fn free(args: Args<'_, Free>) -> Outcome {
    let Free { context, data, .. } = args.fields;
    let holds = |memory: &Memory| data.addr().wrapping_sub(memory.as_ptr().addr()) < memory.size();
    lock(&context.allocations).retain(|memory| !holds(memory));
    None
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Task {
    function: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
}

// SAFETY: a handler schedules a task so that another thread may run it.
unsafe impl Send for Task {}

#[repr(C)]
struct Schedule {
    context: &'static Context,
    task: Task,
}

/// A handler may block until its tasks are done, so they get threads of their own and not the pool's.
extern "C" fn schedule(args: Args<'_, Schedule>) -> Outcome {
    let Schedule { context, task } = args.fields;
    let mut tasks = lock(&context.tasks);
    tasks.waiting.push_back(task);
    let threads = context.device.threads();
    if tasks.running >= threads && threads > 1 {
        return None;
    }
    tasks.running += 1;
    // The context outlives the helper, which `finish_tasks` joins.
    let helper = (threads > 1).then(|| std::thread::Builder::new().spawn(|| context.serve_tasks()));
    match helper {
        Some(Ok(helper)) => tasks.helpers.push(helper),
        _ => {
            drop(tasks);
            context.serve_tasks();
        }
    }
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
