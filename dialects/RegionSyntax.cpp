// The pretty syntaxes of ops that have regions.

#include "Syntax.h"

using namespace mlir;

namespace hloom::syntax {

using Arguments = SmallVector<OpAsmParser::Argument>;

/// The type of both arguments of the region that `applies` stands for, or null.
static Type scalarOf(Type input) {
  auto tensor = dyn_cast<TensorType>(input);
  return tensor ? RankedTensorType::get({}, tensor.getElementType()) : nullptr;
}

static bool isCombiner(OperationName name) {
  return name.getDialectNamespace() == "stablehlo" && name.hasTrait<OpTrait::IsCommutative>();
}

/// The region that `applies combiner` stands for.
static ParseResult buildCombiner(OpAsmParser &parser, OperationState &state, OperationName name) {
  if (!isCombiner(name))
    return parser.emitError(parser.getNameLoc(), "`applies` takes a commutative binary op, and `")
           << name << "` is not one";
  Type scalar = state.operands.size() == 2 ? scalarOf(state.operands[0].getType()) : nullptr;
  if (!scalar)
    return parser.emitError(parser.getNameLoc(), "`applies` takes exactly one input tensor");
  Location location = state.location;
  OpBuilder builder(parser.getContext());
  Block *body = builder.createBlock(state.addRegion(), {}, {scalar, scalar}, {location, location});
  Operation *combined = builder.create(location, name.getIdentifier(), body->getArguments(), scalar);
  builder.create(location, builder.getStringAttr("stablehlo.return"), combined->getResults());
  return success();
}

/// The op that a reduction `applies`, if its region is no more than that.
static Operation *soleCombiner(Operation *reduce) {
  Block &body = reduce->getRegion(0).front();
  if (reduce->getNumOperands() != 2 || !llvm::hasNItems(body, 2))
    return nullptr;
  Operation &combiner = body.front(), &terminator = body.back();
  Type scalar = scalarOf(reduce->getOperand(0).getType());
  bool isPlain = isCombiner(combiner.getName()) && combiner.getAttrs().empty() &&
                 llvm::equal(combiner.getOperands(), body.getArguments()) &&
                 llvm::count(body.getArgumentTypes(), scalar) == 2 &&
                 combiner.getResult(0).getType() == scalar &&
                 terminator.getName().getStringRef() == "stablehlo.return" &&
                 terminator.getAttrs().empty() &&
                 llvm::equal(terminator.getOperands(), combiner.getResults());
  return isPlain ? &combiner : nullptr;
}

// Operands and arguments are written in pairs, but lie as all firsts and then all seconds.
ParseResult Reduce::parse(OpAsmParser &parser, OperationState &state) {
  Operands inputs, inits;
  while (succeeded(parser.parseOptionalLParen())) {
    if (parser.parseOperand(inputs.emplace_back()) || parser.parseKeyword("init") ||
        parser.parseColon() || parser.parseOperand(inits.emplace_back()) || parser.parseRParen())
      return failure();
    (void)parser.parseOptionalComma();
  }
  inputs.append(inits);

  FailureOr<OperationName> combiner;
  if (succeeded(parser.parseOptionalKeyword("applies")) &&
      failed(combiner = parser.parseCustomOperationName()))
    return failure();
  DenseI64ArrayAttr dimensions;
  if (parser.parseKeyword("across") || parser.parseKeyword("dimensions") || parser.parseEqual() ||
      parser.parseCustomAttributeWithFallback(dimensions, {}, "dimensions", state.attributes) ||
      parseSignature(parser, state, inputs))
    return failure();
  if (succeeded(combiner))
    return buildCombiner(parser, state, *combiner);

  Arguments firsts, seconds;
  if (parser.parseKeyword("reducer"))
    return failure();
  while (succeeded(parser.parseOptionalLParen()))
    if (parser.parseArgument(firsts.emplace_back(), /*allowType=*/true) || parser.parseComma() ||
        parser.parseArgument(seconds.emplace_back(), /*allowType=*/true) || parser.parseRParen())
      return failure();
  firsts.append(seconds);
  return parser.parseRegion(*state.addRegion(), firsts);
}

Printing Reduce::print(Operation *op) {
  Region &body = op->getRegion(0);
  unsigned count = op->getNumOperands() / 2;
  if (count == 0 || op->getNumOperands() != 2 * count || body.getNumArguments() != 2 * count)
    return generic;
  return [op, count, &body](OpAsmPrinter &printer) {
    llvm::interleaveComma(llvm::seq(count), printer, [&](unsigned input) {
      printer << '(' << op->getOperand(input) << " init: " << op->getOperand(count + input) << ')';
    });
    Operation *combiner = soleCombiner(op);
    if (combiner)
      printer << " applies " << combiner->getName();
    printer << " across dimensions = ";
    printer.printStrippedAttrOrType(op->getAttrOfType<DenseI64ArrayAttr>("dimensions"));
    printSignature(printer, op, {"dimensions"});
    if (combiner)
      return;
    printer.printNewline();
    printer << " reducer";
    for (unsigned input : llvm::seq(count)) {
      printer << '(';
      printer.printRegionArgument(body.getArgument(input));
      printer << ", ";
      printer.printRegionArgument(body.getArgument(count + input));
      printer << ") ";
    }
    printer.printRegion(body, /*printEntryBlockArgs=*/false);
  };
}

ParseResult While::parse(OpAsmParser &parser, OperationState &state) {
  Arguments arguments;
  Operands operands;
  if (parser.parseAssignmentList(arguments, operands) ||
      (!operands.empty() && parser.parseColonTypeList(state.types)) ||
      parser.resolveOperands(operands, state.types, parser.getNameLoc(), state.operands) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes))
    return failure();
  for (auto [argument, type] : llvm::zip(arguments, state.types))
    argument.type = type;
  return failure(parser.parseKeyword("cond") || parser.parseRegion(*state.addRegion(), arguments) ||
                 parser.parseKeyword("do") || parser.parseRegion(*state.addRegion(), arguments));
}

