#pragma once

#include "primitives/kernels/cpu_tile.hpp"

// What cpu/product.cl needs to multiply in pairs. cpu/paired_tile.cl explains the method.
namespace topofuse {

/// The longest chunk of a sum. The rounding error grows with its root.
inline constexpr int64_t most_paired_depth = 1024;

/// Why a product that would otherwise take `step` cannot be paired, or nothing.
std::string pairing_refusal(const kernel_job& job, const contraction& outline, const multiply_step& step);

/// Adds the set-up step that finds the weights' scale at each depth, as [batch, depth].
placed_tensor depth_scales(step_list& steps, const contraction& whole);
/// Adds the set-up step that balances and packs the weights.
placed_tensor paired_panels(step_list& steps, const contraction& whole, const cpu_tile& tile,
                            const placed_tensor& scales, int64_t chunk_depth);

/// The values that one chunk of a tile's rows takes, once it is balanced.
int64_t balanced_length(const cpu_tile& tile, int64_t chunk_depth);
/// Lets a kernel balance rows into an address space.
void include_balancing(kernel_builder& kernel, const std::string& space);
/// Defines PAIRED_TILE, and LAST_PAIRED_TILE for the last panel, for rows in an address space.
void define_paired_tiles(kernel_builder& kernel, const cpu_tile& tile, int64_t columns, const std::string& space);

}  // namespace topofuse
