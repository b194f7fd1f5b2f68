//! Custom calls and their options.

use super::attributes::dictionary;
use super::{Builder, Schedule, Value, Values};
use crate::artifact::{ApiVersion, Attribute};
use crate::ir::Attr;
use crate::ir::ops::{self, OpKind, OutputAlias};
use crate::types::{HostArray, ValueType, invalid};

/// The target and the options of a custom call, for [`Builder::custom_call`].
#[derive(Clone, Debug, Default)]
pub struct Call {
    target: String,
    has_side_effect: bool,
    api_version: Option<ApiVersion>,
    opaque: Option<Vec<u8>>,
    attributes: Vec<(String, Attribute)>,
    layouts: Option<[Vec<Vec<usize>>; 2]>,
    aliases: Vec<OutputAlias>,
    literal: Option<HostArray>,
    schedule: Schedule,
}

impl Call {
    /// A call of the handler that is registered under this name when the program runs.
    pub fn new(target: &str) -> Self {
        Self { target: target.into(), ..Self::default() }
    }

    /// The call is never removed or merged, and keeps its order among such calls.
    pub fn with_side_effect(self) -> Self {
        Self { has_side_effect: true, ..self }
    }

    /// The convention of a handler written in C. Without this it is the typed one if the call has
    /// attributes, and otherwise the original one.
    pub fn with_api_version(self, version: ApiVersion) -> Self {
        Self { api_version: Some(version), ..self }
    }

    /// Bytes for the handler. A call has either these or attributes.
    pub fn with_opaque(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { opaque: Some(bytes.into()), ..self }
    }

    /// Sets an attribute for the handler.
    pub fn with_attribute(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.attributes.push((name.into(), value.into()));
        self
    }

    /// The order in memory of the axes of each operand and each result, fastest first. A token
    /// has no axes, and a tuple that is the result counts as its members.
    pub fn with_layouts(self, operands: &[&[usize]], results: &[&[usize]]) -> Self {
        let owned = |layouts: &[&[usize]]| layouts.iter().map(|&axes| axes.into()).collect();
        Self { layouts: Some([owned(operands), owned(results)]), ..self }
    }

    /// Gives the handler one pointer for a part of the result and a part of an operand. A path is
    /// the positions in nested tuples, and empty for the whole.
    pub fn with_alias(
        mut self,
        result_path: &[usize],
        operand: usize,
        operand_path: &[usize],
    ) -> Self {
        self.aliases.push(OutputAlias {
            output_path: result_path.into(),
            operand,
            operand_path: operand_path.into(),
        });
        self
    }

    /// A constant array for the handler.
    pub fn with_literal(self, literal: HostArray) -> Self {
        Self { literal: Some(literal), ..self }
    }

    /// When the call should run.
    pub fn with_schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }
}

impl Builder {
    /// Calls a handler. Several results, or none, are a tuple.
    #[track_caller]
    pub fn custom_call<'b>(
        &'b self,
        call: &Call,
        operands: impl Values<'b>,
        result: impl Into<ValueType>,
    ) -> Value<'b> {
        let has_attributes = !call.attributes.is_empty();
        let usual = if has_attributes { ApiVersion::TypedFfi } else { ApiVersion::Original };
        let api_version = call.api_version.unwrap_or(usual);
        let backend_config = match (api_version == ApiVersion::TypedFfi, &call.opaque) {
            (true, None) => Some(dictionary(self, &call.attributes.iter().cloned().collect())),
            (false, opaque) if !has_attributes => {
                opaque.as_ref().map(|bytes| Attr::string(self.program.context(), bytes))
            }
            _ => {
                return self.fail(invalid!(
                    "`{}`: the typed convention takes attributes alone, and the others opaque bytes alone",
                    call.target
                ));
            }
        };
        let kind = ops::CustomCall {
            target: call.target.clone(),
            has_side_effect: call.has_side_effect,
            api_version: ops::ApiVersion::from_repr(api_version as usize).unwrap_or_default(),
            backend_config,
            called_computations: Vec::new(),
            operand_layouts: call.layouts.clone().map(|[operands, _]| operands),
            result_layouts: call.layouts.clone().map(|[_, results]| results),
            aliases: call.aliases.clone(),
            literal: call.literal.as_ref().map(|literal| self.dense(literal)),
            schedule: call.schedule,
        };
        self.one(
            OpKind::CustomCall(Box::new(kind)),
            &operands.into_list(),
            &[self.ty(&result.into())],
        )
    }
}
