// StableHLO's ops that work on each element alone.

include "Stablehlo.td"

class UnaryOp<string mnemonic> : ValueOp<mnemonic, (ins Any:$operand)>, Syntax<"SameType">;

def AbsOp : UnaryOp<"abs">;
def CeilOp : UnaryOp<"ceil">;
def ConvertOp : UnaryOp<"convert">;
def CountLeadingZerosOp : UnaryOp<"count_leading_zeros">;
def FloorOp : UnaryOp<"floor">;
def ImagOp : UnaryOp<"imag">;
def NegateOp : UnaryOp<"negate">;
def NotOp : UnaryOp<"not">;
def PopcntOp : UnaryOp<"popcnt">;
def RealOp : UnaryOp<"real">;
def RoundNearestAfzOp : UnaryOp<"round_nearest_afz">;
def RoundNearestEvenOp : UnaryOp<"round_nearest_even">;
def SignOp : UnaryOp<"sign">;
def UniformDequantizeOp : UnaryOp<"uniform_dequantize">;
def UniformQuantizeOp : UnaryOp<"uniform_quantize">;

class ApproximateOp<string mnemonic>
    : ValueOp<mnemonic, (ins Any:$operand, OptionalAttr<ResultAccuracy>:$result_accuracy)>,
      Syntax<"SameType">;

def CbrtOp : ApproximateOp<"cbrt">;
def CosineOp : ApproximateOp<"cosine">;
def Exp2Op : ApproximateOp<"exp2">;
def ExponentialOp : ApproximateOp<"exponential">;
def ExponentialMinusOneOp : ApproximateOp<"exponential_minus_one">;
def LogOp : ApproximateOp<"log">;
def Log2Op : ApproximateOp<"log2">;
def LogPlusOneOp : ApproximateOp<"log_plus_one">;
def LogisticOp : ApproximateOp<"logistic">;
def RsqrtOp : ApproximateOp<"rsqrt">;
def SineOp : ApproximateOp<"sine">;
def SqrtOp : ApproximateOp<"sqrt">;
def TanOp : ApproximateOp<"tan">;
def TanhOp : ApproximateOp<"tanh">;

class BinaryOp<string mnemonic, list<Trait> traits = []>
    : ValueOp<mnemonic, (ins Any:$lhs, Any:$rhs), traits>, Syntax<"SameType">;

def Atan2Op : BinaryOp<"atan2">;
def DivideOp : BinaryOp<"divide">;
def PowerOp : BinaryOp<"power">;
def RemainderOp : BinaryOp<"remainder">;
def ShiftLeftOp : BinaryOp<"shift_left">;
def ShiftRightArithmeticOp : BinaryOp<"shift_right_arithmetic">;
def ShiftRightLogicalOp : BinaryOp<"shift_right_logical">;
def SubtractOp : BinaryOp<"subtract">;

class CommutativeOp<string mnemonic> : BinaryOp<mnemonic, [Commutative]>;

def AddOp : CommutativeOp<"add">;
def AndOp : CommutativeOp<"and">;
def MaximumOp : CommutativeOp<"maximum">;
def MinimumOp : CommutativeOp<"minimum">;
def MultiplyOp : CommutativeOp<"multiply">;
def OrOp : CommutativeOp<"or">;
def XorOp : CommutativeOp<"xor">;

def BitcastConvertOp : ValueOp<"bitcast_convert", (ins Any:$operand)>, Syntax<"Functional">;

def ClampOp : ValueOp<"clamp", (ins Any:$min, Any:$operand, Any:$max)>, Syntax<"SameType">;

def CompareOp : ValueOp<"compare", (ins Any:$lhs, Any:$rhs,
    ComparisonDirection:$comparison_direction, OptionalAttr<ComparisonType>:$compare_type)>,
    Format<[{
    custom<Case>($comparison_direction) `,` $lhs `,` $rhs (`,` custom<Case>($compare_type)^)?
  }]>;

def ComplexOp : ValueOp<"complex", (ins Any:$lhs, Any:$rhs)>, Syntax<"Complex">;

def FmaOp : ValueOp<"fma", (ins Any:$a, Any:$b, Any:$c)>, Syntax<"SameType">;

def IsFiniteOp : ValueOp<"is_finite", (ins Any:$operand)>, Syntax<"Functional">;

def ReducePrecisionOp : ValueOp<"reduce_precision",
    (ins Any:$operand, I32Attr:$exponent_bits, I32Attr:$mantissa_bits)> {
  let assemblyFormat = [{
    $operand `,` `format` `=` custom<FloatFormat>($exponent_bits, $mantissa_bits)
    attr-dict `:` custom<OneType>(type($operand), type($result))
  }];
}

def SelectOp : ValueOp<"select", (ins Any:$pred, Any:$on_true, Any:$on_false)>, Syntax<"Select">;
