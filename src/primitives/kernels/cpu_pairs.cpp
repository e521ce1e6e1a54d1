#include "primitives/kernels/cpu_pairs.hpp"

#include <algorithm>
#include <random>

#include "core/cpu_fast_paths.hpp"
#include "core/errors.hpp"

namespace topofuse {
namespace {

constexpr int lanes = 16;

// Zeros that were put there, as in a selection or a mask, promise that some inputs do not touch some outputs.
bool has_many_zeros(const host_tensor& weights) {
  constexpr int samples = 256;
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same plan each time
  std::uniform_int_distribution<int64_t> any(0, weights.view.count() - 1);
  const strided flat = weights.view.coalesced();
  int zeros = 0;
  with_type(weights.type, [&]<class T>(T) {
    for (int i = 0; i < samples; ++i)
      zeros += static_cast<float>(weights.data<T>()[flat.position_of(any(random))]) == 0;
  });
  return zeros > samples / 16;
}

}  // namespace

std::string pairing_refusal(const kernel_job& job, const contraction& outline, const multiply_step& step) {
  const device_info& device = job.device;
  if (!device.has(cpu_fast_path::separate_adders) || device.vector_width != lanes || !device.has_f64)
    return "it takes only a processor with vectors of 16, and adders beside its multipliers";
  if (step.group != 1 || step.panel_type != data_types::f32) return "it takes only products that are computed in f32";
  if (!job.weights || outline.right.buffer != job.inputs[1].buffer) return "it takes only constant weights";
  if (has_many_zeros(*job.weights)) return "many of the weights are zero";
  return {};
}

placed_tensor depth_scales(step_list& steps, const contraction& whole) {
  // The product loads whole vectors of them.
  placed_tensor scales =
      steps.scratch(data_types::f32, strided::row_major({whole.batches() * whole.depth() + lanes}), true);
  scales.view = strided::row_major({whole.batches(), whole.depth()});
  indexing along_depth = whole.right_indexing();
  along_depth.lane_index = 1;
  kernel_builder kernel(steps, "cpu/depth_scales", lanes);
  kernel.argument("WIDTH", whole.columns());
  kernel.reads("right", whole.right, along_depth);
  kernel.stores(store_target::plain(scales), indexing::by_axis(2));
  kernel.spread(whole.batches(), whole.depth(), lanes, whole.columns());
  return scales;
}

placed_tensor paired_panels(step_list& steps, const contraction& whole, const cpu_tile& tile,
                            const placed_tensor& scales, int64_t chunk_depth) {
  const int64_t panels = ceil_div(whole.columns(), tile.width());
  const int64_t chunks = whole.depth() / chunk_depth;
  const int64_t length = whole.batches() * panels * chunks * (round_up(chunk_depth, 3) + 2) * tile.width();
  placed_tensor packed = steps.scratch(data_types::f32, strided::row_major({length}), true);
  kernel_builder kernel(steps, "cpu/pack_pairs", lanes);
  kernel.size("ENDS_IN_TWINS", tile.ends_in_twins(whole.columns()));
  kernel.argument("VECTORS", tile.vectors);
  kernel.argument("PANELS", panels);
  kernel.argument("WIDTH", whole.columns());
  kernel.argument("CHUNK_DEPTH", chunk_depth);
  kernel.argument("DEPTH", whole.depth());
  kernel.reads("right", whole.right, whole.right_indexing());
  kernel.binds("scales", scales);
  kernel.binds("panels", packed, true);
  kernel.spread(whole.batches() * panels, chunks, 1, chunk_depth * tile.vectors);
  return packed;
}

int64_t balanced_length(const cpu_tile& tile, int64_t chunk_depth) {
  return 2 * lanes + round_up(chunk_depth, 3 * lanes) * tile.rows;
}

void include_balancing(kernel_builder& kernel, const std::string& space) {
  kernel.includes("cpu/balance");
  kernel.instantiates("cpu/balance_row", {{"SPACE", space}});
}

void define_paired_tiles(kernel_builder& kernel, const cpu_tile& tile, int64_t columns, const std::string& space) {
  kernel.includes("cpu/balance");
  const auto instance = [&](int terms) {
    std::string name = fmt::format("paired_tile_{}x{}_{}_{}", tile.rows, tile.vectors, terms, space);
    kernel.instantiates("cpu/paired_tile", {{"NAME", name},
                                            {"SPACE", space},
                                            {"ROWS", std::to_string(tile.rows)},
                                            {"VECTORS", std::to_string(tile.vectors)},
                                            {"TERMS", std::to_string(terms)}});
    return name;
  };
  kernel.constant("PAIRED_TILE", instance(1));
  kernel.constant("LAST_PAIRED_TILE", instance(tile.ends_in_twins(columns) ? 2 : 1));
}

}  // namespace topofuse
