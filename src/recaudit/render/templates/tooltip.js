// A row's values beside its mark, for the mouse, a tap or the keyboard.
// Names come from users' files, so they reach the page through textContent and Vega only.
const tooltip = document.getElementById("vg-tooltip-element");

function printed(field, value, view) {
  if (value === null || value === undefined) return "–";
  if (!field.format) return value;
  const text = view.locale().format(field.format)(value);
  return /[1-9]/.test(text) ? text : text.replace(/^[+−-]/, "");
}

function showTooltip(row, fields, view, x, y) {
  const known = fields.filter((field) => row?.[field.name] !== null && row?.[field.name] !== undefined);
  tooltip.hidden = known.length < 2; // a reference line stands for no row
  if (tooltip.hidden) return;
  const table = document.createElement("table");
  for (const field of known) {
    const line = table.insertRow();
    line.insertCell().textContent = field.title;
    line.insertCell().textContent = printed(field, row[field.name], view);
  }
  tooltip.replaceChildren(table);
  const { clientWidth, clientHeight } = document.documentElement;
  tooltip.style.left = `${Math.max(4, Math.min(x + 12, clientWidth - tooltip.offsetWidth - 4))}px`;
  tooltip.style.top = `${Math.max(4, Math.min(y + 12, clientHeight - tooltip.offsetHeight - 4))}px`;
}

function offerTooltips(plot, rows, fields, view) {
  const marks = [...plot.querySelectorAll(".role-mark > *")];
  const rowOf = (element) => element?.__data__?.datum;
  const pointed = (event) => showTooltip(rowOf(event.target), fields, view, event.clientX, event.clientY);
  const hide = () => (tooltip.hidden = true);
  let at = -1;
  plot.onpointermove = plot.onclick = pointed;
  plot.onpointerleave = (event) => event.pointerType === "mouse" && hide();
  plot.onblur = hide;
  plot.onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") hide();
    if (!step || !rows.length) return;
    event.preventDefault();
    at = Math.max(0, Math.min(rows.length - 1, at + step));
    const same = (mark) => fields.every(({ name }) => rowOf(mark)?.[name] === rows[at][name]);
    const box = (marks.findLast(same) ?? plot).getBoundingClientRect();
    showTooltip(rows[at], fields, view, box.left + box.width / 2, box.top + Math.min(box.height, 20));
  };
}

document.addEventListener("pointerdown", (event) => {
  if (!event.target.closest(".plot")) tooltip.hidden = true;
});
