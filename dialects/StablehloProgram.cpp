// The code that is generated from StablehloProgram.td.

#include "StablehloSyntax.h"

#define GET_OP_CLASSES
#include "StablehloProgram.op-decls.inc"
#define GET_OP_CLASSES
#include "StablehloProgram.op-defs.inc"

void hloom::stablehlo::StablehloDialect::addProgramOps() {
  addOperations<
#define GET_OP_LIST
#include "StablehloProgram.op-defs.inc"
      >();
}
