//! Convolutions by cuDNN.

use std::ffi::c_int;
use std::path::PathBuf;

use super::{Call, Loaded, Object, succeeds};
use crate::artifact::routine::{Arithmetic, Images, Routine};
use crate::runtime::gpu::vendor::Handle;
use crate::runtime::library::{file_of, functions, open_nvidia};

/// What the main library loads when it first needs it. It ends the process if one is missing.
const PARTS: [&str; 6] =
    ["graph", "ops", "cnn", "engines_precompiled", "engines_runtime_compiled", "heuristic"];

/// A convolution that needs more is left to its kernel, since the memory is never given back.
const MOST_WORKSPACE_BYTES: usize = 1 << 30;

const DATA_FLOAT: c_int = 0;
const DATA_DOUBLE: c_int = 1;
const DATA_HALF: c_int = 2;
const DATA_BFLOAT16: c_int = 9;
const TENSOR_NCHW: c_int = 0;
const TENSOR_NHWC: c_int = 1;
const CROSS_CORRELATION: c_int = 1;
/// Tensor cores, for f32 as TF32.
const TENSOR_OP_MATH: c_int = 1;
const FMA_MATH: c_int = 3;
/// A sum of products. Transforms, such as Winograd's, are less exact.
const IMPLICIT_PRECOMP_GEMM: c_int = 1;

functions! {
    struct Functions {
        cudnnGetCudartVersion() -> usize;
        cudnnCreate(*mut Handle);
        cudnnDestroy(Handle);
        cudnnSetStream(Handle, Handle);
        cudnnCreateTensorDescriptor(*mut Handle);
        cudnnSetTensor4dDescriptor(Handle, c_int, c_int, c_int, c_int, c_int, c_int);
        cudnnDestroyTensorDescriptor(Handle);
        cudnnCreateFilterDescriptor(*mut Handle);
        cudnnSetFilter4dDescriptor(Handle, c_int, c_int, c_int, c_int, c_int, c_int);
        cudnnDestroyFilterDescriptor(Handle);
        cudnnCreateConvolutionDescriptor(*mut Handle);
        cudnnSetConvolution2dDescriptor(Handle, c_int, c_int, c_int, c_int, c_int, c_int, c_int, c_int);
        cudnnSetConvolutionMathType(Handle, c_int);
        cudnnDestroyConvolutionDescriptor(Handle);
        cudnnGetConvolutionForwardWorkspaceSize(
            Handle, Handle, Handle, Handle, Handle, c_int, *mut usize
        );
        cudnnConvolutionForward(
            Handle, *const u8, Handle, Handle, Handle, Handle, Handle, c_int, Handle, usize, *const u8,
            Handle, Handle
        );
    }
}

pub(super) struct Dnn {
    api: Functions,
    handle: Object,
}

pub(super) struct Plan {
    input: Object,
    weights: Object,
    convolution: Object,
    result: Object,
    pub workspace_bytes: usize,
}

impl Dnn {
    pub fn load() -> Loaded<Self> {
        let open = |name: &str| open_nvidia(name).map_err(|error| error.to_string());
        PARTS.iter().try_for_each(|part| open(&format!("libcudnn_{part}.so.9")).map(drop))?;
        let api = Functions::find(open("libcudnn.so.9")?).map_err(|error| error.to_string())?;
        // SAFETY: it takes nothing.
        let cuda = unsafe { (api.cudnnGetCudartVersion)() } / 1000;
        // It loads this one in the same way, whichever other version is there.
        open(&format!("libcublasLt.so.{cuda}"))?;
        // SAFETY: it only writes the handle.
        let handle = Object::new(|new| unsafe { (api.cudnnCreate)(new) }, api.cudnnDestroy);
        Ok(Self { api, handle: handle.ok_or("libcudnn.so.9 does not start")? })
    }

    pub fn file(&self) -> PathBuf {
        file_of(self.api.cudnnCreate as _).unwrap_or_default()
    }

    pub fn plan(&self, routine: &Routine, shape: &Images) -> Option<Plan> {
        let mut plan = self.api.describe(routine, shape)?;
        // SAFETY: the objects are live.
        succeeds(unsafe {
            (self.api.cudnnGetConvolutionForwardWorkspaceSize)(
                self.handle.0,
                plan.input.0,
                plan.weights.0,
                plan.convolution.0,
                plan.result.0,
                IMPLICIT_PRECOMP_GEMM,
                &raw mut plan.workspace_bytes,
            )
        })?;
        (plan.workspace_bytes <= MOST_WORKSPACE_BYTES).then_some(plan)
    }

