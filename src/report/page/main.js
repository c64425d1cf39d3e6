// The verdict, and the page as a whole.

function verdictWords() {
  const counts = groupBy(report.findings, (finding) => finding.severity);
  const alarms = ["error", "warning"].filter((severity) => counts.has(severity));
  if (alarms.length > 0)
    return [alarms[0], alarms.map((severity) => counted(counts.get(severity).length, severity)).join(", ")];
  if (report.complete) return ["good", "No errors or warnings"];
  if (!report.checked_for_exceptions) return ["warning", "This run did not check for exceptions"];
  if (report.coverage.launches_checked === 0) return ["warning", "Incomplete: no launch is known to have been checked"];
  return ["warning", "Incomplete: nothing was found in the part that was checked"];
}

function verdictView(severity, words) {
  const { launches, launches_checked } = report.coverage;
  const ranks = new Set(report.processes.map((process) => process.rank).filter((rank) => rank !== null));
  const causes = [...stories.values()].filter((story) => story.some((finding) => finding.severity !== "note")).length;
  const facts = [
    causes > 0 && counted(causes, "root cause"),
    report.suppressed > 0 && `${grouped(report.suppressed)} suppressed`,
    ranks.size > 0
      ? counted(ranks.size, "rank")
      : report.processes.length > 1 && counted(report.processes.length, "process", "processes"),
    [...new Set(report.processes.flatMap((process) => process.devices.map((device) => device.name)))].join(", "),
  ];
  const checked = `${report.complete ? "" : "Incomplete: "}${grouped(report.checked_for_exceptions ? launches_checked : 0)} of ${grouped(launches)} launches checked`;
  const messages = [
    ...report.problems.map((text) => ["warning", text]),
    ...report.notices.map((text) => ["note", text]),
  ];
  const banners = html("div");
  return [
    html(
      "header",
      html(`h1.${severity}`, html("span.icon"), words),
      html("span.faint", facts.filter(Boolean).join(" · ")),
      html(`a.pill.${report.complete ? "good" : "warning"}`, { href: "#coverage" }, checked),
    ),
    banners,
    pager(banners, messages, 4, ([level, text]) => html(`p.banner.${level}`, text)),
  ];
}

function setUpTheme() {
  const isDark = () =>
    (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "")) ===
    "dark";
  const label = () => fill(byId("theme"), isDark() ? "Light" : "Dark");
  byId("theme").addEventListener("click", () => {
    document.documentElement.dataset.theme = isDark() ? "light" : "dark";
    label();
  });
  label();
}

function addSection(id, title, children) {
  byId(id).hidden = false;
  if (children) fill(byId(id), children);
  byId("sections").append(html("a", { href: `#${id}` }, title));
}

function main() {
  const [severity, words] = verdictWords();
  const command = (report.processes[0]?.command ?? []).map((word) => word.replace(/^\/.*\/(?=[^/]+$)/, "")).join(" ");
  document.title = visible(`${words} · ${cut(command, 60)} · nanscope`);
  fill(byId("command"), command);
  fill(byId("footer"), `nanscope ${data.version}`);
  fill(byId("verdict"), verdictView(severity, words));
  setUpTheme();
  if (findings.length > 0) {
    addSection("findings", "Findings");
    new Finder();
  }
  if (report.precision) addSection("precision", "Precision", precisionView(report.precision));
  if (report.ranges?.length > 0) addSection("ranges", "Ranges", rangesView(report.ranges));
  if (report.bins?.length > 0) addSection("bins", "Bins", binsView(report.bins));
  const asText = (text) =>
    html(
      "pre.card",
      { tabindex: 0 },
      text
        .trimEnd()
        .split("\n")
        .map((line) => html("div", line || " ")),
    );
  if (data.sections.length > 0)
    addSection("more", "More", [html("header", html("h2", "More")), data.sections.map(asText)]);
  addSection("coverage", "Coverage", coverageView());
}

main();
