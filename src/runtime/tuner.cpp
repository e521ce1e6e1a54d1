#include "runtime/tuner.hpp"

#include <algorithm>
#include <cmath>

#include "core/files.hpp"
#include "core/hash.hpp"
#include "primitives/rules.hpp"
#include "runtime/kernel_trial.hpp"
#include "runtime/tuning_cache.hpp"

namespace topofuse {
namespace {

// Other nodes have one tuned kernel, or inputs such as indices for which random values would not do.
bool is_tuned(const node* work) {
  const std::string_view kind = work->operation.kind();
  return work->type.shape.count() > 0 &&
         (kind == "convolution" || kind == "gemm" || kind == "attention" || kind == "pooling");
}

// A readable start, then a hash of all else that the winner may depend on.
std::string workload_of(const node& work, const kernel_job& job, const candidates& serving) {
  std::string details;
  const auto describe = [&](const std::vector<placed_tensor>& tensors, const expression& formula) {
    for (const placed_tensor& tensor : tensors) {
      details += fmt::format("{}{}{}{}", to_string(tensor.type), to_string(tensor.view.sizes),
                             to_string(tensor.view.strides), tensor.is_constant);
    }
    details += to_string(formula, std::vector<std::string>(tensors.size(), "operand"));
  };
  describe(job.inputs, {});
  describe({job.target.output}, {});
  describe(job.target.operands, job.target.epilogue);
  if (job.load) describe(job.load->operands, job.load->formula);
  for (const candidate& next : serving) details += next.name();
  return fmt::format("{} {} {} {}", work.operation.kind(), to_string(work.type), attributes_of(work.operation),
                     hash_of(details));
}

std::optional<std::size_t> fastest(kernel_trial trial, const candidates& serving) {
  // Timings are noisy, so a later candidate must win clearly.
  constexpr double margin = 0.97;
  std::optional<std::size_t> winner;
  double best = INFINITY;
  for (std::size_t i = 0; i < serving.size(); ++i) {
    const std::optional<double> seconds = trial.time(serving[i], best);
    if (seconds && *seconds < margin * best) std::tie(winner, best) = std::pair(i, *seconds);
  }
  return winner;
}

}  // namespace

kernel_chooser make_tuner(const device& target, const build_options& options, const graph& whole) {
  const tuning_config_options& config = options.tuning_config;
  if (config.mode == tuning_mode::tuning_disabled) return {};
  const std::filesystem::path file =
      config.cache_file_path.empty() ? cache_folder() / "tuning.json" : std::filesystem::path(config.cache_file_path);
  const std::vector<node*> nodes = whole.nodes();
  const std::size_t total = std::ranges::count_if(nodes, is_tuned);

  return [&, cache = tuning_cache(file, target.info), total, done = std::size_t{0}](
             const node& work, const kernel_job& job, const candidates& serving,
             const plan& so_far) mutable -> std::size_t {
    if (!is_tuned(&work)) return 0;
    const std::string workload = workload_of(work, job, serving);
    const std::optional<std::string> known = cache.find(workload);
    std::size_t chosen =
        std::ranges::find_if(serving, [&](const candidate& any) { return any.name() == known; }) - serving.begin();
    const bool may_time = config.mode == tuning_mode::tuning_tune_and_cache;
    if (chosen == serving.size()) {
      const std::optional<std::size_t> winner =
          may_time && serving.size() > 1 ? fastest(kernel_trial(target, work, job, so_far), serving) : std::nullopt;
      if (winner) cache.add(workload, serving[*winner].name());
      chosen = winner.value_or(0);
    }
    if (may_time && options.progress) options.progress("tuning", ++done, total);
    return chosen;
  };
}

}  // namespace topofuse
