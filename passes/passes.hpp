#pragma once

#include "graph/graph.hpp"

// The passes that rewrite the graph. Each may leave it out of order and with dead nodes: the pipeline tidies it.
namespace topofuse {

/// Whether a pass may combine the work of different declared primitives.
enum class reach { within_primitives, across_primitives };

void fold_constants(graph& whole, reach limit);
void remove_needless_reorders(graph& whole);
void form_attention(graph& whole);
void form_normalisation(graph& whole);
void form_silu(graph& whole);
void move_views_after_pointwise(graph& whole);
void fold_scales_into_weights(graph& whole);
void pool_before_convolution(graph& whole);
void merge_rescaling(graph& whole);
void keep_tensors_narrow(graph& whole);
void use_integer_products(graph& whole);
/// `type` is f16 or bf16.
void use_16_bit_floats(graph& whole, data_types type);
void fuse_pointwise(graph& whole, reach limit);

}  // namespace topofuse
