// What follows from a primitive's fields().
#include <utility>

#include "core/pointwise_table.hpp"
#include "primitives/catalog.hpp"
#include "primitives/rules.hpp"

namespace topofuse {
namespace {

struct read_collector {
  primitive_ids ids;

  void reads(std::string_view /*name*/, const primitive_id& id) {
    if (!id.empty()) ids.push_back(id);
  }
  void reads(std::string_view name, const primitive_ids& list) {
    for (const primitive_id& id : list) reads(name, id);
  }
  void operator()(std::string_view /*name*/, const auto& /*attribute*/) {}
};

std::string text_of(const std::string& text) { return text; }
std::string text_of(const memory& values) { return to_string(values.get_layout()); }
std::string text_of(const dimension& size) { return size.is_known() ? std::to_string(size.size) : size.name; }
std::string text_of(const padding& border) {
  return to_string(border.lower.values()) + to_string(border.upper.values());
}
std::string text_of(eltwise_mode mode) { return std::string(function_of(mode).name); }
std::string text_of(activation_func function) { return std::string(function_of(function).name); }
std::string text_of(pooling_mode mode) {
  return std::array{"max", "average", "average_no_padding"}.at(std::to_underlying(mode));
}
std::string text_of(reduce_mode mode) {
  return std::array{"sum", "mean", "prod", "max", "min"}.at(std::to_underlying(mode));
}

template <class T>
std::string text_of(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return fmt::format("{}", value);
  } else if constexpr (requires { to_string(value); }) {
    return std::string(to_string(value));
  } else if constexpr (std::is_enum_v<T>) {
    return std::to_string(static_cast<int>(value));
  } else if constexpr (requires { value.has_value(); }) {
    return value ? text_of(*value) : "none";
  } else {
    std::string text;
    for (const auto& item : value) text += (text.empty() ? "" : ",") + text_of(item);
    return "[" + text + "]";
  }
}

struct attribute_printer {
  std::vector<std::string> settings;

  void reads(std::string_view /*name*/, const auto& /*ids*/) {}
  void operator()(std::string_view name, const auto& attribute) {
    settings.push_back(fmt::format("{}={}", name, text_of(attribute)));
  }
};

}  // namespace

primitive_ids reads_of(const primitive& any) {
  read_collector collector;
  visit_primitive(any, [&](auto held) { held.fields(collector); });
  return collector.ids;
}

primitive_ids results_of(const primitive& any) {
  primitive_ids names{any.id()};
  visit_primitive(any, [&](const auto& held) {
    if constexpr (requires { held.results(); }) names = held.results();
  });
  return names;
}

std::string attributes_of(const primitive& any) {
  attribute_printer actual;
  attribute_printer defaults;
  visit_primitive(any, [&]<class P>(P held) {
    held.fields(actual);
    P().fields(defaults);
  });
  std::string text;
  for (std::size_t i = 0; i < actual.settings.size(); ++i) {
    const bool is_essential = actual.settings[i].starts_with("mode=") || actual.settings[i].starts_with("function=");
    if (is_essential || actual.settings[i] != defaults.settings[i])
      text += (text.empty() ? "" : " ") + actual.settings[i];
  }
  return text;
}

}  // namespace topofuse
