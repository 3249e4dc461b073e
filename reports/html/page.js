"use strict";
// The page is whole without this script, which adds filters, deep links and unfolding for print.
const checks = [...document.querySelectorAll(".check")];
const filters = document.getElementById("filters");
const searchable = new Map();

function matches(check, wanted) {
  if (["verdict", "family", "severity"].some((key) => wanted[key] && wanted[key] !== check.dataset[key])) {
    return false;
  }
  if (!wanted.text) return true;
  if (!searchable.has(check)) searchable.set(check, check.textContent.toLowerCase());
  return searchable.get(check).includes(wanted.text.trim().toLowerCase());
}

function showMatching(wanted) {
  for (const check of checks) check.hidden = !matches(check, wanted);
  const shown = checks.filter((check) => !check.hidden).length;
  document.getElementById("shown").textContent = `Showing ${shown} of ${checks.length} checks`;
}

function reveal(fragment) {
  const check = /^#check-\d+$/.test(fragment) && document.querySelector(fragment);
  if (!check) return;
  if (check.hidden) filters.reset();
  check.open = true;
  check.scrollIntoView();
  check.querySelector("summary").focus();
}

if (filters) {
  const applyFilters = () => showMatching(Object.fromEntries(new FormData(filters)));
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("change", applyFilters);
  filters.addEventListener("reset", () => showMatching({}));
  filters.addEventListener("submit", (event) => event.preventDefault());
  applyFilters();
  document.getElementById("grid").addEventListener("click", (event) => {
    // After the browser's own jump, which would take the focus away again.
    if (event.target.hash) setTimeout(reveal, 0, event.target.hash);
  });
  addEventListener("hashchange", () => reveal(location.hash));
  reveal(location.hash);
}

// Paper has no disclosures. Checks stay as the reader left them, or there would be no end to it.
let unfoldedForPrint = [];
addEventListener("beforeprint", () => {
  unfoldedForPrint = [...document.querySelectorAll(".more:not([open]), #gaps > .finding:not([open])")];
  for (const part of unfoldedForPrint) part.open = true;
});
addEventListener("afterprint", () => {
  for (const part of unfoldedForPrint) part.open = false;
});
