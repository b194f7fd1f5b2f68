// What the definitions of all our dialects share.
//
// Operands and results may have any type: the rules of the specification are checked in Rust.
// Only what a printer relies on is checked here, which is the kinds of attributes and the number
// of operands, results and blocks.

#ifndef HLOOM_BASE_TD
#define HLOOM_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class BaseDialect<string dialect> : Dialect {
  let name = dialect;
  let cppNamespace = "::hloom::" # dialect;
}

// Ops are built from Rust, so generated builders would only cost compile time.
class BaseOp<Dialect dialect, string mnemonic, list<Trait> traits>
    : Op<dialect, mnemonic, traits> {
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins), [{}]>];
}

// Gives an op the pretty syntax of that name in Syntax.h.
class Syntax<string name> {
  code extraClassDeclaration = !subst("NAME", "::hloom::syntax::" # name, [{
    static constexpr auto parse = NAME::parse;
    static constexpr auto getPrintAssemblyFn = ::hloom::syntax::printer<NAME>;
  }]);
}

defvar Any = AnyType;
defvar Many = Variadic<AnyType>;
defvar Body = SizedRegion<1>;
defvar Dims = DenseI64ArrayAttr;

// Gives an op a declarative syntax, with its attributes and its signature after `head`.
class Format<string head, string tail = ""> {
  string assemblyFormat = head # " attr-dict `:` functional-type(operands, results) " # tail;
}

// A field of a record. Attributes.h explains the kinds.
class Field<string name, string kind, bit required = false> {
  string cpp = "{\"" # name # "\", Field::" # kind # ", " # !if(required, "true", "false") # "}";
}
class DimsField<string name, bit required = false> : Field<name, "Dims", required>;
class IntegerField<string name, bit required = false> : Field<name, "Integer", required>;

// An attribute such as `#stablehlo.dot<lhs_batching_dimensions = [0]>`. Its fields are kept in one
// dictionary, so that a single function reads any record from Rust.
class Record<Dialect dialect, string name, string keyword, list<Field> fields>
    : AttrDef<dialect, name> {
  let mnemonic = keyword;
  let parameters = (ins "::mlir::DictionaryAttr":$fields);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = "static constexpr Field schema[] = {"
      # !interleave(!foreach(each, fields, each.cpp), ", ") # "};";
  let extraClassDefinition = [{
    ::mlir::Attribute $cppClass::parse(::mlir::AsmParser &parser, ::mlir::Type) {
      return around<$cppClass>(parseRecord(parser, schema));
    }
    void $cppClass::print(::mlir::AsmPrinter &printer) const {
      printRecord(printer, schema, getFields());
    }
  }];
}

// An attribute such as `#stablehlo<precision HIGH>`, kept as the name of its case.
class Choice<Dialect dialect, string name, string keyword, list<string> cases>
    : AttrDef<dialect, name> {
  let mnemonic = keyword;
  let parameters = (ins "::mlir::StringAttr":$value);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = "static constexpr ::llvm::StringLiteral cases[] = {\""
      # !interleave(cases, "\", \"") # "\"};";
  let extraClassDefinition = [{
    ::mlir::Attribute $cppClass::parse(::mlir::AsmParser &parser, ::mlir::Type) {
      return around<$cppClass>(parseCaseName(parser, cases));
    }
    void $cppClass::print(::mlir::AsmPrinter &printer) const {
      printer << ' ' << getValue().strref();
    }
  }];
}

// Choices that StableHLO and CHLO each have their own copy of.
class ComparisonDirectionOf<Dialect dialect> : Choice<dialect, "ComparisonDirection",
    "comparison_direction", ["EQ", "NE", "GE", "GT", "LE", "LT"]>;
class ComparisonTypeOf<Dialect dialect> : Choice<dialect, "ComparisonType", "comparison_type",
    ["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]>;
class PrecisionOf<Dialect dialect>
    : Choice<dialect, "Precision", "precision", ["DEFAULT", "HIGH", "HIGHEST"]>;

#endif
