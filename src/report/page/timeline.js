// A story as a chart and a list: a lane for each group of ranks, and a column for each launch that matters.

const MOST_CHARTED_EVENTS = 10;
const MOST_LANES = 6;

const occurrencesOf = (finding) =>
  finding.occurrences.length > 0 ? finding.occurrences : [{ process: finding.process, launch: finding.launch }];

// Where a loaded value came from. Another rank's store is a step of its own story.
function sourceEvents({ source, process }) {
  if (source === null || source.what === "unknown" || source.what === "rank") return [];
  const occurrences = [{ process, launch: source.launch }];
  const message = source.element === null ? source.message : `${source.message}: ${source.element}`;
  return [{ ...source, message, what: "source", inferred: source.basis !== "address", instruction: null, ranks: [], occurrences }];
}

// A copy or an allocation has no launch, so it gets a column of its own, just after the event before it.
function placeBetweenLaunches(events) {
  const gap = 1 / (events.length + 1);
  let position = events.find((event) => event.isRoot).launch - 1;
  return events.map((event) => {
    position = event.launch ?? position + gap;
    const isOnHost = event.launch === null && !event.kernel && event.ranks.length === 0;
    return isOnHost ? { ...event, occurrences: event.occurrences.map((one) => ({ ...one, launch: position })) } : event;
  });
}

// The source, the birth or load, and each step after it, with the processes that each happened in.
function eventsOf(root) {
  const siteOf = (place) => JSON.stringify([place.kernel, place.launch, place.offset]);
  const consequences = new Map(
    stories
      .get(root.root)
      .slice(1)
      .map((finding) => [siteOf(finding), finding]),
  );
  const steps = root.story.map((step) => {
    const finding = step.what === "became" || step.what === "received" ? consequences.get(siteOf(step)) : undefined;
    const occurrences = finding ? occurrencesOf(finding) : [{ process: root.process, launch: step.launch }];
    return { ...step, finding, occurrences, ranks: finding?.ranks ?? step.ranks };
  });
  const events = [
    ...sourceEvents(root),
    { ...root, what: root.origin, inferred: false, isRoot: true, finding: root, occurrences: occurrencesOf(root) },
    ...steps,
  ];
  return placeBetweenLaunches(events).map((event, index) => ({ ...event, number: index + 1 }));
}

// Processes that went through the same events share a lane. That of the root cause is first.
function lanesOf(events, root) {
  const marksByProcess = groupBy(
    events.flatMap((event) =>
      event.occurrences.map(({ process, launch }) => ({ event, process, launch: launch ?? 0 })),
    ),
    (mark) => mark.process,
  );
  const ordered = [root.process, ...[...marksByProcess.keys()].filter((process) => process !== root.process)];
  const alike = groupBy(ordered, (process) =>
    marksByProcess
      .get(process)
      .map((mark) => mark.event.number)
      .join(),
  );
  const groups = [...alike.values()];
  if (groups.length > MOST_LANES) groups.push(groups.splice(MOST_LANES - 1).flat());

  return groups.map((processes) => {
    const byEvent = groupBy(
      processes.flatMap((process) => marksByProcess.get(process)),
      (mark) => mark.event,
    );
    const marks = [...byEvent].map(([event, all]) => ({ event, launch: least(all.map((mark) => mark.launch)) }));
    return { label: laneLabel(processes), marks: marks.sort((a, b) => a.event.number - b.event.number) };
  });
}

function laneLabel(indices) {
  const processes = indices.map((index) => report.processes[index]);
  if (processes[0].rank === null) return report.processes.length > 1 ? `pid ${processes[0].pid}` : "";
  return ranksText(
    [...new Set(processes.map((process) => process.rank))].sort((a, b) => a - b),
    2,
  );
}

// Gives each mark its x and y. Launches may be thousands apart, so columns are evenly spaced.
function layOut(lanes, left, right, top, laneHeight) {
  const byLaunch = groupBy(
    lanes.flatMap((lane) => lane.marks),
    (mark) => mark.launch,
  );
  const columns = [...byLaunch]
    .sort(([a], [b]) => a - b)
    .map(([launch, marks]) => ({
      launch,
      name: Number.isInteger(launch) ? kernelText(marks[0].event) : briefPlace(marks[0].event),
      cells: lanes.map((lane) => lane.marks.filter((mark) => mark.launch === launch)),
    }));
  const slotsOf = (column) => most(column.cells.map((cell) => cell.length)) + 0.5;
  const slotWidth = (right - left) / columns.reduce((sum, column) => sum + slotsOf(column), 0);
  let x = left;
  for (const column of columns) {
    Object.assign(column, { x, width: slotsOf(column) * slotWidth });
    column.cells.forEach((cell, lane) =>
      cell.forEach((mark, slot) =>
        Object.assign(mark, { x: x + (slot + 0.75) * slotWidth, y: top + (lane + 0.4) * laneHeight }),
      ),
    );
    x += column.width;
  }
  return columns;
}

