// Sorts, filters and searches the list of texts, and unfolds a summary for printing.
const MOST_MARKED = 2000, TALLEST_PRINTED = 12;

// Letter case and the sort of apostrophe do not count. A phrase in quotes is sought whole, and a match
// starts where a word does, unless its script has no spaces.
function patterns(query) {
  const sought = [...query.matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)].map((m) => (m[1] ?? m[0]).trim());
  return sought.filter(Boolean).map((text) => {
    const start = /^[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\P{L}]/u.test(text) ? "" : "(?<![\\p{L}\\p{M}])";
    const literal = text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    return start + literal.replace(/['’‘´`]/g, "['’‘´`]?").replace(/\s+/g, "\\s+");
  });
}

function highlight(line, any) {
  const parts = any ? line.text.split(any) : [line.text];
  line.said.replaceChildren(...parts.map((part, i) => (i % 2 ? element("mark", "", part) : part)));
}

function arrange(controls) {
  const list = document.querySelector(".inputs ol"), { search, polarity, order, shown } = controls.elements;
  const lines = [...list.children].map((item) => ({
    item,
    said: item.querySelector(".said"),
    text: (item.querySelector(".said") || item).textContent,
    polarity: item.dataset.polarity,
    score: Number(item.dataset.score),
    sure: Number(item.dataset.sure),
  }));
  let marked = [];
  const keys = { row: () => 0, negative: (l) => l.score, positive: (l) => -l.score, unsure: (l) => l.sure };

  function filter() {
    const sought = patterns(search.value), wanted = sought.map((pattern) => new RegExp(pattern, "iu"));
    for (const line of lines) {
      line.item.hidden = !(["", line.polarity].includes(polarity.value) && wanted.every((one) => one.test(line.text)));
    }
    const fitting = lines.filter((line) => !line.item.hidden), any = new RegExp(`(${sought.join("|")})`, "iu");
    for (const line of marked) highlight(line, null);
    marked = sought.length ? fitting.filter((line) => line.said).slice(0, MOST_MARKED) : [];
    for (const line of marked) highlight(line, any);
    const counts = [fitting, lines].map((own) => own.length.toLocaleString("en"));
    shown.value = `${counts.join(" of ")} shown`;
    shown.dataset.filter = [polarity.value, search.value.trim()].filter(Boolean).map((own) => ` · ${own}`).join("");
  }
  function sort() {
    // A line that was not scored has no key, and goes last.
    const key = (line) => (Number.isNaN(keys[order.value](line)) ? Number.MAX_VALUE : keys[order.value](line));
    const sorted = [...lines].sort((a, b) => key(a) - key(b));
    list.replaceChildren();
    for (const line of sorted) list.append(line.item);
  }
  search.addEventListener("input", filter);
  polarity.addEventListener("change", filter);
  order.addEventListener("change", sort);
  controls.addEventListener("submit", (event) => event.preventDefault());
  controls.hidden = false;
  // After Back, the browser restores the controls' values only once the page has been shown.
  window.addEventListener("pageshow", () => setTimeout(() => {
    filter();
    if (order.value !== "row") sort();
  }));
  filter();
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".inputs form").forEach(arrange));

let unfolded = [];
window.addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details.printed:not([open])")];
  for (const details of unfolded) details.open = true;
  for (const tree of document.querySelectorAll("figure")) {
    if (tree.style.getPropertyValue("--height") > TALLEST_PRINTED) tree.className = "stacked";
  }
});
window.addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
});
