#include "primitives/lines.hpp"

#include <algorithm>
#include <utility>

#include "codegen/kernel_builder.hpp"
#include "primitives/kernels/gpu_lines.hpp"

namespace topofuse {

indexing line_indexing(const strided& view, const integers& axes) {
  const auto is_in_line = [&](int64_t axis) { return std::ranges::contains(axes, axis); };
  integers outer;
  integers inner;
  integers line;
  // In memory order, so that neighbouring axes merge. The inner lines are those that lie side by side.
  for (const int64_t axis : view.order()) {
    if (is_in_line(axis) && view.sizes[axis] != 1) outer = joined(outer, std::exchange(inner, {}));
    (is_in_line(axis) ? line : inner).push_back(axis);
  }
  return {{outer, inner, line}, is_in_line(view.fastest_axis()) ? 2 : 1};
}

void add_line_kernel(step_list& steps, std::string_view file, const placed_tensor& input, const store_target& target,
                     const integers& axes, int most_lanes, const std::function<void(kernel_builder&)>& define) {
  const indexing indices = line_indexing(input.view, axes);
  const bool is_along = indices.lane_index == 2;
  const auto count = [&](int index) { return product(picked(input.view.sizes, indices.indices[index])); };
  const int lanes = std::min(most_lanes, lanes_for(steps.device(), count(indices.lane_index)));

  kernel_builder kernel(steps, file, lanes);
  define(kernel);
  kernel.constant("ALONG", is_along);
  kernel.size("LENGTH", count(2));
  kernel.reads("input", input, indices);
  kernel.stores(target, indices);
  kernel.spread(count(0), count(1), is_along ? 1 : lanes, count(2));
}

candidates line_kernels(const kernel_job& job, std::string_view file, const integers& axes,
                        const std::function<void(kernel_builder&)>& define) {
  candidates found = at_both_widths(job, job.inputs[0].view.count(), [=, &job](step_list& steps, int lanes) {
    add_line_kernel(steps, file, job.inputs[0], job.target, axes, lanes, define);
  });
  found.push_back(gpu_line_kernel(job.device, file, job.inputs[0], job.target, axes, define));
  return found;
}

}  // namespace topofuse
