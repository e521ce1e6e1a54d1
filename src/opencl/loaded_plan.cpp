#include "opencl/loaded_plan.hpp"

#include <algorithm>
#include <utility>

#include "core/errors.hpp"
#include "core/hash.hpp"
#include "opencl/blas.hpp"
#include "opencl/buffer_blocks.hpp"

namespace topofuse {
namespace {

// Room after an arena that `executor::mode::check` watches.
constexpr int64_t guard_bytes = 4096;

bool is_port(buffer::role role) { return role == buffer::role::input || role == buffer::role::output; }
bool is_rebound(buffer::role role) { return is_port(role) || role == buffer::role::working; }

std::size_t written_by(const step& launch) {
  return std::ranges::find(launch.bindings, true, &binding::is_written)->tensor.buffer;
}

// For each constant and prepared buffer, a hash of what it holds or of how it is made.
std::vector<std::string> content_keys(const plan& whole) {
  std::vector<std::string> keys(whole.buffers.size());
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const buffer& held = whole.buffers[i];
    if (held.is == buffer::role::constant && held.values)
      keys[i] = hash_of({reinterpret_cast<const char*>(held.values.get()), static_cast<std::size_t>(held.bytes)});
  }
  for (const step& launch : whole.setup) {
    const auto& kernel = std::get<kernel_launch>(launch.work);
    std::string recipe = kernel.source + to_string(run_time_values(kernel, baked_sizes(kernel.sizes.size())));
    for (const binding& bound : launch.bindings) {
      if (!bound.is_written) recipe += fmt::format(" {} {}", keys[bound.tensor.buffer], bound.tensor.view.offset);
    }
    keys[written_by(launch)] = hash_of(recipe);
  }
  return keys;
}

}  // namespace

loaded_plan::loaded_plan(plan compiled, shared_resources& shared)
    : plan_(std::move(compiled)), shared_(shared), buffers_(plan_.buffers.size()) {
  const device_info& info = shared.target.info;
  if (static_cast<int64_t>(device_bytes()) > info.global_memory_bytes) {
    throw device_error(
        fmt::format("the network needs {} bytes, but {} has {}", device_bytes(), info.name, info.global_memory_bytes));
  }
  std::vector<const step*> steps;
  for (const std::vector<step>* list : {&plan_.setup, &plan_.steps}) {
    for (const step& launch : *list) steps.push_back(&launch);
  }
  const std::vector<std::shared_ptr<const compiled_kernel>> kernels =
      shared.kernels.compile(steps, std::exchange(plan_.programs, {}));
  prepare_weights(kernels);
  kernels_.assign(kernels.begin() + std::ssize(plan_.setup), kernels.end());
  plan_.setup.clear();
  for (step& launch : plan_.steps) {
    if (auto* work = std::get_if<kernel_launch>(&launch.work)) {
      std::string().swap(work->source);
      work->libraries.clear();
    }
  }
  make_ready();
}

loaded_plan::loaded_plan(const loaded_plan& original, shared_resources& shared)
    : plan_(original.plan_), shared_(shared), buffers_(original.buffers_), kernels_(original.kernels_) {
  make_ready();
}

void loaded_plan::make_ready() {
  std::vector<cl::Buffer>& arenas = shared_.arenas;
  arenas.resize(std::max(arenas.size(), plan_.arena_bytes.size()));
  for (std::size_t i = 0; i < plan_.arena_bytes.size(); ++i) {
    const auto bytes = static_cast<std::size_t>(
        std::min(plan_.arena_bytes[i] + guard_bytes, shared_.target.info.max_allocation_bytes));
    if (arenas[i]() == nullptr || arenas[i].getInfo<CL_MEM_SIZE>() < bytes)
      arenas[i] = new_arena(shared_.target, static_cast<int64_t>(bytes));
  }
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (is_rebound(plan_.buffers[i].is)) buffers_[i] = std::make_shared<cl::Buffer>();
  }
  for (std::size_t i = 0; i < plan_.steps.size(); ++i)
    runnables_.push_back(make_runnable(plan_.steps[i], kernels_[i].get(), i > 0 ? runnables_.back() : runnable{}));
}

