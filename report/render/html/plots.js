// What was live at the end of each test, in the order in which they ran.

function drawing(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

const highest = values => values.reduce((most, value) => Math.max(most, value), 0);

// A round number at or above the value, whose half is round too.
function ceiling(value, inBytes) {
  const unit = inBytes ? 1024 ** Math.floor(Math.log2(value || 1) / 10) : 1;
  const scale = unit * 10 ** Math.max(0, Math.floor(Math.log10(value / unit)) - 1);
  return scale * [2, 4, 6, 8, 10, 12, 16, 20, 24, 30, 40, 50, 60, 80, 100].find(step => step * scale >= value);
}

// The area under the values. Test i covers x from i to i + 1, and y runs from 100 up to 0.
function areaPath(values, top) {
  const steps = values.map((value, index) =>
    value === values[index - 1] ? "" : `H${index}V${+(100 - (100 * value) / top).toFixed(2)}`,
  );
  return `M0 100${steps.join("")}H${values.length}V100Z`;
}

const colourOf = index => [`c${index % 6}`, `d${Math.floor(index / 6) % 3}`];

// The series are stacked, since lines with equal values would hide one another.
function plotView({ title, series, inBytes }, failing) {
  const text = inBytes ? sizeText : figure;
  const totals = [];
  for (const { values } of series)
    totals.push(values.map((value, index) => (value ?? 0) + (totals.at(-1)?.[index] ?? 0)));
  const top = ceiling(highest(totals.at(-1)), inBytes);
  const cursor = drawing("path", { class: "cursor" });
  const picture = drawing(
    "svg",
    { viewBox: `0 0 ${failing.length} 100`, preserveAspectRatio: "none", "aria-hidden": "true" },
    ...totals
      .map((values, index) => drawing("path", { class: `area ${colourOf(index).join(" ")}`, d: areaPath(values, top) }))
      .reverse(),
    drawing("path", { class: "grid", d: [0, 50, 100].map(y => `M0 ${y}H${failing.length}`).join("") }),
    drawing("path", {
      class: "marks",
      d: failing.map((fails, index) => (fails ? `M${index + 0.5} 104v7` : "")).join(""),
    }),
    cursor,
  );
  const readings = series.map(() => make("b"));
  const legend = series.map((line, index) =>
    make(`span.entry.${colourOf(index).join(".")}`, line.name, " ", readings[index]),
  );
  const element = make(
    "figure",
    make("figcaption", title),
    make(
      "div.plot",
      make(
        "div.scale",
        [top, top / 2, 0].map(value => make("span", text(value))),
      ),
      picture,
    ),
    make("div.legend", legend),
  );
  function pointAt(index, visible) {
    cursor.setAttribute("d", visible ? `M${index + 0.5} 0V100` : "");
    series.forEach(
      ({ values }, at) => (readings[at].textContent = values[index] === null ? "unknown" : text(values[index])),
    );
  }
  return { element, picture, pointAt };
}

function plotsOf(tests) {
  const kinds = [...new Set(tests.flatMap(test => Object.keys(test.live)))].filter(kind => kind !== "heap");
  const line = (name, valueOf) => ({ name, values: tests.map(valueOf) });
  const handles = kinds.map(kind => line(kind, test => test.live[kind] ?? 0));
  const memory = [
    { title: "Heap that is never freed", series: [line("so far", test => test.heap)], inBytes: true },
    { title: "Resident memory", series: [line("process", test => test.resident || null)], inBytes: true },
  ];
  return [
    { title: "Handles and mappings", series: handles.length ? handles : [line("all kinds", () => 0)] },
    ...memory.filter(plot => highest(plot.series[0].values) > 0),
  ];
}

function showPlots() {
  const tests = data.tests.filter(test => test.name !== null && !test.fixture);
  if (tests.length < 2) return;
  const failingTests = new Set(data.findings.filter(finding => finding.fails).map(finding => finding.test));
  const failing = tests.map(test => failingTests.has(test.name));
  const plots = plotsOf(tests).map(plot => plotView(plot, failing));
  const area = byId("plots");
  let current;

  function pointAt(index, visible = true) {
    current = Math.max(0, Math.min(tests.length - 1, index));
    for (const plot of plots) plot.pointAt(current, visible);
    byId("reading").replaceChildren(
      make("span.faint", `After test ${figure(current + 1)} of ${figure(tests.length)}`),
      make("code", tests[current].name),
      failingTests.size ? make("span.faint.mark", "has findings that fail") : "",
    );
    area.setAttribute("aria-valuenow", current + 1);
    area.setAttribute(
      "aria-valuetext",
      [tests[current].name, ...plots.map(plot => plot.element.lastChild.textContent)].join("; "),
    );
  }

  for (const { picture } of plots) {
    const follow = event => {
      const box = picture.getBoundingClientRect();
      pointAt(Math.floor(((event.clientX - box.left) / box.width) * tests.length));
    };
    picture.addEventListener("pointermove", follow);
    picture.addEventListener("click", event => {
      follow(event);
      choose({ test: tests[current].name });
    });
  }
  area.addEventListener("keydown", event => {
    const leap = Math.ceil(tests.length / 20);
    const step = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (step) pointAt(current + step);
    else if (event.key === "Enter") choose({ test: tests[current].name });
    else return;
    event.preventDefault();
  });
  area.setAttribute("aria-valuemax", tests.length);
  area.append(...plots.map(plot => plot.element));
  pointAt(Infinity, false);
  byId("levels").hidden = false;
}
