#include "primitives/kernels/convolution_inputs.hpp"

#include <algorithm>

#include "codegen/copies.hpp"
#include "codegen/kernel_builder.hpp"
#include "core/errors.hpp"

namespace topofuse {

placed_tensor with_halo(step_list& steps, placed_tensor input, const window_geometry& geometry) {
  integers before{0, 0};
  integers sizes = input.view.sizes;
  for (int axis = 0; axis < geometry.rank(); ++axis) {
    sizes[axis + 2] = geometry.pad[axis] + geometry.input[axis] + geometry.overhang(axis);
    const int64_t first = std::clamp<int64_t>(-geometry.pad[axis], 0, geometry.input[axis]);
    const int64_t last = std::clamp<int64_t>(sizes[axis + 2] - geometry.pad[axis], first, geometry.input[axis]);
    input.view = input.view.cropped(axis + 2, first, last - first);
    before.push_back(std::max<int64_t>(geometry.pad[axis], 0));
  }
  // Many channels in planes would be read a few values from each cache line.
  constexpr int64_t few_channels = 4;
  const bool is_planar = sizes[1] > std::max(few_channels, geometry.filter.back()) && input.view.fastest_axis() > 1;
  if (sizes == input.view.sizes && !is_planar) return input;

  placed_tensor copy = steps.scratch(
      input.type, strided::dense(sizes, is_planar ? channels_last(input.view.rank()) : input.view.order()));
  add_border(steps, input, store_target::plain(copy), before, border_mode::constant, 0, staging_lanes(steps.device()));
  return copy;
}

std::optional<phase_split> phase_split::of(const kernel_job& job, const window_geometry& geometry, int64_t groups) {
  constexpr int64_t most_channels = 64;
  if (geometry.rank() != 2 || groups != 1 || product(geometry.dilation) > 1 || product(geometry.stride) == 1 ||
      !job.weights || job.weights->type != data_types::f32)
    return {};
  const phase_split split(geometry, job.weights->view.sizes[1]);
  return split.channels() <= most_channels ? std::optional(split) : std::nullopt;
}

window_geometry phase_split::geometry() const {
  integers filter(2);
  integers input(2);
  for (int axis = 0; axis < 2; ++axis) {
    filter[axis] = ceil_div(strided_.filter[axis], strided_.stride[axis]);
    input[axis] = strided_.output[axis] + filter[axis] - 1;
  }
  return {window{}, input, filter};
}

std::string phase_split::has_tap_code() const {
  return fmt::format("(ky * {0} + (channel) / {4} / {1} < {2} && kx * {1} + (channel) / {4} % {1} < {3})",
                     strided_.stride[0], strided_.stride[1], strided_.filter[0], strided_.filter[1], channels_);
}

host_tensor phase_split::split_weights(const host_tensor& weights) const {
  const integers cells = geometry().filter;
  const integers& stride = strided_.stride;
  const int64_t features = weights.view.sizes[0];
  const host_tensor filled =
      host_tensor::zeros({weights.type, shape{features, channels_, cells[0] * stride[0], cells[1] * stride[1]}});
  filled.viewed(filled.view.cropped(2, 0, strided_.filter[0]).cropped(3, 0, strided_.filter[1])).assign(weights);
  const strided by_cell = filled.view.split(3, cells[1]).split(2, cells[0]).permuted({0, 3, 5, 1, 2, 4});
  return filled.viewed(by_cell).row_major().viewed(strided::row_major({features, channels(), cells[0], cells[1]}));
}

placed_tensor phase_split::split_input(step_list& steps, const placed_tensor& input) const {
  const integers cells = geometry().input;
  const int64_t batch = input.view.sizes[0];
  placed_tensor split =
      steps.scratch(data_types::f32, strided::dense({batch, channels(), cells[0], cells[1]}, channels_last(4)));
  kernel_builder kernel(steps, "cpu/split_phases");
  kernel.constant("CHANNELS", channels_);
  kernel.constant("STRIDE_0", strided_.stride[0]);
  kernel.constant("STRIDE_1", strided_.stride[1]);
  kernel.sizes("PAD", strided_.pad);
  kernel.sizes("INPUT", strided_.input);
  kernel.size("CELLS_Y", cells[0]);
  kernel.reads("input", input, indexing::by_axis(4));
  kernel.stores(store_target::plain(split), {{{0, 2}, {3}, {1}}});
  kernel.spread(batch * cells[0], cells[1], 1, channels());
  // Lanes past the last channel are never multiplied, so a load may as well take them from the next cell.
  split.view.sizes[1] = round_up(channels(), steps.device().vector_width);
  steps.make_room_after(split, 0);
  return split;
}

kernel_job phase_split::applied(step_list& steps, const kernel_job& job) const {
  return {
      job.device, {split_input(steps, job.inputs[0]), steps.constant(split_weights(job.weights.value()))}, job.target};
}

}  // namespace topofuse
