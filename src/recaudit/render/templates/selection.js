// Keeps the selectors, the address and the figures in step.
const form = document.getElementById("selectors");
const controls = Object.fromEntries([...form.elements].map((control) => [control.name, control]));
const notice = document.getElementById("notice");
const SHARED = ["metric", "k", "grouping"];
let anchor = ""; // the section that the address names

const current = () => study.find((dataset) => dataset.name === controls.dataset.value);

function selection() {
  const chosen = Object.fromEntries(Object.entries(controls).map(([name, control]) => [name, control.value]));
  return { ...chosen, k: Number(chosen.k), find: chosen.find.trim() };
}

// Offer the dataset's own choices, and say so if one of the reader's had to change.
function offer(wanted) {
  controls.dataset.replaceChildren(...study.map(({ name }) => new Option(name, name)));
  if (study.some(({ name }) => name === wanted.dataset)) controls.dataset.value = wanted.dataset;
  const dataset = current();
  const pairs = (values) => values.map((value) => [String(value), String(value)]);
  const choices = { metric: dataset.metrics, k: pairs(dataset.lengths), grouping: pairs(dataset.groupings) };
  const changed = [];
  for (const name of SHARED) {
    controls[name].replaceChildren(...choices[name].map(([value, text]) => new Option(text, value)));
    if (name === "grouping") controls.grouping.value = dataset.grouping; // that of the leading finding
    if (choices[name].some(([value]) => value === String(wanted[name]))) controls[name].value = wanted[name];
    else if (wanted[name] && name !== "k") changed.push(`${dataset.name} has no ${name} ${wanted[name]}, so this shows ${controls[name].value}.`);
  }
  for (const name of ["dataset", ...SHARED]) controls[name].parentElement.hidden = controls[name].options.length < 2;
  controls.find.parentElement.hidden = dataset.groups <= MOST_GROUPS;
  controls.find.value = controls.find.parentElement.hidden ? "" : (wanted.find ?? "");
  Object.assign(notice, { hidden: !changed.length, textContent: changed.join(" ") });
}

function writeAddress(method) {
  const chosen = new URLSearchParams(Object.entries(selection()).filter(([, value]) => value !== ""));
  for (const select of document.querySelectorAll("figure select[data-touched]")) {
    chosen.set(`${select.closest("figure").dataset.chart}.${select.name}`, select.value);
  }
  try {
    history[method](null, "", `#${anchor}?${chosen}`);
  } catch {
    // A page that is embedded in another has no address of its own.
  }
}

function readAddress() {
  const [, section, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const wanted = Object.fromEntries(new URLSearchParams(query));
  anchor = section;
  offer(query ? wanted : selection());
  show();
  for (const figure of visibleFigures()) {
    ownChoices(figure, current(), current().views[current().charts[figure.dataset.chart].view]);
    for (const select of figure.querySelectorAll("select")) {
      const value = wanted[`${figure.dataset.chart}.${select.name}`];
      if ([...select.options].some((option) => option.value === value)) Object.assign(select, { value }).dataset.touched = "true";
    }
  }
  goTo(anchor);
}

// Charts above a section move it as they are drawn, so go there again once they are done.
function goTo(section) {
  const go = () => section && document.getElementById(section)?.scrollIntoView();
  go();
  redraw(go);
}

function visibleFigures() {
  return [...document.querySelectorAll("figure[data-chart]")].filter((figure) => !figure.closest("[hidden]"));
}

// Show the chosen dataset's parts, and say which selectors each section leaves aside.
function show() {
  const chosen = selection();
  for (const part of document.querySelectorAll("[data-when]")) {
    part.hidden = Object.entries(JSON.parse(part.dataset.when)).some(([key, value]) => chosen[key] !== value);
  }
  for (const note of document.querySelectorAll(".follows")) {
    const part = note.parentElement.querySelector(":scope > [data-when]:not([hidden])");
    const followed = [...(part?.querySelectorAll("figure[data-chart]") ?? [])].flatMap((figure) => current().charts[figure.dataset.chart].by);
    const ignored = SHARED.filter((name) => !followed.includes(name) && !controls[name].parentElement.hidden);
    note.textContent = !part ? `There is nothing to show for ${chosen.dataset}.` : ignored.length ? `This section does not follow the choice of ${ignored.join(" or ")}.` : "";
  }
}

// One redraw at a time, so that a quick second choice cannot be overtaken by the first.
let queue = Promise.resolve();
let waiting = 0;
function redraw(afterwards) {
  waiting++;
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    show();
    const [dataset, chosen] = [current(), selection()];
    for (const figure of waiting > 1 && !afterwards ? [] : visibleFigures()) {
      await draw(figure, dataset, chosen).catch(console.error);
    }
    afterwards?.();
    document.body.setAttribute("aria-busy", String(--waiting > 0));
  });
}

document.addEventListener("change", ({ target }) => {
  if (target.closest("figure")) target.dataset.touched = "true";
  else offer(selection());
  writeAddress("replaceState");
  redraw();
});
controls.find.addEventListener("input", () => redraw());
form.addEventListener("submit", (event) => event.preventDefault());
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    anchor = link.hash.slice(1);
    writeAddress("pushState");
    goTo(anchor);
  });
}
window.addEventListener("hashchange", readAddress);
window.addEventListener("resize", () => redraw());
readAddress();
