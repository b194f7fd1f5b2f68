// The pretty syntaxes of dots and convolutions.

#include "StablehloSyntax.h"

using namespace mlir;
using namespace hloom::stablehlo;
using hloom::syntax::Delimiter;

namespace {

/// One of the three lists in `[b, 0, f]x[0, i, o]->[b, 0, f]`, which label an array's dimensions.
struct Labels {
  StringRef letters[2];
  StringRef fields[2];
  StringRef spatialField;
};

constexpr Labels convolutionLabels[] = {
    {{"b", "f"}, {"input_batch_dimension", "input_feature_dimension"}, "input_spatial_dimensions"},
    {{"i", "o"},
     {"kernel_input_feature_dimension", "kernel_output_feature_dimension"},
     "kernel_spatial_dimensions"},
    {{"b", "f"},
     {"output_batch_dimension", "output_feature_dimension"},
     "output_spatial_dimensions"},
};

ParseResult parseLabels(AsmParser &parser, const Labels &labels, NamedAttrList &fields) {
  SMLoc start = parser.getCurrentLocation();
  llvm::StringMap<int64_t> positions;
  int64_t spatialRank = 0;
  auto parseLabel = [&]() -> ParseResult {
    SMLoc location = parser.getCurrentLocation();
    int64_t position = positions.size(), number = -1;
    StringRef letter;
    if (parser.parseOptionalKeyword(&letter, labels.letters)) {
      OptionalParseResult parsed = parser.parseOptionalInteger(number);
      if (parsed.has_value() && failed(*parsed))
        return failure();
      if (number < 0)
        return parser.emitError(location, "a dimension's label must be `")
               << labels.letters[0] << "`, `" << labels.letters[1] << "` or a number from 0 up";
      ++spatialRank;
    }
    std::string label = number < 0 ? letter.str() : std::to_string(number);
    if (!positions.try_emplace(label, position).second)
      return parser.emitError(location, "two dimensions have the label `") << label << "`";
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseLabel))
    return failure();

  SmallVector<int64_t> dims;
  for (int64_t index : llvm::seq(2 + spatialRank)) {
    std::string label = index < 2 ? labels.letters[index].str() : std::to_string(index - 2);
    if (!positions.contains(label))
      return parser.emitError(start, "no dimension has the label `") << label << "`";
    dims.push_back(positions[label]);
  }
  Builder &builder = parser.getBuilder();
  for (auto [field, dim] : llvm::zip(labels.fields, dims))
    fields.append(field, builder.getI64IntegerAttr(dim));
  fields.append(labels.spatialField, builder.getDenseI64ArrayAttr(ArrayRef(dims).drop_front(2)));
  return success();
}

ConvDimensionsAttr parseAllLabels(AsmParser &parser) {
  NamedAttrList fields;
  if (parseLabels(parser, convolutionLabels[0], fields) || parser.parseKeyword("x") ||
      parseLabels(parser, convolutionLabels[1], fields) || parser.parseArrow() ||
      parseLabels(parser, convolutionLabels[2], fields))
    return nullptr;
  return hloom::make<ConvDimensionsAttr>(fields.getDictionary(parser.getContext()));
}

/// The three lists, unless the numbers of one are not a permutation.
std::optional<std::string> spellAllLabels(DictionaryAttr fields) {
  SmallVector<std::string> lists;
  for (const Labels &labels : convolutionLabels) {
    SmallVector<int64_t> dims;
    for (StringRef field : labels.fields)
      dims.push_back(fields.getAs<IntegerAttr>(field).getInt());
    llvm::append_range(dims, fields.getAs<DenseI64ArrayAttr>(labels.spatialField).asArrayRef());
    SmallVector<std::string> list(dims.size());
    for (auto [index, dim] : llvm::enumerate(dims)) {
      if (uint64_t(dim) >= list.size() || !list[dim].empty())
        return std::nullopt;
      list[dim] = index < 2 ? labels.letters[index].str() : std::to_string(index - 2);
    }
    lists.push_back("[" + llvm::join(list, ", ") + "]");
  }
  return lists[0] + "x" + lists[1] + "->" + lists[2];
}

/// `[[0, 1], [2, 2]]`
Attribute parsePadding(AsmParser &parser) {
  SmallVector<int64_t> values;
  auto parsePair = [&]() -> ParseResult {
    SMLoc start = parser.getCurrentLocation();
    DenseI64ArrayAttr pair = hloom::parseDims(parser, Delimiter::Square);
    if (!pair)
      return failure();
    if (pair.size() != 2)
      return parser.emitError(start, "the padding of a dimension is a low and a high amount, but ")
             << pair.size() << " are given";
    llvm::append_range(values, pair.asArrayRef());
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parsePair))
    return nullptr;
  int64_t rank = values.size() / 2;
  auto type = RankedTensorType::get({rank, 2}, parser.getBuilder().getI64Type());
  return DenseIntElementsAttr::get(type, values);
}

