// hloom's own ops, which its passes add on the way from StableHLO to kernels.

include "Base.td"

def Loom_Dialect : BaseDialect<"loom"> {
  let summary = "Fusions, kernels and the ops that StableHLO's core lacks";
}

class LoomOp<string mnemonic, list<Trait> traits = []> : BaseOp<Loom_Dialect, mnemonic, traits>;

def MathOp : LoomOp<"math", [Pure]>, Syntax<"SameType"> {
  let summary = "One of CHLO's elementwise functions";
  let arguments = (ins Many:$inputs, StrAttr:$function);
  let results = (outs Any:$result);
}

def DynamicTransposeOp : LoomOp<"dynamic_transpose", [Pure]>, Syntax<"Functional"> {
  let summary = "A transpose whose permutation is an operand, which must be known when compiling";
  let arguments = (ins Any:$operand, Any:$permutation);
  let results = (outs Any:$result);
}

def PackOp : LoomOp<"pack", [Pure]>, Syntax<"SameType"> {
  let summary = "The identity, whose result is always in memory";
  let arguments = (ins Any:$operand);
  let results = (outs Any:$result);
}

def ShardOp : LoomOp<"shard", [Pure]>, Syntax<"SameType"> {
  let summary = "The identity, with what the program says of its result's sharding";
  let arguments = (ins Any:$operand, StrAttr:$annotation);
  let results = (outs Any:$result);
}

def ReshardOp : LoomOp<"reshard", [Pure]>, Syntax<"SameType"> {
  let summary = "The identity, whose result has another sharding than its operand";
  let arguments = (ins Any:$operand);
  let results = (outs Any:$result);
}

// `sharding` has the manual axes, which cut each dimension into so many `parts`.
class ManualOp<string mnemonic> : LoomOp<mnemonic, [Pure]>, Syntax<"Functional"> {
  let arguments = (ins Any:$operand, Dims:$parts, StrAttr:$sharding);
  let results = (outs Any:$result);
}

def ToLocalOp : ManualOp<"to_local"> {
  let summary = "Each device's own part of an array, for code that is written for one device";
}

def ToGlobalOp : ManualOp<"to_global"> {
  let summary = "The array of which each device has the given part";
}

