// The code that is generated from Chlo.td.

#include "Attributes.h"
#include "Syntax.h"
#include "mlir/CAPI/Support.h"

#include "Chlo.dialect-decls.inc"
#include "Chlo.dialect-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "Chlo.attrdef-decls.inc"
#define GET_ATTRDEF_CLASSES
#include "Chlo.attrdef-defs.inc"
#define GET_OP_CLASSES
#include "Chlo.op-decls.inc"
#define GET_OP_CLASSES
#include "Chlo.op-defs.inc"

void hloom::chlo::ChloDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Chlo.attrdef-defs.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "Chlo.op-defs.inc"
      >();
}

HLOOM_EXPORT_DIALECT(chlo, Chlo)

extern "C" MlirAttribute hloomChloAttribute(MlirStringRef mnemonic, MlirAttribute contents) {
  return wrap(hloom::makeAny<
#define GET_ATTRDEF_LIST
#include "Chlo.attrdef-defs.inc"
              >(unwrap(mnemonic), unwrap(contents)));
}
