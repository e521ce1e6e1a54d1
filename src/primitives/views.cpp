// The primitives that only change how values are addressed.
#include <algorithm>

#include "primitives/rules.hpp"
#include "topofuse/primitives/movement.hpp"

namespace topofuse {

std::optional<strided> view_of(const reshape& change, const strided& input) { return input.reshaped(change.sizes); }

primitive_id lower(const reshape& change, lowering& out) {
  const shape before = out.shape_of(change.input);
  integers sizes = change.sizes;
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    *open = before.count() / std::max<int64_t>(shape(sizes).count(), 1);
  }
  if (shape(sizes).count() != before.count())
    reject("{} cannot be reshaped to {}", out.describe(change.input), to_string(change.sizes));
  return sizes == before.sizes() ? change.input : out.emit(reshape("", "", sizes), {change.input});
}

std::optional<strided> view_of(const permute& change, const strided& input) { return input.permuted(change.order); }

primitive_id lower(const permute& change, lowering& out) {
  const int rank = out.shape_of(change.input).rank();
  if (std::ssize(checked_axes(change.order, rank)) != rank) {
    reject("the order {} must name each axis of {}", to_string(change.order), out.describe(change.input));
  }
  integers order;
  for (const int64_t axis : change.order) order.push_back(checked_axis(axis, rank));
  return order == counting(0, rank) ? change.input : out.emit(permute("", "", order), {change.input});
}

std::optional<strided> view_of(const crop& part, const strided& input) {
  strided view = input;
  for (int axis = 0; axis < input.rank(); ++axis) {
    view = view.cropped(axis, part.start[axis], part.size[axis], part.step.empty() ? 1 : part.step[axis]);
  }
  return view;
}

primitive_id lower(const crop& part, lowering& out) {
  const shape whole = out.shape_of(part.input);
  const integers step = part.step.empty() ? integers(whole.rank(), 1) : part.step;
  if (part.size.rank() != whole.rank() || std::ssize(part.start) != whole.rank() || std::ssize(step) != whole.rank()) {
    reject("size, start and step need a value for each axis of {}", out.describe(part.input));
  }
  for (int axis = 0; axis < whole.rank(); ++axis) {
    const wide_integer last = part.start[axis] + wide_integer{part.size[axis] - 1} * step[axis];
    const auto is_inside = [&](wide_integer at) { return at >= 0 && at < whole[axis]; };
    if (part.size[axis] > 0 && !(is_inside(part.start[axis]) && is_inside(last))) {
      reject("{} values from {} on, {} apart, leave axis {} of {}", part.size[axis], part.start[axis], step[axis], axis,
             out.describe(part.input));
    }
  }
  return part.size == whole && step == integers(whole.rank(), 1) ? part.input : out.emit(part, {part.input});
}

primitive_id lower(const split& cut, lowering& out) {
  const shape whole = out.shape_of(cut.input);
  const int64_t axis = checked_axis(cut.axis, whole.rank());
  integers sizes = whole.sizes();
  integers start(whole.rank());
  primitive_ids parts;
  for (const int64_t size : cut.sizes) {
    sizes[axis] = size;
    parts.push_back(out.add(crop("", cut.input, shape(sizes), start)));
    start[axis] += size;
  }
  if (start[axis] != whole[axis])
    reject("the sizes {} do not add up to axis {} of {}", to_string(cut.sizes), axis, out.describe(cut.input));
  return out.emit_results(parts);
}

std::optional<strided> view_of(const broadcast& repeat, const strided& input) {
  return input.broadcast_to(repeat.size.sizes());
}

primitive_id lower(const broadcast& repeat, lowering& out) {
  const shape before = out.shape_of(repeat.input);
  if (broadcast_shape(before, repeat.size) != repeat.size) {
    reject("{} does not broadcast to {}", out.describe(repeat.input), to_string(repeat.size));
  }
  return before == repeat.size ? repeat.input : out.emit(repeat, {repeat.input});
}

}  // namespace topofuse
