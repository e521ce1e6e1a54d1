#include "opencl/executor.hpp"

#include <algorithm>
#include <deque>
#include <optional>

#include "core/errors.hpp"
#include "core/memory_state.hpp"
#include "opencl/device_memory.hpp"
#include "opencl/loaded_plan.hpp"

namespace topofuse {
namespace {

// A caller who never looks at results is held back after this many, so that they do not pile up.
constexpr std::size_t most_in_flight = 4;
constexpr cl_uchar poison = 0xff;  // NaN in every float type

struct execution {
  cl::Event done;
  std::vector<memory> memories;  ///< kept alive until then
};

cl::CommandQueue new_queue(const device& target) {
  const device::handles& opencl = *target.opencl;
  if (opencl.users_queue() != nullptr) return opencl.users_queue;
  return guarded([&] { return cl::CommandQueue(opencl.context, opencl.device, CL_QUEUE_PROFILING_ENABLE); });
}

// On a device that shares the host's memory the buffer is the bytes themselves, and the transfers copy nothing.
cl::Buffer device_side(const memory& values, const device& target) {
  memory::state& state = *values.get_state();
  const std::lock_guard lock(state.mutex);
  if (!state.device_side || state.device != target.opencl->context()) {
    const std::size_t bytes = state.value_layout.bytes_count();
    if (!state.bytes && bytes > 0)
      reject("the OpenCL buffer of {} is not of this engine's context", to_string(state.value_layout));
    const bool in_place = target.info.shares_host_memory && bytes > 0 && is_vector_aligned(state.bytes.get());
    state.device_side =
        std::make_shared<cl::Buffer>(target.opencl->context, CL_MEM_READ_WRITE | (in_place ? CL_MEM_USE_HOST_PTR : 0),
                                     std::max<std::size_t>(bytes, 1), in_place ? state.bytes.get() : nullptr);
    state.device = target.opencl->context();
  }
  return *static_cast<cl::Buffer*>(state.device_side.get());
}

// What there is to transfer, once any execution that writes it is done.
mapping<const std::byte> host_bytes(const memory& values) {
  return is_on_host(values) ? values.pointer<const std::byte>() : mapping<const std::byte>(nullptr, 0);
}

std::vector<std::byte> contents(const cl::CommandQueue& queue, const cl::Buffer& buffer) {
  std::vector<std::byte> bytes(buffer.getInfo<CL_MEM_SIZE>());
  queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes.size(), bytes.data());
  return bytes;
}

void run_checked(loaded_plan& loaded, std::size_t index, const cl::CommandQueue& queue) {
  const step& launch = loaded.get_plan().steps[index];
  std::vector<placed_tensor> written;
  for (const binding& bound : launch.bindings) {
    if (bound.is_written) written.push_back(bound.tensor);
  }
  const cl::Buffer buffer = loaded.buffer_of(written.back());
  std::vector<std::byte> before = contents(queue, buffer);
  loaded.enqueue(index);
  const std::vector<std::byte> after = contents(queue, buffer);
  for (const placed_tensor& result : written) {
    if (loaded.buffer_of(result)() != buffer()) continue;
    const auto size = static_cast<int64_t>(size_of(result.type));
    strided{result.view.sizes, result.view.strides, loaded.offset_of(result)}.for_each([&](int64_t position) {
      std::copy_n(after.begin() + position * size, size, before.begin() + position * size);
    });
  }
  if (before != after)
    fail("{} for \"{}\" writes outside its result", launch.info.kernel, launch.info.primitives.back());
}

// Holds a queue back while it lives. Otherwise a host that is still enqueuing takes a core from the launches it times.
class queue_gate {
 public:
  explicit queue_gate(const cl::CommandQueue& queue) : opened_(queue.getInfo<CL_QUEUE_CONTEXT>()) {
    const std::vector<cl::Event> awaited{opened_};
    queue.enqueueMarkerWithWaitList(&awaited);
  }
  queue_gate(const queue_gate&) = delete;
  queue_gate& operator=(const queue_gate&) = delete;
  ~queue_gate() { clSetUserEventStatus(opened_(), CL_COMPLETE); }

