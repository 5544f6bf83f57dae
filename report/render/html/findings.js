// The filters, the table of tests by kind, and the list of findings.

const GROUPS = ["failing", "notes", "fixed", "moved", "known"];
const filter = { groups: new Set(), cell: null };

const groupOf = finding => (finding.fails ? "failing" : GROUPS.includes(finding.status) ? finding.status : "notes");
const badgeOf = finding =>
  make(`span.badge.${finding.group}`, finding.group === "notes" ? "note" : (finding.status ?? "fails"));

// Those that fail, and what else has changed. If there are none of those, whatever there is.
function usualGroups() {
  const present = groups => groups.filter(group => data.findings.some(finding => finding.group === group));
  const hasMajorNote = data.findings.some(finding => finding.group === "notes" && !finding.minor);
  return [["failing", "fixed", "moved", ...(hasMajorNote ? ["notes"] : [])], ["known"], ["notes"]]
    .map(present)
    .find(groups => groups.length);
}

const stackWords = [];
const wordsOfStack = number =>
  (stackWords[number] ??= data.stacks[number]
    .map(frame => `${data.frames[frame].name} ${data.frames[frame].at}`)
    .join("\n")
    .toLowerCase());

function mentions(finding, word) {
  const related = finding.related ?? [];
  finding.words ??= [
    testName(finding.test),
    finding.problem,
    finding.kind,
    finding.status,
    finding.detail,
    finding.holder,
    finding.site,
    finding.others,
    related.map(item => item.text),
  ]
    .flat()
    .join("\n")
    .toLowerCase();
  return finding.words.includes(word) || [finding, ...related].some(item => wordsOfStack(item.stack).includes(word));
}

// The finding's whole ownership tree, under the kinds of the owners that have no finding.
function ownershipView(finding) {
  const path = [finding];
  while (path[0].parent) path.unshift(path[0].parent);
  const top = (path[0].owners ?? []).reduceRight((child, kind) => ({ kind, children: [child] }), path[0]);
  const label = item =>
    item.problem
      ? make(
          item === finding ? "span.here" : "span",
          badgeOf(item),
          ` ${item.problem}: ${item.quantity} `,
          placeView(item.frame),
          item.test !== finding.test && make("span.faint", ` from ${testName(item.test)}`),
        )
      : make("span.faint", item.kind);
  const wayFirst = item => [
    ...item.children.filter(child => path.includes(child)),
    ...item.children.filter(child => !path.includes(child)),
  ];
  return (
    (top !== finding || finding.children.length > 0) && [make("h3", "Ownership"), treeView([top], label, wayFirst)]
  );
}

function findingBody(finding) {
  const isDeath = finding.problem === "crash" || finding.problem === "hang";
  const qualifiers = finding.qualifiers?.filter(text => text !== finding.status) ?? [];
  const facts = [
    ["Site", finding.site],
    ["Process", finding.process],
    ["Suppression", finding.rule && make("span.rule", finding.rule)],
  ];
  const factsView = () =>
    make(
      "dl",
      facts.filter(([, value]) => value).flatMap(([name, value]) => [make("dt", name), make("dd", value)]),
    );
  const stack = stackView(finding.stack, isDeath ? 3 : 0);
  return [
    make("p.detail", finding.detail),
    finding.holder && make("p.detail", finding.holder),
    finding.others &&
      fold(".others", `and ${counted(finding.others.length, "other")}`, () =>
        finding.others.map(text => make("p.detail", text)),
      ),
    qualifiers.length > 0 && make("p.faint", qualifiers.join("; ")),
    stack && make("h3", finding.role),
    stack,
    ...relatedViews(finding.related),
    ...(ownershipView(finding) || []),
    fold(".others.facts", finding.rule ? "Site and suppression" : "Site", factsView),
  ];
}

