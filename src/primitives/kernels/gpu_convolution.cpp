#include "primitives/kernels/gpu_convolution.hpp"

#include <algorithm>

#include "codegen/copies.hpp"
#include "primitives/kernels/cpu_sliding.hpp"
#include "primitives/kernels/gpu_product.hpp"
#include "primitives/kernels/winograd.hpp"

namespace topofuse {
namespace {

strided as_plane(const strided& view) { return with_spatial_rank(view, 2); }

// No copy of the input is made: the loader tests each position that may be in the padding.
candidates implicit_products(const kernel_job& job, const window_geometry& geometry, contraction whole) {
  constexpr int64_t farthest = 1 << 28;  // so that 32-bit indices cannot overflow
  std::vector<left_bound> bounds;
  for (int axis = 0; axis < geometry.rank(); ++axis) {
    const int64_t input_stride = job.inputs[0].view.strides[2 + axis];
    const int64_t padding = std::max<int64_t>(geometry.pad[axis], 0) + std::max<int64_t>(geometry.overhang(axis), 0);
    if (padding > farthest / std::max<int64_t>(std::abs(input_stride), 1))
      return {candidate::refused("tiled", "the padding is too large for its indices")};
    whole.left.view.offset -= geometry.pad[axis] * input_stride;
    if (padding == 0) continue;
    strided position{whole.left.view.sizes, integers(whole.left.view.rank()), -geometry.pad[axis]};
    position.strides[2 + axis] = geometry.stride[axis];
    position.strides[3 + geometry.rank() + axis] = geometry.dilation[axis];
    bounds.push_back({position, geometry.input[axis]});
  }
  return gpu_products(job, whole, bounds);
}

void add_depthwise(step_list& steps, const kernel_job& job, const window_geometry& geometry) {
  const window_geometry plane = geometry.extended(2);
  const loaded_value input = with_adjacent_features(steps, job.first_input()).with_axes(as_plane);
  const placed_tensor& weights = job.inputs[1];
  const placed_tensor taps =
      staged(steps, weights.viewed(as_plane(weights.view).permuted({2, 3, 0})), weights.type, {0, 1, 2});
  const int64_t features = weights.view.sizes[0];
  const int64_t rows = input.view().sizes[0] * plane.output[0];
  const int lanes = features % 4 == 0 ? 4 : 1;
  // Longer strips load less, but a small layer needs the work-items more.
  const int64_t filling = rows * plane.output[1] * features / lanes / (int64_t{256} * job.device.compute_units);
  const int64_t tile = std::clamp<int64_t>(filling, 1, std::min<int64_t>(plane.output[1], plane.span(1) > 7 ? 1 : 4));

  const indexing image_axes{.indices = {{0}, {2}, {3}, {1}}, .uses_alignment = true};
  kernel_builder kernel(steps, "gpu/depthwise", lanes);
  geometry.define(kernel, true);
  kernel.constant("TILE", tile);
  kernel.evaluates("load_input", input, image_axes);
  kernel.reads("weights", taps, {.indices = {{0}, {1}, {2}}, .uses_alignment = true});
  kernel.stores(job.target.with_axes(as_plane), image_axes);
  kernel.spread(rows * ceil_div(plane.output[1], tile), features, lanes, tile * product(plane.filter));
}

// The CPU family has the same conditions, and its refusal says them.
bool is_depthwise(const window_geometry& geometry, const contraction& whole) {
  constexpr int64_t widest_filter = 32;
  const int last = geometry.rank() - 1;
  return whole.columns() == 1 && whole.depth() == product(geometry.filter) && geometry.rank() <= 2 &&
         std::max(geometry.span(last), geometry.stride[last]) <= widest_filter;
}

// The spectra's products: [position, patch, channel] by [position, channel, feature].
contraction spectral_product(const product_sizes& sizes, const std::function<placed_tensor(strided, bool)>& place) {
  return {place(strided::row_major({sizes.batches, sizes.rows, sizes.depth}), false),
          place(strided::dense({sizes.batches, sizes.depth, sizes.columns}, {0, 2, 1}), true),
          store_target::plain(place(strided::row_major({sizes.batches, sizes.rows, sizes.columns}), false)), 1, 1};
}

void add_winograd(step_list& steps, const kernel_job& job, const window_geometry& plane, const winograd_form& form,
                  const product_sizes& sizes, const gpu_tile& tile) {
  const indexing image_axes{{{0}, {2}, {3}, {1}}};
  const contraction spectra = spectral_product(sizes, [&](const strided& view, bool is_filters) {
    return steps.scratch(data_types::f32, view, is_filters && job.inputs[1].is_constant);
  });
  add_filter_spectra(steps, job.inputs[1], form, spectra.right, 1);

  const loaded_value input = with_adjacent_features(steps, job.first_input()).with_axes(as_plane);
  kernel_builder forward(steps, "generic/input_spectra");
  form.define_patches(forward, plane);
  forward.evaluates("load_input", input, image_axes);
  forward.stores(store_target::plain(spectra.left), indexing::by_axis(3));
  forward.spread(sizes.rows, sizes.depth, 1, form.positions());

  add_gpu_product(steps, spectra, tile);

  kernel_builder back(steps, "gpu/output_spectra");
  form.define_patches(back, plane);
  back.size("DEPTH", sizes.depth);
  back.evaluates("load_input", input, image_axes);
  back.reads("filters", spectra.right, indexing::by_axis(3));
  back.reads("products", spectra.target.output, indexing::by_axis(3));
  back.stores(job.target.with_axes(as_plane), image_axes);
  back.spread(sizes.rows, sizes.columns, 1, form.positions());
}

candidates winograd_forms(const kernel_job& job, const window_geometry& geometry, const contraction& whole) {
  constexpr int64_t most_positions = 36;  // a work-item holds a whole patch in registers
  constexpr std::size_t forms_to_offer = 2;
  if (whole.batches() > 1 || !winograd_refusal(job, geometry).empty()) return {};
  const window_geometry plane = geometry.extended(2);
  const integers& input = job.inputs[0].view.sizes;
  candidates found;
  for (const winograd_form& form : winograd_form::all_for(plane, input[1])) {
    const product_sizes sizes{form.positions(), input[0] * form.patches(plane), whole.columns(), input[1]};
    const int64_t input_bytes = sizes.batches * sizes.rows * sizes.depth * 4;
    const int64_t filter_bytes = sizes.batches * sizes.depth * sizes.columns * 4;
    const int64_t largest = std::max({input_bytes, filter_bytes, sizes.sums() * 4});
    const std::vector<gpu_tile> tiles = gpu_tiles_for(
        job.device, spectral_product(sizes, [](strided view, bool) { return placed_tensor{.view = std::move(view)}; }));
    if (tiles.empty() || form.positions() > most_positions || largest > job.device.max_allocation_bytes / 2) continue;
    // Each of the spectra is written and read, and the filters' are several times the weights' size.
    const double transforms = gpu_launch_cycles(job.device, 2 * input_bytes + filter_bytes) +
                              gpu_launch_cycles(job.device, 2 * sizes.sums() * 4) +
                              (job.inputs[1].is_constant ? 0 : gpu_launch_cycles(job.device, 8 * filter_bytes));
    found.push_back({.algorithm = "winograd",
                     .family = kernel_family::gpu,
                     .emit = [=, &job, tile = tiles.front()](
                                 step_list& steps) { add_winograd(steps, job, plane, form, sizes, tile); },
                     .variant = form.name(),
                     .cost = tiles.front().cycles + transforms,
                     .applies_load = true});
  }
  std::ranges::stable_sort(found, {}, &candidate::cost);
  found.resize(std::min(found.size(), forms_to_offer));
  return found;
}

}  // namespace

candidates gpu_convolutions(const kernel_job& job, const window_geometry& geometry, const contraction& unpadded) {
  candidates found = implicit_products(job, geometry, unpadded);
  for (candidate& next : winograd_forms(job, geometry, unpadded)) found.push_back(std::move(next));
  if (is_depthwise(geometry, unpadded)) {
    found.push_back({.algorithm = "sliding",
                     .family = kernel_family::gpu,
                     .emit = [=, &job](step_list& steps) { add_depthwise(steps, job, geometry); },
                     .applies_load = true});
  }
  return found;
}

}  // namespace topofuse
