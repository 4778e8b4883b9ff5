// What campaign.html adds to the style and the script of every table page.
#pragma once

#include <string_view>

namespace sixfold::campaign {

constexpr std::string_view kHead = R"html(<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<style>
:root { --hit: #14753c; --soft: #5a6575; }
@media (prefers-color-scheme: dark) { :root { --hit: #56d188; --soft: #9ba6b5; } }
[hidden] { display: none !important; }
p { max-width: 62rem; margin: .4rem 0; }
h2 { margin: 1.4rem 0 .3rem; }
.note, figure, .site { font-size: 13px; line-height: 1.35; }
.note, small { color: var(--soft); font-size: 13px; }
b { color: var(--hit); }
img { display: block; width: 176px; height: 132px; margin-bottom: 3px; border-radius: 5px; background: #0d1117; }
.sites { display: flex; flex-wrap: wrap; gap: 10px; margin-top: .6rem; }
.site { all: unset; width: 176px; padding: 7px; border: 1px solid #8885; border-radius: 8px; font-size: 13px;
  line-height: 1.35; cursor: pointer; overflow-wrap: anywhere; }
.site:hover, .site:focus-visible, .site[aria-pressed=true] { outline: 2px solid #1f66c9; }
form { display: flex; flex-wrap: wrap; gap: 8px 18px; align-items: center; margin: .8rem 0; font-size: 14px; }
input, select { font: inherit; }
input[type=number] { width: 5em; }
th { z-index: 1; font-size: 13px; }
th, td { padding: .35rem .4rem; }
td { vertical-align: middle; }
td:nth-child(2) { min-width: 6rem; max-width: 13rem; white-space: normal; overflow-wrap: anywhere; font-weight: 600; }
td:last-child { min-width: 560px; }
td[data-verdict=solved] { background: none; }
tr:has(b) td:first-child { box-shadow: inset 4px 0 var(--hit); font-weight: 600; }
figure { display: inline-block; width: 176px; margin: 0 6px 0 0; vertical-align: top; overflow-wrap: anywhere; }
/* Those out of sight are not laid out, which is much of the time of a sort. */
td figure { content-visibility: auto; contain-intrinsic-size: auto 176px auto 170px; }
td img, dialog { cursor: zoom-in; }
dialog { padding: 12px; border: 0; border-radius: 8px; cursor: zoom-out; }
dialog::backdrop { background: #000a; }
dialog figure, dialog img { width: min(576px, 80vw); height: auto; margin: 0; font-size: 15px; }
</style>
)html";

constexpr std::string_view kFilter = R"html(<dialog></dialog>
<script>
{
  const form = document.querySelector("form"), table = document.querySelector("table");
  const dialog = document.querySelector("dialog"), cards = document.querySelectorAll(".site");
  const headings = [...table.tHead.rows[0].cells].map(cell => cell.textContent);
  const crystals = [...table.tBodies[0].rows].map(row => {
    const value = name => row.cells[headings.findIndex(heading => heading.startsWith(name))].textContent;
    return {
      row, verdict: value("verdict"), rFree: parseFloat(value("R-free")), dMin: parseFloat(value("resolution")),
      words: [value("id"), value("space group"), value("top blobs")].join("\n").toLowerCase(),
      sites: [...row.querySelectorAll("figure")].map(one => [one.dataset.site, !!one.querySelector("b")]),
    };
  });
  const filter = () => {
    const {words, site, verdict, r_free, resolution, unusual} = form.elements;
    const within = (value, limit) => !limit.value || value <= limit.valueAsNumber;
    const wanted = ([number, standsOut]) => (!site.value || number === site.value) && (standsOut || !unusual.checked);
    let count = 0;
    for (const crystal of crystals) {
      const shown = crystal.words.includes(words.value.toLowerCase()) && within(crystal.rFree, r_free) &&
        within(crystal.dMin, resolution) && (!verdict.value || crystal.verdict === verdict.value) &&
        (!(site.value || unusual.checked) || crystal.sites.some(wanted));
      crystal.row.hidden = !shown;
      count += shown;
    }
    form.elements.count.value = `${count} of ${crystals.length} crystals`;
    for (const card of cards) card.setAttribute("aria-pressed", card.value === site.value);
  };
  form.oninput = form.onchange = filter;
  form.onsubmit = event => event.preventDefault();
  for (const card of cards) card.onclick = () => {
    form.elements.site.value = form.elements.site.value === card.value ? "" : card.value;
    filter();
  };
  table.onclick = ({target}) => {
    if (target.tagName !== "IMG") return;
    dialog.replaceChildren(target.closest("figure").cloneNode(true));
    dialog.showModal();
  };
  dialog.onclick = () => dialog.close();
  filter();
}
</script>
)html";

}  // namespace sixfold::campaign
