// The code that is generated from Interpreter.td.

#include "Syntax.h"

#include "Interpreter.dialect-decls.inc"
#include "Interpreter.dialect-defs.inc"
#define GET_OP_CLASSES
#include "Interpreter.op-decls.inc"
#define GET_OP_CLASSES
#include "Interpreter.op-defs.inc"

void hloom::interpreter::InterpreterDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Interpreter.op-defs.inc"
      >();
}

HLOOM_EXPORT_DIALECT(interpreter, Interpreter)
