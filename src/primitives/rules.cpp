#include "primitives/rules.hpp"

#include "primitives/catalog.hpp"

namespace topofuse {

#define LOWERED(P) primitive_id lower(const P&, lowering&)
#define VIEW(P) \
  LOWERED(P);   \
  std::optional<strided> view_of(const P&, const strided&)
#define COMPUTED(P)                                                        \
  LOWERED(P);                                                              \
  tensor_type result_of(const P&, const tensor_types&);                    \
  host_tensor evaluate(const P&, const host_tensors&, const tensor_type&); \
  candidates kernels_for(const P&, const kernel_job&)

LOWERED(activation);
COMPUTED(arg_max_min);
COMPUTED(attention);
LOWERED(batch_norm);
COMPUTED(border);
VIEW(broadcast);
LOWERED(composite);
COMPUTED(concatenation);
COMPUTED(convolution);
LOWERED(convolution_grad_input);
LOWERED(convolution_grad_weights);
VIEW(crop);
COMPUTED(cumulative);
COMPUTED(custom_kernel);
LOWERED(data);
LOWERED(deconvolution);
LOWERED(eltwise);
LOWERED(formula);
LOWERED(fully_connected);
LOWERED(fused_conv_eltwise);
COMPUTED(gather);
COMPUTED(gemm);
LOWERED(gru);
LOWERED(lrn);
LOWERED(lstm);
COMPUTED(normalisation);
VIEW(permute);
COMPUTED(pooling);
COMPUTED(reduce);
LOWERED(reorder);
COMPUTED(resample);
VIEW(reshape);
LOWERED(rnn);
LOWERED(scale);
COMPUTED(scatter);
LOWERED(struct select);
COMPUTED(softmax);
LOWERED(split);
candidates kernels_for(const pointwise&, const kernel_job&);

namespace {

// Calls `rule` with the struct inside `any`, which must be one that the rule takes.
template <class Result, class Rule>
Result dispatch(const primitive& any, const Rule& rule) {
  Result result;
  visit_primitive(any, [&](const auto& held) {
    if constexpr (std::is_invocable_v<Rule, decltype(held)>) {
      result = rule(held);
    } else {
      fail("{} lacks a rule", any.kind());
    }
  });
  return result;
}

#define RULE(call) [&](const auto& held) -> decltype(call) { return call; }

}  // namespace

primitive_id lower_any(const primitive& any, lowering& out) {
  if (any.as<input_layout>() != nullptr) reject("an input must be declared in the topology itself");
  return dispatch<primitive_id>(any, RULE(lower(held, out)));
}

tensor_type result_of_any(const primitive& any, const tensor_types& inputs) {
  if (!is_view(any)) return dispatch<tensor_type>(any, RULE(result_of(held, inputs)));
  return {inputs[0].type, shape(view_of_any(any, strided::row_major(inputs[0].shape.sizes())).value().sizes)};
}

host_tensor evaluate_any(const primitive& any, const host_tensors& inputs, const tensor_type& result) {
  if (!is_view(any)) return dispatch<host_tensor>(any, RULE(evaluate(held, inputs, result)));
  const host_tensor source = view_of_any(any, inputs[0].view) ? inputs[0] : inputs[0].row_major();
  return source.viewed(view_of_any(any, source.view).value());
}

candidates kernels_for_any(const primitive& any, const kernel_job& job) {
  return dispatch<candidates>(any, RULE(kernels_for(held, job)));
}

bool is_view(const primitive& any) {
  return dispatch<bool>(any, [](const auto& held) { return requires { view_of(held, strided{}); }; });
}

std::optional<strided> view_of_any(const primitive& any, const strided& input) {
  return dispatch<std::optional<strided>>(any, RULE(view_of(held, input)));
}

data_types sum_type(data_types a, data_types b) {
  const auto is_byte = [](data_types type) { return type == data_types::i8 || type == data_types::u8; };
  if (is_byte(a) && is_byte(b)) return data_types::i32;
  if (a != b || a == data_types::boolean) reject("{} cannot be multiplied by {}", to_string(a), to_string(b));
  return a;
}

}  // namespace topofuse
