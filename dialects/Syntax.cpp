// The pretty syntaxes of ops that have no region.

#include "Syntax.h"
#include "mlir/IR/AsmState.h"

using namespace mlir;

namespace hloom::syntax {

void printOp(Operation *op, OpAsmPrinter &printer, const Printing &printing) {
  if (!printing)
    return printer.printGenericOp(op);
  printer << op->getName();
  printing(printer);
}

ParseResult checkAttributes(OpAsmParser &parser, OperationState &state) {
  return state.name.verifyInherentAttrs(state.attributes, [&] {
    return parser.emitError(parser.getNameLoc()) << "'" << state.name << "' op ";
  });
}

ParseResult parseAttributes(OpAsmParser &parser, OperationState &state) {
  return failure(parser.parseOptionalAttrDict(state.attributes) || checkAttributes(parser, state));
}

static ParseResult resolve(OpAsmParser &parser, OperationState &state, ArrayRef<Operand> operands,
                           TypeRange inputs, TypeRange results) {
  llvm::append_range(state.types, results);
  return parser.resolveOperands(operands, inputs, parser.getNameLoc(), state.operands);
}

ParseResult parseSignature(OpAsmParser &parser, OperationState &state, ArrayRef<Operand> operands) {
  FunctionType type;
  return failure(parseAttributes(parser, state) || parser.parseColonType(type) ||
                 resolve(parser, state, operands, type.getInputs(), type.getResults()));
}

void printSignature(OpAsmPrinter &printer, Operation *op, ArrayRef<StringRef> elided) {
  printer.printOptionalAttrDict(op->getAttrDictionary().getValue(), elided);
  printer << " : ";
  printer.printFunctionalType(op);
}

/// `%a, %b {…}`
static void printOperandsAndAttributes(OpAsmPrinter &printer, Operation *op) {
  if (op->getNumOperands() > 0)
    printer << ' ' << op->getOperands();
  printer.printOptionalAttrDict(op->getAttrDictionary().getValue());
}

ParseResult Functional::parse(OpAsmParser &parser, OperationState &state) {
  Operands operands;
  return failure(parser.parseOperandList(operands) || parseSignature(parser, state, operands));
}

Printing Functional::print(Operation *op) {
  return [op](OpAsmPrinter &printer) {
    if (op->getNumOperands() > 0)
      printer << ' ' << op->getOperands();
    printSignature(printer, op);
  };
}

/// The signature that a list of types stands for in an op with `count` operands, or null.
using Expansion = FunctionType (*)(TypeRange written, size_t count);

static FunctionType signature(TypeRange inputs, TypeRange results) {
  return FunctionType::get(results.front().getContext(), inputs, results);
}

/// `%a, %b {…} :` and then either a whole signature or its abbreviation.
static ParseResult parseAbbreviated(OpAsmParser &parser, OperationState &state, Expansion expand) {
  Operands operands;
  SmallVector<Type> written;
  if (parser.parseOperandList(operands) || parseAttributes(parser, state) || parser.parseColon())
    return failure();
  SMLoc start = parser.getCurrentLocation();
  if (parser.parseTypeList(written))
    return failure();
  auto type = written.size() == 1 ? dyn_cast<FunctionType>(written[0]) : nullptr;
  if (!type && !(type = expand(written, operands.size())))
    return parser.emitError(start, "these types do not determine the op's signature; write it "
                                   "in full, as `(operands) -> results`");
  return resolve(parser, state, operands, type.getInputs(), type.getResults());
}

static Printing printAbbreviated(Operation *op, SmallVector<Type> written, Expansion expand) {
  auto type = FunctionType::get(op->getContext(), op->getOperandTypes(), op->getResultTypes());
  if (written.empty() || isa<FunctionType>(written[0]) ||
      expand(written, op->getNumOperands()) != type)
    return Functional::print(op);
  return [op, written](OpAsmPrinter &printer) {
    printOperandsAndAttributes(printer, op);
    printer << " : " << written;
  };
}

static SmallVector<Type> resultTypes(Operation *op) { return llvm::to_vector(op->getResultTypes()); }

static FunctionType expandSameType(TypeRange written, size_t count) {
  return written.size() == 1 ? signature(SmallVector<Type>(count, written[0]), written) : nullptr;
}

ParseResult SameType::parse(OpAsmParser &parser, OperationState &state) {
  return parseAbbreviated(parser, state, expandSameType);
}

Printing SameType::print(Operation *op) {
  return printAbbreviated(op, resultTypes(op), expandSameType);
}

static FunctionType expandComplex(TypeRange written, size_t count) {
  auto tensor = written.size() == 1 ? dyn_cast<TensorType>(written[0]) : nullptr;
  auto complex = tensor ? dyn_cast<ComplexType>(tensor.getElementType()) : nullptr;
  if (!complex)
    return nullptr;
  Type part = tensor.cloneWith(std::nullopt, complex.getElementType());
  return signature(SmallVector<Type>(count, part), written);
}

ParseResult Complex::parse(OpAsmParser &parser, OperationState &state) {
  return parseAbbreviated(parser, state, expandComplex);
}

Printing Complex::print(Operation *op) {
  return printAbbreviated(op, resultTypes(op), expandComplex);
}

static FunctionType expandSelect(TypeRange written, size_t) {
  if (written.size() != 2)
    return nullptr;
  return signature({written[0], written[1], written[1]}, written.drop_front());
}

ParseResult Select::parse(OpAsmParser &parser, OperationState &state) {
  return parseAbbreviated(parser, state, expandSelect);
}

Printing Select::print(Operation *op) {
  return printAbbreviated(op, {op->getOperand(0).getType(), op->getResult(0).getType()},
                          expandSelect);
}

static FunctionType expandTuple(TypeRange written, size_t) {
  auto tuple = written.size() == 1 ? dyn_cast<TupleType>(written[0]) : nullptr;
  return tuple ? signature(tuple.getTypes(), written) : nullptr;
}

ParseResult Tuple::parse(OpAsmParser &parser, OperationState &state) {
  return parseAbbreviated(parser, state, expandTuple);
}

Printing Tuple::print(Operation *op) { return printAbbreviated(op, resultTypes(op), expandTuple); }

// Here the attributes come first, and `()` stands for no operands.
ParseResult Pairwise::parse(OpAsmParser &parser, OperationState &state) {
  if (parseAttributes(parser, state))
    return failure();
  if (succeeded(parser.parseOptionalLParen()))
    return parser.parseRParen();
  return parseAbbreviated(parser, state,
                          [](TypeRange written, size_t) { return signature(written, written); });
}

Printing Pairwise::print(Operation *op) {
  if (!llvm::equal(op->getOperandTypes(), op->getResultTypes()))
    return generic;
  return [op](OpAsmPrinter &printer) {
    printer.printOptionalAttrDict(op->getAttrs());
    if (op->getNumOperands() == 0)
      printer << "()";
    else
      printer << ' ' << op->getOperands() << " : " << op->getOperandTypes();
  };
}

ParseResult Arrow::parse(OpAsmParser &parser, OperationState &state) {
  Operands operands;
  SmallVector<Type> inputs, results;
  return failure(parser.parseOperandList(operands) || parseAttributes(parser, state) ||
                 parser.parseColonTypeList(inputs) || parser.parseArrowTypeList(results) ||
                 resolve(parser, state, operands, inputs, results));
}

Printing Arrow::print(Operation *op) {
  return [op](OpAsmPrinter &printer) {
    printOperandsAndAttributes(printer, op);
    printer << " : " << op->getOperandTypes() << " -> " << op->getResultTypes();
  };
}

// A quantized constant has another type than its value: `() <{value = …}> : () -> R`.
ParseResult Constant::parse(OpAsmParser &parser, OperationState &state) {
  if (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseRParen())
      return failure();
    if (succeeded(parser.parseOptionalLess()) &&
        (parseAttributes(parser, state) || parser.parseGreater()))
      return failure();
    return parseSignature(parser, state, {});
  }
  ElementsAttr value;
  if (parseAttributes(parser, state) || parser.parseAttribute(value, "value", state.attributes))
    return failure();
  state.addTypes(value.getType());
  return success();
}

