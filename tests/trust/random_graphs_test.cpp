#include <fmt/core.h>

#include "trust/graph_checker.hpp"
#include "trust/random_graph.hpp"

namespace topofuse::testing {
namespace {

// A device compiles slowly, so each graph meets one configuration there.
std::string fault_on_device(const graph_checker& checker, unsigned number) {
  using enum kernel_family;
  constexpr std::array families{cpu, generic, cpu, gpu, cpu};
  constexpr std::array widths{8, 16, 8, 4};
  return checker.fault_on_device(
      {families.at(number % families.size()), number % 7 != 6, widths.at(number % widths.size()), number % 3 == 2});
}

using graph_check = std::function<std::string(const graph_checker& checker, unsigned number)>;

std::string fault_on_host(const graph_checker& checker, unsigned /*number*/) { return checker.fault_on_host(); }

// TOPOFUSE_GRAPHS is one recipe, or a range of seeds such as "0-5000".
std::vector<recipe> recipes(unsigned usual) {
  const char* setting = std::getenv("TOPOFUSE_GRAPHS");
  const std::string chosen = setting != nullptr ? setting : fmt::format("0-{}", usual);
  if (chosen.contains(':')) return {recipe::of_text(chosen)};
  std::vector<recipe> all;
  for (auto seed = std::stoul(chosen); seed < std::stoul(chosen.substr(chosen.find('-') + 1)); ++seed)
    all.push_back({static_cast<unsigned>(seed)});
  return all;
}

void expect_no_fault(unsigned usual, const graph_check& check) {
  const auto fault_of = [&](const recipe& how) { return check(graph_checker(random_graph(how)), how.seed); };
  for (const recipe& how : recipes(usual)) {
    if (fault_of(how).empty()) continue;
    const recipe small = shrunk(how, [&](const recipe& any) { return !fault_of(any).empty(); });
    ADD_FAILURE() << fmt::format("{}\n{}TOPOFUSE_GRAPHS={} build/tests/trust_tests --gtest_filter=random_graphs.{}",
                                 fault_of(small), graph_checker(random_graph(small)).listing(), small.text(),
                                 ::testing::UnitTest::GetInstance()->current_test_info()->name());
  }
}

TEST(random_graphs, on_the_host) { expect_no_fault(is_full_run() ? 5000 : 100, fault_on_host); }
TEST(random_graphs, on_the_device) { expect_no_fault(is_full_run() ? 300 : 5, fault_on_device); }

// Each folder holds what onnx_graphs.py wrote: a model, its inputs, and ONNX Runtime's outputs.
void expect_onnx_runtimes_results(unsigned most, const graph_check& check) {
  const char* root = std::getenv("TOPOFUSE_ONNX_GRAPHS");
  if (root == nullptr) GTEST_SKIP() << "tests/trust/onnx_graphs.py runs this";
  for (unsigned number = 0; number < most; ++number) {
    const std::filesystem::path folder = std::filesystem::path(root) / std::to_string(number);
    if (number > 0 && !exists(folder)) break;
    test_case test;
    test.tolerance = 1e-4;
    test.primitives = load_onnx(folder / "model.onnx");
    test.inputs.emplace("x", load_onnx_tensor(folder / "x.pb"));
    named_memories theirs;
    for (const primitive_id& id : test.primitives.default_outputs)
      theirs.emplace(id, load_onnx_tensor(folder / (id + ".pb")));
    const std::string refused = refusal_of([&] {
      const graph_checker checker(test);
      EXPECT_EQ(checker.difference_from(theirs), "") << folder;
      EXPECT_EQ(check(checker, number), "") << folder;
    });
    EXPECT_EQ(refused, "") << folder;
  }
}

TEST(onnx_graphs, on_the_host) { expect_onnx_runtimes_results(UINT_MAX, fault_on_host); }
TEST(onnx_graphs, on_the_device) { expect_onnx_runtimes_results(40, fault_on_device); }

}  // namespace
}  // namespace topofuse::testing
