//! The attributes and types of StableHLO and CHLO, and quantized types.

use super::glue::glue;
use super::handle::{Nullable, mlir, string_ref};
use super::{Attr, Context, Type};
use crate::types::ElementType;

impl Attr {
    /// An attribute such as `#stablehlo.gather<…>`, with the field names of its generic syntax.
    /// Lists are `array<i64>` and integers `i64`; either may be left out when empty or zero.
    pub fn record(context: Context, name: &str, fields: &[(&str, Attr)]) -> Self {
        Self::around(name, Self::dictionary(context, fields))
    }

    /// An attribute such as `#stablehlo<precision HIGH>`.
    pub fn case(context: Context, name: &str, case: &str) -> Self {
        Self::around(name, Self::string(context, case))
    }

    /// [`Attr::record`], unless a field is missing, unknown or of the wrong kind.
    pub fn try_record(context: Context, name: &str, fields: &[(&str, Attr)]) -> Option<Self> {
        Self::try_around(name, Self::dictionary(context, fields))
    }

    fn around(name: &str, contents: Attr) -> Self {
        Self::try_around(name, contents)
            .unwrap_or_else(|| panic!("{contents} does not make a `{name}`"))
    }

    /// `name` is StableHLO's unless it starts with `chlo.`.
    fn try_around(name: &str, contents: Attr) -> Option<Self> {
        let raw = match name.split_once('.').unwrap_or(("stablehlo", name)) {
            ("chlo", name) => glue!(hloomChloAttribute(string_ref(name), contents.0)),
            (_, name) => glue!(hloomStablehloAttribute(string_ref(name), contents.0)),
        };
        Self::non_null(raw)
    }

    fn contents(self) -> Option<Attr> {
        Self::non_null(glue!(hloomAttributeContents(self.0)))
    }

    /// The fields of a record as a dictionary, in which every list and number is present.
    pub fn fields(self) -> Option<Attr> {
        self.contents().filter(|contents| mlir!(mlirAttributeIsADictionary(contents.0)))
    }

    pub fn as_case(self) -> Option<String> {
        self.contents()?.as_str().map(String::from)
    }
}

/// A uniform quantized type, whose integer `q` stands for `(q - zero_point) * scale`.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantization {
    pub storage: ElementType,
    pub expressed: ElementType,
    pub min: i64,
    pub max: i64,
    /// One, or one for each position along `axis`.
    pub scales: Vec<f64>,
    pub zero_points: Vec<i64>,
    pub axis: Option<usize>,
}

impl Type {
    pub fn token(context: Context) -> Self {
        Self(glue!(hloomTokenType(context.0)))
    }

    pub fn is_token(self) -> bool {
        self == Self::token(self.context())
    }

    pub fn future(context: Context, members: &[Type]) -> Self {
        Self(glue!(hloomFutureType(Self::tuple(context, members).0)))
    }

    pub fn future_members(self) -> Option<Vec<Type>> {
        Self::non_null(glue!(hloomFutureMembers(self.0)))?.tuple_members()
    }

    /// The upper bounds of a tensor's dimensions, with [`Type::DYNAMIC`] where there is none.
    pub fn bounds(self) -> Option<Vec<i64>> {
        self.encoding()?.fields()?.get("bounds")?.as_i64s()
    }

    /// This tensor type with other bounds.
    pub fn with_bounds(self, bounds: &[i64]) -> Self {
        let context = self.context();
        let encoding = bounds.iter().any(|&bound| bound != Self::DYNAMIC).then(|| {
            Attr::record(context, "type_extensions", &[("bounds", Attr::i64s(context, bounds))])
        });
        self.scalar().tensor_of(&self.dims().expect("only a ranked type has bounds"), encoding)
    }

    /// The quantization of the elements, if it is uniform and between StableHLO's types.
    pub fn quantization(self) -> Option<Quantization> {
        let raw = self.scalar().0;
        let (scales, zero_points, axis) = if mlir!(mlirTypeIsAUniformQuantizedType(raw)) {
            let scale = mlir!(mlirUniformQuantizedTypeGetScale(raw));
            (vec![scale], vec![mlir!(mlirUniformQuantizedTypeGetZeroPoint(raw))], None)
        } else if mlir!(mlirTypeIsAUniformQuantizedPerAxisType(raw)) {
            let positions = || 0..mlir!(mlirUniformQuantizedPerAxisTypeGetNumDims(raw));
            let scale = |at| mlir!(mlirUniformQuantizedPerAxisTypeGetScale(raw, at));
            let zero_point = |at| mlir!(mlirUniformQuantizedPerAxisTypeGetZeroPoint(raw, at));
            let axis = mlir!(mlirUniformQuantizedPerAxisTypeGetQuantizedDimension(raw));
            (positions().map(scale).collect(), positions().map(zero_point).collect(), Some(axis))
        } else {
            return None;
        };
        let bits = mlir!(mlirQuantizedTypeGetStorageTypeIntegralWidth(raw));
        let sign = if mlir!(mlirQuantizedTypeIsSigned(raw)) { "i" } else { "ui" };
        Some(Quantization {
            storage: format!("{sign}{bits}").parse().ok()?,
            expressed: Self(mlir!(mlirQuantizedTypeGetExpressedType(raw))).element()?,
            min: mlir!(mlirQuantizedTypeGetStorageTypeMin(raw)),
            max: mlir!(mlirQuantizedTypeGetStorageTypeMax(raw)),
            scales,
            zero_points,
            axis: axis.map(|axis| axis as usize),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::OwnedModule;

    #[test]
    fn records_and_cases_are_what_their_text_parses_to() {
        let program = OwnedModule::empty();
        let context = program.context();
        let parse = |text| Attr::parse(context, text).unwrap();

        let gather = Attr::record(context, "gather", &[("offset_dims", Attr::i64s(context, &[1]))]);
        assert_eq!(gather, parse("#stablehlo.gather<index_vector_dim = 0, offset_dims = [1]>"));
        assert_eq!(
            gather.fields().unwrap().get("start_index_map").unwrap().as_i64s(),
            Some(vec![])
        );
        assert_eq!(gather.as_case(), None);

        let precision = Attr::case(context, "chlo.precision", "HIGH");
        assert_eq!(precision, parse("#chlo<precision HIGH>"));
        assert_eq!(precision.as_case().unwrap(), "HIGH");
        assert_eq!(precision.fields(), None);
    }

    #[test]
    fn types_give_their_parameters() {
        let program = OwnedModule::empty();
        let parse = |text| Type::parse(program.context(), text).unwrap();

        let bounded = parse("tensor<?x2xf32, #stablehlo.bounds<4, ?>>");
        assert_eq!(bounded.bounds().unwrap(), [4, Type::DYNAMIC]);
        assert_eq!(parse("tensor<?x2xf32>").with_bounds(&[4, Type::DYNAMIC]), bounded);

        let future = Type::future(program.context(), &[bounded]);
        assert_eq!(future.future_members().unwrap(), [bounded]);
        assert!(parse("!stablehlo.token").is_token() && !future.is_token());

        let quantized = parse("tensor<2x!quant.uniform<u8<1:200>:f32:0, {0.5:3, 2.0}>>");
        let expected = Quantization {
            storage: ElementType::U8,
            expressed: ElementType::F32,
            min: 1,
            max: 200,
            scales: vec![0.5, 2.0],
            zero_points: vec![3, 0],
            axis: Some(0),
        };
        assert_eq!(quantized.quantization(), Some(expected));
    }
}
