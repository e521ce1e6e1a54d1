#pragma once

#include <optional>

#include "core/arithmetic.hpp"
#include "topofuse/layout.hpp"

namespace topofuse {

struct tensor_type {
  data_types type = data_types::f32;
  topofuse::shape shape;

  bool operator==(const tensor_type&) const = default;
};

std::string to_string(const tensor_type& value);

/// Where a tensor's values are in a buffer, counted in values. A stride may be zero or negative.
struct strided {
  integers sizes;
  integers strides;
  int64_t offset = 0;

  /// Without gaps. `order` lists the axes slowest first.
  static strided dense(const integers& sizes, const integers& order);
  static strided row_major(const integers& sizes) { return dense(sizes, counting(0, std::ssize(sizes))); }
  static strided of(const layout& stored);

  int rank() const { return static_cast<int>(sizes.size()); }
  int64_t count() const { return product(sizes); }
  /// The lowest position, and one past the highest.
  int64_t begin() const;
  int64_t end() const;
  /// The axes slowest first. One that does not move follows its logical predecessor.
  integers order() const;
  /// The axis of more than one value with the smallest non-zero stride, or the last axis if there is none.
  int64_t fastest_axis() const;
  /// Whether an axis is broadcast.
  bool repeats() const;
  /// Whether both put each value in the same position.
  bool same_positions(const strided& other) const;

  /// Axis i of the result is axis `axes[i]`. An axis that is left out stays at its first value.
  strided permuted(const integers& axes) const;
  strided cropped(int64_t axis, int64_t start, int64_t size, int64_t step = 1) const;
  strided broadcast_to(const integers& target) const;
  /// Nothing, when no strides give the same row-major sequence under the new sizes.
  std::optional<strided> reshaped(const integers& target) const;
  /// Replaces an axis by `outer` and what is left.
  strided split(int64_t axis, int64_t outer) const;
  /// Inserts `count` axes of size 1 before `axis`.
  strided with_unit_axes(int64_t axis, int64_t count) const;
  /// The same sequence of positions with the fewest axes.
  strided coalesced() const;

  /// Calls `visit(position)` for each value, in logical row-major order.
  template <class Visit>
  void for_each(Visit&& visit) const {
    const strided flat = coalesced();
    const int64_t run = flat.sizes.empty() ? 1 : flat.sizes.back();
    const int64_t step = flat.sizes.empty() ? 0 : flat.strides.back();
    for (int64_t first = 0, total = count(); first < total; first += run) {
      const int64_t start = flat.position_of(first);
      for (int64_t i = 0; i < run; ++i) visit(start + i * step);
    }
  }
  int64_t position_of(int64_t row_major_index) const;
};

/// The axes of a format, slowest first.
integers axis_order(format order, int rank);
/// A padding's values for each axis of `stored`.
integers padding_values(const tensor& amounts, const layout& stored);
shape padded_shape(const layout& stored);

}  // namespace topofuse
