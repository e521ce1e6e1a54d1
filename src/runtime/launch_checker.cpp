#include "runtime/launch_checker.hpp"

#include <algorithm>
#include <cmath>

#include "core/memory_state.hpp"
#include "graph/interpreter.hpp"
#include "topofuse/primitives/custom.hpp"

namespace topofuse {
namespace {

/// The relative error that rounding may cause in the coarsest float type that the node uses. 0 without floats.
double tolerance_of(const node& work) {
  double tolerance = 0;
  const auto admit = [&](data_types type) {
    if (!is_float(type)) return;
    tolerance = std::max(tolerance, type == data_types::bf16  ? 1e-2
                                    : type == data_types::f16 ? 2e-3
                                    : type == data_types::f32 ? 1e-4
                                                              : 1e-9);
  };
  admit(work.type.type);
  for (const node* source : work.sources()) admit(source->type.type);
  for (const term& next : work.epilogue.terms) admit(next.type);
  return tolerance;
}

/// How far one launch's results are from the interpreter's, over all slices.
class error_sum {
 public:
  void add(const host_tensor& actual, const host_tensor& expected) {
    is_real_ = is_float(actual.type);
    if (is_real_) {
      add_reals(actual.values<double>(), expected.values<double>());
    } else {
      add_integers(actual.values<wide_integer>(), expected.values<wide_integer>());
    }
  }

  double total() const {
    const long double share = difference_ / (size_ > 0 ? size_ : 1);
    return static_cast<double>(is_real_ ? std::sqrt(share) : share);
  }

 private:
  /// Relative L2. NaN and the infinities must be in the same places.
  void add_reals(const std::vector<double>& ours, const std::vector<double>& theirs) {
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (std::isfinite(ours[i]) && std::isfinite(theirs[i])) {
        difference_ += static_cast<long double>(ours[i] - theirs[i]) * (ours[i] - theirs[i]);
        size_ += static_cast<long double>(theirs[i]) * theirs[i];
      } else if (ours[i] != theirs[i] && !(std::isnan(ours[i]) && std::isnan(theirs[i]))) {
        difference_ = HUGE_VALL;
      }
    }
  }

  /// The share of values that are off by one, as when a float at a tie is rounded the other way. Infinite if any is
  /// further.
  void add_integers(const std::vector<wide_integer>& ours, const std::vector<wide_integer>& theirs) {
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (ours[i] != theirs[i]) difference_ += ours[i] + 1 == theirs[i] || ours[i] - 1 == theirs[i] ? 1 : HUGE_VALL;
    }
    size_ += static_cast<long double>(ours.size());
  }

  bool is_real_ = false;
  long double difference_ = 0;
  long double size_ = 0;
};

}  // namespace

void launch_checker::expect(const node& work, const placed_tensor& result, std::size_t steps) {
  if (steps > 0) results_.try_emplace(steps - 1, &work, result);
}

// A source with no launch of its own, such as a view, is computed here too.
host_tensor launch_checker::reference(const node& work) {
  const auto is_known = [&](const node* value) { return values_.contains(value); };
  visit_sources_first(const_cast<node*>(&work), is_known, [&](const node* value) {
    std::vector<host_tensor> sources;
    for (const node* source : value->sources()) sources.push_back(values_.at(source));
    values_[value] = evaluate_node(*value, sources);
  });
  return values_.at(&work);
}

void launch_checker::start_slice(int64_t slice, const std::map<primitive_id, memory>& inputs) {
  values_.clear();
  for (const graph_port& port : whole_.inputs) {
    strided view = port.value->values.view;
    view.offset += slice * view.count();
    values_[port.value] = host_view(inputs.at(port.name)).viewed(view);
  }
}

std::vector<launch_check> launch_checker::run(executor& runner, plan compiled,
                                              const std::map<primitive_id, memory>& inputs) {
  const std::shared_ptr<loaded_plan> loaded = runner.load(std::move(compiled));
  const plan& steps = plan_of(*loaded);
  std::vector<memory> given;
  std::vector<memory> outputs;
  for (const plan_port& port : steps.inputs) given.push_back(inputs.at(port.name));
  for (const plan_port& port : steps.outputs) outputs.push_back(memory::allocate(port.value_layout));

  std::map<std::size_t, error_sum> errors;
  runner.run(*loaded, given, outputs, executor::mode::enqueue, [&](std::size_t number) {
    const std::size_t index = number % steps.steps.size();
    if (index == 0) start_slice(static_cast<int64_t>(number / steps.steps.size()), inputs);
    if (!results_.contains(index)) return;
    const auto& [work, place] = results_.at(index);
    const host_tensor actual = runner.read(*loaded, place);
    if (work->operation.as<custom_kernel>() == nullptr) errors[index].add(actual, reference(*work));
    values_[work] = actual;
  });
  std::vector<launch_check> checks;
  for (const auto& [index, error] : errors) {
    const auto& [work, place] = results_.at(index);
    const double tolerance = tolerance_of(*work);
    checks.push_back(
        {index, steps.steps[index].info, error.total(), is_float(place.type) || tolerance == 0 ? tolerance : 0.02});
  }
  return checks;
}

}  // namespace topofuse
