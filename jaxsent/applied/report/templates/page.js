// Sorts, filters and searches the list of texts, and unfolds a summary for printing.
const MOST_MARKED = 2000, TALLEST_PRINTED = 12;

// Letter case, accents and apostrophes do not count.
const folded = (text) => text.normalize("NFD").replace(/[\u0300-\u036f'’‘´`]/g, "").toLowerCase().replaceAll("ς", "σ");

// A phrase in quotes is sought whole, and a match starts where a word does, unless its script has no spaces.
function patterns(query) {
  const sought = [...folded(query).matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)].map((m) => (m[1] ?? m[0]).trim());
  return sought.filter(Boolean).map((text) => {
    const start = /^[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\P{L}]/u.test(text) ? "" : "(?<![\\p{L}\\p{M}])";
    return start + text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/\s+/g, "\\s+");
  });
}

function highlight(line, any) {
  const places = [], parts = [];  // `places` has the place in the text of each folded character.
  let done = 0;
  for (const { 0: letter, index } of any ? line.text.matchAll(/./gsu) : []) {
    places.push(...Array(/[a-z ]/i.test(letter) ? 1 : folded(letter).length).fill(index));
  }
  for (const { 0: found, index } of any ? line.folded.matchAll(any) : []) {
    parts.push(line.text.slice(done, places[index]));
    done = places[index + found.length] ?? line.text.length;
    parts.push(element("mark", "", line.text.slice(places[index], done)));
  }
  line.said.replaceChildren(...parts, line.text.slice(done));
}

function arrange(controls) {
  const list = document.querySelector(".inputs ol"), { search, polarity, order, shown } = controls.elements;
  const lines = [...list.children].map((item) => ({
    item,
    said: item.querySelector(".said"),
    text: (item.querySelector(".said") || item).textContent,
    folded: folded((item.querySelector(".said") || item).textContent),
    row: item.dataset.row,
    polarity: item.dataset.polarity,
    score: Number(item.dataset.score),
    sure: Number(item.dataset.sure),
  }));
  let marked = [];
  const keys = { row: () => 0, negative: (l) => l.score, positive: (l) => -l.score, unsure: (l) => l.sure };

  function filter() {
    const sought = patterns(search.value), wanted = sought.map((pattern) => new RegExp(pattern, "u"));
    for (const line of lines) {
      const isFound = wanted.every((one) => one.source === line.row || one.test(line.folded));
      line.item.hidden = !(isFound && ["", line.polarity].includes(polarity.value));
    }
    const fitting = lines.filter((line) => !line.item.hidden), any = new RegExp(sought.join("|"), "gu");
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
