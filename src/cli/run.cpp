#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/model.hpp"
#include "topofuse/error.hpp"

namespace topofuse::cli {
namespace {

void print_summary(const primitive_id& id, const memory& result) {
  constexpr std::size_t shown = 6;
  const std::vector<double> values = result.to_reals();
  fmt::print(
      "{}: {} {} {:.6g}{}\n", id, to_string(result.get_layout().data_type), to_string(result.get_layout().get_shape()),
      fmt::join(std::span(values).first(std::min(shown, values.size())), " "), values.size() > shown ? " ..." : "");
}

/// The classes lie along the last axis that is longer than 1.
std::size_t class_count(const memory& scores) {
  integers sizes = scores.get_layout().get_shape().sizes();
  while (sizes.size() > 2 && sizes.back() == 1) sizes.pop_back();
  return sizes.empty() ? 1 : sizes.back();
}

void print_top(const memory& result, std::size_t top, const std::vector<std::string>& labels) {
  const std::vector<double> scores = result.to_reals();
  std::vector<std::size_t> order(class_count(result));
  for (std::size_t row = 0; row < scores.size(); row += order.size()) {
    std::ranges::iota(order, 0);
    // NaN comes first, where it will be noticed.
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t index) {
      return std::isnan(scores[row + index]) ? HUGE_VAL : scores[row + index];
    });
    if (row > 0) fmt::print("\n");
    for (const std::size_t index : std::span(order).first(std::min(top, order.size()))) {
      fmt::print("{:10.4f} {:5}{}\n", scores[row + index], index, labels.empty() ? "" : "  " + labels[index]);
    }
  }
}

}  // namespace

void run(const arguments& given) {
  const auto labels = given.labels.empty() ? std::vector<std::string>() : load_labels(given.labels);
  loaded_model model = load_model(given, missing_inputs::refuse);
  const named_values results = model.infer();
  if (!given.output_dir.empty()) {
    const auto file_of = [&](const primitive_id& id) {
      return std::filesystem::path(given.output_dir) / (to_file_name(id) + ".npy");
    };
    for (const auto& result : results) refuse_to_replace(model.read_files, file_of(result.first));
    for (const auto& [id, result] : results) save_npy(file_of(id), result);
  }

  bool ranked = false;
  for (const auto& [id, result] : results) {
    if (given.top > 0 && (given.labels.empty() || labels.size() == class_count(result))) {
      if (results.size() > 1) fmt::print("{}:\n", id);
      print_top(result, given.top, labels);
      ranked = true;
    } else {
      print_summary(id, result);
    }
  }
  if (given.top > 0 && !ranked) {
    throw model_error(
        fmt::format("{}: has {} labels, and no output has that many classes", given.labels, labels.size()));
  }
}

}  // namespace topofuse::cli
