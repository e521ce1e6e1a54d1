#pragma once

#include "passes/planning.hpp"

namespace topofuse {

struct graph_pass {
  std::string_view name;
  std::function<void(graph&)> run;
};

/// The passes that rewrite the graph under these options, in order.
std::vector<graph_pass> graph_passes(const build_options& options);

/// Runs passes. The graph is tidied, verified and, if the options ask, dumped after each.
void run_passes(graph& whole, const std::vector<graph_pass>& passes, const build_options& options);

/// Slices the batch, chooses layouts and kernels, and plans the memory.
plan make_plan(graph& whole, const plan_context& context);

}  // namespace topofuse
