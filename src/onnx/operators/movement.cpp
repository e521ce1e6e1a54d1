// Operators that move values to positions which are known when the network is built.
#include "topofuse/primitives/movement.hpp"

#include <algorithm>

#include "onnx/operators.hpp"

namespace topofuse::onnx_import {
namespace {

results lower_reshape(const call& op) {
  integers sizes = op.list("shape", 1);
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    if (sizes[axis] == 0 && !op.flag("allowzero")) sizes[axis] = op[0].size(axis);
  }
  return op[0].reshaped(sizes);
}

results lower_flatten(const call& op) {
  const int64_t given = op.integer("axis", 1);
  return op[0].as_matrix(given == op[0].rank() ? given : op[0].axis(given));
}

results lower_squeeze(const call& op) {
  integers sizes = op[0].sizes();
  const integers axes = checked_axes(op.list("axes", 1), op[0].get_shape().rank());
  if (axes.empty()) {
    std::erase(sizes, 1);
    return op[0].reshaped(sizes);
  }
  for (const int64_t axis : axes) need(sizes[axis] == 1, "axis {} of {} must have size 1", axis, shape_text(op[0]));
  return op[0].reshaped(picked(sizes, other_axes(axes, op[0].get_shape().rank())));
}

results lower_unsqueeze(const call& op) {
  integers sizes = op[0].sizes();
  const integers axes = op.list("axes", 1);
  for (const int64_t axis : checked_axes(axes, static_cast<int>(sizes.size() + axes.size()))) {
    sizes.insert(sizes.begin() + axis, 1);
  }
  return op[0].reshaped(sizes);
}

results lower_transpose(const call& op) {
  integers reversed = counting(0, op[0].rank());
  std::ranges::reverse(reversed);
  return op[0].permuted(op.has("perm") ? op.list("perm") : reversed);
}

results lower_concat(const call& op) {
  // PyTorch joins an empty tensor of any rank to the others.
  std::vector<symbol> parts = op.all_inputs();
  std::erase_if(parts, [](const symbol& part) { return part.count() == 0; });
  return concatenate(parts.empty() ? op.all_inputs() : parts, op.integer("axis", 1));
}

results lower_split(const call& op) {
  const int64_t axis = op.integer("axis", 0);
  const int64_t total = op[0].size(axis);
  const auto count = static_cast<int64_t>(op.output_count());
  integers sizes = op.list("split", 1);
  if (sizes.empty()) {
    need(op.integer("num_outputs", count) == count, "num_outputs must be the number of outputs, {}", count);
    need(op.has("num_outputs") || total % count == 0, "{} values do not make {} equal parts", total, count);
    const int64_t part = ceil_div(total, count);
    for (int64_t index = 0; index < count; ++index) sizes.push_back(std::clamp<int64_t>(total - index * part, 0, part));
  }
  need(std::ssize(sizes) == count, "{} outputs cannot have the sizes {}", count, to_string(sizes));
  results parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(op[0].sliced(axis, start, size));
    start += size;
  }
  need(start == total, "the sizes {} do not add up to {}", to_string(sizes), total);
  return parts;
}

results lower_slice(const call& op) {
  const integers starts = op.list("starts", 1);
  const integers ends = op.list("ends", 2);
  const integers axes = op.has("axes") || op.optional(3) ? op.list("axes", 3) : counting(0, std::ssize(starts));
  const integers steps = op.optional(4) ? op.list("steps", 4) : integers(starts.size(), 1);
  need(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
       "starts, ends, axes and steps must have one length");
  checked_axes(axes, op[0].get_shape().rank());

  symbol result = op[0];
  for (std::size_t index = 0; index < starts.size(); ++index) {
    const int64_t size = result.size(axes[index]);
    need(steps[index] != 0, "a step must not be 0");
    if (size == 0) continue;
    const int64_t step = std::clamp(steps[index], -size, size);
    const auto bound = [&](int64_t position, int64_t least) {
      return std::clamp(position < 0 ? position + size : position, least, step > 0 ? size : size - 1);
    };
    const int64_t start = bound(starts[index], 0);
    const int64_t distance = step > 0 ? bound(ends[index], 0) - start : start - bound(ends[index], -1);
    const int64_t count = ceil_div(std::max<int64_t>(distance, 0), std::abs(step));
    result = result.sliced(axes[index], count > 0 ? start : 0, count, count > 1 ? step : 1);
  }
  return result;
}

results lower_expand(const call& op) {
  return op[0].broadcast_to(broadcast_shape(op[0].get_shape(), shape(op[1].value().to_integers())).sizes());
}

results lower_tile(const call& op) {
  const integers times = op[1].value().to_integers();
  need(std::ssize(times) == op[0].rank(), "{} cannot be repeated {} times", shape_text(op[0]), to_string(times));
  symbol result = op[0];
  for (int64_t axis = 0; axis < op[0].rank(); ++axis) {
    if (times[axis] == 1) continue;
    integers sizes = result.sizes();
    const symbol matrix = result.as_matrix(axis);
    const symbol copies = matrix.unsqueezed(1).broadcast_to({matrix.size(0), times[axis], matrix.size(1)});
    sizes[axis] *= times[axis];
    result = copies.reshaped(sizes);
  }
  return result;
}