 private:
  cl::UserEvent opened_;
};

}  // namespace

struct executor::state {
  shared_resources shared;
  std::deque<execution> in_flight{};

  void upload(loaded_plan& loaded, const std::vector<memory>& inputs) {
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const mapping<const std::byte> bytes = host_bytes(inputs[i]);
      const cl::Buffer buffer = device_side(inputs[i], shared.target);
      loaded.bind(loaded.get_plan().inputs[i].buffer, buffer);
      if (!bytes.empty()) shared.queue.enqueueWriteBuffer(buffer, CL_FALSE, 0, bytes.size(), bytes.data());
    }
  }

  void fill_with_poison(const cl::Buffer& buffer) const {
    shared.queue.enqueueFillBuffer(buffer, poison, 0, buffer.getInfo<CL_MEM_SIZE>());
  }

  // A memory that many short-lived networks read would otherwise keep an event and a queue of each.
  void retire_oldest() {
    const std::vector<memory> memories = std::move(in_flight.front().memories);
    in_flight.pop_front();
    for (const memory& values : memories) {
      const auto uses_it = [&](const execution& later) {
        return std::ranges::contains(later.memories, values.get_state(), &memory::get_state);
      };
      if (std::ranges::any_of(in_flight, uses_it)) continue;
      const std::lock_guard lock(values.get_state()->mutex);
      values.get_state()->wait_for_readers.erase(this);
    }
  }

  // Queues the results' way back, and makes every memory wait for it.
  void finish_later(const std::vector<memory>& inputs, const std::vector<memory>& outputs) {
    execution next{{}, inputs};
    for (const memory& result : outputs) {
      const mapping<const std::byte> bytes = host_bytes(result);
      if (!bytes.empty()) {
        shared.queue.enqueueReadBuffer(device_side(result, shared.target), CL_FALSE, 0, bytes.size(),
                                       const_cast<std::byte*>(bytes.data()), nullptr, &next.done);
      }
      next.memories.push_back(result);
    }
    if (next.done() == nullptr) shared.queue.enqueueMarkerWithWaitList(nullptr, &next.done);
    shared.queue.flush();
    const auto wait = [done = next.done] { guarded([&] { done.wait(); }); };
    for (std::size_t i = 0; i < next.memories.size(); ++i) {
      memory::state& held = *next.memories[i].get_state();
      const std::lock_guard lock(held.mutex);
      (i < inputs.size() ? held.wait_for_readers[this] : held.wait_for_writer) = wait;
    }
    in_flight.push_back(std::move(next));
  }

  void poison_arenas_and(const std::vector<memory>& outputs) {
    for (const cl::Buffer& arena : shared.arenas) fill_with_poison(arena);
    for (const memory& result : outputs) {
      // A user's buffer may go on past the output.
      if (is_on_host(result)) fill_with_poison(device_side(result, shared.target));
    }
  }

  std::vector<double> run(loaded_plan& loaded, const std::vector<memory>& inputs, const std::vector<memory>& outputs,
                          mode how, const std::function<void(std::size_t)>& after_step) {
    const plan& steps = loaded.get_plan();
    if (how == mode::time && (shared.queue.getInfo<CL_QUEUE_PROPERTIES>() & CL_QUEUE_PROFILING_ENABLE) == 0)
      reject("timing needs a queue that was made with CL_QUEUE_PROFILING_ENABLE");
    upload(loaded, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i)
      loaded.bind(steps.outputs[i].buffer, device_side(outputs[i], shared.target));
    if (how == mode::check) poison_arenas_and(outputs);

    const std::size_t count = steps.steps.size();
    std::vector<std::pair<cl::Event, cl::Event>> events(how == mode::time ? count * steps.slices : 0);
    const bool goes_by_step = how != mode::enqueue || after_step;
    if (!goes_by_step) loaded.enqueue_all();
    std::optional<queue_gate> gate;
    const auto is_ours = [](const step& launch) { return std::holds_alternative<kernel_launch>(launch.work); };
    // CLBlast is free to wait for the queue.
    if (how == mode::time && shared.target.info.runs_on_host && !after_step &&
        std::ranges::all_of(steps.steps, is_ours))
      gate.emplace(shared.queue);
    for (std::size_t i = 0; goes_by_step && i < count * steps.slices; ++i) {
      loaded.select_slice(static_cast<int64_t>(i / count));
      switch (how) {
        case mode::enqueue: loaded.enqueue(i % count); break;
        case mode::time: loaded.enqueue(i % count, &events[i].first, &events[i].second); break;
        case mode::check: run_checked(loaded, i % count, shared.queue); break;
      }
      if (after_step) after_step(i);
    }
    gate.reset();
    // The results of a check come from the path that every other execution takes.
    if (how == mode::check && !after_step) {
      poison_arenas_and(outputs);
      loaded.enqueue_all();
    }
    finish_later(inputs, outputs);

    std::vector<double> seconds(events.size() / steps.slices);
    if (how == mode::time) shared.queue.finish();
    for (std::size_t i = 0; i < events.size(); ++i) {
      const auto& [first, last] = events[i];
      const cl_ulong nanoseconds =
          last.getProfilingInfo<CL_PROFILING_COMMAND_END>() - first.getProfilingInfo<CL_PROFILING_COMMAND_START>();
      seconds[i % count] += static_cast<double>(nanoseconds) * 1e-9;
    }
    return seconds;
  }
};

