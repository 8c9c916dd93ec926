// Builds elements. A string always becomes a text node, never markup.

export const html = (name, ...content) => build(document.createElement(tagOf(name)), name, content);

export const svg = (name, ...content) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tagOf(name)), name, content);

/** Replaces the children. Focus moves to the new element with the same `data-focus`, if any. */
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) ? document.activeElement : null;
  parent.replaceChildren(...present(children));
  if (!focused || focused.isConnected) return;
  const successor = [...parent.querySelectorAll("[data-focus]:enabled")].find(
    (element) => element.dataset.focus === focused.dataset.focus,
  );
  if (!successor) parent.tabIndex = -1;
  (successor ?? parent).focus({ preventScroll: true });
}

/** A function that fills `parent` from data, unless the data is as it was the last time. */
export function drawer(parent, draw) {
  let drawn;
  return (...data) => {
    const text = JSON.stringify(data);
    if (text !== drawn) fill(parent, draw(...data));
    drawn = text;
  };
}

const tagOf = (name) => name.split(".")[0];
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** `name` is `tag.class.class`. The content may start with an object of attributes. */
function build(element, name, content) {
  element.classList.add(...name.split(".").slice(1));
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value !== false && value != null)
      element.setAttribute(key, value === true ? "" : value);
  }
  element.append(...present(content));
  return element;
}
