//! The shardings that hloom has chosen, as jaxlib reads them to cut and join arrays.

use std::collections::HashMap;
use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute;
use std::ptr::{null, null_mut, with_exposed_provenance_mut};

use hloom::{Result, Sharding};

use crate::abi::{Span, slice};
use crate::error::invalid;
use crate::wire::integer_field;

// The numbers of the fields of `OpSharding`,
const TYPE: u64 = 1;
const TILE_DIMS: u64 = 3;
const TILE_DEVICES: u64 = 4;
const LAST_TILE_DIMS: u64 = 8;
// and its types.
const REPLICATED: u64 = 0;
const TILED: u64 = 3;
const UNREDUCED: u64 = 6;

/// A serialised `OpSharding` for each argument or result.
pub struct Shardings {
    _messages: HashMap<Sharding, Vec<u8>>,
    addresses: Vec<usize>,
    sizes: Vec<usize>,
}

impl Shardings {
    pub fn new(shardings: &[Sharding], devices: usize) -> Self {
        let mut messages = HashMap::new();
        let place = |sharding: &Sharding| {
            let message =
                messages.entry(sharding.clone()).or_insert_with(|| encode(sharding, devices));
            (message.as_ptr().expose_provenance(), message.len())
        };
        let (addresses, sizes) = shardings.iter().map(place).unzip();
        Self { _messages: messages, addresses, sizes }
    }

    /// The number of messages, their starts and their sizes. Null stands for not known.
    pub fn columns(shardings: Option<&Self>) -> (usize, *const *const u8, *const usize) {
        shardings.map_or((0, null(), null()), |it| {
            (it.sizes.len(), it.addresses.as_ptr().cast(), it.sizes.as_ptr())
        })
    }
}

/// The struct with which jaxlib is told a sharding that it has asked about.
#[repr(C)]
struct Inspection {
    message: Span<u8>,
    error: *const c_char,
    error_scratch: *mut c_void,
    free_error: Option<unsafe extern "C" fn(&mut Self)>,
}

/// Answers an `InspectSharding` call, whose `config` is a function and its first argument.
///
/// # Safety
///
/// The call must be of a program that jaxlib has given to be compiled now.
pub unsafe fn inspect(config: &[u8], sharding: &Sharding, devices: usize) -> Result<()> {
    type Callback = Option<unsafe extern "C" fn(*mut c_void, &mut Inspection)>;
    let ([function, data], []) = config.as_chunks() else {
        return Err(invalid("`InspectSharding` names no callback"));
    };
    let message = encode(sharding, devices);
    // SAFETY: the caller vouches for the callback, which keeps nothing that it is given.
    unsafe {
        let function = transmute::<[u8; 8], Callback>(*function);
        let data = with_exposed_provenance_mut(usize::from_ne_bytes(*data));
        let message = Span::new(slice(message.as_ptr(), message.len()));
        let mut inspection =
            Inspection { message, error: null(), error_scratch: null_mut(), free_error: None };
        function.inspect(|function| function(data, &mut inspection));
        let error = (!inspection.error.is_null())
            .then(|| invalid(CStr::from_ptr(inspection.error).to_string_lossy()));
        inspection.free_error.filter(|_| error.is_some()).inspect(|free| free(&mut inspection));
        error.map_or(Ok(()), Err)
    }
}

/// The devices form an array with a dimension for each of the array's, one for terms and one for copies.
fn encode(sharding: &Sharding, devices: usize) -> Vec<u8> {
    let (parts, terms) = (sharding.parts(), sharding.terms());
    let copies = devices as i64 / (parts.iter().product::<i64>() * terms);
    for (kind, count) in [(REPLICATED, copies), (UNREDUCED, terms)] {
        if count == devices as i64 {
            return integer_field(TYPE, kind);
        }
    }
    let last = [(UNREDUCED, terms), (REPLICATED, copies)].into_iter().filter(|it| it.1 > 1);
    let mut order = Vec::from_iter(0..devices);
    order.sort_by_cached_key(|&device| sharding.part_of(device));
    let dims =
        parts.into_iter().chain(last.clone().map(|it| it.1)).map(|it| (TILE_DIMS, it as u64));
    let fields = dims.chain(order.into_iter().map(|it| (TILE_DEVICES, it as u64)));
    let fields = fields.chain(last.map(|it| (LAST_TILE_DIMS, it.0))).chain([(TYPE, TILED)]);
    fields.flat_map(|(number, value)| integer_field(number, value)).collect()
}
