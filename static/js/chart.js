// Draws the board's chart. Plotly is large, so it is fetched only once there is something to draw.
const COLOURS = ["#4c6ef5", "#f08c00", "#12a594", "#b36ae2", "#e5648b", "#7f8b9e"];
const target = document.getElementById("chart");
let plotly;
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

async function draw() {
  const source = document.getElementById("chart-data")?.textContent;
  if (!source || source === drawn) return;
  drawn = source;
  await loadPlotly();
  document.getElementById("chart-card").hidden = false;
  const { models, series, range } = JSON.parse(source);
  const style = getComputedStyle(document.body);
  const narrow = target.clientWidth < 640;
  const places = models.map((_, index) => index);
  const traces = series.map(({ name, values }, index) => ({
    type: "bar",
    name,
    orientation: narrow ? "h" : "v",
    x: narrow ? values : places,
    y: narrow ? places : values,
    customdata: models,
    marker: { color: COLOURS[index % COLOURS.length] },
    hovertemplate: `%{customdata}<br>${name}: %{${narrow ? "x" : "y"}:.2f}<extra></extra>`,
  }));
  const scores = { range, fixedrange: true, gridcolor: style.getPropertyValue("--line"), zeroline: false };
  const names = { tickvals: places, ticktext: models, fixedrange: true, automargin: true, showgrid: false, zeroline: false };
  const layout = {
    height: narrow ? 130 + models.length * series.length * 15 : 380,
    margin: { l: 30, r: 10, t: 10, b: 30 },
    bargap: 0.3,
    xaxis: narrow ? scores : names,
    yaxis: narrow ? { ...names, autorange: "reversed" } : scores,
    legend: { orientation: "h", xref: "container", yref: "container", x: 0, y: 1, yanchor: "top" },
    font: { family: style.fontFamily, color: style.color },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
  };
  target.style.height = `${layout.height}px`;
  Plotly.react(target, traces, layout, { displayModeBar: false, responsive: true });
}

draw();
document.addEventListener("htmx:afterSettle", draw);
