#include "core/host_tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/errors.hpp"

namespace topofuse {
namespace {

template <class T, class Number>
T converted(Number value) {
  if constexpr (std::is_same_v<T, bool>) {
    return value != 0;
  } else if constexpr (std::is_integral_v<T> && std::is_same_v<Number, double>) {
    using limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value >= static_cast<double>(limits::max())) return limits::max();
    return value <= static_cast<double>(limits::min()) ? limits::min() : static_cast<T>(value);
  } else if constexpr (std::is_class_v<T>) {
    return static_cast<float>(value);
  } else {
    return static_cast<T>(value);
  }
}

}  // namespace

std::shared_ptr<std::byte> allocate_bytes(std::size_t size) {
  // calloc leaves large blocks untouched until they are used, which aligned_alloc and memset would not.
  const std::size_t alignment = size < huge_page ? 128 : huge_page;
  std::size_t space = size + alignment;
  void* start = std::calloc(space, 1);
  if (start == nullptr) throw device_error(fmt::format("out of host memory: {} bytes are needed", size));
  const std::shared_ptr<void> block(start, std::free);
  std::align(alignment, size, start, space);
  // Faulting in small pages would take half of a model's start-up.
  if (size >= huge_page) madvise(start, size / huge_page * huge_page, MADV_HUGEPAGE);
  return {block, static_cast<std::byte*>(start)};
}

host_tensor host_tensor::zeros(const tensor_type& of) {
  return {of.type, strided::row_major(of.shape.sizes()), allocate_bytes(of.shape.count() * size_of(of.type))};
}

template <class Number>
host_tensor host_tensor::from(const tensor_type& of, const std::vector<Number>& values) {
  if (std::ssize(values) != of.shape.count()) reject("{} values do not fill {}", values.size(), to_string(of.shape));
  host_tensor result = zeros(of);
  with_type(of.type, [&]<class T>(T) { std::ranges::transform(values, result.data<T>(), converted<T, Number>); });
  return result;
}

template <class Number>
std::vector<Number> host_tensor::values() const {
  std::vector<Number> result(view.count());
  with_type(type, [&]<class T>(T) {
    using stored = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;
    using exact = std::conditional_t<std::is_class_v<T>, float, T>;
    view.for_each([next = result.data(), source = data<stored>()](int64_t position) mutable {
      *next++ = static_cast<Number>(static_cast<exact>(source[position]));
    });
  });
  return result;
}

template host_tensor host_tensor::from(const tensor_type&, const std::vector<double>&);
template host_tensor host_tensor::from(const tensor_type&, const std::vector<wide_integer>&);
template std::vector<double> host_tensor::values() const;
template std::vector<wide_integer> host_tensor::values() const;

host_tensor host_tensor::row_major() const {
  if (view.same_positions(strided::row_major(view.sizes))) return *this;
  host_tensor result = zeros(get_type());
  with_type(type, [&]<class T>(T) {
    view.for_each(
        [next = result.data<T>(), source = data<T>()](int64_t position) mutable { *next++ = source[position]; });
  });
  return result;
}

void host_tensor::assign(const host_tensor& source) const {
  const host_tensor ordered = source.row_major();
  with_type(type, [&]<class T>(T) {
    view.for_each(
        [next = ordered.data<T>(), target = data<T>()](int64_t position) mutable { target[position] = *next++; });
  });
}

std::pair<double, double> value_range(data_types type) {
  return with_type(type, []<class T>(T) -> std::pair<double, double> {
    if constexpr (std::is_integral_v<T>) {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    } else {
      return {-INFINITY, INFINITY};
    }
  });
}

}  // namespace topofuse
