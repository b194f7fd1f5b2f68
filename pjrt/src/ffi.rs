//! Custom-call handlers, which are registered for the process: for its clients now and later.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, Weak};

use hloom::{Error, ErrorKind, ForeignHandler, Platform, Result};

use crate::abi::{Function, Span};
use crate::error::{Status, invalid, report};
use crate::lock;

type Address = NonNull<c_void>;

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { targets: Vec::new(), clients: Vec::new() });

struct Registry {
    targets: Vec<Target>,
    clients: Vec<Weak<hloom::Client>>,
}

struct Target {
    name: String,
    platform: Platform,
    address: usize,
    handler: ForeignHandler,
}

impl Target {
    fn give_to(&self, client: &hloom::Client) -> Result<()> {
        client.register_foreign(&self.name, self.platform, self.handler)
    }
}

/// Gives a new client the handlers that there are, and those that come.
pub fn serve(client: &Arc<hloom::Client>) -> Result<()> {
    let mut registry = lock(&REGISTRY);
    registry.clients.retain(|client| client.strong_count() > 0);
    registry.clients.push(Arc::downgrade(client));
    registry.targets.iter().try_for_each(|target| target.give_to(client))
}

/// `stages` are instantiate, prepare, initialize and execute. As with XLA, which also names the
/// platforms, the same handler may be registered again.
///
/// # Safety
///
/// The stages must be as [`ForeignHandler::new`] says.
unsafe fn register(name: String, platform: &str, stages: [Option<Address>; 4]) -> Result<()> {
    let platform = platform.to_lowercase().replace("host", "cpu").parse()?;
    let [instantiate, prepare, initialize, Some(execute)] = stages else {
        return Err(invalid(format!("the handler `{name}` has no execute stage")));
    };
    // SAFETY: the caller vouches for the functions.
    let handler =
        unsafe { ForeignHandler::new(execute).with_stages(instantiate, prepare, initialize) };
    let target = Target { name, platform, address: execute.addr().get(), handler };

    let mut registry = lock(&REGISTRY);
    let same = |known: &&Target| known.name == target.name && known.platform == platform;
    match registry.targets.iter().find(same) {
        Some(known) if known.address == target.address => return Ok(()),
        Some(Target { name, .. }) => {
            let message = format!("`{name}` already has another handler on {platform}");
            return Err(Error::new(ErrorKind::AlreadyExists, message));
        }
        None => {}
    }
    let mut clients = registry.clients.iter().filter_map(Weak::upgrade);
    clients.try_for_each(|client| target.give_to(&client))?;
    registry.targets.push(target);
    Ok(())
}

/// Registers a handler with all its stages, of which the API's extension has only the last. If
/// that fails, it calls `complain` with the reason.
///
/// # Safety
///
/// The names must be C strings, and the stages as for [`register`].
#[unsafe(no_mangle)]
unsafe extern "C" fn hloom_register_handler(
    name: *const c_char,
    platform: *const c_char,
    stages: &[Option<Address>; 4],
    complain: extern "C" fn(*const u8, usize),
) {
    // SAFETY: the caller vouches for the names.
    let [name, platform] =
        [name, platform].map(|it| unsafe { CStr::from_ptr(it) }.to_string_lossy());
    // SAFETY: the caller vouches for the stages.
    let status: Status = report(|| unsafe { register(name.into(), &platform, *stages) });
    if let Some(error) = status.map(|failure| failure.into_error()) {
        complain(error.message().as_ptr(), error.message().len());
    }
}

structs! {
    struct RegisterHandler = "FFI_Register_Handler_Args"; {
        struct_size: usize,
        target_name: Span<u8>,
        handler: Option<Address>,
        platform_name: Span<u8>,
    }
}

impl Function for RegisterHandler {
    fn call(&mut self) -> Result<()> {
        let (name, platform) = (self.target_name.to_text(), self.platform_name.to_text());
        // SAFETY: the caller gives a handler of the typed FFI.
        unsafe { register(name, &platform, [None, None, None, self.handler]) }
    }
}
