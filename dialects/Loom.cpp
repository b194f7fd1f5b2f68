// The code that is generated from Loom.td, and the syntax of its regions.

#include "Syntax.h"

using namespace mlir;

/// A region whose values no op outside it uses. MLIR lets an earlier op name one, and a generated
/// parser that fails afterwards would free it under that op.
static ParseResult parseEnclosed(OpAsmParser &parser, Region &region) {
  SMLoc start = parser.getCurrentLocation();
  bool isParsed = succeeded(parser.parseRegion(region));
  DenseSet<Block *> inside;
  SmallVector<Value> defined;
  region.walk([&](Block *block) {
    inside.insert(block);
    llvm::append_range(defined, block->getArguments());
    for (Operation &op : *block)
      llvm::append_range(defined, op.getResults());
  });
  auto isOutside = [&](Operation *user) { return !inside.contains(user->getBlock()); };
  auto escapes = [&](Value value) { return llvm::any_of(value.getUsers(), isOutside); };
  if (isParsed && llvm::none_of(defined, escapes))
    return success();
  for (Value value : defined)
    value.dropAllUses();
  if (!isParsed)
    return failure();
  return parser.emitError(start, "a value of this region is used outside it");
}

static ParseResult parseEnclosed(OpAsmParser &parser,
                                 SmallVectorImpl<std::unique_ptr<Region>> &regions) {
  return parser.parseCommaSeparatedList(
      [&] { return parseEnclosed(parser, *regions.emplace_back(std::make_unique<Region>())); });
}

static void printEnclosed(OpAsmPrinter &printer, Operation *, MutableArrayRef<Region> regions) {
  llvm::interleaveComma(regions, printer, [&](Region &region) { printer.printRegion(region); });
}

#include "Loom.dialect-decls.inc"
#include "Loom.dialect-defs.inc"
#define GET_OP_CLASSES
#include "Loom.op-decls.inc"
#define GET_OP_CLASSES
#include "Loom.op-defs.inc"

void hloom::loom::LoomDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Loom.op-defs.inc"
      >();
}

HLOOM_EXPORT_DIALECT(loom, Loom)
