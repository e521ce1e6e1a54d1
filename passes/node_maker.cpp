#include "passes/node_maker.hpp"

#include <algorithm>

#include "core/pointwise_table.hpp"

namespace topofuse {

node_maker::node_maker(graph& whole, const node& model)
    : whole_(whole), stem_(model.name), origins_(model.origins.empty() ? primitive_ids{model.name} : model.origins) {}

node* node_maker::add(node made) {
  made.name = stem_ + "~" + std::to_string(whole_.size());
  if (!made.is_constant() && made.origins.empty()) made.origins = origins_;
  return whole_.add(std::move(made));
}

node* node_maker::constant(const host_tensor& values) { return add(node::constant("", values)); }

node* node_maker::scalar(double value, data_types type) {
  return constant(host_tensor::from<double>({type, {}}, {value}));
}

node* node_maker::operation(const primitive& kind, std::vector<node*> inputs) {
  return add(node::of_operation("", kind, std::move(inputs)));
}

node* node_maker::call(const pointwise_function& function, const std::vector<node*>& arguments) {
  expression formula;
  std::vector<int> terms;
  terms.reserve(arguments.size());
  for (const node* argument : arguments)
    terms.push_back(formula.add_operand(static_cast<int>(terms.size()), argument->type.type));
  formula.add_call(function, terms);
  return add(node::of_expression("", formula, arguments));
}

node* node_maker::combine(eltwise_mode mode, node* a, node* b) { return call(function_of(mode), {a, b}); }

node* node_maker::cast(node* value, data_types type) {
  if (value->type.type == type) return value;
  expression formula;
  formula.add_cast(formula.add_operand(0, value->type.type), type);
  return add(node::of_expression("", formula, {value}));
}

node* node_maker::repeat(const node& model, const std::vector<node*>& sources) {
  node made = model.is_pointwise() ? node::of_expression("", model.epilogue, sources)
                                   : node::of_operation("", model.operation, sources);
  made.origins = model.origins;
  return add(std::move(made));
}

void replace_in_place(node& old, const node& made) {
  node renamed = made;
  renamed.name = old.name;
  renamed.index = old.index;
  old = std::move(renamed);
}

void replace_source(node& reader, node* before, node* now) {
  for (std::vector<node*>* sources : {&reader.inputs, &reader.operands})
    std::replace(sources->begin(), sources->end(), before, now);
}

bool known_values::has(node& value) {
  const auto is_done = [&](const node* any) { return is_known_.contains(any); };
  visit_sources_first(&value, is_done, [&](const node* any) {
    const std::vector<node*> sources = any->sources();
    is_known_[any] =
        !any->is_input() && std::ranges::all_of(sources, [&](const node* source) { return is_known_.at(source); });
  });
  return is_known_.at(&value);
}

}  // namespace topofuse