/// A negative amount takes values away, before any are repeated.
symbol padded(symbol input, integers before, integers after, border_mode how = border_mode::constant,
              double value = 0) {
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    const int64_t size = input.size(axis);
    need(std::min(before[axis], after[axis]) >= -INT32_MAX && std::max(before[axis], after[axis]) <= INT32_MAX &&
             before[axis] + after[axis] >= -size,
         "the pads {} and {} do not fit the {} values of axis {}", before[axis], after[axis], size, axis);
    const int64_t start = std::clamp<int64_t>(-before[axis], 0, size);
    const int64_t kept = std::clamp<int64_t>(size + after[axis], start, size) - start;
    const int64_t added = size + before[axis] + after[axis] - kept;
    input = input.sliced(axis, start, kept);
    before[axis] = std::clamp<int64_t>(before[axis], 0, added);
    after[axis] = added - before[axis];
  }
  return input.then(border("", input.id(), before, after, how, value));
}

results lower_pad(const call& op) {
  const integers amounts = op.list("pads", 1);
  const integers axes = op.optional(3) ? op.list("axes", 3) : counting(0, op[0].rank());
  need(amounts.size() == 2 * axes.size(), "{} axes cannot have the pads {}", axes.size(), to_string(amounts));
  integers before(op[0].rank(), 0);
  integers after(op[0].rank(), 0);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    before[op[0].axis(axes[index])] = amounts[index];
    after[op[0].axis(axes[index])] = amounts[axes.size() + index];
  }
  const auto how = op.choice<border_mode>("mode", {{"constant", border_mode::constant},
                                                   {"edge", border_mode::edge},
                                                   {"reflect", border_mode::reflect},
                                                   {"wrap", border_mode::wrap}});
  const double value = op.optional(2) ? op.real_input(2) : op.real("value", 0);
  if (how != border_mode::constant || is_float(op[0].type()) || std::abs(value) < 0x1p53)
    return padded(op[0], before, after, how, value);
  // A border's value is a double, which cannot hold such an integer.
  const symbol is_border = padded(op[0].filled(op[0].sizes(), 0), before, after, how, 1);
  return where(is_border, op[2].reshaped({}), padded(op[0], before, after));
}

results lower_center_crop_pad(const call& op) {
  const integers sizes = op[1].value().to_integers();
  const integers axes = op.has("axes") ? op.list("axes") : counting(0, op[0].rank());
  need(sizes.size() == axes.size(), "{} axes cannot have the sizes {}", axes.size(), to_string(sizes));
  integers before(op[0].rank(), 0);
  integers after(op[0].rank(), 0);
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const int64_t axis = op[0].axis(axes[index]);
    need(sizes[index] >= 0, "the sizes {} must not be negative", to_string(sizes));
    before[axis] = (sizes[index] - op[0].size(axis)) / 2;
    after[axis] = sizes[index] - op[0].size(axis) - before[axis];
  }
  return padded(op[0], before, after);
}

int64_t block_size(const call& op) {
  const int64_t block = op.integer("blocksize");
  need(op[0].rank() == 4 && block > 0 && block < (1 << 16), "{} has no blocks of size {}", shape_text(op[0]), block);
  return block;
}

results lower_depth_to_space(const call& op) {
  const int64_t block = block_size(op);
  const integers& in = op[0].sizes();
  const int64_t depth = in[1] / (block * block);
  const symbol moved = op.text("mode", "DCR") == "DCR"
                           ? op[0].reshaped({in[0], block, block, depth, in[2], in[3]}).permuted({0, 3, 4, 1, 5, 2})
                           : op[0].reshaped({in[0], depth, block, block, in[2], in[3]}).permuted({0, 1, 4, 2, 5, 3});
  return moved.reshaped({in[0], depth, in[2] * block, in[3] * block});
}

results lower_space_to_depth(const call& op) {
  const int64_t block = block_size(op);
  const integers& in = op[0].sizes();
  const symbol blocks = op[0].reshaped({in[0], in[1], in[2] / block, block, in[3] / block, block});
  const symbol moved =
      blocks.permuted(op.text("mode", "DCR") == "DCR" ? integers{0, 3, 5, 1, 2, 4} : integers{0, 1, 3, 5, 2, 4});
  return moved.reshaped({in[0], in[1] * block * block, in[2] / block, in[3] / block});
}

results lower_trilu(const call& op) {
  const symbol diagonal = op[0].coordinates(-1) - op[0].coordinates(-2);
  const symbol first = op.optional(1) ? op[1].reshaped({}) : diagonal.scalar(0);
  return where(combine(op.flag("upper", true) ? eltwise_mode::ge : eltwise_mode::le, diagonal, first), op[0], 0);
}

constexpr auto table = std::to_array<onnx_operator>({
    {"CenterCropPad", lower_center_crop_pad, "axes"},
    {"Concat", lower_concat, "axis"},
    {"DepthToSpace", lower_depth_to_space, "blocksize mode=CRD|DCR"},
    {"Expand", lower_expand},
    {"Flatten", lower_flatten, "axis"},
    {"Pad", lower_pad, "mode=constant|edge|reflect|wrap pads value", 1, 2},
    {"Reshape", lower_reshape, "allowzero shape"},
    {"Slice", lower_slice, "axes ends starts"},
    {"SpaceToDepth", lower_space_to_depth, "blocksize mode=CRD|DCR"},
    {"Split", lower_split, "axis num_outputs split", any_number},
    {"Squeeze", lower_squeeze, "axes"},
    {"Tile", lower_tile, "", 1, 6},
    {"Transpose", lower_transpose, "perm"},
    {"Trilu", lower_trilu, "upper"},
    {"Unsqueeze", lower_unsqueeze, "axes"},
});

}  // namespace

operator_table movement_operators() { return table; }

}  // namespace topofuse::onnx_import
