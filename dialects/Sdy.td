// Shardy's annotations, which JAX leaves in programs even for one device. The frontend drops them
// straight after parsing, so what they say is skipped rather than understood.

include "Base.td"

def Sdy_Dialect : BaseDialect<"sdy"> {
  let summary = "Sharding annotations, accepted in order to be dropped";
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &, ::mlir::Type) const override;
  }];
}

defvar Ignored = OptionalAttr<AnyAttr>;

class SdyOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : BaseOp<Sdy_Dialect, mnemonic, traits> {
  let arguments = inputs;
}

def MeshOp : SdyOp<"mesh", (ins Ignored:$sym_name, Ignored:$mesh)>, Syntax<"Annotated">;

def ShardingGroupOp
    : SdyOp<"sharding_group", (ins Any:$input, Ignored:$group_id)>, Syntax<"Annotated">;

class IdentityOp<string mnemonic, dag attributes>
    : SdyOp<mnemonic, !con((ins Any:$input), attributes)>, Syntax<"AnnotatedValue"> {
  let results = (outs Any:$result);
}

def ShardingConstraintOp : IdentityOp<"sharding_constraint", (ins Ignored:$sharding)>;
def ReshardOp : IdentityOp<"reshard", (ins Ignored:$sharding)>;
def PropagationBarrierOp : IdentityOp<"propagation_barrier", (ins Ignored:$allowed_direction)>;

class ComputationOp<string mnemonic, dag attributes>
    : SdyOp<mnemonic,
            !con((ins Many:$inputs, Ignored:$in_shardings, Ignored:$out_shardings), attributes)>,
      Syntax<"AnnotatedRegion"> {
  let results = (outs Many:$outputs);
  let regions = (region Body:$body);
}

def ManualComputationOp : ComputationOp<"manual_computation", (ins Ignored:$manual_axes)>;
def NamedComputationOp : ComputationOp<"named_computation", (ins Ignored:$name)>;

def ReturnOp : SdyOp<"return", (ins Many:$values), [Terminator]> {
  let assemblyFormat = "$values attr-dict (`:` type($values)^)?";
}
