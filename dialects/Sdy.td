// Shardy's annotations. Their attributes are kept as text, which `import-shardings` reads.

include "Base.td"

def Sdy_Dialect : BaseDialect<"sdy"> {
  let summary = "Sharding annotations";
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &, ::mlir::Type) const override;
  }];
}

defvar Text = OptionalAttr<AnyAttr>;

class SdyOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : BaseOp<Sdy_Dialect, mnemonic, traits> {
  let arguments = inputs;
}

def MeshOp : SdyOp<"mesh", (ins Text:$sym_name, Text:$mesh)>, Syntax<"Annotated">;

def ShardingGroupOp
    : SdyOp<"sharding_group", (ins Any:$input, Text:$group_id)>, Syntax<"Annotated">;

class IdentityOp<string mnemonic, dag attributes>
    : SdyOp<mnemonic, !con((ins Any:$input), attributes)>, Syntax<"AnnotatedValue"> {
  let results = (outs Any:$result);
}

def ShardingConstraintOp : IdentityOp<"sharding_constraint", (ins Text:$sharding)>;
def ReshardOp : IdentityOp<"reshard", (ins Text:$sharding)>;
def PropagationBarrierOp : IdentityOp<"propagation_barrier", (ins Text:$allowed_direction)>;

class ComputationOp<string mnemonic, dag attributes>
    : SdyOp<mnemonic,
            !con((ins Many:$inputs, Text:$in_shardings, Text:$out_shardings), attributes)>,
      Syntax<"AnnotatedRegion"> {
  let results = (outs Many:$outputs);
  let regions = (region Body:$body);
}

def ManualComputationOp : ComputationOp<"manual_computation", (ins Text:$manual_axes)>;
def NamedComputationOp : ComputationOp<"named_computation", (ins Text:$name)>;

def ReturnOp : SdyOp<"return", (ins Many:$values), [Terminator]> {
  let assemblyFormat = "$values attr-dict (`:` type($values)^)?";
}
