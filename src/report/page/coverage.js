// What was and was not checked.

// A trace's launches count as done, though none was checked.
function meter(name, done, whole) {
  const part = report.checked_for_exceptions ? done : 0;
  const share = whole === 0 ? 0 : part / whole;
  return html(
    `div.card.meter.${share === 1 ? "good" : "warning"}`,
    html("p", html("b", `${grouped(part)} of ${grouped(whole)}`), ` ${name} checked`),
    html("div.track", html("div", { style: `width:${share * 100}%` })),
  );
}

function coverageView() {
  const { launches, launches_checked, sites, sites_checked, unchecked } = report.coverage;
  // The report's problems are in this list too, and the page has them at its top.
  const kernels = unchecked.filter((entry) => entry.kernel !== "*");
  const kernelCells = (entry) => [
    html("code", { title: entry.kernel }, shortName(entry.kernel)),
    entry.reason,
    entry.launches === null ? "" : grouped(entry.launches),
  ];
  const processCells = (process) => [
    process.rank ?? "–",
    process.host,
    process.pid,
    process.devices.map((device) => `${device.name} (${device.architecture})`).join(", "),
    process.exited ? "exited" : process.settled ? "idle" : html("span.pill.warning", "cut short"),
    html("code", cut(process.command.join(" "), 200)),
  ];
  return [
    html("header", html("h2", "Coverage")),
    html("div.cards", meter("launches", launches_checked, launches), sites > 0 && meter("sites", sites_checked, sites)),
    kernels.length > 0 && table(["Kernel not checked", "Why", "Launches"], kernels, kernelCells),
    report.processes.length > 0 &&
      table(["Rank", "Host", "Process", "Devices", "End", "Command"], report.processes, processCells),
  ];
}
