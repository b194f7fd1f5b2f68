// The StableHLO dialect, with its types and attributes. Its ops are in the three files beside this
// one, which compile in parallel.

#ifndef HLOOM_STABLEHLO_TD
#define HLOOM_STABLEHLO_TD

include "Base.td"

def Stablehlo_Dialect : BaseDialect<"stablehlo"> {
  let summary = "The operation set that machine learning frameworks export";
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    ::mlir::Attribute parseAttribute(::mlir::DialectAsmParser &, ::mlir::Type) const override;
    void printAttribute(::mlir::Attribute, ::mlir::DialectAsmPrinter &) const override;

  private:
    void addElementwiseOps();
    void addArrayOps();
    void addProgramOps();
  }];
}

class StablehloOp<string mnemonic, list<Trait> traits = []>
    : BaseOp<Stablehlo_Dialect, mnemonic, traits>;

// An op with one result and no effect.
class ValueOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : StablehloOp<mnemonic, !listconcat([Pure], traits)> {
  let arguments = inputs;
  let results = (outs Any:$result);
}

// An op with any number of results.
class VariadicOp<string mnemonic, dag inputs, list<Trait> traits = []>
    : StablehloOp<mnemonic, traits> {
  let arguments = inputs;
  let results = (outs Many:$outputs);
}

def Token : TypeDef<Stablehlo_Dialect, "Token"> {
  let summary = "an ordering between ops that have effects";
  let mnemonic = "token";
}

def Future : TypeDef<Stablehlo_Dialect, "Future"> {
  let summary = "the results of an op that may still be running";
  let mnemonic = "future";
  let parameters = (ins ArrayRefParameter<"::mlir::Type">:$members);
  let assemblyFormat = "`<` $members `>`";
}

class StablehloChoice<string name, string keyword, list<string> cases>
    : Choice<Stablehlo_Dialect, name, keyword, cases>;

def ComparisonDirection : ComparisonDirectionOf<Stablehlo_Dialect>;
def ComparisonType : ComparisonTypeOf<Stablehlo_Dialect>;
def Precision : PrecisionOf<Stablehlo_Dialect>;
def FftType : StablehloChoice<"FftType", "fft_type", ["FFT", "IFFT", "RFFT", "IRFFT"]>;
def RngAlgorithm
    : StablehloChoice<"RngAlgorithm", "rng_algorithm", ["DEFAULT", "THREE_FRY", "PHILOX"]>;
def RngDistribution
    : StablehloChoice<"RngDistribution", "rng_distribution", ["UNIFORM", "NORMAL"]>;
