// StableHLO's ops that make, move, contract and reduce whole arrays.

include "Stablehlo.td"

// Making arrays.

def ConstantOp : ValueOp<"constant", (ins ElementsAttr:$value)>, Syntax<"Constant">;

def IotaOp : ValueOp<"iota", (ins I64Attr:$iota_dimension)> {
  let assemblyFormat = "`dim` `=` $iota_dimension attr-dict `:` type($result)";
}

def RngOp : StablehloOp<"rng">,
    Format<"$a `,` $b `,` $shape `,` `distribution` `=` custom<Case>($rng_distribution)"> {
  let arguments = (ins Any:$a, Any:$b, Any:$shape, RngDistribution:$rng_distribution);
  let results = (outs Any:$result);
}

def RngBitGeneratorOp
    : ValueOp<"rng_bit_generator", (ins Any:$initial_state, RngAlgorithm:$rng_algorithm)>,
      Format<"$initial_state `,` `algorithm` `=` custom<Case>($rng_algorithm)"> {
  let results = (outs Any:$output_state, Any:$output);
}

// Moving elements.

def BroadcastOp : ValueOp<"broadcast", (ins Any:$operand, Dims:$broadcast_sizes)>,
    Format<"$operand `,` `sizes` `=` $broadcast_sizes">;

def BroadcastInDimOp : ValueOp<"broadcast_in_dim", (ins Any:$operand, Dims:$broadcast_dimensions)>,
    Format<"$operand `,` `dims` `=` $broadcast_dimensions">;

def ConcatenateOp : ValueOp<"concatenate", (ins Many:$inputs, I64Attr:$dimension)>,
    Format<"custom<LeadingOperands>($inputs) `dim` `=` $dimension">;

def DynamicSliceOp
    : ValueOp<"dynamic_slice", (ins Any:$operand, Many:$start_indices, Dims:$slice_sizes)>,
      Format<"$operand `,` custom<LeadingOperands>($start_indices) `sizes` `=` $slice_sizes">;

def DynamicUpdateSliceOp
    : ValueOp<"dynamic_update_slice", (ins Any:$operand, Any:$update, Many:$start_indices)>,
      Syntax<"Functional">;

def GatherOp : ValueOp<"gather", (ins Any:$operand, Any:$start_indices,
    GatherDimensions:$dimension_numbers, Dims:$slice_sizes,
    OptionalAttr<BoolAttr>:$indices_are_sorted)>;

def PadOp : ValueOp<"pad", (ins Any:$operand, Any:$padding_value,
    Dims:$edge_padding_low, Dims:$edge_padding_high, Dims:$interior_padding)>,
    Format<[{
    $operand `,` $padding_value `,` `low` `=` $edge_padding_low `,` `high` `=` $edge_padding_high
    `,` `interior` `=` $interior_padding
  }]>;

def ReshapeOp : ValueOp<"reshape", (ins Any:$operand)>, Syntax<"Functional">;

def ReverseOp : ValueOp<"reverse", (ins Any:$operand, Dims:$dimensions)> {
  let assemblyFormat = [{
    $operand `,` `dims` `=` $dimensions attr-dict `:` custom<OneType>(type($operand), type($result))
  }];
}

def SliceOp
    : ValueOp<"slice", (ins Any:$operand, Dims:$start_indices, Dims:$limit_indices, Dims:$strides)>,
      Syntax<"Slice">;

def TorchIndexSelectOp : ValueOp<"torch_index_select",
    (ins Any:$operand, Any:$index, I64Attr:$dim, I64Attr:$batch_dims)>;

def TransposeOp : ValueOp<"transpose", (ins Any:$operand, Dims:$permutation)>,
    Format<"$operand `,` `dims` `=` $permutation">;

// Linear algebra.

def CholeskyOp : ValueOp<"cholesky", (ins Any:$a, OptionalAttr<BoolAttr>:$lower)> {
  let assemblyFormat =
      "$a (`,` `lower` `=` $lower^)? attr-dict `:` custom<OneType>(type($a), type($result))";
}

defvar ConvolutionAttributes = (ins
    OptionalAttr<Dims>:$window_strides, OptionalAttr<Dims>:$lhs_dilation,
    OptionalAttr<Dims>:$rhs_dilation, OptionalAttr<DenseBoolArrayAttr>:$window_reversal,
    ConvDimensions:$dimension_numbers, I64Attr:$feature_group_count, I64Attr:$batch_group_count,
    OptionalAttr<Precisions>:$precision_config);

def ConvolutionOp
    : ValueOp<"convolution", !con((ins Any:$lhs, Any:$rhs, OptionalAttr<I64ElementsAttr>:$padding),
                                  ConvolutionAttributes)>,
      Syntax<"Convolution">;

def DotOp : ValueOp<"dot", (ins Any:$lhs, Any:$rhs, OptionalAttr<Precisions>:$precision_config)>,
    Syntax<"Dot">;

def DotGeneralOp
    : ValueOp<"dot_general", (ins Any:$lhs, Any:$rhs, Many:$ext_operands,
          DotDimensions:$dot_dimension_numbers, OptionalAttr<Precisions>:$precision_config,
          OptionalAttr<DotAlgorithm>:$algorithm, OptionalAttr<BlockScaling>:$block_scaling_config,
          OptionalAttr<Sparsity>:$sparsity_config)>,
      Syntax<"Dot">;

def EinsumOp : ValueOp<"einsum", (ins Any:$lhs, Any:$rhs, StrAttr:$einsum_config)>,
    Format<"$lhs `,` $rhs `,` `config` `=` $einsum_config">;

