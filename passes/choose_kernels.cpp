#include <algorithm>
#include <set>

#include "graph/declaration_order.hpp"
#include "passes/planning.hpp"
#include "primitives/rules.hpp"
#include "topofuse/primitives/reductions.hpp"

namespace topofuse {
namespace {

kernel_job job_of(const node& work, const placement& places, const plan_context& context) {
  kernel_job job{context.device, {}, {places.at(&work), work.result_type().type, work.epilogue}, context.sizes_vary};
  for (const node* input : work.inputs) job.inputs.push_back(places.at(input));
  for (const node* operand : work.operands) {
    const placed_tensor& place = places.at(operand);
    job.target.operands.push_back(place.viewed(place.view.broadcast_to(work.type.shape.sizes())));
  }
  return job;
}

double operations_of(const node& work) {
  const auto values = static_cast<double>(work.type.shape.count());
  const auto size = [&](int input, int axis) { return static_cast<double>(work.inputs[input]->type.shape[axis]); };
  const std::string_view kind = work.operation.kind();
  if (kind == "convolution") return 2 * values * static_cast<double>(work.inputs[1]->type.shape.count()) / size(1, 0);
  if (kind == "gemm") return 2 * values * size(0, -1);
  if (kind == "attention") return 2 * values * size(1, -2) * (1 + size(1, -1) / size(2, -1));
  return 0;
}

void describe(step& launch, const node& work, const candidate& chosen, const std::string& note) {
  launch.info.primitives = work.origins;
  launch.info.node = work.name;
  launch.info.algorithm = chosen.algorithm;
  launch.info.note = note;
  for (const binding& bound : launch.bindings) {
    const strided& view = bound.tensor.view;
    launch.info.bytes +=
        static_cast<double>(std::min(view.count(), view.end() - view.begin()) * size_of(bound.tensor.type));
  }
}

bool is_image_mean(const node& work) {
  const auto* fold = work.operation.as<reduce>();
  return fold != nullptr && fold->mode == reduce_mode::mean && work.inputs[0]->type.type == data_types::f32 &&
         fold->axes == counting(2, work.type.shape.rank());
}

// Takes the place of the images as their mean's input.
strided in_parts(const shape& images, int64_t parts) {
  return strided::dense({images[0], images[1], parts}, {0, 2, 1}).with_unit_axes(3, images.rank() - 3);
}

class kernel_selector {
 public:
  kernel_selector(const placement& places, plan& result, const plan_context& context)
      : places_(places), plan_(result), context_(context) {}

  // `load` is a pointwise node that gives the first input, and has not run yet.
  void add_steps(const node& work, const node* load = nullptr) {
    kernel_job job = job_of(work, places_, context_);
    if (load != nullptr) job.load = loaded_value::of(job_of(*load, places_, context_).target);
    if (job.inputs.size() > 1 && job.inputs[1].is_constant)
      job.weights = {job.inputs[1].type, job.inputs[1].view, plan_.buffers[job.inputs[1].buffer].values};
    if (is_image_mean(work) && partial_means_.contains(work.inputs[0]))
      job.inputs[0] = partial_means_.at(work.inputs[0]);
    std::string note = work.note;
    const candidates serving = in_order(work, kernels_for_any(work.operation, job), note);
    const candidate& chosen = serving.at(context_.chooser ? context_.chooser(work, job, serving, plan_) : 0);
    if (load != nullptr && !chosen.applies_load) add_steps(*load);
    const std::size_t first = plan_.steps.size();
    step_list steps(plan_, context_.device);
    if (chosen.mean_parts > 0 && averaged_.contains(&work))
      job.partial_means = partial_means_[&work] =
          steps.scratch(data_types::f32, in_parts(work.type.shape, chosen.mean_parts));
    chosen.emit(steps);
    if (context_.observer) context_.observer(work, job.target.output, plan_.steps.size());

    const auto added = plan_.steps.begin() + static_cast<std::ptrdiff_t>(first);
    for (auto launch = added; launch != plan_.steps.end(); ++launch) {
      describe(*launch, work, chosen, note);
      launch->info.result = fmt::format("{} order {}", to_string(work.type), to_string(job.target.output.view.order()));
      if (plan_.slices > 1) launch->info.result += fmt::format(", {} times", plan_.slices);
      launch->info.bytes *= static_cast<double>(plan_.slices);
    }
    if (added == plan_.steps.end()) return;
    if (load != nullptr && chosen.applies_load) {
      added->info.primitives.insert(added->info.primitives.begin(), load->origins.begin(), load->origins.end());
    }
    // The steps before the last only stage its inputs, unless it just finishes what a product gave.
    const auto call = std::find_if(added, plan_.steps.end(), [](const step& launch) {
      return std::holds_alternative<blas_product>(launch.work) || launch.info.kernel.starts_with("gpu/product");
    });
    (call == plan_.steps.end() ? plan_.steps.back() : *call).info.operations =
        operations_of(work) * static_cast<double>(plan_.slices);
  }

