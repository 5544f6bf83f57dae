// How each process ended, and what it held.

function threadViews(thread) {
  const calls = thread.calls.flatMap(call => [
    make("p.detail", call.text),
    stackView(call.stack),
    ...relatedViews(call.related),
  ]);
  return make("div", make("h3", thread.text), stackView(thread.stack, 3), calls);
}

function timelineView(steps) {
  const row = step =>
    make(
      "tr",
      make("td", step.seconds.toFixed(6)),
      make("td", `${step.thread}`),
      make("td", step.text),
      make("td", placeView(step.frame)),
    );
  const head = make(
    "tr",
    ["Seconds", "Thread", "Step", "Where"].map(text => make("th", text)),
  );
  return make("div.scroller", make("table.timeline", make("thead", head), make("tbody", steps.map(row))));
}

function holdingView(held) {
  const summary = [
    make("b", held.quantity),
    placeView(held.frame),
    held.test !== null && make("span.faint", `from ${held.test}`),
  ];
  return fold(".holding", summary, () =>
    [[held.detail, ...(held.others ?? [])].map(text => make("p.detail", text)), stackView(held.stack)].flat(),
  );
}

function processBody(process) {
  const roots = linkForest(process.held);
  const isMemory = held => held.kind === "heap" || held.kind === "mapping";
  const holdings = [
    ["Handles held", roots.filter(held => !isMemory(held))],
    ["Memory held, largest first", roots.filter(isMemory)],
  ];
  return [
    process.test !== null && make("p.detail", `Running test: ${process.test}`),
    process.incomplete && make("p.detail", `This is incomplete: it ${process.incomplete}`),
    process.cutShort && !process.threads.length && make("p.detail", "No tracked call was in flight."),
    paged(make("div"), process.threads, 8, threadViews),
    process.timeline.length > 0 &&
      fold(".others", "Last acquisitions and releases", () => timelineView(process.timeline)),
    ...holdings
      .filter(([, list]) => list.length)
      .flatMap(([heading, list]) => [make("h3", heading), treeView(list, holdingView)]),
    !roots.length && make("p.detail", "It held nothing."),
  ];
}

function showProcesses() {
  const processes = data.processes.sort((a, b) => b.cutShort - a.cutShort || b.runsTests - a.runsTests);
  paged(byId("processes"), processes, 10, process => {
    const summary = [process.cutShort && make("span.badge.failing", "cut short"), make("span.what", process.text)];
    return make(
      "div",
      fold(".process", summary, () => processBody(process), process === processes[0]),
    );
  });
  byId("postmortem").hidden = !processes.length;
}
