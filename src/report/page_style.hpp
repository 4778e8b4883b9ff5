// The report page's style sheet.
#pragma once

namespace sixfold {

constexpr const char* kPageStyle = R"css(
:root { color-scheme: light dark; --page: #f4f5f7; --card: #fff; --ink: #1b2330; --soft: #5a6575; --rule: #e1e5eb;
  --first: #1f66c9; --second: #d9700d; --muted: #a9b2c0; --good: #14753c; --open: #966000; --bad: #b3261e; }
@media (prefers-color-scheme: dark) {
  :root { --page: #11151c; --card: #1a202a; --ink: #e6eaf0; --soft: #9ba6b5; --rule: #2d3644;
    --first: #6aa9ff; --second: #f5a04d; --muted: #5d6879; --good: #56d188; --open: #f0b849; --bad: #ff8a80; }
}
* { box-sizing: border-box; }
body { max-width: 1120px; margin: 0 auto; padding: 20px 16px; background: var(--page); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
header, section { margin-bottom: 16px; padding: 20px 24px; background: var(--card); border: 1px solid var(--rule);
  border-radius: 10px; }
header { --verdict: var(--bad); border-top: 5px solid var(--verdict); }
header.solved { --verdict: var(--good); }
header.partial, header.uncertain { --verdict: var(--open); }
h1 { margin: 0; color: var(--verdict); font-size: 34px; line-height: 1.2; }
h2 { margin: 0 0 4px; font-size: 19px; }
h3 { margin: 16px 0 4px; font-size: 15px; }
p { margin: 6px 0; }
a { color: var(--first); }
.reason { font-size: 17px; }
.note, footer { color: var(--soft); font-size: 14px; }
.warnings { margin: 14px 0 0; padding: 8px 12px 8px 30px; border-left: 4px solid var(--open); background: var(--page); }
.figures { display: flex; flex-wrap: wrap; gap: 8px 36px; margin: 16px 0 0; padding-top: 14px;
  border-top: 1px solid var(--rule); }
.figures dt { color: var(--soft); font-size: 13px; }
.figures dd { margin: 0; font-size: 21px; font-weight: 600; }
nav { display: flex; flex-wrap: wrap; gap: 2px 18px; margin: 0 8px 16px; font-size: 14px; }
.row { display: flex; flex-wrap: wrap; gap: 12px 24px; align-items: flex-start; margin-top: 10px; }
.row > * { flex: 1 1 300px; min-width: 0; }
figure { margin: 0; }
figcaption { color: var(--soft); font-size: 13px; text-align: center; }
summary { margin-top: 10px; color: var(--first); cursor: pointer; }
.table { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 8px; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: top; }
th { color: var(--soft); font-weight: 500; white-space: nowrap; }
td { overflow-wrap: normal; }
th + td { width: 100%; overflow-wrap: anywhere; }
.r { text-align: right; white-space: nowrap; }
.r + :not(.r) { padding-left: 28px; }
svg { display: block; width: 100%; }
.chart { max-width: 560px; }
.chart text { fill: var(--soft); font-size: 12px; }
.grid { stroke: var(--rule); }
.axis { stroke: var(--soft); }
.first { fill: var(--first); color: var(--first); }
.second { fill: var(--second); color: var(--second); }
.muted { fill: var(--muted); }
.line { fill: none; stroke: currentColor; stroke-width: 2; }
.packing { border: 1px solid var(--rule); border-radius: 6px; fill: none; stroke-linejoin: round; stroke-linecap: round; }
.packing text { fill: var(--ink); font-size: 46px; font-style: italic; text-anchor: middle; }
.mates { stroke-width: 3.5; stroke-opacity: .6; }
.cell { stroke: var(--ink); stroke-width: 3; }
.trace { stroke-width: 6; }
.chain0 { stroke: var(--first); } .chain1 { stroke: var(--second); } .chain2 { stroke: #1b9e77; }
.chain3 { stroke: #c8459b; } .chain4 { stroke: #8a63d2; } .chain5 { stroke: #b5a000; }
.density { background: #0d1117; border-radius: 6px; fill: none; print-color-adjust: exact; }
.density text { fill: #fff; stroke: #0d1117; stroke-width: 6; paint-order: stroke; font-size: 24px; text-anchor: middle; }
.sticks { stroke-width: 7; stroke-linecap: round; }
.mesh { stroke-width: 1.5; }
@media (max-width: 600px) { header, section { padding: 14px 12px; } }
@media print { nav { display: none; } .row { break-inside: avoid; } }
)css";

}  // namespace sixfold
