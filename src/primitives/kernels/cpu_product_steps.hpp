#pragma once

#include "primitives/kernels/cpu_tile.hpp"

namespace topofuse {

/// Adds cpu/product.cl with this tile, after the steps that prepare its operands.
void add_tiled_product(step_list& steps, const contraction& given, const cpu_tile& tile);

}  // namespace topofuse
