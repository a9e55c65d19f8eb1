// Draws what explorer.py describes. It computes nothing: the controls only look values up.
function startExplorer(root, data) {
  const chosen = {};
  const updates = [];
  const lookUp = (grid) => grid.by.reduce((values, name) => values[chosen[name]], grid.values);
  const update = () => updates.forEach((each) => each());

  function add(parent, tag, properties = {}) {
    return parent.appendChild(Object.assign(document.createElement(tag), properties));
  }

  function addControl(parent, { name, label, options, start }) {
    const box = add(parent, "div");
    const id = `${root.id}-${name}`;
    const title = add(box, "label", { htmlFor: id, textContent: label });
    let input;
    if (typeof start === "number") {
      input = add(box, "input", { id, type: "range", min: 0, max: options.length - 1 });
      const shown = add(title, "b");
      updates.push(() => {
        shown.textContent = ` ${options[chosen[name]]}`;
        input.setAttribute("aria-valuetext", options[chosen[name]]);
      });
    } else {
      input = add(box, "select", { id });
      options.forEach((option, value) => add(input, "option", { value, textContent: option }));
    }
    // Otherwise, after Back, the browser silently puts its remembered value beside the numbers for `start`.
    input.autocomplete = "off";
    input.value = chosen[name] = options.indexOf(start);
    input.addEventListener("input", () => {
      chosen[name] = Number(input.value);
      update();
    });
  }

  function addBar(parent, bar) {
    const row = add(parent, "div", { className: "explorer-bar" });
    add(row, "span", { textContent: bar.label });
    const track = add(row, "span", { className: "explorer-track" });
    const fill = add(track, "span", { className: "explorer-fill" });
    const mark = bar.mark && add(track, "span", { className: "explorer-mark" });
    const text = add(row, "span", { className: "explorer-text" });
    fill.style.background = bar.colour ?? "currentColor";
    updates.push(() => {
      fill.style.width = `${lookUp(bar.length)}%`;
      text.textContent = lookUp(bar.text);
      if (mark) mark.style.left = `${lookUp(bar.mark)}%`;
    });
  }

  root.replaceChildren();
  const controls = add(root, "div", { className: "explorer-controls" });
  data.controls.forEach((control) => addControl(controls, control));

  const stimulus = add(root, "div", { className: "explorer-stimulus" });
  const picture = add(stimulus, "img", { src: data.strip.source, alt: data.strip.alt });
  const sentence = add(stimulus, "p", { ariaLive: "polite" });
  updates.push(() => {
    picture.style.objectPosition = `${(100 * lookUp(data.frame)) / (data.strip.frames - 1)}% 0`;
    sentence.textContent = lookUp(data.sentence);
  });

  const panels = add(root, "div", { className: "explorer-panels" });
  for (const { title, bars } of data.panels) {
    const panel = add(panels, "div", { role: "group", ariaLabel: title });
    add(panel, "b", { textContent: title });
    bars.forEach((bar) => addBar(panel, bar));
  }
  update();
}
