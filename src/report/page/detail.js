// One finding in full.

const LINES_AROUND = 4;

function sourceView(finding) {
  const { file, line } = finding;
  if (file === null) {
    return html(
      "div.source",
      html("p.absent", "No source line is known: build the kernel with -lineinfo, or its caller with -g."),
    );
  }
  const nearby = finding.story.filter((step) => step.file === file && step.instruction !== null);
  const rows = [];
  for (let number = line - LINES_AROUND; number <= line + LINES_AROUND; number++) {
    const text = sourceLine(file, number);
    if (text === undefined) continue;
    const note = (kind, words) =>
      html(
        "div.line",
        html("span.gutter"),
        html(`span.remark.${kind}`, { style: `margin-left:${Math.max(text.search(/\S/), 0)}ch` }, words),
      );
    rows.push(html(number === line ? "div.line.hit" : "div.line", html("span.gutter", number), html("code", text)));
    if (number === line) rows.push(note("cause", finding.message));
    const steps = nearby.filter((step) => step.line === number && number !== line);
    const wordsFor = (step) => (step.what === "received" ? `received by ${ranksText(step.ranks)}` : step.message);
    if (steps.length > 0)
      rows.push(note("effect", `then: ${[...new Set(steps.map(wordsFor))].slice(0, 2).join("; ")}`));
  }
  return html(
    "div.source",
    html("div.path", placeText(finding)),
    rows.length > 0 ? html("div.lines", rows) : html("p.absent", "This file was not there when the report was made."),
  );
}

// Sign, exponent and fraction.
function bitsView({ bits, format }) {
  const binary = BigInt(bits)
    .toString(2)
    .padStart((bits.length - 2) * 4, "0");
  const start = FORMATS.get(format).unsigned ? 0 : 1;
  const end = start + FORMATS.get(format).exponentBits;
  return html(
    "code.bits",
    { title: "Sign, exponent and fraction, as the register held them" },
    html("span.sign", binary.slice(0, start)),
    html("span.exponent", binary.slice(start, end)),
    html("span", binary.slice(end)),
  );
}

// The fewest digits that name the value in its own format.
function valueText({ value, format }) {
  if (typeof value === "string" || format === "f64" || value === 0) return Object.is(value, -0) ? "-0" : String(value);
  let digits = 1;
  while (Math.fround(Number(value.toPrecision(digits))) !== value && digits < 9) digits++;
  const short = Number(value.toPrecision(digits));
  return Math.abs(short) >= 1e7 ? short.toExponential() : String(short);
}

// The JSON's value has the sign that the instruction gives it, and its bits have the register's.
function heldText(operand) {
  const text = valueText(operand).replace(/^-/, "");
  return operand.class !== "nan" && parseInt(operand.bits[2], 16) >= 8 ? `-${text}` : text;
}

function instructionView(finding) {
  const drawOperand = (operand) =>
    html(
      `div.operand.is-${operand.class}`,
      html(
        "div",
        html("b", heldText(operand)),
        html("span.faint", `${operand.class} ${operand.format} · ${operand.bits}`),
      ),
      bitsView(operand),
    );
  return html(
    "div.instruction",
    html("div.path", html("span", finding.instruction), html("span.faint", `0x${finding.offset.toString(16)}`)),
    finding.operands.map(drawOperand),
  );
}

