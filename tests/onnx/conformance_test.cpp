// ONNX's own test data: every model gives the right answer or a `model_error`.
#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <set>

#include "core/memory_state.hpp"
#include "model_cases.hpp"
#include "topofuse/graph_view.hpp"

namespace topofuse::testing {
namespace {

namespace fs = std::filesystem;

const fs::path installed_data = "/usr/share/libonnx-testdata/data";

model_case read_case(const fs::path& folder) {
  model_case read{.name = folder.filename(), .model = load_onnx(folder / "model.onnx"), .is_checked_by_value = true};
  const auto next = [&](std::string_view kind, std::size_t index) {
    memory values = load_onnx_tensor(folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, index));
    if (values.get_layout().data_type != data_types::u16 || !read.name.contains("BFLOAT16")) return values;
    // Old test data comes from a NumPy without bfloat16, and calls its bits uint16.
    return memory::attach(layout(data_types::bf16, values.get_layout().get_shape()), host_view(values).bytes);
  };
  for (const primitive& each : read.model.get_primitives()) {
    if (each.kind() == "input_layout") read.inputs.emplace(each.id(), next("input", read.inputs.size()));
  }
  for (const primitive_id& name : read.model.default_outputs)
    read.expected.emplace(name, next("output", read.expected.size()));
  return read;
}

/// Interprets each model in the folder, and gives those that are right.
std::vector<model_case> passing_cases(const fs::path& suite) {
  const std::set<fs::path> folders(fs::directory_iterator(suite), {});
  std::vector<model_case> passing;
  for (const fs::path& folder : folders) {
    const std::string refusal = refusal_of([&] {
      model_case tried = read_case(folder);
      const std::string wrong = difference(interpret(tried.model, tried.inputs), tried);
      EXPECT_EQ(wrong, "");
      if (wrong.empty()) passing.push_back(std::move(tried));
    });
    if (!refusal.empty() && std::getenv("TOPOFUSE_ONNX_SUITE") != nullptr) {
      fmt::print("refused {}: {}\n", folder.filename().string(), refusal);
    }
  }
  fmt::print("{}: {} of {} pass\n", suite.string(), passing.size(), folders.size());
  return passing;
}

void expect_all_right_on_device(const std::vector<model_case>& cases) {
  constexpr std::ptrdiff_t batch = 100;
  for (auto first = cases.begin(); first != cases.end();) {
    const auto last = first + std::min(batch, cases.end() - first);
    for (const bool optimize : {false, true}) expect_right_on_device({first, last}, optimize);
    first = last;
  }
}

/// All the cases on the device would take minutes to compile, so that is left to a full run.
void check_suite(const fs::path& suite, std::size_t least_passing, std::size_t on_device) {
  std::vector<model_case> cases = passing_cases(suite);
  EXPECT_GE(cases.size(), least_passing);
  if (is_full_run()) return expect_all_right_on_device(cases);
  std::vector<model_case> sample;
  std::sample(cases.begin(), cases.end(), std::back_inserter(sample), on_device, std::mt19937(1));
  if (!sample.empty()) expect_right_on_device(sample, true);
}

TEST(onnx_conformance, node_tests) { check_suite(installed_data / "node", 819, 40); }

TEST(onnx_conformance, old_pytorch_exports) {
  check_suite(installed_data / "pytorch-converted", 82, 0);
  check_suite(installed_data / "pytorch-operator", 35, 0);
}

TEST(onnx_conformance, another_suite) {
  const char* suite = std::getenv("TOPOFUSE_ONNX_SUITE");
  if (suite == nullptr) GTEST_SKIP() << "TOPOFUSE_ONNX_SUITE names a folder of models in ONNX's test layout";
  check_suite(suite, 1, 0);
}

}  // namespace
}  // namespace topofuse::testing
