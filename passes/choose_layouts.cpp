#include <algorithm>

#include "passes/planning.hpp"
#include "primitives/rules.hpp"
#include "primitives/window_geometry.hpp"
#include "topofuse/primitives/convolution.hpp"
#include "topofuse/primitives/movement.hpp"
#include "topofuse/primitives/products.hpp"
#include "topofuse/primitives/reductions.hpp"

namespace topofuse {
namespace {

// Strides for a reshape that needs its source in another order. What was fastest stays so if it can, as a channel
// shuffle's channels do.
strided after_copy(const strided& source, const integers& sizes) {
  const int64_t inner = strided::row_major(source.sizes).strides[source.fastest_axis()];
  const integers steps = strided::row_major(sizes).strides;
  const int64_t axis = std::ranges::find_if(steps, [&](int64_t step) { return step <= inner; }) - steps.begin();
  const strided kept = strided::dense(sizes, joined(other_axes({axis}, static_cast<int>(sizes.size())), {axis}));
  return kept.reshaped(source.sizes) ? kept : strided::row_major(sizes);
}

class layout_chooser {
 public:
  layout_chooser(graph& whole, plan& result) : whole_(whole), plan_(result) {}

  // What each node would have if nothing asked for more.
  void find_preferences() {
    for (const node* value : whole_.nodes()) {
      const integers& sizes = value->type.shape.sizes();
      if (value->is_view()) {
        const strided& source = preferred_.at(value->inputs[0]);
        const std::optional<strided> viewed = view_of_any(value->operation, source);
        preferred_[value] = viewed ? *viewed : after_copy(source, sizes);
      } else {
        preferred_[value] = value->is_computed() ? strided::dense(sizes, preferred_order(*value)) : value->values.view;
      }
    }
  }

  void place_ports() {
    for (const graph_port& port : whole_.inputs) {
      places_[port.value] = new_buffer(buffer::role::input, port.value->type.type, port.value->values.view,
                                       port.value_layout.bytes_count());
      plan_.inputs.push_back({port.name, port.value_layout, places_[port.value].buffer});
    }
    for (graph_port& port : whole_.outputs) {
      const placed_tensor place =
          new_buffer(buffer::role::output, port.value->type.type, buffer_view(port), port.value_layout.bytes_count());
      plan_.outputs.push_back({port.name, port.value_layout, place.buffer});
      if (claim(*port.value, place)) continue;
      port.value = whole_.add(node::copy_of(*port.value));
      port.value->origins = {port.name};
      places_[port.value] = place;
    }
  }

  // Backwards, so that an outer concatenation has its place before an inner one asks.
  void place_for_readers(const std::vector<node*>& nodes) {
    for (auto next = nodes.rbegin(); next != nodes.rend(); ++next) {
      const node& reader = **next;
      if (const auto* join = reader.operation.as<concatenation>()) {
        place_parts(reader, join->axis);
      } else if (reader.is_view() && !view_of_any(reader.operation, preferred_.at(reader.inputs[0]))) {
        claim(*reader.inputs[0], working(*reader.inputs[0], before_reshape(reader)));
      }
    }
  }

  placement place_the_rest() {
    for (node* value : whole_.nodes()) {
      if (places_.contains(value)) continue;
      if (value->is_constant()) {
        places_[value] = constant_place(value->values);
      } else if (value->is_computed()) {
        places_[value] = working(*value, preferred_.at(value));
      } else {
        node*& source = value->inputs[0];
        if (!view_of_any(value->operation, places_.at(source).view)) {
          source = whole_.add(node::copy_of(*source));
          source->origins = value->origins;
          places_[source] = working(*source, before_reshape(*value));
        }
        places_[value] = places_.at(source).viewed(view_of_any(value->operation, places_.at(source).view).value());
      }
    }
    return std::move(places_);
  }

 private:
  // Dense strides for a reshape's source, of which the reshape is a view.
  strided before_reshape(const node& change) const {
    const integers& sizes = change.inputs[0]->type.shape.sizes();
    const strided wanted = strided::dense(change.type.shape.sizes(), preferred_.at(&change).order());
    return wanted.reshaped(sizes).value_or(strided::row_major(sizes));
  }