std::vector<bool> loaded_plan::find_or_place_weights() {
  std::erase_if(shared_.weights, [](const auto& entry) { return entry.second.block.expired(); });
  std::vector<bool> is_kept(buffers_.size());
  for (const step& launch : plan_.setup) is_kept[written_by(launch)] = true;
  for (const step& launch : plan_.steps) {
    for (const binding& bound : launch.bindings) {
      if (plan_.buffers[bound.tensor.buffer].is == buffer::role::constant) is_kept[bound.tensor.buffer] = true;
    }
  }
  const auto put = [&](std::size_t index, const buffer_part& part) {
    buffers_[index] = part.block;
    plan_.buffers[index].arena_offset = part.offset;
  };
  const std::vector<std::string> keys = shared_.shares_weights ? content_keys(plan_) : std::vector<std::string>();
  std::vector<bool> is_new(buffers_.size());
  std::vector<const buffer*> missing;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!is_kept[i]) continue;
    const auto known = keys.empty() ? shared_.weights.end() : shared_.weights.find(keys[i]);
    if (known != shared_.weights.end()) put(i, {known->second.block.lock(), known->second.offset});
    is_new[i] = !buffers_[i];
    if (is_new[i]) missing.push_back(&plan_.buffers[i]);
  }
  const std::vector<buffer_part> parts = place_weights(shared_.target, missing, plan_.lends_constants);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::size_t index = missing[i] - plan_.buffers.data();
    put(index, parts[i]);
    if (!keys.empty()) shared_.weights[keys[index]] = {parts[i].block, parts[i].offset};
  }
  return is_new;
}

void loaded_plan::prepare_weights(const std::vector<std::shared_ptr<const compiled_kernel>>& setup_kernels) {
  const std::vector<bool> is_new = find_or_place_weights();
  // A constant that only set-up steps read is lent to the device, and not kept there.
  std::vector<std::size_t> lent;
  // Whatever throws, the steps must end before the lent bytes go.
  const std::unique_ptr<_cl_command_queue, decltype(&clFinish)> finishing(shared_.queue(), clFinish);
  for (std::size_t i = 0; i < plan_.setup.size(); ++i) {
    const step& launch = plan_.setup[i];
    if (!is_new[written_by(launch)]) continue;
    for (const binding& bound : launch.bindings) {
      const buffer& held = plan_.buffers[bound.tensor.buffer];
      if (buffers_[bound.tensor.buffer]) continue;
      buffers_[lent.emplace_back(bound.tensor.buffer)] = std::make_shared<cl::Buffer>(
          shared_.target.opencl->context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, held.bytes, held.values.get());
    }
    runnable ready = make_runnable(launch, setup_kernels[i].get(), {});
    enqueue(launch, ready, nullptr, nullptr);
    // Waiting each time keeps a device's copies of the lent bytes few.
    if (!shared_.target.info.shares_host_memory) shared_.queue.finish();
    for (const std::size_t index : std::exchange(lent, {})) buffers_[index].reset();
  }
  shared_.queue.finish();
  for (buffer& held : plan_.buffers) held.values.reset();
}

loaded_plan::runnable loaded_plan::make_runnable(const step& launch, const compiled_kernel* compiled,
                                                 const runnable& previous) const {
  if (compiled == nullptr) return {};
  const auto& work = std::get<kernel_launch>(launch.work);
  if (work.is_chained) {
    if (previous.chain && previous.chain->try_to_add(launch, *compiled))
      return {{}, previous.chain, previous.position + 1};
    const launch_chain::locator locate{std::bind_front(&loaded_plan::buffer_of, this),
                                       std::bind_front(&loaded_plan::first_offset_of, this),
                                       std::bind_front(&loaded_plan::slice_start, this)};
    const auto chain = std::make_shared<launch_chain>(shared_.target, compiled->program, locate);
    if (!chain->try_to_add(launch, *compiled)) fail("{} has too many buffers for a chain", launch.info.kernel);
    return {{}, chain};
  }
  cl::Kernel kernel(compiled->program, kernel_name(compiled->number).c_str());
  cl_uint next = 0;
  for (const binding& bound : launch.bindings) {
    if (!is_rebound(plan_.buffers[bound.tensor.buffer].is)) kernel.setArg(next, buffer_of(bound.tensor));
    kernel.setArg<cl_long>(next + 1, offset_of(bound.tensor));
    next += 2;
  }
  for (const int64_t value : run_time_values(work, compiled->sizes)) kernel.setArg<cl_long>(next++, value);
  return {kernel};
}

