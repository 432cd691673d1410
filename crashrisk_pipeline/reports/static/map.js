// Maps on plain Plotly axes. x is the longitude and y is Web Mercator's, both from -180 to 180.
// BASE_MAP, written with each report, holds what is drawn under every map.
"use strict";

const METRES_PER_DEGREE = 111320;
const HEAT_CELL_PX = 3;
const HEAT_SPREAD_CELLS = 1.2;

// The box that holds the data, less the few far-flung points that would shrink the rest to a dot.
function extent(views, axis) {
  const parts = views.flatMap((view) => (view.heat ? [view.heat] : view.traces));
  const values = Float64Array.from(parts.flatMap((part) => part[axis]).filter((value) => value !== null)).sort();
  const skipped = Math.floor(values.length / 200);
  const [low, high] = [values[skipped], values.at(-1 - skipped)];
  const reach = (high - low) / 4;
  const [from, to] = [Math.max(values[0], low - reach), Math.min(values.at(-1), high + reach)];
  const margin = Math.max((to - from) / 25, 0.003);
  return [from - margin, to + margin];
}

// Gaussian kernel density on a grid over the part of the map in view.
function heatTrace(heat, [left, right], [bottom, top], widthPx) {
  const cell = ((right - left) / widthPx) * HEAT_CELL_PX;
  const z = Array.from({ length: Math.ceil((top - bottom) / cell) + 1 }, () =>
    new Array(Math.ceil((right - left) / cell) + 1).fill(0),
  );
  const reach = Math.ceil(3 * HEAT_SPREAD_CELLS);
  const kernel = Array.from({ length: reach + 1 }, (_, step) => Math.exp(-((step / HEAT_SPREAD_CELLS) ** 2) / 2));
  heat.weight.forEach((weight, point) => {
    const [row, column] = [Math.round((heat.y[point] - bottom) / cell), Math.round((heat.x[point] - left) / cell)];
    for (let r = Math.max(0, row - reach); r <= Math.min(z.length - 1, row + reach); r++) {
      for (let c = Math.max(0, column - reach); c <= Math.min(z[0].length - 1, column + reach); c++) {
        z[r][c] += weight * kernel[Math.abs(r - row)] * kernel[Math.abs(c - column)];
      }
    }
  });
  const sorted = Float64Array.from(z.flat().filter((value) => value > 0.3)).sort();
  const zmax = Math.max(2, sorted[Math.floor(sorted.length * 0.995)] ?? 0);
  const stops = [0.06, 0.22, 0.45, 0.72, 1];
  const colorscale = [[0, `${heat.colours[0]}00`], ...heat.colours.map((colour, index) => [stops[index], colour])];
  const look = { zmin: 0, zmax, colorscale, zsmooth: "fast", showscale: false, hoverinfo: "skip", opacity: 0.9 };
  return { type: "heatmap", z, x0: left, dx: cell, y0: bottom, dy: cell, zorder: 1, ...look };
}

function tiles([left, right], [bottom, top], widthPx) {
  if (!BASE_MAP.tiles) return [];
  const zoom = Math.max(0, Math.min(18, Math.round(Math.log2((360 * widthPx) / 256 / (right - left)))));
  const size = 360 / 2 ** zoom;
  const index = (degrees) => Math.max(0, Math.min(2 ** zoom - 1, Math.floor((degrees + 180) / size)));
  const images = [];
  for (let x = index(left); x <= index(right); x++) {
    for (let y = index(-top); y <= index(-bottom); y++) {
      const source = BASE_MAP.tiles.replace("{z}", zoom).replace("{x}", x).replace("{y}", y);
      const place = { xref: "x", yref: "y", x: x * size - 180, y: 180 - y * size, sizex: size, sizey: size };
      images.push({ source, ...place, sizing: "stretch", layer: "below", opacity: 0.6 });
    }
  }
  return images;
}

function showScale(bar, [left, right], [bottom, top], widthPx) {
  const metresPerPx = (((right - left) / widthPx) * METRES_PER_DEGREE) / Math.cosh((((bottom + top) / 2) * Math.PI) / 180);
  const [unit, metres] = BASE_MAP.units.find(([, length]) => length <= 120 * metresPerPx) ?? BASE_MAP.units.at(-1);
  const most = (120 * metresPerPx) / metres;
  const length = [5, 2, 1].map((digit) => digit * 10 ** Math.floor(Math.log10(most))).find((value) => value <= most);
  bar.textContent = `${length.toLocaleString("en")} ${unit}`;
  bar.style.width = `${(length * metres) / metresPerPx}px`;
}

function drawMap(plot) {
  const figure = plot.closest(".map");
  const { views, overlay } = dataOf(plot.parentElement);
  figure.querySelector(".credit").textContent = BASE_MAP.credit;

  // Widen the box to the frame's shape, so that a degree is as long on one axis as on the other.
  function fitted(x, y) {
    const perPx = Math.max((x[1] - x[0]) / plot.clientWidth, (y[1] - y[0]) / plot.clientHeight);
    const around = ([low, high], px) => [(low + high - perPx * px) / 2, (low + high + perPx * px) / 2];
    return [around(x, plot.clientWidth), around(y, plot.clientHeight)];
  }

  function paint(...box) {
    const [x, y] = fitted(...box);
    const width = plot.clientWidth;
    const view = views[all(".view", figure).findIndex((panel) => !panel.hidden)];
    const traces = [
      ...BASE_MAP.traces,
      ...(view.heat ? [heatTrace(view.heat, x, y, width)] : []),
      ...[...view.traces, ...overlay].map((trace) => ({ zorder: 2, ...trace })),
    ];
    const hidden = { visible: false, fixedrange: false };
    const layout = {
      template: THEME,
      width,
      height: plot.clientHeight,
      xaxis: { ...hidden, range: x },
      yaxis: { ...hidden, range: y, scaleanchor: "x" },
      images: tiles(x, y, width),
      margin: { l: 0, r: 0, t: 0, b: 0 },
      dragmode: "pan",
      hoverdistance: 30,
      showlegend: false,
    };
    showScale(figure.querySelector(".scale"), x, y, width);
    Plotly.react(plot, traces, layout, { displayModeBar: false, scrollZoom: true, doubleClick: false, showTips: false });
  }

  function zoom(factor) {
    const scaled = ([low, high]) => [-1, 1].map((side) => (low + high + side * factor * (high - low)) / 2);
    paint(scaled(plot.layout.xaxis.range), scaled(plot.layout.yaxis.range));
  }

  const home = [extent(views, "x"), extent(views, "y")];
  paint(...home);
  let settling;
  plot.on("plotly_relayout", (change) => {
    clearTimeout(settling);
    if (change.width) paint(...home);
    else settling = setTimeout(zoom, 250, 1); // once the reader has stopped moving the map
  });
  figure.addEventListener("chosen", () => zoom(1));
  for (const button of all(".zoom button", figure)) {
    button.addEventListener("click", () => (button.value ? zoom(Number(button.value)) : paint(...home)));
  }
  // The wheel scrolls the page, until the reader has clicked the map.
  const frame = plot.parentElement;
  frame.addEventListener("pointerdown", () => frame.focus({ preventScroll: true }));
  frame.addEventListener("wheel", (event) => document.activeElement === frame || event.stopPropagation(), true);
}
