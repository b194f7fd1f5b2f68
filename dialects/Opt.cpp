// MLIR's opt driver, with passes and input that come from Rust. src/ir/glue.rs declares these
// functions.

#include "mlir/CAPI/IR.h"
#include "mlir/CAPI/Pass.h"
#include "mlir/CAPI/Support.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

/// Passes the input that MLIR should parse to `accept`, or reports why there is none.
using Prepare = bool (*)(MlirStringRef input, MlirStringRef name, MlirStringCallback accept,
                         void *acceptData, const void *data);

extern "C" {

void hloomRegisterPass(MlirPass (*create)(const void *), const void *data) {
  registerPass([=] { return std::unique_ptr<Pass>(unwrap(create(data))); });
}

void hloomRegisterPipeline(MlirStringRef name, MlirStringRef summary, MlirStringRef passes) {
  PassPipelineRegistration<>(unwrap(name), unwrap(summary),
                             [text = unwrap(passes).str()](OpPassManager &manager) {
                               (void)parsePassPipeline(text, manager);
                             });
}

bool hloomOptMain(int argc, char **argv, MlirDialectRegistry wrapped, Prepare prepare,
                  const void *data) {
  DialectRegistry &registry = *unwrap(wrapped);
  auto [inputName, outputName] = registerAndParseCLIOptions(
      argc, argv, "Runs hloom's and MLIR's passes on a program\n", registry);
  MlirOptMainConfig config = MlirOptMainConfig::createFromCLOptions();

  std::string error, prepared;
  if (!config.shouldShowDialects() && !config.shouldListPasses()) {
    auto input = openInputFile(inputName, &error);
    auto accept = [](MlirStringRef text, void *into) {
      *static_cast<std::string *>(into) = unwrap(text).str();
    };
    if (!input) {
      llvm::errs() << "error: " << error << '\n';
      return false;
    }
    inputName = input->getBufferIdentifier();
    if (!prepare(wrap(input->getBuffer()), wrap(StringRef(inputName)), accept, &prepared, data))
      return false;
  }

  auto output = openOutputFile(outputName, &error);
  if (!output) {
    llvm::errs() << "error: " << error << '\n';
    return false;
  }
  auto input = llvm::MemoryBuffer::getMemBufferCopy(prepared, inputName);
  if (failed(MlirOptMain(output->os(), std::move(input), registry, config)))
    return false;
  output->keep();
  return true;
}
}
