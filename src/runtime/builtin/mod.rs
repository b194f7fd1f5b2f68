//! The custom-call targets that need no registration.

use super::Handler;
use crate::artifact::CallSite;
use crate::types::Result;

/// The handler for this call, if its target is built in. It is asked once for each site of an
/// executable, so the handler may hold what it has prepared from the shapes and attributes.
pub(super) fn resolve(_site: &CallSite) -> Result<Option<Handler>> {
    Ok(None)
}
