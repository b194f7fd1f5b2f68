// The code that is generated from Check.td.

#include "Syntax.h"

#include "Check.dialect-decls.inc"
#include "Check.dialect-defs.inc"
#define GET_OP_CLASSES
#include "Check.op-decls.inc"
#define GET_OP_CLASSES
#include "Check.op-defs.inc"

void hloom::check::CheckDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Check.op-defs.inc"
      >();
}

HLOOM_EXPORT_DIALECT(check, Check)
