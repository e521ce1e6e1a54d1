#include "trust/plan_checker.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace topofuse::testing {
namespace {

class memory_replay {
 public:
  explicit memory_replay(const plan& whole) : plan_(whole), own_(whole.buffers.size()) {
    for (const int64_t bytes : whole.arena_bytes) arenas_.emplace_back(bytes);
  }

  std::string fault_of(const step& launch, bool is_setup) {
    // Writes go first, so that one over the step's own operands shows.
    for (const bool writes : {true, false}) {
      for (const binding& bound : launch.bindings) {
        if (bound.is_written != writes || bound.tensor.view.count() == 0) continue;
        if (const std::string_view fault = fault_of(bound, launch, is_setup); !fault.empty())
          return fmt::format("\"{}\" of {} for \"{}\" {}", bound.name, launch.info.kernel, launch.info.node, fault);
      }
    }
    return {};
  }

  bool is_complete(const plan_port& output) { return written_[output.buffer] == plan_.buffers[output.buffer].bytes; }

 private:
  struct writer {
    const step* launch = nullptr;
    std::size_t buffer = 0;
  };

  bool is_intact(std::size_t buffer, const std::vector<writer>& bytes) {
    const auto is_held = [&](const writer& last) { return last.launch != nullptr && last.buffer == buffer; };
    return written_[buffer] > 0 && std::ranges::count_if(bytes, is_held) == written_[buffer];
  }

  std::string_view fault_of(const binding& bound, const step& launch, bool is_setup) {
    const placed_tensor& tensor = bound.tensor;
    const buffer& held = plan_.buffers[tensor.buffer];
    const auto size = static_cast<int64_t>(size_of(tensor.type));
    const bool is_working = held.is == buffer::role::working;
    const bool is_kept = held.is == buffer::role::constant || held.is == buffer::role::prepared;
    // The GPU's product views an image with its padding, and reads only what is inside.
    const bool is_masked = bound.name == "left" && launch.info.kernel.starts_with("gpu/product");
    if (!is_masked && (tensor.view.begin() < 0 || tensor.view.end() * size > held.bytes)) return "leaves its buffer";
    if (is_setup && !is_kept) return "does not exist when the network is built";
    if (held.is == buffer::role::input || held.is == buffer::role::constant)
      return bound.is_written ? "writes an input or a constant" : "";
    if (bound.is_written && is_kept && !is_setup) return "writes prepared weights";

    if (!is_working) own_[tensor.buffer].resize(held.bytes);
    std::vector<writer>& bytes = is_working ? arenas_.at(held.arena) : own_[tensor.buffer];
    if (held.arena_offset % size != 0 || held.arena_offset + held.bytes > std::ssize(bytes)) return "leaves its arena";
    if (is_masked) return is_intact(tensor.buffer, bytes) ? "" : "reads a buffer that was overwritten";
    if (bound.is_written) written_[tensor.buffer] += tensor.view.count() * size;
    std::string_view fault;
    tensor.view.for_each([&](int64_t position) {
      writer* first = bytes.data() + held.arena_offset + position * size;
      for (writer* last = first; last != first + size; ++last) {
        const bool is_held = last->launch != nullptr && last->buffer == tensor.buffer;
        if (bound.is_written && is_held) fault = "writes a value that was written before";
        if (!bound.is_written && !is_held) fault = "reads a value that was overwritten, or never written";
        if (!bound.is_written && last->launch == &launch) fault = "is written by the step that reads it";
        if (bound.is_written) *last = {&launch, tensor.buffer};
      }
    });
    return fault;
  }

  const plan& plan_;
  std::vector<std::vector<writer>> arenas_;
  std::vector<std::vector<writer>> own_;
  std::map<std::size_t, int64_t> written_;  ///< bytes, by buffer
};

}  // namespace

std::string memory_fault_of(const plan& whole, const device_info& device) {
  for (const int64_t bytes : whole.arena_bytes) {
    if (bytes > device.max_allocation_bytes) return "an arena is larger than the device allows";
  }
  memory_replay replay(whole);
  for (const std::vector<step>* steps : {&whole.setup, &whole.steps}) {
    for (const step& launch : *steps) {
      if (std::string fault = replay.fault_of(launch, steps == &whole.setup); !fault.empty()) return fault;
    }
  }
  for (const plan_port& output : whole.outputs) {
    if (!replay.is_complete(output)) return fmt::format("part of the output \"{}\" is never written", output.name);
  }
  return {};
}

}  // namespace topofuse::testing
