// What htmx leaves to the page: failed requests, the dialog, toasts and local times.
"use strict";

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const byId = (id) => document.getElementById(id);

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    const text = localTime.format(new Date(time.dateTime));
    if ("local" in time.dataset) time.textContent = text;
    else time.title = text;
  }
}

// A refusal in words is shown. Any other failure leaves the page as it is, under a banner.
const REFUSALS = [404, 409, 422];
const isRefusal = (xhr) => REFUSALS.includes(xhr.status) || xhr.getResponseHeader("HX-Retarget");

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.isError || !isRefusal(detail.xhr)) return;
  detail.shouldSwap = true;
  detail.isError = false;
  detail.selectOverride = "unset";
});

document.addEventListener("htmx:afterRequest", ({ detail: { xhr, successful, requestConfig } }) => {
  byId("signed-out").hidden = xhr.status !== 401;
  const replaced = xhr.status === 0 && requestConfig.elt.matches(".filters");
  const failed = !successful && xhr.status !== 401 && !replaced;
  byId("unreachable").hidden = !failed;
  if (!successful && requestConfig.verb === "post") byId("not-saved").hidden = false;
});

document.addEventListener("htmx:beforeRequest", (event) => {
  const isTimer = event.target.id === "live" && !event.detail.requestConfig.triggeringEvent;
  if (isTimer && document.hidden) event.preventDefault();
  if (event.target.matches(".filters")) document.querySelector(".toast.failed")?.remove();
  if (event.detail.requestConfig.verb === "post") byId("not-saved").hidden = true;
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  showLocalTimes();
  if (target.id === "dialog" && !target.open) target.showModal();
});

document.addEventListener("changed", () => byId("dialog").close());

// A decided row leaves at once, so the second click of a double would land on the next one.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(".actions button")) event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  const closer = target.closest("[data-close]");
  closer?.closest("dialog")?.close();
  closer?.closest(".toast")?.remove();
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (!menu.contains(target)) menu.open = false;
  }
});

showLocalTimes();
