#include "topofuse/network.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include "core/errors.hpp"
#include "core/memory_state.hpp"
#include "graph/declaration_order.hpp"
#include "graph/lower.hpp"
#include "opencl/device_memory.hpp"
#include "passes/pipeline.hpp"
#include "runtime/engine_state.hpp"
#include "runtime/launch_checker.hpp"
#include "runtime/saving.hpp"
#include "runtime/specialisation.hpp"
#include "runtime/tuner.hpp"

namespace topofuse {
namespace {

constexpr std::size_t most_plans = 32;

// Later plans must see the constants as they were when the network was made.
topology with_frozen_constants(const topology& primitives) {
  topology frozen;
  frozen.default_outputs = primitives.default_outputs;
  for (const primitive& any : primitives.get_primitives()) {
    const auto* constant = any.as<data>();
    frozen.add(constant != nullptr && constant->values ? data(any.id(), snapshot(*constant->values)) : any);
  }
  return frozen;
}

bool has_unknown_dimension(const std::vector<input_layout>& inputs) {
  return std::ranges::any_of(inputs, [](const input_layout& input) {
    return !std::ranges::all_of(input.dimensions, std::mem_fn(&dimension::is_known));
  });
}

bool has_narrow_product(const graph& whole) {
  const std::vector<node*> nodes = whole.nodes();
  return std::ranges::any_of(nodes, [](const node* work) {
    return (work->operation.kind() == "convolution" || work->operation.kind() == "gemm") &&
           size_of(work->inputs[0]->type.type) < 4;
  });
}

// A fast path costs a trial, so only a network that could use it waits for one.
const device& device_for(const engine& device, kernel_family family) {
  engine::state& state = device.get_state();
  const bool is_gpu = family == kernel_family::automatic ? state.target.info.is_gpu : family == kernel_family::gpu;
  return is_gpu ? state.with_gpu_fast_paths() : state.target;
}

}  // namespace

class network::state {
 public:
  state(const engine& device, const topology& primitives, build_options options, compiled_plan* saved)
      : device_(device_for(device, options.kernels)),
        primitives_(with_frozen_constants(primitives)),
        options_(std::move(options)),
        inputs_(inputs_of(primitives)),
        executor_(device_, has_unknown_dimension(inputs_)) {
    const std::optional<input_binding> shapes = input_binding::of_shapes(inputs_, options_.input_shapes);
    try {
      if (saved != nullptr || shapes) load(saved != nullptr ? std::move(*saved) : compile(*shapes, false));
    } catch (const input_values_needed&) {
      return;  // execute has the values
    }
    if (!shapes) in_dependency_order(primitives_);  // a wrong name need not wait for the shapes
  }

  state(const state& original)
      : device_(original.device_),
        primitives_(original.primitives_),
        options_(original.options_),
        inputs_(original.inputs_),
        executor_(original.executor_.sibling()) {
    for (const specialisation& known : original.plans_) plans_.push_back(known.copy_on(executor_));
  }

  const topology& primitives() const { return primitives_; }
  const build_options& options() const { return options_; }
  const std::vector<input_layout>& inputs() const { return inputs_; }
  int programs_built() const { return executor_.programs_built(); }

  void set_input(const primitive_id& id, const memory& values) {
    checked_layout(find_input(inputs_, id), values.get_layout());
    values_.insert_or_assign(id, values);
  }

  void set_output(const primitive_id& id, const memory& destination) {
    if (!plans_.empty()) require_output(id);
    destinations_.insert_or_assign(id, destination);
  }

  const loaded_plan& latest() const {
    if (plans_.empty())
      reject("the network has no plan yet: execute it once, or give its inputs' shapes in the build options");
    return plans_.front().loaded();
  }

  std::map<primitive_id, network_output> execute(std::vector<double>* seconds = nullptr) {
    specialisation& current = plan_for(input_binding::of_values(inputs_, values_));
    const plan& steps = plan_of(current.loaded());
    std::vector<memory> inputs;
    for (const plan_port& port : steps.inputs) inputs.push_back(values_.at(port.name));
    check_destinations();
    executor_.retire_finished();
    const std::vector<memory> outputs = current.take_outputs(device_, destinations_);
    if (seconds != nullptr) {
      *seconds = executor_.run(current.loaded(), inputs, outputs, executor::mode::time);
    } else {
      executor_.run(current.loaded(), inputs, outputs,
                    options_.check_memory ? executor::mode::check : executor::mode::enqueue,
                    first_run_progress(steps.steps.size() * steps.slices));
    }
    std::map<primitive_id, network_output> named;
    for (std::size_t i = 0; i < outputs.size(); ++i) named.emplace(steps.outputs[i].name, outputs[i]);
    return named;
  }

  std::vector<launch_check> verify() {
    const input_binding inputs = input_binding::of_values(inputs_, values_);
    plan_for(inputs);
    launch_checker checker;
    return checker.run(executor_, compile(inputs, plans_.size() > 1, &checker).steps, values_);
  }

  void save(const std::filesystem::path& file) const {
    saved_model model = portable_model(primitives_, options_);
    if (!plans_.empty()) add_plan(model, compile(plans_.front().inputs(), false), device_);
    write_model(file, model);
  }

