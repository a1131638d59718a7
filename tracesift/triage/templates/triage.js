// Filters the table of jobs. The choice is in the address, so that links, Back and reload keep it.
const PAGE = 100;
const section = document.getElementById("jobs");
const [choice, search, count, more] = ["select", "input", "output", "button"].map((tag) => section.querySelector(tag));
const body = section.querySelector("tbody");
const jobs = Array.from(body.rows, (row) => ({ row, filters: row.dataset.filters.split(" ") }));
let matching = [];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const text = (job) => (job.text ??= job.row.textContent.toLowerCase());
  matching = jobs.filter(
    (job) => (choice.value === "jobs" || job.filters.includes(choice.value)) && words.every((word) => text(job).includes(word)),
  );
  body.replaceChildren();
  show(PAGE);
}

function show(most) {
  body.append(...matching.slice(body.rows.length, most).map((job) => job.row));
  const [shown, found, all] = [body.rows.length, matching.length, jobs.length].map((number) => number.toLocaleString("en"));
  more.hidden = shown === found;
  count.value = (found === all ? `All ${all}` : `${found} of ${all}`) + (more.hidden ? "" : `, the first ${shown} shown`);
}

function follow() {
  const wanted = location.hash.slice(1);
  const known = Array.from(choice.options).some((option) => option.value === wanted);
  choice.value = known ? wanted : "jobs";
  search.value = "";
  filter();
  if (known) section.scrollIntoView();
}

// Without a script, the links lead to these.
for (const anchor of body.querySelectorAll("a[id]")) anchor.remove();
choice.addEventListener("change", () => {
  history.replaceState(null, "", `#${choice.value}`);
  filter();
});
search.addEventListener("input", filter);
more.addEventListener("click", () => show(2 * body.rows.length));
addEventListener("hashchange", follow);
addEventListener("click", (event) => location.hash && event.target.closest("a")?.hash === location.hash && follow());
section.querySelector(".filters").hidden = false;
follow();
