// The code that is generated from StablehloElementwise.td.

#include "StablehloSyntax.h"

#define GET_OP_CLASSES
#include "StablehloElementwise.op-decls.inc"
#define GET_OP_CLASSES
#include "StablehloElementwise.op-defs.inc"

void hloom::stablehlo::StablehloDialect::addElementwiseOps() {
  addOperations<
#define GET_OP_LIST
#include "StablehloElementwise.op-defs.inc"
      >();
}
