#pragma once

#include <algorithm>

#include "core/memory_state.hpp"
#include "graph/lower.hpp"
#include "passes/pipeline.hpp"
#include "support/harness.hpp"

namespace topofuse::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;

/// For each node of that kind that the passes leave, such as "u8 i8 -> u8": the types of its inputs and its result.
inline std::map<primitive_id, std::string> types_at(const test_case& test, std::string_view kind) {
  graph whole =
      lower_topology(test.primitives, test.options, input_binding::of_values(test.primitives, test.inputs)).whole;
  run_passes(whole, graph_passes(test.options), test.options);
  std::map<primitive_id, std::string> found;
  for (const node* work : whole.nodes()) {
    if (work->operation.kind() != kind) continue;
    const auto is_declared_so = [&](const primitive& any) {
      return any.kind() == kind && std::ranges::contains(work->origins, any.id());
    };
    const std::vector<primitive>& declared = test.primitives.get_primitives();
    const auto own = std::ranges::find_if(declared, is_declared_so);
    std::string& text = found[own == declared.end() ? work->name : own->id()] = "";
    for (const node* input : work->inputs) text += std::string(to_string(input->type.type)) + " ";
    text += "-> " + std::string(to_string(work->type.type));
  }
  return found;
}

using named_types = std::map<primitive_id, std::string>;

/// Whole numbers from `least` to `greatest`, times `unit`, as f32.
inline memory whole_numbers(test_case& test, const shape& sizes, double least, double greatest, double unit = 1) {
  std::vector<double> values = test.random_values(sizes).to_reals();
  for (double& value : values) value = std::round(least + (value + 1) / 2 * (greatest - least)) * unit;
  return f32_values(sizes, values);
}

}  // namespace topofuse::testing