/// `[true, false]`, or `[1, 0]`.
Attribute parseFlags(AsmParser &parser) {
  SmallVector<bool> flags;
  auto parseFlag = [&]() -> ParseResult {
    Attribute flag;
    if (parser.parseAttribute(flag, parser.getBuilder().getI1Type()))
      return failure();
    if (!isa<BoolAttr>(flag))
      return parser.emitError(parser.getNameLoc(), "`reverse` takes booleans, not ") << flag;
    flags.push_back(cast<BoolAttr>(flag).getValue());
    return success();
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parseFlag))
    return nullptr;
  return parser.getBuilder().getDenseBoolArrayAttr(flags);
}

constexpr StringRef windowKeys[] = {"stride", "pad", "lhs_dilate", "rhs_dilate", "reverse"};
constexpr StringRef windowAttributes[] = {"window_strides", "padding", "lhs_dilation",
                                          "rhs_dilation", "window_reversal"};

ParseResult parseWindow(AsmParser &parser, NamedAttrList &attributes) {
  if (parser.parseLBrace())
    return failure();
  while (parser.parseOptionalRBrace()) {
    SMLoc start = parser.getCurrentLocation();
    StringRef key;
    if (parser.parseOptionalKeyword(&key, windowKeys))
      return parser.emitError(start, "expected one of ") << ArrayRef(windowKeys);
    StringRef name = windowAttributes[llvm::find(windowKeys, key) - windowKeys];
    if (attributes.get(name))
      return parser.emitError(start, "`") << key << "` is given twice";
    if (parser.parseEqual())
      return failure();
    Attribute value = key == "pad"       ? parsePadding(parser)
                      : key == "reverse" ? parseFlags(parser)
                                         : hloom::parseDims(parser, Delimiter::Square);
    if (!value)
      return failure();
    attributes.append(name, value);
    if (parser.parseOptionalComma())
      return parser.parseRBrace();
  }
  return success();
}

void printWindow(AsmPrinter &printer, Operation *op) {
  llvm::ListSeparator comma;
  printer << '{';
  for (auto [key, name] : llvm::zip(windowKeys, windowAttributes)) {
    Attribute value = op->getAttr(name);
    if (!value)
      continue;
    printer << StringRef(comma) << key << " = ";
    if (auto dims = dyn_cast<DenseI64ArrayAttr>(value)) {
      dims.print(printer);
    } else if (auto flags = dyn_cast<DenseBoolArrayAttr>(value)) {
      flags.print(printer);
    } else {
      auto amounts = cast<DenseIntElementsAttr>(value).getValues<int64_t>();
      printer << '[';
      llvm::interleaveComma(llvm::seq(amounts.size() / 2), printer, [&](size_t dim) {
        printer << '[' << amounts[2 * dim] << ", " << amounts[2 * dim + 1] << ']';
      });
      printer << ']';
    }
  }
  printer << '}';
}

/// `[0] x [1]`, into the fields `lhs_ROLE_dimensions` and `rhs_ROLE_dimensions`.
ParseResult parseDimensionPair(AsmParser &parser, StringRef role, NamedAttrList &fields) {
  Attribute lhs, rhs;
  if (!(lhs = hloom::parseDims(parser, Delimiter::Square)) || parser.parseKeyword("x") ||
      !(rhs = hloom::parseDims(parser, Delimiter::Square)))
    return failure();
  fields.set(("lhs_" + role + "_dimensions").str(), lhs);
  fields.set(("rhs_" + role + "_dimensions").str(), rhs);
  return success();
}

void printDimensionPair(AsmPrinter &printer, StringRef role, DictionaryAttr fields) {
  auto lhs = fields.getAs<DenseI64ArrayAttr>(("lhs_" + role + "_dimensions").str());
  auto rhs = fields.getAs<DenseI64ArrayAttr>(("rhs_" + role + "_dimensions").str());
  if (role == "batching" && lhs.empty() && rhs.empty())
    return;
  printer << ", " << role << "_dims = ";
  lhs.print(printer);
  printer << " x ";
  rhs.print(printer);
}

ParseResult parsePrecisions(AsmParser &parser, NamedAttrList &attributes) {
  SmallVector<Attribute> precisions;
  auto parsePrecision = [&]() -> ParseResult {
    return success(bool(precisions.emplace_back(PrecisionAttr::parse(parser, {}))));
  };
  if (parser.parseCommaSeparatedList(Delimiter::Square, parsePrecision))
    return failure();
  attributes.append("precision_config", parser.getBuilder().getArrayAttr(precisions));
  return success();
}

} // namespace

