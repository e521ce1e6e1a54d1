#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "cli/explanation.hpp"
#include "topofuse/error.hpp"

namespace topofuse::cli {
namespace {

constexpr std::string_view style = R"(
body { font: 14px system-ui, sans-serif; color: #222; margin: 1.5em }
h1, h2 { margin: .4em 0 }
.graphs { display: grid; grid-template-columns: 1fr 1fr; gap: 1em }
.graphs > div { min-width: 0 }
.pane { overflow: auto; border: 1px solid #ccc; max-height: 40vh; text-align: center }
.graphs .pane { height: 40vh; margin-bottom: 1em }
table { border-collapse: collapse; width: 100%; text-align: left }
th { position: sticky; top: 0; background: #eee }
td, th { padding: 3px 8px; border-bottom: 1px solid #eee; vertical-align: top }
td:nth-child(-n+4), th:nth-child(-n+4) { text-align: right; white-space: nowrap }
td:nth-child(n+7) { overflow-wrap: anywhere }
tbody tr, .node { cursor: pointer }
tr.chosen { background: #dbe9ff }
.chosen path { stroke: #06c; stroke-width: 4 })";

// A row or a node has the class "launchN" for each launch that it is part of.
constexpr std::string_view script = R"(
const centre = (pane, target) => {
  const a = target.getBoundingClientRect(), b = pane.getBoundingClientRect();
  pane.scrollBy((a.left + a.right - b.left - b.right) / 2, (a.top + a.bottom - b.top - b.bottom) / 2);
};
document.addEventListener('click', event => {
  const clicked = event.target.closest('[class*=launch]');
  if (!clicked) return;
  const same = [...clicked.classList].filter(name => name.startsWith('launch')).map(name => '.' + name).join();
  document.querySelectorAll('.chosen').forEach(each => each.classList.remove('chosen'));
  document.querySelectorAll(same).forEach(each => each.classList.add('chosen'));
  for (const pane of document.querySelectorAll('.pane')) {
    if (!pane.contains(clicked) && pane.querySelector(same)) centre(pane, pane.querySelector(same));
  }
});
document.querySelectorAll('.graphs .pane').forEach(pane => centre(pane, pane.querySelector('.node')));)";

/// As text in HTML, and in one of Graphviz's quoted strings, which has the same entities.
std::string escaped(std::string_view text, bool for_graphviz = false) {
  std::string safe;
  for (const char letter : text) {
    if (letter == '\\' && for_graphviz) safe += '\\';
    if (std::string_view("<>&\"'").contains(letter)) {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return safe;
}

/// From white to red. The root keeps small times apart from none.
std::string heat(double seconds, double slowest) {
  const double level = slowest > 0 ? std::sqrt(std::min(seconds / slowest, 1.0)) : 0;
  return fmt::format("#ff{:02x}{:02x}", std::lround(255 - 150 * level * level), std::lround(255 - 190 * level));
}

std::string to_svg(const std::string& source) {
  const int descriptor = memfd_create("graph", 0);
  const bool is_written = write(descriptor, source.data(), source.size()) == std::ssize(source);
  // NOLINTNEXTLINE(bugprone-command-processor): no text of the user's is in the command.
  std::FILE* dot = is_written ? popen(fmt::format("dot -q -Tsvg /dev/fd/{}", descriptor).c_str(), "r") : nullptr;
  std::string svg;
  for (int letter = 0; dot != nullptr && (letter = std::getc(dot)) != EOF;) svg += static_cast<char>(letter);
  close(descriptor);
  if (dot == nullptr || pclose(dot) != 0) throw error("--html needs Graphviz's dot (Debian: apt install graphviz)");
  return svg.substr(svg.find("<svg"));
}

/// A declared primitive has the time of each launch that it is part of.
std::string picture(const graph_view& graph, const std::vector<launch_info>& launches, bool is_declared) {
  std::map<primitive_id, std::pair<double, std::string>> work;  // seconds and classes
  double slowest = 0;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    for (const primitive_id& id : is_declared ? launches[i].primitives : primitive_ids{launches[i].node}) {
      slowest = std::max(slowest, work[id].first += launches[i].seconds);
      work[id].second += fmt::format(" launch{}", i);
    }
  }
  std::string source = R"(digraph "" { ranksep=0.25 nslimit=5 mclimit=0.2 edge [arrowsize=0.6 color="#666666"]
    node [shape=box style="filled,rounded" fontname="sans-serif" fontsize=10 margin="0.15,0.05"])";
  std::map<primitive_id, std::size_t> numbers;
  for (const graph_view::entry& entry : graph.entries()) {
    if (entry.kind == "data") continue;
    const auto& [seconds, classes] = work[is_declared ? entry.primitives.at(0) : entry.id];
    const std::size_t number = numbers.emplace(entry.id, numbers.size()).first->second;
    source += fmt::format("\nn{} [class=\"{}\" fillcolor=\"{}\" label=\"{}\\n{} {}{}\"]", number, classes,
                          heat(seconds, slowest), escaped(fmt::format("{:.60}", entry.id), true),
                          escaped(entry.kind, true), to_string(entry.value_layout.get_shape()),
                          is_declared || classes.empty() ? "" : fmt::format("\\n{:.3f} ms", seconds * 1e3));
    for (const primitive_id& from : entry.predecessors) source += fmt::format(" n{} -> n{}", numbers.at(from), number);
  }
  return fmt::format("<div><h2>{}: {} nodes</h2><div class=pane>{}</div></div>",
                     is_declared ? "As declared" : "As it runs", numbers.size(), to_svg(source + "}"));
}

std::string table_rows(const explanation& found) {
  double slowest = 0;
  for (const launch_info& launch : found.profile.launches) slowest = std::max(slowest, launch.seconds);
  std::string rows;
  int number = 0;
  for (const launch_info& launch : found.profile.launches) {
    rows += fmt::format(
        "<tr class=launch{0}><td>{0}<td style=\"background: {1}\">{2:.3f}<td>{3:.1f}%<td>{4:.0f}% "
        "{5}<td>{6}<td>{7}<td>{8}<td>{9}\n",
        number++, heat(launch.seconds, slowest), launch.seconds * 1e3, 100 * launch.seconds / found.profile.seconds,
        100 * found.limits.share_of(launch), found.limits.is_compute_bound(launch) ? "compute" : "memory",
        escaped(launch.algorithm + ": " + launch.kernel), escaped(launch.result),
        escaped(fmt::to_string(fmt::join(launch.primitives, ", "))), escaped(launch.note));
  }
  return rows;
}

}  // namespace

std::string to_page(const explanation& found, const graph_view& before, const graph_view& after) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang=en><meta charset=utf-8><title>{0}</title><style>{1}</style>
<h1>{0}</h1><p>{2} Redder is slower. Click a node or a row to find it in the other views.</p>
<div class=graphs>{3}{4}</div>
<div class=pane><table><thead><tr><th>#<th>ms<th>Time<th>Of the limit<th>Kernel<th>Result<th>Primitives<th>Refused<tbody>
{5}</table></div>
<script>{6}</script>
)",
                     escaped(found.title), style, escaped(found.summary), picture(before, found.profile.launches, true),
                     picture(after, found.profile.launches, false), table_rows(found), script);
}

}  // namespace topofuse::cli
