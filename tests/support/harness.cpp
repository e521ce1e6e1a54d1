#include "support/harness.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/errors.hpp"
#include "core/memory_state.hpp"
#include "graph/lower.hpp"
#include "passes/pipeline.hpp"
#include "runtime/engine_state.hpp"

namespace topofuse::testing {
namespace {

std::vector<std::byte> bytes_of(const memory& values) {
  const mapping<const std::byte> bytes = values.pointer<const std::byte>();
  return {bytes.begin(), bytes.end()};
}

// One configuration for each family with the passes off and on, then one for each algorithm.
std::vector<build_options> configurations(const build_options& base) {
  std::vector<build_options> all;
  for (const kernel_family family : {kernel_family::generic, kernel_family::cpu, kernel_family::gpu}) {
    for (const bool optimize : {false, true}) {
      all.push_back(base);
      all.back().kernels = family;
      all.back().optimize_data = optimize;
    }
  }
  for (const kernel_family family : {kernel_family::cpu, kernel_family::gpu}) {
    for (const char* algorithm : {"tiled", "paired", "winograd", "sliding", "vector", "clblast"}) {
      all.push_back(base);
      all.back().kernels = family;
      all.back().algorithm = algorithm;
    }
  }
  // PoCL is slow to compile barriers, so a quick run has only the GPU family's own choices.
  std::erase_if(all, [](const build_options& any) {
    return any.kernels == kernel_family::gpu && !is_full_run() && (!any.optimize_data || !any.algorithm.empty());
  });
  return all;
}

}  // namespace

const engine& test_engine() {
  // Never destroyed, as the driver may be gone by then.
  static const auto* const shared = new engine();
  return *shared;
}

engine engine_with_vectors(int width, int registers) {
  engine changed;
  changed.get_state().target.info.vector_width = width;
  changed.get_state().target.info.vector_registers = registers;
  return changed;
}

bool is_full_run() {
  const char* setting = std::getenv("TOPOFUSE_FULL_TESTS");
  return setting != nullptr && std::string_view(setting) == "1";
}

::testing::AssertionResult agrees(const memory& actual, const memory& expected, double tolerance) {
  const layout& stored = expected.get_layout();
  if (actual.get_layout() != stored || actual.get_layout().get_shape() != stored.get_shape()) {
    return ::testing::AssertionFailure() << to_string(actual.get_layout()) << " should be " << to_string(stored);
  }
  const bool is_exact = !is_float(stored.data_type);
  tolerance += stored.data_type == data_types::f16 ? 1e-3 : stored.data_type == data_types::bf16 ? 8e-3 : 0;
  const std::vector<double> got = actual.to_reals();
  const std::vector<double> wanted = expected.to_reals();
  double error = 0;
  double norm = 0;
  std::size_t worst = 0;
  double worst_error = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool is_same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
    const double difference = is_same ? 0 : std::isfinite(got[i] - wanted[i]) ? std::abs(got[i] - wanted[i]) : INFINITY;
    error += difference * difference;
    norm += std::isfinite(wanted[i]) ? wanted[i] * wanted[i] : 0;
    if (difference > worst_error) std::tie(worst, worst_error) = std::pair(i, difference);
  }
  if (is_exact ? bytes_of(actual) == bytes_of(expected) : std::sqrt(error) <= tolerance * std::sqrt(norm))
    return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << fmt::format(
             "{} has a relative error of {:.3g}; value {} is {}, and should be {}", to_string(stored),
             std::sqrt(error / norm), worst, got[worst], wanted[worst]);
}

std::string refusal_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const model_error& refusal) {
    return refusal.what();
  }
  return "";
}

memory test_case::random_values(const shape& sizes, data_types type, format order) {
  const auto [least, greatest] = value_range(type);
  const double limit = size_of(type) == 1 ? 255 : 100;
  std::uniform_real_distribution<double> any(is_float(type) ? -1 : std::max(least, -limit),
                                             is_float(type) ? 1 : std::min(greatest, limit) + 1);
  std::vector<double> values(sizes.count());
  for (double& value : values) value = is_float(type) ? any(random_) : std::floor(any(random_));
  memory result = memory::allocate(layout(type, order, sizes));
  host_view(result).assign(host_tensor::from({type, sizes}, values));
  return result;
}

primitive_id test_case::input(const memory& values) {
  return inputs.emplace(add(input_layout("", values.get_layout())), values).first->first;
}

const named_memories& test_case::expected() const {
  if (!expected_.empty()) return expected_;
  expected_ = interpret(primitives, inputs, options);
  for (const auto& [id, values] : known_) {
    const memory& result = expected_.at(id);
    const layout& stored = result.get_layout();
    EXPECT_TRUE(
        agrees(to_memory(host_view(result)), memory::of_reals(stored.data_type, stored.get_shape(), values), 1e-6))
        << "the interpreter's " << id;
  }
  return expected_;
}

std::vector<launch_info> test_case::check_with(build_options chosen, const engine& device) const {
  SCOPED_TRACE(fmt::format("optimize_data {}, family {}, algorithm \"{}\"", chosen.optimize_data,
                           std::to_underlying(chosen.kernels), chosen.algorithm));
  chosen.check_memory = true;
  network compiled(device, primitives, chosen);
  std::map<primitive_id, std::vector<std::byte>> input_bytes;
  for (const auto& [id, values] : inputs) {
    compiled.set_input_data(id, values);
    input_bytes[id] = bytes_of(values);
  }
  const auto first = compiled.execute();
  const auto second = compiled.execute();
  EXPECT_EQ(first.size(), expected().size());
  for (const auto& [id, wanted] : expected()) {
    EXPECT_TRUE(agrees(first.at(id).get_memory(), wanted, tolerance)) << id;
    EXPECT_TRUE(bytes_of(first.at(id).get_memory()) == bytes_of(second.at(id).get_memory()))
        << id << " differs between runs";
  }
  for (const auto& [id, values] : inputs) EXPECT_TRUE(bytes_of(values) == input_bytes[id]) << id << " was changed";
  return compiled.get_launches();
}

void test_case::check() const {
  // A configuration is worth its compile time only if it has a launch that none before it had.
  std::set<std::string> seen;
  for (const build_options& chosen : configurations(options)) {
    std::vector<launch_info> launches;
    const std::string refused = refusal_of([&] { launches = planned(chosen); });
    ASSERT_TRUE(refused.empty() || !chosen.algorithm.empty()) << refused;
    bool is_new = seen.empty();
    for (const launch_info& launch : launches)
      is_new |=
          seen.insert(::testing::PrintToString(launch.primitives) + launch.algorithm + launch.kernel + launch.result)
              .second;
    if (is_new) check_with(chosen);
    seen.insert("");
  }
}

std::vector<launch_info> test_case::planned(const build_options& chosen, const device_info& device) const {
  graph whole = lower_topology(primitives, chosen, input_binding::of_values(primitives, inputs)).whole;
  run_passes(whole, graph_passes(chosen), chosen);
  std::vector<launch_info> launches;
  for (const step& launch : make_plan(whole, {device, chosen}).steps) launches.push_back(launch.info);
  return launches;
}

std::string test_case::refusal() const {
  return refusal_of([&] { planned(); });
}

}  // namespace topofuse::testing
