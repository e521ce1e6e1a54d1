#include "runtime/specialisation.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/memory_state.hpp"
#include "opencl/device_memory.hpp"

namespace topofuse {
namespace {

constexpr std::size_t most_pooled = 4;

// Neither a handle, a mapping nor a network's constant refers to it.
bool is_free(const memory& pooled) {
  return pooled.get_state().use_count() == 1 && pooled.get_state()->bytes.use_count() == 1;
}

const memory& ready_for_writing(const memory& destination, const plan_port& port) {
  const layout& given = destination.get_layout();
  if (given != port.value_layout) {
    reject("the output \"{}\" is {}, but its memory is {}", port.name, to_string(port.value_layout), to_string(given));
  }
  if (is_on_host(destination)) destination.pointer<std::byte>();
  return destination;
}

}  // namespace

specialisation::specialisation(std::shared_ptr<loaded_plan> loaded, const input_binding& inputs,
                               const primitive_ids& deciding)
    : loaded_(std::move(loaded)), inputs_{inputs.layouts, {}}, pools_(plan_of(*loaded_).outputs.size()) {
  for (const primitive_id& id : deciding) {
    const memory& given = inputs.values.at(id);
    const memory kept = memory::allocate(given.get_layout());
    std::ranges::copy(given.pointer<const std::byte>(), kept.pointer<std::byte>().begin());
    inputs_.values.emplace(id, kept);
  }
}

specialisation specialisation::copy_on(executor& sibling) const {
  specialisation copy(sibling.adopt(*loaded_), inputs_, {});
  copy.inputs_ = inputs_;
  return copy;
}

bool specialisation::serves(const input_binding& inputs) const {
  const auto is_unchanged = [&](const std::pair<const primitive_id, memory>& kept) {
    return std::ranges::equal(kept.second.pointer<const std::byte>(),
                              inputs.values.at(kept.first).pointer<const std::byte>());
  };
  return inputs.layouts == inputs_.layouts && std::ranges::all_of(inputs_.values, is_unchanged);
}

std::vector<memory> specialisation::take_outputs(const device& target,
                                                 const std::map<primitive_id, memory>& destinations) {
  std::vector<memory> outputs;
  for (std::size_t i = 0; i < pools_.size(); ++i) {
    const plan_port& port = plan_of(*loaded_).outputs[i];
    if (const auto given = destinations.find(port.name); given != destinations.end()) {
      outputs.push_back(ready_for_writing(given->second, port));
      continue;
    }
    std::vector<memory>& pool = pools_[i];
    if (const auto free = std::ranges::find_if(pool, is_free); free != pool.end()) {
      outputs.push_back(*free);
      continue;
    }
    if (pool.size() == most_pooled) pool.erase(pool.begin());
    outputs.push_back(pool.emplace_back(allocate_for(target, port.value_layout)));
  }
  return outputs;
}

}  // namespace topofuse
