#include "core/pointwise_table.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/errors.hpp"

namespace topofuse {
namespace {

#define REFERENCE(formula) \
  []<class N>([[maybe_unused]] N x, [[maybe_unused]] N y, [[maybe_unused]] N z) -> N { return formula; }
// The formula is both C++ and OpenCL C.
#define SAME(formula) {#formula, REFERENCE(formula)}
#define BOTH(code, formula) \
  {code, REFERENCE(formula)}, { code, REFERENCE(formula) }
#define TEST(condition, formula) BOTH(condition " ? ($)1 : ($)0", formula), true
#define BINARY(name) #name, eltwise_mode::name, 2
#define UNARY(name) #name, activation_func::name, 1
#define WITH_PARAMETERS(name) #name, activation_func::name, 3

double clamped(double x, double low, double high) { return std::min(std::max(x, low), high); }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

template <class N>
N floored(N remainder, N divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

// Products wrap in every integer type, so the low 64 bits are all that count.
wide_integer wrapped_product(wide_integer x, wide_integer y) {
  return static_cast<std::uint64_t>(x) * static_cast<std::uint64_t>(y);
}

wide_integer integer_power(wide_integer x, wide_integer y) {
  if (y < 0) return x == 1 || x == -1 ? (y % 2 == 0 ? 1 : x) : 0;
  wide_integer power = 1;
  for (; y > 0; y /= 2, x = wrapped_product(x, x)) {
    if (y % 2 != 0) power = wrapped_product(power, x);
  }
  return power;
}

const std::vector<pointwise_function>& table() {
  using std::numbers::pi;
  // NaN passes through every row: OpenCL's max and fmax would lose it.
  // clang-format off
  static const std::vector<pointwise_function> rows{
    {"select", {}, 3, BOTH("x != ($)0 ? y : z", x != 0 ? y : z)},

    {BINARY(sum), SAME(x + y), {"plus_$(x, y)", REFERENCE(x + y)}},
    {BINARY(sub), SAME(x - y), {"minus_$(x, y)", REFERENCE(x - y)}},
    {BINARY(prod), SAME(x * y), {"times_$(x, y)", REFERENCE(wrapped_product(x, y))}},
    {BINARY(div), SAME(x / y), {"quotient_$(x, y)", REFERENCE(y == 0 ? 0 : x / y)}},
    {BINARY(max), BOTH("x > y || x != x ? x : y", x > y || x != x ? x : y)},
    {BINARY(min), BOTH("x < y || x != x ? x : y", x < y || x != x ? x : y)},
    {BINARY(pow), SAME(pow(x, y)), {"power_$(x, y)", REFERENCE(integer_power(x, y))}},
    {BINARY(mod), SAME(fmod(x, y)), {"remainder_$(x, y)", REFERENCE(y == 0 ? 0 : x % y)}},
    {BINARY(floor_mod), {"floored_$(fmod(x, y), y)", REFERENCE(floored(std::fmod(x, y), y))},
                        {"floored_$(remainder_$(x, y), y)", REFERENCE(y == 0 ? 0 : floored(x % y, y))}},
    {BINARY(prelu), {"x < ($)0 ? x * y : x", REFERENCE(x < 0 ? x * y : x)},
                    {"x < ($)0 ? times_$(x, y) : x", REFERENCE(x < 0 ? x * y : x)}},
    {BINARY(eq), TEST("x == y", x == y)},
    {BINARY(ne), TEST("x != y", x != y)},
    {BINARY(lt), TEST("x < y", x < y)},
    {BINARY(le), TEST("x <= y", x <= y)},
    {BINARY(gt), TEST("x > y", x > y)},
    {BINARY(ge), TEST("x >= y", x >= y)},
    {BINARY(logic_and), TEST("x != ($)0 && y != ($)0", x != 0 && y != 0)},
    {BINARY(logic_or), TEST("x != ($)0 || y != ($)0", x != 0 || y != 0)},
    {BINARY(logic_xor), TEST("(x != ($)0) != (y != ($)0)", (x != 0) != (y != 0))},
    {BINARY(bit_and), {}, SAME(x & y)},
    {BINARY(bit_or), {}, SAME(x | y)},
    {BINARY(bit_xor), {}, SAME(x ^ y)},
    {BINARY(shift_left), {}, {"in_bits_$(y) != ($)0 ? x << y : ($)0",
                              REFERENCE(y >= 0 && y < 64 ? wrapped_product(x, N{1} << y) : 0)}},
    {BINARY(shift_right), {}, {"in_bits_$(y) != ($)0 ? x >> y : x < ($)0 ? ($)-1 : ($)0",
                               REFERENCE(x >> (y >= 0 && y < 64 ? y : 64))}},

    {UNARY(relu), BOTH("x < ($)0 ? ($)0 : x", x < 0 ? 0 : x)},
    {WITH_PARAMETERS(relu_negative_slope), {"x < ($)0 ? x * y : x", REFERENCE(x < 0 ? x * y : x)}},
    {WITH_PARAMETERS(clamp), BOTH("clamped_$(x, y, z)", std::min(std::max(x, y), z))},
    {WITH_PARAMETERS(linear), SAME(x * y + z)},
    {WITH_PARAMETERS(elu), {"x < ($)0 ? y * expm1(x) : x", REFERENCE(x < 0 ? y * std::expm1(x) : x)}},
    {WITH_PARAMETERS(hard_sigmoid), {"clamped_$(x * y + z, 0, 1)", REFERENCE(clamped(x * y + z, 0, 1))}},
    {UNARY(hard_swish), {"x * clamped_$(x * (($)1 / 6) + 0.5f, 0, 1)", REFERENCE(x * clamped(x / 6 + 0.5, 0, 1))}},
    {UNARY(sigmoid), {"times_sigmoid_$(1, x)", REFERENCE(sigmoid(x))}},
    {UNARY(silu), {"times_sigmoid_$(x, x)", REFERENCE(x * sigmoid(x))}},
    {UNARY(gelu), {"0.5f * x * (1 + erf_$(x * sqrt(($)0.5f)))", REFERENCE(x * std::erfc(-x / std::sqrt(2.0)) / 2)}},
    {UNARY(gelu_tanh), {"times_sigmoid_$(x, x * (1.59576912f + 0.0713548163f * x * x))",
                        REFERENCE(x * (1 + std::tanh(std::sqrt(2 / pi) * (x + 0.044715 * x * x * x))) / 2)}},
    {UNARY(softplus), {"(x < ($)0 ? ($)0 : x) + log1p(exp_$(-fabs(x)))",
                       REFERENCE(std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))))}},
    {UNARY(abs), SAME(fabs(x)), {"x < ($)0 ? minus_$(0, x) : x", REFERENCE(x < 0 ? -x : x)}},
    {UNARY(negative), SAME(-x), {"minus_$(0, x)", REFERENCE(-x)}},
    {UNARY(sign), BOTH("x > ($)0 ? ($)1 : x < ($)0 ? ($)-1 : x", x > 0 ? 1 : x < 0 ? -1 : x)},
    {UNARY(reciprocal), SAME(1 / x)},
    {UNARY(sqrt), SAME(sqrt(x))},
    {UNARY(exp), {"exp_$(x)", REFERENCE(std::exp(x))}},
    {UNARY(log), SAME(log(x))},
    {UNARY(erf), {"erf_$(x)", REFERENCE(std::erf(x))}},
    {UNARY(sin), {"sine_$(x)", REFERENCE(std::sin(x))}},
    {UNARY(cos), {"cosine_$(x)", REFERENCE(std::cos(x))}},
    {UNARY(tan), {"tangent_$(x)", REFERENCE(std::tan(x))}},
    {UNARY(asin), SAME(asin(x))},
    {UNARY(acos), SAME(acos(x))},
    {UNARY(atan), SAME(atan(x))},
    {UNARY(sinh), SAME(sinh(x))},
    {UNARY(cosh), SAME(cosh(x))},
    {UNARY(tanh), SAME(tanh(x))},
    {UNARY(asinh), SAME(asinh(x))},
    {UNARY(acosh), SAME(acosh(x))},
    {UNARY(atanh), SAME(atanh(x))},
    {UNARY(floor), SAME(floor(x)), SAME(x)},
    {UNARY(ceil), SAME(ceil(x)), SAME(x)},
    {UNARY(round), SAME(round(x)), SAME(x)},
    {UNARY(round_even), {"nearest_even_$(x)", REFERENCE(std::rint(x))}, SAME(x)},
    {UNARY(is_nan), TEST("x != x", x != x)},
    {UNARY(logic_not), TEST("x == ($)0", x == 0)},
    {UNARY(bit_not), {}, SAME(~x)},
  };
  // clang-format on
  return rows;
}

const pointwise_function& find(const decltype(pointwise_function::public_name)& name) {
  for (const pointwise_function& row : table()) {
    if (row.public_name == name) return row;
  }
  reject("there is no such pointwise function");
}

}  // namespace

const pointwise_function& function_of(eltwise_mode mode) { return find(mode); }
const pointwise_function& function_of(activation_func function) { return find(function); }
const pointwise_function& select_function() { return find(std::monostate{}); }

}  // namespace topofuse
