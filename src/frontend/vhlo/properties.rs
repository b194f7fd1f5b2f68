//! The names of each op's own attributes, which the bytecode lists in alphabetical order, unnamed.

use itertools::Itertools;

use super::reader::{Reader, damaged};
use super::unknown_op;
use crate::types::Result;

/// The name and the number of each attribute in the properties of `op`.
pub fn read(op: &str, mut reader: Reader) -> Result<Vec<(&'static str, usize)>> {
    if op == "builtin.module" && !reader.is_at_end() {
        return Ok(reader.optional_number()?.map(|name| ("sym_name", name)).into_iter().collect());
    }
    let names = match op.split_once('.') {
        Some(("vhlo", name)) => of_vhlo(name).ok_or_else(|| unknown_op(op))?,
        Some(("sdy", "mesh")) => &["mesh sym_name"],
        Some(("sdy", "sharding_constraint" | "reshard")) => &["sharding"],
        Some(("sdy", "manual_computation")) => &["in_shardings manual_axes out_shardings"],
        Some(("sdy", "sharding_group")) => &["group_id"],
        Some(("sdy", "propagation_barrier")) => &["allowed_direction"],
        _ => return Ok(Vec::new()),
    };
    let names = names.iter().flat_map(|names| names.split_whitespace()).sorted();
    let properties =
        names.map(|name| reader.number().map(|number| (name, number))).try_collect()?;
    match reader.is_at_end() {
        true => Ok(properties),
        false => Err(damaged(format_args!("`{op}` has too many attributes"))),
    }
}

pub const GATHER: &str = "offset_dims collapsed_slice_dims start_index_map index_vector_dim";
pub const GATHER_BATCH: &str = "operand_batching_dims start_indices_batching_dims";
pub const SCATTER: &str =
    "update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim";
pub const SCATTER_BATCH: &str = "input_batching_dims scatter_indices_batching_dims";
pub const DOT: &str = "lhs_batching_dimensions lhs_contracting_dimensions \
    rhs_batching_dimensions rhs_contracting_dimensions";
pub const ALGORITHM: &str = "lhs_precision_type rhs_precision_type accumulation_type \
    lhs_component_count rhs_component_count num_primitive_operations allow_imprecise_accumulation";
pub const CONVOLUTION: &str = "input_batch_dimension input_feature_dimension \
    input_spatial_dimensions kernel_input_feature_dimension kernel_output_feature_dimension \
    kernel_spatial_dimensions output_batch_dimension output_feature_dimension \
    output_spatial_dimensions";
const WINDOW: &str = "window_strides lhs_dilation rhs_dilation window_reversal \
    feature_group_count batch_group_count precision_config";
const GROUPS: &str = "replica_groups channel_id";
const TRANSFER: &str = "channel_id channel_type is_host_transfer";
const CUSTOM_CALL: &str = "call_target_name has_side_effect backend_config api_version \
    called_computations operand_layouts result_layouts output_operand_aliases";

