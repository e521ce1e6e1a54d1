#include <algorithm>

#include "core/opencl_types.hpp"
#include "primitives/lines.hpp"
#include "primitives/slices.hpp"
#include "topofuse/primitives/indexing.hpp"

namespace topofuse {

primitive_id lower(const arg_max_min& rank, lowering& out) {
  const shape input = out.shape_of(rank.input);
  const int64_t axis = checked_axis(rank.axis, input.rank());
  if (rank.top_k < 0 || rank.top_k > input[axis]) {
    reject("axis {} of {} has no top {}", axis, out.describe(rank.input), rank.top_k);
  }
  return out.emit(arg_max_min("", "", rank.mode, rank.top_k, axis), {rank.input});
}

tensor_type result_of(const arg_max_min& rank, const tensor_types& inputs) {
  return {data_types::i64, gathered_shape(inputs[0].shape, shape{rank.top_k}, rank.axis)};
}

host_tensor evaluate(const arg_max_min& rank, const host_tensors& inputs, const tensor_type& result) {
  return with_number(inputs[0].type, [&]<class Number>(Number) {
    // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
    const auto is_greater = [](Number a, Number b) { return a > b || (a != a && b == b); };
    return map_lines<Number>(inputs[0], {rank.axis}, result, [&](std::vector<Number>& line) {
      integers order = counting(0, std::ssize(line));
      std::ranges::stable_sort(order, [&](int64_t a, int64_t b) {
        return rank.mode == arg_mode::max ? is_greater(line[a], line[b]) : is_greater(line[b], line[a]);
      });
      line.assign(order.begin(), order.begin() + rank.top_k);
    });
  });
}

candidates kernels_for(const arg_max_min& rank, const kernel_job& job) {
  const auto emit = [&](step_list& steps) {
    const strided& input = job.inputs[0].view;
    const indexing axes = around(input, {rank.axis});
    kernel_builder kernel(steps, "generic/arg_max_min");
    kernel.constant("IS_MAX", rank.mode == arg_mode::max);
    kernel.constant("number", computed_type(job.inputs[0].type));
    kernel.size("LENGTH", input.sizes[rank.axis]);
    kernel.size("TOP_K", rank.top_k);
    kernel.reads("input", job.inputs[0], axes);
    kernel.binds("heaps", steps.scratch(data_types::i64, strided::row_major({job.target.output.view.count()})), true);
    kernel.stores(job.target, axes);
    kernel.spread(extent(input, axes, 0), extent(input, axes, 2), 1, input.sizes[rank.axis]);
  };
  return {{.algorithm = "generic", .emit = emit}};
}

}  // namespace topofuse
