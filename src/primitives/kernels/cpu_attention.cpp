#include "primitives/kernels/cpu_attention.hpp"

#include <algorithm>
#include <bit>

#include "codegen/value_code.hpp"
#include "core/errors.hpp"
#include "primitives/kernels/cpu_tile.hpp"

namespace topofuse {
namespace {

void add_attention(step_list& steps, const attention& heads, const kernel_job& job, const cpu_tile& tile) {
  const integers& sizes = job.target.output.view.sizes;
  const integers batch = batch_part(sizes);
  const auto batch_axes = static_cast<int>(batch.size());
  const auto batched = [&](const placed_tensor& tensor) { return tensor.viewed(in_batch(tensor.view, batch)); };
  const placed_tensor query = batched(job.inputs[0]);
  const int64_t rows = sizes[batch_axes];
  const int64_t depth = query.view.sizes.back();
  const int64_t keys = batched(job.inputs[1]).view.sizes[batch_axes];
  const strided scores = strided::row_major(joined(batch, {rows, keys}));
  const contraction scoring{query, batched(job.inputs[1].viewed(transposed(job.inputs[1].view))), job.target,
                            batch_axes, 1};
  const contraction mixing{query.viewed(scores), batched(job.inputs[2]), job.target, batch_axes, 1};
  const placed_tensor packed_keys = packed_panels(steps, scoring, tile, depth);
  const placed_tensor packed_values = packed_panels(steps, mixing, tile, keys);

  const int64_t tiles = ceil_div(rows, tile.rows);
  const int64_t tiles_per_item = ceil_div(tiles, ceil_div(int64_t{12} * job.device.compute_units, product(batch)));
  const indexing axes = mixing.target_indexing();
  kernel_builder kernel(steps, "cpu/attention", tile.lanes);
  tile.define(kernel);
  kernel.constant("SCALE", literal_code(heads.scale.value(), data_types::f32));
  kernel.constant("DROPS_NAN", heads.drops_nan);
  kernel.constant("DEPTH", depth);
  // A power of two, so that other lengths share the kernel, and then room for a last panel.
  kernel.constant("MOST_KEYS", static_cast<int64_t>(std::bit_ceil<std::uint64_t>(std::max<int64_t>(keys, 1024))) +
                                   round_up(tile.width(), 16));
  kernel.size("KEYS", keys);
  kernel.size("COLUMNS", sizes.back());
  kernel.argument("ROWS", rows);
  kernel.argument("ROWS_PER_ITEM", tiles_per_item * tile.rows);
  kernel.argument("ROW_BLOCKS", ceil_div(tiles, tiles_per_item));
  kernel.reads("query", query, axes);
  if (job.inputs.size() > 3) {
    kernel.reads("mask", job.inputs[3].viewed(job.inputs[3].view.broadcast_to(scores.sizes)), axes);
  } else {
    kernel.constant("load_mask(batch, row, key)", "-0.0f");
  }
  kernel.binds("packed_keys", packed_keys);
  kernel.binds("packed_values", packed_values);
  kernel.stores(job.target, axes);
  kernel.launch(product(batch) * ceil_div(tiles, tiles_per_item), 1, tile.name());
}

}  // namespace

candidate cpu_attention(const attention& heads, const kernel_job& job) {
  // With these, the private arrays stay under 1.5 MB.
  constexpr int64_t most_keys = 32768;
  constexpr int64_t most_depth = 4096;
  const strided& key = job.inputs[1].view;
  const int64_t keys = key.sizes[key.rank() - 2];
  if (!is_computed_as_f32(job.inputs[0].type)) return candidate::refused("tiled", "it takes only f32, f16 and bf16");
  if (key.count() == 0 || keys > most_keys || key.sizes.back() > most_depth) {
    return candidate::refused("tiled", fmt::format("it takes 1 to {} keys of 1 to {} values", most_keys, most_depth));
  }
  const integers& sizes = job.target.output.view.sizes;
  const int64_t rows = sizes[sizes.size() - 2];
  const cpu_tile tile = cpu_tile::ranked(job.device, cpu_tile::rows_to_rank(job, rows),
                                         std::max<int64_t>(sizes.back(), job.device.vector_width))
                            .front();
  return {.algorithm = "tiled", .family = kernel_family::cpu, .emit = [&, tile](step_list& steps) {
            add_attention(steps, heads, job, tile);
          }};
}

}  // namespace topofuse
