//! MLIR's built-in attributes. A reader gives `None` for an attribute of another kind.

use mlir_sys::{MlirAttribute, MlirNamedAttribute};

use super::{Context, Nullable, Type, bytes, handle, mlir, string_ref};

handle! {
    /// A constant that is attached to an op, interned in its context.
    Attr(MlirAttribute), printed by mlirAttributePrint
}

impl Attr {
    pub fn parse(context: Context, text: &str) -> Option<Self> {
        // MLIR's lexer relies on a terminating NUL.
        let terminated = format!("{text}\0");
        let text = string_ref(&terminated[..text.len()]);
        Self::non_null(mlir!(mlirAttributeParseGet(context.0, text)))
    }

    pub fn unit(context: Context) -> Self {
        Self(mlir!(mlirUnitAttrGet(context.0)))
    }

    pub fn bool(context: Context, value: bool) -> Self {
        Self(mlir!(mlirBoolAttrGet(context.0, value.into())))
    }

    pub fn integer(ty: Type, value: i64) -> Self {
        assert!(mlir!(mlirTypeIsAInteger(ty.0)) || mlir!(mlirTypeIsAIndex(ty.0)));
        Self(mlir!(mlirIntegerAttrGet(ty.0, value)))
    }

    pub fn i32(context: Context, value: i32) -> Self {
        Self::integer(Type::integer(context, 32), value.into())
    }

    pub fn i64(context: Context, value: i64) -> Self {
        Self::integer(Type::integer(context, 64), value)
    }

    /// `value`, rounded to the float type `ty`.
    pub fn float(ty: Type, value: f64) -> Self {
        assert!(mlir!(mlirTypeIsAFloat(ty.0)));
        Self(mlir!(mlirFloatAttrDoubleGet(ty.context().0, ty.0, value)))
    }

    pub fn string(context: Context, value: impl AsRef<[u8]>) -> Self {
        Self(mlir!(mlirStringAttrGet(context.0, string_ref(&value))))
    }

    pub fn symbol(context: Context, name: &str) -> Self {
        Self(mlir!(mlirFlatSymbolRefAttrGet(context.0, string_ref(name))))
    }

    pub fn of_type(ty: Type) -> Self {
        Self(mlir!(mlirTypeAttrGet(ty.0)))
    }

    pub fn i32s(context: Context, values: &[i32]) -> Self {
        Self(mlir!(mlirDenseI32ArrayGet(context.0, values.len() as _, values.as_ptr())))
    }

    pub fn i64s(context: Context, values: &[i64]) -> Self {
        Self(mlir!(mlirDenseI64ArrayGet(context.0, values.len() as _, values.as_ptr())))
    }

    pub fn bools(context: Context, values: &[bool]) -> Self {
        let values: Vec<i32> = values.iter().map(|&value| value.into()).collect();
        Self(mlir!(mlirDenseBoolArrayGet(context.0, values.len() as _, values.as_ptr())))
    }

    pub fn array(context: Context, items: &[Attr]) -> Self {
        Self(mlir!(mlirArrayAttrGet(context.0, items.len() as _, items.as_ptr().cast())))
    }

    /// A constant of the vector type `ty`, from a number for each lane or one for all.
    pub fn elements(ty: Type, items: &[Attr]) -> Self {
        Self(mlir!(mlirDenseElementsAttrGet(ty.0, items.len() as _, items.as_ptr().cast())))
    }

    pub fn dictionary(context: Context, entries: &[(impl AsRef<str>, Attr)]) -> Self {
        let named: Vec<_> =
            entries.iter().map(|(name, value)| value.named(name.as_ref())).collect();
        Self(mlir!(mlirDictionaryAttrGet(context.0, named.len() as _, named.as_ptr())))
    }

    pub(super) fn named(self, name: &str) -> MlirNamedAttribute {
        let name = mlir!(mlirIdentifierGet(self.context().0, string_ref(name)));
        MlirNamedAttribute { name, attribute: self.0 }
    }

    pub(super) fn entry(named: MlirNamedAttribute) -> (String, Attr) {
        let name = String::from_utf8_lossy(bytes(mlir!(mlirIdentifierStr(named.name))));
        (name.into_owned(), Self(named.attribute))
    }

    pub fn context(self) -> Context {
        Context(mlir!(mlirAttributeGetContext(self.0)))
    }

