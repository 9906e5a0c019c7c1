// The dashboard's charts, drawn with the Chart.js that Unfold ships.

import { colour } from "./palette.js";

const { days, growth, writes } = JSON.parse(document.getElementById("charts").textContent);
const INK = "#7d8695";
const GRID = "#8a93a326";

function draw(id, type, series, style) {
  const stacked = type === "bar";
  new Chart(document.getElementById(id), {
    type,
    data: {
      labels: days,
      datasets: series.map((each, n) => ({ ...each, ...style, borderColor: colour(n), backgroundColor: colour(n) })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { position: "bottom", labels: { color: INK, usePointStyle: true, boxHeight: 6, boxWidth: 6 } },
        tooltip: { filter: (item) => item.raw !== 0 },
      },
      scales: {
        x: { stacked, grid: { display: false }, border: { color: GRID }, ticks: { color: INK, maxTicksLimit: 5, maxRotation: 0 } },
        y: { stacked, beginAtZero: true, grid: { color: GRID }, border: { display: false }, ticks: { color: INK, maxTicksLimit: 5, precision: 0 } },
      },
    },
  });
}

Chart.defaults.font.family = "Inter, sans-serif";
await document.fonts.load("12px Inter");
draw("growth", "line", growth, { borderWidth: 2, pointRadius: 0, cubicInterpolationMode: "monotone" });
draw("writes", "bar", writes, { borderRadius: 2 });
