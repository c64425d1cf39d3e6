// The data that html.cpp embeds, and the words for it.

const data = JSON.parse(byId("data").textContent);
const report = data.report;
const files = new Map(data.files);
const shortNames = new Map(data.names);

// Each root cause, followed by its consequences.
const stories = groupBy([...report.findings, ...report.further_consequences], (finding) => finding.root);
const findings = [...stories.values()].flat();
findings.forEach((finding, index) => (finding.index = index));

const rootOf = (finding) => report.findings[finding.root];
const shortName = (name) => shortNames.get(name) ?? name;
const sourceLines = new Map([...files].map(([path, file]) => [path, new Map(file.lines)]));
const sourceLine = (file, line) => sourceLines.get(file)?.get(line);
const launchText = (launch) => (launch === null ? "an unknown launch" : `launch ${grouped(launch)}`);
const kernelText = (place) => place.operator ?? shortName(place.kernel);

function placeText({ file, line }) {
  return file === null ? "" : files.get(file).name + (line === null ? "" : `:${line}`);
}

const briefPlace = (place) => placeText(place).split("/").pop();

// "rank 1", "ranks 0, 2–7". They must be sorted.
function ranksText(ranks, mostRuns = 6) {
  const runs = [];
  for (const rank of ranks) {
    if (runs.at(-1)?.last === rank - 1) runs.at(-1).last = rank;
    else runs.push({ first: rank, last: rank });
  }
  if (runs.length > mostRuns) return counted(ranks.length, "rank");
  const parts = runs.map(({ first, last }) => (first === last ? first : `${first}–${last}`));
  return `${ranks.length === 1 ? "rank" : "ranks"} ${parts.join(", ")}`;
}

// Bits of exponent and fraction, and the exponents of normal values.
const FORMATS = new Map([
  ["e8m0", { exponentBits: 8, fractionBits: 0, min: -127, max: 127, unsigned: true }],
  ["e4m3", { exponentBits: 4, fractionBits: 3, min: -6, max: 8 }],
  ["e5m2", { exponentBits: 5, fractionBits: 2, min: -14, max: 15 }],
  ["f16", { exponentBits: 5, fractionBits: 10, min: -14, max: 15 }],
  ["bf16", { exponentBits: 8, fractionBits: 7, min: -126, max: 127 }],
  ["tf32", { exponentBits: 8, fractionBits: 10, min: -126, max: 127 }],
  ["f32", { exponentBits: 8, fractionBits: 23, min: -126, max: 127 }],
  ["f64", { exponentBits: 11, fractionBits: 52, min: -1022, max: 1023 }],
]);
