//! Checks every struct, slot and element type against XLA's header, by having C assert them.

use std::fmt::Write as _;
use std::io::Write as _;
use std::mem::offset_of;
use std::process::{Command, Stdio};

use crate::abi::{Entry, Field, Layout};
use crate::table::{Api, SLOTS};
use crate::{
    callbacks, element, executable, execute, extensions, ffi, layouts, named_value, table, transfer,
};

pub type Struct = (&'static str, &'static [Field]);

pub const fn describe<T: Layout>() -> Struct {
    (T::NAME, T::FIELDS)
}

/// Those that are not the arguments of a function in the table.
const OTHER_STRUCTS: [Struct; 23] = [
    describe::<callbacks::Chunk>(),
    describe::<callbacks::ReceiveInfo>(),
    describe::<callbacks::SendInfo>(),
    describe::<executable::LogicalIds>(),
    describe::<executable::Program>(),
    describe::<executable::Shardings_PJRT_Executable_OutputShardings>(),
    describe::<executable::Shardings_PJRT_Executable_ParameterShardings>(),
    describe::<execute::FFI_UserData_Add>(),
    describe::<execute::Options>(),
    describe::<extensions::Base>(),
    describe::<extensions::Ffi>(),
    describe::<extensions::Shardings>(),
    describe::<ffi::RegisterHandler>(),
    describe::<extensions::Layouts>(),
    describe::<layouts::Layouts_MemoryLayout_Serialize>(),
    describe::<layouts::Layouts_PJRT_Client_GetDefaultLayout>(),
    describe::<layouts::Layouts_PJRT_Buffer_MemoryLayout>(),
    describe::<layouts::Layouts_PJRT_Executable_GetOutputLayouts>(),
    describe::<layouts::Layouts_PJRT_Executable_GetParameterLayouts>(),
    describe::<named_value::NamedValue>(),
    describe::<table::Version>(),
    describe::<transfer::MemoryLayout>(),
    describe::<transfer::Tiled>(),
];

fn claims() -> Vec<String> {
    let mut claims = vec![format!("sizeof(PJRT_Api) == {}", size_of::<Api>())];
    for (slot, (name, _)) in SLOTS.iter().enumerate() {
        let offset = offset_of!(Api, entries) + slot * size_of::<Entry>();
        claims.push(format!("offsetof(PJRT_Api, PJRT_{name}) == {offset}"));
    }
    for (c_struct, fields) in SLOTS.iter().filter_map(|slot| slot.1).chain(OTHER_STRUCTS) {
        for &Field { name, offset, size } in fields {
            let name = name.trim_start_matches("r#");
            // What is two fields in C, as a span is, has the name of the first.
            let named =
                if size == 2 * size_of::<usize>() && name != "user_data" { size / 2 } else { size };
            claims.push(format!("offsetof(struct {c_struct}, {name}) == {offset}"));
            claims.push(format!("sizeof(((struct {c_struct} *)0)->{name}) == {named}"));
            claims.push(format!("sizeof(struct {c_struct}) >= {}", offset + size));
        }
    }
    for (element, code) in element::CODES {
        let name = format!("{element:?}").replace("Bool", "PRED").replace('I', "S");
        claims.push(format!("PJRT_Buffer_Type_{name} == {code}"));
    }
    claims.push(format!("PJRT_Buffer_Type_TOKEN == {}", element::TOKEN));
    claims.push(format!("PJRT_Extension_Type_Profiler == {}", extensions::PROFILER_TYPE));
    claims.push(format!("PJRT_Extension_Type_Layouts == {}", extensions::LAYOUTS_TYPE));
    claims.push(format!("PJRT_Extension_Type_FFI == {}", extensions::FFI_TYPE));
    claims.push(format!("PJRT_Extension_Type_Shardings == {}", extensions::SHARDINGS_TYPE));
    claims
}

#[test]
#[ignore = "needs XLA's headers, which `make interop` fetches"]
fn layouts_are_those_of_the_header() {
    let include = std::env::var_os("HLOOM_XLA_INCLUDE").expect("HLOOM_XLA_INCLUDE names no folder");
    let mut source = String::new();
    for name in ["ffi", "layouts", "shardings"] {
        writeln!(source, "#include \"xla/pjrt/c/pjrt_c_api_{name}_extension.h\"").unwrap();
    }
    for claim in claims() {
        writeln!(source, "_Static_assert({claim}, \"{claim}\");").unwrap();
    }
    let mut compiler = Command::new("cc");
    compiler.args(["-fsyntax-only", "-xc", "-", "-I"]).arg(include).stdin(Stdio::piped());
    let mut compiler = compiler.spawn().unwrap();
    compiler.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    assert!(compiler.wait().unwrap().success(), "the header disagrees");
}
