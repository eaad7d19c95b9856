// Paints the cards, edges and labels of a graph. Text from a file goes only to fillText.

const GREY = "#8a919c";
const TEXT_FROM_SCALE = 0.28;
const LABEL = { size: 13, height: 15, along: [0.5, 0.68, 0.32, 0.8, 0.2] };

// A curve that leaves and arrives upright, and so stays between its two points.
function pointOn([x1, y1], [x2, y2], t) {
  return [x1 + (x2 - x1) * t * t * (3 - 2 * t), y1 + (y2 - y1) * t * (1.5 - 1.5 * t + t * t)];
}

class Painter {
  constructor(graph) {
    this.graph = graph;
    this.data = graph.data;
    this.fitted = new Map();
  }

  get theme() { return this.graph.theme; }
  get scale() { return this.graph.network.getScale(); }

  // A box for the label of each edge, clear of the cards and of the others. An edge with no room gets none.
  placeLabels(context, edges) {
    context.font = `${LABEL.size}px ${this.theme.font}`;
    const placed = new Map(), cells = new Map();
    const near = ({ x, y }) => [-1, 0, 1].flatMap((a) => [-1, 0, 1].map((b) => `${(x >> 8) + a} ${(y >> 5) + b}`));
    const take = (box) => {
      const cell = near(box)[4];
      cells.set(cell, [...(cells.get(cell) ?? []), box]);
    };
    const isFree = (a) => near(a).every((cell) => (cells.get(cell) ?? []).every(
      (b) => Math.abs(a.x - b.x) >= (a.width + b.width) / 2 || Math.abs(a.y - b.y) >= LABEL.height,
    ));
    for (const { label, at: [x, y] } of this.data.rails.filter((rail) => rail.label)) {
      const width = context.measureText(label).width + 6;
      take({ x: x + width / 2, y, width });
    }
    const busy = (node) => this.graph.edgesAt[node];
    for (const { id, from, to, label, route } of edges.filter((edge) => edge.label)) {
      const width = context.measureText(label).width + 6;
      // The edges of a busy node crowd together, so its other end has more room.
      const points = busy(from) > busy(to) ? route.toReversed() : route;
      const gaps = points.flatMap((point, n) => (n % 2 ? [[points[n - 1], point]] : []));
      const box = gaps
        .flatMap((gap) => LABEL.along.map((t) => pointOn(...gap, t)))
        .map(([x, y]) => ({ x, y, width, label }))
        .find(isFree);
      if (box) take(box), placed.set(id, box);
    }
    return placed;
  }

  paintEdges(context, edges) {
    const detailed = this.scale >= TEXT_FROM_SCALE;
    const trace = ({ route }) => route.forEach(([x, y], n) => {
      const [px, py] = route[n - 1] ?? [];
      if (!n) context.moveTo(x, y);
      else if (detailed) context.bezierCurveTo(px, (py + y) / 2, x, (py + y) / 2, x, y);
      else context.lineTo(x, y);
    });
    Object.assign(context, { strokeStyle: GREY, fillStyle: GREY, lineWidth: 0.6 / this.scale });
    if (!detailed) {
      context.beginPath();
      edges.forEach(trace);
      return context.stroke();
    }
    for (const edge of edges) {
      Object.assign(context, { lineWidth: edge.faint ? 1 : 1.4, globalAlpha: edge.faint ? 0.7 : 1 });
      context.setLineDash(edge.dashes ?? []);
      context.beginPath();
      trace(edge);
      context.stroke();
      const [x, y] = edge.route.at(-1), back = 9 * Math.sign(edge.route.at(-2)[1] - y);
      context.beginPath();
      [[x - 4.5, y + back], [x + 4.5, y + back], [x, y]].forEach((corner) => context.lineTo(...corner));
      context.fill();
    }
    context.globalAlpha = 1;
    context.setLineDash([]);
  }

  paintLabels(context, boxes) {
    if (this.scale < TEXT_FROM_SCALE) return;
    Object.assign(context, { font: `${LABEL.size}px ${this.theme.font}`, textAlign: "center", textBaseline: "middle" });
    for (const { x, y, width, label } of boxes) {
      context.fillStyle = this.theme.page;
      context.fillRect(x - width / 2, y - LABEL.height / 2, width, LABEL.height);
      context.fillStyle = this.theme.text;
      context.fillText(label, x, y);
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
    if (this.scale < TEXT_FROM_SCALE) return;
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
    const mark = this.graph.view.legend[this.graph.view.marks[id]];
    const scale = this.scale;
    const [left, top] = [x - width / 2, y - height / 2];
    if (scale < TEXT_FROM_SCALE / 2 && !selected) {
      context.fillStyle = (roles.at(-1) ?? mark)?.colour ?? GREY;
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
    if (!roles.length) stroke(0, mark?.colour ?? GREY, mark ? 2 : 1, card.outside ? [3, 4] : []);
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
    context.font = `${slant}14px ${font}`;
    context.fillText(this.fit(context, card.name), x, y - 12);
    context.font = `${slant}600 16px ${font}`;
    context.fillText(this.fit(context, this.graph.view.captions[id] ?? card.body), x, y + 7);

    context.font = `600 12.5px ${font}`;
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
