// The header's status line, and the notice below it about work that could be lost.

function setStatus(text, kind = "") {
  Object.assign(byId("status"), { textContent: text, title: text, className: kind });
}

function showStatus({ boxes, problems, seconds }) {
  const instances = boxes.filter((box) => box.use);
  const rerun = instances.filter((box) => box.rerun).length;
  const total = instances.reduce((sum, box) => sum + box.seconds, 0);
  if (!live) setStatus(`${instances.length} nodes, ${duration(total)} in all`);
  else if (problems.length) setStatus("The pipeline has errors", "bad");
  else setStatus(`Ran ${rerun} of ${instances.length} nodes in ${duration(seconds)}`, "good");
}

function downloadLink({ name, yaml }) {
  const href = `data:application/yaml;charset=utf-8,${encodeURIComponent(yaml.toWellFormed())}`;
  return element("a", { href, download: `${name}-edited.yaml` }, "Download the pipeline");
}

/** `absence` says why the server does not answer, if it does not. */
function showNotice(state, absence = "") {
  const { unsaved = "", dropped = [] } = state ?? {};
  const code = (text) => element("code", {}, text);
  const parts = absence
    ? [absence, unsaved && [" These changes are not saved: ", code(unsaved), " ", downloadLink(state)]]
    : dropped.length && ["The file's change replaced or ruled out your ", code(dropped.join(", ")), "."];
  fill("notice", parts);
  byId("notice").hidden = !parts;
  byId("save").classList.toggle("unsaved", Boolean(unsaved));
  byId("save").title = unsaved ? `Not saved: ${unsaved}` : "";
}
