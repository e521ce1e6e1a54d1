#include "opencl/program_text.hpp"

#include <fmt/core.h>

#include "core/opencl_types.hpp"

namespace topofuse {
namespace {

std::string undefine_all(std::string_view text) {
  constexpr std::string_view directive = "#define ";
  std::string lines;
  for (std::size_t at = text.find(directive); at != std::string_view::npos; at = text.find(directive, at)) {
    at += directive.size();
    lines += fmt::format("#undef {}\n", text.substr(at, text.find_first_of(" (\n", at) - at));
  }
  return lines;
}

}  // namespace

std::string kernel_name(int number) { return fmt::format("run_{}", number); }

integers run_time_values(const kernel_launch& launch, const baked_sizes& sizes) {
  integers values;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (!sizes[i]) values.push_back(launch.sizes[i].second);
  }
  for (const auto& argument : launch.arguments) values.push_back(argument.second);
  return values;
}

int program_text::add(const step& launch, const baked_sizes& sizes) {
  const auto& kernel = std::get<kernel_launch>(launch.work);
  libraries_.insert(kernel.libraries.begin(), kernel.libraries.end());
  std::string text = fmt::format("#define NAMED(name) name##_{}\n", count_);
  std::string parameters;
  std::string names;
  std::string from_table;
  int position = 0;
  const auto add_parameter = [&](const std::string& type, const std::string& name) {
    parameters += fmt::format("{}{} {}", position > 0 ? ", " : "", type, name);
    names += (position > 0 ? ", " : "") + name;
    from_table += type == "long" ? fmt::format(", arguments[{}]", position)
                                 : fmt::format(", (global void*)buffers[arguments[{}]]", position);
    ++position;
  };
  const auto add_size = [&](const std::string& name, std::optional<int64_t> baked) {
    if (!baked) add_parameter("long", name + "_argument");
    text += fmt::format("#define {} ((index_t){})\n", name, baked ? std::to_string(*baked) : name + "_argument");
  };
  for (const binding& bound : launch.bindings) {
    add_parameter(
        fmt::format("global {}{}* restrict", bound.is_written ? "" : "const ", stored_type(bound.tensor.type)),
        bound.name + "_buffer");
    add_parameter("long", bound.name + "_offset");
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) add_size(kernel.sizes[i].first, sizes[i]);
  for (const auto& argument : kernel.arguments) add_size(argument.first, std::nullopt);

  text += fmt::format("#define PARAMETERS {}\n#define ARGUMENTS {}\n{}", parameters, names, kernel.source);
  kernels_ += text + undefine_all(text);
  if (kernel.is_chained)
    chain_cases_ += fmt::format("    case {}: {}(item{}); break;\n", count_, kernel_name(count_), from_table);
  return count_++;
}

std::string program_text::source() const {
  std::string text;
  if (!chain_cases_.empty()) {
    std::string parameters;
    std::string names;
    for (std::size_t i = 0; i < chain_buffers; ++i) {
      parameters += fmt::format("{0}global char* buffer{1}, long start{1}", i > 0 ? ", " : "", i);
      names += fmt::format("buffer{0} + start{0}, ", i);
    }
    text = fmt::format("#define BUFFER_PARAMETERS {}\n#define BUFFER_NAMES {}\n", parameters, names);
  }
  for (const auto& library : libraries_) text += library.second;
  text += kernels_;
  if (chain_cases_.empty()) return text;
  return text +
         "static void run_item(long function, long item, global const long* arguments, global char* const* buffers) "
         "{\n  switch (function) {\n" +
         chain_cases_ + "  }\n}\n";
}

}  // namespace topofuse