function factsView(finding) {
  const process = report.processes[finding.process];
  const owner =
    process.rank !== null
      ? ` of rank ${process.rank}`
      : report.processes.length > 1
        ? ` of process ${process.pid}`
        : "";
  const lastStep = finding.last_step > finding.step ? `, and again up to ${grouped(finding.last_step)}` : "";
  const facts = [
    ["Kernel", html("code.clip", { title: finding.kernel }, shortName(finding.kernel))],
    ["Operator", [finding.operator, finding.module_path].filter(Boolean).join(" in ")],
    ["Library", finding.library_frame && `${briefPlace(finding.library_frame)} in ${finding.library_frame.function}`],
    ["Region", finding.regions.join(" › ")],
    [finding.source?.shape ? "Tensor" : "Memory", finding.source?.element],
    ["Step", finding.step !== null && `${grouped(finding.step)}${lastStep}`],
    ["Launch", launchText(finding.launch) + owner],
    ["Example", finding.loss?.example],
    ["Sample", finding.loss && `${counted(finding.loss.values, "value")}, from ${counted(finding.loss.launches, "launch", "launches")}`],
    ["Excuse", finding.loss?.excuse],
    ["Thread", finding.seen && `(${finding.thread.join(", ")}) of block (${finding.block.join(", ")})`],
    ["Count", finding.seen && (finding.count_is_lower_bound ? "at least " : "") + counted(finding.count, "warp execution")],
  ];
  return html(
    "dl.facts",
    facts.filter(([, value]) => value).map(([name, value]) => [html("dt", name), html("dd", value)]),
  );
}

function frameView(frame) {
  const place =
    frame.file === null ? `${frame.module?.split("/").pop()}+0x${frame.offset?.toString(16)}` : placeText(frame);
  const own = files.get(frame.file)?.own;
  return html(
    own ? "li.own" : "li",
    html("code", place),
    frame.function !== null && html("span.faint", ` in ${shortName(frame.function)}`),
    own && html("code.clip", sourceLine(frame.file, frame.line)?.trim()),
  );
}

// Each run of frames outside the user's source folds into one line.
function stackView(title, frames) {
  if (frames.length === 0) return null;
  const runs = [];
  for (const frame of frames) {
    const own = files.get(frame.file)?.own ?? false;
    if (runs.at(-1)?.own !== own) runs.push({ own, frames: [] });
    runs.at(-1).frames.push(frame);
  }
  const drawRun = ({ own, frames: run }) =>
    own || run.length < 3
      ? run.map(frameView)
      : html("li", html("details", html("summary", `${run.length} other frames`), html("ol", run.map(frameView))));
  return html("section", html("h3", title), html("ol.stack", runs.map(drawRun)));
}

function flowView({ flow }) {
  const cellsOf = (step) => [
    html("code", `0x${step.offset.toString(16)}`),
    step.what,
    html("code", step.instruction),
    `(${step.operands.join(", ")})${step.result === null ? "" : ` → ${step.result}`}`,
    html("code", briefPlace(step)),
  ];
  return (
    flow.length > 0 &&
    html(
      "section",
      html("h3", "Instruction by instruction"),
      table(["Offset", "Value", "Instruction", "Classes", "Line"], flow, cellsOf),
    )
  );
}

function roleView(finding) {
  const root = rootOf(finding);
  if (root === finding) return finding.exact ? "Root cause" : "Seen only where it ended (--fast)";
  return [
    finding.follows_by_inference ? "Probably follows from " : "Follows from ",
    html("a", { href: `#finding-${root.index + 1}` }, root.message),
  ];
}

function detailView(finding) {
  const captured = data.stacks[finding.capture_stack];
  return html(
    `div.${finding.severity}`,
    html(
      "p.eyebrow",
      html("span.pill", finding.severity),
      html("span", roleView(finding)),
      html(
        "span.tags",
        [finding.kind, finding.format, finding.origin, finding.outcome ?? finding.fate].map((word) => html("span.tag", word)),
      ),
    ),
    html("h2", finding.message, finding.ranks.length > 0 && html("span.faint", ` on ${ranksText(finding.ranks)}`)),
    finding.hint !== null && html("p.hint", finding.hint),
    html("div.evidence", sourceView(finding), html("div", instructionView(finding), factsView(finding))),
    !finding.loss && storyView(finding),
    html(
      "div.stacks",
      stackView("May have started at", finding.chain),
      stackView("Other lines that fit", finding.other_lines),
      stackView("Device stack", data.stacks[finding.device_stack]),
      stackView("Forward stack", data.stacks[finding.forward_stack]),
      stackView("Stack at capture", captured),
      stackView(captured.length > 0 ? "Stack at replay" : "Host stack", data.stacks[finding.host_stack]),
    ),
    flowView(finding),
  );
}
