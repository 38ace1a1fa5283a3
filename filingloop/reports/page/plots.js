// Confidence, coverage, and the models' history.
const PLOT = { width: 520, height: 230, left: 48, right: 16, top: 10, bottom: 26 };
const BINS = 20;
const MOST_BARS = 200;

// `draw` is given the functions that place a share of each axis.
function plot(xTicks, yLabel, draw) {
  const x = (share) => PLOT.left + share * (PLOT.width - PLOT.left - PLOT.right);
  const y = (share) => PLOT.height - PLOT.bottom - share * (PLOT.height - PLOT.top - PLOT.bottom);
  const levels = [0, 0.25, 0.5, 0.75, 1].map((share) => [
    s("line", { x1: x(0), x2: x(1), y1: y(share), y2: y(share) }),
    s("text", { x: x(0) - 6, y: y(share) + 4, "text-anchor": "end" }, yLabel(share)),
  ]);
  const ticks = xTicks.map(([share, text]) => s("text", { x: x(share), y: y(0) + 17, "text-anchor": "middle" }, text));
  return s("svg", { viewBox: `0 0 ${PLOT.width} ${PLOT.height}`, role: "img" }, levels, ticks, draw(x, y));
}

const captioned = (key, ...children) =>
  h("div", {}, h("h2", {}, say(key)), h("p", { class: "faint" }, say(`${key}_note`)), children);
const CONFIDENCES = [0, 0.2, 0.4, 0.6, 0.8, 1].map((share) => [share, share.toFixed(1)]);

function spread() {
  const bins = Array.from({ length: BINS }, () => STATUSES.map(() => 0));
  for (const { status, confidence } of allCells) {
    if (confidence !== null) bins[Math.min(Math.floor(confidence * BINS), BINS - 1)][STATUSES.indexOf(status)]++;
  }
  const most = 4 * Math.ceil(Math.max(1, ...bins.map((bin) => bin.reduce((a, b) => a + b))) / 4);
  return plot(CONFIDENCES, (share) => count(share * most), (x, y) =>
    bins.flatMap((bin, at) => {
      let top = 0;
      return bin.map((cells, kind) => {
        top += cells / most;
        const box = { x: x(at / BINS) + 1, y: y(top), width: x(1 / BINS) - x(0) - 2, height: y(0) - y(cells / most) };
        return s("rect", { class: STATUSES[kind], ...box }, s("title", {}, `${count(cells)} ${say(STATUSES[kind])}`));
      });
    }),
  );
}

function coverage() {
  const guessed = Array(101).fill(0);
  for (const { text, confidence } of allCells) if (text && confidence !== null) guessed[Math.floor(confidence * 100)]++;
  for (let at = 99; at >= 0; at--) guessed[at] += guessed[at + 1];
  return plot(CONFIDENCES, percent, (x, y) =>
    s("polyline", { points: guessed.map((cells, at) => `${x(at / 100)},${y(cells / allCells.length)}`).join(" ") }),
  );
}

function byQuestion() {
  const tallies = summary.questions.map(([id, text]) => ({ id, text, all: 0, own: STATUSES.map(() => 0) }));
  for (const { column, status } of allCells) {
    tallies[column].all++;
    tallies[column].own[STATUSES.indexOf(status)]++;
  }
  tallies.sort((a, b) => a.own[0] / a.all - b.own[0] / b.all);
  const rows = tallies.slice(0, MOST_BARS).map(({ id, text, all, own }) => [
    h("span", { title: text }, id),
    h("div", {}, STATUSES.map((status, at) => h("i", { class: status, style: `flex: ${own[at]}`, title: `${own[at]} ${say(status)}` }))),
    h("span", {}, percent(own[0] / all)),
  ]);
  return h("div", { class: "bars" }, rows);
}

function plotsView() {
  const legend = h("div", {}, STATUSES.map((status) => [h("span", { class: `chip ${status}` }, say(status)), " "]));
  const plots = [captioned("spread", spread()), captioned("coverage", coverage()), captioned("by_question", byQuestion())];
  return h("section", { class: "scrolls" }, legend, h("div", { class: "plots" }, plots));
}

// Of one model's versions, the oldest first. The first of a gate's figures is the one that it goes by.
function modelHistory(name, versions) {
  const figure = Object.keys(versions.at(-1).record.gate.candidate)[0];
  const at = (number) => (number + 0.5) / versions.length;
  const ticks = versions.map(({ version }, number) => [at(number), version.split("@").pop()]);
  const points = (x, y) =>
    versions.flatMap(({ record: { gate } }, number) =>
      [[gate.incumbent[figure], "no_answer"], [gate.candidate[figure], gate.passed ? "answered" : "failed"]]
        .filter(([value]) => typeof value === "number")
        .map(([value, kind]) =>
          s("circle", { class: kind, cx: x(at(number)), cy: y(Math.max(value, 0)), r: 5 }, s("title", {}, count(value))),
        ),
    );
  const rows = versions.toReversed().map(({ version, created, state, record: { against, gate } }) => {
    const figures = [gate.incumbent[figure], gate.candidate[figure]].map((value) => value?.toFixed(3) ?? "–");
    const texts = [version, day(created), say(state), gate.labels, figures.join(" → ")];
    const verdict = h("td", { class: `short ${gate.passed ? "answered" : "failed"}` }, say(gate.passed ? "passed" : "refused"));
    return h("tr", {}, texts.map((text) => h("td", { class: "short" }, text)), verdict, h("td", {}, against), h("td", {}, gate.reasons.join("; ")));
  });
  const headings = [...["version", "trained", "state", "labels"].map((key) => say(key)), figure, say("gate"), say("against"), say("reasons")];
  return h("div", {},
    h("h2", {}, `${name} (${versions[0].task})`),
    h("p", { class: "faint" }, say("history_note", figure)),
    plot(ticks.filter((_, number) => number % Math.ceil(ticks.length / 20) === 0), (share) => share.toFixed(2), points),
    listed(headings, rows),
  );
}

function modelsView() {
  const byName = new Map();
  for (const each of summary.versions.toReversed()) {
    const name = each.version.split("@")[0];
    byName.set(name, [...(byName.get(name) ?? []), each]);
  }
  const used = h("div", {}, h("h2", {}, say("used")), summary.used.map((name) => h("div", {}, name)));
  const histories = [...byName].map(([name, versions]) => modelHistory(name, versions));
  return h("section", { class: "scrolls" }, used, byName.size ? histories : h("p", { class: "faint" }, say("untrained")));
}
