// A chart's table of numbers, and the copying of any table.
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

// A spreadsheet needs a hyphen for a minus, and would run other text that starts like a formula.
function forSpreadsheet(cell) {
  let text = cell.textContent.trim().replace(/\s+/g, " ");
  if (cell.matches("td.number")) {
    text = text.replaceAll("−", "-");
    if (/^[+-]?[\d,.]+(e[+-]\d+)?%?$/.test(text)) return text.replaceAll(",", "");
  }
  return /^[=+\-@"]/.test(text) ? `'${text}` : text;
}

// The copy event works where the clipboard's own interface is barred, as over plain HTTP.
function copyTable(button) {
  const rows = [...button.closest(".table").querySelector("table").rows];
  const text = rows.map((row) => [...row.cells].map(forSpreadsheet).join("\t")).join("\n");
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  button.textContent = document.execCommand("copy") ? "Copied" : "This browser does not allow it";
  document.oncopy = null;
  setTimeout(() => (button.textContent = "Copy table"), 2000);
}

for (const button of document.querySelectorAll("button.copy")) {
  button.addEventListener("click", () => copyTable(button));
}
