#pragma once

#include "graph/graph.hpp"
#include "opencl/executor.hpp"

namespace topofuse {

/// Compares what each node's launches write with the interpreter's result for the values that the device gave its
/// sources. Rounding therefore does not add up along the graph, and a difference shows where it starts.
class launch_checker {
 public:
  /// Notes that the first `steps` steps leave `work`, epilogue and all, at `result`.
  void expect(const node& work, const placed_tensor& result, std::size_t steps);
  /// The graph that those nodes belong to.
  void keep(graph whole) { whole_ = std::move(whole); }

  std::vector<launch_check> run(executor& runner, plan compiled, const std::map<primitive_id, memory>& inputs);

 private:
  void start_slice(int64_t slice, const std::map<primitive_id, memory>& inputs);
  host_tensor reference(const node& work);

  graph whole_;
  std::map<std::size_t, std::pair<const node*, placed_tensor>> results_;  ///< by their last step
  std::unordered_map<const node*, host_tensor> values_;
};

}  // namespace topofuse
