// Keeps the selectors, the address and the figures in step.
const controls = Object.fromEntries([...bar.elements].map((control) => [control.name, control]));
const notice = document.getElementById("notice");
const SHARED = ["metric", "k", "grouping"];
let anchor = ""; // the section that the address names
let lastAddress; // as last read or written. A new one scrolls the page before it is announced.

const current = () => study.find((dataset) => dataset.name === controls.dataset.value);

const datasetOf = (element) => study.find(({ name }) => name === JSON.parse(element.closest("[data-when]").dataset.when).dataset);
const ownSelects = [...document.querySelectorAll("figure select")];
const addressOf = (select) => `${select.closest("figure").dataset.chart}.${select.name}`;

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
    if (name !== "k") controls[name].value = dataset[name]; // that of the leading finding
    if (choices[name].some(([value]) => value === String(wanted[name]))) controls[name].value = wanted[name];
    else if (wanted[name] && name !== "k") changed.push(`${dataset.name} has no ${name} ${wanted[name]}, so this shows ${controls[name].value}.`);
  }
  for (const name of ["dataset", ...SHARED]) controls[name].parentElement.hidden = controls[name].options.length < 2;
  controls.find.parentElement.hidden = !dataset.isCrowded;
  controls.find.value = controls.find.parentElement.hidden ? "" : (wanted.find ?? "");
  Object.assign(notice, { hidden: !changed.length, textContent: changed.join(" ") });
}

// A figure's own selectors offer what its rows hold.
function offerOwn(select, wanted) {
  const dataset = datasetOf(select);
  const names = dataset.charts[select.closest("figure").dataset.chart].choices[select.name];
  const usual = select.name === "model" && names.includes(dataset.model) ? dataset.model : names[0];
  select.replaceChildren(...names.map((name) => new Option(name, name, name === usual)));
  select.value = dataset === current() && names.includes(wanted) ? wanted : usual;
  select.parentElement.hidden = names.length < 2;
}

function writeAddress(method) {
  const chosen = new URLSearchParams(Object.entries(selection()).filter(([, value]) => value !== ""));
  for (const select of ownSelects) {
    if (datasetOf(select) === current() && select.selectedOptions[0]?.defaultSelected === false) chosen.set(addressOf(select), select.value);
  }
  try {
    history[method](null, "", `#${anchor}?${chosen}`);
  } catch {
    // A page that is embedded in another has no address of its own.
  }
  lastAddress = location.hash;
}

// The address alone decides: what it does not name goes back to its default.
function readAddress() {
  lastAddress = location.hash;
  const [, section, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const wanted = Object.fromEntries(new URLSearchParams(query));
  offer(wanted);
  for (const select of ownSelects) offerOwn(select, wanted[addressOf(select)]);
  show();
  goTo(section);
}

// Until its charts are drawn, the page may be too short to bring a section to the top.
function goTo(id) {
  anchor = id;
  const section = sections.find((one) => one.id === id);
  if (!section) return redraw();
  section.querySelector("details.more")?.setAttribute("open", "");
  section.tabIndex = -1;
  section.focus({ preventScroll: true });
  section.scrollIntoView();
  redraw(() => anchor === id && section.scrollIntoView());
}

// The address names the section that the reader has scrolled to.
function followScroll() {
  const named = sections.find((one) => one.id === anchor);
  const isHeadingSeen = named && topOf(named) >= 0 && topOf(named) < innerHeight;
  const seen = scrollY ? (inView(sections)?.id ?? anchor) : "";
  if (waiting || isHeadingSeen || seen === anchor || location.hash !== lastAddress) return;
  anchor = seen;
  writeAddress("replaceState");
}

// Show the chosen dataset's parts, and say which selectors each section leaves aside.
function show() {
  const chosen = selection();
  for (const part of document.querySelectorAll("[data-when]")) {
    part.hidden = Object.entries(JSON.parse(part.dataset.when)).some(([key, value]) => chosen[key] !== value);
  }
  for (const note of document.querySelectorAll(".follows")) {
    const part = note.parentElement.querySelector(":scope > [data-when]:not([hidden])");
    const followers = [...(part?.querySelectorAll("[data-chart], [data-when]") ?? [])];
    const followed = followers.flatMap(({ dataset }) =>
      dataset.chart ? current().charts[dataset.chart].by : Object.keys(JSON.parse(dataset.when)),
    );
    const ignored = SHARED.filter((name) => followers.length && !followed.includes(name) && !controls[name].parentElement.hidden);
    note.textContent = !part ? `There is nothing to show for ${chosen.dataset}.` : ignored.length ? `This section does not follow the choice of ${new Intl.ListFormat("en-GB", { type: "disjunction" }).format(ignored)}.` : "";
  }
}

// One redraw at a time, so that a quick second choice cannot be overtaken by the first.
let queue = Promise.resolve();
let waiting = 0;
function redraw(afterwards) {
  waiting++;
  document.body.setAttribute("aria-busy", "true");
  queue = queue.then(async () => {
    // Parts that are not yet drawn must not shorten the page, which would scroll it.
    document.body.style.minHeight = `${document.body.offsetHeight}px`;
    let pinned = keepingPlace(place(), show);
    let [left, dataset, chosen] = [scrollY, current(), selection()];
    const steadily = (change) => {
      pinned = keepingPlace(scrollY === left ? pinned : place(), change);
      left = scrollY;
    };
    const figures = [...document.querySelectorAll("figure[data-chart]")].filter(isShown);
    for (const figure of waiting > 1 && !afterwards ? [] : figures) {
      await draw(figure, dataset, chosen, steadily).catch(console.error);
    }
    document.body.style.minHeight = "";
    afterwards?.();
    document.body.setAttribute("aria-busy", String(--waiting > 0));
    followScroll();
  });
}

function choose(target) {
  if (!target.closest("figure") && target !== controls.find) offer(selection());
  writeAddress("replaceState");
  redraw();
}

document.addEventListener("change", ({ target }) => choose(target));
controls.find.addEventListener("input", ({ target }) => choose(target));
bar.addEventListener("submit", (event) => event.preventDefault());
for (const details of document.querySelectorAll("details.more")) details.addEventListener("toggle", () => redraw());
for (const link of document.querySelectorAll("nav a")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    goTo(link.hash.slice(1));
    writeAddress("pushState");
  });
}
window.addEventListener("hashchange", readAddress);
window.addEventListener("scroll", followScroll);
window.addEventListener("resize", () => redraw());
readAddress();