def Transpose : StablehloChoice<"Transpose", "transpose",
    ["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]>;

def ResultAccuracyMode : StablehloChoice<"ResultAccuracyMode", "result_accuracy_mode",
    ["DEFAULT", "HIGHEST", "TOLERANCE"]> {
  let extraClassDefinition = ""; // Its case is in angle brackets.
}

def Precisions : TypedArrayAttrBase<Precision, "array of precisions">;

class StablehloRecord<string name, string keyword, list<Field> fields>
    : Record<Stablehlo_Dialect, name, keyword, fields>;

def GatherDimensions : StablehloRecord<"GatherDimensions", "gather", [
  DimsField<"offset_dims">,
  DimsField<"collapsed_slice_dims">,
  DimsField<"operand_batching_dims">,
  DimsField<"start_indices_batching_dims">,
  DimsField<"start_index_map">,
  IntegerField<"index_vector_dim">,
]>;

def ScatterDimensions : StablehloRecord<"ScatterDimensions", "scatter", [
  DimsField<"update_window_dims">,
  DimsField<"inserted_window_dims">,
  DimsField<"input_batching_dims">,
  DimsField<"scatter_indices_batching_dims">,
  DimsField<"scatter_dims_to_operand_dims">,
  IntegerField<"index_vector_dim">,
]>;

def DotDimensions : StablehloRecord<"DotDimensions", "dot", [
  DimsField<"lhs_batching_dimensions">,
  DimsField<"rhs_batching_dimensions">,
  DimsField<"lhs_contracting_dimensions">,
  DimsField<"rhs_contracting_dimensions">,
]>;

def DotAlgorithm : StablehloRecord<"DotAlgorithm", "dot_algorithm", [
  Field<"lhs_precision_type", "Other", true>,
  Field<"rhs_precision_type", "Other", true>,
  Field<"accumulation_type", "Other", true>,
  IntegerField<"lhs_component_count", true>,
  IntegerField<"rhs_component_count", true>,
  IntegerField<"num_primitive_operations", true>,
  Field<"allow_imprecise_accumulation", "Other", true>,
]>;

def TensorBlockScaling : StablehloRecord<"TensorBlockScaling", "tensor_block_scaling_config", [
  IntegerField<"scale_idx", true>,
  IntegerField<"zero_idx">,
  DimsField<"strides">,
  DimsField<"steps">,
  DimsField<"block_sizes">,
]>;

def TensorSparsity : StablehloRecord<"TensorSparsity", "tensor_sparsity_config", [
  IntegerField<"num_non_zero", true>,
  IntegerField<"block_size", true>,
  IntegerField<"dimension", true>,
  IntegerField<"stride", true>,
  IntegerField<"idx", true>,
]>;

// A record of the kind `side` for either factor of a dot, whose name may be left out.
class PerFactor<string name, string keyword, AttrDef side>
    : StablehloRecord<name, keyword, [Field<"lhs", "Other">, Field<"rhs", "Other">]> {
  let extraClassDefinition = !subst("SIDE", side.cppClassName, [{
    ::mlir::Attribute $cppClass::parse(::mlir::AsmParser &parser, ::mlir::Type) {
      return around<$cppClass>(parseRecord(parser, schema, parseUnnamed<SIDE>));
    }
    void $cppClass::print(::mlir::AsmPrinter &printer) const {
      printRecord(printer, schema, getFields());
    }
  }]);
}

def BlockScaling : PerFactor<"BlockScaling", "block_scaling_config", TensorBlockScaling>;
def Sparsity : PerFactor<"Sparsity", "sparsity_config", TensorSparsity>;

def ConvDimensions : StablehloRecord<"ConvDimensions", "conv", [
  IntegerField<"input_batch_dimension">,
  IntegerField<"input_feature_dimension">,
  DimsField<"input_spatial_dimensions">,
  IntegerField<"kernel_input_feature_dimension">,
  IntegerField<"kernel_output_feature_dimension">,
  DimsField<"kernel_spatial_dimensions">,
  IntegerField<"output_batch_dimension">,
  IntegerField<"output_feature_dimension">,
  DimsField<"output_spatial_dimensions">,
]> {
  let extraClassDefinition = ""; // It reads `[b, 0, f]x[0, i, o]->[b, 0, f]`.
}

def Bounds : StablehloRecord<"Bounds", "type_extensions", [DimsField<"bounds", true>]>;

def ChannelHandle : StablehloRecord<"ChannelHandle", "channel_handle", [
  IntegerField<"handle", true>,
  IntegerField<"type", true>,
]>;

def OutputOperandAlias : StablehloRecord<"OutputOperandAlias", "output_operand_alias", [
  DimsField<"output_tuple_indices", true>,
  IntegerField<"operand_index", true>,
  DimsField<"operand_tuple_indices", true>,
]>;

def ResultAccuracy : StablehloRecord<"ResultAccuracy", "result_accuracy", [
  Field<"atol", "Float">,
  Field<"rtol", "Float">,
  IntegerField<"ulps">,
  Field<"mode", "Other", true>,
]>;

def MeshAxis : StablehloRecord<"MeshAxis", "mesh_axis", [
  Field<"name", "Other", true>,
  IntegerField<"size", true>,
]>;

def Mesh : StablehloRecord<"Mesh", "mesh", [
  Field<"axes", "Other", true>,
  Field<"device_ids", "Other">,
]> {
  let extraClassDefinition = ""; // Its axes may leave out `#stablehlo.mesh_axis`.
}

def AxisRef : StablehloRecord<"AxisRef", "axis_ref", [
  Field<"name", "Other", true>,
  Field<"sub_axis_info", "SubAxis">,
]>;

def MeshAxesGroups : StablehloRecord<"MeshAxesGroups", "replica_group_mesh_axes", [
  Field<"mesh", "Other", true>,
  Field<"axes", "Other", true>,
]>;

#endif
