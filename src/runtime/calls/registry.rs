//! Finds the handler for a custom call by the name of its target.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Mutex;

use super::foreign::{self, ForeignHandler, HandlerLibrary};
use super::{builtin, host};
use crate::artifact::{BUILTIN_PREFIX, CallSite};
use crate::runtime::sync::lock;
use crate::runtime::{Device, Handler, Platform};
use crate::types::{Error, ErrorKind, Result, invalid};

/// What can be registered for a target.
#[derive(Clone)]
pub(crate) enum Target {
    Rust(Handler),
    Foreign(ForeignHandler),
}

/// The handlers that one client has been given.
#[derive(Default)]
pub(crate) struct Registry {
    targets: Mutex<HashMap<(String, Platform), Target>>,
    libraries: Mutex<Vec<HandlerLibrary>>,
}

impl Registry {
    pub fn register(&self, name: &str, platform: Platform, target: Target) -> Result<()> {
        if name.starts_with(BUILTIN_PREFIX) {
            return Err(invalid!(
                "cannot register `{name}`: names that start with `{BUILTIN_PREFIX}` are reserved"
            ));
        }
        match lock(&self.targets).entry((name.into(), platform)) {
            Entry::Vacant(entry) => _ = entry.insert(target),
            Entry::Occupied(_) => {
                let message = format!("`{name}` already has a handler on the platform {platform}");
                return Err(Error::new(ErrorKind::AlreadyExists, message));
            }
        }
        Ok(())
    }

    pub fn add_library(&self, library: HandlerLibrary) {
        lock(&self.libraries).push(library);
    }

    /// The handler for one call. A user's comes before a built-in one.
    pub(crate) fn resolve(&self, site: &CallSite, device: &Device) -> Result<Handler> {
        let (name, platform) = (&site.target, device.platform());
        let found = match self.find(name, platform) {
            Some(Target::Rust(handler)) => Ok(Some(handler)),
            Some(Target::Foreign(handler)) => handler.bind(site, device).map(Some),
            None => match host::resolve(site) {
                Ok(None) => builtin::resolve(site),
                transfer => transfer,
            },
        };
        found.map_err(|error| site.blame(error))?.ok_or_else(|| {
            let message = format!(
                "no handler is registered for the custom call `{name}` on the platform {platform}"
            );
            Error::new(ErrorKind::NotFound, message).at(site.location.clone())
        })
    }

    fn find(&self, name: &str, platform: Platform) -> Option<Target> {
        if let Some(target) = lock(&self.targets).get(&(name.into(), platform)) {
            return Some(target.clone());
        }
        let exported = || lock(&self.libraries).iter().find_map(|library| library.find(name));
        foreign::self_registered(name, platform).or_else(exported).map(Target::Foreign)
    }
}
