#pragma once

#include <algorithm>

#include "core/plan.hpp"
#include "topofuse/device_info.hpp"

namespace topofuse {

/// Whether a step with these bindings runs once, when the network is built.
inline bool is_setup(const std::vector<binding>& bindings) {
  return std::ranges::any_of(bindings,
                             [](const binding& bound) { return bound.is_written && bound.tensor.is_constant; });
}

/// The end of a plan, where a candidate adds its steps and scratch buffers.
class step_list {
 public:
  step_list(plan& target, const device_info& device) : plan_(target), device_(device) {}

  const device_info& device() const { return device_; }

  /// A new buffer. A constant one is filled once, when the network is built, and kept.
  placed_tensor scratch(data_types type, const strided& view, bool is_constant = false) {
    const auto bytes = static_cast<int64_t>(view.end() * size_of(type));
    plan_.buffers.push_back({is_constant ? buffer::role::prepared : buffer::role::working, bytes});
    return {plan_.buffers.size() - 1, type, view, is_constant};
  }

  /// A new buffer that holds `values`.
  placed_tensor constant(const host_tensor& values) {
    const auto bytes = static_cast<int64_t>(values.view.end() * size_of(values.type));
    plan_.buffers.push_back({buffer::role::constant, bytes, values.bytes});
    return {plan_.buffers.size() - 1, values.type, values.view, true};
  }

  /// Lets a kernel read `values` past the tensor's end. False if the buffer is not the plan's own to grow.
  bool make_room_after(const placed_tensor& tensor, int64_t values) {
    buffer& held = plan_.buffers[tensor.buffer];
    if (held.is != buffer::role::working) return false;
    held.bytes = std::max<int64_t>(held.bytes, (tensor.view.end() + values) * size_of(tensor.type));
    return true;
  }

  void add(step added) { (is_setup(added.bindings) ? plan_.setup : plan_.steps).push_back(std::move(added)); }

 private:
  plan& plan_;
  const device_info& device_;
};

}  // namespace topofuse
