// Draws each <figure data-chart> from the embedded tables.
const study = JSON.parse(document.getElementById("study").textContent);
for (const dataset of study) {
  dataset.groups = dataset.groups.map(([grouping, group, judged]) => ({ grouping, group, judged }));
  for (const { columns } of dataset.views) {
    for (const [name, { values, codes }] of Object.entries(columns)) {
      columns[name] = codes ? codes.map((code) => values[code]) : values;
    }
  }
  dataset.isCrowded = Object.values(dataset.charts).some((chart) => isCrowded(chart, dataset));
}
const drawn = new Map(); // figure -> what it shows now
const SQUEEZE = 0.85; // how far a panel may shrink before its row wraps, or a chart before it scrolls
const EMBEDDING = { renderer: "svg", actions: false, tooltip: false };

function rowsOf(chart, view, chosen) {
  const columns = Object.entries(view.columns);
  const filters = chart.by.map((key) => [view.columns[key], chosen[key]]);
  if (chart.only) filters.push([view.columns[chart.only], true]);
  const rows = [];
  for (let i = 0; i < columns[0][1].length; i++) {
    if (filters.every(([values, wanted]) => values[i] === wanted)) {
      rows.push(Object.fromEntries(columns.map(([name, values]) => [name, values[i]])));
    }
  }
  return rows;
}

function footnotesOf(chart, rows) {
  const fits = ({ column, value }) => rows.some((row) => (value === null ? row[column] !== null : row[column] === value));
  return [...new Set(chart.footnotes.filter(fits).map(({ text }) => text))];
}

// Panels wrap and stretch to fill the figure, so text keeps its size on a phone.
function fit(spec, rows, available) {
  const { gutter, widest } = spec.usermeta;
  const room = available - gutter;
  if (available < 640) spec.config.legend.columns = 2;
  if (spec.columns) {
    const panels = new Set(rows.map((row) => row[spec.facet.field])).size;
    const most = Math.floor((room + spec.spacing) / (SQUEEZE * spec.spec.width + spec.spacing));
    spec.columns = Math.max(1, Math.min(spec.columns, panels, most));
    const width = (room + spec.spacing) / spec.columns - spec.spacing;
    spec.spec.width = Math.min(widest, Math.max(100, Math.floor(width)));
  } else {
    spec.width = Math.min(widest, Math.max(spec.usermeta.narrowest, room));
  }
}

// A saved chart carries every note that stands around it on the page.
async function save(spec, title, notes) {
  const subtitle = notes.flatMap((note) => note.match(/\S.{0,104}(?=\s|$)|\S+/g));
  const titled = { ...spec, title: { text: title, subtitle, frame: "bounds" } };
  const { view, finalize } = await vegaEmbed(document.createElement("div"), titled, EMBEDDING);
  const link = document.createElement("a");
  link.href = `data:image/svg+xml,${encodeURIComponent(await view.toSVG())}`;
  link.download = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120)}.svg`;
  link.click();
  finalize();
}

function fillLines(box, lines) {
  box.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("p"), { textContent })));
}

// `steadily` makes a change to the page without moving what the reader sees.
async function draw(figure, dataset, selection, steadily) {
  const chart = dataset.charts[figure.dataset.chart];
  const view = dataset.views[chart.view];
  const own = [...figure.querySelectorAll("select")].map((select) => [select.name, select.value]);
  const chosen = { ...selection, ...Object.fromEntries(own) };
  const state = JSON.stringify([figure.clientWidth, chosen.find, chart.by.map((key) => chosen[key])]);
  if (drawn.get(figure)?.state === state) return;

  const { rows, notes } = chooseGroups(rowsOf(chart, view, chosen), chart, view, dataset, chosen);
  const footnotes = footnotesOf(chart, rows);
  const label = new Map(dataset.metrics).get(chosen.metric);
  const score = dataset.atK.includes(chosen.metric) ? `${label}@${chosen.k}` : label;
  const words = { ...chosen, ...dataset.words, score, at: chosen.k ? ` at k = ${chosen.k}` : "" };
  const filled = (text) => text.replace(/{(\w+)}/g, (_, key) => words[key]);
  const title = filled(chart.title);

  // The old chart stays until the new one is ready.
  const [plot, holder] = [figure.querySelector(".plot"), document.createElement("div")];
  const spec = JSON.parse(JSON.stringify(chart.spec), (key, part) => (key === "axis" && part?.title ? { ...part, title: filled(part.title) } : part));
  let result;
  if (rows.length) {
    spec.datasets = { rows };
    fit(spec, rows, figure.clientWidth);
    result = await vegaEmbed(holder, spec, EMBEDDING);
    // Labels' widths are estimates, and fonts differ, so a chart may shrink a little to fit.
    const svg = holder.querySelector("svg");
    svg.style.minWidth = `${SQUEEZE ** 2 * svg.getAttribute("width")}px`;
  }
  const details = figure.querySelector("details");
  details.ontoggle = () => fillTable(details.querySelector("table"), chart.fields, details.open ? rows : [], result?.view);
  steadily(() => {
    figure.querySelector(".title").textContent = title;
    plot.replaceChildren(...(result ? [holder] : []));
    Object.assign(figure.querySelector(".empty"), { hidden: Boolean(result), textContent: notes.join(" ") || chart.empty });
    fillLines(figure.querySelector(".missing"), result ? notes : []);
    fillLines(figure.querySelector(".footnotes"), footnotes);
    figure.querySelector(".tools").hidden = !result;
    details.ontoggle();
  });
  offerTooltips(plot, chart.fields, result?.view, Boolean((spec.spec ?? spec).height.step));
  figure.querySelector(".save").onclick = (event) => {
    event.preventDefault();
    save(spec, title, [chart.note, ...notes, ...footnotes]).catch(console.error);
  };
  drawn.get(figure)?.result?.finalize();
  drawn.set(figure, { state, result });
  await new Promise((resolve) => setTimeout(resolve)); // lets the browser paint
}