function findingView({ finding, depth, open, heading, namesTest, others }) {
  const summary = [
    badgeOf(finding),
    make(
      "span.what",
      make("b", finding.problem),
      " ",
      finding.quantity,
      finding.ranks && `, on ${counted(finding.ranks, "rank")}`,
    ),
    placeView(finding.frame) ?? make("span.place.at", finding.site),
    namesTest && make("span.faint.of-test", testName(finding.test)),
  ];
  const details = fold(".finding", summary, () => findingBody(finding), open);
  details.style.setProperty("--depth", Math.min(depth, 6));
  const rest =
    others?.length > 0 &&
    fold(".others.same-cause", `and ${counted(others.length, "more finding")} from this line`, () =>
      paged(make("div"), others, 20, findingView),
    );
  return make("div", heading && make("h3.test", heading), details, rest);
}

// The findings that several tests have from one line are one entry, and the others are listed by test. Each finding is
// under the nearest of its owners among them.
function inTreeOrder(findings) {
  const listed = new Set(findings),
    below = new Map(),
    causes = new Map(),
    entries = new Map();
  const add = (map, key, item) => (map.get(key) ?? map.set(key, []).get(key)).push(item);
  for (const finding of findings) {
    let above = finding.parent;
    while (above && !(listed.has(above) && above.test === finding.test)) above = above.parent;
    if (above) add(below, above, finding);
    else add(causes, finding.cause, finding);
  }
  const testsOf = roots => new Set(roots.map(root => root.test)).size;
  for (const [cause, roots] of causes) {
    const key = testsOf(roots) > 1 ? cause : roots[0].test;
    for (const root of roots) add(entries, key, root);
  }
  const treeOf = (finding, depth = 0) => [
    { finding, depth },
    ...(below.get(finding) ?? []).flatMap(child => treeOf(child, depth + 1)),
  ];
  const rows = [...entries.values()].flatMap(roots => {
    const tests = testsOf(roots),
      trees = roots.map(root => treeOf(root));
    trees[0][0].heading = tests > 1 ? `${counted(tests, "test")} with one cause` : testName(roots[0].test);
    if (tests === 1) return trees.flat();
    for (const tree of trees) tree[0].namesTest = true;
    trees[0].at(-1).others = trees.slice(1).flat();
    return trees[0];
  });
  if (rows.length) rows[0].open = true;
  return rows;
}

// How much each group adds to a cell. Against a baseline, only the excess of a grown finding is new.
function cellView(test, kind, findings) {
  const sum = (group, amountOf) =>
    findings.reduce((total, finding) => total + (finding.group === group ? amountOf(finding) : 0), 0);
  const count = finding => finding.count;
  const parts = [
    [
      "failing",
      data.compared ? "+" : "",
      sum("failing", finding => finding.count - finding.accepted),
      data.compared ? "beyond the baseline" : "failing",
    ],
    ["fixed", "✓", sum("fixed", () => 1), "fixed"],
    ["moved", "→", sum("moved", count), "moved"],
    ["known", "=", sum("known", count) + sum("failing", finding => finding.accepted), "in the baseline"],
    ["notes", "~", sum("notes", count), "in notes"],
  ].filter(([, , amount]) => amount);
  const cell = button(
    ".cell",
    () => choose({ test, kind }),
    parts.map(([group, sign, amount]) => make(`span.badge.${group}`, sign + figure(amount))),
  );
  cell.title = `${kind}: ${parts.map(([, , amount, meaning]) => `${figure(amount)} ${meaning}`).join(", ")}`;
  cell.setAttribute("aria-label", cell.title);
  return cell;
}

function showMatrix(findings) {
  const kinds = [...new Set(findings.map(finding => finding.kind))].sort(),
    tests = new Map();
  for (const finding of findings)
    (tests.get(finding.test) ?? tests.set(finding.test, []).get(finding.test)).push(finding);
  const rowView = ([test, list]) => {
    const cells = kinds.map(kind => {
      const ofKind = list.filter(finding => finding.kind === kind);
      return make("td", ofKind.length > 0 && cellView(test, kind, ofKind));
    });
    const name = button(".name", () => choose({ test }), make("bdi", testName(test)));
    name.title = testName(test);
    return make("tr", Object.assign(make("th", name), { scope: "row" }), cells);
  };
  byId("matrix-more").replaceChildren();
  byId("matrix").replaceChildren(
    make(
      "thead",
      make(
        "tr",
        make("th", "Test"),
        kinds.map(kind =>
          make(
            "th",
            kind.split(/(?<=^[a-z]+_)/).map(part => make("div", part)),
          ),
        ),
      ),
    ),
    paged(make("tbody"), [...tests], 12, rowView, byId("matrix-more")),
  );
  byId("overview").hidden = !findings.length;
}

