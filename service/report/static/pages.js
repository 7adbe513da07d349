// The forms that train and score, over the public routes. Text is only ever set as text.
const { root, links } = document.body.dataset;
const POLL_MILLISECONDS = 300;
const KEY = "stumpboost key";

// A browser's own Basic credentials may only read, so a form that posts asks for the key.
async function call(form, path, request = {}) {
  const key = form.elements.key?.value.trim();
  const headers = { ...request.headers, ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(location.origin + root + path, { ...request, headers }).catch(() => {
    throw new Error("The request did not get through. Check the server and the file, and try again.");
  });
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    const detail = response.status === 401 ? "Enter a valid API key." : problem.detail;
    throw new Error(detail ?? `The server answered ${response.status}.`);
  }
  if (key) sessionStorage.setItem(KEY, key);
  return response;
}

function post(form, path, file, options, headers) {
  const body = new FormData();
  for (const [name, value] of options) body.append(name, value);
  body.append("file", file);
  return call(form, path, { method: "POST", body, headers });
}

// Pairs of a name and a value: the form's filled fields, and the lines of its other options.
function optionsOf(form) {
  const { key, file, options, ...fields } = Object.fromEntries(new FormData(form));
  const lines = options.split("\n").filter((line) => line.trim());
  const typed = lines.map((line) => {
    const parts = line.match(/^([^=]+)=(.*\S.*)$/s);
    if (!parts) throw new Error(`Write the option "${line.trim()}" as name=value.`);
    return [parts[1].trim(), parts[2].trim()];
  });
  return [...Object.entries(fields).filter(([, value]) => value), ...typed];
}

// Without a share, the bar only shows that something goes on.
function report(form, text, share) {
  form.querySelector("[role=status]").textContent = text;
  const bar = form.querySelector("progress");
  if (share === undefined) bar.removeAttribute("value");
  else bar.value = share;
}

// Runs a form's work in turn, with the progress bar showing, and puts a refusal beside the form.
function worker(form) {
  const [bar, alert] = [form.querySelector("progress"), form.querySelector("[role=alert]")];
  let queue = Promise.resolve();
  async function run(work) {
    [bar.hidden, form.ariaBusy, alert.textContent] = [false, "true", ""];
    try {
      await work();
    } catch (error) {
      report(form, "");
      alert.textContent = error.message;
    }
    [bar.hidden, form.ariaBusy] = [true, "false"];
  }
  // A button that is pressed again, while its work waits or runs, does nothing more.
  return (work, { once } = {}) => {
    let pending = false;
    return (event) => {
      event.preventDefault();
      if (once && pending) return;
      pending = true;
      queue = queue.then(() => run(work)).then(() => (pending = false));
    };
  };
}

function offerTraining(form) {
  const { file, target, name, options, key, example, cancel } = form.elements;
  const inTurn = worker(form);
  let suggested = "";
  // The file and the reading options that the choices of target are from.
  let read = {};

  async function readColumns() {
    const [table] = file.files;
    const reading = form.dataset.readOptions.split(" ");
    const given = optionsOf(form).filter(([option]) => reading.includes(option));
    if (!table || (read.table === table && read.given === String(given))) return;
    if (name.value === suggested) {
      const stem = table.name.replace(/\..*/, "").replace(/[^A-Za-z0-9_-]+/g, "-");
      name.value = suggested = stem.replace(/^[_-]+|-$/g, "").slice(0, 100);
    }
    const chosen = target.value;
    read = {};
    target.replaceChildren(new Option("Choose a table first", ""));
    report(form, `Reading ${table.name}…`);
    const { columns, warnings } = await (await post(form, "/columns", table, given)).json();
    target.replaceChildren(new Option("Choose a column", ""));
    for (const column of columns) target.add(new Option(column, column, false, column === chosen));
    read = { table, given: String(given) };
    report(form, [`${table.name} has ${columns.length} columns.`, ...warnings].join("\n"));
  }

  async function train(table, given) {
    report(form, "Sending the table…");
    let job = await (await post(form, "/train", table, [...given, ["wait", "false"]])).json();
    // Should the job end first, the next look at it says so.
    cancel.onclick = () => call(form, `/jobs/${job.id}`, { method: "DELETE" }).catch(() => {});
    cancel.hidden = false;
    try {
      while (["queued", "running"].includes(job.status)) {
        if (job.status === "queued") report(form, "Waiting for a worker…");
        else report(form, "Training…", job.progress);
        await new Promise((resume) => setTimeout(resume, POLL_MILLISECONDS));
        job = await (await call(form, `/jobs/${job.id}`)).json();
      }
    } finally {
      cancel.hidden = true;
    }
    if (!job.model_id) throw new Error(job.error ?? "Training was cancelled.");
    report(form, "Trained.", 1);
    location.assign(`${root}/models/${job.model_id}/report`);
  }

  async function trainExample() {
    if (key && !key.reportValidity()) return;
    const table = await (await call(form, `/examples/${example.value}`)).blob();
    await train(table, Object.entries({ target: "species", name: "penguins" }));
  }

  // The columns depend on the file, on how it is read, and on being let in.
  for (const field of [file, options, key]) field?.addEventListener("change", inTurn(readColumns));
  // It is checked in its turn, when the columns have come.
  form.noValidate = true;
  async function trainChosen() {
    await readColumns();
    if (form.reportValidity()) await train(file.files[0], optionsOf(form));
  }
  form.addEventListener("submit", inTurn(trainChosen, { once: true }));
  example.addEventListener("click", inTurn(trainExample, { once: true }));
}

function offerScoring(form) {
  async function score() {
    const [table] = form.elements.file.files;
    report(form, `Scoring ${table.name}…`);
    const given = [["model", form.dataset.model], ...optionsOf(form)];
    const answer = await post(form, "/predict", table, given, { Accept: "text/csv" });
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await answer.blob());
    link.download = `${table.name.replace(/\.[^.]*$/, "")}-scored.csv`;
    link.click();
    const warnings = JSON.parse(answer.headers.get("Stumpboost-Warnings") ?? "[]");
    report(form, [`Downloaded ${link.download}.`, ...warnings].join("\n"));
  }
  form.hidden = false;
  form.addEventListener("submit", worker(form)(score, { once: true }));
}

for (const list of document.querySelectorAll(".terms")) {
  list.querySelector("button").addEventListener("click", () => {
    const open = Boolean(list.querySelector("details:not([open])"));
    for (const details of list.querySelectorAll("details")) details.open = open;
  });
}

// A saved page has no server to call, and keeps the whole addresses of its links. A served one
// drops their host, which may be wrong behind a proxy.
const path = location.pathname.slice(root.length);
if (location.protocol.startsWith("http") && /^\/?$|^\/models\/[^/]+\/report$/.test(path)) {
  for (const link of document.links) {
    const address = link.getAttribute("href");
    if (address.startsWith(`${links}/`)) link.href = root + address.slice(links.length);
  }
  for (const form of document.forms) {
    if (form.elements.key) form.elements.key.value = sessionStorage.getItem(KEY) ?? "";
    ({ train: offerTraining, score: offerScoring })[form.getAttribute("id")](form);
  }
}