    /// # Safety
    ///
    /// As for [`super::Libraries::queue`].
    pub unsafe fn queue(&self, plan: &Plan, [one, zero]: [*const u8; 2], call: Call) -> Option<()> {
        let [input, weights, result] = call.arrays;
        // SAFETY: the caller vouches for the stream.
        succeeds(unsafe { (self.api.cudnnSetStream)(self.handle.0, call.stream) })?;
        // SAFETY: the plan's objects are live, and the caller vouches for the rest.
        let queued = succeeds(unsafe {
            (self.api.cudnnConvolutionForward)(
                self.handle.0,
                one,
                plan.input.0,
                input,
                plan.weights.0,
                weights,
                plan.convolution.0,
                IMPLICIT_PRECOMP_GEMM,
                call.workspace,
                call.workspace_bytes,
                zero,
                plan.result.0,
                result,
            )
        });
        // SAFETY: null is the default stream. The handle must not keep one that may be destroyed.
        unsafe { (self.api.cudnnSetStream)(self.handle.0, std::ptr::null_mut()) };
        queued
    }
}

impl Functions {
    fn describe(&self, routine: &Routine, shape: &Images) -> Option<Plan> {
        let &Images { features_last, dims: [input, weights, result], .. } = shape;
        let format = if features_last { TENSOR_NHWC } else { TENSOR_NCHW };
        let (stored, sum, math) = match routine.factors {
            _ if routine.widens => return None,
            Arithmetic::F16 => (DATA_HALF, DATA_FLOAT, TENSOR_OP_MATH),
            Arithmetic::BF16 => (DATA_BFLOAT16, DATA_FLOAT, TENSOR_OP_MATH),
            Arithmetic::TF32 => (DATA_FLOAT, DATA_FLOAT, TENSOR_OP_MATH),
            Arithmetic::F32 => (DATA_FLOAT, DATA_FLOAT, FMA_MATH),
            Arithmetic::F64 => (DATA_DOUBLE, DATA_DOUBLE, FMA_MATH),
        };
        Some(Plan {
            input: self.tensor(format, stored, input)?,
            weights: self.filter(format, stored, weights)?,
            convolution: self.convolution(shape, sum, math)?,
            result: self.tensor(format, stored, result)?,
            workspace_bytes: 0,
        })
    }

    fn tensor(&self, format: c_int, ty: c_int, [n, c, h, w]: [i32; 4]) -> Option<Object> {
        // SAFETY: it only writes the handle.
        let create = |new| unsafe { (self.cudnnCreateTensorDescriptor)(new) };
        let tensor = Object::new(create, self.cudnnDestroyTensorDescriptor)?;
        // SAFETY: the object is live.
        let status = unsafe { (self.cudnnSetTensor4dDescriptor)(tensor.0, format, ty, n, c, h, w) };
        succeeds(status).map(|()| tensor)
    }

    fn filter(&self, format: c_int, ty: c_int, [k, c, h, w]: [i32; 4]) -> Option<Object> {
        // SAFETY: it only writes the handle.
        let create = |new| unsafe { (self.cudnnCreateFilterDescriptor)(new) };
        let filter = Object::new(create, self.cudnnDestroyFilterDescriptor)?;
        // SAFETY: the object is live. Unlike a tensor, a filter takes its type before its format.
        let status = unsafe { (self.cudnnSetFilter4dDescriptor)(filter.0, ty, format, k, c, h, w) };
        succeeds(status).map(|()| filter)
    }

    fn convolution(&self, shape: &Images, sum: c_int, math: c_int) -> Option<Object> {
        let Images { padding, strides, dilations, .. } = *shape;
        // SAFETY: it only writes the handle.
        let create = |new| unsafe { (self.cudnnCreateConvolutionDescriptor)(new) };
        let convolution = Object::new(create, self.cudnnDestroyConvolutionDescriptor)?;
        // SAFETY: the object is live.
        succeeds(unsafe {
            (self.cudnnSetConvolution2dDescriptor)(
                convolution.0,
                padding[0],
                padding[1],
                strides[0],
                strides[1],
                dilations[0],
                dilations[1],
                CROSS_CORRELATION,
                sum,
            )
        })?;
        // SAFETY: the object is live.
        let status = unsafe { (self.cudnnSetConvolutionMathType)(convolution.0, math) };
        succeeds(status).map(|()| convolution)
    }
}
