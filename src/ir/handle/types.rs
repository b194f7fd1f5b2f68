//! Types.

use mlir_sys::MlirType;
use strum::IntoEnumIterator;

use super::{Attr, Context, Nullable, handle, mlir, string_ref};
use crate::types::{ElementType, Shape};

handle! {
    /// A type, interned in its context.
    Type(MlirType), printed by mlirTypePrint
}

impl Type {
    /// The size of a dimension that is unknown when compiling.
    pub const DYNAMIC: i64 = Shape::UNKNOWN;

    pub fn parse(context: Context, text: &str) -> Option<Self> {
        // MLIR's lexer relies on a terminating NUL.
        let terminated = format!("{text}\0");
        Self::non_null(mlir!(mlirTypeParseGet(context.0, string_ref(&terminated[..text.len()]))))
    }

    /// A signless integer.
    pub fn integer(context: Context, bits: u32) -> Self {
        Self(mlir!(mlirIntegerTypeGet(context.0, bits)))
    }

    pub fn index(context: Context) -> Self {
        Self(mlir!(mlirIndexTypeGet(context.0)))
    }

    pub fn is_index(self) -> bool {
        mlir!(mlirTypeIsAIndex(self.0))
    }

    pub fn pointer(context: Context) -> Self {
        Self(mlir!(mlirLLVMPointerTypeGet(context.0, 0)))
    }

    /// The type that StableHLO gives to elements of this kind.
    pub fn of_element(context: Context, element: ElementType) -> Self {
        use ElementType::*;
        let raw = context.0;
        Self(match element {
            F4E2M1FN => mlir!(mlirFloat4E2M1FNTypeGet(raw)),
            F6E2M3FN => mlir!(mlirFloat6E2M3FNTypeGet(raw)),
            F6E3M2FN => mlir!(mlirFloat6E3M2FNTypeGet(raw)),
            F8E3M4 => mlir!(mlirFloat8E3M4TypeGet(raw)),
            F8E4M3 => mlir!(mlirFloat8E4M3TypeGet(raw)),
            F8E4M3FN => mlir!(mlirFloat8E4M3FNTypeGet(raw)),
            F8E4M3FNUZ => mlir!(mlirFloat8E4M3FNUZTypeGet(raw)),
            F8E4M3B11FNUZ => mlir!(mlirFloat8E4M3B11FNUZTypeGet(raw)),
            F8E5M2 => mlir!(mlirFloat8E5M2TypeGet(raw)),
            F8E5M2FNUZ => mlir!(mlirFloat8E5M2FNUZTypeGet(raw)),
            F8E8M0FNU => mlir!(mlirFloat8E8M0FNUTypeGet(raw)),
            BF16 => mlir!(mlirBF16TypeGet(raw)),
            F16 => mlir!(mlirF16TypeGet(raw)),
            F32 => mlir!(mlirF32TypeGet(raw)),
            F64 => mlir!(mlirF64TypeGet(raw)),
            C64 | C128 => mlir!(mlirComplexTypeGet(Self::of_element(context, element.real()).0)),
            U2 | U4 | U8 | U16 | U32 | U64 => {
                mlir!(mlirIntegerTypeUnsignedGet(raw, element.bits()))
            }
            Bool | I2 | I4 | I8 | I16 | I32 | I64 => mlir!(mlirIntegerTypeGet(raw, element.bits())),
        })
    }

    pub fn tensor(context: Context, shape: &Shape) -> Self {
        Self::of_element(context, shape.element()).tensor_of(shape.dims(), None)
    }

    /// The type of a buffer that holds an array of this shape.
    pub fn memref(context: Context, shape: &Shape) -> Self {
        let element = Self::of_element(context, shape.element()).0;
        let (rank, dims) = (shape.rank() as _, shape.dims().as_ptr());
        Self(mlir!(mlirMemRefTypeContiguousGet(element, rank, dims, mlir!(mlirAttributeGetNull()))))
    }

