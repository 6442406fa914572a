// Runs in the browser, and gives what makes the page hard to read: too much width, or text below WCAG's AA contrast.
(() => {
  const LEAST_CONTRAST = 4.5;

  /** @param {string} color */
  function luminance(color) {
    const channels = (color.match(/[\d.]+/g) ?? []).map((value) => Number(value) / 255);
    const [red, green, blue] = channels.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }

  /**
   * @param {Element} element
   * @returns {string}
   */
  function background(element) {
    const color = getComputedStyle(element).backgroundColor;
    return color === "rgba(0, 0, 0, 0)" && element.parentElement ? background(element.parentElement) : color;
  }

  const flaws = new Set();
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) flaws.add("too wide");
  for (const element of document.querySelectorAll("body *:not(svg *)")) {
    const { color, opacity } = getComputedStyle(element);
    const hasText = [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
    const [dark, light] = [color, background(element)].map(luminance).sort((a, b) => a - b);
    const isFaint = opacity !== "1" || (hasText && (light + 0.05) / (dark + 0.05) < LEAST_CONTRAST);
    if (isFaint) flaws.add(`faint: ${element.localName}.${element.className}`);
  }
  return [...flaws];
})();
