#pragma once

#include "opencl/executor.hpp"
#include "opencl/launch_chain.hpp"

namespace topofuse {

struct known_weights {
  std::weak_ptr<cl::Buffer> block;
  int64_t offset;
};

/// What one executor's plans have in common.
struct shared_resources {
  device target;
  cl::CommandQueue queue;
  kernel_library kernels;
  bool shares_weights;
  /// Constants and prepared buffers, by a hash of what they hold.
  std::unordered_map<std::string, known_weights> weights{};
  /// Only one plan runs at a time, so all use the same arenas, grown to the largest need.
  std::vector<cl::Buffer> arenas{};
};

class loaded_plan {
 public:
  loaded_plan(plan compiled, shared_resources& shared);
  /// Shares the weights and programs of `original`.
  loaded_plan(const loaded_plan& original, shared_resources& shared);
  loaded_plan(const loaded_plan&) = delete;
  loaded_plan& operator=(const loaded_plan&) = delete;

  const plan& get_plan() const { return plan_; }
  std::size_t device_bytes() const;

  /// Stands for an input or output in the steps enqueued from now on.
  void bind(std::size_t port_buffer, const cl::Buffer& buffer);
  /// The slice of the ports that those steps work on.
  void select_slice(int64_t slice) { slice_ = slice; }
  /// Enqueues step `index`. `first` and `last` get the events that bound it, if they are not null.
  void enqueue(std::size_t index, cl::Event* first = nullptr, cl::Event* last = nullptr);

  /// Enqueues every step for every slice, in as few launches as the device allows.
  void enqueue_all();

  const cl::Buffer& buffer_of(const placed_tensor& tensor) const;
  /// Of the tensor's first value in `buffer_of`, in values.
  int64_t offset_of(const placed_tensor& tensor) const;

 private:
  /// A step's own kernel, or its place in a chain. A library call has neither.
  struct runnable {
    cl::Kernel kernel{};
    std::shared_ptr<launch_chain> chain{};
    std::size_t position = 0;
  };

  /// In the first slice.
  int64_t first_offset_of(const placed_tensor& tensor) const;
  /// In bytes.
  int64_t slice_start(const placed_tensor& tensor) const;
  /// Grows the arenas, and gives each step its runnable.
  void make_ready();
  /// Joins the chain of the step before it, if it can.
  runnable make_runnable(const step& launch, const compiled_kernel* compiled, const runnable& previous) const;
  void enqueue(const step& launch, runnable& ready, cl::Event* first, cl::Event* last);
  void prepare_weights(const std::vector<std::shared_ptr<const compiled_kernel>>& setup_kernels);
  /// Points the weights to those of other plans, or else to new places. Returns which buffers are new.
  std::vector<bool> find_or_place_weights();

  plan plan_;
  shared_resources& shared_;
  std::vector<std::shared_ptr<cl::Buffer>> buffers_;
  std::vector<std::shared_ptr<const compiled_kernel>> kernels_;  ///< for each step
  std::vector<runnable> runnables_;
  int64_t slice_ = 0;
};

}  // namespace topofuse