// The arguments are named once: MLIR numbers those of sibling regions alike.
Printing While::print(Operation *op) {
  Region &condition = op->getRegion(0), &body = op->getRegion(1);
  auto types = op->getOperandTypes();
  if (!llvm::equal(types, op->getResultTypes()) ||
      !llvm::equal(types, condition.getArgumentTypes()) ||
      !llvm::equal(types, body.getArgumentTypes()))
    return generic;
  return [op, &condition, &body](OpAsmPrinter &printer) {
    printer << '(';
    llvm::interleaveComma(body.getArguments(), printer, [&](BlockArgument argument) {
      printer << argument << " = " << op->getOperand(argument.getArgNumber());
    });
    printer << ')';
    if (op->getNumOperands() > 0)
      printer << " : " << op->getOperandTypes();
    printer.printOptionalAttrDictWithKeyword(op->getAttrs());
    printer.printNewline();
    printer << "cond ";
    printer.printRegion(condition, /*printEntryBlockArgs=*/false);
    printer << " do ";
    printer.printRegion(body, /*printEntryBlockArgs=*/false);
  };
}

// The last results are the carries, one for each initial value.
ParseResult Scan::parse(OpAsmParser &parser, OperationState &state) {
  Operands operands, inits;
  Builder &builder = parser.getBuilder();
  IntegerAttr dimension;
  if (parser.parseOperandList(operands, Delimiter::Paren) || parser.parseKeyword("inits") ||
      parser.parseOperandList(inits, Delimiter::Paren) || parser.parseKeyword("dimension") ||
      parser.parseEqual() ||
      parser.parseAttribute(dimension, builder.getI64Type(), "dimension", state.attributes) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) ||
      parser.parseRegion(*state.addRegion()))
    return failure();
  int32_t inputs = operands.size(), carries = inits.size();
  operands.append(inits);
  if (parseSignature(parser, state, operands))
    return failure();
  int32_t outputs = state.types.size() - carries;
  if (outputs < 0)
    return parser.emitError(parser.getNameLoc(), "has ")
           << carries << " initial values, but only " << state.types.size() << " results";
  state.addAttribute("operandSegmentSizes", builder.getDenseI32ArrayAttr({inputs, carries}));
  state.addAttribute("resultSegmentSizes", builder.getDenseI32ArrayAttr({outputs, carries}));
  return success();
}

Printing Scan::print(Operation *op) {
  int32_t carries = op->getAttrOfType<DenseI32ArrayAttr>("operandSegmentSizes")[1];
  if (op->getAttrOfType<DenseI32ArrayAttr>("resultSegmentSizes")[1] != carries)
    return generic;
  return [op, carries](OpAsmPrinter &printer) {
    printer << '(' << op->getOperands().drop_back(carries) << ") inits ("
            << op->getOperands().take_back(carries)
            << ") dimension = " << op->getAttrOfType<IntegerAttr>("dimension").getInt();
    printer.printOptionalAttrDictWithKeyword(
        op->getAttrDictionary().getValue(),
        {"dimension", "operandSegmentSizes", "resultSegmentSizes"});
    printer << ' ';
    printer.printRegion(op->getRegion(0));
    printer << " : ";
    printer.printFunctionalType(op);
  };
}

} // namespace hloom::syntax
