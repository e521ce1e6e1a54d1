#include "passes/slice_batch.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "topofuse/primitives.hpp"

namespace topofuse {
namespace {

/// For each node, whether it depends on an input.
std::vector<bool> varying_nodes(const graph& whole) {
  std::vector<bool> varies(whole.size());
  for (const node* value : whole.nodes()) {
    varies[value->index] =
        value->is_input() || std::ranges::any_of(value->sources(), [&](const node* any) { return varies[any->index]; });
  }
  return varies;
}

// Whether each slice of the result needs only that slice of the first input. What is not listed here is never sliced.
bool keeps_to_axis_0(const node& work) {
  const primitive& any = work.operation;
  if (any.as<reshape>() != nullptr) return true;
  if (work.type.shape.rank() != work.inputs[0]->type.shape.rank() ||
      work.type.shape[0] != work.inputs[0]->type.shape[0])
    return false;
  if (const auto* change = any.as<permute>()) return change->order[0] == 0;
  if (const auto* part = any.as<crop>()) return part->start[0] == 0 && (part->step.empty() || part->step[0] == 1);
  if (const auto* resize = any.as<resample>()) return resize->options.scales[0] == 1;
  if (const auto* soft = any.as<softmax>()) return soft->axis != 0;
  if (const auto* norm = any.as<normalisation>()) return !std::ranges::contains(norm->axes, 0);
  if (any.as<attention>() != nullptr) return work.type.shape.rank() > 2;
  // If one of these leaves the size of axis 0, it leaves the axis.
  constexpr std::array others{border::kind, broadcast::kind, concatenation::kind, convolution::kind,
                              gemm::kind,   pooling::kind,   reduce::kind};
  return std::ranges::contains(others, any.kind());
}

bool can_be_sliced(const node& work, const std::vector<bool>& varies) {
  const shape& sizes = work.type.shape;
  if (sizes.rank() == 0 || sizes.count() == 0) return false;
  const auto is_fixed = [&](const node* source) { return !varies[source->index]; };
  // A source that broadcasts is sliced alike, or is the same for every slice.
  const auto lines_up = [&](const node* source) {
    const int64_t first = source->type.shape.rank() == sizes.rank() ? source->type.shape[0] : 1;
    return first == (is_fixed(source) ? 1 : sizes[0]);
  };
  if (!std::ranges::all_of(work.operands, lines_up)) return false;
  if (work.inputs.empty()) return true;
  if (is_fixed(work.inputs[0]) || !keeps_to_axis_0(work)) return false;
  const std::string_view kind = work.operation.kind();
  const bool shares_axis_0 =
      kind == concatenation::kind || kind == attention::kind || (kind == gemm::kind && sizes.rank() > 2);
  return std::all_of(work.inputs.begin() + 1, work.inputs.end(),
                     [&](const node* source) { return shares_axis_0 ? lines_up(source) : is_fixed(source); });
}

bool lies_slice_after_slice(const graph_port& port) {
  const strided view = strided::of(port.value_layout);
  const auto values = static_cast<int64_t>(port.value_layout.bytes_count() / size_of(port.value_layout.data_type));
  return values == view.count() && view.strides[0] * view.sizes[0] == values;
}

double bytes_of(const node& value) {
  return static_cast<double>(value.type.shape.count()) * static_cast<double>(size_of(value.type.type));
}

// Time, as the bytes that main memory moves in it.
double cost_of(const graph& whole, int64_t slices, const device_info& device) {
  // Half of the shared cache is left to the weights, and to other programs.
  const int64_t cache_bytes = device.shared_cache_bytes / 2 + device.compute_units * device.core_cache_bytes;
  // A launch wakes the threads, and after each step they wait for the slowest.
  constexpr double launch_bytes = 1e6;
  const double wait_bytes = 3e4 * static_cast<double>(device.compute_units);
  const std::vector<bool> varies = varying_nodes(whole);
  const readers_of readers(whole);
  double each_slice = launch_bytes;
  double spilled = 0;
  for (const node* value : whole.nodes()) {
    if (value->is_constant()) each_slice += bytes_of(*value);
    if (!value->is_computed()) continue;
    each_slice += wait_bytes;
    double touched = bytes_of(*value);
    for (const node* source : value->sources()) touched += varies[source->index] ? bytes_of(*source) : 0;
    // A result that does not fit beside its sources is fetched to be written, written back, and read again.
    if (!readers.is_output(*value) && touched > static_cast<double>(slices * cache_bytes))
      spilled += 3 * bytes_of(*value);
  }
  return static_cast<double>(slices) * each_slice + spilled;
}

shape one_slice(const shape& whole, int64_t slices) {
  integers sizes = whole.sizes();
  sizes[0] /= slices;
  return shape(sizes);
}

// These operations state the shape of their result.
primitive with_result(const primitive& any, const shape& sizes) {
  if (any.as<reshape>() != nullptr) return reshape("", "", sizes);
  if (any.as<broadcast>() != nullptr) return broadcast("", "", sizes);
  if (const auto* part = any.as<crop>()) return crop("", "", sizes, part->start, part->step);
  if (const auto* resize = any.as<resample>()) return resample("", "", sizes, resize->options);
  return any;
}

}  // namespace

int64_t most_slices(const graph& whole) {
  const std::vector<bool> varies = varying_nodes(whole);
  int64_t slices = 0;
  for (const node* value : whole.nodes()) {
    if (!varies[value->index]) continue;
    if (!can_be_sliced(*value, varies)) return 1;
    slices = std::gcd(slices, value->type.shape[0]);
  }
  const auto is_sliced = [&](const graph_port& port) {
    return varies[port.value->index] && lies_slice_after_slice(port);
  };
  return std::ranges::all_of(whole.inputs, is_sliced) && std::ranges::all_of(whole.outputs, is_sliced) ? slices : 1;
}

int64_t best_slices(const graph& whole, const device_info& device) {
  const std::vector<bool> varies = varying_nodes(whole);
  // Each slice would compute a constant that was too large to fold.
  const auto is_repeated = [&](const node* value) { return value->is_computed() && !varies[value->index]; };
  const int64_t most = std::ranges::any_of(whole.nodes(), is_repeated) ? 1 : most_slices(whole);
  constexpr int64_t most_tried = 4096;
  int64_t best = 1;
  for (int64_t slices = 2; slices <= std::min(most, most_tried); ++slices) {
    if (most % slices == 0 && cost_of(whole, slices, device) < cost_of(whole, best, device)) best = slices;
  }
  return best;
}

void keep_one_slice(graph& whole, int64_t slices) {
  if (slices == 1) return;
  const std::vector<bool> varies = varying_nodes(whole);
  for (node* value : whole.nodes()) {
    if (!varies[value->index]) continue;
    value->type.shape = one_slice(value->type.shape, slices);
    value->operation = with_result(value->operation, value->type.shape);
    if (value->is_input()) value->values.view.sizes = value->type.shape.sizes();
  }
  for (std::vector<graph_port>* ports : {&whole.inputs, &whole.outputs}) {
    for (graph_port& port : *ports)
      port.value_layout = layout(port.value_layout.data_type, port.value_layout.format, port.value->type.shape);
  }
}

}  // namespace topofuse