    /// The type of a number or a tensor, and `none` for an attribute that has no type.
    pub fn ty(self) -> Type {
        Type(mlir!(mlirAttributeGetType(self.0)))
    }

    pub fn as_bool(self) -> Option<bool> {
        mlir!(mlirAttributeIsABool(self.0)).then(|| mlir!(mlirBoolAttrGetValue(self.0)))
    }

    pub fn as_i64(self) -> Option<i64> {
        if !mlir!(mlirAttributeIsAInteger(self.0)) {
            return None;
        }
        let ty = self.ty().0;
        let is_integer = mlir!(mlirTypeIsAInteger(ty));
        if is_integer && mlir!(mlirIntegerTypeGetWidth(ty)) > 64 {
            None
        } else if is_integer && mlir!(mlirIntegerTypeIsUnsigned(ty)) {
            Some(mlir!(mlirIntegerAttrGetValueUInt(self.0)) as i64)
        } else if is_integer && mlir!(mlirIntegerTypeIsSigned(ty)) {
            Some(mlir!(mlirIntegerAttrGetValueSInt(self.0)))
        } else {
            Some(mlir!(mlirIntegerAttrGetValueInt(self.0)))
        }
    }

    pub fn as_f64(self) -> Option<f64> {
        mlir!(mlirAttributeIsAFloat(self.0)).then(|| mlir!(mlirFloatAttrGetValueDouble(self.0)))
    }

    /// The bytes of a string, which may be empty or not UTF-8, as in a `backend_config`.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        mlir!(mlirAttributeIsAString(self.0)).then(|| bytes(mlir!(mlirStringAttrGetValue(self.0))))
    }

    pub fn as_str(&self) -> Option<&str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    pub fn as_symbol(&self) -> Option<&str> {
        let is_symbol = mlir!(mlirAttributeIsAFlatSymbolRef(self.0));
        let name = is_symbol.then(|| mlir!(mlirFlatSymbolRefAttrGetValue(self.0)))?;
        str::from_utf8(bytes(name)).ok()
    }

    pub fn as_type(self) -> Option<Type> {
        mlir!(mlirAttributeIsAType(self.0)).then(|| Type(mlir!(mlirTypeAttrGetValue(self.0))))
    }

    /// The entries of an `array<i64: …>` or an `array<i32: …>`.
    pub fn as_i64s(self) -> Option<Vec<i64>> {
        let positions = || 0..mlir!(mlirDenseArrayGetNumElements(self.0));
        if mlir!(mlirAttributeIsADenseI64Array(self.0)) {
            Some(positions().map(|at| mlir!(mlirDenseI64ArrayGetElement(self.0, at))).collect())
        } else if mlir!(mlirAttributeIsADenseI32Array(self.0)) {
            Some(
                positions()
                    .map(|at| mlir!(mlirDenseI32ArrayGetElement(self.0, at)).into())
                    .collect(),
            )
        } else {
            None
        }
    }

    pub fn as_bools(self) -> Option<Vec<bool>> {
        mlir!(mlirAttributeIsADenseBoolArray(self.0)).then(|| {
            let count = mlir!(mlirDenseArrayGetNumElements(self.0));
            (0..count).map(|at| mlir!(mlirDenseBoolArrayGetElement(self.0, at))).collect()
        })
    }

    pub fn as_array(self) -> Option<Vec<Attr>> {
        mlir!(mlirAttributeIsAArray(self.0)).then(|| {
            let count = mlir!(mlirArrayAttrGetNumElements(self.0));
            (0..count).map(|at| Self(mlir!(mlirArrayAttrGetElement(self.0, at)))).collect()
        })
    }

    /// The entries of a dictionary, sorted by name.
    pub fn as_dictionary(self) -> Option<Vec<(String, Attr)>> {
        mlir!(mlirAttributeIsADictionary(self.0)).then(|| {
            let count = mlir!(mlirDictionaryAttrGetNumElements(self.0));
            (0..count)
                .map(|at| Self::entry(mlir!(mlirDictionaryAttrGetElement(self.0, at))))
                .collect()
        })
    }

    /// An entry of a dictionary.
    pub fn get(self, name: &str) -> Option<Attr> {
        let is_dictionary = mlir!(mlirAttributeIsADictionary(self.0));
        let lookup = || mlir!(mlirDictionaryAttrGetElementByName(self.0, string_ref(name)));
        Self::non_null(is_dictionary.then(lookup)?)
    }
}
