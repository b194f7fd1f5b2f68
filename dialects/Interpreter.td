// The ops with which self-checking programs drive their runner.

include "Base.td"

def Interpreter_Dialect : BaseDialect<"interpreter"> {
  let summary = "Running replicas, and looking at values, in self-checking programs";
}

class InterpreterOp<string mnemonic> : BaseOp<Interpreter_Dialect, mnemonic, []>;

def RunParallelOp : InterpreterOp<"run_parallel"> {
  let summary = "Runs a grid of functions, with a row for each replica";
  let arguments = (ins Many:$inputs, ArrayAttr:$programs, OptionalAttr<ArrayAttr>:$infeed);
  let results = (outs Many:$outputs);
}

def PrintOp : InterpreterOp<"print"> {
  let arguments = (ins Any:$operand);
  let assemblyFormat = "$operand attr-dict `:` type($operand)";
}

def ProbeOp : InterpreterOp<"probe"> {
  let summary = "The identity, which names its operand for `check.expect_serialized_eq`";
  let arguments = (ins Any:$operand, StrAttr:$probe_id);
  let results = (outs Any:$result);
  let assemblyFormat = [{
    $operand `,` `probe_id` `=` $probe_id
    attr-dict `:` custom<OneType>(type($operand), type($result))
  }];
}
