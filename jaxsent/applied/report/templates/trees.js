// Draws the trees that a `details` holds, the first time that it is opened. Users' text only ever
// becomes text nodes. `packed` in page.py says what the data is.
function element(name, className, ...parts) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...parts);
  return made;
}

function draw(holder) {
  const [labels, marks, polarities, edges, shape, figures, tops, turns] = JSON.parse(holder.dataset.tree);
  const characters = [...holder.querySelector(".said").textContent];
  const [quoteStart, quoteEnd] = (holder.dataset.quoted || "0 0").split(" ").map(Number);
  const size = labels.length + 2, spans = [], nodes = [], heights = [];
  for (let i = 0, at = 0; i < edges.length; i += 2) spans.push([(at += edges[i]), (at += edges[i + 1])]);
  const words = spans.length;
  const children = (node) => (node < words ? [] : [0, 1].map((i) => node - shape[2 * (node - words) + i]));
  for (let node = words; node < 2 * words - 1; node++) {
    const [left, right] = children(node);
    spans.push([spans[left][0], spans[right][1]]);
  }
  const figure = (node, i) => figures.charCodeAt(node * size + i) - 40;
  function said(node, most = 120) {
    const [start, end] = spans[node], half = most / 2 - 2, part = (a, b) => characters.slice(a, b).join("");
    return end - start > most ? `${part(start, start + half)} … ${part(end - half, end)}` : part(start, end);
  }
  const badge = (node) => element("b", `s${figure(node, 1)}`, polarities ? polarities[figure(node, 1)] : labels[figure(node, 0)]);
  const quoted = (node) => [badge(node), " ", element("bdi", "", said(node))];
  const chances = (node) => labels.map((label, k) => `${label}: ${2 * figure(node, k + 2)}%`).join(" · ");

  const scale = polarities ? `Labels run from ${labels[0]}, the most negative, to ${labels.at(-1)}. Choose one` : "Choose a label";
  const readout = element("p", "readout", `${scale} for its probabilities.`);
  readout.setAttribute("aria-live", "polite");
  spans.forEach(([start, end], node) => {
    const mark = element("b", `s${figure(node, 1)}`, marks[figure(node, 0)] || (polarities ? ["--", "-", "·", "+", "++"][figure(node, 1)] : labels[figure(node, 0)]));
    mark.title = `${said(node)}\n${chances(node)}`;
    mark.tabIndex = 0;
    for (const event of ["focus", "click"]) {
      mark.addEventListener(event, () => {
        readout.replaceChildren(...quoted(node), element("br", ""), chances(node));
        // The readout sticks to the foot of the screen, so the node must be scrolled clear of it.
        mark.style.scrollMarginBottom = `${readout.offsetHeight + 16}px`;
        mark.scrollIntoView({ block: "nearest" });
      });
    }
    const isQuoted = quoteStart <= start && end <= quoteEnd;
    const text = element(isQuoted ? "mark" : "span", node < words ? "word" : "phrase", said(node, node < words ? 120 : 44));
    text.dir = "auto";
    nodes.push(element("div", "node", mark, text, ...children(node).map((child) => nodes[child])));
    heights.push(1 + Math.max(0, ...children(node).map((child) => heights[child])));
  });

  const trees = element("div", "trees");
  holder.append(trees);
  if (turns.length) {
    const items = turns.map(([part, whole]) => element("li", "", ...quoted(part), " → ", ...quoted(whole)));
    trees.append(element("h3", "", "Phrases that turned the polarity"), element("ul", "", ...items));
  }
  const drawn = tops.map((top) => {
    const tree = element("figure", "", nodes[top]);
    tree.style.setProperty("--height", heights[top]);
    trees.append(...(tops.length > 1 ? [element("h3", "", ...quoted(top))] : []), tree);
    return tree;
  });
  trees.append(readout);
  // A tree that is too wide for the screen gets a line for each phrase.
  for (const tree of drawn.filter((tree) => tree.scrollWidth > tree.clientWidth)) tree.className = "stacked";
  delete holder.dataset.tree;
}

document.addEventListener("toggle", ({ target }) => target.open && target.dataset.tree && draw(target), true);

// A tree has a stop of the Tab key for each phrase, so Escape closes it and goes back to its heading.
document.addEventListener("keydown", ({ key, target }) => {
  const holder = key === "Escape" && target.closest("details:has(> .trees)");
  if (holder) {
    holder.open = false;
    holder.querySelector("summary").focus();
  }
});
