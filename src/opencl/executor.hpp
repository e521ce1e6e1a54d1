#pragma once

#include "core/plan.hpp"
#include "opencl/device.hpp"
#include "topofuse/build_options.hpp"
#include "topofuse/memory.hpp"

namespace topofuse {

/// A plan with its kernels, weights and arenas on a device.
class loaded_plan;

/// One in-order queue, and what the plans on it share: compiled kernels, prepared weights and arenas.
class executor {
 public:
  /// Finding equal weights in different plans takes a hash of them, so it is done only if `shares_weights`.
  executor(const device& target, bool shares_weights);
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  ~executor();

  /// An executor with the kernels and weights that this one has so far, and a queue and arenas of its own.
  executor sibling() const;
  /// A plan of the executor whose sibling this is.
  std::shared_ptr<loaded_plan> adopt(const loaded_plan& original);

  /// Compiles, uploads and runs the set-up steps.
  std::shared_ptr<loaded_plan> load(plan compiled);

  enum class mode {
    enqueue,
    time,   ///< wait, and measure each step
    check,  ///< poison the working memory, and throw if a step writes outside its result
  };
  /// `inputs` and `outputs` are in the plan's order. Returns the seconds of each step in `mode::time`.
  /// `after_step` gets a number that goes on counting from one slice to the next.
  std::vector<double> run(loaded_plan& loaded, const std::vector<memory>& inputs, const std::vector<memory>& outputs,
                          mode how, const std::function<void(std::size_t step)>& after_step = {});
  void wait();
  /// Waits for what has been enqueued, and copies a tensor to the host.
  host_tensor read(const loaded_plan& loaded, const placed_tensor& tensor);

  /// Lets go of the memories of executions that have finished.
  void retire_finished();
  int programs_built() const;
  /// For `plan::programs`.
  std::map<std::string, std::string> program_binaries() const;

 private:
  struct state;
  explicit executor(const state& original);

  std::unique_ptr<state> state_;
};

const plan& plan_of(const loaded_plan& loaded);
/// Weights, arenas, inputs and outputs.
std::size_t device_bytes_of(const loaded_plan& loaded);

}  // namespace topofuse
