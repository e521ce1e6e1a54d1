#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/errors.hpp"
#include "passes/quantize.hpp"
#include "runtime/calibration_steps.hpp"

namespace topofuse {
namespace {

using named_reals = std::map<primitive_id, std::vector<double>>;

// Makes the outputs those that are fair to judge. The parts of a concatenation count apart, or a detector's boxes
// would drown its scores, and an index or a mask is judged by the floats that it comes from.
void expose_judged_values(graph& whole) {
  const auto is_joined = [](const node* value) {
    while (value->operation.kind() == "reshape" || value->operation.kind() == "permute") value = value->inputs[0];
    return value->operation.kind() == "concatenation";
  };
  for (const graph_port& port : std::exchange(whole.outputs, {})) {
    std::unordered_set<const node*> seen;
    std::size_t parts = 0;
    for (std::vector<node*> pending{port.value}; !pending.empty();) {
      node* next = pending.back();
      pending.pop_back();
      if (!seen.insert(next).second || next->is_constant() || next->is_input()) continue;
      if (is_float(next->type.type) && !is_joined(next)) {
        expose(whole, fmt::format("{}#{}", port.name, parts++), next);
      } else {
        for (node* source : next->sources()) pending.push_back(source);
      }
    }
  }
}

// The distance of one value from its f32 form, over any number of samples.
class distance {
 public:
  void add(const std::vector<double>& actual, const std::vector<double>& exact) {
    for (std::size_t i = 0; i < exact.size(); ++i) {
      if (!std::isfinite(exact[i])) continue;  // a mask's
      const double from_mean = exact[i] - mean_;
      mean_ += from_mean / ++count_;
      variation_ += from_mean * (exact[i] - mean_);
      squared_error_ += std::isfinite(actual[i]) ? (actual[i] - exact[i]) * (actual[i] - exact[i]) : INFINITY;
    }
  }

  // Against the deviation, as an offset that all logits share says nothing. Values that never vary have only a size.
  double relative() const {
    return squared_error_ == 0 ? 0 : std::sqrt(squared_error_ / (variation_ > 0 ? variation_ : count_ * mean_ * mean_));
  }

 private:
  double count_ = 0;
  double mean_ = 0;
  double variation_ = 0;
  double squared_error_ = 0;
};

// One network in which an input switches each layer between f32 and int8, so that no trial needs a build.
class switched_network {
 public:
  switched_network(const calibration_job& job, const calibration_table& table)
      : job_(job),
        switches_(memory::allocate(layout(data_types::f32, shape{std::ssize(table.layers)}))),
        network_(build(table)),
        exact_(std::min(job.options.guard_samples, job.samples.count)) {
    network_.set_input_data(switches_name, switches_);
  }

  std::size_t samples() const { return exact_.size(); }

  // The worst output's error with these layers in int8, over `count` samples that are spread over all.
  double error_with(std::span<const std::size_t> layers, std::size_t count) {
    std::map<primitive_id, distance> distances;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t slot = i * samples() / count;
      const std::size_t index = slot * job_.samples.count / samples();
      job_.on_sample(index, [&] {
        job_.set_sample(network_, index);
        if (exact_[slot].empty()) exact_[slot] = run({});
        for (const auto& [name, values] : run(layers)) distances[name].add(values, exact_[slot].at(name));
      });
    }
    double worst = 0;
    for (const auto& [name, found] : distances) worst = std::max(worst, found.relative());
    return worst;
  }

 private:
  static constexpr const char* switches_name = "#calibration switches";

  network build(const calibration_table& table) const {
    topology model = job_.model;
    model.add(input_layout(switches_name, switches_.get_layout()));
    build_options probing = job_.options.build;
    probing.instrument = [table](graph& whole) {
      const auto is_switches = [](const graph_port& port) { return port.name == switches_name; };
      quantize(whole, &table, std::ranges::find_if(whole.inputs, is_switches)->value);
      expose_judged_values(whole);
    };
    return {job_.device, model, probing};
  }

  named_reals run(std::span<const std::size_t> layers) {
    {
      const mapping<float> is_on = switches_.pointer<float>();
      std::ranges::fill(is_on, 0);
      for (const std::size_t layer : layers) is_on[layer] = 1;
    }
    named_reals results;
    for (const auto& [name, output] : network_.execute()) results[name] = output.get_memory().to_reals();
    return results;
  }

  const calibration_job& job_;
  memory switches_;
  network network_;
  std::vector<named_reals> exact_;  ///< the f32 outputs of each sample that the guard uses
};

}  // namespace

void guard_accuracy(const calibration_job& job, calibration_table& table) {
  const double budget = table.error_budget.value();
  switched_network trials(job, table);
  std::vector<std::size_t> ranked;
  for (std::size_t i = 0; i < table.layers.size(); ++i) {
    if (table.layers[i].is_int8) {
      table.layers[i].error = trials.error_with({&i, 1}, (trials.samples() + 3) / 4);
      ranked.push_back(i);
    }
    job.report("Measuring each layer", i + 1, table.layers.size());
  }
  std::ranges::stable_sort(ranked, {}, [&](std::size_t layer) { return table.layers[layer].error; });

  // Bisects for how many of the most harmless layers fit the budget together, trying all of them first.
  std::size_t fitting = 0;
  std::size_t too_many = ranked.size() + 1;
  double excess = 0;
  table.error = 0;
  for (std::size_t tried = ranked.size(); tried > fitting; tried = (fitting + too_many) / 2) {
    const double error = trials.error_with({ranked.data(), tried}, trials.samples());
    (error <= budget ? fitting : too_many) = tried;
    (error <= budget ? *table.error : excess) = error;
    job.report("Choosing layers", ranked.size() - (too_many - fitting - 1), ranked.size());
  }
  for (const std::size_t i : std::span(ranked).subspan(fitting)) {
    calibrated_layer& layer = table.layers[i];
    layer.is_int8 = false;
    layer.reason = *layer.error > budget ? fmt::format("alone it gives an error of {:.3g}", *layer.error)
                   : i == ranked[fitting]
                       ? fmt::format("it would raise the error from {:.3g} to {:.3g}", *table.error, excess)
                       : fmt::format("its own error, {:.3g}, is above that of a layer that did not fit", *layer.error);
  }
}

}  // namespace topofuse
