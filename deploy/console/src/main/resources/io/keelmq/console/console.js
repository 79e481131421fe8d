// The little that the pages do in the browser: charts, the theme, and the states of loading and refreshing.
// What comes from the server is only ever set as text.
"use strict";

const root = document.documentElement;
const byId = id => document.getElementById(id);
const colour = name => getComputedStyle(root).getPropertyValue(name).trim();

// Charts. A canvas outlives a refresh, which brings new data on its section.

const plots = new Map();
const compact = new Intl.NumberFormat("en", {notation: "compact", maximumSignificantDigits: 3});
const units = {
  count: value => compact.format(value),
  ms: value => value < 1000 ? compact.format(value) + " ms" : compact.format(value / 1000) + " s",
  bytes: value => {
    const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
    return +(value / 1024 ** power).toFixed(1) + " " + ["B", "KiB", "MiB", "GiB", "TiB"][power];
  },
};
const clock = seconds => new Date(seconds * 1000).toISOString().slice(11, 19);
const sizeOf = canvas => ({width: canvas.clientWidth, height: 170});

// A value between two gaps makes no line, and so gets a dot.
const alone = (chart, series) =>
  chart.data[series].flatMap((value, i, all) => value != null && all[i - 1] == null && all[i + 1] == null ? [i] : []);

function plot(canvas, {unit, labels, data}) {
  const axis = {stroke: colour("--quiet"), font: "11px " + getComputedStyle(canvas).fontFamily, ticks: {show: false}};
  // Without a cursor, the legend has the newest value.
  const legend = (chart, value, series, index) => {
    const shown = index == null ? chart.data[series].at(-1) : value;
    return shown == null ? "–" : series ? units[unit](shown) : clock(shown);
  };
  const lines = labels.map((label, i) => {
    const stroke = colour("--line-" + i);
    const points = {show: false, size: 4, fill: stroke, filter: alone};
    return {label, stroke, fill: stroke + "1c", width: 2, points, value: legend};
  });
  return new uPlot({
    ...sizeOf(canvas),
    padding: [8, 26, 0, 0],
    cursor: {y: false, drag: {x: false, y: false}},
    scales: {y: {range: (chart, min, max) => [0, max > 0 ? max * 1.1 : 1]}},
    series: [{label: "UTC", value: legend}, ...lines],
    axes: [
      {...axis, size: 26, space: 80, grid: {show: false}, incrs: [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 3600],
        values: (chart, ticks) => ticks.map(clock)},
      {...axis, size: 66, grid: {stroke: colour("--border"), width: 1}, values: (chart, ticks) => ticks.map(units[unit]),
        incrs: unit === "bytes" ? Array.from({length: 50}, (_, power) => 2 ** power) : undefined},
    ],
  }, data, canvas);
}

function drawCharts() {
  for (const canvas of document.querySelectorAll(".canvas")) {
    const chart = JSON.parse(canvas.closest("[data-chart]").dataset.chart);
    if (plots.has(canvas)) {
      plots.get(canvas).setData(chart.data);
    } else {
      plots.set(canvas, plot(canvas, chart));
    }
  }
}

addEventListener("resize", () => plots.forEach((chart, canvas) => chart.setSize(sizeOf(canvas))));
document.addEventListener("htmx:afterSettle", drawCharts);
drawCharts();

byId("theme")?.addEventListener("click", () => {
  root.dataset.bsTheme = root.dataset.bsTheme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.bsTheme);
  plots.forEach(chart => chart.destroy());
  plots.clear();
  drawCharts();
});

// Refreshing. It must not take away what somebody is reading, selecting or has reached by keyboard.

let pressing = false;
addEventListener("pointerdown", () => pressing = true);
for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
  addEventListener(end, () => pressing = false);
}

function isInUse(live) {
  const selection = getSelection();
  return live.querySelector(":focus-visible, details[open]") != null
    || (!selection.isCollapsed && live.contains(selection.anchorNode));
}

function holdBack(event) {
  const live = event.detail.requestConfig.elt;
  if (live.id === "live") {
    byId("paused").hidden = !isInUse(live);
    if (isInUse(live) || pressing || document.hidden) {
      event.preventDefault();
    }
  }
}

document.addEventListener("htmx:beforeRequest", holdBack);
document.addEventListener("htmx:beforeSwap", holdBack);
document.addEventListener("htmx:afterRequest", ({detail: {xhr}}) => {
  const replaced = xhr.readyState === XMLHttpRequest.UNSENT;
  byId("stale").hidden = replaced || (xhr.status >= 200 && xhr.status < 300);
  byId("stale").textContent =
    "This page is out of date. " + (xhr.status ? xhr.responseText.slice(0, 500) : "The console does not answer.");
});

// Loading. A second click on a form's button would make its change twice.

const loading = on => byId("progress")?.toggleAttribute("hidden", !on);
let submitted = false;
document.addEventListener("submit", event => {
  if (submitted) {
    event.preventDefault();
  } else if (!event.defaultPrevented) {
    submitted = event.target.method === "post";
    loading(true);
  }
});
document.addEventListener("click", event => {
  if (event.target.closest("a[href^='/']:not([download])") && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    loading(true);
  }
});
addEventListener("pageshow", () => {
  submitted = false;
  loading(false);
});

addEventListener("keydown", event => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