    /// A tensor of this element type.
    pub fn tensor_of(self, dims: &[i64], encoding: Option<Attr>) -> Self {
        let encoding = encoding.map_or_else(|| mlir!(mlirAttributeGetNull()), |attr| attr.0);
        Self(mlir!(mlirRankedTensorTypeGet(dims.len() as _, dims.as_ptr(), self.0, encoding)))
    }

    /// A vector of this element type.
    pub fn vector_of(self, lanes: usize) -> Self {
        Self(mlir!(mlirVectorTypeGet(1, &(lanes as i64), self.0)))
    }

    pub fn tuple(context: Context, members: &[Type]) -> Self {
        Self(mlir!(mlirTupleTypeGet(context.0, members.len() as _, members.as_ptr().cast())))
    }

    pub fn function(context: Context, inputs: &[Type], results: &[Type]) -> Self {
        let (takes, gives) = (inputs.as_ptr().cast(), results.as_ptr().cast());
        Self(mlir!(mlirFunctionTypeGet(
            context.0,
            inputs.len() as _,
            takes,
            results.len() as _,
            gives
        )))
    }

    pub fn context(self) -> Context {
        Context(mlir!(mlirTypeGetContext(self.0)))
    }

    pub fn is_tensor(self) -> bool {
        mlir!(mlirTypeIsARankedTensor(self.0))
    }

    pub fn is_memref(self) -> bool {
        mlir!(mlirTypeIsAMemRef(self.0))
    }

    /// The dimensions of a ranked tensor, memref or vector; some may be [`Type::DYNAMIC`].
    pub fn dims(self) -> Option<Vec<i64>> {
        let is_ranked = mlir!(mlirTypeIsAShaped(self.0)) && mlir!(mlirShapedTypeHasRank(self.0));
        is_ranked.then(|| {
            let rank = mlir!(mlirShapedTypeGetRank(self.0));
            (0..rank).map(|axis| mlir!(mlirShapedTypeGetDimSize(self.0, axis as _))).collect()
        })
    }

    pub fn encoding(self) -> Option<Attr> {
        let raw = self.is_tensor().then(|| mlir!(mlirRankedTensorTypeGetEncoding(self.0)))?;
        Attr::non_null(raw)
    }

    /// The type of the elements of a shaped type; any other type is its own.
    pub fn scalar(self) -> Type {
        match mlir!(mlirTypeIsAShaped(self.0)) {
            true => Self(mlir!(mlirShapedTypeGetElementType(self.0))),
            false => self,
        }
    }

    /// [`Type::scalar`] as one of StableHLO's unquantized element types.
    pub fn element(self) -> Option<ElementType> {
        let (scalar, context) = (self.scalar(), self.context());
        // From the back, where the common types are.
        ElementType::iter().rev().find(|&element| Self::of_element(context, element) == scalar)
    }

    /// The shape of a static, unquantized tensor or memref.
    pub fn shape(self) -> Option<Shape> {
        let dims = self.dims().filter(|dims| !dims.contains(&Self::DYNAMIC))?;
        Some(Shape::new(self.element()?, dims))
    }

    pub fn tuple_members(self) -> Option<Vec<Type>> {
        mlir!(mlirTypeIsATuple(self.0)).then(|| {
            let count = mlir!(mlirTupleTypeGetNumTypes(self.0));
            (0..count).map(|position| Self(mlir!(mlirTupleTypeGetType(self.0, position)))).collect()
        })
    }

    /// The inputs and the results of a function type.
    pub fn signature(self) -> Option<(Vec<Type>, Vec<Type>)> {
        mlir!(mlirTypeIsAFunction(self.0)).then(|| {
            let inputs = (0..mlir!(mlirFunctionTypeGetNumInputs(self.0)))
                .map(|position| Self(mlir!(mlirFunctionTypeGetInput(self.0, position))));
            let results = (0..mlir!(mlirFunctionTypeGetNumResults(self.0)))
                .map(|position| Self(mlir!(mlirFunctionTypeGetResult(self.0, position))));
            (inputs.collect(), results.collect())
        })
    }
}
