#pragma once

#include "graph/graph.hpp"
#include "support/harness.hpp"

namespace topofuse::testing {

/// A bug put in on purpose, to see that it is found.
struct planted_fault {
  std::function<void(graph&)> after_passes{};
  /// Returns whether the plan has what it breaks. One that has not is not run on the device.
  std::function<bool(plan&)> in_plan{};
};

struct device_run {
  kernel_family family = kernel_family::cpu;
  bool optimize = true;
  int vector_width = 8;
  bool sizes_vary = false;  ///< no size is baked into a kernel
};

/// Compares what the compiler makes of a topology with the interpreter's results for it as declared.
/// Each check returns the first fault, or "".
class graph_checker {
 public:
  explicit graph_checker(test_case test, planted_fault planted = {});

  /// Interprets the graph with the passes off, after each alone and after all, a slice at a time, and from the places
  /// that its values get. Then checks the memory of each family's plan.
  std::string fault_on_host() const;
  /// Runs it twice on poisoned memory.
  std::string fault_on_device(const device_run& how) const;
  /// Compares the interpreter's results with somebody else's.
  std::string difference_from(const named_memories& results) const;

  /// The graph as text.
  std::string listing() const;

 private:
  graph lowered() const;
  graph optimized(const build_options& options) const;
  std::string fault_in_values(const graph& whole) const;
  std::string fault_in_slices() const;
  std::string fault_in_places(const build_options& options) const;

  test_case test_;
  planted_fault planted_;
  named_memories expected_;
};

}  // namespace topofuse::testing
