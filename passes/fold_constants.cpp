#include <algorithm>

#include "graph/interpreter.hpp"
#include "passes/passes.hpp"

namespace topofuse {
namespace {

// The interpreter is slow, and a result much larger than its sources is cheaper to compute than to keep.
bool is_worth_folding(const node& value) {
  if (value.operation.kind() == "custom_kernel") return false;
  constexpr int64_t small = 1 << 20;
  int64_t read = 0;
  for (const node* source : value.sources()) read += source->type.shape.count();
  const bool is_product = value.operation.kind() == "convolution" || value.operation.kind() == "gemm" ||
                          value.operation.kind() == "attention";
  return value.is_view() || (value.type.shape.count() <= std::max(read, small) && (!is_product || read <= small));
}

}  // namespace

// Before: a node that reads only constants. After: a constant.
// Within primitives, a declared result still runs as declared; only what prepares it is folded.
void fold_constants(graph& whole, reach limit) {
  const readers_of readers(whole);
  for (node* value : whole.nodes()) {
    const std::vector<node*> sources = value->sources();
    if (sources.empty() || !std::ranges::all_of(sources, std::mem_fn(&node::is_constant))) continue;
    const auto is_another_primitive = [&](const node* reader) { return reader->origins != value->origins; };
    const bool is_declared = readers.is_output(*value) ||
                             std::any_of(readers.all(*value).begin(), readers.all(*value).end(), is_another_primitive);
    if ((limit == reach::within_primitives && is_declared) || !is_worth_folding(*value)) continue;

    std::vector<host_tensor> values;
    for (const node* source : sources) values.push_back(source->values);
    node folded = node::constant(value->name, evaluate_node(*value, values));
    folded.index = value->index;
    *value = std::move(folded);
  }
}

}  // namespace topofuse
