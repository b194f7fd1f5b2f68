// CHLO: the ops that frameworks emit beside StableHLO, each of which can be expressed in it.

include "Base.td"

def Chlo_Dialect : BaseDialect<"chlo"> {
  let summary = "Special functions, implicit broadcasts and other conveniences over StableHLO";
  let useDefaultAttributePrinterParser = 1;
}

def ComparisonDirection : ComparisonDirectionOf<Chlo_Dialect>;
def ComparisonType : ComparisonTypeOf<Chlo_Dialect>;
def Precision : PrecisionOf<Chlo_Dialect>;

def RaggedDotDimensions : Record<Chlo_Dialect, "RaggedDotDimensions", "ragged_dot", [
  DimsField<"lhs_batching_dimensions">,
  DimsField<"rhs_batching_dimensions">,
  DimsField<"lhs_contracting_dimensions">,
  DimsField<"rhs_contracting_dimensions">,
  DimsField<"lhs_ragged_dimensions">,
  DimsField<"rhs_group_dimensions">,
]>;

class ChloOp<string mnemonic, dag inputs> : BaseOp<Chlo_Dialect, mnemonic, [Pure]> {
  let arguments = inputs;
  let results = (outs Any:$result);
}

class UnaryOp<string mnemonic> : ChloOp<mnemonic, (ins Any:$operand)>, Syntax<"Arrow">;

def AcosOp : UnaryOp<"acos">;
def AcoshOp : UnaryOp<"acosh">;
def AsinOp : UnaryOp<"asin">;
def AsinAcosKernelOp : UnaryOp<"_asin_acos_kernel">;
def AsinhOp : UnaryOp<"asinh">;
def AtanOp : UnaryOp<"atan">;
def AtanhOp : UnaryOp<"atanh">;
def BesselI1eOp : UnaryOp<"bessel_i1e">;
def ConjOp : UnaryOp<"conj">;
def CoshOp : UnaryOp<"cosh">;
def DigammaOp : UnaryOp<"digamma">;
def ErfOp : UnaryOp<"erf">;
def ErfInvOp : UnaryOp<"erf_inv">;
def ErfcOp : UnaryOp<"erfc">;
def IsInfOp : UnaryOp<"is_inf">;
def IsNegInfOp : UnaryOp<"is_neg_inf">;
def IsPosInfOp : UnaryOp<"is_pos_inf">;
def LgammaOp : UnaryOp<"lgamma">;
def SinhOp : UnaryOp<"sinh">;
def SquareOp : UnaryOp<"square">;
def TanOp : UnaryOp<"tan">;

class BinaryOp<string mnemonic> : ChloOp<mnemonic, (ins Any:$lhs, Any:$rhs)>, Syntax<"Arrow">;

def MulhiOp : BinaryOp<"mulhi">;
def NextAfterOp : BinaryOp<"next_after">;
def PolygammaOp : BinaryOp<"polygamma">;
def ZetaOp : BinaryOp<"zeta">;

class BroadcastingOp<string mnemonic, dag attributes = (ins)>
    : ChloOp<mnemonic,
             !con((ins Any:$lhs, Any:$rhs, OptionalAttr<Dims>:$broadcast_dimensions), attributes)>,
      Syntax<"Functional">;

def BroadcastAddOp : BroadcastingOp<"broadcast_add">;
def BroadcastAndOp : BroadcastingOp<"broadcast_and">;
def BroadcastAtan2Op : BroadcastingOp<"broadcast_atan2">;
def BroadcastComplexOp : BroadcastingOp<"broadcast_complex">;
def BroadcastDivideOp : BroadcastingOp<"broadcast_divide">;
def BroadcastMaximumOp : BroadcastingOp<"broadcast_maximum">;
def BroadcastMinimumOp : BroadcastingOp<"broadcast_minimum">;
def BroadcastMultiplyOp : BroadcastingOp<"broadcast_multiply">;
def BroadcastNextAfterOp : BroadcastingOp<"broadcast_next_after">;
def BroadcastOrOp : BroadcastingOp<"broadcast_or">;
def BroadcastPolygammaOp : BroadcastingOp<"broadcast_polygamma">;
def BroadcastPowerOp : BroadcastingOp<"broadcast_power">;
def BroadcastRemainderOp : BroadcastingOp<"broadcast_remainder">;
def BroadcastShiftLeftOp : BroadcastingOp<"broadcast_shift_left">;
def BroadcastShiftRightArithmeticOp : BroadcastingOp<"broadcast_shift_right_arithmetic">;
def BroadcastShiftRightLogicalOp : BroadcastingOp<"broadcast_shift_right_logical">;
def BroadcastSubtractOp : BroadcastingOp<"broadcast_subtract">;
def BroadcastXorOp : BroadcastingOp<"broadcast_xor">;
def BroadcastZetaOp : BroadcastingOp<"broadcast_zeta">;

def BroadcastCompareOp : BroadcastingOp<"broadcast_compare",
    (ins ComparisonDirection:$comparison_direction, OptionalAttr<ComparisonType>:$compare_type)>;

def BroadcastSelectOp
    : ChloOp<"broadcast_select", (ins Any:$pred, Any:$on_true, Any:$on_false)>,
      Syntax<"Functional">;

def ConstantOp : ChloOp<"constant", (ins ElementsAttr:$value)>, Syntax<"Constant">;

def ConstantLikeOp : ChloOp<"constant_like", (ins Any:$operand, AnyAttr:$value)>;

def RaggedDotOp : ChloOp<"ragged_dot", (ins Any:$lhs, Any:$rhs, Any:$group_sizes,
    RaggedDotDimensions:$ragged_dot_dimension_numbers,
    OptionalAttr<TypedArrayAttrBase<Precision, "array of precisions">>:$precision_config)>;

def ScanOp : BaseOp<Chlo_Dialect, "scan",
    [AttrSizedOperandSegments, AttrSizedResultSegments, RecursiveMemoryEffects]>, Syntax<"Scan"> {
  let arguments = (ins Many:$inputs, Many:$inits, I64Attr:$dimension,
      OptionalAttr<I64Attr>:$scan_dim_size, OptionalAttr<BoolAttr>:$is_reverse,
      OptionalAttr<BoolAttr>:$is_associative);
  let results = (outs Many:$outputs, Many:$carries);
  let regions = (region Body:$body);
}

def TopKOp : ChloOp<"top_k",
    (ins Any:$operand, I64Attr:$k, OptionalAttr<BoolAttr>:$is_stable)> {
  let results = (outs Any:$values, Any:$indices);
  let assemblyFormat = [{
    `(` $operand `,` `k` `=` $k (`,` `is_stable` `=` $is_stable^)? `)` attr-dict `:`
    type($operand) `->` `(` type($values) `,` type($indices) `)`
  }];
}
