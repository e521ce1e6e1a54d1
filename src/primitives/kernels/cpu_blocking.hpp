#pragma once

#include "primitives/kernels/cpu_tile.hpp"

namespace topofuse {

/// The left operand's positions along the depth, with the fewest axes.
strided depth_view(const contraction& whole);
/// How many rows at a time are evenly spaced, as the pixels in a line of an image are.
int64_t line_length(const contraction& whole);
/// The depth's sizes as [taps..., run], where the run is evenly spaced. It is at most `longest` or, if it does not
/// divide so, as little over as can be.
integers depth_runs(const contraction& whole, int64_t longest);

/// The bytes of panels that stay in a core's cache for all an item's rows, beside those that are being prefetched.
inline int64_t panel_budget(const device_info& device) { return device.core_cache_bytes / 4; }
/// Cores that keep their rows from layer to layer exchange no activations, but each reads all the weights.
inline bool splits_by_rows(const contraction& whole, int64_t rows) {
  return whole.depth() * whole.columns() <= rows * (whole.depth() + whole.columns());
}

/// How cpu/product.cl cuts a product into work-items, and its sum into chunks.
struct blocking {
  bool stages_left;
  integers depth_sizes;
  int64_t run_steps;
  int64_t taps;
  int64_t chunk_taps;
  int64_t panels;
  int64_t panels_per_item;
  int64_t row_groups;  ///< each goes through all the panels before the next starts
  int64_t tiles_per_group;
  bool interleaves_batches;
  int64_t tiles_per_item;

  blocking(const device_info& device, const contraction& whole, const cpu_tile& tile, bool stages);

  int64_t chunk_steps() const { return chunk_taps * run_steps; }
  int64_t chunks() const { return ceil_div(taps, chunk_taps); }
  int64_t panel_blocks() const { return ceil_div(panels, panels_per_item); }
};

}  // namespace topofuse
