// The StableHLO dialect's types and attributes, and the C functions that make and read them.

#include "StablehloSyntax.h"
#include "mlir/CAPI/Support.h"

#define GET_TYPEDEF_CLASSES
#include "Stablehlo.typedef-decls.inc"

#include "Stablehlo.dialect-defs.inc"
#define GET_ATTRDEF_CLASSES
#include "Stablehlo.attrdef-defs.inc"
#define GET_TYPEDEF_CLASSES
#include "Stablehlo.typedef-defs.inc"

using namespace mlir;
using namespace hloom::stablehlo;

void StablehloDialect::initialize() {
  addTypes<TokenType, FutureType>();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Stablehlo.attrdef-defs.inc"
      >();
  addElementwiseOps();
  addArrayOps();
  addProgramOps();
}

// `#stablehlo.bounds<4, ?>` is short for `#stablehlo.type_extensions<bounds = [4, ?]>`.
Attribute StablehloDialect::parseAttribute(DialectAsmParser &parser, Type type) const {
  StringRef mnemonic;
  Attribute attribute;
  if (generatedAttributeParser(parser, &mnemonic, type, attribute).has_value())
    return attribute;
  if (mnemonic != "bounds") {
    parser.emitError(parser.getNameLoc(), "StableHLO has no attribute `") << mnemonic << "`";
    return nullptr;
  }
  Attribute bounds = parseDims(parser, AsmParser::Delimiter::LessGreater);
  if (!bounds)
    return nullptr;
  return make<BoundsAttr>(DictionaryAttr::get(getContext(), {{"bounds", bounds}}));
}

void StablehloDialect::printAttribute(Attribute attribute, DialectAsmPrinter &printer) const {
  if (auto bounds = dyn_cast<BoundsAttr>(attribute)) {
    printer << "bounds<";
    printDims(printer, bounds.getFields().getAs<DenseI64ArrayAttr>("bounds"));
    printer << '>';
  } else {
    (void)generatedAttributePrinter(attribute, printer);
  }
}

Attribute ResultAccuracyModeAttr::parse(AsmParser &parser, Type) {
  StringAttr name = parser.parseLess() ? nullptr : parseCaseName(parser, cases);
  return name && succeeded(parser.parseGreater()) ? get(parser.getContext(), name) : nullptr;
}

void ResultAccuracyModeAttr::print(AsmPrinter &printer) const {
  printer << '<' << getValue().strref() << '>';
}

Attribute MeshAttr::parse(AsmParser &parser, Type) {
  SmallVector<Attribute> axes;
  auto parseAxis = [&]() -> ParseResult {
    MeshAxisAttr axis;
    ParseResult result = parser.parseCustomAttributeWithFallback(axis, Type());
    axes.push_back(axis);
    return result;
  };
  if (parser.parseLess() || parser.parseKeyword("axes") || parser.parseEqual() ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseAxis))
    return nullptr;
  NamedAttrList fields;
  fields.append("axes", parser.getBuilder().getArrayAttr(axes));
  Attribute ids;
  if (succeeded(parser.parseOptionalComma()) &&
      (parser.parseKeyword("device_ids") || parser.parseEqual() ||
       parser.parseAttribute(ids, "device_ids", fields)))
    return nullptr;
  return parser.parseGreater() ? nullptr : make<MeshAttr>(fields.getDictionary(parser.getContext()));
}

void MeshAttr::print(AsmPrinter &printer) const { printRecord(printer, schema, getFields()); }

HLOOM_EXPORT_DIALECT(stablehlo, Stablehlo)

extern "C" {

MlirAttribute hloomStablehloAttribute(MlirStringRef mnemonic, MlirAttribute contents) {
  return wrap(hloom::makeAny<
#define GET_ATTRDEF_LIST
#include "Stablehlo.attrdef-defs.inc"
              >(unwrap(mnemonic), unwrap(contents)));
}

MlirType hloomTokenType(MlirContext context) { return wrap(TokenType::get(unwrap(context))); }

MlirType hloomFutureType(MlirType tuple) {
  auto members = cast<TupleType>(unwrap(tuple));
  return wrap(FutureType::get(members.getContext(), members.getTypes()));
}

MlirType hloomFutureMembers(MlirType type) {
  auto future = dyn_cast<FutureType>(unwrap(type));
  return wrap(future ? TupleType::get(future.getContext(), future.getMembers()) : Type());
}
}
