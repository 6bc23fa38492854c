// What htmx leaves to the page: failed requests, dialogs, toasts and copying.
"use strict";

const byId = (id) => document.getElementById(id);

// A refusal in words is shown. Any other failure leaves the page as it is, under a banner.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError || !detail.xhr.getResponseHeader("HX-Retarget")) return;
  if (detail.target.id === "dialog-error" && !detail.requestConfig.elt.closest("dialog")) return;
  detail.shouldSwap = true;
  detail.isError = false;
  detail.selectOverride = "unset";
});

// htmx drops the reply to a form that has left the page, such as a closed dialog's. So it is put back meanwhile.
document.addEventListener("htmx:beforeSend", ({ target, detail: { xhr, requestConfig } }) => {
  if (requestConfig.verb !== "post") return;
  xhr.addEventListener("readystatechange", () => {
    if (xhr.readyState !== XMLHttpRequest.DONE || target.isConnected) return;
    document.body.append(target);
    xhr.addEventListener("loadend", () => target.remove());
  });
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful, requestConfig } }) => {
  byId("signed-out").hidden = xhr.status !== 401;
  const overtaken = xhr.status === 0 && requestConfig.elt.closest(".filters");
  byId("unreachable").hidden = Boolean(successful || xhr.status === 401 || overtaken);
  if (successful || requestConfig.verb !== "post") return;
  byId("not-saved").hidden = false;
  if (byId("dialog-error")) byId("dialog-error").textContent = byId("not-saved").textContent;
});

document.addEventListener("htmx:beforeRequest", (event) => {
  const isTimer = event.target.id === "live" && !event.detail.requestConfig.triggeringEvent;
  if (isTimer && document.hidden) event.preventDefault();
  if (event.target.matches(".filters")) document.querySelector(".toast.failed")?.remove();
  if (event.target.id === "dialog-form") byId("dialog-error").replaceChildren();
  if (event.target.id === "dialog-form") byId("trial")?.replaceChildren();
  if (event.detail.requestConfig.verb === "post") byId("not-saved").hidden = true;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "dialog" || target.open) return;
  target.showModal();
  // A short value is nearly always replaced whole.
  const value = target.querySelector("textarea");
  if (value && value.value.length < 80) value.select();
});

// Only by its own form: an earlier row's reply may arrive while someone is typing in it.
document.addEventListener("changed", ({ target }) => target.closest("dialog")?.close());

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
