#include <algorithm>

#include "core/errors.hpp"
#include "passes/passes.hpp"
#include "topofuse/primitives/movement.hpp"

namespace topofuse {
namespace {

// Each operand takes two kernel arguments, of which a device need only take 1,024 bytes. Terms cost compile time.
constexpr std::size_t most_operands = 12;
constexpr std::size_t most_terms = 64;

bool has_store(const node& value) { return value.is_computed() && value.operation.as<concatenation>() == nullptr; }

// Computes `producer` inside `reader`, in place of the operands that were its value.
void merge(const node& producer, node& reader) {
  expression merged;
  std::vector<node*> operands;
  std::vector<int> operand_terms;
  const auto terms_of = [&](const std::vector<node*>& sources, int produced) {
    std::vector<int> terms;
    for (node* source : sources) {
      const std::size_t known = std::ranges::find(operands, source) - operands.begin();
      if (source != &producer && known == operands.size()) {
        operands.push_back(source);
        operand_terms.push_back(merged.add_operand(static_cast<int>(known), source->type.type));
      }
      terms.push_back(source == &producer ? produced : operand_terms[known]);
    }
    return terms;
  };
  const int produced = producer.epilogue.terms.empty()
                           ? merged.add({term::role::result, producer.type.type})
                           : merged.add_all(producer.epilogue, terms_of(producer.operands, 0));
  merged.add_all(reader.epilogue, terms_of(reader.operands, produced));

  reader.epilogue = std::move(merged);
  reader.operands = std::move(operands);
  reader.absorb_origins(producer);
  if (!producer.is_pointwise()) {
    reader.operation = producer.operation;
    reader.inputs = producer.inputs;
  }
}

class fuser {
 public:
  fuser(const graph& whole, reach limit)
      : readers_(whole), limit_(limit), hosts_(whole.nodes()), has_own_kernel_(whole.size()) {
    for (const node* value : hosts_) {
      const auto brings_kernel = [&](const node* operand) {
        return has_own_kernel_[operand->index] && readers_.sole(*operand) != nullptr &&
               operand->type.shape == value->type.shape;
      };
      has_own_kernel_[value->index] =
          value->is_pointwise() ? std::ranges::any_of(value->operands, brings_kernel) : has_store(*value);
    }
  }

  void try_to_fuse(node& producer) {
    const std::vector<node*>& readers = readers_.all(producer);
    const auto reads_as_operand = [&](const node* reader) {
      return std::ranges::contains(reader->operands, &producer);
    };
    const auto reader =
        std::ranges::find_if(readers, [&](const node* any) { return reads_as_operand(hosts_[any->index]); });
    if (!has_store(producer) || reader == readers.end()) return;
    node& host = *hosts_[(*reader)->index];
    if (const std::string refusal = refusal_of(producer, host); !refusal.empty()) {
      producer.note = fmt::format("not fused into \"{}\": {}", host.name, refusal);
      return;
    }
    merge(producer, host);
    hosts_[producer.index] = &host;
  }

 private:
  // Then the narrow value is the cheaper one to store.
  bool is_widened_at_a_load(const node& producer, const node& host) const {
    const node* reader = readers_.sole(host);
    const auto is_parameter = [&](const node* operand) { return operand == &producer || operand->is_constant(); };
    return host.is_pointwise() && size_of(producer.type.type) < size_of(host.type.type) && reader != nullptr &&
           reader->operation.kind() == "convolution" && reader->inputs[0] == &host &&
           std::ranges::all_of(host.operands, is_parameter);
  }

  std::string refusal_of(const node& producer, const node& host) const {
    if (limit_ == reach::within_primitives && producer.origins != host.origins) return "optimize_data is off";
    if (readers_.is_output(producer)) return "it is an output";
    for (const node* reader : readers_.all(producer)) {
      if (hosts_[reader->index] != &host) return fmt::format("\"{}\" reads it too", hosts_[reader->index]->name);
    }
    if (std::ranges::contains(host.inputs, &producer)) return "that kernel reads it too";
    if (producer.type.shape != host.type.shape) return "it is broadcast there";
    if (is_widened_at_a_load(producer, host)) return "a convolution widens it as it loads";
    if (!host.is_pointwise() && has_own_kernel_[producer.index]) return "another kernel already stores that";
    if (producer.operands.size() + host.operands.size() > most_operands ||
        producer.epilogue.terms.size() + host.epilogue.terms.size() > most_terms) {
      return "the expression would be too long";
    }
    return {};
  }

  readers_of readers_;
  reach limit_;
  std::vector<node*> hosts_;          ///< for each node, the one that now computes it
  std::vector<bool> has_own_kernel_;  ///< it is, or could fuse with, something more than a pointwise expression
};

}  // namespace

// Before: a node whose value only one pointwise expression needs, however many times, at the node's own shape.
// After: one node, which applies the expression as it stores, and has the name of the expression's result.
// Going backwards, all of a node's readers have merged before it is looked at, so x * sigmoid(x) fuses whole.
void fuse_pointwise(graph& whole, reach limit) {
  fuser fusion(whole, limit);
  const std::vector<node*> nodes = whole.nodes();
  for (auto producer = nodes.rbegin(); producer != nodes.rend(); ++producer) fusion.try_to_fuse(**producer);
}

}  // namespace topofuse
