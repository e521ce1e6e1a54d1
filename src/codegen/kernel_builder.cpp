#include "codegen/kernel_builder.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/embedded_kernels.hpp"
#include "codegen/value_code.hpp"
#include "core/errors.hpp"
#include "core/opencl_types.hpp"

namespace topofuse {
namespace {

std::size_t lane_index_of(const indexing& axes) {
  return checked_axis(axes.lane_index, static_cast<int>(axes.indices.size()));
}

// "i0, i1, i2", with `lane` in place of the lane index if it is given.
std::string index_list(const indexing& axes, std::string_view prefix = {}, std::string_view lane = {}) {
  std::string list;
  for (std::size_t i = 0; i < axes.indices.size(); ++i) {
    list += i > 0 ? ", " : "";
    list += !lane.empty() && i == lane_index_of(axes) ? std::string(lane) : fmt::format("{}i{}", prefix, i);
  }
  return list;
}

// Where the one vector that does not fit starts. With a literal extent its lanes are known, and need no loop.
std::string tail_code(const std::string& name) { return fmt::format("{}_extent / LANES * LANES", name); }

// The test that a whole vector fits. It folds away when the extent is a literal multiple of the lanes.
std::string fits_code(const std::string& name, const indexing& axes) {
  return fmt::format("{0}_extent % LANES == 0 || i{1} + LANES <= {0}_extent", name, lane_index_of(axes));
}

}  // namespace

indexing indexing::by_axis(int rank) {
  indexing axes;
  for (int axis = 0; axis < rank; ++axis) axes.indices.push_back({axis});
  return axes;
}

int64_t aligned_values(const strided& view, const integers& axes, int64_t most) {
  const strided runs = view.permuted(axes).coalesced();
  if (runs.rank() == 0 || runs.strides.back() != 1) return 1;
  int64_t common = std::gcd(most, std::gcd(view.offset, runs.sizes.back()));
  const strided others = view.permuted(other_axes(axes, view.rank())).coalesced();
  for (const int64_t stride : joined(others.strides, {runs.strides.begin(), runs.strides.end() - 1}))
    common = std::gcd(common, stride);
  return common;
}

kernel_builder::kernel_builder(step_list& steps, std::string_view file, int lanes)
    : steps_(steps), file_(file), lanes_(lanes) {
  launch_.libraries["common"] = embedded_kernels().at("common");
  constant("LANES", lanes);
  constant("LOAD_LANES(pointer)", fmt::format("vload{}(0, pointer)", lanes));
  constant("STORE_LANES(value, pointer)", fmt::format("vstore{}(value, 0, pointer)", lanes));
}

void kernel_builder::constant(std::string_view name, int64_t value) { constant(name, std::to_string(value)); }

void kernel_builder::constant(std::string_view name, std::string_view code) {
  prelude_ += fmt::format("#define {} {}\n", name, code);
}

void kernel_builder::size(std::string name, int64_t value) { launch_.sizes.emplace_back(std::move(name), value); }

void kernel_builder::argument(std::string name, int64_t value) {
  launch_.arguments.emplace_back(std::move(name), value);
}

void kernel_builder::sizes(std::string_view name, const integers& values) {
  std::string choice;
  for (std::size_t i = 0; i < values.size(); ++i) {
    size(fmt::format("{}_{}", name, i), values[i]);
    choice += fmt::format("(i) == {1} ? {0}_{1} : ", name, i);
  }
  constant(fmt::format("{}(i)", name), "(" + choice + "1)");
}

void kernel_builder::uses_math(data_types type) {
  std::string& library = launch_.libraries["math " + computed_type(type, lanes_)];
  if (library.empty()) library = math_library(type, lanes_);
}

void kernel_builder::computes(data_types type) {
  constant("result", computed_type(type));
  constant("results", computed_type(type, lanes_));
  uses_math(type);
}

void kernel_builder::includes(const std::string& file) { launch_.libraries["shared " + file] = body_of(file); }

void kernel_builder::instantiates(std::string_view file, const macro_values& macros) {
  std::string name = fmt::format("template {}", file);
  for (const auto& macro : macros) name += " " + macro.second;
  launch_.libraries[name] = with_macros(file, macros);
}

void kernel_builder::binds(const std::string& name, const placed_tensor& tensor, bool is_written) {
  bindings_.push_back({name, tensor, is_written});
  constant(name, fmt::format("({0}_buffer + {0}_offset)", name));
  constant(name + "_t", stored_type(tensor.type));
}

kernel_builder::lane_pattern kernel_builder::addresses(const std::string& name, const strided& view,
                                                       const indexing& axes) {
  std::string offset = "0";
  for (std::size_t i = 0; i < axes.indices.size() && view.count() > 0; ++i) {
    const strided runs = view.permuted(axes.indices[i]).coalesced();
    std::string index = fmt::format("(i{})", i);
    for (int run = runs.rank() - 1; run >= 0; --run) {
      const std::string suffix = fmt::format("{}_{}", i, run);
      const std::string length = fmt::format("{}_size_{}", name, suffix);
      if (run > 0) size(length, runs.sizes[run]);
      if (runs.strides[run] != 0) offset += " + " + index + (run > 0 ? " % " + length : "");
      if (runs.strides[run] != 0 && runs.strides[run] != 1) {
        const std::string stride = fmt::format("{}_stride_{}", name, suffix);
        size(stride, runs.strides[run]);
        offset += " * " + stride;
      }
      index += " / " + length;
    }
  }
  constant(fmt::format("{}_at({})", name, index_list(axes)), "(" + offset + ")");
  if (lanes_ == 1) return lane_pattern::repeated;

  const strided runs = view.permuted(axes.indices[lane_index_of(axes)]).coalesced();
  size(name + "_extent", runs.count());
  if (runs.rank() == 0) return lane_pattern::repeated;
  if (runs.rank() > 1 && runs.sizes.back() % lanes_ != 0) return lane_pattern::scattered;
  if (runs.strides.back() == 0) return lane_pattern::repeated;
  return runs.strides.back() == 1 ? lane_pattern::contiguous : lane_pattern::scattered;
}

bool kernel_builder::is_aligned(const placed_tensor& tensor, const indexing& axes) const {
  return axes.uses_alignment && lanes_ == 4 && size_of(tensor.type) <= 4 &&
         aligned_values(tensor.view, axes.indices[lane_index_of(axes)], lanes_) == lanes_;
}

void kernel_builder::function(const std::string& name, const std::string& type, const indexing& axes,
                              const std::string& body, bool takes_value) {
  prelude_ += fmt::format("INLINE {} NAMED({}_)(PARAMETERS, {}{}) {{\n{}}}\n", type, name, index_list(axes, "index_t "),
                          takes_value ? ", results value" : "", body);
  const std::string arguments = index_list(axes) + (takes_value ? ", value" : "");
  constant(fmt::format("{}({})", name, arguments), fmt::format("NAMED({}_)(ARGUMENTS, {})", name, arguments));
}

void kernel_builder::reads(const std::string& name, const placed_tensor& tensor, const indexing& axes) {
  binds(name, tensor);
  const lane_pattern pattern = addresses(name, tensor.view, axes);
  const std::string pointer = fmt::format("{0} + {0}_at({1})", name, index_list(axes));
  const std::string scalar = fmt::format("{}_value({})", name, index_list(axes));
  constant(scalar, load_code(tensor.type, 1, pointer));
  if (pattern == lane_pattern::repeated) {
    constant(fmt::format("load_{}({})", name, index_list(axes)),
             fmt::format("(({}){})", computed_type(tensor.type, lanes_), scalar));
    return;
  }
  if (is_aligned(tensor, axes)) {
    return constant(fmt::format("load_{}({})", name, index_list(axes)), load_code(tensor.type, lanes_, pointer, true));
  }
  std::string body;
  if (pattern == lane_pattern::contiguous) {
    body = fmt::format("  if ({}) return {};\n", fits_code(name, axes), load_code(tensor.type, lanes_, pointer));
  }
  const std::string first =
      pattern == lane_pattern::contiguous ? tail_code(name) : fmt::format("i{}", lane_index_of(axes));
  body += fmt::format("  {} lanes[LANES];\n  FOR_LANES lanes[lane] = {}_value({});\n  return LOAD_LANES(lanes);\n",
                      computed_type(tensor.type), name,
                      index_list(axes, "", fmt::format("LESSER({} + lane, {}_extent - 1)", first, name)));
  function("load_" + name, computed_type(tensor.type, lanes_), axes, body);
}

std::string kernel_builder::formula_code(const std::string& name, const expression& formula,
                                         const std::vector<placed_tensor>& operands, const indexing& axes) {
  std::vector<std::string> loads;
  for (const placed_tensor& operand : operands) {
    const std::string operand_name = fmt::format("{}_operand{}", name, loads.size());
    reads(operand_name, operand, axes);
    loads.push_back(fmt::format("load_{}({})", operand_name, index_list(axes)));
  }
  for (const term& next : formula.terms) {
    if (next.is == term::role::call) uses_math(formula.terms[next.arguments[0]].type);
  }
  return expression_code(formula, lanes_, loads);
}

void kernel_builder::evaluates(const std::string& name, const loaded_value& source, const indexing& axes) {
  const std::string body = formula_code(name, source.formula, source.operands, axes);
  constant(fmt::format("{}_address({})", name, index_list(axes)),
           fmt::format("({0}_operand0 + {0}_operand0_at({1}))", name, index_list(axes)));
  function(name, computed_type(source.type(), lanes_), axes,
           body + fmt::format("  return t{};\n", source.formula.terms.size() - 1));
}

void kernel_builder::stores(const store_target& target, const indexing& axes) {
  computes(target.result_type);
  binds("output", target.output, true);
  const lane_pattern pattern = addresses("output", target.output.view, axes);
  const data_types type = target.output.type;
  const std::string value =
      target.epilogue.terms.empty() ? "value" : fmt::format("t{}", target.epilogue.terms.size() - 1);
  const bool is_whole = is_aligned(target.output, axes);
  const std::string whole =
      store_code(type, lanes_, value, fmt::format("output + output_at({})", index_list(axes)), is_whole);

  // The store rounds to 16 bits, so a last cast need not.
  expression epilogue = target.epilogue;
  if (!epilogue.terms.empty() && is_float(type) && size_of(type) == 2) epilogue.terms.back().type = data_types::f32;
  std::string body = formula_code("output", epilogue, target.operands, axes);
  if (lanes_ == 1 || is_whole) {
    body += fmt::format("  {};\n", whole);
  } else {
    if (pattern == lane_pattern::contiguous)
      body += fmt::format("  if ({}) {{ {}; return {}; }}\n", fits_code("output", axes), whole, value);
    const std::string first = fmt::format("i{}", lane_index_of(axes));
    const std::string lane = (pattern == lane_pattern::contiguous ? tail_code("output") : first) + " + lane";
    body += fmt::format("  {} lanes[LANES];\n  STORE_LANES({}, lanes);\n", computed_type(type), value);
    body += fmt::format(
        "  FOR_LANES if ({} < output_extent && {} < output_extent) {};\n", first, lane,
        store_code(type, 1, "lanes[lane]", fmt::format("output + output_at({})", index_list(axes, "", lane))));
  }
  constant("stored_values", computed_type(type, lanes_));
  function("store", "stored_values", axes, body + fmt::format("  return {};\n", value), true);
}

void kernel_builder::prepares_stores(const store_target& target, const indexing& axes) {
  const std::string indices = index_list(axes);
  std::string fetches = fmt::format("PREFETCH_TO_WRITE(output + output_at({})); ", indices);
  for (std::size_t i = 0; i < target.operands.size(); ++i) {
    // One that repeats, as a bias does, stays in the cache by itself.
    if (!target.operands[i].view.repeats())
      fetches += fmt::format("PREFETCH(output_operand{0} + output_operand{0}_at({1})); ", i, indices);
  }
  constant(fmt::format("prepare_store({})", indices), "{ " + fetches + "}");
}

void kernel_builder::spread(int64_t rows, int64_t columns, int64_t step, int64_t work) {
  const device_info& device = steps_.device();
  int64_t steps_per_item = 1;
  if (!device.is_gpu) {
    // Many items let the cores even out, but each must outweigh the cost of starting it.
    constexpr int64_t least_work = 256;
    const int64_t items = int64_t{32} * device.compute_units;
    steps_per_item =
        std::max(ceil_div(rows * ceil_div(columns, step), items), ceil_div(least_work, std::max<int64_t>(work, 1)));
  }
  const int64_t row_steps = std::max<int64_t>(ceil_div(columns, step), 1);
  const int64_t column_blocks = ceil_div(row_steps, steps_per_item);
  const int64_t rows_per_item = std::max<int64_t>(steps_per_item / row_steps, 1);
  argument("ROWS", rows);
  size("COLUMNS", columns);
  argument("ROWS_PER_ITEM", rows_per_item);
  argument("COLUMNS_PER_ITEM", ceil_div(row_steps, column_blocks) * step);
  argument("COLUMN_BLOCKS", column_blocks);
  const int64_t group = device.is_gpu ? std::min<int64_t>(128, device.max_work_group_size) : 1;
  launch(round_up(ceil_div(rows, rows_per_item) * column_blocks, group), group);
}

std::string kernel_builder::body_of(std::string_view file) {
  constexpr std::string_view directive = "#include \"";
  std::string body(embedded_kernels().at(file));
  for (std::size_t at = body.find(directive); at != std::string::npos; at = body.find(directive)) {
    const std::size_t name_at = at + directive.size();
    const std::string name = body.substr(name_at, body.find(".cl", name_at) - name_at);
    body.erase(at, body.find('\n', at) - at);
    includes(name);
  }
  return body;
}

void kernel_builder::launch_users(std::string body, int64_t work_items, int64_t work_group_size) {
  launch_.source = std::move(body);
  launch_.is_users = true;
  launch(work_items, work_group_size);
}

void kernel_builder::launch(int64_t work_items, int64_t work_group_size, std::string_view variant) {
  // GPUs are slower at 64-bit arithmetic. A CPU is slower without it, as every address must be widened.
  bool is_narrow = steps_.device().is_gpu && work_items < (1 << 30);
  for (const binding& bound : bindings_)
    is_narrow &= std::max(bound.tensor.view.end(), bound.tensor.view.count()) < (1 << 30);
  const device_info& device = steps_.device();
  launch_.is_chained =
      device.runs_on_host && !device.is_gpu && !launch_.is_users && work_group_size == 1 && !file_.starts_with("gpu/");
  prelude_.insert(0, is_narrow ? "#define index_t int\n" : "#define index_t long\n");
  // A set-up step runs once, so on a CPU it is the time to compile it that counts.
  prelude_.insert(0, is_setup(bindings_) ? "#define FOR_LANES ROLLED_ON_CPU for (int lane = 0; lane < LANES; ++lane)\n"
                                         : "#define FOR_LANES UNROLL(lane, LANES)\n");
  if (launch_.is_chained) {
    includes("cpu/chain");
    constant("get_global_id(dimension)", "work_item");
    constant("KERNEL", "OUTLINED void NAMED(run)(long work_item, PARAMETERS)");
  } else {
    constant(
        "KERNEL",
        fmt::format("kernel __attribute__((reqd_work_group_size({}, 1, 1))) FULL_VECTORS void NAMED(run)(PARAMETERS)",
                    work_group_size));
  }
  launch_.source = prelude_ + (launch_.is_users ? launch_.source : body_of(file_));
  launch_.work_items = work_items;
  launch_.work_group_size = work_group_size;
  step added{std::move(launch_), std::move(bindings_)};
  added.info.kernel = variant.empty() ? file_ : fmt::format("{} {}", file_, variant);
  if (work_items > 0) steps_.add(std::move(added));
}

}  // namespace topofuse
