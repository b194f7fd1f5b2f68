//! The chain of extensions, which hangs from the table of functions.

use std::ffi::c_int;

use crate::abi::{Entry, entry};
use crate::executable::{
    Shardings_PJRT_Executable_OutputShardings, Shardings_PJRT_Executable_ParameterShardings,
};
use crate::ffi::RegisterHandler;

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
    struct Shardings = "Shardings_Extension"; {
        base: Base,
        PJRT_Shardings_PJRT_Executable_ParameterShardings: Entry,
        PJRT_Shardings_PJRT_Executable_OutputShardings: Entry,
    }
}

pub static FIRST: Ffi = Ffi {
    base: Base { struct_size: size_of::<Ffi>(), r#type: FFI_TYPE, next: Some(&SHARDINGS.base) },
    type_register: missing!(FFI_Type_Register),
    user_data_add: missing!(FFI_UserData_Add),
    register_handler: entry::<RegisterHandler>,
};

static SHARDINGS: Shardings = Shardings {
    base: Base { struct_size: size_of::<Shardings>(), r#type: SHARDINGS_TYPE, next: None },
    PJRT_Shardings_PJRT_Executable_ParameterShardings: entry::<
        Shardings_PJRT_Executable_ParameterShardings,
    >,
    PJRT_Shardings_PJRT_Executable_OutputShardings: entry::<
        Shardings_PJRT_Executable_OutputShardings,
    >,
};
