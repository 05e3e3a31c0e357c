// Cost curves as SVG, drawn here so that they can grow while a job runs.

import { element } from "./dom.js";

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [270, 56, 14, 26, 38];
const POINTS = 600;
const COLOURS = 6;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const attribute of Object.entries(attributes)) node.setAttribute(...attribute);
  node.append(...children);
  return node;
}

function ticks(low, high, least = 0) {
  const rough = (high - low) / 5;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(least, unit * [1, 2, 5, 10].find((times) => times * unit >= rough));
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

function short(value) {
  const isExtreme = value >= 1e6 || (value > 0 && value < 1e-3);
  return isExtreme ? value.toExponential(1).replace(".0", "") : String(+value.toPrecision(4));
}

// Of a long history, each stretch's highest point, so that no spike is hidden.
function outline(costs) {
  const size = Math.ceil(costs.length / POINTS);
  const points = [];
  for (let start = 0; start < costs.length; start += size) {
    const stretch = costs.slice(start, start + size);
    const peak = Math.max(...stretch);
    points.push([start + stretch.indexOf(peak) + 1, peak]);
  }
  return size > 1 ? [...points, [costs.length, costs.at(-1)]] : points;
}

export function drawCosts(container, curves, { log = false, title = "Cost" } = {}) {
  const lines = curves.map(({ costs }) => outline(costs));
  const values = lines.flat().map(([, cost]) => cost);
  if (!values.length) return container.replaceChildren();
  const width = Math.min(640, (container.clientWidth || document.body.clientWidth - 50));
  const least = Math.min(...values.filter((value) => value > 0), Math.max(...values) || 1);
  // Zero has no logarithm, so it gets a line of its own, a step below all else.
  const hasZero = values.includes(0);
  const floor = hasZero ? 10 ** (Math.floor(Math.log10(least)) - 1) : least;
  const height = (cost) => (log ? Math.log10(Math.max(cost, floor)) : cost);
  const low = log ? Math.floor(height(floor) + 1e-9) : 0;
  const top = height(Math.max(...values));
  const high = log ? Math.max(Math.ceil(top), low + 1) : 1.05 * top || 1;
  const epochs = Math.max(2, ...curves.map(({ costs }) => costs.length));
  const x = (epoch) => LEFT + ((epoch - 1) / (epochs - 1)) * (width - LEFT - RIGHT);
  const y = (level) => HEIGHT - BOTTOM - ((level - low) / (high - low)) * (HEIGHT - TOP - BOTTOM);
  const text = (x, y, anchor, words) => shape("text", { x, y, "text-anchor": anchor }, words);

  const series = (at) => `series-${(curves[at].colour ?? at) % COLOURS}`;

  const picture = shape(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": `${title}, by epoch` },
    text(0, 12, "start", title + (log ? " (logarithmic)" : "")),
    text((LEFT + width) / 2, HEIGHT - 4, "middle", "Epoch"),
    ...ticks(1, epochs, 1).map((epoch) => text(x(epoch), HEIGHT - 20, "middle", short(epoch))),
    ...ticks(low, high, log ? 1 : 0).flatMap((level) => [
      shape("line", { x1: LEFT, x2: width - RIGHT, y1: y(level), y2: y(level) }),
      text(LEFT - 6, y(level) + 4, "end", short(!log ? level : hasZero && level === low ? 0 : 10 ** level)),
    ]),
    ...lines.map((line, at) => {
      const points = line.map(([epoch, cost]) => [x(epoch), y(height(cost))]);
      const dots = points.length > 40 ? [] : points.map(([cx, cy]) => shape("circle", { cx, cy, r: 3 }));
      const curve = shape("polyline", { points: points.join(" ") });
      return shape("g", { class: series(at) }, curve, ...dots);
    }),
  );
  const names = curves.map(({ name }, at) =>
    name ? element("span", { className: series(at) }, `● ${name}`) : null,
  );
  container.replaceChildren(picture, element("div", { className: "legend" }, names));
}
