// Draws each <figure data-chart> from the embedded tables and keeps it in step with the selectors.
// Names come from users' files, so they reach the page through textContent and Vega only.
"use strict";

const study = JSON.parse(document.getElementById("study").textContent);
for (const view of Object.values(study.views)) {
  for (const [name, { values, codes }] of Object.entries(view)) {
    view[name] = codes ? codes.map((code) => values[code]) : values;
  }
}
const selectors = Object.fromEntries(
  [...document.querySelectorAll("#selectors select")].map((select) => [select.name, select]),
);
const drawn = new Map(); // figure -> what it shows now
const SQUEEZE = 0.85; // how far a panel may shrink before its row wraps

function selection() {
  const { dataset, metric, k, grouping } = selectors;
  return { dataset: dataset.value, metric: metric.value, k: Number(k.value), grouping: grouping.value };
}

function offerGroupings() {
  const previous = selectors.grouping.value;
  const names = new Map(study.groupings).get(selectors.dataset.value);
  selectors.grouping.replaceChildren(...names.map((name) => new Option(name, name)));
  if (names.includes(previous)) selectors.grouping.value = previous;
}

function rowsOf(chart, chosen) {
  const columns = Object.entries(study.views[chart.view]);
  const filters = chart.by.map((key) => [study.views[chart.view][key], chosen[key]]);
  if (chart.only) filters.push([study.views[chart.view][chart.only], true]);
  const rows = [];
  for (let i = 0; i < columns[0][1].length; i++) {
    if (filters.every(([values, wanted]) => values[i] === wanted)) {
      rows.push(Object.fromEntries(columns.map(([name, values]) => [name, values[i]])));
    }
  }
  return rows;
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

function fillTable(table, fields, rows, formatter) {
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
      const [cell, value] = [line.insertCell(), row[field.name]];
      cell.textContent = value === null ? "–" : field.format ? formatter(field.format)(value) : value;
      cell.classList.toggle("number", Boolean(field.format));
    }
  }
}

async function draw(figure) {
  const chart = study.charts[figure.dataset.chart];
  const measure = figure.querySelector("select")?.value;
  const chosen = { ...selection(), measure, ...JSON.parse(figure.dataset.fixed) };
  const state = JSON.stringify([figure.clientWidth, chart.by.map((key) => chosen[key])]);
  if (drawn.get(figure)?.state === state) return;
  drawn.get(figure)?.result?.finalize();

  const rows = rowsOf(chart, chosen);
  const words = { ...chosen, score: `${study.metrics[chosen.metric]}@${chosen.k}` };
  figure.querySelector(".title").textContent = chart.title.replace(/{(\w+)}/g, (_, key) => words[key]);
  figure.querySelector(".empty").hidden = rows.length > 0;
  figure.querySelector(".mark").hidden = !rows.some((row) => row.flagged);

  // The old chart stays until the new one is ready, so that the page does not jump.
  const [plot, holder] = [figure.querySelector(".plot"), document.createElement("div")];
  let result;
  if (rows.length) {
    const spec = structuredClone(chart.spec);
    spec.datasets = { rows };
    spec.params = ["score", "measure"].map((name) => ({ name, value: words[name] ?? "" }));
    fit(spec, rows, figure.clientWidth);
    result = await vegaEmbed(holder, spec, { renderer: "svg", actions: false });
  }
  plot.replaceChildren(...(result ? [holder] : []));
  const details = figure.querySelector("details");
  details.hidden = !result;
  details.ontoggle = () => {
    const table = details.querySelector("table");
    fillTable(table, chart.fields, details.open ? rows : [], result?.view.locale().format);
  };
  details.ontoggle();
  const save = figure.querySelector(".save");
  save.hidden = !result;
  save.onclick = () => {
    const svg = new XMLSerializer().serializeToString(plot.querySelector("svg"));
    save.href = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  };
  drawn.set(figure, { state, result });
  await new Promise((resolve) => setTimeout(resolve)); // lets the browser paint
}

// One redraw at a time, so that a quick second choice cannot be overtaken by the first.
let queue = Promise.resolve();
let waiting = 0;
function redraw() {
  waiting++;
  document.body.setAttribute("aria-busy", "true");
  const chosen = selection();
  for (const part of document.querySelectorAll("[data-when]")) {
    part.hidden = Object.entries(JSON.parse(part.dataset.when)).some(([key, value]) => chosen[key] !== value);
  }
  queue = queue.then(async () => {
    for (const figure of document.querySelectorAll("figure[data-chart]")) {
      await draw(figure).catch(console.error);
    }
    document.body.setAttribute("aria-busy", String(--waiting > 0));
  });
}

selectors.dataset.addEventListener("change", offerGroupings);
document.addEventListener("change", redraw);
window.addEventListener("resize", redraw);
offerGroupings();
redraw();
