#include "trust/graph_checker.hpp"

#include <cmath>
#include <utility>

#include "core/errors.hpp"
#include "core/memory_state.hpp"
#include "gpu/described_gpus.hpp"
#include "graph/interpreter.hpp"
#include "graph/printer.hpp"
#include "graph/verifier.hpp"
#include "opencl/executor.hpp"
#include "passes/slice_batch.hpp"
#include "trust/plan_checker.hpp"

namespace topofuse::testing {
namespace {

// Values are near 1 by design, so an error is measured against at least that: a sum may cancel to nothing.
std::string difference(const memory& actual, const memory& expected, double tolerance) {
  const layout& stored = expected.get_layout();
  if (!is_float(stored.data_type) || actual.get_layout() != stored) return agrees(actual, expected).message();
  const std::vector<double> got = actual.to_reals();
  const std::vector<double> wanted = expected.to_reals();
  double scale = 1;
  for (const double value : wanted) scale = std::isfinite(value) ? std::max(scale, std::abs(value)) : scale;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == wanted[i] || std::abs(got[i] - wanted[i]) <= tolerance * scale) continue;
    if (std::isnan(got[i]) && std::isnan(wanted[i])) continue;
    return fmt::format("value {} of {} is {}, and should be {}", i, to_string(stored), got[i], wanted[i]);
  }
  return {};
}

void make_sizes_arguments(plan& whole) {
  for (step& launch : whole.steps) {
    auto& kernel = std::get<kernel_launch>(launch.work);
    kernel.arguments.insert(kernel.arguments.begin(), kernel.sizes.begin(), kernel.sizes.end());
    kernel.sizes.clear();
  }
}

std::string after(std::string_view stage, const std::function<std::string()>& check) {
  try {
    const std::string fault = check();
    return fault.empty() ? fault : fmt::format("{}: {}", stage, fault);
  } catch (const std::exception& failure) {
    return fmt::format("{} throws: {}", stage, failure.what());
  }
}

}  // namespace

graph_checker::graph_checker(test_case test, planted_fault planted)
    : test_(std::move(test)),
      planted_(std::move(planted)),
      expected_(interpret(test_.primitives, test_.inputs, test_.options)) {}

graph graph_checker::lowered() const {
  graph whole =
      lower_topology(test_.primitives, test_.options, input_binding::of_values(test_.primitives, test_.inputs)).whole;
  whole.tidy();
  return whole;
}

graph graph_checker::optimized(const build_options& options) const {
  graph whole = lowered();
  run_passes(whole, graph_passes(options), options);
  if (planted_.after_passes) planted_.after_passes(whole);
  return whole;
}

std::string graph_checker::listing() const { return view_of_nodes(lowered()).to_text(); }

std::string graph_checker::difference_from(const named_memories& results) const {
  for (const auto& [id, wanted] : expected_) {
    const std::string fault = difference(results.at(id), wanted, test_.tolerance);
    if (!fault.empty()) return fmt::format("in \"{}\", {}", id, fault);
  }
  return {};
}

std::string graph_checker::fault_in_values(const graph& whole) const {
  interpreter reference([&](const node& input) { return host_view(test_.inputs.at(input.name)); });
  named_memories results;
  for (const graph_port& port : whole.outputs) {
    const memory& result = results.emplace(port.name, memory::allocate(port.value_layout)).first->second;
    host_view(result).assign(reference.value_of(*port.value));
  }
  return difference_from(results);
}

std::string graph_checker::fault_in_slices() const {
  graph whole = optimized({});
  const int64_t slices = most_slices(whole);
  if (slices == 1) return {};
  named_memories results;
  for (const graph_port& port : whole.outputs) results.emplace(port.name, memory::allocate(port.value_layout));
  keep_one_slice(whole, slices);
  verify(whole, "keep_one_slice");
  for (int64_t slice = 0; slice < slices; ++slice) {
    const auto part_of = [&](const memory& values, const node& port) {
      const auto bytes = static_cast<int64_t>(values.get_layout().bytes_count());
      strided view = host_view(values).view;
      view.sizes = port.type.shape.sizes();
      view.offset = slice * bytes / slices / static_cast<int64_t>(size_of(port.type.type));
      return host_view(values).viewed(view);
    };
    interpreter reference([&](const node& input) { return part_of(test_.inputs.at(input.name), input); });
    for (const graph_port& port : whole.outputs)
      part_of(results.at(port.name), *port.value).assign(reference.value_of(*port.value));
  }
  return difference_from(results);
}

