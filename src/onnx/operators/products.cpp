// Matrix products, and Einsum as a chain of them.
#include "topofuse/primitives/products.hpp"

#include <algorithm>
#include <cctype>

#include "onnx/operators.hpp"

namespace topofuse::onnx_import {
namespace {

results lower_gemm(const call& op) {
  need(op[1].rank() == 2 && (op[0].rank() == 2 || op.opset() >= 29), "{} and {} must be matrices", shape_text(op[0]),
       shape_text(op[1]));
  const bool is_vector = op[0].rank() == 1;
  const float beta = op.real("beta", 1);
  const gemm_options options{.c = beta == 0 ? "" : op.optional(2).id(),
                             .transpose_a = op.flag("transA") && !is_vector,
                             .transpose_b = op.flag("transB"),
                             .alpha = op.real("alpha", 1),
                             .beta = beta};
  const symbol result = op[0].then(gemm("", (is_vector ? op[0].unsqueezed(0) : op[0]).id(), op[1].id(), options));
  return is_vector ? result.squeezed(0) : result;
}

/// A tensor with a letter for each axis. The axes under an ellipsis get digits.
struct labelled {
  symbol value;
  std::string labels;

  integers axes_of(const std::string& wanted) const {
    integers axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
  integers sizes_of(const std::string& wanted) const { return picked(value.sizes(), axes_of(wanted)); }
};

std::string among(std::string labels, const std::string& others, bool wanted = true) {
  std::erase_if(labels, [&](char label) { return others.contains(label) != wanted; });
  return labels;
}

std::string not_among(const std::string& labels, const std::string& others) { return among(labels, others, false); }

constexpr std::string_view ellipsis_labels = "01234567";

/// The digits end alike for every operand, as the axes broadcast from the end.
std::string without_ellipsis(std::string labels, int64_t hidden_axes) {
  const std::size_t dots = labels.find("...");
  if (dots != std::string::npos) labels.erase(dots, 3);
  need(std::ranges::all_of(labels, [](unsigned char label) { return std::isalpha(label) != 0; }),
       "\"{}\" in the equation must be letters", labels);
  if (dots == std::string::npos || hidden_axes < 0) return labels;
  return labels.insert(dots, ellipsis_labels.substr(ellipsis_labels.size() - hidden_axes));
}

labelled with_diagonals_taken(labelled x) {
  for (int64_t axis = 0; axis < x.value.rank();) {
    const std::size_t repeat = x.labels.find(x.labels[axis], axis + 1);
    if (repeat == std::string::npos) {
      ++axis;
      continue;
    }
    const integers pair{axis, static_cast<int64_t>(repeat)};
    const int64_t size = x.value.size(axis);
    need(x.value.size(pair[1]) == size, "the axes named {} of {} differ", x.labels[axis], shape_text(x.value));
    const integers rest = other_axes(pair, x.value.get_shape().rank());
    x.value = x.value.permuted(joined(rest, pair))
                  .reshaped(joined(picked(x.value.sizes(), rest), {size * size}))
                  .sliced(-1, 0, size, size + 1);
    x.labels += x.labels[axis];
    x.labels.erase(repeat, 1).erase(axis, 1);
  }
  return x;
}

labelled summed_down_to(const labelled& x, const std::string& needed) {
  return {x.value.reduced(reduce_mode::sum, x.axes_of(not_among(x.labels, needed)), false), among(x.labels, needed)};
}

/// Sums over the labels that are not `needed` later.
labelled multiplied(labelled a, labelled b, const std::string& needed) {
  a = summed_down_to(a, needed + b.labels);
  b = summed_down_to(b, needed + a.labels);
  const std::string batch = among(among(a.labels, b.labels), needed);
  const std::string inner = not_among(a.labels, needed);
  const std::string rows = not_among(a.labels, b.labels);
  const std::string columns = not_among(b.labels, a.labels);
  const auto matrices = [&](const labelled& x, const std::string& first, const std::string& second) {
    return x.value.permuted(x.axes_of(batch + first + second))
        .reshaped(joined(x.sizes_of(batch), {product(x.sizes_of(first)), product(x.sizes_of(second))}));
  };
  const symbol result = matrix_product(matrices(a, rows, inner), matrices(b, inner, columns));
  return {result.reshaped(joined(a.sizes_of(batch + rows), b.sizes_of(columns))), batch + rows + columns};
}

/// Drops the axes of size 1, which may broadcast, and records the size of every label.
labelled einsum_operand(const symbol& input, const std::string& written, std::map<char, int64_t>& sizes) {
  const std::string labels = without_ellipsis(written, input.rank() - (std::ssize(written) - 3));
  need(std::ssize(labels) == input.rank(), "\"{}\" does not fit the shape {}", written, shape_text(input));
  labelled x = with_diagonals_taken({input, labels});
  std::string kept;
  for (const char label : x.labels) {
    const int64_t size = x.sizes_of({label})[0];
    int64_t& known = sizes.try_emplace(label, 1).first->second;
    if (size == 1) continue;
    need(known == 1 || known == size, "the axes named {} have the sizes {} and {}", label, known, size);
    known = size;
    kept += label;
  }
  return {x.value.reshaped(x.sizes_of(kept)), kept};
}

std::string einsum_result(const std::string& equation, const std::map<char, int64_t>& sizes) {
  std::string hidden;
  std::string once;
  for (const auto& [label, size] : sizes) {
    if (label <= ellipsis_labels.back()) hidden += label;
    if (std::ranges::count(equation, label) == 1) once += label;
  }
  const std::size_t arrow = equation.find("->");
  return without_ellipsis(arrow == std::string::npos ? "..." + once : equation.substr(arrow + 2), std::ssize(hidden));
}

results lower_einsum(const call& op) {
  std::string equation = op.text("equation");
  std::erase(equation, ' ');
  std::string rest = equation.substr(0, equation.find("->")) + ",";
  need(std::ranges::count(rest, ',') == std::ssize(op.all_inputs()), "\"{}\" does not fit {} inputs", equation,
       op.all_inputs().size());
  std::map<char, int64_t> sizes;
  std::vector<labelled> operands;
  for (const symbol& input : op.all_inputs()) {
    operands.push_back(einsum_operand(input, rest.substr(0, rest.find(',')), sizes));
    rest.erase(0, rest.find(',') + 1);
  }

  const std::string wanted = einsum_result(equation, sizes);
  integers result_sizes;
  for (const char label : wanted) {
    need(sizes.contains(label) && wanted.find(label) == wanted.rfind(label), "the result cannot have the axis {}",
         label);
    result_sizes.push_back(sizes[label]);
  }
  labelled result = operands[0];
  for (std::size_t index = 1; index < operands.size(); ++index) {
    std::string needed = wanted;
    for (std::size_t later = index + 1; later < operands.size(); ++later) needed += operands[later].labels;
    result = multiplied(result, operands[index], needed);
  }
  result = summed_down_to(result, wanted);
  return result.value.permuted(result.axes_of(among(wanted, result.labels))).reshaped(result_sizes);
}

constexpr auto table = std::to_array<onnx_operator>({
    {"Einsum", lower_einsum, "equation"},
    {"Gemm", lower_gemm, "alpha beta broadcast transA transB"},
    {"MatMul", [](const call& op) -> results { return matmul(op[0], op[1]); }},
});

}  // namespace

symbol matmul(const symbol& a, const symbol& b) {
  symbol result = matrix_product(a.rank() == 1 ? a.unsqueezed(0) : a, b.rank() == 1 ? b.unsqueezed(1) : b);
  if (a.rank() == 1) result = result.squeezed(-2);
  return b.rank() == 1 ? result.squeezed(-1) : result;
}

operator_table product_operators() { return table; }

}  // namespace topofuse::onnx_import