const cl::Buffer& loaded_plan::buffer_of(const placed_tensor& tensor) const {
  const buffer& held = plan_.buffers[tensor.buffer];
  return held.is == buffer::role::working ? shared_.arenas[held.arena] : *buffers_[tensor.buffer];
}

int64_t loaded_plan::slice_start(const placed_tensor& tensor) const {
  const buffer& held = plan_.buffers[tensor.buffer];
  return is_port(held.is) ? held.bytes / plan_.slices * slice_ : 0;
}

int64_t loaded_plan::first_offset_of(const placed_tensor& tensor) const {
  return plan_.buffers[tensor.buffer].arena_offset / static_cast<int64_t>(size_of(tensor.type)) + tensor.view.offset;
}

int64_t loaded_plan::offset_of(const placed_tensor& tensor) const {
  return first_offset_of(tensor) + slice_start(tensor) / static_cast<int64_t>(size_of(tensor.type));
}

void loaded_plan::bind(std::size_t port_buffer, const cl::Buffer& buffer) { *buffers_[port_buffer] = buffer; }

void loaded_plan::enqueue(std::size_t index, cl::Event* first, cl::Event* last) {
  enqueue(plan_.steps[index], runnables_[index], first, last);
}

void loaded_plan::enqueue_all() {
  for (int64_t slice = 0; slice < plan_.slices; ++slice) {
    select_slice(slice);
    for (std::size_t i = 0; i < runnables_.size(); ++i) {
      const runnable& ready = runnables_[i];
      if (!ready.chain) enqueue(i);
      if (ready.chain && ready.position == 0) ready.chain->enqueue(shared_.queue, 0, ready.chain->size(), nullptr);
    }
  }
}

void loaded_plan::enqueue(const step& launch, runnable& ready, cl::Event* first, cl::Event* last) {
  const std::vector<binding>& bound = launch.bindings;
  if (const auto* work = std::get_if<kernel_launch>(&launch.work)) {
    if (ready.chain) {
      ready.chain->enqueue(shared_.queue, ready.position, ready.position + 1, last);
    } else {
      for (std::size_t i = 0; i < bound.size(); ++i) {
        const buffer::role role = plan_.buffers[bound[i].tensor.buffer].is;
        if (is_rebound(role)) ready.kernel.setArg(2 * i, buffer_of(bound[i].tensor));
        if (is_port(role)) ready.kernel.setArg<cl_long>(2 * i + 1, offset_of(bound[i].tensor));
      }
      shared_.queue.enqueueNDRangeKernel(ready.kernel, cl::NullRange, work->work_items, work->work_group_size, nullptr,
                                         last);
    }
    if (first != nullptr) *first = *last;
    return;
  }
  // A library call is several launches, and gives an event for the last alone.
  if (first != nullptr) shared_.queue.enqueueMarkerWithWaitList(nullptr, first);
  enqueue_blas_product(shared_.queue, launch,
                       {buffer_of(bound[0].tensor), buffer_of(bound[1].tensor), buffer_of(bound[2].tensor)},
                       {offset_of(bound[0].tensor), offset_of(bound[1].tensor), offset_of(bound[2].tensor)});
  if (last != nullptr) shared_.queue.enqueueMarkerWithWaitList(nullptr, last);
}

std::size_t loaded_plan::device_bytes() const {
  std::vector<bool> is_used(plan_.buffers.size());
  for (const step& launch : plan_.steps) {
    for (const binding& bound : launch.bindings) is_used[bound.tensor.buffer] = true;
  }
  int64_t bytes = 0;
  for (const int64_t arena : plan_.arena_bytes) bytes += arena;
  for (std::size_t i = 0; i < plan_.buffers.size(); ++i) {
    if (is_used[i] && plan_.buffers[i].is != buffer::role::working) bytes += plan_.buffers[i].bytes;
  }
  return bytes;
}

const plan& plan_of(const loaded_plan& loaded) { return loaded.get_plan(); }
std::size_t device_bytes_of(const loaded_plan& loaded) { return loaded.device_bytes(); }

}  // namespace topofuse