Printing Constant::print(Operation *op) {
  auto value = op->getAttrOfType<ElementsAttr>("value");
  if (value.getType() != op->getResult(0).getType())
    return generic;
  return [op, value](OpAsmPrinter &printer) {
    printer.printOptionalAttrDict(llvm::to_vector(op->getDiscardableAttrs()));
    printer << ' ';
    if (!isa<DenseElementsAttr>(value) || !value.getElementType().isInteger(1))
      return printer.printAttribute(value);
    // Versions of MLIR disagree on what booleans in hexadecimal mean.
    AsmState inFull(op->getContext(), OpPrintingFlags().printLargeElementsAttrWithHex(-1));
    value.print(printer.getStream(), inFull);
  };
}

static constexpr StringRef sliceAttributes[] = {"start_indices", "limit_indices", "strides"};

ParseResult Slice::parse(OpAsmParser &parser, OperationState &state) {
  Operand operand;
  SmallVector<int64_t> lists[3];
  auto parseRange = [&]() -> ParseResult {
    auto &[starts, limits, strides] = lists;
    strides.push_back(1);
    return failure(parser.parseInteger(starts.emplace_back()) || parser.parseColon() ||
                   parser.parseInteger(limits.emplace_back()) ||
                   (succeeded(parser.parseOptionalColon()) && parser.parseInteger(strides.back())));
  };
  if (parser.parseOperand(operand) || parser.parseCommaSeparatedList(Delimiter::Square, parseRange))
    return failure();
  for (auto [name, list] : llvm::zip(sliceAttributes, lists))
    state.addAttribute(name, parser.getBuilder().getDenseI64ArrayAttr(list));
  return parseSignature(parser, state, operand);
}

