#include "onnx/lowering.hpp"

#include <algorithm>
#include <set>

#include "onnx/operators.hpp"

namespace topofuse::onnx_import {
namespace {

using named_values = std::map<primitive_id, symbol>;

void check_graph(const graph& checked, refusals& unsupported) {
  for (const node& each : checked.nodes) {
    if (each.function) {
      check_graph(*each.function, unsupported);
    } else {
      check_node(each, unsupported);
    }
    for (const auto& [name, given] : each.attributes) {
      if (given.body) check_graph(*given.body, unsupported);
    }
  }
}

/// A node's inputs, and what its branches read from outside themselves.
primitive_ids names_read_by(const node& reader) {
  primitive_ids names = reader.inputs;
  for (const auto& [name, given] : reader.attributes) {
    if (!given.body) continue;
    std::set<primitive_id> known{""};
    const auto read = [&](const primitive_ids& ids) {
      std::copy_if(ids.begin(), ids.end(), std::back_inserter(names),
                   [&](auto& id) { return known.insert(id).second; });
    };
    for (const data& constant : given.body->constants) known.insert(constant.id);
    for (const node& inner : given.body->nodes) {
      read(names_read_by(inner));
      known.insert(inner.outputs.begin(), inner.outputs.end());
    }
    read(given.body->outputs);
  }
  return names;
}

std::vector<symbol> look_up(const primitive_ids& names, const named_values& values) {
  std::vector<symbol> found;
  for (const primitive_id& name : names) {
    need(name.empty() || values.contains(name), "\"{}\" is read before anything defines it", name);
    found.push_back(name.empty() ? symbol() : values.at(name));
  }
  return found;
}

std::vector<symbol> expand_call(expansion& target, const graph& function, std::vector<symbol> inputs) {
  need(inputs.size() <= function.parameters.size(), "the function takes {} inputs, not {}", function.parameters.size(),
       inputs.size());
  inputs.resize(function.parameters.size());
  named_values arguments;
  for (std::size_t index = 0; index < inputs.size(); ++index) arguments[function.parameters[index]] = inputs[index];
  return expand_graph(target, function, std::move(arguments));
}

/// One symbol for each of the node's outputs.
std::vector<symbol> expand_node(expansion& target, const node& source, const named_values& values) {
  std::vector<symbol> inputs = look_up(source.inputs, values);
  std::vector<symbol> outputs =
      source.function ? expand_call(target, *source.function, std::move(inputs))
                      : find_operator(source.type)->lower(call(target, source, std::move(inputs), values));
  outputs.resize(source.outputs.size());
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    need(source.outputs[index].empty() || outputs[index], "there is no output {}", index);
  }
  return outputs;
}

composite to_composite(node&& lowered, const std::function<primitive_id(primitive_id)>& unused_name) {
  const auto source = std::make_shared<const node>(std::move(lowered));
  const primitive_ids reads = names_read_by(*source);
  const node_expansion expand{source};
  if (source->outputs.size() == 1) return {source->outputs[0], reads, expand, {}, source->type};
  return {unused_name(source->name), reads, expand, source->outputs, source->type};
}

}  // namespace

primitive_ids node_expansion::operator()(expansion& target, const primitive_ids& ids) const {
  const primitive_ids reads = names_read_by(*lowered);
  named_values values;
  for (std::size_t index = 0; index < ids.size(); ++index) values[reads.at(index)] = symbol(target, ids[index]);
  primitive_ids results;
  for (const symbol& output : expand_node(target, *lowered, values)) results.push_back(output.id());
  return results;
}

std::vector<symbol> expand_graph(expansion& target, const graph& body, named_values values) {
  for (const data& constant : body.constants) values[constant.id] = symbol(target, target.add(constant));
  for (const node& each : body.nodes) {
    try {
      const std::vector<symbol> outputs = expand_node(target, each, values);
      for (std::size_t index = 0; index < outputs.size(); ++index) values[each.outputs[index]] = outputs[index];
    } catch (const model_error& cause) {
      reject("{} ({}): {}", each.name, each.type, cause.what());
    }
  }
  return look_up(body.outputs, values);
}

topology to_topology(model source) {
  check_graph(source.main, source.unsupported);
  source.unsupported.throw_if_any();
  need(!source.main.outputs.empty(), "the model has no outputs");

  topology result;
  std::set<primitive_id> taken{""};
  for (const input_layout& input : source.inputs) result.add(input);
  for (const data& constant : source.main.constants) result.add(constant);
  for (const primitive& added : result.get_primitives()) taken.insert(added.id());
  for (const node& each : source.main.nodes) {
    for (const primitive_id& output : each.outputs) {
      need(output.empty() || taken.insert(output).second, "\"{}\" is defined twice", output);
    }
  }
  // Node names may be empty, repeated, or equal to the name of a value.
  const auto unused_name = [&](primitive_id name) {
    while (!taken.insert(name).second) name += fmt::format("#{}", taken.size());
    return name;
  };
  for (node& each : source.main.nodes) {
    const bool is_used = std::ranges::any_of(each.outputs, [](auto& id) { return !id.empty(); });
    if (is_used) result.add(to_composite(std::move(each), unused_name));
  }
  std::set<primitive_id> listed;
  for (const primitive_id& output : source.main.outputs) {
    if (listed.insert(output).second) result.default_outputs.push_back(output);
  }
  return result;
}

}  // namespace topofuse::onnx_import
