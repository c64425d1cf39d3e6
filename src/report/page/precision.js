// Lost values, by line and module.

const shareView = (loss) =>
  html(`div.share.${loss.severity}`, percent(loss.share), html("div.track", html("div", { style: `width:${loss.share * 100}%` })));

function lossCells(loss) {
  const code = sourceLine(loss.file, loss.line)?.trim();
  return [
    html("span", { title: loss.message }, html(`span.pill.${loss.severity}`, loss.kind), ` ${loss.format}`),
    shareView(loss),
    html("code", { title: code ?? loss.kernel }, loss.file === null ? shortName(loss.kernel) : briefPlace(loss)),
    loss.module_path ?? "–",
    loss.operator ?? "–",
    loss.excuse === null ? loss.message : html("span.faint", `A note: ${loss.excuse}`),
  ];
}

function precisionView(precision) {
  const sample = `${counted(precision.values_sampled, "value")} from ${grouped(precision.launches_sampled)} of ${counted(precision.launches, "launch", "launches")}`;
  const missed = precision.places - precision.places_sampled;
  return [
    html("header", html("h2", "Precision"), html("span.faint", `A sample of ${sample}`)),
    missed > 0 && html("p.banner.note", `${grouped(missed)} of the ${counted(precision.places, "place")} that launch a kernel went unsampled`),
    precision.kernels_not_sampled.length > 0 && html("p.banner.note", { title: precision.kernels_not_sampled.join(", ") }, `${counted(precision.kernels_not_sampled.length, "kernel")} with no registers to spare went unsampled`),
    precision.losses.length === 0
      ? html("p.faint", "The sample shows no loss.")
      : table(["Loss", "Share", "Line", "Module", "Operator", "Verdict"], precision.losses, lossCells),
  ];
}
