#pragma once

#include <map>
#include <optional>
#include <utility>

#include "core/enum_names.hpp"
#include "core/errors.hpp"
#include "topofuse/calibration.hpp"
#include "topofuse/primitives/sources.hpp"
#include "topofuse/record.hpp"
#include "topofuse/topology.hpp"

// Converts values to records and back. A struct takes part through its `fields`, or a `visit_fields` beside it.
namespace topofuse {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is_a<Template<Parts...>, Template> = true;

template <class T, class Visit>
  requires requires(T& value, Visit& visit) { value.fields(visit); }
void visit_fields(T& value, Visit& visit) {
  value.fields(visit);
}

template <class First, class Second>
void visit_fields(std::pair<First, Second>& value, auto& visit) {
  visit("first", value.first);
  visit("second", value.second);
}

void visit_fields(padding& value, auto& visit) {
  visit("lower", value.lower);
  visit("upper", value.upper);
}

void visit_fields(layout& value, auto& visit) {
  visit("data_type", value.data_type);
  visit("format", value.format);
  visit("size", value.size);
  visit("padding", value.data_padding);
}

/// Calls `function(name, member)` for ids and attributes alike.
template <class Function>
struct each_field : Function {
  void reads(std::string_view name, auto& member) { (*this)(name, member); }
};

template <class T, class Function>
void for_each_field(T& value, Function function) {
  each_field<Function> visit{function};
  visit_fields(value, visit);
}

template <class T>
record to_record(const T& value) {
  if constexpr (std::is_same_v<T, record>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string> || std::is_same_v<T, memory>) {
    return {value};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return {static_cast<std::conditional_t<std::is_integral_v<T>, std::int64_t, double>>(value)};
  } else if constexpr (std::is_enum_v<T>) {
    return {std::string(name_of(value))};
  } else if constexpr (std::is_same_v<T, shape> || std::is_same_v<T, tensor>) {
    return to_record(shape(value).sizes());
  } else if constexpr (std::is_same_v<T, dimension>) {
    return value.is_known() ? record{value.size} : record{value.name};
  } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
    return value ? to_record(*value) : record{};
  } else if constexpr (is_a<T, std::variant>) {
    return {
        record::list{to_record(value.index()), std::visit([](const auto& held) { return to_record(held); }, value)}};
  } else if constexpr (is_a<T, std::vector>) {
    record::list items;
    for (const auto& item : value) items.push_back(to_record(item));
    return {std::move(items)};
  } else {
    record::fields fields;
    const auto add = [&](std::string_view name, const auto& member) { fields.emplace_back(name, to_record(member)); };
    if constexpr (is_a<T, std::map>) {
      for (const auto& [name, member] : value) add(name, member);
    } else {
      for_each_field(const_cast<T&>(value), add);
    }
    return {std::move(fields)};
  }
}

/// The part of a record that is a `T`, or an error that says what was `expected`.
template <class T>
const T& part_of(const record& source, std::string_view expected) {
  if (!std::holds_alternative<T>(source.value)) reject("expected {}", expected);
  return std::get<T>(source.value);
}

std::size_t position_among(const std::vector<std::string_view>& names, std::string_view name);

class field_reader {
 public:
  explicit field_reader(const record& source) : fields_(part_of<record::fields>(source, "values by name")) {}

  /// Calls `take` with the field, if there is one.
  void read(std::string_view name, const std::function<void(const record&)>& take);
  void reject_the_rest() const;

 private:
  const record::fields& fields_;
  std::vector<std::string_view> known_;
};

template <class T>
T from_record(const record& source);

/// Changes the members that the record has a field for.
template <class T>
void read_struct(const record& source, T& target) {
  field_reader reader(source);
  for_each_field(target, [&]<class Member>(std::string_view name, Member& member) {
    reader.read(name, [&](const record& field) { member = from_record<Member>(field); });
  });
  reader.reject_the_rest();
}

/// What is read into. A type with no default constructor has an overload.
template <class T>
T blank(std::type_identity<T> /*type*/) {
  return {};
}
inline layout blank(std::type_identity<layout> /*type*/) { return {data_types::f32, shape()}; }

template <class Variant, std::size_t index = 0>
Variant alternative_from(std::size_t wanted, const record& source) {
  if constexpr (index + 1 < std::variant_size_v<Variant>) {
    if (wanted > index) return alternative_from<Variant, index + 1>(wanted, source);
  }
  return from_record<std::variant_alternative_t<index, Variant>>(source);
}

template <class T>
T from_record(const record& source) {
  const bool is_integer = std::holds_alternative<std::int64_t>(source.value);
  const bool is_nothing = std::holds_alternative<std::monostate>(source.value);
  if constexpr (std::is_same_v<T, record>) {
    return source;
  } else if constexpr (std::is_same_v<T, bool>) {
    return part_of<bool>(source, "true or false");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return part_of<std::string>(source, "a string");
  } else if constexpr (std::is_same_v<T, memory>) {
    return part_of<memory>(source, "an array");
  } else if constexpr (std::is_integral_v<T>) {
    const std::int64_t number = part_of<std::int64_t>(source, "an integer");
    if (!std::in_range<T>(number)) reject("{} is out of range", number);
    return static_cast<T>(number);
  } else if constexpr (std::is_floating_point_v<T>) {
    return is_integer ? static_cast<T>(std::get<std::int64_t>(source.value))
                      : static_cast<T>(part_of<double>(source, "a number"));
  } else if constexpr (std::is_enum_v<T>) {
    return static_cast<T>(position_among(enumerator_names<T>(), from_record<std::string>(source)));
  } else if constexpr (std::is_same_v<T, shape> || std::is_same_v<T, tensor>) {
    return T(shape(from_record<integers>(source)));
  } else if constexpr (std::is_same_v<T, dimension>) {
    return is_integer ? dimension(from_record<std::int64_t>(source)) : dimension(from_record<std::string>(source));
  } else if constexpr (is_a<T, std::optional>) {
    return is_nothing ? T() : T(from_record<typename T::value_type>(source));
  } else if constexpr (is_a<T, std::shared_ptr>) {
    using element = std::remove_const_t<typename T::element_type>;
    return is_nothing ? T() : std::make_shared<element>(from_record<element>(source));
  } else if constexpr (is_a<T, std::variant>) {
    const auto& parts = part_of<record::list>(source, "an alternative");
    return alternative_from<T>(from_record<std::size_t>(parts.at(0)), parts.at(1));
  } else if constexpr (is_a<T, std::vector>) {
    T items;
    const auto* list = std::get_if<record::list>(&source.value);
    for (const record& item : list != nullptr ? std::span(*list) : std::span(&source, 1)) {
      items.push_back(from_record<typename T::value_type>(item));
    }
    return items;
  } else if constexpr (is_a<T, std::map>) {
    T items;
    for (const auto& [name, item] : part_of<record::fields>(source, "values by name")) {
      items.emplace(name, from_record<typename T::mapped_type>(item));
    }
    return items;
  } else {
    T target = blank(std::type_identity<T>());
    read_struct(source, target);
    return target;
  }
}

/// A topology's primitives and default outputs. Throws for a composite of the user's own, which is a function.
record topology_to_record(const topology& primitives);
topology topology_from_record(const record& source);

}  // namespace topofuse
