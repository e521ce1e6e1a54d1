#include "primitives/slices.hpp"

#include <algorithm>
#include <utility>

namespace topofuse {

indexing around(const strided& view, const integers& middle) {
  integers slow;
  integers fast;
  for (const int64_t axis : view.order()) {
    if (!std::ranges::contains(middle, axis)) {
      fast.push_back(axis);
    } else if (view.sizes[axis] != 1) {
      slow = joined(slow, std::exchange(fast, {}));
    }
  }
  return {{slow, middle, fast}};
}

int64_t extent(const strided& view, const indexing& axes, std::size_t which) {
  return product(picked(view.sizes, axes.indices[which]));
}

void require_indices(const primitive_id& indices, const lowering& out) {
  const data_types type = out.type_of(indices);
  if (type != data_types::i32 && type != data_types::i64) {
    reject("the indices {} must be i32 or i64, but are {}", out.describe(indices), to_string(type));
  }
}

shape gathered_shape(const shape& input, const shape& indices, int64_t axis) {
  integers sizes = input.sizes();
  sizes.insert(sizes.erase(sizes.begin() + axis), indices.sizes().begin(), indices.sizes().end());
  return shape(sizes);
}

integers positions_of(const host_tensor& indices, int64_t size) {
  integers positions;
  for (const wide_integer index : indices.values<wide_integer>()) {
    positions.push_back(index < -size || index >= size ? -1 : static_cast<int64_t>(index < 0 ? index + size : index));
  }
  return positions;
}

}  // namespace topofuse
