// The texts on a page whose contrast is under WCAG AA, and the lowest ratio of any.
() => {
  const pen = Object.assign(document.createElement("canvas"), { width: 1, height: 1 }).getContext("2d", { willReadFrequently: true });
  function luminance(layers) {
    for (const [colour, opacity] of layers) {
      Object.assign(pen, { fillStyle: colour, globalAlpha: opacity }).fillRect(0, 0, 1, 1);
    }
    const linear = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v / 255 <= 0.04045 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2];
  }
  const failing = new Set();
  let lowest = Infinity;
  const texts = document.createTreeWalker(document.querySelector("dialog[open]") ?? document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const element = texts.currentNode.parentElement;
    const isExempt = element.closest(":disabled, a.button:not([href])") || !element.checkVisibility({ opacityProperty: true });
    if (isExempt || !texts.currentNode.data.trim()) continue;
    const styles = [];
    for (let each = element; each; each = each.parentElement) styles.unshift(getComputedStyle(each));
    let opacity = 1;
    const behind = styles.map((style) => [style.backgroundColor, (opacity *= style.opacity)]);
    const [dark, light] = [luminance(behind), luminance([...behind, [styles.at(-1).color, opacity]])].sort((a, b) => a - b);
    const ratio = (light + 0.05) / (dark + 0.05);
    lowest = Math.min(lowest, ratio);
    if (ratio < 4.5) failing.add(`${element.tagName}.${element.className} ${ratio.toFixed(2)}`);
  }
  return { failing: [...failing], lowest };
}
