#pragma once

#include "files/records.hpp"

// Visits the members of a plain struct without a list of them, so that a new member cannot be forgotten.
namespace topofuse {

template <class T, class... Types>
inline constexpr bool is_one_of = (std::is_same_v<T, Types> || ...);

struct any_member {
  template <class T>
  operator T() const;
};

inline constexpr std::size_t most_members = 20;

/// The most values that the struct's braces take.
template <class T, class... Members>
constexpr std::size_t member_count() {
  if constexpr (sizeof...(Members) <= most_members) {
    if (const std::size_t more = member_count<T, Members..., any_member>(); more > 0) return more;
  }
  return requires { T{Members()...}; } ? sizeof...(Members) : 0;
}

template <class T>
void visit_by_position(T& value, auto& visit) {
  constexpr std::size_t count = member_count<T>();
  static_assert(count <= most_members && (count > 0 || std::is_empty_v<T>));
  [[maybe_unused]] const char* name = "abcdefghijklmnopqrst";
  [[maybe_unused]] const auto visit_all = [&](auto&... members) { (visit(std::string_view(name++, 1), members), ...); };
#define TOPOFUSE_MEMBERS(number, ...) \
  if constexpr (count == (number)) {  \
    auto& [__VA_ARGS__] = value;      \
    visit_all(__VA_ARGS__);           \
  }
  TOPOFUSE_MEMBERS(1, a)
  TOPOFUSE_MEMBERS(2, a, b)
  TOPOFUSE_MEMBERS(3, a, b, c)
  TOPOFUSE_MEMBERS(4, a, b, c, d)
  TOPOFUSE_MEMBERS(5, a, b, c, d, e)
  TOPOFUSE_MEMBERS(6, a, b, c, d, e, f)
  TOPOFUSE_MEMBERS(7, a, b, c, d, e, f, g)
  TOPOFUSE_MEMBERS(8, a, b, c, d, e, f, g, h)
  TOPOFUSE_MEMBERS(9, a, b, c, d, e, f, g, h, i)
  TOPOFUSE_MEMBERS(10, a, b, c, d, e, f, g, h, i, j)
  TOPOFUSE_MEMBERS(11, a, b, c, d, e, f, g, h, i, j, k)
  TOPOFUSE_MEMBERS(12, a, b, c, d, e, f, g, h, i, j, k, l)
  TOPOFUSE_MEMBERS(13, a, b, c, d, e, f, g, h, i, j, k, l, m)
  TOPOFUSE_MEMBERS(14, a, b, c, d, e, f, g, h, i, j, k, l, m, n)
  TOPOFUSE_MEMBERS(15, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o)
  TOPOFUSE_MEMBERS(16, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
  TOPOFUSE_MEMBERS(17, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q)
  TOPOFUSE_MEMBERS(18, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r)
  TOPOFUSE_MEMBERS(19, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s)
  TOPOFUSE_MEMBERS(20, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t)
#undef TOPOFUSE_MEMBERS
}

}  // namespace topofuse
