//! Stands in for the dialects' attributes and types, whose own methods take precedence.
#![allow(unused_variables)]
use crate::ir::{Attr, Context, Type};
use crate::types::ElementType;
pub struct Q<A> {
    pub storage: ElementType,
    pub expressed: ElementType,
    pub min: i64,
    pub max: i64,
    pub scales: Vec<f64>,
    pub zero_points: Vec<i64>,
    pub axis: Option<A>,
}
pub type Quantized = Q<usize>;
pub struct InterimDense {
    pub bytes: Vec<u8>,
}
pub trait InterimAttr: Sized {
    fn dense(ty: Type, bytes: &[u8]) -> Attr {
        unimplemented!()
    }
    fn dense_i64s(ty: Type, values: &[i64]) -> Attr {
        unimplemented!()
    }
    fn record(context: Context, kind: &str, fields: &[(&str, Attr)]) -> Attr {
        unimplemented!()
    }
    fn case(context: Context, kind: &str, case: &str) -> Attr {
        unimplemented!()
    }
    fn as_dense(self) -> Option<InterimDense> {
        None
    }
    fn as_dense_i64s(self) -> Option<Vec<i64>> {
        None
    }
    fn fields(self) -> Option<Vec<(String, Attr)>> {
        None
    }
    fn as_case(self) -> Option<String> {
        None
    }
}
impl InterimAttr for Attr {}
pub trait InterimType: Sized {
    fn token(context: Context) -> Type {
        unimplemented!()
    }
    fn future(context: Context, members: &[Type]) -> Type {
        unimplemented!()
    }
    fn with_bounds(self, bounds: &[i64]) -> Type {
        unimplemented!()
    }
    fn is_token(self) -> bool {
        false
    }
    fn future_members(self) -> Option<Vec<Type>> {
        None
    }
    fn bounds(self) -> Option<Vec<i64>> {
        None
    }
    fn quantization(self) -> Option<Q<i64>> {
        None
    }
}
impl InterimType for Type {}
