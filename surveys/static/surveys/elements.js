export function element(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// Every sentence that a script shows comes from the page, as <template data-text="name">.
export function text(name, values = {}) {
  const sentence = document.querySelector(`template[data-text="${name}"]`).content.textContent;
  return sentence.replace(/\{(\w+)\}/g, (_, key) => values[key]);
}
