// The page's state, and what each action changes.

const POLL_MS = 400;
let state = null;
let selected = { title: null, ref: null };

const graphPane = new GraphPane(selectBox);
const strip = new Strip(selectBox);
const parameters = new Parameters(edit);
const stage = new Stage(() => {
  showPanel("pixel");
  probePixel().catch(complain);
});

function setStatus(text, kind = "") {
  Object.assign(byId("status"), { textContent: text, className: kind });
}

function complain(error) {
  setStatus(error instanceof Refusal ? error.message : "The server has stopped", "bad");
}

function showStatus() {
  const instances = state.boxes.filter((box) => box.use);
  const rerun = instances.filter((box) => box.rerun).length;
  const total = instances.reduce((sum, box) => sum + box.seconds, 0);
  if (!live) setStatus(`${instances.length} nodes, ${duration(total)} in all`);
  else if (state.problems.length) setStatus("The file has errors", "bad");
  else setStatus(`Ran ${rerun} of ${instances.length} nodes in ${duration(state.seconds)}`, "good");
}

const holds = (box, ref) => box.values.some((value) => value.ref === ref);
const makerOf = (ref) => state.boxes.find((box) => holds(box, ref));

function selectBox(id) {
  const box = state.boxes.find((each) => each.id === id);
  showPanel("output");
  selectValue(box.values[0].ref).catch(complain);
}

async function selectValue(ref) {
  const box = makerOf(ref);
  const mine = (selected = { title: box.title, ref });
  graphPane.select(box.id);
  strip.select(ref);
  showNode(box);
  parameters.show(box, state);
  fill("values", box.values.map((value) => new Option(value.ref, value.ref, false, value.ref === ref)));
  byId("values").hidden = box.values.length < 2;
  byId("output").ariaBusy = true;
  const input = state.background && (await fetchView(makerOf(state.background).values[0]));
  const view = await fetchView(box.values.find((value) => value.ref === ref));
  if (mine !== selected) return;
  stage.show(view, input);
  if (view.picture) await byId("picture").decode().catch(() => {}); // fails if it is replaced
  byId("output").ariaBusy = false;
  await probePixel();
}

async function probePixel() {
  const [{ pixel, camera }, mine] = [stage, selected];
  if (!pixel) return;
  const { width, height } = camera;
  const sections = await request("probe", { ref: mine.ref, ...pixel, width, height });
  if (mine !== selected || pixel !== stage.pixel) return;
  showPixel(pixel, sections, (ref) => selectValue(ref).catch(complain));
}

async function show(next) {
  if (state && next.revision <= state.revision) return;
  const [before, faulty] = [state, next.problems?.length > 0];
  state = next;
  fill("name", state.name);
  fill("subject", state.subject);
  showStatus();
  showSource(state);
  if (faulty !== before?.problems?.length > 0) showPanel(faulty ? "source" : "output");
  document.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
  graphPane.show(state, before !== null && !faulty);
  strip.show(state);
  const stem = (title) => title?.split(" ×")[0];
  const sameNode = state.boxes.find((box) => stem(box.title) === stem(selected.title));
  await selectValue(makerOf(selected.ref) ? selected.ref : (sameNode?.values[0].ref ?? state.first));
  strip.complete().catch(complain);
}

const latestEdits = new Map();
let editing = Promise.resolve();

/** Resolves to why the value was refused, or to "". Edits that were overtaken are dropped. */
function edit(key, text) {
  const mine = { key, text };
  latestEdits.set(key, mine);
  editing = editing.then(async () => {
    if (latestEdits.get(key) !== mine) return "";
    setStatus("Running…", "busy");
    try {
      await show(await request("edit", mine));
      showStatus();
      return "";
    } catch (error) {
      if (error instanceof Refusal) showStatus();
      else complain(error);
      return error.message;
    }
  });
  return editing;
}

async function follow() {
  try {
    const next = await request("state", { revision: state?.revision ?? -1 });
    if (next) await show(next);
  } catch (error) {
    complain(error);
  }
  setTimeout(follow, POLL_MS);
}

byId("save").onclick = () => {
  fill("folder", state.folder);
  fill("save-error");
  byId("file-name").value = `${state.name}-edited.yaml`;
  byId("saving").showModal();
};
byId("cancel").onclick = () => byId("saving").close();
byId("save-form").onsubmit = async (event) => {
  event.preventDefault();
  try {
    await editing;
    const { path } = await request("save", { name: byId("file-name").value.trim() });
    byId("saving").close();
    setStatus(`Saved ${path}`, "good");
  } catch (error) {
    fill("save-error", error.message);
  }
};
byId("values").onchange = ({ target }) => selectValue(target.value).catch(complain);
for (const tab of document.querySelectorAll("[role=tab]")) {
  tab.onclick = () => showPanel(tab.getAttribute("aria-controls"));
}

document.body.classList.toggle("report", !live);
showPanel("output");
showPanel("parameters");
if (live) follow();
else show(embedded.state);
