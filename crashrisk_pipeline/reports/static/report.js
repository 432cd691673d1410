// What the blocks of templates/blocks.html do in a browser. Maps are in map.js.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const dataOf = (figure) => JSON.parse(figure.querySelector(":scope script").textContent);

const FONT = { family: getComputedStyle(document.body).fontFamily, size: 12, color: "#46535f" };
const AXIS = {
  automargin: true,
  fixedrange: true,
  gridcolor: "#e9edf1",
  zerolinecolor: "#b9c2cb",
  separatethousands: true,
  minexponent: 6,
  title: { standoff: 8, font: { size: 12 } },
  ticklabelstandoff: 4,
  ticks: "",
};
const THEME = {
  layout: {
    font: FONT,
    margin: { l: 4, r: 16, t: 20, b: 4 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    xaxis: AXIS,
    yaxis: AXIS,
    bargap: 0.3,
    dragmode: false,
    hovermode: "closest",
    hoverlabel: { bgcolor: "white", bordercolor: "#cfd6dd", align: "left", font: { ...FONT, color: "#1c2733" } },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
  },
};

function drawChart(plot) {
  const { data, layout } = dataOf(plot.parentElement);
  Plotly.newPlot(plot, data, { ...layout, template: THEME }, { displayModeBar: false });
}

// A plot is drawn when it nears the screen or the browser is idle, and again when its width changes.
const drawnWidths = new WeakMap();
const isDue = (plot) =>
  plot.checkVisibility?.() !== false && plot.clientWidth && drawnWidths.get(plot) !== plot.clientWidth;

function draw(plot) {
  if (!isDue(plot)) return;
  const isNew = !drawnWidths.has(plot);
  drawnWidths.set(plot, plot.clientWidth);
  if (!isNew) Plotly.relayout(plot, { width: plot.clientWidth, height: plot.clientHeight });
  else if (plot.closest(".map")) drawMap(plot);
  else drawChart(plot);
}

function drawWhenIdle() {
  const plot = all(".plot").find(isDue);
  if (!plot) return;
  draw(plot);
  setTimeout(drawWhenIdle, 150);
}

function setUpPlots() {
  const near = new IntersectionObserver((seen) => seen.forEach((s) => s.isIntersecting && draw(s.target)), {
    rootMargin: "200px",
  });
  const resized = new ResizeObserver((seen) => seen.forEach((s) => drawnWidths.has(s.target) && draw(s.target)));
  for (const plot of all(".plot")) {
    near.observe(plot);
    resized.observe(plot);
  }
  setTimeout(drawWhenIdle, 500);
  for (const event of ["toggle", "chosen"]) addEventListener(event, drawWhenIdle, true);
  addEventListener("beforeprint", () => {
    document.body.classList.add("printing"); // gives the charts the paper's width before they are drawn
    all(".plot").forEach(draw);
  });
  addEventListener("afterprint", () => document.body.classList.remove("printing"));
}

function setUpChooser(chooser) {
  const buttons = all("button", chooser);
  function choose(chosen) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", index === chosen));
    all(":scope > .view", chooser.parentElement).forEach((view, index) => (view.hidden = index !== chosen));
    chooser.parentElement.dispatchEvent(new Event("chosen"));
  }
  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  chooser.addEventListener("change", () => choose(chooser.selectedIndex));
}

function setUpTable(figure) {
  const body = figure.querySelector("tbody");
  const filter = figure.querySelector("input");
  const more = figure.querySelector(".more");
  let limit = Number(figure.dataset.rows);

  function show() {
    const wanted = filter?.value.toLowerCase() ?? "";
    let matches = 0;
    for (const row of body.rows) row.hidden = !row.textContent.toLowerCase().includes(wanted) || ++matches > limit;
    if (more) more.hidden = matches <= limit;
  }

  function sortBy(header) {
    const isNumber = header.classList.contains("number");
    const ascending = header.ariaSort ? header.ariaSort === "descending" : !isNumber;
    all("th", figure).forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
    const text = (row) => row.cells[header.cellIndex].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const compare = isNumber
      ? (a, b) => number(a) - number(b)
      : (a, b) => text(a).localeCompare(text(b), undefined, { numeric: true });
    const isMissing = (row) => text(row) === "–";
    body.append(...[...body.rows].sort((a, b) => isMissing(a) - isMissing(b) || (ascending ? 1 : -1) * compare(a, b)));
    show();
  }

  for (const header of all("th", figure)) {
    header.addEventListener("click", () => sortBy(header));
    header.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(header));
  }
  filter?.addEventListener("input", show);
  more?.addEventListener("click", () => {
    limit = Infinity;
    show();
  });
}

function setUpSlider(figure) {
  const texts = dataOf(figure);
  const range = figure.querySelector("input");
  const show = () => all("output", figure).forEach((output) => (output.value = texts[output.name][range.value]));
  range.addEventListener("input", show);
  for (const button of all("button", figure)) {
    button.addEventListener("click", () => {
      range.value = button.value;
      show();
    });
  }
}

addEventListener("DOMContentLoaded", () => {
  all(".chooser").forEach(setUpChooser);
  all("figure.table").forEach(setUpTable);
  all("figure.slider").forEach(setUpSlider);
  all(".tree .node").forEach((node) => node.addEventListener("click", () => node.parentElement.classList.toggle("folded")));
  setUpPlots();
});
