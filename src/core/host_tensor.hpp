#pragma once

#include <memory>
#include <vector>

#include "core/strided.hpp"

namespace topofuse {

/// Holds any value of any integer type.
__extension__ using wide_integer = __int128;

inline constexpr std::size_t huge_page = 2 << 20;

/// Zero-filled, and aligned so that a device which shares the host's memory can use it in place.
std::shared_ptr<std::byte> allocate_bytes(std::size_t size);

/// A view of values on the host. Copies share the bytes.
struct host_tensor {
  data_types type = data_types::f32;
  strided view;
  std::shared_ptr<std::byte> bytes;

  /// Zero-filled and row-major.
  static host_tensor zeros(const tensor_type& of);
  /// From row-major values, converted as `reorder` does. `Number` is `double` or `wide_integer`.
  template <class Number>
  static host_tensor from(const tensor_type& of, const std::vector<Number>& values);

  shape get_shape() const { return shape(view.sizes); }
  tensor_type get_type() const { return {type, get_shape()}; }
  host_tensor viewed(strided other) const { return {type, std::move(other), bytes}; }

  /// In logical row-major order. `Number` is `double` or `wide_integer`.
  template <class Number>
  std::vector<Number> values() const;
  /// This tensor if it is row-major already, and otherwise a copy that is.
  host_tensor row_major() const;
  /// Overwrites the viewed values with those of a tensor of the same type and shape.
  void assign(const host_tensor& source) const;

  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(bytes.get());
  }
};

/// Calls `function(Number{})` with the type in which the reference interpreter computes `type`.
template <class Function>
decltype(auto) with_number(data_types type, Function&& function) {
  return is_float(type) ? function(double{}) : function(wide_integer{});
}

/// The least and greatest value of a type: the infinities for a float.
std::pair<double, double> value_range(data_types type);

}  // namespace topofuse
