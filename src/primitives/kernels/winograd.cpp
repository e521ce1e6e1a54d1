#include "primitives/kernels/winograd.hpp"

#include <cmath>

#include "codegen/value_code.hpp"
#include "core/errors.hpp"
#include "primitives/kernels/cpu_tile.hpp"

namespace topofuse {
namespace {

using polynomial = std::vector<double>;  ///< the lowest power first

// The Toom-Cook points are 0, each of these with its negative, and infinity. These give the least rounding error
// among the short binary fractions that were tried.
std::vector<double> positive_points(int64_t span) {
  switch (span) {
    case 4: return {1};
    case 6: return {0.625, 1.5};
    case 8: return {1, 2, 0.5};
    default: return {0.375, 0.8125, 1.25, 2.625};
  }
}

// The product of (x^2 - p^2) over the points, but for `left_out`, times x^shift.
polynomial vanishing_at(const std::vector<double>& points, double left_out, int shift) {
  polynomial result(shift + 1);
  result.back() = 1;
  for (const double point : points) {
    if (point == left_out) continue;
    result.insert(result.begin(), 2, 0);
    for (std::size_t i = 0; i + 2 < result.size(); ++i) result[i] -= point * point * result[i + 2];
  }
  return result;
}

double value_at(const polynomial& terms, double x) {
  double value = 0;
  for (auto term = terms.rbegin(); term != terms.rend(); ++term) value = value * x + *term;
  return value;
}

// The sum of factors[i] * array[i], the last first, since its factor is often 1.
std::string combination(const std::vector<double>& factors, std::string_view array) {
  std::string sum;
  for (std::size_t i = factors.size(); i-- > 0;) {
    if (factors[i] == 0) continue;
    sum += fmt::format("{}{}{}[{}]", sum.empty() ? "" : " + ",
                       factors[i] == 1 ? "" : literal_code(factors[i], data_types::f32) + " * ", array, i);
  }
  return sum;
}

std::string filter_transform(const winograd_axis& axis) {
  const std::vector<double> points = positive_points(axis.span());
  const auto row = [&](int64_t at, double point, double scale) {
    std::vector<double> factors;
    for (int tap = 0; tap < axis.taps; ++tap) factors.push_back(std::pow(point, tap) / scale);
    return fmt::format("to[{}] = {}; ", at, combination(factors, "from"));
  };
  std::string code = row(0, 0, vanishing_at(points, 0, 0)[0]);
  for (int64_t pair = 0; pair < std::ssize(points); ++pair) {
    const double point = points[pair];
    const double scale = 2 * point * value_at(vanishing_at(points, point, 1), point);
    code += row(2 * pair + 1, point, scale) + row(2 * pair + 2, -point, scale);
  }
  return code + fmt::format("to[{}] = from[{}];", axis.span() - 1, axis.taps - 1);
}

// A point and its negative share the sums of the even and of the odd inputs.
std::string input_transform(const winograd_axis& axis) {
  const std::vector<double> points = positive_points(axis.span());
  std::string code = fmt::format("to[0] = {}; ", combination(vanishing_at(points, 0, 0), "from"));
  for (std::size_t pair = 0; pair < points.size(); ++pair) {
    code += fmt::format(
        "{{ const results even = {0}, odd = {1}; to[{2}] = even + {4} * odd; to[{3}] = even - {4} * odd; }} ",
        combination(vanishing_at(points, points[pair], 2), "from"),
        combination(vanishing_at(points, points[pair], 1), "from"), 2 * pair + 1, 2 * pair + 2,
        literal_code(points[pair], data_types::f32));
  }
  return code + fmt::format("to[{}] = {};", axis.span() - 1, combination(vanishing_at(points, 0, 1), "from"));
}

// Even outputs take the sum of each pair of points, and odd outputs the difference.
std::string output_transform(const winograd_axis& axis) {
  const std::vector<double> points = positive_points(axis.span());
  std::string code = fmt::format(
      "results even[{0}], odd[{0}]; UNROLL(pair, {0}) {{ even[pair] = from[2 * pair + 1] + from[2 * pair + 2]; "
      "odd[pair] = from[2 * pair + 1] - from[2 * pair + 2]; }} ",
      points.size());
  for (int output = 0; output < axis.outputs; ++output) {
    std::vector<double> factors = points;
    for (double& factor : factors) factor = std::pow(factor, output);
    const std::string end = output == 0                  ? "from[0] + "
                            : output + 1 == axis.outputs ? fmt::format("from[{}] + ", axis.span() - 1)
                                                         : "";
    code += fmt::format("to[{}] = {}{}; ", output, end, combination(factors, output % 2 == 0 ? "even" : "odd"));
  }
  return code;
}

// A table [tap][position] that undoes the filter's transform: a tap is the first output for an impulse at its place.
std::string taps_table(const winograd_axis& axis) {
  if (axis.taps == 1) return "{{1}}";
  const std::vector<double> points = positive_points(axis.span());
  const auto term = [&](double left_out, int shift, int tap) {
    polynomial terms = vanishing_at(points, left_out, shift);
    terms.resize(axis.span());
    return terms[tap];
  };
  std::string table;
  for (int tap = 0; tap < axis.taps; ++tap) {
    table += "{" + literal_code(term(0, 0, tap), data_types::f32);
    for (const double point : points) {
      for (const double signed_point : {point, -point})
        table += ", " + literal_code(term(point, 2, tap) + signed_point * term(point, 1, tap), data_types::f32);
    }
    table += ", 0}, ";
  }
  return "{" + table + "}";
}

std::vector<winograd_axis> axes_for(int64_t taps, int64_t longest_span) {
  if (taps == 1) return {{1, 1}};
  std::vector<winograd_axis> axes;
  for (int64_t span = 4; span <= longest_span; span += 2) {
    if (span > taps) axes.push_back({span - taps + 1, taps});
  }
  return axes;
}

}  // namespace

std::vector<winograd_form> winograd_form::all_for(const window_geometry& plane, int64_t channels) {
  // The error grows with the span along each axis, and with the root of the number of channels.
  const int64_t most_positions = channels <= 256 ? 64 : channels <= 1024 ? 48 : channels <= 4096 ? 36 : 16;
  const int64_t longest_span = (plane.filter[0] == 1 || plane.filter[1] == 1) && channels <= 1024 ? 10 : 8;
  std::vector<winograd_form> forms;
  for (const winograd_axis& y : axes_for(plane.filter[0], longest_span)) {
    for (const winograd_axis& x : axes_for(plane.filter[1], longest_span)) {
      if (y.span() * x.span() > 1 && y.span() * x.span() <= most_positions) forms.push_back({y, x});
    }
  }
  return forms;
}

std::string winograd_form::name() const { return fmt::format("F({}x{},{}x{})", y.outputs, x.outputs, y.taps, x.taps); }

void winograd_form::define(kernel_builder& kernel) const {
  for (const auto& [name, axis] : {std::pair{'Y', y}, {'X', x}}) {
    kernel.constant(fmt::format("OUTPUTS_{}", name), axis.outputs);
    kernel.constant(fmt::format("TAPS_{}", name), axis.taps);
    kernel.constant(fmt::format("SPAN_{}", name), axis.span());
    kernel.constant(fmt::format("SPECTRUM_TO_TAPS_{}", name), taps_table(axis));
    for (const auto& [macro, transform] : {std::pair{"FILTER_TO_SPECTRUM", &filter_transform},
                                           {"INPUT_TO_SPECTRUM", &input_transform},
                                           {"SPECTRUM_TO_OUTPUT", &output_transform}}) {
      kernel.constant(fmt::format("{}_{}(to, from)", macro, name),
                      "{ " + (axis.taps == 1 ? "to[0] = from[0];" : transform(axis)) + " }");
    }
  }
}

void winograd_form::define_patches(kernel_builder& kernel, const window_geometry& plane,
                                   std::string_view has_tap) const {
  define(kernel);
  kernel.constant("HAS_TAP(channel)", has_tap);
  for (const auto& [axis, name] : {std::pair{0, "Y"}, {1, "X"}}) {
    kernel.size(fmt::format("INPUT_{}", name), plane.input[axis]);
    kernel.size(fmt::format("OUTPUT_{}", name), plane.output[axis]);
    kernel.size(fmt::format("PAD_{}", name), plane.pad[axis]);
    kernel.size(fmt::format("PATCHES_{}", name), ceil_div(plane.output[axis], (axis == 0 ? y : x).outputs));
  }
}

std::string winograd_refusal(const kernel_job& job, const window_geometry& geometry) {
  const integers ones(geometry.rank(), 1);
  if (!is_computed_as_f32(job.inputs[0].type)) return "it takes only f32, f16 and bf16";
  if (geometry.rank() > 2) return "it takes at most two spatial axes";
  if (geometry.stride != ones || geometry.dilation != ones)
    return "it takes no dilation, and a stride only over few channels on a CPU";
  if (job.inputs[0].view.count() == 0 ||
      winograd_form::all_for(geometry.extended(2), job.inputs[1].view.sizes[1]).empty()) {
    return fmt::format("it has no accurate form for a filter {} over {} channels", to_string(geometry.filter),
                       job.inputs[1].view.sizes[1]);
  }
  return {};
}

void add_filter_spectra(step_list& steps, const placed_tensor& weights, const winograd_form& form,
                        const placed_tensor& spectra, int lanes) {
  const indexing axes{{{0}, {1}, counting(2, spectra.view.rank())}};
  kernel_builder kernel(steps, "generic/filter_spectra", lanes);
  form.define(kernel);
  kernel.size("FEATURES", weights.view.sizes[0]);
  kernel.size("CHANNELS", weights.view.sizes[1]);
  kernel.reads("weights", weights.viewed(with_spatial_rank(weights.view, 2)), {{{1}, {2}, {3}, {0}}});
  kernel.stores(store_target::plain(spectra), axes);
  kernel.spread(ceil_div(spectra.view.permuted(axes.indices[2]).count(), lanes), weights.view.sizes[1], 1,
                form.positions());
}

}  // namespace topofuse
