// lld as a library. src/ir/glue.rs declares these functions.

#include "lld/Common/Driver.h"
#include "mlir-c/Support.h"
#include "llvm/Support/CommandLine.h"

LLD_HAS_DRIVER(elf)

/// Sets an option, and hides it from lld, which resets all that it finds at each link.
extern "C" void hloomFixOption(MlirStringRef name, MlirStringRef value) {
  if (auto *option = llvm::cl::getRegisteredOptions().lookup({name.data, name.length})) {
    // Some options count as given only if they have a position.
    option->addOccurrence(1, option->ArgStr, {value.data, value.length});
    option->removeArgument();
  }
}

/// Gives 0 on success, 1 on failure, and 2 if lld is left in no state to link again.
extern "C" int hloomLink(const char *const *arguments, size_t count, MlirStringCallback report,
                         void *data) {
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  lld::Result result =
      lld::lldMain({arguments, count}, stream, stream, {{lld::Gnu, &lld::elf::link}});
  report({messages.data(), messages.size()}, data);
  return !result.canRunAgain ? 2 : result.retCode != 0;
}
