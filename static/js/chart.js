// Draws the page's chart. Plotly is large, so it is fetched only when the chart is about to be seen.
const target = document.getElementById("chart");
const style = getComputedStyle(document.body);
const colour = (index) => style.getPropertyValue(`--series${(index % 6) + 1}`);
let plotly;
let near = false;
let drawn;

function loadPlotly() {
  plotly ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: target.dataset.plotly });
    script.onload = resolve;
    script.onerror = reject;
    document.head.append(script);
  });
  return plotly;
}

function bars({ labels, series, range }, narrow, gridcolor) {
  const places = labels.map((_, index) => index);
  const traces = series.map(({ name, values }, index) => ({
    type: "bar",
    name,
    orientation: narrow ? "h" : "v",
    x: narrow ? values : places,
    y: narrow ? places : values,
    customdata: labels,
    marker: { color: colour(index) },
    hovertemplate: `%{customdata}<br>%{fullData.name}: %{${narrow ? "x" : "y"}:.2f}<extra></extra>`,
  }));
  const scores = { range, fixedrange: true, gridcolor, zeroline: false };
  const names = { tickvals: places, ticktext: labels, fixedrange: true, automargin: true, showgrid: false, zeroline: false };
  const layout = {
    height: narrow ? 130 + labels.length * series.length * 11 : 380,
    margin: { l: 30, r: 10, t: 10, b: 30 },
    bargap: 0.3,
    xaxis: narrow ? scores : { ...names, tickangle: labels.length > 6 ? -25 : 0 },
    yaxis: narrow ? { ...names, autorange: "reversed" } : scores,
  };
  return { traces, layout };
}

function radar({ labels, series, range }, narrow, gridcolor) {
  const angles = labels.map((_, index) => (360 * index) / labels.length);
  const closed = (values) => [...values, values[0]];
  const traces = series.map(({ name, values }, index) => ({
    type: "scatterpolar",
    name,
    r: closed(values),
    theta: closed(angles),
    customdata: closed(labels),
    line: { color: colour(index), width: 2 },
    hovertemplate: "%{fullData.name}<br>%{customdata}: %{r:.2f}<extra></extra>",
  }));
  const ticktext = narrow ? labels.map((label) => label.replaceAll(" ", "<br>")) : labels;
  const angularaxis = { tickvals: angles, ticktext, rotation: 90, direction: "clockwise", gridcolor, linecolor: gridcolor };
  const layout = {
    height: narrow ? 300 + 20 * series.length : 460,
    margin: { l: 62, r: 62, t: 70, b: 40 },
    dragmode: false,
    polar: { bgcolor: "rgba(0,0,0,0)", angularaxis, radialaxis: { range, gridcolor, showline: false, angle: 90, tickangle: 90 } },
  };
  return { traces, layout };
}

async function draw() {
  const source = document.getElementById("chart-data")?.textContent;
  document.getElementById("chart-card").hidden = !source;
  if (!source || !near || source === drawn) return;
  drawn = source;
  await loadPlotly();
  const data = JSON.parse(source);
  const narrow = target.clientWidth < 640;
  const { traces, layout } = { bars, radar }[data.kind](data, narrow, style.getPropertyValue("--line"));
  Object.assign(layout, {
    legend: { orientation: "h", xref: "container", yref: "container", x: 0, y: 1, yanchor: "top" },
    font: { family: style.fontFamily, color: style.color, size: narrow ? 10 : 12 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  });
  target.style.height = `${layout.height}px`;
  Plotly.react(target, traces, layout, { displayModeBar: false, responsive: true });
}

const watcher = new IntersectionObserver(
  (entries) => {
    near ||= entries.some((entry) => entry.isIntersecting);
    draw();
  },
  { rootMargin: "300px" },
);
watcher.observe(target);
draw();
document.addEventListener("htmx:afterSettle", draw);
// A table that refreshes itself must not lose the models that a visitor has ticked.
document.addEventListener("htmx:beforeRequest", (event) => {
  if (document.querySelector("[data-live] :checked, [data-live] :focus")) event.preventDefault();
});
