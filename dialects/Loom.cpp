// The code that is generated from Loom.td.

#include "Syntax.h"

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
