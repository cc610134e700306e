// Draws the page's chart from the JSON in `#chart-data`, as bars or as a radar.
// Plotly is large, so it is fetched only when the chart is about to be seen.

const NARROW_WIDTH = 640;
const SERIES_COLOURS = 6;
// A label of the radar wraps at this share of the chart's width.
const LABEL_SHARE = 0.25;
const LABEL_GAP = 12;
const LINE_HEIGHT = 16;
const MAX_DIAMETER = 340;
const TRANSPARENT = "rgba(0,0,0,0)";

const chartElement = document.getElementById("chart");
const pageStyle = getComputedStyle(document.body);
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const textRuler = document.createElement("canvas").getContext("2d");

let plotlyLoaded;
let isNearViewport = false;
let drawnState;

function seriesColour(index) {
  return pageStyle.getPropertyValue(`--series${(index % SERIES_COLOURS) + 1}`);
}

function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = chartElement.dataset.plotly;
    script.onload = resolve;
    script.onerror = reject;
    document.head.append(script);
  });
  return plotlyLoaded;
}

// On a narrow screen the bars lie on their side, which leaves room for the labels.
function barChart({ labels, series, range }, narrow, gridcolor) {
  const positions = labels.map((_, index) => index);
  const traces = series.map(({ name, values, texts }, index) => ({
    type: "bar",
    name,
    orientation: narrow ? "h" : "v",
    x: narrow ? values : positions,
    y: narrow ? positions : values,
    customdata: labels,
    hovertext: texts,
    marker: { color: seriesColour(index) },
    hovertemplate: "%{customdata}<br>%{fullData.name}: %{hovertext}<extra></extra>",
  }));

  const scoreAxis = { range, fixedrange: true, gridcolor, zeroline: false };
  const labelAxis = {
    tickvals: positions,
    ticktext: labels,
    fixedrange: true,
    automargin: true,
    showgrid: false,
    zeroline: false,
  };
  const layout = {
    height: narrow ? 130 + labels.length * series.length * 11 : 380,
    margin: { l: 30, r: 10, t: 10, b: 30 },
    bargap: 0.3,
    xaxis: narrow ? scoreAxis : { ...labelAxis, tickangle: labels.length > 6 ? -25 : 0 },
    yaxis: narrow ? { ...labelAxis, autorange: "reversed" } : scoreAxis,
  };
  return { traces, layout };
}

// Break a label into lines that fit a width. A longer word is broken too, between its characters and HTML entities.
function wrapLabel(label, maxWidth) {
  const fits = (text) => textRuler.measureText(text).width <= maxWidth;
  const lines = [];

  for (const word of label.split(" ")) {
    if (lines.length && fits(`${lines.at(-1)} ${word}`)) {
      lines.push(`${lines.pop()} ${word}`);
      continue;
    }

    lines.push("");
    for (const character of word.match(/&\w+;|./gu) ?? []) {
      lines.push(fits(lines.at(-1) + character) ? lines.pop() + character : character);
    }
  }
  return lines;
}

function radarChart({ labels, series, range }, narrow, gridcolor) {
  const angles = labels.map((_, index) => (360 * index) / labels.length);
  const closeLoop = (values) => [...values, values[0]];
  const traces = series.map(({ name, values, texts }, index) => ({
    type: "scatterpolar",
    name,
    r: closeLoop(values),
    theta: closeLoop(angles),
    customdata: closeLoop(labels),
    hovertext: closeLoop(texts),
    line: { color: seriesColour(index), width: 2 },
    hovertemplate: "%{fullData.name}<br>%{customdata}: %{hovertext}<extra></extra>",
  }));

  // The margins are as large as the largest label, so that none is cut off.
  const width = chartElement.clientWidth;
  const wrappedLabels = labels.map((label) => wrapLabel(label, width * LABEL_SHARE));
  const labelWidth = Math.max(...wrappedLabels.flat().map((line) => textRuler.measureText(line).width));
  const labelHeight = Math.max(...wrappedLabels.map((lines) => lines.length)) * LINE_HEIGHT;
  const sideMargin = labelWidth + LABEL_GAP;
  const endMargin = labelHeight + LABEL_GAP;
  const diameter = Math.min(width - 2 * sideMargin, MAX_DIAMETER);

  const angularaxis = {
    tickvals: angles,
    ticktext: wrappedLabels.map((lines) => lines.join("<br>")),
    ticks: "",
    rotation: 90,
    direction: "clockwise",
    gridcolor,
    linecolor: gridcolor,
  };
  const radialaxis = { range, gridcolor, showline: false, angle: 90 - 180 / labels.length, tickangle: 90 - 180 / labels.length };
  const layout = {
    height: diameter + 2 * endMargin,
    margin: { l: sideMargin, r: sideMargin, t: endMargin, b: endMargin },
    showlegend: false, // the page has its own, in which long names wrap
    dragmode: false,
    polar: { bgcolor: TRANSPARENT, angularaxis, radialaxis },
  };
  return { traces, layout };
}

async function drawChart() {
  const json = document.getElementById("chart-data")?.textContent;
  document.getElementById("chart-card").hidden = !json;

  // Plotly takes colours and sizes as fixed values, so the chart is drawn again when the scheme or the width changes.
  const state = [json, darkScheme.matches, chartElement.clientWidth].join();
  if (!json || !isNearViewport || state === drawnState) {
    return;
  }

  drawnState = state;
  await loadPlotly();

  const data = JSON.parse(json);
  const narrow = chartElement.clientWidth < NARROW_WIDTH;
  const fontSize = narrow ? 10 : 12;
  textRuler.font = `${fontSize}px ${pageStyle.fontFamily}`;

  const buildChart = { bars: barChart, radar: radarChart }[data.kind];
  const { traces, layout } = buildChart(data, narrow, pageStyle.getPropertyValue("--line"));
  Object.assign(layout, {
    legend: { orientation: "h", xref: "container", yref: "container", x: 0, y: 1, yanchor: "top" },
    font: { family: pageStyle.fontFamily, color: pageStyle.color, size: fontSize },
    paper_bgcolor: TRANSPARENT,
    plot_bgcolor: TRANSPARENT,
  });

  chartElement.style.height = `${layout.height}px`;
  Plotly.react(chartElement, traces, layout, { displayModeBar: false, responsive: true });
}

const viewportObserver = new IntersectionObserver(
  (entries) => {
    isNearViewport ||= entries.some((entry) => entry.isIntersecting);
    drawChart();
  },
  { rootMargin: "300px" },
);
viewportObserver.observe(chartElement);
drawChart();

darkScheme.addEventListener("change", drawChart);
window.addEventListener("resize", drawChart);

// A board that refreshes itself may bring new data for the chart.
document.addEventListener("htmx:afterSettle", drawChart);

// A table that refreshes itself must not lose the models that a visitor has ticked.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.querySelector("[data-live] :checked, [data-live] :focus")) {
    event.preventDefault();
  }
});
