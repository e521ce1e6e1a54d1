#include "opencl/launch_chain.hpp"

#include <algorithm>

namespace topofuse {
namespace {

constexpr cl_uint first_buffer_argument = 4;
constexpr std::size_t counter_ints = 16;

}  // namespace

launch_chain::launch_chain(const device& target, const cl::Program& program, locator locate)
    : context_(target.opencl->context),
      workers_(target.info.compute_units),
      program_(program),
      locate_(std::move(locate)) {}

bool launch_chain::try_to_add(const step& launch, const compiled_kernel& compiled) {
  if (compiled.program() != program_()) return false;
  const auto& work = std::get<kernel_launch>(launch.work);
  const std::size_t slots_before = slots_.size();
  std::vector<cl_long> entry{compiled.number, work.work_items};
  for (const binding& bound : launch.bindings) {
    const auto slot = std::ranges::find_if(slots_, [&](const placed_tensor& known) {
      return &locate_.buffer_of(known) == &locate_.buffer_of(bound.tensor);
    });
    entry.insert(entry.end(), {slot - slots_.begin(), locate_.offset_of(bound.tensor)});
    if (slot == slots_.end()) slots_.push_back(bound.tensor);
  }
  if (slots_.size() > chain_buffers) {
    slots_.resize(slots_before);
    return false;
  }
  for (const int64_t value : run_time_values(work, compiled.sizes)) entry.push_back(value);
  entries_.push_back(std::move(entry));
  return true;
}

void launch_chain::upload_table() {
  std::vector<cl_long> table(entries_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    table[i] = std::ssize(table);
    table.insert(table.end(), entries_[i].begin(), entries_[i].end());
  }
  std::vector<cl_int> zeros((1 + entries_.size()) * (workers_ + 1) * counter_ints);
  table_ = cl::Buffer(context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, table.size() * sizeof(cl_long), table.data());
  counters_ =
      cl::Buffer(context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, zeros.size() * sizeof(cl_int), zeros.data());
  cl::Kernel kernel(program_, "chain");
  kernel.setArg(0, table_);
  kernel.setArg(1, counters_);
  for (std::size_t i = slots_.size(); i < chain_buffers; ++i) {
    kernel.setArg(first_buffer_argument + 2 * i, sizeof(cl_mem), nullptr);
    kernel.setArg<cl_long>(first_buffer_argument + 2 * i + 1, 0);
  }
  kernel_ = kernel;
}

void launch_chain::enqueue(const cl::CommandQueue& queue, std::size_t first, std::size_t end, cl::Event* done) {
  if (kernel_() == nullptr) upload_table();
  kernel_.setArg(2, static_cast<cl_int>(first));
  kernel_.setArg(3, static_cast<cl_int>(end));
  for (std::size_t i = 0; i < slots_.size(); ++i) {
    kernel_.setArg(first_buffer_argument + 2 * i, locate_.buffer_of(slots_[i]));
    kernel_.setArg<cl_long>(first_buffer_argument + 2 * i + 1, locate_.slice_start(slots_[i]));
  }
  // Waking a thread for which there is no item would only cost time.
  cl_long most_items = 0;
  for (std::size_t i = first; i < end; ++i) most_items = std::max(most_items, entries_[i][1]);
  queue.enqueueNDRangeKernel(kernel_, cl::NullRange, std::min<cl_long>(workers_, most_items), 1, nullptr, done);
}

}  // namespace topofuse
