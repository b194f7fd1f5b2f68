// StableHLO's ops for control flow, calls, tuples and communication.

include "Stablehlo.td"

// Control flow.

def ReturnOp : StablehloOp<"return", [Pure, Terminator]> {
  let arguments = (ins Many:$values);
  let assemblyFormat = "$values attr-dict (`:` type($values)^)?";
}

def CaseOp : VariadicOp<"case", (ins Any:$index), [RecursiveMemoryEffects]> {
  let regions = (region VariadicRegion<Body>:$branches);
}

def IfOp : VariadicOp<"if", (ins Any:$pred), [RecursiveMemoryEffects]> {
  let regions = (region Body:$true_branch, Body:$false_branch);
}

def WhileOp : VariadicOp<"while", (ins Many:$inputs), [RecursiveMemoryEffects]>, Syntax<"While"> {
  let regions = (region Body:$cond, Body:$body);
}

def OptimizationBarrierOp
    : VariadicOp<"optimization_barrier", (ins Many:$inputs)>, Syntax<"Pairwise">;

// Calls.

def CompositeOp : VariadicOp<"composite", (ins Many:$inputs, StrAttr:$name,
    OptionalAttr<DictionaryAttr>:$composite_attributes, FlatSymbolRefAttr:$decomposition,
    OptionalAttr<I32Attr>:$version)>, Format<"$name $inputs (` ` `(` $bodies^ `)`)?"> {
  let regions = (region VariadicRegion<Body>:$bodies);
}

def CustomCallOp : VariadicOp<"custom_call", (ins Many:$inputs, SymbolNameAttr:$call_target_name,
    OptionalAttr<BoolAttr>:$has_side_effect,
    OptionalAttr<AnyAttrOf<[StrAttr, DictionaryAttr]>>:$backend_config,
    OptionalAttr<I32Attr>:$api_version,
    OptionalAttr<FlatSymbolRefArrayAttr>:$called_computations,
    OptionalAttr<ArrayAttr>:$operand_layouts, OptionalAttr<ArrayAttr>:$result_layouts,
    OptionalAttr<TypedArrayAttrBase<OutputOperandAlias, "array of aliases">>:$output_operand_aliases,
    OptionalAttr<ArrayAttr>:$result_tilings)>, Format<"$call_target_name `(` $inputs `)`">;

// Tuples and tokens.

def TupleOp : ValueOp<"tuple", (ins Many:$members)>, Syntax<"Tuple">;

def GetTupleElementOp : ValueOp<"get_tuple_element", (ins Any:$operand, I32Attr:$index)>,
    Format<"$operand `[` $index `]`">;

def AfterAllOp : ValueOp<"after_all", (ins Many:$inputs)>, Syntax<"SameType">;
def CreateTokenOp : ValueOp<"create_token", (ins)>, Syntax<"SameType">;

// Communication. A token is the last operand or result.

def InfeedOp : VariadicOp<"infeed",
    (ins Any:$token, OptionalAttr<StrAttr>:$infeed_config, OptionalAttr<ArrayAttr>:$layout)>;

def OutfeedOp : VariadicOp<"outfeed", (ins Many:$inputs, OptionalAttr<StrAttr>:$outfeed_config)> {
  let results = (outs Any:$result);
}

defvar TransferAttributes = (ins ChannelHandle:$channel_handle,
    OptionalAttr<BoolAttr>:$is_host_transfer, OptionalAttr<I64ElementsAttr>:$source_target_pairs);

def RecvOp : VariadicOp<"recv", !con((ins Any:$token), TransferAttributes)>;

def SendOp : VariadicOp<"send", !con((ins Many:$inputs), TransferAttributes)> {
  let results = (outs Any:$result);
}

// Replicas and partitions.

def PartitionIdOp : ValueOp<"partition_id", (ins)>, Syntax<"SameType">;
def ReplicaIdOp : ValueOp<"replica_id", (ins)>, Syntax<"SameType">;

class CollectiveOp<string mnemonic, dag attributes> : VariadicOp<mnemonic, !con(
    (ins Many:$inputs, AnyAttrOf<[I64ElementsAttr, MeshAxesGroups]>:$replica_groups,
         OptionalAttr<ChannelHandle>:$channel_handle),
    attributes)>;

class ReducingCollectiveOp<string mnemonic, dag attributes>
    : CollectiveOp<mnemonic, !con(attributes, (ins UnitAttr:$use_global_device_ids))> {
  let regions = (region Body:$computation);
}

def AllGatherOp
    : CollectiveOp<"all_gather", (ins I64Attr:$all_gather_dim, UnitAttr:$use_global_device_ids)>;
def AllToAllOp : CollectiveOp<"all_to_all",
    (ins I64Attr:$split_dimension, I64Attr:$concat_dimension, I64Attr:$split_count)>;
def CollectiveBroadcastOp : CollectiveOp<"collective_broadcast", (ins UnitAttr:$has_dynamic_root)>;
def AllReduceOp : ReducingCollectiveOp<"all_reduce", (ins)>;
def CollectiveReduceOp
    : ReducingCollectiveOp<"collective_reduce", (ins UnitAttr:$has_dynamic_root)>;
def ReduceScatterOp : ReducingCollectiveOp<"reduce_scatter", (ins I64Attr:$scatter_dimension)>;

def CollectivePermuteOp : StablehloOp<"collective_permute"> {
  let arguments = (ins Any:$operand, I64ElementsAttr:$source_target_pairs,
      OptionalAttr<ChannelHandle>:$channel_handle);
  let results = (outs Any:$result);
}

def CrossReplicaSumOp : StablehloOp<"cross-replica-sum"> {
  let arguments = (ins Any:$operand, I64ElementsAttr:$replica_groups);
  let results = (outs Any:$result);
}

def AsyncStartOp : VariadicOp<"async_start", (ins Many:$inputs)> {
  let regions = (region Body:$body);
}

def AsyncDoneOp : VariadicOp<"async_done", (ins Any:$future)>;
