// Filters the errors and shows them a page at a time. Users' text goes into text nodes only.
"use strict";

const PAGE_SIZE = 50;
const { labels, kinds, lists } = JSON.parse(document.getElementById("data").textContent);

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

function piece([text, label, prob]) {
  if (label === undefined) return element("span", "bare", text);
  const mark = element("mark", "", text, element("bdi", "label", label));
  if (prob) mark.append(element("bdi", "prob", prob));
  // Steps of the golden angle keep the hues of any number of labels apart.
  mark.style.setProperty("--hue", 210 + labels.indexOf(label) * 137.5);
  return mark;
}

function side(error, name) {
  const cell = element("td", name, error.before, ...error[name].map(piece), error.after);
  cell.dir = "auto";
  return cell;
}

function row(error) {
  const kind = element("div", "kind", kinds[error.kind]);
  const place = element("div", "quiet", `document ${error.document}`);
  const heading = element("td", error.kind, kind, place);
  return element("tr", "", heading, side(error, "gold"), side(error, "predicted"));
}

// The ids of one list's elements all start with its prefix.
function setUpList(prefix, errors) {
  const byId = (id) => document.getElementById(prefix + id);
  let matches = errors;
  let first = 0;

  function show(start) {
    first = start;
    const page = matches.slice(first, first + PAGE_SIZE);
    const [from, to, all] = [first + 1, first + page.length, matches.length].map((number) =>
      number.toLocaleString("en"),
    );
    byId("rows").replaceChildren(...page.map(row));
    byId("shown").value = page.length ? `${from}–${to} of ${all}` : "Nothing to show";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_SIZE >= matches.length;
    if (byId("list").getBoundingClientRect().top < 0) byId("list").scrollIntoView();
  }

  function filter() {
    const label = labels[byId("label").value];
    const kind = byId("kind").value;
    const words = byId("search").value.toLowerCase();
    const hasLabel = (error) => [...error.gold, ...error.predicted].some((one) => one[1] === label);
    const text = (error) => error.before + error.gold.map((one) => one[0]).join("") + error.after;
    matches = errors.filter(
      (error) =>
        (!kind || error.kind === kind) &&
        (label === undefined || hasLabel(error)) &&
        (!words || text(error).toLowerCase().includes(words)),
    );
    show(0);
  }

  byId("filters").addEventListener("input", filter);
  byId("previous").addEventListener("click", () => show(first - PAGE_SIZE));
  byId("next").addEventListener("click", () => show(first + PAGE_SIZE));
  // A browser restores the filters' values on going back, just before this event.
  window.addEventListener("pageshow", filter);
}

for (const [prefix, errors] of Object.entries(lists)) setUpList(prefix, errors);
