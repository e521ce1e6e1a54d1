#pragma once

#include <functional>

#include "opencl/kernel_library.hpp"

namespace topofuse {

/// Consecutive steps that run as one launch of kernels_cl/cpu/chain.cl.
class launch_chain {
 public:
  /// The OpenCL buffer that holds a tensor, its offset there in the first slice, and the bytes to the current slice.
  struct locator {
    std::function<const cl::Buffer&(const placed_tensor&)> buffer_of;
    std::function<int64_t(const placed_tensor&)> offset_of;
    std::function<int64_t(const placed_tensor&)> slice_start;
  };

  launch_chain(const device& target, const cl::Program& program, locator locate);

  /// Fails if the step's kernel is in another program, or would take the chain past its buffers.
  bool try_to_add(const step& launch, const compiled_kernel& compiled);
  std::size_t size() const { return entries_.size(); }

  /// Runs the chain's steps from `first` up to `end`. No step can be added after this.
  void enqueue(const cl::CommandQueue& queue, std::size_t first, std::size_t end, cl::Event* done);

 private:
  void upload_table();

  cl::Context context_;
  int workers_;
  cl::Program program_;
  locator locate_;
  std::vector<placed_tensor> slots_;  ///< a tensor in each buffer that the kernel takes
  std::vector<std::vector<cl_long>> entries_;
  cl::Kernel kernel_;
  cl::Buffer table_;
  cl::Buffer counters_;
};

}  // namespace topofuse