 private:
  // A driver may make a kernel's machine code at its first launch, which is then most of the wait.
  std::function<void(std::size_t)> first_run_progress(std::size_t steps) {
    if (!options_.progress || std::exchange(programs_launched_, programs_built()) == programs_built()) return {};
    return [this, steps](std::size_t step) {
      executor_.wait();
      options_.progress("compiling kernels", step + 1, steps);
    };
  }

  void require_output(const primitive_id& id) const {
    primitive_ids names;
    for (const plan_port& port : plan_of(latest()).outputs) names.push_back(port.name);
    if (!std::ranges::contains(names, id)) reject("no output is named {}", with_suggestion(id, names));
  }

  // A kernel may still read an input after another has written an output.
  void check_destinations() const {
    for (const auto& [id, destination] : destinations_) {
      require_output(id);
      for (const auto* others : {&values_, &destinations_}) {
        for (const auto& [other, values] : *others) {
          if (&values != &destination && overlap(values, destination))
            reject("the memory for the output \"{}\" is also that of \"{}\"", id, other);
        }
      }
    }
  }

  specialisation& plan_for(const input_binding& inputs) {
    const auto known = std::ranges::find_if(plans_, [&](const specialisation& any) { return any.serves(inputs); });
    if (known == plans_.end()) {
      // The first plan is made for its own sizes, as many networks never see others.
      load(compile(inputs, !plans_.empty()));
    } else {
      plans_.splice(plans_.begin(), plans_, known);
    }
    return plans_.front();
  }

  compiled_plan compile(const input_binding& inputs, bool sizes_vary, launch_checker* checker = nullptr) const {
    lowered_topology lowered = lower_topology(primitives_, options_, inputs);
    run_passes(lowered.whole, graph_passes(options_), options_);
    const device_info info = has_narrow_product(lowered.whole) ? with_tried_dot_products(device_) : device_.info;
    plan_context context{info, options_, sizes_vary, make_tuner(device_, options_, lowered.whole)};
    if (checker != nullptr) context.observer = std::bind_front(&launch_checker::expect, checker);
    plan steps = make_plan(lowered.whole, context);
    if (checker != nullptr) checker->keep(std::move(lowered.whole));
    return {std::move(steps), inputs, {lowered.deciding_inputs.begin(), lowered.deciding_inputs.end()}};
  }

  void load(compiled_plan compiled) {
    if (options_.progress) options_.progress("building the program", 0, 1);
    plans_.emplace_front(executor_.load(std::move(compiled.steps)), compiled.inputs, compiled.deciding_inputs);
    if (options_.progress) options_.progress("building the program", 1, 1);
    if (plans_.size() > most_plans) plans_.pop_back();
  }

  device device_;
  topology primitives_;
  build_options options_;
  std::vector<input_layout> inputs_;
  std::map<primitive_id, memory> values_;
  int programs_launched_ = 0;
  std::map<primitive_id, memory> destinations_;
  std::list<specialisation> plans_;  ///< the most recently used first
  executor executor_;                ///< last, so that it waits for its work before the plans go
};

memory network_output::get_memory() const {
  memory::state& held = *result_.get_state();
  const std::lock_guard lock(held.mutex);
  if (held.wait_for_writer) held.wait_for_writer();
  return result_;
}

network::network(const engine& device, const topology& primitives, const build_options& options)
    : network(device, primitives, options, nullptr) {}
network::network(const engine& device, const topology& primitives, const build_options& options, compiled_plan* saved)
    : state_(std::make_unique<state>(device, primitives, options, saved)) {}
network::network(std::unique_ptr<state> made) : state_(std::move(made)) {}
network::network(network&&) noexcept = default;
network& network::operator=(network&&) noexcept = default;
network::~network() = default;

network network::clone() const { return network(std::make_unique<state>(*state_)); }
void network::set_input_data(const primitive_id& id, const memory& values) { state_->set_input(id, values); }
void network::set_output_memory(const primitive_id& id, const memory& destination) {
  state_->set_output(id, destination);
}
std::map<primitive_id, network_output> network::execute() { return state_->execute(); }
std::vector<launch_check> network::verify() { return state_->verify(); }
void network::save(const std::filesystem::path& file) const { state_->save(file); }
std::string network::serialize() const { return to_bytes(portable_model(get_topology(), get_options())); }
const topology& network::get_topology() const { return state_->primitives(); }
const build_options& network::get_options() const { return state_->options(); }
const std::vector<input_layout>& network::get_inputs() const { return state_->inputs(); }
std::size_t network::device_bytes() const { return device_bytes_of(state_->latest()); }
int network::programs_built() const { return state_->programs_built(); }

std::vector<launch_info> network::get_launches() const {
  std::vector<launch_info> launches;
  for (const step& launch : plan_of(state_->latest()).steps) launches.push_back(launch.info);
  return launches;
}

execution_profile network::profile(int runs) {
  if (runs < 1) reject("a profile needs at least one run, not {}", runs);
  std::vector<std::vector<double>> timings(runs);
  for (std::vector<double>& seconds : timings) state_->execute(&seconds);
  execution_profile result{get_launches()};
  for (std::size_t i = 0; i < result.launches.size(); ++i) {
    std::nth_element(timings.begin(), timings.begin() + runs / 2, timings.end(),
                     [&](const auto& a, const auto& b) { return a[i] < b[i]; });
    result.launches[i].seconds = timings[runs / 2][i];
    result.seconds += timings[runs / 2][i];
  }
  return result;
}

}  // namespace topofuse