def UnaryEinsumOp : ValueOp<"unary_einsum", (ins Any:$operand, StrAttr:$einsum_config)>,
    Format<"$operand `,` `config` `=` $einsum_config">;

def FftOp : ValueOp<"fft", (ins Any:$operand, FftType:$fft_type, Dims:$fft_length)>,
    Format<"$operand `,` `type` `=` custom<Case>($fft_type) `,` `length` `=` $fft_length">;

def TriangularSolveOp : ValueOp<"triangular_solve", (ins Any:$a, Any:$b,
    BoolAttr:$left_side, BoolAttr:$lower, BoolAttr:$unit_diagonal, Transpose:$transpose_a)>;

class BatchNormOp<string mnemonic, dag inputs>
    : ValueOp<mnemonic, !con(inputs, (ins F32Attr:$epsilon, I64Attr:$feature_index))>;

def BatchNormGradOp : BatchNormOp<"batch_norm_grad",
    (ins Any:$operand, Any:$scale, Any:$mean, Any:$variance, Any:$grad_output)> {
  let results = (outs Any:$grad_operand, Any:$grad_scale, Any:$grad_offset);
}

def BatchNormInferenceOp : BatchNormOp<"batch_norm_inference",
    (ins Any:$operand, Any:$scale, Any:$offset, Any:$mean, Any:$variance)>;

def BatchNormTrainingOp
    : BatchNormOp<"batch_norm_training", (ins Any:$operand, Any:$scale, Any:$offset)> {
  let results = (outs Any:$output, Any:$batch_mean, Any:$batch_var);
}

// Applying a region to elements. Initial values, indices and updates follow the inputs.

class ApplyingOp<string mnemonic, dag attributes>
    : VariadicOp<mnemonic, !con((ins Many:$inputs), attributes), [RecursiveMemoryEffects]> {
  let regions = (region Body:$body);
}

def MapOp : ApplyingOp<"map", (ins Dims:$dimensions)> {
  let results = (outs Any:$result);
}

def ReduceOp : ApplyingOp<"reduce", (ins Dims:$dimensions)>, Syntax<"Reduce">;

def ReduceWindowOp : ApplyingOp<"reduce_window", (ins Dims:$window_dimensions,
    OptionalAttr<Dims>:$window_strides, OptionalAttr<Dims>:$base_dilations,
    OptionalAttr<Dims>:$window_dilations, OptionalAttr<I64ElementsAttr>:$padding)>;

def ScatterOp : ApplyingOp<"scatter", (ins ScatterDimensions:$scatter_dimension_numbers,
    OptionalAttr<BoolAttr>:$indices_are_sorted, OptionalAttr<BoolAttr>:$unique_indices)>;

def SortOp
    : ApplyingOp<"sort", (ins OptionalAttr<I64Attr>:$dimension, OptionalAttr<BoolAttr>:$is_stable)>;

def SelectAndScatterOp : StablehloOp<"select_and_scatter", [RecursiveMemoryEffects]> {
  let arguments = (ins Any:$operand, Any:$source, Any:$init_value,
      OptionalAttr<Dims>:$window_dimensions, OptionalAttr<Dims>:$window_strides,
      OptionalAttr<I64ElementsAttr>:$padding);
  let results = (outs Any:$result);
  let regions = (region Body:$select, Body:$scatter);
}

// Shapes that are operands.

def DynamicBroadcastInDimOp : ValueOp<"dynamic_broadcast_in_dim",
    (ins Any:$operand, Any:$output_dimensions, Dims:$broadcast_dimensions,
         OptionalAttr<Dims>:$known_expanding_dimensions,
         OptionalAttr<Dims>:$known_nonexpanding_dimensions)>,
    Format<"$operand `,` $output_dimensions `,` `dims` `=` $broadcast_dimensions">;

def DynamicConvOp
    : ValueOp<"dynamic_conv", !con((ins Any:$lhs, Any:$rhs, Any:$padding), ConvolutionAttributes)>;

def DynamicGatherOp : ValueOp<"dynamic_gather",
    (ins Any:$operand, Any:$start_indices, Any:$slice_sizes, GatherDimensions:$dimension_numbers,
         OptionalAttr<BoolAttr>:$indices_are_sorted)>;

def DynamicIotaOp : ValueOp<"dynamic_iota", (ins Any:$output_shape, I64Attr:$iota_dimension)>,
    Format<"$output_shape `,` `dim` `=` $iota_dimension">;

def DynamicPadOp
    : ValueOp<"dynamic_pad", (ins Any:$operand, Any:$padding_value,
          Any:$edge_padding_low, Any:$edge_padding_high, Any:$interior_padding)>,
      Syntax<"Functional">;

def DynamicReshapeOp
    : ValueOp<"dynamic_reshape", (ins Any:$operand, Any:$output_shape)>, Syntax<"Functional">;

def RealDynamicSliceOp
    : ValueOp<"real_dynamic_slice",
              (ins Any:$operand, Any:$start_indices, Any:$limit_indices, Any:$strides)>,
      Syntax<"Functional">;

def GetDimensionSizeOp : ValueOp<"get_dimension_size", (ins Any:$operand, I64Attr:$dimension)>,
    Format<"$operand `,` `dim` `=` $dimension">;

def SetDimensionSizeOp
    : ValueOp<"set_dimension_size", (ins Any:$operand, Any:$size, I64Attr:$dimension)>,
      Format<"$operand `,` $size `,` `dim` `=` $dimension">;
