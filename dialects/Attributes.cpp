// The syntax of records and choices.

#include "Attributes.h"

using namespace mlir;

namespace hloom {

/// What a field that is left out stands for; null if it is then absent.
static Attribute defaultOf(const Field &field, Builder builder) {
  switch (field.kind) {
  case Field::Dims:
  case Field::SubAxis:
    return builder.getDenseI64ArrayAttr({});
  case Field::Integer:
    return builder.getI64IntegerAttr(0);
  case Field::Float:
    return builder.getF64FloatAttr(0);
  case Field::Other:
    return nullptr;
  }
}

static bool hasKind(Attribute value, Field::Kind kind) {
  auto dims = dyn_cast<DenseI64ArrayAttr>(value);
  switch (kind) {
  case Field::Dims:
    return bool(dims);
  case Field::SubAxis:
    return dims && (dims.empty() || dims.size() == 2);
  case Field::Integer:
    return isa<IntegerAttr>(value) && cast<IntegerAttr>(value).getType().isSignlessInteger(64);
  case Field::Float:
    return isa<FloatAttr>(value) && cast<FloatAttr>(value).getType().isF64();
  case Field::Other:
    return true;
  }
}

DictionaryAttr completeRecord(Schema schema, DictionaryAttr fields) {
  NamedAttrList complete;
  size_t known = 0;
  for (const Field &field : schema) {
    Attribute value = fields.get(field.name);
    known += bool(value);
    value = value ? value : defaultOf(field, Builder(fields.getContext()));
    if (value ? !hasKind(value, field.kind) : field.required)
      return nullptr;
    if (value)
      complete.append(field.name, value);
  }
  return known == fields.size() ? complete.getDictionary(fields.getContext()) : nullptr;
}

DenseI64ArrayAttr parseDims(AsmParser &parser, AsmParser::Delimiter delimiter) {
  SmallVector<int64_t> dims;
  auto parseDim = [&]() -> ParseResult {
    dims.push_back(ShapedType::kDynamic);
    return failure(parser.parseOptionalQuestion() && parser.parseInteger(dims.back()));
  };
  if (parser.parseCommaSeparatedList(delimiter, parseDim))
    return nullptr;
  return parser.getBuilder().getDenseI64ArrayAttr(dims);
}

void printDims(AsmPrinter &printer, ArrayRef<int64_t> dims) {
  llvm::interleaveComma(dims, printer, [&](int64_t dim) {
    if (ShapedType::isDynamic(dim))
      printer << '?';
    else
      printer << dim;
  });
}

static Attribute parseValue(AsmParser &parser, Field::Kind kind, ParseOther parseOther) {
  Builder &builder = parser.getBuilder();
  int64_t first, second;
  double real;
  switch (kind) {
  case Field::Dims:
    return parseDims(parser, AsmParser::Delimiter::Square);
  case Field::SubAxis:
    if (parser.parseLParen() || parser.parseInteger(first) || parser.parseRParen() ||
        parser.parseInteger(second))
      return nullptr;
    return builder.getDenseI64ArrayAttr({first, second});
  case Field::Integer:
    return parser.parseInteger(first) ? nullptr : builder.getI64IntegerAttr(first);
  case Field::Float:
    return parser.parseFloat(real) ? nullptr : builder.getF64FloatAttr(real);
  case Field::Other:
    return parseOther(parser);
  }
}

static void printValue(AsmPrinter &printer, Field::Kind kind, Attribute value) {
  auto dims = dyn_cast<DenseI64ArrayAttr>(value);
  switch (kind) {
  case Field::Dims:
    printer << '[';
    printDims(printer, dims);
    printer << ']';
    return;
  case Field::SubAxis:
    printer << '(' << dims[0] << ')' << dims[1];
    return;
  case Field::Integer:
  case Field::Float:
    return printer.printAttributeWithoutType(value);
  case Field::Other:
    return printer.printAttribute(value);
  }
}

// Fields may come in any order, and a comma may follow the last.
DictionaryAttr parseFields(AsmParser &parser, Schema schema, ParseOther parseOther) {
  NamedAttrList fields;
  while (parser.parseOptionalGreater()) {
    SMLoc start = parser.getCurrentLocation();
    StringRef name;
    (void)parser.parseOptionalKeyword(&name);
    auto *field = llvm::find_if(schema, [&](const Field &field) { return field.name == name; });
    if (field == schema.end()) {
      auto names = llvm::map_range(schema, [](const Field &field) { return field.name; });
      parser.emitError(start, "expected one of the fields ") << llvm::join(names, ", ");
      return nullptr;
    }
    if (fields.get(name)) {
      parser.emitError(start, "the field `") << name << "` is given twice";
      return nullptr;
    }
    Attribute value = parser.parseEqual() ? nullptr : parseValue(parser, field->kind, parseOther);
    if (!value)
      return nullptr;
    fields.append(name, value);
    if (parser.parseOptionalComma()) {
      if (parser.parseGreater())
        return nullptr;
      break;
    }
  }
  for (const Field &field : schema) {
    if (field.required && !fields.get(field.name)) {
      parser.emitError(parser.getNameLoc(), "the field `") << field.name << "` is missing";
      return nullptr;
    }
  }
  return completeRecord(schema, fields.getDictionary(parser.getContext()));
}

void printFields(AsmPrinter &printer, Schema schema, DictionaryAttr fields) {
  llvm::ListSeparator comma;
  for (const Field &field : schema) {
    Attribute value = fields.get(field.name);
    if (!field.required && value == defaultOf(field, Builder(fields.getContext())))
      continue;
    printer << StringRef(comma) << field.name << " = ";
    printValue(printer, field.kind, value);
  }
  printer << '>';
}

DictionaryAttr parseRecord(AsmParser &parser, Schema schema, ParseOther parseOther) {
  return parser.parseLess() ? nullptr : parseFields(parser, schema, parseOther);
}

void printRecord(AsmPrinter &printer, Schema schema, DictionaryAttr fields) {
  printer << '<';
  printFields(printer, schema, fields);
}

StringAttr parseCaseName(AsmParser &parser, ArrayRef<StringLiteral> cases) {
  SMLoc start = parser.getCurrentLocation();
  StringRef name;
  if (succeeded(parser.parseOptionalKeyword(&name)) && llvm::is_contained(cases, name))
    return parser.getBuilder().getStringAttr(name);
  parser.emitError(start, "expected one of ") << llvm::join(cases, ", ");
  return nullptr;
}

} // namespace hloom
