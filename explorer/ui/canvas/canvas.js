// The graph canvas. vis-network, loaded just above this code, holds the nodes, the camera and the
// pointer, and painter.js draws. A click walks the ancestry in the browser and paints it on a second
// canvas, so it neither redraws the graph nor waits for the server.
// The component is not sandboxed: text from a file goes only to textContent.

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
const READABLE_SCALE = 0.75;
const HEIGHTS = { least: 300, most: 820, foot: 62 };
const ARROWS = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] };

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
    this.painter = new Painter(this);
    this.selected = null;
    this.awaited = [];
    this.causes = data.nodes.map(() => []);
    this.effects = data.nodes.map(() => []);
    for (const edge of data.edges.filter((each) => each.explains)) {
      this.causes[edge.to].push([edge.from, edge.id]);
      this.effects[edge.from].push([edge.to, edge.id]);
    }
    this.edgesAt = data.nodes.map(() => 0);
    for (const { from, to } of data.edges) this.edgesAt[from]++, this.edgesAt[to]++;
    this.buildElements(parent);
    this.readTheme();
    this.buildNetwork();
    this.onView = (event) => event.detail === data.canvas && this.applyView();
    window.addEventListener("explorer-view", this.onView);
    this.observer = new ResizeObserver(() => requestAnimationFrame(() => this.root.isConnected && this.resize()));
    // What stands above the picture comes and goes, which changes the size of the page.
    const page = this.root.closest("[data-testid=stMainBlockContainer]");
    for (const each of [this.root, document.documentElement, page].filter(Boolean)) this.observer.observe(each);
    this.light();
    this.applyView();
  }

  buildElements(parent) {
    this.root = element("div", "dx-canvas", parent);
    this.root.graph = this;
    this.stage = element("div", "dx-stage", this.root);
    Object.assign(this.stage, { tabIndex: 0, role: "application" });
    this.stage.ariaLabel = `A graph of ${this.data.nodes.length} nodes. Arrow keys select one, plus and minus zoom, and Escape deselects.`;
    this.base = element("div", "dx-base", this.stage);
    this.overlay = element("canvas", "dx-lit", this.stage);
    this.empty = element("div", "dx-empty", this.stage);
    this.spoken = element("div", "dx-spoken", this.stage);
    this.spoken.ariaLive = "polite";
    const foot = element("div", "dx-foot", this.root), tools = element("div", "dx-tools", foot);
    this.count = element("span", "", tools);
    const actions = { "+": () => this.zoom(1.4), "−": () => this.zoom(1 / 1.4), Fit: () => this.network.moveTo(this.whole()) };
    for (const [text, name] of [["+", "Zoom in"], ["−", "Zoom out"], ["Fit", "Fit the whole graph"]]) {
      Object.assign(element("button", "", tools, text), { ariaLabel: name, onclick: actions[text] });
    }
    this.legend = element("div", "dx-legend", foot);

    // vis-network takes every turn of the wheel. Until the graph has the focus, the page keeps it.
    const isFocused = () => document.activeElement === this.stage;
    this.stage.addEventListener("wheel", (event) => event.ctrlKey || isFocused() || event.stopPropagation(), true);
    this.stage.addEventListener("pointerup", () => this.stage.focus({ preventScroll: true }), true);
    this.stage.onkeydown = (event) => {
      const keys = { ...actions, "=": actions["+"], "-": actions["−"], 0: actions.Fit, Escape: () => (this.selected === null ? this.stage.blur() : this.select(null)) };
      const action = event.key in ARROWS ? () => this.step(...ARROWS[event.key]) : keys[event.key];
      if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
  }

  buildNetwork() {
    const { width, height } = this.data;
    this.nodes = new vis.DataSet(this.data.nodes);
    this.network = new vis.Network(this.base, { nodes: this.nodes }, {
      physics: false,
      autoResize: false,
      layout: { improvedLayout: false, randomSeed: 1 },
      interaction: { dragNodes: false, selectable: false, tooltipDelay: 400, zoomSpeed: 0.6 },
      // An empty box of the card's size, for its tooltip.
      nodes: { font: { size: 1 }, margin: { left: width / 2, right: width / 2, top: height / 2, bottom: height / 2 }, chosen: false },
    });
    this.base.firstChild.tabIndex = -1;
    this.network.on("afterDrawing", (context) => this.paintBase(context));
    this.network.on("click", ({ pointer }) => this.click(pointer.canvas));
  }

  readTheme() {
    const style = getComputedStyle(this.root);
    const read = (name) => style.getPropertyValue(`--st-${name}`).trim();
    const theme = { text: read("text-color"), page: read("background-color"), card: read("secondary-background-color"), font: read("font") };
    if (JSON.stringify(theme) === JSON.stringify(this.theme)) return;
    this.theme = theme;
    this.labels = this.painter.placeLabels(this.overlay.getContext("2d"), this.data.edges);
    this.network?.redraw();
  }

  destroy() {
    window.removeEventListener("explorer-view", this.onView);
    this.observer.disconnect();
    this.network.destroy();
    this.root.remove();
  }

  // The camera

  get bounds() {
    const { nodes, edges, rails, width, height } = this.data;
    const bends = [...edges.flatMap(({ route }) => route), ...rails.map(({ corners }) => corners[2])].map(([x]) => x);
    const least = (numbers) => numbers.reduce((a, b) => Math.min(a, b)), most = (numbers) => -least(numbers.map((n) => -n));
    const xs = [...nodes.flatMap(({ x }) => [x - width / 2, x + width / 2]), ...bends], ys = nodes.map(({ y }) => y);
    return { x: [least(xs) - 14, most(xs) + 14], y: [least(ys) - height / 2 - 14, most(ys) + height / 2 + 20] };
  }

  whole() {
    const { x: [left, right], y: [top, bottom] } = this.bounds;
    const scale = Math.min(this.stage.clientWidth / (right - left), this.stage.clientHeight / (bottom - top), 1.15);
    return { position: { x: (left + right) / 2, y: (top + bottom) / 2 }, scale };
  }

  // All of it if that can be read. Otherwise what can be read around the selection, or at the start.
  firstLook() {
    const whole = this.whole(), { nodes, overview } = this.data;
    if (whole.scale >= READABLE_SCALE || (overview && this.selected === null)) return whole;
    const node = nodes[this.selected ?? (this.view.ancestry ? 0 : this.view.first)] ?? nodes[0], bounds = this.bounds;
    const within = (axis, pixels) => {
      const [low, high] = bounds[axis], half = pixels / READABLE_SCALE / 2;
      return high - low <= 2 * half ? (low + high) / 2 : Math.max(low + half, Math.min(node[axis], high - half));
    };
    return { position: { x: within("x", this.stage.clientWidth), y: within("y", this.stage.clientHeight) }, scale: READABLE_SCALE };
  }

  get camera() {
    return { position: this.network.getViewPosition(), scale: this.network.getScale() };
  }

  zoom(factor) {
    this.network.moveTo({ scale: this.network.getScale() * factor });
  }

  // The picture takes what the window has left, below whatever stands above it.
  resize() {
    const width = this.stage.clientWidth;
    if (!width || !this.view.canvas) return;
    const top = this.root.getBoundingClientRect().top + (this.root.closest("[data-testid=stMain]")?.scrollTop ?? 0);
    const room = Math.round(Math.min(Math.max(innerHeight - top - 12, HEIGHTS.least), HEIGHTS.most));
    document.documentElement.style.setProperty("--dx-room", `${room}px`);
    // A click changes the legend's counts, and must not move the picture.
    const legend = JSON.stringify([width, this.view.legend]);
    if (legend !== this.foot?.legend) this.foot = { legend, height: Math.max(HEIGHTS.foot, this.root.lastChild.offsetHeight + 2) };
    const height = Math.max(room - this.foot.height, HEIGHTS.least - HEIGHTS.foot);
    if (this.size === `${width} ${height}`) return;
    const unmoved = !this.size || JSON.stringify(this.camera) === this.placed, camera = this.camera;
    this.size = `${width} ${height}`;
    this.stage.style.height = `${height}px`;
    this.network.setSize(`${width}px`, `${height}px`);
    this.overlay.width = width * devicePixelRatio;
    this.overlay.height = height * devicePixelRatio;
    this.network.moveTo(unmoved ? this.firstLook() : camera);
    if (!unmoved) this.reveal();
    this.network.redraw();
    if (unmoved) this.placed = JSON.stringify(this.camera);
    this.root.dataset.ready = "true";
  }

  corners() {
    const { clientWidth: x, clientHeight: y } = this.stage;
    return { from: this.network.DOMtoCanvas({ x: 0, y: 0 }), to: this.network.DOMtoCanvas({ x, y }) };
  }

  inSight() {
    const { from, to } = (this.seen = this.corners()), { nodes, width, height } = this.data;
    return nodes.filter(
      ({ id, x, y }) => !this.hidden.nodes.has(id) && x > from.x - width && x < to.x + width && y > from.y - height && y < to.y + height,
    );
  }

  isSeen({ x, y }) {
    const { from, to } = this.seen;
    return x > from.x && x < to.x && y > from.y && y < to.y;
  }

  // Selection

  click({ x, y }) {
    const { width, height, id } = this.data;
    const hit = this.inSight().find((node) => Math.abs(node.x - x) <= width / 2 && Math.abs(node.y - y) <= height / 2);
    this.select(hit ? hit.id : null);
  }

  // To the nearest node in a direction, preferring one that is straight ahead.
  step(dx, dy) {
    const here = this.data.nodes[this.selected], shown = this.data.nodes.filter(({ id }) => !this.hidden.nodes.has(id));
    const ahead = ({ x, y }) => (x - here.x) * dx + (y - here.y) * dy;
    const cost = (node) => ahead(node) * (dy ? 20 : 1) + Math.abs((node.x - here.x) * dy) + 20 * Math.abs((node.y - here.y) * dx);
    const [next] = here ? shown.filter((node) => ahead(node) > 0).sort((a, b) => cost(a) - cost(b)) : shown;
    if (!next) return;
    this.select(next.id);
    this.reveal();
    this.spoken.textContent = `${next.card.name}: ${this.view.captions[next.id] ?? next.card.body}`;
  }

  select(node) {
    if (node === this.selected) return;
    this.selected = node;
    this.awaited.push(node);
    this.light();
    this.report("clicked", { drawing: this.data.id, node });
  }

  applyView() {
    const view = window.explorerViews?.get(this.data.canvas);
    if (!view || view.drawing !== this.data.id || view === this.view) return;
    const paint = (each) => JSON.stringify([each.legend, each.marks, each.captions, each.hiddenNodes, each.hiddenEdges]);
    const repaint = paint(view) !== paint(this.view);
    const hasNewMarks = String(view.marks) !== String(this.view.marks) && view.legend.some((mark) => mark.strong);
    this.view = view;
    this.hide(view);
    this.empty.textContent = this.hidden.nodes.size === this.data.nodes.length ? "Nothing in this graph existed yet." : "";
    // The server's echo of an earlier click must not undo a later one.
    const echo = this.awaited.lastIndexOf(view.selected);
    this.awaited = echo < 0 ? [] : this.awaited.slice(echo + 1);
    if (echo < 0 && view.selected !== this.selected) {
      this.selected = view.selected;
      this.reveal();
      // A table keeps the reader's place. A button may have been scrolled to, and the picture left above.
      if (this.size && !document.activeElement.closest(".dx-rows")) this.root.scrollIntoView({ block: "nearest" });
    }
    if (repaint) this.network.redraw();
    this.light();
    this.resize();
    if (hasNewMarks && !view.ancestry) this.reveal(this.selected ?? view.first);
  }

  // A node picked in the table is centred if it is out of sight, and nudged in if it is cut off. The zoom stays.
  reveal(node = this.selected) {
    if (!this.size || !this.data.nodes[node]) return;
    const { x, y } = this.data.nodes[node], { from, to } = this.corners(), centre = this.camera.position;
    const nudged = (axis, at, reach) => centre[axis] + Math.max(at + reach - to[axis], 0) + Math.min(at - reach - from[axis], 0);
    const near = { x: nudged("x", x, this.data.width / 2 + 8), y: nudged("y", y, this.data.height / 2 + 14) };
    if (near.x !== centre.x || near.y !== centre.y) this.network.moveTo({ position: this.isSeen({ x, y }) ? near : { x, y } });
  }

  hide({ hiddenNodes, hiddenEdges }) {
    const now = new Set(hiddenNodes), was = this.hidden.nodes;
    const changed = [...hiddenNodes.filter((id) => !was.has(id)), ...[...was].filter((id) => !now.has(id))];
    this.hidden = { nodes: now, edges: new Set(hiddenEdges) };
    if (changed.length) this.nodes.update(changed.map((id) => ({ id, hidden: now.has(id) })));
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
      const item = element("span", "dx-key", this.legend);
      const key = element("b", "", item, `${sign} ${word}`);
      key.style.border = `${line === "double" ? 4 : 2}px ${line ?? "solid"} ${colour}`;
      if (strong) Object.assign(key.style, { background: `color-mix(in srgb, ${colour} 80%, black)`, color: "#fff" });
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
    if (!this.legend.children.length) element("span", "", this.legend, "Click a node, or use the arrow keys. Drag to move; after a click, scroll to zoom.");
  }

  // Painting

  edgesInSight(edges) {
    const { from, to } = this.corners();
    const crosses = ({ route }) => [["x", 0], ["y", 1]].every(
      ([axis, n]) => route.some((point) => point[n] > from[axis]) && route.some((point) => point[n] < to[axis]),
    );
    return edges.filter((edge) => !this.hidden.edges.has(edge.id) && !this.hidden.nodes.has(edge.from) && !this.hidden.nodes.has(edge.to) && crosses(edge));
  }

  paintBase(context) {
    const edges = this.edgesInSight(this.data.edges), nodes = this.inSight();
    this.painter.paintEdges(context, edges);
    this.painter.paintRails(context, this.data.rails, false);
    for (const node of nodes) this.painter.paintCard(context, node, []);
    this.painter.paintLabels(context, edges.flatMap(({ id }) => this.labels.get(id) ?? []));
    this.paintOverlay();
    const all = this.data.nodes.length - this.hidden.nodes.size, seen = nodes.filter((node) => this.isSeen(node)).length;
    const unlabelled = this.data.edges.filter(({ id, label }) => label && !this.labels.has(id)).length;
    this.count.textContent = [
      seen < all && `${seen.toLocaleString("en")} of ${all.toLocaleString("en")} in sight`,
      unlabelled && `no room for ${unlabelled.toLocaleString("en")} of the edges' labels`,
    ].filter(Boolean).join(", ");
  }

  paintOverlay() {
    const context = this.overlay.getContext("2d"), { painter, lit } = this;
    context.resetTransform();
    context.clearRect(0, 0, this.overlay.width, this.overlay.height);
    if (this.selected === null || !lit) return;
    const origin = this.network.canvasToDOM({ x: 0, y: 0 }), scale = this.network.getScale() * devicePixelRatio;
    context.setTransform(scale, 0, 0, scale, origin.x * devicePixelRatio, origin.y * devicePixelRatio);
    const edges = this.edgesInSight(this.data.edges.filter(({ id }) => lit.edges.has(id)));
    painter.paintEdges(context, edges);
    const isLit = ({ from, to }) => (to === this.selected && lit.where.has(from)) || (from === this.selected && lit.impact.has(to));
    if (this.view.flow) painter.paintRails(context, this.data.rails.filter(isLit), true);
    for (const node of this.inSight()) {
      const roles = Object.keys(ROLES).filter((role) => lit[role].has(node.id));
      if (roles.length || node.id === this.selected || lit.outside.has(node.id)) {
        painter.paintCard(context, node, roles.map((role) => this.roles[role] ?? ROLES[role]), node.id === this.selected);
      }
    }
    const labelled = this.view.dim || !edges.length ? edges : this.edgesInSight(this.data.edges);
    painter.paintLabels(context, labelled.flatMap(({ id }) => this.labels.get(id) ?? []));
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
