#include "onnx/operators.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace topofuse::onnx_import {
namespace {

const std::map<std::string_view, const onnx_operator*>& all_operators() {
  static const auto by_name = [] {
    std::map<std::string_view, const onnx_operator*> rows;
    for (const operator_table family :
         {constant_operators(), indexing_operators(), movement_operators(), normalisation_operators(),
          pointwise_operators(), product_operators(), quantized_operators(), recurrent_operators(),
          reduction_operators(), resize_operators(), transformer_operators(), window_operators()}) {
      for (const onnx_operator& row : family) rows[row.name] = &row;
    }
    return rows;
  }();
  return by_name;
}

std::vector<std::string_view> pieces(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> found;
  while (!text.empty()) {
    found.push_back(text.substr(0, text.find_first_of(separators)));
    text.remove_prefix(std::min(text.size(), found.back().size() + 1));
  }
  return found;
}

/// Each accepted attribute with its accepted values. None means any.
std::map<std::string_view, std::vector<std::string_view>> accepted_attributes(const onnx_operator& row) {
  std::map<std::string_view, std::vector<std::string_view>> accepted;
  for (const std::string_view rule : pieces(row.attributes, " ")) {
    const std::vector<std::string_view> words = pieces(rule, "=|");
    accepted[words[0]].assign(words.begin() + 1, words.end());
  }
  return accepted;
}

std::vector<std::string> values_as_text(const attribute& given) {
  std::vector<std::string> values = given.texts;
  for (const int64_t number : given.whole_numbers) values.push_back(std::to_string(number));
  return values;
}

void check_attributes(const onnx_operator& row, const node& checked, refusals& unsupported) {
  auto accepted = accepted_attributes(row);
  accepted["consumed_inputs"];  // A hint for Caffe2, on many operators before opset 6.
  for (const auto& [name, given] : checked.attributes) {
    if (!accepted.contains(name)) {
      unsupported.add(fmt::format("attribute {} of {}", name, row.name), checked.name);
      continue;
    }
    const std::vector<std::string_view>& choices = accepted[name];
    for (const std::string& value : values_as_text(given)) {
      if (!choices.empty() && !std::ranges::contains(choices, value)) {
        unsupported.add(fmt::format("{} with {}={}", row.name, name, value), checked.name);
      }
    }
    if (name != "to" && !name.ends_with("dtype") && !name.ends_with("precision")) continue;
    for (const int64_t code : given.whole_numbers) {
      if (code != 0 && !element_type(code)) unsupported.add("type " + element_type_name(code), checked.name);
    }
  }
}

}  // namespace

const onnx_operator* find_operator(std::string_view type) {
  const auto found = all_operators().find(type);
  return found == all_operators().end() ? nullptr : found->second;
}

void check_node(const node& checked, refusals& unsupported) {
  const onnx_operator* row = find_operator(checked.type);
  if (row == nullptr) return unsupported.add("operator " + checked.type, checked.name);
  if (checked.opset > newest_opset) {
    unsupported.add(fmt::format("opset {} (the newest known is {})", checked.opset, newest_opset), checked.name);
  } else if (checked.opset < row->since) {
    unsupported.add(fmt::format("{} before opset {}", row->name, row->since), checked.name);
  }
  for (std::size_t index = row->outputs; index < checked.outputs.size(); ++index) {
    if (!checked.outputs[index].empty())
      unsupported.add(fmt::format("output {} of {}", index, row->name), checked.name);
  }
  check_attributes(*row, checked, unsupported);
}

std::string operator_documentation() {
  std::vector<std::string_view> plain;
  std::string table = "| Operator | Attributes, and their values where not all are accepted |\n|---|---|\n";
  for (const auto& [name, row] : all_operators()) {
    std::vector<std::string> cells;
    for (const auto& [accepted, choices] : accepted_attributes(*row)) {
      cells.push_back(choices.empty() ? fmt::format("`{}`", accepted)
                                      : fmt::format("`{}` ({})", accepted, fmt::join(choices, ", ")));
    }
    const std::string since = row->since > 1 ? fmt::format(" (from opset {})", row->since) : "";
    if (cells.empty() && since.empty()) {
      plain.push_back(name);
    } else {
      table += fmt::format("| {}{} | {} |\n", name, since, fmt::join(cells, ", "));
    }
  }
  return table + fmt::format("| {} | none |\n", fmt::join(plain, ", "));
}

}  // namespace topofuse::onnx_import
