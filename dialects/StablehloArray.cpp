// The code that is generated from StablehloArray.td.

#include "StablehloSyntax.h"

#define GET_OP_CLASSES
#include "StablehloArray.op-decls.inc"
#define GET_OP_CLASSES
#include "StablehloArray.op-defs.inc"

void hloom::stablehlo::StablehloDialect::addArrayOps() {
  addOperations<
#define GET_OP_LIST
#include "StablehloArray.op-defs.inc"
      >();
}
