// Sorts, filters and searches the list of texts, and unfolds a summary for printing.
function arrange(controls) {
  const list = document.querySelector(".inputs ol"), { search, polarity, order, shown } = controls.elements;
  const lines = [...list.children].map((item) => ({
    item,
    text: (item.querySelector(".said") || item).textContent.toLowerCase(),
    polarity: item.dataset.polarity,
    score: Number(item.dataset.score),
    sure: Number(item.dataset.sure),
  }));
  const keys = { row: () => 0, negative: (l) => l.score, positive: (l) => -l.score, unsure: (l) => l.sure };

  function filter() {
    const wanted = search.value.toLowerCase().split(/\s+/);
    let count = 0;
    for (const line of lines) {
      const fits = ["", line.polarity].includes(polarity.value) && wanted.every((word) => line.text.includes(word));
      line.item.hidden = !fits;
      count += fits;
    }
    shown.value = `${count.toLocaleString("en")} of ${lines.length.toLocaleString("en")} shown`;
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
  filter();
}

document.addEventListener("DOMContentLoaded", () => document.querySelectorAll(".inputs form").forEach(arrange));

let unfolded = [];
window.addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details.printed:not([open])")];
  for (const details of unfolded) details.open = true;
});
window.addEventListener("afterprint", () => {
  for (const details of unfolded) details.open = false;
});
