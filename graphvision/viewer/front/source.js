// The pipeline's text: as resolved or, while its file has errors, the file with each in its place.

function coloured(line) {
  const parts = line.split(/(#.*|\$[\w-]+|[\w-]+(?=:(?: |$)))/);
  const kind = (part) => ({ "#": "comment", $: "param" })[part[0]] ?? "key";
  return parts.map((part, index) => (index % 2 ? element("span", { className: kind(part) }, part) : part));
}

function showSource({ yaml, source, problems = [] }) {
  const lines = (problems.length ? source : yaml).trimEnd().split(/\r\n|\r|\n/);
  const note = (text) => element("p", { className: "problem" }, text);
  const isPlaced = ({ line }) => line >= 1 && line <= lines.length;
  const count = `${problems.length} error${problems.length > 1 ? "s" : ""}`;
  fill(
    "source",
    problems.length &&
      element("p", { className: "banner", role: "alert" }, `${count}. The pictures are of the last version that ran.`),
    problems
      .filter((problem) => !isPlaced(problem))
      .map(({ place, message, excerpt }) => note(`${place}: ${message}\n${excerpt}`.trim())),
    lines.flatMap((text, index) => {
      const here = problems.filter(({ line }) => line === index + 1);
      const className = here.length ? "line faulty" : "line";
      const line = element("div", { className }, element("code", {}, coloured(text)));
      return [line, ...here.map(({ message }) => note(message))];
    }),
  );
}
