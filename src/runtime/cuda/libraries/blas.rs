//! Matrix products by cuBLASLt.
//!
//! It reads a row-major matrix as the transposed, column-major one. So it is asked for
//! `rightᵀ × leftᵀ`, which it writes as the result's transpose.

use std::ffi::c_int;
use std::path::PathBuf;

use super::{Call, Loaded, Object, succeeds};
use crate::artifact::routine::{Arithmetic, Matrices, Routine};
use crate::runtime::gpu::vendor::Handle;
use crate::runtime::library::{file_of, functions, open_nvidia};

/// What NVIDIA advises for the largest of its GPUs.
pub const WORKSPACE_BYTES: usize = 32 << 20;

const R_32F: c_int = 0;
const R_64F: c_int = 1;
const R_16F: c_int = 2;
const R_16BF: c_int = 14;
const COMPUTE_32F: c_int = 68;
const COMPUTE_64F: c_int = 70;
const COMPUTE_32F_FAST_TF32: c_int = 77;
const DESC_TRANSA: c_int = 3;
const DESC_TRANSB: c_int = 4;
const LAYOUT_BATCH_COUNT: c_int = 5;
const LAYOUT_STRIDED_BATCH_OFFSET: c_int = 6;
const PREF_MAX_WORKSPACE_BYTES: c_int = 1;
const PREF_REDUCTION_SCHEME_MASK: c_int = 3;
const PREF_MIN_ALIGNMENT_BYTES: [c_int; 4] = [5, 6, 7, 8];
const REDUCTION_SCHEME_COMPUTE_TYPE: u32 = 2;

/// What every buffer on a device is aligned to.
const ALIGNMENT: u32 = 16;

type Algorithm = [u64; 8];

#[repr(C)]
#[derive(Default)]
struct Heuristic {
    algorithm: Algorithm,
    workspace_bytes: usize,
    state: c_int,
    waves: f32,
    reserved: [c_int; 4],
}

type SetAttribute = unsafe extern "C" fn(Handle, c_int, *const u8, usize) -> c_int;

functions! {
    struct Functions {
        cublasLtCreate(*mut Handle);
        cublasLtDestroy(Handle);
        cublasLtMatmulDescCreate(*mut Handle, c_int, c_int);
        cublasLtMatmulDescSetAttribute(Handle, c_int, *const u8, usize);
        cublasLtMatmulDescDestroy(Handle);
        cublasLtMatrixLayoutCreate(*mut Handle, c_int, u64, u64, i64);
        cublasLtMatrixLayoutSetAttribute(Handle, c_int, *const u8, usize);
        cublasLtMatrixLayoutDestroy(Handle);
        cublasLtMatmulPreferenceCreate(*mut Handle);
        cublasLtMatmulPreferenceSetAttribute(Handle, c_int, *const u8, usize);
        cublasLtMatmulPreferenceDestroy(Handle);
        cublasLtMatmulAlgoGetHeuristic(
            Handle, Handle, Handle, Handle, Handle, Handle, Handle, c_int, *mut Heuristic, *mut c_int
        );
        cublasLtMatmul(
            Handle, Handle, *const u8, Handle, Handle, Handle, Handle, *const u8, Handle, Handle,
            Handle, Handle, *const Algorithm, Handle, usize, Handle
        );
    }
}

pub(super) struct Blas {
    api: Functions,
    handle: Object,
}

pub(super) struct Plan {
    operation: Object,
    /// Of the left factor, the right factor and the result.
    layouts: [Object; 3],
    algorithm: Algorithm,
}

fn set<T>(function: SetAttribute, object: &Object, attribute: c_int, value: T) -> Option<()> {
    // SAFETY: the object is live, and the library checks the size of the value, which it copies.
    succeeds(unsafe { function(object.0, attribute, (&raw const value).cast(), size_of::<T>()) })
}

impl Blas {
    /// The newest version that the driver can serve.
    pub fn load() -> Loaded<Self> {
        let attempts = ["libcublasLt.so.13", "libcublasLt.so.12"].into_iter().map(Self::start);
        let mut reasons = Vec::new();
        let started =
            attempts.filter_map(|it| it.map_err(|reason| reasons.push(reason)).ok()).next();
        started.ok_or_else(|| reasons.join("; "))
    }

    fn start(library: &str) -> Loaded<Self> {
        let api = open_nvidia(library).and_then(Functions::find).map_err(|it| it.to_string())?;
        // SAFETY: it only writes the handle.
        let handle = Object::new(|new| unsafe { (api.cublasLtCreate)(new) }, api.cublasLtDestroy);
        Ok(Self { api, handle: handle.ok_or_else(|| format!("{library} does not start"))? })
    }

    pub fn file(&self) -> PathBuf {
        file_of(self.api.cublasLtCreate as _).unwrap_or_default()
    }

