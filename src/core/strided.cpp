#include "core/strided.hpp"

#include <algorithm>

#include "core/errors.hpp"

namespace topofuse {

std::string to_string(const tensor_type& value) {
  return fmt::format("{} {}", to_string(value.type), to_string(value.shape));
}

strided strided::dense(const integers& sizes, const integers& order) {
  strided result{sizes, integers(sizes.size())};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    result.strides.at(*axis) = stride;
    stride *= std::max<int64_t>(sizes[*axis], 1);
  }
  return result;
}

strided strided::of(const layout& stored) {
  const integers sizes = stored.size.values();
  const integers lower = padding_values(stored.data_padding.lower, stored);
  strided result = dense(padded_shape(stored).sizes(), axis_order(stored.format, stored.size.rank));
  for (int axis = 0; axis < result.rank(); ++axis) result = result.cropped(axis, lower[axis], sizes[axis]);
  return result;
}

int64_t strided::begin() const {
  if (count() == 0) return 0;
  int64_t lowest = offset;
  for (int axis = 0; axis < rank(); ++axis) lowest += std::min<int64_t>((sizes[axis] - 1) * strides[axis], 0);
  return lowest;
}

int64_t strided::end() const {
  if (count() == 0) return 0;
  int64_t highest = offset;
  for (int axis = 0; axis < rank(); ++axis) highest += std::max<int64_t>((sizes[axis] - 1) * strides[axis], 0);
  return highest + 1;
}

integers strided::order() const {
  integers weights(rank());
  for (int axis = 0; axis < rank(); ++axis) {
    const bool moves = sizes[axis] > 1 && strides[axis] != 0;
    weights[axis] = moves ? std::abs(strides[axis]) : axis > 0 ? weights[axis - 1] : INT64_MAX;
  }
  integers axes = counting(0, rank());
  std::ranges::stable_sort(axes, [&](int64_t a, int64_t b) { return weights[a] > weights[b]; });
  return axes;
}

int64_t strided::fastest_axis() const {
  int64_t fastest = rank() - 1;
  for (const int64_t axis : order()) {
    if (sizes[axis] > 1 && strides[axis] != 0) fastest = axis;
  }
  return fastest;
}

bool strided::repeats() const { return std::ranges::contains(coalesced().strides, 0); }

bool strided::same_positions(const strided& other) const {
  if (sizes != other.sizes || offset != other.offset) return false;
  for (int axis = 0; axis < rank(); ++axis) {
    if (sizes[axis] > 1 && strides[axis] != other.strides[axis]) return false;
  }
  return true;
}

strided strided::permuted(const integers& axes) const { return {picked(sizes, axes), picked(strides, axes), offset}; }

strided strided::cropped(int64_t axis, int64_t start, int64_t size, int64_t step) const {
  strided result = *this;
  if (size > 0) result.offset += start * strides.at(axis);
  if (size > 1) result.strides[axis] *= step;
  result.sizes[axis] = size;
  return result;
}

strided strided::broadcast_to(const integers& target) const {
  strided result = with_unit_axes(0, std::ssize(target) - rank());
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result.sizes[axis] != target[axis]) result.strides[axis] = 0;
  }
  result.sizes = target;
  return result;
}

std::optional<strided> strided::reshaped(const integers& target) const {
  if (count() == 0) return row_major(target);
  strided runs = coalesced();
  strided result{target, integers(target.size()), offset};
  for (int axis = result.rank() - 1; axis >= 0; --axis) {
    if (target[axis] == 1) continue;
    if (runs.sizes.back() % target[axis] != 0) return std::nullopt;
    result.strides[axis] = runs.strides.back();
    runs.sizes.back() /= target[axis];
    runs.strides.back() *= target[axis];
    if (runs.sizes.back() == 1) {
      runs.sizes.pop_back();
      runs.strides.pop_back();
    }
  }
  return result;
}

strided strided::split(int64_t axis, int64_t outer) const {
  strided result = with_unit_axes(axis, 1);
  result.sizes[axis] = outer;
  result.sizes[axis + 1] /= outer;
  result.strides[axis] = strides[axis] * result.sizes[axis + 1];
  return result;
}

strided strided::with_unit_axes(int64_t axis, int64_t count) const {
  strided result = *this;
  result.sizes.insert(result.sizes.begin() + axis, count, 1);
  result.strides.insert(result.strides.begin() + axis, count, 0);
  return result;
}

strided strided::coalesced() const {
  strided result{{}, {}, offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (sizes[axis] == 1) continue;
    if (!result.sizes.empty() && result.strides.back() == sizes[axis] * strides[axis]) {
      result.sizes.back() *= sizes[axis];
      result.strides.back() = strides[axis];
    } else {
      result.sizes.push_back(sizes[axis]);
      result.strides.push_back(strides[axis]);
    }
  }
  return result;
}

int64_t strided::position_of(int64_t row_major_index) const {
  int64_t position = offset;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    position += row_major_index % sizes[axis] * strides[axis];
    row_major_index /= sizes[axis];
  }
  return position;
}

integers axis_order(format order, int rank) {
  if (rank < 2) return counting(0, rank);
  const integers spatial = counting(2, rank);
  switch (order) {
    case format::byxf: return joined(joined({0}, spatial), {1});
    case format::yxfb: return joined(spatial, {1, 0});
    case format::fyxb: return joined(joined({1}, spatial), {0});
    default: return counting(0, rank);
  }
}

integers padding_values(const tensor& amounts, const layout& stored) {
  tensor aligned = amounts;
  std::fill(aligned.spatial.begin() + std::max(amounts.rank - 2, 0), aligned.spatial.end(), 0);
  aligned.rank = stored.size.rank;
  integers values = aligned.values();
  if (std::ranges::any_of(values, [](int64_t value) { return value < 0; })) {
    reject("a layout's padding cannot be negative, but is {}", to_string(values));
  }
  return values;
}

shape padded_shape(const layout& stored) {
  integers sizes = stored.get_shape().sizes();
  for (const tensor& side : {stored.data_padding.lower, stored.data_padding.upper}) {
    const integers amounts = padding_values(side, stored);
    std::ranges::transform(sizes, amounts, sizes.begin(), std::plus<>());
  }
  return shape(sizes);
}

}  // namespace topofuse
