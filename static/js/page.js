// What htmx leaves to the page: failed requests, dialogs, toasts and copying.
"use strict";

const byId = (id) => document.getElementById(id);

// Not the event's target: that is the document, once the element that asked has left the page.
const onHtmx = (name, listener) => document.addEventListener(`htmx:${name}`, (event) => listener(event.detail.ctx, event));

// Once for each request that wasn't overtaken, before any swap. The status is 0 if no whole reply came.
function onOutcome(listener) {
  onHtmx("after:request", (ctx, event) => listener(ctx, ctx.response.status, event));
  onHtmx("error", (ctx, event) => ctx && ctx.text === undefined && listener(ctx, 0, event));
}

const isPost = (ctx) => ctx.request.method === "POST";

// htmx starts on a timer, and until then a key or a click would submit a form without it.
document.addEventListener("DOMContentLoaded", () => htmx.initialize());

onHtmx("config:request", ({ sourceEvent }, event) => {
  if (sourceEvent.type === "every" && document.hidden) event.preventDefault();
});

onHtmx("before:request", (ctx) => {
  if (ctx.sourceElement.matches(".filters")) document.querySelector(".toast.failed")?.remove();
  if (ctx.sourceElement.id === "dialog-form") {
    byId("dialog-error").replaceChildren();
    byId("trial")?.replaceChildren();
  }
  if (isPost(ctx)) byId("not-saved").hidden = true;
});

// A refusal in words is shown. Any other failure leaves the page as it is, under a banner.
onOutcome((ctx, status, event) => {
  const hasLeft = !ctx.sourceElement.isConnected;
  const place = status >= 400 && ctx.hx.retarget;
  const isRefusal = place && !(hasLeft && place === "#dialog-error");
  const failed = !isRefusal && (status === 0 || status >= 400);
  if (isRefusal) ctx.select = ctx.push = ctx.replace = null;
  // How a change ended is always told, but a late GET mustn't reopen a dialog that was closed.
  if (failed || (hasLeft && !isPost(ctx))) event.preventDefault();

  byId("signed-out").hidden = status !== 401;
  byId("unreachable").hidden = !failed || status === 401;
  if (!failed || !isPost(ctx)) return;
  byId("not-saved").hidden = false;
  if (byId("dialog-error")) byId("dialog-error").textContent = byId("not-saved").textContent;
});

onHtmx("after:swap", ({ target }) => {
  if (target.id !== "dialog" || target.open) return;
  target.showModal();
  // A short value is nearly always replaced whole.
  const value = target.querySelector("textarea");
  if (value && value.value.length < 80) value.select();
});

// Only by its own form: an earlier row's reply may arrive while someone is typing in it.
byId("dialog")?.addEventListener("changed", ({ currentTarget }) => currentTarget.close());

// A slip of Escape doesn't throw away what was typed. A second press does close it.
byId("dialog")?.addEventListener("cancel", (event) => {
  const typed = event.target.querySelectorAll("textarea, input:not([type])");
  if ([...typed].some((field) => field.value !== field.defaultValue)) event.preventDefault();
});

// So that a token which was shown once doesn't linger in the page.
byId("dialog")?.addEventListener("close", ({ target }) => target.open || target.replaceChildren());

document.addEventListener("click", (event) => {
  const { target } = event;
  // What a decided row's button stands for may change between the two clicks of a double.
  if (event.detail > 1 && target.closest(".actions button")) event.preventDefault();

  const closer = target.closest("[data-close]");
  closer?.closest("dialog")?.close();
  closer?.closest(".toast")?.remove();
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
  if (target.matches("[data-copy]")) {
    const text = target.previousElementSibling;
    getSelection().selectAllChildren(text); // Over plain HTTP there is no clipboard to write to.
    navigator.clipboard?.writeText(text.textContent).then(() => (target.textContent = "Copied"));
  }
});
