#include "runtime/saving.hpp"

#include <algorithm>

#include "core/hash.hpp"
#include "core/memory_state.hpp"
#include "files/archive.hpp"
#include "files/positional_fields.hpp"
#include "opencl/executor.hpp"

namespace topofuse {

// Only the release that wrote a plan reads it, so its members need no names.
template <class T>
  requires is_one_of<T, compiled_plan, input_binding, plan, plan_port, step, kernel_launch, blas_product, binding,
                     placed_tensor, strided, launch_info, device_info>
void visit_fields(T& value, auto& visit) {
  visit_by_position(value, visit);
}

namespace {

layout bytes_layout(int64_t bytes) { return {data_types::u8, shape{bytes}}; }

}  // namespace

static plan_port blank(std::type_identity<plan_port> /*type*/) { return {"", bytes_layout(0), 0}; }

void visit_fields(buffer& value, auto& visit) {
  std::optional<memory> values;
  if (value.values) values = memory::attach(bytes_layout(value.bytes), value.values);
  auto& [role, bytes, constant, arena, arena_offset] = value;
  visit("role", role);
  visit("bytes", bytes);
  visit("values", values);
  visit("arena", arena);
  visit("arena_offset", arena_offset);
  if (values) constant = values->get_state()->bytes;
}

namespace {

/// Without the options that belong to one machine or one run.
record portable_options(build_options options) {
  options.graph_dumps_dir.clear();
  options.tuning_config.cache_file_path.clear();
  return to_record(options);
}

std::string key_of(device_info device, const record& options) {
  device.global_memory_bytes = 0;  // Drivers give what is free today.
  return hash_of(to_archive({record::list{{std::string(TOPOFUSE_VERSION)}, to_record(device), options}}));
}

std::vector<memory> allocate(const std::vector<plan_port>& ports) {
  std::vector<memory> memories;
  memories.reserve(ports.size());
  for (const plan_port& port : ports) memories.push_back(memory::allocate(port.value_layout));
  return memories;
}

/// Runs the set-up steps as a plan of their own, and makes constants of what they prepare.
void pack_weights(plan& whole, const device& target) {
  plan packing;
  packing.buffers = whole.buffers;
  packing.steps = std::exchange(whole.setup, {});
  for (std::size_t index = 0; index < packing.buffers.size(); ++index) {
    if (packing.buffers[index].is != buffer::role::prepared) continue;
    packing.buffers[index].is = buffer::role::output;
    packing.outputs.push_back({"", bytes_layout(packing.buffers[index].bytes), index});
  }
  const std::vector<plan_port> ports = packing.outputs;
  const std::vector<memory> packed = allocate(ports);
  executor packer(target, false);
  const std::shared_ptr<loaded_plan> loaded = packer.load(std::move(packing));
  packer.run(*loaded, {}, packed, executor::mode::time);
  for (std::size_t i = 0; i < ports.size(); ++i) {
    whole.buffers[ports[i].buffer].is = buffer::role::constant;
    whole.buffers[ports[i].buffer].values = host_view(packed[i]).bytes;
  }

  std::vector<bool> is_read(whole.buffers.size());
  for (const step& launch : whole.steps) {
    for (const binding& bound : launch.bindings) is_read[bound.tensor.buffer] = true;
  }
  for (std::size_t index = 0; index < whole.buffers.size(); ++index) {
    if (!is_read[index]) whole.buffers[index].values.reset();
  }
}

/// Runs the plan once, as a driver may make machine code only at a kernel's first launch.
void build_programs(compiled_plan& compiled, const device& target) {
  std::vector<memory> inputs = allocate(compiled.steps.inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const auto given = compiled.inputs.values.find(compiled.steps.inputs[i].name);
    if (given != compiled.inputs.values.end()) inputs[i] = given->second;
  }
  executor runner(target, false);
  const std::shared_ptr<loaded_plan> loaded = runner.load(compiled.steps);
  runner.run(*loaded, inputs, allocate(compiled.steps.outputs), executor::mode::time);
  compiled.steps.programs = runner.program_binaries();
}

}  // namespace

saved_model portable_model(const topology& primitives, const build_options& options) {
  return {topology_to_record(primitives), portable_options(options)};
}

void add_plan(saved_model& model, compiled_plan compiled, const device& target) {
  pack_weights(compiled.steps, target);
  build_programs(compiled, target);
  compiled.steps.lends_constants = true;
  model.made_for = key_of(target.info, model.options);
  model.compiled = to_record(compiled);
}

void write_model(const std::filesystem::path& file, const saved_model& model) { write_archive(file, to_record(model)); }
std::string to_bytes(const saved_model& model) { return to_archive(to_record(model)); }

std::optional<compiled_plan> saved_plan(const saved_model& model, const device_info& device,
                                        const build_options& options) {
  if (!options.graph_dumps_dir.empty() || model.made_for != key_of(device, portable_options(options))) return {};
  return from_record<compiled_plan>(model.compiled);
}

}  // namespace topofuse
