// The code that is generated from Sdy.td, and parsers that keep the annotations as text.

#include "Syntax.h"

using namespace mlir;

namespace hloom::syntax {
namespace {

/// Skips one token that opens no bracket, if there is one.
bool skipToken(OpAsmParser &parser) {
  StringRef keyword;
  StringAttr symbol;
  std::string text;
  APInt integer;
  return succeeded(parser.parseOptionalKeyword(&keyword)) ||
         succeeded(parser.parseOptionalSymbolName(symbol)) ||
         succeeded(parser.parseOptionalString(&text)) ||
         parser.parseOptionalInteger(integer).has_value() ||
         succeeded(parser.parseOptionalComma()) || succeeded(parser.parseOptionalColon()) ||
         succeeded(parser.parseOptionalEqual()) || succeeded(parser.parseOptionalQuestion());
}

/// Skips a token, or a group in brackets of any kind.
ParseResult skipItem(OpAsmParser &parser) {
  int depth = 0;
  do {
    if (succeeded(parser.parseOptionalLess()) || succeeded(parser.parseOptionalLSquare()) ||
        succeeded(parser.parseOptionalLBrace()) || succeeded(parser.parseOptionalLParen()))
      ++depth;
    else if (depth > 0 &&
             (succeeded(parser.parseOptionalGreater()) ||
              succeeded(parser.parseOptionalRSquare()) ||
              succeeded(parser.parseOptionalRBrace()) || succeeded(parser.parseOptionalRParen())))
      --depth;
    else if (!skipToken(parser))
      return parser.emitError(parser.getCurrentLocation(), "expected a sharding annotation");
  } while (depth > 0);
  return success();
}

/// Keeps the text of an item as the attribute `name`.
ParseResult keepItem(OpAsmParser &parser, OperationState &state, StringRef name) {
  const char *start = parser.getCurrentLocation().getPointer();
  if (skipItem(parser))
    return failure();
  StringRef text(start, parser.getCurrentLocation().getPointer() - start);
  state.attributes.set(name, parser.getBuilder().getStringAttr(text.rtrim()));
  return success();
}

/// Keeps any number of `key=value`.
ParseResult keepClauses(OpAsmParser &parser, OperationState &state) {
  for (StringRef key; succeeded(parser.parseOptionalKeyword(&key));)
    if (parser.parseEqual() || keepItem(parser, state, key))
      return failure();
  return success();
}

/// `@mesh = <…>`, or `%x <…> : T` with `key=value` allowed in place of the brackets.
struct Annotated {
  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    StringAttr mesh;
    if (succeeded(parser.parseOptionalSymbolName(mesh, "sym_name", state.attributes)))
      return failure(parser.parseEqual() || keepItem(parser, state, "mesh") ||
                     parseAttributes(parser, state));
    Operand input;
    Type type;
    return failure(parser.parseOperand(input) || keepClauses(parser, state) ||
                   (state.attributes.empty() && keepItem(parser, state, "sharding")) ||
                   parseAttributes(parser, state) || parser.parseColonType(type) ||
                   parser.resolveOperand(input, type, state.operands));
  }

  static Printing print(Operation *) { return generic; }
};

/// The same, with a result of the operand's type.
struct AnnotatedValue : Annotated {
  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    if (Annotated::parse(parser, state))
      return failure();
    llvm::append_range(state.types, ValueRange(state.operands).getTypes());
    return success();
  }
};

/// `<"name">(%x) in_shardings=[…] (%argument: T) {…} : (T) -> T`
struct AnnotatedRegion : Annotated {
  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    std::string name;
    if (succeeded(parser.parseOptionalLess()) &&
        (parser.parseString(&name) || parser.parseGreater()))
      return failure();
    Operands inputs;
    SmallVector<OpAsmParser::Argument> arguments;
    return failure(parser.parseOperandList(inputs, Delimiter::Paren) ||
                   keepClauses(parser, state) ||
                   parser.parseArgumentList(arguments, Delimiter::Paren, /*allowType=*/true) ||
                   parser.parseRegion(*state.addRegion(), arguments) ||
                   parseSignature(parser, state, inputs));
  }
};

} // namespace
} // namespace hloom::syntax

#include "Sdy.dialect-decls.inc"
#include "Sdy.dialect-defs.inc"
#define GET_OP_CLASSES
#include "Sdy.op-decls.inc"
#define GET_OP_CLASSES
#include "Sdy.op-defs.inc"

void hloom::sdy::SdyDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "Sdy.op-defs.inc"
      >();
}

// MLIR has found the attribute's end already, and goes on from there.
Attribute hloom::sdy::SdyDialect::parseAttribute(DialectAsmParser &parser, Type) const {
  return StringAttr::get(getContext(), parser.getFullSymbolSpec());
}

HLOOM_EXPORT_DIALECT(sdy, Sdy)
