// The panel that shows where one cell's answer stands.
const panel = h("aside", { hidden: "", "aria-live": "polite" });
let opened = null;

async function unpacked(filing) {
  const bytes = Uint8Array.from(atob(evidenceBlocks[filing.number].textContent), (each) => each.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function printed({ lines }, marked) {
  // Filings lay their tables out on many more columns than they use.
  const edges = [...new Set(lines.flat().flatMap(([, left, right]) => [left, right]))].sort((a, b) => a - b);
  const rows = lines.map((line, number) => {
    let column = 0;
    const cells = line.map(([text, left, right], at) => {
      const first = Math.max(edges.indexOf(left), column);
      const gap = first > column && h("td", { colspan: first - column });
      column = Math.max(edges.indexOf(right), first + 1);
      const isMarked = marked.some((mark) => mark[0] === number && mark[1] === at);
      return [gap, h("td", { colspan: column - first, class: isMarked ? "marked" : undefined }, text)];
    });
    const rest = edges.length - 1 - column;
    return h("tr", {}, cells, rest > 0 && h("td", { colspan: rest }, !line.length && "⋯"));
  });
  return h("div", { class: "printed" }, h("table", {}, h("tbody", {}, rows)));
}

function cited({ label, page, section, text, grid, marked = [] }, grids) {
  const title = grids[grid]?.title ?? "";
  const where = [say("page", page), !title.includes(section) && section, title].filter(Boolean).join(" · ");
  const body = text ? h("blockquote", {}, text[0], h("mark", {}, text[1]), text[2]) : printed(grids[grid], marked);
  return h("figure", {}, h("figcaption", {}, label && h("b", {}, label), where), body);
}

async function openCell(cell) {
  opened = cell;
  panel.hidden = !cell;
  if (!cell) return;
  const [cells, grids] = await unpacked(cell.filing);
  if (opened !== cell) return;
  const { question, answer, citations } = cells[cell.place];
  const { path, company, form, period } = cell.filing;
  const facts = {
    candidate: answer.candidate,
    value: answer.value && withUnit(answer.value, answer.unit),
    period: answer.period,
    confidence: answer.confidence?.toFixed(3),
    formula: citations.length ? answer.formula?.split("; a = ")[0] : answer.formula,
    source: answer.source,
    note: answer.note,
  };
  const quoted = answer.evidence &&
    h("figure", {}, h("figcaption", {}, answer.page && say("page", answer.page)), h("blockquote", {}, answer.evidence));
  panel.replaceChildren(h("div", {},
    h("button", { class: "close", "aria-label": say("close"), onclick: () => openCell(null) }, "×"),
    h("h2", {}, question),
    h("p", { class: "faint" }, [company, form, period, path].filter(Boolean).join(" · ")),
    h("p", {}, answer.answer && h("span", { class: "answer" }, answer.answer), h("span", { class: `chip ${answer.status}` }, say(answer.status))),
    h("dl", {}, Object.entries(facts).map(([key, text]) => text && [h("dt", {}, say(key)), h("dd", {}, text)])),
    citations.length ? citations.map((each) => cited(each, grids)) : quoted,
  ));
  for (const box of panel.querySelectorAll(".printed")) {
    const mark = box.querySelector(".marked");
    if (mark) box.scrollTo(mark.offsetLeft + mark.offsetWidth - box.clientWidth, mark.offsetTop + 3 * mark.offsetHeight - box.clientHeight);
  }
  panel.scrollTop = 0;
  panel.querySelector(".marked, mark")?.scrollIntoView({ block: "nearest" });
}
