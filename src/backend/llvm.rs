//! A safe face for LLVM: optimising one module, and turning it into machine code.
//!
//! Kernels arrive vectorised, unrolled and hoisted, so the pipeline is short.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, Once, PoisonError};

use llvm_sys::LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorError;
use llvm_sys::core::*;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMGetErrorMessage};
use llvm_sys::error_handling::LLVMInstallFatalErrorHandler;
use llvm_sys::prelude::{LLVMContextRef, LLVMDiagnosticInfoRef, LLVMModuleRef};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;
use llvm_sys::{LLVMAttributeFunctionIndex, LLVMDiagnosticSeverity, LLVMLinkage};

use super::Listing;
use super::isa::Isa;
use crate::ir::{self, Op};
use crate::types::{Error, Result, internal};

/// Parts of LLVM's code generator that can be turned off only for the whole process.
const OPTIONS: [(&str, &str); 3] = [
    // A third of the generator's time, to save an instruction or two in an unrolled loop.
    ("disable-lsr", "true"),
    // The processor reorders by itself.
    ("post-RA-scheduler", "false"),
    // A kernel selects on its data, so a branch in place of a select would be mispredicted.
    ("x86-cmov-converter", "false"),
];

/// An LLVM module in a context of its own.
pub struct Unit {
    context: LLVMContextRef,
    module: LLVMModuleRef,
}

// SAFETY: nothing else points into the context, and LLVM ties a context to no thread.
unsafe impl Send for Unit {}

impl Unit {
    /// Translates a module of the LLVM dialect.
    pub fn translate(module: Op) -> Result<Self> {
        // SAFETY: takes nothing, and the new context is freed on drop.
        let mut unit = Self { context: unsafe { LLVMContextCreate() }, module: null_mut() };
        // SAFETY: the context is live, and outlives the module that is made in it.
        unit.module = unsafe { ir::translate(module, unit.context) }?;
        Ok(unit)
    }

    /// One function that does nothing.
    pub fn idle() -> Self {
        // SAFETY: each object is made in the new context, which outlives it and is freed on drop.
        unsafe {
            let context = LLVMContextCreate();
            let module = LLVMModuleCreateWithNameInContext(c"".as_ptr(), context);
            let ty = LLVMFunctionType(LLVMVoidTypeInContext(context), null_mut(), 0, 0);
            let function = LLVMAddFunction(module, c"idle".as_ptr(), ty);
            let builder = LLVMCreateBuilderInContext(context);
            let body = LLVMAppendBasicBlockInContext(context, function, c"".as_ptr());
            LLVMPositionBuilderAtEnd(builder, body);
            LLVMBuildRetVoid(builder);
            LLVMDisposeBuilder(builder);
            Self { context, module }
        }
    }

    /// An object file, or else the text of a listing.
    pub fn compile(self, isa: &Isa, listing: Option<Listing>) -> Result<Vec<u8>> {
        // Setting up a machine takes as long as the code of a small program, so the last is kept.
        static SPARE: Mutex<Option<(Isa, TargetMachine)>> = Mutex::new(None);
        let spare = || SPARE.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spare().take_if(|(of, _)| of == isa);
        let machine = kept.map_or_else(|| TargetMachine::new(isa), |(_, machine)| Ok(machine))?;
        let code = self.compile_on(&machine, isa, listing);
        *spare() = Some((isa.clone(), machine));
        code
    }

    fn compile_on(
        self,
        machine: &TargetMachine,
        isa: &Isa,
        listing: Option<Listing>,
    ) -> Result<Vec<u8>> {
        self.describe_target(machine, isa);
        self.optimize(machine, isa.passes)?;
        match listing {
            Some(Listing::Llvm) => {
                // SAFETY: the module is live, and the printed text is ours to free.
                Ok(unsafe { take_message(LLVMPrintModuleToString(self.module)) }.into())
            }
            Some(Listing::Assembly) => {
                self.generate(machine, isa, LLVMCodeGenFileType::LLVMAssemblyFile)
            }
            None => self.generate(machine, isa, LLVMCodeGenFileType::LLVMObjectFile),
        }
    }

