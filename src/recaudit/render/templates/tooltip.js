// A row's values beside its mark, for the mouse, a tap or the keyboard.
// Names come from users' files, so they reach the page through textContent and Vega only.
const tooltip = document.getElementById("vg-tooltip-element");

function printed(field, value, view) {
  if (value === null || value === undefined) return "–";
  if (!field.format) return value;
  const text = view.locale().format(field.format)(value);
  return /[1-9]/.test(text) ? text : text.replace(/^[+−-]/, "");
}

const rowOf = (element) => element?.__data__?.datum;
const DIRECTIONS = { ArrowRight: [1, 0], ArrowLeft: [-1, 0], ArrowDown: [0, 1], ArrowUp: [0, -1] };
const LEVEL = 4; // pixels by which marks in one line may differ
let described; // the mark that the tooltip stands beside, and where that was

function hideTooltip() {
  tooltip.hidden = true;
  described = undefined;
}

function showTooltip(mark, fields, view, x, y) {
  const row = rowOf(mark);
  const known = fields.filter((field) => row?.[field.name] !== null && row?.[field.name] !== undefined);
  if (known.length < 2) return hideTooltip(); // a reference line stands for no row
  const table = document.createElement("table");
  for (const field of known) {
    const line = table.insertRow();
    line.insertCell().textContent = field.title;
    line.insertCell().textContent = printed(field, row[field.name], view);
  }
  tooltip.replaceChildren(table);
  tooltip.hidden = false;
  described = centreOf(mark);
  const { clientWidth, clientHeight } = document.documentElement;
  const fitsBelow = y + 16 + tooltip.offsetHeight < clientHeight;
  tooltip.style.left = `${Math.max(4, Math.min(x + 12, clientWidth - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${Math.max(4, fitsBelow ? y + 16 : y - 16 - tooltip.offsetHeight)}px`;
}

function centreOf(mark) {
  const { left, top, width, height } = mark.getBoundingClientRect();
  return { mark, x: left + width / 2, y: top + height / 2 };
}

// One mark for each row, with its place on the screen.
function stopsOf(plot, fields) {
  const marks = [...plot.querySelectorAll(".role-mark:is(.mark-rect, .mark-symbol) > *")].reverse();
  const byRow = new Map(marks.map((mark) => [JSON.stringify(fields.map(({ name }) => rowOf(mark)[name])), mark]));
  return [...byRow.values()].reverse().map(centreOf);
}

// In a chart with a line for each group or model, left and right keep to that line.
function nextStop(stops, from, [right, down], hasLines) {
  const costOf = ({ mark, x, y }) => {
    const along = (x - from.x) * right + (y - from.y) * down;
    const across = Math.abs(right ? y - from.y : x - from.x);
    if (along < (hasLines && down ? LEVEL : 0.01) || (hasLines && right && across > LEVEL)) return Infinity;
    if (hasLines) return Math.round(along / LEVEL) * 1e4 + across;
    return mark.parentNode === from.mark.parentNode ? along : 1e4 + along + across;
  };
  const ahead = stops.filter((stop) => costOf(stop) < Infinity);
  return ahead.sort((a, b) => costOf(a) - costOf(b))[0] ?? from;
}

function offerTooltips(plot, fields, view, hasLines) {
  let current;
  const leave = () => {
    current?.classList.remove("current");
    hideTooltip();
  };
  plot.onpointermove = plot.onclick = (event) => showTooltip(event.target, fields, view, event.clientX, event.clientY);
  plot.onpointerleave = (event) => event.pointerType === "mouse" && hideTooltip();
  plot.onblur = leave;
  plot.onkeydown = (event) => {
    if (event.key === "Escape") leave();
    const direction = DIRECTIONS[event.key];
    const stops = direction ? stopsOf(plot, fields) : [];
    if (!stops.length) return;
    event.preventDefault();
    leave();
    const [first] = [...stops].sort((a, b) => (hasLines && Math.round((a.y - b.y) / LEVEL)) || a.x - b.x);
    current = (current ? nextStop(stops, centreOf(current), direction, hasLines) : first).mark;
    current.classList.add("current");
    current.scrollIntoView({ block: "nearest", inline: "nearest" });
    const { x, y } = centreOf(current);
    showTooltip(current, fields, view, x, y);
  };
}

document.addEventListener("pointerdown", (event) => {
  if (!event.target.closest(".plot")) hideTooltip();
});
document.addEventListener(
  "scroll",
  () => {
    const now = described && centreOf(described.mark);
    if (now && Math.hypot(now.x - described.x, now.y - described.y) > 1) hideTooltip();
  },
  { capture: true },
);
