#include "primitives/window_geometry.hpp"

#include <algorithm>

#include "core/errors.hpp"

namespace topofuse {

window window::of(const tensor& stride, const tensor& input_offset, const tensor& dilation) {
  integers pad = input_offset.spatial_values();
  for (int64_t& amount : pad) amount = -amount;
  return {stride.spatial_values(), dilation.spatial_values(), pad};
}

integers for_each_axis(const integers& given, int rank, int64_t neutral, std::string_view name) {
  if (std::ranges::any_of(given, [](int64_t value) { return value > INT32_MAX || value < -INT32_MAX; })) {
    reject("the {} {} is too large", name, to_string(given));
  }
  if (given.size() == 1) return integers(rank, given[0]);
  // The positional form always has y and x, whatever the rank.
  const integers all = joined(integers(rank, neutral), given);
  if (std::any_of(all.begin(), all.end() - rank, [&](int64_t value) { return value != neutral; })) {
    reject("the {} {} has more values than the input's {} spatial axes", name, to_string(given), rank);
  }
  return {all.end() - rank, all.end()};
}

integers spatial_part(const integers& sizes) { return picked(sizes, counting(2, std::ssize(sizes))); }

strided with_spatial_rank(const strided& view, int rank) { return view.with_unit_axes(2, rank + 2 - view.rank()); }

integers channels_last(int rank) { return axis_order(format::byxf, rank); }

window_geometry::window_geometry(const window& sliding, integers input_sizes, integers filter_sizes, bool ceil_mode)
    : input(std::move(input_sizes)),
      filter(std::move(filter_sizes)),
      stride(for_each_axis(sliding.stride, rank(), 1, "stride")),
      dilation(for_each_axis(sliding.dilation, rank(), 1, "dilation")),
      pad(for_each_axis(sliding.pad, rank(), 0, "padding")),
      pad_after(sliding.pad_after.empty() ? pad : for_each_axis(sliding.pad_after, rank(), 0, "padding")) {
  if (rank() < 1 || rank() > 3) reject("the input needs 1 to 3 spatial axes, but has {}", rank());
  if (sliding.mode != padding_mode::as_given && joined(pad, pad_after) != integers(pad.size() * 2)) {
    reject("give either a padding mode or amounts of padding, not both");
  }
  for (int axis = 0; axis < rank(); ++axis) {
    if (stride[axis] < 1 || dilation[axis] < 1 || filter[axis] < 1) {
      reject("the filter {}, stride {} and dilation {} must be positive", to_string(filter), to_string(stride),
             to_string(dilation));
    }
    if (sliding.mode != padding_mode::as_given && sliding.mode != padding_mode::valid) {
      const int64_t wanted =
          sliding.mode == padding_mode::keep_size ? input[axis] : ceil_div(input[axis], stride[axis]);
      const int64_t total = std::max<int64_t>((wanted - 1) * stride[axis] + span(axis) - input[axis], 0);
      pad[axis] = sliding.mode == padding_mode::same_lower ? total - total / 2 : total / 2;
      pad_after[axis] = total - pad[axis];
    }
    const int64_t room = input[axis] + pad[axis] + pad_after[axis] - span(axis) + (ceil_mode ? stride[axis] - 1 : 0);
    if (room < 0) {
      reject("the filter {} with dilation {} does not fit the input {} with padding {} and {}", to_string(filter),
             to_string(dilation), to_string(input), to_string(pad), to_string(pad_after));
    }
    output.push_back(room / stride[axis] + 1);
    if (ceil_mode && (output[axis] - 1) * stride[axis] >= input[axis] + pad[axis]) --output[axis];
  }
}

window_geometry window_geometry::extended(int wanted_rank) const {
  window_geometry more = *this;
  for (integers* list : {&more.input, &more.filter, &more.stride, &more.dilation, &more.output}) {
    list->insert(list->begin(), wanted_rank - rank(), 1);
  }
  for (integers* list : {&more.pad, &more.pad_after}) list->insert(list->begin(), wanted_rank - rank(), 0);
  return more;
}

std::vector<window_geometry::tap> window_geometry::taps(int64_t output_position) const {
  std::vector<tap> all;
  for (int64_t filter_position = 0; filter_position < product(filter); ++filter_position) {
    int64_t position = 0;
    int64_t outside = 0;
    int64_t step = 1;
    for (int64_t axis = rank() - 1, out = output_position, k = filter_position; axis >= 0; --axis) {
      const int64_t at = out % output[axis] * stride[axis] - pad[axis] + k % filter[axis] * dilation[axis];
      if (at < 0 || at >= input[axis])
        outside = std::min<int64_t>(outside, at >= input[axis] + pad_after[axis] ? -2 : -1);
      position += at * step;
      step *= input[axis];
      out /= output[axis];
      k /= filter[axis];
    }
    all.push_back({filter_position, outside < 0 ? outside : position});
  }
  return all;
}

void window_geometry::define(kernel_builder& kernel, bool bakes_filter) const {
  const window_geometry full = extended(3);
  kernel.sizes("INPUT", full.input);
  kernel.sizes("OUTPUT", full.output);
  const auto setting = [&](std::string_view name, const integers& values) {
    if (!bakes_filter) return kernel.sizes(name, values);
    for (int axis = 0; axis < 3; ++axis)
      kernel.constant(fmt::format("{}_{}", name, axis), fmt::format("({})", values[axis]));
  };
  setting("FILTER", full.filter);
  setting("STRIDE", full.stride);
  setting("DILATION", full.dilation);
  setting("PAD", full.pad);
  setting("PAD_AFTER", full.pad_after);
}

}  // namespace topofuse
