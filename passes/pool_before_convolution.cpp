#include "passes/matching.hpp"
#include "passes/passes.hpp"
#include "primitives/window_geometry.hpp"
#include "topofuse/primitives/convolution.hpp"
#include "topofuse/primitives/reductions.hpp"

namespace topofuse {
namespace {

bool maps_each_pixel(const node& value) {
  const auto* conv = value.operation.as<convolution>();
  if (conv == nullptr || value.type.type != data_types::f32 || value.inputs[0]->type.type != data_types::f32)
    return false;
  const window_geometry geometry(conv->options.window, spatial_part(value.inputs[0]->type.shape.sizes()),
                                 spatial_part(value.inputs[1]->type.shape.sizes()));
  return product(geometry.filter) == 1 && product(geometry.stride) == 1 && geometry.is_unpadded();
}

// The mean of values that all have one bias has that bias, unless padding counts among them.
bool passes_through(const node& sum, const pooling& pool) {
  if (!is_call(sum, eltwise_mode::sum) || !sum.operands[1]->is_constant() || pool.options.size.empty()) return false;
  const integers image = sum.type.shape.sizes();
  const strided bias = sum.operands[1]->values.view.broadcast_to(image).permuted(counting(2, std::ssize(image)));
  const integers size = for_each_axis(pool.options.size, bias.rank(), 1, "size");
  return sum.operands[0]->type == sum.type && bias.end() - bias.begin() == 1 &&
         window_geometry(pool.options.window, spatial_part(image), size).is_unpadded();
}

}  // namespace

// Before: an f32 1x1 convolution, perhaps a bias, and an average pooling that at least halves the pixels. Nothing else
// reads the values between them. After: the pooling comes first, and the convolution has fewer pixels.
void pool_before_convolution(graph& whole) {
  const readers_of readers(whole);
  const std::size_t known = whole.size();
  const auto is_private = [&](const node* value) { return value->index < known && readers.sole(*value) != nullptr; };
  for (node* mean : whole.nodes()) {
    const auto* pool = mean->operation.as<pooling>();
    if (pool == nullptr || pool->mode == pooling_mode::max || mean->type.shape.count() == 0) continue;
    node* const source = mean->inputs[0];
    if (!is_private(source) || 2 * mean->type.shape.count() > source->type.shape.count()) continue;
    node* const mixing = passes_through(*source, *pool) ? source->operands[0] : source;
    if (!is_private(mixing) || !maps_each_pixel(*mixing)) continue;

    node* pooled = node_maker(whole, *mean).repeat(*mean, {mixing->inputs[0]});
    node* moved = node_maker(whole, *mixing).repeat(*mixing, {pooled, mixing->inputs[1]});
    if (source != mixing) moved = node_maker(whole, *source).repeat(*source, {moved, source->operands[1]});
    replace_and_absorb(*mean, *moved, {moved});
  }
}

}  // namespace topofuse
