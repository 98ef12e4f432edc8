// Filter and sort the ranking tables.

const METHOD_COLUMN_INDEX = 1;

/**
 * Hide the rows that do not match the search text and every checked option.
 * @param {HTMLFormElement} form
 */
function filterRows(form) {
  const searchInput = /** @type {HTMLInputElement} */ (form.querySelector("[type=search]"));
  const query = searchInput.value.trim().toLowerCase();
  const checkedNames = [...form.querySelectorAll("input")]
    .filter((input) => input.checked)
    .map((input) => input.name);
  /** @type {NodeListOf<HTMLTableRowElement>} */
  const rows = document.querySelectorAll(".ranking tbody tr");
  for (const row of rows) {
    const matchesOptions = checkedNames.every((name) => row.dataset[name] === "True");
    const matchesQuery = row.cells[METHOD_COLUMN_INDEX].textContent.toLowerCase().includes(query);
    row.hidden = !(matchesOptions && matchesQuery);
  }
}

/**
 * Sort a table by the column of `header`. Sorting it again reverses the order.
 * @param {HTMLTableCellElement} header
 */
function sortRows(header) {
  const table = /** @type {HTMLTableElement} */ (header.closest("table"));
  // Rank and method start in ascending order, and scores in descending order.
  const isAscending = header.ariaSort
    ? header.ariaSort === "descending"
    : header.cellIndex <= METHOD_COLUMN_INDEX;
  for (const cell of table.rows[0].cells) cell.ariaSort = null;
  header.ariaSort = isAscending ? "ascending" : "descending";

  const body = table.tBodies[0];
  const sortedRows = [...body.rows].sort((firstRow, secondRow) => {
    const firstText = firstRow.cells[header.cellIndex].textContent.trim();
    const secondText = secondRow.cells[header.cellIndex].textContent.trim();
    const numericOrder = parseFloat(firstText) - parseFloat(secondText);
    const order = numericOrder || firstText.localeCompare(secondText);
    return isAscending ? order : -order;
  });
  body.append(...sortedRows);
}

/** @type {HTMLFormElement | null} */
const filterForm = document.querySelector("form.filters");
filterForm?.addEventListener("input", () => filterRows(filterForm));

/** @type {NodeListOf<HTMLTableCellElement>} */
const sortableHeaders = document.querySelectorAll(".ranking th:has(button)");
for (const header of sortableHeaders) header.addEventListener("click", () => sortRows(header));