/// Groups of names. A first version that is not listed has no attributes.
fn of_vhlo(op: &str) -> Option<&'static [&'static str]> {
    let (name, version) = op.rsplit_once("_v")?;
    Some(match (name, version.parse::<u32>().ok()?) {
        ("all_gather", 1 | 2) => &[GROUPS, "use_global_device_ids all_gather_dim"],
        ("all_reduce", 1 | 2) => &[GROUPS, "use_global_device_ids"],
        ("all_to_all", 1 | 2) => &[GROUPS, "split_dimension concat_dimension split_count"],
        ("batch_norm_grad" | "batch_norm_inference" | "batch_norm_training", 1) => {
            &["epsilon feature_index"]
        }
        ("broadcast", 1) => &["broadcast_sizes"],
        ("broadcast_in_dim", 1) => &["broadcast_dimensions"],
        ("call", 1) => &["callee"],
        ("cholesky", 1) => &["lower"],
        ("collective_broadcast", 1) => &[GROUPS],
        ("collective_broadcast", 2) => &[GROUPS, "has_dynamic_root"],
        ("collective_permute", 1) => &["source_target_pairs channel_id"],
        ("collective_reduce", 1) => &[GROUPS, "use_global_device_ids has_dynamic_root"],
        ("compare", 1) => &["comparison_direction compare_type"],
        ("composite", 1 | 2) => &["name composite_attributes decomposition version"],
        ("concatenate" | "get_dimension_size" | "set_dimension_size", 1) => &["dimension"],
        ("constant", 1) => &["value"],
        ("convolution", 1) => &[CONVOLUTION, WINDOW, "padding"],
        ("cross-replica-sum", 1) => &["replica_groups"],
        ("custom_call", 1) => &[CUSTOM_CALL],
        ("custom_call", 2) => &[CUSTOM_CALL, "result_tilings"],
        ("dot", 1) => &["precision_config"],
        ("dot_general", 1) => &[DOT, "precision_config"],
        ("dot_general", 2) => &[DOT, "precision_config", ALGORITHM],
        ("dot_general", 3) => {
            &[DOT, "precision_config", ALGORITHM, "block_scaling_config sparsity_config"]
        }
        ("dynamic_broadcast_in_dim", 1) => {
            &["broadcast_dimensions known_expanding_dimensions known_nonexpanding_dimensions"]
        }
        ("dynamic_conv", 2) => &[CONVOLUTION, WINDOW],
        ("dynamic_gather", 1) => &[GATHER, "indices_are_sorted"],
        ("dynamic_gather", 2) => &[GATHER, "indices_are_sorted", GATHER_BATCH],
        ("dynamic_slice", 1) => &["slice_sizes"],
        ("einsum" | "unary_einsum", 1) => &["einsum_config"],
        ("exp2" | "log2", 1) => &["result_accuracy"],
        ("fft", 1) => &["fft_type fft_length"],
        ("func", 1) => &["sym_name function_type sym_visibility arg_attrs res_attrs"],
        ("gather", 1) => &[GATHER, "indices_are_sorted slice_sizes"],
        ("gather", 2) => &[GATHER, "indices_are_sorted slice_sizes", GATHER_BATCH],
        ("get_tuple_element", 1) => &["index"],
        ("infeed", 1) => &["infeed_config layout"],
        ("iota" | "dynamic_iota", 1) => &["iota_dimension"],
        ("map" | "reduce" | "reverse", 1) => &["dimensions"],
        ("outfeed", 1) => &["outfeed_config"],
        ("pad", 1) => &["edge_padding_low edge_padding_high interior_padding"],
        ("recv" | "send", 1) => &[TRANSFER],
        ("recv" | "send", 2) => &[TRANSFER, "source_target_pairs"],
        ("reduce_precision", 1) => &["exponent_bits mantissa_bits"],
        ("reduce_scatter", 1) => &[GROUPS, "use_global_device_ids scatter_dimension"],
        ("reduce_window", 1) => {
            &["window_dimensions window_strides padding base_dilations window_dilations"]
        }
        ("rng", 1) => &["rng_distribution"],
        ("rng_bit_generator", 1) => &["rng_algorithm"],
        ("scatter", 1) => &[SCATTER, "indices_are_sorted unique_indices"],
        ("scatter", 2) => &[SCATTER, "indices_are_sorted unique_indices", SCATTER_BATCH],
        ("select_and_scatter", 1) => &["window_dimensions window_strides padding"],
        ("slice", 1) => &["start_indices limit_indices strides"],
        ("sort", 1) => &["dimension is_stable"],
        ("torch_index_select", 1) => &["dim batch_dims"],
        ("transpose", 1) => &["permutation"],
        ("triangular_solve", 1) => &["left_side lower unit_diagonal transpose_a"],
        (
            "cbrt"
            | "cosine"
            | "exponential"
            | "exponential_minus_one"
            | "log"
            | "log_plus_one"
            | "logistic"
            | "rsqrt"
            | "sine"
            | "sqrt"
            | "tan"
            | "tanh",
            2,
        ) => &["result_accuracy"],
        (_, 1) => &[],
        _ => return None,
    })
}
