// What the other scripts share. Text from a run only ever becomes a text node or a title: the page's policy
// forbids innerHTML.

const data = JSON.parse(document.getElementById("data").textContent);

const byId = id => document.getElementById(id);
const figure = number => number.toLocaleString("en-US");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const testName = test => test ?? "(no named test)";

function sizeText(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(bytes || 1) / 10));
  return `${+(bytes / 1024 ** power).toFixed(1)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

// `spec` is a tag and its classes, as in "td.number". Children that are false or missing are left out.
function make(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  element.append(...children.flat().filter(Boolean));
  return element;
}

function button(spec, action, ...children) {
  const element = make(`button${spec}`, ...children);
  element.addEventListener("click", action);
  return element;
}

// Appends `size` items at a time, so that the page's weight does not follow the number of findings.
function paged(container, items, size, render, buttonPlace = container) {
  let shown = 0;
  const more = button(".more", () => addPage(Math.max(size, 100))?.querySelector("summary, button")?.focus());
  function addPage(count) {
    const page = items.slice(shown, shown + count).map(item => render(item));
    shown += page.length;
    more.remove();
    container.append(...page);
    more.textContent = `Show more (${figure(items.length - shown)} left)`;
    if (shown < items.length) buttonPlace.append(more);
    return page[0];
  }
  addPage(size);
  return container;
}

// Its body is built when it is first opened.
function fold(spec, summary, body, open = false) {
  const details = make(`details${spec}`, make("summary", summary));
  const build = () => details.childElementCount === 1 && details.append(make("div.body", body()));
  details.firstChild.addEventListener("click", build);
  details.addEventListener("toggle", build);
  if (open) {
    build();
    details.open = true;
  }
  return details;
}

function placeView(number) {
  const frame = data.frames[number];
  return frame && make("span.place", make("code", frame.name), " ", make("span.at", frame.at));
}

function frameView(number) {
  const frame = data.frames[number];
  return make(
    frame.own ? "li.frame.own" : "li.frame",
    placeView(number),
    frame.source && make("pre.source", frame.source),
  );
}

// The project's frames, and the call that the first of them made. The first `innermost` are always shown.
function stackView(number, innermost = 0) {
  const OWN_FRAMES = 6;
  const stack = data.stacks[number];
  const own = stack
    .map((_, index) => index)
    .filter(index => data.frames[stack[index]].own)
    .slice(0, OWN_FRAMES);
  const called = stack.findLastIndex((frame, index) => index < own[0] && data.frames[frame].api);
  const brief = stack.filter(
    (_, index) => index < (own.length ? innermost : OWN_FRAMES) || index === called || own.includes(index),
  );
  const list = make("ol.stack", brief.map(frameView));
  let whole = false;
  const toggle = button(
    ".link.frames",
    () => {
      whole = !whole;
      list.replaceChildren(...(whole ? stack : brief).map(frameView));
      toggle.textContent = whole ? "Fewer frames" : `All ${stack.length} frames`;
    },
    `All ${stack.length} frames`,
  );
  return stack.length > 0 && make("div", list, brief.length < stack.length && toggle);
}

const relatedViews = list => (list ?? []).flatMap(related => [make("h3", related.text), stackView(related.stack)]);

// Turns each item's `under` into `parent` and `children`.
function linkForest(items) {
  for (const item of items) item.children = [];
  for (const item of items) (item.parent = items[item.under])?.children.push(item);
  return items.filter(item => !item.parent);
}

// `childrenOf` may give fewer than an item has.
function treeView(items, label, childrenOf = item => item.children) {
  return paged(make("ul.tree"), items, 12, item => {
    const children = childrenOf(item);
    return make("li", label(item), children.length > 0 && treeView(children, label, childrenOf));
  });
}

function showRemarks() {
  const CAUSES_IN_HEADER = 20;
  const sorts = [
    ["More causes", data.causes.slice(CAUSES_IN_HEADER)],
    ["Unwatched", data.unwatched],
    ["Warnings", data.warnings],
    ["Unused", data.unused],
    ["Suppressed", data.suppressed],
  ];
  for (const [heading, remarks] of sorts.filter(([, list]) => list.length)) {
    const list = paged(make("div.card"), remarks, 10, ([cause, remedy]) => make("p.remark", make("b", cause), remedy));
    byId("remarks").append(make("section", make("h2", heading), list));
  }
}