executor::executor(const device& target, bool shares_weights)
    : state_(std::make_unique<state>(state{{target, new_queue(target), kernel_library(target), shares_weights}})) {}

executor::executor(const state& original) : state_(std::make_unique<state>(state{original.shared})) {
  state_->shared.queue = new_queue(state_->shared.target);
  state_->shared.arenas.clear();
}

executor executor::sibling() const { return executor(*state_); }

std::shared_ptr<loaded_plan> executor::adopt(const loaded_plan& original) {
  return guarded([&] { return std::make_shared<loaded_plan>(original, state_->shared); });
}

executor::~executor() {
  clFinish(state_->shared.queue());
  while (!state_->in_flight.empty()) state_->retire_oldest();
}

std::shared_ptr<loaded_plan> executor::load(plan compiled) {
  return guarded([&] { return std::make_shared<loaded_plan>(std::move(compiled), state_->shared); });
}

std::vector<double> executor::run(loaded_plan& loaded, const std::vector<memory>& inputs,
                                  const std::vector<memory>& outputs, mode how,
                                  const std::function<void(std::size_t)>& after_step) {
  try {
    return guarded([&] { return state_->run(loaded, inputs, outputs, how, after_step); });
  } catch (...) {
    clFinish(state_->shared.queue());  // what was enqueued still uses the caller's bytes
    throw;
  }
}

void executor::wait() {
  guarded([&] { state_->shared.queue.finish(); });
}

host_tensor executor::read(const loaded_plan& loaded, const placed_tensor& tensor) {
  const auto size = static_cast<int64_t>(size_of(tensor.type));
  strided view = tensor.view;
  view.offset -= tensor.view.begin();
  const std::shared_ptr<std::byte> bytes = allocate_bytes(view.end() * size);
  guarded([&] {
    state_->shared.queue.enqueueReadBuffer(loaded.buffer_of(tensor), CL_TRUE,
                                           (loaded.offset_of(tensor) - view.offset) * size, view.end() * size,
                                           bytes.get());
  });
  return {tensor.type, view, bytes};
}

void executor::retire_finished() {
  guarded([&] {
    for (std::deque<execution>& runs = state_->in_flight; !runs.empty(); state_->retire_oldest()) {
      if (runs.front().done.getInfo<CL_EVENT_COMMAND_EXECUTION_STATUS>() <= CL_COMPLETE) continue;
      if (runs.size() < most_in_flight) break;
      runs.front().done.wait();
    }
  });
}

std::map<std::string, std::string> executor::program_binaries() const {
  return guarded([&] { return state_->shared.kernels.binaries(); });
}

int executor::programs_built() const { return state_->shared.kernels.programs_built(); }

}  // namespace topofuse
