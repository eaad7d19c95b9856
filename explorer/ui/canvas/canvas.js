// The graph canvas. vis-network, loaded just above this code, draws the edges and handles the pointer.
// Node cards are painted here. A click walks the ancestry in the browser and paints it on a second
// canvas, so it neither redraws the graph nor waits for the server.
// The component is not sandboxed: text from a file goes only to fillText and textContent.

const ROLES = {
  why: { sign: "↑", word: "why", colour: "#3d7fd6", line: "solid", meaning: "what it rested on" },
  where: { sign: "●", word: "where", colour: "#1a8a61", line: "double", meaning: "answers it read" },
  impact: { sign: "↓", word: "impact", colour: "#c77400", line: "dashed", meaning: "what rests on it" },
};
// A trace records order, not causes.
const TRACE_ROLES = {
  why: { ...ROLES.why, word: "path", meaning: "from the root to it" },
  impact: { ...ROLES.impact, word: "after", meaning: "what followed it" },
};
// With the model's context, it also shows where values went.
const FLOW_ROLES = {
  where: { ...ROLES.where, word: "source", meaning: "its result held a value" },
  impact: { ...ROLES.impact, word: "used by", meaning: "has a value from it" },
};
const READABLE_SCALE = 0.62;
const TEXT_FROM_SCALE = 0.28;

function element(name, className, parent, text) {
  const made = document.createElement(name);
  made.className = className;
  if (text !== undefined) made.textContent = text;
  parent.append(made);
  return made;
}

class GraphCanvas {
  constructor(parent, data) {
    this.data = data;
    this.view = { legend: [], marks: [], captions: {}, hiddenNodes: [], hiddenEdges: [] };
    this.hidden = { nodes: new Set(), edges: new Set() };
    this.fitted = new Map();
    this.selected = null;
    this.awaited = [];
    this.causes = data.nodes.map(() => []);
    this.effects = data.nodes.map(() => []);
    for (const edge of data.edges.filter((each) => each.explains)) {
      this.causes[edge.to].push([edge.from, edge.id]);
      this.effects[edge.from].push([edge.to, edge.id]);
    }
    this.buildElements(parent);
    this.readTheme();
    this.buildNetwork();
    this.onView = (event) => event.detail === data.canvas && this.applyView();
    window.addEventListener("explorer-view", this.onView);
    this.observer = new ResizeObserver(() => this.resize());
    this.observer.observe(this.stage);
    this.light();
    this.applyView();
    this.resize();
  }

  buildElements(parent) {
    this.root = element("div", "dx-canvas", parent);
    this.root.graph = this;
    this.stage = element("div", "dx-stage", this.root);
    this.stage.style.height = `${this.data.pixels}px`;
    this.base = element("div", "dx-base", this.stage);
    this.overlay = element("canvas", "dx-lit", this.stage);
    this.overlay.setAttribute("role", "img");
    this.overlay.setAttribute("aria-label", `A graph of ${this.data.nodes.length} nodes. The table lists them too.`);
    this.empty = element("div", "dx-empty", this.stage);
    const tools = element("div", "dx-tools", this.stage);
    const zoom = (factor) => () => this.network.moveTo({ scale: this.network.getScale() * factor });
    for (const [text, name, action] of [
      ["+", "Zoom in", zoom(1.4)],
      ["−", "Zoom out", zoom(1 / 1.4)],
      ["Fit", "Fit the whole graph", () => this.network.moveTo(this.whole())],
    ]) {
      const button = element("button", "", tools, text);
      button.setAttribute("aria-label", name);
      button.onclick = action;
    }
    this.legend = element("div", "dx-legend", this.root);
    this.legend.setAttribute("aria-live", "polite");
  }

