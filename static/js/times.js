// The server speaks UTC. This shows, and takes, times in the viewer's zone.
"use strict";

const localTime = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const timeOfDay = new Intl.DateTimeFormat(undefined, { timeStyle: "medium" });

function showLocalTimes() {
  for (const time of document.querySelectorAll("time")) {
    const format = time.dataset.local === "clock" ? timeOfDay : localTime;
    const text = format.format(new Date(time.dateTime));
    if ("local" in time.dataset) time.textContent = text;
    else time.title = text;
  }
  for (const input of document.querySelectorAll("input[data-instant]")) {
    const instant = new Date(input.dataset.instant);
    const local = new Date(instant - instant.getTimezoneOffset() * 60_000).toISOString();
    input.value = local.slice(0, input.step ? 19 : 16);
    delete input.dataset.instant;
  }
}

document.addEventListener("htmx:after:swap", showLocalTimes);

document.addEventListener("htmx:config:request", ({ target, detail: { ctx } }) => {
  for (const { name, value } of target.querySelectorAll("input[type=datetime-local]")) {
    if (value) ctx.request.body.set(name, new Date(value).toISOString());
  }
});

document.querySelector(".time-control")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const query = new URLSearchParams(location.search);
  query.set("at", new Date(event.target.elements.at.value).toISOString());
  query.delete("cursor");
  location.search = query;
});

showLocalTimes();