    fn describe_target(&self, machine: &TargetMachine, isa: &Isa) {
        let attribute = |(name, value): &(&str, String)| {
            let (name_len, value_len) = (name.len() as _, value.len() as _);
            let (name, value) = (name.as_ptr().cast(), value.as_ptr().cast());
            // SAFETY: both strings are given with their lengths, and are copied.
            unsafe { LLVMCreateStringAttribute(self.context, name, name_len, value, value_len) }
        };
        let attributes: Vec<_> = isa.attributes.iter().map(attribute).collect();
        // SAFETY: the machine and the module are live, and each function comes from the module.
        unsafe {
            let layout = LLVMCreateTargetDataLayout(machine.0);
            LLVMSetModuleDataLayout(self.module, layout);
            LLVMDisposeTargetData(layout);
            LLVMSetTarget(self.module, c_string(isa.triple).as_ptr());
            for &(name, value) in isa.flags {
                let value = LLVMConstInt(LLVMInt32TypeInContext(self.context), value.into(), 0);
                let (value, once) = (LLVMValueAsMetadata(value), LLVMModuleFlagBehaviorError);
                LLVMAddModuleFlag(self.module, once, name.as_ptr().cast(), name.len(), value);
            }
            let mut function = LLVMGetFirstFunction(self.module);
            while !function.is_null() {
                for &attribute in attributes.iter().filter(|_| LLVMIsDeclaration(function) == 0) {
                    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, attribute);
                }
                function = LLVMGetNextFunction(function);
            }
        }
    }

    fn optimize(&self, machine: &TargetMachine, pipeline: &CStr) -> Result<()> {
        // SAFETY: the module and the machine are live; the options and the message are freed once.
        unsafe {
            let options = LLVMCreatePassBuilderOptions();
            let error = LLVMRunPasses(self.module, pipeline.as_ptr(), machine.0, options);
            LLVMDisposePassBuilderOptions(options);
            if error.is_null() {
                return Ok(());
            }
            let message = LLVMGetErrorMessage(error);
            let error = failure(&CStr::from_ptr(message).to_string_lossy());
            LLVMDisposeErrorMessage(message);
            Err(error)
        }
    }

    fn generate(
        &self,
        machine: &TargetMachine,
        isa: &Isa,
        kind: LLVMCodeGenFileType,
    ) -> Result<Vec<u8>> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        // SAFETY: the module and the machine are live. LLVM sets either the message or the buffer,
        // whose bytes are copied before it is freed.
        unsafe {
            // The linker lets a weak reference stay undefined until the code is loaded.
            let any = LLVMFunctionType(LLVMVoidTypeInContext(self.context), null_mut(), 0, 0);
            for name in isa.library {
                let function = LLVMAddFunction(self.module, name.as_ptr(), any);
                LLVMSetLinkage(function, LLVMLinkage::LLVMExternalWeakLinkage);
            }
            LLVMContextSetDiagnosticHandler(self.context, Some(on_diagnostic), null_mut());
            if LLVMTargetMachineEmitToMemoryBuffer(
                machine.0,
                self.module,
                kind,
                &mut message,
                &mut buffer,
            ) != 0
            {
                return Err(failure(&take_message(message)));
            }
            let (start, size) = (LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer));
            let bytes = std::slice::from_raw_parts(start, size).to_vec();
            LLVMDisposeMemoryBuffer(buffer);
            Ok(bytes)
        }
    }
}

impl Drop for Unit {
    fn drop(&mut self) {
        // SAFETY: the unit owns the context, which frees the module with it.
        unsafe { LLVMContextDispose(self.context) }
    }
}

struct TargetMachine(LLVMTargetMachineRef);

