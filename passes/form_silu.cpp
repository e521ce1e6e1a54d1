#include <algorithm>

#include "passes/matching.hpp"
#include "passes/passes.hpp"

namespace topofuse {

// Before: x * sigmoid(x) in f32, as ONNX spells it, with no other reader of the sigmoid. After: one SiLU, whose
// division does the multiplication too.
void form_silu(graph& whole) {
  const readers_of readers(whole);
  for (node* gate : whole.nodes()) {
    node* const product = readers.sole(*gate);
    if (!is_call(*gate, activation_func::sigmoid) || gate->type.type != data_types::f32 || product == nullptr) continue;
    node* const value = gate->operands[0];
    if (!is_call(*product, eltwise_mode::prod) || std::ranges::count(product->operands, value) != 1) continue;
    replace_and_absorb(*product, *node_maker(whole, *product).call(function_of(activation_func::silu), {value}),
                       {gate});
  }
}

}  // namespace topofuse