// A lane's first mark follows from where the first lane last put the value in memory.
function linksOf(lanes) {
  const [origin] = lanes;
  return lanes.flatMap((lane) =>
    lane.marks.flatMap((mark, index) => {
      if (mark.event.number === 1) return [];
      const before = origin.marks.filter((other) => other.event.number < mark.event.number);
      const stores = before.filter((other) => other.event.what === "stored");
      const from = lane.marks[index - 1] ?? stores.findLast((store) => store.x <= mark.x) ?? stores[0] ?? before[0];
      const middle = (from.x + mark.x) / 2;
      const d = `M${from.x} ${from.y} C${middle} ${from.y} ${middle} ${mark.y} ${mark.x} ${mark.y}`;
      return svg(mark.event.inferred || from.y !== mark.y ? "path.link.inferred" : "path.link", { d });
    }),
  );
}

function columnTitle(launch, width) {
  if (!Number.isInteger(launch)) return "host";
  return launch === 0 ? "unknown" : `${width > 100 ? "launch " : ""}${grouped(launch)}`;
}

function timelineChart(events, root) {
  const [width, top, laneHeight, letterWidth] = [960, 44, 54, 7.4];
  const charted =
    events.length > MOST_CHARTED_EVENTS ? [...events.slice(0, MOST_CHARTED_EVENTS - 1), events.at(-1)] : events;
  const lanes = lanesOf(charted, root);
  const left = Math.ceil(most(lanes.map((lane) => lane.label.length)) * letterWidth * 1.2);
  const height = top + lanes.length * laneHeight + 6;
  const columns = layOut(lanes, left, width, top, laneHeight);

  const drawColumn = ({ x, width: w, launch, name }) => [
    svg("rect.column", { x: x + 2, y: 0, width: Math.max(w - 4, 1), height, rx: 8 }),
    svg("text.strong", { x: x + w / 2, y: 18 }, columnTitle(launch, w)),
    svg("text.mono", { x: x + w / 2, y: 34 }, cut(name, Math.max(2, Math.floor((w - 12) / letterWidth)))),
  ];
  const drawLane = ({ label, marks: [{ y }] }) => [
    svg("line.grid", { x1: left, x2: width, y1: y, y2: y }),
    svg("text.strong.start", { x: 0, y: y + 4 }, label),
  ];
  const drawMark = ({ event, x, y }) =>
    svg(
      `g.mark${event.isRoot ? ".first" : ""}`,
      svg("title", event.message),
      svg("circle", { cx: x, cy: y, r: 11 }),
      svg("text.number", { x, y: y + 4 }, event.number),
      svg("text", { x, y: y + 26 }, event.what.replace("_", " ")),
    );

  return html(
    "div.scroll",
    svg(
      "svg.timeline",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "The steps below, by launch and rank" },
      columns.map(drawColumn),
      lanes.map(drawLane),
      linksOf(lanes),
      lanes.map((lane) => lane.marks.map(drawMark)),
    ),
  );
}

function storyView(finding) {
  const root = rootOf(finding);
  const events = eventsOf(root);
  const drawEvent = (event) => {
    const text =
      event.message +
      (event.ranks.length > 0 ? ` ${event.what === "received" ? "by" : "on"} ${ranksText(event.ranks)}` : "");
    const laterStep = (event.step ?? root.step) !== root.step && `step ${grouped(event.step)}`;
    const doer = [laterStep, event.operator, event.module_path?.replace(/^[^.]*\.(?=\D)/, "")].filter(Boolean).join(" · ");
    const leadsElsewhere = event.finding && event.finding !== finding;
    const code = sourceLine(event.file, event.line);
    return html(
      "li",
      html(event.isRoot ? "span.dot.first" : "span.dot", event.number),
      html(
        "span",
        leadsElsewhere ? html("a", { href: `#finding-${event.finding.index + 1}` }, text) : text,
        doer && html("span.faint", ` ${doer}`),
        event.inferred &&
          html("span.tag", { title: "Inferred, and not observed" }, event.basis ? `by ${event.basis}` : "inferred"),
      ),
      html("code.faint", { title: [placeText(event), event.module_path].filter(Boolean).join(" in ") }, briefPlace(event) || launchText(event.launch)),
      html("code.clip", code?.trim() ?? event.instruction),
    );
  };
  const list = html("ol.events");
  return html(
    `section.${root.severity}`,
    html("h3", "Story"),
    events.length > 1 && timelineChart(events, root),
    list,
    pager(list, events, 12, drawEvent),
    root.fate === "discarded" && html("p.faint", "Nothing used the value."),
  );
}
