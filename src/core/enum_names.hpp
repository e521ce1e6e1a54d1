#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

// The names of an enum that counts up from 0, read from the compiler so that no list repeats them.
namespace topofuse {

/// The compiler spells an enumerator as "... value = topofuse::format::bfyx]", and any other number with a cast.
template <auto value>
constexpr auto enumerator_name() {
  const std::string_view text = __PRETTY_FUNCTION__;
  const std::size_t start = text.find_last_of(":)") + 1;
  return text[start - 1] == ':' ? text.substr(start, text.size() - start - 1) : std::string_view();
}

template <class Enum, int value = 0>
void add_enumerator_names(std::vector<std::string_view>& names) {
  if constexpr (constexpr std::string_view name = enumerator_name<static_cast<Enum>(value)>(); !name.empty()) {
    // As on the command line: C++ reserves the word.
    names.push_back(name == "automatic" ? "auto" : name);
    add_enumerator_names<Enum, value + 1>(names);
  }
}

template <class Enum>
const std::vector<std::string_view>& enumerator_names() {
  static const std::vector<std::string_view> names = [] {
    std::vector<std::string_view> found;
    add_enumerator_names<Enum>(found);
    return found;
  }();
  return names;
}

template <class Enum>
std::string_view name_of(Enum value) {
  return enumerator_names<Enum>().at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> enumerator_named(std::string_view name) {
  const std::vector<std::string_view>& names = enumerator_names<Enum>();
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

}  // namespace topofuse
