// The batch's data, and how elements are made. Text only ever enters the page as text nodes and attribute values.
const STATUSES = ["answered", "uncertain", "no_answer", "failed"];
const blocks = (kind) => [...document.querySelectorAll(`script.${kind}`)];
const summary = JSON.parse(blocks("summary")[0].textContent);
const evidenceBlocks = blocks("evidence");
const filings = blocks("filing").map((block, number) => {
  const [[path, company, form, period], own] = JSON.parse(block.textContent);
  const filing = { number, path, company, form, period, name: path.split("/").pop(), cells: [] };
  own.forEach(([column, status, text, value, unit, confidence], place) => {
    filing.cells[column] = { filing, column, place, status, text, value, unit, confidence };
  });
  return filing;
});
const allCells = filings.flatMap((filing) => Object.values(filing.cells));
let isChinese = 2 * summary.questions.filter(([, text]) => /\p{Script=Han}/u.test(text)).length > summary.questions.length;

const say = (key, ...values) => WORDS[key][+isChinese].replace(/\{(\d)\}/g, (_, at) => values[at]);
const count = new Intl.NumberFormat("en-US", { maximumFractionDigits: 6 }).format;
const percent = (share) => `${Math.round(100 * share)}%`;
const day = (stamp) => new Date(stamp).toLocaleString("sv").slice(0, 16);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== undefined) element.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child || child === 0) element.append(child);
  return element;
}
const h = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const s = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function withUnit(value, unit) {
  return unit === "%" ? `${count(value)}%` : `${count(value)} ${unit || ""}`.trim();
}

function shown({ status, text, value, unit }) {
  if (status === "answered") return value === null ? text : withUnit(value, unit);
  return status === "uncertain" && text ? `${text} ?` : say(status);
}

function listed(headings, rows) {
  const head = h("tr", {}, headings.map((text) => h("th", {}, text)));
  return h("table", { class: "listed" }, h("thead", {}, head), h("tbody", {}, rows));
}
