#include "codegen/copies.hpp"

#include <algorithm>

#include "codegen/candidate.hpp"
#include "codegen/kernel_builder.hpp"
#include "codegen/value_code.hpp"

namespace topofuse {
namespace {

// How many of the last axes form one evenly spaced run in every tensor.
int run_axes(const store_target& target) {
  const int rank = target.output.view.rank();
  for (int axes = 2; axes <= rank; ++axes) {
    const auto is_broken = [&](const placed_tensor& tensor) {
      return tensor.view.permuted(counting(rank - axes, rank)).coalesced().rank() > 1;
    };
    if (is_broken(target.output) || std::ranges::any_of(target.operands, is_broken)) return axes - 1;
  }
  return rank;
}

}  // namespace

void add_pointwise(step_list& steps, const store_target& target, int most_lanes) {
  integers order = target.output.view.order();
  std::erase_if(order, [&](int64_t axis) { return target.output.view.sizes[axis] == 1; });
  const auto in_order = [&](const strided& view) { return view.permuted(order); };
  // Lanes along a very short axis would be mostly empty.
  if (most_lanes > 1 && order.size() > 1 && run_axes(target.with_axes(in_order)) == 1 &&
      target.output.view.sizes[order.back()] < 4) {
    std::iter_swap(order.rbegin(), order.rbegin() + 1);
  }
  const store_target ordered = target.with_axes(in_order);
  const int rank = ordered.output.view.rank();
  const indexing axes{{counting(0, rank - run_axes(ordered)), counting(rank - run_axes(ordered), rank)}};
  const int64_t columns = ordered.output.view.permuted(axes.indices[1]).count();
  // Empty lanes cost a small tensor nothing, and a kernel that fits each short length would be compiled for each.
  const int lanes =
      ordered.output.view.count() <= 1024 ? most_lanes : std::min(most_lanes, lanes_for(steps.device(), columns));

  kernel_builder kernel(steps, "generic/pointwise", lanes);
  kernel.stores(ordered, axes);
  kernel.spread(ordered.output.view.permuted(axes.indices[0]).count(), columns, lanes,
                std::ssize(target.epilogue.terms));
}

void add_border(step_list& steps, const placed_tensor& input, const store_target& target, const integers& before,
                border_mode mode, double value, int most_lanes) {
  integers order = target.output.view.order();
  const int64_t fastest = target.output.view.fastest_axis();
  std::erase(order, fastest);
  order.push_back(fastest);
  const int rank = input.view.rank();
  const integers sizes = picked(target.output.view.sizes, order);
  const indexing axes{{{order.begin(), order.end() - 1}, {fastest}}};
  const int lanes = std::min(most_lanes, lanes_for(steps.device(), sizes.back()));

  kernel_builder kernel(steps, "generic/border", lanes);
  kernel.constant("RANK", rank);
  kernel.constant("IS_EDGE", mode == border_mode::edge);
  kernel.constant("IS_REFLECT", mode == border_mode::reflect);
  kernel.constant("IS_WRAP", mode == border_mode::wrap);
  kernel.constant("FILL", literal_code(value, input.type));
  kernel.sizes("INPUT", picked(input.view.sizes, order));
  kernel.sizes("OUTPUT", sizes);
  kernel.sizes("BEFORE", picked(before, order));
  kernel.reads("input", input, axes);
  kernel.stores(target, axes);
  kernel.spread(product(picked(target.output.view.sizes, axes.indices[0])), sizes.back(), lanes);
}

placed_tensor staged(step_list& steps, const placed_tensor& input, data_types type, const integers& order) {
  placed_tensor copy = steps.scratch(type, strided::dense(input.view.sizes, order), input.is_constant);
  add_pointwise(steps, store_target::copy(input, copy), staging_lanes(steps.device()));
  return copy;
}

}  // namespace topofuse
