
#include <fstream>

#include "model_cases.hpp"
#include "onnx/operators.hpp"
#include "topofuse/graph_view.hpp"

namespace topofuse::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::filesystem::path here = std::filesystem::path(TOPOFUSE_SOURCE_DIR) / "tests/onnx";

std::vector<model_case> written_cases() {
  std::ifstream file(here / "cases.txt");
  std::vector<std::string> texts{""};
  for (std::string line; std::getline(file, line);) {
    if (line.empty() && !texts.back().empty()) texts.emplace_back();
    if (!line.empty() && !line.starts_with('#')) texts.back() += line + "\n";
  }
  std::vector<model_case> cases(texts.size());
  std::ranges::transform(texts, cases.begin(), case_from_text);
  return cases;
}

std::string refusal_of_text(const std::string& text) {
  return refusal_of([&] { case_from_text(text); });
}

TEST(onnx_import, known_faults_in_the_interpreter) {
  for (const model_case& each : written_cases()) EXPECT_EQ(difference(interpret(each.model, each.inputs), each), "");
}

TEST(onnx_import, known_faults_on_the_device) {
  for (const bool optimize : {false, true}) expect_right_on_device(written_cases(), optimize);
}

TEST(onnx_import, one_error_lists_all_that_is_unsupported) {
  EXPECT_THAT(refusal_of_text(R"(m (float[2] x, string[1] words) => (float[2] y) {
                a = NonZero (x)
                b = NonZero (x)
                c = com.example.Relu (x)
                d = Relu <leak=0.5> (x)
                e = Pad <mode="mirror"> (x)
                f = Cast <to=17> (x)
                g, indices = MaxPool <kernel_shape=[1]> (x)
                y = If <then_branch = t () => (float[2] h) { h = Det (x) }> (x) })"),
              AllOf(HasSubstr(R"(operator NonZero, in "a", "b")"), HasSubstr("operator com.example.Relu"),
                    HasSubstr(R"(attribute leak of Relu, in "d")"), HasSubstr("Pad with mode=mirror"),
                    HasSubstr("type float8e4m3fn"), HasSubstr(R"(type string, in "words")"),
                    HasSubstr("output 1 of MaxPool"), HasSubstr("operator Det")));
}

TEST(onnx_import, an_opset_from_the_future_is_refused) {
  EXPECT_THAT(refusal_of_text(R"(<opset_import: ["" : 99]> m (float[2] x) => (float[2] y) { y = Relu (x) })"),
              HasSubstr("opset 99"));
}

TEST(onnx_import, a_wrong_node_is_named_with_its_cause) {
  const std::pair<const char*, const char*> nodes[] = {
      {"y = Add (x)", "y (Add): input 1 is missing"},
      {"y = Softmax <axis=2> (x)", "y (Softmax)"},
      {"y = Softmax <axis=0.5> (x)", "axis must be an integer"},
      {"y = Gather (x, i)", "index 5 is out of range"},
      {"y = Squeeze (x, zero)", "must have size 1"},
      {"y = Slice (x, zero, i, zero, zero)", "step must not be 0"},
      {"t = Unsqueeze (x, zero) y = ConvTranspose <output_shape=[1,2,-1]> (t, t)", "must be positive"},
      {"y = Tile (x, i)", "cannot be repeated"},
      {"y = Range (zero, i, zero)", "has no end"},
      {"y = Einsum <equation=\"ijk\"> (x)", "does not fit the shape"},
      {"y = Relu (x) y = Neg (x)", "defined twice"},
      {"y = Relu (z) z = Relu (y)", "cycle"},
      {"y = Relu (unknown)", "unknown"},
  };
  for (const auto& [node, cause] : nodes) {
    EXPECT_THAT(refusal_of_text(fmt::format(
                    "m (float[2,3] x) => (float[] y) <int64[1] i = {{5}}, int64[1] zero = {{0}}> {{ {} }}", node)),
                HasSubstr(cause));
  }
}

TEST(onnx_import, an_element_index_out_of_range_never_reads_another_row) {
  const model_case tried = case_from_text(R"(m () => (float[2,1] y)
      <float[2,2] x = {1,2,3,4}, int64[2,1] xi = {2,-3}> { y = GatherElements <axis=1> (x, xi) })");
  EXPECT_THAT(tried.expected.at("y").to_reals(), ::testing::Each(::testing::IsNan()));
}

TEST(onnx_import, shapes_follow_named_dimensions_and_deciding_inputs) {
  network net(test_engine(), parse_onnx(model_bytes(R"(m (float[n,2] x, int64[2] target) => (float[] y) {
                negated = Neg (x)
                y = Reshape (negated, target) })")));
  for (const auto& [rows, columns] : {std::pair{2, 1}, {2, 4}, {3, 3}}) {
    net.set_input_data("x", memory::of_reals(data_types::f32, shape{rows, 2}, std::vector<double>(rows * 2, 7)));
    net.set_input_data("target", memory::of_integers(data_types::i64, shape{2}, {-1, columns}));
    const memory result = net.execute().at("y").get_memory();
    EXPECT_EQ(result.get_layout().get_shape(), (shape{rows * 2 / columns, columns}));
    EXPECT_THAT(result.to_reals(), ::testing::Each(-7));
  }
}

TEST(onnx_import, the_documented_operators_are_the_real_ones) {
  std::stringstream page;
  page << std::ifstream(here / "../../docs/onnx.md").rdbuf();
  const std::string table = onnx_import::operator_documentation();
  EXPECT_TRUE(page.str().ends_with("\n\n" + table)) << "docs/onnx.md must end with:\n" << table;
}

}  // namespace
}  // namespace topofuse::testing
