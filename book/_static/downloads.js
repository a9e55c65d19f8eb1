// A page opened from a file may neither download nor fetch another file: a notebook would open as text.
// It may load a script, though, so each notebook also comes as a script that calls saveNotebook.
function saveNotebook(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/x-ipynb+json" }));
  link.download = name;
  link.click();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href$=".ipynb"]');
  if (link?.protocol !== "file:") return;
  event.preventDefault();
  const script = document.createElement("script");
  const name = link.pathname.split("/").pop();
  script.src = `${document.documentElement.dataset.content_root}_sources/chapters/${name}.js`;
  document.head.append(script);
});
