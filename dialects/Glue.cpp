// What the library needs of MLIR and its C API lacks. src/ir/glue.rs declares these functions.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/ROCDL/ROCDLToLLVMIRTranslation.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

// Its header brings in the whole vector and LLVM dialects.
namespace mlir::vector {
void registerConvertVectorToLLVMInterface(DialectRegistry &registry);
}

extern "C" {

void hloomRegisterLowerings(MlirDialectRegistry wrapped) {
  DialectRegistry &registry = *unwrap(wrapped);
  registry.insert<ub::UBDialect>();
  arith::registerConvertArithToLLVMInterface(registry);
  cf::registerConvertControlFlowToLLVMInterface(registry);
  ub::registerConvertUBToLLVMInterface(registry);
  vector::registerConvertVectorToLLVMInterface(registry);
  registerConvertFuncToLLVMInterface(registry);
  registerConvertMathToLLVMInterface(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  registerROCDLDialectTranslation(registry);
}

MlirModule hloomParseModule(MlirContext context, MlirStringRef source, MlirStringRef name) {
  // The lexer needs a terminating NUL, and the resources in bytecode need their alignment.
  auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(source.length, unwrap(name),
                                                                  llvm::Align(64));
  if (!buffer)
    return {nullptr};
  llvm::copy(unwrap(source), buffer->getBufferStart());
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(std::move(buffer), SMLoc());
  return wrap(parseSourceFile<ModuleOp>(sources, ParserConfig(unwrap(context))).release());
}

MlirAttribute hloomAttributeContents(MlirAttribute wrapped) {
  Attribute attribute = unwrap(wrapped), contents;
  if (llvm::is_contained({"stablehlo", "chlo"}, attribute.getDialect().getNamespace().str()))
    attribute.walkImmediateSubElements([&](Attribute only) { contents = only; }, [](Type) {});
  return wrap(contents);
}

MlirStringRef hloomDenseStorage(MlirAttribute wrapped) {
  ArrayRef<char> bytes;
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(unwrap(wrapped)))
    bytes = dense.getRawData();
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(wrapped)))
    bytes = resource.getData();
  return {bytes.data(), bytes.size()};
}
}