Printing Slice::print(Operation *op) {
  auto list = [op](int which) {
    return op->getAttrOfType<DenseI64ArrayAttr>(sliceAttributes[which]).asArrayRef();
  };
  ArrayRef<int64_t> starts = list(0), limits = list(1), strides = list(2);
  if (starts.size() != limits.size() || starts.size() != strides.size())
    return generic;
  return [=](OpAsmPrinter &printer) {
    printer << ' ' << op->getOperand(0) << " [";
    llvm::interleaveComma(llvm::seq(starts.size()), printer, [&](size_t axis) {
      printer << starts[axis] << ':' << limits[axis];
      if (strides[axis] != 1)
        printer << ':' << strides[axis];
    });
    printer << ']';
    printSignature(printer, op, sliceAttributes);
  };
}

static constexpr StringRef checkClauses[] = {"tolerance", "max_ulp_difference",
                                             "min_ulp_difference"};

// A check against a constant writes no types: its operand has the constant's.
ParseResult Check::parse(OpAsmParser &parser, OperationState &state) {
  Operands operands(1);
  SmallVector<Type> types;
  if (parser.parseOperand(operands[0]) || parser.parseComma())
    return failure();
  if (state.name.getStringRef().ends_with("_const")) {
    ElementsAttr value;
    if (parser.parseAttribute(value, "value", state.attributes))
      return failure();
    types.push_back(value.getType());
  } else if (parser.parseOperand(operands.emplace_back())) {
    return failure();
  }

  while (succeeded(parser.parseOptionalComma())) {
    StringRef key;
    if (parser.parseOptionalKeyword(&key, checkClauses))
      return parser.emitError(parser.getCurrentLocation(), "expected one of ")
             << ArrayRef(checkClauses);
    Builder &builder = parser.getBuilder();
    Type type = key == "tolerance" ? Type(builder.getF64Type()) : builder.getIntegerType(64, false);
    Attribute value;
    if (parser.parseEqual() || parser.parseAttribute(value, type, key, state.attributes))
      return failure();
  }

  if (parseAttributes(parser, state) || (types.empty() && parser.parseColonTypeList(types)))
    return failure();
  if (types.size() == 1)
    types.resize(operands.size(), types[0]);
  return resolve(parser, state, operands, types, {});
}

Printing Check::print(Operation *op) {
  auto value = op->getAttrOfType<ElementsAttr>("value");
  Type type = op->getOperand(0).getType();
  if (op->getNumOperands() == 1 && value.getType() != type)
    return generic;
  return [=](OpAsmPrinter &printer) {
    if (op->getNumOperands() == 1) {
      printer << ' ' << op->getOperand(0) << ", " << value;
      return printer.printOptionalAttrDict(op->getAttrDictionary().getValue(), {"value"});
    }
    printOperandsAndAttributes(printer, op);
    printer << " : " << type;
    if (op->getOperand(1).getType() != type)
      printer << ", " << op->getOperand(1).getType();
  };
}

} // namespace hloom::syntax

ParseResult hloom::parseOneType(OpAsmParser &parser, Type &operand, Type &result) {
  if (succeeded(parser.parseOptionalLParen())) {
    SmallVector<Type> results;
    if (parser.parseType(operand) || parser.parseRParen() || parser.parseArrowTypeList(results))
      return failure();
    if (results.size() != 1)
      return parser.emitError(parser.getNameLoc(), "expected one result type");
    result = results[0];
    return success();
  }
  if (parser.parseType(operand))
    return failure();
  result = operand;
  return success();
}

void hloom::printOneType(OpAsmPrinter &printer, Operation *op, Type operand, Type result) {
  if (operand == result && !isa<FunctionType>(result))
    printer << result;
  else
    printer.printFunctionalType(op);
}

ParseResult hloom::parseLeadingOperands(OpAsmParser &parser,
                                        SmallVectorImpl<syntax::Operand> &operands) {
  for (syntax::Operand operand;; operands.push_back(operand)) {
    OptionalParseResult parsed = parser.parseOptionalOperand(operand);
    if (!parsed.has_value())
      return success();
    if (*parsed || parser.parseComma())
      return failure();
  }
}

void hloom::printLeadingOperands(OpAsmPrinter &printer, Operation *, OperandRange operands) {
  if (!operands.empty())
    printer << operands << ',';
}

ParseResult hloom::parseFloatFormat(OpAsmParser &parser, IntegerAttr &exponent,
                                    IntegerAttr &mantissa) {
  SMLoc start = parser.getCurrentLocation();
  StringRef format;
  uint32_t exponentBits, mantissaBits;
  if (parser.parseOptionalKeyword(&format) || !format.consume_front("e") ||
      format.consumeInteger(10, exponentBits) || !format.consume_front("m") ||
      format.getAsInteger(10, mantissaBits))
    return parser.emitError(start, "expected the bits of exponent and mantissa, as in `e5m10`");
  exponent = parser.getBuilder().getI32IntegerAttr(exponentBits);
  mantissa = parser.getBuilder().getI32IntegerAttr(mantissaBits);
  return success();
}

void hloom::printFloatFormat(OpAsmPrinter &printer, Operation *, IntegerAttr exponent,
                             IntegerAttr mantissa) {
  printer << 'e' << exponent.getValue().getZExtValue() << 'm' << mantissa.getValue().getZExtValue();
}
