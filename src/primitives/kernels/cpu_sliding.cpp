#include "primitives/kernels/cpu_sliding.hpp"

#include <algorithm>

#include "codegen/copies.hpp"
#include "codegen/value_code.hpp"
#include "core/errors.hpp"

namespace topofuse {

loaded_value with_adjacent_features(step_list& steps, const loaded_value& input) {
  const strided& view = input.view();
  if (view.strides[1] == 1 || view.sizes[1] == 1) return input;
  const placed_tensor copy = steps.scratch(input.type(), strided::dense(view.sizes, channels_last(view.rank())));
  add_pointwise(steps, input.stored_at(copy), staging_lanes(steps.device()));
  return loaded_value::of(copy);
}

candidate cpu_sliding(const kernel_job& job, const window_geometry& geometry, int64_t members,
                      const std::function<void(step_list&, kernel_builder&)>& define) {
  constexpr int64_t widest_filter = 32;
  if (geometry.rank() > 2) return candidate::refused("sliding", "it takes at most two spatial axes");
  const window_geometry plane = geometry.extended(2);
  if (std::max(plane.span(1), plane.stride[1]) > widest_filter) {
    return candidate::refused("sliding",
                              fmt::format("it unrolls windows and strides of at most {} pixels", widest_filter));
  }
  // Eight sums hide the latency of the multiply-add. More pay where neighbouring windows share most of their loads.
  const bool shares_loads = members == 1 && plane.stride[1] <= 2 && plane.filter[1] > plane.stride[1] + 1;
  const int64_t widest_tile = shares_loads ? std::max(job.device.vector_registers / 2, 8) : 8;
  const int64_t tile = ceil_div(plane.output[1], ceil_div(plane.output[1], widest_tile));

  const int64_t band = ceil_div(plane.output[0], ceil_div(plane.output[0], 7));

  const auto emit = [=, &job](step_list& steps) {
    const auto as_plane = [](const strided& view) { return with_spatial_rank(view, 2); };
    const loaded_value input = with_adjacent_features(steps, job.first_input()).with_axes(as_plane);
    const int64_t features = input.view().sizes[1];
    const int lanes = lanes_for(job.device, features);
    const indexing axes{{{0}, {2}, {3}, {1}}};
    kernel_builder kernel(steps, "cpu/sliding", lanes);
    geometry.define(kernel, true);
    define(steps, kernel);
    kernel.constant("MEMBERS", members);
    kernel.constant("TILE", tile);
    kernel.constant("OVERHANG", std::max<int64_t>(plane.overhang(1), 0));
    kernel.evaluates("load_input", input, axes);
    kernel.stores(job.target.with_axes(as_plane), axes);
    kernel.prepares_stores(job.target.with_axes(as_plane), axes);
    kernel.constant("GIVES_MEANS", job.partial_means.has_value());
    if (job.partial_means) {
      kernel.binds("means", *job.partial_means, true);
      kernel.locates("means", job.partial_means->view, {{{0, 2}, {1}}});
      kernel.constant("STORE_MEANS(value, at)", store_code(data_types::f32, lanes, "value", "means + (at)"));
    }
    const int64_t bands = input.view().sizes[0] * ceil_div(plane.output[0], band);
    const int64_t vectors = ceil_div(features, lanes);
    const int64_t vectors_per_item = ceil_div(vectors, ceil_div(int64_t{4} * job.device.compute_units, bands));
    kernel.size("FEATURES", features);
    kernel.argument("BAND", band);
    kernel.argument("FEATURES_PER_ITEM", vectors_per_item * lanes);
    kernel.argument("FEATURE_BLOCKS", ceil_div(vectors, vectors_per_item));
    const int64_t items = bands * ceil_div(vectors, vectors_per_item);
    kernel.argument("ITEMS", items);
    const int64_t cores = job.device.compute_units;
    const bool stays_in_cache = input.view().count() * 4 / cores <= job.device.core_cache_bytes / 4;
    kernel.argument("REVERSED_ITEMS", stays_in_cache ? 1 : ceil_div(items, cores));
    kernel.launch(items);
  };
  return {.algorithm = "sliding",
          .family = kernel_family::cpu,
          .emit = emit,
          .applies_load = true,
          .mean_parts = ceil_div(plane.output[0], band) * ceil_div(plane.output[1], tile)};
}

}  // namespace topofuse