  buildNetwork() {
    const { nodes, edges, width, height } = this.data;
    this.sets = { nodes: new vis.DataSet(nodes), edges: new vis.DataSet(edges) };
    this.network = new vis.Network(this.base, this.sets, {
      physics: false,
      autoResize: false,
      layout: { improvedLayout: false, randomSeed: 1 },
      interaction: { dragNodes: false, selectable: false, tooltipDelay: 400, zoomSpeed: 0.6 },
      // An empty box of the card's size, so that arrows end at its border.
      nodes: { font: { size: 1 }, margin: { left: width / 2, right: width / 2, top: height / 2, bottom: height / 2 }, chosen: false },
      edges: { smooth: false, width: 1.4, chosen: false, arrows: { to: { scaleFactor: 0.7 } }, ...this.edgeTheme() },
    });
    this.network.on("afterDrawing", (context) => {
      this.paintRails(context, this.data.rails, false);
      for (const node of this.inSight()) this.paintCard(context, node, []);
      this.paintOverlay();
    });
    this.network.on("click", ({ pointer }) => this.click(pointer.canvas));
  }

  readTheme() {
    const style = getComputedStyle(this.root);
    const read = (name) => style.getPropertyValue(`--st-${name}`).trim();
    const theme = { text: read("text-color"), page: read("background-color"), card: read("secondary-background-color"), font: read("font") };
    const changed = this.theme && JSON.stringify(theme) !== JSON.stringify(this.theme);
    this.theme = theme;
    if (changed) this.network.setOptions({ edges: this.edgeTheme() });
  }

  edgeTheme() {
    const { text, page, font } = this.theme;
    return {
      color: { color: "#8a919c", inherit: false },
      font: { size: 11, color: text, face: font, strokeWidth: 0, background: page },
    };
  }

  destroy() {
    window.removeEventListener("explorer-view", this.onView);
    this.observer.disconnect();
    this.network.destroy();
    this.root.remove();
  }

  // The camera

  whole() {
    const lanes = this.data.rails.map(({ corners }) => corners[2][0] - this.data.width / 2);
    const xs = [...this.data.nodes.map((node) => node.x), ...lanes], ys = this.data.nodes.map((node) => node.y);
    const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
    const scale = Math.min(
      this.stage.clientWidth / (right - left + this.data.width + 60),
      this.stage.clientHeight / (bottom - top + this.data.height + 60),
      1.15,
    );
    return { position: { x: (left + right) / 2, y: (top + bottom) / 2 }, scale };
  }

