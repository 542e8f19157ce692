// Keeps the reader's place while the page changes around it.
const bar = document.getElementById("selectors");
const sections = [...document.querySelectorAll("main section")];
const topOf = (element) => element.getBoundingClientRect().top;
const isShown = (element) => !element.closest("[hidden], details:not([open]) > :not(summary)");

new ResizeObserver(() => document.body.style.setProperty("--bar", `${bar.offsetHeight}px`)).observe(bar);

// The first that reaches well below the selectors.
function inView(elements) {
  return elements.find((element) => element.getBoundingClientRect().bottom > bar.offsetHeight + 40);
}

function place() {
  const section = inView(sections) ?? sections.at(-1);
  const figure = inView([...section.querySelectorAll("figure")].filter(isShown));
  return figure && topOf(figure) < innerHeight / 2 ? figure : section;
}

// Make a change. `pinned` stays where it is on the screen or, if that hides it, its counterpart.
function keepingPlace(pinned, change) {
  const before = topOf(pinned);
  change();
  let now = pinned;
  if (!isShown(pinned)) {
    const section = pinned.closest("section");
    now = [...section.querySelectorAll(`[data-chart="${pinned.dataset.chart}"]`)].find(isShown) ?? section;
  }
  const isLost = now.tagName !== pinned.tagName || before + now.offsetHeight < 0;
  scrollBy(0, topOf(now) - (isLost ? bar.offsetHeight : before));
  return now;
}
