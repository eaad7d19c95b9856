// The conversation beside a trace's graph. Text from a file goes only to textContent.

function add(parent, name, className, text) {
  const made = document.createElement(name);
  made.className = className;
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

function write(parent, { before, lit, after }) {
  const body = add(parent, "div", "dx-said", before);
  if (lit) add(body, "mark", "", lit);
  body.append(after);
}

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".dx-talk") ?? add(parentElement, "div", "dx-talk");
  root.setAttribute("role", "log");
  root.setAttribute("aria-label", "The conversation");
  root.tabIndex = 0;
  // Streamlit also calls this when nothing has changed, and the reader may have scrolled.
  const shown = JSON.stringify(data);
  root.report = setTriggerValue;
  if (root.shown === shown) return;
  root.shown = shown;
  const top = root.scrollTop;
  const focused = [...root.querySelectorAll("button")].indexOf(document.activeElement);
  root.replaceChildren();
  for (const message of data.messages) {
    const card = add(root, "div", `dx-message dx-by-${message.kind}${message.selected ? " dx-chosen" : ""}`);
    const head = add(card, message.step ? "button" : "div", "dx-speaker", message.speaker);
    if (message.step) card.onclick = () => getSelection().isCollapsed && root.report("picked", { step: message.step });
    if (message.failed) add(head, "span", "dx-failed", " ✖ failed");
    if (message.text) write(card, message.text);
    for (const { argument, said, value, status, sign, chosen } of message.arguments) {
      const row = add(card, "button", `dx-argument dx-${status}${chosen ? " dx-chosen" : ""}`);
      add(row, "span", "dx-name", `${argument} `);
      add(row, "b", "", value);
      add(row, "span", "dx-status", ` ${sign}`);
      row.onclick = (event) => {
        event.stopPropagation();
        root.report("picked", { step: message.step, argument, said });
      };
    }
    if (message.remark) {
      add(card, "div", "dx-remark", message.remark[0]);
      card.classList.toggle("dx-cause", message.remark[1]);
    }
    if (message.note) add(card, "div", "dx-name", message.note);
  }
  root.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  root.scrollTop = top;
  const target = root.querySelector("mark, .dx-cause") ?? root.querySelector(".dx-message.dx-chosen");
  if (target) {
    const at = target.getBoundingClientRect(), frame = root.getBoundingClientRect();
    if (at.top < frame.top || at.bottom > frame.bottom) root.scrollTop += at.top - frame.top - frame.height / 4;
  }
}
