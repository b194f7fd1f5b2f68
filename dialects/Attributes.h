// The syntax and construction of the two kinds of dialect attribute: records and choices.
//
// Invariant: a record's dictionary has every list and number of its schema, each of the right
// kind, so that equal records are one attribute and a printer has nothing to check.

#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace hloom {

struct Field {
  enum Kind {
    Dims,    // `[0, 1]`, kept as `array<i64>`; empty when left out.
    Integer, // Kept as `i64`; zero when left out.
    Float,   // Kept as `f64`; zero when left out.
    SubAxis, // `(1)2`, kept as `array<i64: 1, 2>`; empty when left out.
    Other,   // Any attribute; absent when left out.
  };
  llvm::StringLiteral name;
  Kind kind;
  /// Whether it is printed even when it is empty or zero.
  bool required;
};
using Schema = llvm::ArrayRef<Field>;

// These give null on failure.

/// Reads a field of the kind `Other`.
using ParseOther = mlir::Attribute (*)(mlir::AsmParser &);

/// An `Attr`, which may leave out its name. By default, any attribute in full.
template <typename Attr = mlir::Attribute> mlir::Attribute parseUnnamed(mlir::AsmParser &parser) {
  Attr attribute;
  return parser.parseCustomAttributeWithFallback(attribute, mlir::Type()) ? Attr() : attribute;
}

/// `fields` with defaults added, unless one is unknown, missing or of the wrong kind.
mlir::DictionaryAttr completeRecord(Schema schema, mlir::DictionaryAttr fields);
/// `name = value, …>`
mlir::DictionaryAttr parseFields(mlir::AsmParser &parser, Schema schema,
                                 ParseOther parseOther = parseUnnamed<>);
/// `<name = value, …>`
mlir::DictionaryAttr parseRecord(mlir::AsmParser &parser, Schema schema,
                                 ParseOther parseOther = parseUnnamed<>);
mlir::StringAttr parseCaseName(mlir::AsmParser &parser, llvm::ArrayRef<llvm::StringLiteral> cases);
/// Integers, where `?` is a dynamic size.
mlir::DenseI64ArrayAttr parseDims(mlir::AsmParser &parser, mlir::AsmParser::Delimiter delimiter);

void printFields(mlir::AsmPrinter &printer, Schema schema, mlir::DictionaryAttr fields);
void printRecord(mlir::AsmPrinter &printer, Schema schema, mlir::DictionaryAttr fields);
/// Without brackets.
void printDims(mlir::AsmPrinter &printer, llvm::ArrayRef<int64_t> dims);

template <typename Attr, typename Contents> Attr around(Contents contents) {
  return contents ? Attr::get(contents.getContext(), contents) : Attr();
}

template <typename Record>
auto make(mlir::Attribute contents) -> decltype((void)Record::schema, Record()) {
  auto fields = mlir::dyn_cast<mlir::DictionaryAttr>(contents);
  return around<Record>(fields ? completeRecord(Record::schema, fields) : nullptr);
}

template <typename Choice>
auto make(mlir::Attribute contents) -> decltype((void)Choice::cases, Choice()) {
  auto name = mlir::dyn_cast<mlir::StringAttr>(contents);
  return around<Choice>(name && llvm::is_contained(Choice::cases, name.strref()) ? name : nullptr);
}

/// The one of `Attrs` that has this mnemonic, around its dictionary or its case's name.
template <typename... Attrs>
mlir::Attribute makeAny(llvm::StringRef mnemonic, mlir::Attribute contents) {
  mlir::Attribute made;
  ((mnemonic == Attrs::getMnemonic() && (made = make<Attrs>(contents))), ...);
  return made;
}

// The directive `custom<Case>`: a choice by its bare name.

template <typename Choice> mlir::ParseResult parseCase(mlir::AsmParser &parser, Choice &choice) {
  return parser.parseCustomAttributeWithFallback(choice, mlir::Type());
}

template <typename Choice>
void printCase(mlir::AsmPrinter &printer, mlir::Operation *, Choice choice) {
  printer << choice.getValue().strref();
}

} // namespace hloom
