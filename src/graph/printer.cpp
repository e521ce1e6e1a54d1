#include "graph/printer.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/declaration_order.hpp"
#include "primitives/rules.hpp"

namespace topofuse {
namespace {

std::string listed(const primitive_ids& names) {
  std::string text;
  for (const primitive_id& name : names) text += (text.empty() ? "" : ", ") + name;
  return text;
}

std::string operation_text(const primitive& operation, const primitive_ids& inputs) {
  const std::string attributes = attributes_of(operation);
  return fmt::format("{}({}){}{}", operation.kind(), listed(inputs), attributes.empty() ? "" : " ", attributes);
}

primitive_ids names_of(const std::vector<node*>& nodes) {
  primitive_ids names;
  for (const node* value : nodes) names.push_back(value->name);
  return names;
}

void add_once(primitive_ids& names, const primitive_id& name) {
  if (!std::ranges::contains(names, name)) names.push_back(name);
}

// Inside a quoted Graphviz label, which also expands HTML entities.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '"' || letter == '\\') safe += '\\';
    safe += letter == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
  }
  return safe;
}

}  // namespace

graph_view view_of_nodes(const graph& whole) {
  std::unordered_map<const node*, layout> port_layouts;
  for (const auto* ports : {&whole.inputs, &whole.outputs}) {
    for (const graph_port& port : *ports) port_layouts.emplace(port.value, port.value_layout);
  }
  std::vector<graph_view::entry> entries;
  for (const node* value : whole.nodes()) {
    if (value->is_constant()) continue;
    const std::string epilogue = to_string(value->epilogue, names_of(value->operands));
    std::string text = value->is_pointwise() ? epilogue : operation_text(value->operation, names_of(value->inputs));
    if (!value->is_pointwise() && !value->epilogue.terms.empty()) text += " then " + epilogue;
    const layout stored =
        port_layouts.contains(value) ? port_layouts.at(value) : layout(value->type.type, value->type.shape);
    entries.push_back({value->name, text, stored, value->origins});
    entries.back().kind = value->operation.kind();
    for (const node* source : value->sources()) {
      if (!source->is_constant()) add_once(entries.back().predecessors, source->name);
    }
  }
  return graph_view(std::move(entries));
}

graph_view view_of_declared(const topology& primitives, const lowered_topology& lowered) {
  std::unordered_map<primitive_id, primitive> producers;
  for (const primitive& any : primitives.get_primitives()) {
    for (const primitive_id& name : results_of(any)) producers.emplace(name, any);
  }
  std::vector<graph_view::entry> entries;
  for (const graph_port& port : lowered.declared) {
    const primitive& producer = producers.at(port.name);
    entries.push_back({port.name, operation_text(producer, reads_of(producer)), port.value_layout, {producer.id()}});
    const auto* labelled = producer.as<composite>();
    entries.back().kind = labelled != nullptr && !labelled->label.empty() ? labelled->label : producer.kind();
    for (const primitive_id& read : reads_of(producer)) {
      if (producers.at(read).as<data>() == nullptr) add_once(entries.back().predecessors, read);
    }
  }
  return graph_view(std::move(entries));
}

graph_view::graph_view(std::vector<entry> in_order) : entries_(std::move(in_order)) {
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    positions_.emplace(entries_[i].id, i);
    for (const primitive_id& source : entries_[i].predecessors)
      entries_[positions_.at(source)].successors.push_back(entries_[i].id);
  }
  for (std::size_t i = entries_.size(); i-- > 0;) {
    for (const primitive_id& origin : entries_[i].primitives) positions_.emplace(origin, i);
  }
}

const graph_view::entry& graph_view::at(const primitive_id& id) const {
  if (const auto found = positions_.find(id); found != positions_.end()) return entries_[found->second];
  primitive_ids known;
  for (const auto& position : positions_) known.push_back(position.first);
  reject("the graph has no {}", with_suggestion(id, known));
}

std::string graph_view::to_text() const {
  std::string text;
  for (const entry& next : entries_) {
    text += fmt::format("{}: {} = {}", next.id, to_string(next.value_layout), next.operation);
    text += next.primitives.size() > 1 ? fmt::format("  # {}\n", listed(next.primitives)) : "\n";
  }
  return text;
}

std::string graph_view::to_dot() const {
  std::string text = "digraph topology {\n  node [shape=box];\n";
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    const entry& next = entries_[i];
    text += fmt::format("  n{} [label=\"{}\\n{}\\n{}\"];\n", i, escaped(next.id), escaped(next.operation),
                        to_string(next.value_layout));
    for (const primitive_id& source : next.predecessors)
      text += fmt::format("  n{} -> n{};\n", positions_.at(source), i);
  }
  return text + "}\n";
}

}  // namespace topofuse
