// Each visible text, its contrast ratio, and the least that WCAG 2 AA allows at its size.
// A canvas blends the colours as the page does, with their alpha and each ancestor's opacity.
() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  function over(below, colour) {
    for (canvas.fillStyle of [`rgb(${below})`, colour]) canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)];
  }
  function painted(below, [style, ...inner], ink) {
    if (!style) return over(below, ink);
    const opaque = painted(over(below, style.backgroundColor), inner, ink);
    return opaque.map((value, at) => value * style.opacity + below[at] * (1 - style.opacity));
  }
  function luminance(colour) {
    const [red, green, blue] = colour.map((value) => value / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  const stylesOf = (element) => (element ? [...stylesOf(element.parentElement), getComputedStyle(element)] : []);
  const found = [];
  for (const element of document.body.querySelectorAll("*")) {
    const own = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE).map((node) => node.data).join("").trim();
    const text = element.matches("input, textarea, select") ? element.value || element.placeholder : own;
    // WCAG exempts controls that are disabled.
    if (!text || !element.checkVisibility({ opacityProperty: true }) || element.closest(":disabled, a.button:not([href])")) continue;
    const style = getComputedStyle(element, element.matches(":placeholder-shown") ? "::placeholder" : null);
    const [ink, paper] = [style.color, "transparent"].map((colour) => luminance(painted([255, 255, 255], stylesOf(element), colour)) + 0.05);
    const isLarge = parseFloat(style.fontSize) >= (style.fontWeight >= 700 ? 18.66 : 24);
    const name = `${element.localName}.${element.className} ${text.slice(0, 30)} (${found.length})`;
    found.push([name, Math.max(ink / paper, paper / ink), isLarge ? 3 : 4.5]);
  }
  return found;
}
