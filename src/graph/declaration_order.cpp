#include "graph/declaration_order.hpp"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "primitives/rules.hpp"

namespace topofuse {
namespace {

int64_t edit_distance(std::string_view a, std::string_view b) {
  integers row = counting(0, std::ssize(b) + 1);
  for (const char letter : a) {
    int64_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const int64_t best = std::min({diagonal + (letter == b[j] ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], best);
    }
  }
  return row.back();
}

}  // namespace

void topology::add_one(const primitive& added) {
  if (primitives_.size() == max_primitives) reject("a topology holds at most {} primitives", max_primitives);
  if (added.id().empty() || added.id().starts_with('\0')) reject("a {} has no name", added.kind());
  primitive_ids names = results_of(added);
  std::erase(names, added.id());
  std::erase(names, "");
  names.push_back(added.id());
  for (const primitive_id& name : names) {
    if (names_.contains(name) || std::ranges::count(names, name) > 1)
      reject("{}: the name \"{}\" is already taken", title_of(added), name);
  }
  names_.insert(names.begin(), names.end());
  primitives_.push_back(added);
}

std::string title_of(const primitive& any) {
  const auto* defined = any.as<composite>();
  return fmt::format("{} ({})", any.id(), defined != nullptr && !defined->label.empty() ? defined->label : any.kind());
}

std::string with_suggestion(const primitive_id& unknown, const primitive_ids& known) {
  // Only the start is compared, which bounds the time for very long names.
  const auto distance = [&](std::string_view name) {
    return edit_distance(std::string_view(unknown).substr(0, 200), name.substr(0, 200));
  };
  std::pair<int64_t, std::string_view> nearest{INT64_MAX, {}};
  for (const primitive_id& name : known) nearest = std::min(nearest, {distance(name), name});
  return known.empty() ? fmt::format("\"{}\"", unknown)
                       : fmt::format("\"{}\" (the nearest name is \"{}\")", unknown, nearest.second);
}

std::vector<primitive> in_dependency_order(const topology& primitives) {
  const std::vector<primitive>& all = primitives.get_primitives();
  std::unordered_map<primitive_id, std::size_t> producers;
  primitive_ids names;
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (const primitive_id& name : results_of(all[i])) {
      if (!name.empty() && producers.emplace(name, i).second) names.push_back(name);
    }
  }

  enum class mark { unseen, open, done };
  std::vector<mark> marks(all.size());
  std::vector<primitive> ordered;
  for (std::size_t root = 0; root < all.size(); ++root) {
    for (std::vector<std::size_t> stack{root}; !stack.empty();) {
      const std::size_t next = stack.back();
      if (marks[next] != mark::unseen) {
        if (std::exchange(marks[next], mark::done) == mark::open) ordered.push_back(all[next]);
        stack.pop_back();
        continue;
      }
      marks[next] = mark::open;
      for (const primitive_id& read : reads_of(all[next])) {
        const auto found = producers.find(read);
        if (found == producers.end())
          reject("{}: nothing is named {}", title_of(all[next]), with_suggestion(read, names));
        if (marks[found->second] == mark::open) reject("{}: reading \"{}\" closes a cycle", title_of(all[next]), read);
        if (marks[found->second] == mark::unseen) stack.push_back(found->second);
      }
    }
  }
  return ordered;
}

}  // namespace topofuse
