document.addEventListener("DOMContentLoaded", () => {
  // The scoreboard's filters. A chapter with no claim left goes too.
  for (const board of document.querySelectorAll(".scoreboard")) {
    const menus = [...board.querySelectorAll("select")];
    const rows = [...board.querySelectorAll("table.claims tbody tr")];
    function filter() {
      for (const row of rows) row.hidden = !menus.every((menu) => !menu.value || row.classList.contains(menu.value));
      for (const chapter of board.querySelectorAll(".scoreboard-chapter")) {
        chapter.hidden = !chapter.querySelector("tbody tr:not([hidden])");
      }
      board.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} claims`;
    }
    board.addEventListener("change", filter);
    addEventListener("pageshow", filter); // after Back, the browser has put its remembered choices back
  }

  // A table that is too wide for a phone becomes a list, with each column's title beside its value.
  const tables = document.querySelectorAll("article table:not(.claims, .tally):has(thead)");
  for (const table of tables) {
    const titles = [...table.tHead.rows[0].cells].reverse();
    for (const row of table.tBodies[0].rows) {
      // From the right, since a row's first cells may span several rows.
      [...row.cells].reverse().forEach((cell, place) => (cell.dataset.title = titles[place]?.textContent.trim() ?? ""));
    }
  }
  let width;
  function fit() {
    if (width === (width = innerWidth)) return; // scrolling changes a phone's height
    const overflows = (box) => box.scrollWidth > box.clientWidth + 1;
    for (const table of tables) {
      table.classList.remove("as-list");
      const wordy = table.rows[0].cells.length > 2 && [...table.querySelectorAll("td")].some((cell) => cell.textContent.length > 60);
      table.classList.toggle("as-list", wordy || overflows(table.closest(".text_html") ?? table.parentElement));
    }
    for (const link of document.querySelectorAll("figure > a.image-reference")) link.classList.toggle("scrolls", overflows(link));
  }
  addEventListener("load", fit);
  addEventListener("resize", fit);

  // The theme leaves its drawer of contents over the section that was chosen.
  document.addEventListener("click", (event) => {
    const link = event.target.closest('dialog[open] a[href^="#"]');
    link?.closest("dialog").close();
  });
});