    pub fn plan(&self, routine: &Routine, shape: &Matrices) -> Option<Plan> {
        let (operation, layouts) = self.api.describe(routine, shape)?;
        let preference = self.api.preference()?;
        let [left, right, result] = layouts.each_ref().map(|layout| layout.0);
        let (mut best, mut found) = (Heuristic::default(), 0);
        // SAFETY: the objects are live, and there is room for the one answer that is asked for.
        succeeds(unsafe {
            (self.api.cublasLtMatmulAlgoGetHeuristic)(
                self.handle.0,
                operation.0,
                right,
                left,
                result,
                result,
                preference.0,
                1,
                &raw mut best,
                &raw mut found,
            )
        })?;
        let is_usable = found == 1 && best.state == 0;
        is_usable.then_some(Plan { operation, layouts, algorithm: best.algorithm })
    }

    /// # Safety
    ///
    /// As for [`super::Libraries::queue`].
    pub unsafe fn queue(&self, plan: &Plan, [one, zero]: [*const u8; 2], call: Call) -> Option<()> {
        let [left, right, result] = call.arrays;
        let [left_layout, right_layout, result_layout] = plan.layouts.each_ref().map(|it| it.0);
        // SAFETY: the plan's objects are live, and the caller vouches for the rest.
        succeeds(unsafe {
            (self.api.cublasLtMatmul)(
                self.handle.0,
                plan.operation.0,
                one,
                right,
                right_layout,
                left,
                left_layout,
                zero,
                result,
                result_layout,
                result,
                result_layout,
                &plan.algorithm,
                call.workspace,
                call.workspace_bytes,
                call.stream,
            )
        })
    }
}

impl Functions {
    fn describe(&self, routine: &Routine, shape: &Matrices) -> Option<(Object, [Object; 3])> {
        let &Matrices { batch, m, n, k, transposed } = shape;
        let (stored, compute, scale) = match routine.factors {
            Arithmetic::F16 => (R_16F, COMPUTE_32F, R_32F),
            Arithmetic::BF16 => (R_16BF, COMPUTE_32F, R_32F),
            Arithmetic::TF32 => (R_32F, COMPUTE_32F_FAST_TF32, R_32F),
            Arithmetic::F32 => (R_32F, COMPUTE_32F, R_32F),
            Arithmetic::F64 => (R_64F, COMPUTE_64F, R_64F),
        };
        // SAFETY: it only writes the handle.
        let create = |new| unsafe { (self.cublasLtMatmulDescCreate)(new, compute, scale) };
        let operation = Object::new(create, self.cublasLtMatmulDescDestroy)?;
        for (attribute, transposed) in [(DESC_TRANSB, transposed[0]), (DESC_TRANSA, transposed[1])]
        {
            set(self.cublasLtMatmulDescSetAttribute, &operation, attribute, i32::from(transposed))?;
        }
        let layouts = [
            self.layout(stored, batch, if transposed[0] { [k, m] } else { [m, k] })?,
            self.layout(stored, batch, if transposed[1] { [n, k] } else { [k, n] })?,
            self.layout(if routine.widens { R_32F } else { stored }, batch, [m, n])?,
        ];
        Some((operation, layouts))
    }

    /// The column-major view of row-major matrices with these dimensions.
    fn layout(&self, ty: c_int, batch: i32, dims: [i32; 2]) -> Option<Object> {
        let [columns, rows] = dims.map(i64::from);
        // SAFETY: it only writes the handle.
        let create = |new| unsafe {
            (self.cublasLtMatrixLayoutCreate)(new, ty, rows as u64, columns as u64, rows)
        };
        let layout = Object::new(create, self.cublasLtMatrixLayoutDestroy)?;
        let setter = self.cublasLtMatrixLayoutSetAttribute;
        set(setter, &layout, LAYOUT_BATCH_COUNT, batch)?;
        set(setter, &layout, LAYOUT_STRIDED_BATCH_OFFSET, rows * columns)?;
        Some(layout)
    }

    fn preference(&self) -> Option<Object> {
        // SAFETY: it only writes the handle.
        let create = |new| unsafe { (self.cublasLtMatmulPreferenceCreate)(new) };
        let preference = Object::new(create, self.cublasLtMatmulPreferenceDestroy)?;
        let setter = self.cublasLtMatmulPreferenceSetAttribute;
        set(setter, &preference, PREF_MAX_WORKSPACE_BYTES, WORKSPACE_BYTES as u64)?;
        // The other schemes round partial sums to the type of the result.
        set(setter, &preference, PREF_REDUCTION_SCHEME_MASK, REDUCTION_SCHEME_COMPUTE_TYPE)?;
        for attribute in PREF_MIN_ALIGNMENT_BYTES {
            set(setter, &preference, attribute, ALIGNMENT)?;
        }
        Some(preference)
    }
}