def EmptyOp : LoomOp<"empty"> {
  let summary = "An array whose elements mean nothing until they are written";
  let results = (outs Any:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def ScanOp : LoomOp<"scan", [Pure]>, Format<"`(` $inputs `)`", "$combiner"> {
  let summary = "The inclusive prefixes of its inputs along a dimension, under a combiner";
  let arguments = (ins Many:$inputs, I64Attr:$dimension, OptionalAttr<BoolAttr>:$reverse);
  let results = (outs Many:$outputs);
  let regions = (region Body:$combiner);
}

def TopKOp : LoomOp<"top_k", [Pure]>, Syntax<"Functional"> {
  let summary = "The largest elements along the last dimension, and their indices";
  let arguments = (ins Any:$operand);
  let results = (outs Any:$values, Any:$indices);
}

def FusionOp : LoomOp<"fusion", [IsolatedFromAbove, Pure]>,
    Format<"`(` $inputs `)`", "$body"> {
  let summary = "Ops that become one kernel; the body has an argument for each input";
  let arguments = (ins Many:$inputs);
  let results = (outs Many:$outputs);
  let regions = (region Body:$body);
}

def YieldOp : LoomOp<"yield", [Pure, Terminator]> {
  let summary = "The results of a region";
  let arguments = (ins Many:$values);
  let assemblyFormat = "$values attr-dict (`:` type($values)^)?";
}

// Ops on buffers, from `alias` on.

def Buffer : StaticShapeMemRefOf<[AnyType]>;

class NewBufferOp<string mnemonic> : LoomOp<mnemonic> {
  let results = (outs Buffer:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def AllocOp : NewBufferOp<"alloc"> {
  let summary = "A temporary that has no place yet. It is dead outside the block that holds this op";
}

def StackOp : NewBufferOp<"stack"> {
  let summary = "A tiny temporary on the stack";
}

def DataOp : NewBufferOp<"data"> {
  let summary = "A constant: at `offset` in the artifact's data, or else part of the code";
  let arguments = (ins ElementsAttr:$value, OptionalAttr<I64Attr>:$offset);
}

def ViewOp : LoomOp<"view"> {
  let summary = "The bytes of a buffer from `offset` on, as a buffer of another type";
  let arguments = (ins Buffer:$source, I64Attr:$offset);
  let results = (outs Buffer:$result);
  let assemblyFormat = "$source `[` $offset `]` attr-dict `:` type($source) `to` type($result)";
}

def CopyOp : LoomOp<"copy"> {
  let summary = "Copies a buffer to another of the same size";
  let arguments = (ins Buffer:$source, Buffer:$target);
  let assemblyFormat = "$source `to` $target attr-dict `:` type($source) `,` type($target)";
}

// Reads `ins` and writes `outs`. A buffer that is updated in place is in both.
class BuffersOp<string mnemonic, list<Trait> traits = []>
    : LoomOp<mnemonic, traits # [AttrSizedOperandSegments]> {
  string buffers = [{
    (`ins` `(` $ins^ `:` type($ins) `)`)? (`outs` `(` $outs^ `:` type($outs) `)`)?
  }];
}

def KernelOp : BuffersOp<"kernel", [IsolatedFromAbove]> {
  let summary = "A fusion on buffers. It keeps the fusion's region and attributes";
  let arguments = (ins Variadic<Buffer>:$ins, Variadic<Buffer>:$outs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = buffers # "attr-dict-with-keyword custom<Enclosed>($body)";
}

def PersistentOp : BuffersOp<"persistent", [IsolatedFromAbove]> {
  let summary = "A small program on buffers that one block of a GPU runs, as one kernel";
  let description = [{
    The body has an argument for each buffer, and may also read the `outs`. Its temporaries are in
    shared memory, or in registers if the block has one thread.
  }];
  let arguments = (ins Variadic<Buffer>:$ins, Variadic<Buffer>:$outs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = buffers # "attr-dict-with-keyword custom<Enclosed>($body)";
}

def LaunchOp : BuffersOp<"launch"> {
  let summary = "Runs the tasks of a kernel's function, in any order on any threads";
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<Buffer>:$ins,
                       Variadic<Buffer>:$outs);
  let assemblyFormat = "$kernel" # buffers # "attr-dict";
}

def CallOp : BuffersOp<"call"> {
  let summary = "A custom call on buffers and tokens";
  let arguments = (ins StrAttr:$target, Variadic<AnyType>:$ins, Variadic<AnyType>:$outs);
  let assemblyFormat = "$target" # buffers # "attr-dict";
}

def LoopOp : LoomOp<"loop"> {
  let summary = "Runs `body` while the buffer that `condition` yields holds true";
  let description = [{
    The operands form rings of the sizes in `rings`, and both regions see them as arguments. After
    each trip every buffer of a ring takes the place of the next, and the last that of the first,
    whose contents are dead. When the loop ends, the other contents are back where they started.
  }];
  let arguments = (ins Variadic<Buffer>:$rotating, DenseI64ArrayAttr:$rings);
  let regions = (region SizedRegion<1>:$condition, SizedRegion<1>:$body);
  let assemblyFormat = [{
    (`(` $rotating^ `:` type($rotating) `)`)? `rings` $rings attr-dict-with-keyword
    custom<Enclosed>($condition) `do` custom<Enclosed>($body)
  }];
}

def SwitchOp : LoomOp<"switch"> {
  let summary = "Runs the branch that `index` holds, or the last if there is no such branch";
  let arguments = (ins Buffer:$index);
  let regions = (region VariadicRegion<SizedRegion<1>>:$branches);
  let assemblyFormat = "$index `:` type($index) attr-dict-with-keyword custom<Enclosed>($branches)";
}
