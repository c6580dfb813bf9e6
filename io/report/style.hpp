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
article { display: flex; flex-direction: column; }
.facts { display: flex; flex-wrap: wrap; gap: 10px; margin: 0; }
.facts div { flex: 1 1 140px; padding: 10px 14px; }
dt { color: var(--soft); font-size: 13px; }
dd { margin: 0; font-size: 20px; font-weight: 600; }
article .facts div { padding: 0; border: 0; }
.cards, .stack { display: flex; flex-wrap: wrap; gap: 14px; }
.cards > *, .stack > * { flex: 1 1 100%; min-width: 0; }
@media (min-width: 760px) { .cards > article { flex-basis: 40%; } }
.caption { margin: 8px 0 0; color: var(--soft); font-size: 13px; }
.pictures { display: grid; gap: 10px; grid-template-columns: minmax(0, 1fr); }
.pictures:has(> :only-child) { width: min(100%, 760px); margin: 0 auto; }
@media (min-width: 600px) { .pictures { grid-template-columns: repeat(var(--columns), 1fr); } }
figure { position: relative; margin: 0; color: #fff; font-size: 13px;
  text-shadow: 0 0 3px #000, 0 0 3px #000; }
figcaption { position: absolute; top: 6px; left: 10px; font-size: 15px; font-weight: 600; }
figcaption small { display: block; color: inherit; font-size: 12px; font-weight: 400; }
.length { position: absolute; bottom: 12px; left: 12px; border-bottom: 3px solid #fff;
  white-space: nowrap; }
img { display: block; width: 100%; height: auto; border-radius: 6px; }
.strips img { aspect-ratio: 2.5; object-fit: cover; }
img.sky { max-width: 760px; margin: auto; border-radius: 50%; }
.plot { position: relative; height: 260px; margin: 4px 12px 46px 88px;
  outline: 1px solid var(--soft); }
.plot.square { height: auto; aspect-ratio: 1; }
article:has(table) + article .plot, article:has(+ article table) .plot { flex-grow: 1; }
.colours { position: relative; width: min(100% - 32px, 728px); height: 14px; margin: 12px auto 46px; }
.plot svg, .axis, .axis > *, .axis span::before { position: absolute; }
.plot svg, .axis { width: 100%; height: 100%; overflow: visible; }
.axis { color: var(--soft); font-size: 12.5px; line-height: 16px; white-space: nowrap; }
.axis sup { font-size: 75%; line-height: 0; }
.axis span::before { content: ""; background: var(--soft); }
.x span { left: var(--at); top: 100%; padding-top: 8px; transform: translateX(-50%); }
.x span::before { left: 50%; top: 0; width: 1px; height: 7px; }
.x span:empty::before { height: 4px; }
.y span { bottom: var(--at); right: 100%; padding-right: 10px; transform: translateY(50%); }
.y span::before { top: 50%; right: 0; height: 1px; width: 7px; }
.y span:empty::before { width: 4px; }
.label { margin: 0; color: var(--ink); font-size: 13px; }
.x .label { left: 50%; top: calc(100% + 28px); transform: translateX(-50%); }
.y .label { left: -83px; top: 50%; transform: translate(-50%, -50%) rotate(-90deg); }
svg * { fill: none; vector-effect: non-scaling-stroke; }
svg .grid { stroke: var(--rule); }
svg .line { stroke-width: 2; stroke-linejoin: round; }
svg .dots { stroke-width: 5.5; stroke-linecap: round; }
svg .dashed { stroke-dasharray: 5 4; stroke-width: 1.2; }
svg .untrusted { stroke-dasharray: 1.5 3; stroke-width: 1.5; opacity: .55; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; margin-top: 4px; font-size: 13px; }
.legend i { display: inline-block; width: 18px; margin-right: 6px; vertical-align: middle; }
.checks { margin: 0; padding: 0; list-style: none; }
.checks li { display: grid; grid-template-columns: 76px minmax(0, 1fr); padding: 5px 0; }
.choices { margin: 0; padding: 0; list-style: none; }
.choices li { display: flex; flex-wrap: wrap; gap: 0 14px; padding: 4px 0; overflow-wrap: anywhere; }
.choices b { flex: 0 1 320px; font-weight: 600; }
.choices span { flex: 1 1 320px; }
.choices li + li { border-top: 1px solid var(--rule); }
.checks span { overflow-wrap: anywhere; }
.checks b { font-size: 13px; line-height: 22px; color: var(--soft); }
.checks .passed, .best { color: var(--good); font-weight: 600; }
.checks .warning { color: var(--warn); }
.scroll { display: grid; flex: auto; overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 13.5px; }
th, td { padding: 5px 0 5px 10px; text-align: right; }
td { white-space: nowrap; border-top: 1px solid var(--rule); }
th { height: 0; color: var(--soft); font-weight: 500; vertical-align: bottom; }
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