// A chosen cell narrows the list alone, so that the next one can be chosen from the same table.
function update(withMatrix = true) {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const problem = byId("problem").value,
    kind = byId("kind").value,
    cell = filter.cell;
  const matching = data.findings.filter(
    finding =>
      (!problem || finding.problem === problem) &&
      (!kind || finding.kind === kind) &&
      words.every(word => mentions(finding, word)),
  );
  const inCell = finding => !cell || (finding.test === cell.test && (!cell.kind || finding.kind === cell.kind));
  const inGroups = finding => filter.groups.has(finding.group);
  const candidates = matching.filter(inCell),
    listed = candidates.filter(inGroups);

  for (const toggle of byId("groups").children) {
    toggle.setAttribute("aria-pressed", filter.groups.has(toggle.value));
    toggle.lastChild.textContent = figure(candidates.filter(finding => finding.group === toggle.value).length);
  }
  byId("chosen").hidden = !cell;
  byId("chosen").replaceChildren(
    make("span", cell && [testName(cell.test), cell.kind].filter(Boolean).join(" · ")),
    " ✕",
  );
  byId("reset").hidden = !(words.length || problem || kind || cell);
  byId("shown").textContent = `${figure(listed.length)} of ${figure(data.findings.length)}`;
  if (withMatrix) showMatrix(matching.filter(inGroups));
  byId("findings").replaceChildren();
  paged(byId("findings"), inTreeOrder(listed), 50, findingView);
  if (!listed.length) {
    const hint = candidates.length
      ? `Turned off above: ${counted(candidates.length, "finding")} that would match.`
      : "Nothing matches.";
    byId("findings").append(make("p.empty", hint));
  }
}

function choose(cell) {
  if (!data.findings.length) return;
  filter.cell = cell;
  update(false);
  byId("shown").scrollIntoView({ block: "nearest" });
}

function reset() {
  byId("search").value = byId("problem").value = byId("kind").value = "";
  filter.cell = null;
  update();
}

function showFindings() {
  if (!data.findings.length) return;
  linkForest(data.findings);
  for (const finding of data.findings) finding.group = groupOf(finding);
  const present = key => [...new Set(data.findings.map(finding => finding[key]))];

  filter.groups = new Set(usualGroups());
  for (const group of GROUPS.filter(name => present("group").includes(name))) {
    const toggle = button(
      `.toggle.${group}`,
      () => {
        if (!filter.groups.delete(group)) filter.groups.add(group);
        update();
      },
      `${group} `,
      make("b"),
    );
    toggle.value = group;
    byId("groups").append(toggle);
  }
  for (const key of ["problem", "kind"]) {
    byId(key).append(
      ...present(key)
        .sort()
        .map(name => make("option", name)),
    );
    byId(key).addEventListener("change", () => update());
  }
  const key = data.compared ? ["+ new", "= known", "→ moved", "✓ fixed", "~ note"] : ["counts of resources", "~ note"];
  byId("key").append(...key.map(text => make("span", text)));
  byId("search").addEventListener("input", () => update());
  byId("chosen").addEventListener("click", () => {
    choose(null);
    byId("groups").lastChild.focus();
  });
  byId("reset").addEventListener("click", () => {
    reset();
    byId("search").focus();
  });
  document.addEventListener("keydown", event => {
    if (event.key === "Escape") {
      reset();
    } else if (event.key === "/" && event.target !== byId("search")) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  update();
  // A table of many kinds needs the page's whole width.
  byId("panes").style.setProperty("--kinds", present("kind").length);
  byId("filters").hidden = byId("list").hidden = false;
}
