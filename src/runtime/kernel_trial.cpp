#include "runtime/kernel_trial.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "codegen/copies.hpp"
#include "core/memory_state.hpp"
#include "graph/interpreter.hpp"
#include "primitives/rules.hpp"

namespace topofuse {
namespace {

bool is_close(const host_tensor& actual, const host_tensor& expected) {
  // Narrow results may round the other way.
  const double tolerance = size_of(expected.type) < 4 ? 2e-2 : 1e-4;
  const std::vector<double> got = actual.values<double>();
  const std::vector<double> wanted = expected.values<double>();
  double error = 0;
  double norm = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (!std::isfinite(wanted[i])) continue;
    error += (got[i] - wanted[i]) * (got[i] - wanted[i]);
    norm += wanted[i] * wanted[i];
  }
  return error <= tolerance * tolerance * norm;
}

}  // namespace

kernel_trial::kernel_trial(const device& target, const node& work, const kernel_job& job, const plan& so_far)
    : executor_(target, false), operation_(work.operation), job_(job) {
  std::vector<host_tensor> sources;
  for (placed_tensor& input : job_.inputs) sources.push_back(adopt(input, so_far));
  for (placed_tensor& operand : job_.target.operands) sources.push_back(adopt(operand, so_far));
  if (job_.load) {
    std::vector<host_tensor> operands;
    for (placed_tensor& operand : job_.load->operands) operands.push_back(adopt(operand, so_far));
    sources[0] = evaluate(job_.load->formula, sources[0].get_shape(), nullptr, operands);
    job_.inputs[0] = step_list(base_, job.device).scratch(job_.inputs[0].type, job_.inputs[0].view);
  }
  expected_ = evaluate_node(work, sources);

  placed_tensor& output = job_.target.output;
  const layout flat(output.type, shape{output.view.end()});
  output.buffer = base_.buffers.size();
  base_.buffers.push_back({buffer::role::output, static_cast<int64_t>(flat.bytes_count())});
  base_.outputs.push_back({"", flat, output.buffer});

  int64_t weight_bytes = 0;
  for (const buffer& held : so_far.buffers) weight_bytes += held.is == buffer::role::constant ? held.bytes : 0;
  if (!job.device.is_gpu && weight_bytes > job.device.shared_cache_bytes / 2)
    evictor_.resize(2 * job.device.shared_cache_bytes);
}

host_tensor kernel_trial::adopt(placed_tensor& tensor, const plan& so_far) {
  buffer held = so_far.buffers[std::exchange(tensor.buffer, base_.buffers.size())];
  if (held.is == buffer::role::constant) return {tensor.type, tensor.view, base_.buffers.emplace_back(held).values};

  std::uniform_real_distribution<double> any(is_float(tensor.type) ? -1 : 0, is_float(tensor.type) ? 1 : 100);
  std::vector<double> values(tensor.view.end());
  for (double& value : values) value = any(random_);
  const memory& input = inputs_.emplace_back(memory::of_reals(tensor.type, shape{tensor.view.end()}, values));
  base_.buffers.push_back({buffer::role::input, static_cast<int64_t>(input.get_layout().bytes_count())});
  base_.inputs.push_back({"", input.get_layout(), tensor.buffer});
  return host_view(input).viewed(tensor.view);
}

plan kernel_trial::plan_for(const candidate& wanted) const {
  plan trial = base_;
  step_list steps(trial, job_.device);
  if (job_.load && !wanted.applies_load)
    add_pointwise(steps, job_.load->stored_at(job_.inputs[0]), staging_lanes(job_.device));
  for (const candidate& next : kernels_for_any(operation_, job_)) {
    if (next.name() != wanted.name() || next.family != wanted.family || !next.emit) continue;
    next.emit(steps);
    break;
  }
  // A launch that stands for a primitive gets its sizes baked in, as it will in the network.
  for (step& launch : trial.steps) launch.info.primitives = {wanted.name()};
  plan_memory(trial, job_.device);
  return trial;
}

std::optional<double> kernel_trial::time(const candidate& wanted, double to_beat) {
  constexpr int most_runs = 7;
  const memory result = memory::allocate(base_.outputs[0].value_layout);
  double best = INFINITY;
  try {
    const std::shared_ptr<loaded_plan> loaded = executor_.load(plan_for(wanted));
    for (int run = 0; run < most_runs && (run < 2 || best < 2 * to_beat); ++run) {
      std::ranges::fill(evictor_, static_cast<char>(run));
      const std::vector<double> seconds = executor_.run(*loaded, inputs_, {result}, executor::mode::time);
      executor_.retire_finished();
      best = std::min(best, std::ranges::fold_left(seconds, 0.0, std::plus()));
    }
  } catch (const error&) {
    return std::nullopt;  // such as a scratch buffer that the device cannot give
  }
  return is_close(host_view(result).viewed(job_.target.output.view), expected_) ? std::optional(best) : std::nullopt;
}

}  // namespace topofuse
