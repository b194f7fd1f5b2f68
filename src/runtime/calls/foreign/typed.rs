//! Calls a handler of XLA's typed FFI: builds its call frames, and runs its stages.

use std::any::Any;
use std::ffi::{c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::api::API;
use super::context::{Context, State};
use super::sys::{self, AttributeKind, AttributeList, BufferList, ByteSpan, Stage, Versioned};
use super::{ForeignHandler, Function};
use crate::artifact::{Attribute, Attributes, CallSite, Slot};
use crate::runtime::{CustomCall, Device};
use crate::types::{Result, unsupported};

type Few<T> = SmallVec<[T; 8]>;

/// A handler with all that stays the same between the runs of one call.
pub(super) struct Bound {
    handler: ForeignHandler,
    /// The minor one of the FFI that it was built for.
    version: c_int,
    attributes: EncodedAttributes,
    instance: Option<Arc<State>>,
}

impl Bound {
    pub fn new(handler: ForeignHandler, site: &CallSite, device: &Device) -> Result<Self> {
        let mut bound = Self {
            handler,
            version: 0,
            attributes: EncodedAttributes::new(&site.attributes)?,
            instance: None,
        };
        // Instantiating may use the device, which this makes the thread's current one.
        device.raw_stream()?;
        bound.version = bound.ask_version(&Context::new(device, 0, None, None))?;
        if let Some(instantiate) = handler.instantiate {
            let context = Context::new(device, bound.version, None, None);
            let no_data = vec![null_mut(); site.operands.len() + site.results.len()];
            bound.run(instantiate, Stage::Instantiate, &context, site, &no_data)?;
            bound.instance = context.state(Stage::Instantiate as usize);
        }
        Ok(bound)
    }

    pub fn call(&self, call: &CustomCall<'_>, buffers: &[*mut u8]) -> Result<()> {
        let ForeignHandler { prepare, initialize, execute, .. } = self.handler;
        let context =
            Context::new(call.device(), self.version, Some(call.state()), self.instance.clone());
        [
            (prepare, Stage::Prepare),
            (initialize, Stage::Initialize),
            (Some(execute), Stage::Execute),
        ]
        .into_iter()
        .filter_map(|(function, stage)| Some((function?, stage)))
        .try_for_each(|(function, stage)| self.run(function, stage, &context, call.site(), buffers))
    }

    fn run(
        &self,
        function: Function,
        stage: Stage,
        context: &Context,
        site: &CallSite,
        data: &[*mut u8],
    ) -> Result<()> {
        let slots = site.operands.iter().chain(&site.results);
        let buffers = slots
            .zip(data)
            .map(|(slot, &data)| describe(slot, data))
            .collect::<Result<Few<_>>>()?;
        let addresses: Few<_> = buffers.iter().map(std::ptr::from_ref).collect();
        let kinds: Few<c_int> = smallvec![sys::BUFFER; buffers.len()];
        let (arguments, results) = addresses.split_at(site.operands.len());
        invoke(function, &mut self.frame(stage, context, &kinds, arguments, results), context)
    }

    /// Refuses a handler of another major version, whose structs have other layouts.
    fn ask_version(&self, context: &Context) -> Result<c_int> {
        let version = Versioned::new(sys::Version { major: sys::VERSION.0, minor: sys::VERSION.1 });
        let mut metadata =
            sys::Metadata { size: size_of::<sys::Metadata>(), version, traits: 0, state_type: 0 };
        let mut extension = sys::MetadataExtension {
            size: size_of::<sys::MetadataExtension>(),
            kind: sys::METADATA_EXTENSION,
            next: null_mut(),
            metadata: &raw mut metadata,
        };
        let mut frame = self.frame(Stage::Execute, context, &[], &[], &[]);
        frame.extensions = (&raw mut extension).cast();
        invoke(self.handler.execute, &mut frame, context)?;
        let (sys::Version { major, minor }, known) = (metadata.version.fields, sys::VERSION);
        if major != known.0 {
            return Err(unsupported!(
                "the handler is built for version {major}.{minor} of the typed FFI, and hloom has {}.{}",
                known.0,
                known.1
            ));
        }
        Ok(minor)
    }

    fn frame(
        &self,
        stage: Stage,
        context: &Context,
        kinds: &[c_int],
        arguments: &[*const Versioned<sys::Buffer>],
        results: &[*const Versioned<sys::Buffer>],
    ) -> sys::CallFrame {
        let [arguments, results] = [arguments, results].map(|buffers| {
            Versioned::new(BufferList {
                count: buffers.len() as i64,
                kinds: kinds.as_ptr(),
                buffers: buffers.as_ptr(),
            })
        });
        let attributes = Versioned::new(self.attributes.list);
        sys::CallFrame::of(sys::Call {
            api: &API,
            context,
            stage,
            arguments,
            results,
            attributes,
            future: null(),
        })
    }
}

/// Calls a stage, and waits for all that it has left running.
fn invoke(function: Function, frame: &mut sys::CallFrame, context: &Context) -> Result<()> {
    // SAFETY: whoever made the handler vouched for its convention. All that the frame points to
    // outlives the wait below.
    let failure =
        unsafe { std::mem::transmute::<*mut c_void, sys::Handler>(function.0.as_ptr())(frame) };
    let future = frame.fields.future;
    // SAFETY: a future comes from the table, which counted a reference for this very use.
    let later = (!future.is_null()).then(|| unsafe { Arc::from_raw(future) }.wait().clone());
    context.finish_tasks();
    failure.map_or(later.unwrap_or(Ok(())), |failure| Err(failure.into_error()))
}

fn describe(slot: &Slot, data: *mut u8) -> Result<Versioned<sys::Buffer>> {
    let (element, dims) = match &slot.shape {
        Some(shape) => (sys::element_code(shape.element())?, shape.dims()),
        None => (sys::TOKEN, &[][..]),
    };
    Ok(Versioned::new(sys::Buffer { element, data, rank: dims.len() as i64, dims: dims.as_ptr() }))
}

/// Attributes in the FFI's form.
struct EncodedAttributes {
    list: AttributeList,
    _storage: Storage,
}

// SAFETY: its pointers lead only into its own storage, which is never written again.
unsafe impl Send for EncodedAttributes {}
// SAFETY: as for `Send`.
unsafe impl Sync for EncodedAttributes {}

impl EncodedAttributes {
    fn new(attributes: &Attributes) -> Result<Self> {
        let mut storage = Storage::default();
        Ok(Self { list: storage.dictionary(attributes)?, _storage: storage })
    }
}

/// Keeps values at fixed addresses.
#[derive(Default)]
struct Storage(Vec<Box<dyn Any>>);

impl Storage {
    fn keep<T: 'static>(&mut self, values: Vec<T>) -> *const T {
        let start = values.as_ptr();
        self.0.push(Box::new(values));
        start
    }

    /// A copy of `bytes` that is aligned for any element.
    fn aligned(&mut self, bytes: &[u8]) -> *const u8 {
        let mut words = vec![0u128; bytes.len().div_ceil(size_of::<u128>())];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(bytes);
        self.keep(words).cast()
    }

    fn span(&mut self, bytes: &[u8]) -> *const ByteSpan {
        let start = self.keep([bytes, &[0]].concat());
        self.keep(vec![ByteSpan { start, length: bytes.len() }])
    }

    fn dictionary(&mut self, attributes: &Attributes) -> Result<AttributeList> {
        let (mut kinds, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (name, attribute) in attributes.iter() {
            let encoded = self.attribute(attribute);
            let (kind, value) =
                encoded.map_err(|error| error.context(format_args!("attribute `{name}`")))?;
            kinds.push(kind);
            names.push(self.span(name.as_bytes()));
            values.push(value);
        }
        let count = kinds.len() as i64;
        Ok(AttributeList {
            count,
            kinds: self.keep(kinds),
            names: self.keep(names),
            values: self.keep(values),
        })
    }

    fn attribute(&mut self, attribute: &Attribute) -> Result<(AttributeKind, *const c_void)> {
        Ok(match attribute {
            Attribute::Scalar(scalar) => {
                let (element, value) =
                    (sys::element_code(scalar.shape().element())?, self.aligned(scalar.as_bytes()));
                (AttributeKind::Scalar, self.keep(vec![sys::Scalar { element, value }]).cast())
            }
            Attribute::Array(array) => {
                let (element, data) =
                    (sys::element_code(array.shape().element())?, self.aligned(array.as_bytes()));
                let count = array.shape().count() as usize;
                (AttributeKind::Array, self.keep(vec![sys::Array { element, count, data }]).cast())
            }
            Attribute::String(bytes) => (AttributeKind::String, self.span(bytes).cast()),
            Attribute::Dictionary(nested) => {
                let list = Versioned::new(self.dictionary(nested)?);
                (AttributeKind::Dictionary, self.keep(vec![list]).cast())
            }
            Attribute::List(_) => {
                return Err(unsupported!("the typed FFI has no lists; use a dense array"));
            }
        })
    }
}
