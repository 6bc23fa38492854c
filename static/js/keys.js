// The cursor, the selection and the keys. A key only presses a button that is on the page.
// This state lives here and is painted on again after each refresh, so a refresh can't lose it.
"use strict";

let cursor = null;
const selected = new Set();
const underWay = new Set(); // Decided here, and not yet shown so by a refresh.
const answered = new Map(); // Those of them that the server has replied to, and when.
const UNDO = "undo"; // Stands among the answered rows for an undo, which has no row.
const undosUnderWay = new Set();
const dialogsUnderWay = new Set();
const WAIT = "wait"; // Stands for a question, since htmx holds a request back only to have it confirmed.
const waitingForDecisions = []; // Each sends a request for other rows.
let pageTurnedAt = -Infinity; // An undo may then bring back rows that are no longer here.
const PAUSE_MS = 700;
const refused = new Set();
let lastWasRefused = null;

const filtersNow = () => String(new URLSearchParams(new FormData(document.querySelector(".filters") ?? undefined)));
let filtersShown = filtersNow();

const rows = () => [...document.querySelectorAll("[data-row]")];
const isOpen = (row) => !row.matches(".settled") && !underWay.has(row.id);
const awaitsReplies = () => !underWay.isSubsetOf(answered);
const isUndo = (ctx) => ctx.request.action.endsWith("/undo/");

function paint() {
  const bulk = byId("bulk");
  if (!byId(cursor)) cursor = bulk ? rows()[0]?.id : null;
  for (const id of selected) if (!byId(id) || !isOpen(byId(id))) selected.delete(id);
  for (const row of rows()) {
    row.classList.toggle("cursor", row.id === cursor);
    row.classList.toggle("under-way", underWay.has(row.id));
    row.classList.toggle("refused", refused.has(row.id));
    const box = row.querySelector("[type=checkbox]");
    if (box) box.checked = selected.has(row.id);
  }
  if (!bulk) return;

  const open = rows().filter(isOpen);
  const wholePage = selected.size > 0 && selected.size === open.length;
  const { all, targets } = bulk.elements;
  if (all && !wholePage) all.checked = false;
  const left = bulk.dataset.total - (rows().length - open.length);
  const chosen = all?.checked ? left : selected.size;
  const isBeyondCounting = bulk.dataset.counted.endsWith("+") && (all?.checked || !chosen);
  const number = isBeyondCounting ? bulk.dataset.counted : (chosen || left).toLocaleString();
  byId("bulk-count").textContent = `${number} ${chosen ? "selected" : "to review"}`;
  targets.value = [...selected].map((id) => byId(id).dataset.target).join(" ");
  if (!byId("select-page")) return;
  byId("select-page").checked = wholePage;
  bulk.querySelector(".actions").hidden = !selected.size;
  if (all) byId("select-all").hidden = !wholePage;
}

function moveTo(row) {
  if (row) cursor = row.id;
  paint();
  row?.scrollIntoView({ block: "nearest" });
}

function step(by) {
  const all = rows();
  moveTo(all[cursor ? all.indexOf(byId(cursor)) + by : 0]);
}

// At once, without waiting for the reply: the next row is ready for the next key.
function advanceFrom(row) {
  if (!byId("bulk") || !row) return;
  const all = rows();
  const after = all.indexOf(row) + 1;
  moveTo([...all.slice(after), ...all.slice(0, after - 1)].find(isOpen));
}

function selectPage(on) {
  selected.clear();
  if (on) for (const row of rows().filter(isOpen)) selected.add(row.id);
}

// While an undo, a search or a new page is on its way, a key would land on some other row.
function rowsAreInDoubt() {
  const undoing = undosUnderWay.size || answered.has(UNDO);
  return undoing || filtersNow() !== filtersShown || performance.now() < pageTurnedAt + PAUSE_MS;
}

function pressButton(key) {
  const row = byId(cursor);
  const scope = selected.size ? byId("bulk") : row && isOpen(row) ? row : document.querySelector("[data-single]");
  scope?.querySelector(`[data-key="${CSS.escape(key)}"]`)?.click();
}

const KEYS = {
  j: () => step(1),
  k: () => step(-1),
  o: () => byId(cursor)?.querySelector(".name").click(),
  x: () => byId(cursor)?.querySelector("[type=checkbox]")?.click(),
  X: () => (byId("select-page")?.checked && byId("bulk").elements.all ? byId("bulk").elements.all : byId("select-page"))?.click(),
  u: () => {
    // A refused decision left nothing to undo, and the one before it may well be right.
    if (byId(lastWasRefused)) moveTo(byId(lastWasRefused));
    else byId("undo-last")?.click();
    lastWasRefused = null;
  },
  "/": () => document.querySelector("[type=search]")?.select(),
  "?": () => byId("keys").showModal(),
  Escape: () => {
    selectPage(false);
    paint();
  },
};

