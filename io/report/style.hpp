#pragma once

#include <string_view>

namespace gpusim::html {

inline constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark; --page: #f5f5f8; --card: #fff; --ink: #1d1c28; --soft: #666578;
  --rule: #e3e2ea; --good: #1c7c4f; --warn: #b4470b; --pale: #cfc7ee;
  --c0: #5b3fc4; --c1: #d9532c; --c2: #0e8c8c; --c3: #c23a86; --c4: #a07a00; --c5: #2f74d0; }
@media (prefers-color-scheme: dark) {
  :root { --page: #111019; --card: #1b1a26; --ink: #ecebf3; --soft: #a09eb4; --rule: #302f40;
    --good: #5fd39a; --warn: #ffa366; --pale: #473e72;
    --c0: #a794ff; --c1: #ff9066; --c2: #4fd0cb; --c3: #f580bd; --c4: #e3c04f; --c5: #74adff; } }
* { box-sizing: border-box; }
body { max-width: 1180px; margin: 0 auto; padding: 0 clamp(12px, 3vw, 32px);
  background: var(--page); color: var(--ink); font-variant-numeric: tabular-nums;
  font: 15px/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif; }
header { padding: 36px 0 20px; overflow-wrap: anywhere; }
header p { margin: 0; color: var(--soft); }
header .brand { color: var(--c0); font-weight: 700; letter-spacing: .04em; }
h1 { margin: 2px 0 6px; font-size: clamp(24px, 4vw, 34px); line-height: 1.2; }
h2 { margin: 36px 0 12px; font-size: 20px; }
h3 { margin: 0 0 8px; font-size: 15px; }
.scroll + h3 { margin-top: 18px; }
footer { padding: 36px 0; color: var(--soft); font-size: 13px; }
article, .facts div { min-width: 0; padding: 16px; background: var(--card);
  border: 1px solid var(--rule); border-radius: 10px; }
.facts { display: grid; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); gap: 10px;
  margin: 0; }
.facts div { padding: 10px 14px; }
dt { color: var(--soft); font-size: 13px; }
dd { margin: 0; font-size: 20px; font-weight: 600; }
.cards, .stack { display: grid; gap: 14px; grid-template-columns: minmax(0, 1fr); }
@media (min-width: 760px) { .cards { grid-template-columns: repeat(2, minmax(0, 1fr)); } }
@media (min-width: 1100px) {
  .cards:has(> :nth-child(3):last-child, > :nth-child(5) img):not(:has(table .bar)) {
    grid-template-columns: repeat(3, minmax(0, 1fr)); } }
.wide { grid-column: 1 / -1; }
.caption { margin: 8px 0 0; color: var(--soft); font-size: 13px; }
img, svg { display: block; width: 100%; height: auto; }
img { border-radius: 6px; }
img.sky { border-radius: 50%; }
.scale { display: flex; gap: 8px; align-items: center; margin-top: 8px; font-size: 13px; }
.scale span { flex: 1; height: 10px; border-radius: 5px; }
svg text { fill: var(--soft); font-size: 12.5px; }
article { container-type: inline-size; }
@container (max-width: 400px) { svg text { font-size: 15px; } }
svg .grid { stroke: var(--rule); }
svg .line { fill: none; stroke-width: 1.8; stroke-linejoin: round; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 4px; font-size: 13px; }
.legend i { display: inline-block; width: 18px; margin-right: 6px; vertical-align: middle; }
.checks { margin: 0; padding: 0; list-style: none; }
.checks li { display: grid; grid-template-columns: 76px minmax(0, 1fr); padding: 5px 0; }
.checks b { font-size: 13px; line-height: 22px; color: var(--soft); }
.checks .passed, .best { color: var(--good); font-weight: 600; }
.checks .warning { color: var(--warn); }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; }
th, td { padding: 5px 0 5px 10px; text-align: right; white-space: nowrap; }
td { border-top: 1px solid var(--rule); }
th { color: var(--soft); font-weight: 500; }
th:first-child, td:first-child { padding-left: 0; text-align: left; white-space: normal; }
small { color: var(--soft); font-size: inherit; }
td:has(.bar) { width: 30%; }
.bar { position: relative; display: block; min-width: 28px; height: 10px; }
.bar i, .bar b { position: absolute; left: 0; height: 100%; border-radius: 2px; }
.bar i { background: var(--pale); }
.bar b { background: var(--c0); }
pre { margin: 0; font-size: 13px; white-space: pre-wrap; overflow-wrap: anywhere; columns: 300px; }
)";

}  // namespace gpusim::html
