#pragma once

#include <map>
#include <string>

#include "core/expression.hpp"

// OpenCL C text for values of `lanes` lanes.
namespace topofuse {

/// An exact scalar of the type in which `type` is computed.
std::string literal_code(double value, data_types type);
/// Reads neighbouring values at `pointer` as their computed type. `is_aligned` promises a global pointer to a vector.
std::string load_code(data_types type, int lanes, const std::string& pointer, bool is_aligned = false);
std::string store_code(data_types type, int lanes, const std::string& value, const std::string& pointer,
                       bool is_aligned = false, std::string_view space = "global");
/// Statements that compute term i as `t<i>`. The result is called `value`.
std::string expression_code(const expression& formula, int lanes, const std::vector<std::string>& operands);

using macro_values = std::map<std::string, std::string>;
/// The text of a file in kernels_cl/, between the definitions of its macros and their removal.
std::string with_macros(std::string_view file, const macro_values& macros);

/// The source of the functions that the pointwise table calls for one type.
std::string math_library(data_types type, int lanes);

}  // namespace topofuse
