for (const queue of document.querySelectorAll(".queue")) {
  const form = queue.querySelector("form");
  const entries = [...queue.querySelectorAll(".entry")];
  const { text, metric, reason, fresh, shown } = form.elements;
  const apply = () => {
    for (const entry of entries) {
      entry.hidden = !(
        entry.textContent.toLowerCase().includes(text.value.toLowerCase()) &&
        ["", entry.dataset.metric].includes(metric.value) &&
        ["", entry.dataset.reason].includes(reason.value) &&
        (!fresh.checked || "fresh" in entry.dataset)
      );
    }
    shown.value = `${entries.filter((entry) => !entry.hidden).length} of ${entries.length} shown`;
  };
  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  apply();
}
