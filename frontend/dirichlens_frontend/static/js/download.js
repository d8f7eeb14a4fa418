/** Saving what is on the page as a file. */

/** @param {string} name @param {Blob} content */
export function saveFile(name, content) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(content);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {unknown} value */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  return `"${value.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
}

/** @param {string} name @param {unknown[][]} rows the header first */
export function saveCsv(name, rows) {
  saveFile(
    name,
    new Blob(
      rows.map((row) => row.map(cell).join(",") + "\r\n"),
      { type: "text/csv" },
    ),
  );
}
