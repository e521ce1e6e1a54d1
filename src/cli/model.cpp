#include "cli/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <random>

#include "topofuse/error.hpp"

namespace topofuse::cli {
namespace {

/// The model's inputs, with the sizes that --shape gives them.
std::vector<input_layout> sized_inputs(const topology& model, const build_options& options) {
  std::vector<input_layout> inputs = inputs_of(model);
  for (input_layout& input : inputs) {
    const auto fixed = options.input_shapes.find(input.id);
    if (fixed == options.input_shapes.end()) continue;
    input.dimensions.assign(fixed->second.sizes().begin(), fixed->second.sizes().end());
  }
  return inputs;
}

/// Names and paths may both hold '=', so this looks for the longest name that `text` starts with.
std::pair<const input_layout*, std::string> match_input(const std::string& text,
                                                        const std::vector<input_layout>& inputs) {
  const input_layout* named = nullptr;
  std::string names;
  for (const input_layout& input : inputs) {
    if (text.starts_with(input.id + '=') && (named == nullptr || input.id.size() > named->id.size())) named = &input;
    names += fmt::format(" \"{}\"", input.id);
  }
  if (named != nullptr) return {named, text.substr(named->id.size() + 1)};
  const bool is_path = !text.contains('=') || std::filesystem::exists(text);
  if (inputs.size() == 1 && is_path) return {inputs.data(), text};
  throw model_error(fmt::format("--input {}: expected NAME=FILE, and the model's inputs are:{}", text, names));
}

/// Integers are 0 or 1, which suits masks and indices alike. An unknown batch is 1.
memory random_values(const input_layout& input) {
  integers sizes;
  for (const dimension& axis : input.dimensions) {
    if (!axis.is_known() && !sizes.empty()) {
      throw model_error(fmt::format("axis {0} of \"{1}\" has no fixed size; give --shape {1}=SIZES or --input {1}=FILE",
                                    sizes.size(), input.id));
    }
    sizes.push_back(axis.is_known() ? axis.size : 1);
  }
  std::minstd_rand generator(std::hash<std::string>()(input.id));
  std::uniform_real_distribution<double> uniform(is_float(input.data_type) ? -1 : 0, 1);
  std::vector<double> values(shape(sizes).count());
  for (double& value : values) value = is_float(input.data_type) ? uniform(generator) : std::round(uniform(generator));
  return memory::of_reals(input.data_type, shape(sizes), values);
}

std::vector<std::filesystem::path> outputs_of(const arguments& given) {
  return {given.output, given.html, given.trace};
}

named_values read_inputs(const arguments& given, const std::vector<input_layout>& inputs, missing_inputs missing,
                         std::vector<std::filesystem::path>& files) {
  named_values values;
  for (const std::string& text : given.inputs) {
    const auto [input, file] = match_input(text, inputs);
    files.emplace_back(file);
    if (!values.emplace(input->id, load_input(file, *input, given.image)).second) {
      throw model_error(fmt::format("--input gives \"{}\" twice", input->id));
    }
  }
  for (const input_layout& input : inputs) {
    if (values.contains(input.id)) continue;
    if (missing == missing_inputs::refuse) throw model_error(fmt::format("give --input {}=FILE", input.id));
    values.emplace(input.id, random_values(input));
  }
  return values;
}

}  // namespace

void refuse_to_replace(const std::vector<std::filesystem::path>& read_files, const std::filesystem::path& output) {
  for (const std::filesystem::path& file : read_files) {
    if (std::error_code absent; equivalent(file, output, absent))
      throw model_error(fmt::format("{}: the output would replace a file that this command reads", output.string()));
  }
}

named_values loaded_model::infer() {
  for (const auto& [id, values] : inputs) {
    values.pointer<std::byte>();  // Mapping for writing makes the device's copy stale.
    built.set_input_data(id, values);
  }
  named_values results;
  for (const auto& [id, output] : built.execute()) {
    results.emplace(id, output.get_memory()).first->second.pointer<const std::byte>();
  }
  return results;
}

model_file open_model(const arguments& given) {
  model_file model(given.model);
  for (const auto& output : outputs_of(given)) model.refuse_to_replace(output);
  return model;
}

engine open_device(const arguments& given) { return given.device.empty() ? engine() : engine(given.device); }

loaded_model load_model(const arguments& given, missing_inputs missing) {
  // Loading the driver takes about as long as reading a model.
  std::future<engine> opening = std::async(std::launch::async, [&] { return open_device(given); });
  const model_file model = open_model(given);
  const build_options options = given.build_over(model.get_options());
  std::vector<std::filesystem::path> files{given.model, given.calibration_file, given.labels};
  named_values inputs = read_inputs(given, sized_inputs(model.get_topology(), options), missing, files);
  for (const auto& output : outputs_of(given)) refuse_to_replace(files, output);
  const engine device = opening.get();
  return {device, std::move(inputs), model.build(device, options), std::move(files)};
}

}  // namespace topofuse::cli
