#include "primitives/kernels/cpu_blocking.hpp"

#include <algorithm>

#include "primitives/kernels/cpu_pairs.hpp"

namespace topofuse {

strided depth_view(const contraction& whole) {
  return whole.left.view.permuted(whole.left_indexing().indices[2]).coalesced();
}

int64_t line_length(const contraction& whole) {
  const strided lines = whole.left.view.permuted(whole.left_indexing().indices[1]).coalesced();
  return lines.rank() == 0 ? 1 : lines.sizes.back();
}

integers depth_runs(const contraction& whole, int64_t longest) {
  integers sizes = depth_view(whole).sizes;
  if (sizes.empty()) return {1};
  const int64_t run = sizes.back();
  const auto divides = [run](int64_t parts) { return parts == 1 || run % (4 * parts) == 0; };
  const int64_t fewest = ceil_div(run, longest);
  int64_t parts = fewest;
  while (parts <= 4 * fewest && !divides(parts)) ++parts;
  if (parts > 4 * fewest) parts = fewest;
  while (!divides(parts)) --parts;
  sizes.back() = parts;
  return joined(sizes, {run / parts});
}

blocking::blocking(const device_info& device, const contraction& whole, const cpu_tile& tile, bool stages)
    : stages_left(stages), panels(ceil_div(whole.columns(), tile.width())) {
  const int64_t budget = panel_budget(device);
  // Rows are staged once for each item, so short chunks that let it take more panels pay.
  const int64_t longest = tile.step.in_pairs ? most_paired_depth : 1280;
  const int64_t most_steps =
      stages_left ? std::clamp<int64_t>(budget / (panels * tile.step_bytes()), 256, longest) : longest;
  depth_sizes = depth_runs(whole, most_steps * tile.step.group);
  run_steps = ceil_div(depth_sizes.back(), tile.step.group);
  taps = whole.depth() / depth_sizes.back();
  chunk_taps = ceil_div(taps, ceil_div(taps, std::max<int64_t>(most_steps / run_steps, 1)));
  while (tile.step.in_pairs && taps % chunk_taps != 0) --chunk_taps;

  const int64_t tiles = ceil_div(whole.rows(), tile.rows);
  const int64_t cores = ceil_div(device.compute_units, whole.batches());
  const int64_t items = ceil_div(int64_t{tile.step.in_pairs ? 8 : 16} * device.compute_units, whole.batches());
  int64_t blocks = ceil_div(panels, std::max<int64_t>(budget / (chunk_steps() * tile.step_bytes()), 1));
  const bool splits_rows = splits_by_rows(whole, whole.rows());
  if (!splits_rows) blocks = std::max(blocks, std::min(panels, stages_left ? 2 * cores : items));
  panels_per_item = ceil_div(panels, blocks);
  const auto falls_unevenly = [&] { return panels % (panels_per_item * cores) != 0 && panel_blocks() < 2 * items; };
  while (!splits_rows && !stages_left && panels_per_item > 1 && falls_unevenly()) --panels_per_item;
  int64_t row_blocks = std::min(tiles, ceil_div(items * (panel_blocks() == 1 ? 2 : 1), panel_blocks()));
  // Each block of rows reads the panels anew, and only one of many tiles has the time to prefetch them.
  const int64_t fewest_items = (tile.step.in_pairs && panel_blocks() % cores == 0 ? 1 : 4) * cores;
  if (!splits_rows) row_blocks = std::min(row_blocks, std::max(ceil_div(fewest_items, panel_blocks()), tiles / 12));
  // An item must outweigh its start, and the store of its last tile.
  constexpr int64_t least_vector_steps = 40'000;
  const int64_t vector_steps = whole.rows() * panels_per_item * tile.vectors * taps * run_steps;
  if (splits_rows) row_blocks = std::min(row_blocks, std::max(4 * cores, vector_steps / least_vector_steps));
  // A paired tile has few issue slots to spare, so several share the prefetching of the next chunk.
  if (splits_rows && tile.step.in_pairs) row_blocks = std::min(row_blocks, ceil_div(tiles, 5));
  if (chunks() > 1)
    row_blocks = std::max(row_blocks, ceil_div(tiles * panels_per_item * tile.rows * tile.width() * 4, budget));
  row_groups = splits_rows ? std::min(cores, tiles) : 1;
  // A convolution's groups lie side by side in each pixel, so all of them take their turn while its rows are in
  // cache.
  const strided& output = whole.target.output.view;
  interleaves_batches = splits_rows && whole.batches() > 1 &&
                        std::abs(output.strides[0]) < whole.batches() * whole.columns() && output.strides.back() == 1;
  if (interleaves_batches)
    row_groups = std::min(tiles, round_up(ceil_div(output.count() * 4, budget), device.compute_units));
  tiles_per_group = ceil_div(tiles, row_groups);
  tiles_per_item = ceil_div(tiles_per_group, ceil_div(row_blocks, row_groups));
}

}  // namespace topofuse