  // Windows want the features in the lanes, and products the columns. All else follows what it reads.
  integers preferred_order(const node& value) const {
    const int rank = value.type.shape.rank();
    if (value.operation.as<convolution>() != nullptr || value.operation.as<pooling>() != nullptr)
      return channels_last(rank);
    if (value.operation.as<gemm>() != nullptr || value.operation.as<attention>() != nullptr) return counting(0, rank);
    const node* largest = nullptr;
    for (const node* source : value.sources()) {
      if (source->is_constant() || source->type.shape.rank() != rank) continue;
      if (largest == nullptr || source->type.shape.count() > largest->type.shape.count()) largest = source;
    }
    return largest == nullptr ? counting(0, rank) : preferred_.at(largest).order();
  }

  // Has the kernel that computes `value` write it at `place`, looking through views that can be undone.
  bool claim(const node& value, placed_tensor place) {
    const node* writer = &value;
    for (; writer->is_view(); writer = writer->inputs[0]) {
      std::optional<strided> undone;
      if (const auto* change = writer->operation.as<permute>())
        undone = place.view.permuted(inverse_permutation(change->order));
      if (writer->operation.as<reshape>() != nullptr)
        undone = place.view.reshaped(writer->inputs[0]->type.shape.sizes());
      if (!undone) return false;
      place.view = *undone;
    }
    return writer->is_computed() && places_.emplace(writer, place).second;
  }

  void place_parts(const node& join, int64_t axis) {
    const auto for_each_part = [&](const placed_tensor& whole, const auto& visit) {
      int64_t start = 0;
      for (const node* part : join.inputs) {
        visit(*part, whole.viewed(whole.view.cropped(axis, start, part->type.shape[axis])));
        start += part->type.shape[axis];
      }
    };
    // Parts that a later concatenation has put side by side, as in a dense block, are this one already.
    if (const auto first = places_.find(join.inputs[0]); first != places_.end()) {
      placed_tensor whole = first->second;
      whole.view.sizes = join.type.shape.sizes();
      bool is_in_place = true;
      for_each_part(whole, [&](const node& part, const placed_tensor& place) {
        const auto found = places_.find(&part);
        is_in_place &= found != places_.end() && found->second.buffer == place.buffer &&
                       found->second.view.same_positions(place.view);
      });
      if (is_in_place) places_.emplace(&join, whole);
    }
    if (!places_.contains(&join)) places_[&join] = working(join, preferred_.at(&join));
    for_each_part(placed_tensor(places_.at(&join)),
                  [&](const node& part, const placed_tensor& place) { claim(part, place); });
  }

  placed_tensor new_buffer(buffer::role role, data_types type, const strided& view, std::size_t bytes) {
    plan_.buffers.push_back({role, static_cast<int64_t>(bytes)});
    return {plan_.buffers.size() - 1, type, view, role == buffer::role::constant};
  }

  placed_tensor working(const node& value, const strided& view) {
    return new_buffer(buffer::role::working, value.type.type, view, view.end() * size_of(value.type.type));
  }

  // The buffer is only the stretch of bytes that the view touches.
  placed_tensor constant_place(const host_tensor& values) {
    strided view = values.view;
    const int64_t first = view.begin();
    view.offset -= first;
    placed_tensor place = new_buffer(buffer::role::constant, values.type, view, view.end() * size_of(values.type));
    plan_.buffers.back().values = {values.bytes, values.bytes.get() + first * size_of(values.type)};
    return place;
  }

  graph& whole_;
  plan& plan_;
  std::unordered_map<const node*, strided> preferred_;
  placement places_;
};

}  // namespace

// Gives every node a buffer and strides. Views cost nothing, and a kernel writes straight into the output, the
// concatenation or the order that its reader needs. A copy is added only where two such needs conflict.
placement choose_layouts(graph& whole, plan& result, const plan_context& context) {
  const std::vector<node*> nodes = whole.nodes();
  layout_chooser chooser(whole, result);
  chooser.find_preferences();
  chooser.place_ports();
  if (context.options.optimize_data) chooser.place_for_readers(nodes);
  return chooser.place_the_rest();
}

}  // namespace topofuse
