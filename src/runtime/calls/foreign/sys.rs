//! The layouts and numbers of XLA's typed FFI, version 0.6 (`xla/ffi/api/c_api.h`).

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use super::api::{Api, Failure, Future};
use super::context::Context;
use crate::types::{ElementType, Result, unsupported};

pub const VERSION: (c_int, c_int) = (0, 6);
/// The kind of every argument and result.
pub const BUFFER: c_int = 1;
pub const TOKEN: c_int = 17;
pub const METADATA_EXTENSION: c_int = 1;

pub type Handler = unsafe extern "C" fn(*mut CallFrame) -> Option<Box<Failure>>;

/// A struct that starts, as most do, with its size and a chain of extensions.
#[repr(C)]
pub struct Versioned<T> {
    pub size: usize,
    pub extensions: *mut c_void,
    pub fields: T,
}

impl<T> Versioned<T> {
    pub const fn new(fields: T) -> Self {
        Self { size: size_of::<Self>(), extensions: null_mut(), fields }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum Stage {
    Instantiate,
    Prepare,
    Initialize,
    Execute,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub enum AttributeKind {
    Array = 1,
    Dictionary,
    Scalar,
    String,
}

pub type CallFrame = Versioned<Call>;

impl CallFrame {
    /// The size that a frame states stops short of its future, and handlers demand just that.
    pub fn of(fields: Call) -> Self {
        Self { size: std::mem::offset_of!(Self, fields.future), ..Self::new(fields) }
    }
}

#[repr(C)]
pub struct Call {
    pub api: *const Api,
    pub context: *const Context,
    pub stage: Stage,
    pub arguments: Versioned<BufferList>,
    pub results: Versioned<BufferList>,
    pub attributes: Versioned<AttributeList>,
    /// Set by a handler that finishes later.
    pub future: *const Future,
}

#[repr(C)]
pub struct BufferList {
    pub count: i64,
    pub kinds: *const c_int,
    pub buffers: *const *const Versioned<Buffer>,
}

#[repr(C)]
pub struct Buffer {
    pub element: c_int,
    pub data: *mut u8,
    pub rank: i64,
    pub dims: *const i64,
}

/// Sorted by name.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct AttributeList {
    pub count: i64,
    pub kinds: *const AttributeKind,
    pub names: *const *const ByteSpan,
    pub values: *const *const c_void,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ByteSpan {
    pub start: *const u8,
    pub length: usize,
}

#[repr(C)]
pub struct Scalar {
    pub element: c_int,
    pub value: *const u8,
}

#[repr(C)]
pub struct Array {
    pub element: c_int,
    pub count: usize,
    pub data: *const u8,
}

/// A process's place in its grid.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LogicalDevice {
    pub replica: u32,
    pub partition: u32,
    pub replicas: u32,
    pub partitions: u32,
}

#[repr(C)]
pub struct Version {
    pub major: c_int,
    pub minor: c_int,
}

#[repr(C)]
pub struct Metadata {
    pub size: usize,
    pub version: Versioned<Version>,
    pub traits: u32,
    pub state_type: i64,
}

#[repr(C)]
pub struct MetadataExtension {
    pub size: usize,
    pub kind: c_int,
    pub next: *mut c_void,
    pub metadata: *mut Metadata,
}

/// The FFI's number for an element type.
pub fn element_code(element: ElementType) -> Result<c_int> {
    use ElementType::*;
    Ok(match element {
        Bool => 1,
        I8 => 2,
        I16 => 3,
        I32 => 4,
        I64 => 5,
        U8 => 6,
        U16 => 7,
        U32 => 8,
        U64 => 9,
        F16 => 10,
        F32 => 11,
        F64 => 12,
        C64 => 15,
        BF16 => 16,
        C128 => 18,
        F8E5M2 => 19,
        F8E4M3FN => 20,
        I4 => 21,
        U4 => 22,
        F8E4M3B11FNUZ => 23,
        F8E5M2FNUZ => 24,
        F8E4M3FNUZ => 25,
        I2 => 26,
        U2 => 27,
        F8E4M3 => 28,
        F8E3M4 => 29,
        F4E2M1FN => 32,
        F8E8M0FNU => 33,
        F6E2M3FN | F6E3M2FN => return Err(unsupported!("the typed FFI has no type {element}")),
    })
}
