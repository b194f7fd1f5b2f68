// The assertions of self-checking programs, which `hloom check` runs.

include "Base.td"

def Check_Dialect : BaseDialect<"check"> {
  let summary = "Assertions about the values of arrays";
}

class CheckOp<string mnemonic, dag inputs> : BaseOp<Check_Dialect, mnemonic, []> {
  let arguments = inputs;
}

def ExpectEqOp : CheckOp<"expect_eq", (ins Any:$actual, Any:$expected)>, Syntax<"Check">;

def ExpectEqConstOp
    : CheckOp<"expect_eq_const", (ins Any:$actual, ElementsAttr:$value)>, Syntax<"Check">;

def ExpectAlmostEqOp
    : CheckOp<"expect_almost_eq",
              (ins Any:$actual, Any:$expected, OptionalAttr<F64Attr>:$tolerance)>,
      Syntax<"Check">;

def ExpectAlmostEqConstOp
    : CheckOp<"expect_almost_eq_const",
              (ins Any:$actual, ElementsAttr:$value, OptionalAttr<F64Attr>:$tolerance)>,
      Syntax<"Check">;

def ExpectCloseOp
    : CheckOp<"expect_close", (ins Any:$actual, Any:$expected,
          OptionalAttr<APIntAttr>:$max_ulp_difference, OptionalAttr<APIntAttr>:$min_ulp_difference)>,
      Syntax<"Check">;

def ExpectSerializedEqOp : CheckOp<"expect_serialized_eq",
    (ins Any:$expected, StrAttr:$probe_id, OptionalAttr<UI32Attr>:$iteration)> {
  let assemblyFormat = [{
    $expected `,` `probe_id` `=` $probe_id (`,` `iter` `=` $iteration^)?
    attr-dict `:` type($expected)
  }];
}
