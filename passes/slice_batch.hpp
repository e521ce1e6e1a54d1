#pragma once

#include "graph/graph.hpp"
#include "topofuse/device_info.hpp"

// A slice is one of several equal parts, along axis 0, of all that depends on the inputs. A large batch runs faster a
// slice at a time, as its tensors then stay in the cache from layer to layer.
namespace topofuse {

/// The most slices that can each be computed alone. Any divisor of it serves too.
int64_t most_slices(const graph& whole);

/// The number that best trades trips to main memory against each slice's launch, and its reading of the weights.
int64_t best_slices(const graph& whole, const device_info& device);

/// Makes the graph, with its ports, that of one slice.
void keep_one_slice(graph& whole, int64_t slices);

}  // namespace topofuse