// Does on the host what the kernels would: each node reads and writes where the layouts put its values.
std::string graph_checker::fault_in_places(const build_options& options) const {
  graph whole = optimized(options);
  plan laid_out;
  const placement places = choose_layouts(whole, laid_out, {{}, options});
  whole.tidy();
  for (const plan_port& port : laid_out.inputs)
    laid_out.buffers[port.buffer].values = host_view(test_.inputs.at(port.name)).bytes;
  for (buffer& held : laid_out.buffers) held.values = held.values ? held.values : allocate_bytes(held.bytes);
  const auto in_place = [&](const node* value) {
    const placed_tensor& place = places.at(value);
    return host_tensor{place.type, place.view, laid_out.buffers[place.buffer].values};
  };
  for (const node* value : whole.nodes()) {
    std::vector<host_tensor> sources;
    for (const node* source : value->sources()) sources.push_back(in_place(source));
    if (value->is_computed()) in_place(value).assign(evaluate_node(*value, sources));
  }
  named_memories results;
  for (const plan_port& port : laid_out.outputs)
    results.emplace(port.name, memory::attach(port.value_layout, laid_out.buffers[port.buffer].values));
  return difference_from(results);
}

std::string graph_checker::fault_on_host() const {
  std::string fault;
  const auto check = [&](std::string_view stage, const std::function<std::string()>& find) {
    if (fault.empty()) fault = after(stage, find);
  };
  for (const graph_pass& pass : graph_passes({})) {
    check(fmt::format("{} alone", pass.name), [&] {
      graph whole = lowered();
      run_passes(whole, {pass}, {});
      return fault_in_values(whole);
    });
  }
  check("in slices", [&] { return fault_in_slices(); });
  for (const bool optimize : {false, true}) {
    const std::string_view passes = optimize ? "on" : "off";
    check(fmt::format("passes {}, with layouts", passes), [&] { return fault_in_places({optimize}); });
    for (const kernel_family family : {kernel_family::generic, kernel_family::cpu, kernel_family::gpu}) {
      check(fmt::format("passes {}, the plan of family {}", passes, std::to_underlying(family)), [&] {
        const build_options options{.optimize_data = optimize, .kernels = family};
        const device_info device = family == kernel_family::gpu ? portable_gpu : device_info();
        graph whole = optimized(options);
        plan steps = make_plan(whole, {device, options});
        if (planted_.in_plan) planted_.in_plan(steps);
        return memory_fault_of(steps, device);
      });
    }
  }
  return fault;
}

std::string graph_checker::fault_on_device(const device_run& how) const {
  return after(fmt::format("family {} on the device, passes {}", std::to_underlying(how.family), how.optimize), [&] {
    device target = test_engine().get_state().target;
    target.info = with_tried_dot_products(target);
    target.info.vector_width = how.vector_width;
    target.info.vector_registers = how.vector_width == 8 ? 16 : 32;
    const build_options options{.optimize_data = how.optimize, .kernels = how.family};
    graph whole = optimized(options);
    plan steps = make_plan(whole, {target.info, options, how.sizes_vary});
    if (how.sizes_vary) make_sizes_arguments(steps);
    if (planted_.in_plan && !planted_.in_plan(steps)) return std::string();

    std::vector<memory> inputs;
    for (const plan_port& port : steps.inputs) inputs.push_back(test_.inputs.at(port.name));
    executor runner(target, false);
    const std::shared_ptr<loaded_plan> loaded = runner.load(steps);
    const auto run = [&](executor::mode mode) {
      named_memories results;
      std::vector<memory> outputs;
      for (const plan_port& port : steps.outputs)
        results.emplace(port.name, outputs.emplace_back(memory::allocate(port.value_layout)));
      runner.run(*loaded, inputs, outputs, mode);
      return results;
    };
    const named_memories first = run(executor::mode::check);
    for (const auto& [id, again] : run(executor::mode::enqueue)) {
      if (!std::ranges::equal(again.pointer<const std::byte>(), first.at(id).pointer<const std::byte>()))
        return fmt::format("\"{}\" differs between runs", id);
    }
    return difference_from(first);
  });
}

}  // namespace topofuse::testing
