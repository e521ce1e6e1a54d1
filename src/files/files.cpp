#include "topofuse/files.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <cmath>
#include <locale>

#include "core/files.hpp"
#include "core/memory_state.hpp"
#include "files/image.hpp"
#include "topofuse/onnx.hpp"

namespace topofuse {
namespace {

std::string extension_of(const std::filesystem::path& file) {
  std::string extension = file.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

/// The same values under `wanted`, which has their shape.
memory relaid(const memory& values, const layout& wanted) {
  if (values.get_layout() == wanted) return values;
  host_tensor source = host_view(values);
  if (source.type != wanted.data_type) {
    source = with_number(source.type, [&]<class Number>(Number) {
      return host_tensor::from({wanted.data_type, source.get_shape()}, source.values<Number>());
    });
  }
  memory result = memory::allocate(wanted);
  host_view(result).assign(source);
  return result;
}

bool is_utf8_text(std::string_view text) {
  const auto& decoder = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  const auto* start = reinterpret_cast<const char8_t*>(text.data());
  std::mbstate_t state{};
  return decoder.length(state, start, start + text.size(), text.size()) == std::ssize(text) && !text.contains('\0');
}

}  // namespace

memory as_input(const memory& values, const input_layout& input) {
  const data_types type = values.get_layout().data_type;
  memory result = relaid(values, layout(input.data_type, input.format, values.get_layout().size));
  if (type == input.data_type) return result;
  const std::vector<double> before = values.to_reals();
  const std::vector<double> after = result.to_reals();
  const bool may_round = is_float(type) && is_float(input.data_type);
  for (std::size_t index = 0; index < before.size(); ++index) {
    if (may_round ? std::isinf(after[index]) != std::isinf(before[index]) : after[index] != before[index]) {
      reject("the {} value {} does not fit the {} input \"{}\"", to_string(type), before[index],
             to_string(input.data_type), input.id);
    }
  }
  return result;
}

memory as_numpy_holds(const memory& values) {
  const data_types type = values.get_layout().data_type;
  return relaid(values, layout(type == data_types::bf16 ? data_types::f32 : type, values.get_layout().get_shape()));
}

memory load_input(const std::filesystem::path& file, const input_layout& input, const image_options& image) {
  const auto read_image = [&] {
    return naming(file, [&] { return image_to_input(decode_image(map_file(file).text()), input, image); });
  };
  const std::string extension = extension_of(file);
  const memory values = extension == ".pb"             ? load_onnx_tensor(file)
                        : extension.starts_with(".np") ? load_npy(file)
                                                       : read_image();
  return naming(file, [&] { return as_input(values, input); });
}

bool is_input_file(const std::filesystem::path& file) {
  constexpr std::string_view extensions[] = {".npy", ".pb", ".jpg", ".jpeg", ".png"};
  // macOS leaves a "._" file beside each one that it copies.
  return !file.filename().string().starts_with('.') && std::ranges::contains(extensions, extension_of(file));
}

void save_text(const std::filesystem::path& file, std::string_view text) { write_whole_file(file, text); }

std::vector<std::string> load_labels(const std::filesystem::path& file) {
  const file_bytes bytes = naming(file, [&] { return map_file(file); });
  std::string_view text = bytes.text();
  if (!is_utf8_text(text)) reject("{}: it is not UTF-8 text; save it again as UTF-8", file.string());
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  std::vector<std::string> labels;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    labels.emplace_back(line.substr(0, line.find_last_not_of(" \t") + 1));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min<std::size_t>(text.starts_with("\r\n") ? 2 : 1, text.size()));
  }
  return labels;
}

std::string to_file_name(std::string_view name) {
  constexpr std::size_t longest = 200;
  std::string result;
  for (const char letter : name) {
    const auto code = static_cast<unsigned char>(letter);
    const bool plain = (code < 128 && std::isalnum(code) != 0) || letter == '_' ||
                       (!result.empty() && (letter == '.' || letter == '-'));
    result += plain ? std::string(1, letter) : fmt::format("%{:02X}", code);
  }
  if (!result.empty() && result.size() <= longest) return result;
  return fmt::format("{}~{:016x}", result.substr(0, longest), XXH3_64bits(name.data(), name.size()));
}

}  // namespace topofuse
