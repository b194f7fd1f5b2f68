// The pretty syntaxes that TableGen's declarative formats cannot express.
//
// Invariant: what is printed parses back to the same op. An op that its pretty syntax cannot
// spell, such as a `while` whose types disagree, is printed in the generic syntax.

#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/CAPI/IR.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

/// Defines the C function that adds a dialect to a registry.
#define HLOOM_EXPORT_DIALECT(space, Name)                                                          \
  extern "C" void hloomRegister##Name(MlirDialectRegistry registry) {                              \
    unwrap(registry)->insert<hloom::space::Name##Dialect>();                                       \
  }

namespace hloom::syntax {

using Delimiter = mlir::AsmParser::Delimiter;
using Operand = mlir::OpAsmParser::UnresolvedOperand;
using Operands = llvm::SmallVector<Operand>;

/// How to print all that follows an op's name.
using Printing = std::function<void(mlir::OpAsmPrinter &)>;
inline constexpr std::nullptr_t generic = nullptr;

void printOp(mlir::Operation *op, mlir::OpAsmPrinter &printer, const Printing &printing);

template <typename Syntax> mlir::OperationName::PrintAssemblyFn printer() {
  return [](mlir::Operation *op, mlir::OpAsmPrinter &printer, llvm::StringRef) {
    printOp(op, printer, Syntax::print(op));
  };
}

#define HLOOM_SYNTAX(Name)                                                                         \
  struct Name {                                                                                    \
    static mlir::ParseResult parse(mlir::OpAsmParser &parser, mlir::OperationState &state);        \
    static Printing print(mlir::Operation *op);                                                    \
  }

HLOOM_SYNTAX(Functional);  // %a, %b : (A, B) -> R
HLOOM_SYNTAX(SameType);    // %a, %b : R
HLOOM_SYNTAX(Complex);     // %re, %im : R
HLOOM_SYNTAX(Select);      // %pred, %a, %b : P, R
HLOOM_SYNTAX(Tuple);       // %a, %b : tuple<A, B>
HLOOM_SYNTAX(Pairwise);    // %a, %b : A, B
HLOOM_SYNTAX(Arrow);       // %a, %b : A, B -> R
HLOOM_SYNTAX(Constant);    // dense<1> : R
HLOOM_SYNTAX(Slice);       // %a [0:4, 1:9:2] : (A) -> R
HLOOM_SYNTAX(Check);       // %a, %b, tolerance = 0.1 : A
HLOOM_SYNTAX(Dot);         // %a, %b, contracting_dims = [1] x [0] : (A, B) -> R
HLOOM_SYNTAX(Convolution); // (%a, %b) dim_numbers = …, window = {…} : (A, B) -> R
HLOOM_SYNTAX(Reduce);      // (%a init: %b) across dimensions = [0] : (A, B) -> R reducer(…) {…}
HLOOM_SYNTAX(While);       // (%x = %a) : A cond {…} do {…}
HLOOM_SYNTAX(Scan);        // (%a) inits (%b) dimension = 0 {…} : (A, B) -> (R, B)

#undef HLOOM_SYNTAX

/// Refuses an attribute of the wrong kind, which MLIR would drop in silence.
mlir::ParseResult checkAttributes(mlir::OpAsmParser &parser, mlir::OperationState &state);

/// An optional `{…}`.
mlir::ParseResult parseAttributes(mlir::OpAsmParser &parser, mlir::OperationState &state);

/// `{…} : (A, B) -> R`
mlir::ParseResult parseSignature(mlir::OpAsmParser &parser, mlir::OperationState &state,
                                 llvm::ArrayRef<Operand> operands);
void printSignature(mlir::OpAsmPrinter &printer, mlir::Operation *op,
                    llvm::ArrayRef<llvm::StringRef> elided = {});

} // namespace hloom::syntax

// The `custom<…>` directives of declarative formats.
namespace hloom {

/// `T`, or `(A) -> R`.
mlir::ParseResult parseOneType(mlir::OpAsmParser &parser, mlir::Type &operand, mlir::Type &result);
void printOneType(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Type operand,
                  mlir::Type result);

/// `%a, %b,`
mlir::ParseResult parseLeadingOperands(mlir::OpAsmParser &parser,
                                       llvm::SmallVectorImpl<syntax::Operand> &operands);
void printLeadingOperands(mlir::OpAsmPrinter &printer, mlir::Operation *,
                          mlir::OperandRange operands);

/// `e5m10`
mlir::ParseResult parseFloatFormat(mlir::OpAsmParser &parser, mlir::IntegerAttr &exponent,
                                   mlir::IntegerAttr &mantissa);
void printFloatFormat(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr exponent,
                      mlir::IntegerAttr mantissa);

} // namespace hloom
