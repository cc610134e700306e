// Draws the page's chart from the JSON in `#chart-data`, as bars or as a radar.
// Plotly is large, so it is fetched only when the chart is about to be seen.

const NARROW_WIDTH = 640;
const SERIES_COLOURS = 6;
const TRANSPARENT = "rgba(0,0,0,0)";

const chartElement = document.getElementById("chart");
const pageStyle = getComputedStyle(document.body);

let plotlyLoaded;
let isNearViewport = false;
let drawnJson;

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
  const traces = series.map(({ name, values }, index) => ({
    type: "bar",
    name,
    orientation: narrow ? "h" : "v",
    x: narrow ? values : positions,
    y: narrow ? positions : values,
    customdata: labels,
    marker: { color: seriesColour(index) },
    hovertemplate: `%{customdata}<br>%{fullData.name}: %{${narrow ? "x" : "y"}:.2f}<extra></extra>`,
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

function radarChart({ labels, series, range }, narrow, gridcolor) {
  const angles = labels.map((_, index) => (360 * index) / labels.length);
  const closeLoop = (values) => [...values, values[0]];
  const traces = series.map(({ name, values }, index) => ({
    type: "scatterpolar",
    name,
    r: closeLoop(values),
    theta: closeLoop(angles),
    customdata: closeLoop(labels),
    line: { color: seriesColour(index), width: 2 },
    hovertemplate: "%{fullData.name}<br>%{customdata}: %{r:.2f}<extra></extra>",
  }));

  const ticktext = narrow ? labels.map((label) => label.replaceAll(" ", "<br>")) : labels;
  const angularaxis = {
    tickvals: angles,
    ticktext,
    rotation: 90,
    direction: "clockwise",
    gridcolor,
    linecolor: gridcolor,
  };
  const radialaxis = { range, gridcolor, showline: false, angle: 90, tickangle: 90 };
  const layout = {
    height: narrow ? 300 + 20 * series.length : 460,
    margin: { l: 62, r: 62, t: 70, b: 40 },
    dragmode: false,
    polar: { bgcolor: TRANSPARENT, angularaxis, radialaxis },
  };
  return { traces, layout };
}

async function drawChart() {
  const json = document.getElementById("chart-data")?.textContent;
  document.getElementById("chart-card").hidden = !json;
  if (!json || !isNearViewport || json === drawnJson) {
    return;
  }

  drawnJson = json;
  await loadPlotly();

  const data = JSON.parse(json);
  const narrow = chartElement.clientWidth < NARROW_WIDTH;
  const buildChart = { bars: barChart, radar: radarChart }[data.kind];
  const { traces, layout } = buildChart(data, narrow, pageStyle.getPropertyValue("--line"));
  Object.assign(layout, {
    legend: { orientation: "h", xref: "container", yref: "container", x: 0, y: 1, yanchor: "top" },
    font: { family: pageStyle.fontFamily, color: pageStyle.color, size: narrow ? 10 : 12 },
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

// A board that refreshes itself may bring new data for the chart.
document.addEventListener("htmx:afterSettle", drawChart);

// A table that refreshes itself must not lose the models that a visitor has ticked.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.querySelector("[data-live] :checked, [data-live] :focus")) {
    event.preventDefault();
  }
});
