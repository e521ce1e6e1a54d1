// Each test breaks what a pass or a kernel made, as a real bug would, and expects some random graph to show it.
#include "core/pointwise_table.hpp"
#include "trust/graph_checker.hpp"
#include "trust/random_graph.hpp"

namespace topofuse::testing {
namespace {

using ::testing::HasSubstr;

std::string first_fault(const planted_fault& planted, bool on_device = false) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const graph_checker checker(random_graph({seed}), planted);
    std::string fault = on_device ? checker.fault_on_device({}) : checker.fault_on_host();
    if (!fault.empty()) return fault;
  }
  return {};
}

void expect_caught_in_nodes(const std::function<void(node&)>& change) {
  const auto change_all = [&](graph& whole) {
    for (node* value : whole.nodes()) change(*value);
  };
  EXPECT_THAT(first_fault({change_all}), HasSubstr("and should be"));
}

void expect_caught_in_calls(eltwise_mode mode, const std::function<void(term&)>& change) {
  expect_caught_in_nodes([&](node& value) {
    for (term& next : value.epilogue.terms) {
      if (next.function == &function_of(mode) && !value.is_pointwise()) change(next);
    }
  });
}

std::string fault_with_plans(const std::function<void(plan&)>& change) {
  return first_fault({.in_plan = [&](plan& whole) {
    change(whole);
    return true;
  }});
}

// Rewrites the first `from` in each kernel that has `sign`. Small graphs keep the compiling short.
std::string fault_with_source(const std::string& sign, const std::string& from, const std::string& to) {
  const auto rewrite = [&](plan& whole) {
    bool is_changed = false;
    for (step& launch : whole.steps) {
      std::string& source = std::get<kernel_launch>(launch.work).source;
      if (!source.contains(sign) || !source.contains(from)) continue;
      source.replace(source.find(from), from.size(), to);
      is_changed = true;
    }
    return is_changed && whole.steps.size() <= 5;
  };
  return first_fault({.in_plan = rewrite}, true);
}

TEST(planted_fault, fusion_swaps_the_operands_of_a_subtraction) {
  expect_caught_in_calls(eltwise_mode::sub, [](term& call) { std::swap(call.arguments[0], call.arguments[1]); });
}

TEST(planted_fault, fusion_treats_a_maximum_as_a_sum) {
  expect_caught_in_calls(eltwise_mode::max, [](term& call) { call.function = &function_of(eltwise_mode::sum); });
}

TEST(planted_fault, folding_loses_the_shift) {
  expect_caught_in_nodes([](node& value) {
    if (value.name.ends_with("#shift")) value.values = host_tensor::zeros(value.type);
  });
}

TEST(planted_fault, attention_loses_its_mask) {
  expect_caught_in_nodes([](node& value) {
    if (value.operation.as<attention>() != nullptr) value.inputs.resize(3);
  });
}

TEST(planted_fault, a_formed_normalisation_does_not_centre) {
  expect_caught_in_nodes([](node& value) {
    const auto* norm = value.operation.as<normalisation>();
    if (norm != nullptr && value.origins.size() > 4)
      value.operation = normalisation("", "", norm->axes, {.epsilon = norm->options.epsilon, .centre = false});
  });
}

TEST(planted_fault, live_buffers_overlap) {
  const auto shift = [](plan& whole) {
    for (buffer& held : whole.buffers) held.arena_offset = std::max<int64_t>(held.arena_offset - 128, 0);
  };
  EXPECT_THAT(fault_with_plans(shift), ::testing::ContainsRegex("overwritten|written by the step"));
}

TEST(planted_fault, a_part_of_a_concatenation_is_not_copied) {
  const auto drop = [](plan& whole) {
    std::erase_if(whole.steps, [](const step& launch) { return launch.info.node.starts_with("concatenation"); });
  };
  EXPECT_THAT(fault_with_plans(drop), HasSubstr("never written"));
}

TEST(planted_fault, a_sum_runs_in_place_over_an_input) {
  const auto in_place = [](plan& whole) {
    for (binding& bound : whole.steps.at(0).bindings) bound.is_written |= bound.tensor.buffer == whole.inputs[0].buffer;
  };
  EXPECT_THAT(fault_with_plans(in_place), HasSubstr("writes an input"));
}

TEST(planted_fault, an_average_has_the_wrong_divisor) {
  EXPECT_THAT(fault_with_source("IS_MAXIMUM 0", "COUNTS_PADDING 0", "COUNTS_PADDING 1"), HasSubstr("and should be"));
}

TEST(planted_fault, a_store_skips_the_last_ragged_lane) {
  EXPECT_THAT(fault_with_source("", "lane < output_extent", "lane < output_extent - 1"), HasSubstr("between runs"));
}

}  // namespace
}  // namespace topofuse::testing