document.addEventListener("keydown", (event) => {
  const { key, target, ctrlKey, metaKey, altKey } = event;
  if (key === "Enter" && (ctrlKey || metaKey)) target.closest("#dialog-form")?.requestSubmit();
  if (!byId("keys") || ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return;
  // Words meant for a dialog that is still on its way mustn't decide rows.
  if (dialogsUnderWay.size) return;
  // A dialog that has just closed keeps the focus for another frame.
  if (target.matches("select, textarea, input:not([type=checkbox], [type=radio])") && !target.closest("dialog")) {
    if (target.closest(".filters") && (key === "Escape" || key === "Enter")) {
      event.preventDefault();
      target.blur();
    }
    return;
  }
  if (event.repeat && key !== "j" && key !== "k") return; // A held key mustn't decide a page.
  if (rowsAreInDoubt() && !"jku/?".includes(key)) return;
  if (KEYS[key]) {
    event.preventDefault();
    KEYS[key]();
  } else if (key.length === 1) pressButton(key);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-show-keys]")) KEYS["?"]();
  const row = target.closest("[data-row]");
  if (row) cursor = row.id;
  if (target.id === "select-page") selectPage(target.checked);
  else if (row && target.type === "checkbox") selected[target.checked ? "add" : "delete"](row.id);
  if (row || target.closest("#bulk")) paint();
});

// This comes at the press, even for a request that then waits its turn or is dropped.
onHtmx("config:request", (ctx) => {
  const { sourceElement, target } = ctx;
  const row = isPost(ctx) && target.id !== "dialog" && sourceElement.closest("[data-target]");
  if (row) {
    ctx.rowId = row.id; // By the time of the reply, a refresh may have taken the form out of its row.
    refused.delete(row.id);
    underWay.add(row.id);
    advanceFrom(row);
  }
  if (sourceElement.id === "undo-last") undosUnderWay.add(ctx);
  if (sourceElement.matches(".filters")) ctx.filters = filtersNow();
  // Asked for now, other rows would include those that are already decided.
  if (target.id === "results" && awaitsReplies()) ctx.confirm = WAIT;
});

onHtmx("confirm", (ctx, event) => {
  if (ctx.confirm !== WAIT) return;
  event.preventDefault();
  waitingForDecisions.push(event.detail.issueRequest);
});

onHtmx("before:request", (ctx) => {
  if (isUndo(ctx)) undosUnderWay.add(ctx);
  if (ctx.target.id === "dialog" && !ctx.target.open) dialogsUnderWay.add(ctx);
  if (ctx.target.id === "live") ctx.shows = [...answered];
});

onHtmx("finally:request", (ctx) => dialogsUnderWay.delete(ctx));

// Before the reply's headers start the refresh.
onOutcome((ctx, status) => {
  const { rowId, sourceElement } = ctx;
  const isDone = status === 200;
  if (rowId && isDone) answered.set(rowId, performance.now());
  else if (rowId) {
    underWay.delete(rowId);
    refused.add(rowId);
  }
  if (isPost(ctx)) lastWasRefused = rowId && !isDone ? rowId : null;
  if (undosUnderWay.delete(ctx)) {
    if (pageTurnedAt < 0 && isDone) answered.set(UNDO, performance.now());
    if (pageTurnedAt > 0 && !undosUnderWay.size) byId("what-is-left").click();
  }
  // Once it is closed, the cursor and the selection may be about other rows.
  if (isDone && sourceElement.id === "dialog-form" && sourceElement.isConnected) {
    if (selected.size) selectPage(false);
    else advanceFrom(byId(cursor));
  }
  if (!awaitsReplies()) for (const send of waitingForDecisions.splice(0)) send();
  paint();
});

onHtmx("before:swap", (ctx) => (ctx.closedBefore = rows().filter((row) => !isOpen(row))));

onHtmx("after:swap", ({ target, filters, shows, closedBefore }) => {
  if (target.id === "results") {
    filtersShown = filters ?? filtersShown;
    for (const id of underWay) if (answered.delete(id)) underWay.delete(id);
  }
  if (target.id === "live") {
    for (const [id, when] of shows) {
      if (answered.get(id) !== when) continue;
      answered.delete(id);
      underWay.delete(id);
    }
    const reopened = closedBefore.find((row) => row.isConnected && isOpen(row));
    if (reopened && shows.some(([id]) => id === UNDO)) moveTo(reopened);
    const more = document.querySelector("[data-more]");
    if (more && !underWay.size && !rows().some(isOpen)) {
      pageTurnedAt = performance.now();
      more.click();
    }
  }
  paint();
});

// Back restores what was typed only after this script has run.
addEventListener("pageshow", () => setTimeout(() => (filtersShown = filtersNow())));

paint();
