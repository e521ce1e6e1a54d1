#include "core/arithmetic.hpp"

#include <algorithm>
#include <numeric>

#include "core/errors.hpp"

namespace topofuse {

int64_t product(const integers& values) { return std::ranges::fold_left(values, int64_t{1}, std::multiplies<>()); }

integers counting(int64_t first, int64_t last) {
  integers values(std::max<int64_t>(last - first, 0));
  std::ranges::iota(values, first);
  return values;
}

integers joined(integers front, const integers& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

integers picked(const integers& values, const integers& positions) {
  integers result;
  result.reserve(positions.size());
  for (const int64_t position : positions) result.push_back(values.at(position));
  return result;
}

integers inverse_permutation(const integers& order) {
  integers inverse(order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) inverse.at(order[i]) = i;
  return inverse;
}

int64_t checked_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) reject("axis {} does not exist at rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

integers checked_axes(const integers& axes, int rank) {
  integers sorted;
  for (const int64_t axis : axes) sorted.push_back(checked_axis(axis, rank));
  std::ranges::sort(sorted);
  if (std::adjacent_find(sorted.begin(), sorted.end()) != sorted.end()) reject("{} repeats an axis", to_string(axes));
  return sorted;
}

integers other_axes(const integers& axes, int rank) {
  integers others = counting(0, rank);
  for (const int64_t axis : axes) std::erase(others, axis);
  return others;
}

shape broadcast_shape(const shape& a, const shape& b) {
  integers sizes = (a.rank() > b.rank() ? a : b).sizes();
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    if (a[-back] != b[-back] && a[-back] != 1 && b[-back] != 1) {
      reject("{} and {} do not broadcast", to_string(a), to_string(b));
    }
    sizes[sizes.size() - back] = a[-back] == 1 ? b[-back] : a[-back];
  }
  return shape(sizes);
}

std::string to_string(const integers& values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return "[" + text + "]";
}

}  // namespace topofuse
