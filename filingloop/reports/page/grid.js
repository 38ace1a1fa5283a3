// Filings by questions. Only the cells in sight are in the document, so any number of them scrolls alike.
const ROW = 30, HEAD = 64, NAME = 250, COLUMN = 190, SPARE = 2;
const FILING = -1;
const alphabet = new Intl.Collator(undefined, { numeric: true }).compare;

// Figures come first, then words, and what has neither stays last whichever way the column is sorted.
function sortedBy(rows, column, direction) {
  if (column === FILING) return rows.toSorted((a, b) => direction * alphabet(a.company || a.name, b.company || b.name));
  const kind = (cell) => (!cell ? 9 : cell.value !== null ? -1 : STATUSES.indexOf(cell.status));
  return rows.toSorted(({ cells: { [column]: a } }, { cells: { [column]: b } }) =>
    kind(a) - kind(b) || (a ? direction * (a.value !== null ? a.value - b.value : alphabet(a.text, b.text)) : 0),
  );
}

function gridView() {
  const wanted = new Set(STATUSES);
  let rows = [], columns = [], words = [], only = null, sorting = null, drawn = "";
  const sheet = h("div", {});
  const box = h("div", { class: "grid", role: "grid", tabindex: 0, onscroll: draw, onclick: click, onkeydown: move }, sheet);
  const tally = h("span", { class: "faint", id: "tally" });

  function fits(cell) {
    if (!wanted.has(cell.status) || (only !== null && cell.column !== only)) return false;
    const { path, company, form, period } = cell.filing;
    return words.every((word) =>
      (cell.filing.about ??= `${path} ${company} ${form} ${period}`.toLowerCase()).includes(word) ||
      (cell.searched ??= `${cell.text} ${cell.value ?? ""} ${shown(cell)}`.toLowerCase()).includes(word),
    );
  }

  function arrange() {
    columns = only === null ? summary.questions.map((_, column) => column) : [only];
    rows = filings.filter((filing) => Object.values(filing.cells).some(fits));
    if (sorting) rows = sortedBy(rows, sorting.column, sorting.direction);
    sheet.style.cssText = `height: ${HEAD + ROW * rows.length}px; width: ${NAME + COLUMN * columns.length}px`;
    box.setAttribute("aria-rowcount", rows.length + 1);
    tally.textContent = say("shown", count(rows.length), count(filings.length));
    box.scrollTop = 0;
    draw(true);
  }

  function heading(column, style, name, text) {
    const order = sorting?.column === column ? (sorting.direction > 0 ? "ascending" : "descending") : undefined;
    const attributes = { role: "columnheader", "data-column": column, "aria-sort": order, title: text, style };
    return h("button", attributes, h("b", {}, name), h("small", {}, text));
  }

  function cellOf(cell, style) {
    if (!cell) return null;
    const looks = `${cell.status} ${cell.value === null ? "" : "figure"} ${fits(cell) ? "" : "dimmed"}`;
    const attributes = { role: "gridcell", class: looks, "data-column": cell.column, "aria-selected": cell === opened, style };
    return h("div", attributes, shown(cell));
  }

  function draw(always) {
    const span = (offset, size, room) => [Math.max(Math.floor(offset / size) - SPARE, 0), Math.ceil((offset + room) / size) + SPARE];
    const [top, bottom] = span(box.scrollTop, ROW, box.clientHeight);
    const [left, right] = span(box.scrollLeft, COLUMN, box.clientWidth - NAME);
    if (drawn === (drawn = `${[top, bottom, left, right]}`) && always !== true) return;
    const placed = (make) => columns.slice(left, right).map((column, at) => make(column, `left: ${NAME + COLUMN * (left + at)}px; width: ${COLUMN}px`));
    sheet.replaceChildren(
      h("div", { role: "row", class: "head", style: `height: ${HEAD}px` },
        heading(FILING, `width: ${NAME}px`, say("filing"), ""),
        placed((column, style) => heading(column, style, ...summary.questions[column])),
      ),
      ...rows.slice(top, bottom).map((filing, at) =>
        h("div", { role: "row", "data-filing": filing.number, "aria-rowindex": top + at + 2, style: `top: ${HEAD + ROW * (top + at)}px; height: ${ROW}px` },
          h("div", { role: "rowheader", title: filing.path, style: `width: ${NAME}px` },
            filing.company || filing.name, " ", h("span", { class: "faint" }, `${filing.form} ${filing.period}`),
          ),
          placed((column, style) => cellOf(filing.cells[column], style)),
        ),
      ),
    );
  }

  function click({ target }) {
    const element = target.closest("[data-column]");
    if (!element) return;
    const column = +element.dataset.column, { filing } = element.parentElement.dataset;
    box.focus();
    if (filing !== undefined) return choose(filings[filing].cells[column]);
    sorting = { column, direction: sorting?.column === column ? -sorting.direction : 1 };
    arrange();
  }

  function move(event) {
    const step = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!step) return;
    event.preventDefault();
    const [row, at] = opened ? [rows.indexOf(opened.filing) + step[0], columns.indexOf(opened.column) + step[1]] : [0, 0];
    const cell = rows[row]?.cells[columns[at]];
    if (cell) choose(cell);
  }

  function choose(cell) {
    openCell(cell);
    const within = (now, start, size, room) => Math.min(Math.max(now, start + size - room), start);
    box.scrollTo(
      within(box.scrollLeft, COLUMN * columns.indexOf(cell.column), COLUMN, box.clientWidth - NAME),
      within(box.scrollTop, ROW * rows.indexOf(cell.filing), ROW, box.clientHeight - HEAD),
    );
    draw(true);
  }

  // The first click shows that status alone, and later ones add or drop others.
  function toggle(status) {
    if (wanted.size === STATUSES.length) wanted.clear();
    if (!wanted.delete(status)) wanted.add(status);
    if (!wanted.size) STATUSES.forEach((each) => wanted.add(each));
    chips.forEach((chip, at) => chip.setAttribute("aria-pressed", wanted.has(STATUSES[at])));
    arrange();
  }

  const chips = STATUSES.map((status) =>
    h("button", { class: `chip ${status}`, "aria-pressed": true, onclick: () => toggle(status) },
      `${count(allCells.filter((cell) => cell.status === status).length)} ${say(status)}`,
    ),
  );
  const search = h("input", { type: "search", placeholder: say("search"), "aria-label": say("search") });
  search.addEventListener("input", () => {
    words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    arrange();
  });
  const question = h("select", { "aria-label": say("question") },
    h("option", {}, say("all_questions")),
    summary.questions.map(([id, text]) => h("option", {}, `${id}: ${text.slice(0, 80)}`)),
  );
  question.addEventListener("change", () => {
    only = question.selectedIndex ? question.selectedIndex - 1 : null;
    arrange();
  });
  new ResizeObserver(draw).observe(box);
  arrange();
  return h("section", {}, h("div", { class: "tools" }, search, question, chips, tally), box);
}
