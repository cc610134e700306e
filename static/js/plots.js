// Draws the figures of leaderboard/views/plots.py. Plotly is large, so it is fetched only when a plot is about to be seen.

const PLOTLY_URL = document.currentScript.dataset.plotly;
const NARROW_WIDTH = 480;
// A label of the radar wraps at this share of the plot's width.
const LABEL_SHARE = 0.25;
// So does the text that a point shows on hover, which Plotly would cut off.
const HOVER_SHARE = 0.7;
const LABEL_GAP = 12;
const LINE_HEIGHT = 16;
const MAX_DIAMETER = 340;

const pageStyle = getComputedStyle(document.body);
const darkScheme = matchMedia("(prefers-color-scheme: dark)");
const textRuler = document.createElement("canvas").getContext("2d");
const drawnStates = new WeakMap();
let plotlyLoaded;

function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = PLOTLY_URL;
    script.onload = resolve;
    script.onerror = reject;
    document.head.append(script);
  });
  return plotlyLoaded;
}

// Plotly knows no CSS variables. Only colours are replaced, since a model could be called "var(--text)".
function withPageColours(key, value) {
  if (!key.endsWith("color")) {
    return value;
  }
  const lookUp = (colour) => pageStyle.getPropertyValue(colour.slice("var(".length, -1));
  return Array.isArray(value) ? value.map(lookUp) : lookUp(value);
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

// Plotly makes no room for a radar's labels. So they are wrapped, and the margins are as large as the largest.
function fitRadar(plot, layout) {
  const spokes = layout.polar.angularaxis;
  const labels = spokes.ticktext.map((label) => wrapLabel(label, plot.clientWidth * LABEL_SHARE));
  spokes.ticktext = labels.map((lines) => lines.join("<br>"));

  const side = LABEL_GAP + Math.max(...labels.flat().map((line) => textRuler.measureText(line).width));
  const end = LABEL_GAP + LINE_HEIGHT * Math.max(...labels.map((lines) => lines.length));
  const diameter = Math.min(plot.clientWidth - 2 * side, MAX_DIAMETER);
  layout.margin = { l: side, r: side, t: end, b: end };
  plot.style.height = `${diameter + 2 * end}px`;
}

function wrapHoverText(text, maxWidth) {
  const lines = text.split("<br>").flatMap((line) => wrapLabel(line, maxWidth));
  return lines.join("<br>");
}

function followLink({ points: [point] }) {
  if (point.customdata) {
    location.assign(point.customdata);
  }
}

async function draw(plot) {
  await loadPlotly();
  const json = plot.parentElement?.querySelector("script").textContent;

  // Plotly takes colours and sizes as fixed values, so a plot is drawn again when the scheme or the width changes.
  const state = [json, darkScheme.matches, plot.clientWidth].join();
  if (!json || state === drawnStates.get(plot)) {
    return;
  }
  drawnStates.set(plot, state);

  const { data, layout } = JSON.parse(json, withPageColours);
  const cardColour = pageStyle.getPropertyValue("--card");
  layout.font = { family: pageStyle.fontFamily, color: pageStyle.color, size: plot.clientWidth < NARROW_WIDTH ? 10 : 12 };
  textRuler.font = `${layout.font.size}px ${layout.font.family}`;
  for (const trace of data) {
    trace.hovertext = trace.hovertext.map((text) => wrapHoverText(text, plot.clientWidth * HOVER_SHARE));
  }
  if (layout.polar) {
    fitRadar(plot, layout);
  }
  Object.assign(layout, {
    width: plot.clientWidth,
    height: plot.clientHeight,
    paper_bgcolor: cardColour,
    plot_bgcolor: cardColour,
    hoverlabel: { bgcolor: cardColour, font: layout.font },
    showlegend: false, // the page has its own, in which long names wrap
    dragmode: false, // a finger on the plot scrolls the page
  });

  await Plotly.react(plot, data, layout, { displayModeBar: false });
  plot.removeAllListeners("plotly_click");
  plot.on("plotly_click", followLink);
}

const viewportObserver = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "100px" },
);

// A new observation reports at once, so this also draws the plots that are in view already.
function watchPlots() {
  viewportObserver.disconnect();
  document.querySelectorAll(".plot").forEach((plot) => viewportObserver.observe(plot));
}

watchPlots();
darkScheme.addEventListener("change", watchPlots);
window.addEventListener("resize", watchPlots);
// A board that refreshes itself may bring new scores.
document.addEventListener("htmx:afterSettle", watchPlots);
