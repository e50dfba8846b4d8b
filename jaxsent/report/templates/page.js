// Draws what a `details` holds the first time that it is opened. Users' text only ever becomes
// text nodes. `packed` in page.py says what the data is.
function element(name, className, ...parts) {
  const made = document.createElement(name);
  made.className = className;
  made.append(...parts);
  return made;
}

function draw(holder) {
  const [text, labels, marks, polarities, edges, shape, figures, tops, turns] = JSON.parse(holder.dataset.tree);
  const characters = [...text], size = labels.length + 2, spans = [], nodes = [];
  for (let i = 0, at = 0; i < edges.length; i += 2) spans.push([(at += edges[i]), (at += edges[i + 1])]);
  const words = spans.length;
  const children = (node) => [0, 1].map((i) => node - shape[2 * (node - words) + i]);
  for (let node = words; node < 2 * words - 1; node++) {
    const [left, right] = children(node);
    spans.push([spans[left][0], spans[right][1]]);
  }
  const figure = (node, i) => figures.charCodeAt(node * size + i) - 40;
  function said(node) {
    const [start, end] = spans[node], part = (a, b) => characters.slice(a, b).join("");
    return end - start > 120 ? `${part(start, start + 58)} … ${part(end - 58, end)}` : part(start, end);
  }
  const quoted = (node) => [element("b", `s${figure(node, 1)}`, polarities[figure(node, 1)]), " ", said(node)];

  spans.forEach((_, node) => {
    const mark = element("b", `s${figure(node, 1)}`, marks[figure(node, 0)] || ["--", "-", "0", "+", "++"][figure(node, 1)]);
    mark.title = `${said(node)}\n${labels.map((label, k) => `${label}: ${2 * figure(node, k + 2)}%`).join(" · ")}`;
    mark.tabIndex = 0;
    const parts = node < words ? [element("span", "word", said(node))] : children(node).map((child) => nodes[child]);
    nodes.push(element("div", "node", mark, ...parts));
  });
  if (turns.length) {
    const items = turns.map(([part, whole]) => element("li", "", ...quoted(part), " → ", ...quoted(whole)));
    holder.append(element("h3", "", "Phrases that turned the polarity"), element("ul", "", ...items));
  }
  for (const top of tops) holder.append(element("h3", "", ...quoted(top)), element("figure", "", nodes[top]));
  delete holder.dataset.tree;
}

document.addEventListener("toggle", ({ target }) => target.open && target.dataset.tree && draw(target), true);
