// A table whose rows can be picked. Only a click, Enter or Space picks one: focus and the arrow keys change nothing.
// Text from a file goes only to textContent and title.

function add(parent, name, text) {
  const made = document.createElement(name);
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

function compare(one, other) {
  if (one === null || other === null) return (one === null) - (other === null);
  if (typeof one === "number" && typeof other === "number") return one - other;
  return String(one).localeCompare(String(other), undefined, { numeric: true });
}

function drawHead(table, root) {
  const head = add(add(table, "thead"), "tr");
  root.data.headings.forEach((heading, column) => {
    const cell = add(head, "th");
    cell.scope = "col";
    cell.classList.toggle("dx-number", root.data.rows.some((row) => typeof row[column] === "number"));
    if (root.order?.column === column) cell.ariaSort = root.order.sign > 0 ? "ascending" : "descending";
    const button = add(cell, "button", heading || "–");
    button.tabIndex = column ? -1 : 0;
    button.onclick = () => {
      root.order = { column, sign: root.order?.column === column ? -root.order.sign : 1 };
      draw(root);
      root.querySelectorAll("th button")[column].focus();
    };
  });
}

function draw(root) {
  const { data, order } = root;
  root.replaceChildren();
  const table = add(root, "table");
  drawHead(table, root);
  const body = add(table, "tbody");
  const places = [...data.rows.keys()];
  if (order) places.sort((a, b) => order.sign * compare(data.rows[a][order.column], data.rows[b][order.column]));
  for (const place of places) {
    const row = add(body, "tr");
    row.dataset.place = place;
    row.onclick = () => getSelection().isCollapsed && root.report("picked", { place, of: data.digest });
    data.rows[place].forEach((value, column) => {
      const cell = add(row, "td");
      cell.classList.toggle("dx-number", typeof value === "number");
      const text = add(cell, column ? "div" : "button", value ?? (column ? "" : "–"));
      text.title = value ?? "";
    });
  }
  mark(root);
}

function mark(root) {
  const rows = [...root.querySelectorAll("tbody tr")];
  const current = rows.find((row) => Number(row.dataset.place) === root.data.current);
  for (const row of rows) {
    row.ariaCurrent = row === current ? "true" : null;
    row.querySelector("button").tabIndex = row === (current ?? rows[0]) ? 0 : -1;
  }
  const head = root.querySelector("thead").offsetHeight;
  const isOutOfSight = (row) =>
    row.offsetTop - head < root.scrollTop || row.offsetTop + row.offsetHeight > root.scrollTop + root.clientHeight;
  if (current && isOutOfSight(current)) root.scrollTop = current.offsetTop - head;
}

function moveFocus(event) {
  const cell = event.target.closest("th, td");
  const beside = { ArrowLeft: cell?.previousElementSibling, ArrowRight: cell?.nextElementSibling };
  const row = cell?.parentElement;
  const below = { ArrowUp: row?.previousElementSibling, ArrowDown: row?.nextElementSibling };
  const button = (cell?.tagName === "TH" ? beside : below)[event.key]?.querySelector("button");
  if (!button) return;
  event.preventDefault();
  button.focus();
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".dx-rows") ?? add(parentElement, "div");
  const before = root.data;
  Object.assign(root, { className: "dx-rows", data, report: setTriggerValue, onkeydown: moveFocus });
  root.style.maxHeight = `${data.height}px`;
  if (before?.digest !== data.digest) {
    const focused = root.querySelector("tbody tr:focus-within")?.dataset.place;
    if (String(before?.headings) !== String(data.headings)) root.order = null;
    draw(root);
    root.querySelector(`tr[data-place="${focused}"] button`)?.focus({ preventScroll: true });
  } else if (before.current !== data.current) mark(root);
}
