// Draws each <figure data-chart> from the embedded tables.
const study = JSON.parse(document.getElementById("study").textContent);
for (const view of study.flatMap((dataset) => dataset.views)) {
  for (const [name, { values, codes }] of Object.entries(view)) {
    view[name] = codes ? codes.map((code) => values[code]) : values;
  }
}
const drawn = new Map(); // figure -> what it shows now
const SQUEEZE = 0.85; // how far a panel may shrink before its row wraps, or a chart before it scrolls
const MOST_GROUPS = 24; // in one chart, which then fits a printed page

function rowsOf(chart, view, chosen) {
  const columns = Object.entries(view);
  const filters = chart.by.map((key) => [view[key], chosen[key]]);
  if (chart.only) filters.push([view[chart.only], true]);
  const rows = [];
  for (let i = 0; i < columns[0][1].length; i++) {
    if (filters.every(([values, wanted]) => values[i] === wanted)) {
      rows.push(Object.fromEntries(columns.map(([name, values]) => [name, values[i]])));
    }
  }
  return rows;
}

// The groups that match the search and matter most, and a note if any are left out.
function leading(rows, find) {
  if (!rows.length || !("rank" in rows[0])) return [rows, ""];
  const words = find.toLowerCase().split(/\s+/);
  const found = rows.filter((row) => words.every((word) => `${row.grouping} ${row.group}`.toLowerCase().includes(word)));
  const ranks = [...new Set(found.map((row) => row.rank))].sort((a, b) => a - b);
  if (ranks.length <= MOST_GROUPS) return [found, find && `Groups that match “${find}”. The CSV files hold every group on every metric.`];
  const note = `These are the ${MOST_GROUPS} groups that matter most. “Find a group” brings up others, and the CSV files hold all.`;
  return [found.filter((row) => row.rank <= ranks[MOST_GROUPS - 1]), note];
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

function fillTable(table, fields, rows, view) {
  table.replaceChildren();
  const head = table.createTHead().insertRow();
  for (const field of fields) {
    const cell = head.appendChild(document.createElement("th"));
    cell.textContent = field.title;
    cell.classList.toggle("number", Boolean(field.format));
  }
  const body = table.createTBody();
  for (const row of rows) {
    const line = body.insertRow();
    for (const field of fields) {
      const cell = line.insertCell();
      cell.textContent = printed(field, row[field.name], view);
      cell.classList.toggle("number", Boolean(field.format));
    }
  }
}

async function save(spec, title) {
  const titled = { ...spec, title: { text: title, frame: "bounds" } };
  const { view, finalize } = await vegaEmbed(document.createElement("div"), titled, { renderer: "svg", actions: false, tooltip: false });
  const link = document.createElement("a");
  link.href = `data:image/svg+xml,${encodeURIComponent(await view.toSVG())}`;
  link.download = `${title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 120)}.svg`;
  link.click();
  finalize();
}

// A figure's own selectors offer what its rows hold.
function ownChoices(figure, dataset, view) {
  const chosen = {};
  for (const select of figure.querySelectorAll("select")) {
    if (!select.options.length) {
      select.append(...[...new Set(view[select.name])].map((name) => new Option(name, name)));
      select.value = view[select.name].includes(dataset.model) ? dataset.model : view[select.name][0];
    }
    if (!select.dataset.ready) {
      if (select.name === "measure" && !view.measure.includes(select.value) && view.measure.length) select.value = view.measure[0];
      select.dataset.ready = "true";
    }
    select.parentElement.hidden = select.options.length < 2;
    chosen[select.name] = select.value;
  }
  return chosen;
}

async function draw(figure, dataset, selection) {
  const chart = dataset.charts[figure.dataset.chart];
  const view = dataset.views[chart.view];
  const chosen = { ...selection, ...ownChoices(figure, dataset, view) };
  const state = JSON.stringify([figure.clientWidth, chosen.find, chart.by.map((key) => chosen[key])]);
  if (drawn.get(figure)?.state === state) return;
  drawn.get(figure)?.result?.finalize();

  const [rows, cut] = leading(rowsOf(chart, view, chosen), chosen.find);
  const label = new Map(dataset.metrics).get(chosen.metric);
  const words = { ...chosen, primary: dataset.primary, subject: dataset.subject, score: chosen.k ? `${label}@${chosen.k}` : label, at: chosen.k ? ` at k = ${chosen.k}` : "" };
  const filled = (text) => text.replace(/{(\w+)}/g, (_, key) => words[key]);
  const title = filled(chart.title);
  figure.querySelector(".title").textContent = title;
  figure.querySelector(".empty").hidden = rows.length > 0;
  figure.querySelector(".mark").hidden = !rows.some((row) => row.flagged && String(row.model).endsWith("†"));
  Object.assign(figure.querySelector(".cut"), { hidden: !cut, textContent: cut });

  // The old chart stays until the new one is ready, so that the page does not jump.
  const [plot, holder] = [figure.querySelector(".plot"), document.createElement("div")];
  const spec = JSON.parse(JSON.stringify(chart.spec), (key, part) => (key === "axis" && part?.title ? { ...part, title: filled(part.title) } : part));
  let result;
  if (rows.length) {
    spec.datasets = { rows };
    fit(spec, rows, figure.clientWidth);
    result = await vegaEmbed(holder, spec, { renderer: "svg", actions: false, tooltip: false });
    // Labels' widths are estimates, and fonts differ, so a chart may shrink a little to fit.
    const svg = holder.querySelector("svg");
    svg.style.minWidth = `${SQUEEZE ** 2 * svg.getAttribute("width")}px`;
  }
  plot.replaceChildren(...(result ? [holder] : []));
  offerTooltips(plot, rows, chart.fields, result?.view);
  figure.querySelector(".tools").hidden = !result;
  const details = figure.querySelector("details");
  details.ontoggle = () => fillTable(details.querySelector("table"), chart.fields, details.open ? rows : [], result?.view);
  details.ontoggle();
  figure.querySelector(".save").onclick = (event) => {
    event.preventDefault();
    save(spec, title).catch(console.error);
  };
  drawn.set(figure, { state, result });
  await new Promise((resolve) => setTimeout(resolve)); // lets the browser paint
}
