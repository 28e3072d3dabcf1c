// Accuracy and loss by epoch, for the pictures that are learnt from and those that are kept apart.

import { $, svgElement, element, percent } from "../common/dom.js";

const LEFT = 32; // room for the scale
const WIDTH = 150;
const HEIGHT = 84;
const MARGIN = 6;

function chart(title, figure, epochs, top, format) {
  const y = (value) => MARGIN + (HEIGHT - 2 * MARGIN) * (1 - value / top);
  const scale = [0, top / 2, top].flatMap((value) => [
    svgElement("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
    svgElement("text", { x: LEFT - 4, y: y(value) + 3 }, format(value)),
  ]);
  const curve = (kind, key) => {
    // The first result, from the last layer alone, has figures only for validation.
    const points = epochs.filter((epoch) => key in epoch).map((epoch) => [LEFT + (WIDTH - LEFT) * epoch.share, y(epoch[key])]);
    if (!points.length) return "";
    const [cx, cy] = points.at(-1);
    return svgElement("g", { class: kind },
      svgElement("polyline", { points: points.join(" ") }),
      svgElement("circle", { cx, cy, r: 2.5, fill: "currentColor" }));
  };
  const summary = `${title} in validation, after epoch ${epochs.at(-1).epoch}: ${format(epochs.at(-1)[`validation_${figure}`])}`;
  return element("div", {},
    element("h2", {}, title),
    svgElement("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
      ...scale, curve("training", figure), curve("validation", `validation_${figure}`)));
}

export function showCurves(epochs) {
  $("curves").hidden = !epochs.length;
  if (!epochs.length) return;
  const worst = Math.max(...epochs.flatMap((epoch) => [epoch.loss ?? 0, epoch.validation_loss]));
  $("curves").replaceChildren(
    chart("Accuracy", "accuracy", epochs, 1, percent),
    chart("Loss", "loss", epochs, Math.ceil(5 * worst + 0.01) / 5, (value) => value.toFixed(1)),
    element("p", { className: "key" },
      element("span", { className: "validation" }, "Kept apart"),
      element("span", { className: "training" }, "Training")));
}
