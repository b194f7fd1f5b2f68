//! The chain of extensions, which hangs from the table of functions.

use std::ffi::c_int;

use crate::abi::{Entry, entry};
use crate::executable::{
    Shardings_PJRT_Executable_OutputShardings, Shardings_PJRT_Executable_ParameterShardings,
};
use crate::execute::FFI_UserData_Add;
use crate::ffi::RegisterHandler;
use crate::layouts::*;
use crate::profiler;

pub const PROFILER_TYPE: c_int = 1;
pub const LAYOUTS_TYPE: c_int = 4;
pub const FFI_TYPE: c_int = 5;
pub const SHARDINGS_TYPE: c_int = 19;

structs! {
    struct Base = "Extension_Base"; {
        struct_size: usize,
        r#type: c_int,
        next: Option<&'static Base>,
    }

    struct Ffi = "FFI_Extension"; {
        base: Base,
        type_register: Entry,
        user_data_add: Entry,
        register_handler: Entry,
    }

    #[allow(non_snake_case, reason = "they are the names in C")]
    struct Layouts = "Layouts_Extension"; {
        base: Base,
        PJRT_Layouts_MemoryLayout_Destroy: Entry,
        PJRT_Layouts_MemoryLayout_Serialize: Entry,
        PJRT_Layouts_PJRT_Client_GetDefaultLayout: Entry,
        PJRT_Layouts_PJRT_Buffer_MemoryLayout: Entry,
        PJRT_Layouts_PJRT_Topology_GetDefaultLayout: Entry,
        PJRT_Layouts_PJRT_Executable_GetOutputLayouts: Entry,
        PJRT_Layouts_PJRT_Executable_GetParameterLayouts: Entry,
    }

    struct Profiler = "Profiler_Extension"; {
        base: Base,
        profiler_api: &'static profiler::Api,
        traceme_context_id: i64,
    }

    #[allow(non_snake_case, reason = "they are the names in C")]
    struct Shardings = "Shardings_Extension"; {
        base: Base,
        PJRT_Shardings_PJRT_Executable_ParameterShardings: Entry,
        PJRT_Shardings_PJRT_Executable_OutputShardings: Entry,
    }
}

pub static FIRST: Ffi = Ffi {
    base: Base { struct_size: size_of::<Ffi>(), r#type: FFI_TYPE, next: Some(&SHARDINGS.base) },
    type_register: missing!(FFI_Type_Register),
    user_data_add: entry::<FFI_UserData_Add>,
    register_handler: entry::<RegisterHandler>,
};

static SHARDINGS: Shardings = Shardings {
    base: Base {
        struct_size: size_of::<Shardings>(),
        r#type: SHARDINGS_TYPE,
        next: Some(&PROFILER.base),
    },
    PJRT_Shardings_PJRT_Executable_ParameterShardings: entry::<
        Shardings_PJRT_Executable_ParameterShardings,
    >,
    PJRT_Shardings_PJRT_Executable_OutputShardings: entry::<
        Shardings_PJRT_Executable_OutputShardings,
    >,
};

static PROFILER: Profiler = Profiler {
    base: Base {
        struct_size: size_of::<Profiler>(),
        r#type: PROFILER_TYPE,
        next: Some(&LAYOUTS.base),
    },
    profiler_api: &profiler::API,
    traceme_context_id: 0,
};

static LAYOUTS: Layouts = Layouts {
    base: Base { struct_size: size_of::<Layouts>(), r#type: LAYOUTS_TYPE, next: None },
    PJRT_Layouts_MemoryLayout_Destroy: entry::<Layouts_MemoryLayout_Destroy>,
    PJRT_Layouts_MemoryLayout_Serialize: entry::<Layouts_MemoryLayout_Serialize>,
    PJRT_Layouts_PJRT_Client_GetDefaultLayout: entry::<Layouts_PJRT_Client_GetDefaultLayout>,
    PJRT_Layouts_PJRT_Buffer_MemoryLayout: entry::<Layouts_PJRT_Buffer_MemoryLayout>,
    PJRT_Layouts_PJRT_Topology_GetDefaultLayout: missing!(Layouts_PJRT_Topology_GetDefaultLayout),
    PJRT_Layouts_PJRT_Executable_GetOutputLayouts: entry::<Layouts_PJRT_Executable_GetOutputLayouts>,
    PJRT_Layouts_PJRT_Executable_GetParameterLayouts: entry::<
        Layouts_PJRT_Executable_GetParameterLayouts,
    >,
};