  void expect_mean_of(const node& value) { averaged_.insert(&value); }

  // An algorithm that was forced in vain is an error, not a silent default.
  void check_forced() const {
    const primitive_ids names(offered_.begin(), offered_.end());
    for (const auto& [id, algorithm] : context_.options.algorithms) {
      if (!served_.contains(id))
        reject("\"{}\" runs no kernel that has the algorithm {}", id, with_suggestion(algorithm, names));
    }
    const std::string& algorithm = context_.options.algorithm;
    if (algorithm.empty() || served_.contains("")) return;
    if (!first_refusal_.empty()) reject("{}", first_refusal_);
    reject("no primitive here has the algorithm {}", with_suggestion(algorithm, names));
  }

 private:
  // The candidates that serve and are allowed: the preferred family by cost, then the generic ones.
  candidates in_order(const node& work, candidates all, std::string& note) {
    kernel_family family = context_.options.kernels;
    if (family == kernel_family::automatic) family = context_.device.is_gpu ? kernel_family::gpu : kernel_family::cpu;
    // A forced name, such as "tiled", must bring neither work-groups to a CPU nor a CPU's large stacks to a GPU.
    std::erase_if(all, [&](const candidate& any) {
      if (any.family == family) return false;
      return any.family == kernel_family::gpu || (any.family == kernel_family::cpu && context_.device.is_gpu);
    });
    for (const candidate& any : all) offered_.insert(any.algorithm);
    const auto own = std::ranges::find_if(
        work.origins, [&](const primitive_id& id) { return context_.options.algorithms.contains(id); });
    const bool is_own = own != work.origins.end();
    const std::string& forced = is_own ? context_.options.algorithms.at(*own) : context_.options.algorithm;
    const auto named = std::ranges::find(all, forced, &candidate::algorithm);
    const bool is_forced =
        std::any_of(named, all.end(), [&](const candidate& any) { return any.algorithm == forced && any.emit; });
    if (is_forced) served_.insert(is_own ? *own : "");
    if (!is_forced && named != all.end()) {
      note = fmt::format("\"{}\" cannot serve it: {}", forced, named->refusal);
      const std::string message = fmt::format("{} ({}): {}", work.origins.front(), work.operation.kind(), note);
      if (is_own) reject("{}", message);
      if (first_refusal_.empty()) first_refusal_ = message;
    }

    std::erase_if(all, [&](const candidate& any) {
      return !any.emit ||
             (is_forced ? any.algorithm != forced : any.family != family && any.family != kernel_family::generic);
    });
    std::ranges::stable_sort(all, [&](const candidate& a, const candidate& b) {
      return std::pair(a.family != family, a.cost) < std::pair(b.family != family, b.cost);
    });
    return all;
  }

  const placement& places_;
  plan& plan_;
  const plan_context& context_;
  std::set<const node*> averaged_;
  placement partial_means_;
  std::set<std::string> offered_;
  std::set<primitive_id> served_;  ///< whose forced algorithm was used; "" for the one forced on all
  std::string first_refusal_;
};

}  // namespace

// Adds the steps of each node's first candidate, or of the one that a user forces or the tuner picks.
// A pointwise node that only a convolution or pooling reads waits for that choice, as some kernels apply it while they
// load. The mean of each image reads only partial means, if the kernel before can leave them.
void choose_kernels(const graph& whole, const placement& places, plan& result, const plan_context& context) {
  const readers_of readers(whole);
  const auto is_load = [&](const node& value) {
    const node* reader = readers.sole(value);
    if (!context.options.optimize_data || !value.is_pointwise() || reader == nullptr || value.type.shape.count() == 0)
      return false;
    const std::vector<node*> sources = reader->sources();
    const std::string_view kind = reader->operation.kind();
    return (kind == "convolution" || kind == "pooling") && sources[0] == &value &&
           std::ranges::count(sources, &value) == 1;
  };
  kernel_selector selector(places, result, context);
  for (const node* work : whole.nodes()) {
    if (context.options.optimize_data && is_image_mean(*work)) selector.expect_mean_of(*work->inputs[0]);
  }
  for (const node* work : whole.nodes()) {
    if (!context.device.has_f64 && work->type.type == data_types::f64)
      reject("\"{}\" is f64, which {} lacks", work->name, context.device.name);
    if (!work->is_computed() || work->type.shape.count() == 0 || is_load(*work)) continue;
    selector.add_steps(*work, !work->inputs.empty() && is_load(*work->inputs[0]) ? work->inputs[0] : nullptr);
  }
  // An empty result takes no kernel, so it cannot show that an algorithm is of no use.
  if (std::ranges::none_of(whole.nodes(),
                           [](const node* work) { return work->is_computed() && work->type.shape.count() == 0; }))
    selector.check_forced();
}

}  // namespace topofuse