Attribute ConvDimensionsAttr::parse(AsmParser &parser, Type) {
  if (parser.parseLess())
    return nullptr;
  if (succeeded(parser.parseOptionalKeyword("raw")))
    return around<ConvDimensionsAttr>(parseFields(parser, schema));
  Attribute dimensions = parseAllLabels(parser);
  return dimensions && succeeded(parser.parseGreater()) ? dimensions : nullptr;
}

void ConvDimensionsAttr::print(AsmPrinter &printer) const {
  if (std::optional<std::string> labels = spellAllLabels(getFields())) {
    printer << '<' << *labels << '>';
  } else {
    printer << "<raw ";
    printFields(printer, schema, getFields());
  }
}

namespace hloom::syntax {

ParseResult Convolution::parse(OpAsmParser &parser, OperationState &state) {
  Operands operands;
  if (parser.parseOperandList(operands, Delimiter::Paren) || parser.parseKeyword("dim_numbers") ||
      parser.parseEqual())
    return failure();
  Attribute dimensions = parseAllLabels(parser);
  if (!dimensions)
    return failure();
  state.addAttribute("dimension_numbers", dimensions);
  return failure(parser.parseComma() || parser.parseKeyword("window") || parser.parseEqual() ||
                 parseWindow(parser, state.attributes) || parseSignature(parser, state, operands));
}

Printing Convolution::print(Operation *op) {
  auto labels =
      spellAllLabels(op->getAttrOfType<ConvDimensionsAttr>("dimension_numbers").getFields());
  auto padding = op->getAttrOfType<DenseIntElementsAttr>("padding");
  if (!labels || (padding && padding.getType().getShape() != ArrayRef<int64_t>{padding.size() / 2, 2}))
    return generic;
  return [op, labels](OpAsmPrinter &printer) {
    printer << '(' << op->getOperands() << ") dim_numbers = " << *labels << ", window = ";
    printWindow(printer, op);
    auto elided = llvm::to_vector(windowAttributes);
    elided.push_back("dimension_numbers");
    printSignature(printer, op, elided);
  };
}

// `dot` has only the clause `precision`.
ParseResult Dot::parse(OpAsmParser &parser, OperationState &state) {
  bool isGeneral = state.name.getStringRef() == "stablehlo.dot_general";
  SmallVector<StringRef> keys = {"precision"};
  if (isGeneral)
    keys = {"batching_dims", "contracting_dims", "precision", "algorithm"};

  Operands operands(2);
  NamedAttrList dimensions;
  if (parser.parseOperand(operands[0]) || parser.parseComma() || parser.parseOperand(operands[1]))
    return failure();
  while (succeeded(parser.parseOptionalComma())) {
    if (isGeneral && operands.size() == 2) {
      Operands more;
      if (parser.parseOperandList(more, Delimiter::OptionalSquare))
        return failure();
      operands.append(more);
      if (!more.empty())
        continue;
    }
    StringRef key;
    DotAlgorithmAttr algorithm;
    if (parser.parseOptionalKeyword(&key, keys))
      return parser.emitError(parser.getCurrentLocation(), "expected one of ") << ArrayRef(keys);
    if (parser.parseEqual() ||
        (key == "precision" ? parsePrecisions(parser, state.attributes)
         : key == "algorithm"
             ? parser.parseCustomAttributeWithFallback(algorithm, {}, key, state.attributes)
             : parseDimensionPair(parser, key.split('_').first, dimensions)))
      return failure();
  }
  if (isGeneral)
    state.addAttribute("dot_dimension_numbers",
                       make<DotDimensionsAttr>(dimensions.getDictionary(parser.getContext())));
  return parseSignature(parser, state, operands);
}

Printing Dot::print(Operation *op) {
  return [op](OpAsmPrinter &printer) {
    auto inherent = [op](StringRef name) { return op->getInherentAttr(name).value_or(nullptr); };
    SmallVector<StringRef> elided = {"precision_config"};
    printer << ' ' << op->getOperands().take_front(2);
    if (op->getNumOperands() > 2)
      printer << ", [" << op->getOperands().drop_front(2) << ']';
    if (auto dimensions = cast_or_null<DotDimensionsAttr>(inherent("dot_dimension_numbers"))) {
      printDimensionPair(printer, "batching", dimensions.getFields());
      printDimensionPair(printer, "contracting", dimensions.getFields());
      elided.append({"dot_dimension_numbers", "algorithm"});
    }
    if (auto precisions = cast_or_null<ArrayAttr>(inherent("precision_config"))) {
      printer << ", precision = [";
      llvm::interleaveComma(precisions.getAsRange<PrecisionAttr>(), printer,
                            [&](PrecisionAttr precision) { printCase(printer, op, precision); });
      printer << ']';
    }
    if (auto algorithm = cast_or_null<DotAlgorithmAttr>(inherent("algorithm"))) {
      printer << ", algorithm = ";
      algorithm.print(printer);
    }
    printSignature(printer, op, elided);
  };
}

} // namespace hloom::syntax
