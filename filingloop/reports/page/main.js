// The list of changes, and the page around the views.
const LISTED = 500; // changes at a time

function changesView() {
  const { batch, shared, cells, rows } = summary.changes;
  const byPath = new Map(filings.map((filing) => [filing.path, filing]));
  const columns = new Map(summary.questions.map(([id], column) => [id, column]));
  const table = listed(["filing", "question", "before", "after"].map((key) => say(key)), []);
  const more = h("button", { class: "more", onclick: listMore }, say("more"));

  function row([path, id, answerNow, periodNow, status, answer, value, unit, period, candidate]) {
    const now = byPath.get(path).cells[columns.get(id)];
    const before = shown({ status, text: answer || candidate, value, unit });
    const apart = (...details) => before === shown(now) && h("span", { class: "faint" }, ` ${details.filter(Boolean).join(" · ")}`);
    const open = () => openCell(now);
    return h("tr", { tabindex: 0, onclick: open, onkeydown: ({ key }) => key === "Enter" && open() },
      h("td", { title: path }, now.filing.name),
      h("td", { title: summary.questions[now.column][1] }, id),
      h("td", { class: status }, before, apart(answer, period)),
      h("td", { class: now.status }, shown(now), apart(answerNow, periodNow)),
    );
  }

  function listMore() {
    const body = table.tBodies[0];
    body.append(...rows.slice(body.rows.length, body.rows.length + LISTED).map(row));
    more.hidden = body.rows.length === rows.length;
  }

  listMore();
  const unshared = [cells - shared, allCells.length - shared];
  const heading = h("div", {},
    h("h2", {}, say("changed", batch, count(rows.length), count(shared))),
    unshared.some(Boolean) && h("p", { class: "faint" }, say("unshared", ...unshared.map(count))),
  );
  return h("section", { class: "scrolls" }, heading, rows.length > 0 && table, more);
}

function showPage() {
  const views = { answers: gridView, ...(summary.changes && { changes: changesView }), plots: plotsView, models: modelsView };
  const main = h("main", {}, panel), made = {};

  function show(name) {
    made[name] ??= main.insertBefore(views[name](), panel);
    for (const [other, view] of Object.entries(made)) view.hidden = other !== name;
    for (const tab of tabs) tab.setAttribute("aria-selected", tab.id === name);
    openCell(null);
  }

  function translate() {
    isChinese = !isChinese;
    showPage();
  }

  const tabs = Object.keys(views).map((name) =>
    h("button", { role: "tab", id: name, onclick: () => show(name) }, say(name), name === "changes" && ` (${count(summary.changes.rows.length)})`),
  );
  const size = say("size", count(filings.length), count(summary.questions.length), summary.precision, day(summary.submitted));
  document.title = `filingloop · ${say("batch", summary.batch)}`;
  document.documentElement.lang = isChinese ? "zh-CN" : "en";
  document.getElementById("report").replaceChildren(
    h("header", {},
      h("h1", {}, say("batch", summary.batch)),
      h("span", { class: "faint" }, size.replace(/\b1 (filing|question)s/g, "1 $1")),
      h("nav", { role: "tablist" }, tabs, h("button", { id: "language", onclick: translate }, say("other_language"))),
    ),
    main,
  );
  show("answers");
}

document.addEventListener("keydown", ({ key }) => key === "Escape" && openCell(null));
showPage();
