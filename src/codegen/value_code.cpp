#include "codegen/value_code.hpp"

#include <cmath>

#include "codegen/embedded_kernels.hpp"
#include "core/errors.hpp"
#include "core/opencl_types.hpp"
#include "core/pointwise_table.hpp"

namespace topofuse {
namespace {

std::string bfloat16_bits(const std::string& value, int lanes) {
  const std::string words = computed_type(data_types::u32, lanes);
  return fmt::format("convert_{0}({1} != {1} ? ({2})0x7fc0 : (as_{2}({1}) + 0x7fff + ((as_{2}({1}) >> 16) & 1)) >> 16)",
                     computed_type(data_types::u16, lanes), value, words);
}

std::string bfloat16_value(const std::string& bits, int lanes) {
  return fmt::format("as_{}(convert_{}({}) << 16)", computed_type(data_types::f32, lanes),
                     computed_type(data_types::u32, lanes), bits);
}

// Statements that set `name` to `source` as another type.
std::string cast_code(const std::string& name, const std::string& source, data_types from, data_types to, int lanes) {
  const std::string type = computed_type(to, lanes);
  if (to == data_types::boolean) {
    return fmt::format("{0} = convert_{1}({2} != ({3})0 ? ({3})1 : ({3})0);", name, type, source,
                       computed_type(from, lanes));
  }
  if (is_float(from) && !is_float(to)) {
    // The specification gives 0 for NaN, but not every driver does.
    const std::string reals = computed_type(from, lanes);
    const std::string number = fmt::format("({0} != {0} ? ({1})0 : {0})", source, reals);
    if (size_of(to) > 2) return fmt::format("{} = convert_{}_sat({});", name, type, number);
    // Clamping takes a third of the steps of PoCL's saturation. NaN compares false, and so gives the lower bound.
    const auto [least, greatest] = value_range(to);
    return fmt::format(
        "const {0} above = GREATER({1}, ({0}){2}); {3} = convert_{4}(convert_{5}(LESSER(above, ({0}){6})));", reals,
        least == 0 ? source : number, least, name, type, computed_type(data_types::i32, lanes), greatest);
  }
  std::string code = fmt::format("{} = convert_{}({});", name, type, source);
  if (to == data_types::bf16) code += fmt::format(" {} = {};", name, bfloat16_value(bfloat16_bits(name, lanes), lanes));
  if (to == data_types::f16) {
    code += fmt::format(" ushort bits[{}]; {}; {} = {};", lanes, store_code(to, lanes, name, "(half*)bits"), name,
                        load_code(to, lanes, "(half*)bits"));
  }
  return code;
}

std::string call_code(const std::string& name, const term& call, data_types argument_type, int lanes) {
  const std::string type = computed_type(argument_type, lanes);
  std::string code;
  for (std::size_t i = 0; i < call.arguments.size(); ++i)
    code += fmt::format("const {} {} = t{}; ", type, "xyz"[i], call.arguments[i]);
  std::string formula;
  for (const char letter : is_float(argument_type) ? call.function->real.code : call.function->integer.code) {
    formula += letter == '$' ? type : std::string(1, letter);
  }
  if (argument_type == data_types::boolean)
    formula = fmt::format("({0})({1}) != ({0})0 ? ({0})1 : ({0})0", type, formula);
  if (call.function->gives_boolean) formula = fmt::format("convert_{}({})", computed_type(call.type, lanes), formula);
  return fmt::format("{}{} = {};", code, name, formula);
}

}  // namespace

std::string literal_code(double value, data_types type) {
  const std::string scalar = computed_type(type);
  if (!is_float(type)) {
    const wide_integer exact = host_tensor::from<double>({type, {}}, {value}).values<wide_integer>()[0];
    return fmt::format("(({}){:#x}UL)", scalar, static_cast<std::uint64_t>(exact));
  }
  if (type != data_types::f64) value = static_cast<float>(value);
  if (std::isnan(value)) return fmt::format("(({})NAN)", scalar);
  if (std::isinf(value)) return fmt::format("(({}){}INFINITY)", scalar, value < 0 ? "-" : "");
  return fmt::format("({:a}{})", value, type == data_types::f64 ? "" : "f");
}

std::string load_code(data_types type, int lanes, const std::string& pointer, bool is_aligned) {
  if (type == data_types::f16) {
    return is_aligned ? fmt::format("halves_as_floats({})", load_code(data_types::u16, lanes, pointer, true))
                      : fmt::format("vload_half{}(0, {})", lanes, pointer);
  }
  const std::string loaded = is_aligned  ? fmt::format("(*(global const {}{}*)({}))", stored_type(type), lanes, pointer)
                             : lanes > 1 ? fmt::format("LOAD_VECTOR({}, {}, {})", stored_type(type), lanes, pointer)
                                         : fmt::format("(*({}))", pointer);
  return type == data_types::bf16 ? bfloat16_value(loaded, lanes) : loaded;
}

std::string store_code(data_types type, int lanes, const std::string& value, const std::string& pointer,
                       bool is_aligned, std::string_view space) {
  if (type == data_types::f16) {
    return is_aligned ? store_code(data_types::u16, lanes, fmt::format("floats_as_halves({})", value), pointer, true)
                      : fmt::format("vstore_half{}({}, 0, {})", lanes, value, pointer);
  }
  const std::string stored = type == data_types::bf16 ? bfloat16_bits(value, lanes) : value;
  if (is_aligned) return fmt::format("*(global {}{}*)({}) = {}", stored_type(type), lanes, pointer, stored);
  if (lanes > 1)
    return fmt::format("STORE_VECTOR({}, {}, {}, {}, {})", space, stored_type(type), lanes, stored, pointer);
  return fmt::format("*({}) = {}", pointer, stored);
}

std::string expression_code(const expression& formula, int lanes, const std::vector<std::string>& operands) {
  std::string code;
  for (std::size_t i = 0; i < formula.terms.size(); ++i) {
    const term& next = formula.terms[i];
    const std::string name = fmt::format("t{}", i);
    const data_types from = next.arguments.empty() ? next.type : formula.terms[next.arguments[0]].type;
    code += fmt::format("  {} {}", computed_type(next.type, lanes), name);
    switch (next.is) {
      case term::role::result: code += " = value;\n"; break;
      case term::role::operand: code += fmt::format(" = {};\n", operands.at(next.operand)); break;
      case term::role::literal: code += fmt::format(" = {};\n", literal_code(next.literal, next.type)); break;
      case term::role::cast:
        code +=
            fmt::format("; {{ {} }}\n", cast_code(name, fmt::format("t{}", next.arguments[0]), from, next.type, lanes));
        break;
      case term::role::call: code += fmt::format("; {{ {} }}\n", call_code(name, next, from, lanes)); break;
    }
  }
  return code;
}

std::string with_macros(std::string_view file, const macro_values& macros) {
  std::string text(embedded_kernels().at(file));
  for (const auto& [name, value] : macros) text = fmt::format("#define {0} {1}\n{2}#undef {0}\n", name, value, text);
  return text;
}

std::string math_library(data_types type, int lanes) {
  const std::string vector = computed_type(type, lanes);
  const macro_values macros{{"T", vector},
                            {"UNSIGNED", vector.starts_with('u') ? vector : "u" + vector},
                            {"SCALAR", computed_type(type)},
                            {"WIDTH", std::to_string(lanes)},
                            {"INTS", computed_type(data_types::u32, lanes)},
                            {"IS_DOUBLE", type == data_types::f64 ? "1" : "0"},
                            {"IS_SIGNED", value_range(type).first < 0 ? "1" : "0"},
                            {"BITS", std::to_string(size_of(type) * 8)}};
  return with_macros(is_float(type) ? "real_math" : "integer_math", macros);
}

}  // namespace topofuse
