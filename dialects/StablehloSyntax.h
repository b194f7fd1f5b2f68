// The StableHLO dialect with its attributes, as the syntax of its ops needs them.

#pragma once

#include "Attributes.h"
#include "Syntax.h"

#include "Stablehlo.dialect-decls.inc"
#define GET_ATTRDEF_CLASSES
#include "Stablehlo.attrdef-decls.inc"
