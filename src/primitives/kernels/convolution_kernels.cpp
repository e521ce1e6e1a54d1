#include "primitives/kernels/convolution_kernels.hpp"

#include <algorithm>

#include "codegen/copies.hpp"
#include "primitives/kernels/contraction.hpp"
#include "primitives/kernels/convolution_inputs.hpp"
#include "primitives/kernels/cpu_sliding.hpp"
#include "primitives/kernels/cpu_tile.hpp"
#include "primitives/kernels/cpu_winograd.hpp"
#include "primitives/kernels/gpu_convolution.hpp"

namespace topofuse {
namespace {

void add_generic(step_list& steps, const kernel_job& job, const window_geometry& geometry, int64_t groups) {
  const placed_tensor& input = job.inputs[0];
  const placed_tensor& weights = job.inputs[1];
  const int64_t features = weights.view.sizes[0];
  kernel_builder kernel(steps, "generic/convolution");
  geometry.define(kernel);
  kernel.size("GROUP_FEATURES", features / groups);
  kernel.size("GROUP_CHANNELS", weights.view.sizes[1]);
  kernel.reads("input", input.viewed(with_spatial_rank(input.view, 3)), indexing::by_axis(5));
  kernel.reads("weights", weights.viewed(with_spatial_rank(weights.view, 3)), indexing::by_axis(5));
  kernel.stores(job.target, {{other_axes({1}, input.view.rank()), {1}}});
  kernel.spread(input.view.sizes[0] * product(geometry.output), features, 1, weights.view.count() / features);
}

// Groups are the batch, pixels the rows, and channels and taps the depth. `padded` has its halo.
contraction as_contraction(const kernel_job& job, const placed_tensor& padded, const window_geometry& geometry,
                           int64_t groups) {
  const int rank = geometry.rank();
  const auto as_windows = [&](const strided& image) {
    strided windows =
        image.split(1, groups).permuted(joined(joined({1, 0}, counting(3, rank + 3)), counting(2, rank + 3)));
    for (int axis = 0; axis < rank; ++axis) {
      windows = windows.cropped(2 + axis, 0, geometry.output[axis], geometry.stride[axis]);
      windows = windows.cropped(3 + rank + axis, 0, geometry.filter[axis], geometry.dilation[axis]);
    }
    return windows;
  };
  const placed_tensor& weights = job.inputs[1];
  const auto features_last = [&](const strided& view) {
    return view.split(1, groups).permuted(joined(joined({1, 0}, counting(3, rank + 3)), {2}));
  };
  contraction whole{
      padded.viewed(as_windows(padded.view)),
      weights.viewed(weights.view.split(0, groups).permuted(joined(joined({0}, counting(2, rank + 3)), {1}))),
      job.target.with_axes(features_last), 1, rank + 1};
  // A larger filter would evaluate the load again for each tap.
  const bool reads_once = product(geometry.filter) == 1 && geometry.is_unpadded();
  if (job.load && reads_once && job.load->view().strides[1] == 1 && job.inputs[0].view.strides[1] == 1)
    whole.left_load = job.load->with_axes(as_windows);
  return whole;
}

// A 1x1 convolution from planes to planes is the weights times each image, which needs no transposing.
std::optional<contraction> with_pixels_as_columns(const kernel_job& job, const window_geometry& geometry,
                                                  int64_t groups) {
  const placed_tensor& input = job.inputs[0];
  const placed_tensor& weights = job.inputs[1];
  const int64_t pixels = product(geometry.output);
  if (groups > 1 || product(geometry.filter) > 1 || geometry.input != geometry.output || product(geometry.stride) > 1 ||
      geometry.pad != integers(geometry.rank()) || input.type != data_types::f32 ||
      pixels < 8 * job.device.vector_width)
    return {};
  bool are_flat = true;
  const auto as_matrices = [&](const strided& view) {
    const std::optional<strided> flat = view.reshaped({view.sizes[0], view.sizes[1], pixels});
    are_flat &= flat.has_value();
    return flat.value_or(view);
  };
  const placed_tensor images = input.viewed(as_matrices(input.view));
  const store_target target = job.target.with_axes(as_matrices);
  if (!are_flat || images.view.strides[2] != 1 || target.output.view.strides[2] != 1) return {};
  return contraction{weights.viewed(in_batch(weights.view.permuted({0, 1}), {input.view.sizes[0]})), images, target, 1,
                     1};
}

candidate in_small_groups(const kernel_job& job, const window_geometry& geometry, int64_t groups) {
  const placed_tensor& weights = job.inputs[1];
  const int64_t members = weights.view.sizes[1];
  if (weights.view.sizes[0] != groups * members)
    return candidate::refused("sliding", "it takes only as many features as channels");
  // The kernel unrolls a group's members and a row of taps. A group that fills a vector is faster as a product.
  const bool shares_a_vector = members > 0 && lanes_for(job.device, groups * members) % (2 * members) == 0;
  if (members != 1 && (!shares_a_vector || members * geometry.filter.back() > 40))
    return candidate::refused("sliding", "it takes only groups of which several fit in a vector");
  if (!is_computed_as_f32(weights.type)) return candidate::refused("sliding", "it takes only f32, f16 and bf16");
  return cpu_sliding(job, geometry, members, [&weights](step_list& steps, kernel_builder& kernel) {
    kernel.constant("IS_CONVOLUTION", 1);
    kernel.constant("IS_MAXIMUM", 0);
    kernel.constant("COUNTS_PADDING", 0);
    kernel.constant("IDENTITY", 0);
    // Each vector of features has its taps together, unless the last vector overlaps the one before.
    const int64_t features = weights.view.sizes[0];
    const int lanes = lanes_for(steps.device(), features);
    const strided taps = with_spatial_rank(weights.view, 2).split(0, features % lanes == 0 ? features / lanes : 1);
    kernel.reads("weights", staged(steps, weights.viewed(taps), data_types::f32, {0, 3, 2, 4, 1}),
                 {{{3}, {2}, {4}, {0, 1}}});
  });
}

}  // namespace

candidates convolution_kernels(const kernel_job& job, const window_geometry& geometry, int64_t groups) {
  const std::optional<contraction> by_planes =
      job.device.is_gpu ? std::nullopt : with_pixels_as_columns(job, geometry, groups);
  candidates found =
      by_planes
          ? tuned_products(job, *by_planes)
          : tuned_products(job, as_contraction(job, job.inputs[0], geometry, groups), [=, &job](step_list& steps) {
              return as_contraction(job, with_halo(steps, job.inputs[0], geometry), geometry, groups);
            });
  for (candidate& next : cpu_winograd(job, geometry, groups)) found.push_back(std::move(next));
  found.push_back(in_small_groups(job, geometry, groups));
  for (candidate& next : gpu_convolutions(job, geometry, as_contraction(job, job.inputs[0], geometry, groups)))
    found.push_back(std::move(next));
  found.push_back(
      {.algorithm = "generic", .emit = [=, &job](step_list& steps) { add_generic(steps, job, geometry, groups); }});
  return found;
}

}  // namespace topofuse