  resize() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (!width || width === this.width) return;
    const camera = this.width ? { position: this.network.getViewPosition(), scale: this.network.getScale() } : this.whole();
    this.width = width;
    this.network.setSize(`${width}px`, `${height}px`);
    this.overlay.width = width * devicePixelRatio;
    this.overlay.height = height * devicePixelRatio;
    this.network.moveTo(camera);
    this.network.redraw();
    this.openOnSelection();
  }

  // A link to a node of a large graph opens close enough to read it.
  openOnSelection() {
    if (this.opened || !this.width || !this.view.canvas) return;
    this.opened = true;
    const across = (x) => x + (this.data.rails.length ? 60 : 0);
    if (this.selected !== null && this.network.getScale() < (this.view.traced ? 0.8 : READABLE_SCALE)) {
      const { x, y } = this.data.nodes[this.selected];
      this.network.moveTo({ position: { x: across(x), y }, scale: 0.8 });
    } else if (this.view.traced && this.network.getScale() < 0.8) {
      // A long trace opens at its root.
      const { x, y } = this.data.nodes[0], scale = 0.8;
      this.network.moveTo({ position: { x: across(x), y: y + (this.stage.clientHeight / 2 - 40) / scale }, scale });
    }
    this.root.dataset.ready = "true";
  }

  inSight() {
    const from = this.network.DOMtoCanvas({ x: 0, y: 0 });
    const to = this.network.DOMtoCanvas({ x: this.stage.clientWidth, y: this.stage.clientHeight });
    const { nodes, width, height } = this.data;
    return nodes.filter(
      ({ id, x, y }) => !this.hidden.nodes.has(id) && x > from.x - width && x < to.x + width && y > from.y - height && y < to.y + height,
    );
  }

  // Selection

  click({ x, y }) {
    const { width, height, id } = this.data;
    const hit = this.inSight().find((node) => Math.abs(node.x - x) <= width / 2 && Math.abs(node.y - y) <= height / 2);
    const node = hit ? hit.id : null;
    if (node === this.selected) return;
    this.selected = node;
    this.awaited.push(node);
    this.light();
    this.report("clicked", { drawing: id, node });
  }

  applyView() {
    const view = window.explorerViews?.get(this.data.canvas);
    if (!view || view.drawing !== this.data.id || view === this.view) return;
    const paint = (each) => JSON.stringify([each.legend, each.marks, each.captions, each.hiddenNodes, each.hiddenEdges]);
    const repaint = paint(view) !== paint(this.view);
    this.view = view;
    this.hide("nodes", view.hiddenNodes);
    this.hide("edges", view.hiddenEdges);
    this.empty.textContent = this.hidden.nodes.size === this.data.nodes.length ? "Nothing in this graph existed yet." : "";
    // The server's echo of an earlier click must not undo a later one.
    const echo = this.awaited.lastIndexOf(view.selected);
    this.awaited = echo < 0 ? [] : this.awaited.slice(echo + 1);
    if (echo < 0 && view.selected !== this.selected) {
      this.selected = view.selected;
      this.reveal();
    }
    if (repaint) this.network.redraw();
    this.light();
    this.openOnSelection();
  }

  // A node picked in the table is brought into sight if it is outside. The zoom stays.
  reveal() {
    if (!this.opened || this.selected === null) return;
    const { x, y } = this.data.nodes[this.selected];
    const at = this.network.canvasToDOM({ x, y });
    if (at.x < 0 || at.y < 0 || at.x > this.stage.clientWidth || at.y > this.stage.clientHeight) {
      this.network.moveTo({ position: { x, y } });
    }
  }

  hide(kind, ids) {
    const now = new Set(ids), was = this.hidden[kind];
    const changed = [...ids.filter((id) => !was.has(id)), ...[...was].filter((id) => !now.has(id))];
    this.hidden[kind] = now;
    if (changed.length) this.sets[kind].update(changed.map((id) => ({ id, hidden: now.has(id) })));
  }

  walk(neighbours, edges) {
    const reached = new Set([this.selected]);
    for (const node of reached) {
      for (const [next, edge] of neighbours[node]) {
        reached.add(next);
        edges.add(edge);
      }
    }
    reached.delete(this.selected);
    return reached;
  }

  light() {
    const lit = (this.lit = { why: new Set(), where: new Set(), impact: new Set(), edges: new Set(), outside: new Set() });
    const lighting = Boolean(this.view.ancestry) && this.selected !== null;
    if (lighting && this.view.lit && this.view.selected === this.selected) {
      for (const role of Object.keys(ROLES)) lit[role] = new Set(this.view.lit[role]);
      const isLit = (id) => !this.view.flow && (lit.why.has(id) || lit.impact.has(id));
      for (const { id, from, to } of this.data.edges) {
        const adjacent = from === this.selected || to === this.selected;
        if (adjacent || (isLit(from) && isLit(to))) lit.edges.add(id);
        if (adjacent) lit.outside.add(from).add(to);
      }
    } else if (lighting && !this.view.flow) {
      lit.why = this.walk(this.causes, lit.edges);
      lit.impact = this.walk(this.effects, lit.edges);
      lit.where = new Set(this.data.nodes[this.selected].card.reads ?? []);
      for (const id of [...lit.why, ...lit.impact].filter((each) => this.data.nodes[each].card.outside)) {
        lit.why.delete(id);
        lit.impact.delete(id);
        lit.outside.add(id);
      }
    }
    this.base.classList.toggle("dx-dimmed", lighting && this.view.dim);
    this.paintOverlay();
    this.writeLegend(lighting);
  }

  get roles() {
    return this.view.flow ? FLOW_ROLES : this.view.traced ? TRACE_ROLES : ROLES;
  }

  writeLegend(lighting) {
    this.legend.replaceChildren();
    const entry = ({ sign, word, colour, line, strong }, text) => {
      const item = element("span", "", this.legend);
      const key = element("b", "", item, `${sign} ${word}`);
      key.style.border = `${line === "double" ? 4 : 2}px ${line ?? "solid"} ${colour}`;
      if (strong) Object.assign(key.style, { background: colour, color: "#fff" });
      item.append(text);
    };
    if (this.view.ancestry) {
      for (const [name, role] of Object.entries(this.roles)) {
        const unknown = lighting && name === "where" && !this.view.flow && !this.lit.where.size && this.data.nodes[this.selected].card.reads === null;
        entry(role, lighting ? `${role.meaning} (${unknown ? "not recorded" : this.lit[name].size})` : role.meaning);
      }
    }
    for (const mark of this.view.legend) entry(mark, mark.meaning);
    if (this.data.nodes.some((node) => node.card.inferred)) element("i", "", this.legend, "Rounded and in italics: inferred");
    if (!this.legend.children.length) element("span", "", this.legend, "Click a node to select it. Scroll to zoom, drag to move.");
  }

  // Painting

  paintOverlay() {
    const context = this.overlay.getContext("2d");
    context.resetTransform();
    context.clearRect(0, 0, this.overlay.width, this.overlay.height);
    if (this.selected === null || !this.lit) return;
    const origin = this.network.canvasToDOM({ x: 0, y: 0 }), scale = this.network.getScale() * devicePixelRatio;
    context.setTransform(scale, 0, 0, scale, origin.x * devicePixelRatio, origin.y * devicePixelRatio);
    const detailed = this.network.getScale() >= TEXT_FROM_SCALE;
    context.beginPath();
    for (const id of this.lit.edges) {
      const edge = this.network.body.edges[id];
      if (detailed) {
        edge.draw(context);
        edge.drawArrows(context);
      } else {
        context.moveTo(edge.from.x, edge.from.y);
        context.lineTo(edge.to.x, edge.to.y);
      }
    }
    if (!detailed) {
      Object.assign(context, { strokeStyle: "#8a919c", lineWidth: 0.6 / scale });
      context.stroke();
    }
    const { where, impact } = this.lit;
    const isLit = ({ from, to }) => (to === this.selected && where.has(from)) || (from === this.selected && impact.has(to));
    if (this.view.flow) this.paintRails(context, this.data.rails.filter(isLit), true);
    for (const node of this.inSight()) {
      const roles = Object.keys(ROLES).filter((role) => this.lit[role].has(node.id));
      if (roles.length || node.id === this.selected || this.lit.outside.has(node.id)) {
        this.paintCard(context, node, roles.map((role) => this.roles[role] ?? ROLES[role]), node.id === this.selected);
      }
    }
  }

  paintRails(context, rails, lit) {
    const colour = ROLES.where.colour, { page, text, font } = this.theme;
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: lit ? 4 : 1.8, lineJoin: "round" });
    for (const { corners } of rails) {
      const [x, y] = corners.at(-1);
      context.beginPath();
      corners.forEach((corner) => context.lineTo(...corner));
      context.stroke();
      context.beginPath();
      [[x - 5, y - 8], [x + 5, y - 8], [x, y]].forEach((corner) => context.lineTo(...corner));
      context.fill();
    }
    if (this.network.getScale() < TEXT_FROM_SCALE) return;
    Object.assign(context, { font: `${lit ? 600 : 400} 12.5px ${font}`, textAlign: "left", textBaseline: "middle" });
    for (const { label, at: [x, y] } of rails.filter((rail) => rail.label)) {
      context.fillStyle = page;
      context.fillRect(x, y - 6.5, context.measureText(label).width + 6, 13);
      context.fillStyle = text;
      context.fillText(label, x + 3, y);
    }
  }

  paintCard(context, { id, x, y, card }, roles, selected = false) {
    const { width, height } = this.data, { text, font } = this.theme;
    const mark = this.view.legend[this.view.marks[id]];
    const scale = this.network.getScale();
    const [left, top] = [x - width / 2, y - height / 2];
    if (scale < TEXT_FROM_SCALE / 2 && !selected) {
      context.fillStyle = (roles.at(-1) ?? mark)?.colour ?? "#8a919c";
      context.fillRect(left, top, width, height);
      return;
    }
    const outline = (grow) => {
      context.beginPath();
      context.roundRect(left - grow, top - grow, width + 2 * grow, height + 2 * grow, (card.inferred ? 22 : 7) + grow);
    };
    const stroke = (grow, colour, lineWidth, dashes = []) => {
      outline(grow);
      Object.assign(context, { strokeStyle: colour, lineWidth });
      context.setLineDash(dashes);
      context.stroke();
      context.setLineDash([]);
    };
    const tint = mark ?? roles[0];
    outline(0);
    context.fillStyle = card.outside ? this.theme.page : this.theme.card;
    context.fill();
    if (tint) {
      context.fillStyle = tint.colour + (tint.strong ? "" : scale < TEXT_FROM_SCALE ? "70" : "22");
      context.fill();
    }
    if (!roles.length) stroke(0, mark?.colour ?? "#8a919c", mark ? 2 : 1, card.outside ? [3, 4] : []);
    for (const { line, colour } of roles) {
      if (line === "double") [3.5, 7].forEach((grow) => stroke(grow, colour, 1.6));
      else stroke(0, colour, 3, line === "dashed" ? [9, 6] : []);
    }
    if (selected) stroke(3, text, Math.max(4, 2.5 / scale));

    Object.assign(context, { textAlign: "center", textBaseline: "middle", fillStyle: mark?.strong ? "#fff" : text });
    if (scale < TEXT_FROM_SCALE) {
      context.font = `600 44px ${font}`;
      context.fillText([mark, ...roles].map((each) => each?.sign ?? "").join(""), x, y);
      return;
    }
    const slant = card.inferred ? "italic " : "";
    context.font = `${slant}13px ${font}`;
    context.fillText(this.fit(context, card.name), x, y - 12);
    context.font = `${slant}600 15px ${font}`;
    context.fillText(this.fit(context, this.view.captions[id] ?? card.body), x, y + 6);

    context.font = `600 11.5px ${font}`;
    let start = left + 6;
    for (const { sign, word, colour } of [...(mark ? [mark] : []), ...roles]) {
      const label = `${sign} ${word}`, length = context.measureText(label).width + 12;
      context.beginPath();
      context.roundRect(start, top + height - 7, length, 17, 8);
      Object.assign(context, { fillStyle: colour, strokeStyle: this.theme.page, lineWidth: 1.5 });
      context.fill();
      context.stroke();
      context.fillStyle = "#fff";
      context.fillText(label, start + length / 2, top + height + 2);
      start += length + 4;
    }
  }

  fit(context, text) {
    const key = context.font + text, room = this.data.width - 14;
    if (!this.fitted.has(key)) {
      let letters = [...text], shown = text;
      while (context.measureText(shown).width > room) {
        letters = letters.slice(0, -1);
        shown = `${letters.join("")}…`;
      }
      this.fitted.set(key, shown);
    }
    return this.fitted.get(key);
  }
}

// Streamlit calls this again whenever the data or the theme changes.
export default function ({ parentElement, data, setTriggerValue }) {
  if (parentElement.graph?.data.id !== data.id) {
    parentElement.graph?.destroy();
    parentElement.graph = new GraphCanvas(parentElement, data);
  }
  parentElement.graph.report = setTriggerValue;
  parentElement.graph.readTheme();
  return () => {
    parentElement.graph?.destroy();
    parentElement.graph = undefined;
  };
}
