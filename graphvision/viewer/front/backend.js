// Where the data comes from: the page itself in a report, and otherwise its server.

const embedded = JSON.parse(byId("data").textContent);
const live = embedded === null;

class Refusal extends Error {}

async function request(name, body = {}) {
  const response = await fetch(`${name}${location.search}`, {
    method: "POST",
    body: JSON.stringify(body),
  });
  if (response.ok) return response.json();
  const isJson = response.headers.get("Content-Type") === "application/json";
  throw new Refusal(isJson ? (await response.json()).error : await response.text());
}

const REMEMBERED_VIEWS = 6;
const views = new Map(); // by fingerprint, oldest first

/** The picture, legend and table of one of a box's values. */
async function fetchView({ ref, fingerprint }, small = false) {
  if (!live) return embedded.views[ref];
  if (small) return request("view", { ref, small });
  const view = views.get(fingerprint) ?? (await request("view", { ref }));
  views.delete(view.fingerprint);
  views.set(view.fingerprint, view);
  if (views.size > REMEMBERED_VIEWS) views.delete(views.keys().next().value);
  return view;
}
