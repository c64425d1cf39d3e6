// The list of findings, with its search and filters. Only the rows in sight exist, so its length costs nothing.

const ROW_HEIGHT = 58;
const SEVERITIES = ["error", "warning", "note"];

function searchText(finding) {
  const { message, kernel, operator, module_path, instruction, kind, format, origin, fate, regions } = finding;
  const code = sourceLine(finding.file, finding.line);
  const words = [message, kernel, operator, module_path, instruction, kind, format, origin, fate, regions, code];
  return `${words.join("\n")}\n${placeText(finding)}`.toLowerCase();
}

class Finder {
  list = byId("list");
  search = byId("search");
  severities = new Set(data.all ? SEVERITIES : ["error", "warning"]);
  kinds = menu("Any kind", [...new Set(findings.map((finding) => finding.kind))], () => this.filter());
  ranks = menu(
    "Any rank",
    [...new Set(findings.flatMap((finding) => finding.ranks))].sort((a, b) => a - b),
    () => this.filter(),
  );
  shown = [];
  selected = null;

  constructor() {
    fill(
      byId("choices"),
      [this.kinds, this.ranks].filter((choice) => choice.length > 2),
    );
    const counts = groupBy(report.findings, (finding) => finding.severity);
    this.buttons = SEVERITIES.map((value) =>
      html(
        `button.${value}`,
        { type: "button", value, click: () => this.toggle(value) },
        counted(counts.get(value)?.length ?? 0, value),
      ),
    );
    fill(byId("severities"), this.buttons);

    this.search.addEventListener("input", () => this.filter());
    this.list.addEventListener("scroll", () => this.drawRows());
    addEventListener("resize", () => this.drawRows());
    addEventListener("hashchange", () => this.followAddress());
    addEventListener("keydown", (event) => this.onKey(event));
    this.filter();
    this.followAddress();
  }

  toggle(severity) {
    if (!this.severities.delete(severity)) this.severities.add(severity);
    this.filter();
  }

  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const [kind, rank] = [this.kinds.value, this.ranks.value];
    this.shown = findings.filter(
      (finding) =>
        this.severities.has(finding.severity) &&
        (kind === "" || finding.kind === kind) &&
        (rank === "" || finding.ranks.includes(Number(rank))) &&
        words.every((word) => (finding.searchText ??= searchText(finding)).includes(word)),
    );
    for (const button of this.buttons) button.setAttribute("aria-pressed", this.severities.has(button.value));
    fill(byId("shown"), `${grouped(this.shown.length)} of ${grouped(findings.length)} shown`);
    byId("rows").style.height = `${this.shown.length * ROW_HEIGHT}px`;
    this.select(this.shown.includes(this.selected) ? this.selected : this.shown[0]);
  }

  // A link may lead to a finding that the filters hide.
  followAddress() {
    const finding = findings[/^#finding-(\d+)$/.exec(location.hash)?.[1] - 1];
    if (!finding) return;
    if (!this.shown.includes(finding)) {
      this.search.value = this.kinds.value = this.ranks.value = "";
      this.severities.add(finding.severity);
      this.filter();
    }
    this.choose(finding);
    this.list.focus({ preventScroll: true });
  }

  choose(finding) {
    this.select(finding);
    history.replaceState(null, "", `#finding-${finding.index + 1}`);
    const { top } = byId("detail").getBoundingClientRect();
    if (top < 0) byId("findings").scrollIntoView();
  }

  select(finding) {
    if (finding !== this.selected) {
      const hidden = findings.every((other) => other.severity === "note") && !this.severities.has("note");
      const nothing = hidden
        ? "There are only notes: values that nothing used, or that the program supplied."
        : "No finding fits the filters.";
      fill(byId("detail"), finding ? detailView(finding) : html("p.absent", nothing));
    }
    this.selected = finding;
    const top = Math.max(this.shown.indexOf(finding), 0) * ROW_HEIGHT;
    this.list.scrollTop = Math.min(top, Math.max(this.list.scrollTop, top + ROW_HEIGHT - this.list.clientHeight));
    this.drawRows();
  }

  drawRows() {
    const first = Math.max(Math.floor(this.list.scrollTop / ROW_HEIGHT) - 2, 0);
    const inSight = this.shown.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 4);
    fill(
      byId("rows"),
      inSight.map((finding, i) => this.row(finding, first + i)),
    );
    this.list.setAttribute(
      "aria-activedescendant",
      inSight.includes(this.selected) ? `row-${this.selected.index}` : "",
    );
  }

  row(finding, position) {
    const where = [
      briefPlace(finding) || kernelText(finding),
      finding.ranks.length > 0 ? ranksText(finding.ranks, 3) : finding.step !== null ? `step ${grouped(finding.step)}` : launchText(finding.launch),
    ];
    const attributes = {
      id: `row-${finding.index}`,
      role: "option",
      style: `top:${position * ROW_HEIGHT}px;height:${ROW_HEIGHT}px`,
      "aria-selected": finding === this.selected,
      "aria-posinset": position + 1,
      "aria-setsize": this.shown.length,
      click: () => this.choose(finding),
    };
    return html(
      `div.row.${finding.severity}${rootOf(finding) === finding ? "" : ".consequence"}`,
      attributes,
      html("span.icon", { role: "img", "aria-label": finding.severity }),
      html("span.clip", finding.message),
      html("span.clip.faint", where.join(" · ")),
    );
  }

  onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const page = Math.floor(this.list.clientHeight / ROW_HEIGHT);
    const isTyping = event.target.matches("input, select");
    const moves = {
      ...(!isTyping && { j: 1, k: -1 }),
      ...((event.target === this.list || event.target === this.search) && { ArrowDown: 1, ArrowUp: -1 }),
      ...(event.target === this.list && { PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity }),
    };
    if (event.key in moves && this.selected) {
      const position = this.shown.indexOf(this.selected) + moves[event.key];
      this.choose(this.shown[Math.min(Math.max(position, 0), this.shown.length - 1)]);
    } else if (event.key === "/" && !isTyping) {
      this.search.focus();
      this.search.select();
    } else if (event.key === "Enter" && event.target === this.search) {
      this.list.focus();
    } else if (event.key === "Enter" && event.target === this.list) {
      byId("detail").focus();
    } else {
      return;
    }
    event.preventDefault();
  }
}