// SAFETY: LLVM ties a machine to no thread.
unsafe impl Send for TargetMachine {}

impl TargetMachine {
    fn new(isa: &Isa) -> Result<Self> {
        initialize();
        let [triple, cpu, features] = [isa.triple, &isa.processor, &isa.features].map(c_string);
        let level = match isa.optimize {
            true => LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            false => LLVMCodeGenOptLevel::LLVMCodeGenLevelNone,
        };
        let (mut family, mut message) = (null_mut(), null_mut());
        // SAFETY: the strings are C strings, and LLVM sets either the family or the message.
        unsafe {
            if LLVMGetTargetFromTriple(triple.as_ptr(), &mut family, &mut message) != 0 {
                return Err(failure(&take_message(message)));
            }
            Ok(Self(LLVMCreateTargetMachine(
                family,
                triple.as_ptr(),
                cpu.as_ptr(),
                features.as_ptr(),
                level,
                LLVMRelocMode::LLVMRelocPIC,
                LLVMCodeModel::LLVMCodeModelDefault,
            )))
        }
    }
}

impl Drop for TargetMachine {
    fn drop(&mut self) {
        // SAFETY: the machine is ours.
        unsafe { LLVMDisposeTargetMachine(self.0) }
    }
}

fn initialize() {
    static ONCE: Once = Once::new();
    // SAFETY: these only fill LLVM's registries, and no other thread of ours reads them yet.
    ONCE.call_once(|| unsafe {
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86Target();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86AsmPrinter();
        LLVMInitializeAArch64TargetInfo();
        LLVMInitializeAArch64Target();
        LLVMInitializeAArch64TargetMC();
        LLVMInitializeAArch64AsmPrinter();
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUAsmPrinter();
        OPTIONS.into_iter().for_each(|(name, value)| ir::fix_llvm_option(name, value));
        LLVMInstallFatalErrorHandler(Some(on_fatal_error));
    });
}

type Report = Box<dyn FnOnce(Error)>;

thread_local! {
    static REPORT: RefCell<Option<Report>> = const { RefCell::new(None) };
}

/// LLVM cannot go on after a fatal error, and ends the process if its handler returns. On this
/// thread it will call `report` instead, and the thread then sleeps for ever.
pub fn on_fatal(report: impl FnOnce(Error) + 'static) {
    REPORT.set(Some(Box::new(report)));
}

fn give_up(reason: &str) {
    let Some(report) = REPORT.take() else { return eprintln!("LLVM ERROR: {reason}") };
    report(failure(reason));
    loop {
        std::thread::park();
    }
}

extern "C" fn on_fatal_error(reason: *const c_char) {
    // SAFETY: LLVM passes a C string.
    give_up(&unsafe { CStr::from_ptr(reason) }.to_string_lossy());
}

extern "C" fn on_diagnostic(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
    // SAFETY: the diagnostic is live during this call, and its description is ours to free.
    unsafe {
        if matches!(LLVMGetDiagInfoSeverity(diagnostic), LLVMDiagnosticSeverity::LLVMDSError) {
            give_up(&take_message(LLVMGetDiagInfoDescription(diagnostic)));
        }
    }
}

/// # Safety
/// `message` must be a string that LLVM has handed over, and must not be used again.
unsafe fn take_message(message: *mut c_char) -> String {
    // SAFETY: as the caller promises.
    unsafe {
        let text = CStr::from_ptr(message).to_string_lossy().into_owned();
        LLVMDisposeMessage(message);
        text
    }
}

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}

fn failure(reason: &str) -> Error {
    internal!("LLVM failed: {}", reason.trim_end())
}

/// That of the library which is loaded, and which may be newer than the one hloom was built with.
pub fn version() -> [u32; 3] {
    let [mut major, mut minor, mut patch] = [0; 3];
    // SAFETY: the call only writes the three numbers.
    unsafe { LLVMGetVersion(&mut major, &mut minor, &mut patch) };
    [major, minor, patch]
}
